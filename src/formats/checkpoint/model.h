/* A checkpoint as its model sees it: the config, and logical tensors, with the quantised ones
 * decoded. Making one accounts for every stored tensor, or refuses the checkpoint. */
#ifndef TWI_FORMATS_CHECKPOINT_MODEL_H
#define TWI_FORMATS_CHECKPOINT_MODEL_H

#include "base/text.h"
#include "formats/checkpoint/logical_tensor.h"
#include "formats/checkpoint/zero_watch.h"
#include "io/json_reader.h"

typedef struct twi_model_options {
    bool raw;          /* Each stored tensor is a logical one, whatever it holds. */
    bool needs_config; /* If not, a broken config.json matters only to what may be quantised. */
} twi_model_options;

typedef struct twi_model {
    const tw_checkpoint *checkpoint; /* Must outlive the model. */
    json_t *config;                  /* NULL if there is none. */
    twi_logical_tensor *tensors;     /* Sorted by name, with no name twice. */
    size_t tensor_count;
    twi_zero_watch *watch; /* All reads of the tensors go through it. */
    bool raw;
    /* Its tensors come out as dense arrays that cannot be read: only their boxes matter. */
    bool is_outline;
    bool is_quantised; /* By its config, or by any of its tensors. */
} twi_model;

/* Free the model even after a failure. One that was only zeroed may be freed too. */
tw_status twi_model_create(const tw_checkpoint *checkpoint, twi_model_options options,
                           twi_model *model, tw_error *error);
void twi_model_free(twi_model *model);

/* Loads a config from the checkpoint's folder. Leaves `json` alone if there is no such file. */
tw_status twi_load_beside(const tw_checkpoint *checkpoint, const char *name, json_t **json,
                          tw_error *error);

/* Replaces the start of each name that has it, unless another tensor has the name that results. */
tw_status twi_model_rename(twi_model *model, const char *from, const char *to, tw_error *error);

/* NULL if there is none. A binary search. */
const twi_logical_tensor *twi_model_lookup(const twi_model *model, const char *name);
/* Refuses a name that is missing, and suggests another. */
tw_status twi_model_find(const twi_model *model, const char *name,
                         const twi_logical_tensor **logical, tw_error *error);

/* Once the tensors have been read: warns of any that look like an unfinished download, and of
 * the weights in the folder that were left out. */
void twi_model_warn(const twi_model *model, tw_text *warnings);

/* How an FP8 code times a floating scale is rounded. */
typedef enum twi_fp8_product {
    TWI_FP8_LIBRARY,       /* As the library that wrote the checkpoint does. */
    TWI_FP8_FLOAT32,       /* Not at all. */
    TWI_FP8_BFLOAT16,      /* To bfloat16. */
    TWI_FP8_BFLOAT16_SCALE /* The scale is rounded to bfloat16, and then the product. */
} twi_fp8_product;

/* Refuses an unsupported dtype. Free the tensor even after a failure. */
tw_status twi_tensor_from_logical(const twi_model *model, const twi_logical_tensor *logical,
                                  twi_fp8_product fp8_product, twi_tensor *tensor, tw_error *error);

#endif
