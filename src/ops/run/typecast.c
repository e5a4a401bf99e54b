/* The same values in another dtype. */
#include "base/dtype.h"
#include "ops/operation.h"

tw_status tw_check_device_typecast(tw_architecture architecture, tw_dtype from, tw_dtype to,
                                   tw_error *error) {
    if ((unsigned)architecture > TW_ARCHITECTURE_GRAYSKULL) {
        return twi_invalid(error, "%d is not an architecture", (int)architecture);
    }
    if (!twi_is_dtype(from) || !twi_is_dtype(to)) {
        return twi_invalid(error, "%d is not a dtype", (int)(twi_is_dtype(from) ? to : from));
    }
    if (architecture == TW_ARCHITECTURE_GRAYSKULL) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "Grayskull has no typecast, so it has no device rounding from %s to %s; "
                        "use host rounding, or Wormhole or Blackhole",
                        tw_dtype_name(from), tw_dtype_name(to));
    }
    return twi_check_rounding(TW_ROUNDING_DEVICE, from, to, error);
}

static tw_status specify(twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    const tw_dtype stated = (tw_dtype)twi_unsigned(call, "input_dtype", input->layout.dtype);
    if (stated != input->layout.dtype) {
        return twi_invalid(error, "input_dtype is %s, but the input is %s", tw_dtype_name(stated),
                           tw_dtype_name(input->layout.dtype));
    }
    const twi_draft draft = twi_draft_like(call, input);
    return twi_add_output(call, &draft, error);
}

const twi_operation twi_op_typecast = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dtype", TWI_DTYPE, TWI_REQUIRED}, {"input_dtype", TWI_DTYPE, TWI_OPTIONAL}},
    .keeps_shape = true,
    .specify = specify,
    .run = twi_run_copy,
};
