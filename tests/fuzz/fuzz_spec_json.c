/* Whatever SPEC is accepted must be written as one that reads back equal. */
#include "tilewright/spec_json.h"

#include <stdlib.h>

static void try_spec(const uint8_t *text, size_t size, const tw_array *data) {
    tw_spec *spec, *again;
    tw_text *json;
    tw_error error;
    if (tw_spec_from_json(NULL, (const char *)text, size, data, &spec, NULL, &error) != TW_OK) {
        return;
    }
    if (tw_spec_to_json(NULL, spec, &json, &error) != TW_OK ||
        tw_spec_from_json(NULL, tw_text_data(json), tw_text_length(json), data, &again, NULL,
                          &error) != TW_OK ||
        !tw_spec_equal(spec, again)) {
        abort();
    }
    tw_spec_free(again);
    tw_text_free(json);
    tw_spec_free(spec);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    try_spec(data, size, NULL);
    try_spec(data, size, &(tw_array){.size = sizeof(tw_array), .shape = {3, {2, 48, 64}}});
    return 0;
}
