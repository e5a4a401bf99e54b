/* Changing the manifest with no locks.
 *
 * A run appends only to a journal of its own. To merge, a run first takes each part by renaming it,
 * then reads them, publishes the union, and last deletes what it took. At every moment each line is
 * in some part. A run whose journal is taken notices, and writes its last lines again. */
#include "cache/manifest.h"

#include "io/checksum.h"
#include "recipe/expression.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { APPEND_ATTEMPTS = 1000, MERGE_ATTEMPTS = 4, WRITE_BYTES = 1 << 20 };

/* A path that no other part has had. */
static tw_status next_path(twi_journal *journal, char path[TWI_PATH_BYTES], tw_error *error) {
    journal->nonce = twi_hash(&journal->nonce, sizeof journal->nonce, 0);
    const int length =
        snprintf(path, TWI_PATH_BYTES, "%s/" TWI_MANIFEST_STEM ".%016" PRIx64 ".jsonl",
                 journal->folder, journal->nonce);
    return length < TWI_PATH_BYTES
               ? TW_OK
               : twi_system_error(error, ENAMETOOLONG, "write", journal->folder);
}

static uint64_t make_nonce(const twi_journal *journal) {
    char host[256] = {0};
    gethostname(host, sizeof host - 1);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t facts[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)getpid(),
                              (uintptr_t)journal};
    return twi_hash(facts, sizeof facts, twi_hash(host, sizeof host, 0));
}

tw_status twi_journal_open(const tw_allocator *allocator, const char *folder, uint64_t conversion,
                           const json_t *request, twi_journal *journal, tw_error *error) {
    *journal = (twi_journal){.allocator = allocator,
                             .folder = folder,
                             .conversion = conversion,
                             .preamble = twi_text_begin(allocator)};
    journal->is_open = pthread_mutex_init(&journal->lock, NULL) == 0;
    if (!journal->is_open) {
        return twi_out_of_memory(error);
    }
    journal->nonce = make_nonce(journal);
    twi_put_manifest_header(&journal->preamble, NULL);
    twi_put_conversion_line(&journal->preamble, conversion, request);
    return journal->preamble.failed ? twi_out_of_memory(error)
                                    : next_path(journal, journal->path, error);
}

/* Without its newline. */
static twi_slice own_conversion_line(const twi_journal *journal) {
    const char *line = strchr(journal->preamble.data, '\n') + 1;
    return (twi_slice){line, strlen(line) - 1};
}

bool twi_journal_is_known(const twi_journal *journal, const twi_manifest *manifest) {
    const twi_record *known = twi_manifest_conversion(manifest, journal->conversion);
    const twi_slice line = own_conversion_line(journal);
    return known && known->line_hash == twi_hash(line.start, line.length, 0);
}

void twi_journal_close(twi_journal *journal) {
    if (journal->is_open) {
        pthread_mutex_destroy(&journal->lock);
        twi_text_discard(&journal->preamble);
        journal->is_open = false;
    }
}

static tw_status write_at_end(twi_new_file *file, const tw_text *text, tw_error *error) {
    const uint64_t offset = file->file.bytes;
    file->file.bytes += text->length;
    return twi_new_file_write(file, offset, text->data, text->length, error);
}

/* Opens and closes each time, since that is when a network file system shows changes. */
static tw_status append_once(twi_journal *journal, const tw_text *lines, tw_error *error) {
    const int descriptor = open(journal->path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) {
        return twi_system_error(error, errno, "write", journal->path);
    }
    journal->was_written = true;
    const off_t end = lseek(descriptor, 0, SEEK_END);
    twi_new_file file;
    file.file = (twi_file){.path = journal->path, .descriptor = descriptor, .bytes = (uint64_t)end};
    tw_status status = end < 0    ? twi_system_error(error, errno, "write", journal->path)
                       : end == 0 ? write_at_end(&file, &journal->preamble, error)
                                  : TW_OK;
    if (status == TW_OK) {
        status = write_at_end(&file, lines, error);
    }
    if (close(descriptor) != 0 && status == TW_OK) {
        status = twi_system_error(error, errno, "write", journal->path);
    }
    return status;
}

static tw_status append(twi_journal *journal, const tw_text *lines, tw_error *error) {
    for (int attempt = 0; attempt < APPEND_ATTEMPTS; attempt++) {
        const tw_status status = append_once(journal, lines, error);
        if (access(journal->path, F_OK) == 0 || (status != TW_OK && attempt > 0)) {
            return status;
        }
    }
    return twi_fail(error, TW_ERROR_IO, "something keeps removing %s", journal->path);
}

tw_status twi_journal_append(twi_journal *journal, const tw_text *lines, tw_error *error) {
    if (lines->failed || lines->length == 0) {
        return lines->failed ? twi_out_of_memory(error) : TW_OK;
    }
    pthread_mutex_lock(&journal->lock);
    if (journal->failure.status == TW_OK) {
        journal->failure.status = append(journal, lines, &journal->failure);
    }
    const tw_status status = journal->failure.status;
    if (status != TW_OK && error) {
        *error = journal->failure;
    }
    pthread_mutex_unlock(&journal->lock);
    return status;
}

