/* What one cache file holds: a tensor, and how to pack it. */
#ifndef TWI_TENSOR_WEIGHT_H
#define TWI_TENSOR_WEIGHT_H

#include "tensor/tensor.h"

typedef struct twi_weight {
    twi_tensor tensor;
    tw_spec *spec;
    tw_pack_options options;
} twi_weight;

/* Accepts a weight that is zeroed, or half made. */
static inline void twi_weight_free(twi_weight *weight) {
    twi_tensor_free(&weight->tensor);
    tw_spec_free(weight->spec);
    weight->spec = NULL;
}

static inline twi_job twi_weight_job(const twi_weight *weight, uint32_t threads) {
    twi_job job = twi_tensor_job(&weight->tensor, weight->spec, &weight->options);
    job.threads = threads;
    return job;
}

#endif
