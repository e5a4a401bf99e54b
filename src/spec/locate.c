/* From an element to its device, bank, page and byte, and back. */
#include "spec/locate.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/sized.h"
#include "spec/mesh.h"
#include "spec/page_map.h"

enum { FACE_WIDTH = 16 };

/* A tile is a row-major run of faces, each of them row-major. A transposed tile is the plain tile
 * of the transposed matrix. */
static uint64_t order_in_tile(tw_tile tile, uint64_t row, uint64_t column) {
    if (tile.transposed) {
        return order_in_tile((tw_tile){tile.width, tile.height, false}, column, row);
    }
    const uint64_t face_height = twi_min(tile.height, FACE_WIDTH);
    const uint64_t face = row / face_height * (tile.width / FACE_WIDTH) + column / FACE_WIDTH;
    return (face * face_height + row % face_height) * FACE_WIDTH + column % FACE_WIDTH;
}

static twi_point point_in_tile(tw_tile tile, uint64_t order) {
    if (tile.transposed) {
        const twi_point point = point_in_tile((tw_tile){tile.width, tile.height, false}, order);
        return (twi_point){point.column, point.row};
    }
    const uint64_t face_height = twi_min(tile.height, FACE_WIDTH);
    const uint64_t faces_across = tile.width / FACE_WIDTH;
    const uint64_t face = order / FACE_WIDTH / face_height;
    return (twi_point){face / faces_across * face_height + order / FACE_WIDTH % face_height,
                       face % faces_across * FACE_WIDTH + order % FACE_WIDTH};
}

/* The bytes that come before a page's values: a block float's exponents. */
static uint64_t header_bytes(const tw_spec *spec) {
    const tw_size2d page = spec->geometry.page_shape;
    return spec->geometry.page_bytes -
           page.height * page.width * twi_dtypes[spec->layout.dtype].bits / 8;
}

static uint64_t pages_across(const tw_geometry *geometry) {
    return geometry->physical_shape.width / geometry->page_shape.width;
}

static tw_status check_index(const tw_shape *index, const tw_shape *shape, tw_error *error) {
    if (index->rank != shape->rank) {
        return twi_invalid(error,
                           "an index into the shape %s needs %" PRIu32 " entries, not %" PRIu32,
                           twi_shape_label(shape).text, shape->rank, index->rank);
    }
    for (uint32_t i = 0; i < shape->rank; i++) {
        if (index->dims[i] >= shape->dims[i]) {
            return twi_invalid(error, "the index %s is outside the shape %s in dim %" PRIu32,
                               twi_shape_label(index).text, twi_shape_label(shape).text, i);
        }
    }
    return TW_OK;
}

twi_point twi_physical_point(const tw_spec *spec, const tw_shape *index) {
    const tw_shape *shape = &spec->geometry.shape;
    uint64_t element = 0;
    for (uint32_t i = 0; i < shape->rank; i++) {
        element = element * shape->dims[i] + index->dims[i] % shape->dims[i];
    }
    const uint64_t width = spec->geometry.logical_2d_shape.width;
    return (twi_point){twi_physical_position(&spec->rows, element / width),
                       twi_physical_position(&spec->columns, element % width)};
}

static void locate_in_page(const tw_spec *spec, twi_point point, tw_location *location) {
    const tw_size2d page = spec->geometry.page_shape;
    const uint64_t column = point.column % page.width;
    const uint64_t order = twi_is_tiled(spec)
                               ? order_in_tile(spec->layout.tile, point.row % page.height, column)
                               : column;
    const uint64_t bit = order * twi_dtypes[spec->layout.dtype].bits;
    location->page =
        point.row / page.height * pages_across(&spec->geometry) + point.column / page.width;
    location->page_offset = header_bytes(spec) + bit / 8;
    location->bit = (uint32_t)(bit % 8);
    location->exponent_offset = twi_is_block_float(spec->layout.dtype) ? order / FACE_WIDTH : 0;
}

