/* Which of a folder's files are the model. */
#ifndef TWI_FORMATS_CHECKPOINT_MODEL_FOLDER_H
#define TWI_FORMATS_CHECKPOINT_MODEL_FOLDER_H

#include "tilewright/files.h"

/* Adds and sorts the tensors of the one model in the checkpoint's folder, and sets `left_out`. */
tw_status twi_checkpoint_add_folder(tw_checkpoint *checkpoint, tw_error *error);

#endif
