/* The contract as a C caller meets it. tests/ops checks the values against the NumPy model. */
#include "base/arith.h"
#include "support/testing.h"
#include "tilewright/ops.h"

#include <stdlib.h>
#include <string.h>

#define INTEGER tw_integer_argument
#define LIST(name, ...)                                                                            \
    tw_list_argument(name, (const int64_t[]){__VA_ARGS__},                                         \
                     sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t))

static const tw_core_range four_cores = {0, 0, 3, 0};
static const tw_memory_config by_height = {.size = sizeof by_height,
                                           .layout = TW_HEIGHT_SHARDED,
                                           .buffer = TW_BUFFER_L1,
                                           .grid = &four_cores,
                                           .grid_count = 1};

static tw_tensor zeros_of(const tw_spec *spec) {
    const uint64_t bytes = tw_spec_geometry(spec)->total_bytes;
    return (tw_tensor){spec, calloc(bytes, 1), bytes};
}

static tw_tensor zeros(tw_shape shape, tw_tensor_layout layout) {
    return zeros_of(make_spec(shape, layout));
}

static void release(tw_tensor tensor) {
    tw_spec_free((tw_spec *)tensor.spec);
    free(tensor.data);
}

static tw_status specify_and_run(tw_context *context, void *user, tw_error *error) {
    const tw_op *op = user;
    tw_op_outputs outputs = {.size = sizeof outputs};
    tw_status status = tw_op_output_specs(context, op, &outputs, error);
    if (status != TW_OK) {
        return status;
    }
    if (outputs.effect == TW_EFFECT_IN_PLACE) {
        status = tw_op_run(context, op, op->inputs, 1, error);
    } else if (outputs.effect != TW_EFFECT_SPECS_ONLY) {
        tw_tensor tensors[TW_MAX_OP_OUTPUTS];
        for (size_t i = 0; i < outputs.count; i++) {
            tensors[i] = zeros_of(outputs.specs[i]);
        }
        status = tw_op_run(context, op, tensors, outputs.count, error);
        for (size_t i = 0; i < outputs.count; i++) {
            free(tensors[i].data);
        }
    }
    for (size_t i = 0; i < outputs.count; i++) {
        tw_spec_free(outputs.specs[i]);
    }
    return status;
}

typedef struct example {
    const char *name;
    tw_tensor inputs[4];
    tw_argument arguments[5];
} example;

static void fail_allocations_of(const example *call) {
    tw_op op = {sizeof op, call->name, call->inputs, 0, call->arguments, 0};
    while (op.input_count < TWI_COUNT(call->inputs) && call->inputs[op.input_count].spec) {
        op.input_count++;
    }
    while (op.argument_count < TWI_COUNT(call->arguments) && op.arguments[op.argument_count].name) {
        op.argument_count++;
    }
    fail_each_allocation(specify_and_run, &op);
}

