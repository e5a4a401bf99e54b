/* Locating elements, and the images of banks: worked cases, and properties of random specs. */
#include "support/testing.h"

#include "spec/spec.h"
#include "tilewright/pack.h"
#include "tilewright/placement.h"

#include <stdlib.h>
#include <string.h>

enum { RANDOM_SPECS = 250 };

static tw_location locate(const tw_spec *spec, tw_shape index) {
    tw_location location = {.size = sizeof location};
    assert_ok(tw_locate(spec, NULL, &index, &location, &error));
    return location;
}

static tw_footprint footprint_of(const tw_spec *spec) {
    tw_footprint footprint = {.size = sizeof footprint};
    assert_ok(tw_spec_footprint(spec, NULL, &footprint, &error));
    return footprint;
}

static void pitfall_9_sizes_pass_4_gib(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(32, 8192, 8192), (tw_tensor_layout){0});
    assert_int_equal(spec->geometry.page_count, 2097152);
    assert_int_equal(spec->geometry.bytes, UINT64_C(1) << 32);
    const tw_location last = locate(spec, SHAPE(31, 8191, 8191));
    assert_int_equal(last.packed_offset, UINT64_C(4294967294));
    assert_int_equal(last.bank, 2097151 % 12);
    assert_int_equal(last.offset, 2097151 / 12 * 2048 + 2046);
    tw_spec_free(spec);
}

static void pitfall_13_nd_dims_are_not_merged(void **state) {
    (void)state;
    const tw_memory_config memory = {.size = sizeof memory,
                                     .layout = TW_ND_SHARDED,
                                     .buffer = TW_BUFFER_L1,
                                     .grid = &(tw_core_range){0, 0, 7, 7},
                                     .grid_count = 1,
                                     .shard_shape = SHAPE(5, 1, 32, 32)};
    tw_spec *spec = make_spec(SHAPE(5, 1, 352, 352), (tw_tensor_layout){.memory = &memory});
    uint64_t pages[10];
    assert_ok(tw_bank_pages(spec, NULL, 0, pages, 10, &error));
    assert_memory_equal(pages, ((uint64_t[]){0, 121, 242, 363, 484}), 5 * sizeof pages[0]);
    assert_int_equal(locate(spec, SHAPE(1, 0, 0, 0)).bank, 0);
    assert_refused(tw_bank_pages(spec, NULL, 0, pages, 9, &error), "needs 10 entries");
    tw_core core;
    assert_ok(tw_bank_core(spec, 10, &core, &error));
    assert_true(core.x == 2 && core.y == 1);
    assert_refused(tw_bank_core(spec, 64, &core, &error), "no bank 64");
    tw_spec_free(spec);
}

