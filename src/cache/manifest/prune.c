#include "cache/manifest/prune.h"

#include "cache/manifest/mixture.h"
#include "cache/paths.h"
#include "io/checksum.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* Changes if a file is written to or replaced. 0 if there is none. */
static uint64_t stamp_of(const char *folder, const char *name) {
    char path[TWI_PATH_BYTES];
    struct stat found;
    if (!twi_path_in_folder(path, folder, name) || lstat(path, &found) != 0) {
        return 0;
    }
    const uint64_t facts[] = {found.st_ino, (uint64_t)found.st_size, (uint64_t)found.st_mtim.tv_sec,
                              (uint64_t)found.st_mtim.tv_nsec};
    return twi_hash(facts, sizeof facts, 0) | 1;
}

void twi_put_outdated_lines(tw_text *text, const char *folder, twi_history history,
                            uint64_t conversion, uint64_t line_hash) {
    for (size_t i = 0; i < history.count; i++) {
        const twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && record->line_hash != line_hash) {
            twi_put_outdated_line(text, record, conversion, stamp_of(folder, record->name));
        }
    }
}

/* A file's last line stays, whatever is said of it. */
static void drop_file_line(twi_history history, uint64_t line_hash) {
    twi_record *found = NULL;
    bool has_other = false;
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        if (record->kind == TWI_RECORD_FILE && !record->obsolete) {
            found = record->line_hash == line_hash ? record : found;
            has_other |= record->line_hash != line_hash;
        }
    }
    if (found && has_other) {
        found->obsolete = true;
    }
}

void twi_prune_history(const char *folder, twi_history history, const uint64_t *conversion) {
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        if (record->kind != TWI_RECORD_OUTDATED) {
            continue;
        }
        record->obsolete = true;
        if ((!conversion || record->conversion == *conversion) && record->stamp != 0 &&
            record->stamp == stamp_of(folder, record->name)) {
            drop_file_line(history, record->outdated_line);
        }
    }
    for (size_t i = 0; i < history.count; i++) {
        twi_record *record = &history.records[i];
        record->obsolete |= record->kind == TWI_RECORD_EXPECTED &&
                            twi_history_is_only_from(history, record->conversion);
    }
}

tw_status twi_prune_displacements(twi_manifest *manifest, tw_error *error) {
    twi_mixture mixture = {0};
    const tw_status status = twi_mixture_find(manifest, &mixture, error);
    for (size_t i = manifest->conversion_count; status == TW_OK && i < manifest->count; i++) {
        twi_record *record = &manifest->records[i];
        record->obsolete |=
            record->kind == TWI_RECORD_DISPLACED && !twi_displacement_matters(&mixture, record);
    }
    twi_mixture_free(&mixture);
    return status;
}
