#include "ops/sharding/call.h"
#include "ops/arguments.h"
#include "spec/chip.h"
#include "spec/sharding.h"

static bool can_sketch_memory(const tw_memory_config *memory) {
    if (memory->layout == TW_INTERLEAVED) {
        return true;
    }
    const bool is_2d = (unsigned)memory->layout <= TW_BLOCK_SHARDED &&
                       (unsigned)memory->orientation <= TW_ORIENTATION_COL_MAJOR;
    return is_2d && memory->mode == TW_SHARD_PHYSICAL &&
           (memory->grid_count == 0 || (twi_check_grid(memory, NULL) == TW_OK &&
                                        twi_check_shard_shape(memory, NULL) == TW_OK));
}

bool twi_can_sketch(const twi_call *call) {
    for (size_t i = 0; i < call->op.input_count; i++) {
        const tw_spec *spec = twi_input_spec(call, i);
        const tw_tile tile = spec->layout.tile;
        if (spec->geometry.logical_volume == 0 || tile.height != TWI_TILE_SIDE ||
            tile.width != TWI_TILE_SIDE || !can_sketch_memory(&spec->memory)) {
            return false;
        }
    }
    tw_memory_config asked;
    return !twi_memory_config_of(call, &asked) || can_sketch_memory(&asked);
}

twi_sketch twi_input_sketch(const twi_call *call, size_t index) {
    const tw_spec *spec = twi_input_spec(call, index);
    return (twi_sketch){&call->chip, spec->geometry.shape, spec->layout.layout, spec->layout.dtype,
                        twi_memory_from_config(&spec->memory)};
}

bool twi_asked_memory(const twi_call *call, twi_memory *memory) {
    tw_memory_config asked;
    if (!twi_memory_config_of(call, &asked)) {
        return false;
    }
    *memory = twi_memory_from_config(&asked);
    return true;
}

/* A tensor takes the same addresses in every core, whether or not it has pages there. */
uint64_t twi_free_l1(const twi_call *call) {
    const tw_chip *chip = &call->chip;
    uint64_t bytes = twi_allocatable_bytes(chip, TW_BUFFER_L1);
    for (size_t i = 0; i < call->op.input_count; i++) {
        const tw_spec *spec = twi_input_spec(call, i);
        const tw_size2d shard = spec->geometry.physical_shard_shape;
        const tw_size2d page = spec->geometry.page_shape;
        const uint64_t pages =
            spec->memory.layout == TW_INTERLEAVED
                ? twi_div_up(spec->geometry.page_count, twi_range_cores(twi_chip_cores(chip)))
                : shard.height * shard.width / (page.height * page.width);
        if (spec->memory.buffer == TW_BUFFER_L1) {
            bytes -= twi_min(bytes,
                             twi_bank_bytes(chip, TW_BUFFER_L1, spec->geometry.page_bytes, pages));
        }
    }
    return bytes;
}
