/* Seeded random jobs against the model, on each instruction set and several thread counts.
 * TILEWRIGHT_TEST_ROUNDS asks for more of them. */
#include "base/arith.h"
#include "base/dtype.h"
#include "support/engine_model.h"
#include "support/testing.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_BOXES = 3, DEFAULT_ROUNDS = 600 };

#define PICK(seed, array) (array)[random_below(seed, TWI_COUNT(array))]

static const tw_dtype spec_dtypes[] = {TW_BFLOAT16,  TW_BFLOAT16, TW_FLOAT32, TW_BFLOAT8_B,
                                       TW_BFLOAT4_B, TW_UINT8,    TW_INT32};
static const tw_dtype array_dtypes[] = {TW_BFLOAT16, TW_BFLOAT16, TW_FLOAT32, TW_FLOAT16,
                                        TW_FLOAT64,  TW_UINT8,    TW_INT64};

static bool one_in(uint64_t *seed, uint64_t odds) {
    return random_below(seed, odds) == 0;
}

/* Mostly small; now and then long enough to cross steps, blocks and tasks. */
static tw_shape random_shape(uint64_t *seed) {
    static const tw_size2d limits[] = {{70, 70}, {70, 70}, {9, 5000}, {3000, 9}, {300, 600}};
    const tw_size2d limit = PICK(seed, limits);
    tw_shape shape = {.rank = (uint32_t)random_below(seed, 5)};
    for (uint32_t i = 1; i <= shape.rank; i++) {
        const uint64_t dim = 1 + random_below(seed, i == 1   ? limit.width
                                                    : i == 2 ? limit.height
                                                             : 2);
        shape.dims[shape.rank - i] = i < 3 && one_in(seed, 3) ? twi_round_up(dim, 32) : dim;
    }
    return shape;
}

static tw_spec *random_spec(uint64_t *seed, tw_shape shape, tw_dtype dtype, bool may_split) {
    static const tw_core_range grid = {0, 0, 255, 255};
    tw_tensor_layout layout = {.dtype = dtype};
    if (!twi_is_block_float(dtype) && one_in(seed, 3)) {
        layout.layout = TW_LAYOUT_ROW_MAJOR;
    } else if (one_in(seed, 2)) {
        layout.tile.height = 1U << random_below(seed, 6);
        layout.tile.width = 16U << random_below(seed, 2);
        layout.tile.transposed = layout.tile.height >= 16 && one_in(seed, 2);
    }
    const uint64_t width = twi_dim_from_end(&shape, 1);
    const uint64_t shard_height =
        twi_shape_volume(&shape) / width / 200 + 8 + random_below(seed, 50);
    const uint64_t shard_width = width / 200 + 8 + random_below(seed, 50);
    const tw_memory_config logical = {.size = sizeof logical,
                                      .layout = TW_BLOCK_SHARDED,
                                      .buffer = TW_BUFFER_L1,
                                      .grid = &grid,
                                      .grid_count = 1,
                                      .mode = TW_SHARD_LOGICAL,
                                      .shard_shape = SHAPE(shard_height, shard_width)};
    const int32_t split_dim = (int32_t)random_below(seed, twi_max(shape.rank, 1));
    const tw_mesh mesh = {
        .size = sizeof mesh, .shape = SHAPE(2), .placements = {{true, split_dim}}};
    layout.memory = one_in(seed, 4) ? &logical : NULL;
    layout.mesh = may_split && shape.rank > 0 && one_in(seed, 4) ? &mesh : NULL;
    layout.alignment = one_in(seed, 8) ? SHAPE(3, 5) : (tw_shape){0};
    return make_spec(shape, layout);
}

static void choose_extents(uint64_t *seed, const tw_shape *whole, bool covers, twi_box *box) {
    for (uint32_t dim = 0; dim < whole->rank; dim++) {
        const uint64_t size = whole->dims[dim];
        const uint64_t extent = covers || one_in(seed, 2) ? size : 1 + random_below(seed, size);
        const uint64_t inner = 2 + random_below(seed, 3);
        const bool two_axes = extent % inner == 0 && one_in(seed, 4);
        box->origin[dim] = random_below(seed, size - extent + 1);
        box->axes[box->axis_count++] = (twi_axis){dim, two_axes ? extent / inner : extent, 0, NULL};
        if (two_axes) {
            box->axes[box->axis_count++] = (twi_axis){dim, inner, 0, NULL};
        }
    }
}

/* Lays the box's axes out in the source in some order, a few of them stepped, reversed or
 * repeated. Returns the source's shape, which now and then is a reshape of the natural one. */
static tw_shape choose_strides(uint64_t *seed, twi_box *box) {
    static const int64_t steps[] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3, -1, 0};
    uint32_t order[TWI_MAX_AXES];
    const uint32_t count = box->axis_count;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = i;
    }
    for (uint64_t swaps = random_below(seed, 3); count > 1 && swaps > 0; swaps--) {
        const uint64_t a = count - 1 - random_below(seed, swaps == 1 ? 1 : count);
        const uint64_t b = random_below(seed, count);
        const uint32_t kept = order[a];
        order[a] = order[b];
        order[b] = kept;
    }
    tw_shape shape = {.rank = count};
    int64_t stride = 1;
    for (uint32_t i = count; i-- > 0; stride *= (int64_t)shape.dims[i]) {
        twi_axis *axis = &box->axes[order[i]];
        const int64_t step = PICK(seed, steps);
        const uint64_t skipped = axis->size > 16 && one_in(seed, 6) ? 16 : 0;
        axis->stride = stride * step;
        shape.dims[i] = (axis->size - 1) * (uint64_t)llabs(step) + 1 + skipped;
        box->offset += stride * (int64_t)(step < 0 ? shape.dims[i] - 1 : skipped);
    }
    const uint64_t last = twi_dim_from_end(&shape, 1);
    return one_in(seed, 8) && last > 8 ? SHAPE(last, twi_shape_volume(&shape) / last) : shape;
}

