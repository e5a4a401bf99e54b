/* Compares every kernel of every instruction set that the CPU has with the scalar one, bit for bit.
 * It walks the kernel tables, so it misses no variant. Buffers lie against guard pages, at either
 * end and at odd addresses. It needs only libc, so that it runs under qemu. Usage: [SEED] */
#include "base/arith.h"
#include "base/cpu.h"
#include "checker.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TRIALS = 120, MOST_GROUPS = 140 };

static bool cast_agrees(checker *check, variant v, const uint8_t *in, size_t count) {
    const outputs out = make_outputs(check, check->outputs, count * tw_dtype_bytes(v.to));
    for (int i = 0; i < 2; i++) {
        const twi_cast cast = twi_cast_select(check->tables[i], v.from, v.to, v.rounding);
        twi_cast_run(&cast, in, out.at[i], count);
    }
    return agree(&out);
}

static bool try_cast(checker *check, variant v) {
    const size_t count = random_below(check, 600);
    return cast_agrees(check, v, hard_values(check, check->input, count, tw_dtype_bytes(v.from)),
                       count);
}

/* Every 16-bit pattern, as the whole element or as its top. */
static bool try_every_cast(checker *check, variant v) {
    const size_t size = tw_dtype_bytes(v.from);
    const size_t count = 1 << 16;
    fill_with_hard_values(check, check->input.start, count, size);
    for (size_t i = 0; i < count; i++) {
        const uint16_t top = (uint16_t)i;
        memcpy(check->input.start + (i + 1) * size - twi_min(size, 2), &top, twi_min(size, 2));
    }
    return cast_agrees(check, v, check->input.start, count);
}

static bool try_decode(checker *check, variant v) {
    const size_t count = random_below(check, 40);
    const size_t values = count * TWI_GROUP;
    uint8_t *codes =
        (uint8_t *)hard_values(check, check->input, values * twi_code_bits(v.codes) / 8, 1);
    float factors[40 * TWI_GROUP], zero_points[40 * TWI_GROUP];
    fill_with_hard_values(check, (uint8_t *)factors, values, sizeof(float));
    for (size_t i = 0; i < values; i++) {
        zero_points[i] = (float)random_below(check, 256) - 128;
    }
    /* A vector kernel leaves huge factors, infinities and NaNs to the scalar one. */
    const bool is_ordinary = random_below(check, 4) > 0;
    for (size_t i = 0; is_ordinary && i < values; i++) {
        factors[i] = factors[i] > -0x1p99F && factors[i] < 0x1p99F
                         ? factors[i]
                         : 1 + (float)random_below(check, 512) / 512;
        if (v.codes <= TWI_CODE_E5M2 &&
            (codes[i] | (v.codes == TWI_CODE_E4M3 ? 0x80 : 0x83)) == 0xFF) {
            codes[i] ^= 4;
        }
    }
    const twi_scaling scaling = {factors, random_below(check, 2) ? zero_points : NULL,
                                 random_below(check, 2) == 0};
    const outputs out = make_outputs(check, check->outputs, values * tw_dtype_bytes(v.to));
    for (int i = 0; i < 2; i++) {
        check->tables[i]->decode[v.codes][v.product](codes, count, scaling, out.at[i]);
    }
    return agree(&out);
}

static bool try_gather(checker *check, variant v) {
    uintptr_t offsets[MOST_GROUPS];
    const size_t count = random_below(check, MOST_GROUPS);
    const size_t apart = 1 + random_below(check, 32);
    const twi_addresses groups = scattered(check, check->input, count, TWI_GROUP, v.size, offsets);
    const outputs out = make_outputs(check, check->outputs, count * TWI_GROUP * v.size);
    for (int i = 0; i < 2; i++) {
        check->tables[i]->gather[twi_size_class(v.size)](groups, count, apart, out.at[i],
                                                         &check->idle);
    }
    return agree(&out);
}

