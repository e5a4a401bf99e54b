/* Reading and writing the lines of a manifest. */
#include "cache/manifest.h"

#include "base/json_writer.h"
#include "formats/spec_text/json.h"
#include "io/checksum.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MANIFEST_VERSION = 2, MOST_MANIFEST_BYTES = 1 << 30, LOAD_ATTEMPTS = 100 };

static twi_label hex_label(uint64_t value) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%016" PRIx64, value);
    return label;
}

static bool read_hex(const json_t *line, const char *key, uint64_t *value) {
    const char *text = json_string_value(json_object_get(line, key));
    *value = text ? strtoull(text, NULL, 16) : 0;
    return text && strcmp(text, hex_label(*value).text) == 0;
}

void twi_put_manifest_header(tw_text *text, const uint64_t *sum) {
    twi_text_printf(text, "{\"tilewright_manifest\": %d", MANIFEST_VERSION);
    if (sum) {
        twi_text_printf(text, ", \"xxh3_sum\": \"%s\"", hex_label(*sum).text);
    }
    twi_text_put(text, "}\n");
}

static int put_dumped(const char *bytes, size_t length, void *text) {
    twi_text_append(text, bytes, length);
    return 0;
}

void twi_put_conversion_line(tw_text *text, uint64_t id, const json_t *request) {
    twi_text_printf(text, "{\"conversion\": \"%s\", \"request\": ", hex_label(id).text);
    text->failed |= json_dump_callback(request, put_dumped, text, JSON_ENSURE_ASCII) != 0;
    twi_text_put(text, "}\n");
}

void twi_put_expected_line(tw_text *text, const char *name, uint64_t conversion) {
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    twi_json_string(&json, "expected", name);
    twi_json_string(&json, "conversion", hex_label(conversion).text);
    twi_json_end_object(&json);
    twi_text_put(text, "\n");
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
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    twi_json_string(&json, "file", record->name);
    twi_json_uint(&json, "bytes", record->bytes);
    twi_json_string(&json, "xxh3", hex_label(record->checksum).text);
    twi_json_string(&json, "conversion", hex_label(record->conversion).text);
    twi_json_begin_array(&json, "sources");
    for (size_t i = 0; i < weight->tensor.source_count; i++) {
        const twi_logical_tensor *logical = twi_model_lookup(model, weight->tensor.sources[i].name);
        for (uint32_t part = 0; part < logical->part_count; part++) {
            put_source(&json, logical->parts[part]);
        }
    }
    twi_json_end_array(&json);
    twi_json_begin_object(&json, "spec");
    twi_json_spec_fields(&json, weight->spec);
    twi_json_end_object(&json);
    twi_json_end_object(&json);
    twi_text_put(text, "\n");
    return text->failed ? 0 : twi_hash(text->data + start, text->length - start - 1, 0);
}

/* Sets all but the name and the line, and returns the name; NULL if the line is no record. */
static const char *read_record(const json_t *line, twi_record *record) {
    if (!read_hex(line, "conversion", &record->conversion)) {
        return NULL;
    }
    if (json_is_object(json_object_get(line, "request"))) {
        record->kind = TWI_RECORD_CONVERSION;
        return json_string_value(json_object_get(line, "conversion"));
    }
    const json_t *expected = json_object_get(line, "expected");
    record->kind = expected ? TWI_RECORD_EXPECTED : TWI_RECORD_FILE;
    if (!expected && (!read_hex(line, "xxh3", &record->checksum) ||
                      twi_json_read_uint(json_object_get(line, "bytes"), "bytes", INT64_MAX,
                                         &record->bytes, NULL) != TW_OK)) {
        return NULL;
    }
    const char *name = json_string_value(expected ? expected : json_object_get(line, "file"));
    return name && twi_check_cache_path(name, NULL) == TW_OK ? name : NULL;
}

/* One file of a manifest, while it is read. */
typedef struct part {
    twi_manifest *manifest;
    bool keep_lines;
    bool has_header, has_sum;
    uint64_t stated_sum, sum;
} part;

static tw_status read_header(part *p, const json_t *line, json_int_t version, tw_error *error) {
    if (version > MANIFEST_VERSION) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the manifest has version %" JSON_INTEGER_FORMAT
                        ", and Tilewright %s reads versions up to %d",
                        version, tw_version(), MANIFEST_VERSION);
    }
    p->has_header = true;
    p->has_sum = json_object_size(line) > 1;
    p->manifest->is_damaged |= p->has_sum && !read_hex(line, "xxh3_sum", &p->stated_sum);
    return TW_OK;
}

