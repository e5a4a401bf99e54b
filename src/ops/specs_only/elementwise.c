/* Operations that work element by element. An operand that is a number is left out of the inputs,
 * and may be given as the argument "number". */
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"
#include "ops/specs_only/broadcast.h"

static tw_status draft_broadcast(const twi_call *call, size_t like, twi_draft *draft,
                                 tw_error *error) {
    *draft = twi_draft_like(call, twi_input_spec(call, like));
    for (size_t i = 0; i < call->op.input_count; i++) {
        TWI_TRY(twi_broadcast(&draft->shape, twi_input_shape(call, i), 0, error));
        if (twi_is_tiled(twi_input_spec(call, i))) {
            draft->layout = TW_LAYOUT_TILE;
        }
    }
    return TW_OK;
}

static tw_status specify_unary(twi_call *call, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    if (draft.memory.layout == TW_INTERLEAVED) {
        draft.padded = twi_padded_shape(draft.source);
    }
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_for_unary(const twi_call *call, const twi_sketch *output,
                                   const twi_memory *asked) {
    (void)output;
    const twi_sketch input = twi_input_sketch(call, 0);
    return twi_unary_memory(&input, asked);
}

/* Operands in rows give rows, where a block float becomes bfloat16. */
static tw_status add_binary(twi_call *call, tw_dtype usual, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_broadcast(call, 0, &draft, error));
    draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", usual);
    if (draft.layout == TW_LAYOUT_ROW_MAJOR && twi_is_block_float(draft.dtype)) {
        draft.dtype = TW_BFLOAT16;
    }
    return twi_add_output(call, &draft, error);
}

static tw_status specify_binary(twi_call *call, tw_error *error) {
    return add_binary(call, twi_input_spec(call, 0)->layout.dtype, error);
}

/* In a product or a quotient, a 32-bit integer beside a float becomes a float. */
static tw_dtype promoted_dtype(const twi_call *call) {
    const tw_dtype first = twi_input_spec(call, 0)->layout.dtype;
    const tw_dtype last = twi_input_spec(call, call->op.input_count - 1)->layout.dtype;
    const tw_argument *number = twi_argument(call, "number");
    if (first != TW_INT32 && first != TW_UINT32) {
        return first;
    }
    if (last == TW_FLOAT32 || (number && number->kind == TW_ARGUMENT_NUMBER)) {
        return TW_FLOAT32;
    }
    return twi_is_float(last) ? TW_BFLOAT16 : first;
}

static tw_status specify_product(twi_call *call, tw_error *error) {
    return add_binary(call, promoted_dtype(call), error);
}

/* True division of integers gives floats. */
static tw_status specify_quotient(twi_call *call, tw_error *error) {
    const tw_dtype dtype = promoted_dtype(call);
    const bool is_true = dtype == TW_INT32 && !twi_unsigned(call, "rounds", false);
    return add_binary(call, is_true ? TW_FLOAT32 : dtype, error);
}

/* The shards of the first operand that has any, or else new ones over the chip. */
static twi_memory filled_in(const twi_sketch *operands, size_t count, const twi_sketch *output) {
    for (size_t i = 0; i < count; i++) {
        if (twi_is_sharded(&operands[i].memory)) {
            return twi_broadcast_memory(&operands[i], &output->shape);
        }
    }
    return twi_spread_over_chip(output->chip, output->memory, twi_padded_matrix_of(output),
                                twi_unit_of(output->layout));
}

/* The operand with the most cores leads, except that a first one interleaved in L1 keeps it so. */
static twi_memory of_two(const twi_sketch *operands, const twi_sketch *output,
                         const twi_memory *asked) {
    if (asked) {
        return twi_is_bare(asked) ? filled_in(operands, 2, output) : *asked;
    }
    const twi_memory *first = &operands[0].memory;
    const bool second_leads =
        twi_count_cores(&operands[1].memory.cores) > twi_count_cores(&first->cores) &&
        (twi_is_sharded(first) || first->buffer == TW_BUFFER_DRAM);
    return twi_broadcast_memory(&operands[second_leads], &output->shape);
}