static void bytes_without_an_element_say_what_they_are(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(1, 20), (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    const struct {
        uint64_t device, bank, offset;
        const char *message;
    } cases[] = {{0, 0, 3, "exponents"}, {0, 0, 80, "padding"},   {0, 1, 64, "hole"},
                 {0, 12, 64, "no bank"}, {0, 0, 1088, "outside"}, {1, 0, 64, "no piece"}};
    for (size_t i = 0; i < TWI_COUNT(cases); i++) {
        const tw_location at = {.size = sizeof at,
                                .device = cases[i].device,
                                .bank = cases[i].bank,
                                .offset = cases[i].offset};
        tw_shape index;
        assert_refused(tw_element_at(spec, NULL, &at, &index, &error), cases[i].message);
    }
    uint8_t bytes[1088];
    assert_refused(tw_bank_gather(spec, NULL, 0, 0, bytes, 1087, bytes, 1088, &error), "1087");
    assert_refused(tw_bank_scatter(spec, NULL, 0, 0, bytes, 1087, bytes, 1088, &error), "1087");
    tw_spec_free(spec);
}

static void a_chip_of_the_first_release_has_the_usual_reserves(void **state) {
    (void)state;
    const tw_memory_config memory = {.size = sizeof memory, .buffer = TW_BUFFER_L1};
    tw_spec *spec = make_spec(SHAPE(1, 1), (tw_tensor_layout){.memory = &memory});
    tw_chip chip = {.size = offsetof(tw_chip, l1_reserved_bytes)};
    tw_footprint footprint = {.size = sizeof footprint};
    assert_ok(tw_chip_from_name("p150", &chip, &error));
    assert_int_equal(chip.l1_reserved_bytes, 0);
    assert_ok(tw_spec_footprint(spec, &chip, &footprint, &error));
    assert_int_equal(footprint.capacity, 1461120);
    chip.l1_bytes = 4096;
    assert_ok(tw_spec_footprint(spec, &chip, &footprint, &error));
    assert_int_equal(footprint.capacity, 4096);
    tw_spec_free(spec);
}

static void a_bank_is_rounded_up_past_its_last_slot(void **state) {
    (void)state;
    const tw_memory_config memory = {.size = sizeof memory, .buffer = TW_BUFFER_L1};
    tw_spec *spec = make_spec(
        SHAPE(1, 1),
        (tw_tensor_layout){.dtype = TW_UINT8, .layout = TW_LAYOUT_ROW_MAJOR, .memory = &memory});
    assert_int_equal(footprint_of(spec).bank_bytes, 32);
    uint8_t packed = 7, image[33];
    memset(image, 1, sizeof image);
    assert_ok(tw_bank_gather(spec, NULL, 0, 0, &packed, 1, image, 16, &error));
    assert_int_equal(image[16], 1);
    assert_ok(tw_bank_gather(spec, NULL, 0, 0, &packed, 1, image, 33, &error));
    assert_memory_equal(image, ((uint8_t[33]){7, [32] = 1}), 33);
    assert_refused(tw_bank_scatter(spec, NULL, 0, 0, image, 15, &packed, 1, &error), "needs 16");
    tw_spec_free(spec);
}

static tw_shape random_shape(uint64_t *seed, uint64_t rank, uint64_t side) {
    tw_shape shape = {.rank = (uint32_t)rank};
    for (uint32_t i = 0; i < rank; i++) {
        shape.dims[i] = 1 + random_below(seed, i + 2 < rank ? 3 : side);
    }
    return shape;
}

static tw_memory_config random_memory(uint64_t *seed, tw_tile tile) {
    static const tw_core_range ranges[] = {{4, 1, 6, 2}, {0, 0, 1, 0}};
    tw_memory_config memory = {
        .size = sizeof memory,
        .layout = (tw_memory_layout)random_below(seed, 5),
        .buffer = (tw_buffer_type)random_below(seed, 2),
        .grid = ranges,
        .grid_count = 1 + random_below(seed, 2),
        .orientation = (tw_orientation)random_below(seed, 2),
        .mode = (tw_shard_mode)random_below(seed, 2),
        .strategy = (tw_shard_strategy)random_below(seed, 3),
    };
    if (memory.layout == TW_ND_SHARDED) {
        tw_shape *shard = &memory.shard_shape;
        *shard = random_shape(seed, 2 + random_below(seed, 3), 2);
        shard->dims[shard->rank - 2] *= tile.height;
        shard->dims[shard->rank - 1] *= tile.width;
        memory.mode = TW_SHARD_PHYSICAL;
    } else if (random_below(seed, 3) == 0) {
        memory.shard_shape = random_shape(seed, 2, 40);
        if (random_below(seed, 2)) {
            memory.physical_shard_shape = (tw_size2d){64, 64};
        }
    }
    return memory;
}

static tw_spec *random_spec(uint64_t *seed) {
    static const tw_dtype dtypes[] = {TW_FLOAT32, TW_BFLOAT16, TW_BFLOAT8_B, TW_BFLOAT4_B};
    tw_spec *spec = NULL;
    while (!spec) {
        const tw_shape shape = random_shape(seed, random_below(seed, 5), 40);
        const tw_tile tile = {1U << random_below(seed, 6), 16U << random_below(seed, 2),
                              random_below(seed, 3) == 0};
        const tw_memory_config memory = random_memory(seed, tile);
        const tw_mesh mesh = {sizeof mesh,
                              SHAPE(2, 2),
                              {0},
                              {{random_below(seed, 2), 0}, {true, -1}},
                              (uint32_t[]){3, 1, 0, 2}};
        const tw_tensor_layout layout = {
            .size = sizeof layout,
            .dtype = dtypes[random_below(seed, TWI_COUNT(dtypes))],
            .layout = (tw_layout)random_below(seed, 2),
            .tile = tile,
            .memory = &memory,
            .mesh = random_below(seed, 5) ? NULL : &mesh,
        };
        tw_spec_create(NULL, &shape, &layout, &spec, NULL);
    }
    return spec;
}

static tw_shape nth_index(const tw_shape *shape, uint64_t element) {
    tw_shape index = {.rank = shape->rank};
    for (uint32_t i = shape->rank; i-- > 0; element /= shape->dims[i]) {
        index.dims[i] = element % shape->dims[i];
    }
    return index;
}

/* Locating can be undone, so no two elements share a place. And a device has no more places that
 * name an element than it has elements, so none has two. */
static void each_element_has_exactly_one_place(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 1; round < RANDOM_SPECS; round++) {
        tw_spec *spec = random_spec(&seed);
        const tw_shape *shape = &spec->geometry.whole_shape;
        tw_shape found;
        for (uint64_t element = 0; element < twi_shape_volume(shape); element++) {
            const tw_shape index = nth_index(shape, element);
            const tw_location location = locate(spec, index);
            assert_int_equal(tw_element_at(spec, NULL, &location, &found, NULL), TW_OK);
            assert_true(twi_shape_equal(&found, &index));
        }
        const tw_footprint footprint = footprint_of(spec);
        const uint64_t bits = spec->layout.dtype == TW_BFLOAT4_B
                                  ? 4
                                  : 8 * twi_max(tw_dtype_bytes(spec->layout.dtype), 1);
        uint64_t places = 0;
        for (uint64_t bank = 0; bank < footprint.banks_used; bank++) {
            for (uint64_t bit = 0; bit < 8 * footprint.bank_bytes; bit += bits) {
                const tw_location at = {
                    .size = sizeof at, .bank = bank, .offset = bit / 8, .bit = bit % 8};
                places += tw_element_at(spec, NULL, &at, &found, NULL) == TW_OK;
            }
        }
        assert_int_equal(places, spec->geometry.logical_volume);
        tw_spec_free(spec);
    }
}

