/* An account: how one weight follows from a model. include/tilewright/weights.h gives the form. */
#ifndef TWI_CACHE_ACCOUNT_H
#define TWI_CACHE_ACCOUNT_H

#include "formats/checkpoint/model.h"
#include "tensor/weight.h"

/* The weight retains the spec, whose whole shape the account must give. Free the weight even after
 * a failure. */
tw_status twi_weight_from_account(const twi_model *model, const json_t *account,
                                  const tw_spec *spec, twi_weight *weight, tw_error *error);

#endif
