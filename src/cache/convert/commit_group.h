/* Giving finished files their names a group at a time, so that one flush serves many. These are
 * steps 2 to 4 of the protocol in manifest.h.
 *
 * There is no thread for it. The disk starts on each file while it is written, and the thread that
 * fills a group waits for what is left, while the others go on with the next group. */
#ifndef TWI_CACHE_COMMIT_GROUP_H
#define TWI_CACHE_COMMIT_GROUP_H

#include "cache/manifest/journal.h"

typedef enum twi_file_state {
    TWI_NOT_PLACED,
    TWI_PLACED,    /* The file has its name, and the manifest its line. */
    TWI_NAME_TAKEN /* Another file got the name while ours was being written. */
} twi_file_state;

typedef struct twi_pending_file {
    struct twi_pending_file *next;
    char *path;
    twi_new_file file; /* Not open if the file is in place already, and only lacks its lines. */
    bool replace;
    tw_text lines;
    twi_file_state *state; /* Where the result goes. */
} twi_pending_file;

typedef struct twi_commit_group {
    twi_journal *journal;
    pthread_mutex_t lock;
    twi_pending_file *first;
    size_t count;
    uint64_t bytes, most_bytes;
    uint64_t most_descriptor;
} twi_commit_group;

/* A replaced file takes its room twice until its group is done, so `spare_bytes` bounds that. */
tw_status twi_commit_group_begin(twi_commit_group *group, twi_journal *journal,
                                 uint64_t spare_bytes, tw_error *error);
/* Takes the file over, also on failure, and commits the group if it is full. For any thread. */
tw_status twi_commit_group_add(twi_commit_group *group, twi_pending_file *file, tw_error *error);
/* Commits what is left, and ends the group. Call it even after a failure to add. */
tw_status twi_commit_group_finish(twi_commit_group *group, tw_error *error);

/* NULL if out of memory. */
twi_pending_file *twi_pending_file_create(const tw_allocator *allocator, const char *folder,
                                          const char *name);
void twi_pending_file_free(const tw_allocator *allocator, twi_pending_file *file);

#endif
