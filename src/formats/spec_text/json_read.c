/* From SPEC to a spec. */
#include "formats/spec_text/json.h"

#include "base/arith.h"
#include "base/memory.h"
#include "spec/spec.h"

/* The optional_ readers leave their output alone if the member is missing or null. */
static tw_status optional_choice(const json_t *object, const char *key, const char *name,
                                 const char *const *choices, int *out, tw_error *error) {
    const json_t *value = twi_json_get(object, key);
    return value ? twi_json_read_choice(value, name, choices, out, error) : TW_OK;
}

static tw_status optional_shape(const json_t *object, const char *key, const char *name,
                                tw_shape *out, tw_error *error) {
    const json_t *value = twi_json_get(object, key);
    return value ? twi_json_read_shape(value, name, out, error) : TW_OK;
}

static tw_status optional_size2d(const json_t *object, const char *key, const char *name,
                                 tw_size2d *out, tw_error *error) {
    const json_t *value = twi_json_get(object, key);
    if (!value) {
        return TW_OK;
    }
    tw_shape pair;
    if (twi_json_read_shape(value, name, &pair, NULL) != TW_OK || pair.rank != 2 ||
        twi_min(pair.dims[0], pair.dims[1]) == 0 ||
        twi_max(pair.dims[0], pair.dims[1]) > TWI_MAX_DIM) {
        return twi_json_mismatch(value, name, "[height, width], each from 1 to 2^32 - 1", error);
    }
    *out = (tw_size2d){pair.dims[0], pair.dims[1]};
    return TW_OK;
}

static tw_status optional_flag(const json_t *object, const char *key, bool *flag, tw_error *error) {
    const json_t *value = twi_json_get(object, key);
    return value ? twi_json_read_bool(value, key, flag, error) : TW_OK;
}

static tw_status read_core_range(const json_t *value, tw_core_range *range, tw_error *error) {
    if (json_array_size(value) != 4) {
        return twi_json_mismatch(value, "each range of memory.grid", "[x0, y0, x1, y1]", error);
    }
    uint32_t *const fields[] = {&range->x0, &range->y0, &range->x1, &range->y1};
    for (size_t i = 0; i < TWI_COUNT(fields); i++) {
        uint64_t coordinate;
        TWI_TRY(twi_json_read_uint(json_array_get(value, i), "a coordinate in memory.grid",
                                   TWI_MAX_CORE_COORDINATE, &coordinate, error));
        *fields[i] = (uint32_t)coordinate;
    }
    return TW_OK;
}

static tw_status read_grid(const tw_allocator *allocator, const json_t *value,
                           tw_memory_config *memory, tw_error *error) {
    if (!json_is_array(value)) {
        return twi_json_mismatch(value, "memory.grid",
                                 "a list of core ranges, such as [[0, 0, 7, 7]]", error);
    }
    tw_core_range *grid = twi_alloc(allocator, json_array_size(value), sizeof *grid);
    if (!grid) {
        return twi_out_of_memory(error);
    }
    memory->grid = grid;
    memory->grid_count = json_array_size(value);
    for (size_t i = 0; i < memory->grid_count; i++) {
        TWI_TRY(read_core_range(json_array_get(value, i), &grid[i], error));
    }
    return TW_OK;
}

static tw_status read_memory_words(const json_t *value, tw_memory_config *memory, tw_error *error) {
    int layout = 0, buffer = 0, mode = 0, orientation = 0, strategy = 0;
    TWI_TRY(
        optional_choice(value, "layout", "memory.layout", twi_memory_layout_words, &layout, error));
    TWI_TRY(optional_choice(value, "buffer", "memory.buffer", twi_buffer_words, &buffer, error));
    TWI_TRY(optional_choice(value, "mode", "memory.mode", twi_shard_mode_words, &mode, error));
    TWI_TRY(optional_choice(value, "orientation", "memory.orientation", twi_orientation_words,
                            &orientation, error));
    TWI_TRY(optional_choice(value, "strategy", "memory.strategy", twi_strategy_words, &strategy,
                            error));
    memory->layout = (tw_memory_layout)layout;
    memory->buffer = (tw_buffer_type)buffer;
    memory->mode = (tw_shard_mode)mode;
    memory->orientation = (tw_orientation)orientation;
    memory->strategy = (tw_shard_strategy)strategy;
    return TW_OK;
}

