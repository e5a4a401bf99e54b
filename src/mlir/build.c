/* Deriving a layout's map, memref and cores as the compiler does. */
#include "base/arith.h"
#include "base/sized.h"
#include "mlir/type.h"
#include "spec/chip.h"
#include "spec/spec.h"

/* The compiler pads to this whatever the tile's own size. */
enum { PADDING_MULTIPLE = 32 };

tw_shape twi_mlir_padded_shape(const twi_mlir_parts *parts) {
    tw_shape padded = parts->shape;
    for (uint32_t i = 1; twi_element_is_tile(&parts->element) && i <= twi_min(padded.rank, 2);
         i++) {
        padded.dims[padded.rank - i] = twi_round_up(padded.dims[padded.rank - i], PADDING_MULTIPLE);
    }
    return padded;
}

bool twi_mlir_derive_shard(const twi_mlir_parts *parts, twi_mlir_builder builder, tw_shape *shard) {
    const tw_shape shape = builder.unpadded ? parts->shape : twi_mlir_padded_shape(parts);
    const uint64_t cores = twi_shape_volume(&parts->grid);
    tw_shape extent;
    if (!twi_affine_extent(&parts->map, &shape, &extent) || extent.rank != parts->grid.rank ||
        extent.rank == 0 || cores == 0) {
        return false;
    }
    if (twi_mlir_is_l1_interleaved(parts) && !builder.per_axis) {
        *shard = twi_scalars_to_tiles(&extent, &parts->element);
        const uint64_t each = twi_div_up(twi_shape_volume(shard), cores);
        for (uint32_t i = 0; i < shard->rank; i++) {
            shard->dims[i] = i + 1 < shard->rank ? 1 : each;
        }
        return true;
    }
    for (uint32_t i = 0; i < extent.rank; i++) {
        extent.dims[i] = twi_div_up(extent.dims[i], parts->grid.dims[i]);
    }
    *shard = twi_scalars_to_tiles(&extent, &parts->element);
    return true;
}

bool twi_mlir_is_consistent(const twi_mlir_parts *parts, twi_mlir_builder builder) {
    tw_shape shard;
    return twi_mlir_derive_shard(parts, builder, &shard) && twi_shape_equal(&shard, &parts->shard);
}

/* Result number `begin` folds each interval, and the results before the first are single dims. */
static tw_status apply_intervals(const tw_mlir_interval *intervals, size_t count, int32_t rank,
                                 tw_mlir_interval *spans, int32_t span_count, tw_error *error) {
    int32_t lowest = span_count;
    for (size_t i = 0; i < count; i++) {
        const int32_t begin = intervals[i].begin + (intervals[i].begin < 0 ? rank : 0);
        const int32_t end = intervals[i].end + (intervals[i].end < 0 ? rank : 0);
        if (begin >= end) {
            continue;
        }
        if (begin < 0 || begin >= span_count || end > rank) {
            return twi_invalid(error,
                               "the collapse interval [%" PRId32 ", %" PRId32
                               ") must lie within the rank of %" PRId32
                               ", and begin before the map's %" PRId32 " results end",
                               intervals[i].begin, intervals[i].end, rank, span_count);
        }
        spans[begin] = (tw_mlir_interval){begin, end};
        lowest = begin < lowest ? begin : lowest;
    }
    for (int32_t i = 0; i < lowest; i++) {
        spans[i] = (tw_mlir_interval){i, i + 1};
    }
    return TW_OK;
}

static tw_status check_each_dim_appears(const tw_mlir_interval *spans, int32_t span_count,
                                        int32_t rank, tw_error *error) {
    for (int32_t dim = 0; dim < rank; dim++) {
        int uses = 0;
        for (int32_t i = 0; i < span_count; i++) {
            uses += dim >= spans[i].begin && dim < spans[i].end;
        }
        if (uses != 1) {
            return twi_invalid(error,
                               "each dim must appear in the map once, but with these collapse "
                               "intervals and a grid of rank %" PRId32 ", d%" PRId32
                               " appears %d times",
                               span_count, dim, uses);
        }
    }
    return TW_OK;
}

static tw_status check_volume(const tw_shape *shape, const char *what, tw_error *error) {
    uint64_t volume = 1;
    for (uint32_t i = 0; i < twi_min(shape->rank, TW_MAX_RANK); i++) {
        volume = twi_mul(volume, twi_max(shape->dims[i], 1));
    }
    if (shape->rank > TW_MAX_RANK || volume > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the %s is past the limit of rank %d or of 2^56 elements", what,
                        TW_MAX_RANK);
    }
    return TW_OK;
}

tw_status twi_mlir_derive_map(twi_mlir_parts *parts, const tw_mlir_interval *intervals,
                              size_t count, twi_affine_storage *storage, tw_error *error) {
    static const tw_mlir_interval all_but_last = {0, -1};
    const tw_shape padded = twi_mlir_padded_shape(parts);
    TWI_TRY(check_volume(&padded, "padded shape", error));
    const int32_t rank = (int32_t)padded.rank;
    const int32_t span_count = (int32_t)twi_min(padded.rank, parts->grid.rank);
    /* The results that the grid has beyond the tensor's rank come first, and stay 0. */
    tw_mlir_interval results[TW_MAX_RANK] = {{0}};
    tw_mlir_interval *spans = results + parts->grid.rank - span_count;
    for (int32_t i = 0; i < span_count; i++) {
        spans[i] = (tw_mlir_interval){rank - span_count + i, rank - span_count + i + 1};
    }
    if (twi_shape_volume(&padded) > 0) {
        TWI_TRY(apply_intervals(intervals ? intervals : &all_but_last, intervals ? count : 1, rank,
                                spans, span_count, error));
        TWI_TRY(check_each_dim_appears(spans, span_count, rank, error));
    }
    parts->map = twi_affine_collapse(&padded, results, parts->grid.rank, storage);
    return TW_OK;
}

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
    return check_volume(&parts->grid, "grid", error);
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
    TWI_TRY(check_volume(&request->shape, "shape", error));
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
