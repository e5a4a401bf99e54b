/* A recipe's transforms. To add one, write a function and a row of the table. */
#include "recipe/recipe.h"

#include "base/arith.h"

#include <string.h>

/* A box is large to copy, so it costs this much of the budget for each step that handles it. */
enum { WORK_PER_BOX = 64 };

typedef struct step {
    twi_scope *scope;
    twi_tensor *tensor;
    twi_view *view; /* The tensor's. */
    const json_t *arguments;
    tw_error *error;
} step;

static tw_status read_dim(const step *s, const json_t *json, const char *key, uint32_t *dim) {
    const tw_shape *shape = &s->view->shape;
    int64_t given;
    TWI_TRY(twi_evaluate_number(s->scope, json, key, &given, s->error));
    if (given < -(int64_t)shape->rank || given >= shape->rank) {
        return twi_invalid(s->error, "the shape %s has no dim %" PRId64,
                           twi_shape_label(shape).text, given);
    }
    *dim = (uint32_t)(given < 0 ? given + shape->rank : given);
    return TW_OK;
}

static tw_status read_own_dim(const step *s, uint32_t *dim) {
    return read_dim(s, twi_json_get(s->arguments, "dim"), "dim", dim);
}

static tw_status optional_size(const step *s, const char *key, uint64_t *size) {
    return twi_evaluate_size(s->scope, twi_json_get(s->arguments, key), key, size, s->error);
}

static tw_status required_size(const step *s, const char *key, uint64_t *size) {
    if (!twi_json_get(s->arguments, key)) {
        return twi_json_mismatch(NULL, key, "a size", s->error);
    }
    return optional_size(s, key, size);
}

/* With "groups", a step treats its dim as that many equal runs, such as one for each device, and
 * works within each. Afterwards the runs are dim + 1, until they are merged again. */
static tw_status split_groups(const step *s, twi_view *view, uint32_t dim) {
    uint64_t groups = 1;
    TWI_TRY(optional_size(s, "groups", &groups));
    return twi_view_split(view, dim, groups, s->error);
}

static tw_status run_transpose(const step *s) {
    if (json_array_size(s->arguments) != 2) {
        return twi_json_mismatch(s->arguments, "the value", "two dims", s->error);
    }
    uint32_t a, b;
    TWI_TRY(read_dim(s, json_array_get(s->arguments, 0), "a dim", &a));
    TWI_TRY(read_dim(s, json_array_get(s->arguments, 1), "a dim", &b));
    twi_view_transpose(s->view, a, b);
    return TW_OK;
}

static tw_status run_permute(const step *s) {
    const tw_shape *shape = &s->view->shape;
    uint32_t order[TW_MAX_RANK];
    uint32_t seen = 0;
    for (size_t i = 0; i < shape->rank && i < json_array_size(s->arguments); i++) {
        TWI_TRY(read_dim(s, json_array_get(s->arguments, i), "a dim", &order[i]));
        seen |= 1U << order[i];
    }
    if (json_array_size(s->arguments) != shape->rank || seen != (1U << shape->rank) - 1) {
        return twi_invalid(s->error, "list each of the %" PRIu32 " dims of %s once", shape->rank,
                           twi_shape_label(shape).text);
    }
    twi_view_permute(s->view, order);
    return TW_OK;
}

/* One size may be -1, for whatever is left. */
static tw_status run_reshape(const step *s) {
    if (json_array_size(s->arguments) > TW_MAX_RANK) {
        return twi_fail(s->error, TW_ERROR_UNSUPPORTED, "a shape has at most %d dims", TW_MAX_RANK);
    }
    tw_shape shape = {.rank = (uint32_t)json_array_size(s->arguments)};
    uint64_t *open_size = NULL;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        const json_t *size = json_array_get(s->arguments, dim);
        if (!open_size && json_integer_value(size) == -1) {
            open_size = &shape.dims[dim];
            *open_size = 1;
        } else {
            TWI_TRY(twi_evaluate_size(s->scope, size, "a size", &shape.dims[dim], s->error));
        }
    }
    if (open_size) {
        *open_size = twi_shape_volume(&s->view->shape) / twi_max(twi_shape_volume(&shape), 1);
    }
    return twi_view_reshape(s->view, &shape, s->error);
}

