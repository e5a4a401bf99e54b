/* Any text as a spec; and then all that can be said about the spec. */
#include "tilewright/explain.h"
#include "tilewright/placement.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Locates the last element, and finds it again. Returns false if there is none. */
static bool check_last_element(const tw_spec *spec, tw_shape *index) {
    *index = tw_spec_geometry(spec)->whole_shape;
    for (uint32_t i = 0; i < index->rank; i++) {
        index->dims[i] -= index->dims[i] > 0;
    }
    tw_location location = {.size = sizeof location};
    if (tw_locate(spec, NULL, index, &location, NULL) != TW_OK) {
        return false;
    }
    tw_shape found;
    if (tw_element_at(spec, NULL, &location, &found, NULL) != TW_OK ||
        memcmp(found.dims, index->dims, index->rank * sizeof found.dims[0]) != 0) {
        abort();
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const tw_spec_parse_options with_shape = {.size = sizeof with_shape,
                                              .shape = &(tw_shape){3, {2, 64, 64}}};
    tw_spec *spec;
    tw_error error;
    if (tw_spec_parse(NULL, (const char *)data, size, NULL, &spec, NULL, &error) != TW_OK &&
        tw_spec_parse(NULL, (const char *)data, size, &with_shape, &spec, NULL, &error) != TW_OK) {
        return 0;
    }
    tw_shape index;
    const tw_explain_options options = {.size = sizeof options,
                                        .at = check_last_element(spec, &index) ? &index : NULL,
                                        .json = size % 2};
    tw_text *reports[3] = {NULL};
    tw_explain(NULL, spec, &options, &reports[0], &error);
    tw_draw(NULL, spec, TW_FORMAT_SVG, &options, &reports[1], &error);
    tw_suggest(NULL, spec, &(tw_suggest_options){sizeof(tw_suggest_options), .limit = 1},
               &reports[2], &error);
    for (size_t i = 0; i < 3; i++) {
        tw_text_free(reports[i]);
    }
    tw_spec_free(spec);
    return 0;
}
