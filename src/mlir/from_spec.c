/* A spec as a tensor type, and what is lost on the way. */
#include "mlir/build.h"
#include "mlir/cores.h"
#include "mlir/to_spec.h"
#include "mlir/type.h"
#include "spec/chip.h"
#include "spec/geometry.h"
#include "spec/spec.h"

/* The rows and columns of the box around the cores. */
static tw_shape bounding_grid(const tw_memory_config *memory) {
    const tw_size2d box = twi_range_size(twi_grid_bounds(memory->grid, memory->grid_count));
    return (tw_shape){2, {box.height, box.width}};
}

/* An ND layout's grid is a rectangle from (0,0): the cores' own, or else one row of as many. */
static void make_nd(const tw_spec *spec, twi_mlir_parts *parts) {
    const tw_memory_config *memory = &spec->memory;
    const tw_shape box = bounding_grid(memory);
    const uint64_t cores = twi_core_count(memory);
    parts->attribute = TW_MLIR_ND_LAYOUT;
    parts->map = (twi_affine_map){0};
    parts->grid = twi_shape_volume(&box) == cores ? box : (tw_shape){2, {1, cores}};
    parts->shard = twi_scalars_to_tiles(&memory->shard_shape, &parts->element);
    parts->memory = TWI_MLIR_ND_SHARDED;
    parts->nd_shard_spec.orientation = memory->orientation;
    parts->nd_shard_spec.strategy =
        twi_mlir_strategy_words[memory->strategy] ? memory->strategy : TW_STRATEGY_ROUND_ROBIN_1D;
}

static tw_status describe_spec(const tw_spec *spec, const tw_chip *chip, twi_mlir_parts *parts,
                               twi_mlir_storage *storage, tw_error *error) {
    const tw_memory_config *memory = &spec->memory;
    tw_mlir_request request = {.shape = spec->geometry.shape.rank ? spec->geometry.shape
                                                                  : (tw_shape){2, {1, 1}},
                               .dtype = tw_dtype_name(spec->layout.dtype),
                               .layout = spec->layout.layout,
                               .tile = spec->layout.tile,
                               .buffer = memory->buffer};
    if (twi_is_sharded_2d(memory)) {
        const uint64_t cores = twi_core_count(memory);
        request.memory_layout = memory->layout;
        request.cores = memory->grid;
        request.core_range_count = memory->grid_count;
        request.grid = memory->layout == TW_HEIGHT_SHARDED  ? (tw_shape){2, {cores, 1}}
                       : memory->layout == TW_WIDTH_SHARDED ? (tw_shape){2, {1, cores}}
                                                            : bounding_grid(memory);
    }
    TWI_TRY(twi_mlir_build(&request, chip, parts, storage, error));
    if (memory->layout == TW_ND_SHARDED) {
        make_nd(spec, parts);
    }
    return TW_OK;
}

static void note_changed_sharding(const tw_memory_config *before, const tw_memory_config *after,
                                  tw_text *losses) {
    if (before->layout != after->layout) {
        TWI_LOSE(losses, "the sharding: a tensor in system memory has no memory layout");
        return;
    }
    if (before->orientation != after->orientation) {
        TWI_LOSE(losses, "the column-major orientation: a ttnn_layout is always row-major");
    }
    if (before->mode != after->mode) {
        TWI_LOSE(losses, "the logical shard mode: a ttnn_layout's shards cut the padded shape");
    }
    if (before->strategy != after->strategy) {
        TWI_LOSE(losses, "the contiguous strategy: it becomes round_robin_1d");
    }
    if (!twi_shape_equal(&before->shard_shape, &after->shard_shape)) {
        TWI_LOSE(losses, "the shard shape %s: the compiler derives %s from the grid",
                 twi_dims_label(&before->shard_shape).text,
                 twi_dims_label(&after->shard_shape).text);
    }
    if (!twi_mlir_same_cores((twi_mlir_cores){before->grid, before->grid_count},
                             (twi_mlir_cores){after->grid, after->grid_count})) {
        TWI_LOSE(losses, "the cores: an ND layout's grid is one rectangle from (0,0)");
    } else if (before->grid_count != after->grid_count) {
        TWI_LOSE(losses, "the division of the cores into %zu ranges: they become one",
                 before->grid_count);
    }
}

static tw_status note_lost_by_type(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                   const twi_mlir_parts *parts, tw_text *losses, tw_error *error) {
    if (spec->geometry.shape.rank == 0) {
        TWI_LOSE(losses, "the rank of 0: the shape becomes 1x1");
    }
    if (spec->layout.dtype == TW_INT8) {
        TWI_LOSE(losses, "the sign of int8: the compiler holds every 8-bit integer as uint8");
    }
    if (spec->layout.tile.transposed) {
        TWI_LOSE(losses, "the transposition of the tile");
    }
    const tw_shape usual = twi_default_alignment(spec);
    if (!twi_shape_equal(&spec->layout.alignment, &usual)) {
        TWI_LOSE(losses, "the alignment %s", twi_shape_label(&spec->layout.alignment).text);
    }
    if (spec->memory.per_core_allocation || spec->memory.range_lockstep_allocation) {
        TWI_LOSE(losses, "the flag %s_allocation",
                 spec->memory.per_core_allocation ? "per_core" : "range_lockstep");
    }
    if (spec->layout.mesh) {
        TWI_LOSE(losses, "the mesh: the type is that of one device's piece");
    }
    twi_note_ignored_by_compiler(parts, losses);
    tw_memory_config memory;
    twi_core_storage storage;
    TWI_TRY(twi_mlir_memory_config(parts, chip, &storage, &memory, error));
    note_changed_sharding(&spec->memory, &memory, losses);

    tw_spec *back = NULL;
    tw_error refusal;
    const tw_status status =
        twi_mlir_to_spec(context, parts, &(twi_to_spec_options){.chip = chip}, &back, &refusal);
    tw_spec_free(back);
    if (status != TW_OK) {
        TWI_LOSE(losses, "validity: TT-NN would refuse the type, as %s", refusal.message);
    }
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

tw_status tw_mlir_from_spec(tw_context *context, const tw_spec *spec, const tw_chip *given_chip,
                            tw_mlir_type **out, tw_text **losses, tw_error *error) {
    tw_chip chip;
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    tw_mlir_type *type;
    TWI_TRY(twi_read_chip(&chip, given_chip, error));
    TWI_TRY(describe_spec(spec, &chip, &parts, &storage, error));
    TWI_TRY(twi_mlir_create(twi_allocator(context), &parts, &type, error));
    tw_text text = twi_text_begin(twi_allocator(context));
    tw_status status =
        losses ? note_lost_by_type(context, spec, &chip, &parts, &text, error) : TW_OK;
    if (status == TW_OK) {
        status = twi_finish_losses(&text, losses, error);
    }
    if (status != TW_OK) {
        twi_text_discard(&text);
        tw_mlir_type_free(type);
        return status;
    }
    *out = type;
    return TW_OK;
}
