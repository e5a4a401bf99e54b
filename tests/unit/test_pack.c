/* Packing and unpacking through the public calls: worked values from TT-NN, edges and refusals. */
#include "base/arith.h"
#include "support/testing.h"
#include "tilewright/pack.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { TILE_BYTES = 4096 };

static tw_array array_of(tw_dtype dtype, tw_shape shape) {
    return (tw_array){.size = sizeof(tw_array), .dtype = dtype, .shape = shape};
}

/* Packs one row of floats, and unpacks it again in place. `packed` has TILE_BYTES. */
static void round_trip(tw_context *context, float *values, uint64_t count, tw_tensor_layout layout,
                       double pad, uint8_t *packed) {
    const tw_array array = array_of(TW_FLOAT32, SHAPE(1, count));
    const tw_pack_options options = {.size = sizeof options, .pad_value = pad};
    tw_spec *spec = make_spec(array.shape, layout);
    assert_ok(
        tw_pack(context, &array, values, count * 4, spec, &options, packed, TILE_BYTES, &error));
    assert_ok(
        tw_unpack(context, spec, packed, TILE_BYTES, &array, NULL, values, count * 4, &error));
    tw_spec_free(spec);
}

#define ASSERT_BECOMES(context, to, packed, given, ...)                                            \
    do {                                                                                           \
        const float expected[] = {__VA_ARGS__};                                                    \
        round_trip(context, given, TWI_COUNT(expected), (tw_tensor_layout){.dtype = (to)}, 0,      \
                   packed);                                                                        \
        assert_memory_equal(given, expected, sizeof expected);                                     \
    } while (0)

static void block_floats_round_to_even_and_clamp(void **state) {
    uint8_t packed[TILE_BYTES];
    float ties[] = {64.5F, 65.5F};
    ASSERT_BECOMES(*state, TW_BFLOAT8_B, packed, ties, 64, 66);
    assert_int_equal(packed[0], 0x85);
    assert_memory_equal(packed + 64, "\x40\x42", 2);
    float almost_eight[] = {7.9999F};
    ASSERT_BECOMES(*state, TW_BFLOAT8_B, packed, almost_eight, 7.9375F);
    assert_int_equal(packed[0], 0x81);
    assert_int_equal(packed[64], 0x7F);
}

static void bfloat4_b_rounds_once(void **state) {
    uint8_t packed[TILE_BYTES];
    float values[] = {1.375F, 1.6875F, 1.2421875F, 1.9921875F};
    ASSERT_BECOMES(*state, TW_BFLOAT4_B, packed, values, 1.5F, 1.75F, 1.25F, 1.75F);
}

static void bfloat16_rounds_to_even(void **state) {
    uint8_t packed[TILE_BYTES];
    float values[] = {3.14F, 128.5F, 129.5F};
    ASSERT_BECOMES(*state, TW_BFLOAT16, packed, values, 3.140625F, 128, 130);
}

static void floats_saturate_in_integers(void **state) {
    uint8_t packed[TILE_BYTES];
    float values[] = {3.7F, -100, 0x1p31F, INFINITY, -INFINITY, NAN};
    const int32_t expected[] = {3, -100, INT32_MAX, INT32_MAX, INT32_MIN, 0};
    round_trip(*state, values, 6,
               (tw_tensor_layout){.dtype = TW_INT32, .layout = TW_LAYOUT_ROW_MAJOR}, 0, packed);
    assert_memory_equal(packed, expected, sizeof expected);
}

static void fill(float *values, size_t count, float value) {
    for (size_t i = 0; i < count; i++) {
        values[i] = value;
    }
}

static void infinity_or_nan_padding_spoils_one_group(void **state) {
    const tw_tensor_layout layout = {.dtype = TW_BFLOAT8_B};
    uint8_t packed[TILE_BYTES];
    float values[32];
    float expected[32] = {INFINITY};
    fill(values, 32, 1);
    values[0] = INFINITY;
    fill(expected + 16, 16, 1);
    round_trip(*state, values, 32, layout, 0, packed);
    assert_memory_equal(values, expected, sizeof expected);

    fill(values, 20, 1);
    fill(expected, 16, 1);
    fill(expected + 16, 4, 0);
    round_trip(*state, values, 20, layout, NAN, packed);
    assert_memory_equal(values, expected, 20 * sizeof(float));
}

