/* Writing a Hugging Face folder that transformers loads. Not in a core-only build. See
 * docs/exporting.md. */
#ifndef TILEWRIGHT_EXPORT_H
#define TILEWRIGHT_EXPORT_H

#include "tilewright/cache.h"

TW_BEGIN_DECLS

typedef struct tw_cache_export_options {
    size_t size;
    /* The checkpoint that the cache `source` was made from. The export then has the values that the
     * cache holds. What the cache lacks comes from the checkpoint, and the report lists it.
     * NULL: `source` is itself a checkpoint. */
    const char *against;
    /* Where the cache holds a weight in several dtypes, these two choose among its files, as they
     * did in tw_convert_options. */
    const char *settings;
    const tw_dtype *dtype;
    uint64_t shard_bytes;      /* The most data in one file, unless one tensor has more. 0: 5 GB. */
    uint32_t part, part_count; /* These, `threads` and `dry_run` are as in tw_convert_options. */
    uint32_t threads;
    bool dry_run;
    /* Overwrite files that no export of this model wrote. With several parts, a shard that is there
     * with other values needs this too. */
    bool force;
} tw_cache_export_options;

/* Writes a checkpoint or a cache to `folder` as bfloat16 safetensors, with quantised weights
 * decoded, the config without its quantisation, and the tokenizer's files. If several files of an
 * earlier export must change, they are removed before any is written. After a failure every file
 * under a final name is whole, and another call finishes the job. Fails as tw_checkpoint_open does,
 * and in these ways, of which only the last three can come once writing has begun:
 *   TW_ERROR_INVALID: an option has a mistake; `folder` is the source's own, or has others' files
 *     in the way; or the cache has no manifest, or leaves a dtype to choose.
 *   TW_ERROR_UNSUPPORTED: the quantisation is unknown.
 *   TW_ERROR_NOT_FOUND: a quantised weight lacks one of its parts.
 *   TW_ERROR_FORMAT: the quantisation is malformed, or a file of the cache is damaged.
 *   TW_ERROR_IO: a file cannot be read or written.
 *   TW_ERROR_CANCELLED: `progress` asked to stop. */
TW_API tw_status tw_cache_export(tw_context *context, const char *source, const char *folder,
                                 const tw_cache_export_options *options,
                                 const tw_progress *progress, tw_cache_report **report,
                                 tw_error *error);

TW_END_DECLS
#endif
