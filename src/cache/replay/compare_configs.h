/* Whether two config.json files describe one architecture. */
#ifndef TWI_CACHE_COMPARE_CONFIGS_H
#define TWI_CACHE_COMPARE_CONFIGS_H

#include "io/json_parse.h"

/* Refuses a key that has two values, unless no weight can depend on it. A key that only one of the
 * two has is most often a default that a release of transformers began to write out. Such keys are
 * listed in the message of `lone_keys`, which is empty if there are none. */
tw_status twi_compare_configs(const json_t *was, const json_t *is, tw_error *lone_keys,
                              tw_error *error);

#endif
