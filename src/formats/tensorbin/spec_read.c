/* From a header's TensorSpec table to a spec. */
#include "base/arith.h"
#include "base/memory.h"
#include "formats/tensorbin/schema.h"
#include "spec/tile.h"

tw_status twi_tensorbin_read_shape(twi_fb_object vector, const char *name, tw_shape *shape,
                                   tw_error *error) {
    *shape = (tw_shape){.rank = twi_fb_length(vector)};
    if (shape->rank > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "the %s has rank %" PRIu32 "; the limit is %d",
                        name, shape->rank, TW_MAX_RANK);
    }
    for (uint32_t i = 0; i < shape->rank; i++) {
        shape->dims[i] = twi_fb_number_at(vector, i);
    }
    return vector.reader->damaged ? twi_damaged_header(error) : TW_OK;
}

static tw_status check_code(uint32_t code, uint32_t last, const char *name, tw_error *error) {
    if (code > last) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the %s has the unknown code %" PRIu32
                        "; the file is damaged, or from a newer TT-NN",
                        name, code);
    }
    return TW_OK;
}

static tw_status read_grid(const tw_allocator *allocator, twi_fb_object set,
                           tw_memory_config *memory, tw_error *error) {
    const twi_fb_object ranges = twi_fb_required(set, ONLY);
    const uint32_t count = twi_fb_length(ranges);
    tw_core_range *grid = twi_alloc(allocator, count, sizeof *grid);
    if (!grid) {
        return twi_out_of_memory(error);
    }
    for (uint32_t i = 0; i < count; i++) {
        const twi_fb_object range = twi_fb_table_at(ranges, i);
        const twi_fb_object start = twi_fb_required(range, FIRST);
        const twi_fb_object end = twi_fb_required(range, SECOND);
        grid[i] = (tw_core_range){twi_fb_scalar(start, FIRST, 4), twi_fb_scalar(start, SECOND, 4),
                                  twi_fb_scalar(end, FIRST, 4), twi_fb_scalar(end, SECOND, 4)};
    }
    memory->grid = grid;
    memory->grid_count = count;
    return TW_OK;
}

static tw_status read_2d_shards(const tw_allocator *allocator, twi_fb_object table,
                                tw_memory_config *memory, tw_error *error) {
    const uint32_t orientation = twi_fb_scalar(table, FLAT_ORIENTATION, 1);
    const uint32_t mode = twi_fb_scalar(table, FLAT_MODE, 1);
    TWI_TRY(check_code(orientation, TW_ORIENTATION_COL_MAJOR, "shard orientation", error));
    TWI_TRY(check_code(mode, TW_SHARD_LOGICAL, "shard mode", error));
    memory->orientation = (tw_orientation)orientation;
    memory->mode = (tw_shard_mode)mode;
    memory->shard_shape =
        (tw_shape){2, {twi_fb_scalar(table, FLAT_HEIGHT, 4), twi_fb_scalar(table, FLAT_WIDTH, 4)}};
    const twi_fb_object physical = twi_fb_child(table, FLAT_PHYSICAL_SHAPE);
    memory->physical_shard_shape =
        (tw_size2d){twi_fb_scalar(physical, FIRST, 4), twi_fb_scalar(physical, SECOND, 4)};
    return read_grid(allocator, twi_fb_required(table, FLAT_GRID), memory, error);
}

static tw_status read_nd_shards(const tw_allocator *allocator, twi_fb_object table,
                                tw_memory_config *memory, tw_error *error) {
    const uint32_t orientation = twi_fb_scalar(table, ND_ORIENTATION, 1);
    const uint32_t strategy = twi_fb_scalar(table, ND_STRATEGY, 1);
    TWI_TRY(check_code(orientation, TW_ORIENTATION_COL_MAJOR, "shard orientation", error));
    TWI_TRY(check_code(strategy, TW_STRATEGY_CONTIGUOUS_1D, "shard strategy", error));
    memory->layout = TW_ND_SHARDED;
    memory->orientation = (tw_orientation)orientation;
    memory->strategy = (tw_shard_strategy)strategy;
    TWI_TRY(twi_tensorbin_read_shape(twi_fb_required(table, ND_SHAPE), "shard shape",
                                     &memory->shard_shape, error));
    return read_grid(allocator, twi_fb_required(table, ND_GRID), memory, error);
}

