/* Integer arithmetic for sizes. */
#ifndef TWI_BASE_ARITH_H
#define TWI_BASE_ARITH_H

#include <stdbool.h>
#include <stdint.h>

#define TWI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t twi_min(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

static inline uint64_t twi_max(uint64_t a, uint64_t b) {
    return a > b ? a : b;
}

static inline uint64_t twi_div_up(uint64_t value, uint64_t divisor) {
    return value / divisor + (value % divisor != 0);
}

/* Sums and products stick at TWI_OVERFLOW, so a chain of them needs one test at its end. */
#define TWI_OVERFLOW UINT64_MAX

static inline uint64_t twi_add(uint64_t a, uint64_t b) {
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? TWI_OVERFLOW : sum;
}

static inline uint64_t twi_mul(uint64_t a, uint64_t b) {
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? TWI_OVERFLOW : product;
}

static inline uint64_t twi_round_up(uint64_t value, uint64_t multiple) {
    return twi_mul(twi_div_up(value, multiple), multiple);
}

static inline uint64_t twi_round_down(uint64_t value, uint64_t multiple) {
    return value - value % multiple;
}

#endif