static tw_status read_buffer(void *user, uint64_t offset, void *data, size_t bytes,
                             tw_error *error) {
    const model_buffer *from = user;
    (void)error;
    if (offset + bytes > from->byte_count) {
        return TW_ERROR_IO;
    }
    memcpy(data, from->bytes + offset, bytes);
    return TW_OK;
}

static tw_status write_buffer(void *user, uint64_t offset, const void *data, size_t bytes,
                              tw_error *error) {
    const model_buffer *to = user;
    (void)error;
    if (offset + bytes > to->byte_count) {
        return TW_ERROR_IO;
    }
    memcpy(to->bytes + offset, data, bytes);
    return TW_OK;
}

/* Also turns the box's strides from elements into the source's own unit. */
static twi_source source_for(const model_buffer *from, twi_box *box) {
    const int64_t unit = from->spec ? 1 : tw_dtype_bytes(from->plain);
    box->offset *= unit;
    for (uint32_t i = 0; i < box->axis_count; i++) {
        box->axes[i].stride *= unit;
    }
    return (twi_source){
        .spec = from->spec, .input = box->source, .dtype = from->plain, .bytes = from->byte_count};
}

static void check_job(tw_context *context, uint64_t round) {
    uint64_t *seed = &(uint64_t){round};
    const tw_shape shape = random_shape(seed);
    const bool to_array = one_in(seed, 4);
    const tw_dtype dtype = to_array ? PICK(seed, array_dtypes) : PICK(seed, spec_dtypes);
    tw_spec *spec = to_array ? NULL : random_spec(seed, shape, dtype, true);
    model_buffer to = model_random_buffer(seed, spec, dtype, twi_shape_volume(&shape));
    const tw_shape *whole = spec ? &spec->geometry.whole_shape : &shape;
    const tw_array array = {.size = sizeof array, .dtype = dtype, .shape = shape};
    model_buffer from[MAX_BOXES];
    twi_source sources[MAX_BOXES];
    twi_box boxes[MAX_BOXES] = {0};
    twi_input inputs[MAX_BOXES];
    twi_job job = {.spec = spec, .array = &array, .sources = sources, .boxes = boxes};
    job.box_count = job.source_count = one_in(seed, 2) ? 1 : random_below(seed, MAX_BOXES + 1);
    job.pad_value = one_in(seed, 2) ? 0 : 3.3;
    job.fill_value = one_in(seed, 2) ? 0 : 7;
    job.streamed = one_in(seed, 3);
    job.bypass_cache = one_in(seed, 2);
    job.in_place = spec && !job.streamed && one_in(seed, 5);
    if (!job.in_place) {
        model_background(&to, whole, job.pad_value, job.fill_value);
    }
    for (uint32_t i = 0; i < job.box_count; i++) {
        boxes[i].source = i;
        choose_extents(seed, whole, job.box_count == 1 && !job.in_place, &boxes[i]);
        const tw_shape source_shape = choose_strides(seed, &boxes[i]);
        const bool packed = one_in(seed, 2);
        const tw_dtype other = packed ? PICK(seed, spec_dtypes) : PICK(seed, array_dtypes);
        const tw_dtype own = packed != to_array && one_in(seed, 2) ? dtype : other;
        tw_spec *source_spec = packed ? random_spec(seed, source_shape, own, false) : NULL;
        from[i] = model_random_buffer(seed, source_spec, own, twi_shape_volume(&source_shape));
        model_copy_box(&to, whole, &boxes[i], &from[i]);
        sources[i] = source_for(&from[i], &boxes[i]);
        inputs[i] = job.streamed && !one_in(seed, 4) ? (twi_input){NULL, read_buffer, &from[i]}
                                                     : (twi_input){.data = from[i].bytes};
    }
    const twi_output output = job.streamed ? (twi_output){.write = write_buffer, .user = &to}
                                           : (twi_output){.data = to.bytes};
    tw_plan *plan = NULL;
    assert_ok(twi_plan_create(context, &job, &plan, &error));
    assert_ok(twi_plan_run(context, plan, inputs, &output, &error));
    if (!model_agrees(&to)) {
        fail_msg("round %d: %s of %s differs", (int)round, tw_dtype_name(dtype),
                 twi_shape_label(whole).text);
    }
    tw_plan_free(plan);
    model_free_buffer(&to);
    for (size_t i = 0; i < job.box_count; i++) {
        model_free_buffer(&from[i]);
    }
}

static void random_jobs_match_the_model(void **state) {
    (void)state;
    const char *asked = getenv("TILEWRIGHT_TEST_ROUNDS");
    const uint64_t rounds = asked ? strtoull(asked, NULL, 10) : DEFAULT_ROUNDS;
    tw_context *contexts[TW_ISA_AVX512];
    for (uint32_t i = 0; i < TWI_COUNT(contexts); i++) {
        const tw_context_options options = {.size = sizeof options, .threads = 3 - i, .isa = i};
        assert_ok(tw_context_create(&options, &contexts[i], &error));
    }
    for (uint64_t round = 0; round < rounds; round++) {
        check_job(contexts[round % TWI_COUNT(contexts)], round);
    }
    for (uint32_t i = 0; i < TWI_COUNT(contexts); i++) {
        tw_context_free(contexts[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_jobs_match_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