static void every_operation_survives_failed_allocations(void **state) {
    (void)state;
    const tw_tensor_layout in_rows = {.layout = TW_LAYOUT_ROW_MAJOR, .dtype = TW_INT32};
    const tw_tensor x = zeros(SHAPE(1, 1, 40, 40), (tw_tensor_layout){.memory = &by_height});
    const tw_tensor rows = zeros(SHAPE(1, 1, 40, 40), in_rows);
    const tw_tensor cache = zeros(SHAPE(2, 1, 64, 40), (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    const tw_tensor index = zeros(SHAPE(1, 1), in_rows);
    const tw_argument memory = tw_memory_argument("memory_config", &by_height);
    const tw_tensor fused = zeros(SHAPE(1, 40, 30), in_rows);
    const tw_argument dim = INTEGER("dim", 2);
    const tw_argument heads = INTEGER("num_heads", 2);
    const tw_argument kv_heads = INTEGER("num_kv_heads", 1);
    const tw_argument images = INTEGER("batch_size", 1);
    const tw_argument kernel = INTEGER("kernel_size", 3);
    const example examples[] = {
        {"tilize", {rows}, {memory}},
        {"tilize_with_val_padding",
         {rows},
         {LIST("output_tensor_shape", 1, 1, 96, 96), INTEGER("pad_value", 1)}},
        {"untilize", {x}, {{0}}},
        {"untilize_with_unpadding", {x}, {LIST("output_tensor_end", 0, 0, 50, 9)}},
        {"to_layout", {x}, {INTEGER("layout", TW_LAYOUT_ROW_MAJOR)}},
        {"typecast", {x}, {INTEGER("dtype", TW_BFLOAT4_B)}},
        {"to_memory_config", {rows}, {memory}},
        {"reshard", {x}, {memory}},
        {"pad", {x}, {LIST("padding", 100, 0, 3, 50)}},
        {"slice", {x}, {LIST("slice_start", 0, 0, 1, 2), LIST("slice_end", 1, 1, 9, -1)}},
        {"reshape", {x}, {LIST("shape", -1, 8)}},
        {"permute", {x}, {LIST("dims", 3, 1, 2, 0)}},
        {"transpose", {x}, {INTEGER("dim1", -1), INTEGER("dim2", -2)}},
        {"concat", {x, x}, {{0}}},
        {"downsample", {x}, {LIST("downsample_params", 1, 5, 8, 2, 2)}},
        {"upsample", {x}, {INTEGER("scale_factor", 2)}},
        {"embedding", {index, x}, {{0}}},
        {"fill_cache", {cache, x}, {INTEGER("batch_idx", 1)}},
        {"update_cache", {cache, x}, {INTEGER("update_idx", 63)}},
        {"paged_update_cache", {cache, x, index, index}, {{0}}},
        {"full", {{0}}, {LIST("shape", 3, 3), tw_number_argument("fill_value", 0.5)}},
        {"matmul", {x, x}, {{0}}},
        {"sum", {x}, {{0}}},
        {"mean", {x}, {{0}}},
        {"max", {x}, {{0}}},
        {"min", {x}, {{0}}},
        {"argmax", {x}, {{0}}},
        {"topk", {x}, {INTEGER("k", 4)}},
        {"softmax", {x}, {{0}}},
        {"layer_norm", {x}, {{0}}},
        {"max_pool2d", {x}, {images, kernel, INTEGER("input_h", 5), INTEGER("input_w", 8)}},
        {"avg_pool2d", {x}, {images, kernel, INTEGER("input_h", 5), INTEGER("input_w", 8)}},
        {"conv2d",
         {x},
         {images, kernel, INTEGER("input_height", 5), INTEGER("input_width", 8),
          INTEGER("out_channels", 9)}},
        {"scaled_dot_product_attention", {x, x, x}, {{0}}},
        {"all_gather", {x}, {INTEGER("dim", 3), INTEGER("num_devices", 2)}},
        {"reduce_scatter", {x}, {INTEGER("dim", 3), INTEGER("num_devices", 2)}},
        {"full_like", {x}, {INTEGER("fill_value", 2)}},
        {"index_fill", {x, index}, {dim, INTEGER("value", 1)}},
        {"repeat", {x}, {LIST("repeat_dims", 2, 3)}},
        {"repeat_interleave", {x}, {dim, INTEGER("repeats", 2)}},
        {"split", {x}, {dim, INTEGER("split_size", 16)}},
        {"squeeze", {x}, {{0}}},
        {"unsqueeze", {x}, {INTEGER("dim", -1)}},
        {"nlp_create_qkv_heads", {x}, {heads, kv_heads}},
        {"nlp_create_qkv_heads_decode", {x}, {heads, kv_heads}},
        {"split_query_key_value_and_split_heads", {fused}, {heads}},
        {"nlp_concat_heads", {x}, {{0}}},
        {"nlp_concat_heads_decode", {x}, {heads}},
        {"concatenate_heads", {x}, {{0}}},
        {"linear", {x, x, x}, {memory}},
        {"prod", {x}, {dim}},
        {"std", {x}, {dim}},
        {"var", {x}, {{0}}},
        {"cumsum", {x}, {dim}},
        {"cumprod", {x}, {dim}},
        {"sort", {x}, {{0}}},
        {"moe", {x, x, x}, {INTEGER("k", 40)}},
        {"rms_norm", {x}, {{0}}},
        {"group_norm", {x}, {INTEGER("num_groups", 4)}},
        {"layer_norm_pre_all_gather", {x}, {{0}}},
        {"rms_norm_pre_all_gather", {x}, {{0}}},
        {"layer_norm_post_all_gather", {x, x}, {{0}}},
        {"rms_norm_post_all_gather", {x, x}, {{0}}},
        {"global_avg_pool2d", {x}, {{0}}},
        {"scaled_dot_product_attention_decode", {x, x, x}, {{0}}},
        {"paged_scaled_dot_product_attention_decode", {x, x, x, index}, {{0}}},
        {"rotary_embedding_llama", {x, x, x, x}, {{0}}},
        {"where", {x, rows, x}, {{0}}},
    };
    for (size_t i = 0; i < TWI_COUNT(examples); i++) {
        assert_string_equal(examples[i].name, tw_op_name(i));
        fail_allocations_of(&examples[i]);
    }
    /* The rest are the unary and binary families, which all take one tensor. */
    for (size_t i = TWI_COUNT(examples); tw_op_name(i); i++) {
        fail_allocations_of(&(example){tw_op_name(i), {x}, {{0}}});
    }
    release(fused);
    release(x);
    release(rows);
    release(cache);
    release(index);
}

static void malformed_calls_are_refused(void **state) {
    (void)state;
    const tw_tensor x = zeros(SHAPE(2, 3), (tw_tensor_layout){0});
    const tw_argument dims = LIST("dims", 1, 0);
    const struct {
        tw_op op;
        const char *message;
    } cases[] = {
#define PERMUTE(...) {sizeof(tw_op), "permute", __VA_ARGS__}
        {{0}, "tw_op.size"},
        {{.size = sizeof(tw_op)}, "unknown operation"},
        {PERMUTE(NULL, 1, &dims, 1), "inputs is NULL"},
        {PERMUTE(&x, 0, &dims, 1), "inputs must be 1, not 0"},
        {PERMUTE(&(tw_tensor){0}, 1, &dims, 1), "input 0 has no spec"},
        {PERMUTE(&x, 1, NULL, 1), "arguments is NULL"},
        {PERMUTE(&x, 1, NULL, 0), "permute: the argument dims is missing"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, dims}, 2), "dims is given twice"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, {0}}, 2), "unknown argument"},
        {PERMUTE(&x, 1, (tw_argument[]){tw_list_argument("dims", NULL, 2)}, 1), "must be a list"},
        {PERMUTE(&x, 1, (tw_argument[]){LIST("dims", INT64_MIN, 0)}, 1), "each entry of dims"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, INTEGER("dtype", 99)}, 2), "dtype must be from 0"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, LIST("pad_value", 1)}, 2), "must be a number"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, tw_memory_argument("memory_config", NULL)}, 2),
         "must be a memory config"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, INTEGER("chip", 1)}, 2), "must be a chip"},
        {PERMUTE(&x, 1, (tw_argument[]){dims, tw_chip_argument("chip", &(tw_chip){0})}, 2),
         "tw_chip"},
    };
    for (size_t i = 0; i < TWI_COUNT(cases); i++) {
        tw_op_outputs outputs = {.size = sizeof outputs};
        assert_refused(tw_op_output_specs(NULL, &cases[i].op, &outputs, &error), cases[i].message);
        assert_int_equal(outputs.count, 0);
        assert_int_not_equal(tw_op_run(NULL, &cases[i].op, &x, 1, NULL), TW_OK);
    }
    release(x);
}

