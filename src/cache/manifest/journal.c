#include "cache/manifest/journal.h"

#include "base/context.h"
#include "io/checksum.h"
#include "io/flush.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { APPEND_ATTEMPTS = 1000 };

/* The id of an open journal begins with four zeros, and no other part's does. */
#define OPEN_JOURNAL_START TWI_MANIFEST_STEM ".0000"
#define OPEN_JOURNAL_BITS (UINT64_MAX >> 16)
#define CLOSED_BIT (UINT64_C(1) << 63)

static tw_status part_path(const twi_journal *journal, uint64_t id, char path[TWI_PATH_BYTES],
                           tw_error *error) {
    const int length = snprintf(
        path, TWI_PATH_BYTES, "%s/" TWI_MANIFEST_STEM ".%016" PRIx64 ".jsonl", journal->folder, id);
    return length < TWI_PATH_BYTES
               ? TW_OK
               : twi_system_error(error, ENAMETOOLONG, "write", journal->folder);
}

tw_status twi_closed_part_path(const twi_journal *journal, uint64_t id, char path[TWI_PATH_BYTES],
                               tw_error *error) {
    return part_path(journal, id | CLOSED_BIT, path, error);
}

tw_status twi_unique_part_path(twi_journal *journal, char path[TWI_PATH_BYTES], tw_error *error) {
    journal->nonce = twi_hash(&journal->nonce, sizeof journal->nonce, 0);
    return twi_closed_part_path(journal, journal->nonce, path, error);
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

tw_status twi_journal_create(const tw_context *context, const char *folder,
                             const twi_manifest *manifest, twi_journal *journal, tw_error *error) {
    *journal = (twi_journal){.allocator = manifest->allocator,
                             .folder = folder,
                             .no_sync = twi_no_sync(context),
                             .permissions = manifest->permissions,
                             .preamble = twi_text_begin(manifest->allocator)};
    journal->is_open = pthread_mutex_init(&journal->lock, NULL) == 0;
    if (!journal->is_open) {
        return twi_out_of_memory(error);
    }
    journal->nonce = make_nonce(journal);
    twi_put_manifest_header(&journal->preamble, NULL);
    return part_path(journal, journal->nonce & OPEN_JOURNAL_BITS, journal->path, error);
}

void twi_journal_free(twi_journal *journal) {
    if (journal->is_open) {
        pthread_mutex_destroy(&journal->lock);
        twi_text_discard(&journal->preamble);
        journal->is_open = false;
    }
}

static tw_status write_at_end(twi_file *file, const tw_text *text, tw_error *error) {
    const uint64_t offset = file->bytes;
    file->bytes += text->length;
    return text->failed ? twi_out_of_memory(error)
                        : twi_write_at(file, offset, text->data, text->length, error);
}

static tw_status write_lines(twi_journal *journal, twi_file *file, const tw_text *lines,
                             tw_error *error) {
    if (file->bytes == 0) {
        journal->name_is_flushed = false;
        if (journal->permissions.st_mode) {
            struct stat writable = journal->permissions;
            writable.st_mode |= S_IWUSR;
            twi_copy_permissions(file, &writable);
        }
        TWI_TRY(write_at_end(file, &journal->preamble, error));
    }
    TWI_TRY(write_at_end(file, lines, error));
    if (journal->no_sync || lines->length == 0) {
        return TW_OK;
    }
    TWI_TRY(twi_flush_file(NULL, file, error));
    if (!journal->name_is_flushed) {
        TWI_TRY(twi_flush_path(NULL, journal->folder, error));
        journal->name_is_flushed = true;
    }
    return TW_OK;
}

/* Opens and closes each time, since that is when a network file system shows changes. A child of
 * fork() may append to the same journal. */
static tw_status append_once(twi_journal *journal, const tw_text *lines, tw_error *error) {
    const int descriptor =
        open(journal->path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0) {
        return twi_system_error(error, errno, "write", journal->path);
    }
    journal->was_written = true;
    const off_t end = lseek(descriptor, 0, SEEK_END);
    twi_file file = {.path = journal->path, .descriptor = descriptor, .bytes = (uint64_t)end};
    tw_status status = end < 0 ? twi_system_error(error, errno, "write", journal->path)
                               : write_lines(journal, &file, lines, error);
    if (close(descriptor) != 0 && status == TW_OK) {
        status = twi_system_error(error, errno, "write", journal->path);
    }
    return status;
}

/* A merge that has taken the journal may have read it before these lines, so they go in again. */
static tw_status append(twi_journal *journal, const tw_text *lines, tw_error *error) {
    for (int attempt = 0; attempt < APPEND_ATTEMPTS; attempt++) {
        const tw_status status = append_once(journal, lines, error);
        if (access(journal->path, F_OK) == 0 || (status != TW_OK && attempt > 0)) {
            return status;
        }
    }
    return twi_fail(error, TW_ERROR_IO, "something keeps removing %s", journal->path);
}

tw_status twi_journal_begin(twi_journal *journal, tw_error *error) {
    return append(journal, &(tw_text){0}, error);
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

tw_status twi_journal_close(twi_journal *journal, bool *others_are_open, tw_error *error) {
    char closed[TWI_PATH_BYTES];
    TWI_TRY(twi_unique_part_path(journal, closed, error));
    /* If it is gone, a merge has it. Under either name it is a part, so this needs no flush. */
    if (journal->was_written && rename(journal->path, closed) != 0 && errno != ENOENT) {
        return twi_system_error(error, errno, "rename", journal->path);
    }
    twi_string_list names;
    TWI_TRY(twi_manifest_list(journal->allocator, journal->folder, &names, error));
    *others_are_open = names.count > 0 && twi_starts_with(names.items[0], OPEN_JOURNAL_START);
    twi_string_list_free(journal->allocator, &names);
    return TW_OK;
}

static tw_status write_part(twi_file *file, const tw_text *lines, tw_error *error) {
    uint64_t sum = 0;
    for (size_t at = 0; at < lines->length;) {
        const size_t length = strcspn(lines->data + at, "\n");
        sum += twi_hash(lines->data + at, length, 0);
        at += length + 1;
    }
    tw_text header = twi_text_begin(&lines->allocator);
    twi_put_manifest_header(&header, &sum);
    const tw_status status = write_at_end(file, &header, error);
    twi_text_discard(&header);
    return status == TW_OK ? write_at_end(file, lines, error) : status;
}

tw_status twi_publish_part(const twi_journal *journal, const char *path, const tw_text *lines,
                           const char *source, tw_error *error) {
    if (lines->failed) {
        return twi_out_of_memory(error);
    }
    twi_new_file file;
    TWI_TRY(twi_new_file_create(path, 0, &file, error));
    file.no_sync = journal->no_sync;
    if (journal->permissions.st_mode) {
        twi_copy_permissions(&file.file, &journal->permissions);
    }
    tw_status status = write_part(&file.file, lines, error);
    if (status == TW_OK && !journal->no_sync) {
        status = twi_flush_file(NULL, &file.file, error);
    }
    if (status == TW_OK && source && access(source, F_OK) != 0) {
        status = twi_invalid(error, "another run has taken %s", source);
    }
    if (status == TW_OK) {
        status = twi_new_file_name(&file, false, error);
    }
    twi_new_file_discard(&file);
    if (status != TW_OK || journal->no_sync) {
        return status;
    }
    TWI_TRY(twi_flush_path(NULL, path, error));
    return twi_flush_path(NULL, journal->folder, error);
}
