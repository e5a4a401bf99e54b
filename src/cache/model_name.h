/* What upstream's models call a checkpoint. */
#ifndef TWI_CACHE_MODEL_NAME_H
#define TWI_CACHE_MODEL_NAME_H

#include "base/slice.h"
#include "io/new_file.h"

/* A value for HF_MODEL: OWNER/NAME for Hugging Face's models--OWNER--NAME/snapshots/REVISION, and
 * otherwise the folder's whole path. What follows its last slash is the model's name, so a link
 * keeps its own. */
void twi_model_path(const char *folder, char path[TWI_PATH_BYTES]);
/* Makes a path whole, without following links. It need not exist. */
void twi_whole_path(const char *given, char path[TWI_PATH_BYTES]);

#endif
