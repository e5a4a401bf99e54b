/* The parts of a tensor type or an attribute, in any generation. */
#ifndef TWI_MLIR_PARTS_H
#define TWI_MLIR_PARTS_H

#include "mlir/affine.h"
#include "mlir/element.h"
#include "spec/shape.h"
#include "spec/words.h"

/* Limits, set above what any chip or model needs. */
enum { TWI_MLIR_MAX_RANGES = 256, TWI_MLIR_MAX_MAPPED_CORES = 1024, TWI_MLIR_MAX_STRING = 1024 };
#define TWI_MLIR_MAX_DIM (UINT64_C(1) << 56)

/* Begins as tw_memory_layout does. */
typedef enum twi_mlir_memory {
    TWI_MLIR_INTERLEAVED = TW_INTERLEAVED,
    TWI_MLIR_HEIGHT_SHARDED = TW_HEIGHT_SHARDED,
    TWI_MLIR_WIDTH_SHARDED = TW_WIDTH_SHARDED,
    TWI_MLIR_BLOCK_SHARDED = TW_BLOCK_SHARDED,
    TWI_MLIR_ND_SHARDED = TW_ND_SHARDED,
    TWI_MLIR_SINGLE_BANK,
    TWI_MLIR_NO_MEMORY_LAYOUT
} twi_mlir_memory;

/* MLIR has more memory layouts than a spec and fewer strategies, so those two lists are its own.
 * Its other words are those of spec/words.h, and as there, each list ends with NULL. */
extern const char *const twi_mlir_memory_words[];
extern const char *const twi_mlir_strategy_words[];
extern const char *const twi_mlir_attribute_names[];

/* `ranges` is NULL where the text lists no cores, which differs from an empty list. */
typedef struct twi_mlir_cores {
    const tw_core_range *ranges;
    size_t count;
} twi_mlir_cores;

/* Present if it has cores. An ND layout uses the orientation and strategy alone. */
typedef struct twi_mlir_shard_spec {
    twi_mlir_cores cores;
    tw_shape shape;
    tw_orientation orientation;
    tw_shard_mode mode;
    tw_size2d physical_shape;
    tw_shard_strategy strategy;
} twi_mlir_shard_spec;

typedef struct twi_mlir_parts {
    tw_mlir_attribute attribute;
    twi_era era;

    bool has_shape;
    tw_shape shape;
    twi_mlir_element tensor_element;
    const char *other_tensor_element; /* One that is no scalar or tile, such as !quant.uniform. */

    twi_affine_map map;
    tw_shape grid;
    twi_affine_map grid_map, inverse_grid_map;
    const char *mesh, *mesh_axes;
    tw_shape shard; /* The memref's dims, or the shard shape of an early memory config. */
    twi_mlir_element element;
    tw_buffer_type buffer;
    twi_mlir_memory memory;
    twi_mlir_cores cores;
    bool exact_grid, ignore_physical_layout;

    twi_mlir_shard_spec shard_spec, nd_shard_spec;
} twi_mlir_parts;

typedef struct twi_core_storage {
    tw_core_range ranges[TWI_MLIR_MAX_RANGES];
} twi_core_storage;

/* What parts point to until they become a type. Needs no initialising. */
typedef struct twi_mlir_storage {
    twi_affine_storage map, grid_map, inverse_grid_map;
    twi_core_storage cores, nd_cores;
    char other_tensor_element[TWI_MLIR_MAX_STRING];
    char mesh[TWI_MLIR_MAX_STRING], mesh_axes[TWI_MLIR_MAX_STRING];
} twi_mlir_storage;

static inline bool twi_mlir_has_memref(const twi_mlir_parts *parts) {
    return parts->attribute == TW_MLIR_LAYOUT || parts->attribute == TW_MLIR_ND_LAYOUT;
}

static inline bool twi_mlir_is_sharded(const twi_mlir_parts *parts) {
    return parts->memory >= TWI_MLIR_HEIGHT_SHARDED && parts->memory <= TWI_MLIR_BLOCK_SHARDED;
}

static inline bool twi_mlir_in_l1(const twi_mlir_parts *parts) {
    return parts->buffer == TW_BUFFER_L1 || parts->buffer == TW_BUFFER_L1_SMALL;
}

static inline bool twi_mlir_is_l1_interleaved(const twi_mlir_parts *parts) {
    return twi_mlir_in_l1(parts) && parts->memory == TWI_MLIR_INTERLEAVED;
}

uint64_t twi_mlir_shard_bytes(const twi_mlir_parts *parts);

/* Something that only some compilers can express, however it is spelled. */
typedef struct twi_mlir_feature {
    const char *name;
    twi_era era;
} twi_mlir_feature;

enum { TWI_MLIR_FEATURE_COUNT = 16 };
size_t twi_mlir_features(const twi_mlir_parts *parts,
                         twi_mlir_feature features[TWI_MLIR_FEATURE_COUNT]);
void twi_mlir_narrow_by_features(twi_mlir_parts *parts);

#endif
