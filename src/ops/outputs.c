/* From an operation's draft to its output's spec. The spec alone works out the padding. */
#include "ops/outputs.h"
#include "base/dtype.h"
#include "ops/arguments.h"
#include "ops/sharding/call.h"

#include <string.h>

/* A sharded config with no grid, like ttnn.L1_HEIGHT_SHARDED_MEMORY_CONFIG, takes the source's. */
static void take_memory(twi_draft *draft, tw_memory_config memory) {
    draft->inherits_memory = memory.layout != TW_INTERLEAVED && memory.grid_count == 0 &&
                             draft->memory.layout != TW_INTERLEAVED;
    if (!draft->inherits_memory) {
        draft->memory = memory;
        return;
    }
    if (memory.layout != draft->memory.layout) {
        draft->memory.shard_shape = (tw_shape){0};
        draft->memory.physical_shard_shape = (tw_size2d){0};
    }
    draft->memory.layout = memory.layout;
    draft->memory.buffer = memory.buffer;
}

twi_draft twi_draft_like(const twi_call *call, const tw_spec *source) {
    twi_draft draft = {.source = source,
                       .layout = TW_LAYOUT_ROW_MAJOR,
                       .memory.size = sizeof draft.memory,
                       .inherits_memory = true};
    if (source) {
        draft.shape = source->geometry.shape;
        draft.dtype = source->layout.dtype;
        draft.layout = source->layout.layout;
        draft.tile = source->layout.tile;
        draft.memory = source->memory;
    }
    draft.dtype = (tw_dtype)twi_unsigned(call, "dtype", draft.dtype);
    draft.layout = (tw_layout)twi_unsigned(call, "layout", draft.layout);
    const twi_list tile = twi_list_of(call, "tile");
    if (tile.count == 2) {
        draft.tile = (tw_tile){(uint32_t)tile.values[0], (uint32_t)tile.values[1], false};
    }
    draft.tile.transposed = twi_unsigned(call, "transpose_tile", draft.tile.transposed);
    tw_memory_config asked;
    if (twi_memory_config_of(call, &asked)) {
        take_memory(&draft, asked);
    }
    return draft;
}

void twi_widen_block_floats(const twi_call *call, twi_draft *draft) {
    if (twi_is_block_float(draft->dtype) && !twi_argument(call, "dtype")) {
        draft->dtype = TW_BFLOAT16;
    }
}

void twi_default_to_interleaved(const twi_call *call, twi_draft *draft, tw_buffer_type buffer) {
    if (!twi_argument(call, "memory_config")) {
        draft->memory = (tw_memory_config){.size = sizeof draft->memory, .buffer = buffer};
    }
}

void twi_spread_shards(twi_draft *draft) {
    if (draft->inherits_memory && twi_is_sharded_2d(&draft->memory)) {
        draft->memory.shard_shape = (tw_shape){0};
        draft->memory.physical_shard_shape = (tw_size2d){0};
    }
}

tw_shape twi_padded_shape(const tw_spec *spec) {
    return spec->memory.mode == TW_SHARD_LOGICAL ? (tw_shape){0} : spec->geometry.padded_shape;
}

static bool same_size(tw_size2d a, tw_size2d b) {
    return a.height == b.height && a.width == b.width;
}

bool twi_same_padding(const tw_spec *a, const tw_spec *b) {
    return same_size(a->geometry.physical_shape, b->geometry.physical_shape) &&
           memcmp(&a->rows, &b->rows, sizeof a->rows) == 0 &&
           memcmp(&a->columns, &b->columns, sizeof a->columns) == 0;
}

/* A mesh goes with the values. Specs-only operations describe one device. */
static const tw_mesh *mesh_of(const twi_call *call, const twi_draft *draft) {
    const tw_mesh *mesh = draft->source && call->operation->run ? draft->source->layout.mesh : NULL;
    for (uint32_t axis = 0; mesh && axis < TW_MAX_MESH_RANK; axis++) {
        if (mesh->placements[axis].split && !call->operation->keeps_shape) {
            return NULL;
        }
    }
    return mesh;
}

static tw_tensor_layout layout_of(const twi_call *call, const twi_draft *draft) {
    return (tw_tensor_layout){.size = sizeof(tw_tensor_layout),
                              .dtype = draft->dtype,
                              .layout = draft->layout,
                              .tile = draft->tile,
                              .memory = &draft->memory,
                              .mesh = mesh_of(call, draft)};
}

