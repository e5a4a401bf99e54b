#include "mlir/build.h"

#include "base/arith.h"
#include "base/sized.h"
#include "mlir/cores.h"
#include "mlir/derive.h"
#include "mlir/type.h"
#include "spec/chip.h"
#include "spec/sharding.h"
#include "spec/spec.h"

static tw_status choose_memory(const tw_mlir_request *request, const tw_chip *chip,
                               twi_mlir_parts *parts, tw_error *error) {
    if ((unsigned)request->buffer > TW_BUFFER_TRACE ||
        (unsigned)request->memory_layout > TW_BLOCK_SHARDED) {
        return twi_invalid(error,
                           "a ttnn_layout cannot be built for buffer %d and memory layout %d",
                           (int)request->buffer, (int)request->memory_layout);
    }
    parts->buffer = request->buffer;
    parts->memory = request->buffer == TW_BUFFER_SYSTEM_MEMORY
                        ? TWI_MLIR_NO_MEMORY_LAYOUT
                        : (twi_mlir_memory)request->memory_layout;
    parts->grid = (tw_shape){2, {1, 1}};
    if (request->grid.rank > 0 && (twi_mlir_in_l1(parts) || twi_mlir_is_sharded(parts))) {
        parts->grid = request->grid;
    } else if (twi_mlir_is_l1_interleaved(parts)) {
        parts->grid = (tw_shape){2, {chip->grid_y, chip->grid_x}};
    }
    return twi_mlir_check_volume(&parts->grid, "grid", error);
}

static tw_status check_default_cores_fit(const twi_mlir_parts *parts, const tw_chip *chip,
                                         tw_error *error) {
    const twi_shape_text grid = twi_dims_label(&parts->grid);
    const tw_shape flat = twi_mlir_flat_grid(parts);
    const uint64_t cores = twi_shape_volume(&parts->grid);
    if (parts->grid.rank != 2 || !twi_shape_equal(&flat, &parts->grid)) {
        return twi_invalid(error,
                           "the grid %s does not suit %s: give Nx1 for height, 1xN for width and "
                           "rows x columns for block sharding, or list the cores",
                           grid.text, twi_mlir_memory_words[parts->memory]);
    }
    if (parts->buffer == TW_BUFFER_DRAM) {
        return cores <= chip->dram_banks ? TW_OK
                                         : twi_invalid(error,
                                                       "the grid %s needs %" PRIu64
                                                       " DRAM banks, but the chip has %" PRIu32,
                                                       grid.text, cores, chip->dram_banks);
    }
    if (parts->memory == TWI_MLIR_BLOCK_SHARDED
            ? parts->grid.dims[0] > chip->grid_y || parts->grid.dims[1] > chip->grid_x
            : cores > (uint64_t)chip->grid_x * chip->grid_y) {
        return twi_invalid(error,
                           "the grid %s does not fit the worker grid of %" PRIu32
                           " rows and %" PRIu32 " columns",
                           grid.text, chip->grid_y, chip->grid_x);
    }
    return TW_OK;
}

static tw_status take_cores(const tw_mlir_request *request, twi_mlir_parts *parts,
                            tw_error *error) {
    if (request->core_range_count > TWI_MLIR_MAX_RANGES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%zu core ranges are past the limit of %d",
                        request->core_range_count, TWI_MLIR_MAX_RANGES);
    }
    const tw_memory_config memory = {.grid = request->cores,
                                     .grid_count = request->core_range_count};
    TWI_TRY(twi_check_grid(&memory, error));
    if (twi_core_count(&memory) != twi_shape_volume(&parts->grid)) {
        return twi_invalid(
            error, "the grid %s has %" PRIu64 " positions, but %" PRIu64 " cores are listed",
            twi_dims_label(&parts->grid).text, twi_shape_volume(&parts->grid),
            twi_core_count(&memory));
    }
    parts->cores = (twi_mlir_cores){request->cores, request->core_range_count};
    return TW_OK;
}

static tw_shape requested_grid(const twi_mlir_parts *parts) {
    if (twi_mlir_is_sharded(parts)) {
        return twi_mlir_grid_without_exact(parts);
    }
    return twi_mlir_is_l1_interleaved(parts) ? parts->grid : (tw_shape){0};
}

