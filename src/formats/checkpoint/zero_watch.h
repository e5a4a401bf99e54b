/* Noticing a download that was given its full size first, and is still zeros in places. Its headers
 * are right, so only the data can tell. The watch looks at what is being read anyway. */
#ifndef TWI_FORMATS_CHECKPOINT_ZERO_WATCH_H
#define TWI_FORMATS_CHECKPOINT_ZERO_WATCH_H

#include "formats/checkpoint/checkpoint.h"

typedef struct twi_zero_watch twi_zero_watch;

/* NULL if out of memory. The checkpoint must outlive the watch. */
twi_zero_watch *twi_zero_watch_create(const tw_checkpoint *checkpoint);
void twi_zero_watch_free(twi_zero_watch *watch);
/* Stand-ins for the checkpoint's inputs, which any thread may read through. `is_read_once` is as in
 * twi_file. */
const twi_input *twi_zero_watch_inputs(const twi_zero_watch *watch, bool is_read_once);
/* Whether more of this tensor was read as zeros than a trained weight is likely to have. */
bool twi_has_hole(const twi_zero_watch *watch, const twi_stored_tensor *tensor);

#endif
