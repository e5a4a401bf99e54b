#include "support/engine_model.h"

#include "base/arith.h"
#include "kernels/cast.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

static void convert(const void *in, tw_dtype from, void *out, tw_dtype to, size_t count) {
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, from, to, TW_ROUNDING_HOST);
    twi_cast_run(&cast, in, out, count);
}

static uint8_t *element(const model_buffer *buffer, uint64_t index) {
    return buffer->elements + index * tw_dtype_bytes(buffer->plain);
}

/* Where a logical element of one piece is stored. */
static uint64_t stored_index(const tw_spec *spec, uint64_t logical) {
    if (!spec) {
        return logical;
    }
    const uint64_t logical_width = spec->geometry.logical_2d_shape.width;
    const uint64_t row = twi_physical_position(&spec->rows, logical / logical_width);
    const uint64_t column = twi_physical_position(&spec->columns, logical % logical_width);
    const uint64_t width = spec->geometry.physical_shape.width;
    if (!twi_is_tiled(spec)) {
        return row * width + column;
    }
    const uint64_t th = spec->layout.tile.height;
    const uint64_t tw = spec->layout.tile.width;
    const uint64_t fh = twi_min(th, 16);
    const uint64_t r = row % th;
    const uint64_t c = column % tw;
    const uint64_t inside = spec->layout.tile.transposed
                                ? (c / 16 * (th / 16) + r / 16) * 256 + c % 16 * 16 + r % 16
                                : (r / fh * (tw / 16) + c / 16) * fh * 16 + r % fh * 16 + c % 16;
    return (row / th * (width / tw) + column / tw) * th * tw + inside;
}

/* Packs the elements into `bytes`. If asked, replaces them with the values that those hold. */
static void pack_elements(const model_buffer *buffer, uint8_t *bytes, bool round_trip) {
    const tw_spec *spec = buffer->spec;
    if (!spec || !twi_is_block_float(spec->layout.dtype)) {
        memcpy(bytes, buffer->elements, buffer->byte_count);
        return;
    }
    memset(bytes, 0, buffer->byte_count);
    const int format = twi_block_format(spec->layout.dtype);
    const uint64_t per_tile = spec->layout.tile.height * spec->layout.tile.width / 16;
    for (uint64_t group = 0; group < buffer->element_count / 16; group++) {
        uint8_t *tile = bytes + group / per_tile * spec->geometry.page_bytes;
        uint8_t *exponent = tile + group % per_tile;
        uint8_t *codes =
            tile + twi_round_up(per_tile, 16) + group % per_tile * (format == TWI_BFP8 ? 16 : 8);
        const uintptr_t places[] = {(uintptr_t)element(buffer, group * 16), (uintptr_t)exponent,
                                    (uintptr_t)codes};
        twi_prefetch idle = {0};
        twi_scalar_kernels.quantise[buffer->rounding][format][TW_FLOAT32](
            (twi_addresses){0, places}, 1, exponent, codes, &idle);
        if (round_trip) {
            uint8_t values[32];
            twi_scalar_kernels.dequantise[TW_ROUNDING_HOST][format](
                (twi_addresses){0, places + 1}, (twi_addresses){0, places + 2}, 1, values, &idle);
            convert(values, TW_BFLOAT16, element(buffer, group * 16), TW_FLOAT32, 16);
        }
    }
}

