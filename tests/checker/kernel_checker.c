/* Compares every kernel of every instruction set that the CPU has with the scalar one, bit for bit.
 * It walks the kernel tables, so it misses no variant. Buffers lie against guard pages, at either
 * end and at odd addresses. It needs only libc, so that it runs under qemu. Usage: [SEED] */
#include "base/arith.h"
#include "base/cpu.h"
#include "kernels/cast.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 1 << 16, ARENA_BYTES = 1 << 20, TRIALS = 120, MOST_GROUPS = 140 };

/* Readable memory between two ranges that fault. */
typedef struct arena {
    uint8_t *start;
} arena;

typedef struct checker {
    const twi_kernels *tables[2]; /* Scalar, then the one under test. */
    const char *isa;
    uint64_t seed;
    arena input, second_input, outputs[2], second_outputs[2];
    twi_prefetch idle;
    int passed, failed;
} checker;

static uint64_t random_below(checker *check, uint64_t bound) {
    check->seed = check->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (check->seed >> 24) % bound;
}

static arena make_arena(void) {
    uint8_t *pages =
        mmap(NULL, ARENA_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + GUARD_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE)) {
        perror("mmap");
        exit(1);
    }
    return (arena){pages + GUARD_BYTES};
}

/* Where a buffer goes in its arena: against one guard or the other, or a few bytes from it. */
static size_t place(checker *check, size_t bytes) {
    const size_t slack = random_below(check, 2) ? 0 : random_below(check, TWI_CACHE_LINE);
    return random_below(check, 2) ? slack : ARENA_BYTES - bytes - slack;
}

/* Bytes that make ties, carries, zeros, subnormals, infinities and NaNs likely in every format.
 * Near the top of an element they vary little, so that a group's exponents are close. */
static void fill_with_hard_values(checker *check, uint8_t *bytes, size_t count, size_t size) {
    static const uint8_t edges[] = {0,    0,    0,    0,    1,    2,    0x10,
                                    0x40, 0x7F, 0x80, 0x80, 0x81, 0xFE, 0xFF};
    static const uint8_t tops[] = {0, 0x01, 0x33, 0x38, 0x3F, 0x43, 0x47, 0x4B, 0x4E, 0x7B, 0x7E};
    const uint64_t style = random_below(check, 4);
    const uint64_t top = tops[random_below(check, TWI_COUNT(tops))];
    const uint64_t spread = 1 + random_below(check, 6);
    for (size_t i = 0; i < count * size; i++) {
        if (style > 1 && i % size == size - 1) {
            bytes[i] = (uint8_t)((top + random_below(check, spread)) ^ random_below(check, 2) << 7);
        } else if (style > 0 && random_below(check, 3)) {
            bytes[i] = edges[random_below(check, TWI_COUNT(edges))];
        } else {
            bytes[i] = (uint8_t)random_below(check, 256);
        }
    }
}

static const uint8_t *hard_values(checker *check, arena home, size_t count, size_t size) {
    uint8_t *values = home.start + place(check, count * size);
    fill_with_hard_values(check, values, count, size);
    return values;
}

/* `count` runs of `length` elements, in a scrambled order that includes both ends. */
static twi_addresses scattered(checker *check, arena home, size_t count, size_t length, size_t size,
                               uintptr_t *offsets) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(check, i + 1);
        offsets[i] = other < i ? offsets[other] : 0;
        offsets[other] = i * length * size;
    }
    return (twi_addresses){(uintptr_t)hard_values(check, home, count * length, size), offsets};
}

/* A buffer for each of the two kernels, at the same place, within a margin that must not change. */
typedef struct outputs {
    uint8_t *at[2], *margin[2];
    size_t margin_bytes;
} outputs;

static outputs outputs_at(const arena homes[2], size_t offset, size_t bytes) {
    const size_t begin = offset - twi_min(offset, TWI_CACHE_LINE);
    outputs out = {.margin_bytes = twi_min(offset + bytes + TWI_CACHE_LINE, ARENA_BYTES) - begin};
    for (int i = 0; i < 2; i++) {
        out.at[i] = homes[i].start + offset;
        out.margin[i] = memset(homes[i].start + begin, 0xA5, out.margin_bytes);
    }
    return out;
}

static outputs make_outputs(checker *check, const arena homes[2], size_t bytes) {
    return outputs_at(homes, place(check, bytes), bytes);
}

