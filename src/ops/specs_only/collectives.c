/* What one device holds after the devices of a mesh exchange their pieces. */
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "ops/sharding/call.h"

static tw_status count_devices(const twi_call *call, uint64_t *devices, tw_error *error) {
    const tw_mesh *mesh = twi_input_spec(call, 0)->layout.mesh;
    *devices = twi_unsigned(call, "num_devices", 0);
    if (*devices > 0) {
        return TW_OK;
    }
    if (!mesh) {
        return twi_invalid(error, "the input has no mesh, so give num_devices");
    }
    *devices = twi_shape_volume(&mesh->shape);
    if (twi_argument(call, "cluster_axis")) {
        uint32_t axis;
        TWI_TRY(twi_resolve_dim(twi_integer(call, "cluster_axis", 0), &mesh->shape, &axis, error));
        *devices = mesh->shape.dims[axis];
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, bool gathers, tw_error *error) {
    twi_draft draft = twi_draft_like(call, twi_input_spec(call, 0));
    uint32_t dim;
    uint64_t devices;
    TWI_TRY(twi_resolve_dim(twi_integer(call, "dim", 0), &draft.shape, &dim, error));
    TWI_TRY(count_devices(call, &devices, error));
    const uint64_t size = draft.shape.dims[dim];
    if (!gathers && size % devices) {
        return twi_invalid(error,
                           "dim %" PRIu32 " has size %" PRIu64
                           ", which does not divide among %" PRIu64 " devices",
                           dim, size, devices);
    }
    draft.shape.dims[dim] = gathers ? size * devices : size / devices;

    return twi_add_output(call, &draft, error);
}

static tw_status specify_all_gather(twi_call *call, tw_error *error) {
    return specify(call, true, error);
}

static tw_status specify_reduce_scatter(twi_call *call, tw_error *error) {
    return specify(call, false, error);
}

/* Pieces with padding between them cannot land in place. TT-NN then broadcasts them and joins them
 * with concat, whose result is in DRAM. */
static twi_memory choose_for_all_gather(const twi_call *call, const twi_sketch *output,
                                        const twi_memory *asked) {
    (void)asked;
    const twi_sketch input = twi_input_sketch(call, 0);
    const tw_shape padded = twi_padded_shape_of(&input);
    const uint32_t from_end = input.shape.rank - twi_dim_of(call, "dim", 0, &input.shape);
    const bool is_padded =
        twi_dim_from_end(&padded, from_end) != twi_dim_from_end(&input.shape, from_end);
    return is_padded && !twi_is_sharded(&output->memory) ? twi_interleaved(TW_BUFFER_DRAM)
                                                         : output->memory;
}

const twi_operation twi_op_all_gather = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_REQUIRED},
                   {"cluster_axis", TWI_UNSIGNED, TWI_OPTIONAL},
                   {"num_devices", TWI_POSITIVE, TWI_OPTIONAL}},
    .specify = specify_all_gather,
    .choose_memory = choose_for_all_gather,
};

const twi_operation twi_op_reduce_scatter = {
    .least_inputs = 1,
    .most_inputs = 1,
    .parameters = {{"dim", TWI_SIGNED, TWI_REQUIRED},
                   {"cluster_axis", TWI_UNSIGNED, TWI_OPTIONAL},
                   {"num_devices", TWI_POSITIVE, TWI_OPTIONAL}},
    .specify = specify_reduce_scatter,
};
