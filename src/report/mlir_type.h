/* What the reports on one type and on a whole dump share. */
#ifndef TWI_REPORT_MLIR_TYPE_H
#define TWI_REPORT_MLIR_TYPE_H

#include "base/json_writer.h"
#include "mlir/dump.h"

/* A type with all that is known about it. */
typedef struct twi_judged_type {
    const tw_mlir_type *type;
    twi_mlir_verdict verdict;
} twi_judged_type;

/* The members of a type's JSON object. */
void twi_mlir_write_members(twi_json *json, const twi_judged_type *judged);
/* The share of the reserved bytes that holds no value. */
double twi_mlir_waste_fraction(const twi_mlir_cost *cost);
/* That, and a peak's share of L1, as "39.0%". */
twi_label twi_mlir_waste_label(const twi_mlir_cost *cost);
twi_label twi_mlir_peak_label(const tw_mlir_dump *dump, const twi_mlir_function *function);
/* "tile, l1, block 2x2". */
void twi_mlir_put_placement(tw_text *text, const tw_mlir_info *info);
/* "2x50x100", or "scalar". */
twi_shape_text twi_mlir_shape_label(const tw_shape *shape);

/* Calls `visit` for each tensor type, most waste first. */
typedef tw_status (*twi_type_visitor)(void *user, const twi_mlir_entry *entry,
                                      const twi_judged_type *judged, tw_error *error);
tw_status twi_mlir_each_type(tw_context *context, const tw_mlir_dump *dump, twi_type_visitor visit,
                             void *user, tw_error *error);
/* Sentences on the generation and the chip that the dump was judged by, free of users' text. */
void twi_mlir_put_summary(tw_text *text, const tw_mlir_dump *dump);

#endif
