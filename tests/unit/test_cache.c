/* The cache API as a C caller meets it: failed allocations, progress and cancelling. */
#include "support/scratch.h"
#include "support/testing.h"
#include "tilewright/cache.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

static const char header[] =
    "{\"a\": {\"dtype\": \"F8_E4M3\", \"shape\": [4, 8], \"data_offsets\": [0, 32]},"
    " \"a_scale_inv\": {\"dtype\": \"F32\", \"shape\": [1, 1], \"data_offsets\": [32, 36]},"
    " \"b\": {\"dtype\": \"BF16\", \"shape\": [4, 8], \"data_offsets\": [36, 100]}}";

static const char recipe[] =
    "{\"tilewright_recipe\": 1, \"values\": {\"fp8_product\": \"'float32'\"}, \"rules\": ["
    " {\"tensor\": \"a\", \"mapper\": {\"dim\": 0}, \"steps\": [{\"concat\": {\"dim\": 0,"
    "  \"groups\": 2, \"with\": [{\"tensor\": \"b\"}]}}, {\"reshape\": [2, 32]}]},"
    " {\"tensor\": \"b\", \"memory\": {\"layout\": \"width\", \"buffer\": \"dram\","
    "  \"grid\": [[0, 0, 1, 0]]}}]}";

static int make_inputs(void **state) {
    (void)state;
    enum { HEADER_BYTES = sizeof header - 1, DATA_BYTES = 100 };
    uint8_t file[8 + HEADER_BYTES + DATA_BYTES] = {HEADER_BYTES};
    memcpy(file + 8, header, HEADER_BYTES);
    memset(file + 8 + HEADER_BYTES, 0x3C, DATA_BYTES);
    scratch_clear();
    scratch_write("model.safetensors", file, sizeof file);
    scratch_write("recipe.json", recipe, strlen(recipe));
    return 0;
}

static tw_status expect_report(tw_status status, tw_cache_report *const *report, const char *part) {
    if (status == TW_OK) {
        assert_non_null(strstr(tw_cache_report_json(*report), part));
        tw_cache_report_free(*report);
    }
    return status;
}

static tw_status convert(tw_context *context, const tw_progress *progress, const char *expected,
                         tw_error *error) {
    const scratch_name path = scratch_path("recipe.json");
    const tw_convert_options options = {
        .size = sizeof options, .recipe = path.text, .mesh = {1, 2}};
    tw_cache_report *report;
    return expect_report(tw_cache_convert(context, scratch_path("model.safetensors").text,
                                          scratch_path("").text, &options, progress, &report,
                                          error),
                         &report, expected);
}

static tw_status convert_afresh(tw_context *context, void *user, tw_error *error) {
    make_inputs(user);
    return convert(context, NULL, "\"written\": 2", error);
}

static tw_status convert_again(tw_context *context, void *user, tw_error *error) {
    (void)user;
    return convert(context, NULL, "\"written\": 0", error);
}

static tw_status convert_below_a_root(tw_context *context, void *user, tw_error *error) {
    static const char including[] =
        "{\"tilewright_recipe\": 1, \"include\": \"recipe.json\", \"folder\": \"{mesh_device}\","
        " \"values\": {\"n\": 1}, \"variants\": {\"n\": [\"1\", \"2\"]},"
        " \"advise\": [{\"note\": \"a\"}, {\"warning\": \"b\"}], \"environment\": {\"N\": \"{n}\"},"
        " \"shared\": {\"p\": {\"values\": {\"x\": 0}, \"steps\": []}}, \"rules\": [{\"like\": "
        "\"p\","
        " \"match\": \"none\", \"values\": {}, \"steps\": [{\"like\": \"p\"}]}]}";
    make_inputs(user);
    const scratch_name path = scratch_write("including.json", including, strlen(including));
    const tw_convert_options options = {.size = sizeof options,
                                        .recipe = path.text,
                                        .dry_run = true,
                                        .folder_is_root = true,
                                        .mesh_device = "n300"};
    tw_cache_report *report;
    return expect_report(tw_cache_convert(context, scratch_path("model.safetensors").text,
                                          scratch_path("").text, &options, NULL, &report, error),
                         &report, "/N300\"");
}

static tw_status verify(tw_context *context, void *against, tw_error *error) {
    const tw_verify_options options = {.size = sizeof options, .against = against};
    tw_cache_report *report;
    return expect_report(
        tw_cache_verify(context, scratch_path("").text, &options, NULL, &report, error), &report,
        "\"passed\": true");
}

