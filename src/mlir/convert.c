/* Between tensor types and specs, and what is lost on the way. */
#include "base/arith.h"
#include "mlir/type.h"
#include "spec/chip.h"
#include "spec/spec.h"

#define LOSE(losses, ...) (twi_text_printf(losses, __VA_ARGS__), twi_text_put(losses, "\n"))

static bool is_default_tile(tw_tile tile) {
    return tile.height == 32 && tile.width == 32;
}

/* What holds for a conversion in either direction. */
static void note_ignored_by_compiler(const twi_mlir_parts *parts, tw_text *losses) {
    const tw_tile tile = parts->element.tile;
    if (twi_element_is_tile(&parts->element) && !is_default_tile(tile)) {
        LOSE(losses,
             "the %" PRIu32 "x%" PRIu32
             " tile is kept here, but the compiler passes no tile size to TT-NN",
             tile.height, tile.width);
    }
}

static bool has_default_map(const twi_mlir_parts *parts) {
    twi_mlir_parts rebuilt = *parts;
    twi_affine_storage storage;
    const tw_shape padded = twi_mlir_padded_shape(parts);
    tw_shape written, expected;
    return twi_mlir_derive_map(&rebuilt, NULL, 0, &storage, NULL) == TW_OK &&
           twi_affine_extent(&parts->map, &padded, &written) &&
           twi_affine_extent(&rebuilt.map, &padded, &expected) &&
           twi_shape_equal(&written, &expected);
}

static void note_lost_by_spec(const twi_mlir_parts *parts, const tw_spec *spec, tw_text *losses) {
    const char *dtype = tw_dtype_name(spec->layout.dtype);
    if (parts->map.nodes && parts->has_shape && !has_default_map(parts)) {
        LOSE(losses, "the map: TT-NN pads each matrix and folds all dims but the last into rows");
    }
    if (parts->other_tensor_element ||
        (parts->has_shape && strcmp(twi_element_dtype_name(&parts->tensor_element), dtype) != 0)) {
        LOSE(losses, "the tensor's own element type: the memref's gives %s", dtype);
    }
    if (!twi_is_tiled(spec) &&
        twi_element_bytes(&parts->element) > tw_dtype_bytes(spec->layout.dtype)) {
        LOSE(losses, "the width of %s: TT-NN holds it as %s", parts->element.name, dtype);
    }
    if (parts->attribute == TW_MLIR_ND_LAYOUT &&
        parts->shard.rank > spec->memory.shard_shape.rank) {
        LOSE(losses, "the shard's leading dims of 1: TT-NN allocates grid_2d shards only in 2-D");
    }
    if (parts->mesh) {
        LOSE(losses, "the mesh \"%s\": the spec is that of one device's tensor", parts->mesh);
    }
    if (parts->memory == TWI_MLIR_SINGLE_BANK) {
        LOSE(losses, "single_bank: TT-NN no longer has it, so the tensor is interleaved");
    }
    if (spec->memory.layout == TW_INTERLEAVED && twi_shape_volume(&parts->grid) > 1) {
        LOSE(losses, "the %s grid: an interleaved tensor is dealt over all the chip's banks",
             twi_dims_label(&parts->grid).text);
    }
    note_ignored_by_compiler(parts, losses);
}

static void take_shard_spec(const twi_mlir_shard_spec *spec, tw_memory_config *memory) {
    memory->grid = spec->cores.ranges;
    memory->grid_count = spec->cores.count;
    memory->shard_shape = spec->shape;
    memory->orientation = spec->orientation;
    memory->mode = spec->mode;
    memory->physical_shard_shape = spec->physical_shape;
    memory->strategy = spec->strategy;
}

/* The compiler writes grid_2d shards such as 1x32x32, which TT-NN allocates only as 32x32. */
static void drop_leading_ones(tw_shape *shard) {
    while (shard->rank > 2 && shard->dims[0] == 1) {
        shard->rank--;
        memmove(shard->dims, shard->dims + 1, shard->rank * sizeof *shard->dims);
    }
}

