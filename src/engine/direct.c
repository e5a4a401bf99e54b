/* The direct path: for whole 32x32 tiles, one kernel does a strip from its source to its output. */
#include "base/arith.h"
#include "engine/stages.h"

static bool is_full_tile(tw_tile tile) {
    return tile.height == TWI_TILE_SIDE && tile.width == TWI_TILE_SIDE;
}

/* The dtype under which the tables list a plain move. */
static tw_dtype unsigned_like(tw_dtype dtype) {
    switch (tw_dtype_bytes(dtype)) {
    case 1: return TW_UINT8;
    case 2: return TW_UINT16;
    case 4: return TW_UINT32;
    default: return dtype;
    }
}

void twi_choose_direct_kernels(tw_plan *plan) {
    const twi_target *target = &plan->target;
    if (!is_full_tile(target->tile) || (plan->rounding != TW_ROUNDING_HOST && !plan->only_moves)) {
        return;
    }
    const tw_dtype from = plan->only_moves ? unsigned_like(plan->carrier) : plan->carrier;
    const tw_dtype to = plan->only_moves ? from : target->dtype;
    const bool rounds_twice =
        plan->quantise && plan->finisher.first && plan->finisher.to == TW_BFLOAT16;
    const int way = (rounds_twice ? TWI_VIA_BFLOAT16 : TWI_ONCE) |
                    (target->tile.transposed ? TWI_TRANSPOSED : TWI_PLAIN);
    plan->tilize_rows = plan->kernels->tilize[way][from][to];
    plan->tilize_columns = plan->kernels->tilize[way ^ TWI_TRANSPOSED][from][to];
}

static bool begins_lines(const uint8_t *first, size_t pitch) {
    return ((uintptr_t)first | pitch) % TWI_CACHE_LINE == 0;
}

static twi_strip_output output_at(const twi_worker *worker, uint8_t *first, size_t pitch) {
    const twi_strip_mode cached = worker->plan->is_large ? TWI_THROUGH_CACHE : TWI_IN_CACHE;
    return (twi_strip_output){
        first, pitch, worker->streaming && begins_lines(first, pitch) ? TWI_PAST_CACHE : cached};
}

static bool tilize(twi_worker *worker, twi_tilize_kernel kernel, const uintptr_t *lines,
                   uint64_t length, uint8_t *first, size_t pitch) {
    const size_t size = worker->plan->carrier_bytes;
    const uint64_t count = length / TWI_TILE_SIDE;
    if (count > TWI_MOST_STRIP_TILES ||
        !kernel((twi_addresses){0, lines}, count, output_at(worker, first, pitch))) {
        return false;
    }
    if (!worker->plan->transposing) { /* A transpose ticks as it goes, which paces better. */
        twi_tick_for(worker, length * TWI_TILE_SIDE * size);
    }
    return true;
}

bool twi_tilize_rows(twi_worker *worker, const uintptr_t *rows, uint64_t top, twi_rect rect) {
    const tw_plan *plan = worker->plan;
    uint8_t *first = twi_out_at(worker, top, rect.left);
    /* A plain move can still stream where only its groups are aligned, and that is faster. */
    return plan->tilize_rows && (!worker->streams_groups || begins_lines(first, 0)) &&
           tilize(worker, plan->tilize_rows, rows, rect.width, first, plan->target.tile_bytes);
}

bool twi_tilize_columns(twi_worker *worker, const uintptr_t *columns, twi_rect rect) {
    const twi_tilize_kernel kernel = worker->plan->tilize_columns;
    bool is_done = kernel != NULL;
    for (uint64_t left = 0; is_done && left < rect.width; left += TWI_TILE_SIDE) {
        is_done = tilize(worker, kernel, columns + left, rect.height,
                         twi_out_at(worker, rect.top, rect.left + left), worker->out_pitch);
    }
    return is_done;
}

static bool untilize(twi_worker *worker, const twi_box_input *box, twi_rect rect, tw_dtype dtype,
                     twi_strip_output rows) {
    const tw_plan *plan = worker->plan;
    const tw_spec *spec = box->loader->source.spec;
    const bool only_moves = spec->layout.dtype == dtype;
    const tw_dtype from = only_moves ? unsigned_like(dtype) : spec->layout.dtype;
    const twi_untilize_kernel kernel = plan->kernels->untilize[from][only_moves ? from : dtype];
    if (!kernel || !twi_is_tiled(spec) || !is_full_tile(spec->layout.tile) ||
        spec->layout.tile.transposed || (plan->rounding != TW_ROUNDING_HOST && !only_moves) ||
        (rect.top | rect.left | rect.height | rect.width) % TWI_TILE_SIDE != 0) {
        return false;
    }
    const uint64_t count = rect.width / TWI_TILE_SIDE;
    for (uint64_t top = rect.top; top < rect.top + rect.height; top += TWI_TILE_SIDE) {
        const uint8_t *tiles =
            twi_tiles_under(worker, box, (twi_rect){top, rect.left, TWI_TILE_SIDE, rect.width});
        if (!tiles || !kernel(tiles, count, rows)) {
            return false;
        }
        rows.first += TWI_TILE_SIDE * rows.pitch;
    }
    return true;
}

bool twi_untilize_to_output(twi_worker *worker, const twi_box_input *box, twi_rect from,
                            twi_rect to) {
    const twi_target *target = &worker->plan->target;
    if (target->tiled || !target->dense) {
        return false;
    }
    uint8_t *first = twi_out_at(worker, to.top, to.left);
    /* A plain move streams at any alignment on the general path, and that is faster. */
    const bool only_moves = box->loader->source.spec->layout.dtype == target->dtype;
    return (!only_moves || !worker->streaming || begins_lines(first, worker->out_pitch)) &&
           untilize(worker, box, from, target->dtype, output_at(worker, first, worker->out_pitch));
}

bool twi_untilize(twi_worker *worker, const twi_box_input *box, twi_rect rect, uint8_t *out,
                  size_t pitch) {
    const twi_strip_output rows = {out, pitch, TWI_IN_CACHE};
    const bool is_done = untilize(worker, box, rect, box->loader->source.dtype, rows);
    twi_tick_for(worker, is_done ? rect.height * rect.width * box->loader->element_bytes : 0);
    return is_done;
}
