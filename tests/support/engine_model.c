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
        twi_scalar_kernels.quantise[TW_ROUNDING_HOST][format][TW_FLOAT32](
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
    model_buffer made = {.spec = spec, .plain = twi_is_block_float(dtype) ? TW_FLOAT32 : dtype};
    const size_t size = tw_dtype_bytes(made.plain);
    made.element_count = spec ? spec->geometry.physical_volume * spec->geometry.piece_count : count;
    made.byte_count = spec ? spec->geometry.total_bytes : count * size;
    made.bytes = malloc(made.byte_count);
    made.elements = malloc(made.element_count * size);
    float values[256];
    for (uint64_t done = 0; done < made.element_count; done += TWI_COUNT(values)) {
        for (size_t i = 0; i < TWI_COUNT(values); i++) {
            values[i] = (float)(random_next(seed) % 32768) / 256 - 30;
        }
        convert(values, TW_FLOAT32, element(&made, done), made.plain,
                twi_min(TWI_COUNT(values), made.element_count - done));
    }
    pack_elements(&made, made.bytes, true);
    return made;
}

void model_free_buffer(model_buffer *buffer) {
    tw_spec_free(buffer->spec);
    free(buffer->bytes);
    free(buffer->elements);
}

/* Meshes here split along one dim. */
static uint8_t *element_at(const model_buffer *to, const tw_shape *whole, const uint64_t *index) {
    const tw_shape *piece_shape = to->spec ? &to->spec->geometry.shape : whole;
    uint64_t piece = 0;
    uint64_t logical = 0;
    for (uint32_t dim = 0; dim < whole->rank; dim++) {
        piece += index[dim] / piece_shape->dims[dim];
        logical = logical * piece_shape->dims[dim] + index[dim] % piece_shape->dims[dim];
    }
    const uint64_t piece_start = to->spec ? piece * to->spec->geometry.physical_volume : 0;
    return element(to, piece_start + stored_index(to->spec, logical));
}

void model_copy_box(const model_buffer *to, const tw_shape *whole, const twi_box *box,
                    const model_buffer *from) {
    const twi_cast cast =
        twi_cast_select(&twi_scalar_kernels, from->plain, to->plain, TW_ROUNDING_HOST);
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
            index[axis->dim] += rest % axis->size * weight;
            offset += (int64_t)(rest % axis->size) * axis->stride;
            weight = i > 0 && axis[-1].dim == axis->dim ? weight * axis->size : 1;
            rest /= axis->size;
        }
        twi_cast_run(&cast, element(from, stored_index(from->spec, (uint64_t)offset)),
                     element_at(to, whole, index), 1);
    }
}

void model_background(const model_buffer *to, const tw_shape *whole, double pad, double fill) {
    convert(&pad, TW_FLOAT64, to->elements, to->plain, 1);
    for (uint64_t i = 1; i < to->element_count; i++) {
        memcpy(element(to, i), to->elements, tw_dtype_bytes(to->plain));
    }
    const twi_box everything = twi_strided_box(0, whole, (int64_t[TW_MAX_RANK]){0});
    const model_buffer constant = {.plain = TW_FLOAT64, .elements = (uint8_t *)&fill};
    model_copy_box(to, whole, &everything, &constant);
}

bool model_agrees(const model_buffer *buffer) {
    uint8_t *expected = malloc(buffer->byte_count);
    pack_elements(buffer, expected, false);
    const bool agrees = memcmp(expected, buffer->bytes, buffer->byte_count) == 0;
    free(expected);
    return agrees;
}
