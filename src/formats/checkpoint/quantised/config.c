#include "formats/checkpoint/quantised/config.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/slice.h"
#include "spec/shape.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

const char *const twi_quantisation_keys[] = {"quantization_config", "compression_config", NULL};

static const struct {
    const char *word;
    twi_method method;
} methods[] = {
    {"fp8", TWI_METHOD_FP8},
    {"mxfp8", TWI_METHOD_FP8},
    {"mxfp4", TWI_METHOD_MXFP4},
    {"compressed-tensors", TWI_METHOD_COMPRESSED_TENSORS},
    {"compressed_tensors", TWI_METHOD_COMPRESSED_TENSORS},
    {"modelopt", TWI_METHOD_MODELOPT},
    {"fbgemm_fp8", TWI_METHOD_FBGEMM},
};

/* Methods that we know and do not decode, under the names that people know them by. */
static const struct {
    const char *word, *name;
} refused_methods[] = {
    {"awq", "AWQ"},
    {"gptq", "GPTQ"},
    {"bitsandbytes", "bitsandbytes"},
    {"bitnet", "BitNet's ternary weights"},
};

static const char *const modelopt_algorithms[] = {
    "FP8",         "FP8_PER_CHANNEL_PER_TOKEN", "FP8_PB_WO", "MXFP8", "MXFP4", "NVFP4",
    "W4A16_NVFP4", "MIXED_PRECISION",           NULL};

static const char *const compressed_formats[] = {"dense",
                                                 "float-quantized",
                                                 "int-quantized",
                                                 "naive-quantized",
                                                 "pack-quantized",
                                                 "nvfp4-pack-quantized",
                                                 "mxfp4-pack-quantized",
                                                 "mxfp8-quantized",
                                                 "mixed-precision",
                                                 NULL};

static bool is_empty(const json_t *value) {
    return !value || (json_is_object(value) && json_object_size(value) == 0);
}

const json_t *twi_stated_quantisation(const json_t *config) {
    if (!json_is_object(config)) {
        return NULL;
    }
    for (const char *const *key = twi_quantisation_keys; *key; key++) {
        if (!is_empty(twi_json_get(config, *key))) {
            return twi_json_get(config, *key);
        }
    }
    /* A model with several parts has a config for each, and most weights are the text model's. */
    const json_t *stated = twi_stated_quantisation(twi_json_get(config, "text_config"));
    const char *key;
    const json_t *part;
    json_object_foreach((json_t *)config, key, part) {
        if (!stated && twi_ends_with(key, "_config") && strcmp(key, "text_config") != 0) {
            stated = twi_stated_quantisation(part);
        }
    }
    return stated;
}

/* A member that is absent passes. */
static tw_status check_word(const json_t *object, const char *key, const char *const *words,
                            tw_error *error) {
    const json_t *value = twi_json_get(object, key);
    const char *word = "";
    if (value) {
        TWI_TRY(twi_json_read_string(value, key, &word, error));
    }
    for (; value && *words; words++) {
        if (strcasecmp(word, *words) == 0) {
            return TW_OK;
        }
    }
    return value ? twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "weights with the %s \"%s\" are not decoded" TWI_USE_UNQUANTISED, key,
                            word)
                 : TW_OK;
}

static void set_kind(twi_quantisation *quantisation, const json_t *object, const char *key) {
    const char *word = json_string_value(twi_json_get(object, key));
    if (word && strncasecmp(word, "mixed", strlen("mixed")) != 0) {
        snprintf(quantisation->kind.text, sizeof quantisation->kind.text, "%s", word);
    }
}

static tw_status read_block(const json_t *value, const char *name, tw_size2d *block,
                            tw_error *error) {
    tw_shape shape;
    TWI_TRY(twi_json_read_shape(value, name, &shape, error));
    if (shape.rank != 2 || twi_shape_volume(&shape) == 0) {
        return twi_json_mismatch(value, name, "two sizes above 0", error);
    }
    *block = (tw_size2d){shape.dims[0], shape.dims[1]};
    return TW_OK;
}

