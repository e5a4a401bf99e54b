#include "report/mlir_type.h"

#include "mlir/catalog.h"
#include "mlir/derive.h"
#include "report/describe.h"
#include "spec/words.h"

#include <stdio.h>

twi_shape_text twi_mlir_shape_label(const tw_shape *shape) {
    return shape->rank ? twi_dims_label(shape) : (twi_shape_text){"scalar"};
}

double twi_mlir_waste_fraction(const twi_mlir_cost *cost) {
    const uint64_t waste = twi_mlir_waste_bytes(cost);
    return waste ? (double)waste / ((double)waste + (double)cost->value_bytes) : 0;
}

static twi_label percent_label(double fraction) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.40s%%", twi_decimal_label(100 * fraction, 1).text);
    return label;
}

twi_label twi_mlir_waste_label(const twi_mlir_cost *cost) {
    return percent_label(twi_mlir_waste_fraction(cost));
}

twi_label twi_mlir_peak_label(const tw_mlir_dump *dump, const twi_mlir_function *function) {
    return percent_label((double)function->peak_bytes /
                         (double)twi_mlir_l1_capacity(&dump->target));
}

static const char *layout_name(const tw_mlir_info *info) {
    return twi_layout_words[info->layout];
}

void twi_mlir_put_placement(tw_text *text, const tw_mlir_info *info) {
    twi_text_printf(text, "%s, %s", layout_name(info), info->buffer);
    if (info->attribute == TW_MLIR_ND_LAYOUT) {
        twi_text_put(text, ", nd");
    } else if (strcmp(info->memory_layout, "none") != 0) {
        twi_text_printf(text, ", %s", info->memory_layout);
    }
    if (info->sharded || info->in_l1 || twi_shape_volume(&info->grid) != 1) {
        twi_text_printf(text, " %s", twi_dims_label(&info->grid).text);
    }
}

static void write_shape(twi_json *json, const char *key, const tw_shape *shape, bool exists) {
    if (exists) {
        twi_json_uints(json, key, shape->dims, shape->rank);
    } else {
        twi_json_null(json, key);
    }
}

static void write_count(twi_json *json, const char *key, uint64_t count, bool exists) {
    if (exists) {
        twi_json_uint(json, key, count);
    } else {
        twi_json_null(json, key);
    }
}

static void write_cores(twi_json *json, const tw_mlir_info *info) {
    twi_json_begin_array(json, "core_ranges");
    for (size_t i = 0; i < info->core_range_count; i++) {
        const tw_core_range range = info->cores[i];
        twi_json_uints(json, NULL, (uint64_t[]){range.x0, range.y0, range.x1, range.y1}, 4);
    }
    twi_json_end_array(json);
}

static void write_queries(twi_json *json, const tw_mlir_info *info) {
    const bool has_memref = info->element_type;
    write_shape(json, "shape", &info->shape, info->has_shape);
    twi_json_string(json, "dtype", info->dtype);
    twi_json_string(json, "layout", has_memref ? layout_name(info) : NULL);
    twi_json_string(json, "buffer", info->buffer);
    twi_json_string(json, "memory_layout", info->memory_layout);
    write_shape(json, "grid", &info->grid, has_memref);
    write_shape(json, "shard_shape", &info->shard_shape, has_memref || info->shard_shape.rank);
    write_shape(json, "scalar_shard_shape", &info->scalar_shard_shape,
                has_memref || info->scalar_shard_shape.rank);
    twi_json_string(json, "element_type", info->element_type);
    twi_json_string(json, "scalar_element_type", info->scalar_element_type);
    write_count(json, "element_bytes", info->element_bytes, has_memref);
    write_count(json, "shard_bytes", info->shard_bytes, has_memref);
    write_shape(json, "tiled_shape", &info->tiled_shape, info->tiled_shape.rank);
    write_shape(json, "strides", &info->strides, info->strides.rank);
    twi_json_string(json, "map", info->map);
    twi_json_string(json, "mesh", info->mesh);
    write_cores(json, info);
}

