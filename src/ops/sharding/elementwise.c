/* Operations that work element by element keep their input's cores. */
#include "ops/sharding/rules.h"

twi_memory twi_broadcast_memory(const twi_sketch *input, const tw_shape *shape) {
    twi_sketch result = *input;
    result.shape = *shape;
    const tw_size2d from = twi_padded_matrix_of(input);
    const tw_size2d to = twi_padded_matrix_of(&result);
    tw_size2d *shard = &result.memory.shard;
    if (twi_has_shards(&input->memory)) {
        shard->height = twi_max(twi_mul(shard->height, to.height) / from.height, TWI_TILE_SIDE);
        shard->width = twi_max(twi_mul(shard->width, to.width) / from.width, TWI_TILE_SIDE);
    }
    return result.memory;
}

twi_memory twi_unary_memory(const twi_sketch *input, const twi_memory *asked) {
    if (!asked || !twi_is_bare(asked)) {
        return asked ? *asked : input->memory;
    }
    if (!twi_has_shards(&input->memory)) {
        return twi_spread_aligned(input, *asked);
    }
    twi_memory memory = twi_broadcast_memory(input, &input->shape);
    memory.kind = asked->kind;
    memory.buffer = asked->buffer;
    return memory;
}
