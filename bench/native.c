/* What the benchmark calls through ctypes: prepared plans on a chosen instruction set and thread
 * count. It uses the engine's own header, because decoding has no public call on memory. */
#include "base/arith.h"
#include "engine/engine.h"
#include "tilewright/spec_json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static tw_plan *plan_source(tw_context *context, const tw_spec *spec, const twi_source *source,
                            const int64_t *strides) {
    tw_error error;
    const twi_box box = twi_strided_box(0, &tw_spec_geometry(spec)->shape, strides);
    const twi_job job = {
        .spec = spec, .sources = source, .source_count = 1, .boxes = &box, .box_count = 1};
    tw_plan *plan;
    require(twi_plan_create(context, &job, &plan, &error), &error);
    return plan;
}

TW_API tw_plan *bench_plan_pack(tw_context *context, const tw_spec *spec, const char *dtype,
                                const int64_t *strides) {
    tw_error error;
    twi_source source = {0};
    require(tw_dtype_from_name(dtype, &source.dtype, &error), &error);
    source.bytes = twi_shape_volume(&tw_spec_geometry(spec)->shape) * tw_dtype_bytes(source.dtype);
    return plan_source(context, spec, &source, strides);
}

/* Each scheme as it is most often published. */
static twi_decoder decoder_of(const char *scheme, uint64_t width) {
    const twi_parameters float32 = {TWI_PARAMETERS_PLAIN, TW_FLOAT32, .input = 1, .bytes = 4};
    const twi_parameters bfloat16 = {TWI_PARAMETERS_PLAIN, TW_BFLOAT16};
    const struct {
        const char *name;
        twi_decoder decoder;
    } schemes[] = {
        {"FP8", {TWI_CODE_E4M3, .block = {128, 128}, .scales = float32}},
        {"int8", {TWI_CODE_INT8, .block = {1, width}, .scales = bfloat16}},
        {"int4", {TWI_CODE_EXCESS_8, .block = {1, 128}, .scales = bfloat16}},
        {"MXFP4", {TWI_CODE_E2M1, .block = {1, 32}, .scales = {TWI_PARAMETERS_EXPONENTS}}},
        {"NVFP4",
         {TWI_CODE_E2M1, .block = {1, 16}, .scales = {TWI_PARAMETERS_PLAIN, TW_FLOAT8_E4M3},
          .global_scale = float32, .global_scale_divides = true}},
    };
    size_t i = 0;
    while (i + 1 < TWI_COUNT(schemes) && strcmp(schemes[i].name, scheme) != 0) {
        i++;
    }
    return schemes[i].decoder;
}

/* The codes are a matrix, or the transpose of one. */
TW_API tw_plan *bench_plan_decode(tw_context *context, const tw_spec *spec, const char *scheme,
                                  bool transposed) {
    const uint64_t *dims = tw_spec_geometry(spec)->shape.dims;
    const tw_size2d matrix = {dims[transposed], dims[!transposed]};
    twi_source source = {.decoder = decoder_of(scheme, matrix.width)};
    twi_decoder *decoder = &source.decoder;
    decoder->product = TWI_PRODUCT_BFLOAT16;
    decoder->matrix_count = 1;
    decoder->matrix = matrix;
    decoder->row_bytes = matrix.width * twi_code_bits(decoder->codes) / 8;
    decoder->scales.input = 1;
    decoder->scales.bytes = twi_parameter_bytes(decoder, &decoder->scales);
    source.bytes = matrix.height * decoder->row_bytes;
    const int64_t strides[] = {1, (int64_t)matrix.width, 1};
    return plan_source(context, spec, &source, strides + !transposed);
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
