/* Reading a spec from whichever kind of text holds it. */
#include "formats/spec_text/parse.h"

#include "base/dtype.h"
#include "base/sized.h"
#include "formats/spec_text/pasted.h"
#include "mlir/to_spec.h"
#include "mlir/type.h"
#include "spec/chip.h"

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
                                   .dtype = tw_dtype_nearest(all.dtype),
                                   .layout = all.layout,
                                   .tile = all.tile};
    return TW_OK;
}

bool twi_is_mlir(const char *text, size_t length) {
    twi_lexer lexer = twi_lexer_begin(twi_allocator(NULL), text, length);
    const char first = twi_peek(&lexer);
    return first == '#' || first == '!' ||
           (twi_accept_word(&lexer, "tensor") && twi_peek(&lexer) != '(');
}

tw_status twi_spec_of_mlir(tw_context *context, const tw_mlir_type *type,
                           const tw_spec_parse_options *given, tw_spec **spec, tw_error *error) {
    tw_spec_parse_options options;
    tw_tensor_layout defaults;
    TWI_TRY(read_options(given, &options, &defaults, error));
    tw_chip chip;
    TWI_TRY(twi_read_chip(&chip, options.chip, error));
    const twi_to_spec_options given_beside = {
        .chip = &chip, .shape = options.shape, .defaults = &defaults};
    return twi_mlir_to_spec(context, &type->parts, &given_beside, spec, error);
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
                           const tw_tensor_layout *defaults, twi_parsed_spec *parsed,
                           tw_error *error) {
    json_t *root;
    TWI_TRY(twi_json_parse(allocator, text, length, &root, error));
    const tw_status status = twi_parsed_spec_read(allocator, root, parsed, error);
    if (!parsed->has_dtype) {
        parsed->layout.dtype = defaults->dtype;
    }
    if (!twi_json_get(root, "layout")) {
        parsed->layout.layout = defaults->layout;
    }
    if (!twi_json_get(root, "tile") && defaults->tile.height) {
        parsed->layout.tile.height = defaults->tile.height;
        parsed->layout.tile.width = defaults->tile.width;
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

static tw_status read_text(const tw_allocator *allocator, const char *text, size_t length,
                           const tw_spec_parse_options *options, const tw_tensor_layout *defaults,
                           twi_parsed_spec *parsed, tw_error *error) {
    if (twi_has_pasted_config(text, length)) {
        parsed->layout = *defaults;
        TWI_TRY(twi_read_pasted(allocator, text, length, parsed, error));
        if (!parsed->has_shape && !options->shape) {
            return twi_invalid(error, "a MemoryConfig does not say the tensor's shape; give the "
                                      "shape with it, and the dtype if it is not bfloat16");
        }
        return TW_OK;
    }
    if (begins_as_json(text, length)) {
        return read_json(allocator, text, length, defaults, parsed, error);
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
    twi_parsed_spec parsed = {0};
    tw_status status;
    if (twi_is_mlir(text, length)) {
        status = parse_mlir(context, text, length, given, spec, error);
    } else {
        const tw_array data = {.size = sizeof data,
                               .shape = options.shape ? *options.shape : (tw_shape){0}};
        status =
            read_text(twi_allocator(context), text, length, &options, &defaults, &parsed, error);
        parsed.has_dtype = true;
        if (status == TW_OK) {
            status =
                twi_spec_from_parsed(context, &parsed, options.shape ? &data : NULL, spec, error);
        }
    }
    if (status == TW_OK && pad_value) {
        *pad_value = parsed.pad_value;
    }
    twi_parsed_spec_free(twi_allocator(context), &parsed);
    return status;
}
