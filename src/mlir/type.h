/* The parts of a type or attribute, and the steps that work on them. */
#ifndef TWI_MLIR_TYPE_H
#define TWI_MLIR_TYPE_H

#include "mlir/affine.h"
#include "mlir/element.h"
#include "spec/shape.h"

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

/* MLIR's words, by the values of the enums. */
extern const char *const twi_mlir_memory_words[TWI_MLIR_NO_MEMORY_LAYOUT + 1];
extern const char *const twi_mlir_buffer_words[TW_BUFFER_TRACE + 1];
extern const char *const twi_mlir_orientation_words[TW_ORIENTATION_COL_MAJOR + 1];
extern const char *const twi_mlir_mode_words[TW_SHARD_LOGICAL + 1];
extern const char *const twi_mlir_strategy_words[TW_STRATEGY_CONTIGUOUS_1D + 1];
extern const char *const twi_mlir_attribute_names[TW_MLIR_ND_SHARD_SPEC + 1];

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

struct tw_mlir_type {
    twi_mlir_parts parts;
    tw_mlir_info info;
    tw_allocator allocator;
};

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

/* type.c */
/* Copies all that the parts point to, and answers the queries. */
tw_status twi_mlir_create(const tw_allocator *allocator, const twi_mlir_parts *parts,
                          tw_mlir_type **out, tw_error *error);
uint64_t twi_mlir_shard_bytes(const twi_mlir_parts *parts);
/* Copies and checks the options, and their chip. */
tw_status twi_mlir_read_options(const tw_mlir_options *given, tw_mlir_options *options,
                                tw_chip *chip, tw_error *error);

/* Something that only some compilers can express, however it is spelled. */
typedef struct twi_mlir_feature {
    const char *name;
    twi_era era;
} twi_mlir_feature;

enum { TWI_MLIR_FEATURE_COUNT = 16 };
size_t twi_mlir_features(const twi_mlir_parts *parts,
                         twi_mlir_feature features[TWI_MLIR_FEATURE_COUNT]);
void twi_mlir_narrow_by_features(twi_mlir_parts *parts);

/* parse.c */
/* Reads a tensor type or one of the five attributes. False if the reader failed, or if it is a
 * tensor type with another encoding or none, which is then skipped. */
bool twi_mlir_read(twi_reader *reader, twi_mlir_parts *parts, twi_mlir_storage *storage);
/* Whether the word is one of the five attributes, and which. */
bool twi_mlir_find_attribute(twi_slice word, tw_mlir_attribute *attribute);
/* "8x8", or nothing for rank 0. */
tw_shape twi_mlir_read_dims(twi_reader *reader);

/* print.c: every part that is there, in the spelling of a date. */
void twi_mlir_print(tw_text *text, const twi_mlir_parts *parts, uint32_t date);
/* "2x50x100", returned by value for use within one expression. */
twi_shape_text twi_dims_label(const tw_shape *shape);

/* build.c */
/* Today's builder pads the shape, and deals an interleaved tensor evenly over L1. */
typedef struct twi_mlir_builder {
    bool unpadded, per_axis;
} twi_mlir_builder;

tw_shape twi_mlir_padded_shape(const twi_mlir_parts *parts);
/* The memref's dims that follow from the shape, map and grid. False if those do not fit together.
 */
bool twi_mlir_derive_shard(const twi_mlir_parts *parts, twi_mlir_builder builder, tw_shape *shard);
bool twi_mlir_is_consistent(const twi_mlir_parts *parts, twi_mlir_builder builder);
/* NULL intervals are the default. */
tw_status twi_mlir_derive_map(twi_mlir_parts *parts, const tw_mlir_interval *intervals,
                              size_t count, twi_affine_storage *storage, tw_error *error);
tw_status twi_mlir_build(const tw_mlir_request *request, const tw_chip *chip, twi_mlir_parts *parts,
                         twi_mlir_storage *storage, tw_error *error);

/* cores.c */
/* The cores of a sharded layout: listed, or else implied as its generation implies them. */
tw_status twi_mlir_find_cores(const twi_mlir_parts *parts, const tw_chip *chip,
                              twi_core_storage *storage, twi_mlir_cores *cores, tw_error *error);
/* Whether both name the same cores in the same order. */
bool twi_mlir_same_cores(twi_mlir_cores a, twi_mlir_cores b);
/* N x 1 for height sharding and 1 x N for width sharding; otherwise the grid as it is. */
tw_shape twi_mlir_flat_grid(const twi_mlir_parts *parts);
/* The grid that gives the same shard where there is no exactGrid. */
tw_shape twi_mlir_grid_without_exact(const twi_mlir_parts *parts);

/* convert.c: as twi_mlir_spec in report/mlir_explain.h. `losses` may be NULL. */
typedef struct twi_mlir_conversion {
    const tw_chip *chip;
    const tw_shape *shape;
    const tw_tensor_layout *defaults;
    tw_text *losses;
} twi_mlir_conversion;

tw_status twi_mlir_to_spec(tw_context *context, const twi_mlir_parts *parts,
                           const twi_mlir_conversion *conversion, tw_spec **spec, tw_error *error);

#endif
