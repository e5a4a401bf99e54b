#include "cache/manifest/manifest_line.h"

#include "base/json_writer.h"
#include "formats/spec_text/json.h"
#include "io/checksum.h"

#include <stdio.h>

enum { HEX_DIGITS = 16 };

/* The key that holds a file's name tells the kind of its line. */
static const char *const name_keys[] = {[TWI_RECORD_DETAIL] = "detail",
                                        [TWI_RECORD_EXPECTED] = "expected",
                                        [TWI_RECORD_FILE] = "file",
                                        [TWI_RECORD_DISPLACED] = "displaced",
                                        [TWI_RECORD_OUTDATED] = "outdated"};

void twi_record_free(const tw_allocator *allocator, const twi_record *record) {
    twi_free(allocator, record->name);
    twi_free(allocator, record->line);
}

twi_label twi_hex_label(uint64_t value) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64, value);
    return label;
}

static bool take_hex(twi_slice *text, uint64_t *value) {
    if (text->length < HEX_DIGITS) {
        return false;
    }
    *value = 0;
    for (size_t i = 0; i < HEX_DIGITS; i++) {
        const char c = text->start[i];
        if (!twi_is_digit(c) && (c < 'a' || c > 'f')) {
            return false;
        }
        *value = *value << 4 | (uint64_t)(twi_is_digit(c) ? c - '0' : c - 'a' + 10);
    }
    *text = twi_slice_between(text->start + HEX_DIGITS, twi_slice_end(*text));
    return true;
}

static twi_slice string_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return (twi_slice){json_string_value(value), json_string_length(value)};
}

bool twi_json_read_hex(const json_t *object, const char *key, uint64_t *value) {
    twi_slice text = string_at(object, key);
    return text.length == HEX_DIGITS && take_hex(&text, value);
}

static bool read_numbers(const json_t *line, twi_record *record) {
    if (record->kind == TWI_RECORD_OUTDATED) {
        return twi_json_read_hex(line, "line", &record->outdated_line) &&
               twi_json_read_hex(line, "stamp", &record->stamp);
    }
    return record->kind != TWI_RECORD_FILE ||
           (twi_json_read_hex(line, "xxh3", &record->checksum) &&
            twi_json_read_uint(json_object_get(line, "bytes"), "bytes", INT64_MAX, &record->bytes,
                               NULL) == TW_OK);
}

twi_slice twi_read_line(const json_t *line, twi_record *record) {
    if (!twi_json_read_hex(line, "conversion", &record->conversion)) {
        return (twi_slice){0};
    }
    if (json_is_object(json_object_get(line, "request"))) {
        record->kind = TWI_RECORD_CONVERSION;
        return string_at(line, "conversion");
    }
    for (size_t kind = TWI_RECORD_DETAIL; kind < TWI_COUNT(name_keys); kind++) {
        record->kind = (twi_record_kind)kind;
        const twi_slice name = string_at(line, name_keys[kind]);
        if (name.start && read_numbers(line, record)) {
            const json_t *account =
                kind == TWI_RECORD_FILE ? json_object_get(line, "account") : NULL;
            record->maker = !account                  ? TWI_MADE_BY_RECIPE
                            : json_is_object(account) ? TWI_MADE_BY_ACCOUNT
                                                      : TWI_MADE_BY_MODEL;
            return name;
        }
    }
    return (twi_slice){0};
}

/* Up to the closing quote of a string that has no escapes. */
static bool take_name(twi_slice *line, twi_slice *name) {
    const char *quote = memchr(line->start, '"', line->length);
    if (!quote) {
        return false;
    }
    *name = twi_slice_between(line->start, quote);
    *line = twi_slice_between(quote, twi_slice_end(*line));
    return !memchr(name->start, '\\', name->length) && !memchr(name->start, '\0', name->length);
}

static bool take_count(twi_slice *line, uint64_t *count) {
    const char *at = line->start;
    const bool found = twi_scan_decimal(&at, twi_slice_end(*line), count);
    *line = twi_slice_between(at, twi_slice_end(*line));
    return found && *count <= INT64_MAX;
}

static bool take_conversion(twi_slice *line, twi_record *record) {
    return twi_slice_take(line, "\", \"conversion\": \"") && take_hex(line, &record->conversion);
}

twi_slice twi_skim_line(twi_slice line, twi_record *record) {
    twi_slice name = {0};
    bool is_read = false;
    if (twi_slice_take(&line, "{\"file\": \"")) {
        record->kind = TWI_RECORD_FILE;
        is_read = take_name(&line, &name) && twi_slice_take(&line, "\", \"bytes\": ") &&
                  take_count(&line, &record->bytes) && twi_slice_take(&line, ", \"xxh3\": \"") &&
                  take_hex(&line, &record->checksum) && take_conversion(&line, record);
        if (twi_slice_take(&line, "\", \"account\": ")) {
            record->maker = twi_slice_starts(line, "{") ? TWI_MADE_BY_ACCOUNT : TWI_MADE_BY_MODEL;
        }
    } else if (twi_slice_take(&line, "{\"expected\": \"")) {
        record->kind = TWI_RECORD_EXPECTED;
        is_read = take_name(&line, &name) && take_conversion(&line, record);
    } else if (twi_slice_take(&line, "{\"detail\": \"")) {
        record->kind = TWI_RECORD_DETAIL;
        is_read = take_name(&line, &name) && take_conversion(&line, record);
    } else if (twi_slice_take(&line, "{\"conversion\": \"")) {
        record->kind = TWI_RECORD_CONVERSION;
        name = (twi_slice){line.start, HEX_DIGITS};
        is_read =
            take_hex(&line, &record->conversion) && twi_slice_take(&line, "\", \"request\": {");
    }
    return is_read ? name : (twi_slice){0};
}

