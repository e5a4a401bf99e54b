/* Measuring a grid of cores, and laying one out. */
#include "spec/spec.h"

tw_core_range twi_grid_bounds(const tw_core_range *ranges, size_t count) {
    tw_core_range box = {UINT32_MAX, UINT32_MAX, 0, 0};
    for (size_t i = 0; i < count; i++) {
        const tw_core_range range = ranges[i];
        box = (tw_core_range){(uint32_t)twi_min(box.x0, twi_min(range.x0, range.x1)),
                              (uint32_t)twi_min(box.y0, twi_min(range.y0, range.y1)),
                              (uint32_t)twi_max(box.x1, twi_max(range.x0, range.x1)),
                              (uint32_t)twi_max(box.y1, twi_max(range.y0, range.y1))};
    }
    return box;
}

size_t twi_wrap_cores(uint64_t cores, uint64_t width, tw_core_range ranges[2]) {
    const uint32_t rows = (uint32_t)(cores / width), rest = (uint32_t)(cores % width);
    size_t count = 0;
    if (rows) {
        ranges[count++] = (tw_core_range){0, 0, (uint32_t)width - 1, rows - 1};
    }
    if (rest) {
        ranges[count++] = (tw_core_range){0, rows, rest - 1, rows};
    }
    return count;
}

uint64_t twi_core_count(const tw_memory_config *memory) {
    uint64_t cores = 0;
    for (size_t i = 0; i < memory->grid_count; i++) {
        cores += twi_range_cores(memory->grid[i]);
    }
    return cores;
}

tw_size2d twi_grid_in_shards(const tw_memory_config *memory) {
    const tw_size2d cores = twi_range_size(memory->grid[0]);
    return memory->orientation == TW_ORIENTATION_ROW_MAJOR ? cores
                                                           : (tw_size2d){cores.width, cores.height};
}
