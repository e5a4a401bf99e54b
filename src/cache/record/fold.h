/* Folding an account, so that like layers and like experts share one text.
 *
 * The numbers in the name of an account's first tensor become {#0}, {#1} and so on, there and in
 * every other name that begins in the same way. Parts of a concat that differ only in a number
 * that counts up become one part with a for_each. */
#ifndef TWI_CACHE_FOLD_H
#define TWI_CACHE_FOLD_H

#include "io/json_parse.h"

/* Changes the account, and appends the numbers that it takes out to a JSON array. */
tw_status twi_fold_account(const tw_allocator *allocator, json_t *account, json_t *numbers,
                           tw_error *error);
/* Appends the text of a folded account with its numbers put back. Its loops stay. */
void twi_unfold_account(tw_text *text, const char *folded, const json_t *numbers);

#endif
