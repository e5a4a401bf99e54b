/* Deciding which of a checkpoint's tensors take their values from a cache. */
#include "base/dtype.h"
#include "export/export.h"

static twi_exported_tensor *find_by_name(const twi_export_run *run, const char *name) {
    for (size_t i = 0; i < run->tensor_count; i++) {
        if (strcmp(run->tensors[i].name, name) == 0) {
            return &run->tensors[i];
        }
    }
    return NULL;
}

/* The head or the embedding that is tied to `stored`. Older models that also take images have both
 * under one prefix, and the newer ones have the head at the top. */
static tw_status find_twin(twi_export_run *run, twi_role role, twi_exported_tensor **tensor,
                           tw_error *error) {
    static const char head[] = "lm_head.weight", embedding[] = "model.embed_tokens.weight";
    const twi_exported_tensor *stored = *tensor;
    const char *ending = role == TWI_ROLE_HEAD ? embedding : head;
    size_t prefix = twi_ends_with(stored->name, ending) ? strlen(stored->name) - strlen(ending) : 0;
    prefix = prefix > 0 && stored->name[prefix - 1] == '.' ? prefix : 0;
    if (run->twin_name.length == 0) {
        twi_text_append(&run->twin_name, stored->name, prefix);
        twi_text_put(&run->twin_name, role == TWI_ROLE_HEAD ? head : embedding);
    } else {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s ties more than one pair of an embedding and a head", run->cache.folder);
    }
    if (run->twin_name.failed) {
        return twi_out_of_memory(error);
    }
    *tensor = find_by_name(run, run->twin_name.data);
    if (!*tensor) {
        *tensor = &run->tensors[run->tensor_count++];
    }
    **tensor = (twi_exported_tensor){.name = run->twin_name.data, .logical = stored->logical};
    return TW_OK;
}

/* Copies in plain dtypes agree, as far as bfloat16 goes. Block floats each have values of their
 * own. */
static tw_status check_one_dtype(const twi_export_run *run, const twi_exported_tensor *tensor,
                                 tw_error *error) {
    const twi_held_group *group = &tensor->group;
    for (const twi_held_tensor *a = group->held; a < group->held + group->count; a++) {
        for (const twi_held_tensor *b = group->held; b < a; b++) {
            if ((twi_is_block_float(a->dtype) || twi_is_block_float(b->dtype)) &&
                twi_inverses_overlap(&a->inverse, &b->inverse, &group->shape)) {
                return twi_invalid(
                    error,
                    "%s holds %s both as %s and as %s; choose as you would for convert, "
                    "with --set preset=NAME or --dtype",
                    run->cache.folder, tensor->name, tw_dtype_name(b->dtype),
                    tw_dtype_name(a->dtype));
            }
        }
    }
    return TW_OK;
}

static tw_status take_group(const twi_export_run *run, twi_held_group group,
                            twi_exported_tensor *tensor, tw_error *error) {
    const uint64_t volume = twi_shape_volume(&tensor->logical->shape);
    group.shape = (tw_shape){1, {volume}};
    bool is_inverted = true;
    for (size_t i = 0; i < group.count; i++) {
        is_inverted &= twi_refine_shape(&group.held[i].inverse, &group.shape);
    }
    uint64_t missing = volume;
    if (is_inverted) {
        TWI_TRY(twi_count_missing(&run->cache, &group, &missing, error));
    }
    tensor->provenance = missing == 0       ? TWI_FROM_CACHE
                         : missing < volume ? TWI_PARTLY_FROM_CACHE
                                            : TWI_NOT_INVERTED;
    if (tensor->provenance == TWI_NOT_INVERTED) {
        return TW_OK;
    }
    tensor->group = group;
    return check_one_dtype(run, tensor, error);
}

/* The narrowest dtype that changes no value. bfloat16 holds all those of both block floats. */
static tw_dtype exact_dtype(const twi_exported_tensor *tensor) {
    const twi_logical_tensor *logical = tensor->logical;
    const tw_dtype stored = logical->parts[0]->source.dtype;
    if (!logical->scheme && !twi_is_float(stored)) {
        return stored;
    }
    const bool is_narrow = logical->scheme || tw_dtype_bytes(stored) == 1 || stored == TW_BFLOAT16;
    if (tensor->group.count == 0) {
        return is_narrow ? TW_BFLOAT16 : stored;
    }
    bool fits = tensor->provenance == TWI_FROM_CACHE || is_narrow;
    for (size_t i = 0; i < tensor->group.count; i++) {
        const tw_dtype held = tensor->group.held[i].dtype;
        fits &= held == TW_BFLOAT16 || twi_is_block_float(held);
    }
    return fits ? TW_BFLOAT16 : TW_FLOAT32;
}

/* `by_stored` gives the listed tensor that each stored one is the first part of, counted from 1. */
static tw_status take_groups(twi_export_run *run, const size_t *by_stored, tw_error *error) {
    const twi_held_tensor *const end = run->cache.held + run->cache.count;
    const tw_checkpoint *checkpoint = run->model.checkpoint;
    for (twi_held_group group = {.held = run->cache.held}; group.held < end;
         group.held += group.count) {
        const twi_held_tensor *held = group.held;
        for (group.count = 1;
             held + group.count < end && twi_compare_held(held, held + group.count) == 0;) {
            group.count++;
        }
        const size_t number = by_stored[held->logical->parts[0] - checkpoint->tensors];
        twi_exported_tensor *tensor = number ? &run->tensors[number - 1] : NULL;
        if (!tensor || !twi_shape_equal(&tensor->logical->shape, &held->logical->shape) ||
            tensor->logical->scheme != held->logical->scheme) {
            continue;
        }
        if (held->arithmetic) {
            tensor->provenance = tensor->group.count ? tensor->provenance : TWI_NOT_INVERTED;
            continue;
        }
        if (held->role != TWI_ROLE_OWN) {
            TWI_TRY(find_twin(run, held->role, &tensor, error));
        }
        TWI_TRY(take_group(run, group, tensor, error));
    }
    return TW_OK;
}

tw_status twi_take_from_cache(twi_export_run *run, tw_error *error) {
    const tw_checkpoint *checkpoint = run->model.checkpoint;
    size_t *by_stored = twi_alloc(run->allocator, checkpoint->tensor_count, sizeof *by_stored);
    if (!by_stored) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < run->tensor_count; i++) {
        by_stored[run->tensors[i].logical->parts[0] - checkpoint->tensors] = i + 1;
    }
    const tw_status status = take_groups(run, by_stored, error);
    twi_free(run->allocator, by_stored);
    TWI_TRY(status);
    bool has_any = false;
    for (twi_exported_tensor *tensor = run->tensors; tensor < run->tensors + run->tensor_count;
         tensor++) {
        const bool is_held = tensor->group.count > 0;
        tensor->dtype = exact_dtype(tensor);
        tensor->bytes = twi_shape_volume(&tensor->logical->shape) * tw_dtype_bytes(tensor->dtype);
        has_any |= is_held;
        run->unties |= is_held && twi_ends_with(tensor->name, "lm_head.weight");
        run->has_float32 |= is_held && tensor->dtype == TW_FLOAT32;
    }
    return has_any ? TW_OK
                   : twi_invalid(error, "%s holds no values that can be traced to %s",
                                 run->cache.folder, checkpoint->path);
}
