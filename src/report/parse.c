/* Reading a spec from whichever kind of text holds it. */
#include "report/parse.h"

#include "base/dtype.h"
#include "formats/spec_text/pasted.h"
#include "report/mlir_explain.h"

#include <string.h>

static tw_status read_options(const tw_spec_parse_options *given, tw_spec_parse_options *options,
                              tw_tensor_layout *defaults, tw_error *error) {
    tw_tensor_layout all;
    TWI_TRY(twi_read_sized(options, sizeof *options, given, "tw_spec_parse_options", error));
    TWI_TRY(twi_read_sized(&all, sizeof all, options->defaults, "tw_tensor_layout", error));
    if (!twi_is_dtype(all.dtype)) {
        return twi_invalid(error, "%d is not a dtype", (int)all.dtype);
    }
    *defaults = (tw_tensor_layout){.size = sizeof *defaults,
                                   .dtype = twi_nearest_ttnn_dtype(all.dtype),
                                   .layout = all.layout,
                                   .tile = all.tile};
    return TW_OK;
}

tw_status twi_spec_of_mlir(tw_context *context, const tw_mlir_type *type,
                           const tw_spec_parse_options *given, tw_spec **spec, tw_error *error) {
    tw_spec_parse_options options;
    tw_tensor_layout defaults;
    TWI_TRY(read_options(given, &options, &defaults, error));
    return twi_mlir_spec(context, type, options.shape, &defaults, options.chip, spec, error);
}

static tw_status parse_mlir(tw_context *context, const char *text, size_t length,
                            const tw_spec_parse_options *options, tw_spec **spec, tw_error *error) {
    tw_mlir_type *type;
    TWI_TRY(tw_mlir_parse(context, text, length, &type, error));
    const tw_status status = twi_spec_of_mlir(context, type, options, spec, error);
    tw_mlir_type_free(type);
    return status;
}

static tw_status read_json(const tw_allocator *allocator, const char *text, size_t length,
                           const tw_tensor_layout *defaults, twi_spec_draft *draft,
                           tw_error *error) {
    json_t *root;
    TWI_TRY(twi_json_parse(allocator, text, length, &root, error));
    const tw_status status = twi_spec_draft_read(allocator, root, draft, error);
    if (!draft->has_dtype) {
        draft->layout.dtype = defaults->dtype;
    }
    if (!twi_json_get(root, "layout")) {
        draft->layout.layout = defaults->layout;
    }
    if (!twi_json_get(root, "tile") && defaults->tile.height) {
        draft->layout.tile.height = defaults->tile.height;
        draft->layout.tile.width = defaults->tile.width;
    }
    json_decref(root);
    return status;
}

static bool begins_as_json(const char *text, size_t length) {
    size_t at = 0;
    while (at < length && text[at] && strchr("\xEF\xBB\xBF \t\r\n", text[at])) {
        at++;
    }
    return at < length && text[at] == '{';
}

static tw_status read_draft(const tw_allocator *allocator, const char *text, size_t length,
                            const tw_spec_parse_options *options, const tw_tensor_layout *defaults,
                            twi_spec_draft *draft, tw_error *error) {
    if (twi_has_pasted_config(text, length)) {
        draft->layout = *defaults;
        TWI_TRY(twi_read_pasted(allocator, text, length, draft, error));
        if (!draft->has_shape && !options->shape) {
            return twi_invalid(error, "a MemoryConfig does not say the tensor's shape; give the "
                                      "shape with it, and the dtype if it is not bfloat16");
        }
        return TW_OK;
    }
    if (begins_as_json(text, length)) {
        return read_json(allocator, text, length, defaults, draft, error);
    }
    if (length == 0) {
        return twi_fail(error, TW_ERROR_FORMAT, "the spec is empty");
    }
    if (memchr(text, '\0', length)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "this is binary data or UTF-16; a spec must be UTF-8 text, or a file whose "
                        "name ends in .tensorbin");
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "\"%.*s\" is no spec: expected a JSON object, a MemoryConfig(...) or "
                    "TensorSpec(...) as TT-NN prints it, or an MLIR tensor<...>",
                    length < 60 ? (int)length : 60, text);
}

tw_status tw_spec_parse(tw_context *context, const char *text, size_t length,
                        const tw_spec_parse_options *given, tw_spec **spec, double *pad_value,
                        tw_error *error) {
    tw_spec_parse_options options;
    tw_tensor_layout defaults;
    TWI_TRY(read_options(given, &options, &defaults, error));
    twi_spec_draft draft = {0};
    tw_status status;
    if (twi_is_mlir(text, length)) {
        status = parse_mlir(context, text, length, given, spec, error);
    } else {
        const tw_array data = {.size = sizeof data,
                               .shape = options.shape ? *options.shape : (tw_shape){0}};
        status =
            read_draft(twi_allocator(context), text, length, &options, &defaults, &draft, error);
        draft.has_dtype = true;
        if (status == TW_OK) {
            status =
                twi_spec_from_draft(context, &draft, options.shape ? &data : NULL, spec, error);
        }
    }
    if (status == TW_OK && pad_value) {
        *pad_value = draft.pad_value;
    }
    twi_spec_draft_free(twi_allocator(context), &draft);
    return status;
}
