/* All that an explanation or a picture is made from, and the writers of its parts. */
#ifndef TWI_REPORT_EXPLAIN_H
#define TWI_REPORT_EXPLAIN_H

#include "base/json_writer.h"
#include "report/describe.h"
#include "tilewright/explain.h"

typedef struct twi_subject {
    twi_placement placement;
    tw_explain_options options;
    tw_location location; /* Of `options.at`, if there is one. */
} twi_subject;

/* Adds members to an open object. */
void twi_explain_json(twi_json *json, const twi_subject *subject);
/* Its member "chip", and its members "spec", "footprint" and "ttnn". Suggestions have them too. */
void twi_json_chip(twi_json *json, const tw_chip *chip);
void twi_json_placement(twi_json *json, const twi_placement *placement);

void twi_explain_facts(tw_text *text, const twi_subject *subject);
void twi_explain_pages(tw_text *text, const twi_subject *subject);

void twi_draw_text(tw_text *text, const twi_subject *subject);
void twi_draw_svg(tw_text *text, const twi_subject *subject);

#endif