tw_status twi_parse_line(const tw_allocator *allocator, const twi_record *record, json_t **line,
                         tw_error *error) {
    return twi_json_parse(allocator, record->line, strlen(record->line), line, error);
}

void twi_put_manifest_header(tw_text *text, const uint64_t *sum) {
    twi_text_printf(text, "{\"tilewright_manifest\": %d", TWI_MANIFEST_VERSION);
    if (sum) {
        twi_text_printf(text, ", \"xxh3_sum\": \"%s\"", twi_hex_label(*sum).text);
    }
    twi_text_put(text, "}\n");
}

static int put_dumped(const char *bytes, size_t length, void *text) {
    twi_text_append(text, bytes, length);
    return 0;
}

void twi_put_json_value(tw_text *text, const json_t *value) {
    text->failed |=
        json_dump_callback(value, put_dumped, text, JSON_ENSURE_ASCII | JSON_ENCODE_ANY) != 0;
}

static void put_member(tw_text *text, const char *key, const json_t *value) {
    twi_text_printf(text, ", \"%s\": ", key);
    twi_put_json_value(text, value);
}

static void put_hex(tw_text *text, const char *key, uint64_t value) {
    twi_text_printf(text, ", \"%s\": \"%016" PRIx64 "\"", key, value);
}

static void begin_line(tw_text *text, twi_record_kind kind, const char *name) {
    twi_text_printf(text, "{\"%s\": \"", name_keys[kind]);
    twi_text_put_json(text, name, strlen(name));
    twi_text_put(text, "\"");
}

void twi_put_conversion_line(tw_text *text, uint64_t id, const json_t *request,
                             const uint64_t *fingerprint) {
    twi_text_printf(text, "{\"conversion\": \"%s\"", twi_hex_label(id).text);
    put_member(text, "request", request);
    if (fingerprint) {
        put_hex(text, "fingerprint", *fingerprint);
    }
    twi_text_put(text, "}\n");
}

void twi_put_detail_line(tw_text *text, uint64_t conversion, const char *name,
                         const tw_text *value) {
    begin_line(text, TWI_RECORD_DETAIL, name);
    put_hex(text, "conversion", conversion);
    text->failed |= value->failed;
    twi_text_printf(text, ", \"value\": %s}\n", value->failed ? "" : value->data);
}

void twi_put_expected_line(tw_text *text, const char *name, uint64_t conversion) {
    begin_line(text, TWI_RECORD_EXPECTED, name);
    put_hex(text, "conversion", conversion);
    twi_text_put(text, "}\n");
}

void twi_put_displaced_line(tw_text *text, const char *name, uint64_t conversion) {
    begin_line(text, TWI_RECORD_DISPLACED, name);
    put_hex(text, "conversion", conversion);
    twi_text_put(text, "}\n");
}

void twi_put_outdated_line(tw_text *text, const twi_record *outdated, uint64_t conversion,
                           uint64_t stamp) {
    begin_line(text, TWI_RECORD_OUTDATED, outdated->name);
    put_hex(text, "conversion", conversion);
    put_hex(text, "line", outdated->line_hash);
    put_hex(text, "stamp", stamp);
    twi_text_put(text, "}\n");
}

static void begin_file_line(tw_text *text, const twi_record *record) {
    begin_line(text, TWI_RECORD_FILE, record->name);
    twi_text_printf(text, ", \"bytes\": %" PRIu64, record->bytes);
    put_hex(text, "xxh3", record->checksum);
    put_hex(text, "conversion", record->conversion);
}

/* Gives the hash of the line that began at `start`. */
static uint64_t end_file_line(tw_text *text, const tw_spec *spec, size_t start) {
    twi_json json = {.text = text, .needs_comma = true};
    twi_json_begin_object(&json, "spec");
    twi_json_spec_fields(&json, spec);
    twi_json_end_object(&json);
    twi_text_put(text, "}\n");
    return text->failed ? 0 : twi_hash(text->data + start, text->length - start - 1, 0);
}

static void put_source(twi_json *json, const twi_stored_tensor *tensor) {
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "name", tensor->name);
    twi_json_string(json, "dtype", twi_stored_dtype_name(tensor));
    twi_json_uints(json, "shape", tensor->shape.dims, tensor->shape.rank);
    twi_json_end_object(json);
}

uint64_t twi_put_file_line(tw_text *text, const twi_record *record, const twi_model *model,
                           const twi_weight *weight) {
    const size_t start = text->length;
    begin_file_line(text, record);
    twi_json json = {.text = text, .needs_comma = true};
    twi_json_begin_array(&json, "sources");
    for (size_t i = 0; i < weight->tensor.source_count; i++) {
        const twi_logical_tensor *logical = twi_model_lookup(model, weight->tensor.sources[i].name);
        for (uint32_t part = 0; part < logical->part_count; part++) {
            put_source(&json, logical->parts[part]);
        }
    }
    twi_json_end_array(&json);
    return end_file_line(text, weight->spec, start);
}

uint64_t twi_put_recorded_line(tw_text *text, const twi_record *record, const json_t *account,
                               const tw_spec *spec) {
    const size_t start = text->length;
    begin_file_line(text, record);
    put_member(text, "account", account ? account : json_null());
    return end_file_line(text, spec, start);
}