static tw_status add_record(part *p, const json_t *line, twi_slice text, tw_error *error) {
    twi_manifest *manifest = p->manifest;
    twi_record record = {.line_hash = twi_hash(text.start, text.length, 0)};
    p->sum += record.line_hash;
    const char *name = read_record(line, &record);
    if (!name) {
        manifest->is_damaged = true;
        return TW_OK;
    }
    if (!twi_reserve(manifest->allocator, &manifest->records, &manifest->capacity,
                     manifest->count + 1, sizeof record)) {
        return twi_out_of_memory(error);
    }
    const bool keep_line = p->keep_lines || record.kind == TWI_RECORD_CONVERSION;
    record.name = twi_duplicate_string(manifest->allocator, name, strlen(name));
    record.line =
        keep_line ? twi_duplicate_string(manifest->allocator, text.start, text.length) : NULL;
    manifest->records[manifest->count++] = record;
    return record.name && (record.line || !keep_line) ? TW_OK : twi_out_of_memory(error);
}

static tw_status add_line(part *p, twi_slice text, tw_error *error) {
    text.length -= text.length > 0 && text.start[text.length - 1] == '\r';
    if (text.length == 0) {
        return TW_OK;
    }
    json_t *line;
    tw_status status = twi_json_parse(p->manifest->allocator, text.start, text.length, &line, NULL);
    if (status == TW_OK) {
        const json_int_t version = json_integer_value(json_object_get(line, "tilewright_manifest"));
        status =
            version > 0 ? read_header(p, line, version, error) : add_record(p, line, text, error);
        json_decref(line);
        return status;
    }
    p->manifest->is_damaged = true;
    return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
}

static tw_status add_lines(part *p, const char *text, size_t length, tw_error *error) {
    for (size_t at = 0; at < length;) {
        const char *newline = memchr(text + at, '\n', length - at);
        const size_t end = newline ? (size_t)(newline - text) : length;
        TWI_TRY(add_line(p, (twi_slice){text + at, end - at}, error));
        at = end + 1;
    }
    return TW_OK;
}

tw_status twi_manifest_add_file(twi_manifest *manifest, const char *path, bool keep_lines,
                                tw_error *error) {
    char *text;
    size_t length;
    TWI_TRY(twi_load_file(manifest->allocator, path, MOST_MANIFEST_BYTES, &text, &length, error));
    manifest->exists = true;
    const bool is_merged = strcmp(twi_base_name(path), TWI_MANIFEST_NAME) == 0;
    if (!is_merged) {
        manifest->is_scattered = true;
        /* A journal may end in the middle of a line, which was then never acted on. */
        while (length > 0 && text[length - 1] != '\n') {
            length--;
        }
    }
    part p = {.manifest = manifest, .keep_lines = keep_lines};
    const tw_status status = add_lines(&p, text, length, error);
    manifest->is_damaged |= p.has_sum ? p.sum != p.stated_sum : is_merged && !p.has_header;
    twi_free(manifest->allocator, text);
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: ", path);
    }
    return status;
}

static int compare_names(const twi_record *a, const twi_record *b) {
    const int order = (a->kind != TWI_RECORD_CONVERSION) - (b->kind != TWI_RECORD_CONVERSION);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_records(const void *left, const void *right) {
    const twi_record *a = left;
    const twi_record *b = right;
    const int order = compare_names(a, b);
    return order ? order : (a->line_hash > b->line_hash) - (a->line_hash < b->line_hash);
}

static void free_record(const twi_manifest *manifest, const twi_record *record) {
    twi_free(manifest->allocator, record->name);
    twi_free(manifest->allocator, record->line);
}

void twi_manifest_sort(twi_manifest *manifest) {
    twi_record *records = manifest->records;
    if (manifest->count > 1) {
        qsort(records, manifest->count, sizeof *records, compare_records);
    }
    size_t kept = 0;
    manifest->conversion_count = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        const bool is_conversion = records[i].kind == TWI_RECORD_CONVERSION;
        if (kept > 0 && compare_names(&records[kept - 1], &records[i]) == 0 &&
            (is_conversion || records[kept - 1].line_hash == records[i].line_hash)) {
            free_record(manifest, &records[i]);
        } else {
            records[kept++] = records[i];
            manifest->conversion_count += is_conversion;
        }
    }
    manifest->count = kept;
}

