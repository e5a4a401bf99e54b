/* Telling what a power cut left of our own file from somebody else's file.
 *
 * A file that was never flushed may come back short, or with holes: stretches that read as zeros.
 * Its line in the manifest may be lost as well, so only its contents say whose it is. */
#ifndef TWI_CACHE_REMNANT_H
#define TWI_CACHE_REMNANT_H

#include "io/file.h"
#include "tilewright/spec.h"

/* Whether the bytes `stored` at an offset of a file are those `wanted`, outside of its holes. */
tw_status twi_differs_only_in_holes(const twi_file *file, uint64_t offset, const uint8_t *stored,
                                    const uint8_t *wanted, size_t count, bool *only_in_holes,
                                    tw_error *error);

/* For a file that does not open with this spec: whether it is no longer than one that would, and
 * has that one's header, as far as it goes and outside of its holes. */
tw_status twi_is_remnant(const tw_allocator *allocator, const char *path, const tw_spec *spec,
                         bool *is_remnant, tw_error *error);

#endif
