/* What an operation is made of, and what the contract does for it. docs/operations.md shows how to
 * add one. */
#ifndef TWI_OPS_OPERATION_H
#define TWI_OPS_OPERATION_H

#include "base/arith.h"
#include "base/error.h"
#include "engine/engine.h"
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
    TWI_NUMBER,
    TWI_MEMORY
} twi_parameter_type;

enum { TWI_OPTIONAL = 0, TWI_REQUIRED = 1, TWI_LIST = 2 };
enum { TWI_MAX_PARAMETERS = 12 };
/* The engine looks at every box for each block of the output. */
enum { TWI_MAX_OP_BOXES = 1 << 14 };

typedef struct twi_parameter {
    const char *name;
    twi_parameter_type type;
    unsigned flags;
} twi_parameter;

typedef struct twi_call twi_call;

typedef struct twi_operation {
    size_t least_inputs, most_inputs;
    /* Besides those that all operations of its kind share; see arguments.c. */
    twi_parameter parameters[TWI_MAX_PARAMETERS];
    bool in_place;
    bool keeps_shape; /* So it can take a tensor that is split over a mesh. */
    /* Validates, and adds the outputs' specs. Arguments already have the declared types. */
    tw_status (*specify)(twi_call *call, tw_error *error);
    /* Called only after `specify`, with checked buffers. NULL: output specs only. */
    tw_status (*run)(const twi_call *call, tw_error *error);
} twi_operation;

struct twi_call {
    tw_context *context;
    const twi_operation *operation;
    tw_op op;
    tw_op_outputs outputs;
    void *output_data;
};

static inline const tw_spec *twi_input_spec(const twi_call *call, size_t index) {
    return call->op.inputs[index].spec;
}

static inline const tw_shape *twi_input_shape(const twi_call *call, size_t index) {
    return &twi_input_spec(call, index)->geometry.shape;
}

static inline const tw_shape *twi_output_shape(const twi_call *call) {
    return &call->outputs.specs[0]->geometry.shape;
}

/* table.c */
tw_status twi_find_operation(const char *name, const twi_operation **operation, tw_error *error);

/* arguments.c */
typedef struct twi_list {
    const int64_t *values;
    size_t count;
} twi_list;

tw_status twi_check_arguments(const twi_call *call, tw_error *error);
/* NULL if it was not given. */
const tw_argument *twi_argument(const twi_call *call, const char *name);
int64_t twi_integer(const twi_call *call, const char *name, int64_t otherwise);
uint64_t twi_unsigned(const twi_call *call, const char *name, uint64_t otherwise);
double twi_number(const twi_call *call, const char *name, double otherwise);
/* Empty if it was not given. */
twi_list twi_list_of(const twi_call *call, const char *name);
/* A list of sizes as a shape. */
tw_status twi_shape_of(const twi_call *call, const char *name, tw_shape *shape, tw_error *error);
/* A height and a width, or one size for both. `pair` is left alone if it was not given. */
tw_status twi_pair_of(const twi_call *call, const char *name, tw_size2d *pair, tw_error *error);
tw_status twi_check_one_for_each_dim(const twi_call *call, const char *name, const tw_shape *shape,
                                     tw_error *error);
/* A negative dim counts from the end. */
tw_status twi_resolve_dim(int64_t given, const tw_shape *shape, uint32_t *dim, tw_error *error);
/* `form` names the dims, such as "the input [N, H, W, C]". */
tw_status twi_check_rank(const tw_shape *shape, uint32_t rank, const char *form, tw_error *error);

/* outputs.c */
/* An output's spec in the making. */
typedef struct twi_draft {
    const tw_spec *source; /* The input that its values come from, if any. */
    tw_shape shape;
    tw_dtype dtype;
    tw_layout layout;
    tw_tile tile;
    tw_memory_config memory;
    bool inherits_memory; /* The caller chose no shards, so they are refitted if need be. */
    tw_shape padded;      /* Keep this padded shape if the shards allow it. Rank 0: the default. */
    bool must_pad;        /* Fail if they do not. */
    bool may_be_view;     /* The values are the source's, in the same order. */
} twi_draft;

/* Like `source`, but for the arguments dtype, layout, tile, transpose_tile and memory_config. With
 * no source, it starts from row-major bfloat16 in DRAM. */
twi_draft twi_draft_like(const twi_call *call, const tw_spec *source);
/* Whether the draft has its source's 2-D physical shards, which the operation may then resize. */
bool twi_inherits_shards(const twi_draft *draft);
/* Unless the caller gave a memory config: interleaved in that buffer. */
void twi_default_to_interleaved(const twi_call *call, twi_draft *draft, tw_buffer_type buffer);
/* If the shards are inherited: the smallest that cover the output on the same cores. */
void twi_spread_shards(twi_draft *draft);
/* The padded shape; rank 0 in logical shard mode, where it does not describe the buffer. */
tw_shape twi_padded_shape(const tw_spec *spec);
/* Whether both specs put each logical row and column at the same place in equal matrices. */
bool twi_same_padding(const tw_spec *a, const tw_spec *b);

tw_status twi_add_output(twi_call *call, const twi_draft *draft, tw_error *error);
/* The output is input 0, updated with values from input 1. */
tw_status twi_add_in_place_output(twi_call *call, tw_error *error);

/* moving.c */
/* A box that reads all of a source in order. */
twi_box twi_whole_box(uint32_t source, const tw_shape *shape);
/* A job that fills the output as the arguments pad_value and rounding say. */
twi_job twi_job_for(const twi_call *call, const twi_box *boxes, size_t box_count);
/* Plans and runs it. A box's source is an index into `tensors`. */
tw_status twi_run_job(const twi_call *call, twi_job job, const tw_tensor *tensors, size_t count,
                      tw_error *error);
/* Fills the output from one box of one tensor. */
tw_status twi_run_box(const twi_call *call, const twi_box *box, const tw_tensor *tensor,
                      tw_error *error);
/* The `run` of an operation that keeps the shape. Padding that stays in place keeps its values,
 * unless a pad_value is given. */
tw_status twi_run_copy(const twi_call *call, tw_error *error);
/* A tensor's values, which must be whole numbers from `least` to `limit` - 1. Free them with
 * twi_free. A value of -1 becomes UINT32_MAX. */
tw_status twi_read_indices(const twi_call *call, const tw_tensor *tensor, const char *name,
                           int64_t least, uint64_t limit, uint32_t **indices, tw_error *error);

/* run/slice.c */
typedef struct twi_range {
    uint64_t begin, step;
} twi_range;

/* How far a slice may reach: into the padding of the last two dims, as in TT-NN. */
tw_shape twi_sliceable_shape(const tw_spec *spec);
tw_status twi_run_slice(const twi_call *call, const twi_range *ranges, tw_error *error);

#endif
