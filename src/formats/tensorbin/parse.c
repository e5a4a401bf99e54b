/* From a header's root table to a mesh, and to where each device's bytes lie. */
#include "base/arith.h"
#include "base/memory.h"
#include "base/sort.h"
#include "formats/tensorbin/schema.h"
#include "spec/mesh.h"

#include <stdio.h>
#include <string.h>

typedef struct header_parser {
    twi_fb_object root, shards;
    uint32_t shard_count;
    tw_mesh mesh;
    uint32_t *devices;         /* For each point of the distribution. */
    uint32_t *shard_of_device; /* Counted from 1; 0 if the device has none. */
    uint64_t *sorted_starts;
} header_parser;

static tw_status read_mesh_shape(twi_fb_object table, const char *name, tw_shape *shape,
                                 tw_error *error) {
    TWI_TRY(twi_tensorbin_read_shape(twi_fb_required(table, ONLY), name, shape, error));
    const uint64_t devices = twi_shape_volume(shape);
    if (shape->rank == 0 || shape->rank > TW_MAX_MESH_RANK || devices == 0 ||
        devices > TWI_MAX_MESH_DEVICES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the %s %s must have from 1 to %d dims and from 1 to %d devices", name,
                        twi_shape_label(shape).text, TW_MAX_MESH_RANK, TWI_MAX_MESH_DEVICES);
    }
    return TW_OK;
}

static tw_status read_device(twi_fb_object table, const tw_shape *mesh, uint32_t *device,
                             tw_error *error) {
    tw_shape coordinate;
    TWI_TRY(twi_tensorbin_read_shape(twi_fb_required(table, ONLY), "mesh coordinate", &coordinate,
                                     error));
    bool inside = coordinate.rank == mesh->rank;
    *device = 0;
    for (uint32_t axis = 0; inside && axis < mesh->rank; axis++) {
        inside = coordinate.dims[axis] < mesh->dims[axis];
        *device = (uint32_t)(*device * mesh->dims[axis] + coordinate.dims[axis]);
    }
    if (!inside) {
        return twi_fail(error, TW_ERROR_FORMAT, "the coordinate %s is outside the mesh %s",
                        twi_shape_label(&coordinate).text, twi_shape_label(mesh).text);
    }
    return TW_OK;
}

/* Also sets the mesh to what it is without a topology: replicas on the devices that have data. */
static tw_status index_shards(header_parser *parser, tw_error *error) {
    for (uint32_t i = 0; i < parser->shard_count; i++) {
        const twi_fb_object shard = twi_fb_table_at(parser->shards, i);
        uint32_t device;
        TWI_TRY(read_device(twi_fb_required(shard, SHARD_COORDINATE), &parser->mesh.shape, &device,
                            error));
        if (parser->shard_of_device[device]) {
            return twi_fail(error, TW_ERROR_FORMAT, "device %" PRIu32 " has two shards", device);
        }
        parser->shard_of_device[device] = i + 1;
        parser->devices[i] = device;
    }
    parser->mesh.distribution = (tw_shape){1, {parser->shard_count}};
    parser->mesh.devices = parser->devices;
    return TW_OK;
}

static tw_status read_placements(twi_fb_object vector, tw_mesh *mesh, bool *splits,
                                 tw_error *error) {
    if (twi_fb_length(vector) != mesh->distribution.rank) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the topology has %" PRIu32 " placements for the distribution %s",
                        twi_fb_length(vector), twi_shape_label(&mesh->distribution).text);
    }
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        const twi_fb_object table = twi_fb_table_at(vector, axis);
        const uint32_t type = twi_fb_scalar(table, PLACEMENT_TYPE, 1);
        if (type > PLACEMENT_SHARD) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "a placement has the unknown code %" PRIu32, type);
        }
        mesh->placements[axis] = (tw_mesh_placement){
            type == PLACEMENT_SHARD, (int32_t)twi_fb_scalar(table, PLACEMENT_DIM, 4)};
        *splits |= type == PLACEMENT_SHARD;
    }
    return TW_OK;
}

