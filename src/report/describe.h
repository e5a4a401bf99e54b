/* Words for a spec, shared by the explanation, the pictures and the suggestions. */
#ifndef TWI_REPORT_DESCRIBE_H
#define TWI_REPORT_DESCRIBE_H

#include "base/text.h"
#include "spec/page_map.h"

/* "224x96". */
twi_label twi_size_label(tw_size2d size);
/* "12.5%". A share that is tiny but not zero is "<0.1%". */
twi_label twi_percent_label(uint64_t part, uint64_t whole);

static inline const char *twi_plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

/* "1 core", "1,024 cores". */
twi_label twi_plural_label(uint64_t count, const char *noun);

/* "L1", "DRAM" and so on. */
const char *twi_buffer_name(tw_buffer_type buffer);
/* ", per-core allocation", or the same for the other flag; "" if neither is set. */
const char *twi_allocation_suffix(const tw_memory_config *memory);
/* What people call one of the spec's banks: "core" or "bank". */
const char *twi_bank_noun(const tw_spec *spec);
/* The bytes of the used banks that hold no values, and all their bytes. */
uint64_t twi_wasted_bytes(const tw_footprint *footprint);
uint64_t twi_reserved_bytes(const tw_footprint *footprint);

/* Lines that each end with a newline, in the column of values, and with the label beside the first.
 */
void twi_put_labelled_lines(tw_text *text, const char *label, const char *lines);
/* "bfloat16 [8, 197, 768] in 32x32 tiles". */
void twi_put_tensor(tw_text *text, const tw_spec *spec);
/* "block-sharded in L1". */
void twi_put_memory(tw_text *text, const tw_spec *spec);
/* "(0,0)-(7,3), (0,4)-(1,4)", cut short if there are many. */
void twi_put_grid(tw_text *text, const tw_memory_config *memory);
/* A Python expression that makes the memory config with ttnn. Its lines after the first begin with
 * `indent`. */
void twi_put_ttnn_config(tw_text *text, const tw_memory_config *memory, const char *indent);

#endif
