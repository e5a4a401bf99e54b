/* Operations that shrink some dims to one value.
 *
 * TT-NN's kernels reduce the height, the width or both. Any other dim is moved there and back, and
 * dims are dropped by a last reshape, so a sharded result has been through all those steps. */
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

typedef struct reduction {
    bool marked[TW_MAX_RANK];
    uint32_t count;       /* Of the marked dims. */
    uint32_t outer_count; /* Of those before the last two. */
} reduction;

static tw_status read_dims(const twi_call *call, reduction *dims, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    *dims = (reduction){0};
    TWI_TRY(twi_mark_dims(call, "dim", shape, dims->marked, error));
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        dims->count += dims->marked[dim];
        dims->outer_count += dims->marked[dim] && dim + 2 < shape->rank;
    }
    return TW_OK;
}

static reduction dims_of(const twi_call *call) {
    reduction dims;
    (void)read_dims(call, &dims, NULL);
    return dims;
}

static tw_status draft_reduced(const twi_call *call, twi_draft *draft, tw_error *error) {
    const tw_shape *shape = twi_input_shape(call, 0);
    reduction dims;
    TWI_TRY(read_dims(call, &dims, error));
    *draft = twi_draft_like(call, twi_input_spec(call, 0));
    draft->shape.rank = 0;
    for (uint32_t dim = 0; dim < shape->rank; dim++) {
        if (!dims.marked[dim] || twi_unsigned(call, "keepdim", false)) {
            draft->shape.dims[draft->shape.rank++] = dims.marked[dim] ? 1 : shape->dims[dim];
        }
    }
    draft->layout = TW_LAYOUT_TILE;
    twi_spread_shards(draft);
    return TW_OK;
}

static tw_status specify_in_tiles(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_reduced(call, &draft, error));
    return twi_add_output(call, &draft, error);
}

extern const twi_operation twi_op_sum;

/* Sums of 16 bits or fewer have a kernel of their own for the outer dims, in tiles. */
static bool sums_outer_dims_at_once(const twi_call *call, const reduction *dims) {
    const tw_dtype dtype = twi_input_spec(call, 0)->layout.dtype;
    return call->operation == &twi_op_sum && dims->outer_count > 0 &&
           (dtype == TW_BFLOAT16 || dtype == TW_BFLOAT8_B);
}

/* Interleaved rows of floats stay rows, if they are summed one dim at a time. */
static tw_status specify_sum(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_reduced(call, &draft, error));
    const tw_spec *input = draft.source;
    const reduction dims = dims_of(call);
    const bool is_float = input->layout.dtype == TW_BFLOAT16 || input->layout.dtype == TW_FLOAT32;
    const bool starts_interleaved =
        input->memory.layout == TW_INTERLEAVED || dims.count == dims.outer_count;
    if (!twi_is_tiled(input) && is_float && starts_interleaved &&
        draft.memory.layout == TW_INTERLEAVED && (dims.count == 1 || dims.outer_count > 0) &&
        !sums_outer_dims_at_once(call, &dims)) {
        draft.layout = TW_LAYOUT_ROW_MAJOR;
    }
    draft.layout = (tw_layout)twi_unsigned(call, "output_layout", draft.layout);
    return twi_add_output(call, &draft, error);
}

/* One run of a kernel, whose result has that shape. */
static twi_sketch reduced_to(twi_sketch tensor, const tw_shape *shape, twi_memory memory) {
    if (twi_is_bare(&memory)) {
        memory.cores = tensor.memory.cores;
        memory.orientation = tensor.memory.orientation;
    }
    tensor.shape = *shape;
    tensor.layout = TW_LAYOUT_TILE;
    tensor.memory = memory.cores.count ? twi_respread(&tensor, memory) : memory;
    return tensor;
}

static tw_shape with_ones(tw_shape shape, const bool *marked, uint32_t begin, uint32_t end) {
    for (uint32_t dim = begin; dim < end; dim++) {
        shape.dims[dim] = marked[dim] ? 1 : shape.dims[dim];
    }
    return shape;
}

static twi_sketch reduced_along(twi_sketch tensor, uint32_t dim, const twi_memory *memory) {
    const bool is_outer = dim + 2 < tensor.shape.rank;
    const uint32_t height = tensor.shape.rank - 2;
    tensor = is_outer ? twi_transposed(tensor, dim, height, memory) : tensor;
    tw_shape shape = tensor.shape;
    shape.dims[is_outer ? height : dim] = 1;
    tensor = reduced_to(tensor, &shape, *memory);
    return is_outer ? twi_transposed(tensor, dim, height, memory) : tensor;
}

