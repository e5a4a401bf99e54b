#include "report/inspect_quantised.h"

#include "formats/checkpoint/model.h"
#include "formats/spec_text/json.h"

static void write_tensor(twi_json *json, const twi_logical_tensor *logical) {
    const tw_size2d block = logical->decoder.block;
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "name", logical->name);
    twi_json_shape(json, "shape", &logical->shape);
    twi_json_string(json, "scheme", logical->scheme);
    twi_json_uints(json, "block", (uint64_t[]){block.height, block.width}, 2);
    twi_json_begin_array(json, "parts");
    for (uint32_t i = 0; i < logical->part_count; i++) {
        twi_json_string(json, NULL, logical->parts[i]->name);
    }
    twi_json_end_array(json);
    twi_json_end_object(json);
}

static void put_tensor(tw_text *text, const twi_logical_tensor *logical) {
    const tw_size2d block = logical->decoder.block;
    twi_text_printf(text, "%-12s%-22s ", logical->scheme, twi_shape_label(&logical->shape).text);
    twi_text_put_terminal(text, logical->name, strlen(logical->name));
    twi_text_printf(text, ", with a scale%s for each %" PRIu64 "x%" PRIu64 "\n",
                    logical->decoder.zero_points.format ? " and a zero point" : "", block.height,
                    block.width);
}

static void describe(const twi_model *model, tw_text *text, twi_json *json) {
    const char *heading = "Quantised weights, as convert and export decode them:\n";
    for (size_t i = 0; i < model->tensor_count; i++) {
        const twi_logical_tensor *logical = &model->tensors[i];
        if (logical->scheme && json) {
            write_tensor(json, logical);
        } else if (logical->scheme) {
            twi_text_printf(text, "%s%s", *heading ? "\n" : "", heading);
            put_tensor(text, logical);
            heading = "";
        }
    }
}

tw_status twi_inspect_quantised(const tw_checkpoint *checkpoint, tw_text *text, twi_json *json,
                                tw_error *error) {
    twi_model model;
    tw_error refusal;
    const tw_status status = twi_model_create(checkpoint, (twi_model_options){0}, &model, &refusal);
    if (json) {
        twi_json_string(json, "refusal", status == TW_OK ? NULL : refusal.message);
        twi_json_begin_array(json, "quantised");
    }
    if (status == TW_OK) {
        describe(&model, text, json);
    } else if (!json) {
        twi_text_printf(text, "\nconvert and export would refuse it: %s\n", refusal.message);
    }
    if (json) {
        twi_json_end_array(json);
    }
    twi_model_free(&model);
    /* A fault of the machine says nothing about the checkpoint. */
    if (status == TW_ERROR_MEMORY || status == TW_ERROR_IO) {
        return twi_fail(error, status, "%s", refusal.message);
    }
    return TW_OK;
}
