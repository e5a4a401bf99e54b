/* Building, converting and checking a type. */
#include "mlir_texts.h"

static void assert_builds(tw_mlir_request request, const char *part) {
    tw_mlir_type *type;
    request.size = sizeof request;
    assert_ok(tw_mlir_build(NULL, &request, NULL, &type, &error));
    assert_contains(tw_mlir_query(type)->text, part);
    tw_mlir_type_free(type);
}

static void assert_unbuildable(tw_mlir_request request, const char *message) {
    tw_mlir_type *type;
    request.size = sizeof request;
    assert_refused(tw_mlir_build(NULL, &request, NULL, &type, &error), message);
}

#define REQUEST(...) ((tw_mlir_request){.shape = __VA_ARGS__})
#define IN_L1(kind, ...) .buffer = TW_BUFFER_L1, .memory_layout = (kind), .grid = SHAPE(__VA_ARGS__)
#define ROWS .layout = TW_LAYOUT_ROW_MAJOR

static void building_follows_the_compiler(void **state) {
    (void)state;
    assert_builds(REQUEST(SHAPE(2, 50, 100), IN_L1(TW_BLOCK_SHARDED, 2, 2)), BATCH_IN_BLOCKS);
    assert_builds(REQUEST(SHAPE(1, 1, 49, 1024), .grid = SHAPE(8, 8)),
                  "(d0 * 64 + d1 * 64 + d2, d3), <1x1>, memref<2x32x" TILE ", " DRAM
                  ">, <interleaved>>>");
    assert_builds(REQUEST(SHAPE(1, 1, 12544, 64), IN_L1(TW_HEIGHT_SHARDED, 49, 1)),
                  "memref<8x2x" TILE ", " L1 ">, <height_sharded>, core_ranges = <[" RANGE(
                      "(0,0), (7,5)") ", " RANGE("(0,6), (0,6)"));
    assert_builds(REQUEST(SHAPE(32, 2049), ROWS, IN_L1(TW_INTERLEAVED, 8, 8)),
                  "memref<1x1025xbf16");
    assert_builds(REQUEST(SHAPE(32, 384), .memory_layout = TW_WIDTH_SHARDED, .grid = SHAPE(1, 12)),
                  CORES("(0,0), (11,0)"));
    assert_builds(REQUEST({0}, ROWS, .dtype = "i64", .buffer = TW_BUFFER_SYSTEM_MEMORY),
                  "tensor<i64, " LAYOUT "() -> (0, 0), <1x1>, memref<1x1xi64, " HOST ">>>");
    assert_builds(REQUEST(SHAPE(40), .dtype = "bfloat8_b"),
                  "tensor<40x!ttcore.tile<32x32, bfp_bf8>, " LAYOUT
                  "(d0) -> (0, d0), <1x1>, memref<1x2x");
    assert_builds(REQUEST(SHAPE(8, 8), .tile = {16, 16, false}),
                  "memref<2x2x!ttcore.tile<16x16, bf16>");
    assert_builds(REQUEST(SHAPE(3, 0, 64), ROWS),
                  "(d0, d1, d2) -> (d1, d2), <1x1>, memref<0x64xbf16");
    const tw_mlir_interval halves[] = {{0, 1}, {1, 3}}, middle[] = {{1, -1}};
    assert_builds(REQUEST(SHAPE(2, 3, 4), ROWS, .collapse = halves, .collapse_count = 2),
                  "(d0, d1 * 4 + d2), <1x1>, memref<2x12xbf16");
    assert_builds(REQUEST(SHAPE(2, 3, 4, 5), ROWS, IN_L1(TW_INTERLEAVED, 1, 1, 2),
                          .collapse = middle, .collapse_count = 1),
                  "(d0, d1 * 4 + d2, d3), <1x1x2>, memref<1x1x60xbf16");

    assert_unbuildable(REQUEST(SHAPE(2, 3, 4, 5), .collapse = middle, .collapse_count = 1),
                       "d3 appears 0 times");
    assert_unbuildable(REQUEST(SHAPE(64, 64), IN_L1(TW_BLOCK_SHARDED, 9, 2)),
                       "does not fit the worker grid");
    assert_unbuildable(REQUEST(SHAPE(64, 64), IN_L1(TW_HEIGHT_SHARDED, 2, 2)),
                       "give Nx1 for height");
    assert_unbuildable(REQUEST(SHAPE(64, 64), IN_L1(TW_INTERLEAVED, 0, 2)), "has no cores");
    assert_unbuildable(
        REQUEST(SHAPE(64, 64), .memory_layout = TW_WIDTH_SHARDED, .grid = SHAPE(1, 13)),
        "13 DRAM banks");
    assert_unbuildable(REQUEST(SHAPE(64, 64), ROWS, .dtype = "bfp_bf8"), "needs the tile layout");
    assert_unbuildable(REQUEST(SHAPE(64, 64), .dtype = "quad"), "no data type \"quad\"");
}

