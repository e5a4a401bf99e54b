/* The public face of the engine: packing and unpacking arrays in memory. */
#include "base/error.h"
#include "engine/plan.h"

static tw_status begin_job(const tw_array *given, const tw_spec *spec,
                           const tw_pack_options *given_options, tw_array *array, twi_job *job,
                           tw_error *error) {
    tw_pack_options options;
    TWI_TRY(twi_read_sized(&options, sizeof options, given_options, "tw_pack_options", error));
    TWI_TRY(twi_read_sized(array, sizeof *array, given, "tw_array", error));
    if (!twi_shape_equal(&spec->geometry.whole_shape, &array->shape)) {
        return twi_invalid(error, "the array has shape %s, but the spec has %s",
                           twi_shape_label(&array->shape).text,
                           twi_shape_label(&spec->geometry.whole_shape).text);
    }
    *job = (twi_job){.pad_value = options.pad_value,
                     .rounding = options.rounding,
                     .check_range = options.check_range,
                     .via_bfloat16 = options.via_bfloat16,
                     .threads = options.threads};
    return TW_OK;
}

tw_status tw_plan_pack(tw_context *context, const tw_array *array, const tw_spec *spec,
                       const tw_pack_options *options, tw_plan **plan, tw_error *error) {
    tw_array values;
    twi_job job;
    TWI_TRY(begin_job(array, spec, options, &values, &job, error));
    twi_source source = {.dtype = values.dtype};
    int64_t strides[TW_MAX_RANK];
    TWI_TRY(twi_check_array(&values, strides, &source.bytes, error));
    twi_box box = twi_strided_box(0, &values.shape, strides);
    box.offset = (int64_t)values.offset;
    job.spec = spec;
    job.sources = &source;
    job.boxes = &box;
    job.source_count = job.box_count = 1;
    TWI_TRY(twi_plan_create(context, &job, plan, error));
    (*plan)->input_bytes = source.bytes;
    return TW_OK;
}

tw_status tw_plan_unpack(tw_context *context, const tw_spec *spec, const tw_array *array,
                         const tw_pack_options *options, tw_plan **plan, tw_error *error) {
    tw_array values;
    twi_job job;
    TWI_TRY(begin_job(array, spec, options, &values, &job, error));
    job.array = &values;
    job.pad_value = 0;
    TWI_TRY(twi_plan_from_tensor(context, job, spec, NULL, plan, error));
    (*plan)->input_bytes = spec->geometry.total_bytes;
    return TW_OK;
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
