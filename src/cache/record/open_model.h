/* The inside of a tw_model. */
#ifndef TWI_CACHE_OPEN_MODEL_H
#define TWI_CACHE_OPEN_MODEL_H

#include "cache/manifest/origin.h"
#include "tilewright/weights.h"

struct tw_model {
    tw_allocator allocator;
    tw_checkpoint *checkpoint;
    twi_model model;
    twi_origin origin; /* Of the files that are recorded as following from it. It has no request. */
};

#endif
