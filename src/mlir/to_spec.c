#include "mlir/to_spec.h"

#include "base/arith.h"
#include "mlir/cores.h"
#include "mlir/derive.h"
#include "mlir/type.h"
#include "spec/chip.h"
#include "spec/spec.h"

static bool is_default_tile(tw_tile tile) {
    return tile.height == 32 && tile.width == 32;
}

void twi_note_ignored_by_compiler(const twi_mlir_parts *parts, tw_text *losses) {
    const tw_tile tile = parts->element.tile;
    if (twi_element_is_tile(&parts->element) && !is_default_tile(tile)) {
        TWI_LOSE(losses,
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
        TWI_LOSE(losses,
                 "the map: TT-NN pads each matrix and folds all dims but the last into rows");
    }
    if (parts->other_tensor_element ||
        (parts->has_shape && strcmp(twi_element_dtype_name(&parts->tensor_element), dtype) != 0)) {
        TWI_LOSE(losses, "the tensor's own element type: the memref's gives %s", dtype);
    }
    if (!twi_is_tiled(spec) &&
        twi_element_bytes(&parts->element) > tw_dtype_bytes(spec->layout.dtype)) {
        TWI_LOSE(losses, "the width of %s: TT-NN holds it as %s", parts->element.name, dtype);
    }
    if (parts->attribute == TW_MLIR_ND_LAYOUT &&
        parts->shard.rank > spec->memory.shard_shape.rank) {
        TWI_LOSE(losses,
                 "the shard's leading dims of 1: TT-NN allocates grid_2d shards only in 2-D");
    }
    if (parts->mesh) {
        TWI_LOSE(losses, "the mesh \"%s\": the spec is that of one device's tensor", parts->mesh);
    }
    if (parts->memory == TWI_MLIR_SINGLE_BANK) {
        TWI_LOSE(losses, "single_bank: TT-NN no longer has it, so the tensor is interleaved");
    }
    if (spec->memory.layout == TW_INTERLEAVED && twi_shape_volume(&parts->grid) > 1) {
        TWI_LOSE(losses, "the %s grid: an interleaved tensor is dealt over all the chip's banks",
                 twi_dims_label(&parts->grid).text);
    }
    twi_note_ignored_by_compiler(parts, losses);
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

tw_status twi_mlir_memory_config(const twi_mlir_parts *parts, const tw_chip *chip,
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
                           const twi_to_spec_options *options, tw_spec **spec, tw_error *error) {
    const tw_shape *shape = parts->has_shape ? &parts->shape : options->shape;
    tw_tensor_layout layout;
    tw_memory_config memory;
    twi_core_storage storage;
    TWI_TRY(describe_pages(parts, options->defaults, &layout, error));
    if (!shape) {
        return twi_invalid(error,
                           "a %s alone has no shape; give one, or the whole tensor<...> type",
                           twi_mlir_attribute_names[parts->attribute]);
    }
    if (options->shape && !twi_shape_equal(options->shape, shape)) {
        return twi_invalid(error, "the tensor type has the shape %s, but the data has %s",
                           twi_shape_label(shape).text, twi_shape_label(options->shape).text);
    }
    TWI_TRY(twi_mlir_memory_config(parts, options->chip, &storage, &memory, error));
    layout.memory = &memory;
    TWI_TRY(tw_spec_create_split(context, shape, &layout, spec, error));
    if (options->losses) {
        note_lost_by_spec(parts, *spec, options->losses);
    }
    return TW_OK;
}

tw_status twi_finish_losses(tw_text *text, tw_text **losses, tw_error *error) {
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
    const twi_to_spec_options options = {.chip = &chip, .losses = losses ? &text : NULL};
    tw_spec *spec;
    TWI_TRY(twi_mlir_to_spec(context, &type->parts, &options, &spec, error));
    const tw_status status = twi_finish_losses(&text, losses, error);
    if (status != TW_OK) {
        tw_spec_free(spec);
        return status;
    }
    *out = spec;
    return TW_OK;
}
