/* The store stage: turning rows of values into finished pages. */
#include "base/arith.h"
#include "engine/stages.h"
#include "engine/tile.h"

#include <string.h>

static void release(twi_writer *writer) {
    if (writer->held > 0) {
        memcpy(writer->next - writer->held, writer->line, writer->held);
        writer->held = 0;
    }
}

/* A line that is written in part must first be read from memory. So each row of tiles has a writer,
 * which joins the end of one write to the start of the next. */
static void stream(twi_worker *worker, twi_writer *writer, uint8_t *out, const uint8_t *bytes,
                   size_t count) {
    const twi_stream_kernel kernel = TWI_KERNEL(worker->plan->kernels, stream);
    if (writer->next != out) {
        release(writer);
    }
    writer->next = out + count;
    const size_t head = twi_min(-(uintptr_t)out % TWI_CACHE_LINE, count);
    if (writer->held > 0) {
        memcpy(writer->line + writer->held, bytes, head);
        writer->held += head;
        if (writer->held < TWI_CACHE_LINE) {
            return;
        }
        kernel(writer->line, out + head - TWI_CACHE_LINE, 1, &worker->ahead);
    } else if (head > 0) {
        memcpy(out, bytes, head);
    }
    kernel(bytes + head, out + head, (count - head) / TWI_CACHE_LINE, &worker->ahead);
    writer->held = (count - head) % TWI_CACHE_LINE;
    if (writer->held > 0) {
        memcpy(writer->line, bytes + count - writer->held, writer->held);
    }
}

void twi_emit(twi_worker *worker, uint64_t row, uint8_t *out, const uint8_t *bytes, size_t count) {
    const tw_plan *plan = worker->plan;
    if (worker->streaming) {
        const bool one_run = plan->step.width >= plan->target.physical.width;
        const uint64_t strip = one_run ? 0 : row >> __builtin_ctz(plan->target.tile.height);
        stream(worker, &worker->writers[strip % TWI_WRITERS], out, bytes, count);
        return;
    }
    if (bytes != out) {
        memcpy(out, bytes, count);
    }
    twi_tick_for(worker, count);
}

void twi_finish_stores(twi_worker *worker) {
    if (worker->streaming) {
        for (int i = 0; i < TWI_WRITERS; i++) {
            release(&worker->writers[i]);
        }
        TWI_KERNEL(worker->plan->kernels, finish_streaming)();
    }
}

/* Where to build bytes for `out`: there, unless they are to be streamed. */
static uint8_t *finished_bytes_for(twi_worker *worker, uint8_t *out) {
    return worker->streaming ? worker->batch[1] : out;
}

static void store_run(twi_worker *worker, uint64_t row, const uint8_t *values, size_t count,
                      uint8_t *out) {
    const twi_cast *cast = &worker->plan->finisher;
    if (!cast->first) {
        twi_emit(worker, row, out, values, count * cast->to_bytes);
        return;
    }
    for (size_t done = 0; done < count; done += TWI_TILE_ELEMENTS) {
        const size_t length = twi_min(count - done, TWI_TILE_ELEMENTS);
        uint8_t *to = out + done * cast->to_bytes;
        uint8_t *finished = finished_bytes_for(worker, to);
        twi_cast_checked(worker, cast, values + done * cast->from_bytes, finished, length);
        twi_emit(worker, row, to, finished, length * cast->to_bytes);
    }
}

static void store_rows(twi_worker *worker, const twi_row_table *row_table, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    const bool joined = rect.width * plan->target.tile_bytes == worker->out_pitch;
    const size_t row_bytes = rect.width * plan->carrier_bytes;
    for (uint64_t row = 0, end; row < rect.height; row = end) {
        for (end = row + 1; joined && end < rect.height; end++) {
            if (row_table->rows[end] != row_table->rows[end - 1] + row_bytes) {
                break;
            }
        }
        store_run(worker, rect.top + row, (const uint8_t *)row_table->rows[row],
                  (end - row) * rect.width, twi_out_at(worker, rect.top + row, rect.left));
    }
}