static twi_memory choose_memory(const twi_call *call, const twi_sketch *output,
                                const twi_memory *asked) {
    twi_sketch tensor = twi_input_sketch(call, 0);
    const twi_memory memory = asked ? *asked : tensor.memory;
    const reduction dims = dims_of(call);
    const uint32_t rank = tensor.shape.rank;
    uint32_t first = 0;
    if (sums_outer_dims_at_once(call, &dims)) {
        first = rank - 2;
        const tw_shape summed = with_ones(tensor.shape, dims.marked, 0, first);
        tensor.shape = summed;
        tensor.layout = TW_LAYOUT_TILE;
        tensor.shape = twi_padded_shape_of(&tensor);
        tensor.memory = memory;
        tensor = twi_cropped(tensor, &summed, NULL);
    }
    for (uint32_t dim = rank; dim-- > first;) {
        tensor = dims.marked[dim] ? reduced_along(tensor, dim, &memory) : tensor;
    }
    return twi_reshaped(tensor, &output->shape, NULL).memory;
}

/* Several dims are moved to the end together, and reduced in one run. */
static twi_memory choose_for_variance(const twi_call *call, const twi_sketch *output,
                                      const twi_memory *asked) {
    twi_sketch tensor = twi_input_sketch(call, 0);
    const twi_memory memory = asked ? *asked : tensor.memory;
    const reduction dims = dims_of(call);
    const uint32_t rank = tensor.shape.rank;
    if (twi_shape_volume(&tensor.shape) == twi_shape_volume(&output->shape)) {
        tensor.layout = TW_LAYOUT_TILE;
        tensor.memory = memory;
        return twi_reshaped(tensor, &output->shape, NULL).memory;
    }
    if (dims.count == 1) {
        return choose_memory(call, output, asked);
    }
    uint32_t order[TW_MAX_RANK] = {0};
    uint32_t next[] = {0, rank - dims.count};
    for (uint32_t dim = 0; dim < rank; dim++) {
        order[next[dims.marked[dim]]++] = dim;
    }
    tensor = twi_permuted(tensor, order, &memory);
    tw_shape shape = tensor.shape;
    for (uint32_t dim = rank - dims.count; dim < rank; dim++) {
        shape.dims[dim] = 1;
    }
    return twi_reshaped(reduced_to(tensor, &shape, memory), &output->shape, NULL).memory;
}

/* A product is written straight into the memory that was asked for. */
static twi_memory choose_for_product(const twi_call *call, const twi_sketch *output,
                                     const twi_memory *asked) {
    twi_sketch tensor = twi_input_sketch(call, 0);
    const reduction dims = dims_of(call);
    tensor.shape = with_ones(tensor.shape, dims.marked, 0, tensor.shape.rank);
    tensor.layout = TW_LAYOUT_TILE;
    tensor.memory = asked ? *asked : tensor.memory;
    return twi_reshaped(tensor, &output->shape, NULL).memory;
}

static tw_status specify_argmax(twi_call *call, tw_error *error) {
    twi_draft draft;
    TWI_TRY(draft_reduced(call, &draft, error));
    draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", TW_UINT32);
    draft.layout = TW_LAYOUT_ROW_MAJOR;
    twi_default_to_interleaved(call, &draft, draft.memory.buffer);
    return twi_add_output(call, &draft, error);
}

#define REDUCTION(specify_function, rule, ...)                                                     \
    {                                                                                              \
        .least_inputs = 1, .most_inputs = 1,                                                       \
        .parameters = {{"keepdim", TWI_FLAG, TWI_OPTIONAL}, __VA_ARGS__},                          \
        .specify = (specify_function), .choose_memory = (rule)                                     \
    }
#define DIMS                                                                                       \
    { "dim", TWI_SIGNED, TWI_LIST }
#define ONE_DIM                                                                                    \
    { "dim", TWI_SIGNED, TWI_OPTIONAL }
#define LAYOUT                                                                                     \
    { "output_layout", TWI_LAYOUT, TWI_OPTIONAL }

const twi_operation twi_op_sum = REDUCTION(specify_sum, choose_memory, DIMS, LAYOUT);
const twi_operation twi_op_mean = REDUCTION(specify_sum, choose_memory, DIMS, LAYOUT);
const twi_operation twi_op_extreme = REDUCTION(specify_in_tiles, choose_memory, DIMS);
const twi_operation twi_op_variance = REDUCTION(specify_in_tiles, choose_for_variance, DIMS);
const twi_operation twi_op_prod = REDUCTION(specify_in_tiles, choose_for_product, ONE_DIM);
const twi_operation twi_op_argmax = REDUCTION(specify_argmax, NULL, ONE_DIM);
