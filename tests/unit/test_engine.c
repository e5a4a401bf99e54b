/* Seeded random jobs against the model, on each instruction set and several thread counts.
 * TILEWRIGHT_TEST_ROUNDS asks for more of them. */
#include "base/arith.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "support/engine_model.h"
#include "support/testing.h"
#include "tensor/tensor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BOXES = 3, DEFAULT_ROUNDS = 600 };

#define PICK(seed, array) (array)[random_below(seed, TWI_COUNT(array))]

static const tw_dtype spec_dtypes[] = {TW_BFLOAT16,  TW_BFLOAT16,  TW_FLOAT32,
                                       TW_BFLOAT8_B, TW_BFLOAT4_B, TW_UINT8,
                                       TW_INT32,     TW_UINT16,    TW_UINT32};
static const tw_dtype array_dtypes[] = {TW_BFLOAT16, TW_BFLOAT16, TW_FLOAT32,
                                        TW_FLOAT16,  TW_FLOAT64,  TW_UINT8,
                                        TW_INT64,    TW_INT32,    TW_INT8};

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

/* One in `split_odds` is on a mesh, and none if that is 0. */
static tw_spec *random_spec(uint64_t *seed, tw_shape shape, tw_dtype dtype, uint64_t split_odds) {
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
    const bool splits_twice = split_dim + 1 < (int32_t)shape.rank && one_in(seed, 3);
    const tw_mesh mesh = {.size = sizeof mesh,
                          .shape = SHAPE(2, 2),
                          .placements = {{true, split_dim}, {splits_twice, -1}}};
    layout.memory = one_in(seed, 4) ? &logical : NULL;
    layout.mesh = shape.rank > 0 && split_odds && one_in(seed, split_odds) ? &mesh : NULL;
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
static tw_shape choose_strides(uint64_t *seed, bool may_repeat, twi_box *box) {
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
        const int64_t step = steps[random_below(seed, TWI_COUNT(steps) - !may_repeat)];
        const uint64_t skipped = axis->size > 16 && one_in(seed, 6) ? 16 : 0;
        axis->stride = stride * step;
        shape.dims[i] = (axis->size - 1) * (uint64_t)llabs(step) + 1 + skipped;
        box->offset += stride * (int64_t)(step < 0 ? shape.dims[i] - 1 : skipped);
    }
    const uint64_t last = twi_dim_from_end(&shape, 1);
    return one_in(seed, 8) && last > 8 ? SHAPE(last, twi_shape_volume(&shape) / last) : shape;
}

/* A job, all that it points to, and what the model expects of it. */
typedef struct trial {
    uint64_t round, seed;
    twi_job job;
    tw_shape whole;
    model_buffer to, from[MAX_BOXES];
    tw_array array;
    twi_box view;
    int64_t strides[TW_MAX_RANK];
    twi_source sources[MAX_BOXES];
    twi_box boxes[MAX_BOXES];
    twi_input inputs[MAX_BOXES];
    uint32_t *indices[MAX_BOXES];
    bool out_of_range;
} trial;

static void choose_array(trial *t, tw_shape shape) {
    uint64_t *seed = &t->seed;
    const tw_dtype dtype = PICK(seed, array_dtypes);
    const bool strided = one_in(seed, 2);
    t->view = twi_strided_box(0, &shape, t->strides);
    const tw_shape stored = strided ? choose_strides(seed, false, &t->view) : shape;
    for (uint32_t dim = 0; dim < shape.rank; dim++) {
        t->strides[dim] = t->view.axes[dim].stride * tw_dtype_bytes(dtype);
    }
    t->to = model_random_buffer(seed, NULL, dtype, twi_shape_volume(&stored));
    t->to.view = strided ? &t->view : NULL;
    t->array = (tw_array){sizeof t->array, dtype, shape, strided ? t->strides : NULL,
                          (uint64_t)t->view.offset * tw_dtype_bytes(dtype)};
    t->job.array = &t->array;
    t->whole = shape;
}

static void choose_tensor(trial *t, tw_shape shape) {
    const tw_dtype dtype = PICK(&t->seed, spec_dtypes);
    tw_spec *spec = random_spec(&t->seed, shape, dtype, 4);
    t->to = model_random_buffer(&t->seed, spec, dtype, 0);
    t->job.spec = spec;
    t->whole = spec->geometry.whole_shape;
}

static void choose_options(trial *t) {
    static const double pads[] = {0, 0, 3.3, 3.3, -INFINITY, 511};
    uint64_t *seed = &t->seed;
    twi_job *job = &t->job;
    job->sources = t->sources;
    job->boxes = t->boxes;
    job->box_count = job->source_count = one_in(seed, 2) ? 1 : random_below(seed, MAX_BOXES + 1);
    job->pad_value = PICK(seed, pads);
    job->fill_value = one_in(seed, 2) ? 0 : 7;
    job->streamed = one_in(seed, 3);
    job->bypass_cache = one_in(seed, 2);
    job->in_place = job->spec && !job->streamed && one_in(seed, 5);
    job->via_bfloat16 = t->to.via_bfloat16 = one_in(seed, 4);
    /* A value that a later box hides may or may not be checked. */
    job->check_range = job->box_count == 1 && !one_in(seed, 3);
    if (twi_device_casts(TW_FLOAT32, t->to.dtype) && one_in(seed, 4)) {
        job->rounding = t->to.rounding = TW_ROUNDING_DEVICE;
    }
}

