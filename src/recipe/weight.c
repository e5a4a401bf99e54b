#include "recipe/weight.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/memory.h"

#include <stdio.h>
#include <string.h>

twi_weight twi_weight_begin(const tw_allocator *allocator, const tw_checkpoint *checkpoint) {
    return (twi_weight){.checkpoint = checkpoint, .view = {.allocator = allocator}};
}

void twi_weight_free(twi_weight *weight) {
    const tw_allocator *allocator = weight->view.allocator;
    for (size_t i = 0; i < weight->ingredient_count; i++) {
        twi_free(allocator, (void *)weight->ingredients[i].scales.factors);
    }
    twi_free(allocator, weight->ingredients);
    twi_free(allocator, weight->sources);
    twi_view_free(&weight->view);
    tw_spec_free(weight->spec);
    *weight = twi_weight_begin(allocator, weight->checkpoint);
}

bool twi_is_fp8(const twi_stored_tensor *tensor) {
    const tw_dtype dtype = tensor->source.dtype;
    return !tensor->unsupported_dtype && (dtype == TW_FLOAT8_E4M3 || dtype == TW_FLOAT8_E5M2);
}

const twi_stored_tensor *twi_find_scale(const tw_checkpoint *checkpoint,
                                        const twi_stored_tensor *tensor) {
    /* DeepSeek's name, and that of compressed-tensors. Both are multiplied by. */
    static const char *const suffixes[] = {"_scale_inv", "_scale"};
    if (!twi_is_fp8(tensor)) {
        return NULL;
    }
    const twi_stored_tensor *scale = NULL;
    for (size_t i = 0; i < TWI_COUNT(suffixes) && !scale; i++) {
        char name[4096];
        if (snprintf(name, sizeof name, "%s%s", tensor->name, suffixes[i]) < (int)sizeof name) {
            scale = twi_checkpoint_lookup(checkpoint, name);
        }
    }
    return scale;
}

static const json_t *block_size_in(const json_t *config) {
    return twi_json_get(twi_json_get(config, "quantization_config"), "weight_block_size");
}

static tw_status read_block_size(const json_t *config, tw_size2d *block, tw_error *error) {
    static const char name[] = "config.json's quantization_config.weight_block_size";
    const json_t *given = block_size_in(config);
    tw_shape shape = {2, {128, 128}};
    if (given) {
        TWI_TRY(twi_json_read_shape(given, name, &shape, error));
    }
    if (shape.rank != 2 || twi_shape_volume(&shape) == 0) {
        return twi_json_mismatch(given, name, "two sizes above 0", error);
    }
    *block = (tw_size2d){shape.dims[0], shape.dims[1]};
    return TW_OK;
}

/* There may be one factor for the tensor, one for each row, or one for each block of a matrix. */
static tw_status describe_scales(twi_ingredient *ingredient, const json_t *config,
                                 tw_error *error) {
    const tw_shape *shape = &ingredient->tensor->shape;
    const tw_shape *given = &ingredient->scale->shape;
    const uint64_t rows = twi_shape_product(shape, 0, shape->rank ? shape->rank - 1 : 0);
    const uint64_t columns = twi_dim_from_end(shape, 1);
    twi_scales *scales = &ingredient->scales;
    scales->matrix = (tw_size2d){rows, columns};
    if (!twi_is_float(ingredient->scale->source.dtype)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s is %s, so it may hold exponents, as in MXFP8; only floating factors "
                        "are read",
                        ingredient->scale->name, tw_dtype_name(ingredient->scale->source.dtype));
    }
    if (twi_shape_volume(given) == 1) {
        scales->block = (tw_size2d){twi_max(rows, 1), twi_max(columns, 1)};
        return TW_OK;
    }
    TWI_TRY(read_block_size(config, &scales->block, error));
    const tw_size2d block = scales->block;
    /* Blocks must not straddle two matrices of a stack. */
    if (shape->rank == 2 || (shape->rank > 2 && twi_dim_from_end(shape, 2) % block.height == 0)) {
        tw_shape blocks = *shape;
        blocks.dims[shape->rank - 2] = twi_div_up(twi_dim_from_end(shape, 2), block.height);
        blocks.dims[shape->rank - 1] = twi_div_up(columns, block.width);
        if (twi_shape_equal(given, &blocks)) {
            return TW_OK;
        }
    }
    const bool is_column = given->rank > 1 && twi_dim_from_end(given, 1) == 1;
    if (twi_shape_volume(given) == rows && (is_column || given->rank == 1)) {
        scales->block = (tw_size2d){1, twi_max(columns, 1)};
        return TW_OK;
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "%s has shape %s, which is not one factor for each %" PRIu64 "x%" PRIu64
                    " block of %s, nor one for each row",
                    ingredient->scale->name, twi_shape_label(given).text, block.height, block.width,
                    twi_shape_label(shape).text);
}

