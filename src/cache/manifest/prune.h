/* Which lines of a manifest a merge drops. */
#ifndef TWI_CACHE_PRUNE_H
#define TWI_CACHE_PRUNE_H

#include "cache/manifest/manifest.h"

/* For a file that is on the disk and has the line `line_hash`: appends lines which say that its
 * other contents in `history` are outdated. Those hold for as long as the file stays as it is, so
 * whichever run merges can act on them. */
void twi_put_outdated_lines(tw_text *text, const char *folder, twi_history history,
                            uint64_t conversion, uint64_t line_hash);

/* Marks the lines that are outdated in that way, those that say so, and the expectations that are
 * met. With a `conversion`, only its own word counts. */
void twi_prune_history(const char *folder, twi_history history, const uint64_t *conversion);
/* After that: marks the lines about displaced files that no longer tell of a mixture. */
tw_status twi_prune_displacements(twi_manifest *manifest, tw_error *error);

#endif
