/* Reports on MLIR when memory runs out. tests/cli/test_mlir.py checks what they say. */
#include "mlir_texts.h"
#include "tilewright/explain.h"

static tw_status report_on_dump(tw_context *context, void *user, tw_error *error) {
    static const char text[] = "#l1 = " L1 "\n!t = " BATCH_IN_BLOCKS "\n"
                               "func.func @f(%a: !t) {\n"
                               "  %0 = \"ttnn.abs\"(%a) : (!t) -> " BLOCKS("<1x1>", "") "\n}\n";
    tw_mlir_dump *dump = NULL;
    tw_text *report = NULL;
    tw_status status =
        tw_mlir_dump_parse(context, text, strlen(text), "f.mlir", NULL, &dump, error);
    if (status == TW_OK) {
        assert_int_equal(tw_mlir_dump_finding_count(dump), 2);
        status = tw_mlir_dump_report(context, dump, *(tw_mlir_report_format *)user, &report, error);
    }
    tw_text_free(report);
    tw_mlir_dump_free(dump);
    return status;
}

static void each_allocation_for_a_dump_may_fail(void **state) {
    (void)state;
    for (tw_mlir_report_format format = 0; format <= TW_MLIR_REPORT_SUMMARY; format++) {
        fail_each_allocation(report_on_dump, &format);
    }
}

static tw_status explain_type(tw_context *context, void *user, tw_error *error) {
    tw_status status = TW_OK;
    for (int json = 0; json < 2 && status == TW_OK; json++) {
        const tw_explain_options options = {.size = sizeof options, .json = json};
        tw_text *report = NULL;
        status = tw_explain_text(context, user, strlen(user), NULL, &options, &report, error);
        tw_text_free(report);
    }
    return status;
}

static void each_allocation_for_an_explanation_may_fail(void **state) {
    (void)state;
    fail_each_allocation(explain_type, BATCH_IN_BLOCKS);
    fail_each_allocation(explain_type, SQUARE("<1x1>, memref<64x64xf16, <dram>>"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_for_a_dump_may_fail),
        cmocka_unit_test(each_allocation_for_an_explanation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
