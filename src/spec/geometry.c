/* From a shape and a layout to alignment, padding, pages and sizes. */
#include "spec/geometry.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "spec/spec.h"
#include "spec/tile.h"

static bool has_physical_shard_shape(const tw_memory_config *memory) {
    return memory->physical_shard_shape.height != 0;
}

tw_shape twi_default_alignment(const tw_spec *spec) {
    const tw_memory_config *memory = &spec->memory;
    if (has_physical_shard_shape(memory)) {
        return (tw_shape){
            2, {memory->physical_shard_shape.height, memory->physical_shard_shape.width}};
    }
    if (twi_is_tiled(spec)) {
        return (tw_shape){2, {spec->layout.tile.height, spec->layout.tile.width}};
    }
    return (tw_shape){1, {twi_dim_from_end(&memory->shard_shape, 1)}};
}

static tw_status check_legacy_padded_shape(const tw_shape *shape, const tw_shape *padded,
                                           tw_error *error) {
    bool covers = padded->rank >= shape->rank;
    for (uint32_t i = 1; covers && i <= padded->rank; i++) {
        covers = twi_dim_from_end(padded, i) >= twi_dim_from_end(shape, i);
    }
    if (!covers) {
        return twi_invalid(error, "the padded shape %s must be at least the shape %s in every dim",
                           twi_shape_label(padded).text, twi_shape_label(shape).text);
    }
    return TW_OK;
}

/* The custom alignment that pads the shape to a stated padded shape. */
static tw_status alignment_from_padded_shape(const tw_spec *spec, tw_shape *alignment,
                                             tw_error *error) {
    const tw_shape *shape = &spec->geometry.shape;
    const tw_shape *padded = &spec->layout.legacy_padded_shape;
    TWI_TRY(check_legacy_padded_shape(shape, padded, error));
    bool outer_differs = false;
    for (uint32_t i = 3; i <= padded->rank; i++) {
        outer_differs |= twi_dim_from_end(padded, i) != twi_dim_from_end(shape, i);
    }
    if (twi_is_sharded_2d(&spec->memory) && outer_differs) {
        return twi_invalid(error,
                           "a sharded tensor can be padded only in its last two dims, but the "
                           "padded shape %s differs from %s before them",
                           twi_shape_label(padded).text, twi_shape_label(shape).text);
    }
    if (twi_is_sharded_2d(&spec->memory) || twi_shape_equal(shape, padded)) {
        return TW_OK;
    }
    alignment->rank = outer_differs ? padded->rank : (uint32_t)twi_min(padded->rank, 2);
    uint64_t rows = 1;
    for (uint32_t i = 1; i <= alignment->rank; i++) {
        const uint64_t dim = twi_dim_from_end(padded, i);
        rows = i == 1 ? 1 : twi_mul(rows, dim);
        /* A dim that is padded no further than its tiles need keeps the default. */
        const uint64_t tile_side = i == 1 ? spec->layout.tile.width : spec->layout.tile.height;
        const bool to_tiles = twi_is_tiled(spec) && i <= 2 &&
                              dim <= twi_round_up(twi_dim_from_end(shape, i), tile_side);
        alignment->dims[alignment->rank - i] = to_tiles ? 1 : twi_max(i == 1 ? dim : rows, 1);
    }
    return TW_OK;
}

static tw_status check_alignment(const tw_spec *spec, tw_error *error) {
    const tw_shape *alignment = &spec->layout.alignment;
    for (uint32_t i = 0; i < alignment->rank; i++) {
        if (alignment->dims[i] == 0 || alignment->dims[i] > TWI_MAX_DIM) {
            return twi_invalid(error, "each entry of the alignment %s must be from 1 to %" PRIu32,
                               twi_shape_label(alignment).text, TWI_MAX_DIM);
        }
    }
    if (twi_is_sharded_2d(&spec->memory) && alignment->rank > 2) {
        return twi_invalid(error, "a sharded tensor's alignment has at most two entries, not %s",
                           twi_shape_label(alignment).text);
    }
    return TW_OK;
}