void twi_manifest_free(twi_manifest *manifest) {
    for (size_t i = 0; i < manifest->count; i++) {
        free_record(manifest, &manifest->records[i]);
    }
    if (manifest->records) {
        twi_free(manifest->allocator, manifest->records);
    }
    *manifest = (twi_manifest){.allocator = manifest->allocator};
}

/* A user's "tilewright-manifest.old.jsonl" is not one. */
static bool is_part_name(const char *name) {
    const size_t stem = strlen(TWI_MANIFEST_STEM ".");
    return strcmp(name, TWI_MANIFEST_NAME) == 0 ||
           (strncmp(name, TWI_MANIFEST_STEM ".", stem) == 0 &&
            strspn(name + stem, "0123456789abcdef") == 16 &&
            strcmp(name + stem + 16, ".jsonl") == 0);
}

tw_status twi_manifest_list(const tw_allocator *allocator, const char *folder,
                            twi_string_list *names, tw_error *error) {
    TWI_TRY(twi_list_folder(allocator, folder, ".jsonl", names, error));
    size_t kept = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (is_part_name(names->items[i])) {
            names->items[kept++] = names->items[i];
        } else {
            twi_free(allocator, names->items[i]);
        }
    }
    names->count = kept;
    return TW_OK;
}

static tw_status add_files(twi_manifest *manifest, const char *folder, const twi_string_list *names,
                           tw_error *error) {
    for (size_t i = 0; i < names->count; i++) {
        char *path = twi_path_join(manifest->allocator, folder, names->items[i]);
        const tw_status status =
            path ? twi_manifest_add_file(manifest, path, false, error) : twi_out_of_memory(error);
        twi_free(manifest->allocator, path);
        TWI_TRY(status);
    }
    return TW_OK;
}

tw_status twi_manifest_load(const tw_allocator *allocator, const char *folder,
                            twi_manifest *manifest, tw_error *error) {
    *manifest = (twi_manifest){.allocator = allocator};
    /* A part that vanishes is being merged by another run, and will be found under a new name. */
    tw_status status = TW_ERROR_NOT_FOUND;
    for (int attempt = 0; status == TW_ERROR_NOT_FOUND && attempt < LOAD_ATTEMPTS; attempt++) {
        twi_manifest_free(manifest);
        twi_string_list names;
        TWI_TRY(twi_manifest_list(allocator, folder, &names, error));
        status = add_files(manifest, folder, &names, error);
        twi_string_list_free(allocator, &names);
    }
    if (status == TW_OK) {
        twi_manifest_sort(manifest);
    }
    return status;
}

/* The first record that does not come before `key`, whose line_hash may be 0. */
static size_t lower_bound(const twi_manifest *manifest, const twi_record *key) {
    size_t low = 0;
    for (size_t high = manifest->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_records(&manifest->records[middle], key) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static twi_history history_from(const twi_manifest *manifest, size_t index, const twi_record *key) {
    size_t end = index;
    while (end < manifest->count && compare_names(&manifest->records[end], key) == 0) {
        end++;
    }
    return (twi_history){end > index ? &manifest->records[index] : NULL, end - index};
}

twi_history twi_history_at(const twi_manifest *manifest, size_t index) {
    return history_from(manifest, index, &manifest->records[index]);
}

twi_history twi_manifest_history(const twi_manifest *manifest, const char *name) {
    const twi_record key = {.kind = TWI_RECORD_FILE, .name = (char *)name};
    return history_from(manifest, lower_bound(manifest, &key), &key);
}

twi_record *twi_manifest_conversion(const twi_manifest *manifest, uint64_t id) {
    twi_label name = hex_label(id);
    const twi_record key = {.kind = TWI_RECORD_CONVERSION, .name = name.text};
    return history_from(manifest, lower_bound(manifest, &key), &key).records;
}

const twi_record *twi_manifest_same(const twi_manifest *manifest, const twi_record *record) {
    const size_t index = lower_bound(manifest, record);
    return index < manifest->count && compare_records(&manifest->records[index], record) == 0
               ? &manifest->records[index]
               : NULL;
}

const twi_record *twi_history_first(twi_history history, twi_record_kind kind) {
    for (size_t i = 0; i < history.count; i++) {
        if (history.records[i].kind == kind) {
            return &history.records[i];
        }
    }
    return NULL;
}
