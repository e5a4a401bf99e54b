/* Reading values out of a packed tensor. */
#include "base/arith.h"
#include "base/error.h"
#include "engine/stages.h"
#include "engine/tile.h"

/* `phase` is the first group's place across its tile. Rows are those of one face, or of a tile. */
static void prepare_table(twi_group_table *table, const tw_spec *spec, uint32_t rows,
                          uint32_t groups, uint32_t phase) {
    if (table->spec == spec && table->rows >= rows && table->groups == groups &&
        table->phase == phase) {
        return;
    }
    const tw_tile tile = twi_stored_tile(spec->layout.tile);
    const uint64_t tile_bytes = spec->geometry.page_bytes;
    const uint64_t first = twi_first_group_offset(tile, spec->layout.dtype, tile_bytes);
    const uint32_t group_bytes = twi_group_bytes(spec->layout.dtype);
    const int width_shift = __builtin_ctz(tile.width);
    for (uint32_t row = 0, entry = 0; row < rows; row++) {
        for (uint32_t group = 0; group < groups; group++, entry++) {
            const uint32_t column = (phase + group) * TWI_GROUP;
            const uint64_t tile_start = (column >> width_shift) * tile_bytes;
            const uint32_t index = twi_group_at(tile, row, column & (tile.width - 1));
            table->exponents[entry] = tile_start + index;
            table->data[entry] = tile_start + first + index * group_bytes;
        }
    }
    table->spec = spec;
    table->rows = rows;
    table->groups = groups;
    table->phase = phase;
}

/* Decodes the table's first `count` groups, moved on by `skipped` groups within their tiles. */
static void decode_groups(twi_worker *worker, const twi_box_input *box, const uint8_t *tiles,
                          uint32_t skipped, size_t count, uint8_t *out) {
    const tw_plan *plan = worker->plan;
    const tw_dtype dtype = box->loader->source.spec->layout.dtype;
    const twi_addresses data = {(uintptr_t)tiles + skipped * twi_group_bytes(dtype),
                                worker->table.data};
    if (twi_is_block_float(dtype)) {
        /* A cast to the same dtype is a copy, whatever the rounding. */
        const tw_rounding rounding =
            dtype == plan->target.dtype ? TW_ROUNDING_HOST : plan->rounding;
        const twi_addresses exponents = {(uintptr_t)tiles + skipped, worker->table.exponents};
        const twi_dequantise_kernel dequantise =
            TWI_KERNEL(plan->kernels, dequantise[rounding][twi_block_format(dtype)]);
        if (dequantise(exponents, data, count, out, &worker->ahead) &&
            plan->target.dtype == TW_BFLOAT16 && rounding == TW_ROUNDING_HOST) {
            twi_unify_nans(out, count * TWI_GROUP);
        }
    } else {
        TWI_KERNEL(plan->kernels, gather[twi_size_class(box->loader->element_bytes)])
        (data, count, worker->table.groups, out, &worker->ahead);
    }
}

/* From `position` to the next multiple of a power of two, or to `end`. */
static uint64_t run_length(uint64_t position, uint64_t end, uint64_t multiple) {
    return twi_min(multiple - (position & (multiple - 1)), end - position);
}

static uint32_t most_groups(const twi_box_input *box) {
    return (uint32_t)twi_min(TWI_BATCH_GROUPS,
                             TWI_BATCH_BYTES / TWI_GROUP / box->loader->element_bytes);
}

/* Some rows of one face, over no more groups than the table holds. */
static void read_face_rows(twi_worker *worker, const twi_box_input *box, twi_rect rect,
                           uint8_t *out, size_t pitch) {
    const tw_spec *spec = box->loader->source.spec;
    const tw_tile tile = spec->layout.tile;
    const size_t size = box->loader->element_bytes;
    const uint32_t lead = rect.left % TWI_GROUP;
    const uint32_t groups = (uint32_t)twi_div_up(lead + rect.width, TWI_GROUP);
    const size_t decoded_pitch = (size_t)groups * TWI_GROUP * size;
    const bool whole_groups = decoded_pitch == rect.width * size;
    /* Long rows are worth a call each, if that saves copying them. */
    const bool singly = whole_groups && pitch != decoded_pitch && groups >= TWI_GROUP;
    const bool in_place = whole_groups && (singly || pitch == decoded_pitch || rect.height == 1);
    const uint32_t batch = singly ? 1 : (uint32_t)twi_min(most_groups(box) / groups, rect.height);
    const uint8_t *tiles = twi_tiles_under(worker, box, rect);
    if (!tiles) {
        return;
    }
    prepare_table(&worker->table, spec, batch, groups,
                  (uint32_t)(rect.left & (tile.width - 1)) / TWI_GROUP);
    const uint32_t first = twi_group_at(tile, (uint32_t)rect.top & (tile.height - 1), 0);
    for (uint32_t row = 0; row < rect.height; row += batch) {
        const size_t rows = twi_min(batch, rect.height - row);
        uint8_t *decoded = in_place ? out + row * pitch : worker->batch[0];
        decode_groups(worker, box, tiles, first + row, rows * groups, decoded);
        if (!in_place) {
            twi_copy_rows(decoded + lead * size, (ptrdiff_t)decoded_pitch, out + row * pitch,
                          (ptrdiff_t)pitch, rect.width * size, rows);
        }
    }
}