model_buffer model_random_buffer(uint64_t *seed, tw_spec *spec, tw_dtype dtype, uint64_t count) {
    model_buffer made = {
        .spec = spec, .dtype = dtype, .plain = twi_is_block_float(dtype) ? TW_FLOAT32 : dtype};
    const size_t size = tw_dtype_bytes(made.plain);
    made.element_count = spec ? spec->geometry.physical_volume * spec->geometry.piece_count : count;
    made.byte_count = spec ? spec->geometry.total_bytes : count * size;
    made.bytes = malloc(made.byte_count);
    made.elements = malloc(made.element_count * size);
    /* A lone negative value tells whether a range check sees just what a box covers. */
    const uint64_t negative_odds = random_below(seed, 2) ? 4 : made.element_count;
    float values[256];
    for (uint64_t done = 0; done < made.element_count; done += TWI_COUNT(values)) {
        for (size_t i = 0; i < TWI_COUNT(values); i++) {
            const uint64_t bits = random_next(seed);
            values[i] = (float)(bits % 32768) / ((bits >> 15) % negative_odds ? 256.0F : -256.0F);
        }
        convert(values, TW_FLOAT32, element(&made, done), made.plain,
                twi_min(TWI_COUNT(values), made.element_count - done));
    }
    pack_elements(&made, made.bytes, true);
    return made;
}

static float code_at(const uint8_t *row, uint64_t column, twi_code_format format) {
    static const float e2m1[] = {0, 0.5F, 1, 1.5F, 2, 3, 4, 6};
    const int nibble = row[column / 2] >> (column % 2 ? 4 : 0) & 15;
    float value;
    switch (format) {
    case TWI_CODE_E2M1: return nibble & 8 ? -e2m1[nibble & 7] : e2m1[nibble];
    case TWI_CODE_E2M1_ONE_ZERO: return nibble > 8 ? -e2m1[nibble & 7] : e2m1[nibble & 7];
    case TWI_CODE_INT8: return (float)(int8_t)row[column];
    case TWI_CODE_EXCESS_128: return (float)row[column] - 128;
    case TWI_CODE_EXCESS_8: return (float)nibble - 8;
    default:
        convert(&row[column], format == TWI_CODE_E4M3 ? TW_FLOAT8_E4M3 : TW_FLOAT8_E5M2, &value,
                TW_FLOAT32, 1);
        return value;
    }
}

static twi_decoder random_decoder(uint64_t *seed, tw_size2d matrix) {
    twi_decoder decoder = {.codes = (twi_code_format)(1 + random_below(seed, TWI_CODE_FORMATS - 1)),
                           .product =
                               random_below(seed, 2) ? TWI_PRODUCT_FLOAT32 : TWI_PRODUCT_BFLOAT16,
                           .matrix_count = matrix.height % 3 ? 1 : 3,
                           .block = {1 + random_below(seed, 40),
                                     random_below(seed, 2) ? 16 * (1 + random_below(seed, 8))
                                                           : 1 + random_below(seed, 140)}};
    decoder.matrix = (tw_size2d){matrix.height / decoder.matrix_count, matrix.width};
    decoder.row_bytes =
        twi_div_up(matrix.width * twi_code_bits(decoder.codes), 8) + random_below(seed, 4);
    decoder.scales = (twi_parameters){.format = TWI_PARAMETERS_PLAIN,
                                      .dtype = TW_FLOAT32,
                                      .start = matrix.height * decoder.row_bytes};
    decoder.scales.bytes = twi_parameter_bytes(&decoder, &decoder.scales);
    decoder.zero_points = (twi_parameters){
        .format = twi_is_integer_code(decoder.codes) && random_below(seed, 2) ? TWI_PARAMETERS_PLAIN
                                                                              : TWI_PARAMETERS_NONE,
        .dtype = TW_INT8,
        .start = decoder.scales.start + decoder.scales.bytes,
        .bytes = decoder.scales.bytes / sizeof(float)};
    return decoder;
}