static bool try_stream_groups(checker *check, variant v) {
    uintptr_t offsets[MOST_GROUPS];
    const size_t count = random_below(check, MOST_GROUPS);
    const size_t bytes = count * TWI_GROUP * v.size;
    const twi_addresses groups = scattered(check, check->input, count, TWI_GROUP, v.size, offsets);
    const outputs out = outputs_at(check->outputs, twi_round_down(place(check, bytes), 16), bytes);
    for (int i = 0; i < 2; i++) {
        check->tables[i]->stream_groups[twi_size_class(v.size)](groups, count, out.at[i],
                                                                &check->idle);
        check->tables[i]->finish_streaming();
    }
    return agree(&out);
}

static bool try_transpose(checker *check, variant v) {
    uintptr_t offsets[MOST_GROUPS];
    const size_t count = 1 + random_below(check, 50);
    const size_t length = 1 + random_below(check, 140);
    const size_t pitch = count * v.size + random_below(check, 9);
    const twi_addresses lines = scattered(check, check->input, count, length, v.size, offsets);
    const outputs out = make_outputs(check, check->outputs, (length - 1) * pitch + count * v.size);
    for (int i = 0; i < 2; i++) {
        check->tables[i]->transpose[twi_size_class(v.size)](lines, count, length, out.at[i], pitch,
                                                            &check->idle);
    }
    return agree(&out);
}

static bool try_quantise(checker *check, variant v) {
    uintptr_t offsets[MOST_GROUPS];
    const size_t count = random_below(check, MOST_GROUPS);
    const twi_addresses groups =
        scattered(check, check->input, count, TWI_GROUP, tw_dtype_bytes(v.from), offsets);
    const outputs exponents = make_outputs(check, check->outputs, count);
    const outputs codes = make_outputs(check, check->second_outputs, count * code_bytes(v.to));
    for (int i = 0; i < 2; i++) {
        check->tables[i]->quantise[v.rounding][v.quantiser][v.from](groups, count, exponents.at[i],
                                                                    codes.at[i], &check->idle);
    }
    return agree(&exponents) && agree(&codes);
}

static bool try_dequantise(checker *check, variant v) {
    uintptr_t offsets[2][MOST_GROUPS];
    const size_t count = random_below(check, MOST_GROUPS);
    const twi_addresses exponents = scattered(check, check->input, count, 1, 1, offsets[0]);
    const twi_addresses codes =
        scattered(check, check->second_input, count, code_bytes(v.from), 1, offsets[1]);
    const outputs out = make_outputs(check, check->outputs, count * TWI_GROUP * sizeof(uint16_t));
    bool answers[2];
    for (int i = 0; i < 2; i++) {
        answers[i] = check->tables[i]->dequantise[v.rounding][twi_block_format(v.from)](
            exponents, codes, count, out.at[i], &check->idle);
    }
    return agree(&out) && answers[0] == answers[1];
}

static bool try_stream(checker *check, variant v) {
    (void)v;
    const size_t lines = random_below(check, 20);
    const size_t bytes = lines * TWI_CACHE_LINE;
    const uint8_t *in = hard_values(check, check->input, bytes, 1);
    const outputs out =
        outputs_at(check->outputs, twi_round_down(place(check, bytes), TWI_CACHE_LINE), bytes);
    for (int i = 0; i < 2; i++) {
        check->tables[i]->stream(in, out.at[i], lines, &check->idle);
        check->tables[i]->finish_streaming();
    }
    return agree(&out);
}

static void run(checker *check, const char *family, bool (*trial)(checker *, variant), variant v,
                int trials) {
    check->declined = 0;
    for (int i = 0; i < trials; i++) {
        if (!trial(check, v)) {
            printf("FAILED: %s %s (rounding %d, from %s, to %s, size %zu), trial %d\n", check->isa,
                   family, (int)v.rounding, tw_dtype_name(v.from), tw_dtype_name(v.to), v.size, i);
            check->failed++;
            return;
        }
    }
    if (check->declined > trials - trials / 8) {
        printf("FAILED: %s %s (from %s, to %s) declined %d of %d trials\n", check->isa, family,
               tw_dtype_name(v.from), tw_dtype_name(v.to), check->declined, trials);
        check->failed++;
        return;
    }
    check->passed++;
}

