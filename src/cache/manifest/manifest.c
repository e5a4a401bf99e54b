/* A manifest's records as one sorted set, and looking things up in it. */
#include "cache/manifest/manifest.h"

#include "base/sort.h"

#include <string.h>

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
    twi_sort(records, count, sizeof *records, compare_records);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept == 0 || compare_records(&records[kept - 1], &records[i]) != 0) {
            records[kept++] = records[i];
        } else if (is_better_copy(&records[i], &records[kept - 1])) {
            twi_record_free(manifest->allocator, &records[kept - 1]);
            records[kept - 1] = records[i];
        } else {
            twi_record_free(manifest->allocator, &records[i]);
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
        twi_record_free(manifest->allocator, &manifest->records[i]);
    }
    for (size_t i = 0; i < manifest->detail_count; i++) {
        twi_record_free(manifest->allocator, &manifest->details[i]);
    }
    twi_free(manifest->allocator, manifest->records);
    twi_free(manifest->allocator, manifest->details);
    *manifest = (twi_manifest){.allocator = manifest->allocator};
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
    return twi_search(&key, manifest->details, manifest->detail_count, sizeof key, compare_records);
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
