/* Packs and unpacks any array with any spec. The best instruction set must give the scalar bytes,
 * and both must write every one of them. The input's tail is the data. */
#include "base/dtype.h"
#include "choices.h"
#include "spec/shape.h"
#include "tilewright/pack.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 18 };

/* Dense, or with its last two dims swapped in memory. */
static void choose_strides(choices *from, const tw_array *array, int64_t strides[TW_MAX_RANK]) {
    const uint32_t rank = array->shape.rank;
    twi_dense_strides(&array->shape, tw_dtype_bytes(array->dtype), strides);
    if (rank >= 2 && choose(from, 2)) {
        strides[rank - 2] = strides[rank - 1];
        strides[rank - 1] *= (int64_t)array->shape.dims[rank - 2];
    }
}

static void compare(choices *from, const tw_spec *spec) {
    static const double pads[] = {0, 1, -0.0, 3.3, -300, 1e40};
    const tw_geometry *geometry = tw_spec_geometry(spec);
    int64_t strides[TW_MAX_RANK];
    tw_array array = {.size = sizeof array, .shape = geometry->whole_shape, .strides = strides};
    array.dtype = (tw_dtype)choose(from, TWI_DTYPE_COUNT);
    choose_strides(from, &array, strides);
    tw_pack_options options = {.size = sizeof options};
    options.pad_value = pads[choose(from, TWI_COUNT(pads))];
    options.rounding = (tw_rounding)choose(from, 2);
    options.via_bfloat16 = choose(from, 4) == 3;
    const bool unpack = choose(from, 2);
    const size_t array_bytes = twi_shape_volume(&array.shape) * tw_dtype_bytes(array.dtype);
    const size_t in_bytes = unpack ? geometry->total_bytes : array_bytes;
    const size_t out_bytes = unpack ? array_bytes : geometry->total_bytes;
    uint8_t *in = malloc(twi_max(in_bytes, 1));
    for (size_t i = 0; i < in_bytes; i++) {
        in[i] = from->size ? from->data[i % from->size] : (uint8_t)(i * 37);
    }
    uint8_t *out[2];
    tw_status status[2];
    for (int i = 0; i < 2; i++) {
        const tw_context_options settings = {
            .size = sizeof settings, .threads = 1, .isa = i ? TW_ISA_AUTO : TW_ISA_SCALAR};
        tw_context *context = NULL;
        tw_context_create(&settings, &context, NULL);
        out[i] = memset(malloc(twi_max(out_bytes, 1)), i ? 0x55 : 0xAA, out_bytes);
        status[i] =
            unpack
                ? tw_unpack(context, spec, in, in_bytes, &array, &options, out[i], out_bytes, NULL)
                : tw_pack(context, &array, in, in_bytes, spec, &options, out[i], out_bytes, NULL);
        tw_context_free(context);
    }
    if (status[0] != status[1] || (status[0] == TW_OK && memcmp(out[0], out[1], out_bytes) != 0)) {
        abort();
    }
    free(in);
    free(out[0]);
    free(out[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    choices from = {data, size};
    tw_spec *spec = choose_spec(&from);
    if (spec && tw_spec_geometry(spec)->total_bytes <= MOST_BYTES) {
        compare(&from, spec);
    }
    tw_spec_free(spec);
    return 0;
}