/* Rounds each entry of the custom alignment up to the default's. */
static tw_status derive_alignment(tw_spec *spec, tw_error *error) {
    tw_shape custom = spec->layout.alignment;
    if (spec->layout.legacy_padded_shape.rank > 0) {
        if (custom.rank > 0) {
            return twi_invalid(error, "give an alignment or a legacy padded shape, not both");
        }
        TWI_TRY(alignment_from_padded_shape(spec, &custom, error));
        spec->layout.legacy_padded_shape = (tw_shape){0};
    }
    const tw_shape least = twi_default_alignment(spec);
    tw_shape merged = {.rank = (uint32_t)twi_max(custom.rank, least.rank)};
    for (uint32_t i = 1; i <= merged.rank; i++) {
        merged.dims[merged.rank - i] =
            twi_round_up(twi_dim_from_end(&custom, i), twi_dim_from_end(&least, i));
    }
    spec->layout.alignment = merged;
    return check_alignment(spec, error);
}

static tw_status derive_padded_shape(tw_spec *spec, tw_error *error) {
    const tw_shape *shape = &spec->geometry.shape;
    const tw_shape *alignment = &spec->layout.alignment;
    tw_shape *padded = &spec->geometry.padded_shape;
    padded->rank = (uint32_t)twi_max(shape->rank, alignment->rank);
    uint64_t inner_rows = 1;
    for (uint32_t i = 1; i <= padded->rank; i++) {
        uint64_t multiple = twi_dim_from_end(alignment, i);
        if (inner_rows % multiple == 0) {
            multiple = 1;
        } else if (multiple % inner_rows == 0) {
            multiple /= inner_rows;
        } else {
            return twi_invalid(error,
                               "the alignment %s gives no padded shape for %s: its entry %" PRIu64
                               " and the %" PRIu64 " rows inside that dim must divide one another",
                               twi_shape_label(alignment).text, twi_shape_label(shape).text,
                               multiple, inner_rows);
        }
        const uint64_t dim = twi_round_up(twi_dim_from_end(shape, i), multiple);
        padded->dims[padded->rank - i] = dim;
        inner_rows = i == 1 ? 1 : twi_mul(inner_rows, dim);
    }
    return TW_OK;
}

static void derive_strides(tw_spec *spec) {
    const tw_shape *shape = &spec->geometry.shape;
    tw_shape *strides = &spec->geometry.strides;
    strides->rank = shape->rank;
    uint64_t stride = 1;
    for (uint32_t i = 1; i <= shape->rank; i++) {
        strides->dims[shape->rank - i] = stride;
        stride = twi_round_up(twi_mul(stride, twi_dim_from_end(shape, i)),
                              twi_dim_from_end(&spec->layout.alignment, i));
    }
}

static twi_padding padding_of(uint64_t logical_period, uint64_t physical_period, uint64_t count) {
    if (logical_period == physical_period || logical_period >= count) {
        /* One unbroken run: say so, and walks over it take one step. */
        return (twi_padding){TWI_MAX_VOLUME, TWI_MAX_VOLUME, count};
    }
    return (twi_padding){twi_max(logical_period, 1), twi_max(physical_period, 1), count};
}

/* Each matrix of the last two dims is padded, and shards then cut the result. */
static void pad_matrices(tw_spec *spec) {
    tw_geometry *geometry = &spec->geometry;
    const tw_shape *padded = &geometry->padded_shape;
    geometry->physical_shape =
        (tw_size2d){twi_shape_product(padded, 0, padded->rank - 1), twi_dim_from_end(padded, 1)};
    spec->rows = padding_of(twi_dim_from_end(&geometry->shape, 2), twi_dim_from_end(padded, 2),
                            geometry->logical_2d_shape.height);
    spec->columns = padding_of(1, 1, geometry->logical_2d_shape.width);
    if (twi_is_sharded_2d(&spec->memory)) {
        const uint64_t *shard = spec->memory.shard_shape.dims;
        geometry->physical_shard_shape = (tw_size2d){shard[0], shard[1]};
    }
}

