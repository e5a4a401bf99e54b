/* Choosing the carrier: the dtype in which values cross from load to store.
 *
 * The best carrier is the sources' own dtype: loading is then a plain move, or no work at all. That
 * needs one dtype among the sources, in which the pad and fill values keep their meaning.
 * Otherwise each source is converted as it is loaded. */
#include "engine/plan.h"

#include <string.h>

typedef struct element {
    uint8_t bytes[TWI_WIDEST_ELEMENT];
} element;

static element convert(element value, tw_dtype from, tw_dtype to, tw_rounding rounding) {
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, from, to, rounding);
    element result = {{0}};
    twi_cast_run(&cast, value.bytes, result.bytes, 1);
    return result;
}

static element constant(double value, tw_dtype dtype) {
    element bits;
    memcpy(bits.bytes, &value, sizeof value);
    return convert(bits, TW_FLOAT64, dtype, TW_ROUNDING_HOST);
}

/* A constant that is right only because it wraps would fail a range check. */
static bool survives(double value, tw_dtype carrier, tw_dtype stored, tw_rounding rounding) {
    const element held = constant(value, carrier);
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, carrier, stored, rounding);
    uint64_t wrapped;
    if (twi_cast_can_wrap(&cast) && twi_cast_wraps(&cast, held.bytes, 1, &wrapped)) {
        return false;
    }
    const element carried = convert(held, carrier, stored, rounding);
    return memcmp(carried.bytes, constant(value, stored).bytes, sizeof carried) == 0;
}

static bool can_carry(const tw_plan *plan, const twi_job *job, tw_dtype carrier, tw_dtype stored) {
    for (size_t i = 0; i < plan->loader_count; i++) {
        if (plan->loaders[i].source.dtype != carrier) {
            return false;
        }
    }
    /* In place, the destination's own values are carried too. */
    const bool holds_destination =
        carrier == (twi_is_block_float(plan->target.dtype) ? TW_BFLOAT16 : stored);
    return (!job->in_place || holds_destination) && carrier != TW_FLOAT8_E4M3 &&
           carrier != TW_FLOAT8_E5M2 && survives(job->pad_value, carrier, stored, job->rounding) &&
           survives(job->fill_value, carrier, stored, job->rounding);
}

/* What is stored, or handed to the quantiser. The card takes integers through bfloat16. */
static tw_dtype stored_dtype(const tw_plan *plan, const twi_job *job, tw_dtype source) {
    if (!twi_is_block_float(plan->target.dtype)) {
        return plan->target.dtype;
    }
    const bool device_integer = job->rounding == TW_ROUNDING_DEVICE && !twi_is_float(source);
    return job->via_bfloat16 || device_integer ? TW_BFLOAT16 : TW_FLOAT32;
}

static void choose_quantiser(tw_plan *plan, const twi_job *job, tw_dtype stored) {
    const bool via_7_bits = job->via_7_bits && job->rounding == TW_ROUNDING_DEVICE &&
                            plan->target.dtype == TW_BFLOAT8_B;
    const int format = via_7_bits ? TWI_BFP8_VIA_7_BITS : twi_block_format(plan->target.dtype);
    const twi_kernels *kernels = plan->kernels;
    const bool takes_carrier =
        stored == TW_FLOAT32 && twi_scalar_kernels.quantise[plan->rounding][format][plan->carrier];
    const tw_dtype input = takes_carrier ? plan->carrier : stored;
    plan->finisher = twi_cast_select(kernels, plan->carrier, input, plan->rounding);
    plan->quantise = TWI_KERNEL(kernels, quantise[plan->rounding][format][input]);
    plan->keeps_groups = plan->in_place;
    for (size_t i = 0; i < plan->loader_count; i++) {
        const tw_spec *spec = plan->loaders[i].source.spec;
        plan->keeps_groups |= spec && spec->layout.dtype == plan->target.dtype;
    }
}

void twi_choose_conversions(tw_plan *plan, const twi_job *job) {
    const twi_kernels *kernels = plan->kernels;
    const tw_dtype first = plan->loader_count ? plan->loaders[0].source.dtype : TW_FLOAT32;
    const tw_dtype stored = stored_dtype(plan, job, first);
    plan->carrier = can_carry(plan, job, first, stored) ? first : stored;
    plan->carrier_bytes = tw_dtype_bytes(plan->carrier);
    memcpy(plan->pad, constant(job->pad_value, plan->carrier).bytes, sizeof plan->pad);
    memcpy(plan->fill, constant(job->fill_value, plan->carrier).bytes, sizeof plan->fill);

    if (twi_is_block_float(plan->target.dtype)) {
        choose_quantiser(plan, job, stored);
    } else {
        plan->finisher = twi_cast_select(kernels, plan->carrier, stored, plan->rounding);
        plan->only_moves = !plan->finisher.first && plan->target.dense;
    }
    for (size_t i = 0; i < plan->loader_count; i++) {
        twi_loader *loader = &plan->loaders[i];
        const twi_source *source = &loader->source;
        /* Block floats that stay in their dtype must reach the carrier as they are. */
        const bool is_copy = source->spec && source->spec->layout.dtype == plan->target.dtype;
        loader->cast = twi_cast_select(kernels, source->dtype, plan->carrier,
                                       is_copy ? TW_ROUNDING_HOST : plan->rounding);
        loader->verbatim = !loader->cast.first && !source->big_endian;
    }
}
