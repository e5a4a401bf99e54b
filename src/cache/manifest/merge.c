/* Merging the parts of a manifest into one. manifest.h gives the protocol. */
#include "cache/manifest/journal.h"

#include "io/flush.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MERGE_ATTEMPTS = 100, LONGEST_WAIT_DOUBLINGS = 9 };

typedef struct taken_part {
    char *path;
    bool outdates; /* It says that some line is outdated. */
} taken_part;

typedef struct merge {
    twi_journal *journal;
    twi_manifest lines;
    taken_part *taken;
    size_t taken_count, fixed_count;
    bool merged_file_is_fixed;
    bool has_rival; /* Another run is merging too, so we must begin again. */
} merge;

static tw_status read_taken(merge *m, const char *path, tw_error *error) {
    const size_t first = m->lines.count;
    TWI_TRY(twi_manifest_add_part(&m->lines, path, false, error));
    taken_part *part = &m->taken[m->taken_count++];
    for (size_t i = first; i < m->lines.count; i++) {
        part->outdates |= m->lines.records[i].kind == TWI_RECORD_OUTDATED;
    }
    part->path = twi_duplicate_string(m->journal->allocator, path, strlen(path));
    return part->path ? TW_OK : twi_out_of_memory(error);
}

static tw_status take_part(merge *m, const char *path, tw_error *error) {
    char taken[TWI_PATH_BYTES];
    TWI_TRY(twi_unique_part_path(m->journal, taken, error));
    const int number = rename(path, taken) == 0 ? 0 : errno;
    if (number == EPERM || number == EACCES || number == EROFS) {
        m->fixed_count++;
        m->merged_file_is_fixed |= strcmp(twi_base_name(path), TWI_MANIFEST_NAME) == 0;
        return twi_manifest_add_part(&m->lines, path, true, error);
    }
    if (number != 0 && number != ENOENT) {
        return twi_system_error(error, number, "rename", path);
    }
    /* NFS sends a rename again if the reply is lost, and then reports that the source is gone. So
     * only reading tells whether the part is ours. */
    return read_taken(m, taken, error);
}

static tw_status take_parts(merge *m, const twi_string_list *names, tw_error *error) {
    const twi_journal *journal = m->journal;
    m->taken = twi_alloc(journal->allocator, names->count, sizeof *m->taken);
    if (!m->taken) {
        return twi_out_of_memory(error);
    }
    /* The merged file sorts last, so it keeps its name while rivals contend for the others. */
    for (size_t i = 0; i < names->count && !m->has_rival; i++) {
        char *path = twi_path_join(journal->allocator, journal->folder, names->items[i]);
        const tw_status status = path ? take_part(m, path, error) : twi_out_of_memory(error);
        twi_free(journal->allocator, path);
        m->has_rival = status == TW_ERROR_NOT_FOUND;
        TWI_TRY(m->has_rival ? TW_OK : status);
    }
    return TW_OK;
}

/* A conversion and its details last as long as some line refers to it. */
static void drop_unused_conversions(twi_manifest *manifest) {
    for (size_t i = 0; i < manifest->conversion_count; i++) {
        manifest->records[i].obsolete = true;
    }
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        const twi_record *record = &manifest->records[i];
        twi_record *conversion = twi_manifest_conversion(manifest, record->conversion);
        if (conversion && (!record->obsolete || record->is_fixed)) {
            conversion->obsolete = false;
        }
    }
    for (size_t i = 0; i < manifest->detail_count; i++) {
        twi_record *detail = &manifest->details[i];
        const twi_record *conversion = twi_manifest_conversion(manifest, detail->conversion);
        detail->obsolete |= !conversion || conversion->obsolete;
    }
}

static void put_records(tw_text *text, const twi_record *records, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) {
        if (!records[i].obsolete && !records[i].is_fixed) {
            twi_text_put(text, records[i].line);
            twi_text_put(text, "\n");
        }
    }
}

