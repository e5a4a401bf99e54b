/* A spec is a logical shape and a tensor layout. All padding, pages and sizes derive from it.
 * docs/layouts.md gives the rules. */
#ifndef TILEWRIGHT_SPEC_H
#define TILEWRIGHT_SPEC_H

#include "tilewright/context.h"
#include "tilewright/dtype.h"

TW_BEGIN_DECLS

#define TW_MAX_RANK 16
#define TW_MAX_MESH_RANK 4

typedef struct tw_shape {
    uint32_t rank;
    uint64_t dims[TW_MAX_RANK];
} tw_shape;

typedef struct tw_size2d {
    uint64_t height, width;
} tw_size2d;

typedef enum tw_layout { TW_LAYOUT_TILE = 0, TW_LAYOUT_ROW_MAJOR = 1 } tw_layout;

/* Height 1, 2, 4, 8, 16 or 32, and width 16 or 32. All zero means a plain 32x32 tile. */
typedef struct tw_tile {
    uint32_t height, width;
    bool transposed; /* Needs a height of 16 or 32. */
} tw_tile;

typedef enum tw_memory_layout {
    TW_INTERLEAVED = 0,
    TW_HEIGHT_SHARDED = 1,
    TW_WIDTH_SHARDED = 2,
    TW_BLOCK_SHARDED = 3,
    TW_ND_SHARDED = 4
} tw_memory_layout;

typedef enum tw_buffer_type {
    TW_BUFFER_DRAM = 0,
    TW_BUFFER_L1 = 1,
    TW_BUFFER_SYSTEM_MEMORY = 2,
    TW_BUFFER_L1_SMALL = 3,
    TW_BUFFER_TRACE = 4
} tw_buffer_type;

typedef enum tw_shard_mode {
    TW_SHARD_PHYSICAL = 0, /* Shards cut the padded shape. */
    TW_SHARD_LOGICAL = 1   /* Shards cut the logical 2-D shape, and each is padded by itself. */
} tw_shard_mode;

typedef enum tw_orientation {
    TW_ORIENTATION_ROW_MAJOR = 0,
    TW_ORIENTATION_COL_MAJOR = 1
} tw_orientation;

typedef enum tw_shard_strategy {
    TW_STRATEGY_ROUND_ROBIN_1D = 0,
    TW_STRATEGY_GRID_2D = 1,
    TW_STRATEGY_CONTIGUOUS_1D = 2
} tw_shard_strategy;

/* A rectangle of cores, both ends included. In DRAM, x is the bank and y is 0. */
typedef struct tw_core_range {
    uint32_t x0, y0, x1, y1;
} tw_core_range;

/* The fields after `buffer` apply only to a sharded layout. */
typedef struct tw_memory_config {
    size_t size;
    tw_memory_layout layout;
    tw_buffer_type buffer;
    const tw_core_range *grid; /* In the order in which cores receive shards. */
    size_t grid_count;
    /* In elements. Rank 2, unless ND sharded. With height, width or block sharding, rank 0 asks for
     * the smallest shard with which the grid holds the tensor. */
    tw_shape shard_shape;
    tw_orientation orientation;
    tw_shard_mode mode;
    tw_size2d physical_shard_shape; /* Logical mode only. Zero: the shard shape, aligned. */
    tw_shard_strategy strategy;     /* ND sharding only. */
    uint32_t unused;                /* It was padding in 0.1.0, so it may hold anything. */
    /* TT-NN's experimental ways to allocate shards in L1. They change no byte of the data. At most
     * one may be set, and the first not with ND sharding. */
    bool per_core_allocation, range_lockstep_allocation;
} tw_memory_config;

/* What one axis of a mesh's distribution does with the tensor. */
typedef struct tw_mesh_placement {
    bool split;  /* False: every position along the axis holds the same data. */
    int32_t dim; /* The dimension that is split. A negative one counts from the end. */
} tw_mesh_placement;

/* How a whole tensor is dealt over devices. Splitting comes first; each piece is then laid out by
 * itself. Pieces are numbered in row-major order over the axes that split. */
typedef struct tw_mesh {
    size_t size;
    tw_shape shape;        /* The devices, such as [1,8]. */
    tw_shape distribution; /* The mapper's grid, such as [8] or [1,8]. Rank 0: the same as shape. */
    tw_mesh_placement placements[TW_MAX_MESH_RANK]; /* One for each axis of the distribution. */
    /* For each point of the distribution, its device's row-major number in `shape`. NULL: the
     * corner of the mesh where the distribution fits in it, or else devices 0, 1, 2 and so on. */
    const uint32_t *devices;
} tw_mesh;

