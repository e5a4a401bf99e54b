/* A model's config.json, read as Python reads it and written back. Each expected text has the
 * values that Python's json module gives for the input. */
#include "io/json_reader.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

static tw_status load(tw_context *context, const char *text, json_t **config, tw_error *error) {
    const scratch_name path = scratch_write("config.json", text, strlen(text));
    return twi_json_load_config(twi_allocator(context), path.text, config, error);
}

static void expect_rewritten(const char *given, const char *expected) {
    json_t *config;
    assert_ok(load(NULL, given, &config, &error));
    tw_text text = twi_text_begin(twi_allocator(NULL));
    twi_json_put_config(&text, config);
    assert_string_equal(tw_text_data(&text), expected);
    twi_text_discard(&text);
    json_decref(config);
}

static void expect_member(const char *given, const char *expected) {
    char input[200], output[200];
    snprintf(input, sizeof input, "{\"k\":%s}", given);
    snprintf(output, sizeof output, "{\n  \"k\": %s\n}\n", expected);
    expect_rewritten(input, output);
}

static void keys_keep_their_order_and_the_last_value_wins(void **state) {
    (void)state;
    expect_rewritten("{\"z\": 1, \"a\": [true, null, {}, []], \"z\": {\"b\\u0000\": false}}",
                     "{\n  \"z\": {\n    \"b\\u0000\": false\n  },\n"
                     "  \"a\": [\n    true,\n    null,\n    {},\n    []\n  ]\n}\n");
}

static void values_survive(void **state) {
    (void)state;
    static const char *const unchanged[] = {"Infinity",
                                            "-Infinity",
                                            "NaN",
                                            "\"Infinity\"",
                                            "\"inf\"",
                                            "1.5e999",
                                            "9223372036854775807",
                                            "9223372036854775808",
                                            "-9223372036854775808",
                                            "-9223372036854775809",
                                            "1000000000000000019884624838656",
                                            "1.0",
                                            "-0.0",
                                            "1e-05",
                                            "0.30000000000000004",
                                            "\"a\\u0000b\"",
                                            "\"\\u0001NaN\"",
                                            "\"\\\\u0000\"",
                                            "\"\\ud800\"",
                                            "\"\\uDC00\\uD800 \\\"\""};
    for (size_t i = 0; i < sizeof unchanged / sizeof *unchanged; i++) {
        expect_member(unchanged[i], unchanged[i]);
    }
    expect_member("5e5", "500000.0");
    expect_member("\"\\ud83d\\ude00\\n\"", "\"\xF0\x9F\x98\x80\\u000a\"");
}

static void what_python_refuses_is_refused(void **state) {
    (void)state;
    static const char *const texts[] = {"{\"k\": nan}",
                                        "{\"k\": -NaN}",
                                        "{\"k\": Infinitys}",
                                        "{\"k\": 099999999999999999999}",
                                        "{\"k\": 1.e999}",
                                        "{\"k\": \"\\u00\"}",
                                        "{\"k\": \"\\",
                                        "{\"k\": 1,}",
                                        "{NaN: 1}"};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        json_t *config;
        assert_refused(load(NULL, texts[i], &config, &error), "config.json: bad JSON at line 1");
    }
}

static void a_literal_is_a_number_and_no_string(void **state) {
    (void)state;
    json_t *config;
    assert_ok(load(NULL, "{\"low\": -Infinity, \"big\": 18446744073709551616}", &config, &error));
    const json_t *low = twi_json_get(config, "low"), *big = twi_json_get(config, "big");
    double real;
    int64_t whole;
    const char *string;
    assert_ok(twi_json_read_double(low, "low", &real, &error));
    assert_true(real == -INFINITY);
    assert_ok(twi_json_read_double(big, "big", &real, &error));
    assert_true(real == 0x1p64);
    assert_refused(twi_json_read_int(big, "big", 0, 9, &whole, &error), "not 18446744073709551616");
    assert_refused(twi_json_read_string(low, "low", &string, &error), "a string, not -Infinity");
    json_decref(config);
}

static tw_status attempt_load(tw_context *context, void *user, tw_error *error) {
    json_t *config = NULL;
    const tw_status status = load(context, user, &config, error);
    json_decref(config);
    return status;
}

static void memory_may_run_out(void **state) {
    (void)state;
    fail_each_allocation(attempt_load, (char[]){"{\"a\": NaN, \"b\": \"\\u0000\"}"});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_keep_their_order_and_the_last_value_wins),
        cmocka_unit_test(values_survive),
        cmocka_unit_test(what_python_refuses_is_refused),
        cmocka_unit_test(a_literal_is_a_number_and_no_string),
        cmocka_unit_test(memory_may_run_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
