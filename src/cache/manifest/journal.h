/* Adding lines to a manifest, and merging its parts. manifest.h gives the protocol. */
#ifndef TWI_CACHE_JOURNAL_H
#define TWI_CACHE_JOURNAL_H

#include "cache/manifest/manifest.h"

#include <pthread.h>

/* One run's own part of the manifest. */
typedef struct twi_journal {
    const tw_allocator *allocator;
    const char *folder;
    char path[TWI_PATH_BYTES];
    bool no_sync;
    struct stat permissions;
    uint64_t nonce;   /* Makes the names of its files unique among machines. */
    tw_text preamble; /* What its file begins with: the version, and any conversion's line. */
    pthread_mutex_t lock;
    bool is_open, was_written, name_is_flushed;
    tw_error failure; /* Nothing may follow a line that was cut off. */
} twi_journal;

/* Makes no file yet. Its files will get the permissions of `manifest`, which is the folder's. Free
 * the journal even after a failure. */
tw_status twi_journal_create(const tw_context *context, const char *folder,
                             const twi_manifest *manifest, twi_journal *journal, tw_error *error);
void twi_journal_free(twi_journal *journal);

/* Shows other ranks that this one is at work. */
tw_status twi_journal_begin(twi_journal *journal, tw_error *error);
/* Once this succeeds, the lines are on the disk. Any thread may call it. */
tw_status twi_journal_append(twi_journal *journal, const tw_text *lines, tw_error *error);
/* Shows that it has finished, and says whether any other run's journal is still open. */
tw_status twi_journal_close(twi_journal *journal, bool *others_are_open, tw_error *error);

/* The path of a closed part with this id, or with one that no other part has had. */
tw_status twi_closed_part_path(const twi_journal *journal, uint64_t id, char path[TWI_PATH_BYTES],
                               tw_error *error);
tw_status twi_unique_part_path(twi_journal *journal, char path[TWI_PATH_BYTES], tw_error *error);
/* Writes lines as a whole part, with their sum. TW_ERROR_INVALID: the path is taken, or the file
 * `source`, which may be NULL, is gone by the time that they are written. */
tw_status twi_publish_part(const twi_journal *journal, const char *path, const tw_text *lines,
                           const char *source, tw_error *error);

/* merge.c */
/* Marks the lines about files that a merge should drop, and any details. */
typedef tw_status (*twi_prune)(void *user, twi_manifest *merged, tw_error *error);
/* Leaves one part, beside any that belong to other users and cannot be moved. */
tw_status twi_merge_parts(twi_journal *journal, twi_prune prune, void *user, tw_error *error);

#endif