bool twi_stream_untiled(twi_worker *worker, const twi_box_input *box, twi_rect from, twi_rect to) {
    const tw_spec *spec = box->loader->source.spec;
    const tw_tile tile = spec->layout.tile;
    const uint32_t groups = (uint32_t)(from.width / TWI_GROUP);
    if (worker->plan->target.tiled || !twi_is_tiled(spec) || tile.transposed || !box->data ||
        twi_is_block_float(spec->layout.dtype) || (from.left | from.width) % TWI_GROUP != 0 ||
        groups > TWI_BATCH_GROUPS) {
        return false;
    }
    const size_t size = box->loader->element_bytes;
    const twi_stream_groups_kernel kernel =
        TWI_KERNEL(worker->plan->kernels, stream_groups[twi_size_class(size)]);
    /* Short rows that lie end to end in the output share a call. */
    const bool joined = from.width * size == worker->out_pitch;
    const uint32_t batch =
        joined ? (uint32_t)twi_min(TWI_BATCH_GROUPS / groups, twi_face_height(tile)) : 1;
    prepare_table(&worker->table, spec, batch, groups,
                  (uint32_t)(from.left & (tile.width - 1)) / TWI_GROUP);
    for (uint64_t row = from.top, rows; row < from.top + from.height; row += rows) {
        rows = twi_min(run_length(row, from.top + from.height, twi_face_height(tile)), batch);
        const uint8_t *first =
            twi_tiles_under(worker, box, (twi_rect){row, from.left, rows, from.width}) +
            twi_group_at(tile, (uint32_t)row & (tile.height - 1), 0) * TWI_GROUP * size;
        kernel((twi_addresses){(uintptr_t)first, worker->table.data}, rows * groups,
               twi_out_at(worker, to.top + (row - from.top), to.left), &worker->ahead);
    }
    return true;
}

/* Part of one transposed tile. */
static void read_transposed(twi_worker *worker, const twi_box_input *box, twi_rect rect,
                            uint8_t *out, size_t pitch) {
    const tw_spec *spec = box->loader->source.spec;
    const tw_tile tile = spec->layout.tile;
    const size_t size = box->loader->element_bytes;
    const uint8_t *bytes = twi_tiles_under(worker, box, rect);
    if (!bytes) {
        return;
    }
    prepare_table(&worker->table, spec, tile.width, tile.height / TWI_GROUP, 0);
    decode_groups(worker, box, bytes, 0, twi_tile_groups(tile), worker->batch[0]);
    uintptr_t lines[TWI_TILE_SIDE];
    for (uint64_t i = 0; i < rect.width; i++) {
        lines[i] = ((rect.left & (tile.width - 1)) + i) * tile.height * size;
    }
    const uintptr_t first_row = (uintptr_t)worker->batch[0] + (rect.top & (tile.height - 1)) * size;
    TWI_KERNEL(worker->plan->kernels, transpose[twi_size_class(size)])
    ((twi_addresses){first_row, lines}, rect.width, rect.height, out, pitch, &worker->ahead);
}

static void read_rows(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                      size_t pitch) {
    const size_t size = box->loader->element_bytes;
    const uint64_t row_bytes = box->loader->source.spec->geometry.physical_shape.width * size;
    const uint64_t batch = box->data ? rect.height : 1;
    for (uint64_t row = 0; row < rect.height; row += batch) {
        const uint8_t *bytes = twi_tensor_bytes(
            worker, box, (rect.top + row) * row_bytes + rect.left * size, rect.width * size);
        if (bytes) {
            twi_copy_rows(bytes, (ptrdiff_t)row_bytes, out + row * pitch, (ptrdiff_t)pitch,
                          rect.width * size, batch);
        }
    }
}