static tw_status verify_by_recipe(tw_context *context, void *against, tw_error *error) {
    const tw_convert_options conversion = {.size = sizeof conversion};
    const tw_verify_options options = {sizeof options, against, &conversion};
    tw_cache_report *report;
    return expect_report(
        tw_cache_verify(context, scratch_path("").text, &options, NULL, &report, error), &report,
        "\"compared\": 2");
}

static tw_status diff(tw_context *context, void *checkpoint, tw_error *error) {
    tw_cache_report *report;
    return expect_report(
        tw_cache_diff(context, checkpoint, scratch_path("").text, NULL, NULL, &report, error),
        &report, "\"state\": \"equal\"");
}

static tw_status accuracy(tw_context *context, void *checkpoint, tw_error *error) {
    tw_cache_report *report;
    return expect_report(
        tw_cache_accuracy(context, checkpoint, NULL, 0, NULL, NULL, &report, error), &report,
        "\"dtype\": \"bfloat4_b\"");
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    scratch_name checkpoint = scratch_path("model.safetensors");
    fail_each_allocation(convert_below_a_root, NULL);
    fail_each_allocation(convert_afresh, NULL);
    fail_each_allocation(convert_again, NULL);
    fail_each_allocation(verify, checkpoint.text);
    fail_each_allocation(diff, checkpoint.text);
    fail_each_allocation(accuracy, checkpoint.text);
    assert_int_equal(remove(scratch_path("tilewright-manifest.jsonl").text), 0);
    fail_each_allocation(verify, NULL);
    fail_each_allocation(verify_by_recipe, checkpoint.text);
    fail_each_allocation(convert_again, NULL);
}

typedef struct watcher {
    pthread_t caller;
    int calls_left;
    uint64_t done, total;
} watcher;

static bool watch(void *user, uint64_t done, uint64_t total) {
    watcher *w = user;
    assert_true(pthread_equal(w->caller, pthread_self()));
    assert_in_range(done, w->done, total);
    w->done = done;
    w->total = total;
    return w->calls_left-- > 0;
}

static void a_run_can_be_cancelled_at_each_report(void **state) {
    const tw_context_options options = {.size = sizeof options, .threads = 2};
    tw_context *context;
    assert_ok(tw_context_create(&options, &context, &error));
    tw_status status = TW_ERROR_CANCELLED;
    for (int calls = 0; status != TW_OK; calls++) {
        make_inputs(state);
        watcher w = {pthread_self(), calls, 0, 0};
        status = convert(context, &(tw_progress){watch, &w}, "\"written\": 2", NULL);
        assert_int_equal(status, w.calls_left < 0 ? TW_ERROR_CANCELLED : TW_OK);
        assert_true(status != TW_OK || (w.total > 0 && w.done == w.total));
        assert_ok(convert(context, NULL, "\"written\"", &error));
        assert_ok(verify(context, NULL, &error));
        assert_int_equal(scratch_clear(), 5); /* Two inputs, two files and the manifest. */
    }
    tw_context_free(context);
}

static void bad_options_are_refused(void **state) {
    (void)state;
    const scratch_name checkpoint = scratch_path("model.safetensors");
    const tw_dtype half = TW_FLOAT16;
    const struct {
        tw_convert_options options;
        const char *message;
    } cases[] = {{{.part = 3, .part_count = 2}, "no part 3 of 2"},
                 {{.mesh = {0, 2}}, "mesh 0x2"},
                 {{.dtype = &half}, "no dtype float16"},
                 {{.rounding = (tw_rounding)9}, "rounding"},
                 {{.mesh_device = "T3K", .mesh = {1, 8}}, "give neither"},
                 {{.mesh_device = "T3K"}, "no config.json"},
                 {{.recipe = "nothing"}, "tt_transformers"}};
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        tw_convert_options options = cases[i].options;
        options.size = sizeof options;
        tw_cache_report *report;
        assert_refused(tw_cache_convert(NULL, checkpoint.text, scratch_path("").text, &options,
                                        NULL, &report, &error),
                       cases[i].message);
    }
    assert_int_equal(scratch_clear(), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_allocation_may_fail, make_inputs),
        cmocka_unit_test(a_run_can_be_cancelled_at_each_report),
        cmocka_unit_test_setup(bad_options_are_refused, make_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