static tw_shape in_whole_pages(const twi_draft *draft, const tw_shape *shape) {
    const bool is_tiled = draft->layout == TW_LAYOUT_TILE;
    const uint64_t page[] = {draft->tile.width ? draft->tile.width : 32,
                             draft->tile.height ? draft->tile.height : 32};
    tw_shape rounded = {.rank = (uint32_t)twi_max(shape->rank, is_tiled ? 2 : 1)};
    for (uint32_t i = 1; i <= rounded.rank; i++) {
        const uint64_t multiple = is_tiled && i <= 2 ? page[i - 1] : 1;
        rounded.dims[rounded.rank - i] = twi_round_up(twi_dim_from_end(shape, i), multiple);
    }
    return rounded;
}

static tw_status create_padded(const twi_call *call, const twi_draft *draft, const tw_shape *padded,
                               tw_spec **spec, tw_error *error) {
    if (draft->memory.mode == TW_SHARD_LOGICAL) {
        return twi_invalid(error,
                           "logical shards are each padded by themselves, so they cannot be padded "
                           "to %s; give a physical shard shape",
                           twi_shape_label(padded).text);
    }
    bool outer_dims_grow = false;
    for (uint32_t i = 3; i <= padded->rank; i++) {
        outer_dims_grow |= twi_dim_from_end(padded, i) != twi_dim_from_end(&draft->shape, i);
    }
    tw_tensor_layout layout = layout_of(call, draft);
    if (twi_is_sharded_2d(&draft->memory) && !outer_dims_grow) {
        /* With shards, a legacy padded shape would be ignored. */
        layout.alignment = (tw_shape){
            2, {twi_max(twi_dim_from_end(padded, 2), 1), twi_max(twi_dim_from_end(padded, 1), 1)}};
    } else {
        layout.legacy_padded_shape = *padded;
    }
    return tw_spec_create(call->context, &draft->shape, &layout, spec, error);
}

static bool is_refusal(tw_status status) {
    return status != TW_OK && status != TW_ERROR_MEMORY;
}

/* The default alignment is used wherever it gives the padding that the draft asks for. */
static tw_status create_spec(const twi_call *call, const twi_draft *draft, tw_spec **spec,
                             tw_error *error) {
    const tw_tensor_layout layout = layout_of(call, draft);
    const tw_shape least = in_whole_pages(draft, &draft->shape);
    const tw_shape padded = in_whole_pages(draft, &draft->padded);
    if (draft->padded.rank == 0 || twi_shape_equal(&padded, &least)) {
        return tw_spec_create(call->context, &draft->shape, &layout, spec, error);
    }
    tw_spec *plain = NULL;
    const tw_status status = tw_spec_create(call->context, &draft->shape, &layout, &plain, error);
    if (status == TW_ERROR_MEMORY ||
        (plain && twi_shape_equal(&plain->geometry.padded_shape, &padded))) {
        *spec = plain;
        return status;
    }
    const tw_status padded_status = create_padded(call, draft, &padded, spec, error);
    tw_spec_free(plain);
    if (is_refusal(padded_status) && !draft->must_pad) {
        return tw_spec_create(call->context, &draft->shape, &layout, spec, error);
    }
    return padded_status;
}

/* Drops what a new shape or layout is most likely to break, and keeps the shard's size. */
static void loosen_shards(twi_draft *draft) {
    tw_memory_config *memory = &draft->memory;
    memory->physical_shard_shape = (tw_size2d){0};
    if (memory->layout == TW_ND_SHARDED) {
        const tw_shape whole = in_whole_pages(draft, &memory->shard_shape);
        const uint32_t rank =
            (uint32_t)twi_min(whole.rank, in_whole_pages(draft, &draft->shape).rank);
        memory->shard_shape = (tw_shape){.rank = rank};
        memcpy(memory->shard_shape.dims, whole.dims + whole.rank - rank, rank * sizeof(uint64_t));
        memory->strategy = TW_STRATEGY_ROUND_ROBIN_1D;
    }
}

/* Inherited shards are kept if they fit, and otherwise changed as little as will do. */
static tw_status create_fitted_spec(const twi_call *call, twi_draft draft, tw_spec **spec,
                                    tw_error *error) {
    tw_status status = create_spec(call, &draft, spec, error);
    if (!is_refusal(status) || !draft.inherits_memory || draft.memory.layout == TW_INTERLEAVED) {
        return status;
    }
    loosen_shards(&draft);
    status = create_spec(call, &draft, spec, error);
    if (!is_refusal(status)) {
        return status;
    }
    if (twi_shape_volume(&draft.shape) == 0) {
        draft.memory.layout = TW_INTERLEAVED;
        draft.memory.mode = TW_SHARD_PHYSICAL;
    }
    twi_spread_shards(&draft);
    return create_spec(call, &draft, spec, error);
}