static tw_status describe_memory(const twi_mlir_parts *parts, const tw_chip *chip,
                                 twi_core_storage *storage, tw_memory_config *memory,
                                 tw_error *error) {
    const bool is_nd = parts->attribute == TW_MLIR_ND_LAYOUT ||
                       parts->memory == TWI_MLIR_ND_SHARDED || parts->nd_shard_spec.cores.ranges;
    *memory = (tw_memory_config){.size = sizeof *memory, .buffer = parts->buffer};
    if (!is_nd && !twi_mlir_is_sharded(parts)) {
        return TW_OK;
    }
    twi_mlir_shard_spec spec = is_nd ? parts->nd_shard_spec : parts->shard_spec;
    if (twi_mlir_has_memref(parts)) {
        TWI_TRY(twi_mlir_find_cores(parts, chip, storage, &spec.cores, error));
        spec.shape = twi_tiles_to_scalars(&parts->shard, &parts->element);
    }
    if (!spec.cores.ranges) {
        return twi_invalid(error, "this memory config is sharded, but names no cores");
    }
    if (!is_nd && spec.shape.rank != 2) {
        return twi_invalid(error, "a %s shard must have rank 2, not %" PRIu32,
                           twi_mlir_memory_words[parts->memory], spec.shape.rank);
    }
    if (spec.strategy == TW_STRATEGY_GRID_2D) {
        drop_leading_ones(&spec.shape);
    }
    memory->layout = is_nd ? TW_ND_SHARDED : (tw_memory_layout)parts->memory;
    take_shard_spec(&spec, memory);
    return TW_OK;
}

static tw_status describe_pages(const twi_mlir_parts *parts, const tw_tensor_layout *defaults,
                                tw_tensor_layout *layout, tw_error *error) {
    if (parts->attribute == TW_MLIR_MEMORY_CONFIG) {
        return twi_read_sized(layout, sizeof *layout, defaults, "tw_tensor_layout", error);
    }
    if (!twi_mlir_has_memref(parts)) {
        return twi_invalid(error,
                           "a shard spec alone has no buffer or memory layout; give the whole "
                           "memory config or tensor type");
    }
    if (parts->ignore_physical_layout) {
        return twi_invalid(error,
                           "ignorePhysicalLayout leaves the shard shape and the cores undecided");
    }
    *layout = (tw_tensor_layout){
        .size = sizeof *layout,
        .layout = twi_element_is_tile(&parts->element) ? TW_LAYOUT_TILE : TW_LAYOUT_ROW_MAJOR,
        .tile = parts->element.tile};
    if (!twi_element_dtype(&parts->element, &layout->dtype)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "TT-NN has no dtype for %s",
                        parts->element.name);
    }
    return TW_OK;
}

tw_status twi_mlir_to_spec(tw_context *context, const twi_mlir_parts *parts,
                           const twi_mlir_conversion *conversion, tw_spec **spec, tw_error *error) {
    const tw_shape *shape = parts->has_shape ? &parts->shape : conversion->shape;
    tw_tensor_layout layout;
    tw_memory_config memory;
    twi_core_storage storage;
    TWI_TRY(describe_pages(parts, conversion->defaults, &layout, error));
    if (!shape) {
        return twi_invalid(error,
                           "a %s alone has no shape; give one, or the whole tensor<...> type",
                           twi_mlir_attribute_names[parts->attribute]);
    }
    if (conversion->shape && !twi_shape_equal(conversion->shape, shape)) {
        return twi_invalid(error, "the tensor type has the shape %s, but the data has %s",
                           twi_shape_label(shape).text, twi_shape_label(conversion->shape).text);
    }
    TWI_TRY(describe_memory(parts, conversion->chip, &storage, &memory, error));
    layout.memory = &memory;
    TWI_TRY(tw_spec_create_split(context, shape, &layout, spec, error));
    if (conversion->losses) {
        note_lost_by_spec(parts, *spec, conversion->losses);
    }
    return TW_OK;
}

static tw_status finish_losses(tw_text *text, tw_text **losses, tw_error *error) {
    if (losses) {
        return twi_text_finish(text, losses, error);
    }
    twi_text_discard(text);
    return TW_OK;
}

tw_status tw_mlir_to_spec(tw_context *context, const tw_mlir_type *type, const tw_chip *given_chip,
                          tw_spec **out, tw_text **losses, tw_error *error) {
    tw_chip chip;
    TWI_TRY(twi_read_chip(&chip, given_chip, error));
    tw_text text = twi_text_begin(twi_allocator(context));
    const twi_mlir_conversion conversion = {.chip = &chip, .losses = losses ? &text : NULL};
    tw_spec *spec;
    TWI_TRY(twi_mlir_to_spec(context, &type->parts, &conversion, &spec, error));
    const tw_status status = finish_losses(&text, losses, error);
    if (status != TW_OK) {
        tw_spec_free(spec);
        return status;
    }
    *out = spec;
    return TW_OK;
}

