/* The manifest: lines of JSON, in one file or, while runs are under way or after one was killed, in
 * several. Its meaning is the set of all their lines, in no order, so nobody needs a lock.
 * docs/converting.md gives the format. */
#ifndef TWI_CACHE_MANIFEST_H
#define TWI_CACHE_MANIFEST_H

#include "base/text.h"
#include "cache/subfolders.h"
#include "formats/checkpoint/model.h"
#include "io/folder.h"
#include "io/new_file.h"
#include "tensor/weight.h"

#include <pthread.h>

#define TWI_MANIFEST_NAME TWI_MANIFEST_STEM ".jsonl"

typedef enum twi_record_kind {
    TWI_RECORD_CONVERSION, /* A request, named by the conversion's id. */
    TWI_RECORD_EXPECTED,   /* A file that a conversion has yet to write or to confirm. */
    TWI_RECORD_FILE        /* Bytes that a file of ours may have. */
} twi_record_kind;

typedef struct twi_record {
    twi_record_kind kind;
    char *name;
    uint64_t conversion;
    uint64_t bytes, checksum;
    uint64_t line_hash;
    char *line; /* Without its newline. Kept for conversions, and for the rest if asked. */
    bool obsolete;
} twi_record;

typedef struct twi_manifest {
    const tw_allocator *allocator;
    twi_record *records; /* The conversions, then the rest; each sorted by name, and distinct. */
    size_t count, capacity;
    size_t conversion_count;
    bool exists;
    bool is_damaged;   /* A line was changed, lost or cut off. */
    bool is_scattered; /* Some of it is outside the file TWI_MANIFEST_NAME. */
} twi_manifest;

/* All the records of one file. */
typedef struct twi_history {
    twi_record *records;
    size_t count;
} twi_history;

/* manifest.c. Free a manifest even after a failure. */
tw_status twi_manifest_load(const tw_allocator *allocator, const char *folder,
                            twi_manifest *manifest, tw_error *error);
void twi_manifest_free(twi_manifest *manifest);
/* The steps of loading: name the parts, add the lines of each, and sort. */
tw_status twi_manifest_list(const tw_allocator *allocator, const char *folder,
                            twi_string_list *names, tw_error *error);
tw_status twi_manifest_add_file(twi_manifest *manifest, const char *path, bool keep_lines,
                                tw_error *error);
void twi_manifest_sort(twi_manifest *manifest);

/* The history that begins at a record after the conversions. */
twi_history twi_history_at(const twi_manifest *manifest, size_t index);
twi_history twi_manifest_history(const twi_manifest *manifest, const char *name);
/* The three return NULL if there is none. */
twi_record *twi_manifest_conversion(const twi_manifest *manifest, uint64_t id);
const twi_record *twi_manifest_same(const twi_manifest *manifest, const twi_record *record);
const twi_record *twi_history_first(twi_history history, twi_record_kind kind);

/* Each appends one line and its newline. A file's returns what will be its record's line_hash.
 * `sum` is that of the other lines' hashes, or NULL in a journal, which grows. */
void twi_put_manifest_header(tw_text *text, const uint64_t *sum);
void twi_put_conversion_line(tw_text *text, uint64_t id, const json_t *request);
void twi_put_expected_line(tw_text *text, const char *name, uint64_t conversion);
uint64_t twi_put_file_line(tw_text *text, const twi_record *record, const twi_model *model,
                           const twi_weight *weight);

/* journal.c: one run's own part of the manifest. */
typedef struct twi_journal {
    const tw_allocator *allocator;
    const char *folder;
    char path[TWI_PATH_BYTES];
    uint64_t nonce; /* Makes the names of its files unique among machines. */
    uint64_t conversion;
    tw_text preamble; /* The version's line, and the conversion's. */
    pthread_mutex_t lock;
    bool is_open, was_written;
    tw_error failure; /* Nothing may follow a line that was cut off. */
} twi_journal;

/* Makes no file yet. Close the journal even after a failure. */
tw_status twi_journal_open(const tw_allocator *allocator, const char *folder, uint64_t conversion,
                           const json_t *request, twi_journal *journal, tw_error *error);
/* Whether a manifest has the journal's conversion, word for word. */
bool twi_journal_is_known(const twi_journal *journal, const twi_manifest *manifest);
/* Once this succeeds, the lines outlive the process. Any thread may call it. */
tw_status twi_journal_append(twi_journal *journal, const tw_text *lines, tw_error *error);
/* Merges all parts of the manifest into one, without the records that `prune` marks obsolete. */
tw_status twi_journal_merge(twi_journal *journal, void (*prune)(void *user, twi_history history),
                            void *user, tw_error *error);
void twi_journal_close(twi_journal *journal);

#endif