/* Small enough that no rule's arithmetic overflows. */
static bool can_sketch_output(const twi_draft *draft) {
    const tw_shape padded = in_whole_pages(draft, &draft->shape);
    const uint64_t volume = twi_shape_volume(&padded);
    const bool has_usual_tile = (draft->tile.height == TWI_TILE_SIDE || draft->tile.height == 0) &&
                                draft->tile.width == draft->tile.height;
    return volume > 0 && volume <= TWI_MAX_VOLUME && has_usual_tile;
}

/* Leaves `*spec` NULL if TT-NN has no rule for the call, or its rule gives an illegal spec. */
static tw_status create_chosen_spec(const twi_call *call, twi_draft draft, tw_spec **spec,
                                    tw_error *error) {
    if (!call->operation->choose_memory || !twi_can_sketch(call) || !can_sketch_output(&draft)) {
        return TW_OK;
    }
    twi_memory asked;
    const bool is_asked = twi_asked_memory(call, &asked);
    const twi_sketch output = {&call->chip, draft.shape, draft.layout, draft.dtype,
                               is_asked ? asked : twi_memory_from_config(&draft.memory)};
    const twi_memory chosen =
        call->operation->choose_memory(call, &output, is_asked ? &asked : NULL);
    if (twi_is_bare(&chosen)) {
        return TW_OK;
    }
    draft.memory = twi_config_from_memory(&chosen);
    /* TT-NN lets shards decide the padding, whatever the operation wanted. */
    twi_draft plain = draft;
    plain.padded.rank = twi_is_sharded(&chosen) ? 0 : plain.padded.rank;
    tw_status status = create_spec(call, &plain, spec, NULL);
    if (is_refusal(status)) {
        status = create_spec(call, &draft, spec, NULL);
    }
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

static bool is_padded(const tw_spec *spec) {
    return spec->geometry.physical_volume != spec->geometry.logical_volume;
}

static bool has_same_bytes(const twi_call *call, const tw_spec *a, const tw_spec *b) {
    const tw_tensor_layout *x = &a->layout;
    const tw_tensor_layout *y = &b->layout;
    if (x->dtype != y->dtype || x->layout != y->layout || x->tile.height != y->tile.height ||
        x->tile.width != y->tile.width || x->tile.transposed != y->tile.transposed ||
        !twi_memory_equal(x->memory, y->memory)) {
        return false;
    }
    if (is_padded(a) || is_padded(b)) {
        return twi_same_padding(a, b) && !twi_argument(call, "pad_value");
    }
    return !twi_is_tiled(a) || twi_same_padding(a, b);
}

static tw_status check_rounding(const twi_call *call, tw_dtype from, tw_dtype to, tw_error *error) {
    if (twi_unsigned(call, "rounding", TW_ROUNDING_HOST) == TW_ROUNDING_HOST) {
        return TW_OK;
    }
    return tw_check_device_typecast(
        (tw_architecture)twi_unsigned(call, "architecture", call->chip.architecture), from, to,
        error);
}

tw_status twi_add_output(twi_call *call, const twi_draft *draft, tw_error *error) {
    twi_draft settled = *draft;
    if (draft->layout == TW_LAYOUT_ROW_MAJOR) {
        twi_widen_block_floats(call, &settled);
    }
    const tw_spec *source = draft->source;
    TWI_TRY(check_rounding(call, source ? source->layout.dtype : TW_FLOAT32, settled.dtype, error));
    tw_spec *spec = NULL;
    call->output_index = call->outputs.count;
    TWI_TRY(create_chosen_spec(call, settled, &spec, error));
    if (!spec) {
        TWI_TRY(create_fitted_spec(call, settled, &spec, error));
    }
    if (source && draft->may_be_view && has_same_bytes(call, source, spec)) {
        call->outputs.effect = TW_EFFECT_VIEW;
        if (twi_shape_equal(&source->geometry.shape, &draft->shape)) {
            tw_spec_free(spec);
            spec = tw_spec_retain(source);
        }
    }
    call->outputs.specs[call->outputs.count++] = spec;
    return TW_OK;
}

tw_status twi_add_output_or_source(twi_call *call, const twi_draft *draft, tw_error *error) {
    const tw_status status = twi_add_output(call, draft, error);
    if (status != TW_ERROR_INVALID) {
        return status;
    }
    call->outputs.effect = TW_EFFECT_VIEW;
    call->outputs.specs[call->outputs.count++] = tw_spec_retain(draft->source);
    return TW_OK;
}

tw_status twi_add_in_place_output(twi_call *call, tw_error *error) {
    const tw_spec *target = twi_input_spec(call, 0);
    TWI_TRY(
        check_rounding(call, twi_input_spec(call, 1)->layout.dtype, target->layout.dtype, error));
    call->outputs.effect = TW_EFFECT_IN_PLACE;
    call->outputs.specs[call->outputs.count++] = tw_spec_retain(target);
    return TW_OK;
}