static tw_status read_memory(const tw_allocator *allocator, twi_fb_object table,
                             tw_memory_config *memory, tw_error *error) {
    const uint32_t layout = twi_fb_scalar(table, MEMORY_LAYOUT, 2);
    const uint32_t buffer = twi_fb_scalar(table, MEMORY_BUFFER, 2);
    TWI_TRY(check_code(layout, TW_ND_SHARDED + 1, "memory layout", error));
    TWI_TRY(check_code(buffer, TW_BUFFER_TRACE, "buffer type", error));
    if (layout == MEMORY_CODE_SINGLE_BANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the memory layout is single-bank, which TT-NN has removed");
    }
    memory->buffer = (tw_buffer_type)buffer;
    memory->per_core_allocation = twi_fb_scalar(table, MEMORY_PER_CORE, 1) != 0;
    memory->range_lockstep_allocation = twi_fb_scalar(table, MEMORY_RANGE_LOCKSTEP, 1) != 0;
    /* A header may hold both kinds of shards. The one that the tensor was made with counts. */
    if (layout == TW_ND_SHARDED + 1 || twi_fb_scalar(table, MEMORY_CREATED_AS_ND, 1)) {
        return read_nd_shards(allocator, twi_fb_required(table, MEMORY_SHARDS_ND), memory, error);
    }
    if (layout == TW_INTERLEAVED) {
        return TW_OK;
    }
    memory->layout = (tw_memory_layout)(layout - 1);
    return read_2d_shards(allocator, twi_fb_required(table, MEMORY_SHARDS_2D), memory, error);
}

static tw_status read_tile(twi_fb_object table, tw_tile *tile, tw_error *error) {
    *tile = (tw_tile){twi_fb_scalar(table, TILE_HEIGHT, 4), twi_fb_scalar(table, TILE_WIDTH, 4),
                      twi_fb_scalar(table, TILE_TRANSPOSED, 1) != 0};
    const tw_size2d faces = {twi_fb_scalar(table, TILE_FACE_HEIGHT, 4),
                             twi_fb_scalar(table, TILE_FACE_WIDTH, 4)};
    if (table.reader->damaged) {
        return twi_damaged_header(error);
    }
    if (faces.height || faces.width) {
        TWI_TRY(twi_check_faces(*tile, faces, error));
    }
    return twi_check_tile(*tile, error);
}

static tw_status read_layout(twi_fb_object table, tw_tensor_layout *layout, tw_error *error) {
    const uint32_t dtype = twi_fb_scalar(table, LAYOUT_DTYPE, 1);
    const uint32_t page_tag = twi_fb_scalar(table, LAYOUT_PAGE_TAG, 1);
    const twi_fb_object page = twi_fb_required(table, LAYOUT_PAGE);
    TWI_TRY(twi_tensorbin_read_shape(twi_fb_required(table, LAYOUT_ALIGNMENT), "alignment",
                                     &layout->alignment, error));
    TWI_TRY(check_code(dtype, TW_INT8, "dtype", error));
    TWI_TRY(check_code(page_tag, PAGE_TAG_TILE, "page config", error));
    layout->dtype = (tw_dtype)dtype;
    if (page_tag == PAGE_TAG_TILE) {
        return read_tile(twi_fb_required(page, ONLY), &layout->tile, error);
    }
    layout->layout = TW_LAYOUT_ROW_MAJOR;
    return page_tag == PAGE_TAG_ROW_MAJOR ? TW_OK : twi_damaged_header(error);
}

tw_status twi_tensorbin_read_spec(tw_context *context, twi_fb_object table, const tw_mesh *mesh,
                                  tw_spec **spec, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    const twi_fb_object layout_table = twi_fb_required(table, SPEC_LAYOUT);
    tw_shape shape;
    tw_memory_config memory = {.size = sizeof memory};
    tw_tensor_layout layout = {.size = sizeof layout, .memory = &memory, .mesh = mesh};
    TWI_TRY(twi_tensorbin_read_shape(twi_fb_required(table, SPEC_SHAPE), "shape", &shape, error));
    TWI_TRY(read_layout(layout_table, &layout, error));
    tw_status status =
        read_memory(allocator, twi_fb_required(layout_table, LAYOUT_MEMORY), &memory, error);
    if (table.reader->damaged) {
        status = twi_damaged_header(error);
    }
    if (status == TW_OK) {
        status = twi_spec_create_stored(context, &shape, &layout, spec, error);
    }
    twi_free(allocator, (void *)memory.grid);
    return status;
}
