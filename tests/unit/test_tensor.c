/* Which views of a stored tensor leave short gaps in it. */
#include "base/memory.h"
#include "support/testing.h"
#include "tensor/tensor.h"

enum { ROWS = 1024, COLUMNS = 2048 };

/* Cuts a dim into groups, keeps the first half of each, and transposes what is left. */
static bool halves_are_interleaved(uint32_t dim, uint64_t groups) {
    const tw_array array = {
        .size = sizeof array, .dtype = TW_BFLOAT16, .shape = SHAPE(ROWS, COLUMNS)};
    twi_tensor tensor;
    assert_ok(twi_tensor_from_array(twi_allocator(NULL), &array, &tensor, &error));
    assert_false(twi_tensor_is_interleaved(&tensor));
    assert_ok(twi_view_split(&tensor.view, dim, groups, &error));
    assert_ok(twi_view_slice(&tensor.view, dim + 1, 0, array.shape.dims[dim] / groups / 2, &error));
    twi_view_transpose(&tensor.view, 0, 2);
    const bool is_interleaved = twi_tensor_is_interleaved(&tensor);
    twi_tensor_free(&tensor);
    return is_interleaved;
}

static void only_short_gaps_count(void **state) {
    (void)state;
    assert_true(halves_are_interleaved(1, COLUMNS / 2));
    assert_true(halves_are_interleaved(1, 1));
    assert_true(halves_are_interleaved(0, ROWS / 2));
    assert_false(halves_are_interleaved(0, 8));
    assert_false(halves_are_interleaved(0, 1));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(only_short_gaps_count)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
