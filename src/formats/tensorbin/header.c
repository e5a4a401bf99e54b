/* Building a header. Tables are added in TT-NN's own order, so that whole files come out equal;
 * each has its own statement because C leaves the order within an initialiser open. */
#include "base/arith.h"
#include "base/memory.h"
#include "formats/tensorbin/schema.h"
#include "spec/mesh.h"
#include "spec/other_form.h"

#include <string.h>

typedef struct header_builder {
    twi_fb_builder fb;
    twi_fb_ref *items; /* Room for the longest vector of tables. */
} header_builder;

#define TABLE(builder, ...) twi_fb_add_table(&(builder)->fb, (twi_fb_fields){__VA_ARGS__})
/* clang-format off */
#define U8(value) {TWI_FB_U8, (uint32_t)(value)}
#define U16(value) {TWI_FB_U16, (uint32_t)(value)}
#define U32(value) {TWI_FB_U32, (uint32_t)(value)}
#define REF(value) {TWI_FB_REF, (value)}
/* clang-format on */

static twi_fb_ref add_dims(header_builder *builder, const tw_shape *shape) {
    return twi_fb_add_numbers(&builder->fb, shape->dims, shape->rank);
}

static twi_fb_ref add_items(header_builder *builder, uint64_t count) {
    return twi_fb_add_tables(&builder->fb, builder->items, (uint32_t)count);
}

static twi_fb_ref add_grid(header_builder *builder, const tw_memory_config *memory) {
    for (size_t i = 0; i < memory->grid_count; i++) {
        const tw_core_range range = memory->grid[i];
        const twi_fb_ref start = TABLE(builder, U32(range.x0), U32(range.y0));
        const twi_fb_ref end = TABLE(builder, U32(range.x1), U32(range.y1));
        builder->items[i] = TABLE(builder, REF(start), REF(end));
    }
    return TABLE(builder, REF(add_items(builder, memory->grid_count)));
}

static twi_fb_ref add_2d_shards(header_builder *builder, const tw_memory_config *memory) {
    const twi_fb_ref grid = add_grid(builder, memory);
    const tw_size2d size = memory->physical_shard_shape;
    const twi_fb_ref physical = size.height ? TABLE(builder, U32(size.height), U32(size.width)) : 0;
    return TABLE(builder, [FLAT_GRID] = REF(grid), [FLAT_HEIGHT] = U32(memory->shard_shape.dims[0]),
                 [FLAT_WIDTH] = U32(memory->shard_shape.dims[1]),
                 [FLAT_ORIENTATION] = U8(memory->orientation), [FLAT_MODE] = U8(memory->mode),
                 [FLAT_PHYSICAL_SHAPE] = REF(physical));
}

/* For 2-D sharding, this is the equivalent that TT-NN stores beside it. */
static twi_fb_ref add_nd_shards(header_builder *builder, const tw_spec *spec) {
    const tw_memory_config nd =
        twi_is_sharded_2d(&spec->memory) ? twi_other_form(spec) : spec->memory;
    const twi_fb_ref dims = add_dims(builder, &nd.shard_shape);
    const twi_fb_ref grid = add_grid(builder, &nd);
    return TABLE(builder, [ND_SHAPE] = REF(dims), [ND_GRID] = REF(grid),
                 [ND_ORIENTATION] = U8(nd.orientation), [ND_STRATEGY] = U8(nd.strategy));
}

