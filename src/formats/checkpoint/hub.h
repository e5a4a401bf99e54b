/* Models in the local Hugging Face cache. Nothing here uses the network. */
#ifndef TWI_FORMATS_CHECKPOINT_HUB_H
#define TWI_FORMATS_CHECKPOINT_HUB_H

#include "tilewright/context.h"

/* The path that a source means, for the caller to free. A Hub id, or a model's folder in the cache,
 * gives the folder of its snapshot; anything else gives a copy of itself, whether it exists or not.
 * TW_ERROR_NOT_FOUND, with the command that downloads it, for an id that is not in the cache. */
tw_status twi_source_path(const tw_allocator *allocator, const char *source, char **path,
                          tw_error *error);

#endif
