#include "cache/manifest/outline.h"

#include "base/arith.h"
#include "base/json_writer.h"

#define DETAIL "outline"

/* Each tensor is [dtype, shape], or if it is quantised, ["bfloat16", shape, scheme]. */
void twi_put_outline_line(tw_text *text, uint64_t conversion, const twi_model *model) {
    tw_text value = twi_text_begin(&text->allocator);
    twi_text_put(&value, "{\"config\": ");
    twi_put_json_value(&value, model->config ? model->config : json_null());
    twi_json json = {.text = &value, .needs_comma = true};
    twi_json_begin_object(&json, "tensors");
    for (const twi_logical_tensor *tensor = model->tensors;
         tensor < model->tensors + model->tensor_count; tensor++) {
        twi_json_begin_array(&json, tensor->name);
        twi_json_string(&json, NULL,
                        tensor->scheme ? "bfloat16" : twi_stored_dtype_name(tensor->parts[0]));
        twi_json_uints(&json, NULL, tensor->shape.dims, tensor->shape.rank);
        if (tensor->scheme) {
            twi_json_string(&json, NULL, tensor->scheme);
        }
        twi_json_end_array(&json);
    }
    twi_json_end_object(&json);
    twi_json_end_object(&json);
    twi_put_detail_line(text, conversion, DETAIL, &value);
    twi_text_discard(&value);
}

tw_status twi_read_outline(const twi_manifest *manifest, uint64_t conversion, json_t **outline,
                           tw_error *error) {
    const twi_record *record = twi_manifest_detail(manifest, conversion, DETAIL);
    json_t *line = NULL;
    *outline = NULL;
    if (record) {
        TWI_TRY(twi_parse_line(manifest->allocator, record, &line, error));
    }
    *outline = json_incref(json_object_get(line, "value"));
    json_decref(line);
    return TW_OK;
}

static tw_status add_tensor(tw_checkpoint *checkpoint, const char *name, const json_t *entry,
                            tw_error *error) {
    twi_stored_tensor *tensor = twi_checkpoint_add(checkpoint, name, strlen(name));
    if (!tensor) {
        return twi_out_of_memory(error);
    }
    twi_source *source = &tensor->source;
    TWI_TRY(twi_json_read_shape(json_array_get(entry, 1), name, &tensor->shape, error));
    if (twi_json_read_dtype(json_array_get(entry, 0), name, &source->dtype, NULL) != TW_OK ||
        tw_dtype_bytes(source->dtype) == 0) {
        tensor->unsupported_dtype = "of another kind";
        source->dtype = TW_UINT8;
    }
    source->bytes = twi_mul(twi_shape_volume(&tensor->shape), tw_dtype_bytes(source->dtype));
    if (source->bytes > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the manifest gives %s the shape %s, which is too large", name,
                        twi_shape_label(&tensor->shape).text);
    }
    return TW_OK;
}

static tw_status fill_checkpoint(tw_checkpoint *checkpoint, const json_t *outline,
                                 tw_error *error) {
    static const char path[] = "the manifest's outline";
    checkpoint->is_outline = true;
    checkpoint->outline_config = json_incref(twi_json_get(outline, "config"));
    checkpoint->path = twi_duplicate_string(&checkpoint->allocator, path, strlen(path));
    if (!checkpoint->path) {
        return twi_out_of_memory(error);
    }
    const char *name;
    const json_t *entry;
    json_object_foreach(twi_json_get(outline, "tensors"), name, entry) {
        TWI_TRY(add_tensor(checkpoint, name, entry, error));
    }
    return twi_checkpoint_sort(checkpoint, error);
}

tw_status twi_outline_open(const twi_manifest *manifest, uint64_t conversion,
                           tw_checkpoint **outline, tw_error *error) {
    json_t *json;
    *outline = NULL;
    TWI_TRY(twi_read_outline(manifest, conversion, &json, error));
    if (!json) {
        return TW_OK;
    }
    tw_checkpoint *made = twi_alloc(manifest->allocator, 1, sizeof *made);
    if (made) {
        made->allocator = *manifest->allocator;
    }
    const tw_status status = made ? fill_checkpoint(made, json, error) : twi_out_of_memory(error);
    json_decref(json);
    if (status != TW_OK) {
        tw_checkpoint_free(made);
        return status;
    }
    *outline = made;
    return TW_OK;
}