static twi_fb_ref add_memory(header_builder *builder, const tw_spec *spec) {
    const tw_memory_config *memory = &spec->memory;
    const bool sharded = memory->layout != TW_INTERLEAVED;
    const twi_fb_ref flat = twi_is_sharded_2d(memory) ? add_2d_shards(builder, memory) : 0;
    const twi_fb_ref nd =
        sharded && memory->mode == TW_SHARD_PHYSICAL ? add_nd_shards(builder, spec) : 0;
    return TABLE(
        builder, [MEMORY_LAYOUT] = U16(sharded ? memory->layout + 1 : 0),
        [MEMORY_BUFFER] = U16(memory->buffer), [MEMORY_PER_CORE] = U8(memory->per_core_allocation),
        [MEMORY_RANGE_LOCKSTEP] = U8(memory->range_lockstep_allocation),
        [MEMORY_SHARDS_2D] = REF(flat), [MEMORY_SHARDS_ND] = REF(nd),
        [MEMORY_CREATED_AS_ND] = U8(memory->layout == TW_ND_SHARDED));
}

static twi_fb_ref add_spec(header_builder *builder, const tw_spec *spec) {
    const tw_tile size = spec->layout.tile;
    const bool tiled = twi_is_tiled(spec);
    const twi_fb_ref shape = add_dims(builder, &spec->geometry.shape);
    const twi_fb_ref alignment = add_dims(builder, &spec->layout.alignment);
    const twi_fb_ref tile =
        tiled ? TABLE(builder, [TILE_HEIGHT] = U32(size.height), [TILE_WIDTH] = U32(size.width),
                      [TILE_TRANSPOSED] = U8(size.transposed))
              : 0;
    const twi_fb_ref page = TABLE(builder, REF(tile));
    const twi_fb_ref memory = add_memory(builder, spec);
    const twi_fb_ref layout =
        TABLE(builder, [LAYOUT_DTYPE] = U8(spec->layout.dtype),
              [LAYOUT_PAGE_TAG] = U8(tiled ? PAGE_TAG_TILE : PAGE_TAG_ROW_MAJOR),
              [LAYOUT_PAGE] = REF(page), [LAYOUT_MEMORY] = REF(memory),
              [LAYOUT_ALIGNMENT] = REF(alignment));
    return TABLE(builder, [SPEC_SHAPE] = REF(shape), [SPEC_LAYOUT] = REF(layout));
}

/* A MeshShape or a MeshCoordinate. */
static twi_fb_ref add_mesh_table(header_builder *builder, const tw_shape *numbers) {
    return TABLE(builder, REF(add_dims(builder, numbers)));
}

static twi_fb_ref add_coordinate(header_builder *builder, const tw_mesh *mesh, uint64_t point) {
    tw_shape coordinate = {.rank = mesh->shape.rank};
    uint64_t device = mesh->devices[point];
    for (uint32_t axis = coordinate.rank; axis-- > 0; device /= mesh->shape.dims[axis]) {
        coordinate.dims[axis] = device % mesh->shape.dims[axis];
    }
    return add_mesh_table(builder, &coordinate);
}

static twi_fb_ref add_shards(header_builder *builder, const tw_spec *spec, const tw_mesh *mesh,
                             const twi_tensorbin_header *header) {
    const uint64_t points = twi_shape_volume(&mesh->distribution);
    for (uint64_t point = 0; point < points; point++) {
        const uint64_t extent[] = {twi_piece_at(spec, point) * header->piece_stride,
                                   header->piece_bytes};
        const twi_fb_ref coordinate = add_coordinate(builder, mesh, point);
        const twi_fb_ref buffer = twi_fb_add_words(&builder->fb, extent, 2);
        builder->items[point] =
            TABLE(builder, [SHARD_BUFFER_TAG] = U8(BUFFER_TAG_INLINE), [SHARD_BUFFER] = REF(buffer),
                  [SHARD_COORDINATE] = REF(coordinate));
    }
    return add_items(builder, points);
}