tw_status tw_locate(const tw_spec *spec, const tw_chip *chip, const tw_shape *index,
                    tw_location *location, tw_error *error) {
    const tw_geometry *geometry = &spec->geometry;
    twi_placement placement;
    TWI_TRY(twi_place(&placement, spec, chip, error));
    TWI_TRY(check_index(index, &geometry->whole_shape, error));

    tw_location found = {0};
    twi_find_piece(spec, index, &found.piece, &found.device);
    locate_in_page(spec, twi_physical_point(spec, index), &found);
    const twi_slot slot = twi_slot_of_page(&placement.map, found.page);
    found.bank = slot.bank;
    found.slot = slot.slot;
    found.offset = slot.slot * placement.footprint.slot_bytes + found.page_offset;
    found.packed_offset =
        found.piece * geometry->bytes + found.page * geometry->page_bytes + found.page_offset;
    if (spec->memory.layout != TW_INTERLEAVED) {
        found.shard = slot.shard;
        found.core = twi_core_of_bank(spec, &placement.map, slot.bank);
    }
    return twi_write_sized(location, &found, sizeof found, "tw_location", error);
}

static tw_status no_element(const tw_location *location, const char *what, tw_error *error) {
    return twi_fail(error, TW_ERROR_NOT_FOUND, "byte %" PRIu64 " of bank %" PRIu64 " is %s",
                    location->offset, location->bank, what);
}

static tw_status find_physical_point(const twi_placement *placement, const tw_location *location,
                                     twi_point *point, tw_error *error) {
    const tw_spec *spec = placement->spec;
    const tw_footprint *footprint = &placement->footprint;
    TWI_TRY(twi_check_bank(&placement->map, location->bank, error));
    if (location->offset >= footprint->bank_bytes || location->bit > 7) {
        return twi_invalid(
            error, "bit %" PRIu32 " of byte %" PRIu64 " is outside an image of %" PRIu64 " bytes",
            location->bit, location->offset, footprint->bank_bytes);
    }
    const uint64_t slot = location->offset / footprint->slot_bytes;
    const uint64_t byte = location->offset % footprint->slot_bytes;
    const uint64_t page = twi_page_in_slot(&placement->map, location->bank, slot);
    if (slot >= footprint->slot_count || page == TW_NO_PAGE || byte >= spec->geometry.page_bytes) {
        return no_element(location, "in a hole, where no page lies", error);
    }
    if (byte < header_bytes(spec)) {
        return no_element(location, "among a tile's shared exponents", error);
    }
    const uint64_t order =
        ((byte - header_bytes(spec)) * 8 + location->bit) / twi_dtypes[spec->layout.dtype].bits;
    *point = twi_is_tiled(spec) ? point_in_tile(spec->layout.tile, order) : (twi_point){0, order};
    point->row += page / pages_across(&spec->geometry) * spec->geometry.page_shape.height;
    point->column += page % pages_across(&spec->geometry) * spec->geometry.page_shape.width;
    return TW_OK;
}

static bool is_padding(const twi_padding *padding, uint64_t physical) {
    return twi_logical_before(padding, physical + 1) == twi_logical_before(padding, physical);
}

tw_status tw_element_at(const tw_spec *spec, const tw_chip *chip, const tw_location *location,
                        tw_shape *index, tw_error *error) {
    tw_location wanted;
    twi_placement placement;
    twi_point point;
    uint64_t piece = 0;
    TWI_TRY(twi_read_sized(&wanted, sizeof wanted, location, "tw_location", error));
    TWI_TRY(twi_place(&placement, spec, chip, error));
    TWI_TRY(twi_piece_on_device(spec, wanted.device, &piece, error));
    TWI_TRY(find_physical_point(&placement, &wanted, &point, error));
    if (is_padding(&spec->rows, point.row) || is_padding(&spec->columns, point.column)) {
        return no_element(&wanted, "padding", error);
    }
    const tw_shape *shape = &spec->geometry.shape;
    uint64_t element =
        twi_logical_before(&spec->rows, point.row) * spec->geometry.logical_2d_shape.width +
        twi_logical_before(&spec->columns, point.column);
    index->rank = shape->rank;
    twi_piece_origin(spec, piece, index->dims);
    for (uint32_t i = shape->rank; i-- > 0; element /= shape->dims[i]) {
        index->dims[i] += element % shape->dims[i];
    }
    return TW_OK;
}
