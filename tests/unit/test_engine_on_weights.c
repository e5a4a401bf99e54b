/* Jobs as large and as regular as a model's weights, which test_engine.c seldom draws. They reach
 * the direct kernels, strips that those decline, and packed files that are unpacked first. The
 * reference is the scalar kernels on one thread and in memory, where none of that happens and which
 * test_engine.c holds to its model. TILEWRIGHT_TEST_ROUNDS asks for more of them. */
#include "base/arith.h"
#include "base/dtype.h"
#include "kernels/cast.h"
#include "support/engine_model.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PARTS = 3, DEFAULT_ROUNDS = 240, HEAD = 64, MARGIN = 128, UNWRITTEN = 0xA5 };

#define PICK(seed, array) (array)[random_below(seed, TWI_COUNT(array))]

typedef enum source_kind { PLAIN, PACKED, QUANTISED } source_kind;

/* A stack of matrices, joined from equal parts that each have a source. */
typedef struct trial {
    uint64_t round, seed;
    tw_shape whole, part;
    uint32_t joined_dim;
    source_kind kind;
    tw_dtype from, to;
    bool transposes;
    twi_job job;
    tw_array array;
    model_buffer buffers[MOST_PARTS];
    twi_source sources[MOST_PARTS];
    twi_box boxes[MOST_PARTS];
} trial;

static bool one_in(uint64_t *seed, uint64_t odds) {
    return random_below(seed, odds) == 0;
}

/* The first two are longer than a strip of TWI_MOST_STRIP_TILES. */
static void choose_shapes(trial *t) {
    static const uint64_t shapes[][3] = {{1, 64, 8448}, {1, 8448, 64}, {1, 384, 1152},
                                         {3, 384, 384}, {2, 64, 2304}, {2, 2304, 64}};
    const uint64_t *dims = PICK(&t->seed, shapes);
    t->joined_dim = dims[1] > dims[2] ? 1 : 2;
    t->job.box_count = t->job.source_count = one_in(&t->seed, 2) ? 1 : MOST_PARTS;
    t->part = SHAPE(dims[0], dims[1], dims[2]);
    t->part.dims[t->joined_dim] /= t->job.box_count;
    for (uint32_t dim = 1; dim < 3; dim++) {
        t->part.dims[dim] -= one_in(&t->seed, 3) ? 2 * random_below(&t->seed, 24) : 0;
    }
    t->whole = t->part;
    t->whole.dims[t->joined_dim] *= t->job.box_count;
}

static void choose_dtypes(trial *t) {
    static const tw_dtype packing[][2] = {
        {TW_BFLOAT16, TW_BFLOAT8_B}, {TW_BFLOAT16, TW_BFLOAT4_B}, {TW_FLOAT32, TW_BFLOAT8_B},
        {TW_FLOAT32, TW_BFLOAT4_B},  {TW_FLOAT16, TW_BFLOAT8_B},  {TW_FLOAT16, TW_BFLOAT4_B},
        {TW_BFLOAT16, TW_BFLOAT16},  {TW_FLOAT32, TW_BFLOAT16},   {TW_FLOAT16, TW_BFLOAT16},
        {TW_INT32, TW_BFLOAT16},     {TW_FLOAT32, TW_FLOAT32},    {TW_UINT8, TW_UINT8}};
    static const tw_dtype unpacking[][2] = {
        {TW_BFLOAT8_B, TW_BFLOAT16}, {TW_BFLOAT8_B, TW_FLOAT32}, {TW_BFLOAT8_B, TW_FLOAT16},
        {TW_BFLOAT4_B, TW_BFLOAT16}, {TW_BFLOAT4_B, TW_FLOAT32}, {TW_BFLOAT16, TW_BFLOAT16},
        {TW_BFLOAT16, TW_FLOAT32},   {TW_FLOAT32, TW_FLOAT32},   {TW_UINT8, TW_UINT8}};
    static const source_kind kinds[] = {PLAIN,  PLAIN,  PLAIN,  PLAIN,    PLAIN,
                                        PACKED, PACKED, PACKED, QUANTISED};
    t->kind = PICK(&t->seed, kinds);
    const tw_dtype *pair = t->kind == PACKED ? PICK(&t->seed, unpacking) : PICK(&t->seed, packing);
    t->from = pair[0];
    t->to = pair[1];
}

static void choose_destination(trial *t) {
    uint64_t *seed = &t->seed;
    t->job.pad_value = one_in(seed, 2) ? 0 : 3.3;
    t->job.via_bfloat16 = one_in(seed, 3);
    if (t->kind == PACKED && (t->to == TW_FLOAT16 || !one_in(seed, 5))) {
        t->array = (tw_array){sizeof t->array, t->to, t->whole};
        t->job.array = &t->array;
        return;
    }
    const uint32_t dim = 1 + (uint32_t)random_below(seed, 2);
    const tw_mesh mesh = {
        .size = sizeof mesh, .shape = SHAPE(1, 2), .placements = {{0}, {true, (int32_t)dim}}};
    tw_tensor_layout layout = {.dtype = t->to, .mesh = one_in(seed, 4) ? &mesh : NULL};
    layout.tile = (tw_tile){.height = 32, .width = 32, .transposed = one_in(seed, 5)};
    t->job.spec = make_spec(t->whole, layout);
}

