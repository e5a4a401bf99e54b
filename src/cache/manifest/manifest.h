/* The manifest: what a cache's files should hold, and where they came from.
 *
 * The lines. A manifest is a set of lines of JSON, in no order. A conversion's line holds a
 * request, and details such as the checkpoint's name hang from it. The other lines each say one
 * thing about one file: a conversion expects to write it, it may have these bytes, it displaced
 * another model's file, or one of its lines is outdated. manifest_line.c spells them, and
 * docs/manifest.md lists their keys.
 *
 * Why there are no locks. Ranks on many machines share a folder, where locks are slow, missing or
 * held by the dead. So no line is ever changed in place. The set lies in parts: the merged file,
 * each run's journal, and closed parts that are written once. Its meaning is the union of them, so
 * a line may be in two parts, and adding one needs nobody's leave. Only a merge drops lines. It
 * takes every part by renaming it, which one process alone can do, publishes their union under a
 * name that must be free, and only then deletes what it took.
 *
 * The order of a conversion, and what a kill or a power cut leaves after each step:
 *
 *  1. It publishes and flushes a part with its request and a line for each file that it expects.
 *     From here on, verify knows that the cache is unfinished.
 *  2. It writes a group of files that have no names yet, and flushes them. A cut leaves nothing, or
 *     hidden temporary files, which the next run removes.
 *  3. It appends their lines to its journal, and flushes that. A cut may leave a torn line, which
 *     nothing depends on, or a line for bytes that never got their name.
 *  4. It names the files. A cut leaves each name with its old bytes or its new ones, whole, and the
 *     manifest has a line for both. Steps 2 to 4 repeat, on several threads.
 *  5. It flushes the names, and then appends which of the older lines are outdated. No line goes
 *     before the bytes that it describes are gone from the disk.
 *  6. It closes its journal. If no other rank is at work, it merges: it takes the parts, publishes
 *     and flushes the union, deletes the parts, and flushes the folder. At every moment, each line
 *     that matters is in some part on the disk.
 *
 * A later run reads whatever parts there are, and so goes on from any of these states. */
#ifndef TWI_CACHE_MANIFEST_H
#define TWI_CACHE_MANIFEST_H

#include "cache/manifest/manifest_line.h"
#include "cache/subfolders.h"
#include "io/folder.h"
#include "io/new_file.h"

#define TWI_MANIFEST_NAME TWI_MANIFEST_STEM ".jsonl"

typedef struct twi_manifest {
    const tw_allocator *allocator;
    twi_record *records; /* The conversions, then the rest; each sorted by name, and distinct. */
    size_t count, capacity;
    size_t conversion_count;
    twi_record *details; /* Sorted by conversion, and then by name. */
    size_t detail_count, detail_capacity;
    bool keeps_lines;
    bool exists;
    bool is_damaged;         /* A line was changed, lost or cut off. */
    bool is_scattered;       /* Some of it is outside the file TWI_MANIFEST_NAME. */
    struct stat permissions; /* For new parts. The mode is 0 if there is no part to follow. */
} twi_manifest;

/* All the records of one file. */
typedef struct twi_history {
    twi_record *records;
    size_t count;
} twi_history;

/* Free a manifest even after a failure. */
tw_status twi_manifest_load(const tw_allocator *allocator, const char *folder,
                            twi_manifest *manifest, tw_error *error);
void twi_manifest_free(twi_manifest *manifest);

/* The steps of loading: name the parts, add the lines of each, and sort. TW_ERROR_NOT_FOUND: a
 * merge has taken the part. */
tw_status twi_manifest_list(const tw_allocator *allocator, const char *folder,
                            twi_string_list *names, tw_error *error);
tw_status twi_manifest_add_part(twi_manifest *manifest, const char *path, bool is_fixed,
                                tw_error *error);
void twi_manifest_sort(twi_manifest *manifest);

/* The history that begins at a record after the conversions. */
twi_history twi_history_at(const twi_manifest *manifest, size_t index);
twi_history twi_manifest_history(const twi_manifest *manifest, const char *name);
/* These five return NULL if there is none. */
twi_record *twi_manifest_conversion(const twi_manifest *manifest, uint64_t id);
const twi_record *twi_manifest_detail(const twi_manifest *manifest, uint64_t conversion,
                                      const char *name);
const twi_record *twi_manifest_same(const twi_manifest *manifest, const twi_record *record);
const twi_record *twi_history_first(twi_history history, twi_record_kind kind);
/* The line that describes a file with this size and checksum. */
const twi_record *twi_history_match(twi_history history, uint64_t bytes, uint64_t checksum);
/* Whether one of a file's lines, not an obsolete one, has this kind and conversion. */
bool twi_history_has(twi_history history, twi_record_kind kind, uint64_t conversion);
/* Whether some line gives the file's bytes, and all that do are this conversion's. */
bool twi_history_is_only_from(twi_history history, uint64_t conversion);

#endif
