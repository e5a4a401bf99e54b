#include "report/mlir_explain.h"

#include "report/describe.h"
#include "report/mlir_type.h"

/* `losses` stays NULL where there is no spec. */
static tw_status study(tw_context *context, const tw_chip *chip, twi_judged_type *judged,
                       tw_text **losses, tw_error *error) {
    const tw_mlir_options options = {.size = sizeof options, .chip = chip};
    twi_mlir_target target;
    TWI_TRY(twi_mlir_read_target(&options, &target, error));
    TWI_TRY(twi_mlir_judge(context, &judged->type->parts, &target, &judged->verdict, error));
    if (judged->verdict.cost.has_spec) {
        tw_spec *spec;
        TWI_TRY(tw_mlir_to_spec(context, judged->type, chip, &spec, losses, error));
        tw_spec_free(spec);
    }
    return TW_OK;
}

static const char *lines_of(const tw_text *text) {
    return text ? tw_text_data(text) : "";
}

static void put_label(tw_text *text, const char *label) {
    twi_text_printf(text, "%-11s", label);
}

static void put_line(tw_text *text, const char *label, const char *value) {
    if (value) {
        put_label(text, label);
        twi_text_printf(text, "%s\n", value);
    }
}

tw_status twi_mlir_explain_json(tw_context *context, const tw_mlir_type *type, const tw_chip *chip,
                                twi_json *json, tw_error *error) {
    twi_judged_type judged = {.type = type};
    tw_text *losses = NULL;
    TWI_TRY(study(context, chip, &judged, &losses, error));
    twi_json_begin_object(json, "mlir");
    twi_mlir_write_members(json, &judged);
    twi_json_lines(json, "spec_losses", lines_of(losses));
    twi_json_end_object(json);
    tw_text_free(losses);
    return TW_OK;
}

static void put_memref(tw_text *text, const tw_mlir_info *info) {
    put_label(text, "element");
    twi_text_printf(text, "%s: %s, %s B\n", info->element_type, info->dtype,
                    twi_count_label(info->element_bytes).text);
    put_label(text, "placement");
    twi_mlir_put_placement(text, info);
    twi_text_put(text, "\n");
    put_label(text, "memref");
    if (info->layout == TW_LAYOUT_TILE) {
        twi_text_printf(text, "%s tiles, ", twi_mlir_shape_label(&info->shard_shape).text);
    }
    twi_text_printf(text, "%s scalars, %s B\n",
                    twi_mlir_shape_label(&info->scalar_shard_shape).text,
                    twi_count_label(info->shard_bytes).text);
}

tw_status twi_mlir_explain_text(tw_context *context, const tw_mlir_type *type, const tw_chip *chip,
                                tw_text *text, tw_error *error) {
    twi_judged_type judged = {.type = type};
    const twi_mlir_verdict *verdict = &judged.verdict;
    tw_text *losses = NULL;
    TWI_TRY(study(context, chip, &judged, &losses, error));
    put_line(text, "mlir", type->info.text);
    put_line(text, "syntax", twi_era_label(type->parts.era).text);
    if (type->info.element_type) {
        put_memref(text, &type->info);
    }
    if (type->info.has_shape && !verdict->cost.has_spec) {
        put_line(text, "no spec", verdict->no_spec.message);
    }
    twi_put_labelled_lines(text, "spec loses", lines_of(losses));
    for (size_t i = 0; i < verdict->finding_count; i++) {
        put_label(text, "finding");
        twi_text_printf(text, "%s [%s]\n", verdict->findings[i].message, verdict->findings[i].rule);
    }
    tw_text_free(losses);
    return TW_OK;
}

/* A spec past one of the limits has no type, but a refusal. */
typedef struct rendition {
    tw_mlir_type *type;
    tw_text *losses;
    tw_error refusal;
} rendition;

static tw_status render(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                        rendition *out, tw_error *error) {
    *out = (rendition){0};
    const tw_status status =
        tw_mlir_from_spec(context, spec, chip, &out->type, &out->losses, &out->refusal);
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

static void release(rendition *rendered) {
    tw_mlir_type_free(rendered->type);
    tw_text_free(rendered->losses);
}

tw_status twi_spec_as_mlir_json(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                twi_json *json, tw_error *error) {
    rendition rendered;
    TWI_TRY(render(context, spec, chip, &rendered, error));
    twi_json_string(json, "mlir_type", rendered.type ? rendered.type->info.text : NULL);
    twi_json_lines(json, "mlir_losses", lines_of(rendered.losses));
    release(&rendered);
    return TW_OK;
}

tw_status twi_spec_as_mlir_text(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                                tw_text *text, tw_error *error) {
    rendition rendered;
    TWI_TRY(render(context, spec, chip, &rendered, error));
    if (rendered.type) {
        put_line(text, "mlir", rendered.type->info.text);
        twi_put_labelled_lines(text, "it loses", lines_of(rendered.losses));
    } else {
        put_line(text, "no mlir", rendered.refusal.message);
    }
    release(&rendered);
    return TW_OK;
}