/* Unless both operands are interleaved rows, TT-NN works in tiles. */
static twi_memory choose_for_binary(const twi_call *call, const twi_sketch *output,
                                    const twi_memory *asked) {
    twi_sketch operands[] = {twi_input_sketch(call, 0),
                             twi_input_sketch(call, call->op.input_count - 1)};
    twi_sketch result = *output;
    if (twi_is_sharded(&operands[0].memory) || twi_is_sharded(&operands[1].memory)) {
        result.layout = TW_LAYOUT_TILE;
    }
    operands[0] = twi_in_layout(operands[0], result.layout, NULL);
    operands[1] = twi_in_layout(operands[1], result.layout, NULL);
    result.memory = call->op.input_count == 2 ? of_two(operands, &result, asked)
                                              : twi_unary_memory(operands, asked);
    return twi_in_layout(result, output->layout, NULL).memory;
}

/* The inputs are the predicate, and whichever of the two values are tensors. */
static tw_status specify_where(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_broadcast(call, call->op.input_count > 1, &draft, error));
    /* With three tensors, a sharded result has the predicate's layout. */
    const bool is_asked = twi_argument(call, "memory_config");
    bool is_sharded = draft.memory.layout != TW_INTERLEAVED;
    for (size_t i = 0; !is_asked && i < call->op.input_count; i++) {
        is_sharded |= twi_input_spec(call, i)->memory.layout != TW_INTERLEAVED;
    }
    if (call->op.input_count == 3 && is_sharded) {
        draft.layout = twi_input_spec(call, 0)->layout.layout;
    }
    return twi_add_output(call, &draft, error);
}

static twi_memory choose_for_where(const twi_call *call, const twi_sketch *output,
                                   const twi_memory *asked) {
    const size_t count = call->op.input_count;
    twi_sketch operands[3] = {{0}};
    size_t leader = 0;
    for (size_t i = 0; i < count; i++) {
        operands[i] = twi_input_sketch(call, i);
        if (twi_count_cores(&operands[i].memory.cores) >
            twi_count_cores(&operands[leader].memory.cores)) {
            leader = i;
        }
    }
    if (count == 1) {
        return twi_unary_memory(operands, asked);
    }
    if (!asked) {
        return twi_broadcast_memory(&operands[count == 2 ? 1 : leader], &output->shape);
    }
    if (!twi_is_bare(asked)) {
        return *asked;
    }
    twi_memory memory = filled_in(operands, count, output);
    memory.kind = count == 2 ? memory.kind : asked->kind;
    return memory;
}

const twi_operation twi_op_unary = {
    .least_inputs = 1,
    .most_inputs = 1,
    .specify = specify_unary,
    .choose_memory = choose_for_unary,
};

const twi_operation twi_op_binary = {
    .least_inputs = 1,
    .most_inputs = 2,
    .parameters = {{"number", TWI_NUMBER, TWI_OPTIONAL}},
    .specify = specify_binary,
    .choose_memory = choose_for_binary,
};

const twi_operation twi_op_product = {
    .least_inputs = 1,
    .most_inputs = 2,
    .parameters = {{"number", TWI_NUMBER, TWI_OPTIONAL}},
    .specify = specify_product,
    .choose_memory = choose_for_binary,
};

const twi_operation twi_op_quotient = {
    .least_inputs = 1,
    .most_inputs = 2,
    .parameters = {{"number", TWI_NUMBER, TWI_OPTIONAL}, {"rounds", TWI_FLAG, TWI_OPTIONAL}},
    .specify = specify_quotient,
    .choose_memory = choose_for_binary,
};

const twi_operation twi_op_where = {
    .least_inputs = 1,
    .most_inputs = 3,
    .specify = specify_where,
    .choose_memory = choose_for_where,
};