static void a_tiny_tile_pads_its_exponents(void **state) {
    uint8_t packed[TILE_BYTES];
    uint8_t expected[49] = {0x7F, 0x7F, [48] = 0xEE};
    float values[32];
    memset(packed, 0xEE, sizeof packed);
    memset(expected + 16, 0x40, 32);
    fill(values, 32, 1);
    round_trip(*state, values, 32, (tw_tensor_layout){.dtype = TW_BFLOAT8_B, .tile = {1, 32}}, 0,
               packed);
    assert_memory_equal(packed, expected, sizeof expected);
}

static void float32_padding_is_a_whole_word(void **state) {
    uint32_t packed[1024];
    const tw_array array = array_of(TW_FLOAT32, SHAPE(2, 2));
    const tw_pack_options options = {.size = sizeof options, .pad_value = 7};
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){.dtype = TW_FLOAT32});
    assert_ok(
        tw_pack(*state, &array, (float[4]){0}, 16, spec, &options, packed, TILE_BYTES, &error));
    for (size_t i = 0; i < 1024; i++) {
        assert_int_equal(packed[i], i < 32 && i % 16 < 2 ? 0 : 0x40E00000);
    }
    tw_spec_free(spec);
}

static void a_scalar_is_one_tile(void **state) {
    int32_t packed[1024];
    const int32_t expected[1024] = {1};
    const tw_array array = array_of(TW_INT32, (tw_shape){0});
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){.dtype = TW_INT32});
    assert_ok(tw_pack(*state, &array, expected, 4, spec, NULL, packed, TILE_BYTES, &error));
    assert_memory_equal(packed, expected, sizeof expected);
    tw_spec_free(spec);
}

static void strides_are_obeyed_in_both_directions(void **state) {
    const float values[] = {0, 1, 2, 3, 4, 5};
    float packed[1024];
    float back[6];
    tw_array view = array_of(TW_FLOAT32, SHAPE(2, 3));
    view.strides = (int64_t[]){4, 8};
    tw_spec *spec = make_spec(view.shape, (tw_tensor_layout){.dtype = TW_FLOAT32});
    assert_ok(
        tw_pack(*state, &view, values, sizeof values, spec, NULL, packed, TILE_BYTES, &error));
    assert_memory_equal(packed, ((float[]){0, 2, 4}), 12);
    assert_memory_equal(packed + 16, ((float[]){1, 3, 5}), 12);
    view.strides = (int64_t[]){-4, -8};
    view.offset = 20;
    assert_ok(tw_unpack(*state, spec, packed, TILE_BYTES, &view, NULL, back, sizeof back, &error));
    assert_memory_equal(back, ((float[]){5, 4, 3, 2, 1, 0}), sizeof back);
    tw_spec_free(spec);
}

/* Offsets, writers and threads of an output that is large enough to bypass the cache. */
static void large_tensors_round_trip_at_any_alignment(void **state) {
    const tw_shape shapes[] = {SHAPE(2100, 2021), SHAPE(33, 130001), SHAPE(1400, 49, 64),
                               SHAPE(2100, 2064)};
    uint64_t seed = 1;
    for (size_t i = 0; i < 2 * TWI_COUNT(shapes); i++) {
        const size_t shift = i % 2 ? 3 : 16;
        const tw_array array = array_of(TW_UINT16, shapes[i / 2]);
        tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){.dtype = TW_UINT16});
        const tw_geometry *geometry = tw_spec_geometry(spec);
        const size_t bytes = geometry->logical_volume * 2;
        uint8_t *values = malloc(bytes);
        uint8_t *packed = malloc(geometry->bytes + shift);
        uint8_t *back = malloc(bytes + shift);
        random_fill(&seed, values, bytes);
        /* Untouched memory would not be written past the cache. */
        random_fill(&seed, packed, geometry->bytes);
        random_fill(&seed, back, bytes);
        assert_ok(tw_pack(*state, &array, values, bytes, spec, NULL, packed + shift,
                          geometry->bytes, &error));
        assert_memory_equal(packed + shift + 2048, values + 64, 32);
        assert_ok(tw_unpack(*state, spec, packed + shift, geometry->bytes, &array, NULL,
                            back + shift, bytes, &error));
        assert_int_equal(memcmp(back + shift, values, bytes), 0);
        free(values);
        free(packed);
        free(back);
        tw_spec_free(spec);
    }
}

