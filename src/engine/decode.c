/* Decoding a quantised source as it is read.
 *
 * Codes are decoded in the order in which they are stored, a stretch of one row at a time, before
 * any transform. So each scale covers a run of whole vectors however the weight is later turned,
 * and the rest of the engine sees plain bfloat16 or float32. Scales and zero points are read as the
 * rows reach them, so memory does not grow with the tensor. */
#include "base/arith.h"
#include "base/error.h"
#include "engine/stages.h"
#include "kernels/scalar/numbers.h"

enum {
    MOST_FACTORS = 1024, /* Of one stretch. */
    CODE_READ_BYTES = 128 << 10,
    PARAMETER_READ_BYTES = 32 << 10, /* Beyond those at hand, since rows come in order. */
    /* Loops over parameters take this many at a time, which lets the compiler use vectors. They run
     * on into spare room. */
    AT_ONCE = 8,
    FACTOR_ROOM = MOST_FACTORS + AT_ONCE
};

typedef struct decoding {
    twi_worker *worker;
    const twi_loader *loader;
    const twi_decoder *decoder;
    twi_decode_kernel kernel;
    tw_size2d grid;
    uint64_t unit;       /* The elements to a factor, as the kernel takes them: a group, or one. */
    uint64_t codes_end;  /* Of the run at hand, in bytes. */
    uint64_t shared_end; /* Of the codes that are read along with that run, or 0. */
    float global_scale;
    float blocks[FACTOR_ROOM], factors[FACTOR_ROOM], zero_points[FACTOR_ROOM];
} decoding;

/* Columns `left` to `right` - 1 of one row of the stack. */
typedef struct stretch {
    uint64_t row, left, right;
} stretch;

/* Parameters are spread evenly over the codes, which tells how many go with those that were read.
 * It asks for all of them, or the next sibling would have to start again. */
static const uint8_t *read_parameters(decoding *d, const twi_parameters *parameters,
                                      twi_read_ahead_kind kind, uint64_t offset, size_t bytes) {
    const double share = (double)d->shared_end / (double)d->loader->source.bytes;
    const uint64_t shared_end =
        twi_min((uint64_t)(share * (double)parameters->bytes), parameters->bytes);
    const uint64_t needed = twi_max(offset + bytes, shared_end) - offset;
    return twi_read_input(d->worker, kind, parameters->input, parameters->start + offset, needed,
                          twi_min(needed + PARAMETER_READ_BYTES, parameters->bytes - offset));
}

/* Gives the numbers as they are stored too, or NULL after a failure. */
static const uint8_t *read_floats(decoding *d, const twi_parameters *parameters,
                                  twi_read_ahead_kind kind, uint64_t first, size_t count,
                                  float *out) {
    const tw_dtype dtype =
        parameters->format == TWI_PARAMETERS_EXPONENTS ? TW_UINT8 : parameters->dtype;
    const size_t size = tw_dtype_bytes(dtype);
    const uint8_t *numbers = read_parameters(d, parameters, kind, first * size, count * size);
    if (numbers) {
        const twi_cast cast =
            twi_cast_select(d->worker->plan->kernels, dtype, TW_FLOAT32, TW_ROUNDING_HOST);
        twi_cast_run(&cast, numbers, (uint8_t *)out, count);
    }
    return numbers;
}

static void check_exponents(decoding *d, const uint8_t *exponents, uint64_t first, size_t count) {
    const uint8_t *refused = memchr(exponents, 0xFF, count);
    if (refused) {
        d->worker->status =
            twi_fail(d->worker->error, TW_ERROR_FORMAT,
                     "scale %" PRIu64 " of %s has the exponent byte 255, which is no number; the "
                     "checkpoint is damaged, so get it again",
                     first + (uint64_t)(refused - exponents),
                     d->loader->source.name ? d->loader->source.name : "the source");
    }
}

/* 2^-127 is a subnormal, whose bits are half those of 2^-126. */
static float power_of_two(float exponent) {
    const int32_t bits = (int32_t)exponent << 23;
    return float_of((uint32_t)bits | (bits == 0 ? F32_LEADING_ONE / 2 : 0));
}

