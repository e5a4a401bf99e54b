/* weights.h as a C caller meets it. tests/conformance compares its files with TT-NN's. */
#include "support/scratch.h"
#include "support/testing.h"
#include "tilewright/weights.h"

#include <string.h>

static const char header[] =
    "{\"a\": {\"dtype\": \"F8_E4M3\", \"shape\": [4, 8], \"data_offsets\": [0, 32]},"
    " \"a_scale_inv\": {\"dtype\": \"F32\", \"shape\": [1, 1], \"data_offsets\": [32, 36]},"
    " \"b\": {\"dtype\": \"BF16\", \"shape\": [4, 8], \"data_offsets\": [36, 100]}}";

static const char fused[] =
    "{\"tensor\": \"a\", \"steps\": [{\"concat\": {\"dim\": 0, \"with\": [{\"tensor\": \"b\"}]}}]}";
static const char negated[] =
    "{\"tensor\": \"a\", \"steps\": [{\"concat\": {\"dim\": 0, \"with\": [{\"tensor\": \"b\","
    " \"steps\": [{\"multiply\": -1}]}]}}]}";

typedef struct inputs {
    tw_model *model;
    tw_spec *spec;
} inputs;

static int open_inputs(void **state) {
    enum { HEADER_BYTES = sizeof header - 1, DATA_BYTES = 100 };
    static inputs opened;
    uint8_t file[8 + HEADER_BYTES + DATA_BYTES] = {HEADER_BYTES};
    memcpy(file + 8, header, HEADER_BYTES);
    memset(file + 8 + HEADER_BYTES, 0x3C, DATA_BYTES);
    scratch_clear();
    const scratch_name path = scratch_write("model.safetensors", file, sizeof file);
    assert_ok(tw_model_open(NULL, path.text, &opened.model, &error));
    opened.spec = make_spec(SHAPE(8, 8), (tw_tensor_layout){.dtype = TW_BFLOAT16});
    *state = &opened;
    return 0;
}

static int close_inputs(void **state) {
    const inputs *opened = *state;
    tw_model_free(opened->model);
    tw_spec_free(opened->spec);
    return 0;
}

static tw_status write_and_sample(tw_context *context, void *spec, tw_error *error) {
    const scratch_name path = scratch_path("w.tensorbin");
    tw_model *model = NULL;
    tw_tensorbin *file = NULL;
    bool is_same = false;
    bool is_negated = true;
    tw_status status =
        tw_model_open(context, scratch_path("model.safetensors").text, &model, error);
    if (status == TW_OK) {
        status = tw_model_write(context, model, fused, spec, path.text, NULL, NULL, error);
    }
    if (status == TW_OK) {
        status = tw_tensorbin_open(context, path.text, &file, error);
    }
    if (status == TW_OK) {
        status = tw_model_sample(context, model, fused, file, &is_same, error);
    }
    if (status == TW_OK) {
        status = tw_model_sample(context, model, negated, file, &is_negated, error);
    }
    tw_tensorbin_free(file);
    tw_model_free(model);
    assert_true(status != TW_OK || (is_same && !is_negated));
    return status;
}

static void each_allocation_may_fail(void **state) {
    fail_each_allocation(write_and_sample, ((inputs *)*state)->spec);
}

static void a_quantised_tensor_names_its_scales(void **state) {
    const tw_model *model = ((inputs *)*state)->model;
    tw_model_tensor tensor = {.size = sizeof tensor};
    assert_ok(tw_model_describe(model, "a", &tensor, &error));
    assert_string_equal(tensor.scheme, "fp8");
    assert_string_equal(tensor.scales, "a_scale_inv");
    assert_string_equal(tensor.file, scratch_path("model.safetensors").text);
    assert_ok(tw_model_describe(model, "b", &tensor, &error));
    assert_null(tensor.scheme);
    assert_null(tensor.scales);
    assert_refused(tw_model_describe(model, "a_scale_inv", &tensor, &error), "a_scale_inv");
}

static void a_bad_account_writes_nothing(void **state) {
    const inputs *opened = *state;
    static const char *const cases[][2] = {
        {"{\"tensor\": \"b\"", "line 1"},
        {"{\"steps\": []}", "tensor is missing"},
        {"{\"tensor\": \"b\", \"mapper\": 1}", "mapper"},
        {"{\"tensor\": \"b\", \"steps\": [{\"flip\": 0}]}", "flip"},
        {"{\"tensor\": \"b\", \"via_bfloat16\": 2}", "via_bfloat16"},
        {"{\"tensor\": \"a\", \"fp8_product\": \"half\"}", "fp8_product"},
        {"{\"tensor\": \"b\"}", "the spec's whole shape is [8, 8]"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        assert_refused(tw_model_write(NULL, opened->model, cases[i][0], opened->spec,
                                      scratch_path("w.tensorbin").text, NULL, NULL, &error),
                       cases[i][1]);
    }
    assert_int_equal(scratch_clear(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_may_fail, open_inputs, close_inputs),
        cmocka_unit_test_setup_teardown(a_quantised_tensor_names_its_scales, open_inputs,
                                        close_inputs),
        cmocka_unit_test_setup_teardown(a_bad_account_writes_nothing, open_inputs, close_inputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
