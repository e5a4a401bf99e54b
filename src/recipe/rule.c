/* From one rule of a recipe to one weight: its values, transforms, spec and name. */
#include "recipe/recipe.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "formats/spec_text/json.h"

#include <stdio.h>
#include <string.h>

/* Making a spec and a header costs about this much of the budget. */
enum { WORK_PER_SPEC = 512 };

static tw_status resolve(const twi_scope *scope, const json_t *json, const char *key, bool in_list,
                         json_t **out, tw_error *error);

/* Adds a resolved value to an object under `key`, or to a list. */
static tw_status add_resolved(const twi_scope *scope, json_t *container, const char *key,
                              const json_t *json, tw_error *error) {
    json_t *item = NULL;
    const bool in_list = json_is_array(container);
    const tw_status status = resolve(scope, json, key, in_list, &item, error);
    if (status != TW_OK) {
        json_decref(item);
        return status;
    }
    const int failed = in_list ? json_array_append_new(container, item)
                               : json_object_set_new(container, key, item);
    return failed ? twi_out_of_memory(error) : TW_OK;
}

/* Copies a part of SPEC. Its strings are expressions inside lists, and templates elsewhere. Sets
 * `out` to NULL if memory runs out, and may set it on failure too. */
static tw_status resolve(const twi_scope *scope, const json_t *json, const char *key, bool in_list,
                         json_t **out, tw_error *error) {
    TWI_TRY(twi_scope_charge(scope, 16, error));
    if (json_is_string(json) && in_list) {
        int64_t number;
        TWI_TRY(twi_evaluate_number(scope, json, key, &number, error));
        *out = json_integer(number);
    } else if (json_is_string(json)) {
        twi_filled filled;
        TWI_TRY(twi_fill_template(scope, json, key, &filled, error));
        *out = json_string_nocheck(filled.text);
    } else if (json_is_array(json)) {
        *out = json_array();
        for (size_t i = 0; *out && i < json_array_size(json); i++) {
            TWI_TRY(add_resolved(scope, *out, key, json_array_get(json, i), error));
        }
    } else if (json_is_object(json)) {
        *out = json_object();
        const char *name;
        const json_t *member;
        json_object_foreach((json_t *)json, name, member) {
            TWI_TRY(add_resolved(scope, *out, name, member, error));
        }
    } else {
        *out = json_deep_copy(json);
    }
    return TW_OK;
}

static tw_status read_spec_keys(const tw_allocator *allocator, const twi_scope *scope,
                                const json_t *rule, twi_parsed_spec *parsed, tw_error *error) {
    static const char *const keys[] = {"dtype",  "layout",    "tile",     "transpose_tile",
                                       "memory", "alignment", "pad_value"};
    json_t *spec = json_object();
    tw_status status = spec ? TW_OK : twi_out_of_memory(error);
    for (size_t i = 0; i < TWI_COUNT(keys) && status == TW_OK; i++) {
        const json_t *json = twi_json_get(rule, keys[i]);
        status = json ? add_resolved(scope, spec, keys[i], json, error) : TW_OK;
    }
    if (status == TW_OK) {
        status = twi_parsed_spec_read(allocator, spec, parsed, error);
    }
    json_decref(spec);
    return status;
}

/* The value "dtype" is for floating matrices. Integers stay integers. */
static tw_status default_dtype(const twi_scope *scope, const twi_weight *weight, tw_dtype *dtype,
                               tw_error *error) {
    const tw_dtype source = twi_tensor_dtype(&weight->tensor);
    *dtype = twi_is_float(source) ? TW_BFLOAT16 : tw_dtype_nearest(source);
    if (!twi_is_float(source) || weight->tensor.view.shape.rank < 2) {
        return TW_OK;
    }
    const twi_value *value = twi_scope_find(scope, twi_slice_of("dtype"));
    twi_label name;
    snprintf(name.text, sizeof name.text, "%.*s",
             TWI_SLICE(value->is_text ? value->text : twi_slice_of("a number")));
    return tw_dtype_from_name(name.text, dtype, error);
}

static tw_status read_placement(const twi_scope *scope, const json_t *dim,
                                tw_mesh_placement *placement, tw_error *error) {
    if (json_is_null(dim)) {
        return TW_OK;
    }
    int64_t number;
    TWI_TRY(twi_evaluate_number(scope, dim, "mapper", &number, error));
    if (number < -TW_MAX_RANK || number >= TW_MAX_RANK) {
        return twi_invalid(error, "mapper: no tensor has dim %" PRId64, number);
    }
    *placement = (tw_mesh_placement){true, (int32_t)number};
    return TW_OK;
}

