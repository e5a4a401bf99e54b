#include "formats/checkpoint/quantised/blocks.h"

#include "base/arith.h"

/* No side is 0 or longer than the matrix's, so that it can be divided by, and added to. */
static tw_size2d clip(tw_size2d block, tw_size2d matrix) {
    return (tw_size2d){twi_max(twi_min(block.height, matrix.height), 1),
                       twi_max(twi_min(block.width, matrix.width), 1)};
}

/* The weight's shape, with other sizes in place of its last two. */
static tw_shape with_matrix(const twi_candidate *candidate, uint64_t height, uint64_t width) {
    tw_shape shape = candidate->logical.shape;
    shape.dims[shape.rank - 2] = height;
    shape.dims[shape.rank - 1] = width;
    return shape;
}

static tw_shape grid_shape(const twi_candidate *candidate, tw_size2d block) {
    const tw_size2d matrix = candidate->logical.decoder.matrix;
    block = clip(block, matrix);
    return with_matrix(candidate, twi_div_up(matrix.height, block.height),
                       twi_div_up(matrix.width, block.width));
}

static void set_block(twi_candidate *candidate, tw_size2d block) {
    twi_decoder *decoder = &candidate->logical.decoder;
    decoder->block = clip(block, decoder->matrix);
}

bool twi_try_block(twi_candidate *candidate, const twi_stored_tensor *scale, tw_size2d block) {
    if (candidate->logical.shape.rank < 2) {
        return false;
    }
    const tw_shape grid = grid_shape(candidate, block);
    /* ModelOpt leaves its grid in the shape that broadcasts over the blocks. */
    const tw_shape spaced = {4, {grid.dims[0], 1, grid.dims[1], 1}};
    if (!twi_shape_equal(&scale->shape, &grid) &&
        !(grid.rank == 2 && twi_shape_equal(&scale->shape, &spaced))) {
        return false;
    }
    set_block(candidate, block);
    return true;
}

static bool has_block(const twi_decoder *decoder, tw_size2d block) {
    block = clip(block, decoder->matrix);
    return block.height == decoder->block.height && block.width == decoder->block.width;
}

static bool is_of_format(const twi_decoder *decoder, const twi_weight_format *format) {
    return format->is_integer == twi_is_integer_code(decoder->codes) &&
           (format->bits == twi_code_bits(decoder->codes) || decoder->codes == TWI_CODE_INT8);
}

/* compressed-tensors states each kind of weight that it wrote, and this one must be among them. We
 * do not match modules to its groups, whose targets are Python's classes and regular expressions.
 */
static tw_status check_stated(const twi_candidate *candidate, const twi_stored_tensor *scale,
                              tw_error *error) {
    const twi_quantisation *quantisation = candidate->quantisation;
    const twi_decoder *decoder = &candidate->logical.decoder;
    const bool is_matrix = candidate->logical.shape.rank == 2;
    bool has_codes = false, is_stated = false;
    for (size_t i = 0; i < quantisation->format_count; i++) {
        const twi_weight_format *format = &quantisation->formats[i];
        if (!is_of_format(decoder, format)) {
            continue;
        }
        has_codes = true;
        if (!is_matrix || has_block(decoder, format->block)) {
            is_stated = true;
            if (format->is_symmetric || decoder->zero_points.format) {
                return TW_OK;
            }
        }
    }
    if (quantisation->format_count == 0) {
        return TW_OK;
    }
    if (is_stated) {
        return twi_fail(error, TW_ERROR_NOT_FOUND,
                        "the config says that it is asymmetric, but %s has no %.*s_zero_point",
                        candidate->checkpoint->path, TWI_SLICE(candidate->name));
    }
    if (has_codes) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s has shape %s, which no strategy or group_size in the config gives for "
                        "a weight of %s",
                        scale->name, twi_shape_label(&scale->shape).text,
                        twi_shape_label(&candidate->logical.shape).text);
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "it holds %s codes of %" PRIu32 " bits, but no group in the config has that "
                    "type and num_bits",
                    twi_is_integer_code(decoder->codes) ? "int" : "float",
                    twi_code_bits(decoder->codes));
}

tw_status twi_fit_groups(twi_candidate *candidate, const twi_stored_tensor *scale, uint64_t width,
                         tw_error *error) {
    if (twi_try_block(candidate, scale, (tw_size2d){1, width})) {
        return check_stated(candidate, scale, error);
    }
    const tw_shape grid = grid_shape(candidate, (tw_size2d){1, width});
    return twi_fail(error, TW_ERROR_FORMAT,
                    "%s has shape %s, but one scale for each %" PRIu64 " values of %s makes %s",
                    scale->name, twi_shape_label(&scale->shape).text, width,
                    twi_shape_label(&candidate->logical.shape).text, twi_shape_label(&grid).text);
}

/* Whether the scale's dims are the weight's first ones, with any 1s after them, or are all the rows
 * in one. That is one number for the tensor, for each matrix or for each row. */
