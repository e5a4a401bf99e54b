/* The inside of a tw_model. */
#ifndef TWI_CACHE_OPEN_MODEL_H
#define TWI_CACHE_OPEN_MODEL_H

#include "formats/checkpoint/model.h"
#include "tilewright/weights.h"

struct tw_model {
    tw_allocator allocator;
    tw_checkpoint *checkpoint;
    twi_model model;
};

#endif
