/* Measuring a grid of cores. */
#include "spec/spec.h"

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
