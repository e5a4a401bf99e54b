#include "support/testing.h"
#include "tilewright/split.h"

#include <stdlib.h>
#include <string.h>

static tw_chip chip_with(uint32_t x, uint32_t y) {
    tw_chip chip = {.size = sizeof chip};
    assert_ok(tw_chip_from_name("n150", &chip, &error));
    chip.grid_x = x;
    chip.grid_y = y;
    return chip;
}

/* Also checks that the blocks cover each tile exactly once, and that the summary describes them. */
static tw_split checked_split(const tw_spec *spec, const tw_chip *chip, tw_split_method method) {
    tw_tile_block blocks[256];
    tw_split split = {.size = sizeof split};
    assert_ok(tw_split_work(spec, chip, method, &split, blocks, 256, &error));
    assert_true(split.cores <= chip->grid_x * chip->grid_y);
    const uint64_t tiles = split.tiles.height * split.tiles.width;
    assert_int_equal(tiles * split.repeats, tw_spec_geometry(spec)->page_count);
    uint8_t *covered = calloc(tiles + 1, 1);
    uint64_t total = 0;
    uint64_t largest = 0;
    for (uint64_t core = 0; core < split.cores; core++) {
        const tw_tile_block block = blocks[core];
        const uint64_t size = block.height * block.width;
        assert_true(size > 0 && block.row + block.height <= split.tiles.height &&
                    block.column + block.width <= split.tiles.width);
        for (uint64_t row = block.row; row < block.row + block.height; row++) {
            memset(covered + row * split.tiles.width + block.column, 1, block.width);
        }
        total += size;
        largest = size > largest ? size : largest;
    }
    const bool has_gap = memchr(covered, 0, tiles) != NULL;
    free(covered);
    assert_false(has_gap);
    assert_int_equal(total, tiles);
    assert_int_equal(split.busiest_tiles, largest * split.repeats);
    return split;
}

static void balanced_is_never_worse(void **state) {
    (void)state;
    uint64_t seed = 4;
    for (int trial = 0; trial < 3000; trial++) {
        const uint64_t most = trial % 10 ? 1500 : 16000;
        const uint64_t unit = trial % 7 < 3 ? 32 : 1;
        const uint64_t height = random_below(&seed, most / unit) * unit;
        const uint64_t width = random_below(&seed, (trial % 3 ? most : 16000) / unit) * unit;
        tw_spec *spec =
            make_spec(SHAPE(1 + random_below(&seed, 3), height, width), (tw_tensor_layout){0});
        tw_chip chip =
            chip_with(1 + (uint32_t)random_below(&seed, 14), 1 + (uint32_t)random_below(&seed, 10));
        if (trial % 4 == 0) {
            chip.l1_bytes = 1 + random_below(&seed, 100000);
        }
        const tw_split ours = checked_split(spec, &chip, TW_SPLIT_BALANCED);
        for (tw_split_method method = TW_SPLIT_ROWS; method <= TW_SPLIT_UNTILIZE; method++) {
            assert_true(ours.busiest_tiles <= checked_split(spec, &chip, method).busiest_tiles);
        }
        tw_spec_free(spec);
    }
}

static void the_largest_tensor_and_grid_take_no_longer(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(1 << 28, 1 << 28), (tw_tensor_layout){0});
    const tw_chip chip = chip_with(256, 256);
    tw_split split = {.size = sizeof split};
    assert_ok(tw_split_work(spec, &chip, TW_SPLIT_BALANCED, &split, NULL, 0, &error));
    assert_int_equal(split.busiest_tiles, UINT64_C(1) << 30);
    assert_ok(tw_split_work(spec, &chip, TW_SPLIT_UNTILIZE, &split, NULL, 0, &error));
    assert_int_equal(split.cores, 255 * 255);
    tw_spec_free(spec);
}

static void bad_requests_are_refused(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(64, 64), (tw_tensor_layout){0});
    tw_split split = {.size = sizeof split};
    tw_tile_block block;
    tw_text *text;
    assert_refused(tw_split_work(spec, NULL, TW_SPLIT_ROWS, &split, &block, 1, &error),
                   "room for 1 blocks");
    assert_refused(tw_split_work(spec, NULL, (tw_split_method)5, &split, NULL, 0, &error),
                   "5 is not a method");
    assert_refused(tw_split_work(spec, NULL, TW_SPLIT_ROWS, &(tw_split){0}, NULL, 0, &error),
                   "tw_split.size");
    assert_refused(tw_split_report(NULL, spec, NULL, (tw_format)3, &text, &error),
                   "3 is not a format");
    tw_spec_free(spec);
}

static tw_status report_in_each_format(tw_context *context, void *spec, tw_error *error) {
    tw_status status = TW_OK;
    for (tw_format format = 0; status == TW_OK && format <= TW_FORMAT_SVG; format++) {
        tw_text *text = NULL;
        status = tw_split_report(context, spec, NULL, format, &text, error);
        tw_text_free(text);
    }
    return status;
}

static void reports_survive_failed_allocations(void **state) {
    (void)state;
    tw_spec *spec = make_spec(SHAPE(12800, 16200), (tw_tensor_layout){0});
    fail_each_allocation(report_in_each_format, spec);
    tw_spec_free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(balanced_is_never_worse),
        cmocka_unit_test(the_largest_tensor_and_grid_take_no_longer),
        cmocka_unit_test(bad_requests_are_refused),
        cmocka_unit_test(reports_survive_failed_allocations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
