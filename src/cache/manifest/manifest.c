/* Loading the parts of a manifest into one sorted set, and looking things up in it. */
#include "cache/manifest/manifest.h"

#include "io/checksum.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_MANIFEST_BYTES = 1 << 30, LOAD_ATTEMPTS = 10000 };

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

static void free_record(const twi_manifest *manifest, const twi_record *record) {
    twi_free(manifest->allocator, record->name);
    twi_free(manifest->allocator, record->line);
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
    free_record(manifest, &record);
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

static int compare_names(const twi_record *a, const twi_record *b) {
    const int order = (a->kind != TWI_RECORD_CONVERSION) - (b->kind != TWI_RECORD_CONVERSION);
    return order ? order : strcmp(a->name, b->name);
}

static int compare_numbers(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* Equal records are copies of one line. A conversion or a detail has only one right spelling. */
static int compare_records(const void *left, const void *right) {
    const twi_record *a = left;
    const twi_record *b = right;
    int order = a->kind == TWI_RECORD_DETAIL ? compare_numbers(a->conversion, b->conversion) : 0;
    order = order ? order : compare_names(a, b);
    return order || a->kind == TWI_RECORD_CONVERSION || a->kind == TWI_RECORD_DETAIL
               ? order
               : compare_numbers(a->line_hash, b->line_hash);
}

static bool is_better_copy(const twi_record *a, const twi_record *b) {
    return a->is_doubtful != b->is_doubtful ? b->is_doubtful
           : a->is_fixed != b->is_fixed     ? b->is_fixed
                                            : a->line_hash < b->line_hash;
}

static size_t sort_and_keep_one_copy(const twi_manifest *manifest, twi_record *records,
                                     size_t count) {
    if (count > 1) {
        qsort(records, count, sizeof *records, compare_records);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare_records(&records[kept - 1], &records[i]) != 0) {
            records[kept++] = records[i];
        } else if (is_better_copy(&records[i], &records[kept - 1])) {
            free_record(manifest, &records[kept - 1]);
            records[kept - 1] = records[i];
        } else {
            free_record(manifest, &records[i]);
        }
    }
    return kept;
}

void twi_manifest_sort(twi_manifest *manifest) {
    manifest->count = sort_and_keep_one_copy(manifest, manifest->records, manifest->count);
    manifest->detail_count =
        sort_and_keep_one_copy(manifest, manifest->details, manifest->detail_count);
    manifest->conversion_count = 0;
    while (manifest->conversion_count < manifest->count &&
           manifest->records[manifest->conversion_count].kind == TWI_RECORD_CONVERSION) {
        manifest->conversion_count++;
    }
}

void twi_manifest_free(twi_manifest *manifest) {
    for (size_t i = 0; i < manifest->count; i++) {
        free_record(manifest, &manifest->records[i]);
    }
    for (size_t i = 0; i < manifest->detail_count; i++) {
        free_record(manifest, &manifest->details[i]);
    }
    twi_free(manifest->allocator, manifest->records);
    twi_free(manifest->allocator, manifest->details);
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

static bool is_link(const char *path) {
    struct stat found;
    return lstat(path, &found) == 0 && S_ISLNK(found.st_mode);
}

typedef struct listing {
    twi_string_list names;
    bool has_changed; /* Since the listing before. */
    bool lost_one;    /* A part was gone by the time that we read it. */
} listing;

/* Only the merged file's name is ever used twice. It may be new if any part has gone. */
static tw_status add_new_parts(twi_manifest *manifest, const char *folder, const listing *before,
                               listing *now, tw_error *error) {
    bool one_has_gone = before->lost_one;
    for (size_t i = 0; i < before->names.count; i++) {
        one_has_gone |= !twi_string_list_has(&now->names, before->names.items[i]);
    }
    now->has_changed = one_has_gone;
    for (size_t i = 0; i < now->names.count; i++) {
        const char *name = now->names.items[i];
        if (twi_string_list_has(&before->names, name) &&
            !(one_has_gone && strcmp(name, TWI_MANIFEST_NAME) == 0)) {
            continue;
        }
        now->has_changed = true;
        char *path = twi_path_join(manifest->allocator, folder, name);
        const tw_status status =
            path ? twi_manifest_add_part(manifest, path, false, error) : twi_out_of_memory(error);
        const bool is_lost = status == TW_ERROR_NOT_FOUND && !is_link(path);
        twi_free(manifest->allocator, path);
        now->lost_one |= is_lost;
        TWI_TRY(is_lost ? TW_OK : status);
    }
    return TW_OK;
}

/* Other runs may be renaming and merging the parts, so we list them until nothing has changed. */
tw_status twi_manifest_load(const tw_allocator *allocator, const char *folder,
                            twi_manifest *manifest, tw_error *error) {
    *manifest = (twi_manifest){.allocator = allocator};
    listing last = {.has_changed = true};
    tw_status status = TW_OK;
    for (int attempt = 0; status == TW_OK && last.has_changed && attempt < LOAD_ATTEMPTS;
         attempt++) {
        listing now = {0};
        status = twi_manifest_list(allocator, folder, &now.names, error);
        if (status == TW_OK) {
            status = add_new_parts(manifest, folder, &last, &now, error);
        }
        twi_string_list_free(allocator, &last.names);
        last = now;
    }
    twi_string_list_free(allocator, &last.names);
    twi_manifest_sort(manifest);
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
    twi_label name = twi_hex_label(id);
    const twi_record key = {.kind = TWI_RECORD_CONVERSION, .name = name.text};
    return history_from(manifest, lower_bound(manifest, &key), &key).records;
}

const twi_record *twi_manifest_detail(const twi_manifest *manifest, uint64_t conversion,
                                      const char *name) {
    const twi_record key = {
        .kind = TWI_RECORD_DETAIL, .name = (char *)name, .conversion = conversion};
    return manifest->detail_count == 0 ? NULL
                                       : bsearch(&key, manifest->details, manifest->detail_count,
                                                 sizeof key, compare_records);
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

const twi_record *twi_history_match(twi_history history, uint64_t bytes, uint64_t checksum) {
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && !record->obsolete && record->bytes == bytes &&
            record->checksum == checksum) {
            return record;
        }
    }
    return NULL;
}

bool twi_history_has(twi_history history, twi_record_kind kind, uint64_t conversion) {
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == kind && record->conversion == conversion && !record->obsolete) {
            return true;
        }
    }
    return false;
}

bool twi_history_is_only_from(twi_history history, uint64_t conversion) {
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && record->conversion != conversion &&
            !record->obsolete) {
            return false;
        }
    }
    return twi_history_has(history, TWI_RECORD_FILE, conversion);
}
