/* Putting an explanation or a picture together. */
#include "report/explain.h"

#include "formats/spec_text/parse.h"
#include "report/describe.h"
#include "report/mlir_explain.h"

/* More than the DRAM of any chip holds in 32x32 tiles of bfloat16. */
#define MAX_LISTED_SLOTS (UINT64_C(1) << 24)

static tw_status study(twi_subject *subject, const tw_spec *spec, const tw_explain_options *given,
                       tw_error *error) {
    tw_explain_options *options = &subject->options;
    TWI_TRY(twi_read_sized(options, sizeof *options, given, "tw_explain_options", error));
    TWI_TRY(twi_place(&subject->placement, spec, options->chip, error));
    subject->location = (tw_location){.size = sizeof subject->location};
    return options->at ? tw_locate(spec, options->chip, options->at, &subject->location, error)
                       : TW_OK;
}

static tw_status check_page_lists(const twi_subject *subject, tw_error *error) {
    const tw_footprint *footprint = &subject->placement.footprint;
    const uint64_t slots = twi_mul(footprint->bank_count, footprint->slot_count);
    if (subject->options.pages && slots > MAX_LISTED_SLOTS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the page lists would have %s entries, and the limit is %s; locate single "
                        "elements instead",
                        twi_count_label(slots).text, twi_count_label(MAX_LISTED_SLOTS).text);
    }
    return TW_OK;
}

/* In the next two, either the subject or the type may be NULL. */
static tw_status write_json(tw_context *context, const twi_subject *subject,
                            const tw_mlir_type *type, const char *notes, const tw_chip *chip,
                            tw_text *text, tw_error *error) {
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    if (subject) {
        twi_explain_json(&json, subject);
        TWI_TRY(twi_spec_as_mlir_json(context, subject->placement.spec, chip, &json, error));
    }
    if (type) {
        TWI_TRY(twi_mlir_explain_json(context, type, chip, &json, error));
    }
    twi_json_lines(&json, "notes", notes);
    twi_json_end_object(&json);
    twi_text_put(text, "\n");
    return TW_OK;
}

static tw_status write_text(tw_context *context, const twi_subject *subject,
                            const tw_mlir_type *type, const char *notes, const tw_chip *chip,
                            tw_text *text, tw_error *error) {
    twi_put_labelled_lines(text, "note", notes);
    twi_text_put(text, *notes ? "\n" : "");
    if (subject) {
        twi_explain_facts(text, subject);
        twi_text_put(text, "\n");
        twi_draw_text(text, subject);
        twi_text_put(text, "\n");
        if (subject->options.pages) {
            twi_explain_pages(text, subject);
            twi_text_put(text, "\n");
        }
        if (!type) {
            return twi_spec_as_mlir_text(context, subject->placement.spec, chip, text, error);
        }
    }
    return type ? twi_mlir_explain_text(context, type, chip, text, error) : TW_OK;
}

static tw_status explain(tw_context *context, const tw_spec *spec, const tw_mlir_type *type,
                         const char *notes, const tw_explain_options *given, tw_text **report,
                         tw_error *error) {
    tw_explain_options options;
    twi_subject subject;
    TWI_TRY(twi_read_sized(&options, sizeof options, given, "tw_explain_options", error));
    if (spec) {
        TWI_TRY(study(&subject, spec, &options, error));
        TWI_TRY(check_page_lists(&subject, error));
    }
    tw_text text = twi_text_begin(twi_allocator(context));
    const tw_status status = (options.json ? write_json : write_text)(
        context, spec ? &subject : NULL, type, notes, options.chip, &text, error);
    if (status != TW_OK) {
        twi_text_discard(&text);
        return status;
    }
    return twi_text_finish(&text, report, error);
}

tw_status tw_explain(tw_context *context, const tw_spec *spec, const tw_explain_options *options,
                     tw_text **report, tw_error *error) {
    return explain(context, spec, NULL, "", options, report, error);
}

/* A tensor type stands by itself, unless what is asked for, or given beside it, needs a spec. */
static bool can_do_without_spec(const tw_mlir_type *type,
                                const tw_spec_parse_options *parse_options,
                                const tw_explain_options *options) {
    const tw_mlir_info *info = tw_mlir_query(type);
    if (options->at) {
        return false;
    }
    return !parse_options->shape ||
           (info->has_shape && twi_shape_equal(parse_options->shape, &info->shape));
}

tw_status tw_explain_text(tw_context *context, const char *text, size_t length,
                          const tw_spec_parse_options *given_parse_options,
                          const tw_explain_options *given_options, tw_text **report,
                          tw_error *error) {
    tw_spec_parse_options parse;
    tw_explain_options options;
    TWI_TRY(
        twi_read_sized(&parse, sizeof parse, given_parse_options, "tw_spec_parse_options", error));
    TWI_TRY(twi_read_sized(&options, sizeof options, given_options, "tw_explain_options", error));
    parse.chip = parse.chip ? parse.chip : options.chip;
    tw_text notes = twi_text_begin(twi_allocator(context));
    tw_mlir_type *type = NULL;
    tw_spec *spec = NULL;
    double pad_value;
    tw_status status = twi_parse_spec_text(context, (twi_slice){text, length}, &parse, &notes,
                                           &type, &spec, &pad_value, error);
    if (status == TW_OK ||
        (type && status != TW_ERROR_MEMORY && can_do_without_spec(type, &parse, &options))) {
        status = notes.failed
                     ? twi_out_of_memory(error)
                     : explain(context, spec, type, tw_text_data(&notes), &options, report, error);
    }
    twi_text_discard(&notes);
    tw_spec_free(spec);
    tw_mlir_type_free(type);
    return status;
}

tw_status tw_draw(tw_context *context, const tw_spec *spec, tw_format format,
                  const tw_explain_options *options, tw_text **picture, tw_error *error) {
    if (format != TW_FORMAT_TEXT && format != TW_FORMAT_SVG) {
        return twi_invalid(error, "a picture is text or SVG, not format %d", (int)format);
    }
    twi_subject subject;
    TWI_TRY(study(&subject, spec, options, error));
    tw_text text = twi_text_begin(twi_allocator(context));
    (format == TW_FORMAT_SVG ? twi_draw_svg : twi_draw_text)(&text, &subject);
    return twi_text_finish(&text, picture, error);
}
