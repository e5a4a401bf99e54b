/* Reads the input as one type and as a dump. Whatever is printed must read back as itself. */
#include "tilewright/mlir.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds, const char *text, const char *other) {
    if (!holds) {
        fprintf(stderr, "%s\n%s\n", text, other);
        abort();
    }
}

static void read_back(const char *text) {
    tw_mlir_type *type;
    tw_error error = {0};
    const tw_status status = tw_mlir_parse(NULL, text, strlen(text), &type, &error);
    require(status == TW_OK || status == TW_ERROR_UNSUPPORTED, text, error.message);
    if (status == TW_OK) {
        const tw_mlir_info *info = tw_mlir_query(type);
        /* A text that mixes generations is spelled as the oldest of them. */
        require(strcmp(info->text, text) == 0 || info->first_generation < info->last_generation,
                text, info->text);
        tw_mlir_type_free(type);
    }
}

static void derive_from(const tw_mlir_type *type) {
    tw_mlir_request request = {.size = sizeof request};
    tw_mlir_type *derived;
    tw_spec *spec;
    tw_text *losses;
    if (tw_mlir_request_from_type(type, &request, NULL) == TW_OK &&
        tw_mlir_build(NULL, &request, NULL, &derived, NULL) == TW_OK) {
        read_back(tw_mlir_query(derived)->text);
        tw_mlir_type_free(derived);
    }
    if (tw_mlir_to_spec(NULL, type, NULL, &spec, &losses, NULL) == TW_OK) {
        tw_text_free(losses);
        if (tw_mlir_from_spec(NULL, spec, NULL, &derived, &losses, NULL) == TW_OK) {
            read_back(tw_mlir_query(derived)->text);
            tw_mlir_type_free(derived);
            tw_text_free(losses);
        }
        tw_spec_free(spec);
    }
}

static void use_type(const tw_mlir_type *type) {
    read_back(tw_mlir_query(type)->text);
    for (uint32_t generation = 0; generation <= TW_MLIR_CURRENT_GENERATION; generation++) {
        const tw_mlir_options options = {.size = sizeof options, .generation = generation};
        tw_text *text;
        if (tw_mlir_print(NULL, type, &options, &text, NULL) == TW_OK) {
            read_back(tw_text_data(text));
            tw_text_free(text);
        }
        if (tw_mlir_check(NULL, type, &options, &text, NULL) == TW_OK) {
            tw_text_free(text);
        }
    }
    derive_from(type);
}

static void use_dump(const tw_mlir_dump *dump) {
    for (tw_mlir_report_format format = TW_MLIR_REPORT_TEXT; format <= TW_MLIR_REPORT_SUMMARY;
         format++) {
        tw_text *report;
        tw_error error = {0};
        require(tw_mlir_dump_report(NULL, dump, format, &report, &error) == TW_OK, "no report",
                error.message);
        require(!strpbrk(tw_text_data(report), "\x1B\r\a"), "a control character",
                tw_text_data(report));
        tw_text_free(report);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    tw_mlir_type *type;
    tw_mlir_dump *dump;
    tw_error error;
    if (tw_mlir_parse(NULL, (const char *)data, size, &type, &error) == TW_OK) {
        use_type(type);
        tw_mlir_type_free(type);
    }
    if (tw_mlir_dump_parse(NULL, (const char *)data, size, "input", NULL, &dump, &error) == TW_OK) {
        use_dump(dump);
        tw_mlir_dump_free(dump);
    }
    return 0;
}
