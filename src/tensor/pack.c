/* Packing and unpacking arrays in memory. */
#include "base/error.h"
#include "base/memory.h"
#include "engine/plan.h"
#include "tensor/tensor.h"

static tw_status read_arguments(const tw_array *given, const tw_spec *spec,
                                const tw_pack_options *given_options, tw_array *array,
                                tw_pack_options *options, tw_error *error) {
    TWI_TRY(twi_read_sized(options, sizeof *options, given_options, "tw_pack_options", error));
    TWI_TRY(twi_read_sized(array, sizeof *array, given, "tw_array", error));
    if (!twi_shape_equal(&spec->geometry.whole_shape, &array->shape)) {
        return twi_invalid(error, "the array has shape %s, but the spec has %s",
                           twi_shape_label(&array->shape).text,
                           twi_shape_label(&spec->geometry.whole_shape).text);
    }
    return TW_OK;
}

tw_status tw_plan_pack(tw_context *context, const tw_array *array, const tw_spec *spec,
                       const tw_pack_options *options, tw_plan **plan, tw_error *error) {
    tw_array values;
    tw_pack_options own;
    TWI_TRY(read_arguments(array, spec, options, &values, &own, error));
    twi_tensor tensor;
    tw_status status = twi_tensor_from_array(twi_allocator(context), &values, &tensor, error);
    if (status == TW_OK) {
        const twi_job job = twi_tensor_job(&tensor, spec, &own);
        status = twi_plan_create(context, &job, plan, error);
    }
    if (status == TW_OK) {
        (*plan)->input_bytes = tensor.sources[0].bytes;
    }
    twi_tensor_free(&tensor);
    return status;
}

tw_status tw_plan_unpack(tw_context *context, const tw_spec *spec, const tw_array *array,
                         const tw_pack_options *options, tw_plan **plan, tw_error *error) {
    tw_array values;
    tw_pack_options own;
    TWI_TRY(read_arguments(array, spec, options, &values, &own, error));
    twi_tensor tensor;
    tw_status status = twi_tensor_from_packed(twi_allocator(context), spec, NULL, &tensor, error);
    if (status == TW_OK) {
        twi_job job = twi_tensor_job(&tensor, NULL, &own);
        job.array = &values;
        status = twi_plan_create(context, &job, plan, error);
    }
    if (status == TW_OK) {
        (*plan)->input_bytes = spec->geometry.total_bytes;
    }
    twi_tensor_free(&tensor);
    return status;
}

static tw_status check_buffer(const char *name, const void *data, uint64_t bytes, uint64_t needed,
                              tw_error *error) {
    if ((data ? bytes : 0) < needed) {
        return twi_invalid(error, "the %s buffer has %" PRIu64 " bytes, but %" PRIu64 " are needed",
                           name, data ? bytes : 0, needed);
    }
    return TW_OK;
}

tw_status tw_plan_run(tw_context *context, const tw_plan *plan, const void *input,
                      uint64_t input_bytes, void *output, uint64_t output_bytes, tw_error *error) {
    TWI_TRY(check_buffer("input", input, input_bytes, plan->input_bytes, error));
    TWI_TRY(check_buffer("output", output, output_bytes, plan->output_bytes, error));
    if ((uintptr_t)input < (uintptr_t)output + plan->output_bytes &&
        (uintptr_t)output < (uintptr_t)input + plan->input_bytes) {
        return twi_invalid(error, "the input and output buffers overlap");
    }
    return twi_plan_run(context, plan, &(twi_input){.data = input}, &(twi_output){.data = output},
                        error);
}

tw_status tw_pack(tw_context *context, const tw_array *array, const void *values,
                  uint64_t values_bytes, const tw_spec *spec, const tw_pack_options *options,
                  void *packed, uint64_t packed_bytes, tw_error *error) {
    tw_plan *plan;
    TWI_TRY(tw_plan_pack(context, array, spec, options, &plan, error));
    const tw_status status =
        tw_plan_run(context, plan, values, values_bytes, packed, packed_bytes, error);
    tw_plan_free(plan);
    return status;
}

tw_status tw_unpack(tw_context *context, const tw_spec *spec, const void *packed,
                    uint64_t packed_bytes, const tw_array *array, const tw_pack_options *options,
                    void *values, uint64_t values_bytes, tw_error *error) {
    tw_plan *plan;
    TWI_TRY(tw_plan_unpack(context, spec, array, options, &plan, error));
    const tw_status status =
        tw_plan_run(context, plan, packed, packed_bytes, values, values_bytes, error);
    tw_plan_free(plan);
    return status;
}