static void bad_buffers_are_refused_and_left_alone(void **state) {
    (void)state;
    tw_tensor x = zeros(SHAPE(32, 32), (tw_tensor_layout){0});
    const tw_tensor y = zeros(SHAPE(32, 32), (tw_tensor_layout){0});
    const tw_tensor other = zeros(SHAPE(32, 32), (tw_tensor_layout){.dtype = TW_FLOAT32});
    memset(x.data, 1, x.bytes);
    const tw_argument dims = LIST("dims", 1, 0);
    const tw_op op = {sizeof op, "permute", &x, 1, &dims, 1};
    assert_refused(tw_op_run(NULL, &op, &y, 2, &error), "one output, not 2");
    assert_refused(tw_op_run(NULL, &op, &other, 1, &error), "differs in its dtype");
    assert_refused(tw_op_run(NULL, &op, &(tw_tensor){y.spec, y.data, 2047}, 1, &error),
                   "output 0 has 2047 bytes, but its spec needs 2048");
    assert_refused(tw_op_run(NULL, &op, &(tw_tensor){y.spec, NULL, 2048}, 1, &error),
                   "has 0 bytes");
    assert_refused(tw_op_run(NULL, &op, &x, 1, &error), "overlaps input 0");
    const tw_op softmax = {sizeof op, "softmax", &x, 1, NULL, 0};
    assert_refused(tw_op_run(NULL, &softmax, &y, 1, &error), "only its output specs");
    x.bytes--;
    assert_refused(tw_op_run(NULL, &op, &y, 1, &error), "input 0 has 2047 bytes");
    assert_memory_equal(y.data, (char[2048]){0}, 2048);
    assert_memory_equal(other.data, (char[4096]){0}, 4096);
    release(x);
    release(y);
    release(other);
}