static void gather_then_scatter_is_the_identity(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 2; round < RANDOM_SPECS; round++) {
        tw_spec *spec = random_spec(&seed);
        const tw_footprint footprint = footprint_of(spec);
        const uint64_t bytes = spec->geometry.total_bytes, image_bytes = footprint.bank_bytes;
        uint8_t *packed = malloc(bytes), *rebuilt = calloc(bytes, 1), *image = malloc(image_bytes);
        random_fill(&seed, packed, bytes);
        for (uint64_t device = 0; device < twi_shape_volume(&spec->mesh.shape); device++) {
            for (uint64_t bank = 0; bank < footprint.bank_count; bank++) {
                assert_ok(tw_bank_gather(spec, NULL, device, bank, packed, bytes, image,
                                         image_bytes, &error));
                assert_ok(tw_bank_scatter(spec, NULL, device, bank, image, image_bytes, rebuilt,
                                          bytes, &error));
            }
        }
        assert_memory_equal(rebuilt, packed, bytes);
        free(packed);
        free(rebuilt);
        free(image);
        tw_spec_free(spec);
    }
}

/* `bytes` points at the element. */
static void assert_holds_minus_two(const tw_spec *spec, const tw_location *at,
                                   const uint8_t *bytes) {
    const uint8_t *page = bytes - at->page_offset;
    switch (spec->layout.dtype) {
    case TW_FLOAT32: assert_memory_equal(bytes, "\0\0\0\xC0", 4); return;
    case TW_BFLOAT16: assert_memory_equal(bytes, "\0\xC0", 2); return;
    case TW_BFLOAT8_B: assert_int_equal(bytes[0], 0xC0); break;
    default: assert_int_equal(bytes[0], 0xC << at->bit); break;
    }
    assert_int_equal(page[at->exponent_offset], 0x80);
}

static void a_packed_value_is_where_locating_says(void **state) {
    (void)state;
    for (uint64_t round = 0, seed = 3; round < 4 * RANDOM_SPECS; round++) {
        tw_spec *spec = random_spec(&seed);
        const tw_array array = {
            .size = sizeof array, .dtype = TW_FLOAT32, .shape = spec->geometry.whole_shape};
        const uint64_t count = twi_shape_volume(&array.shape), element = random_below(&seed, count);
        const uint64_t bytes = spec->geometry.total_bytes;
        const uint64_t image_bytes = footprint_of(spec).bank_bytes;
        float *values = calloc(count, sizeof *values);
        uint8_t *packed = malloc(bytes), *image = malloc(image_bytes);
        values[element] = -2;
        assert_ok(tw_pack(NULL, &array, values, 4 * count, spec, NULL, packed, bytes, &error));
        const tw_location at = locate(spec, nth_index(&array.shape, element));
        assert_ok(tw_bank_gather(spec, NULL, at.device, at.bank, packed, bytes, image, image_bytes,
                                 &error));
        assert_holds_minus_two(spec, &at, packed + at.packed_offset);
        assert_holds_minus_two(spec, &at, image + at.offset);
        free(values);
        free(packed);
        free(image);
        tw_spec_free(spec);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pitfall_9_sizes_pass_4_gib),
        cmocka_unit_test(pitfall_13_nd_dims_are_not_merged),
        cmocka_unit_test(bytes_without_an_element_say_what_they_are),
        cmocka_unit_test(a_chip_of_the_first_release_has_the_usual_reserves),
        cmocka_unit_test(a_bank_is_rounded_up_past_its_last_slot),
        cmocka_unit_test(each_element_has_exactly_one_place),
        cmocka_unit_test(gather_then_scatter_is_the_identity),
        cmocka_unit_test(a_packed_value_is_where_locating_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