void twi_read_physical(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                       size_t pitch) {
    const tw_spec *spec = box->loader->source.spec;
    if (!twi_is_tiled(spec)) {
        read_rows(worker, box, rect, out, pitch);
        return;
    }
    const tw_tile tile = spec->layout.tile;
    /* A file is read in as few calls as will do: one for a rectangle that has most of each strip of
     * tiles, and otherwise one for each strip, below. */
    if (!box->data &&
        2 * twi_round_up(rect.width, tile.width) >= spec->geometry.physical_shape.width) {
        twi_tiles_under(worker, box, rect);
    }
    if (twi_untilize(worker, box, rect, out, pitch)) {
        return;
    }
    const uint64_t bottom = rect.top + rect.height;
    const uint64_t right = rect.left + rect.width;
    for (twi_rect part = rect; part.top < bottom; part.top += part.height) {
        part.height =
            run_length(part.top, bottom, tile.transposed ? tile.height : twi_face_height(tile));
        if (!box->data) {
            twi_tiles_under(worker, box, (twi_rect){part.top, rect.left, part.height, rect.width});
        }
        for (part.left = rect.left; part.left < right; part.left += part.width) {
            uint8_t *corner = out + (part.top - rect.top) * pitch +
                              (part.left - rect.left) * box->loader->element_bytes;
            if (tile.transposed) {
                part.width = run_length(part.left, right, tile.width);
                read_transposed(worker, box, part, corner, pitch);
            } else {
                part.width = twi_min(most_groups(box) * TWI_GROUP - part.left % TWI_GROUP,
                                     right - part.left);
                read_face_rows(worker, box, part, corner, pitch);
            }
        }
    }
}

static void read_logical(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                         size_t pitch) {
    const tw_spec *spec = box->loader->source.spec;
    twi_rect part;
    for (uint64_t row = 0; row < rect.height; row += part.height) {
        part.top = twi_physical_position(&spec->rows, rect.top + row);
        part.height = twi_min(twi_unbroken_count(&spec->rows, rect.top + row), rect.height - row);
        for (uint64_t column = 0; column < rect.width; column += part.width) {
            part.left = twi_physical_position(&spec->columns, rect.left + column);
            part.width = twi_min(twi_unbroken_count(&spec->columns, rect.left + column),
                                 rect.width - column);
            twi_read_physical(worker, box, part,
                              out + row * pitch + column * box->loader->element_bytes, pitch);
        }
    }
}

/* A line may run over several of the source's rows, as in a reshape. */
static void read_line(twi_worker *worker, const twi_box_input *box, uint64_t offset,
                      uint64_t length, uint8_t *out) {
    const uint64_t width = box->loader->source.spec->geometry.logical_2d_shape.width;
    const size_t size = box->loader->element_bytes;
    while (length > 0) {
        twi_rect rect = {offset / width, offset % width, 1, 0};
        rect.width = twi_min(width - rect.left, length);
        rect.height = rect.width == width ? length / width : 1;
        read_logical(worker, box, rect, out, width * size);
        offset += rect.height * rect.width;
        length -= rect.height * rect.width;
        out += rect.height * rect.width * size;
    }
}

void twi_read_lines(twi_worker *worker, const twi_box_input *box, twi_span starts, uint64_t length,
                    uint8_t *out, size_t pitch) {
    const uint64_t width = box->loader->source.spec->geometry.logical_2d_shape.width;
    const uint64_t offset = (uint64_t)starts.offset;
    if (offset % width + length <= width && starts.stride == (int64_t)width) {
        read_logical(worker, box, (twi_rect){offset / width, offset % width, starts.count, length},
                     out, pitch);
        return;
    }
    for (uint64_t i = 0; i < starts.count; i++) {
        read_line(worker, box, offset + i * (uint64_t)starts.stride, length, out + i * pitch);
    }
}

tw_status twi_unpack_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                          uint8_t *out) {
    twi_loader reader = *loader;
    reader.source.spec = loader->packed;
    const twi_input *input = &worker->inputs[loader->source.input];
    const twi_box_input box = {
        .loader = &reader,
        .data = input->read ? NULL : (const uint8_t *)input->data + loader->source.start};
    const int64_t size = loader->element_bytes;
    twi_span lines = {.count = 1};
    if (runs->axis_count > 0) {
        lines = (twi_span){.count = runs->axes[0]->size, .stride = runs->axes[0]->stride / size};
    }
    for (uint64_t run = 0; run < runs->count && worker->status == TW_OK; run += lines.count) {
        lines.offset = (int64_t)twi_run_offset(runs, run) / size;
        twi_read_lines(worker, &box, lines, runs->bytes / loader->element_bytes,
                       out + run * runs->bytes, runs->bytes);
    }
    return worker->status;
}