static void several_outputs_are_checked_before_any_is_written(void **state) {
    (void)state;
    const tw_tensor_layout bytes = {.layout = TW_LAYOUT_ROW_MAJOR, .dtype = TW_UINT8};
    const tw_tensor x = zeros(SHAPE(4), bytes);
    const tw_tensor a = zeros(SHAPE(2), bytes);
    const tw_tensor b = zeros(SHAPE(2), bytes);
    memcpy(x.data, (uint8_t[]){1, 2, 3, 4}, 4);
    const tw_argument size = INTEGER("split_size", 2);
    const tw_op op = {sizeof op, "split", &x, 1, &size, 1};
    assert_refused(tw_op_run(NULL, &op, &a, 1, &error), "2 outputs, not 1");
    assert_refused(tw_op_run(NULL, &op, (tw_tensor[]){a, a}, 2, &error), "0 and 1 overlap");
    assert_refused(tw_op_run(NULL, &op, (tw_tensor[]){a, x}, 2, &error), "differs in its shape");
    assert_memory_equal(a.data, (uint8_t[2]){0}, 2);
    assert_ok(tw_op_run(NULL, &op, (tw_tensor[]){a, b}, 2, &error));
    assert_memory_equal(a.data, x.data, 2);
    assert_memory_equal(b.data, (uint8_t *)x.data + 2, 2);
    release(x);
    release(a);
    release(b);
}

static void a_long_split_is_taken_in_turns(void **state) {
    (void)state;
    const tw_tensor x = zeros(SHAPE(10, 4), (tw_tensor_layout){0});
    const tw_argument arguments[] = {INTEGER("split_size", 1), INTEGER("first_part", 8)};
    tw_op op = {sizeof op, "split", &x, 1, arguments, 1};
    tw_op_outputs outputs = {.size = sizeof outputs};
    assert_refused(tw_op_output_specs(NULL, &op, &outputs, &error), "10 parts");
    op.argument_count = 2;
    assert_ok(tw_op_output_specs(NULL, &op, &outputs, &error));
    assert_int_equal(outputs.count, 2);
    tw_spec_free(outputs.specs[0]);
    tw_spec_free(outputs.specs[1]);
    release(x);
}

