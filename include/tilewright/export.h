/* Writing a Hugging Face folder that transformers loads. Not in a core-only build. See
 * docs/exporting.md. */
#ifndef TILEWRIGHT_EXPORT_H
#define TILEWRIGHT_EXPORT_H

#include "tilewright/cache.h"

TW_BEGIN_DECLS

typedef struct tw_model_export_options {
    size_t size;
    /* NULL, or a checkpoint. `source` is then a cache that was made from it, and the export has the
     * values that the cache holds. What the cache lacks comes from the checkpoint, and is listed.
     */
    const char *against;
    /* Where the cache has several dtypes of a weight, these choose, as they did in
     * tw_convert_options. */
    const char *settings;
    const tw_dtype *dtype;
    uint64_t shard_bytes;      /* The most data in one file, unless one tensor has more. 0: 5 GB. */
    uint32_t part, part_count; /* These and the rest are as in tw_convert_options. */
    uint32_t threads;
    bool dry_run;
    bool force; /* Overwrite files that no export of this model wrote. */
} tw_model_export_options;

/* Writes the checkpoint `source`, as tw_checkpoint_open takes it, to `folder`: bfloat16 safetensors
 * with quantised weights decoded, the config less its quantisation, and the tokenizer's files.
 * After a failure every file under a final name is whole, and another call finishes the job.
 *
 * Before anything is written, it fails as tw_checkpoint_open does; with TW_ERROR_UNSUPPORTED,
 * TW_ERROR_FORMAT or TW_ERROR_NOT_FOUND for a quantisation that is unknown, malformed or
 * incomplete; and with TW_ERROR_INVALID for a bad option, the source's own folder, others' files in
 * the way, or a cache that has no manifest or leaves a dtype to choose. Later it may fail with
 * TW_ERROR_FORMAT for a damaged file of the cache, or with TW_ERROR_IO, TW_ERROR_MEMORY or
 * TW_ERROR_CANCELLED. */
TW_API tw_status tw_model_export(tw_context *context, const char *source, const char *folder,
                                 const tw_model_export_options *options,
                                 const tw_progress *progress, tw_cache_report **report,
                                 tw_error *error);

TW_END_DECLS
#endif
