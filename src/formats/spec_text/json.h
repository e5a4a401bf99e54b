/* The parts of SPEC, for the other JSON that holds them: recipes, manifests and reports. */
#ifndef TWI_FORMATS_SPEC_TEXT_JSON_H
#define TWI_FORMATS_SPEC_TEXT_JSON_H

#include "base/json_writer.h"
#include "io/json_reader.h"
#include "spec/words.h"
#include "tilewright/spec_json.h"

/* A SPEC as it was written, before any rule of layout is checked. `layout` points into the parsed
 * spec, so don't move it. */
typedef struct twi_parsed_spec {
    bool has_shape, has_dtype;
    tw_shape shape;
    tw_tensor_layout layout;
    tw_memory_config memory; /* Owns its grid. */
    tw_mesh mesh;            /* Owns its devices. */
    double pad_value;
} twi_parsed_spec;

/* Free the parsed spec whether or not this succeeds. */
tw_status twi_parsed_spec_read(const tw_allocator *allocator, const json_t *object,
                               twi_parsed_spec *parsed, tw_error *error);
void twi_parsed_spec_free(const tw_allocator *allocator, twi_parsed_spec *parsed);
/* `data` is as for tw_spec_from_json. */
tw_status twi_spec_from_parsed(tw_context *context, const twi_parsed_spec *parsed,
                               const tw_array *data, tw_spec **spec, tw_error *error);

static inline void twi_json_shape(twi_json *json, const char *key, const tw_shape *shape) {
    twi_json_uints(json, key, shape->dims, shape->rank);
}

/* Adds shape, dtype, layout, tile, transpose_tile, memory, alignment and mesh to an open object. */
void twi_json_spec_fields(twi_json *json, const tw_spec *spec);

#endif
