/* Keeping the manifest of a cache whose files a model's own loader makes, as the Python drop-in
 * does. Not in a core-only build. weights.h says what an account is. */
#ifndef TILEWRIGHT_RECORDER_H
#define TILEWRIGHT_RECORDER_H

#include "tilewright/weights.h"

TW_BEGIN_DECLS

/* For one thread at a time. Any number of recorders and conversions may share a folder. */
typedef struct tw_recorder tw_recorder;

/* Reads the folder's manifest, if it has one, and writes nothing. The context must outlive the
 * recorder. End with tw_recorder_close or tw_recorder_free.
 *   TW_ERROR_NOT_FOUND: there is no such folder.
 *   TW_ERROR_UNSUPPORTED: the manifest is of a newer release, or past a limit.
 *   TW_ERROR_IO: the folder or its manifest cannot be read. */
TW_API tw_status tw_recorder_open(tw_context *context, const char *folder, tw_recorder **recorder,
                                  tw_error *error);

/* Records a file that is in place, instead of any earlier record of it. `name` is its path from the
 * folder. The record outlasts the process at once, and a power cut once the recorder is closed.
 *
 * `account` says how the file follows from `model`. With no account, only the model's own loader
 * can make the file, and `model` may be NULL too. `checksum` is the file's XXH3, or NULL to have it
 * read. Fails as tw_tensorbin_open does, and for a bad account as tw_model_write does.
 *   TW_ERROR_INVALID: also if the name leads outside the folder, or an account has no model.
 *   TW_ERROR_IO: also if the manifest cannot be written. */
TW_API tw_status tw_recorder_add(tw_recorder *recorder, const char *name, const tw_model *model,
                                 const char *account, const uint64_t *checksum, tw_error *error);

typedef enum tw_record_match {
    TW_RECORD_NONE = 0,   /* The manifest has no checksum for the file, which was not read. */
    TW_RECORD_SAME = 1,   /* The file has its recorded size and checksum. */
    TW_RECORD_DIFFERS = 2 /* It was damaged or replaced. */
} tw_record_match;

/* Checks a file against its record, whoever made that. `account`, which may be NULL, gets the
 * file's account if it matches its record and has one, and otherwise an empty text.
 *   TW_ERROR_NOT_FOUND: the file has a record, but is not there.
 *   TW_ERROR_IO: it cannot be read. */
TW_API tw_status tw_recorder_check(tw_recorder *recorder, const char *name, tw_record_match *match,
                                   tw_text **account, tw_error *error);

/* Flushes the files that were added, if any, and merges the parts of the manifest into one. Frees
 * the recorder even if it fails, and a failure loses no record.
 *   TW_ERROR_IO: a file cannot be flushed, or the manifest cannot be written. */
TW_API tw_status tw_recorder_close(tw_recorder *recorder, tw_error *error);
/* Frees the recorder, and leaves the merging to whoever writes the manifest next. */
TW_API void tw_recorder_free(tw_recorder *recorder);

TW_END_DECLS
#endif
