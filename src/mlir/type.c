/* Types as handles, and the compiler's queries. */
#include "mlir/type.h"

#include "base/arith.h"
#include "base/sized.h"
#include "mlir/derive.h"
#include "mlir/print.h"
#include "spec/chip.h"

tw_status twi_mlir_read_options(const tw_mlir_options *given, tw_mlir_options *options,
                                tw_chip *chip, tw_error *error) {
    TWI_TRY(twi_read_sized(options, sizeof *options, given, "tw_mlir_options", error));
    TWI_TRY(twi_read_chip(chip, options->chip, error));
    if (options->generation > TW_MLIR_CURRENT_GENERATION) {
        return twi_invalid(error, "there is no generation %" PRIu32 "; they go from 1 to %d",
                           options->generation, TW_MLIR_CURRENT_GENERATION);
    }
    return TW_OK;
}

/* A step along a dim moves each result by that dim's coefficient in it. */
static tw_shape derive_strides(const twi_mlir_parts *parts) {
    tw_shape extent, strides = {.rank = parts->shape.rank};
    if (!twi_affine_extent(&parts->map, &parts->shape, &extent)) {
        return (tw_shape){0};
    }
    for (uint32_t dim = 0; dim < strides.rank; dim++) {
        tw_shape step = {.rank = strides.rank}, moved;
        for (uint32_t i = 0; i < step.rank; i++) {
            step.dims[i] = i == dim ? 2 : 1;
        }
        if (!twi_affine_extent(&parts->map, &step, &moved)) {
            return (tw_shape){0};
        }
        for (uint32_t i = 0; i < extent.rank; i++) {
            const uint64_t later = twi_shape_product(&extent, i + 1, extent.rank);
            strides.dims[dim] =
                twi_add(strides.dims[dim], twi_mul(twi_max(moved.dims[i], 1) - 1, later));
        }
    }
    return strides;
}

static void answer_for_memref(const twi_mlir_parts *parts, tw_mlir_info *info) {
    const bool tiled = twi_element_is_tile(&parts->element);
    info->dtype = twi_element_dtype_name(&parts->element);
    info->element_bytes = twi_element_bytes(&parts->element);
    info->layout = tiled ? TW_LAYOUT_TILE : TW_LAYOUT_ROW_MAJOR;
    info->tile = parts->element.tile;
    info->scalar_shard_shape = twi_tiles_to_scalars(&parts->shard, &parts->element);
    info->shard_bytes = twi_mlir_shard_bytes(parts);
    if (parts->has_shape && parts->map.nodes) {
        const tw_shape padded = twi_mlir_padded_shape(parts);
        tw_shape extent;
        if (tiled && twi_affine_extent(&parts->map, &padded, &extent)) {
            info->tiled_shape = twi_scalars_to_tiles(&extent, &parts->element);
        }
        info->strides = derive_strides(parts);
    }
}

static void answer_for_memory(const twi_mlir_parts *parts, tw_mlir_info *info) {
    info->buffer = twi_buffer_words[parts->buffer];
    info->memory_layout = parts->memory <= TWI_MLIR_ND_SHARDED
                              ? twi_memory_layout_words[parts->memory]
                              : twi_mlir_memory_words[parts->memory];
    info->in_l1 = twi_mlir_in_l1(parts);
    info->on_device = info->in_l1 || parts->buffer == TW_BUFFER_DRAM;
    info->sharded = twi_mlir_is_sharded(parts);
}

static tw_mlir_info answer_queries(const twi_mlir_parts *parts) {
    const twi_mlir_shard_spec *spec =
        parts->shard_spec.cores.ranges ? &parts->shard_spec : &parts->nd_shard_spec;
    const twi_mlir_cores cores = twi_mlir_has_memref(parts) ? parts->cores : spec->cores;
    tw_mlir_info info = {.attribute = parts->attribute,
                         .first_generation = twi_generation_at(twi_era_widened(parts->era).first),
                         .last_generation = twi_generation_at(twi_era_widened(parts->era).last),
                         .has_shape = parts->has_shape,
                         .shape = parts->shape,
                         .ignore_physical_layout = parts->ignore_physical_layout,
                         .mesh = parts->mesh,
                         .grid = parts->grid,
                         .cores = cores.ranges,
                         .core_range_count = cores.count,
                         .shard_shape = parts->shard,
                         .scalar_shard_shape = spec->shape};
    if (twi_mlir_has_memref(parts) || parts->attribute == TW_MLIR_MEMORY_CONFIG) {
        answer_for_memory(parts, &info);
    }
    if (twi_mlir_has_memref(parts)) {
        answer_for_memref(parts, &info);
    }
    return info;
}