model_buffer model_quantised_buffer(uint64_t *seed, tw_size2d matrix) {
    const twi_decoder decoder = random_decoder(seed, matrix);
    const uint64_t count = matrix.height * matrix.width;
    const uint64_t byte_count = decoder.zero_points.start + decoder.zero_points.bytes;
    model_buffer made = {.plain = decoder.product == TWI_PRODUCT_FLOAT32 ? TW_FLOAT32 : TW_BFLOAT16,
                         .bytes = calloc(byte_count, 1),
                         .elements = malloc(count * tw_dtype_bytes(TW_FLOAT32)),
                         .byte_count = byte_count,
                         .element_count = count,
                         .decoder = decoder};
    for (uint64_t i = 0; i < byte_count; i++) {
        /* Without its bit 6, a byte is finite in both kinds of FP8. */
        made.bytes[i] =
            (uint8_t)(random_next(seed) & (decoder.codes <= TWI_CODE_E5M2 ? 0xBF : 0xFF));
    }
    for (uint64_t at = 0; at < decoder.scales.bytes; at += sizeof(float)) {
        const float scale = (float)(1 + random_below(seed, 9999)) / 77;
        memcpy(made.bytes + decoder.scales.start + at, &scale, sizeof scale);
    }
    const uint64_t down = twi_div_up(decoder.matrix.height, decoder.block.height);
    const uint64_t across = twi_div_up(matrix.width, decoder.block.width);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t row = i / matrix.width, column = i % matrix.width;
        const uint64_t block_row =
            row / decoder.matrix.height * down + row % decoder.matrix.height / decoder.block.height;
        const uint64_t block = block_row * across + column / decoder.block.width;
        float value = code_at(made.bytes + row * decoder.row_bytes, column, decoder.codes), scale;
        if (decoder.zero_points.format) {
            value -= (float)(int8_t)made.bytes[decoder.zero_points.start + block];
        }
        memcpy(&scale, made.bytes + decoder.scales.start + block * sizeof scale, sizeof scale);
        value *= scale;
        convert(&value, TW_FLOAT32, element(&made, i), made.plain, 1);
    }
    return made;
}

void model_make_big_endian(const model_buffer *buffer) {
    const uint64_t last = tw_dtype_bytes(buffer->dtype) - 1;
    for (uint64_t i = 0; last > 0 && i < buffer->byte_count; i++) {
        buffer->bytes[i] = buffer->elements[i ^ last];
    }
}

void model_free_buffer(model_buffer *buffer) {
    tw_spec_free(buffer->spec);
    free(buffer->bytes);
    free(buffer->elements);
}

/* A mesh's axes here split dims in rising order. */
static uint8_t *element_at(const model_buffer *to, const tw_shape *whole, const uint64_t *index) {
    if (to->view) {
        int64_t offset = to->view->offset;
        for (uint32_t dim = 0; dim < whole->rank; dim++) {
            offset += (int64_t)index[dim] * to->view->axes[dim].stride;
        }
        return element(to, (uint64_t)offset);
    }
    const tw_shape *piece_shape = to->spec ? &to->spec->geometry.shape : whole;
    uint64_t piece = 0;
    uint64_t logical = 0;
    for (uint32_t dim = 0; dim < whole->rank; dim++) {
        if (whole->dims[dim] > piece_shape->dims[dim]) {
            piece = piece * (whole->dims[dim] / piece_shape->dims[dim]) +
                    index[dim] / piece_shape->dims[dim];
        }
        logical = logical * piece_shape->dims[dim] + index[dim] % piece_shape->dims[dim];
    }
    const uint64_t piece_start = to->spec ? piece * to->spec->geometry.physical_volume : 0;
    return element(to, piece_start + stored_index(to->spec, logical));
}

/* A value's way to a destination: one cast, or two that meet in bfloat16. */
typedef struct route {
    twi_cast first, second;
} route;

static route route_to(const model_buffer *to, tw_dtype from, tw_rounding rounding) {
    const bool device_integer = rounding == TW_ROUNDING_DEVICE && !twi_is_float(from);
    const bool twice = twi_is_block_float(to->dtype) && (to->via_bfloat16 || device_integer);
    const tw_dtype middle = twice ? TW_BFLOAT16 : to->plain;
    return (route){twi_cast_select(&twi_scalar_kernels, from, middle, rounding),
                   twi_cast_select(&twi_scalar_kernels, middle, to->plain, rounding)};
}

static void follow(const route *way, const uint8_t *in, uint8_t *out) {
    uint8_t middle[sizeof(uint64_t)];
    twi_cast_run(&way->first, in, middle, 1);
    twi_cast_run(&way->second, middle, out, 1);
}

