/* The slots of each table in a .tensorbin header, and the codes that they hold. */
#ifndef TWI_FORMATS_TENSORBIN_SCHEMA_H
#define TWI_FORMATS_TENSORBIN_SCHEMA_H

#include "base/error.h"
#include "formats/tensorbin/flatbuffer.h"
#include "formats/tensorbin/tensorbin.h"

enum { TENSOR_SPEC, TENSOR_MESH_SHAPE, TENSOR_SHARDS, TENSOR_TOPOLOGY, TENSOR_SCHEMA_VERSION };
enum { SHARD_BUFFER_TAG, SHARD_BUFFER, SHARD_COORDINATE };
enum { TOPOLOGY_DISTRIBUTION, TOPOLOGY_PLACEMENTS, TOPOLOGY_COORDINATES };
enum { PLACEMENT_TYPE, PLACEMENT_DIM };
enum { SPEC_SHAPE, SPEC_LAYOUT };
enum { LAYOUT_DTYPE, LAYOUT_PAGE_TAG, LAYOUT_PAGE, LAYOUT_MEMORY, LAYOUT_ALIGNMENT };
enum { TILE_HEIGHT, TILE_WIDTH, TILE_TRANSPOSED, TILE_FACE_HEIGHT, TILE_FACE_WIDTH };
enum {
    MEMORY_LAYOUT,
    MEMORY_BUFFER,
    MEMORY_SHARDS_2D,
    MEMORY_SHARDS_ND,
    MEMORY_CREATED_AS_ND,
    MEMORY_PER_CORE,
    MEMORY_RANGE_LOCKSTEP
};
/* TT-NN has retired the last two. */
enum { FLAT_GRID, FLAT_HEIGHT, FLAT_WIDTH, FLAT_ORIENTATION, FLAT_MODE, FLAT_PHYSICAL_SHAPE };
enum { ND_SHAPE, ND_GRID, ND_ORIENTATION, ND_STRATEGY };
/* MeshShape, MeshCoordinate, CoreRangeSet and TilePageConfig have one field. CoreRange (start,
 * end), CoreCoord (x, y) and a physical shard shape (height, width) have two. */
enum { ONLY = 0, FIRST = 0, SECOND = 1 };

enum { BUFFER_TAG_INLINE = 1 };
enum { PAGE_TAG_ROW_MAJOR = 1, PAGE_TAG_TILE = 2 };
enum { PLACEMENT_REPLICATE = 0, PLACEMENT_SHARD = 1 };
/* A sharded layout's code is our value plus one. The other enums are stored as ours are. */
enum { MEMORY_CODE_SINGLE_BANK = 1 };
enum { NEWEST_SCHEMA_VERSION = 1, LENGTH_BYTES = 8, DATA_ALIGNMENT = 64 };

static inline tw_status twi_damaged_header(tw_error *error) {
    return twi_fail(error, TW_ERROR_FORMAT,
                    "the header is damaged, or this is no .tensorbin file: a table that it needs "
                    "is missing or out of bounds");
}

/* spec_read.c: the TensorSpec table. The mesh is no part of it, and may be NULL. */
tw_status twi_tensorbin_read_spec(tw_context *context, twi_fb_object table, const tw_mesh *mesh,
                                  tw_spec **spec, tw_error *error);
tw_status twi_tensorbin_read_shape(twi_fb_object vector, const char *name, tw_shape *shape,
                                   tw_error *error);

typedef struct twi_unknown_field {
    const char *table; /* NULL if every field is known. */
    int slot;
} twi_unknown_field;

/* unknown_fields.c: the first field, in any table, that is not among those above. */
twi_unknown_field twi_find_unknown_field(twi_fb_object root);

/* parse.c: sets the spec, the starts and the caveat, from a header and the file's size. */
tw_status twi_tensorbin_parse(tw_context *context, twi_fb_reader *header, tw_tensorbin *tensorbin,
                              tw_error *error);

#endif