static twi_box whole_box(const twi_stored_tensor *tensor, uint32_t source) {
    int64_t strides[TW_MAX_RANK];
    twi_stored_strides(tensor, strides);
    return twi_strided_box(source, &tensor->shape, strides);
}

tw_status twi_weight_add(twi_weight *weight, const char *tensor_name, const json_t *config,
                         bool round_products, twi_view *view, tw_error *error) {
    const tw_checkpoint *checkpoint = weight->checkpoint;
    twi_ingredient added = {.scales.round_to_bfloat16 = round_products};
    TWI_TRY(twi_checkpoint_find(checkpoint, tensor_name, &added.tensor, error));
    const twi_stored_tensor *scale = twi_find_scale(checkpoint, added.tensor);
    if (scale) {
        TWI_TRY(twi_checkpoint_find(checkpoint, scale->name, &added.scale, error));
        TWI_TRY(describe_scales(&added, config, error));
    } else if (twi_is_fp8(added.tensor) && block_size_in(config)) {
        return twi_fail(
            error, TW_ERROR_NOT_FOUND,
            "config.json says that FP8 tensors have scales, but %s has no %s_scale_inv; "
            "give the whole model's folder",
            checkpoint->path, tensor_name);
    }
    if (!twi_reserve(view->allocator, &weight->ingredients, &weight->ingredient_capacity,
                     weight->ingredient_count + 1, sizeof added)) {
        return twi_out_of_memory(error);
    }
    const twi_box box = whole_box(added.tensor, (uint32_t)weight->ingredient_count);
    weight->ingredients[weight->ingredient_count++] = added;
    view->shape = added.tensor->shape;
    return twi_view_add(view, &box, error);
}

tw_dtype twi_ingredient_dtype(const twi_ingredient *ingredient) {
    if (!ingredient->scale) {
        return ingredient->tensor->source.dtype;
    }
    return ingredient->scales.round_to_bfloat16 ? TW_BFLOAT16 : TW_FLOAT32;
}

bool twi_ttnn_rounds_twice(const twi_weight *weight) {
    return tw_ttnn_via_bfloat16(twi_ingredient_dtype(&weight->ingredients[0]), weight->spec);
}

static tw_status load_factors(tw_context *context, const twi_weight *weight,
                              twi_ingredient *ingredient, tw_error *error) {
    const twi_stored_tensor *scale = ingredient->scale;
    float *factors =
        twi_alloc(weight->view.allocator, twi_shape_volume(&scale->shape), sizeof *factors);
    if (!factors) {
        return twi_out_of_memory(error);
    }
    ingredient->scales.factors = factors;
    const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT32, .shape = scale->shape};
    const twi_box box = whole_box(scale, 0);
    const twi_job job = {.array = &array,
                         .sources = &scale->source,
                         .source_count = 1,
                         .boxes = &box,
                         .box_count = 1,
                         .threads = 1,
                         .streamed = true};
    tw_plan *plan;
    TWI_TRY(twi_plan_create(context, &job, &plan, error));
    const tw_status status = twi_plan_run(context, plan, weight->checkpoint->inputs,
                                          &(twi_output){.data = factors}, error);
    tw_plan_free(plan);
    return status;
}

tw_status twi_weight_load(tw_context *context, twi_weight *weight, tw_error *error) {
    weight->sources =
        twi_alloc(weight->view.allocator, weight->ingredient_count, sizeof(twi_source));
    if (!weight->sources) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < weight->ingredient_count; i++) {
        twi_ingredient *ingredient = &weight->ingredients[i];
        weight->sources[i] = ingredient->tensor->source;
        if (ingredient->scale) {
            TWI_TRY(load_factors(context, weight, ingredient, error));
            weight->sources[i].scales = ingredient->scales;
        }
    }
    return TW_OK;
}

twi_job twi_weight_job(const twi_weight *weight, uint32_t threads) {
    return (twi_job){.spec = weight->spec,
                     .sources = weight->sources,
                     .source_count = weight->ingredient_count,
                     .boxes = weight->view.boxes,
                     .box_count = weight->view.count,
                     .pad_value = weight->pad_value,
                     .rounding = weight->rounding,
                     .check_range = true,
                     .via_bfloat16 = weight->via_bfloat16,
                     .threads = threads,
                     .streamed = true};
}

tw_status twi_weight_check_unchanged(const twi_weight *weight, tw_error *error) {
    const twi_file *files = weight->checkpoint->files;
    for (size_t i = 0; i < weight->ingredient_count; i++) {
        const twi_ingredient *ingredient = &weight->ingredients[i];
        TWI_TRY(twi_file_check_unchanged(&files[ingredient->tensor->source.input], error));
        if (ingredient->scale) {
            TWI_TRY(twi_file_check_unchanged(&files[ingredient->scale->source.input], error));
        }
    }
    return TW_OK;
}