static bool is_allowed_source(const trial *t, uint32_t index, tw_dtype dtype) {
    return t->job.rounding == TW_ROUNDING_HOST ||
           (twi_device_casts(dtype, t->to.dtype) &&
            (index == 0 || twi_is_float(dtype) == twi_is_float(t->from[0].dtype)));
}

static model_buffer random_source(trial *t, uint32_t index, tw_shape shape) {
    uint64_t *seed = &t->seed;
    const uint64_t volume = twi_shape_volume(&shape);
    const uint64_t width = twi_dim_from_end(&shape, 1);
    if (one_in(seed, 6) && is_allowed_source(t, index, TW_FLOAT32)) {
        return model_quantised_buffer(seed, (tw_size2d){volume / width, width});
    }
    for (;;) {
        const bool packed = one_in(seed, 2);
        const tw_dtype other = packed ? PICK(seed, spec_dtypes) : PICK(seed, array_dtypes);
        const tw_dtype dtype =
            packed == (t->job.spec != NULL) && one_in(seed, 2) ? t->to.dtype : other;
        if (is_allowed_source(t, index, dtype)) {
            return model_random_buffer(seed, packed ? random_spec(seed, shape, dtype, 0) : NULL,
                                       dtype, volume);
        }
    }
}

/* Makes one of the box's axes a gather, and returns the indices. */
static uint32_t *add_gather(uint64_t *seed, twi_box *box) {
    twi_axis *axis = &box->axes[random_below(seed, box->axis_count)];
    uint32_t *indices = malloc(axis->size * sizeof *indices);
    for (uint64_t i = 0; i < axis->size; i++) {
        indices[i] = (uint32_t)random_below(seed, axis->size);
    }
    axis->indices = indices;
    return indices;
}

static void add_box(trial *t, uint32_t index) {
    uint64_t *seed = &t->seed;
    twi_box *box = &t->boxes[index];
    model_buffer *from = &t->from[index];
    box->source = index;
    choose_extents(seed, &t->whole, t->job.box_count == 1 && !t->job.in_place, box);
    *from = random_source(t, index, choose_strides(seed, true, box));
    const bool is_plain_or_packed = from->decoder.codes == TWI_CODE_NONE;
    t->indices[index] =
        box->axis_count > 0 && is_plain_or_packed && one_in(seed, 6) ? add_gather(seed, box) : NULL;
    t->out_of_range = !model_copy_box(&t->to, &t->whole, box, from) && t->job.check_range;

    /* The model's strides count elements, and the engine's count the source's own unit. */
    const int64_t unit = from->spec || !is_plain_or_packed ? 1 : tw_dtype_bytes(from->dtype);
    box->offset *= unit;
    for (uint32_t i = 0; i < box->axis_count; i++) {
        box->axes[i].stride *= unit;
    }
    t->sources[index] =
        (twi_source){.spec = from->spec,
                     .input = index,
                     .dtype = from->dtype,
                     .bytes = from->byte_count,
                     .big_endian = !from->spec && is_plain_or_packed && one_in(seed, 5),
                     .decoder = from->decoder};
    t->sources[index].decoder.scales.input = t->sources[index].decoder.zero_points.input = index;
    if (t->sources[index].big_endian) {
        model_make_big_endian(from);
    }
    const bool may_call = !t->indices[index] || (from->spec && twi_is_tiled(from->spec));
    t->inputs[index] = t->job.streamed && may_call && !one_in(seed, 4)
                           ? (twi_input){.read = model_read, .user = from}
                           : (twi_input){.data = from->bytes};
}

static void run_and_free(tw_context *context, trial *t, tw_plan *plan) {
    model_sink out = {.to = &t->to};
    const twi_output output = t->job.streamed && !t->to.view && !one_in(&t->seed, 4)
                                  ? (twi_output){.write = model_write, .user = &out}
                                  : (twi_output){.data = t->to.bytes};
    tw_error error = {0};
    const tw_status status = twi_plan_run(context, plan, t->inputs, &output, &error);
    const bool right = t->out_of_range ? strstr(error.message, "does not fit") != NULL
                                       : status == TW_OK && model_agrees(&t->to) &&
                                             (!output.write || out.written == t->to.byte_count);
    if (!right) {
        fail_msg("round %d: %s of %s differs. %s", (int)t->round, tw_dtype_name(t->to.dtype),
                 twi_shape_label(&t->whole).text, error.message);
    }
    tw_plan_free(plan);
    model_free_buffer(&t->to);
    for (size_t i = 0; i < MAX_BOXES; i++) {
        model_free_buffer(&t->from[i]);
        free(t->indices[i]);
    }
}