static void read_scales(decoding *d, uint64_t first, size_t count, float *out) {
    const twi_decoder *decoder = d->decoder;
    const uint8_t *stored = read_floats(d, &decoder->scales, TWI_AHEAD_SCALES, first, count, out);
    if (stored && decoder->scales.format == TWI_PARAMETERS_EXPONENTS) {
        check_exponents(d, stored, first, count);
    }
    if (d->worker->status != TW_OK) {
        return;
    }
    const float global = d->global_scale;
    memset(out + count, 0, AT_ONCE * sizeof *out);
    for (float *scales = out; scales < out + count; scales += AT_ONCE) {
        if (decoder->scales.format == TWI_PARAMETERS_EXPONENTS) {
            for (size_t i = 0; i < AT_ONCE; i++) {
                scales[i] = power_of_two(scales[i]);
            }
        }
        for (size_t i = 0; decoder->rounds_scales && i < AT_ONCE; i++) {
            scales[i] = float_of(f32_from_bf16(bf16_from_f32(bits_of(scales[i]))));
        }
        if (decoder->global_scale.format && decoder->global_scale_divides) {
            for (size_t i = 0; i < AT_ONCE; i++) {
                scales[i] /= global;
            }
        } else if (decoder->global_scale.format) {
            for (size_t i = 0; i < AT_ONCE; i++) {
                scales[i] *= global;
            }
        }
    }
}

static void read_packed_zero_points(decoding *d, uint64_t matrix, uint64_t block_row,
                                    uint64_t block_column, size_t count, float *out) {
    const uint32_t bits = twi_code_bits(d->decoder->codes);
    const uint32_t per_word = 32 / bits;
    const uint64_t word_row = matrix * twi_div_up(d->grid.height, per_word) + block_row / per_word;
    const uint8_t *words = read_parameters(
        d, &d->decoder->zero_points, TWI_AHEAD_ZERO_POINTS,
        (word_row * d->grid.width + block_column) * sizeof(uint32_t), count * sizeof(uint32_t));
    const uint32_t shift = (uint32_t)(block_row % per_word) * bits;
    for (size_t i = 0; words && i < count; i++) {
        const int code = words[i * sizeof(uint32_t) + shift / 8] >> shift % 8 & ((1 << bits) - 1);
        out[i] = (float)(code - (1 << (bits - 1)));
    }
}

/* Gives each of the kernel's units, from column `left` on, the number of its block. */
static void spread_blocks(const decoding *d, uint64_t left, size_t units, float *out) {
    const uint64_t period = twi_div_up(d->decoder->block.width, d->unit);
    if (period == 1) {
        memcpy(out, d->blocks, units * sizeof *out);
        return;
    }
    const float *block = d->blocks;
    for (uint64_t at = 0, end = period - left / d->unit % period; at < units;
         at = end, end += period) {
        const float number = *block++;
        do {
            for (size_t i = 0; i < AT_ONCE; i++) {
                out[at + i] = number;
            }
            at += AT_ONCE;
        } while (at < end && at < units);
    }
}

/* Fills the factors and zero points of a stretch that begins with a group. */
static void load_scaling(decoding *d, stretch s) {
    const twi_decoder *decoder = d->decoder;
    const uint64_t matrix = s.row / decoder->matrix.height;
    const uint64_t block_row = s.row % decoder->matrix.height / decoder->block.height;
    const uint64_t block_column = s.left / decoder->block.width;
    const uint64_t first = (matrix * d->grid.height + block_row) * d->grid.width + block_column;
    const size_t count = (s.right - 1) / decoder->block.width - block_column + 1;
    const size_t units = twi_div_up(s.right - s.left, d->unit);
    read_scales(d, first, count, d->blocks);
    spread_blocks(d, s.left, units, d->factors);
    if (decoder->zero_points.format == TWI_PARAMETERS_PACKED) {
        read_packed_zero_points(d, matrix, block_row, block_column, count, d->blocks);
    } else if (decoder->zero_points.format == TWI_PARAMETERS_PLAIN) {
        read_floats(d, &decoder->zero_points, TWI_AHEAD_ZERO_POINTS, first, count, d->blocks);
    }
    if (decoder->zero_points.format) {
        spread_blocks(d, s.left, units, d->zero_points);
    }
}

/* The byte after the codes that come before a column. */
static uint64_t codes_before(const twi_decoder *decoder, uint64_t row, uint64_t column) {
    return row * decoder->row_bytes + twi_div_up(column * twi_code_bits(decoder->codes), 8);
}

