/* Giving a tensor's sources arithmetic with a constant. */
#include "base/dtype.h"
#include "base/error.h"
#include "base/text.h"
#include "kernels/cast.h"
#include "tensor/tensor.h"

#include <float.h>
#include <math.h>

static bool is_usual_float(tw_dtype dtype) {
    return dtype == TW_BFLOAT16 || dtype == TW_FLOAT16 || dtype == TW_FLOAT32;
}

static tw_status check_source(const twi_source *source, tw_error *error) {
    const tw_dtype dtype = twi_source_dtype(source);
    if (source->spec || source->big_endian || !twi_is_float(dtype) || dtype == TW_FLOAT64) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "arithmetic takes little-endian floats of up to 32 bits, and %s is %s",
                        source->name ? source->name : "the source", tw_dtype_name(dtype));
    }
    if (source->arithmetic.count == TWI_MAX_SCALAR_STEPS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "a tensor takes at most %d steps of arithmetic", TWI_MAX_SCALAR_STEPS);
    }
    return TW_OK;
}

static tw_status add_step(twi_tensor *tensor, twi_scalar_step step, tw_error *error) {
    for (size_t i = 0; i < tensor->source_count; i++) {
        TWI_TRY(check_source(&tensor->sources[i], error));
    }
    /* From now on, the boxes count elements. */
    for (size_t i = 0; i < tensor->view.count; i++) {
        twi_box *box = &tensor->view.boxes[i];
        const int64_t unit = twi_source_unit(&tensor->sources[box->source]);
        box->offset /= unit;
        for (uint32_t axis = 0; axis < box->axis_count; axis++) {
            box->axes[axis].stride /= unit;
        }
    }
    for (size_t i = 0; i < tensor->source_count; i++) {
        twi_arithmetic *arithmetic = &tensor->sources[i].arithmetic;
        arithmetic->steps[arithmetic->count++] = step;
    }
    return TW_OK;
}

static float rounded_to(tw_dtype dtype, float value) {
    const twi_cast down = twi_cast_select(&twi_scalar_kernels, TW_FLOAT32, dtype, TW_ROUNDING_HOST);
    const twi_cast up = twi_cast_select(&twi_scalar_kernels, dtype, TW_FLOAT32, TW_ROUNDING_HOST);
    uint8_t rounded[sizeof value];
    twi_cast_run(&down, (const uint8_t *)&value, rounded, 1);
    twi_cast_run(&up, rounded, (uint8_t *)&value, 1);
    return value;
}

tw_status twi_tensor_compute(twi_tensor *tensor, twi_operator kind, double constant,
                             tw_error *error) {
    const tw_dtype dtype = twi_tensor_dtype(tensor);
    if (!is_usual_float(dtype)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the values are %s, but arithmetic takes bfloat16, float16 or float32",
                        tw_dtype_name(dtype));
    }
    if (!(fabs(constant) <= FLT_MAX) || (kind == TWI_DIVIDE && (float)constant == 0)) {
        return twi_invalid(error, "the constant %s must be a finite float32, and no divisor of 0",
                           twi_double_label(constant).text);
    }
    /* PyTorch rounds what it adds to the tensor's dtype first, but keeps a factor in float32. */
    const float operand = kind == TWI_ADD ? rounded_to(dtype, (float)constant) : (float)constant;
    const bool keeps_zeros = kind == TWI_ADD ? operand == 0 : !signbit(operand);
    if (!keeps_zeros && twi_view_covered(&tensor->view) < twi_shape_volume(&tensor->view.shape)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "this would change the zeros of an earlier pad; pad afterwards");
    }
    return add_step(tensor, (twi_scalar_step){(uint8_t)kind, (uint8_t)dtype, operand}, error);
}

tw_status twi_tensor_cast(twi_tensor *tensor, tw_dtype dtype, tw_error *error) {
    if (!is_usual_float(dtype)) {
        return twi_invalid(error, "values are cast to bfloat16, float16 or float32, not to %s",
                           tw_dtype_name(dtype));
    }
    bool changes = false;
    for (size_t i = 0; i < tensor->source_count; i++) {
        changes |= twi_source_dtype(&tensor->sources[i]) != dtype;
    }
    return changes ? add_step(tensor, (twi_scalar_step){TWI_CAST, (uint8_t)dtype, 0}, error)
                   : TW_OK;
}
