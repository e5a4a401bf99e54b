/* An operation, and one call of it. docs/contributing.md shows how to add one. */
#ifndef TWI_OPS_OPERATION_H
#define TWI_OPS_OPERATION_H

#include "base/arith.h"
#include "base/error.h"
#include "ops/sharding/sketch.h"
#include "spec/spec.h"
#include "tilewright/ops.h"

/* Integers stay within 32 bits and a sign, so that no sum of them with a dim overflows. */
typedef enum twi_parameter_type {
    TWI_SIGNED,
    TWI_UNSIGNED,
    TWI_POSITIVE,
    TWI_FLAG,
    TWI_DTYPE,
    TWI_LAYOUT,
    TWI_ROUNDING,
    TWI_ARCHITECTURE,
    TWI_SHARDING, /* Height, width or block. */
    TWI_NUMBER,
    TWI_MEMORY,
    TWI_CHIP
} twi_parameter_type;

enum { TWI_OPTIONAL = 0, TWI_REQUIRED = 1, TWI_LIST = 2 };
enum { TWI_MAX_PARAMETERS = 14 };

typedef struct twi_parameter {
    const char *name;
    twi_parameter_type type;
    unsigned flags;
} twi_parameter;

typedef struct twi_call twi_call;

/* How the operation's kernels make bfloat8_b, which device rounding follows. */
typedef enum twi_packing {
    TWI_PACKS_AS_TYPECAST,
    TWI_PACKS_VIA_7_BITS,
    TWI_PACKS_AS_TILIZE /* Via 7 bits from rows of float32. Those of bfloat16 take a faster path. */
} twi_packing;

typedef struct twi_operation {
    size_t least_inputs, most_inputs;
    /* Besides those that all operations of its kind share; see arguments.c. */
    twi_parameter parameters[TWI_MAX_PARAMETERS];
    bool in_place;
    bool keeps_shape; /* So it can take a tensor that is split over a mesh. */
    twi_packing packing;
    /* Validates, and adds the outputs' specs. Arguments already have the declared types. */
    tw_status (*specify)(twi_call *call, tw_error *error);
    /* TT-NN's rule for the memory of the output that is being added, if it has one. `asked` is the
     * call's memory_config, or NULL, and `output` has that or else the default. A bare result means
     * that the rule has nothing to say. */
    twi_memory (*choose_memory)(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked);
    /* Fills one output. Called only after `specify`, with checked buffers. NULL: output specs only.
     */
    tw_status (*run)(const twi_call *call, tw_error *error);
} twi_operation;

struct twi_call {
    tw_context *context;
    const twi_operation *operation;
    tw_op op;
    tw_chip chip;
    tw_op_outputs outputs;
    size_t output_index; /* The one that is being added, or filled. */
    void *output_data;
};

static inline const tw_spec *twi_input_spec(const twi_call *call, size_t index) {
    return call->op.inputs[index].spec;
}

static inline const tw_shape *twi_input_shape(const twi_call *call, size_t index) {
    return &twi_input_spec(call, index)->geometry.shape;
}

static inline const tw_spec *twi_output_spec(const twi_call *call) {
    return call->outputs.specs[call->output_index];
}

static inline const tw_shape *twi_output_shape(const twi_call *call) {
    return &twi_output_spec(call)->geometry.shape;
}

#endif