static tw_status run_slice(const step *s) {
    uint32_t dim;
    uint64_t begin = 0;
    uint64_t end = UINT64_MAX;
    TWI_TRY(read_own_dim(s, &dim));
    TWI_TRY(optional_size(s, "begin", &begin));
    TWI_TRY(optional_size(s, "end", &end));
    TWI_TRY(split_groups(s, s->view, dim));
    end = end == UINT64_MAX ? s->view->shape.dims[dim + 1] : end;
    TWI_TRY(twi_view_slice(s->view, dim + 1, begin, end, s->error));
    return twi_view_merge(s->view, dim, s->error);
}

static tw_status run_pad(const step *s) {
    uint32_t dim;
    uint64_t before = 0;
    uint64_t size = 0;
    TWI_TRY(read_own_dim(s, &dim));
    TWI_TRY(optional_size(s, "before", &before));
    TWI_TRY(required_size(s, "size", &size));
    TWI_TRY(split_groups(s, s->view, dim));
    TWI_TRY(twi_view_pad(s->view, dim + 1, before, size, s->error));
    return twi_view_merge(s->view, dim, s->error);
}

static tw_status run_repeat(const step *s) {
    uint32_t dim;
    uint64_t count = 0;
    TWI_TRY(read_own_dim(s, &dim));
    TWI_TRY(required_size(s, "count", &count));
    TWI_TRY(split_groups(s, s->view, dim));
    TWI_TRY(twi_view_split(s->view, dim + 1, 1, s->error));
    TWI_TRY(twi_view_expand(s->view, dim + 1, count, s->error));
    TWI_TRY(twi_view_merge(s->view, dim + 1, s->error));
    return twi_view_merge(s->view, dim, s->error);
}

/* Hugging Face keeps the two halves of each head apart, where Meta's RoPE interleaves them. */
static tw_status run_rope(const step *s) {
    uint32_t dim;
    uint64_t head_size = 0;
    TWI_TRY(read_own_dim(s, &dim));
    TWI_TRY(required_size(s, "head_size", &head_size));
    const uint64_t size = s->view->shape.dims[dim];
    if (head_size == 0 || head_size % 2 != 0 || size % head_size != 0) {
        return twi_invalid(s->error,
                           "head_size is %" PRIu64 ", but must be even and divide %" PRIu64,
                           head_size, size);
    }
    TWI_TRY(twi_view_split(s->view, dim, twi_max(size / head_size, 1), s->error));
    TWI_TRY(twi_view_split(s->view, dim + 1, 2, s->error));
    twi_view_transpose(s->view, dim + 1, dim + 2);
    TWI_TRY(twi_view_merge(s->view, dim + 1, s->error));
    return twi_view_merge(s->view, dim, s->error);
}

static tw_status join_part(const step *s, const json_t *part, const tw_shape *first, uint32_t dim,
                           twi_tensor *tensor) {
    twi_view *view = &tensor->view;
    twi_filled name;
    s->scope->shape = first;
    TWI_TRY(twi_fill_template(s->scope, twi_json_get(part, "tensor"), "tensor", &name, s->error));
    TWI_TRY(twi_transform(s->scope, name.text, twi_json_get(part, "steps"), tensor, s->error));
    s->scope->shape = first;
    tw_shape expected = *first;
    expected.dims[dim] = view->shape.dims[dim];
    if (!twi_shape_equal(&view->shape, &expected)) {
        return twi_invalid(s->error, "%s has shape %s, which cannot join %s along dim %" PRIu32,
                           name.text, twi_shape_label(&view->shape).text,
                           twi_shape_label(first).text, dim);
    }
    TWI_TRY(split_groups(s, view, dim));
    return twi_tensor_concat(s->tensor, tensor, dim + 1, s->error);
}

/* A part with "for_each" is joined that many times, with the name bound to 0, 1 and so on. */
static tw_status join_parts(const step *s, const json_t *part, const tw_shape *first,
                            uint32_t dim) {
    void *loop = json_object_iter(twi_json_get(part, "for_each"));
    uint64_t count = 1;
    s->scope->shape = first;
    TWI_TRY(
        twi_evaluate_size(s->scope, json_object_iter_value(loop), "for_each", &count, s->error));
    const size_t bound = s->scope->count;
    for (uint64_t i = 0; i < count; i++) {
        if (loop) {
            TWI_TRY(twi_scope_bind(s->scope, twi_slice_of(json_object_iter_key(loop)),
                                   twi_number_value((int64_t)i), s->error));
        }
        twi_tensor tensor = {0};
        const tw_status status = join_part(s, part, first, dim, &tensor);
        twi_tensor_free(&tensor);
        s->scope->count = bound;
        TWI_TRY(status);
    }
    return TW_OK;
}

