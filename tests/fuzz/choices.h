/* Turning a fuzzer's bytes into numbers, shapes and specs. */
#ifndef TESTS_FUZZ_CHOICES_H
#define TESTS_FUZZ_CHOICES_H

#include "base/arith.h"
#include "tilewright/spec.h"

typedef struct choices {
    const uint8_t *data;
    size_t size;
} choices;

static inline uint32_t choose(choices *from, uint32_t count) {
    if (from->size == 0) {
        return 0;
    }
    from->size--;
    return *from->data++ % count;
}

static inline int64_t choose_integer(choices *from) {
    static const int64_t rare[] = {-1,        -2,         -33,        65536,
                                   INT32_MAX, UINT32_MAX, -INT32_MAX, INT64_MIN};
    const uint32_t choice = choose(from, 256);
    if (choice < 160) {
        return (choice + 1) % 5;
    }
    return choice < 240 ? (int64_t)choice - 160 : rare[choice % TWI_COUNT(rare)];
}

static inline tw_shape choose_shape(choices *from, uint32_t rank) {
    tw_shape shape = {.rank = rank};
    for (uint32_t dim = 0; dim < rank; dim++) {
        shape.dims[dim] = (uint64_t)choose_integer(from);
    }
    return shape;
}

static inline tw_memory_config choose_memory(choices *from) {
    static const tw_core_range grid[] = {{0, 0, 3, 2}, {0, 3, 1, 3}};
    tw_memory_config memory = {.size = sizeof memory, .grid = grid};
    memory.layout = (tw_memory_layout)choose(from, 5);
    if (memory.layout != TW_INTERLEAVED) {
        memory.buffer = TW_BUFFER_L1;
        memory.grid_count = (choose(from, 3) + 1) % 3;
        memory.mode = (tw_shard_mode)choose(from, 2);
        memory.orientation = (tw_orientation)choose(from, 2);
        memory.strategy = (tw_shard_strategy)choose(from, 3);
        memory.shard_shape = choose_shape(from, choose(from, 4));
    }
    return memory;
}

static inline tw_spec *choose_spec(choices *from) {
    const tw_shape shape = choose_shape(from, (choose(from, 6) + 4) % 6);
    const tw_memory_config memory = choose_memory(from);
    tw_mesh mesh = {.size = sizeof mesh, .shape = {1, {2}}};
    tw_tensor_layout layout = {.size = sizeof layout, .memory = &memory};
    layout.dtype = (tw_dtype)choose(from, TW_INT8 + 1);
    layout.layout = (tw_layout)choose(from, 2);
    layout.tile.height = 32U >> choose(from, 6);
    layout.tile.width = 32U >> choose(from, 2);
    layout.tile.transposed = choose(from, 4) == 3;
    layout.alignment = choose_shape(from, choose(from, 4));
    layout.mesh = choose(from, 8) == 7 ? &mesh : NULL;
    mesh.placements[0].split = layout.mesh && choose(from, 2);
    tw_spec *spec = NULL;
    return tw_spec_create(NULL, &shape, &layout, &spec, NULL) == TW_OK ? spec : NULL;
}

#endif