static void a_view_may_be_the_input_or_a_copy(void **state) {
    (void)state;
    const tw_tensor x = zeros(SHAPE(2, 32, 20), (tw_tensor_layout){0});
    uint64_t seed = 1;
    random_fill(&seed, x.data, x.bytes);
    const tw_argument shape = LIST("shape", 64, 20);
    const tw_op op = {sizeof op, "reshape", &x, 1, &shape, 1};
    tw_op_outputs outputs = {.size = sizeof outputs};
    assert_ok(tw_op_output_specs(NULL, &op, &outputs, &error));
    assert_int_equal(outputs.effect, TW_EFFECT_VIEW);
    const tw_tensor copy = zeros_of(outputs.specs[0]);
    assert_ok(tw_op_run(NULL, &op, &copy, 1, &error));
    assert_ok(tw_op_run(NULL, &op, &(tw_tensor){copy.spec, x.data, x.bytes}, 1, &error));
    assert_memory_equal(copy.data, x.data, x.bytes);
    release(copy);
    release(x);
}

static void *allocate_and_count(void *total, size_t bytes) {
    *(size_t *)total += bytes;
    return malloc(bytes);
}

static void release_counted(void *total, void *memory) {
    (void)total;
    free(memory);
}

static void nothing_tensor_sized_is_allocated(void **state) {
    (void)state;
    const tw_tensor x = zeros(SHAPE(1, 1, 2001, 2100), (tw_tensor_layout){.dtype = TW_BFLOAT8_B});
    const tw_argument arguments[] = {LIST("dims", 0, 1, 3, 2), LIST("shape", 2100, -1),
                                     LIST("padding", 1, 1, 1, 1), INTEGER("dtype", TW_INT32)};
    const char *const names[] = {"permute", "reshape", "pad", "untilize"};
    for (size_t i = 0; i < TWI_COUNT(names); i++) {
        size_t total = 0;
        const tw_context_options options = {
            .size = sizeof options,
            .threads = 1,
            .allocator = {allocate_and_count, release_counted, &total}};
        tw_context *context;
        assert_ok(tw_context_create(&options, &context, &error));
        tw_op op = {sizeof op, names[i], &x, 1, &arguments[i], 1};
        assert_ok(specify_and_run(context, &op, &error));
        assert_in_range(total, 1, 1 << 20);
        tw_context_free(context);
    }
    release(x);
}

static void the_typecast_query_says_why_not(void **state) {
    (void)state;
    assert_ok(tw_check_device_typecast(TW_ARCHITECTURE_BLACKHOLE, TW_INT32, TW_BFLOAT16, &error));
    assert_refused(tw_check_device_typecast(TW_ARCHITECTURE_WORMHOLE, TW_INT32, TW_INT8, &error),
                   "no typecast from int32 to int8");
    assert_refused(
        tw_check_device_typecast(TW_ARCHITECTURE_GRAYSKULL, TW_INT32, TW_FLOAT32, &error),
        "Grayskull");
    assert_refused(tw_check_device_typecast(TW_ARCHITECTURE_WORMHOLE, TW_INT32, 99, &error),
                   "99 is not a dtype");
    assert_refused(tw_check_device_typecast(7, TW_INT32, TW_FLOAT32, &error),
                   "not an architecture");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operation_survives_failed_allocations),
        cmocka_unit_test(malformed_calls_are_refused),
        cmocka_unit_test(bad_buffers_are_refused_and_left_alone),
        cmocka_unit_test(several_outputs_are_checked_before_any_is_written),
        cmocka_unit_test(a_long_split_is_taken_in_turns),
        cmocka_unit_test(a_view_may_be_the_input_or_a_copy),
        cmocka_unit_test(nothing_tensor_sized_is_allocated),
        cmocka_unit_test(the_typecast_query_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