static bool agree(const outputs *out) {
    return memcmp(out->margin[0], out->margin[1], out->margin_bytes) == 0;
}

/* Which kernel of a family. A trial uses the fields that its family has. */
typedef struct variant {
    tw_rounding rounding;
    tw_dtype from, to;
    size_t size;
    int quantiser, way;
    twi_code_format codes;
    twi_product product;
} variant;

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

static size_t code_bytes(tw_dtype dtype) {
    return TWI_GROUP * twi_dtypes[dtype].bits / 8;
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

enum { TILE_GROUPS = 64, MOST_TILES = 19 };

static size_t tile_bytes(tw_dtype dtype) {
    return TILE_GROUPS * (code_bytes(dtype) + twi_is_block_float(dtype));
}

static size_t place_in_tile(size_t row, size_t column) {
    return (row / 16 * 2 + column / 16) * 256 + row % 16 * 16 + column % 16;
}

/* `count` parts of `bytes` each, with gaps, for both kernels. */
static outputs strip_outputs(checker *check, size_t count, size_t bytes, twi_strip_output *strip) {
    strip->mode = (twi_strip_mode)random_below(check, 3);
    const size_t unit = strip->mode == TWI_PAST_CACHE ? TWI_CACHE_LINE : 1;
    strip->pitch = twi_round_up(bytes + random_below(check, 2) * random_below(check, 99), unit);
    const size_t all = (count - 1) * strip->pitch + bytes;
    const outputs out = outputs_at(check->outputs, twi_round_down(place(check, all), unit), all);
    strip->first = out.at[1];
    return out;
}

/* What a direct kernel stands for, in scalar steps. False if it may decline the tile. */
static bool tilize_slowly(twi_addresses rows, variant v, uint8_t *tile) {
    const twi_kernels *scalar = &twi_scalar_kernels;
    const size_t size = tw_dtype_bytes(v.from);
    uint8_t values[4096], rounded[4096];
    for (size_t row = 0; row < 32; row++) {
        for (size_t column = 0; column < 32; column++) {
            const size_t at =
                v.way & TWI_TRANSPOSED ? place_in_tile(column, row) : place_in_tile(row, column);
            memcpy(values + at * size, twi_address(rows, row) + column * size, size);
        }
    }
    const bool quantises = twi_is_block_float(v.to);
    const tw_dtype held = !quantises ? v.to : v.way & TWI_VIA_BFLOAT16 ? TW_BFLOAT16 : v.from;
    const twi_cast cast = twi_cast_select(scalar, v.from, held, TW_ROUNDING_HOST);
    twi_cast_run(&cast, values, quantises ? rounded : tile, 1024);
    if (!quantises) {
        return true;
    }
    uintptr_t groups[TILE_GROUPS];
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        groups[i] = i * code_bytes(held);
    }
    scalar->quantise[TW_ROUNDING_HOST][twi_block_format(v.to)][held](
        (twi_addresses){(uintptr_t)rounded, groups}, TILE_GROUPS, tile, tile + TILE_GROUPS,
        &(twi_prefetch){0});
    bool is_ordinary = true;
    for (size_t i = 0; i < TILE_GROUPS; i++) {
        is_ordinary &= tile[i] == 0 || (tile[i] >= 32 && tile[i] < 255);
    }
    return is_ordinary;
}

/* Hard values nearly always hold an infinity, which a kernel would decline. So most trials keep the
 * exponents in a band, anywhere in their range, and a few rows are all zeros or subnormals. */
static void limit_exponents(checker *check, twi_addresses rows, size_t length, tw_dtype dtype) {
    const size_t size = tw_dtype_bytes(dtype);
    const int shift = dtype == TW_FLOAT16 ? 10 : 7;
    const uint64_t all = dtype == TW_FLOAT16 ? 31 : 255;
    const uint64_t band = random_below(check, 2) ? 40 : all;
    const uint64_t top = random_below(check, 8) ? random_below(check, twi_min(band, all)) : all - 1;
    const uint64_t spread = 1 + random_below(check, random_below(check, 2) ? 4 : 26);
    for (size_t row = 0; row < 32; row++) {
        const bool is_faint = random_below(check, 16) == 0;
        for (size_t i = 1; i <= length; i++) {
            uint8_t *at = (uint8_t *)twi_address(rows, row) + i * size - 2;
            const uint64_t exponent =
                is_faint ? 0 : top - twi_min(top, random_below(check, spread));
            uint16_t word;
            memcpy(&word, at, 2);
            word = (uint16_t)((word & ~(all << shift)) | exponent << shift);
            memcpy(at, &word, 2);
        }
    }
}

