/* Checking a call's arguments against what its operation declares, and reading them. */
#ifndef TWI_OPS_ARGUMENTS_H
#define TWI_OPS_ARGUMENTS_H

#include "ops/operation.h"

typedef struct twi_list {
    const int64_t *values;
    size_t count;
} twi_list;

tw_status twi_check_arguments(const twi_call *call, tw_error *error);
/* The argument "chip", or else the usual chip of the "architecture". */
tw_status twi_chip_of(const twi_call *call, tw_chip *chip, tw_error *error);
/* False if the call has no memory_config. */
bool twi_memory_config_of(const twi_call *call, tw_memory_config *memory);
/* NULL if it was not given. */
const tw_argument *twi_argument(const twi_call *call, const char *name);
int64_t twi_integer(const twi_call *call, const char *name, int64_t otherwise);
uint64_t twi_unsigned(const twi_call *call, const char *name, uint64_t otherwise);
double twi_number(const twi_call *call, const char *name, double otherwise);
/* Empty if it was not given. */
twi_list twi_list_of(const twi_call *call, const char *name);
/* A list of sizes as a shape. */
tw_status twi_shape_of(const twi_call *call, const char *name, tw_shape *shape, tw_error *error);
/* A height and a width, or one size for both. `pair` is left alone if it was not given. */
tw_status twi_pair_of(const twi_call *call, const char *name, tw_size2d *pair, tw_error *error);
tw_status twi_check_one_for_each_dim(const twi_call *call, const char *name, const tw_shape *shape,
                                     tw_error *error);
/* A negative dim counts from the end. */
tw_status twi_resolve_dim(int64_t given, const tw_shape *shape, uint32_t *dim, tw_error *error);
/* The same for an argument that `specify` has already resolved. */
uint32_t twi_dim_of(const twi_call *call, const char *name, int64_t otherwise,
                    const tw_shape *shape);
/* Marks the dims that a list names, or all if it is empty. As in PyTorch, a scalar has a dim 0. */
tw_status twi_mark_dims(const twi_call *call, const char *name, const tw_shape *shape,
                        bool marked[TW_MAX_RANK], tw_error *error);
/* `form` names the dims, such as "the input [N, H, W, C]". */
tw_status twi_check_rank(const tw_shape *shape, uint32_t rank, const char *form, tw_error *error);

#endif
