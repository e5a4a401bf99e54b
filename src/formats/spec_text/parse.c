#include "formats/spec_text/parse.h"

#include "base/dtype.h"
#include "formats/spec_text/pasted.h"
#include "mlir/single.h"
#include "mlir/to_spec.h"
#include "spec/chip.h"
#include "spec/spec.h"

typedef struct parser {
    tw_context *context;
    twi_slice text;
    const tw_spec_parse_options *options;
    tw_tensor_layout defaults;
    tw_text *notes;
} parser;

static tw_status read_defaults(const tw_tensor_layout *given, tw_tensor_layout *defaults,
                               tw_error *error) {
    tw_tensor_layout all;
    TWI_TRY(twi_read_sized(&all, sizeof all, given, "tw_tensor_layout", error));
    if (!twi_is_dtype(all.dtype)) {
        return twi_invalid(error, "%d is not a dtype", (int)all.dtype);
    }
    *defaults = (tw_tensor_layout){.size = sizeof *defaults,
                                   .dtype = tw_dtype_nearest(all.dtype),
                                   .layout = all.layout,
                                   .tile = all.tile};
    return TW_OK;
}

static void note_choice(const parser *p, const char *taken) {
    const twi_lexer lexer = twi_lexer_begin(twi_allocator(NULL), p->text.start, p->text.length);
    twi_line_counter lines = twi_line_counter_begin(&lexer);
    const twi_position position = twi_position_of(&lines, taken);
    twi_text_printf(p->notes,
                    "the text holds more than one layout; this is the one at line %" PRIu64
                    ", column %" PRIu64 "\n",
                    position.line, position.column);
}

static tw_status parse_mlir(const parser *p, bool has_config, tw_mlir_type **type, tw_spec **spec,
                            tw_error *error) {
    twi_mlir_choice choice;
    TWI_TRY(twi_mlir_parse_first(p->context, p->text, type, &choice, error));
    if (choice.has_others || has_config) {
        note_choice(p, choice.start);
    }
    tw_chip chip;
    TWI_TRY(twi_read_chip(&chip, p->options->chip, error));
    const twi_to_spec_options options = {
        .chip = &chip, .shape = p->options->shape, .defaults = &p->defaults};
    return twi_mlir_to_spec(p->context, &(*type)->parts, &options, spec, error);
}

static tw_status create(const parser *p, twi_parsed_spec *parsed, tw_spec **spec, tw_error *error) {
    const tw_shape *shape = p->options->shape;
    const tw_array data = {.size = sizeof data, .shape = shape ? *shape : (tw_shape){0}};
    parsed->has_dtype = true;
    return twi_spec_from_parsed(p->context, parsed, shape ? &data : NULL, spec, error);
}

static tw_status parse_json(const parser *p, tw_spec **spec, double *pad_value, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(p->context);
    json_t *root;
    TWI_TRY(twi_json_parse(allocator, p->text.start, p->text.length, &root, error));
    twi_parsed_spec parsed;
    tw_status status = twi_parsed_spec_read(allocator, root, &parsed, error);
    if (!parsed.has_dtype) {
        parsed.layout.dtype = p->defaults.dtype;
    }
    if (!twi_json_get(root, "layout")) {
        parsed.layout.layout = p->defaults.layout;
    }
    if (!twi_json_get(root, "tile") && p->defaults.tile.height) {
        parsed.layout.tile.height = p->defaults.tile.height;
        parsed.layout.tile.width = p->defaults.tile.width;
    }
    if (status == TW_OK) {
        status = create(p, &parsed, spec, error);
    }
    *pad_value = parsed.pad_value;
    twi_parsed_spec_free(allocator, &parsed);
    json_decref(root);
    return status;
}

/* A 2-D shard spec does not say how it cuts the tensor, so the shapes have to. */
static tw_status create_from_shards(const parser *p, twi_parsed_spec *parsed, tw_spec **spec,
                                    tw_error *error) {
    tw_memory_config *memory = &parsed->memory;
    if (memory->layout == TW_ND_SHARDED) {
        twi_text_put(p->notes, "an NdShardSpec does not name its buffer; this is for L1\n");
        return create(p, parsed, spec, error);
    }
    tw_status status = TW_ERROR_INVALID;
    tw_error first;
    for (int layout = TW_HEIGHT_SHARDED; layout <= TW_BLOCK_SHARDED && status == TW_ERROR_INVALID;
         layout++) {
        memory->layout = (tw_memory_layout)layout;
        status = create(p, parsed, spec, error);
        if (error && layout == TW_HEIGHT_SHARDED) {
            first = *error;
        }
    }
    if (status == TW_OK) {
        twi_text_printf(p->notes,
                        "a ShardSpec names neither its memory layout nor its buffer; this is %s "
                        "sharding in L1\n",
                        twi_memory_layout_words[memory->layout]);
    } else if (status == TW_ERROR_INVALID && error) {
        const bool spans_width =
            twi_dim_from_end(&memory->shard_shape, 1) >= twi_dim_from_end(p->options->shape, 1);
        *error = spans_width ? first : *error;
        twi_error_prepend(error, "no memory layout suits this ShardSpec and shape: ");
    }
    return status;
}

/* A tensor's ND config also carries the 2-D form that it had on that tensor. TT-NN keeps that form
 * when the config is used again, and holds the new shape to it. */