/* The kernel takes whole groups, so one that a stretch holds in part is decoded on the side. */
static void decode_part_of_group(const decoding *d, const uint8_t *codes, twi_scaling scaling,
                                 size_t begin, size_t end, uint8_t *out) {
    const size_t size = d->loader->element_bytes;
    uint8_t group[TWI_GROUP] = {0};
    uint8_t values[TWI_GROUP * sizeof(float)];
    memcpy(group, codes, codes_before(d->decoder, 0, end));
    d->kernel(group, 1, scaling, values);
    memcpy(out, values + begin * size, (end - begin) * size);
}

static void decode_stretch(decoding *d, stretch s, uint8_t *out) {
    const twi_source *source = &d->loader->source;
    const size_t skipped = s.left % TWI_GROUP;
    s.left -= skipped;
    const uint64_t offset = codes_before(d->decoder, s.row, s.left);
    const uint8_t *codes = twi_read_input(
        d->worker, TWI_AHEAD_DATA, source->input, source->start + offset,
        codes_before(d->decoder, s.row, s.right) - offset,
        d->shared_end ? d->shared_end - offset : twi_min(d->codes_end - offset, CODE_READ_BYTES));
    load_scaling(d, s);
    if (d->worker->status != TW_OK) {
        return;
    }
    const twi_scaling scaling = {d->factors, d->decoder->zero_points.format ? d->zero_points : NULL,
                                 d->unit == 1};
    const size_t length = s.right - s.left;
    if (skipped) {
        decode_part_of_group(d, codes, scaling, skipped, length, out);
        return;
    }
    const size_t groups = length / TWI_GROUP;
    const size_t done = groups * TWI_GROUP;
    d->kernel(codes, groups, scaling, out);
    if (done < length) {
        decode_part_of_group(d, codes + codes_before(d->decoder, 0, done),
                             twi_scaling_from(scaling, groups), 0, length - done,
                             out + done * d->loader->element_bytes);
    }
}

static void decode_run(decoding *d, uint64_t first, uint64_t count, uint8_t *out) {
    const uint64_t width = d->decoder->matrix.width;
    const uint64_t last = first + count - 1;
    d->codes_end = codes_before(d->decoder, last / width, last % width + 1);
    stretch s = {first / width, first % width, 0};
    while (count > 0 && d->worker->status == TW_OK) {
        const uint64_t most =
            s.left % TWI_GROUP ? TWI_GROUP - s.left % TWI_GROUP : MOST_FACTORS * d->unit;
        const uint64_t length = twi_min(twi_min(count, most), width - s.left);
        s.right = s.left + length;
        decode_stretch(d, s, out);
        out += length * d->loader->element_bytes;
        count -= length;
        s = s.right == width ? (stretch){s.row + 1, 0, 0} : (stretch){s.row, s.right, 0};
    }
}

tw_status twi_decode_runs(twi_worker *worker, const twi_loader *loader, const twi_runs *runs,
                          uint8_t *out) {
    const twi_decoder *decoder = &loader->source.decoder;
    const bool scales_whole_groups =
        decoder->block.width % TWI_GROUP == 0 || decoder->block.width >= decoder->matrix.width;
    decoding d = {
        .worker = worker,
        .loader = loader,
        .decoder = decoder,
        .kernel = TWI_KERNEL(worker->plan->kernels, decode[decoder->codes][decoder->product]),
        .grid = twi_block_grid(decoder),
        .unit = scales_whole_groups ? TWI_GROUP : 1,
    };
    if (decoder->global_scale.format) {
        read_floats(&d, &decoder->global_scale, TWI_AHEAD_ZERO_POINTS, 0, 1, &d.global_scale);
    }
    const size_t size = loader->element_bytes;
    for (uint64_t run = 0; run < runs->count && worker->status == TW_OK; run++) {
        const uint64_t offset = twi_run_offset(runs, run);
        if (runs->together) {
            const uint64_t end = (offset + twi_reading_bytes(runs, run)) / size;
            d.shared_end = twi_min(twi_div_up(end, decoder->matrix.width) * decoder->row_bytes,
                                   loader->source.bytes);
        }
        decode_run(&d, offset / size, runs->bytes / size, out + run * runs->bytes);
    }
    return worker->status;
}
