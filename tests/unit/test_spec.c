/* The geometry and the rules of specs. tests/cli/test_explain.py runs the golden corpus. */
#include "support/testing.h"

#include "spec/spec.h"

#include <string.h>

static const tw_core_range two_cores = {0, 0, 1, 0};

static tw_memory_config sharded(tw_memory_layout layout, const tw_core_range *grid,
                                tw_shape shard) {
    return (tw_memory_config){.size = sizeof(tw_memory_config),
                              .layout = layout,
                              .buffer = TW_BUFFER_L1,
                              .grid = grid,
                              .grid_count = 1,
                              .shard_shape = shard};
}

static void assert_shape(tw_shape actual, tw_shape expected) {
    assert_string_equal(twi_shape_label(&actual).text, twi_shape_label(&expected).text);
}

static void assert_illegal(tw_shape shape, tw_tensor_layout layout, const char *message) {
    tw_spec *spec = NULL;
    layout.size = sizeof layout;
    assert_refused(tw_spec_create_split(NULL, &shape, &layout, &spec, &error), message);
    assert_null(spec);
}

static void pitfall_8_a_scalar_is_one_tile(void **state) {
    (void)state;
    tw_spec *spec = make_spec((tw_shape){0}, (tw_tensor_layout){.dtype = TW_INT32});
    assert_int_equal(spec->geometry.shape.rank, 0);
    assert_shape(spec->geometry.padded_shape, SHAPE(32, 32));
    assert_int_equal(spec->geometry.logical_volume, 1);
    assert_int_equal(spec->geometry.bytes, 4096);
    tw_spec_free(spec);
}

static void pitfall_11_a_last_shard_may_be_narrow(void **state) {
    (void)state;
    const tw_memory_config memory = sharded(TW_WIDTH_SHARDED, &two_cores, SHAPE(1, 64));
    tw_spec *spec = make_spec(SHAPE(1, 1, 1, 96),
                              (tw_tensor_layout){.layout = TW_LAYOUT_ROW_MAJOR, .memory = &memory});
    assert_shape(spec->geometry.padded_shape, SHAPE(1, 1, 1, 128));
    assert_int_equal(spec->geometry.bytes, 256);
    assert_int_equal(spec->geometry.logical_volume, 96);
    assert_int_equal(spec->geometry.physical_volume, 128);
    tw_spec_free(spec);
}

static void pitfall_12_shards_cut_the_padded_height(void **state) {
    (void)state;
    const tw_shape shape = SHAPE(1, 2, 112, 448);
    tw_memory_config memory =
        sharded(TW_BLOCK_SHARDED, &(tw_core_range){0, 0, 6, 6}, SHAPE(32, 64));
    memory.orientation = TW_ORIENTATION_COL_MAJOR;
    const tw_tensor_layout layout = {.memory = &memory};
    assert_illegal(shape, layout, "padded 256x448 tensor makes 8x7 shards");
    assert_illegal(shape, layout, "the nearest legal config has shard shape [64, 64]");

    memory.shard_shape.rank = 0;
    tw_spec *spec = make_spec(shape, layout);
    assert_shape(spec->memory.shard_shape, SHAPE(64, 64));
    tw_spec_free(spec);
}

static void a_custom_alignment_is_merged_with_the_tile(void **state) {
    (void)state;
    tw_spec *spec =
        make_spec(SHAPE(3, 40, 40), (tw_tensor_layout){.alignment = SHAPE(384, 10, 70)});
    assert_shape(spec->layout.alignment, SHAPE(384, 32, 96));
    assert_shape(spec->geometry.padded_shape, SHAPE(6, 64, 96));
    tw_spec_free(spec);
    assert_illegal(SHAPE(3, 40, 40), (tw_tensor_layout){.alignment = SHAPE(100, 32, 32)},
                   "divide one another; the nearest legal config has the default alignment");

    spec = make_spec(SHAPE(40, 40), (tw_tensor_layout){.legacy_padded_shape = SHAPE(64, 96)});
    assert_shape(spec->layout.alignment, SHAPE(32, 96));
    tw_spec_free(spec);
}

static void nd_strategies_have_their_own_rules(void **state) {
    (void)state;
    tw_memory_config memory = sharded(TW_ND_SHARDED, &two_cores, SHAPE(1, 32, 32));
    const tw_tensor_layout layout = {.memory = &memory};
    assert_illegal(SHAPE(32, 32), layout, "more dims than the padded shape");
    memory.strategy = TW_STRATEGY_CONTIGUOUS_1D;
    assert_illegal(SHAPE(3, 32, 32), layout, "3 shards and 2 cores");
    memory.strategy = TW_STRATEGY_GRID_2D;
    assert_illegal(SHAPE(1, 32, 64), layout, "rank 1 or 2");
    memory.shard_shape = SHAPE(32, 32);
    assert_illegal(SHAPE(2, 32, 64), layout, "has shard shape [64, 32]");
}