/* Ordinary values repeat after a prime count, which no pitch shares. */
static void fill_ordinary(uint64_t *seed, const model_buffer *buffer) {
    enum { PERIOD = 4099 };
    float values[PERIOD];
    for (size_t i = 0; i < PERIOD; i++) {
        values[i] = (float)((int64_t)random_below(seed, 1 << 24) - (1 << 23)) / 0x1p15F;
    }
    const tw_dtype dtype = twi_is_block_float(buffer->dtype) ? TW_UINT8 : buffer->dtype;
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, TW_FLOAT32, dtype, TW_ROUNDING_HOST);
    const size_t period = twi_min(PERIOD * cast.to_bytes, buffer->byte_count);
    twi_cast_run(&cast, (const uint8_t *)values, buffer->bytes, period / cast.to_bytes);
    for (uint64_t at = period; at < buffer->byte_count; at += period) {
        memcpy(buffer->bytes + at, buffer->bytes, twi_min(period, buffer->byte_count - at));
    }
}

static void set_exponents(uint64_t *seed, const model_buffer *buffer, uint64_t extremes) {
    static const uint8_t extreme[] = {0, 1, 6, 7, 254, 255};
    const uint64_t page = buffer->spec->geometry.page_bytes;
    for (uint64_t tile = 0; tile < buffer->byte_count; tile += page) {
        for (uint64_t i = 0; i < 64; i++) {
            buffer->bytes[tile + i] = (uint8_t)(120 + random_below(seed, 12));
        }
    }
    for (; extremes > 0; extremes--) {
        const uint64_t tile = random_below(seed, buffer->byte_count / page);
        buffer->bytes[tile * page + random_below(seed, 64)] = PICK(seed, extreme);
    }
}

/* The tops of an infinity, NaNs, zero, a subnormal and tiny values. A tiny value sets its group's
 * exponent only among others like it, so some come as a square. */
static void plant_extremes(uint64_t *seed, const model_buffer *buffer, uint64_t width,
                           uint64_t extremes) {
    static const uint16_t tops[] = {0x7F80, 0xFFC1, 0x7C00, 0x7FFF, 0, 0x0001, 0x8123, 0x0A55};
    const size_t size = tw_dtype_bytes(buffer->dtype);
    for (; size > 1 && extremes > 0; extremes--) {
        const uint16_t top = PICK(seed, tops);
        const uint64_t side = one_in(seed, 3) ? 1 : 32;
        const uint64_t first = random_below(seed, buffer->element_count);
        for (uint64_t i = 0; i < side * side; i++) {
            const uint64_t at = (first + i / side * width + i % side) % buffer->element_count;
            memcpy(buffer->bytes + (at + 1) * size - sizeof top, &top, sizeof top);
        }
    }
}

static model_buffer make_source(trial *t, tw_shape shape) {
    uint64_t *seed = &t->seed;
    if (t->kind == QUANTISED) {
        return model_quantised_buffer(seed,
                                      (tw_size2d){shape.dims[0] * shape.dims[1], shape.dims[2]});
    }
    model_buffer made = {.dtype = t->from, .element_count = twi_shape_volume(&shape)};
    made.spec = t->kind == PACKED ? make_spec(shape, (tw_tensor_layout){.dtype = t->from}) : NULL;
    made.byte_count =
        made.spec ? made.spec->geometry.total_bytes : made.element_count * tw_dtype_bytes(t->from);
    made.bytes = malloc(made.byte_count);
    fill_ordinary(seed, &made);
    const uint64_t extremes = one_in(seed, 2) ? 0 : 1 + random_below(seed, 4);
    if (made.spec && twi_is_block_float(t->from)) {
        set_exponents(seed, &made, extremes);
    } else {
        plant_extremes(seed, &made, shape.dims[2], extremes);
    }
    return made;
}

/* Some dims get the RoPE permutation, or its inverse, which steps by 2. */
static void add_axes(uint64_t *seed, twi_box *box, uint32_t dim, uint64_t size, int64_t stride) {
    twi_axis *axes = box->axes + box->axis_count;
    if (size % HEAD != 0 || !one_in(seed, 4)) {
        axes[0] = (twi_axis){dim, size, stride, NULL};
        box->axis_count++;
        return;
    }
    const uint64_t middle = one_in(seed, 2) ? 2 : HEAD / 2;
    axes[0] = (twi_axis){dim, size / HEAD, HEAD * stride, NULL};
    axes[1] = (twi_axis){dim, middle, stride, NULL};
    axes[2] = (twi_axis){dim, HEAD / middle, (int64_t)middle * stride, NULL};
    box->axis_count += 3;
}

