/* 600 types from tt-mlir's history, read in place from beside the repository. */
#include "mlir_texts.h"

enum { GOLDEN_COUNT = 600, REBUILD_COUNT = 424 };

typedef struct golden_type {
    char line[4096];
    tw_mlir_type *type;
    uint32_t generation;
} golden_type;

static FILE *open_golden(void) {
    FILE *file = fopen("../shared/golden/mlir/attributes.jsonl", "r");
    if (!file) {
        skip();
    }
    return file;
}

/* The lines are compact JSON, and no type holds a quote. */
static const char *value_of(const golden_type *golden, const char *key) {
    char quoted[64];
    const int length = snprintf(quoted, sizeof quoted, "\"%s\":", key);
    const char *found = strstr(golden->line, quoted);
    assert_non_null(found);
    return found + length;
}

/* Frees the previous type, and at the end closes the file. */
static bool next_golden(FILE *file, golden_type *golden) {
    tw_mlir_type_free(golden->type);
    if (!fgets(golden->line, sizeof golden->line, file)) {
        fclose(file);
        return false;
    }
    const char *text = value_of(golden, "type") + 1;
    assert_ok(tw_mlir_parse(NULL, text, strcspn(text, "\""), &golden->type, &error));
    golden->generation = (uint32_t)(value_of(golden, "generation")[2] - '0');
    return true;
}

static tw_mlir_type *printed_in(const tw_mlir_type *type, uint32_t generation) {
    const tw_mlir_options options = {.size = sizeof options, .generation = generation};
    tw_text *text;
    assert_ok(tw_mlir_print(NULL, type, &options, &text, &error));
    tw_mlir_type *read = parse(tw_text_data(text));
    assert_string_equal(tw_mlir_query(read)->text, tw_text_data(text));
    tw_text_free(text);
    return read;
}

static void assert_same_layout(const tw_mlir_info *a, const tw_mlir_info *b) {
    assert_string_equal(a->map, b->map);
    assert_string_equal(a->dtype, b->dtype);
    assert_string_equal(a->buffer, b->buffer);
    assert_int_equal(a->layout, b->layout);
    assert_shape(a->shape, b->shape);
    assert_shape(a->shard_shape, b->shard_shape);
}

static void assert_same_spec(const tw_mlir_type *a, const tw_mlir_type *b) {
    tw_spec *first = NULL, *second = NULL;
    assert_int_equal(tw_mlir_to_spec(NULL, a, NULL, &first, NULL, NULL),
                     tw_mlir_to_spec(NULL, b, NULL, &second, NULL, NULL));
    assert_true(!first || tw_spec_equal(first, second));
    tw_spec_free(first);
    tw_spec_free(second);
}

static void printing_then_parsing_is_the_identity(void **state) {
    (void)state;
    int count = 0;
    golden_type golden = {0};
    for (FILE *file = open_golden(); next_golden(file, &golden); count++) {
        const tw_mlir_info *info = tw_mlir_query(golden.type);
        assert_in_range(golden.generation, info->first_generation, info->last_generation);
        tw_mlir_type *again = parse(info->text), *own = printed_in(golden.type, golden.generation),
                     *current = printed_in(golden.type, 0);
        assert_string_equal(tw_mlir_query(again)->text, info->text);
        assert_same_layout(tw_mlir_query(own), info);
        assert_shape(tw_mlir_query(own)->grid, info->grid);
        assert_same_layout(tw_mlir_query(current), info);
        assert_same_spec(golden.type, current);
        tw_mlir_type_free(again);
        tw_mlir_type_free(own);
        tw_mlir_type_free(current);
    }
    assert_int_equal(count, GOLDEN_COUNT);
}

static void the_marked_types_rebuild(void **state) {
    (void)state;
    int count = 0;
    golden_type golden = {0};
    for (FILE *file = open_golden(); next_golden(file, &golden);) {
        if (*value_of(&golden, "rebuilds") == 't') {
            tw_mlir_request request = {.size = sizeof request};
            tw_mlir_type *built;
            assert_ok(tw_mlir_request_from_type(golden.type, &request, &error));
            assert_ok(tw_mlir_build(NULL, &request, NULL, &built, &error));
            assert_same_layout(tw_mlir_query(built), tw_mlir_query(golden.type));
            assert_shape(tw_mlir_query(built)->grid, tw_mlir_query(golden.type)->grid);
            tw_mlir_type_free(built);
            count++;
        }
    }
    assert_int_equal(count, REBUILD_COUNT);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(printing_then_parsing_is_the_identity),
        cmocka_unit_test(the_marked_types_rebuild),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