static tw_status read_topology(header_parser *parser, twi_fb_object topology, tw_error *error) {
    tw_mesh mesh = parser->mesh;
    bool splits = false;
    TWI_TRY(read_mesh_shape(twi_fb_required(topology, TOPOLOGY_DISTRIBUTION), "distribution",
                            &mesh.distribution, error));
    TWI_TRY(read_placements(twi_fb_required(topology, TOPOLOGY_PLACEMENTS), &mesh, &splits, error));
    const twi_fb_object coordinates = twi_fb_required(topology, TOPOLOGY_COORDINATES);
    const uint64_t points = twi_shape_volume(&mesh.distribution);
    if (!splits && points != parser->shard_count) {
        return TW_OK; /* Without a split, the shards alone say which devices have replicas. */
    }
    if (points != parser->shard_count || points != twi_fb_length(coordinates)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the distribution %s needs %" PRIu64 " shards and coordinates, but the "
                        "file has %" PRIu32 " and %" PRIu32 "; it is damaged, or one host's part",
                        twi_shape_label(&mesh.distribution).text, points, parser->shard_count,
                        twi_fb_length(coordinates));
    }
    for (uint32_t point = 0; point < points; point++) {
        uint32_t *device = &parser->devices[point];
        TWI_TRY(read_device(twi_fb_table_at(coordinates, point), &mesh.shape, device, error));
        if (!parser->shard_of_device[*device]) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "the topology lists device %" PRIu32 ", which has no shard", *device);
        }
    }
    parser->mesh = mesh;
    return TW_OK;
}

/* TT-NN keeps a tensor's topology as it is through a reshape, and writes and loads the result. */
static void drop_stale_splits(tw_mesh *mesh, uint32_t rank, tw_tensorbin *tensorbin) {
    uint64_t taken = 0;
    for (uint32_t axis = 0; axis < mesh->distribution.rank && rank <= TW_MAX_RANK; axis++) {
        const tw_mesh_placement placement = mesh->placements[axis];
        const int64_t dim = placement.dim + (placement.dim < 0 ? (int64_t)rank : 0);
        if (!placement.split) {
            continue;
        }
        const bool is_outside = dim < 0 || dim >= rank;
        if (is_outside || taken >> dim & 1) {
            snprintf(tensorbin->caveat, sizeof tensorbin->caveat,
                     "it is not fully understood: the mesh splits dim %" PRId32
                     "%s the tensor has rank %" PRIu32
                     ", as after a reshape, so nothing says how the pieces join",
                     placement.dim, is_outside ? ", but" : " twice, and", rank);
            tensorbin->has_stale_topology = true;
            memset(mesh->placements, 0, sizeof mesh->placements);
            return;
        }
        taken |= UINT64_C(1) << dim;
    }
}

static void note_unknown_field(twi_fb_object root, tw_tensorbin *tensorbin) {
    const twi_unknown_field field = twi_find_unknown_field(root);
    if (field.table && !tensorbin->has_stale_topology) {
        snprintf(tensorbin->caveat, sizeof tensorbin->caveat,
                 "it is not fully understood: its %s has the unknown field %d, perhaps from a "
                 "newer TT-NN, which a copy would lack",
                 field.table, field.slot);
    }
}

static bool is_host_tensor(const tw_mesh *mesh) {
    return twi_shape_equal(&mesh->shape, &(tw_shape){2, {1, 1}}) && mesh->distribution.rank == 1 &&
           !mesh->placements[0].split;
}

static tw_status read_starts(header_parser *parser, tw_tensorbin *tensorbin, tw_error *error) {
    const uint64_t piece_bytes = tensorbin->spec->geometry.bytes;
    /* Backwards, so that a piece ends up with the start of its first replica. */
    for (uint32_t point = parser->shard_count; point-- > 0;) {
        const uint32_t index = parser->shard_of_device[parser->devices[point]] - 1;
        const twi_fb_object shard = twi_fb_table_at(parser->shards, index);
        const twi_fb_object extent = twi_fb_required(shard, SHARD_BUFFER);
        const uint64_t start = twi_add(tensorbin->data_start, twi_fb_word(extent, 0));
        const uint64_t bytes = twi_fb_word(extent, 1);
        if (twi_fb_scalar(shard, SHARD_BUFFER_TAG, 1) != BUFFER_TAG_INLINE ||
            shard.reader->damaged) {
            return twi_damaged_header(error);
        }
        if (bytes != piece_bytes) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "shard %" PRIu32 " has %" PRIu64 " bytes, but its spec needs %" PRIu64,
                            index, bytes, piece_bytes);
        }
        tensorbin->point_starts[point] = parser->sorted_starts[point] = start;
        tensorbin->piece_starts[twi_piece_at(tensorbin->spec, point)] = start;
    }
    return TW_OK;
}