static tw_status check_2d_form(const parser *p, twi_parsed_spec parsed,
                               const tw_memory_config *form, tw_error *error) {
    tw_spec *spec = NULL;
    parsed.layout.memory = form;
    const tw_status status = create(p, &parsed, &spec, error);
    tw_spec_free(spec);
    if (status == TW_ERROR_INVALID) {
        twi_error_prepend(error, "TT-NN also checks this ND config's 2-D shard_spec: ");
    }
    return status;
}

static tw_status create_from_pasted(const parser *p, twi_pasted_kind kind, twi_parsed_spec *parsed,
                                    const tw_memory_config *also, tw_spec **spec, tw_error *error) {
    const bool is_shard_spec = kind == TWI_PASTED_SHARD_SPEC;
    if (!p->options->shape && (is_shard_spec || !parsed->has_shape)) {
        return twi_invalid(error,
                           "a %s does not say the tensor's shape; give the shape with it, and the "
                           "dtype if it is not bfloat16",
                           is_shard_spec ? "shard spec" : "MemoryConfig");
    }
    if (also->layout != TW_INTERLEAVED) {
        TWI_TRY(check_2d_form(p, *parsed, also, error));
    }
    return (is_shard_spec ? create_from_shards : create)(p, parsed, spec, error);
}

static tw_status parse_pasted(const parser *p, const twi_pasted *pasted, tw_spec **spec,
                              tw_error *error) {
    const tw_allocator *allocator = twi_allocator(p->context);
    twi_parsed_spec parsed = {.layout = p->defaults};
    tw_memory_config also;
    tw_status status = twi_read_pasted(allocator, pasted, &parsed, &also, error);
    if (status == TW_OK) {
        status = create_from_pasted(p, pasted->kind, &parsed, &also, spec, error);
    }
    if (status != TW_OK && status != TW_ERROR_MEMORY && pasted->has_others) {
        twi_error_append(error, "; the text holds other configs too, which were not tried");
    }
    twi_parsed_spec_free(allocator, &parsed);
    twi_free(allocator, (void *)also.grid);
    return status;
}

static tw_status refuse(twi_slice text, tw_error *error) {
    text = twi_slice_trim(text);
    if (text.length == 0) {
        return twi_fail(error, TW_ERROR_FORMAT, "the spec is empty");
    }
    if (memchr(text.start, '\0', text.length)) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "this is binary data or UTF-16; a spec must be UTF-8 text, or a file whose "
                        "name ends in .tensorbin");
    }
    const twi_slice line =
        twi_slice_between(text.start, twi_line_end(text.start, twi_slice_end(text)));
    return twi_fail(
        error, TW_ERROR_FORMAT,
        "the text that begins \"%.*s\" is no spec: expected a JSON object with nothing around it, "
        "a MemoryConfig, ShardSpec or TensorSpec as TT-NN prints it, or an MLIR tensor<...>",
        (int)twi_min(line.length, 60), line.start);
}

static bool begins_as_json(twi_slice text) {
    twi_slice_take(&text, TWI_BYTE_ORDER_MARK);
    return twi_slice_starts(twi_slice_trim(text), "{");
}

tw_status twi_parse_spec_text(tw_context *context, twi_slice text,
                              const tw_spec_parse_options *options, tw_text *notes,
                              tw_mlir_type **type, tw_spec **spec, double *pad_value,
                              tw_error *error) {
    text.start = text.length ? text.start : "";
    parser p = {.context = context, .text = text, .options = options, .notes = notes};
    TWI_TRY(read_defaults(options->defaults, &p.defaults, error));
    *pad_value = 0;
    twi_pasted pasted;
    const bool has_config = twi_find_pasted(text, &pasted);
    const bool has_mlir = twi_holds_mlir(text), begins_as_mlir = twi_begins_as_mlir(text);
    if (has_config && !(has_mlir && begins_as_mlir)) {
        if (pasted.has_others || has_mlir) {
            note_choice(&p, pasted.text.start);
        }
        return parse_pasted(&p, &pasted, spec, error);
    }
    if (begins_as_json(text)) {
        return parse_json(&p, spec, pad_value, error);
    }
    return has_mlir || begins_as_mlir ? parse_mlir(&p, has_config, type, spec, error)
                                      : refuse(text, error);
}

tw_status tw_spec_parse(tw_context *context, const char *text, size_t length,
                        const tw_spec_parse_options *given, tw_spec **spec, double *pad_value,
                        tw_error *error) {
    tw_spec_parse_options options;
    TWI_TRY(twi_read_sized(&options, sizeof options, given, "tw_spec_parse_options", error));
    tw_text notes = twi_text_begin(twi_allocator(context));
    tw_mlir_type *type = NULL;
    tw_spec *made = NULL;
    double pad;
    tw_status status = twi_parse_spec_text(context, (twi_slice){text, length}, &options, &notes,
                                           &type, &made, &pad, error);
    if (status == TW_OK && options.notes) {
        status = twi_text_finish(&notes, options.notes, error);
    }
    twi_text_discard(&notes);
    tw_mlir_type_free(type);
    if (status != TW_OK) {
        tw_spec_free(made);
        return status;
    }
    *spec = made;
    if (pad_value) {
        *pad_value = pad;
    }
    return TW_OK;
}
