/* What the benchmark calls through ctypes: prepared plans on a chosen instruction set and thread
 * count. It uses the engine's own header, because block scales have no public call on memory. */
#include "engine/engine.h"
#include "tilewright/spec_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SCALE_BLOCK = 128 };

static void require(tw_status status, const tw_error *error) {
    if (status != TW_OK) {
        fprintf(stderr, "benchmark: %s\n", error->message);
        exit(EXIT_FAILURE);
    }
}

TW_API tw_context *bench_context(tw_isa isa, uint32_t threads) {
    tw_error error;
    tw_context *context;
    const tw_context_options options = {.size = sizeof options, .threads = threads, .isa = isa};
    require(tw_context_create(&options, &context, &error), &error);
    return context;
}

TW_API const char *bench_isa(const tw_context *context) {
    return tw_isa_name(tw_context_isa(context));
}

TW_API tw_spec *bench_spec(const char *json) {
    tw_error error;
    tw_spec *spec;
    require(tw_spec_from_json(NULL, json, strlen(json), NULL, &spec, NULL, &error), &error);
    return spec;
}

TW_API uint64_t bench_bytes(const tw_spec *spec) {
    return tw_spec_geometry(spec)->total_bytes;
}

/* With `scale_bytes` of float32 scales, the array is a matrix of float8, or the transpose of one.
 */
TW_API tw_plan *bench_plan_pack(tw_context *context, const tw_spec *spec, const char *dtype,
                                const int64_t *strides, uint64_t scale_bytes) {
    tw_error error;
    const tw_shape *shape = &tw_spec_geometry(spec)->shape;
    twi_source source = {0};
    require(tw_dtype_from_name(dtype, &source.dtype, &error), &error);
    source.bytes = twi_shape_volume(shape) * tw_dtype_bytes(source.dtype);
    if (scale_bytes) {
        const bool transposed = strides[1] != 1;
        source.decoder = (twi_decoder){
            .codes = TWI_CODE_E4M3,
            .matrix_count = 1,
            .matrix = {shape->dims[transposed], shape->dims[!transposed]},
            .block = {SCALE_BLOCK, SCALE_BLOCK},
            .row_bytes = shape->dims[!transposed],
            .scales = {TWI_PARAMETERS_PLAIN, TW_FLOAT32, .input = 1, .bytes = scale_bytes}};
    }
    const twi_box box = twi_strided_box(0, shape, strides);
    const twi_job job = {
        .spec = spec, .sources = &source, .source_count = 1, .boxes = &box, .box_count = 1};
    tw_plan *plan;
    require(twi_plan_create(context, &job, &plan, &error), &error);
    return plan;
}

TW_API tw_plan *bench_plan_unpack(tw_context *context, const tw_spec *spec, const char *dtype) {
    tw_error error;
    tw_array array = {.size = sizeof array, .shape = tw_spec_geometry(spec)->shape};
    require(tw_dtype_from_name(dtype, &array.dtype, &error), &error);
    tw_plan *plan;
    require(tw_plan_unpack(context, spec, &array, NULL, &plan, &error), &error);
    return plan;
}

TW_API void bench_run(tw_context *context, const tw_plan *plan, const void *in, const void *scales,
                      void *out) {
    tw_error error;
    const twi_input inputs[] = {{.data = in}, {.data = scales}};
    require(twi_plan_run(context, plan, inputs, &(twi_output){.data = out}, &error), &error);
}