/* NULL is interleaved in DRAM. */
static tw_status read_memory(const tw_allocator *allocator, const json_t *value,
                             tw_memory_config *memory, tw_error *error) {
    static const char *const keys[] = {"layout",
                                       "buffer",
                                       "shard_shape",
                                       "grid",
                                       "orientation",
                                       "mode",
                                       "physical_shard_shape",
                                       "strategy",
                                       "per_core_allocation",
                                       "range_lockstep_allocation",
                                       NULL};
    *memory = (tw_memory_config){.size = sizeof *memory};
    if (!value) {
        return TW_OK;
    }
    TWI_TRY(twi_json_check_keys(value, "memory", keys, error));
    TWI_TRY(read_memory_words(value, memory, error));
    TWI_TRY(optional_flag(value, "per_core_allocation", &memory->per_core_allocation, error));
    TWI_TRY(optional_flag(value, "range_lockstep_allocation", &memory->range_lockstep_allocation,
                          error));
    if (memory->layout == TW_INTERLEAVED) {
        if (twi_json_get(value, "grid") || twi_json_get(value, "shard_shape")) {
            return twi_invalid(error, "memory has a grid or a shard_shape, so its \"layout\" must "
                                      "be height, width, block or nd");
        }
        return TW_OK;
    }
    TWI_TRY(
        optional_shape(value, "shard_shape", "memory.shard_shape", &memory->shard_shape, error));
    TWI_TRY(optional_size2d(value, "physical_shard_shape", "memory.physical_shard_shape",
                            &memory->physical_shard_shape, error));
    return read_grid(allocator, twi_json_get(value, "grid"), memory, error);
}

static tw_status read_placements(const json_t *dims, tw_mesh *mesh, tw_error *error) {
    const uint32_t axes = mesh->distribution.rank;
    if (!json_is_array(dims) || json_array_size(dims) != axes || axes > TW_MAX_MESH_RANK) {
        return twi_json_mismatch(dims, "mesh.dims",
                                 "a list with a dim or null for each axis of the mesh, such as "
                                 "[null, 3], or one dim to split over all its devices, such as [3]",
                                 error);
    }
    for (uint32_t axis = 0; axis < axes; axis++) {
        const json_t *value = json_array_get(dims, axis);
        if (!json_is_null(value)) {
            int64_t dim;
            TWI_TRY(twi_json_read_int(value, "an entry of mesh.dims", -TW_MAX_RANK, TW_MAX_RANK - 1,
                                      &dim, error));
            mesh->placements[axis] = (tw_mesh_placement){.split = true, .dim = (int32_t)dim};
        }
    }
    return TW_OK;
}

static tw_status read_devices(const tw_allocator *allocator, const json_t *value, tw_mesh *mesh,
                              tw_error *error) {
    const size_t count = json_array_size(value);
    if (!json_is_array(value) || count != twi_shape_volume(&mesh->distribution)) {
        return twi_json_mismatch(value, "mesh.devices",
                                 "a list with one device for each point of the distribution",
                                 error);
    }
    uint32_t *devices = twi_alloc(allocator, count, sizeof *devices);
    if (!devices) {
        return twi_out_of_memory(error);
    }
    mesh->devices = devices;
    for (size_t i = 0; i < count; i++) {
        uint64_t device;
        TWI_TRY(twi_json_read_uint(json_array_get(value, i), "an entry of mesh.devices",
                                   TWI_MAX_MESH_DEVICES - 1, &device, error));
        devices[i] = (uint32_t)device;
    }
    return TW_OK;
}

static tw_status read_mesh(const tw_allocator *allocator, const json_t *value, tw_mesh *mesh,
                           tw_error *error) {
    static const char *const keys[] = {"shape", "dims", "distribution", "devices", NULL};
    *mesh = (tw_mesh){.size = sizeof *mesh};
    TWI_TRY(twi_json_check_keys(value, "mesh", keys, error));
    TWI_TRY(twi_json_read_shape(twi_json_get(value, "shape"), "mesh.shape", &mesh->shape, error));
    const json_t *dims = twi_json_get(value, "dims");
    /* As TT-NN's mappers do, see the devices as one row unless each axis has its own dim. */
    const tw_shape one_row = {1, {twi_shape_volume(&mesh->shape)}};
    mesh->distribution = json_array_size(dims) > 1 ? mesh->shape : one_row;
    TWI_TRY(optional_shape(value, "distribution", "mesh.distribution", &mesh->distribution, error));
    if (mesh->distribution.rank == 0) {
        mesh->distribution = mesh->shape;
    }
    if (dims) {
        TWI_TRY(read_placements(dims, mesh, error));
    }
    const json_t *devices = twi_json_get(value, "devices");
    return devices ? read_devices(allocator, devices, mesh, error) : TW_OK;
}

static tw_status read_pages(const json_t *object, tw_tensor_layout *layout, tw_error *error) {
    int choice = TW_LAYOUT_TILE;
    TWI_TRY(optional_choice(object, "layout", "layout", twi_layout_words, &choice, error));
    layout->layout = (tw_layout)choice;
    tw_size2d tile = {0};
    TWI_TRY(optional_size2d(object, "tile", "tile", &tile, error));
    layout->tile = (tw_tile){.height = (uint32_t)tile.height, .width = (uint32_t)tile.width};
    TWI_TRY(optional_flag(object, "transpose_tile", &layout->tile.transposed, error));
    TWI_TRY(optional_shape(object, "alignment", "alignment", &layout->alignment, error));
    return optional_shape(object, "legacy_padded_shape", "legacy_padded_shape",
                          &layout->legacy_padded_shape, error);
}