static tw_status read_strategy(const json_t *weights, tw_size2d *block, tw_error *error) {
    static const char *const strategies[] = {"tensor",       "channel", "group",
                                             "tensor_group", "block",   NULL};
    TWI_TRY(check_word(weights, "strategy", strategies, error));
    const json_t *group_size = twi_json_get(weights, "group_size");
    int64_t width = 0;
    if (group_size) {
        TWI_TRY(twi_json_read_int(group_size, "weights.group_size", -1, INT32_MAX, &width, error));
    }
    /* Where none is named, the library goes by the group size. */
    const char *strategy = json_string_value(twi_json_get(weights, "strategy"));
    strategy = strategy ? strategy : width > 0 ? "group" : width < 0 ? "channel" : "tensor";
    if (strcasecmp(strategy, "block") == 0) {
        return read_block(twi_json_get(weights, "block_structure"), "weights.block_structure",
                          block, error);
    }
    const bool is_tensor = strcasecmp(strategy, "tensor") == 0;
    if (is_tensor || strcasecmp(strategy, "channel") == 0) {
        *block = (tw_size2d){is_tensor ? UINT64_MAX : 1, UINT64_MAX};
        return TW_OK;
    }
    *block = (tw_size2d){1, (uint64_t)width};
    return width > 0 ? TW_OK
                     : twi_json_mismatch(group_size, "weights.group_size", "above 0", error);
}

/* Whether the columns of a group are not neighbours, but are listed in weight_g_idx. */
static bool has_scattered_groups(const json_t *weights) {
    const json_t *order = twi_json_get(weights, "actorder");
    const char *word = json_string_value(order);
    return word ? strcasecmp(word, "group") == 0 || strcasecmp(word, "dynamic") == 0
                : json_is_true(order);
}

static tw_status read_weight_format(const json_t *weights, twi_weight_format *format,
                                    tw_error *error) {
    static const char *const types[] = {"int", "float", NULL};
    if (!json_is_object(weights)) {
        return twi_json_mismatch(weights, "weights", "an object", error);
    }
    TWI_TRY(check_word(weights, "type", types, error));
    const char *type = json_string_value(twi_json_get(weights, "type"));
    const json_t *num_bits = twi_json_get(weights, "num_bits");
    uint64_t bits = 8;
    if (num_bits) {
        TWI_TRY(twi_json_read_uint(num_bits, "weights.num_bits", UINT32_MAX, &bits, error));
    }
    if (bits != 4 && bits != 8) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "num_bits is %" PRIu64
                        ", but only weights of 4 or 8 bits are decoded" TWI_USE_UNQUANTISED,
                        bits);
    }
    if (has_scattered_groups(weights)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "actorder says that weight_g_idx gives each column its group, which is not "
                        "decoded" TWI_USE_UNQUANTISED);
    }
    *format = (twi_weight_format){.is_integer = !type || strcasecmp(type, "int") == 0,
                                  .is_symmetric = true,
                                  .bits = (uint32_t)bits};
    const json_t *symmetric = twi_json_get(weights, "symmetric");
    if (symmetric) {
        TWI_TRY(twi_json_read_bool(symmetric, "weights.symmetric", &format->is_symmetric, error));
    }
    return read_strategy(weights, &format->block, error);
}

static tw_status add_weight_format(twi_quantisation *quantisation, const json_t *weights,
                                   tw_error *error) {
    twi_weight_format format;
    TWI_TRY(read_weight_format(weights, &format, error));
    for (size_t i = 0; i < quantisation->format_count; i++) {
        const twi_weight_format *known = &quantisation->formats[i];
        if (known->is_integer == format.is_integer && known->is_symmetric == format.is_symmetric &&
            known->bits == format.bits && known->block.height == format.block.height &&
            known->block.width == format.block.width) {
            return TW_OK;
        }
    }
    if (quantisation->format_count == TWI_MAX_WEIGHT_FORMATS) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "config_groups has more than %d kinds of weight", TWI_MAX_WEIGHT_FORMATS);
    }
    quantisation->formats[quantisation->format_count++] = format;
    return TW_OK;
}

