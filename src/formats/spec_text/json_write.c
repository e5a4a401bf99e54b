/* From a spec to SPEC. */
#include "formats/spec_text/json.h"

#include "spec/spec.h"

static void write_shards(twi_json *json, const tw_memory_config *memory) {
    twi_json_shape(json, "shard_shape", &memory->shard_shape);
    twi_json_string(json, "mode", twi_shard_mode_words[memory->mode]);
    const tw_size2d physical = memory->physical_shard_shape;
    if (physical.height) {
        twi_json_uints(json, "physical_shard_shape", (uint64_t[]){physical.height, physical.width},
                       2);
    } else {
        twi_json_null(json, "physical_shard_shape");
    }
    twi_json_begin_array(json, "grid");
    for (size_t i = 0; i < memory->grid_count; i++) {
        const tw_core_range range = memory->grid[i];
        twi_json_uints(json, NULL, (uint64_t[]){range.x0, range.y0, range.x1, range.y1}, 4);
    }
    twi_json_end_array(json);
    twi_json_string(json, "orientation", twi_orientation_words[memory->orientation]);
    if (memory->layout == TW_ND_SHARDED) {
        twi_json_string(json, "strategy", twi_strategy_words[memory->strategy]);
    }
    if (memory->per_core_allocation) {
        twi_json_bool(json, "per_core_allocation", true);
    }
    if (memory->range_lockstep_allocation) {
        twi_json_bool(json, "range_lockstep_allocation", true);
    }
}

/* Interleaved in DRAM is written as null. */
static void write_memory(twi_json *json, const char *key, const tw_memory_config *memory) {
    if (memory->layout == TW_INTERLEAVED && memory->buffer == TW_BUFFER_DRAM) {
        twi_json_null(json, key);
        return;
    }
    twi_json_begin_object(json, key);
    twi_json_string(json, "layout", twi_memory_layout_words[memory->layout]);
    twi_json_string(json, "buffer", twi_buffer_words[memory->buffer]);
    if (memory->layout != TW_INTERLEAVED) {
        write_shards(json, memory);
    }
    twi_json_end_object(json);
}

static void write_mesh(twi_json *json, const char *key, const tw_mesh *mesh) {
    if (!mesh) {
        twi_json_null(json, key);
        return;
    }
    twi_json_begin_object(json, key);
    twi_json_shape(json, "shape", &mesh->shape);
    twi_json_shape(json, "distribution", &mesh->distribution);
    twi_json_begin_array(json, "dims");
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        if (mesh->placements[axis].split) {
            twi_json_int(json, NULL, mesh->placements[axis].dim);
        } else {
            twi_json_null(json, NULL);
        }
    }
    twi_json_end_array(json);
    if (mesh->devices) {
        const uint64_t points = twi_shape_volume(&mesh->distribution);
        twi_json_begin_array(json, "devices");
        for (uint64_t point = 0; point < points; point++) {
            twi_json_uint(json, NULL, mesh->devices[point]);
        }
        twi_json_end_array(json);
    }
    twi_json_end_object(json);
}

void twi_json_spec_fields(twi_json *json, const tw_spec *spec) {
    const tw_tensor_layout *layout = &spec->layout;
    twi_json_shape(json, "shape", &spec->geometry.shape);
    twi_json_string(json, "dtype", tw_dtype_name(layout->dtype));
    twi_json_string(json, "layout", twi_layout_words[layout->layout]);
    twi_json_uints(json, "tile", (uint64_t[]){layout->tile.height, layout->tile.width}, 2);
    twi_json_bool(json, "transpose_tile", layout->tile.transposed);
    write_memory(json, "memory", layout->memory);
    twi_json_shape(json, "alignment", &layout->alignment);
    write_mesh(json, "mesh", layout->mesh);
}

tw_status tw_spec_to_json(tw_context *context, const tw_spec *spec, tw_text **json,
                          tw_error *error) {
    tw_text text = twi_text_begin(twi_allocator(context));
    twi_json writer = {.text = &text};
    twi_json_begin_object(&writer, NULL);
    twi_json_spec_fields(&writer, spec);
    twi_json_end_object(&writer);
    return twi_text_finish(&text, json, error);
}
