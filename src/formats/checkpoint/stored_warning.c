/* Telling whoever packs a stored tensor that it is not what the model would see. */
#include "formats/checkpoint/model.h"
#include "formats/checkpoint/quantised/scheme.h"

static void warn_if_quantised(const twi_model *model, const twi_stored_tensor *stored,
                              tw_text *text) {
    for (size_t i = 0; i < model->tensor_count; i++) {
        const twi_logical_tensor *logical = &model->tensors[i];
        if (logical->scheme && logical->parts[0] == stored) {
            twi_text_printf(text,
                            "these are the stored codes of a quantised weight (%s), without their "
                            "scale; convert and export give its values",
                            logical->scheme);
        }
    }
}

tw_status tw_checkpoint_warning(const tw_checkpoint *checkpoint, const char *name,
                                tw_text **warning, tw_error *error) {
    const twi_stored_tensor *stored;
    TWI_TRY(twi_checkpoint_find(checkpoint, name, &stored, error));
    tw_text text = twi_text_begin(&checkpoint->allocator);
    if (!twi_is_wide_float(stored)) {
        twi_model model;
        tw_error refusal;
        const tw_status status =
            twi_model_create(checkpoint, (twi_model_options){0}, &model, &refusal);
        if (status == TW_OK) {
            warn_if_quantised(&model, stored, &text);
        } else {
            twi_text_printf(&text,
                            "these may be the codes of a quantised weight, not its values: %s",
                            refusal.message);
            text.failed |= status == TW_ERROR_MEMORY;
        }
        twi_model_free(&model);
    }
    return twi_text_finish(&text, warning, error);
}
