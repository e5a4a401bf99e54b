/* One run of tw_cache_export: the tensors that it writes, and the files that hold them. */
#ifndef TWI_EXPORT_EXPORT_H
#define TWI_EXPORT_EXPORT_H

#include "cache/batch.h"
#include "cache/replay/held_group.h"
#include "formats/checkpoint/model.h"
#include "io/new_file.h"
#include "tilewright/export.h"

#define TWI_SINGLE_FILE "model.safetensors"
#define TWI_INDEX_FILE TWI_SINGLE_FILE ".index.json"

typedef enum twi_provenance {
    TWI_FROM_CHECKPOINT,
    TWI_NOT_INVERTED, /* So it comes from the checkpoint, though the cache has something of it. */
    TWI_PARTLY_FROM_CACHE,
    TWI_FROM_CACHE
} twi_provenance;

typedef struct twi_exported_tensor {
    const char *name;
    const twi_logical_tensor *logical; /* Gives the shape, and the values that `group` lacks. */
    twi_provenance provenance;
    twi_held_group group;
    tw_dtype dtype;
    uint64_t start, bytes; /* In the data of its shard. */
} twi_exported_tensor;

typedef enum twi_export_state {
    TWI_EXPORT_OTHER_PART,
    TWI_EXPORT_PLANNED,
    TWI_EXPORT_STALE, /* Another file has its name. */
    TWI_EXPORT_CURRENT,
    TWI_EXPORT_WRITTEN
} twi_export_state;

/* A file is its `head`, and then the data of some tensors or the whole of another file. */
typedef struct twi_exported_file {
    char *name; /* Within the folder. */
    tw_text head;
    const twi_exported_tensor *tensors;
    size_t tensor_count;
    char *original; /* The path of the file that it copies, or NULL. */
    uint64_t bytes;
    twi_export_state state;
} twi_exported_file;

typedef struct twi_export_run {
    tw_context *context;
    const tw_allocator *allocator;
    tw_cache_export_options options;
    const char *folder;
    twi_model model;
    const char *source;
    twi_recording recording; /* These two are used with the option `against`. */
    twi_readback cache;
    tw_text twin_name; /* Of the embedding or the head that a tied model did not store. */
    bool unties, has_float32;
    bool has_other_values; /* The cache seems to be from another version of the checkpoint. */
    bool replaces_weights; /* The folder held shards with other values. */
    twi_exported_tensor *tensors;
    size_t tensor_count;
    /* What each shard's header begins with: a hash of the tensors' names and shapes. */
    tw_text mark;
    twi_exported_file *files; /* The shards come first. */
    size_t file_count, file_capacity, shard_count;
} twi_export_run;

/* from_cache.c: gives the listed tensors the cache's values, and may append one more. */
tw_status twi_take_from_cache(twi_export_run *run, tw_error *error);
/* shards.c: appends a file with an empty head. The pointer is valid until the next call. */
tw_status twi_export_add_file(twi_export_run *run, const char *name, twi_exported_file **file,
                              tw_error *error);
/* Sets the mark, and adds the files of weights, with their index if there are several. */
tw_status twi_add_shards(twi_export_run *run, tw_error *error);
/* side_files.c: adds the config and the tokenizer's files. */
tw_status twi_add_side_files(twi_export_run *run, tw_error *error);
/* Says which files of those kinds an earlier export may have left, though the source lacks them. */
void twi_warn_of_old_side_files(const twi_export_run *run, tw_text *warnings);
/* clear_folder.c: refuses a folder with others' files in the way, and removes outdated shards
 * unless the run is dry. `batch` has the files that the run will write. */
tw_status twi_clear_folder(const twi_export_run *run, const twi_batch *batch, tw_error *error);
/* paths.c */
tw_status twi_export_path(const twi_export_run *run, const char *name, char path[TWI_PATH_BYTES],
                          tw_error *error);
/* A file that is gone already is no failure. */
tw_status twi_export_remove(const twi_export_run *run, const char *name, tw_error *error);
/* The run's file of this name, or NULL. */
const twi_exported_file *twi_export_find(const twi_export_run *run, const char *name);
/* replace.c: brings the batch's files up to date. The batch needs no `run`, and its items are
 * overwritten. */
tw_status twi_export_share(twi_export_run *run, const twi_batch *batch, tw_error *error);
/* Fails if a file of the cache that the batch needs is damaged. */
tw_status twi_export_check_cache(const twi_export_run *run, const twi_batch *batch,
                                 tw_error *error);
/* write_file.c: a twi_batch's `run`, whose `user` is the export. */
tw_status twi_export_file(void *user, twi_running_item *running, tw_error *error);
/* Whether the file at `path` holds exactly what it should. `running` may be NULL. */
tw_status twi_is_exported(const twi_export_run *run, const twi_exported_file *file,
                          const char *path, twi_running_item *running, bool *same, tw_error *error);
/* export_report.c */
tw_status twi_export_report(const twi_export_run *run, tw_cache_report **out, tw_error *error);

static inline twi_batch_item twi_export_item(const twi_export_run *run, size_t file) {
    return (twi_batch_item){file, run->files[file].bytes, run->files[file].bytes + 1};
}

#endif