/* It was once modelled as block sharded: 1x4 tiles a core, four times too much. */
static void l1_interleaved_deals_its_tiles_over_all_cores(void **state) {
    (void)state;
    const tw_mlir_request request = {sizeof request, SHAPE(1, 1024), IN_L1(TW_INTERLEAVED, 8, 8)};
    tw_mlir_type *type;
    assert_ok(tw_mlir_build(NULL, &request, NULL, &type, &error));
    assert_shape(tw_mlir_query(type)->shard_shape, SHAPE(1, 1));
    assert_int_equal(tw_mlir_query(type)->shard_bytes, 2048);
    tw_mlir_type_free(type);
}

static void changing_a_property_derives_the_rest(void **state) {
    (void)state;
    tw_mlir_type *type =
        parse(BATCH "<2x2>, mesh = <\"m\">, memref<2x2x" TILE ", " L1
                    ">, <block_sharded>, core_ranges = " CORES("(4,4), (5,5)") ">>");
    tw_mlir_request same = {.size = sizeof same};
    assert_ok(tw_mlir_request_from_type(type, &same, &error));
    assert_builds(same, tw_mlir_query(type)->text);
    tw_mlir_request changed = same;
    changed.layout = TW_LAYOUT_ROW_MAJOR;
    assert_builds(changed, "(d0 * 50 + d1, d2), <2x2>, mesh = <\"m\">, memref<50x50xbf16");
    assert_builds(changed, CORES("(4,4), (5,5)"));
    changed = same;
    changed.grid = SHAPE(4, 1);
    assert_builds(changed, "memref<1x4x" TILE ", " L1
                           ">, <block_sharded>, core_ranges = " CORES("(0,0), (0,3)"));
    changed = same;
    changed.buffer = TW_BUFFER_SYSTEM_MEMORY;
    changed.dtype = "f32";
    assert_builds(changed, "tensor<2x50x100xf32, ");
    assert_builds(changed,
                  "<1x1>, mesh = <\"m\">, memref<4x4x!ttcore.tile<32x32, f32>, " HOST ">>>");
    tw_mlir_type_free(type);
}

static void assert_has_no_spec(const char *text, const char *message) {
    tw_mlir_type *type = parse(text);
    tw_spec *spec;
    assert_refused(tw_mlir_to_spec(NULL, type, NULL, &spec, NULL, &error), message);
    tw_mlir_type_free(type);
}

static void some_types_have_no_spec(void **state) {
    (void)state;
    assert_has_no_spec(SQUARE("<1x1>, memref<64x64xf16, <dram>>"), "no dtype for f16");
    assert_has_no_spec(BLOCKS("<2x2>", ", true"), "ignorePhysicalLayout");
    assert_has_no_spec(BLOCKS("<1x1>", ""), "shards");
    assert_has_no_spec(BLOCKS("<2x2, (d0, d1) -> (0, d0 - 1, d1 floordiv 0)>", ""), "to no core");
    assert_has_no_spec(SQUARE("<1x1>, memref<1x64x64xf32, <l1>>, <width_sharded>"),
                       "rank 2, not 3");
    assert_has_no_spec(PLAIN "<1x1>, memref<f32, <l1>>>", "has no shape");
}

static void a_spec_says_what_it_loses(void **state) {
    (void)state;
    tw_mlir_type *type = parse("tensor<2x3x4xf32, " LAYOUT
                               "(d0, d1, d2) -> (d0, d1 * 4 + d2), <2x2>, mesh = <\"m\">, "
                               "memref<1x6xi64, <l1>>, <single_bank>>>");
    tw_spec *spec;
    tw_text *losses;
    assert_ok(tw_mlir_to_spec(NULL, type, NULL, &spec, &losses, &error));
    assert_int_equal(tw_spec_layout(spec)->dtype, TW_INT32);
    const char *parts[] = {"the map",    "element type", "width of i64",
                           "mesh \"m\"", "single_bank",  "2x2 grid"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        assert_contains(tw_text_data(losses), parts[i]);
    }
    tw_text_free(losses);
    tw_spec_free(spec);
    tw_mlir_type_free(type);
}