static tw_status read_compressed_tensors(const json_t *stated, twi_quantisation *quantisation,
                                         tw_error *error) {
    static const char *const dense[] = {"dense", NULL};
    TWI_TRY(check_word(stated, "format", compressed_formats, error));
    TWI_TRY(check_word(twi_json_get(stated, "sparsity_config"), "format", dense, error));
    if (!is_empty(twi_json_get(stated, "transform_config"))) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "transform_config says that the weights were rotated, which is not "
                        "undone" TWI_USE_UNQUANTISED);
    }
    json_t *groups = twi_json_get(stated, "config_groups");
    if (groups && !json_is_object(groups)) {
        return twi_json_mismatch(groups, "config_groups", "an object", error);
    }
    const char *name;
    const json_t *group;
    json_object_foreach(groups, name, group) {
        const json_t *weights = twi_json_get(group, "weights");
        tw_status status = check_word(group, "format", compressed_formats, error);
        if (status == TW_OK && weights) {
            status = add_weight_format(quantisation, weights, error);
        }
        if (status != TW_OK) {
            twi_error_prepend(error, "config_groups.%s: ", name);
            return status;
        }
    }
    if (quantisation->format_count <= 1) {
        set_kind(quantisation, stated, "format");
    }
    return TW_OK;
}

static tw_status read_modelopt(const json_t *stated, twi_quantisation *quantisation,
                               tw_error *error) {
    const json_t *inner = twi_json_get(stated, "quantization");
    stated = inner ? inner : stated;
    TWI_TRY(check_word(stated, "quant_algo", modelopt_algorithms, error));
    set_kind(quantisation, stated, "quant_algo");
    const char *name;
    const json_t *layer;
    json_object_foreach(twi_json_get(stated, "quantized_layers"), name, layer) {
        TWI_TRY(check_word(layer, "quant_algo", modelopt_algorithms, error));
    }
    return TW_OK;
}

/* Older releases of the libraries wrote no quant_method. NULL if nothing tells. */
static const char *implied_method(const json_t *stated) {
    static const struct {
        const char *key, *method;
    } signs[] = {{"quant_algo", "modelopt"},
                 {"quantization", "modelopt"},
                 {"config_groups", "compressed-tensors"},
                 {"weight_block_size", "fp8"},
                 {"load_in_8bit", "bitsandbytes"},
                 {"load_in_4bit", "bitsandbytes"}};
    for (size_t i = 0; i < TWI_COUNT(signs); i++) {
        if (json_object_get(stated, signs[i].key)) {
            return signs[i].method;
        }
    }
    return NULL;
}

static tw_status read_method(const json_t *stated, twi_method *method, tw_error *error) {
    const json_t *given = twi_json_get(stated, "quant_method");
    const char *word = implied_method(stated);
    if (given) {
        TWI_TRY(twi_json_read_string(given, "quantization_config.quant_method", &word, error));
    } else if (!word) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the quantization_config names no quant_method, so its weights cannot be "
                        "decoded" TWI_USE_UNQUANTISED);
    }
    for (size_t i = 0; i < TWI_COUNT(methods); i++) {
        if (strcasecmp(word, methods[i].word) == 0) {
            *method = methods[i].method;
            return TW_OK;
        }
    }
    const char *name = "an unknown method";
    for (size_t i = 0; i < TWI_COUNT(refused_methods); i++) {
        name = strcasecmp(word, refused_methods[i].word) == 0 ? refused_methods[i].name : name;
    }
    return twi_fail(error, TW_ERROR_UNSUPPORTED,
                    "the model is quantised with %s (quant_method \"%s\"), which is not "
                    "decoded" TWI_USE_UNQUANTISED,
                    name, word);
}

tw_status twi_quantisation_read(const json_t *stated, twi_quantisation *quantisation,
                                tw_error *error) {
    *quantisation = (twi_quantisation){.fp8_block = {128, 128}};
    if (!stated) {
        return TW_OK;
    }
    if (!json_is_object(stated)) {
        return twi_json_mismatch(stated, "quantization_config", "an object", error);
    }
    TWI_TRY(read_method(stated, &quantisation->method, error));
    const json_t *block = twi_json_get(stated, "weight_block_size");
    if (block) {
        TWI_TRY(read_block(block, "quantization_config.weight_block_size", &quantisation->fp8_block,
                           error));
    }
    switch (quantisation->method) {
    case TWI_METHOD_COMPRESSED_TENSORS: return read_compressed_tensors(stated, quantisation, error);
    case TWI_METHOD_MODELOPT: return read_modelopt(stated, quantisation, error);
    default: set_kind(quantisation, stated, "quant_method"); return TW_OK;
    }
}
