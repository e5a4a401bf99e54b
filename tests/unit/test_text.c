/* Error messages, and users' text in a terminal, in XML and in JSON. */
#include "base/json_writer.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

/* Markup, an escape sequence, a C1 control, a right-to-left mark, a stray byte, a NUL, a letter. */
static const char awkward[] = "<&\"\\\x1b[\xc2\x9b\xe2\x80\x8f\xff\0\xc3\xa9";

static void expect_text(tw_text *text, const char *expected) {
    assert_string_equal(tw_text_data(text), expected);
    twi_text_discard(text);
}

static void a_message_grows_at_both_ends_and_is_escaped_once(void **state) {
    (void)state;
    tw_error error;
    assert_int_equal(twi_invalid(&error, "no \"%s\"", "a\nb"), TW_ERROR_INVALID);
    twi_error_prepend(&error, "%s: ", "f\xff");
    twi_error_append(&error, "; try %d", 2);
    assert_int_equal(error.status, TW_ERROR_INVALID);
    assert_string_equal(error.message, "f\\xff: no \"a\\x0ab\"; try 2");
    assert_int_equal(twi_out_of_memory(NULL), TW_ERROR_MEMORY);
}

/* Sets a message that quotes `count` copies of a character, and checks that its ends survive. */
static void quote_many(tw_error *error, const char *character, size_t count) {
    tw_text name = twi_text_begin(twi_allocator(NULL));
    twi_text_repeat(&name, character, count);
    twi_error_set(error, TW_ERROR_IO, "file: %s breaks the rule", tw_text_data(&name));
    twi_text_discard(&name);
    assert_memory_equal(error->message, "file: ", 6);
    assert_non_null(strstr(error->message, " ... "));
    assert_string_equal(error->message + strlen(error->message) - 16, " breaks the rule");
}

static void a_long_message_loses_its_middle_between_characters(void **state) {
    (void)state;
    tw_error error;
    quote_many(&error, "a", 4096);
    quote_many(&error, "\n", 4096);
    quote_many(&error, "\xe2\x82\xac", 1300);
    assert_non_null(strstr(error.message, "\xe2\x82\xac ... \xe2\x82\xac"));
    assert_null(strchr(error.message, '\\'));
}

static void text_stays_text_in_a_terminal_and_in_xml(void **state) {
    (void)state;
    tw_text text = twi_text_begin(twi_allocator(NULL));
    twi_text_put_terminal(&text, awkward, sizeof awkward - 1);
    expect_text(&text, "<&\"\\\\x1b[\\xc2\\x9b\\xe2\\x80\\x8f\\xff\\x00\xc3\xa9");
    twi_text_put_xml(&text, awkward, sizeof awkward - 1);
    expect_text(&text, "&lt;&amp;&quot;\\\\x1b[\\xc2\\x9b\\xe2\\x80\\x8f\\xff\\x00\xc3\xa9");
    /* Not a character in XML; then overlong, a surrogate, and cut short. */
    twi_text_put_xml(&text, "\xef\xbf\xbf\xc0\xbc\xed\xa0\x80\xe2\x82\xac", 10);
    expect_text(&text, "&#xFFFD;\\xc0\\xbc\\xed\\xa0\\x80\\xe2\\x82");
}

static void json_holds_any_string_and_any_double(void **state) {
    (void)state;
    tw_text text = twi_text_begin(twi_allocator(NULL));
    twi_json json = {.text = &text};
    twi_json_begin_object(&json, NULL);
    twi_json_string_n(&json, "a\n", awkward, sizeof awkward - 1);
    twi_json_begin_array(&json, "b");
    twi_json_double(&json, NULL, -0.0);
    twi_json_double(&json, NULL, 0.1 + 0.2);
    twi_json_double(&json, NULL, -INFINITY);
    twi_json_string(&json, NULL, NULL);
    twi_json_end_array(&json);
    twi_json_end_object(&json);
    expect_text(&text, "{\"a\\u000a\": \"<&\\\"\\\\\\u001b[\\u009b\\u200f\\ufffd\\u0000\xc3\xa9\", "
                       "\"b\": [-0.0, 0.30000000000000004, \"-inf\", null]}");
}

static void a_size_that_rounds_up_takes_the_next_unit(void **state) {
    (void)state;
    assert_string_equal(twi_bytes_label(1023).text, "1023 B");
    assert_string_equal(twi_bytes_label(1048524).text, "1023.9 KiB");
    assert_string_equal(twi_bytes_label(1048575).text, "1.0 MiB");
    assert_string_equal(twi_bytes_label(UINT64_MAX).text, "16.0 EiB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_grows_at_both_ends_and_is_escaped_once),
        cmocka_unit_test(a_long_message_loses_its_middle_between_characters),
        cmocka_unit_test(text_stays_text_in_a_terminal_and_in_xml),
        cmocka_unit_test(json_holds_any_string_and_any_double),
        cmocka_unit_test(a_size_that_rounds_up_takes_the_next_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
