#include "engine/worker.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"

#include <string.h>

enum { READ_AHEAD_BYTES = 256 << 10 };

bool twi_buffer_reserve(const tw_plan *plan, twi_buffer *buffer, size_t bytes) {
    if (bytes <= buffer->capacity) {
        return true;
    }
    const size_t capacity = twi_max(bytes, buffer->capacity + buffer->capacity / 2);
    uint8_t *allocation =
        twi_alloc_uninitialised(&plan->allocator, twi_add(capacity, TWI_CACHE_LINE));
    if (!allocation) {
        return false;
    }
    uint8_t *data = allocation + -(uintptr_t)allocation % TWI_CACHE_LINE;
    if (buffer->data) {
        memcpy(data, buffer->data, buffer->capacity);
        twi_free(&plan->allocator, buffer->allocation);
    }
    *buffer = (twi_buffer){data, capacity, allocation};
    return true;
}

void twi_tick_for(twi_worker *worker, size_t bytes) {
    for (size_t done = 0; worker->ahead.streams && done < bytes; done += 4 * TWI_CACHE_LINE) {
        twi_prefetch_tick(&worker->ahead);
    }
}

bool twi_may_touch(const twi_worker *worker, const twi_region *region, twi_rect rect) {
    const twi_walk rows = twi_walk_rect(worker, region, TWI_ROWS, rect);
    const twi_walk columns = twi_walk_rect(worker, region, TWI_COLUMNS, rect);
    return twi_walk_may_hit(&columns) && twi_walk_may_hit(&rows);
}

const uint8_t *twi_read_input(twi_worker *worker, twi_read_ahead_kind kind, uint32_t input,
                              uint64_t start, size_t bytes, size_t wanted) {
    const twi_input *from = &worker->inputs[input];
    if (worker->status != TW_OK) {
        return NULL;
    }
    if (!from->read) {
        return (const uint8_t *)from->data + start;
    }
    twi_read_ahead *ahead = &worker->buffers->read_aheads[kind];
    if (ahead->input == input && start >= ahead->start && start + bytes <= ahead->end) {
        return ahead->buffer.data + (start - ahead->start);
    }
    bytes = twi_max(bytes, wanted);
    ahead->input = input;
    ahead->start = ahead->end = start;
    worker->status = twi_buffer_reserve(worker->plan, &ahead->buffer, bytes)
                         ? from->read(from->user, start, ahead->buffer.data, bytes, worker->error)
                         : twi_out_of_memory(worker->error);
    if (worker->status != TW_OK) {
        return NULL;
    }
    ahead->end += bytes;
    return ahead->buffer.data;
}

const uint8_t *twi_tensor_bytes(twi_worker *worker, const twi_box_input *box, uint64_t offset,
                                size_t bytes) {
    if (box->data) {
        return box->data + offset;
    }
    const twi_source *source = &box->loader->source;
    const twi_read_ahead *ahead = &worker->buffers->read_aheads[TWI_AHEAD_DATA];
    const uint64_t start = source->start + offset;
    /* Reading ahead pays only while reads come in order. Unpacking asks for all that it needs. */
    const bool is_in_order = start >= ahead->start && start <= ahead->end &&
                             !(box->loader->packed && twi_is_tiled(source->spec));
    return twi_read_input(
        worker, TWI_AHEAD_DATA, source->input, start, bytes,
        is_in_order ? twi_min(twi_round_down(READ_AHEAD_BYTES, bytes), source->bytes - offset) : 0);
}

static uint64_t tile_at(const tw_spec *spec, uint64_t row, uint64_t column) {
    const int height_shift = __builtin_ctz(spec->layout.tile.height);
    const int width_shift = __builtin_ctz(spec->layout.tile.width);
    return (row >> height_shift) * (spec->geometry.physical_shape.width >> width_shift) +
           (column >> width_shift);
}

const uint8_t *twi_tiles_under(twi_worker *worker, const twi_box_input *box, twi_rect rect) {
    const tw_spec *spec = box->loader->source.spec;
    const uint64_t first = tile_at(spec, rect.top, rect.left);
    const uint64_t last = tile_at(spec, rect.top + rect.height - 1, rect.left + rect.width - 1);
    return twi_tensor_bytes(worker, box, first * spec->geometry.page_bytes,
                            (last - first + 1) * spec->geometry.page_bytes);
}

uint8_t *twi_out_at(const twi_worker *worker, uint64_t row, uint64_t column) {
    const twi_target *target = &worker->plan->target;
    const uint64_t strip = (row - worker->task.top) >> __builtin_ctz(target->tile.height);
    const uint64_t tile = (column - worker->task.left) >> __builtin_ctz(target->tile.width);
    return worker->out + strip * worker->out_pitch + tile * target->tile_bytes;
}

uint64_t twi_run_offset(const twi_runs *runs, uint64_t index) {
    int64_t offset = runs->first;
    for (uint32_t i = 0; i < runs->axis_count; index /= runs->axes[i++]->size) {
        offset += (int64_t)(index % runs->axes[i]->size) * runs->axes[i]->stride;
    }
    return (uint64_t)offset;
}

uint64_t twi_reading_bytes(const twi_runs *runs, uint64_t index) {
    if (runs->together == 0) {
        return runs->bytes;
    }
    const uint64_t left = twi_min(runs->together - index % runs->together, runs->count - index);
    return twi_max(left * (uint64_t)runs->axes[0]->stride, runs->bytes);
}

void twi_cast_checked(twi_worker *worker, const twi_cast *cast, const uint8_t *in, uint8_t *out,
                      size_t count) {
    uint64_t value;
    if (worker->plan->check_range && worker->status == TW_OK && twi_cast_can_wrap(cast) &&
        twi_cast_wraps(cast, in, count, &value)) {
        const bool negative = twi_dtypes[cast->from].kind == TWI_KIND_SIGNED && value >> 63;
        worker->status = twi_invalid(worker->error, "the %s value %s%" PRIu64 " does not fit in %s",
                                     tw_dtype_name(cast->from), negative ? "-" : "",
                                     negative ? -value : value, tw_dtype_name(cast->to));
    }
    twi_cast_run(cast, in, out, count);
}
