/* Reading one part of a manifest, and finding out whether it is intact. */
#include "cache/manifest/manifest.h"

#include "io/checksum.h"

#include <string.h>

enum { MOST_MANIFEST_BYTES = 1 << 30 };

/* One part of a manifest, while it is read. */
typedef struct part {
    twi_manifest *manifest;
    bool is_fixed;
    bool is_intact; /* Its first line is a header with the sum of the others. */
    bool may_skim;
    bool has_header, has_sum;
    uint64_t stated_sum, sum;
} part;

/* Takes the next line that is not empty, without its end. */
static bool take_line(twi_slice *text, twi_slice *line) {
    for (*line = (twi_slice){0}; line->length == 0 && text->length > 0;) {
        const char *newline = memchr(text->start, '\n', text->length);
        *line = twi_slice_between(text->start, newline ? newline : twi_slice_end(*text));
        *text = twi_slice_between(twi_slice_end(*line) + (newline != NULL), twi_slice_end(*text));
        line->length -= line->length > 0 && line->start[line->length - 1] == '\r';
    }
    return line->length > 0;
}

static tw_status check_sum(part *p, twi_slice text, tw_error *error) {
    twi_slice line;
    json_t *header;
    const tw_status status =
        take_line(&text, &line)
            ? twi_json_parse(p->manifest->allocator, line.start, line.length, &header, NULL)
            : TW_ERROR_FORMAT;
    if (status != TW_OK) {
        return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
    }
    uint64_t rest = 0;
    const bool has_sum = twi_json_read_hex(header, "xxh3_sum", &rest);
    json_decref(header);
    while (has_sum && take_line(&text, &line)) {
        rest -= twi_hash(line.start, line.length, 0);
    }
    p->is_intact = has_sum && rest == 0;
    return TW_OK;
}

static tw_status read_header(part *p, const json_t *line, json_int_t version, tw_error *error) {
    if (version > TWI_MANIFEST_VERSION) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the manifest has version %" JSON_INTEGER_FORMAT
                        ", and Tilewright %s reads versions up to %d",
                        version, tw_version(), TWI_MANIFEST_VERSION);
    }
    p->has_header = true;
    p->has_sum = json_object_size(line) > 1;
    p->manifest->is_damaged |= p->has_sum && !twi_json_read_hex(line, "xxh3_sum", &p->stated_sum);
    return TW_OK;
}

static bool append_record(twi_manifest *manifest, const twi_record *record) {
    const bool is_detail = record->kind == TWI_RECORD_DETAIL;
    twi_record **records = is_detail ? &manifest->details : &manifest->records;
    size_t *count = is_detail ? &manifest->detail_count : &manifest->count;
    size_t *capacity = is_detail ? &manifest->detail_capacity : &manifest->capacity;
    if (!twi_reserve(manifest->allocator, records, capacity, *count + 1, sizeof *record)) {
        return false;
    }
    (*records)[(*count)++] = *record;
    return true;
}

static tw_status add_record(part *p, twi_record record, twi_slice name, twi_slice text,
                            tw_error *error) {
    twi_manifest *manifest = p->manifest;
    record.line_hash = twi_hash(text.start, text.length, 0);
    record.is_doubtful = !p->is_intact;
    record.is_fixed = p->is_fixed;
    p->sum += record.line_hash;
    if (!name.start) {
        manifest->is_damaged = true;
        return TW_OK;
    }
    const bool is_about_file =
        record.kind != TWI_RECORD_CONVERSION && record.kind != TWI_RECORD_DETAIL;
    const bool keeps_line =
        manifest->keeps_lines || !is_about_file || record.maker == TWI_MADE_BY_ACCOUNT;
    record.name = twi_duplicate_string(manifest->allocator, name.start, name.length);
    record.line =
        keeps_line ? twi_duplicate_string(manifest->allocator, text.start, text.length) : NULL;
    tw_status status =
        record.name && (record.line || !keeps_line) ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK && is_about_file && twi_check_cache_path(record.name, NULL) != TW_OK) {
        manifest->is_damaged = true;
    } else if (status == TW_OK && append_record(manifest, &record)) {
        return TW_OK;
    } else {
        status = twi_out_of_memory(error);
    }
    twi_record_free(manifest->allocator, &record);
    return status;
}

static tw_status add_line(part *p, twi_slice text, tw_error *error) {
    twi_record record = {0};
    twi_slice name = p->may_skim ? twi_skim_line(text, &record) : (twi_slice){0};
    if (name.start) {
        return add_record(p, record, name, text, error);
    }
    json_t *line;
    tw_status status = twi_json_parse(p->manifest->allocator, text.start, text.length, &line, NULL);
    if (status != TW_OK) {
        p->manifest->is_damaged = true;
        return status == TW_ERROR_MEMORY ? twi_out_of_memory(error) : TW_OK;
    }
    const json_int_t version = json_integer_value(json_object_get(line, "tilewright_manifest"));
    record = (twi_record){0};
    name = twi_read_line(line, &record);
    status = version > 0 ? read_header(p, line, version, error)
                         : add_record(p, record, name, text, error);
    json_decref(line);
    return status;
}

static tw_status add_lines(part *p, twi_slice text, bool is_merged, tw_error *error) {
    twi_manifest *manifest = p->manifest;
    /* A journal may end in the middle of a line, which was then never acted on. */
    while (!is_merged && text.length > 0 && text.start[text.length - 1] != '\n') {
        text.length--;
    }
    TWI_TRY(check_sum(p, text, error));
    /* Whoever keeps a journal's lines must know that they are whole. */
    p->may_skim = p->is_intact || (!is_merged && !manifest->keeps_lines);
    for (twi_slice line; take_line(&text, &line);) {
        TWI_TRY(add_line(p, line, error));
    }
    manifest->is_damaged |= p->has_sum ? p->sum != p->stated_sum : is_merged && !p->has_header;
    return TW_OK;
}

tw_status twi_manifest_add_part(twi_manifest *manifest, const char *path, bool is_fixed,
                                tw_error *error) {
    char *text;
    size_t length;
    struct stat found;
    tw_status status =
        twi_load_file(manifest->allocator, path, MOST_MANIFEST_BYTES, &text, &length, error);
    if (status != TW_OK) {
        /* Over NFS, a file that another machine has deleted fails as a stale handle. */
        return status == TW_ERROR_IO && lstat(path, &found) != 0 && errno == ENOENT
                   ? twi_system_error(error, ENOENT, "read", path)
                   : status;
    }
    const bool is_merged = strcmp(twi_base_name(path), TWI_MANIFEST_NAME) == 0;
    manifest->exists = true;
    manifest->is_scattered |= !is_merged;
    if ((is_merged || !manifest->permissions.st_mode) && stat(path, &found) == 0) {
        manifest->permissions = found;
    }
    part p = {.manifest = manifest, .is_fixed = is_fixed};
    status = add_lines(&p, (twi_slice){text, length}, is_merged, error);
    twi_free(manifest->allocator, text);
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: ", path);
    }
    return status;
}