static tw_status run_concat(const step *s) {
    const json_t *parts = twi_json_get(s->arguments, "with");
    const tw_shape *first = s->scope->shape;
    uint32_t dim;
    TWI_TRY(read_own_dim(s, &dim));
    TWI_TRY(split_groups(s, s->view, dim));
    for (size_t i = 0; i < json_array_size(parts); i++) {
        TWI_TRY(join_parts(s, json_array_get(parts, i), first, dim));
    }
    return twi_view_merge(s->view, dim, s->error);
}

/* A recipe's expressions have only whole numbers, so any other constant is written as it is. */
static tw_status run_arithmetic(const step *s, twi_operator kind) {
    int64_t whole = 0;
    if (!json_is_real(s->arguments)) {
        TWI_TRY(twi_evaluate_number(s->scope, s->arguments, "the constant", &whole, s->error));
    }
    const double constant =
        json_is_real(s->arguments) ? json_real_value(s->arguments) : (double)whole;
    return twi_tensor_compute(s->tensor, kind, constant, s->error);
}

static tw_status run_add(const step *s) {
    return run_arithmetic(s, TWI_ADD);
}

static tw_status run_multiply(const step *s) {
    return run_arithmetic(s, TWI_MULTIPLY);
}

static tw_status run_divide(const step *s) {
    return run_arithmetic(s, TWI_DIVIDE);
}

static tw_status run_cast(const step *s) {
    twi_filled name;
    tw_dtype dtype;
    TWI_TRY(twi_fill_template(s->scope, s->arguments, "the dtype", &name, s->error));
    TWI_TRY(tw_dtype_from_name(name.text, &dtype, s->error));
    return twi_tensor_cast(s->tensor, dtype, s->error);
}

typedef struct transform {
    const char *name;
    enum { TAKES_OBJECT, TAKES_LIST, TAKES_VALUE } takes;
    const char *keys[5]; /* Of the object. */
    tw_status (*run)(const step *s);
} transform;

static const transform transforms[] = {
    {"add", TAKES_VALUE, {NULL}, run_add},
    {"cast", TAKES_VALUE, {NULL}, run_cast},
    {"concat", TAKES_OBJECT, {"dim", "with", "groups"}, run_concat},
    {"divide", TAKES_VALUE, {NULL}, run_divide},
    {"multiply", TAKES_VALUE, {NULL}, run_multiply},
    {"pad", TAKES_OBJECT, {"dim", "size", "before", "groups"}, run_pad},
    {"permute", TAKES_LIST, {NULL}, run_permute},
    {"repeat", TAKES_OBJECT, {"dim", "count", "groups"}, run_repeat},
    {"reshape", TAKES_LIST, {NULL}, run_reshape},
    {"rope", TAKES_OBJECT, {"dim", "head_size"}, run_rope},
    {"slice", TAKES_OBJECT, {"dim", "begin", "end", "groups"}, run_slice},
    {"transpose", TAKES_LIST, {NULL}, run_transpose},
};

/* NULL if the step names none. */
static const transform *transform_of(const json_t *json) {
    for (size_t i = 0; i < TWI_COUNT(transforms); i++) {
        if (json_object_get(json, transforms[i].name)) {
            return &transforms[i];
        }
    }
    return NULL;
}

tw_status twi_check_for_each(const json_t *for_each, tw_error *error) {
    const char *name = json_object_iter_key(json_object_iter((json_t *)for_each));
    if (for_each && (json_object_size(for_each) != 1 || !*name || name[twi_name_length(name)])) {
        return twi_json_mismatch(for_each, "for_each", "one name with its count", error);
    }
    return TW_OK;
}

static tw_status check_parts(const json_t *parts, tw_error *error) {
    static const char *const keys[] = {"tensor", "steps", "for_each", NULL};
    if (!json_is_array(parts)) {
        return twi_json_mismatch(parts, "concat.with", "a list", error);
    }
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        TWI_TRY(twi_json_check_keys(part, "concat.with", keys, error));
        TWI_TRY(twi_check_for_each(twi_json_get(part, "for_each"), error));
        TWI_TRY(twi_check_steps(twi_json_get(part, "steps"), error));
    }
    return TW_OK;
}

