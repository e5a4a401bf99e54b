/* One weight at a time, for a program that learns what it wants as it goes, as the Python drop-in
 * does. Not in a core-only build.
 *
 * An account says how a weight follows from a checkpoint. It is a JSON object with the `tensor` and
 * the `steps` of a recipe's rule, and may have `via_bfloat16`, a boolean, and `fp8_product`, a
 * word. docs/recipes.md describes all four. */
#ifndef TILEWRIGHT_WEIGHTS_H
#define TILEWRIGHT_WEIGHTS_H

#include "tilewright/files.h"

TW_BEGIN_DECLS

/* An open checkpoint as a recipe sees it, with its quantised tensors decoded. Safe to share between
 * threads. */
typedef struct tw_model tw_model;

/* Reads the headers and the config at a path that tw_checkpoint_open takes, and fails as it does.
 *   TW_ERROR_UNSUPPORTED, TW_ERROR_FORMAT: also if its quantisation is not understood. */
TW_API tw_status tw_model_open(tw_context *context, const char *path, tw_model **model,
                               tw_error *error);
/* Closes the files. No call may still be using them. */
TW_API void tw_model_free(tw_model *model);

/* Where a tensor is stored. The strings live as long as the model. */
typedef struct tw_model_tensor {
    size_t size;
    const char *file; /* The path of the file that has its values, or its codes. */
    /* The rest is zero unless the tensor is quantised. */
    const char *scheme;               /* Such as "fp8" or "mxfp4". */
    const char *scales, *scales_file; /* The stored name of its scales, and their file. */
    tw_size2d block;                  /* The rows and columns of codes that share one. */
} tw_model_tensor;

/* Says where a tensor is stored, and how it is quantised. Set `tensor->size` first.
 *   TW_ERROR_NOT_FOUND: there is no such tensor. The scales of another do not count as one. */
TW_API tw_status tw_model_describe(const tw_model *model, const char *name, tw_model_tensor *tensor,
                                   tw_error *error);

/* Streams a weight into a .tensorbin file. `checksum`, which may be NULL, gets the XXH3 of the
 * file, as a manifest has it. Fails as tw_tensorbin_write does, and:
 *   TW_ERROR_FORMAT: the account is malformed, or the checkpoint holds a scale that is refused.
 *   TW_ERROR_NOT_FOUND: also if the account names a tensor that the model lacks.
 *   TW_ERROR_INVALID: a step does not suit its tensor, or the result lacks the spec's whole shape.
 *   TW_ERROR_UNSUPPORTED: the steps are past a limit.
 *   TW_ERROR_IO: also if the checkpoint cannot be read, or has changed since it was opened. */
TW_API tw_status tw_model_write(tw_context *context, const tw_model *model, const char *account,
                                const tw_spec *spec, const char *path, const tw_progress *progress,
                                uint64_t *checksum, tw_error *error);

/* Whether a sample of a file's tiles is as tw_model_write would make it for the file's own spec. It
 * reads at most 40 tiles, spread over the weight and over the tensors that it joins. Fails as
 * tw_model_write and tw_tensorbin_read do. */
TW_API tw_status tw_model_sample(tw_context *context, const tw_model *model, const char *account,
                                 const tw_tensorbin *file, bool *same, tw_error *error);

TW_END_DECLS
#endif
