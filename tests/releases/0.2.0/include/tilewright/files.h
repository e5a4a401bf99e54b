/* Checkpoints and .tensorbin files. Not in a core-only build. docs/files.md describes the formats.
 *
 * Files are streamed, in memory that does not grow with the tensor. An output appears under its
 * name only when it is complete, and then replaces any file that was there, whose permissions
 * it keeps. When the call succeeds it is on the disk, unless the context has `no_sync`. */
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

/* Whether a source is taken for a model's id on the Hugging Face Hub, such as "Qwen/Qwen3-8B": it
 * has that form, it does not end as a tensor file's name does, and there is no such path. */
TW_API bool tw_is_hub_id(const char *source);

/* Reads the headers of a .safetensors file, an index of several, a model's folder, or a .npy file,
 * whose one tensor is named after it. A Hub id is looked up in the local Hugging Face cache;
 * nothing is downloaded. docs/files.md says which of a folder's files are the model.
 *   TW_ERROR_NOT_FOUND: a file is missing, or its download did not finish.
 *   TW_ERROR_INVALID: a folder holds two models.
 *   TW_ERROR_FORMAT: a file is damaged, cut off or of another format.
 *   TW_ERROR_UNSUPPORTED: it is past a limit, or a .npy file has a version or dtype that is not
 *     read.
 *   TW_ERROR_IO: a file cannot be read. */
TW_API tw_status tw_checkpoint_open(tw_context *context, const char *path,
                                    tw_checkpoint **checkpoint, tw_error *error);
/* Closes the files. No call may still be using them. */
TW_API void tw_checkpoint_free(tw_checkpoint *checkpoint);
/* The names in sorted order, and NULL past the last. A name lives as long as the checkpoint. */
TW_API const char *tw_checkpoint_name(const tw_checkpoint *checkpoint, size_t index);
/* A tensor's dtype and shape. Here and below, a NULL name means the checkpoint's only tensor.
 *   TW_ERROR_NOT_FOUND: there is no such tensor. The message names the closest.
 *   TW_ERROR_INVALID: the name is NULL, and there are several tensors.
 *   TW_ERROR_UNSUPPORTED: the tensor's dtype is not read. */
TW_API tw_status tw_checkpoint_describe(const tw_checkpoint *checkpoint, const char *name,
                                        tw_dtype *dtype, tw_shape *shape, tw_error *error);
/* Writes one tensor, which must have the spec's whole shape, as a .tensorbin file. Fails as
 * tw_checkpoint_describe and tw_tensorbin_pack do.
 *   TW_ERROR_IO: also if the checkpoint cannot be read, or has shrunk. */
TW_API tw_status tw_checkpoint_pack(tw_context *context, const tw_checkpoint *checkpoint,
                                    const char *name, const tw_spec *spec,
                                    const tw_pack_options *options, const char *path,
                                    const tw_progress *progress, tw_error *error);
/* The calls above take tensors as they are stored. If the tensor holds a quantised weight's codes
 * and not its values, this gives a sentence that tells the user so, and otherwise an empty text.
 * Fails as tw_checkpoint_describe does. */
TW_API tw_status tw_checkpoint_warning(const tw_checkpoint *checkpoint, const char *name,
                                       tw_text **warning, tw_error *error);

/* Writes a .tensorbin file from the spec's total_bytes of packed data.
 *   TW_ERROR_INVALID: the buffer is too short.
 *   TW_ERROR_NOT_FOUND: the path's folder does not exist.
 *   TW_ERROR_IO: the file cannot be written, the disk has no room, or the path is a folder or a
 *     device.
 *   TW_ERROR_CANCELLED: `progress` asked to stop. */
TW_API tw_status tw_tensorbin_write(tw_context *context, const tw_spec *spec, const void *packed,
                                    uint64_t packed_bytes, const char *path,
                                    const tw_progress *progress, tw_error *error);
/* As tw_pack, but straight into a .tensorbin file. Fails as tw_pack and tw_tensorbin_write do. */
TW_API tw_status tw_tensorbin_pack(tw_context *context, const tw_array *array, const void *values,
                                   uint64_t values_bytes, const tw_spec *spec,
                                   const tw_pack_options *options, const char *path,
                                   const tw_progress *progress, tw_error *error);
/* What a user should be told about a .tensorbin file with this spec, or NULL: releases of TT-NN
 * without the logical shard mode would misread a file that uses it. The text is static. */
TW_API const char *tw_tensorbin_warning(const tw_spec *spec);

/* An open .tensorbin file whose header and sizes were checked. Safe to share between threads. */
typedef struct tw_tensorbin tw_tensorbin;

/* Opens a file and reads its header. The data is read only when it is asked for.
 *   TW_ERROR_NOT_FOUND: there is no such file.
 *   TW_ERROR_FORMAT: the file is damaged, cut off or of another format, or its spec breaks a rule.
 *   TW_ERROR_UNSUPPORTED: it uses something that is not modelled, or is past a limit.
 *   TW_ERROR_IO: it cannot be read. */
TW_API tw_status tw_tensorbin_open(tw_context *context, const char *path, tw_tensorbin **tensorbin,
                                   tw_error *error);
/* Closes the file. No call may still be using it. */
TW_API void tw_tensorbin_free(tw_tensorbin *tensorbin);
/* The file's spec. Lives as long as the handle, unless it is retained. */
TW_API const tw_spec *tw_tensorbin_spec(const tw_tensorbin *tensorbin);
/* A sentence on what the header holds that the spec leaves out, or NULL if nothing: a field that is
 * not known, or a topology that does not fit the shape. It lives as long as the handle. */
TW_API const char *tw_tensorbin_caveat(const tw_tensorbin *tensorbin);
/* Reads the spec's total_bytes of packed data.
 *   TW_ERROR_INVALID: the buffer is too short.
 *   TW_ERROR_UNSUPPORTED: the file's replicas differ or are too many to compare, or its topology
 *     does not fit its shape.
 *   TW_ERROR_IO: the file cannot be read, or has shrunk. */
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
 * float32, and so does bfloat16 in .npy. Fails as tw_tensorbin_read and tw_tensorbin_write do.
 *   TW_ERROR_INVALID: also if the path has another suffix, or safetensors reserves the name.
 *   TW_ERROR_NOT_FOUND: also if `device` holds no piece. */
TW_API tw_status tw_tensorbin_export(tw_context *context, const tw_tensorbin *tensorbin,
                                     const tw_export_options *options, const char *path,
                                     const tw_progress *progress, tw_error *error);

typedef struct tw_inspect_options {
    size_t size;
    bool json;
} tw_inspect_options;

/* Describes a .tensorbin file, a tree of them or a checkpoint, from headers alone. A tree's
 * unreadable files and folders are listed in the report and counted in `bad_files`, which may be
 * NULL. Otherwise it fails as tw_tensorbin_open or tw_checkpoint_open does. */
TW_API tw_status tw_inspect(tw_context *context, const char *path,
                            const tw_inspect_options *options, tw_text **report,
                            uint64_t *bad_files, tw_error *error);

/* Writes a text to a file. If the path is a link, the file that it leads to is replaced.
 *   TW_ERROR_NOT_FOUND: the path's folder does not exist, or a link leads nowhere.
 *   TW_ERROR_IO: the file cannot be written, or the path is a folder or a device. */
TW_API tw_status tw_text_save(const tw_text *text, const char *path, tw_error *error);

TW_END_DECLS
#endif