/* For an array that is not dense, the task's output is its first element. */
static void store_strided(twi_worker *worker, const twi_row_table *row_table, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    const twi_target *target = &plan->target;
    const tw_shape *shape = &target->geometry.whole_shape;
    const int64_t stride = target->strides[shape->rank - 1];
    for (uint64_t row = 0; row < rect.height; row++) {
        int64_t offset = 0;
        uint64_t rest = rect.top + row;
        for (uint32_t dim = shape->rank - 1; dim-- > 0; rest /= shape->dims[dim]) {
            offset += (int64_t)(rest % shape->dims[dim]) * target->strides[dim];
        }
        for (uint64_t done = 0; done < rect.width; done += TWI_TILE_ELEMENTS) {
            const size_t length = twi_min(rect.width - done, TWI_TILE_ELEMENTS);
            twi_cast_checked(worker, &plan->finisher,
                             (const uint8_t *)row_table->rows[row] + done * plan->carrier_bytes,
                             worker->batch[0], length);
            twi_copy_rows(worker->batch[0], (ptrdiff_t)target->tile_bytes,
                          worker->out + (offset + (int64_t)(rect.left + done) * stride), stride,
                          target->tile_bytes, length);
        }
    }
}

static inline void list_face(const uintptr_t *restrict rows, uint32_t height, uintptr_t shift,
                             uintptr_t *restrict groups) {
    for (uint32_t row = 0; row < height; row++) {
        groups[row] = rows[row] + shift;
    }
}

/* The groups of a run of plain tiles, in the order in which they are stored. */
static void list_groups(tw_tile tile, const uintptr_t *rows, size_t element_bytes, size_t tiles,
                        uintptr_t *groups) {
    const uint32_t face_height = twi_face_height(tile);
    for (size_t left = 0; left < tiles * tile.width; left += tile.width) {
        for (uint32_t top = 0; top < tile.height; top += face_height) {
            for (size_t column = left; column < left + tile.width; column += TWI_GROUP) {
                /* A constant height lets the compiler use vectors. */
                if (face_height == TWI_GROUP) {
                    list_face(rows + top, TWI_GROUP, column * element_bytes, groups);
                } else {
                    list_face(rows + top, face_height, column * element_bytes, groups);
                }
                groups += face_height;
            }
        }
    }
}

static void quantise_tiles(twi_worker *worker, twi_addresses groups, size_t tiles, uint8_t *out) {
    const tw_plan *plan = worker->plan;
    const twi_target *target = &plan->target;
    const uint32_t per_tile = twi_tile_groups(target->tile);
    const size_t first_code =
        twi_first_group_offset(target->tile, target->dtype, target->tile_bytes);
    if (per_tile == TWI_TILE_GROUPS) {
        plan->quantise(groups, per_tile, out, out + first_code, &worker->ahead);
        return;
    }
    /* Smaller tiles are too short for a vector kernel, so they share a call and are dealt out. */
    uint8_t exponents[TWI_TILE_GROUPS];
    uint8_t codes[TWI_TILE_ELEMENTS];
    const size_t code_bytes = target->tile_bytes - first_code;
    const ptrdiff_t pitch = (ptrdiff_t)target->tile_bytes;
    plan->quantise(groups, tiles * per_tile, exponents, codes, &worker->ahead);
    memset(out, 0, tiles * target->tile_bytes);
    twi_copy_rows(exponents, per_tile, out, pitch, per_tile, tiles);
    twi_copy_rows(codes, (ptrdiff_t)code_bytes, out + first_code, pitch, code_bytes, tiles);
}

static void encode_tiles(twi_worker *worker, twi_addresses groups, size_t tiles, uint8_t *out) {
    const tw_plan *plan = worker->plan;
    const twi_cast *cast = &plan->finisher;
    const size_t count = tiles * twi_tile_groups(plan->target.tile);
    if (plan->quantise && !cast->first) {
        quantise_tiles(worker, groups, tiles, out);
        return;
    }
    uint8_t *gathered = cast->first ? worker->batch[0] : out;
    TWI_KERNEL(plan->kernels, gather[twi_size_class(plan->carrier_bytes)])
    (groups, count, TWI_GROUP, gathered, &worker->ahead);
    if (plan->quantise) {
        uintptr_t offsets[TWI_TILE_GROUPS];
        for (size_t i = 0; i < count; i++) {
            offsets[i] = i * TWI_GROUP * cast->to_bytes;
        }
        uint8_t *converted = worker->raw + TWI_BATCH_BYTES;
        twi_cast_checked(worker, cast, gathered, converted, count * TWI_GROUP);
        quantise_tiles(worker, (twi_addresses){(uintptr_t)converted, offsets}, tiles, out);
    } else if (cast->first) {
        twi_cast_checked(worker, cast, gathered, out, count * TWI_GROUP);
    }
}