static void options_choose_range_checks_and_two_roundings(void **state) {
    uint8_t packed[TILE_BYTES];
    const int64_t integers[] = {5, INT64_C(-2147483649)};
    const tw_array wide = array_of(TW_INT64, SHAPE(2));
    tw_pack_options options = {.size = sizeof options, .check_range = true, .via_bfloat16 = true};
    tw_spec *spec = make_spec(wide.shape, (tw_tensor_layout){.dtype = TW_INT32});
    assert_refused(tw_pack(*state, &wide, integers, 16, spec, &options, packed, TILE_BYTES, &error),
                   "the int64 value -2147483649 does not fit in int32");
    assert_ok(tw_pack(*state, &wide, integers, 16, spec, NULL, packed, TILE_BYTES, &error));
    assert_memory_equal(packed, ((int32_t[]){5, INT32_MAX}), 8);
    tw_spec_free(spec);

    /* 64.6 is nearest to 65, but in bfloat16 it is 64.5, which is a tie. */
    const tw_array floats = array_of(TW_FLOAT32, SHAPE(1));
    spec = make_spec(floats.shape, (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    assert_ok(tw_pack(*state, &floats, &(float){64.6F}, 4, spec, NULL, packed, TILE_BYTES, &error));
    assert_int_equal(packed[64], 65);
    assert_ok(
        tw_pack(*state, &floats, &(float){64.6F}, 4, spec, &options, packed, TILE_BYTES, &error));
    assert_int_equal(packed[64], 64);
    tw_spec_free(spec);
}

static void bad_buffers_are_refused_before_any_write(void **state) {
    uint8_t packed[TILE_BYTES] = {0};
    const float values[4] = {1, 1, 1, 1};
    tw_array array = array_of(TW_FLOAT32, SHAPE(2, 2));
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){0});
    assert_refused(tw_pack(*state, &array, values, 15, spec, NULL, packed, 2048, &error),
                   "input buffer has 15 bytes, but 16 are needed");
    assert_refused(tw_pack(*state, &array, values, 16, spec, NULL, packed, 2047, &error),
                   "output buffer has 2047 bytes, but 2048 are needed");
    assert_refused(tw_pack(*state, &array, packed + 8, 16, spec, NULL, packed, 2048, &error),
                   "overlap");
    array.strides = (int64_t[]){-8, 4};
    assert_refused(tw_pack(*state, &array, values, 16, spec, NULL, packed, 2048, &error),
                   "reach 8 bytes back");
    array.strides = (int64_t[]){INT64_MAX, 4};
    assert_refused(tw_pack(*state, &array, values, 16, spec, NULL, packed, 2048, &error), "limit");
    array = array_of(TW_FLOAT32, SHAPE(4));
    assert_refused(tw_pack(*state, &array, values, 16, spec, NULL, packed, 2048, &error),
                   "the array has shape [4], but the spec has [2, 2]");
    assert_memory_equal(packed, (uint8_t[TILE_BYTES]){0}, TILE_BYTES);
    tw_spec_free(spec);
}

static void a_range_check_ignores_the_pad_value(void **state) {
    uint8_t packed[TILE_BYTES];
    const tw_array array = array_of(TW_INT64, SHAPE(1));
    const tw_pack_options options = {
        .size = sizeof options, .pad_value = INFINITY, .check_range = true};
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){.dtype = TW_UINT8});
    assert_ok(
        tw_pack(*state, &array, &(int64_t){5}, 8, spec, &options, packed, TILE_BYTES, &error));
    assert_memory_equal(packed, "\x05\xFF", 2);
    tw_spec_free(spec);
}