static tw_status choose_cores(const tw_mlir_request *request, const tw_chip *chip,
                              twi_mlir_parts *parts, twi_core_storage *storage, tw_error *error) {
    if (!twi_mlir_is_sharded(parts) || (parts->ignore_physical_layout && !request->cores)) {
        return TW_OK;
    }
    if (request->cores) {
        return take_cores(request, parts, error);
    }
    const twi_mlir_parts *original = request->original ? &request->original->parts : NULL;
    if (original && original->buffer == parts->buffer && original->memory == parts->memory) {
        const tw_shape grid = requested_grid(original);
        if (twi_shape_equal(&grid, &parts->grid)) {
            return twi_mlir_find_cores(original, chip, storage, &parts->cores, error);
        }
    }
    TWI_TRY(check_default_cores_fit(parts, chip, error));
    return twi_mlir_find_cores(parts, chip, storage, &parts->cores, error);
}

static void borrow_from_original(twi_mlir_parts *parts, const twi_mlir_parts *original) {
    parts->mesh = original->mesh;
    parts->ignore_physical_layout = original->ignore_physical_layout && twi_mlir_is_sharded(parts);
    if (original->has_shape && !twi_element_is_tile(&parts->tensor_element) &&
        !strcmp(twi_element_dtype_name(&parts->element),
                twi_element_dtype_name(&original->element))) {
        parts->tensor_element = original->tensor_element;
        parts->other_tensor_element = original->other_tensor_element;
    }
}

tw_status twi_mlir_build(const tw_mlir_request *request, const tw_chip *chip, twi_mlir_parts *parts,
                         twi_mlir_storage *storage, tw_error *error) {
    TWI_TRY(twi_mlir_check_volume(&request->shape, "shape", error));
    *parts = (twi_mlir_parts){
        .era = twi_era_since(TWI_SINCE_G6), .has_shape = true, .shape = request->shape};
    TWI_TRY(twi_element_from_name(request->dtype ? request->dtype : "bf16", request->layout,
                                  request->tile, &parts->element, error));
    parts->tensor_element = twi_element_of_tensor(&parts->element);
    TWI_TRY(choose_memory(request, chip, parts, error));
    if (request->original) {
        borrow_from_original(parts, &request->original->parts);
    }
    TWI_TRY(twi_mlir_derive_map(parts, request->collapse, request->collapse_count, &storage->map,
                                error));
    if (!twi_mlir_derive_shard(parts, (twi_mlir_builder){0}, &parts->shard)) {
        return twi_invalid(error, "the grid %s has no cores", twi_dims_label(&parts->grid).text);
    }
    return choose_cores(request, chip, parts, &storage->cores, error);
}

tw_status tw_mlir_build(tw_context *context, const tw_mlir_request *given,
                        const tw_chip *given_chip, tw_mlir_type **type, tw_error *error) {
    tw_mlir_request request;
    tw_chip chip;
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    TWI_TRY(twi_read_sized(&request, sizeof request, given, "tw_mlir_request", error));
    TWI_TRY(twi_read_chip(&chip, given_chip, error));
    TWI_TRY(twi_mlir_build(&request, &chip, &parts, &storage, error));
    return twi_mlir_create(twi_allocator(context), &parts, type, error);
}

tw_status tw_mlir_request_from_type(const tw_mlir_type *type, tw_mlir_request *out,
                                    tw_error *error) {
    const twi_mlir_parts *parts = &type->parts;
    if (parts->attribute != TW_MLIR_LAYOUT || !parts->has_shape ||
        parts->memory == TWI_MLIR_ND_SHARDED) {
        return twi_invalid(
            error,
            "only a tensor type with a ttnn_layout that is not nd_sharded can be built again");
    }
    const tw_mlir_request request = {.shape = parts->shape,
                                     .dtype = parts->element.name,
                                     .layout = type->info.layout,
                                     .tile = parts->element.tile,
                                     .buffer = parts->buffer,
                                     .memory_layout = twi_mlir_is_sharded(parts)
                                                          ? (tw_memory_layout)parts->memory
                                                          : TW_INTERLEAVED,
                                     .grid = requested_grid(parts),
                                     .original = type};
    return twi_write_sized(out, &request, sizeof request, "tw_mlir_request", error);
}
