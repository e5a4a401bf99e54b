#include "cache/record/sample_tiles.h"

#include "base/arith.h"
#include "base/error.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"
#include "tensor/chunks.h"

#include <string.h>

enum { SIDE = 32, SPREAD_SAMPLES = 8, MOST_SOURCE_SAMPLES = 32 };

typedef struct sampler {
    tw_context *context;
    const twi_weight *weight;
    twi_tensor stored;
    bool same;
} sampler;

/* The 32x32 values around a point, from a tile boundary of its piece. */
static twi_chunk tile_at(const tw_shape *piece, const uint64_t *point) {
    twi_chunk tile = {.shape = *piece};
    for (uint32_t dim = 0; dim < piece->rank; dim++) {
        const uint64_t side = dim + 2 >= piece->rank ? SIDE : 1;
        tile.origin[dim] = point[dim] - point[dim] % piece->dims[dim] % side;
        tile.shape.dims[dim] =
            twi_min(side, piece->dims[dim] - tile.origin[dim] % piece->dims[dim]);
    }
    tile.elements = twi_shape_volume(&tile.shape);
    return tile;
}

/* What the file should give back, after the rounding to its dtype. */
static tw_status expected_values(const sampler *s, const twi_chunk *tile, double *values,
                                 tw_error *error) {
    const tw_tensor_layout *whole = &s->weight->spec->layout;
    const tw_tensor_layout layout = {
        .size = sizeof layout, .dtype = whole->dtype, .layout = whole->layout, .tile = whole->tile};
    float packed[SIDE * SIDE];
    tw_spec *spec;
    TWI_TRY(tw_spec_create(s->context, &tile->shape, &layout, &spec, error));
    tw_status status = spec->geometry.total_bytes > sizeof packed
                           ? twi_fail(error, TW_ERROR_UNSUPPORTED, "such tiles cannot be sampled")
                           : twi_pack_chunk(s->context, &s->weight->tensor, tile, spec,
                                            &s->weight->options, packed, error);
    if (status == TW_OK) {
        const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = tile->shape};
        const tw_pack_options options = {.size = sizeof options, .threads = 1};
        status = tw_unpack(s->context, spec, packed, sizeof packed, &array, &options, values,
                           tile->elements * sizeof *values, error);
    }
    tw_spec_free(spec);
    return status;
}

static tw_status compare_at(sampler *s, const uint64_t *point, tw_error *error) {
    const twi_chunk tile = tile_at(&s->weight->spec->geometry.shape, point);
    double expected[SIDE * SIDE];
    double found[SIDE * SIDE];
    TWI_TRY(expected_values(s, &tile, expected, error));
    TWI_TRY(twi_read_chunk(s->context, &s->stored, &tile, found, error));
    s->same = memcmp(expected, found, tile.elements * sizeof *found) == 0;
    return TW_OK;
}

/* Each dim is cut into as many strips as there are samples, and each strip gets one of them. */
static tw_status compare_spread(sampler *s, tw_error *error) {
    const tw_shape *shape = &s->weight->tensor.view.shape;
    for (uint64_t i = 0; i < SPREAD_SAMPLES && s->same; i++) {
        uint64_t point[TW_MAX_RANK] = {0};
        for (uint32_t dim = 0; dim < shape->rank; dim++) {
            const uint64_t size = shape->dims[dim];
            const uint64_t strip = i * (2 * dim + 1) % SPREAD_SAMPLES;
            point[dim] = (strip * size + twi_hash(&i, sizeof i, dim) % size) / SPREAD_SAMPLES;
        }
        TWI_TRY(compare_at(s, point, error));
    }
    return TW_OK;
}

/* A fine-tune may change only one of the tensors that a weight joins, such as V. */
static tw_status compare_sources(sampler *s, tw_error *error) {
    const twi_tensor *tensor = &s->weight->tensor;
    const size_t count = twi_min(tensor->source_count, MOST_SOURCE_SAMPLES);
    for (size_t i = 0; i < count && s->same; i++) {
        const size_t source = i * tensor->source_count / count;
        for (size_t box = 0; box < tensor->view.count; box++) {
            if (tensor->view.boxes[box].source == source) {
                TWI_TRY(compare_at(s, tensor->view.boxes[box].origin, error));
                break;
            }
        }
    }
    return TW_OK;
}

tw_status twi_sample_tiles(tw_context *context, const twi_weight *weight, const tw_tensorbin *file,
                           bool *same, tw_error *error) {
    sampler s = {.context = context, .weight = weight, .same = true};
    tw_status status = twi_tensorbin_tensor(file, &s.stored, error);
    if (status == TW_OK && weight->spec->geometry.logical_volume > 0) {
        status = compare_spread(&s, error);
    }
    if (status == TW_OK) {
        status = compare_sources(&s, error);
    }
    twi_tensor_free(&s.stored);
    TWI_TRY(status);
    *same = s.same;
    return twi_tensor_check_unchanged(&weight->tensor, error);
}
