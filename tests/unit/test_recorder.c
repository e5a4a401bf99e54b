/* recorder.h, with the files of weights.h. */
#include "support/scratch.h"
#include "support/testing.h"
#include "tilewright/tilewright.h"

#include <stdio.h>
#include <string.h>

enum { LAYERS = 2, EXPERTS = 4, TENSOR_BYTES = 2 * 32 * 2, TEXT_BYTES = 4096 };

static void write_model(uint8_t seed) {
    char file[8 + TEXT_BYTES + LAYERS * EXPERTS * TENSOR_BYTES] = {0, TEXT_BYTES >> 8};
    char *at = file + 8;
    for (int i = 0; i < LAYERS * EXPERTS; i++) {
        at += sprintf(at,
                      "%c\"layers.%d.experts.%d.w\": {\"dtype\": \"BF16\", \"shape\": [2, 32], "
                      "\"data_offsets\": [%d, %d]}",
                      i ? ',' : '{', i / EXPERTS, i % EXPERTS, i * TENSOR_BYTES,
                      (i + 1) * TENSOR_BYTES);
        memset(file + 8 + TEXT_BYTES + (size_t)i * TENSOR_BYTES, seed + i, TENSOR_BYTES);
    }
    *at++ = '}';
    memset(at, ' ', (size_t)(file + 8 + TEXT_BYTES - at));
    scratch_write("model.safetensors", file, sizeof file);
}

typedef struct text {
    char data[TEXT_BYTES];
} text;

static text account_of(int layer) {
    text account;
    snprintf(
        account.data, sizeof account.data,
        "{\"tensor\": \"layers.%d.experts.0.w\", \"steps\": [{\"concat\": {\"dim\": 0, \"with\": ["
        "{\"tensor\": \"layers.%d.experts.1.w\"}, {\"tensor\": \"layers.%d.experts.2.w\"}, "
        "{\"tensor\": \"layers.%d.experts.3.w\"}]}}]}",
        layer, layer, layer, layer);
    return account;
}

static const char *const names[LAYERS + 1] = {"first.tensorbin", "second.tensorbin",
                                              "own.tensorbin"};

/* The last file is a copy of the first, with no account. */
static tw_status write_and_add(tw_context *context, tw_recorder *recorder, const tw_model *model,
                               const tw_spec *spec, tw_error *error) {
    tw_status status = TW_OK;
    for (int i = 0; i <= LAYERS && status == TW_OK; i++) {
        const text account = account_of(i % LAYERS);
        uint64_t checksum;
        status = tw_model_write(context, model, account.data, spec, scratch_path(names[i]).text,
                                NULL, &checksum, error);
        if (status == TW_OK) {
            status = i < LAYERS ? tw_recorder_add(recorder, names[i], model, account.data,
                                                  &checksum, error)
                                : tw_recorder_add(recorder, names[i], NULL, NULL, NULL, error);
        }
    }
    return status;
}

/* `kept` gets the recorder, if it is not to be closed. */
static tw_status record(tw_context *context, void *kept, tw_error *error) {
    static const char json[] = "{\"shape\": [8, 32], \"dtype\": \"bfloat16\"}";
    tw_spec *spec = NULL;
    tw_model *model = NULL;
    tw_recorder *recorder = NULL;
    tw_status status = tw_spec_from_json(context, json, strlen(json), NULL, &spec, NULL, error);
    if (status == TW_OK) {
        status = tw_model_open(context, scratch_path("model.safetensors").text, &model, error);
    }
    if (status == TW_OK) {
        status = tw_recorder_open(context, scratch_path("").text, &recorder, error);
    }
    if (status == TW_OK) {
        status = write_and_add(context, recorder, model, spec, error);
    }
    tw_model_free(model);
    tw_spec_free(spec);
    if (status != TW_OK) {
        tw_recorder_free(recorder);
        return status;
    }
    if (kept) {
        *(tw_recorder **)kept = recorder;
        return TW_OK;
    }
    return tw_recorder_close(recorder, error);
}