static void sizes_past_the_limits_are_refused(void **state) {
    (void)state;
    const tw_tensor_layout plain = {0};
    assert_illegal((tw_shape){.rank = TW_MAX_RANK + 1}, plain, "the limit is 16");
    assert_illegal(SHAPE(UINT64_C(1) << 32), plain, "above TT-NN's limit");
    assert_illegal(SHAPE(UINT32_MAX, UINT32_MAX, UINT32_MAX), plain, "2^56");
    assert_illegal(SHAPE(0, UINT32_MAX, UINT32_MAX, UINT32_MAX), plain, "2^56");
    const tw_memory_config memory = sharded(TW_ND_SHARDED, &two_cores, SHAPE(1 << 30, 1 << 30));
    assert_illegal(SHAPE(32, 32), (tw_tensor_layout){.memory = &memory}, "2^56");
}

static void a_mesh_needs_equal_pieces(void **state) {
    (void)state;
    tw_mesh mesh = {sizeof mesh, SHAPE(1, 4), SHAPE(4), {{true, 0}}, NULL};
    const tw_tensor_layout layout = {.size = sizeof layout, .mesh = &mesh};
    tw_spec *spec;
    assert_ok(tw_spec_create_split(NULL, &SHAPE(6, 32), &layout, &spec, &error));
    assert_shape(spec->geometry.shape, SHAPE(2, 32));
    assert_int_equal(spec->geometry.piece_count, 3);
    tw_spec_free(spec);
    assert_illegal(SHAPE(7, 32), layout, "pad it to 8, or split it over 1");
    mesh = (tw_mesh){sizeof mesh, SHAPE(2, 2), {0}, {{true, 1}, {true, -1}}, NULL};
    assert_illegal(SHAPE(8, 32), layout, "two axes of the mesh split dim 1");
}

static void only_fields_that_apply_tell_specs_apart(void **state) {
    (void)state;
    tw_memory_config memory = sharded(TW_INTERLEAVED, &two_cores, SHAPE(1, 2));
    memory.buffer = TW_BUFFER_DRAM;
    tw_spec *plain = make_spec(SHAPE(5, 5), (tw_tensor_layout){0});
    tw_spec *spelled =
        make_spec(SHAPE(5, 5),
                  (tw_tensor_layout){.tile = {32, 32}, .memory = &memory, .alignment = SHAPE(8)});
    memory.buffer = TW_BUFFER_L1;
    tw_spec *moved = make_spec(SHAPE(5, 5), (tw_tensor_layout){.memory = &memory});
    assert_true(tw_spec_equal(plain, spelled));
    assert_int_equal(tw_spec_hash(plain), tw_spec_hash(spelled));
    assert_false(tw_spec_equal(plain, moved));
    tw_spec_free(plain);
    tw_spec_free(spelled);
    tw_spec_free(moved);
}

static tw_status create_and_free(tw_context *context, void *user, tw_error *error) {
    tw_spec *spec = NULL;
    const tw_status status = tw_spec_create(context, &SHAPE(64, 64), user, &spec, error);
    tw_spec_free(spec);
    return status;
}

static void failed_allocations_leak_nothing(void **state) {
    (void)state;
    const tw_memory_config memory = sharded(TW_HEIGHT_SHARDED, &two_cores, SHAPE(32, 64));
    fail_each_allocation(create_and_free,
                         &(tw_tensor_layout){.size = sizeof(tw_tensor_layout), .memory = &memory});
}

/* What follows a shorter struct on its owner's stack must not be read as the later fields. */
static void a_program_of_the_first_release_can_copy_a_memory_config(void **state) {
    (void)state;
    tw_memory_config memory = sharded(TW_HEIGHT_SHARDED, &two_cores, SHAPE(32, 64));
    tw_spec *spec = make_spec(SHAPE(64, 64), (tw_tensor_layout){.memory = &memory});
    memset(&memory, 1, sizeof memory);
    memcpy(&memory, tw_spec_layout(spec)->memory, offsetof(tw_memory_config, per_core_allocation));
    tw_spec *same = make_spec(SHAPE(64, 64), (tw_tensor_layout){.memory = &memory});
    assert_true(tw_spec_equal(spec, same));

    memory.size = sizeof memory;
    memory.range_lockstep_allocation = false;
    tw_spec *per_core = make_spec(SHAPE(64, 64), (tw_tensor_layout){.memory = &memory});
    tw_spec *again = make_spec(SHAPE(64, 64), *tw_spec_layout(per_core));
    assert_true(tw_spec_layout(again)->memory->per_core_allocation);
    tw_spec_free(again);
    tw_spec_free(per_core);
    tw_spec_free(same);
    tw_spec_free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pitfall_8_a_scalar_is_one_tile),
        cmocka_unit_test(pitfall_11_a_last_shard_may_be_narrow),
        cmocka_unit_test(pitfall_12_shards_cut_the_padded_height),
        cmocka_unit_test(a_custom_alignment_is_merged_with_the_tile),
        cmocka_unit_test(nd_strategies_have_their_own_rules),
        cmocka_unit_test(sizes_past_the_limits_are_refused),
        cmocka_unit_test(a_mesh_needs_equal_pieces),
        cmocka_unit_test(only_fields_that_apply_tell_specs_apart),
        cmocka_unit_test(failed_allocations_leak_nothing),
        cmocka_unit_test(a_program_of_the_first_release_can_copy_a_memory_config),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