static tw_status publish(merge *m, tw_error *error) {
    twi_journal *journal = m->journal;
    const twi_manifest *lines = &m->lines;
    char path[TWI_PATH_BYTES];
    snprintf(path, sizeof path, "%s/" TWI_MANIFEST_NAME, journal->folder);
    if (m->merged_file_is_fixed) {
        TWI_TRY(twi_unique_part_path(journal, path, error));
    }
    tw_text text = twi_text_begin(journal->allocator);
    put_records(&text, lines->records, 0, lines->conversion_count);
    put_records(&text, lines->details, 0, lines->detail_count);
    put_records(&text, lines->records, lines->conversion_count, lines->count);
    /* A rival that has taken our parts from us may have dropped lines, which we must not bring
     * back. */
    const bool is_needless = m->merged_file_is_fixed && text.length == 0 && !text.failed;
    const tw_status status =
        is_needless ? TW_OK : twi_publish_part(journal, path, &text, m->taken[0].path, error);
    twi_text_discard(&text);
    m->has_rival = status == TW_ERROR_INVALID;
    return m->has_rival ? TW_OK : status;
}

/* An unlink that NFS sent twice also finds its file gone. Then no part is left but ours. */
static tw_status look_for_rival(merge *m, tw_error *error) {
    twi_string_list names;
    TWI_TRY(twi_manifest_list(m->journal->allocator, m->journal->folder, &names, error));
    size_t own = twi_string_list_has(&names, TWI_MANIFEST_NAME);
    for (size_t i = 0; i < m->taken_count; i++) {
        own += twi_string_list_has(&names, twi_base_name(m->taken[i].path));
    }
    m->has_rival = own + m->fixed_count < names.count;
    twi_string_list_free(m->journal->allocator, &names);
    return TW_OK;
}

static tw_status merge_once(merge *m, const twi_string_list *names, twi_prune prune, void *user,
                            tw_error *error) {
    const twi_journal *journal = m->journal;
    TWI_TRY(take_parts(m, names, error));
    if (m->has_rival || m->taken_count == 0) {
        return TW_OK;
    }
    twi_manifest_sort(&m->lines);
    TWI_TRY(prune(user, &m->lines, error));
    drop_unused_conversions(&m->lines);
    TWI_TRY(publish(m, error));
    if (m->has_rival) {
        return TW_OK;
    }
    /* A rival may hold a part with lines that we have dropped, and must then learn why. */
    for (size_t i = 0; i < m->taken_count; i++) {
        m->has_rival |= !m->taken[i].outdates && unlink(m->taken[i].path) != 0 && errno == ENOENT;
    }
    if (m->has_rival) {
        TWI_TRY(look_for_rival(m, error));
    }
    for (size_t i = 0; i < m->taken_count && !m->has_rival; i++) {
        if (m->taken[i].outdates) {
            unlink(m->taken[i].path);
        }
    }
    return journal->no_sync ? TW_OK : twi_flush_path(NULL, journal->folder, error);
}

/* Rivals wait for different times, which grow, until one of them gets all the parts. */
static void wait_for_rivals(const twi_journal *journal, int attempt) {
    const uint64_t most_microseconds = UINT64_C(1000)
                                       << twi_min((uint64_t)attempt, LONGEST_WAIT_DOUBLINGS);
    nanosleep(&(struct timespec){.tv_nsec = (long)(journal->nonce % most_microseconds * 1000)},
              NULL);
}

tw_status twi_merge_parts(twi_journal *journal, twi_prune prune, void *user, tw_error *error) {
    /* If the attempts run out, nothing is lost: the parts are as good as a merged file. */
    for (int attempt = 0; attempt < MERGE_ATTEMPTS; attempt++) {
        twi_string_list names;
        TWI_TRY(twi_manifest_list(journal->allocator, journal->folder, &names, error));
        merge m = {.journal = journal,
                   .lines = {.allocator = journal->allocator, .keeps_lines = true}};
        const bool rival_has_merged =
            attempt > 0 && names.count == 1 && twi_string_list_has(&names, TWI_MANIFEST_NAME);
        const tw_status status =
            rival_has_merged ? TW_OK : merge_once(&m, &names, prune, user, error);
        twi_manifest_free(&m.lines);
        for (size_t i = 0; i < m.taken_count; i++) {
            twi_free(journal->allocator, m.taken[i].path);
        }
        twi_free(journal->allocator, m.taken);
        twi_string_list_free(journal->allocator, &names);
        if (status != TW_OK || !m.has_rival) {
            return status;
        }
        wait_for_rivals(journal, attempt + 1);
    }
    return TW_OK;
}
