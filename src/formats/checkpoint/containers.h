/* The two formats of plain arrays. A reader adds the tensors of the checkpoint's last file; a
 * writer gives the bytes that precede one array's dense, little-endian data. */
#ifndef TWI_FORMATS_CHECKPOINT_CONTAINERS_H
#define TWI_FORMATS_CHECKPOINT_CONTAINERS_H

#include "base/json_writer.h"
#include "formats/checkpoint/checkpoint.h"

/* Both go by the file's first bytes. */
bool twi_is_npy(const twi_file *file);
bool twi_is_safetensors(const twi_file *file);

tw_status twi_npy_read(tw_checkpoint *checkpoint, twi_file *file, tw_error *error);
void twi_npy_header(tw_text *text, tw_dtype dtype, const tw_shape *shape);

tw_status twi_safetensors_read(tw_checkpoint *checkpoint, twi_file *file, tw_error *error);
void twi_safetensors_header(tw_text *text, const char *name, tw_dtype dtype, const tw_shape *shape);

/* The same for several arrays, in an empty text. `offset` counts from the end of the header. */
void twi_safetensors_begin(twi_json *json);
void twi_safetensors_add(twi_json *json, const char *name, tw_dtype dtype, const tw_shape *shape,
                         uint64_t offset);
void twi_safetensors_end(twi_json *json);

/* Opens and reads a file of either format. `folder` may be NULL. */
tw_status twi_checkpoint_add_file(tw_checkpoint *checkpoint, const char *folder, const char *name,
                                  tw_error *error);

static inline tw_status twi_cut_off(const twi_file *file, uint64_t needed, tw_error *error) {
    return twi_fail(error, TW_ERROR_FORMAT,
                    "the file is cut off: its header needs %" PRIu64 " bytes, but it has %" PRIu64
                    "; if a download or a copy did not finish, get it again",
                    needed, file->bytes);
}

#endif