static bool try_whole_rows(twi_candidate *candidate, const twi_stored_tensor *scale) {
    twi_decoder *decoder = &candidate->logical.decoder;
    const tw_shape *shape = &candidate->logical.shape;
    const tw_shape *given = &scale->shape;
    const uint64_t rows = twi_mul(decoder->matrix_count, decoder->matrix.height);
    const uint64_t count = twi_shape_volume(given);
    uint32_t shared = 0;
    while (shared < given->rank && shared + 1 < shape->rank &&
           given->dims[shared] == shape->dims[shared]) {
        shared++;
    }
    const bool is_column = given->rank == 1 || twi_dim_from_end(given, 1) == 1;
    if (count != 1 && twi_shape_product(given, shared, given->rank) != 1 &&
        !(count == rows && is_column)) {
        return false;
    }
    const uint64_t height = rows / twi_max(count, 1);
    if (height > decoder->matrix.height) {
        decoder->matrix.height = rows;
        decoder->matrix_count = 1;
    }
    set_block(candidate, (tw_size2d){height, UINT64_MAX});
    return true;
}

/* Stacked experts have one scale for each output, but some writers store [E, out, in] and others
 * [E, in, out]. The shapes say which, unless the matrices are square. Then [E, 1, n] goes by
 * column, as it broadcasts, and so does all that fbgemm wrote, even [E, n, 1]. */
static tw_status try_experts(twi_candidate *candidate, const twi_stored_tensor *scale, bool *fits,
                             tw_error *error) {
    const tw_size2d matrix = candidate->logical.decoder.matrix;
    const tw_shape *given = &scale->shape;
    const twi_method method = candidate->quantisation->method;
    const uint64_t length = twi_shape_product(given, 1, given->rank);
    const bool is_row = given->rank == 3 && given->dims[1] == 1;
    const bool is_column = given->rank == 3 && given->dims[2] == 1;
    if (candidate->logical.shape.rank != 3 || !(given->rank == 2 || is_row || is_column) ||
        given->dims[0] != candidate->logical.shape.dims[0] || length < 2) {
        return TW_OK;
    }
    const bool is_square = matrix.height == matrix.width;
    if (is_square && is_column && length == matrix.width && method == TWI_METHOD_NONE &&
        twi_slice_is(twi_leaf_of(candidate->name), "down_proj")) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "its matrices are square, so %s may go by row or, as fbgemm's does, by "
                        "column; put the model's config.json beside it",
                        scale->name);
    }
    const bool by_column =
        is_square ? is_row || method == TWI_METHOD_FBGEMM : length == matrix.width;
    *fits = length == (by_column ? matrix.width : matrix.height);
    if (*fits) {
        set_block(candidate, by_column ? (tw_size2d){UINT64_MAX, 1} : (tw_size2d){1, UINT64_MAX});
    }
    return TW_OK;
}

/* Edge blocks may be partial, so blocks of two sizes can make the same grid. */
static tw_status try_stated_blocks(twi_candidate *candidate, const twi_stored_tensor *scale,
                                   bool *fits, tw_error *error) {
    const twi_quantisation *quantisation = candidate->quantisation;
    const twi_decoder *decoder = &candidate->logical.decoder;
    for (size_t i = 0; i < quantisation->format_count; i++) {
        const tw_size2d earlier = decoder->block;
        if (!is_of_format(decoder, &quantisation->formats[i]) ||
            !twi_try_block(candidate, scale, quantisation->formats[i].block)) {
            continue;
        }
        if (*fits && !has_block(decoder, earlier)) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "%s has shape %s, which fits both the config's blocks of %" PRIu64
                            "x%" PRIu64 " and those of %" PRIu64 "x%" PRIu64 TWI_USE_UNQUANTISED,
                            scale->name, twi_shape_label(&scale->shape).text, earlier.height,
                            earlier.width, decoder->block.height, decoder->block.width);
        }
        *fits = true;
    }
    return TW_OK;
}

tw_status twi_fit_scales(twi_candidate *candidate, const twi_stored_tensor *scale, tw_size2d usual,
                         tw_error *error) {
    bool fits = false;
    TWI_TRY(try_stated_blocks(candidate, scale, &fits, error));
    fits = fits || twi_try_block(candidate, scale, usual);
    if (!fits) {
        TWI_TRY(try_experts(candidate, scale, &fits, error));
    }
    if (fits || try_whole_rows(candidate, scale)) {
        return check_stated(candidate, scale, error);
    }
    twi_error_set(error, TW_ERROR_FORMAT, "%s has shape %s, which is not one factor for each ",
                  scale->name, twi_shape_label(&scale->shape).text);
    if (usual.height > 1 && usual.height != UINT64_MAX) {
        twi_error_append(error, "%" PRIu64 "x%" PRIu64 " block", usual.height, usual.width);
    } else {
        twi_error_append(error, "group");
    }
    twi_error_append(error, " of %s, nor one for each row",
                     twi_shape_label(&candidate->logical.shape).text);
    return TW_ERROR_FORMAT;
}