/* The rows and columns of the box around the cores. */
static tw_shape bounding_grid(const tw_memory_config *memory) {
    uint64_t left = UINT32_MAX, top = UINT32_MAX, right = 0, bottom = 0;
    for (size_t i = 0; i < memory->grid_count; i++) {
        left = twi_min(left, memory->grid[i].x0);
        top = twi_min(top, memory->grid[i].y0);
        right = twi_max(right, memory->grid[i].x1);
        bottom = twi_max(bottom, memory->grid[i].y1);
    }
    return (tw_shape){2, {bottom - top + 1, right - left + 1}};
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
        LOSE(losses, "the sharding: a tensor in system memory has no memory layout");
        return;
    }
    if (before->orientation != after->orientation) {
        LOSE(losses, "the column-major orientation: a ttnn_layout is always row-major");
    }
    if (before->mode != after->mode) {
        LOSE(losses, "the logical shard mode: a ttnn_layout's shards cut the padded shape");
    }
    if (before->strategy != after->strategy) {
        LOSE(losses, "the contiguous strategy: it becomes round_robin_1d");
    }
    if (!twi_shape_equal(&before->shard_shape, &after->shard_shape)) {
        LOSE(losses, "the shard shape %s: the compiler derives %s from the grid",
             twi_dims_label(&before->shard_shape).text, twi_dims_label(&after->shard_shape).text);
    }
    if (!twi_mlir_same_cores((twi_mlir_cores){before->grid, before->grid_count},
                             (twi_mlir_cores){after->grid, after->grid_count})) {
        LOSE(losses, "the cores: an ND layout's grid is one rectangle from (0,0)");
    } else if (before->grid_count != after->grid_count) {
        LOSE(losses, "the division of the cores into %zu ranges: they become one",
             before->grid_count);
    }
}

/* Whether the spec's alignment is more than its tile and shards ask for. */
static bool has_custom_alignment(const tw_spec *spec) {
    const tw_shape *alignment = &spec->layout.alignment;
    const tw_size2d physical = spec->memory.physical_shard_shape;
    const tw_shape plain = physical.height ? (tw_shape){2, {physical.height, physical.width}}
                           : twi_is_tiled(spec)
                               ? (tw_shape){2, {spec->layout.tile.height, spec->layout.tile.width}}
                               : (tw_shape){1, {twi_dim_from_end(&spec->memory.shard_shape, 1)}};
    return !twi_shape_equal(alignment, &plain);
}

static tw_status note_lost_by_type(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                   const twi_mlir_parts *parts, tw_text *losses, tw_error *error) {
    if (spec->geometry.shape.rank == 0) {
        LOSE(losses, "the rank of 0: the shape becomes 1x1");
    }
    if (spec->layout.dtype == TW_INT8) {
        LOSE(losses, "the sign of int8: the compiler holds every 8-bit integer as uint8");
    }
    if (spec->layout.tile.transposed) {
        LOSE(losses, "the transposition of the tile");
    }
    if (has_custom_alignment(spec)) {
        LOSE(losses, "the alignment %s", twi_shape_label(&spec->layout.alignment).text);
    }
    if (spec->layout.mesh) {
        LOSE(losses, "the mesh: the type is that of one device's piece");
    }
    note_ignored_by_compiler(parts, losses);
    tw_memory_config memory;
    twi_core_storage storage;
    TWI_TRY(describe_memory(parts, chip, &storage, &memory, error));
    note_changed_sharding(&spec->memory, &memory, losses);

    tw_spec *back = NULL;
    tw_error refusal;
    const tw_status status =
        twi_mlir_to_spec(context, parts, &(twi_mlir_conversion){.chip = chip}, &back, &refusal);
    tw_spec_free(back);
    if (status != TW_OK) {
        LOSE(losses, "validity: TT-NN would refuse the type, as %s", refusal.message);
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
        status = finish_losses(&text, losses, error);
    }
    if (status != TW_OK) {
        twi_text_discard(&text);
        tw_mlir_type_free(type);
        return status;
    }
    *out = type;
    return TW_OK;
}
