/* Finding the fields that a newer TT-NN has added to a header. */
#include "formats/tensorbin/schema.h"

typedef struct table_kind table_kind;

typedef struct table_link {
    int slot;
    const table_kind *kind;
    bool is_vector;
} table_link;

enum { MOST_LINKS = 4 };

struct table_kind {
    const char *name; /* TT-NN's own. */
    int slot_count;
    table_link links[MOST_LINKS]; /* To the tables below it. */
};

static const table_kind core = {"CoreCoord", SECOND + 1, {{0}}};
static const table_kind range = {
    "CoreRange", SECOND + 1, {{FIRST, &core, false}, {SECOND, &core, false}}};
static const table_kind grid = {"CoreRangeSet", ONLY + 1, {{ONLY, &range, true}}};
static const table_kind physical = {"ShardShape", SECOND + 1, {{0}}};
static const table_kind flat = {
    "ShardSpec",
    FLAT_PHYSICAL_SHAPE + 1,
    {{FLAT_GRID, &grid, false}, {FLAT_PHYSICAL_SHAPE, &physical, false}}};
static const table_kind nd = {"NdShardSpec", ND_STRATEGY + 1, {{ND_GRID, &grid, false}}};
static const table_kind memory = {
    "MemoryConfig",
    MEMORY_RANGE_LOCKSTEP + 1,
    {{MEMORY_SHARDS_2D, &flat, false}, {MEMORY_SHARDS_ND, &nd, false}}};
static const table_kind tile = {"Tile", TILE_FACE_WIDTH + 1, {{0}}};
static const table_kind tile_page = {"TilePageConfig", ONLY + 1, {{ONLY, &tile, false}}};
static const table_kind row_page = {"RowMajorPageConfig", 0, {{0}}};
static const table_kind layout = {
    "TensorLayout",
    LAYOUT_ALIGNMENT + 1,
    {{LAYOUT_PAGE, &tile_page, false}, {LAYOUT_MEMORY, &memory, false}}};
static const table_kind spec = {"TensorSpec", SPEC_LAYOUT + 1, {{SPEC_LAYOUT, &layout, false}}};
static const table_kind mesh_shape = {"MeshShape", ONLY + 1, {{0}}};
static const table_kind coordinate = {"MeshCoordinate", ONLY + 1, {{0}}};
static const table_kind placement = {"MeshMapperPlacement", PLACEMENT_DIM + 1, {{0}}};
static const table_kind shard = {
    "TensorShard", SHARD_COORDINATE + 1, {{SHARD_COORDINATE, &coordinate, false}}};
static const table_kind topology = {"TensorTopology",
                                    TOPOLOGY_COORDINATES + 1,
                                    {{TOPOLOGY_DISTRIBUTION, &mesh_shape, false},
                                     {TOPOLOGY_PLACEMENTS, &placement, true},
                                     {TOPOLOGY_COORDINATES, &coordinate, true}}};
static const table_kind tensor = {"Tensor",
                                  TENSOR_SCHEMA_VERSION + 1,
                                  {{TENSOR_SPEC, &spec, false},
                                   {TENSOR_MESH_SHAPE, &mesh_shape, false},
                                   {TENSOR_SHARDS, &shard, true},
                                   {TENSOR_TOPOLOGY, &topology, false}}};

static twi_unknown_field search(twi_fb_object table, const table_kind *kind) {
    const int slot = twi_fb_next_slot(table, kind->slot_count);
    twi_unknown_field found = {slot < 0 ? NULL : kind->name, slot};
    for (size_t i = 0; i < MOST_LINKS && kind->links[i].kind && !found.table; i++) {
        const table_link link = kind->links[i];
        const twi_fb_object child = twi_fb_child(table, link.slot);
        if (link.is_vector) {
            for (uint32_t k = 0; k < twi_fb_length(child) && !found.table; k++) {
                found = search(twi_fb_table_at(child, k), link.kind);
            }
        } else {
            const bool has_rows = link.kind == &tile_page &&
                                  twi_fb_scalar(table, LAYOUT_PAGE_TAG, 1) == PAGE_TAG_ROW_MAJOR;
            found = search(child, has_rows ? &row_page : link.kind);
        }
    }
    return found;
}

twi_unknown_field twi_find_unknown_field(twi_fb_object root) {
    return search(root, &tensor);
}
