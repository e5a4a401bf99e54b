/* Plans for the small tensors that were packed lately: planning one tile takes longer than packing
 * it. The GIL guards the table, and is held while such a plan runs. */
#include "binding.h"

#include <math.h>
#include <string.h>

enum { SLOTS = 31 }; /* A prime, to spread aligned addresses. */

typedef struct recent_plan {
    tw_spec *spec; /* Retained, so that no other spec can get its address. */
    tw_array array;
    int64_t strides[TW_MAX_RANK];
    tw_pack_options options;
    tw_plan *plan;
} recent_plan;

static recent_plan recent[SLOTS];

/* The array's offset follows from its shape and strides. */
static bool same_array(const recent_plan *entry, const tw_array *array) {
    const uint32_t rank = array->shape.rank;
    return entry->array.dtype == array->dtype && entry->array.shape.rank == rank &&
           memcmp(entry->array.shape.dims, array->shape.dims, rank * sizeof(uint64_t)) == 0 &&
           memcmp(entry->strides, array->strides, rank * sizeof(int64_t)) == 0;
}

/* Threads do not matter at this size. The two zeros pad with different bytes. */
static bool same_options(const tw_pack_options *a, const tw_pack_options *b) {
    return a->pad_value == b->pad_value && !signbit(a->pad_value) == !signbit(b->pad_value) &&
           a->rounding == b->rounding && a->via_bfloat16 == b->via_bfloat16;
}

const tw_plan *twpy_recent_plan(const tw_array *array, const tw_spec *spec,
                                const tw_pack_options *options, tw_error *error) {
    recent_plan *entry = &recent[(uintptr_t)spec % SLOTS];
    if (entry->spec == spec && same_array(entry, array) && same_options(&entry->options, options)) {
        return entry->plan;
    }
    tw_plan *plan;
    if (tw_plan_pack(twpy_context, array, spec, options, &plan, error) != TW_OK) {
        return NULL;
    }
    tw_plan_free(entry->plan);
    tw_spec_free(entry->spec);
    *entry = (recent_plan){tw_spec_retain(spec), *array, .options = *options, .plan = plan};
    memcpy(entry->strides, array->strides, array->shape.rank * sizeof(int64_t));
    return plan;
}