static int start(void **state) {
    (void)state;
    scratch_clear();
    write_model(0x30);
    return 0;
}

static int count_in_manifest(const char *part) {
    static char lines[1 << 16];
    FILE *file = fopen(scratch_path("tilewright-manifest.jsonl").text, "r");
    assert_non_null(file);
    lines[fread(lines, 1, sizeof lines - 1, file)] = '\0';
    fclose(file);
    int count = 0;
    for (const char *at = lines; (at = strstr(at, part)); at++) {
        count++;
    }
    return count;
}

static tw_status verify(tw_context *context, void *expected, tw_error *error) {
    const scratch_name model = scratch_path("model.safetensors");
    const tw_verify_options options = {.size = sizeof options, .against = model.text};
    tw_cache_report *report;
    const tw_status status =
        tw_cache_verify(context, scratch_path("").text, &options, NULL, &report, error);
    if (status == TW_OK) {
        assert_non_null(strstr(tw_cache_report_json(report), expected));
        tw_cache_report_free(report);
    }
    return status;
}

static tw_record_match check(tw_recorder *recorder, const char *name, const char *in_account) {
    tw_record_match match;
    tw_text *account;
    assert_ok(tw_recorder_check(recorder, name, &match, &account, &error));
    assert_true(in_account ? strstr(tw_text_data(account), in_account) != NULL
                           : tw_text_length(account) == 0);
    tw_text_free(account);
    return match;
}

static void like_layers_share_a_rule_that_verify_replays(void **state) {
    (void)state;
    assert_ok(record(NULL, NULL, &error));
    assert_int_equal(count_in_manifest("\"tensor\""), 2);
    assert_int_equal(count_in_manifest("\"layers.{#0}.experts.{part0 + 1}.w\""), 1);
    assert_ok(verify(NULL, "\"passed\": true", &error));
    assert_ok(verify(NULL, "\"compared\": 2", &error));
    write_model(0x31);
    assert_ok(verify(NULL, "\"second.tensorbin\", \"state\": \"stale\"", &error));
    assert_ok(record(NULL, NULL, &error));
    assert_ok(verify(NULL, "\"passed\": true", &error));
    assert_int_equal(count_in_manifest("\"file\""), 3);
    assert_int_equal(scratch_clear(), 5);
}

static void a_check_sees_its_own_records_and_those_of_others(void **state) {
    (void)state;
    tw_recorder *writer = NULL, *reader = NULL;
    assert_ok(record(NULL, &writer, &error));
    assert_int_equal(check(writer, names[1], "\"layers.1.experts.0.w\""), TW_RECORD_SAME);
    tw_recorder_free(writer);

    assert_ok(tw_recorder_open(NULL, scratch_path("").text, &reader, &error));
    assert_int_equal(check(reader, names[2], NULL), TW_RECORD_SAME);
    assert_int_equal(check(reader, "other.tensorbin", NULL), TW_RECORD_NONE);
    write_model(0x31);
    assert_ok(record(NULL, NULL, &error));
    assert_int_equal(check(reader, names[0], "\"layers.0.experts.0.w\""), TW_RECORD_SAME);
    scratch_write(names[0], "cut", 3);
    assert_int_equal(check(reader, names[0], NULL), TW_RECORD_DIFFERS);
    assert_int_equal(tw_recorder_add(reader, "../x.tensorbin", NULL, NULL, NULL, NULL),
                     TW_ERROR_INVALID);
    assert_int_equal(tw_recorder_add(reader, names[1], NULL, "{}", NULL, NULL), TW_ERROR_INVALID);
    assert_ok(tw_recorder_close(reader, &error));
}

static tw_status record_afresh(tw_context *context, void *user, tw_error *error) {
    start(user);
    return record(context, NULL, error);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(record_afresh, NULL);
    fail_each_allocation(verify, "\"passed\": true");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(like_layers_share_a_rule_that_verify_replays, start),
        cmocka_unit_test_setup(a_check_sees_its_own_records_and_those_of_others, start),
        cmocka_unit_test_setup(each_allocation_may_fail, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
