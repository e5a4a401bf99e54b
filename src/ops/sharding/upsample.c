/* Each core repeats the pixels that it has. */
#include "ops/sharding/rules.h"

twi_sketch twi_upsampled(twi_sketch tensor, const tw_shape *shape, const twi_memory *asked) {
    twi_sketch result = tensor;
    result.shape = *shape;
    result.layout = TW_LAYOUT_ROW_MAJOR;
    result.memory = asked ? *asked : tensor.memory;
    if (!twi_is_sharded(&result.memory) || !twi_has_shards(&tensor.memory)) {
        return result;
    }
    if (tensor.memory.kind == TW_WIDTH_SHARDED) {
        result.memory = tensor.memory;
    }
    const uint64_t scale = twi_shape_volume(shape) / twi_shape_volume(&tensor.shape);
    result.memory.shard = tensor.memory.shard;
    result.memory.shard.height = twi_mul(result.memory.shard.height, scale);
    return result;
}