static bool try_tilize(checker *check, variant v) {
    uintptr_t offsets[32];
    const size_t count = 1 + random_below(check, 3);
    const size_t size = tw_dtype_bytes(v.from);
    const twi_addresses rows = scattered(check, check->input, 32, 32 * count, size, offsets);
    if (twi_is_block_float(v.to) && random_below(check, 8)) {
        limit_exponents(check, rows, 32 * count, v.from);
    }
    twi_strip_output tiles;
    const outputs out = strip_outputs(check, count, tile_bytes(v.to), &tiles);
    bool is_ordinary = true;
    for (size_t i = 0; i < count; i++) {
        is_ordinary &= tilize_slowly((twi_addresses){rows.base + 32 * i * size, offsets}, v,
                                     out.at[0] + i * tiles.pitch);
    }
    const bool rounds_down = twi_is_block_float(v.to) && random_below(check, 16) == 0;
    fesetround(rounds_down ? FE_DOWNWARD : FE_TONEAREST);
    const bool is_done = check->tables[1]->tilize[v.way][v.from][v.to](rows, count, tiles);
    fesetround(FE_TONEAREST);
    check->tables[1]->finish_streaming();
    return is_done ? agree(&out) : !is_ordinary || rounds_down;
}

static void untilize_slowly(const uint8_t *tile, variant v, uint8_t *rows, size_t pitch) {
    const bool is_packed = twi_is_block_float(v.from);
    const twi_cast cast = twi_cast_select(&twi_scalar_kernels, is_packed ? TW_BFLOAT16 : v.from,
                                          v.to, TW_ROUNDING_HOST);
    for (size_t row = 0; row < 32; row++) {
        for (size_t column = 0; column < 32; column += TWI_GROUP) {
            const uintptr_t group = place_in_tile(row, column) / TWI_GROUP;
            const uintptr_t codes = TILE_GROUPS + group * code_bytes(v.from);
            uint8_t values[2 * TWI_GROUP];
            if (is_packed) {
                twi_scalar_kernels.dequantise[TW_ROUNDING_HOST][twi_block_format(v.from)](
                    (twi_addresses){(uintptr_t)tile, &group},
                    (twi_addresses){(uintptr_t)tile, &codes}, 1, values, &(twi_prefetch){0});
            }
            twi_cast_run(&cast, is_packed ? values : tile + group * code_bytes(v.from),
                         rows + row * pitch + column * cast.to_bytes, TWI_GROUP);
        }
    }
}

static bool try_untilize(checker *check, variant v) {
    const size_t count = 1 + random_below(check, random_below(check, 4) ? 3 : MOST_TILES);
    uint8_t *tiles = (uint8_t *)hard_values(check, check->input, count, tile_bytes(v.from));
    const size_t row_bytes = 2 * code_bytes(v.to);
    bool is_ordinary = count * row_bytes % TWI_CACHE_LINE == 0;
    for (size_t i = 0; twi_is_block_float(v.from) && i < count * TILE_GROUPS; i++) {
        uint8_t *exponent = tiles + i / TILE_GROUPS * tile_bytes(v.from) + i % TILE_GROUPS;
        *exponent = (uint8_t)(random_below(check, 500) ? 7 + random_below(check, 248)
                                                       : random_below(check, 8) - 1);
        is_ordinary &= *exponent >= 7 && *exponent < 255;
    }
    twi_strip_output rows;
    const outputs out = strip_outputs(check, 32, count * row_bytes, &rows);
    for (size_t i = 0; i < count; i++) {
        untilize_slowly(tiles + i * tile_bytes(v.from), v, out.at[0] + i * row_bytes, rows.pitch);
    }
    const bool is_done = check->tables[1]->untilize[v.from][v.to](tiles, count, rows);
    check->tables[1]->finish_streaming();
    return is_done ? agree(&out) : !is_ordinary;
}

static void run(checker *check, const char *family, bool (*trial)(checker *, variant), variant v,
                int trials) {
    for (int i = 0; i < trials; i++) {
        if (!trial(check, v)) {
            printf("FAILED: %s %s (rounding %d, from %s, to %s, size %zu), trial %d\n", check->isa,
                   family, (int)v.rounding, tw_dtype_name(v.from), tw_dtype_name(v.to), v.size, i);
            check->failed++;
            return;
        }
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
