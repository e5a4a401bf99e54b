/* Running an operation, by describing its output to the engine as boxes of its inputs. */
#ifndef TWI_OPS_MOVING_H
#define TWI_OPS_MOVING_H

#include "engine/engine.h"
#include "ops/operation.h"

/* The engine looks at every box for each block of the output. */
enum { TWI_MAX_OP_BOXES = 1 << 14 };

/* A box that reads all of a source in order. */
twi_box twi_whole_box(uint32_t source, const tw_shape *shape);
/* A job that fills the output as the arguments pad_value and rounding say. */
twi_job twi_job_for(const twi_call *call, const twi_box *boxes, size_t box_count);
/* Plans and runs it. A box's source is an index into `tensors`. */
tw_status twi_run_job(const twi_call *call, twi_job job, const tw_tensor *tensors, size_t count,
                      tw_error *error);
/* Fills the output from one box of one tensor. */
tw_status twi_run_box(const twi_call *call, const twi_box *box, const tw_tensor *tensor,
                      tw_error *error);
/* The `run` of an operation that keeps the shape. Padding that stays in place keeps its values,
 * unless a pad_value is given. */
tw_status twi_run_copy(const twi_call *call, tw_error *error);
/* A tensor's values, which must be whole numbers from `least` to `limit` - 1. Free them with
 * twi_free. A value of -1 becomes UINT32_MAX. */
tw_status twi_read_indices(const twi_call *call, const tw_tensor *tensor, const char *name,
                           int64_t least, uint64_t limit, uint32_t **indices, tw_error *error);

#endif
