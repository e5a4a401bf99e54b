/* Operations on packed tensors. One is called by its name in TT-NN, with a list of inputs and a
 * list of named arguments; docs/operations.md has them all.
 *
 *     const tw_argument to_bfloat16 = tw_integer_argument("dtype", TW_BFLOAT16);
 *     const tw_op op = {sizeof op, "typecast", &input, 1, &to_bfloat16, 1};
 *     tw_op_outputs outputs = {.size = sizeof outputs};
 *     tw_op_output_specs(context, &op, &outputs, &error);
 *     ...allocate the spec's total_bytes...
 *     tw_op_run(context, &op, &output, 1, &error); */
#ifndef TILEWRIGHT_OPS_H
#define TILEWRIGHT_OPS_H

#include "tilewright/chip.h"
#include "tilewright/spec.h"

TW_BEGIN_DECLS

#define TW_MAX_OP_OUTPUTS 8

/* A spec and its packed bytes. Only tw_op_run looks past the spec. */
typedef struct tw_tensor {
    const tw_spec *spec;
    void *data;
    uint64_t bytes;
} tw_tensor;

typedef enum tw_argument_kind {
    TW_ARGUMENT_INTEGER = 0, /* Also a bool or an enum. Serves as a number, or a list of one. */
    TW_ARGUMENT_NUMBER = 1,
    TW_ARGUMENT_LIST = 2,
    TW_ARGUMENT_MEMORY = 3,
    TW_ARGUMENT_CHIP = 4
} tw_argument_kind;

/* Made by the functions below, which cannot fail. An argument borrows its name and whatever its
 * value points to, until the call that takes it returns. */
typedef struct tw_argument {
    const char *name;
    tw_argument_kind kind;
    size_t count; /* Of a list's entries. */
    union {
        int64_t integer;
        double number;
        const int64_t *list;
        const tw_memory_config *memory;
        const tw_chip *chip;
    } value;
} tw_argument;

/* An integer, a bool or a value of an enum. */
static inline tw_argument tw_integer_argument(const char *name, int64_t integer) {
    tw_argument argument = {name, TW_ARGUMENT_INTEGER, 0, {integer}};
    return argument;
}

/* A number that need not be whole, such as a pad value. */
static inline tw_argument tw_number_argument(const char *name, double number) {
    tw_argument argument = {name, TW_ARGUMENT_NUMBER, 0, {0}};
    argument.value.number = number;
    return argument;
}

/* A list of `count` integers, such as a shape or a permutation. */
static inline tw_argument tw_list_argument(const char *name, const int64_t *list, size_t count) {
    tw_argument argument = {name, TW_ARGUMENT_LIST, count, {0}};
    argument.value.list = list;
    return argument;
}

/* A memory config, such as the one that an output is to have. */
static inline tw_argument tw_memory_argument(const char *name, const tw_memory_config *memory) {
    tw_argument argument = {name, TW_ARGUMENT_MEMORY, 0, {0}};
    argument.value.memory = memory;
    return argument;
}

/* Every operation takes a "chip", over whose cores TT-NN's rules spread some outputs. */
static inline tw_argument tw_chip_argument(const char *name, const tw_chip *chip) {
    tw_argument argument = {name, TW_ARGUMENT_CHIP, 0, {0}};
    argument.value.chip = chip;
    return argument;
}

/* One call of an operation. An argument that the operation does not have is refused. */
typedef struct tw_op {
    size_t size;
    const char *name;
    const tw_tensor *inputs;
    size_t input_count;
    const tw_argument *arguments;
    size_t argument_count;
} tw_op;

typedef enum tw_op_effect {
    TW_EFFECT_COPY = 0, /* The output needs a buffer of its own. */
    TW_EFFECT_VIEW = 1, /* The first input's bytes are already the output's; no run is needed. */
    TW_EFFECT_IN_PLACE = 2,  /* The first input is changed, and is the output. */
    TW_EFFECT_SPECS_ONLY = 3 /* Arithmetic that only a card does: the operation cannot run. */
} tw_op_effect;

typedef struct tw_op_outputs {
    size_t size;
    tw_op_effect effect;
    size_t count;
    tw_spec *specs[TW_MAX_OP_OUTPUTS]; /* The caller frees each. */
} tw_op_outputs;

/* Validates the call, and gives its effect and its outputs' specs. It reads only the inputs' specs,
 * so their data may be NULL. Set `outputs->size` first.
 *   TW_ERROR_INVALID: the operation or an argument is unknown, an argument is missing, or the
 *     inputs, the arguments and the memory config do not fit together.
 *   TW_ERROR_UNSUPPORTED: the call is past a limit, changes the shape of an input that is split
 *     over a mesh, or asks for device rounding in a cast that the card lacks. */
TW_API tw_status tw_op_output_specs(tw_context *context, const tw_op *op, tw_op_outputs *outputs,
                                    tw_error *error);

/* Fills the outputs, padding included, on the context's threads. Each must have the spec that
 * tw_op_output_specs gives, and must overlap no other tensor, except that a view may be the first
 * input's buffer and an in-place output must be. A refused call writes nothing.
 * Fails as tw_op_output_specs does, and:
 *   TW_ERROR_INVALID: the outputs have the wrong number or specs, a buffer is short or overlaps
 *     another, or a tensor holds an index that is out of range.
 *   TW_ERROR_UNSUPPORTED: the effect is TW_EFFECT_SPECS_ONLY. */
TW_API tw_status tw_op_run(tw_context *context, const tw_op *op, const tw_tensor *outputs,
                           size_t output_count, tw_error *error);

/* The operations' names, counting from 0, as static text; NULL after the last. Later releases add
 * theirs at the end. */
TW_API const char *tw_op_name(size_t index);

/* Succeeds if the pair has a device rounding, as a card's typecast on a simulator. Host rounding
 * takes every pair.
 *   TW_ERROR_UNSUPPORTED: it has none on that architecture. The message says why. */
TW_API tw_status tw_check_device_typecast(tw_architecture architecture, tw_dtype from, tw_dtype to,
                                          tw_error *error);

TW_END_DECLS
#endif