static tw_status check_spec_keys(const json_t *object, tw_error *error) {
    /* After the empty key come those that `inspect` adds, and those of the golden corpus. */
    static const char *const keys[] = {"shape",
                                       "dtype",
                                       "layout",
                                       "tile",
                                       "transpose_tile",
                                       "pad_value",
                                       "memory",
                                       "alignment",
                                       "legacy_padded_shape",
                                       "mesh",
                                       "",
                                       "path",
                                       "bytes",
                                       "total_bytes",
                                       "file_bytes",
                                       "caveat",
                                       "whole_shape",
                                       "padded_shape",
                                       "id",
                                       "from",
                                       "source_dtype",
                                       "expect",
                                       "only_0_59",
                                       NULL};
    return twi_json_check_keys(object, "the spec", keys, error);
}

tw_status twi_parsed_spec_read(const tw_allocator *allocator, const json_t *object,
                               twi_parsed_spec *parsed, tw_error *error) {
    *parsed =
        (twi_parsed_spec){.layout = {.size = sizeof parsed->layout, .memory = &parsed->memory}};
    TWI_TRY(check_spec_keys(object, error));
    parsed->has_shape = twi_json_get(object, "shape") != NULL;
    TWI_TRY(optional_shape(object, "shape", "shape", &parsed->shape, error));
    const json_t *dtype = twi_json_get(object, "dtype");
    parsed->has_dtype = dtype != NULL;
    if (dtype) {
        TWI_TRY(twi_json_read_dtype(dtype, "dtype", &parsed->layout.dtype, error));
    }
    TWI_TRY(read_pages(object, &parsed->layout, error));
    const json_t *pad_value = twi_json_get(object, "pad_value");
    if (pad_value) {
        TWI_TRY(twi_json_read_double(pad_value, "pad_value", &parsed->pad_value, error));
    }
    const json_t *mesh = twi_json_get(object, "mesh");
    if (mesh) {
        parsed->layout.mesh = &parsed->mesh;
        TWI_TRY(read_mesh(allocator, mesh, &parsed->mesh, error));
    }
    return read_memory(allocator, twi_json_get(object, "memory"), &parsed->memory, error);
}

void twi_parsed_spec_free(const tw_allocator *allocator, twi_parsed_spec *parsed) {
    twi_free(allocator, (void *)parsed->memory.grid);
    twi_free(allocator, (void *)parsed->mesh.devices);
    *parsed = (twi_parsed_spec){0};
}

/* For a stated shape that is not the data's: it must then be that of one device's piece. */
static tw_status create_from_piece(tw_context *context, const tw_shape *piece,
                                   const tw_shape *whole, const tw_tensor_layout *layout,
                                   tw_spec **out, tw_error *error) {
    tw_spec *spec = NULL;
    if (layout->mesh) {
        TWI_TRY(tw_spec_create(context, piece, layout, &spec, error));
    }
    if (!spec || !twi_shape_equal(&spec->geometry.whole_shape, whole)) {
        tw_spec_free(spec);
        return twi_invalid(error, "the spec has the shape %s, but the data has %s%s",
                           twi_shape_label(piece).text, twi_shape_label(whole).text,
                           layout->mesh ? ", which the mesh does not split into that" : "");
    }
    *out = spec;
    return TW_OK;
}

tw_status twi_spec_from_parsed(tw_context *context, const twi_parsed_spec *parsed,
                               const tw_array *data, tw_spec **spec, tw_error *error) {
    if (!data) {
        if (!parsed->has_shape) {
            return twi_invalid(error, "the spec needs a \"shape\", such as [1, 32, 64]");
        }
        return tw_spec_create(context, &parsed->shape, &parsed->layout, spec, error);
    }
    tw_array array;
    TWI_TRY(twi_read_sized(&array, sizeof array, data, "tw_array", error));
    if (array.shape.rank > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the data has rank %" PRIu32 "; the limit is %d", array.shape.rank,
                        TW_MAX_RANK);
    }
    tw_tensor_layout layout = parsed->layout;
    if (!parsed->has_dtype) {
        layout.dtype = tw_dtype_nearest(array.dtype);
    }
    if (!parsed->has_shape || twi_shape_equal(&parsed->shape, &array.shape)) {
        return tw_spec_create_split(context, &array.shape, &layout, spec, error);
    }
    return create_from_piece(context, &parsed->shape, &array.shape, &layout, spec, error);
}

tw_status tw_spec_from_json(tw_context *context, const char *text, size_t length,
                            const tw_array *data, tw_spec **spec, double *pad_value,
                            tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    json_t *root;
    TWI_TRY(twi_json_parse(allocator, text, length, &root, error));
    twi_parsed_spec parsed;
    tw_status status = twi_parsed_spec_read(allocator, root, &parsed, error);
    if (status == TW_OK) {
        status = twi_spec_from_parsed(context, &parsed, data, spec, error);
    }
    if (status == TW_OK && pad_value) {
        *pad_value = parsed.pad_value;
    }
    twi_parsed_spec_free(allocator, &parsed);
    json_decref(root);
    return status;
}