static void add_part(trial *t, uint32_t index) {
    const uint64_t *dims = t->part.dims;
    const tw_shape stored = t->transposes ? SHAPE(dims[0], dims[2], dims[1]) : t->part;
    const model_buffer *from = &t->buffers[index];
    t->buffers[index] = make_source(t, stored);
    twi_source *source = &t->sources[index];
    *source = (twi_source){.spec = from->spec,
                           .input = index,
                           .dtype = from->dtype,
                           .bytes = from->byte_count,
                           .decoder = from->decoder};
    source->decoder.scales.input = source->decoder.zero_points.input = index;

    const int64_t unit = twi_source_unit(source);
    const int64_t pitch = unit * (int64_t)stored.dims[2];
    twi_box *box = &t->boxes[index];
    box->source = index;
    box->origin[t->joined_dim] = index * dims[t->joined_dim];
    add_axes(&t->seed, box, 0, dims[0], pitch * (int64_t)stored.dims[1]);
    add_axes(&t->seed, box, 1, dims[1], t->transposes ? unit : pitch);
    add_axes(&t->seed, box, 2, dims[2], t->transposes ? pitch : unit);
}

static void run(tw_context *context, trial *t, model_buffer *to) {
    twi_input inputs[MOST_PARTS];
    for (size_t i = 0; i < t->job.source_count; i++) {
        inputs[i] = t->job.streamed && !one_in(&t->seed, 4)
                        ? (twi_input){.read = model_read, .user = &t->buffers[i]}
                        : (twi_input){.data = t->buffers[i].bytes};
    }
    model_sink sink = {.to = to};
    const twi_output output = t->job.streamed && !one_in(&t->seed, 4)
                                  ? (twi_output){.write = model_write, .user = &sink}
                                  : (twi_output){.data = to->bytes};
    assert_ok(twi_job_run(context, &t->job, inputs, &output, &error));
    assert_true(!output.write || sink.written == to->byte_count);
}

/* The outputs lie in margins, which must stay as they were. */
static void compare(tw_context *scalar, tw_context *context, trial *t) {
    static const size_t misalignments[] = {0, 0, 16, 2};
    const size_t bytes = t->job.spec ? t->job.spec->geometry.total_bytes
                                     : twi_shape_volume(&t->whole) * tw_dtype_bytes(t->to);
    const size_t room = twi_round_up(bytes + 2 * MARGIN, TWI_CACHE_LINE);
    const size_t start = TWI_CACHE_LINE + PICK(&t->seed, misalignments);
    uint8_t *expected = memset(aligned_alloc(TWI_CACHE_LINE, room), UNWRITTEN, room);
    uint8_t *found = aligned_alloc(TWI_CACHE_LINE, room);
    run(scalar, t, &(model_buffer){.bytes = expected + start, .byte_count = bytes});
    for (int way = 0; way < 3; way++) {
        t->job.bypass_cache = way == 1 || (way == 2 && one_in(&t->seed, 2));
        t->job.streamed = way == 2;
        t->job.threads = 1 + (uint32_t)random_below(&t->seed, 3);
        memset(found, UNWRITTEN, room);
        run(context, t, &(model_buffer){.bytes = found + start, .byte_count = bytes});
        if (memcmp(expected, found, room) != 0) {
            fail_msg("round %d, way %d: %s of %s differs", (int)t->round, way, tw_dtype_name(t->to),
                     twi_shape_label(&t->whole).text);
        }
    }
    free(expected);
    free(found);
}

static tw_context *make_context(tw_isa isa, uint32_t threads) {
    const tw_context_options options = {.size = sizeof options, .threads = threads, .isa = isa};
    tw_context *context = NULL;
    assert_ok(tw_context_create(&options, &context, &error));
    return context;
}

static void weights_match_the_scalar_kernels(void **state) {
    (void)state;
    const char *asked = getenv("TILEWRIGHT_TEST_ROUNDS");
    const uint64_t rounds = asked ? strtoull(asked, NULL, 10) : DEFAULT_ROUNDS;
    tw_context *scalar = make_context(TW_ISA_SCALAR, 1);
    tw_context *vector[] = {make_context(TW_ISA_AUTO, 3), make_context(TW_ISA_AVX2, 3)};
    for (uint64_t round = 0; round < rounds; round++) {
        trial t = {.round = round, .seed = round};
        t.job = (twi_job){.sources = t.sources, .boxes = t.boxes};
        t.transposes = one_in(&t.seed, 2);
        choose_shapes(&t);
        choose_dtypes(&t);
        choose_destination(&t);
        for (uint32_t i = 0; i < t.job.box_count; i++) {
            add_part(&t, i);
        }
        compare(scalar, vector[round % 2], &t);
        for (uint32_t i = 0; i < t.job.box_count; i++) {
            model_free_buffer(&t.buffers[i]);
        }
        tw_spec_free((tw_spec *)t.job.spec);
    }
    tw_context_free(scalar);
    tw_context_free(vector[0]);
    tw_context_free(vector[1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(weights_match_the_scalar_kernels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
