/* Parsing, querying and printing a type. */
#include "mlir_texts.h"

static void assert_reads_as(const char *text, const char *expected) {
    tw_mlir_type *type = parse(text);
    assert_string_equal(tw_mlir_query(type)->text, expected);
    tw_mlir_type_free(type);
}

static void assert_malformed(const char *text, const char *message) {
    tw_mlir_type *type;
    assert_refused(tw_mlir_parse(NULL, text, strlen(text), &type, &error), message);
}

static void queries_of_tiles(void **state) {
    (void)state;
    tw_mlir_type *type = parse(BATCH_IN_BLOCKS);
    const tw_mlir_info *info = tw_mlir_query(type);
    assert_string_equal(info->dtype, "bfloat16");
    assert_string_equal(info->element_type, TILE);
    assert_string_equal(info->scalar_element_type, "bf16");
    assert_int_equal(info->layout, TW_LAYOUT_TILE);
    assert_shape(info->shard_shape, SHAPE(2, 2));
    assert_shape(info->scalar_shard_shape, SHAPE(64, 64));
    assert_shape(info->tiled_shape, SHAPE(4, 4));
    assert_int_equal(info->element_bytes, 2048);
    assert_int_equal(info->shard_bytes, 8192);
    assert_true(info->in_l1 && info->on_device && info->sharded);
    tw_mlir_type_free(type);
}

static void queries_of_scalars(void **state) {
    (void)state;
    tw_mlir_type *type = parse(PLAIN "<1x1>, memref<128x128xi32, #ttnn.buffer_type<trace>>>");
    const tw_mlir_info *info = tw_mlir_query(type);
    assert_string_equal(info->dtype, "int32");
    assert_string_equal(info->element_type, "i32");
    assert_int_equal(info->layout, TW_LAYOUT_ROW_MAJOR);
    assert_shape(info->shard_shape, SHAPE(128, 128));
    assert_shape(info->scalar_shard_shape, SHAPE(128, 128));
    assert_false(info->has_shape || info->on_device);
    tw_mlir_type_free(type);
    type = parse("tensor<2x50x100xf32, " LAYOUT
                 "(d0, d1, d2) -> (d0 * 50 + d1, d2), <1x1>, memref<100x100xf32, " HOST ">>>");
    assert_shape(tw_mlir_query(type)->strides, SHAPE(5000, 100, 1));
    tw_mlir_type_free(type);
}