static tw_spec *random_spec(uint64_t *seed) {
    const uint32_t left = (uint32_t)random_below(seed, 2);
    const tw_core_range cores = {left, 0, left + (uint32_t)random_below(seed, 3),
                                 (uint32_t)random_below(seed, 3)};
    const tw_memory_config memory = {
        .size = sizeof memory,
        .layout = (tw_memory_layout)random_below(seed, 5),
        .buffer = (tw_buffer_type)random_below(seed, 3),
        .grid = &cores,
        .grid_count = 1,
        .shard_shape = SHAPE(32 * (1 + random_below(seed, 3)), 32 * (1 + random_below(seed, 3))),
        .orientation = random_below(seed, 4) == 0,
        .mode = random_below(seed, 8) == 0,
        .strategy = (tw_shard_strategy)random_below(seed, 3)};
    const tw_tensor_layout layout = {.size = sizeof layout,
                                     .dtype = (tw_dtype)random_below(seed, TW_INT8 + 1),
                                     .layout = (tw_layout)random_below(seed, 2),
                                     .tile = {32, 32, random_below(seed, 8) == 0},
                                     .alignment = {random_below(seed, 8) == 0, {64}},
                                     .memory = &memory};
    const tw_shape shape = SHAPE(1 + random_below(seed, 2), 1 + random_below(seed, 96),
                                 32 * (1 + random_below(seed, 3)));
    tw_spec *spec = NULL;
    tw_spec_create(NULL, &shape, &layout, &spec, NULL);
    return spec;
}

static void a_round_trip_changes_a_spec_exactly_when_losses_are_named(void **state) {
    (void)state;
    uint64_t seed = 5;
    int kept = 0, changed = 0;
    for (int i = 0; i < 5000; i++) {
        tw_spec *spec = random_spec(&seed), *back = NULL;
        if (!spec) {
            continue;
        }
        tw_mlir_type *built;
        tw_text *losses;
        assert_ok(tw_mlir_from_spec(NULL, spec, NULL, &built, &losses, &error));
        tw_mlir_type *type = parse(tw_mlir_query(built)->text);
        const bool same = tw_mlir_to_spec(NULL, type, NULL, &back, NULL, NULL) == TW_OK &&
                          tw_spec_equal(spec, back);
        if (same != (tw_text_length(losses) == 0)) {
            fail_msg("case %d: %s loses \"%s\"", i, tw_mlir_query(type)->text,
                     tw_text_data(losses));
        }
        kept += same;
        changed += !same;
        tw_spec_free(spec);
        tw_spec_free(back);
        tw_text_free(losses);
        tw_mlir_type_free(type);
        tw_mlir_type_free(built);
    }
    assert_true(kept > 300 && changed > 300);
}

/* The rules of all its findings, as "[V1][memref]". */
static void assert_breaks(const char *text, uint32_t generation, const char *expected) {
    const tw_mlir_options options = {.size = sizeof options, .generation = generation};
    tw_mlir_type *type = parse(text);
    tw_text *findings;
    char rules[128] = "";
    assert_ok(tw_mlir_check(NULL, type, &options, &findings, &error));
    for (const char *end = tw_text_data(findings); (end = strchr(end, '\n')); end++) {
        const char *start = end;
        while (*start != '[') {
            start--;
        }
        strncat(rules, start, (size_t)(end - start));
    }
    if (strcmp(rules, expected) != 0) {
        fail_msg("%s gives \"%s\", not %s", text, tw_text_data(findings), expected);
    }
    tw_text_free(findings);
    tw_mlir_type_free(type);
}

static void each_rule_holds_from_its_own_generation(void **state) {
    (void)state;
    const char *spread = SQUARE("<2x2>, memref<1x1x" TILE ", <dram>>, <interleaved>");
    assert_breaks(spread, 0, "");
    assert_breaks(spread, 4, "[V1]");
    assert_breaks(SQUARE("<1x1>, memref<64x64xbf16, <dram>>"), 1, "");
    assert_breaks(SQUARE("<1x1>, memref<2x2x" TILE ", <dram>>"), 0, "[V2]");
    assert_breaks(SQUARE("<1x1>, memref<2x2x" TILE ", <system_memory>>, <interleaved>"), 0, "[V2]");
    assert_breaks(SQUARE("<1x1>, memref<64x64xbf16, <dram>>, <block_sharded>"), 5, "[V3]");
    assert_breaks(SQUARE("<1x1>, memref<64x64xbf16, <dram>>, <width_sharded>"), 5, "[V3]");
    assert_breaks(SQUARE("<1x1>, memref<64x64xbf16, <dram>>, <width_sharded>, core_ranges = " CORES(
                      "(0,0), (0,0)")),
                  0, "");
    assert_breaks(BLOCKS("<2x2>", ""), 0, "");
    assert_breaks(BLOCKS("<2x2>", ""), 6, "[V4]");
    assert_breaks(BLOCKS("<1x1>", ", ignorePhysicalLayout = true"), 6, "");
    assert_breaks(SQUARE("<2x2>, memref<1x1x" TILE
                         ", <l1>>, <interleaved>, core_ranges = " CORES("(0,0), (1,1)")),
                  0, "[V5]");
    assert_breaks(BLOCKS("<2x2>", ", core_ranges = " CORES("(1,1), (0,0)")), 0, "[V6]");
    assert_breaks(
        STRIP("<12x1>", ", core_ranges = <[" RANGE("(0,0), (7,0)") ", " RANGE("(7,0), (7,3)") "]>"),
        0, "[V6]");
    assert_breaks(BATCH_IN_BLOCKS, 3, "[generation]");
    assert_breaks(CONFIG L1 ", <interleaved>, " SHARD_SPEC ">>", 0, "[shard-spec]");
    assert_breaks(CONFIG L1 ", <width_sharded>, " SHARD_SPEC ">, ndShardSpec = <" ND_SHARD ">", 0,
                  "[shard-spec]");
    assert_breaks(CONFIG DRAM ", <block_sharded>, " SHARD_SPEC ">>", 0, "[V3]");
}

