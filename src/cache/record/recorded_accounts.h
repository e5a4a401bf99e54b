/* The accounts that a manifest keeps of files which a model's own loader made.
 *
 * Each folded account is a detail of its conversion, named by its hash: a "rule". A file's line has
 * {"rule": that name, "numbers": [...]} and the file's spec. So like layers share a rule without
 * any process having seen them all, and a spec needs no form that a recipe could state. */
#ifndef TWI_CACHE_RECORDED_ACCOUNTS_H
#define TWI_CACHE_RECORDED_ACCOUNTS_H

#include "cache/manifest/manifest.h"

/* Gathers a conversion's as {"rules": {name: text}, "files": {name: line}}, for json_decref. */
tw_status twi_accounts_read(const twi_manifest *manifest, uint64_t conversion, json_t **accounts,
                            tw_error *error);
/* The weight of one of the files. Free it even after a failure. Any thread may call this. */
tw_status twi_accounts_weight(tw_context *context, const twi_model *model, const json_t *accounts,
                              const char *name, twi_weight *weight, tw_error *error);
/* What a file's line has under "account". */
const json_t *twi_accounts_reference(const json_t *accounts, const char *name);
/* Appends the rules' lines, for another conversion. */
void twi_put_rule_lines(tw_text *text, uint64_t conversion, const json_t *accounts);

/* Appends the unfolded account of one file, if it has one. */
tw_status twi_put_recorded_account(tw_text *text, const twi_manifest *manifest,
                                   const twi_record *file, tw_error *error);

#endif