/* A last, partial shard is padded only to the alignment. */
static uint64_t extent_of_shards(uint64_t count, uint64_t shard, uint64_t physical_shard,
                                 uint64_t alignment) {
    return twi_add(twi_mul(count / shard, physical_shard), twi_round_up(count % shard, alignment));
}

static void pad_logical_shards(tw_spec *spec) {
    tw_geometry *geometry = &spec->geometry;
    const tw_size2d logical = geometry->logical_2d_shape;
    const tw_size2d shard = {spec->memory.shard_shape.dims[0], spec->memory.shard_shape.dims[1]};
    const tw_size2d align = {twi_dim_from_end(&spec->layout.alignment, 2),
                             twi_dim_from_end(&spec->layout.alignment, 1)};
    tw_size2d physical = spec->memory.physical_shard_shape;
    if (!has_physical_shard_shape(&spec->memory)) {
        physical = (tw_size2d){twi_round_up(shard.height, align.height),
                               twi_round_up(shard.width, align.width)};
    }
    geometry->physical_shard_shape = physical;
    geometry->physical_shape =
        (tw_size2d){extent_of_shards(logical.height, shard.height, physical.height, align.height),
                    extent_of_shards(logical.width, shard.width, physical.width, align.width)};
    spec->rows = padding_of(shard.height, physical.height, logical.height);
    spec->columns = padding_of(shard.width, physical.width, logical.width);
}

static tw_size2d page_shape(const tw_spec *spec) {
    const tw_geometry *geometry = &spec->geometry;
    if (twi_is_tiled(spec)) {
        return (tw_size2d){spec->layout.tile.height, spec->layout.tile.width};
    }
    if (geometry->physical_volume == 0) {
        return (tw_size2d){1, 4 / tw_dtype_bytes(spec->layout.dtype)};
    }
    switch (spec->memory.layout) {
    case TW_WIDTH_SHARDED:
    case TW_BLOCK_SHARDED: return (tw_size2d){1, geometry->physical_shard_shape.width};
    case TW_ND_SHARDED: return (tw_size2d){1, twi_dim_from_end(&spec->memory.shard_shape, 1)};
    default: return (tw_size2d){1, geometry->physical_shape.width};
    }
}

static void derive_pages(tw_spec *spec) {
    tw_geometry *geometry = &spec->geometry;
    const tw_size2d page = geometry->page_shape = page_shape(spec);
    geometry->page_bytes = twi_is_tiled(spec)
                               ? twi_tile_bytes(spec->layout.tile, spec->layout.dtype)
                               : page.width * tw_dtype_bytes(spec->layout.dtype);
    geometry->page_count = geometry->physical_volume / (page.height * page.width);
    geometry->bytes = geometry->page_count * geometry->page_bytes;
}

/* Counts a zero as 1, so that no partial product of an empty tensor's dims can overflow either. */
static uint64_t bounding_volume(const tw_shape *shape) {
    uint64_t volume = 1;
    for (uint32_t i = 0; i < shape->rank; i++) {
        volume = twi_mul(volume, twi_max(shape->dims[i], 1));
    }
    return volume;
}

tw_status twi_derive_geometry(tw_spec *spec, tw_error *error) {
    tw_geometry *geometry = &spec->geometry;
    const tw_shape *shape = &geometry->shape;
    TWI_TRY(derive_alignment(spec, error));
    TWI_TRY(derive_padded_shape(spec, error));
    derive_strides(spec);
    geometry->logical_2d_shape = (tw_size2d){
        shape->rank ? twi_shape_product(shape, 0, shape->rank - 1) : 1, twi_dim_from_end(shape, 1)};
    if (spec->memory.mode == TW_SHARD_LOGICAL) {
        pad_logical_shards(spec);
    } else {
        pad_matrices(spec);
    }
    geometry->logical_volume = twi_shape_volume(shape);
    geometry->physical_volume =
        twi_mul(geometry->physical_shape.height, geometry->physical_shape.width);
    if (twi_max(geometry->physical_volume, bounding_volume(&geometry->padded_shape)) >
        TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the shape %s is too large: with its padding it passes the limit of 2^56 "
                        "elements",
                        twi_shape_label(shape).text);
    }
    derive_pages(spec);
    return TW_OK;
}