static tw_status check_step(const json_t *json, tw_error *error) {
    const char *keys[TWI_COUNT(transforms) + 3] = {[TWI_COUNT(transforms)] = "when", "like"};
    for (size_t i = 0; i < TWI_COUNT(transforms); i++) {
        keys[i] = transforms[i].name;
    }
    TWI_TRY(twi_json_check_keys(json, "a step", keys, error));
    const transform *found = transform_of(json);
    if (!found || json_object_size(json) != (json_object_get(json, "when") ? 2 : 1)) {
        return twi_fail(error, TW_ERROR_FORMAT, "a step must name exactly one transform");
    }
    const json_t *arguments = json_object_get(json, found->name);
    if (found->takes != TAKES_OBJECT) {
        return found->takes == TAKES_VALUE || json_is_array(arguments)
                   ? TW_OK
                   : twi_json_mismatch(arguments, found->name, "a list", error);
    }
    TWI_TRY(twi_json_check_keys(arguments, found->name, found->keys, error));
    return found->run == run_concat ? check_parts(twi_json_get(arguments, "with"), error) : TW_OK;
}

tw_status twi_check_steps(const json_t *steps, tw_error *error) {
    if (steps && !json_is_array(steps)) {
        return twi_json_mismatch(steps, "steps", "a list", error);
    }
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const tw_status status = check_step(json_array_get(steps, i), error);
        if (status != TW_OK) {
            twi_error_prepend(error, "step %zu: ", i + 1);
            return status;
        }
    }
    return TW_OK;
}

static tw_status run_step(step s, const transform *found, const json_t *json) {
    /* size() keeps its meaning while the step works on the view. */
    const tw_shape before = s.view->shape;
    s.scope->shape = &before;
    s.arguments = json_object_get(json, found->name);
    bool wanted;
    tw_status status =
        twi_evaluate_condition(s.scope, twi_json_get(json, "when"), "when", &wanted, s.error);
    if (status == TW_OK && wanted) {
        status = found->run(&s);
    }
    s.scope->shape = &s.view->shape;
    TWI_TRY(status);
    return twi_scope_charge(s.scope, WORK_PER_BOX * (s.view->count + 1), s.error);
}

static tw_status read_fp8_product(const twi_scope *scope, twi_fp8_product *product,
                                  tw_error *error) {
    static const char *const words[] = {[TWI_FP8_LIBRARY] = "library",
                                        [TWI_FP8_FLOAT32] = "float32",
                                        [TWI_FP8_BFLOAT16] = "bfloat16",
                                        [TWI_FP8_BFLOAT16_SCALE] = "bfloat16_scale"};
    const twi_value *value = twi_scope_find(scope, twi_slice_of("fp8_product"));
    for (size_t i = 0; value && i < TWI_COUNT(words); i++) {
        if (twi_slice_is(value->text, words[i])) {
            *product = (twi_fp8_product)i;
            return TW_OK;
        }
    }
    return twi_invalid(error,
                       "the value fp8_product must be 'float32', 'bfloat16', 'bfloat16_scale' or "
                       "'library', to say how an FP8 weight times its scale is rounded before it "
                       "is packed");
}

tw_status twi_transform(twi_scope *scope, const char *tensor_name, const json_t *steps,
                        twi_tensor *tensor, tw_error *error) {
    *tensor = (twi_tensor){0};
    const twi_logical_tensor *logical;
    twi_fp8_product product = TWI_FP8_LIBRARY;
    TWI_TRY(twi_model_find(scope->model, tensor_name, &logical, error));
    if (logical->has_fp8_product) {
        TWI_TRY(read_fp8_product(scope, &product, error));
    }
    TWI_TRY(twi_scope_charge(scope, WORK_PER_BOX, error));
    TWI_TRY(twi_tensor_from_logical(scope->model, logical, product, tensor, error));
    scope->shape = &tensor->view.shape;
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *json = json_array_get(steps, i);
        const transform *found = transform_of(json);
        const tw_status status =
            run_step((step){scope, tensor, &tensor->view, NULL, error}, found, json);
        if (status != TW_OK) {
            twi_error_prepend(error, "step %zu (%s): ", i + 1, found->name);
            return status;
        }
    }
    return TW_OK;
}
