#include "formats/checkpoint/quantised/leftovers.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/sort.h"

#include <strings.h>

/* The ends of names that give a scheme away, whatever lies beside them. */
static const struct {
    const char *end, *scheme;
} signs[] = {
    {".qweight", "AWQ or GPTQ"},
    {".qzeros", "AWQ or GPTQ"},
    {".SCB", "bitsandbytes"},
    {".weight.absmax", "bitsandbytes"},
    {".bitsandbytes__nf4", "bitsandbytes"},
    {".bitsandbytes__fp4", "bitsandbytes"},
    {".weight_g_idx", "GPTQ's activation order"},
    {".pre_quant_scale", "AWQ or SmoothQuant"},
    {"._pre_quant_scale", "AWQ or SmoothQuant"},
    {".svdquant_lora_a", "SVDQuant"},
    {".svdquant_lora_b", "SVDQuant"},
    {".weight_packed", "a packing that we do not know"},
};

/* What only a quantised weight has beside it, as a suffix of its name. */
static const char *const companion_suffixes[] = {"_scale",        "_scale_inv",  "_scale_2",
                                                 "_global_scale", "_zero_point", "_scales"};

static const char *const activation_scales[] = {
    "input_scale",      "input_global_scale", "input_zero_point",  "input_scale_ub",
    "activation_scale", "output_scale",       "output_zero_point", "act_scale",
    "qscale_act",       "scale_input",        "q_scale",           "k_scale",
    "v_scale",          "kv_scale",           "prob_scale",        "q_zero_point",
    "k_zero_point",     "v_zero_point",       "k_global_scale",    "v_global_scale",
    "q_global_scale"};

static twi_slice leaf_of(const char *name) {
    return twi_leaf_of(twi_slice_of(name));
}

bool twi_scales_activations(const char *name) {
    for (size_t i = 0; i < TWI_COUNT(activation_scales); i++) {
        if (twi_slice_is(leaf_of(name), activation_scales[i])) {
            return true;
        }
    }
    /* Stacked experts have theirs beside them, as in gate_up_proj_input_scale. */
    return twi_ends_with(name, "_input_scale") || twi_ends_with(name, "_activation_scale");
}

static bool is_named_weight(const twi_stored_tensor *tensor) {
    const twi_slice leaf = leaf_of(tensor->name);
    return twi_slice_is(leaf, "weight") || twi_slice_is(leaf, "weight_packed");
}

/* Wider integers under other names are tables, such as position_ids, and so are attention's masks.
 */
bool twi_may_hold_codes(const twi_stored_tensor *tensor) {
    if (twi_is_wide_float(tensor) || twi_has_dtype(tensor, TW_BOOL)) {
        return false;
    }
    const bool is_narrow = tensor->unsupported_dtype || tw_dtype_bytes(tensor->source.dtype) == 1;
    const twi_slice leaf = leaf_of(tensor->name);
    return is_named_weight(tensor) || (tensor->shape.rank >= 2 && strstr(leaf.start, "weight")) ||
           (is_narrow && tensor->shape.rank >= 2 && !twi_slice_is(leaf, "bias") &&
            !twi_ends_with(tensor->name, "mask"));
}

static bool sounds_like_scale(const char *name) {
    static const char *const words[] = {"scale", "scaling", "absmax", "amax", "zero", "quant"};
    for (const char *at = leaf_of(name).start; *at; at++) {
        for (size_t i = 0; i < TWI_COUNT(words); i++) {
            if (strncasecmp(at, words[i], strlen(words[i])) == 0) {
                return true;
            }
        }
    }
    return false;
}

/* A tensor that may hold codes, under the name of its module. */
typedef struct suspect {
    twi_slice module;
    const twi_stored_tensor *tensor;
} suspect;

typedef struct audit {
    const tw_checkpoint *checkpoint;
    const twi_quantisation *quantisation;
    const bool *is_claimed;
    suspect *suspects; /* Sorted by module. */
    size_t suspect_count;
    tw_error *error;
} audit;

