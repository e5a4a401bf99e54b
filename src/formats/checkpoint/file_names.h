/* What the names of the files in a model's folder say about them. */
#ifndef TWI_FORMATS_CHECKPOINT_FILE_NAMES_H
#define TWI_FORMATS_CHECKPOINT_FILE_NAMES_H

#include "io/folder.h"

typedef enum twi_file_role {
    TWI_ROLE_NONE,         /* No .safetensors file, or a hidden one, such as macOS's "._" files. */
    TWI_ROLE_MODEL_SHARD,  /* model-00001-of-00002.safetensors */
    TWI_ROLE_CONSOLIDATED, /* The whole model again, with its publisher's names for the tensors. */
    TWI_ROLE_VARIANT,      /* x.fp16.safetensors, where there is also x.safetensors. */
    TWI_ROLE_ADAPTER,      /* LoRA's factors, and the like. */
    TWI_ROLE_TRAINING,     /* An optimiser's state. */
    TWI_ROLE_OTHER
} twi_file_role;

/* `names` is the sorted listing of the file's folder. */
twi_file_role twi_role_of(const twi_string_list *names, const char *name);

static inline bool twi_is_index_name(const char *name) {
    return name[0] != '.' && twi_ends_with(name, ".safetensors.index.json");
}

/* With no index, only the names tell that "x-00002-of-00003.safetensors" has two companions.
 * TW_ERROR_NOT_FOUND if the one before or after it is missing. */
tw_status twi_check_neighbours(const char *folder, const twi_string_list *names, const char *name,
                               tw_error *error);

/* Refuses a folder with no .safetensors files, and says what it holds instead. */
tw_status twi_refuse_folder(const char *folder, const twi_string_list *names, tw_error *error);

#endif
