/* Casts each of the 2^32 int32 and float32 values to bfloat16, in both roundings, on each
 * instruction set that this machine has. The expected values use integer arithmetic alone. */
#include "support/testing.h"
#include "tilewright/ops.h"

#include <stdio.h>
#include <string.h>

enum { SIDE = 256, CHUNK = SIDE * SIDE };
enum { SIGN = 0x8000, SMALLEST_NORMAL = 0x0080, INFINITE = 0x7F80, QUIET_NAN = 0x7FC0 };

/* Rounds to the nearest multiple of 2^bits, and divides by that. */
static uint64_t shift_to_nearest(uint64_t value, unsigned bits, bool ties_away) {
    const uint64_t kept = value >> bits;
    const uint64_t twice_dropped = 2 * (value - (kept << bits));
    const uint64_t unit = UINT64_C(1) << bits;
    return kept + (twice_dropped > unit || (twice_dropped == unit && (ties_away || kept % 2)));
}

static uint16_t from_float32(uint32_t bits, tw_rounding rounding) {
    const uint32_t magnitude = bits & 0x7FFFFFFF;
    const uint32_t sign = bits >> 16 & SIGN;
    const uint32_t rounded = (uint32_t)shift_to_nearest(magnitude, 16, false);
    if (rounding == TW_ROUNDING_HOST) {
        return (uint16_t)(magnitude > 0x7F800000 ? QUIET_NAN : sign | rounded);
    }
    /* The card rounds before it looks, so the largest NaNs have by then overflowed into zeros. */
    if (rounded < SMALLEST_NORMAL || rounded == SIGN) {
        return 0;
    }
    return (uint16_t)(sign | (rounded > INFINITE ? INFINITE : rounded));
}

/* Both roundings go to float32 first, with ties to even. */
static uint16_t from_int32(uint32_t bits, tw_rounding rounding) {
    const bool on_device = rounding == TW_ROUNDING_DEVICE;
    if (bits == 0) {
        return 0;
    }
    const uint32_t magnitude = bits >> 31 ? 0 - bits : bits;
    const unsigned zeros = (unsigned)__builtin_clz(magnitude);
    const uint64_t significand = shift_to_nearest(magnitude << zeros, 8, false);
    /* The leading one adds 1 to the exponent field. */
    const uint64_t float32 = ((uint64_t)(126 + 31 - zeros) << 23) + significand;
    return (uint16_t)((bits >> 16 & SIGN) | shift_to_nearest(float32, 16, on_device));
}

static size_t create_contexts(tw_context **contexts) {
    size_t count = 0;
    for (tw_isa isa = TW_ISA_SCALAR; tw_isa_name(isa); isa++) {
        const tw_context_options options = {.size = sizeof options, .threads = 1, .isa = isa};
        assert_ok(tw_context_create(&options, &contexts[count], &error));
        const bool is_here = tw_context_isa(contexts[count]) == isa;
        printf("  %s: %s\n", tw_isa_name(isa), is_here ? "checking" : "skipped, not on this CPU");
        if (is_here) {
            count++;
        } else {
            tw_context_free(contexts[count]);
        }
    }
    return count;
}

static void compare(const tw_context *context, const uint32_t *inputs, const uint16_t *found,
                    const uint16_t *expected) {
    if (memcmp(found, expected, CHUNK * sizeof *found) == 0) {
        return;
    }
    size_t i = 0;
    while (found[i] == expected[i]) {
        i++;
    }
    fail_msg("%s: %08X gives %04X, not %04X", tw_isa_name(tw_context_isa(context)), inputs[i],
             found[i], expected[i]);
}

static void check_all(tw_dtype dtype, tw_rounding rounding) {
    static uint32_t inputs[CHUNK];
    static uint16_t expected[CHUNK];
    static uint16_t found[CHUNK];
    tw_context *contexts[8];
    const size_t context_count = create_contexts(contexts);
    tw_spec *from = make_spec(SHAPE(SIDE, SIDE), (tw_tensor_layout){.dtype = dtype});
    tw_spec *to = make_spec(SHAPE(SIDE, SIDE), (tw_tensor_layout){.dtype = TW_BFLOAT16});
    const tw_tensor input = {from, inputs, sizeof inputs};
    const tw_tensor output = {to, found, sizeof found};
    const tw_argument arguments[] = {tw_integer_argument("dtype", TW_BFLOAT16),
                                     tw_integer_argument("rounding", rounding)};
    const tw_op op = {sizeof op, "typecast", &input, 1, arguments, 2};
    for (uint64_t first = 0; first <= UINT32_MAX; first += CHUNK) {
        for (uint32_t i = 0; i < CHUNK; i++) {
            inputs[i] = (uint32_t)first + i;
            expected[i] = dtype == TW_INT32 ? from_int32(inputs[i], rounding)
                                            : from_float32(inputs[i], rounding);
        }
        for (size_t i = 0; i < context_count; i++) {
            memset(found, 0xFF, sizeof found);
            assert_ok(tw_op_run(contexts[i], &op, &output, 1, &error));
            compare(contexts[i], inputs, found, expected);
        }
    }
    for (size_t i = 0; i < context_count; i++) {
        tw_context_free(contexts[i]);
    }
    tw_spec_free(from);
    tw_spec_free(to);
}

static void int32_on_the_host(void **state) {
    (void)state;
    check_all(TW_INT32, TW_ROUNDING_HOST);
}

static void int32_on_the_device(void **state) {
    (void)state;
    check_all(TW_INT32, TW_ROUNDING_DEVICE);
}

static void float32_on_the_host(void **state) {
    (void)state;
    check_all(TW_FLOAT32, TW_ROUNDING_HOST);
}

static void float32_on_the_device(void **state) {
    (void)state;
    check_all(TW_FLOAT32, TW_ROUNDING_DEVICE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(int32_on_the_host),
        cmocka_unit_test(int32_on_the_device),
        cmocka_unit_test(float32_on_the_host),
        cmocka_unit_test(float32_on_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