static int compare_modules(const void *left, const void *right) {
    const twi_slice a = ((const suspect *)left)->module;
    const twi_slice b = ((const suspect *)right)->module;
    const int order = memcmp(a.start, b.start, twi_min(a.length, b.length));
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

static bool is_claimed(const audit *a, const twi_stored_tensor *tensor) {
    return a->is_claimed[tensor - a->checkpoint->tensors];
}

static const char *path_of(const audit *a, const twi_stored_tensor *tensor) {
    return a->checkpoint->files[tensor->source.input].path;
}

static tw_status check_signs(const audit *a, const twi_stored_tensor *tensor) {
    for (size_t i = 0; i < TWI_COUNT(signs); i++) {
        if (twi_ends_with(tensor->name, signs[i].end) ||
            strcmp(tensor->name, signs[i].end + 1) == 0) {
            return twi_fail(a->error, TW_ERROR_UNSUPPORTED,
                            "%s: %s shows that the model is quantised with %s, which is not "
                            "decoded" TWI_USE_UNQUANTISED,
                            path_of(a, tensor), tensor->name, signs[i].scheme);
        }
    }
    return TW_OK;
}

/* The tensor whose name this one's continues after a dot or an underscore, as M.weight.absmax and
 * M.weight_step continue M.weight; NULL if there is none within a few words. */
static const twi_stored_tensor *find_owner(const audit *a, const twi_stored_tensor *tensor) {
    enum { MOST_WORDS = 6 };
    twi_slice start = twi_slice_of(tensor->name);
    for (int words = 0; words < MOST_WORDS && start.length > 0;) {
        const char dropped = start.start[--start.length];
        if (dropped == '.' || dropped == '_') {
            const twi_stored_tensor *owner = twi_checkpoint_lookup_joined(a->checkpoint, start, "");
            if (owner && !twi_is_wide_float(owner) && !twi_has_dtype(owner, TW_BOOL)) {
                return owner;
            }
            words++;
        }
    }
    return NULL;
}

/* The codes that a tensor may be a companion of; NULL if it seems to stand alone. */
static const twi_stored_tensor *find_codes_beside(const audit *a, const twi_stored_tensor *tensor) {
    const bool is_like_scale = sounds_like_scale(tensor->name);
    const twi_stored_tensor *owner = find_owner(a, tensor);
    if (owner && (is_like_scale || is_named_weight(owner))) {
        return owner;
    }
    /* A layer holds a weight and a bias. Beside a quantised weight, all else needs explaining. */
    const suspect key = {.module = twi_module_of(twi_slice_of(tensor->name))};
    static const char *const weights[] = {"weight", "weight_packed"};
    for (size_t i = 0; i < TWI_COUNT(weights) && (key.module.length > 0 || is_like_scale); i++) {
        const twi_stored_tensor *weight =
            twi_checkpoint_lookup_joined(a->checkpoint, key.module, weights[i]);
        if (weight && weight != tensor && twi_may_hold_codes(weight)) {
            return weight;
        }
    }
    const suspect *found =
        is_like_scale ? twi_search(&key, a->suspects, a->suspect_count, sizeof key, compare_modules)
                      : NULL;
    return found && found->tensor != tensor ? found->tensor : NULL;
}

/* Diffusion models are often published with every tensor cast to FP8, biases and all. */
static bool was_only_cast(const audit *a, const twi_stored_tensor *tensor,
                          const twi_stored_tensor *codes) {
    return twi_is_fp8(tensor) && twi_is_fp8(codes) && !sounds_like_scale(tensor->name) &&
           (!is_claimed(a, codes) || twi_ends_with(tensor->name, "bias"));
}

static tw_status check_neighbours(const audit *a, const twi_stored_tensor *tensor) {
    const twi_stored_tensor *codes = find_codes_beside(a, tensor);
    if (!codes || was_only_cast(a, tensor, codes)) {
        return TW_OK;
    }
    if (twi_has_dtype(codes, TW_UINT8) && !is_claimed(a, codes) &&
        twi_slice_is(leaf_of(tensor->name), "weight_scale") && twi_is_wide_float(tensor)) {
        return twi_fail(a->error, TW_ERROR_UNSUPPORTED,
                        "%s: %s is uint8 with a floating scale, like BitNet's ternary weights, "
                        "which are not decoded" TWI_USE_UNQUANTISED,
                        path_of(a, codes), codes->name);
    }
    return twi_fail(a->error, TW_ERROR_UNSUPPORTED,
                    "%s: %s lies beside the %s weight %s, and is no scale of a quantisation that "
                    "we decode" TWI_USE_UNQUANTISED,
                    path_of(a, tensor), tensor->name, twi_stored_dtype_name(codes), codes->name);
}

/* A weight's scale, where the weight is floating or is not there at all. */
static tw_status check_orphan(const audit *a, const twi_stored_tensor *tensor) {
    for (size_t i = 0; i < TWI_COUNT(companion_suffixes); i++) {
        if (!twi_ends_with(tensor->name, companion_suffixes[i])) {
            continue;
        }
        const twi_slice name = {tensor->name, strlen(tensor->name) - strlen(companion_suffixes[i])};
        const twi_stored_tensor *weight = twi_checkpoint_lookup_joined(a->checkpoint, name, "");
        const bool is_of_weight = twi_slice_is(twi_leaf_of(name), "weight");
        if (weight && is_of_weight && twi_is_wide_float(weight)) {
            return twi_fail(a->error, TW_ERROR_UNSUPPORTED,
                            "%s: %s is %s, yet has the scale %s, so it may be quantised as the "
                            "model runs, or be scaled already" TWI_USE_UNQUANTISED,
                            path_of(a, weight), weight->name, twi_stored_dtype_name(weight),
                            tensor->name);
        }
        if (!weight && a->quantisation->method != TWI_METHOD_NONE &&
            (is_of_weight || twi_holds_exponents(tensor))) {
            return twi_fail(a->error, TW_ERROR_NOT_FOUND,
                            "%s has the scale %s, but not its weight; give the whole model's "
                            "folder, or --raw for the stored codes",
                            a->checkpoint->path, tensor->name);
        }
    }
    return TW_OK;
}

static tw_status check_unscaled(const audit *a, const twi_stored_tensor *tensor) {
    const twi_method method = a->quantisation->method;
    if (method == TWI_METHOD_NONE || tensor->shape.rank < 2 || !twi_may_hold_codes(tensor)) {
        return TW_OK;
    }
    if (twi_has_dtype_word(tensor, "F8_E8M0")) {
        return twi_fail(a->error, TW_ERROR_NOT_FOUND,
                        "%s has the scale %s, but no quantised weight for it; give the whole "
                        "model's folder, or --raw for the stored codes",
                        a->checkpoint->path, tensor->name);
    }
    return twi_fail(a->error, TW_ERROR_NOT_FOUND,
                    "the config says that the model is quantised, but %s has no %s%s for that %s "
                    "weight; give the whole model's folder, or --raw for the stored codes",
                    a->checkpoint->path, tensor->name,
                    method == TWI_METHOD_FP8 ? "_scale_inv" : "_scale",
                    twi_stored_dtype_name(tensor));
}

/* Integers that have no other scale may be scaled by one that is named like an activation's, as
 * q_weight is by q_scale. With a config, check_unscaled refuses them. */
static bool needs_no_account(const audit *a, const twi_stored_tensor *tensor) {
    if (!twi_scales_activations(tensor->name)) {
        return twi_ends_with(tensor->name, "bias") && twi_is_wide_float(tensor);
    }
    const twi_stored_tensor *codes =
        a->quantisation->method == TWI_METHOD_NONE ? find_codes_beside(a, tensor) : NULL;
    return !codes || is_claimed(a, codes) || twi_is_fp8(codes);
}

static tw_status run_checks(const audit *a) {
    /* The one that can say the most comes first, and each goes over all the tensors in turn. */
    static tw_status (*const checks[])(const audit *, const twi_stored_tensor *) = {
        check_signs, check_orphan, check_neighbours, check_unscaled};
    for (size_t check = 0; check < TWI_COUNT(checks); check++) {
        for (size_t i = 0; i < a->checkpoint->tensor_count; i++) {
            const twi_stored_tensor *tensor = &a->checkpoint->tensors[i];
            if (!a->is_claimed[i] && !needs_no_account(a, tensor)) {
                TWI_TRY(checks[check](a, tensor));
            }
        }
    }
    return TW_OK;
}

tw_status twi_check_leftovers(const tw_checkpoint *checkpoint, const twi_quantisation *quantisation,
                              const bool *is_claimed, tw_error *error) {
    audit a = {
        checkpoint, quantisation,
        is_claimed, twi_alloc(&checkpoint->allocator, checkpoint->tensor_count, sizeof(suspect)),
        0,          error};
    if (!a.suspects) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const twi_stored_tensor *tensor = &checkpoint->tensors[i];
        if (!is_claimed[i] && twi_may_hold_codes(tensor)) {
            a.suspects[a.suspect_count++] =
                (suspect){twi_module_of(twi_slice_of(tensor->name)), tensor};
        }
    }
    twi_sort(a.suspects, a.suspect_count, sizeof *a.suspects, compare_modules);
    const tw_status status = run_checks(&a);
    twi_free(&checkpoint->allocator, a.suspects);
    return status;
}
