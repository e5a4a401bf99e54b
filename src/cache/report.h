/* Building a tw_cache_report, as text and as JSON side by side. */
#ifndef TWI_CACHE_REPORT_H
#define TWI_CACHE_REPORT_H

#include "base/json_writer.h"
#include "base/warnings.h"
#include "tilewright/cache.h"

struct tw_cache_report {
    bool passed;
    tw_text text;
    tw_text warnings; /* For twi_warn. */
    tw_text json_text;
    twi_json json; /* Writes inside the one object. */
};

/* NULL if out of memory. */
tw_cache_report *twi_report_begin(const tw_context *context);
/* Hands the report over, or frees it and fails. Accepts NULL. */
tw_status twi_report_finish(tw_cache_report *report, tw_cache_report **out, tw_error *error);
/* Adds users' text, such as a name, so that it stays text in a terminal. */
void twi_report_put(tw_cache_report *report, const char *string);
/* "1 file", "2,048 files". */
twi_label twi_files_label(uint64_t count);

#endif