static void check_boxes(tw_context *context, trial *t) {
    const tw_shape shape = random_shape(&t->seed);
    (one_in(&t->seed, 4) ? choose_array : choose_tensor)(t, shape);
    choose_options(t);
    if (!t->job.in_place) {
        model_background(&t->to, &t->whole, t->job.pad_value, t->job.fill_value);
    }
    for (uint32_t i = 0; i < t->job.box_count; i++) {
        add_box(t, i);
    }
    tw_plan *plan = NULL;
    assert_ok(twi_plan_create(context, &t->job, &plan, &error));
    run_and_free(context, t, plan);
}

static void check_joining_pieces(tw_context *context, trial *t) {
    uint64_t *seed = &t->seed;
    const tw_dtype dtype = PICK(seed, spec_dtypes);
    tw_spec *spec = random_spec(seed, random_shape(seed), dtype, 1);
    t->from[0] = model_random_buffer(seed, spec, dtype, 0);
    choose_array(t, spec->geometry.whole_shape);
    model_copy_tensor(&t->to, &t->from[0]);
    t->job.streamed = one_in(seed, 2);
    t->job.bypass_cache = one_in(seed, 2);
    t->inputs[0] = t->job.streamed ? (twi_input){.read = model_read, .user = &t->from[0]}
                                   : (twi_input){.data = t->from[0].bytes};
    tw_plan *plan = NULL;
    twi_tensor tensor;
    assert_ok(twi_tensor_from_packed(twi_allocator(context), spec, NULL, &tensor, &error));
    t->job.sources = tensor.sources;
    t->job.boxes = tensor.view.boxes;
    t->job.source_count = t->job.box_count = tensor.source_count;
    assert_ok(twi_plan_create(context, &t->job, &plan, &error));
    twi_tensor_free(&tensor);
    run_and_free(context, t, plan);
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
        trial t = {.round = round, .seed = round};
        (round % 10 == 9 ? check_joining_pieces
                         : check_boxes)(contexts[round % TWI_COUNT(contexts)], &t);
    }
    for (uint32_t i = 0; i < TWI_COUNT(contexts); i++) {
        tw_context_free(contexts[i]);
    }
}

/* After a block that is untilized directly, the next is as wide as the task. */
static void padding_below_tiles_and_rows_is_whole(void **state) {
    (void)state;
    enum { WIDTH = 2048 };
    trial t = {.whole = SHAPE(40, WIDTH)};
    tw_spec *spec = make_spec(t.whole, (tw_tensor_layout){.dtype = TW_BFLOAT16,
                                                          .layout = TW_LAYOUT_ROW_MAJOR,
                                                          .alignment = SHAPE(32, 32)});
    tw_spec *tiled = make_spec(SHAPE(32, WIDTH), (tw_tensor_layout){.dtype = TW_BFLOAT16});
    t.to = model_random_buffer(&t.seed, spec, TW_BFLOAT16, 0);
    t.from[0] = model_random_buffer(&t.seed, tiled, TW_BFLOAT16, 0);
    t.from[1] = model_random_buffer(&t.seed, NULL, TW_BFLOAT16, 8 * WIDTH);
    t.job = (twi_job){.spec = spec,
                      .sources = t.sources,
                      .source_count = 2,
                      .boxes = t.boxes,
                      .box_count = 2,
                      .pad_value = 3};
    model_background(&t.to, &t.whole, t.job.pad_value, 0);
    for (uint32_t i = 0; i < 2; i++) {
        const tw_shape part = SHAPE(i ? 8 : 32, WIDTH);
        t.sources[i] = (twi_source){.spec = t.from[i].spec,
                                    .input = i,
                                    .dtype = TW_BFLOAT16,
                                    .bytes = t.from[i].byte_count};
        t.inputs[i] = (twi_input){.data = t.from[i].bytes};
        t.boxes[i] = twi_strided_box(i, &part, (int64_t[]){WIDTH, 1});
        t.boxes[i].origin[0] = 32 * i;
        model_copy_box(&t.to, &t.whole, &t.boxes[i], &t.from[i]);
        t.boxes[i].axes[0].stride *= twi_source_unit(&t.sources[i]);
        t.boxes[i].axes[1].stride *= twi_source_unit(&t.sources[i]);
    }
    tw_plan *plan = NULL;
    assert_ok(twi_plan_create(NULL, &t.job, &plan, &error));
    run_and_free(NULL, &t, plan);
}

static void device_rounding_refuses_to_mix_integers_and_floats(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(2), (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    const twi_source sources[] = {{.dtype = TW_INT32}, {.dtype = TW_FLOAT32}};
    const twi_job job = {
        .spec = spec, .sources = sources, .source_count = 2, .rounding = TW_ROUNDING_DEVICE};
    tw_plan *plan = NULL;
    assert_refused(twi_plan_create(NULL, &job, &plan, &error), "cannot join int32 and float32");
    tw_spec_free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_jobs_match_the_model),
        cmocka_unit_test(padding_below_tiles_and_rows_is_whole),
        cmocka_unit_test(device_rounding_refuses_to_mix_integers_and_floats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
