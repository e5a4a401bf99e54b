/* Checkpoints and .tensorbin files. Not in a core-only build. docs/files.md describes the formats.
 *
 * Files are streamed, in memory that does not grow with the tensor. An output appears under its
 * name only when it is complete, and then replaces any file that was there. */
#ifndef TILEWRIGHT_FILES_H
#define TILEWRIGHT_FILES_H

#include "tilewright/pack.h"

TW_BEGIN_DECLS

/* `report` runs on the calling thread, with counts of bytes. If it returns false, the call ends
 * with TW_ERROR_CANCELLED and leaves no output. Wherever a tw_progress is taken, it may be NULL. */
typedef struct tw_progress {
    bool (*report)(void *user, uint64_t done, uint64_t total);
    void *user;
} tw_progress;

/* Named tensors in files, which stay open. Safe to share between threads. */
typedef struct tw_checkpoint tw_checkpoint;

/* Reads the headers of a .safetensors file, an index of several, a folder of them, a model's
 * folder in the Hugging Face cache, or a .npy file, whose one tensor is named after it. */
TW_API tw_status tw_checkpoint_open(tw_context *context, const char *path,
                                    tw_checkpoint **checkpoint, tw_error *error);
TW_API void tw_checkpoint_free(tw_checkpoint *checkpoint);
/* The names in sorted order, and NULL past the last. */
TW_API const char *tw_checkpoint_name(const tw_checkpoint *checkpoint, size_t index);
/* Here and below, a NULL name means the checkpoint's only tensor. */
TW_API tw_status tw_checkpoint_describe(const tw_checkpoint *checkpoint, const char *name,
                                        tw_dtype *dtype, tw_shape *shape, tw_error *error);
/* Writes one tensor, which must have the spec's whole shape, as a .tensorbin file. */
TW_API tw_status tw_checkpoint_pack(tw_context *context, const tw_checkpoint *checkpoint,
                                    const char *name, const tw_spec *spec,
                                    const tw_pack_options *options, const char *path,
                                    const tw_progress *progress, tw_error *error);

/* Writes a .tensorbin file from the spec's total_bytes of packed data. */
TW_API tw_status tw_tensorbin_write(tw_context *context, const tw_spec *spec, const void *packed,
                                    uint64_t packed_bytes, const char *path,
                                    const tw_progress *progress, tw_error *error);
/* As tw_pack, but straight into a .tensorbin file. */
TW_API tw_status tw_tensorbin_pack(tw_context *context, const tw_array *array, const void *values,
                                   uint64_t values_bytes, const tw_spec *spec,
                                   const tw_pack_options *options, const char *path,
                                   const tw_progress *progress, tw_error *error);
/* What a user should be told about a .tensorbin file with this spec, or NULL: releases of TT-NN
 * without the logical shard mode would misread a file that uses it. */
TW_API const char *tw_tensorbin_warning(const tw_spec *spec);

/* An open .tensorbin file whose header and sizes were checked. Safe to share between threads. */
typedef struct tw_tensorbin tw_tensorbin;

TW_API tw_status tw_tensorbin_open(tw_context *context, const char *path, tw_tensorbin **tensorbin,
                                   tw_error *error);
TW_API void tw_tensorbin_free(tw_tensorbin *tensorbin);
/* Lives as long as the handle, unless it is retained. */
TW_API const tw_spec *tw_tensorbin_spec(const tw_tensorbin *tensorbin);
/* Reads the spec's total_bytes of packed data. Refuses a file whose replicas differ. */
TW_API tw_status tw_tensorbin_read(const tw_tensorbin *tensorbin, void *packed,
                                   uint64_t packed_bytes, tw_error *error);

typedef struct tw_export_options {
    size_t size;
    const char *name; /* The key in a .safetensors file. NULL: "tensor". */
    bool one_device;  /* Only the piece on `device`, instead of the whole tensor. */
    uint32_t device;  /* Its row-major number in the mesh. */
    uint32_t threads; /* At most this many of the context's. 0: all. */
} tw_export_options;

/* Writes the logical values to a path that ends in .npy or .safetensors. Block floats become
 * float32, and so does bfloat16 in .npy. */
TW_API tw_status tw_tensorbin_export(tw_context *context, const tw_tensorbin *tensorbin,
                                     const tw_export_options *options, const char *path,
                                     const tw_progress *progress, tw_error *error);

typedef struct tw_inspect_options {
    size_t size;
    bool json;
} tw_inspect_options;

/* Describes a .tensorbin file, a folder of them or a checkpoint, from headers alone. A folder's
 * unreadable files are listed in the report and counted in `bad_files`, which may be NULL. */
TW_API tw_status tw_inspect(tw_context *context, const char *path,
                            const tw_inspect_options *options, tw_text **report,
                            uint64_t *bad_files, tw_error *error);

TW_API tw_status tw_text_save(const tw_text *text, const char *path, tw_error *error);

TW_END_DECLS
#endif