/* All zero is bfloat16 in 32x32 tiles, interleaved in DRAM. */
typedef struct tw_tensor_layout {
    size_t size;
    tw_dtype dtype;
    tw_layout layout;
    tw_tile tile;                   /* Ignored in row-major layout. */
    const tw_memory_config *memory; /* NULL: interleaved in DRAM. */
    tw_shape alignment;             /* Multiples for the trailing dims. Rank 0: the default. */
    tw_shape legacy_padded_shape;   /* Derives the alignment instead. Rank 0: none. */
    const tw_mesh *mesh;            /* NULL: a single tensor. */
} tw_tensor_layout;

/* What a spec derives. With a mesh, all but the last three fields describe one device's piece. */
typedef struct tw_geometry {
    tw_shape shape;
    tw_shape padded_shape; /* Does not describe the buffer in logical shard mode. */
    tw_shape strides;      /* As TT-NN reports them; they do not address the data. */
    tw_size2d logical_2d_shape;
    tw_size2d physical_shape;       /* The buffer as a matrix, padding included. */
    tw_size2d physical_shard_shape; /* Zero unless height, width or block sharded. */
    tw_size2d page_shape;
    uint64_t page_bytes;
    uint64_t page_count;
    uint64_t logical_volume;
    uint64_t physical_volume;
    uint64_t bytes;
    tw_shape whole_shape; /* Before the mesh splits it. */
    uint64_t piece_count; /* Distinct pieces; replicas count once. */
    uint64_t total_bytes; /* The packed data: the pieces, back to back. */
} tw_geometry;

/* Immutable, and safe to share between threads. */
typedef struct tw_spec tw_spec;

/* Checks the layout against the shape, and copies all that it points to. As in TT-NN, with a
 * mesh `shape` is that of one device's piece. A refusal names the broken rule and its numbers,
 * and offers the nearest legal config.
 *   TW_ERROR_INVALID: the layout or the mesh breaks a rule.
 *   TW_ERROR_UNSUPPORTED: a rank, a dim, the volume or the grid is past a limit of
 *     docs/limits.md. */
TW_API tw_status tw_spec_create(tw_context *context, const tw_shape *shape,
                                const tw_tensor_layout *layout, tw_spec **spec, tw_error *error);
/* The same, from the shape before the mesh splits it. Pieces must come out equal. As in TT-NN, a
 * 1-D distribution shrinks if there are fewer pieces than devices: 6 over 4 gives three of 2.
 *   TW_ERROR_INVALID: as above, or the mesh cannot split the shape into equal pieces.
 *   TW_ERROR_UNSUPPORTED: as above. */
TW_API tw_status tw_spec_create_split(tw_context *context, const tw_shape *whole_shape,
                                      const tw_tensor_layout *layout, tw_spec **spec,
                                      tw_error *error);
/* Another reference to the same spec, to be freed like the first. */
TW_API tw_spec *tw_spec_retain(const tw_spec *spec);
/* Releases one reference. The last one frees the spec. */
TW_API void tw_spec_free(tw_spec *spec);

/* The layout with its defaults spelled out: `memory` is never NULL, `alignment` is the one in
 * force, and a mesh lists its distribution and devices. Lives as long as the spec.
 * `memory->size` leaves out the two ways to allocate unless one is set, so that older programs can
 * copy the struct. To set one in a copy, set `size` too. */
TW_API const tw_tensor_layout *tw_spec_layout(const tw_spec *spec);
/* The shapes, pages and sizes that follow from the layout. They live as long as the spec. */
TW_API const tw_geometry *tw_spec_geometry(const tw_spec *spec);
/* The same sharding in the other form, which TT-NN keeps beside the given one: ND for height, width
 * or block sharding, and the reverse. If there is none, `other` is interleaved. Set its `size`
 * beforehand; its grid lives as long as the spec. */
TW_API tw_status tw_spec_other_sharding(const tw_spec *spec, tw_memory_config *other,
                                        tw_error *error);

/* Whether the shapes, layouts, memory configs and meshes are all equal. */
TW_API bool tw_spec_equal(const tw_spec *a, const tw_spec *b);
/* Equal specs have equal hashes. The value is for hash tables, and is not to be stored. */
TW_API uint64_t tw_spec_hash(const tw_spec *spec);

TW_END_DECLS
#endif