#define ROW(dialect)                                                                               \
    "tensor<1x1024xbf16, " PLAIN "<8x8>, memref<1x4x!" dialect                                     \
    ".tile<32x32, bf16>, <l1>>, <interleaved>>>"
#define UNPADDED(dialect)                                                                          \
    "tensor<32x12x100xf32, " LAYOUT                                                                \
    "(d0, d1, d2) -> (d0 * 12 + d1, d2), <1x1>, memref<12x4x!" dialect                             \
    ".tile<32x32, f32>, <dram>>, <interleaved>>>"

static void a_memref_must_follow_from_its_tensor_and_fit(void **state) {
    (void)state;
    assert_breaks(ROW("tt"), 0, "");
    assert_breaks(ROW("ttcore"), 0, "[memref]");
    assert_breaks(UNPADDED("tt"), 0, "");
    assert_breaks(UNPADDED("ttcore"), 0, "[memref]");
    assert_breaks(STRIP("<6x2>", ", exactGrid = true"), 0, "");
    assert_breaks(STRIP("<6x2>", ""), 0, "[memref]");
    assert_breaks("tensor<64xf32, " PLAIN "<1x1>, memref<1x64xf32, " HOST ">>>", 0, "[memref]");
    /* An N150's L1 holds 732 such tiles. */
    assert_breaks("tensor<32x23424xbf16, " PLAIN "<1x1>, memref<1x732x" TILE
                  ", <l1>>, <width_sharded>>>",
                  0, "");
    assert_breaks("tensor<32x23456xbf16, " PLAIN "<1x1>, memref<1x733x" TILE
                  ", <l1>>, <width_sharded>>>",
                  0, "[l1]");
    assert_breaks("tensor<32x23456xbf16, " PLAIN "<1x1>, memref<1x733x" TILE
                  ", <l1>>, <interleaved>>>",
                  0, "");
    assert_breaks("tensor<1x800000xbf16, " PLAIN
                  "<8x8>, memref<1x12500xbf16, <l1>>, <interleaved>>>",
                  0, "[l1]");
}

static tw_status use_one_type(tw_context *context, void *user, tw_error *error) {
    const char *text = user;
    tw_mlir_type *types[3] = {0};
    tw_text *texts[4] = {0};
    tw_spec *spec = NULL;
    tw_mlir_request request = {.size = sizeof request};
    tw_status status = tw_mlir_parse(context, text, strlen(text), &types[0], error);
    status = status ? status : tw_mlir_print(context, types[0], NULL, &texts[0], error);
    status = status ? status : tw_mlir_check(context, types[0], NULL, &texts[1], error);
    status = status ? status : tw_mlir_request_from_type(types[0], &request, error);
    status = status ? status : tw_mlir_build(context, &request, NULL, &types[1], error);
    status = status ? status : tw_mlir_to_spec(context, types[0], NULL, &spec, &texts[2], error);
    status = status ? status : tw_mlir_from_spec(context, spec, NULL, &types[2], &texts[3], error);
    for (size_t i = 0; i < 4; i++) {
        tw_text_free(texts[i]);
        tw_mlir_type_free(i < 3 ? types[i] : NULL);
    }
    tw_spec_free(spec);
    return status;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(use_one_type,
                         "#l1 = " L1 "\ntensor<64x64xf32, " PLAIN
                         "<2x2>, memref<4x4x!ttcore.tile<16x16, bf16>, #l1>, <block_sharded>>>");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(building_follows_the_compiler),
        cmocka_unit_test(l1_interleaved_deals_its_tiles_over_all_cores),
        cmocka_unit_test(changing_a_property_derives_the_rest),
        cmocka_unit_test(some_types_have_no_spec),
        cmocka_unit_test(a_spec_says_what_it_loses),
        cmocka_unit_test(a_round_trip_changes_a_spec_exactly_when_losses_are_named),
        cmocka_unit_test(each_rule_holds_from_its_own_generation),
        cmocka_unit_test(a_memref_must_follow_from_its_tensor_and_fit),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