static void check_pair(checker *check, variant v) {
    const twi_kernels *table = check->tables[1];
    if (table->cast[v.rounding][v.from][v.to]) {
        run(check, "cast", try_cast, v, TRIALS);
        run(check, "cast of every pattern", try_every_cast, v, 2);
    }
    for (v.quantiser = 0; v.quantiser < TWI_QUANTISERS; v.quantiser++) {
        const tw_dtype made = v.quantiser == TWI_BFP4 ? TW_BFLOAT4_B : TW_BFLOAT8_B;
        if (v.to == made && table->quantise[v.rounding][v.quantiser][v.from]) {
            run(check, "quantise", try_quantise, v, 4 * TRIALS);
        }
    }
    for (v.way = 0; v.way < TWI_TILIZE_WAYS && v.rounding == TW_ROUNDING_HOST; v.way++) {
        if (table->tilize[v.way][v.from][v.to]) {
            run(check, v.way & TWI_TRANSPOSED ? "transposing tilize" : "tilize", try_tilize, v,
                2 * TRIALS);
        }
    }
    if (table->untilize[v.from][v.to] && v.rounding == TW_ROUNDING_HOST) {
        run(check, "untilize", try_untilize, v, TRIALS);
    }
    if (twi_is_block_float(v.from) && v.to == TW_BFLOAT16) {
        run(check, "dequantise", try_dequantise, v, 4 * TRIALS);
    }
}

static void check_table(checker *check) {
    for (tw_dtype from = 0; twi_is_dtype(from); from++) {
        for (tw_dtype to = 0; twi_is_dtype(to); to++) {
            check_pair(check, (variant){.rounding = TW_ROUNDING_HOST, .from = from, .to = to});
            check_pair(check, (variant){.rounding = TW_ROUNDING_DEVICE, .from = from, .to = to});
        }
    }
    for (size_t size = 1; twi_size_class(size) < TWI_ELEMENT_SIZES; size *= 2) {
        run(check, "gather", try_gather, (variant){.size = size}, TRIALS);
        run(check, "stream groups", try_stream_groups, (variant){.size = size}, TRIALS);
        run(check, "transpose", try_transpose, (variant){.size = size}, TRIALS);
    }
    for (twi_code_format codes = TWI_CODE_NONE + 1; codes < TWI_CODE_FORMATS; codes++) {
        for (twi_product product = 0; product < TWI_PRODUCTS; product++) {
            const tw_dtype to = product == TWI_PRODUCT_FLOAT32 ? TW_FLOAT32 : TW_BFLOAT16;
            if (check->tables[1]->decode[codes][product]) {
                run(check, "decode", try_decode,
                    (variant){.to = to, .codes = codes, .product = product}, TRIALS);
            }
        }
    }
    run(check, "stream", try_stream, (variant){0}, TRIALS);
}

static bool can_run(tw_isa isa) {
#if defined(TWI_EMULATED_AVX512)
    return isa == TW_ISA_AVX512 && twi_cpu_has(TW_ISA_AVX2);
#else
    return twi_cpu_has(isa);
#endif
}

int main(int argc, char **argv) {
    checker check = {
        .seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1,
        .input = make_arena(),
        .second_input = make_arena(),
        .outputs = {make_arena(), make_arena()},
        .second_outputs = {make_arena(), make_arena()},
    };
    printf("seed %" PRIu64 "; this CPU gets %s\n", check.seed, tw_isa_name(tw_context_isa(NULL)));
    int skipped = 0;
    /* Scalar against itself still shows that it stays inside its buffers. */
    for (tw_isa isa = TW_ISA_SCALAR; tw_isa_name(isa); isa++) {
        check.isa = tw_isa_name(isa);
        check.tables[0] = &twi_scalar_kernels;
        check.tables[1] = twi_kernels_for(isa);
        printf("%s: %s\n", check.isa, can_run(isa) ? "checking" : "skipped");
        if (can_run(isa)) {
            check_table(&check);
        } else {
            skipped++;
        }
    }
    printf("%d passed, %d failed, %d skipped\n", check.passed, check.failed, skipped);
    enum { EXIT_SKIPPED = 77 };
    return check.failed ? EXIT_FAILURE : check.passed ? EXIT_SUCCESS : EXIT_SKIPPED;
}
