/* Arithmetic with constants, on a source's values as they are read. Models ask for it on norms and
 * other small tensors, so plain loops will do. No step is loaded yet, so all scratch is free. */
#include "base/arith.h"
#include "engine/stages.h"

#include <math.h>

enum { BATCH = 2048, READ_BYTES = 128 << 10 };

static void cast(const twi_worker *worker, const void *in, tw_dtype from, void *out, tw_dtype to,
                 size_t count) {
    const twi_cast selected = twi_cast_select(worker->plan->kernels, from, to, TW_ROUNDING_HOST);
    twi_cast_run(&selected, in, out, count);
}

/* `left` counts the values from `first` to the end of the run. NULL after a failure. */
static const uint8_t *read_values(twi_worker *worker, const twi_loader *loader, uint64_t first,
                                  size_t count, uint64_t left) {
    const size_t size = tw_dtype_bytes(loader->decoded);
    const twi_source *source = &loader->source;
    if (!source->decoder.codes) {
        return twi_read_input(worker, TWI_AHEAD_DATA, source->input, source->start + first * size,
                              count * size, twi_min(left * size, READ_BYTES));
    }
    twi_loader decoding = *loader;
    decoding.element_bytes = (uint32_t)size;
    const twi_runs run = {.first = (int64_t)(first * size), .count = 1, .bytes = count * size};
    return twi_decode_runs(worker, &decoding, &run, worker->raw) == TW_OK ? worker->raw : NULL;
}

static void apply(twi_scalar_step step, float *values, size_t count) {
    for (size_t i = 0; i < count && step.kind != TWI_CAST; i++) {
        const float result = step.kind == TWI_ADD        ? values[i] + step.operand
                             : step.kind == TWI_MULTIPLY ? values[i] * step.operand
                                                         : values[i] / step.operand;
        /* CPUs disagree on the NaN that arithmetic gives, so there is only one. */
        values[i] = isnan(result) ? NAN : result;
    }
}

static void compute(twi_worker *worker, const twi_loader *loader, uint64_t first, uint64_t left,
                    uint8_t *out) {
    const size_t count = twi_min(left, BATCH);
    const twi_arithmetic *arithmetic = &loader->source.arithmetic;
    const uint8_t *in = read_values(worker, loader, first, count, left);
    tw_dtype dtype = loader->decoded;
    float values[BATCH];
    for (uint32_t i = 0; in && i < arithmetic->count; i++) {
        const twi_scalar_step step = arithmetic->steps[i];
        uint8_t *rounded = i + 1 == arithmetic->count ? out : worker->raw;
        cast(worker, in, dtype, values, TW_FLOAT32, count);
        apply(step, values, count);
        dtype = (tw_dtype)step.dtype;
        cast(worker, values, TW_FLOAT32, rounded, dtype, count);
        in = rounded;
    }
}

tw_status twi_compute_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                           uint8_t *out) {
    const size_t size = loader->element_bytes;
    const uint64_t length = runs->bytes / size;
    for (uint64_t run = 0; run < runs->count && worker->status == TW_OK; run++) {
        const uint64_t first = twi_run_offset(runs, run) / size;
        for (uint64_t done = 0; done < length; done += BATCH) {
            compute(worker, loader, first + done, length - done,
                    out + run * runs->bytes + done * size);
        }
    }
    return worker->status;
}