/* With nothing to convert, groups go straight out. A row of faces is done across the whole strip
 * before the next, because 16 rows at once are as many as the hardware will prefetch. */
static void stream_strip(twi_worker *worker, const uintptr_t *rows, uint64_t top, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    const tw_tile tile = plan->target.tile;
    const size_t size = plan->carrier_bytes;
    const tw_tile faces = {TWI_GROUP, tile.width, false};
    const twi_stream_groups_kernel kernel =
        TWI_KERNEL(plan->kernels, stream_groups[twi_size_class(size)]);
    for (uint32_t row = 0; row < tile.height; row += TWI_GROUP) {
        uintptr_t groups[TWI_TILE_GROUPS];
        list_groups(faces, rows + row, size, 1, groups);
        uint8_t *out = twi_out_at(worker, top, rect.left) + row * tile.width * size;
        for (size_t left = 0; left < rect.width;
             left += tile.width, out += plan->target.tile_bytes) {
            kernel((twi_addresses){left * size, groups}, twi_tile_groups(faces), out,
                   &worker->ahead);
        }
    }
}

/* Tiles are encoded a batch at a time. A transposed tile is first turned, into `raw`, and is then a
 * plain tile. */
static void store_strip(twi_worker *worker, const uintptr_t *rows, uint64_t top, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    const tw_tile tile = plan->target.tile;
    const size_t size = plan->carrier_bytes;
    const size_t tile_count = rect.width >> __builtin_ctz(tile.width);
    const size_t batch =
        tile.transposed ? 1 : twi_min(plan->batch_groups / twi_tile_groups(tile), tile_count);
    uintptr_t turned_rows[TWI_TILE_SIDE];
    for (uint32_t i = 0; tile.transposed && i < tile.width; i++) {
        turned_rows[i] = (uintptr_t)worker->raw + i * tile.height * size;
    }
    uintptr_t groups[TWI_BATCH_GROUPS];
    list_groups(twi_stored_tile(tile), tile.transposed ? turned_rows : rows, size, batch, groups);

    uint8_t *out = twi_out_at(worker, top, rect.left);
    for (size_t first = 0; first < tile_count; first += batch) {
        const size_t tiles = twi_min(batch, tile_count - first);
        uintptr_t shift = first * tile.width * size;
        if (tile.transposed) {
            TWI_KERNEL(plan->kernels, transpose[twi_size_class(size)])
            ((twi_addresses){shift, rows}, tile.height, tile.width, worker->raw, tile.height * size,
             &worker->ahead);
            shift = 0;
        }
        uint8_t *finished = finished_bytes_for(worker, out);
        encode_tiles(worker, (twi_addresses){shift, groups}, tiles, finished);
        twi_emit(worker, top, out, finished, tiles * plan->target.tile_bytes);
        out += tiles * plan->target.tile_bytes;
    }
}

void twi_store(twi_worker *worker, const twi_row_table *row_table, twi_rect rect) {
    const twi_target *target = &worker->plan->target;
    if (target->tiled) {
        const bool only_moves =
            worker->streams_groups && target->tile.height >= TWI_GROUP && !target->tile.transposed;
        for (uint64_t row = 0; row < rect.height; row += target->tile.height) {
            const uintptr_t *rows = row_table->rows + row;
            if (!twi_tilize_rows(worker, rows, rect.top + row, rect)) {
                (only_moves ? stream_strip : store_strip)(worker, rows, rect.top + row, rect);
            }
        }
    } else if (target->dense) {
        store_rows(worker, row_table, rect);
    } else {
        store_strided(worker, row_table, rect);
    }
}