bool model_copy_box(const model_buffer *to, const tw_shape *whole, const twi_box *box,
                    const model_buffer *from) {
    const route way = route_to(to, from->plain, to->rounding);
    const bool loses_sign = twi_dtypes[from->plain].kind == TWI_KIND_SIGNED &&
                            twi_dtypes[to->plain].kind == TWI_KIND_UNSIGNED;
    bool fits = true;
    uint64_t volume = 1;
    for (uint32_t i = 0; i < box->axis_count; i++) {
        volume *= box->axes[i].size;
    }
    for (uint64_t number = 0; number < volume; number++) {
        uint64_t index[TW_MAX_RANK];
        memcpy(index, box->origin, sizeof index);
        int64_t offset = box->offset;
        for (uint64_t i = box->axis_count, rest = number, weight = 1; i-- > 0;) {
            const twi_axis *axis = &box->axes[i];
            const uint64_t step = rest % axis->size;
            index[axis->dim] += step * weight;
            offset += (int64_t)(axis->indices ? axis->indices[step] : step) * axis->stride;
            weight = i > 0 && axis[-1].dim == axis->dim ? weight * axis->size : 1;
            rest /= axis->size;
        }
        const uint8_t *value = element(from, stored_index(from->spec, (uint64_t)offset));
        fits = fits && !(loses_sign && value[way.first.from_bytes - 1] >= 0x80);
        follow(&way, value, element_at(to, whole, index));
    }
    return fits;
}

void model_copy_tensor(const model_buffer *to, const model_buffer *from) {
    const tw_shape *whole = &from->spec->geometry.whole_shape;
    const route way = route_to(to, from->plain, to->rounding);
    const uint64_t volume = twi_shape_volume(whole);
    for (uint64_t number = 0; number < volume; number++) {
        uint64_t index[TW_MAX_RANK];
        for (uint64_t dim = whole->rank, rest = number; dim-- > 0; rest /= whole->dims[dim]) {
            index[dim] = rest % whole->dims[dim];
        }
        follow(&way, element_at(from, whole, index), element_at(to, whole, index));
    }
}

/* Constants always get host rounding. An array has no padding: its gaps keep their bytes. */
void model_background(const model_buffer *to, const tw_shape *whole, double pad, double fill) {
    model_buffer host = *to;
    host.rounding = TW_ROUNDING_HOST;
    const route way = route_to(to, TW_FLOAT64, TW_ROUNDING_HOST);
    uint8_t padding[sizeof pad];
    follow(&way, (const uint8_t *)&pad, padding);
    for (uint64_t i = 0; to->spec && i < to->element_count; i++) {
        memcpy(element(to, i), padding, way.second.to_bytes);
    }
    const twi_box everything = twi_strided_box(0, whole, (int64_t[TW_MAX_RANK]){0});
    const model_buffer constant = {.plain = TW_FLOAT64, .elements = (uint8_t *)&fill};
    model_copy_box(&host, whole, &everything, &constant);
}

bool model_agrees(const model_buffer *buffer) {
    uint8_t *expected = malloc(buffer->byte_count);
    pack_elements(buffer, expected, false);
    const bool agrees = memcmp(expected, buffer->bytes, buffer->byte_count) == 0;
    free(expected);
    return agrees;
}

tw_status model_read(void *user, uint64_t offset, void *data, size_t bytes, tw_error *error) {
    const model_buffer *from = user;
    (void)error;
    if (offset + bytes > from->byte_count) {
        return TW_ERROR_IO;
    }
    memcpy(data, from->bytes + offset, bytes);
    return TW_OK;
}

tw_status model_write(void *user, uint64_t offset, const void *data, size_t bytes,
                      tw_error *error) {
    model_sink *out = user;
    (void)error;
    if (offset + bytes > out->to->byte_count) {
        return TW_ERROR_IO;
    }
    memcpy(out->to->bytes + offset, data, bytes);
    out->written += bytes;
    return TW_OK;
}