static int compare_starts(const void *a, const void *b) {
    const uint64_t x = *(const uint64_t *)a;
    const uint64_t y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static tw_status check_extents(uint64_t *starts, size_t count, uint64_t bytes, uint64_t file_bytes,
                               tw_error *error) {
    twi_sort(starts, count, sizeof *starts, compare_starts);
    const uint64_t end = twi_add(starts[count - 1], bytes);
    if (end != file_bytes) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the file %s: its header needs %" PRIu64 " bytes, but it has %" PRIu64,
                        end > file_bytes ? "is cut off" : "is too long", end, file_bytes);
    }
    for (size_t i = 1; i < count; i++) {
        if (starts[i] != starts[i - 1] && starts[i] - starts[i - 1] < bytes) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "the shards of %" PRIu64 " bytes at %" PRIu64 " and %" PRIu64
                            " overlap",
                            bytes, starts[i - 1], starts[i]);
        }
    }
    return TW_OK;
}

static tw_status parse_tensor(tw_context *context, header_parser *parser, tw_tensorbin *tensorbin,
                              tw_error *error) {
    TWI_TRY(index_shards(parser, error));
    const twi_fb_object topology = twi_fb_child(parser->root, TENSOR_TOPOLOGY);
    if (topology.position) {
        TWI_TRY(read_topology(parser, topology, error));
    }
    const twi_fb_object spec = twi_fb_required(parser->root, TENSOR_SPEC);
    drop_stale_splits(&parser->mesh, twi_fb_length(twi_fb_required(spec, SPEC_SHAPE)), tensorbin);
    TWI_TRY(twi_tensorbin_read_spec(context, spec,
                                    is_host_tensor(&parser->mesh) ? NULL : &parser->mesh,
                                    &tensorbin->spec, error));
    TWI_TRY(read_starts(parser, tensorbin, error));
    note_unknown_field(parser->root, tensorbin);
    return check_extents(parser->sorted_starts, parser->shard_count,
                         tensorbin->spec->geometry.bytes, tensorbin->file.bytes, error);
}

static tw_status read_root(twi_fb_reader *header, header_parser *parser, tw_error *error) {
    parser->root = twi_fb_root(header);
    parser->shards = twi_fb_required(parser->root, TENSOR_SHARDS);
    parser->shard_count = twi_fb_length(parser->shards);
    const uint32_t version = twi_fb_scalar(parser->root, TENSOR_SCHEMA_VERSION, 4);
    if (version > NEWEST_SCHEMA_VERSION && !header->damaged) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the header has schema version %" PRIu32 "; this release reads up to %d",
                        version, NEWEST_SCHEMA_VERSION);
    }
    TWI_TRY(read_mesh_shape(twi_fb_required(parser->root, TENSOR_MESH_SHAPE), "mesh",
                            &parser->mesh.shape, error));
    if (parser->shard_count == 0 || parser->shard_count > twi_shape_volume(&parser->mesh.shape)) {
        return twi_fail(error, TW_ERROR_FORMAT, "the header has %" PRIu32 " shards for the mesh %s",
                        parser->shard_count, twi_shape_label(&parser->mesh.shape).text);
    }
    return TW_OK;
}

tw_status twi_tensorbin_parse(tw_context *context, twi_fb_reader *header, tw_tensorbin *tensorbin,
                              tw_error *error) {
    header_parser parser = {.mesh.size = sizeof parser.mesh};
    TWI_TRY(read_root(header, &parser, error));
    const tw_allocator *allocator = &tensorbin->allocator;
    const uint64_t devices = twi_shape_volume(&parser.mesh.shape);
    parser.shard_of_device = twi_alloc(allocator, devices, sizeof(uint32_t));
    parser.devices = twi_alloc(allocator, parser.shard_count, sizeof(uint32_t));
    parser.sorted_starts = twi_alloc(allocator, parser.shard_count, sizeof(uint64_t));
    tensorbin->point_starts = twi_alloc(allocator, parser.shard_count, sizeof(uint64_t));
    tensorbin->piece_starts = twi_alloc(allocator, parser.shard_count, sizeof(uint64_t));
    tw_status status;
    if (parser.shard_of_device && parser.devices && parser.sorted_starts &&
        tensorbin->point_starts && tensorbin->piece_starts) {
        status = parse_tensor(context, &parser, tensorbin, error);
    } else {
        status = twi_out_of_memory(error);
    }
    twi_free(allocator, parser.sorted_starts);
    twi_free(allocator, parser.devices);
    twi_free(allocator, parser.shard_of_device);
    /* A spec that breaks a rule is the file's fault, not the caller's. */
    return status == TW_ERROR_INVALID ? TW_ERROR_FORMAT : status;
}
