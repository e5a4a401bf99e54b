/* What the files of the kernel checker share. */
#ifndef TESTS_CHECKER_CHECKER_H
#define TESTS_CHECKER_CHECKER_H

#include "kernels/cast.h"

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
    int declined; /* Trials of the kernel at hand that compared nothing. */
} checker;

/* A buffer for each of the two kernels, at the same place, within a margin that must not change. */
typedef struct outputs {
    uint8_t *at[2], *margin[2];
    size_t margin_bytes;
} outputs;

/* Which kernel of a family. A trial uses the fields that its family has. */
typedef struct variant {
    tw_rounding rounding;
    tw_dtype from, to;
    size_t size;
    int quantiser, way;
    twi_code_format codes;
    twi_product product;
} variant;

/* buffers.c */
uint64_t random_below(checker *check, uint64_t bound);
arena make_arena(void);
/* Where a buffer goes in its arena: against one guard or the other, or a few bytes from it. */
size_t place(checker *check, size_t bytes);
/* Bytes that make ties, carries, zeros, subnormals, infinities and NaNs likely in every format.
 * Near the top of an element they vary little, so that a group's exponents are close. */
void fill_with_hard_values(checker *check, uint8_t *bytes, size_t count, size_t size);
const uint8_t *hard_values(checker *check, arena home, size_t count, size_t size);
/* `count` runs of `length` elements, in a scrambled order that includes both ends. */
twi_addresses scattered(checker *check, arena home, size_t count, size_t length, size_t size,
                        uintptr_t *offsets);
outputs outputs_at(const arena homes[2], size_t offset, size_t bytes);
outputs make_outputs(checker *check, const arena homes[2], size_t bytes);
bool agree(const outputs *out);
size_t code_bytes(tw_dtype dtype);

/* direct_kernels.c */
bool try_tilize(checker *check, variant v);
bool try_untilize(checker *check, variant v);

#endif
