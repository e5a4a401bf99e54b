/* The inputs and outputs of trials, between guard pages. */
#include "base/arith.h"
#include "checker.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD_BYTES = 1 << 16, ARENA_BYTES = 1 << 20 };

uint64_t random_below(checker *check, uint64_t bound) {
    check->seed = check->seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (check->seed >> 24) % bound;
}

arena make_arena(void) {
    uint8_t *pages =
        mmap(NULL, ARENA_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED || mprotect(pages + GUARD_BYTES, ARENA_BYTES, PROT_READ | PROT_WRITE)) {
        perror("mmap");
        exit(1);
    }
    return (arena){pages + GUARD_BYTES};
}

size_t place(checker *check, size_t bytes) {
    const size_t slack = random_below(check, 2) ? 0 : random_below(check, TWI_CACHE_LINE);
    return random_below(check, 2) ? slack : ARENA_BYTES - bytes - slack;
}

void fill_with_hard_values(checker *check, uint8_t *bytes, size_t count, size_t size) {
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

const uint8_t *hard_values(checker *check, arena home, size_t count, size_t size) {
    uint8_t *values = home.start + place(check, count * size);
    fill_with_hard_values(check, values, count, size);
    return values;
}

twi_addresses scattered(checker *check, arena home, size_t count, size_t length, size_t size,
                        uintptr_t *offsets) {
    for (size_t i = 0; i < count; i++) {
        const size_t other = random_below(check, i + 1);
        offsets[i] = other < i ? offsets[other] : 0;
        offsets[other] = i * length * size;
    }
    return (twi_addresses){(uintptr_t)hard_values(check, home, count * length, size), offsets};
}

outputs outputs_at(const arena homes[2], size_t offset, size_t bytes) {
    const size_t begin = offset - twi_min(offset, TWI_CACHE_LINE);
    outputs out = {.margin_bytes = twi_min(offset + bytes + TWI_CACHE_LINE, ARENA_BYTES) - begin};
    for (int i = 0; i < 2; i++) {
        out.at[i] = homes[i].start + offset;
        out.margin[i] = memset(homes[i].start + begin, 0xA5, out.margin_bytes);
    }
    return out;
}

outputs make_outputs(checker *check, const arena homes[2], size_t bytes) {
    return outputs_at(homes, place(check, bytes), bytes);
}

bool agree(const outputs *out) {
    return memcmp(out->margin[0], out->margin[1], out->margin_bytes) == 0;
}

size_t code_bytes(tw_dtype dtype) {
    return TWI_GROUP * twi_dtypes[dtype].bits / 8;
}