static void write_cost(twi_json *json, const twi_mlir_verdict *verdict) {
    const twi_mlir_cost *cost = &verdict->cost;
    write_count(json, "runtime_bytes", cost->runtime_bytes, cost->has_spec);
    write_count(json, "value_bytes", cost->value_bytes, cost->has_spec);
    write_count(json, "padding_bytes", cost->padding_bytes, cost->has_spec);
    write_count(json, "rounding_bytes", cost->rounding_bytes, cost->has_spec);
    twi_json_string(json, "no_spec", cost->has_spec ? NULL : verdict->no_spec.message);
}

void twi_mlir_write_members(twi_json *json, const twi_judged_type *judged) {
    const tw_mlir_info *info = &judged->type->info;
    const twi_mlir_parts *parts = &judged->type->parts;
    twi_json_string(json, "type", info->text);
    twi_json_string(json, "attribute", twi_mlir_attribute_names[info->attribute]);
    twi_json_uints(json, "generations", (uint64_t[]){info->first_generation, info->last_generation},
                   2);
    write_queries(json, info);
    if (info->attribute == TW_MLIR_LAYOUT && info->has_shape) {
        twi_json_bool(json, "consistent", twi_mlir_is_consistent(parts, (twi_mlir_builder){0}));
    } else {
        twi_json_null(json, "consistent");
    }
    write_cost(json, &judged->verdict);
    twi_json_begin_array(json, "findings");
    for (size_t i = 0; i < judged->verdict.finding_count; i++) {
        twi_json_begin_object(json, NULL);
        twi_json_string(json, "rule", judged->verdict.findings[i].rule);
        twi_json_string(json, "message", judged->verdict.findings[i].message);
        twi_json_end_object(json);
    }
    twi_json_end_array(json);
}

tw_status twi_mlir_each_type(tw_context *context, const tw_mlir_dump *dump, twi_type_visitor visit,
                             void *user, tw_error *error) {
    for (size_t i = 0; i < dump->type_count; i++) {
        twi_mlir_parts parts;
        twi_mlir_storage storage;
        twi_judged_type judged;
        tw_mlir_type *type;
        TWI_TRY(twi_mlir_entry_parts(dump->types[i], &parts, &storage, error));
        TWI_TRY(twi_mlir_judge(context, &parts, &dump->target, &judged.verdict, error));
        TWI_TRY(twi_mlir_create(twi_allocator(context), &parts, &type, error));
        judged.type = type;
        const tw_status status = visit(user, dump->types[i], &judged, error);
        tw_mlir_type_free(type);
        TWI_TRY(status);
    }
    return TW_OK;
}

void twi_mlir_put_summary(tw_text *text, const tw_mlir_dump *dump) {
    const tw_chip *chip = &dump->target.chip;
    const char *source = dump->states_chip             ? "the dump's"
                         : dump->target.chip_was_given ? "the given"
                                                       : "the default";
    twi_text_printf(text, "%s tensor type%s and %s finding%s. The syntax %s %s.\n",
                    twi_count_label(dump->type_count).text, twi_plural(dump->type_count),
                    twi_count_label(dump->finding_count).text, twi_plural(dump->finding_count),
                    twi_era_is_empty(dump->era) ? "mixes" : "fits", twi_era_label(dump->era).text);
    twi_text_printf(text,
                    "Figures are for %s chip: %" PRIu32 " rows of %" PRIu32
                    " cores with %s bytes of L1 "
                    "each%s, and %" PRIu32 " DRAM banks.\n",
                    source, chip->grid_y, chip->grid_x,
                    twi_count_label(twi_mlir_l1_capacity(&dump->target)).text,
                    dump->target.l1_reserved ? " for tensors" : "", chip->dram_banks);
    if (dump->excused_count) {
        twi_text_printf(
            text,
            "%s %s right only for an older compiler: a newer one's rule %s fails at line %" PRIu64
            ". Name the generation to be strict.\n",
            twi_count_label(dump->excused_count).text,
            dump->excused_count == 1 ? "layout is" : "layouts are", dump->first_excused_rule,
            dump->first_excused_line);
    }
}
