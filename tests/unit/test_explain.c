/* What reports allocate, and what they do with a caller's text. The command's tests check what they
 * say. */
#include "support/testing.h"

#include "tilewright/explain.h"

#include <stdlib.h>
#include <string.h>

static const char *const texts[] = {
    ("{\"shape\": [3, 40, 70], \"memory\": {\"layout\": \"block\", \"buffer\": \"l1\", "
     "\"shard_shape\": [96, 64], \"grid\": [[0, 0, 1, 1]]}}"),
    ("TensorSpec(logical_shape=Shape([64, 32]),memory_layout=HEIGHT_SHARDED,buffer_type=L1,"
     "shard_spec=ShardSpec(grid={[(x=0,y=0) - (x=1,y=0)]},shape={32, 32}),"
     "nd_shard_spec=NdShardSpec(shard_shape=Shape([32, 32]),grid={[(x=0,y=0) - (x=1,y=0)]}))"),
    ("tensor<8x8xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, "
     "memref<8x8xbf16, #ttnn.buffer_type<dram>>, <interleaved>>>"),
    ("TensorSpec(logical_shape=Shape([64, 32]),memory_layout=HEIGHT_SHARDED,buffer_type=L1,"
     "shard_spec=ShardSpec(grid={[(x=0,y=0) - (x=1,y=0)]},shape={32, 32}),"
     "nd_shard_spec=NdShardSpec(shard_shape=Shape([32, 32]),grid={[(x=0,y=0) - (x=1,y=0)]}),"
     "created_with_nd_shard_spec=1), not MemoryConfig("),
    ("with #a = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<8x8xbf16, #dram>, "
     "<interleaved>> got tensor<8x8xbf16, #a> for tensor<8x4xbf16, #a>"),
};

static tw_status report_in_every_way(tw_context *context, void *user, tw_error *error) {
    const char *text = user;
    tw_text *reports[6] = {NULL};
    tw_spec *spec = NULL;
    tw_text *notes = NULL;
    const tw_spec_parse_options parse = {.size = sizeof parse, .notes = &notes};
    tw_status status = tw_spec_parse(context, text, strlen(text), &parse, &spec, NULL, error);
    tw_text_free(notes);
    for (int json = 0; status == TW_OK && json < 2; json++) {
        const tw_explain_options explain = {.size = sizeof explain, .json = json, .pages = true};
        const tw_suggest_options suggest = {.size = sizeof suggest, .json = json, .limit = 2};
        status =
            tw_explain_text(context, text, strlen(text), NULL, &explain, &reports[json], error);
        if (status == TW_OK) {
            status = tw_suggest(context, spec, &suggest, &reports[2 + json], error);
        }
        if (status == TW_OK) {
            status = tw_draw(context, spec, json ? TW_FORMAT_SVG : TW_FORMAT_TEXT, NULL,
                             &reports[4 + json], error);
        }
    }
    for (size_t i = 0; i < 6; i++) {
        tw_text_free(reports[i]);
    }
    tw_spec_free(spec);
    return status;
}

static void failed_allocations_leak_nothing(void **state) {
    (void)state;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        fail_each_allocation(report_in_every_way, (void *)texts[i]);
    }
}

static void assert_lacks(tw_text *text, const char *forbidden, const char *escaped) {
    assert_null(strstr(tw_text_data(text), forbidden));
    assert_non_null(strstr(tw_text_data(text), escaped));
    tw_text_free(text);
}

static void a_chips_name_stays_text(void **state) {
    (void)state;
    tw_chip chip = {.size = sizeof chip};
    assert_ok(tw_chip_from_name("n150", &chip, &error));
    chip.name = "<b>\033[2J\nlab";
    tw_spec *spec = make_spec(SHAPE(64, 64), (tw_tensor_layout){0});
    const tw_explain_options explain = {.size = sizeof explain, .chip = &chip};
    const tw_suggest_options suggest = {.size = sizeof suggest, .chip = &chip};
    tw_text *text;
    assert_ok(tw_explain(NULL, spec, &explain, &text, &error));
    assert_lacks(text, "\033", "[2J");
    assert_ok(tw_draw(NULL, spec, TW_FORMAT_SVG, &explain, &text, &error));
    assert_lacks(text, "<b>", "&lt;b&gt;");
    assert_ok(tw_suggest(NULL, spec, &suggest, &text, &error));
    assert_lacks(text, "\nlab", "lab");
    tw_spec_free(spec);
}

static void *allocate_and_count(void *user, size_t bytes) {
    *(size_t *)user += bytes;
    return malloc(bytes);
}

static void release(void *user, void *memory) {
    (void)user;
    free(memory);
}

static size_t bytes_allocated_to_explain(tw_shape shape) {
    size_t allocated = 0;
    const tw_context_options options = {.size = sizeof options,
                                        .allocator = {allocate_and_count, release, &allocated}};
    tw_context *context;
    tw_text *text;
    tw_spec *spec = make_spec(shape, (tw_tensor_layout){0});
    assert_ok(tw_context_create(&options, &context, &error));
    assert_ok(tw_explain(context, spec, NULL, &text, &error));
    tw_text_free(text);
    tw_spec_free(spec);
    tw_context_free(context);
    return allocated;
}

static void memory_does_not_grow_with_the_tensor(void **state) {
    (void)state;
    const size_t for_2_mib = bytes_allocated_to_explain(SHAPE(1024, 1024));
    const size_t for_100_gib = bytes_allocated_to_explain(SHAPE(50, 32768, 32768));
    assert_in_range(for_100_gib, 1, 2 * for_2_mib);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failed_allocations_leak_nothing),
        cmocka_unit_test(a_chips_name_stays_text),
        cmocka_unit_test(memory_does_not_grow_with_the_tensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
