#include "cache/convert/commit_group.h"

#include "io/flush.h"

#include <sys/resource.h>

enum { MOST_FILES = 512, MOST_BYTES = 256 << 20, SMALLEST_EARLY_FLUSH = 256 << 10 };

twi_pending_file *twi_pending_file_create(const tw_allocator *allocator, const char *folder,
                                          const char *name) {
    twi_pending_file *file = twi_alloc(allocator, 1, sizeof *file);
    char *path = file ? twi_path_join(allocator, folder, name) : NULL;
    if (!path) {
        twi_free(allocator, file);
        return NULL;
    }
    file->path = path;
    file->lines = twi_text_begin(allocator);
    return file;
}

void twi_pending_file_free(const tw_allocator *allocator, twi_pending_file *file) {
    if (file) {
        twi_new_file_discard(&file->file);
        twi_text_discard(&file->lines);
        twi_free(allocator, file->path);
        twi_free(allocator, file);
    }
}

static bool is_new(const twi_pending_file *file) {
    return file->file.file.path != NULL;
}

static tw_status flush_data(const twi_pending_file *first, tw_error *error) {
    size_t count = 0;
    for (const twi_pending_file *file = first; file; file = file->next) {
        count += is_new(file);
    }
    twi_flush_round round = twi_flush_round_of(count);
    for (const twi_pending_file *file = first; file; file = file->next) {
        if (is_new(file)) {
            TWI_TRY(twi_flush_file(&round, &file->file.file, error));
        }
    }
    return TW_OK;
}

/* A line must not claim a name that somebody else's file has taken in the meantime. */
static tw_status append_lines(twi_journal *journal, twi_pending_file *first, tw_error *error) {
    tw_text lines = twi_text_begin(journal->allocator);
    for (twi_pending_file *file = first; file; file = file->next) {
        struct stat found;
        if (is_new(file) && !file->replace && lstat(file->path, &found) == 0) {
            *file->state = TWI_NAME_TAKEN;
        } else if (file->lines.length > 0) {
            twi_text_append(&lines, file->lines.data, file->lines.length);
        }
    }
    const tw_status status = twi_journal_append(journal, &lines, error);
    twi_text_discard(&lines);
    return status;
}

static tw_status name_files(twi_pending_file *first, tw_error *error) {
    for (twi_pending_file *file = first; file; file = file->next) {
        if (*file->state == TWI_NAME_TAKEN) {
            continue;
        }
        const tw_status status =
            is_new(file) ? twi_new_file_name(&file->file, file->replace, error) : TW_OK;
        if (status != TW_OK && status != TW_ERROR_INVALID) {
            return status;
        }
        *file->state = status == TW_OK ? TWI_PLACED : TWI_NAME_TAKEN;
    }
    return TW_OK;
}

static tw_status commit(twi_journal *journal, twi_pending_file *first, tw_error *error) {
    tw_status status = journal->no_sync ? TW_OK : flush_data(first, error);
    if (status == TW_OK) {
        status = append_lines(journal, first, error);
    }
    if (status == TW_OK) {
        status = name_files(first, error);
    }
    while (first) {
        twi_pending_file *next = first->next;
        twi_pending_file_free(journal->allocator, first);
        first = next;
    }
    return status;
}

tw_status twi_commit_group_begin(twi_commit_group *group, twi_journal *journal,
                                 uint64_t spare_bytes, tw_error *error) {
    /* A file with no name must stay open. Descriptors are handed out lowest first, so a high one
     * shows that few are left. */
    struct rlimit open_files = {0};
    getrlimit(RLIMIT_NOFILE, &open_files);
    *group =
        (twi_commit_group){.journal = journal,
                           .most_bytes = journal->no_sync ? 0 : twi_min(spare_bytes, MOST_BYTES),
                           .most_descriptor = open_files.rlim_cur / 2};
    return pthread_mutex_init(&group->lock, NULL) == 0 ? TW_OK : twi_out_of_memory(error);
}

tw_status twi_commit_group_add(twi_commit_group *group, twi_pending_file *file, tw_error *error) {
    const twi_file data = is_new(file) ? file->file.file : (twi_file){0};
    if (data.bytes >= SMALLEST_EARLY_FLUSH && !group->journal->no_sync) {
        twi_start_flush(&data);
    }
    *file->state = TWI_NOT_PLACED;
    twi_pending_file *full = NULL;
    pthread_mutex_lock(&group->lock);
    file->next = group->first;
    group->first = file;
    group->bytes += data.bytes;
    if (++group->count == MOST_FILES || group->bytes > group->most_bytes ||
        (uint64_t)data.descriptor >= group->most_descriptor) {
        full = group->first;
        group->first = NULL;
        group->bytes = group->count = 0;
    }
    pthread_mutex_unlock(&group->lock);
    return full ? commit(group->journal, full, error) : TW_OK;
}

tw_status twi_commit_group_finish(twi_commit_group *group, tw_error *error) {
    pthread_mutex_destroy(&group->lock);
    return commit(group->journal, group->first, error);
}
