/* The systems that tt-metal's variable MESH_DEVICE names. */
#ifndef TWI_CACHE_MESH_DEVICE_H
#define TWI_CACHE_MESH_DEVICE_H

#include "base/text.h"
#include "tilewright/cache.h"

/* What a conversion is for. */
typedef struct twi_hardware {
    const char *mesh_device; /* In upstream's spelling. NULL if none was named. */
    tw_chip chip;
    uint64_t rows, columns;
} twi_hardware;

/* From `mesh_device`, or else from `chip` and `mesh`. */
tw_status twi_read_hardware(const tw_convert_options *options, twi_hardware *hardware,
                            tw_error *error);
/* The options name, with no mesh, a chip that no system has just one of: a likely mistake. Gives
 * its name, and otherwise NULL. */
const char *twi_lone_chip(const tw_convert_options *options);
void twi_warn_of_lone_chip(const char *chip, tw_text *warnings);

#endif