/* The room after a type. Filled twice: with no `base` to measure it, and then for real. */
typedef struct tail {
    char *base;
    size_t used;
} tail;

static const void *keep(tail *room, const void *data, size_t bytes) {
    char *copy = data && room->base ? memcpy(room->base + room->used, data, bytes) : NULL;
    room->used += twi_round_up(bytes, _Alignof(twi_affine_node));
    return copy;
}

static const char *keep_string(tail *room, const char *string) {
    return keep(room, string, string ? strlen(string) + 1 : 0);
}

static twi_mlir_parts keep_parts(tail *room, twi_mlir_parts parts) {
    twi_affine_map *maps[] = {&parts.map, &parts.grid_map, &parts.inverse_grid_map};
    for (size_t i = 0; i < TWI_COUNT(maps); i++) {
        maps[i]->nodes = keep(room, maps[i]->nodes, maps[i]->node_count * sizeof(twi_affine_node));
    }
    twi_mlir_cores *lists[] = {&parts.cores, &parts.shard_spec.cores, &parts.nd_shard_spec.cores};
    for (size_t i = 0; i < TWI_COUNT(lists); i++) {
        lists[i]->ranges = keep(room, lists[i]->ranges, lists[i]->count * sizeof(tw_core_range));
    }
    parts.other_tensor_element = keep_string(room, parts.other_tensor_element);
    parts.mesh = keep_string(room, parts.mesh);
    parts.mesh_axes = keep_string(room, parts.mesh_axes);
    return parts;
}

/* The whole text, the map and the two element types, each ended by a NUL; empty where absent. */
static void print_strings(tw_text *text, const twi_mlir_parts *parts) {
    const twi_mlir_element scalar = twi_element_scalar(&parts->element);
    twi_mlir_print(text, parts, parts->era.last);
    twi_text_append(text, "", 1);
    if (parts->map.nodes) {
        twi_affine_print(text, &parts->map);
    }
    twi_text_append(text, "", 1);
    twi_element_print(text, &parts->element, parts->era.last);
    twi_text_append(text, "", 1);
    twi_element_print(text, &scalar, parts->era.last);
    twi_text_append(text, "", 1);
}

static void point_to_strings(tw_mlir_info *info, const char *strings) {
    const char **fields[] = {&info->text, &info->map, &info->element_type,
                             &info->scalar_element_type};
    for (size_t i = 0; i < TWI_COUNT(fields); i++) {
        *fields[i] = *strings ? strings : NULL;
        strings += strlen(strings) + 1;
    }
}

tw_status twi_mlir_create(const tw_allocator *allocator, const twi_mlir_parts *parts,
                          tw_mlir_type **out, tw_error *error) {
    tw_text strings = twi_text_begin(allocator);
    print_strings(&strings, parts);
    tail room = {0};
    keep_parts(&room, *parts);
    tw_mlir_type *type =
        strings.failed ? NULL : twi_alloc(allocator, 1, sizeof *type + room.used + strings.length);
    if (type) {
        room = (tail){.base = (char *)(type + 1)};
        type->allocator = *allocator;
        type->parts = keep_parts(&room, *parts);
        type->info = answer_queries(&type->parts);
        point_to_strings(&type->info, memcpy(room.base + room.used, strings.data, strings.length));
        *out = type;
    }
    twi_text_discard(&strings);
    return type ? TW_OK : twi_out_of_memory(error);
}

void tw_mlir_type_free(tw_mlir_type *type) {
    if (type) {
        twi_free(&type->allocator, type);
    }
}

const tw_mlir_info *tw_mlir_query(const tw_mlir_type *type) {
    return &type->info;
}
