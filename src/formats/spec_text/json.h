/* The parts of SPEC, for the other JSON that holds them: recipes, manifests and reports. */
#ifndef TWI_FORMATS_SPEC_TEXT_JSON_H
#define TWI_FORMATS_SPEC_TEXT_JSON_H

#include "base/json_writer.h"
#include "io/json_reader.h"
#include "tilewright/spec_json.h"

/* SPEC's words, indexed by the enums of spec.h. Each list ends with NULL. */
extern const char *const twi_layout_words[];
extern const char *const twi_memory_layout_words[];
extern const char *const twi_buffer_words[];
extern const char *const twi_shard_mode_words[];
extern const char *const twi_orientation_words[];
extern const char *const twi_strategy_words[];

/* A SPEC as it was written, before any rule of layout is checked. `layout` points into the draft,
 * so don't move it. */
typedef struct twi_spec_draft {
    bool has_shape, has_dtype;
    tw_shape shape;
    tw_tensor_layout layout;
    tw_memory_config memory; /* Owns its grid. */
    tw_mesh mesh;            /* Owns its devices. */
    double pad_value;
} twi_spec_draft;

/* Free the draft whether or not this succeeds. */
tw_status twi_spec_draft_read(const tw_allocator *allocator, const json_t *object,
                              twi_spec_draft *draft, tw_error *error);
void twi_spec_draft_free(const tw_allocator *allocator, twi_spec_draft *draft);
/* `data` is as for tw_spec_from_json. */
tw_status twi_spec_from_draft(tw_context *context, const twi_spec_draft *draft,
                              const tw_array *data, tw_spec **spec, tw_error *error);

/* NULL or null is interleaved in DRAM. Whether or not these succeed, twi_free the grid and the
 * devices. */
tw_status twi_memory_config_read(const tw_allocator *allocator, const json_t *value,
                                 tw_memory_config *memory, tw_error *error);
tw_status twi_mesh_read(const tw_allocator *allocator, const json_t *value, tw_mesh *mesh,
                        tw_error *error);

/* The dtype of TT-NN's that holds an array's values: its own if it has it; bfloat16 for float16 and
 * FP8; float32 for float64; uint8 for bool; int32 for int16 and int64; uint32 for uint64. */
tw_dtype twi_nearest_ttnn_dtype(tw_dtype dtype);

static inline void twi_json_shape(twi_json *json, const char *key, const tw_shape *shape) {
    twi_json_uints(json, key, shape->dims, shape->rank);
}

/* Adds shape, dtype, layout, tile, transpose_tile, memory, alignment and mesh to an open object. */
void twi_json_spec_fields(twi_json *json, const tw_spec *spec);
/* Interleaved in DRAM is written as null, and so is a NULL mesh. */
void twi_json_memory_config(twi_json *json, const char *key, const tw_memory_config *memory);
void twi_json_mesh(twi_json *json, const char *key, const tw_mesh *mesh);

#endif