/* Renames a part and reads it, unless another run is quicker. `name` becomes its new path. */
static tw_status take_part(twi_journal *journal, char **name, twi_manifest *merged,
                           tw_error *error) {
    char taken[TWI_PATH_BYTES];
    TWI_TRY(next_path(journal, taken, error));
    char *path = twi_path_join(journal->allocator, journal->folder, *name);
    twi_free(journal->allocator, *name);
    *name = twi_duplicate_string(journal->allocator, taken, strlen(taken));
    tw_status status = path && *name ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK) {
        status = rename(path, taken) == 0 ? twi_manifest_add_file(merged, taken, true, error)
                                          : twi_system_error(error, errno, "rename", path);
    }
    twi_free(journal->allocator, path);
    return status == TW_ERROR_NOT_FOUND ? TW_OK : status;
}

static void prune_all(twi_manifest *manifest, void (*prune)(void *user, twi_history history),
                      void *user) {
    for (size_t i = 0; i < manifest->conversion_count; i++) {
        manifest->records[i].obsolete = true;
    }
    for (size_t i = manifest->conversion_count; i < manifest->count;) {
        const twi_history history = twi_history_at(manifest, i);
        prune(user, history);
        i += history.count;
    }
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        twi_record *conversion = twi_manifest_conversion(manifest, manifest->records[i].conversion);
        if (conversion && !manifest->records[i].obsolete) {
            conversion->obsolete = false;
        }
    }
}

/* The stored copy of our own conversion may be damaged, so it gives way to the journal's. */
static twi_slice line_of(const twi_journal *journal, const twi_record *record) {
    if (record->kind == TWI_RECORD_CONVERSION && record->conversion == journal->conversion) {
        return own_conversion_line(journal);
    }
    return (twi_slice){record->line, strlen(record->line)};
}

static uint64_t sum_of_lines(const twi_journal *journal, const twi_manifest *manifest) {
    uint64_t sum = 0;
    for (size_t i = 0; i < manifest->count; i++) {
        const twi_slice line = line_of(journal, &manifest->records[i]);
        sum += manifest->records[i].obsolete ? 0 : twi_hash(line.start, line.length, 0);
    }
    return sum;
}

static tw_status write_records(const twi_journal *journal, const twi_manifest *manifest,
                               twi_new_file *file, tw_error *error) {
    tw_text text = twi_text_begin(manifest->allocator);
    const uint64_t sum = sum_of_lines(journal, manifest);
    twi_put_manifest_header(&text, &sum);
    tw_status status = TW_OK;
    for (size_t i = 0; i <= manifest->count && status == TW_OK; i++) {
        if (i == manifest->count || text.length >= WRITE_BYTES) {
            status = text.failed ? twi_out_of_memory(error) : write_at_end(file, &text, error);
            text.length = 0;
        }
        if (i < manifest->count && !manifest->records[i].obsolete) {
            const twi_slice line = line_of(journal, &manifest->records[i]);
            twi_text_append(&text, line.start, line.length);
            twi_text_put(&text, "\n");
        }
    }
    twi_text_discard(&text);
    return status;
}

/* TW_ERROR_INVALID if another run has published since we took the parts. */
static tw_status publish(const twi_journal *journal, const twi_manifest *manifest,
                         tw_error *error) {
    char path[TWI_PATH_BYTES];
    snprintf(path, sizeof path, "%s/" TWI_MANIFEST_NAME, journal->folder);
    twi_new_file file;
    TWI_TRY(twi_new_file_create(path, 0, &file, error));
    const tw_status status = write_records(journal, manifest, &file, error);
    if (status != TW_OK) {
        twi_new_file_discard(&file);
        return status;
    }
    return twi_new_file_commit(&file, false, error);
}

static tw_status merge_once(twi_journal *journal, void (*prune)(void *user, twi_history history),
                            void *user, tw_error *error) {
    twi_string_list parts;
    TWI_TRY(twi_manifest_list(journal->allocator, journal->folder, &parts, error));
    twi_manifest merged = {.allocator = journal->allocator};
    tw_status status = TW_OK;
    for (size_t i = 0; i < parts.count && status == TW_OK; i++) {
        status = take_part(journal, &parts.items[i], &merged, error);
    }
    if (status == TW_OK && merged.exists) {
        twi_manifest_sort(&merged);
        prune_all(&merged, prune, user);
        status = publish(journal, &merged, error);
    }
    for (size_t i = 0; i < parts.count && status == TW_OK; i++) {
        unlink(parts.items[i]);
    }
    twi_manifest_free(&merged);
    twi_string_list_free(journal->allocator, &parts);
    return status;
}

tw_status twi_journal_merge(twi_journal *journal, void (*prune)(void *user, twi_history history),
                            void *user, tw_error *error) {
    for (int attempt = 0; attempt < MERGE_ATTEMPTS; attempt++) {
        const tw_status status = merge_once(journal, prune, user, error);
        if (status != TW_ERROR_INVALID) {
            return status;
        }
    }
    return TW_OK; /* The parts that we took are as good as a merged file. */
}