static void an_output_whose_elements_overlap_is_refused(void **state) {
    static const int64_t strides[][2] = {{0, 4}, {4, 4}, {8, 4}, {-11, 4}, {12, 2}};
    const uint8_t packed[TILE_BYTES] = {0};
    uint8_t values[64];
    tw_array array = array_of(TW_FLOAT32, SHAPE(2, 3));
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){0});
    array.offset = 16;
    for (size_t i = 0; i < TWI_COUNT(strides); i++) {
        array.strides = strides[i];
        assert_refused(
            tw_unpack(*state, spec, packed, TILE_BYTES, &array, NULL, values, 64, &error),
            "elements may overlap");
    }
    tw_spec_free(spec);
}

static void *counting_allocate(void *user, size_t bytes) {
    ++*(int *)user;
    return malloc(bytes);
}

static void plain_release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static void running_a_plan_allocates_nothing(void **state) {
    (void)state;
    int allocations = 0;
    const tw_context_options options = {
        .size = sizeof options, .allocator = {counting_allocate, plain_release, &allocations}};
    tw_context *context = NULL;
    tw_plan *plan = NULL;
    const tw_array array = array_of(TW_FLOAT32, SHAPE(32, 32));
    tw_spec *spec = make_spec(array.shape, (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    assert_ok(tw_context_create(&options, &context, &error));
    assert_ok(tw_plan_pack(context, &array, spec, NULL, &plan, &error));
    tw_spec_free(spec);
    const int before = allocations;
    uint8_t packed[1088];
    assert_ok(tw_plan_run(context, plan, (float[1024]){2}, 4096, packed, sizeof packed, &error));
    assert_int_equal(allocations, before);
    assert_int_equal(packed[0], 0x80);
    tw_context_free(context);
    tw_plan_free(plan);
}

static tw_status pack_and_unpack(tw_context *context, void *user, tw_error *error) {
    float values[4] = {0};
    uint8_t packed[TILE_BYTES];
    const tw_array array = array_of(TW_FLOAT32, SHAPE(2, 2));
    const tw_status status =
        tw_pack(context, &array, values, 16, user, NULL, packed, TILE_BYTES, error);
    return status != TW_OK
               ? status
               : tw_unpack(context, user, packed, TILE_BYTES, &array, NULL, values, 16, error);
}

static void failed_allocations_are_reported(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(2, 2), (tw_tensor_layout){0});
    fail_each_allocation(pack_and_unpack, spec);
    tw_spec_free(spec);
}

static int start(void **state, tw_isa isa, uint32_t threads) {
    const tw_context_options options = {.size = sizeof options, .threads = threads, .isa = isa};
    return (int)tw_context_create(&options, (tw_context **)state, NULL);
}

static int start_scalar(void **state) {
    return start(state, TW_ISA_SCALAR, 1);
}

static int start_best(void **state) {
    return start(state, TW_ISA_AUTO, 3);
}

static int stop(void **state) {
    tw_context_free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest on_each_isa[] = {
        cmocka_unit_test(block_floats_round_to_even_and_clamp),
        cmocka_unit_test(bfloat4_b_rounds_once),
        cmocka_unit_test(bfloat16_rounds_to_even),
        cmocka_unit_test(floats_saturate_in_integers),
        cmocka_unit_test(infinity_or_nan_padding_spoils_one_group),
        cmocka_unit_test(a_tiny_tile_pads_its_exponents),
        cmocka_unit_test(float32_padding_is_a_whole_word),
        cmocka_unit_test(a_scalar_is_one_tile),
        cmocka_unit_test(strides_are_obeyed_in_both_directions),
        cmocka_unit_test(large_tensors_round_trip_at_any_alignment),
        cmocka_unit_test(options_choose_range_checks_and_two_roundings),
        cmocka_unit_test(a_range_check_ignores_the_pad_value),
        cmocka_unit_test(an_output_whose_elements_overlap_is_refused),
        cmocka_unit_test(bad_buffers_are_refused_before_any_write),
    };
    const struct CMUnitTest once[] = {
        cmocka_unit_test(running_a_plan_allocates_nothing),
        cmocka_unit_test(failed_allocations_are_reported),
    };
    return cmocka_run_group_tests(on_each_isa, start_scalar, stop) +
           cmocka_run_group_tests(on_each_isa, start_best, stop) +
           cmocka_run_group_tests(once, NULL, NULL);
}