static void element_types(void **state) {
    (void)state;
    static const struct {
        const char *element, *dtype, *scalar;
        uint64_t bytes;
    } cases[] = {{"!ttcore.tile<32x32, f32>", "float32", "f32", 4096},
                 {"!ttcore.tile<32x32, u16>", "uint16", "ui16", 2048},
                 {"!ttcore.tile<32x32, f16>", "f16", "bf16", 2048},
                 {"!ttcore.tile<32x32, i1>", "i1", "i1", 1024},
                 {"!tt.tile<32x32, bfp_bf4>", "bfloat4_b", "!tt.tile<32x32, bfp_bf4>", 576},
                 {"!tt.tile<16x32, bfp_bf8>", "bfloat8_b", "!tt.tile<16x32, bfp_bf8>", 544},
                 {"!tt.tile<32x32, bfp_f2>", "bfp_f2", "!tt.tile<32x32, bfp_f2>", 320},
                 {"f64", "float32", "f64", 8},
                 {"i64", "int32", "i64", 8},
                 {"index", "uint32", "index", 8},
                 {"si8", "uint8", "si8", 1},
                 {"i1", "i1", "i1", 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[256];
        snprintf(text, sizeof text, PLAIN "<1x1>, memref<1x1x%s, " HOST ">>", cases[i].element);
        tw_mlir_type *type = parse(text);
        assert_string_equal(tw_mlir_query(type)->dtype, cases[i].dtype);
        assert_string_equal(tw_mlir_query(type)->scalar_element_type, cases[i].scalar);
        assert_int_equal(tw_mlir_query(type)->element_bytes, cases[i].bytes);
        tw_mlir_type_free(type);
    }
}

static void assert_prints(const char *text, uint32_t generation, const char *expected) {
    const tw_mlir_options options = {.size = sizeof options, .generation = generation};
    tw_mlir_type *type = parse(text);
    tw_text *printed;
    assert_ok(tw_mlir_print(NULL, type, &options, &printed, &error));
    assert_string_equal(tw_text_data(printed), expected);
    tw_text_free(printed);
    tw_mlir_type_free(type);
}

static void each_form_has_its_generations_and_prints_as_written(void **state) {
    (void)state;
    static const struct {
        uint32_t first, last;
        const char *text;
    } cases[] = {
        {1, 1, SQUARE("<1x1>, memref<2x2x!tt.tile<32x32, bf16>, " DRAM ">, interleaved")},
        {2, 3, SQUARE("<1x1>, memref<64x64xbf16, " L1 ">, <single_bank>")},
        {2, 3, SQUARE("<1x1>, mesh = <\"m\", [2(0, 1), 4]>, memref<64x64xbf16, " HOST ">")},
        {2, 6, SQUARE("<1x1>, mesh = <\"a>b, \\\"c\">, memref<64x64xbf16, " HOST ">")},
        {3, 3, BLOCKS("<2x2>", ", true")},
        {3, 4, BLOCKS("<2x2, (d0, d1) -> (0, d0 + 1, d1)>", "")},
        {4, 5, BLOCKS("<2x2>", ", exactGrid = true, ignorePhysicalLayout = true")},
        {4, 6, SQUARE("<2x2>, memref<1x1x" TILE ", " L1 ">, <nd_sharded>")},
        {5, 5,
         BLOCKS("<2x2, virt_to_physical_map = (d0, d1) -> (0, d0, d1), physical_to_virt_map = (d0, "
                "d1, d2) -> (d1, d2)>",
                "")},
        {6, 6, BATCH_IN_BLOCKS},
        {1, 6, "tensor<f32, " LAYOUT "() -> (0, 0), <1x1>, memref<1x1xf32, " HOST ">>>"},
        {1, 6,
         "tensor<4x!quant.uniform<i8:f32, 1.0e-01>, " LAYOUT
         "(d0) -> (0, d0), <1x1>, memref<1x4xi8, " HOST ">>>"},
        {2, 6,
         LAYOUT "(d0, d1, d2) -> (d0, d1, d2), <2x2x2>, memref<1x1x1xf32, " L1 ">, <interleaved>>"},
        {1, 6,
         LAYOUT "(d0, d1) -> (-(d0 + 1) ceildiv 2 - (d1 - 3), d0 mod 4 * d1 * -2 + -d1), <1x1>, "
                "memref<f32, " HOST ">>"},
        {4, 6,
         "#ttnn.ttnn_nd_layout<<1x2>, memref<1x1x1x" TILE ", " L1
         ">, <block_sharded>, <col_major>, <grid_2d>>"},
        {1, 1, CONFIG "<interleaved>, " DRAM ", <<4x3>>>"},
        {2, 2, CONFIG DRAM ", <<4x3>>, <interleaved>>"},
        {2, 6, CONFIG HOST ">"},
        {2, 3, CONFIG L1 ", <height_sharded>, " SHARD_SPEC ", <logical>, <64x128>>>"},
        {3, 6, CONFIG L1 ", <height_sharded>, " SHARD_SPEC ">>"},
        {4, 6, CONFIG L1 ", <nd_sharded>, ndShardSpec = <" ND_SHARD ">"},
        {2, 3, SHARD_SPEC ", <physical>>"},
        {4, 6, "#ttnn.nd_shard_spec<" ND_SHARD}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        tw_mlir_type *type = parse(cases[i].text);
        assert_int_equal(tw_mlir_query(type)->first_generation, cases[i].first);
        assert_int_equal(tw_mlir_query(type)->last_generation, cases[i].last);
        tw_mlir_type_free(type);
        assert_prints(cases[i].text, cases[i].last, cases[i].text);
    }
}

static void aliases_and_spacing_change_nothing(void **state) {
    (void)state;
    assert_reads_as(
        "\xEF\xBB\xBF#dram = " L1 " // the name misleads\r\n"
        "#map = affine_map<(i, j, k) -> (2 * i * 32 + j * 1, k)>\r\n"
        "!tile = " TILE "\r\n#range = " RANGE(
            "( 0 , 0 ),(1,1)") "\r\n"
                               "tensor < 2 x 50\xC2\xA0x100 x bf16,#first>\r\n#first = #layout\r\n"
                               "#layout = " LAYOUT
                               "#map,\r\n\t#ttcore.grid<2x2>,memref<2x2x!tile,#dram>,"
                               "#ttnn.tensor_memory_layout<block_sharded>,core_ranges=#ttnn.core_"
                               "range_set<[#range]>,"
                               "ignorePhysicalLayout = false >",
        BATCH_IN_BLOCKS);
    assert_reads_as("#l1 = " L1 "\n#config = " CONFIG "#l1, <interleaved>>",
                    CONFIG L1 ", <interleaved>>");
    assert_reads_as(CONFIG "<l1>, <nd_sharded>, #ttnn.nd_shard_spec<" ND_SHARD ">",
                    CONFIG L1 ", <nd_sharded>, ndShardSpec = <" ND_SHARD ">");
    assert_reads_as(PLAIN "<1x1>, mesh = #ttcore.tensor_mesh<\"\x1B\xC3\xA9\">, memref<f32, <l1>>>",
                    PLAIN "<1x1>, mesh = <\"\\1B\\C3\\A9\">, memref<f32, " L1 ">>");
}

static void syntax_errors_say_where_and_what(void **state) {
    (void)state;
    assert_malformed("", "1:1: expected a tensor<...>");
    assert_malformed("tensor<4xf32>", "1:1: expected a tensor type with a #ttnn.ttnn_layout");
    assert_malformed("tensor<4xf32, #nowhere>", "1:15: the alias #nowhere is not defined");
    assert_malformed("tensor<?xf32, " PLAIN ">>",
                     "1:8: expected a number, as a layout needs a static");
    assert_malformed(PLAIN "<1x1>,\r\n  memref<2x2x!tt.tile<32x32xf32>, <l1>>>",
                     "2:28: expected ',', found 'xf32'");
    assert_malformed(PLAIN "<1x1>,\nmemref<f32, <sram>>>", "2:14: expected dram, l1, l1_small");
    assert_malformed(LAYOUT "(d0) -> (d1)", "1:28: expected one of the map's dims");
    assert_malformed(PLAIN "<1x1>, mesh = <\"open\\\"", "expected the closing quote");
    assert_malformed(CONFIG "<l1>>\n , <interleaved>>",
                     "2:2: expected the end of the text, found ','");
    assert_malformed("from " CONFIG "<l1>> to " CONFIG "<dram>>", "more than one type");
    assert_malformed("tensor<99999999999999999999xf32, " PLAIN ">>", "past the limit");
    assert_malformed("tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32, " PLAIN ">>",
                     "rank is past the limit of 16");
    assert_malformed("#a = #b\n#b = #a\ntensor<4xf32, #a>",
                     "3:15: the alias #a is part of a cycle");
    for (size_t length = 0; length < strlen(BATCH_IN_BLOCKS); length++) {
        tw_mlir_type *type;
        assert_refused(tw_mlir_parse(NULL, BATCH_IN_BLOCKS, length, &type, &error), "expected");
    }
}

#define TWELVE_CORES ", core_ranges = <[" RANGE("(0,0), (7,0)") ", " RANGE("(0,1), (3,1)") "]>"
#define WRAPPED "(d0, d1) -> (0, d0 floordiv 8, d0 mod 8)"

static void printing_moves_cores_between_generations(void **state) {
    (void)state;
    const char *listed = STRIP("<12x1>", TWELVE_CORES);
    const char *mapped = STRIP("<12x1, " WRAPPED ">", "");
    const char *named = STRIP("<12x1, virt_to_physical_map = " WRAPPED
                              ", physical_to_virt_map = (d0, d1, d2) -> (d1 * 8 + d2, 0)>",
                              "");
    const char *forms[] = {listed, mapped, named};
    for (size_t i = 0; i < 3; i++) {
        assert_prints(forms[i], 0, listed);
        assert_prints(forms[i], 4, mapped);
        assert_prints(forms[i], 5, named);
    }
    assert_prints(STRIP("<12x1>", ""), 0, listed);
    assert_prints(STRIP("<6x2>", ", exactGrid = true"), 6,
                  STRIP("<12x1>", ", core_ranges = " CORES("(0,0), (1,5)")));
    assert_prints(
        BLOCKS("<2x2>", ", core_ranges = " CORES("(3,1), (4,2)")), 1,
        SQUARE("<2x2, (d0, d1) -> (0, d0 + 1, d1 + 3)>, memref<1x1x!tt.tile<32x32, bf16>, " L1
               ">, block_sharded"));
    assert_prints(CONFIG "<interleaved>, <dram>, <<4x3>>>", 0, CONFIG DRAM ", <interleaved>>");
}

static void assert_unprintable(const char *text, uint32_t generation, const char *message) {
    const tw_mlir_options options = {.size = sizeof options, .generation = generation};
    tw_mlir_type *type = parse(text);
    tw_text *printed;
    assert_refused(tw_mlir_print(NULL, type, &options, &printed, &error), message);
    tw_mlir_type_free(type);
}

static void printing_drops_nothing_silently(void **state) {
    (void)state;
    assert_unprintable(BLOCKS("<2x2>", ", true"), 2, "g2 has no ignorePhysicalLayout");
    assert_unprintable(SQUARE("<1x1>, memref<f32, <l1>>, single_bank"), 6, "g6 has no single_bank");
    assert_unprintable(
        STRIP("<2x1>", ", core_ranges = <[" RANGE("(0,0), (0,0)") ", " RANGE("(5,5), (5,5)") "]>"),
        5, "cannot give this layout's cores");
    assert_unprintable(BATCH_IN_BLOCKS, 7, "no generation 7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queries_of_tiles),
        cmocka_unit_test(queries_of_scalars),
        cmocka_unit_test(element_types),
        cmocka_unit_test(each_form_has_its_generations_and_prints_as_written),
        cmocka_unit_test(aliases_and_spacing_change_nothing),
        cmocka_unit_test(syntax_errors_say_where_and_what),
        cmocka_unit_test(printing_moves_cores_between_generations),
        cmocka_unit_test(printing_drops_nothing_silently),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