static uint64_t built_in_size(const twi_scope *scope, const char *name) {
    while (scope->outer) {
        scope = scope->outer;
    }
    return (uint64_t)twi_scope_find(scope, twi_slice_of(name))->number;
}

/* "dim" is ShardTensorToMesh's, and "dims" are ShardTensor2dMesh's. */
static tw_status read_mapper(const twi_scope *scope, const json_t *mapper, tw_mesh *mesh,
                             tw_error *error) {
    static const char *const keys[] = {"dim", "dims", "when", NULL};
    TWI_TRY(twi_json_check_keys(mapper, "mapper", keys, error));
    const json_t *dim = twi_json_get(mapper, "dim");
    const json_t *dims = twi_json_get(mapper, "dims");
    if (dim ? dims != NULL : json_array_size(dims) != 2) {
        return twi_json_mismatch(mapper, "mapper",
                                 "{\"dim\": D} or {\"dims\": [D or null, D or null]}", error);
    }
    *mesh = (tw_mesh){
        .size = sizeof *mesh,
        .shape = {2, {built_in_size(scope, "mesh_rows"), built_in_size(scope, "mesh_columns")}}};
    TWI_TRY(twi_scope_charge(scope, 8 * twi_shape_volume(&mesh->shape), error));
    if (dim) {
        mesh->distribution = (tw_shape){1, {twi_shape_volume(&mesh->shape)}};
        return read_placement(scope, dim, &mesh->placements[0], error);
    }
    TWI_TRY(read_placement(scope, json_array_get(dims, 0), &mesh->placements[0], error));
    return read_placement(scope, json_array_get(dims, 1), &mesh->placements[1], error);
}

static tw_status make_spec(tw_context *context, const twi_scope *scope, const json_t *rule,
                           const twi_parsed_spec *parsed, twi_weight *weight, tw_error *error) {
    tw_tensor_layout layout = parsed->layout;
    if (!parsed->has_dtype) {
        TWI_TRY(default_dtype(scope, weight, &layout.dtype, error));
    }
    if (!twi_json_get(rule, "layout")) {
        const bool floating = twi_is_float(twi_tensor_dtype(&weight->tensor));
        layout.layout =
            floating || twi_is_float(layout.dtype) ? TW_LAYOUT_TILE : TW_LAYOUT_ROW_MAJOR;
    }
    tw_mesh mesh;
    const json_t *mapper = twi_json_get(rule, "mapper");
    bool wanted;
    TWI_TRY(twi_evaluate_condition(scope, twi_json_get(mapper, "when"), "mapper", &wanted, error));
    if (mapper && wanted) {
        TWI_TRY(read_mapper(scope, mapper, &mesh, error));
        layout.mesh = &mesh;
    }
    weight->options.pad_value = parsed->pad_value;
    TWI_TRY(twi_scope_charge(scope, WORK_PER_SPEC, error));
    return tw_spec_create_split(context, &weight->tensor.view.shape, &layout, &weight->spec, error);
}

tw_status twi_apply_rule(tw_context *context, twi_scope *scope, const json_t *rule,
                         const twi_logical_tensor *matched, twi_weight *weight, twi_filled *name,
                         tw_error *error) {
    TWI_TRY(twi_bind_values(scope, twi_json_get(rule, "values"), NULL, error));
    if (!matched) {
        TWI_TRY(twi_fill_template(scope, twi_json_get(rule, "tensor"), "tensor", name, error));
    } else {
        /* What is cut off here is far past the limit of a file's name. */
        snprintf(name->text, sizeof name->text, "%s", matched->name);
    }
    TWI_TRY(twi_transform(scope, matched ? matched->name : name->text, twi_json_get(rule, "steps"),
                          &weight->tensor, error));
    const tw_allocator *allocator = twi_allocator(context);
    twi_parsed_spec parsed = {0};
    tw_status status = read_spec_keys(allocator, scope, rule, &parsed, error);
    if (status == TW_OK) {
        status = make_spec(context, scope, rule, &parsed, weight, error);
    }
    twi_parsed_spec_free(allocator, &parsed);
    TWI_TRY(status);
    const char *key = twi_json_get(rule, "file") ? "file" : "name";
    const json_t *template = twi_json_get(rule, key);
    return template ? twi_fill_path(scope, template, key, name, error) : TW_OK;
}