static twi_fb_ref add_topology(header_builder *builder, const tw_mesh *mesh) {
    const twi_fb_ref distribution = add_mesh_table(builder, &mesh->distribution);
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        const tw_mesh_placement placement = mesh->placements[axis];
        builder->items[axis] = TABLE(
            builder, [PLACEMENT_TYPE] = U8(placement.split ? PLACEMENT_SHARD : PLACEMENT_REPLICATE),
            [PLACEMENT_DIM] = U32(placement.split ? placement.dim : -1));
    }
    const twi_fb_ref placements = add_items(builder, mesh->distribution.rank);
    const uint64_t points = twi_shape_volume(&mesh->distribution);
    for (uint64_t point = 0; point < points; point++) {
        builder->items[point] = add_coordinate(builder, mesh, point);
    }
    const twi_fb_ref coordinates = add_items(builder, points);
    return TABLE(
        builder, [TOPOLOGY_DISTRIBUTION] = REF(distribution),
        [TOPOLOGY_PLACEMENTS] = REF(placements), [TOPOLOGY_COORDINATES] = REF(coordinates));
}

static tw_status build_header(header_builder *builder, const tw_spec *spec, const tw_mesh *mesh,
                              twi_tensorbin_header *header, tw_error *error) {
    const twi_fb_ref spec_table = add_spec(builder, spec);
    const twi_fb_ref shards = add_shards(builder, spec, mesh, header);
    const twi_fb_ref mesh_shape = add_mesh_table(builder, &mesh->shape);
    const twi_fb_ref topology = add_topology(builder, mesh);
    const twi_fb_ref root =
        TABLE(builder, [TENSOR_SPEC] = REF(spec_table), [TENSOR_MESH_SHAPE] = REF(mesh_shape),
              [TENSOR_SHARDS] = REF(shards), [TENSOR_TOPOLOGY] = REF(topology));
    const uint8_t *buffer = twi_fb_finish(&builder->fb, root);

    header->data_start = twi_round_up(LENGTH_BYTES + builder->fb.used, DATA_ALIGNMENT);
    header->bytes = buffer ? twi_alloc(builder->fb.allocator, header->data_start, 1) : NULL;
    if (!header->bytes) {
        return twi_out_of_memory(error);
    }
    twi_store_le(header->bytes, header->data_start - LENGTH_BYTES, LENGTH_BYTES);
    memcpy(header->bytes + LENGTH_BYTES, buffer, builder->fb.used);
    header->file_bytes =
        header->data_start + (header->piece_count - 1) * header->piece_stride + header->piece_bytes;
    return TW_OK;
}

tw_status twi_tensorbin_header_create(const tw_allocator *allocator, const tw_spec *spec,
                                      twi_tensorbin_header *header, tw_error *error) {
    static const uint32_t first_device = 0;
    static const tw_mesh host = {
        .shape = {2, {1, 1}}, .distribution = {1, {1}}, .devices = &first_device};
    const tw_mesh *mesh = spec->layout.mesh ? spec->layout.mesh : &host;
    *header = (twi_tensorbin_header){
        .piece_bytes = spec->geometry.bytes,
        .piece_count = spec->geometry.piece_count,
        .piece_stride = twi_round_up(spec->geometry.bytes, DATA_ALIGNMENT),
    };
    const uint64_t most_items =
        twi_shape_volume(&mesh->distribution) + spec->memory.grid_count + TW_MAX_MESH_RANK;
    header_builder builder = {.fb.allocator = allocator,
                              .items = twi_alloc(allocator, most_items, sizeof(twi_fb_ref))};
    if (!builder.items) {
        return twi_out_of_memory(error);
    }
    const tw_status status = build_header(&builder, spec, mesh, header, error);
    twi_free(allocator, builder.fb.data);
    twi_free(allocator, builder.items);
    return status;
}

void twi_tensorbin_header_free(const tw_allocator *allocator, twi_tensorbin_header *header) {
    twi_free(allocator, header->bytes);
    header->bytes = NULL;
}

const char *tw_tensorbin_warning(const tw_spec *spec) {
    if (spec->memory.mode != TW_SHARD_LOGICAL) {
        return NULL;
    }
    return "the logical shard mode is stored in header fields that TT-NN has retired; releases "
           "without that mode, the current one included, would misread or refuse this file";
}
