/* Recognising and decoding quantised weights. An export must open, and a cache must verify.
 *
 * The first line of the input is config.json, unless it is empty. Each other line is a tensor:
 *
 *     NAME DTYPE DIM... [= VALUE...]
 *
 * The safetensors file is built from those, so that a change to a shape does not spoil its offsets.
 * The values are its first elements, as integers, and the input's own bytes are the rest. */
#include "cache_target.h"
#include "tilewright/export.h"
#include "tilewright/files.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_TEXT = 4096, MOST_HEADER = 16 * MOST_TEXT, MOST_DATA = 1 << 15 };

typedef struct safetensors {
    char header[MOST_HEADER];
    uint8_t data[MOST_DATA];
    size_t header_bytes, data_bytes;
} safetensors;

__attribute__((format(printf, 2, 3))) static void put(safetensors *file, const char *format, ...) {
    const size_t room = MOST_HEADER - file->header_bytes;
    va_list arguments;
    va_start(arguments, format);
    const size_t length =
        (size_t)vsnprintf(file->header + file->header_bytes, room, format, arguments);
    va_end(arguments);
    file->header_bytes += length < room ? length : 0;
}

/* Each of safetensors' words but BOOL has its width as its first number. */
static uint64_t bits_of(const char *dtype) {
    const uint64_t bits = strtoull(dtype + strcspn(dtype, "123456789"), NULL, 10);
    return bits == 0 || bits > 64 ? 8 : bits;
}

static void add_tensor(safetensors *file, char *line) {
    char *rest;
    const char *name = strtok_r(line, " ", &rest);
    const char *dtype = strtok_r(NULL, " ", &rest);
    if (!dtype) {
        return;
    }
    put(file, "%s\"%s\":{\"dtype\":\"%s\",\"shape\":[", file->header_bytes > 1 ? "," : "", name,
        dtype);
    uint64_t bits = bits_of(dtype);
    const char *word;
    for (const char *comma = ""; (word = strtok_r(NULL, " ", &rest)) && *word != '='; comma = ",") {
        bits *= strtoull(word, NULL, 10);
        put(file, "%s%s", comma, word);
    }
    const size_t start = file->data_bytes;
    file->data_bytes += bits / 8 <= MOST_DATA - start ? bits / 8 : 0;
    put(file, "],\"data_offsets\":[%zu,%zu]}", start, file->data_bytes);
    const size_t size = (bits_of(dtype) + 7) / 8;
    for (size_t at = start; at + size <= file->data_bytes && (word = strtok_r(NULL, " ", &rest));
         at += size) {
        const uint64_t value = strtoull(word, NULL, 10);
        memcpy(file->data + at, &value, size);
    }
}

static void write_model(const uint8_t *data, size_t size) {
    static safetensors file;
    static uint8_t content[sizeof(uint64_t) + MOST_HEADER + MOST_DATA];
    char text[MOST_TEXT + 1] = {0};
    memcpy(text, data, size);
    const size_t config_bytes = strcspn(text, "\n");
    if (config_bytes > 0) {
        scratch_write("model/config.json", text, config_bytes);
    }
    for (size_t at = 0; at < MOST_DATA; at += size) {
        memcpy(file.data + at, data, size < MOST_DATA - at ? size : MOST_DATA - at);
    }
    file.header_bytes = file.data_bytes = 0;
    put(&file, "{");
    char *rest;
    for (char *line = strtok_r(text + config_bytes, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        add_tensor(&file, line);
    }
    put(&file, "}");
    const uint64_t length = file.header_bytes;
    memcpy(content, &length, sizeof length);
    memcpy(content + sizeof length, file.header, length);
    memcpy(content + sizeof length + length, file.data, file.data_bytes);
    scratch_write("model/model.safetensors", content, sizeof length + length + file.data_bytes);
}

static void exercise(const char *model) {
    tw_text *text;
    if (tw_inspect(NULL, model, NULL, &text, NULL, NULL) == TW_OK) {
        tw_text_free(text);
    }
    const scratch_name output = scratch_path("");
    tw_cache_report *report;
    if (tw_cache_export(NULL, model, output.text, NULL, NULL, &report, NULL) != TW_OK) {
        return;
    }
    tw_cache_report_free(report);
    tw_checkpoint *exported;
    if (tw_checkpoint_open(NULL, output.text, &exported, NULL) != TW_OK) {
        abort();
    }
    tw_checkpoint_free(exported);
    scratch_clear();
    convert_and_verify(model, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0 || size > MOST_TEXT) {
        return 0;
    }
    const scratch_name model = scratch_path("model");
    mkdir(model.text, S_IRWXU);
    write_model(data, size);
    exercise(model.text);
    unlink(scratch_path("model/config.json").text);
    unlink(scratch_path("model/model.safetensors").text);
    rmdir(model.text);
    scratch_clear();
    return 0;
}
