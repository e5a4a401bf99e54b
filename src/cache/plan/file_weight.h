/* From a rule to the weight of one file. Listing a file and writing it take these same steps. */
#ifndef TWI_CACHE_FILE_WEIGHT_H
#define TWI_CACHE_FILE_WEIGHT_H

#include "cache/plan/cache_plan.h"

/* NULL past the last rule. */
const json_t *twi_rule_at(const twi_cache_plan *plan, size_t index);
/* Begins a file's scope with what its rule's pattern binds, if that matches. */
tw_status twi_begin_file_scope(const twi_cache_plan *plan, const twi_planned_file *file,
                               uint64_t *budget, twi_scope *scope, bool *matches, tw_error *error);
/* Binds the name of the rule's for_each, if it has one. */
tw_status twi_bind_repetition(twi_scope *scope, const json_t *rule, uint64_t repetition,
                              tw_error *error);
/* Applies the rule, and chooses the rounding. Free the weight even after a failure. */
tw_status twi_make_file_weight(const twi_cache_plan *plan, const twi_planned_file *file,
                               twi_scope *scope, twi_weight *weight, twi_filled *stem,
                               tw_error *error);

#endif
