/* The same values in another dtype. */
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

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
