/* The spec that TT-NN gives a type at run time. */
#ifndef TWI_MLIR_TO_SPEC_H
#define TWI_MLIR_TO_SPEC_H

#include "mlir/parts.h"

typedef struct twi_to_spec_options {
    const tw_chip *chip;
    /* Serves an attribute without its tensor, and must otherwise agree. May be NULL. */
    const tw_shape *shape;
    const tw_tensor_layout *defaults; /* A memory config's dtype and layout. May be NULL. */
    tw_text *losses; /* Gets a line for each thing that the spec does not keep. May be NULL. */
} twi_to_spec_options;

tw_status twi_mlir_to_spec(tw_context *context, const twi_mlir_parts *parts,
                           const twi_to_spec_options *options, tw_spec **spec, tw_error *error);
/* The memory config alone, whose grid may point into `storage`. */
tw_status twi_mlir_memory_config(const twi_mlir_parts *parts, const tw_chip *chip,
                                 twi_core_storage *storage, tw_memory_config *memory,
                                 tw_error *error);

/* Lists of losses, which the other direction keeps too. */
#define TWI_LOSE(losses, ...) (twi_text_printf(losses, __VA_ARGS__), twi_text_put(losses, "\n"))
void twi_note_ignored_by_compiler(const twi_mlir_parts *parts, tw_text *losses);
/* Hands the list to the caller, or discards it if `losses` is NULL. */
tw_status twi_finish_losses(tw_text *text, tw_text **losses, tw_error *error);

#endif
