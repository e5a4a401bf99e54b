/* The kernels: loops over pointers, strides and counts, which know nothing of specs.
 *
 * The scalar ones define the result, and every other must match them bit for bit. None needs
 * aligned pointers unless it says so, and none touches a byte outside its arguments. */
#ifndef TWI_KERNELS_KERNELS_H
#define TWI_KERNELS_KERNELS_H

#include "base/dtype.h"
#include "kernels/prefetch.h"
#include "tilewright/context.h"

/* A group is 16 elements: one row of a tile's face, and what shares a block float's exponent. */
enum { TWI_GROUP = 16, TWI_ROUNDINGS = 2, TWI_BLOCK_FORMATS = 2, TWI_ELEMENT_SIZES = 4 };

/* Indexes into the tables: the block formats, and a second way in which the card makes one. */
enum { TWI_BFP8, TWI_BFP4, TWI_BFP8_VIA_7_BITS, TWI_QUANTISERS };

/* Addresses base + offsets[i]. Either part may be the absolute one, so that one table serves a
 * whole row of tiles, or every row of one, as the base moves. */
typedef struct twi_addresses {
    uintptr_t base;
    const uintptr_t *offsets;
} twi_addresses;

static inline const uint8_t *twi_address(twi_addresses addresses, size_t index) {
    return (const uint8_t *)(addresses.base + addresses.offsets[index]);
}

static inline twi_addresses twi_addresses_from(twi_addresses addresses, size_t index) {
    return (twi_addresses){addresses.base, addresses.offsets + index};
}

/* The numbers that quantised checkpoints store. Of two 4-bit codes, the first is the low nibble. */
typedef enum twi_code_format {
    TWI_CODE_NONE,
    TWI_CODE_E4M3,
    TWI_CODE_E5M2,
    TWI_CODE_E2M1,
    TWI_CODE_E2M1_ONE_ZERO, /* Code 8 is +0, not -0. */
    TWI_CODE_INT8,
    TWI_CODE_EXCESS_128, /* A byte, less 128. */
    TWI_CODE_EXCESS_8,   /* A nibble, less 8. */
    TWI_CODE_FORMATS
} twi_code_format;

static inline uint32_t twi_code_bits(twi_code_format format) {
    return format == TWI_CODE_E2M1 || format == TWI_CODE_E2M1_ONE_ZERO ||
                   format == TWI_CODE_EXCESS_8
               ? 4
               : 8;
}

static inline bool twi_is_integer_code(twi_code_format format) {
    return format >= TWI_CODE_INT8;
}

/* What becomes of a code's product with its factor. */
typedef enum twi_product {
    TWI_PRODUCT_FLOAT32,
    TWI_PRODUCT_BFLOAT16,
    TWI_PRODUCT_VIA_FLOAT16, /* It is rounded to float16, and that to bfloat16. */
    TWI_PRODUCTS
} twi_product;

/* One factor for each group, or for each element. Integer codes may have as many zero points. */
typedef struct twi_scaling {
    const float *factors, *zero_points;
    bool per_element;
} twi_scaling;

static inline twi_scaling twi_scaling_from(twi_scaling scaling, size_t group) {
    const size_t index = scaling.per_element ? group * TWI_GROUP : group;
    return (twi_scaling){scaling.factors + index,
                         scaling.zero_points ? scaling.zero_points + index : NULL,
                         scaling.per_element};
}

/* Converts `count` consecutive elements. */
typedef void (*twi_cast_kernel)(const uint8_t *in, uint8_t *out, size_t count);
/* Gives (code - zero point) * factor, in float32, for each code of `count` groups. */
typedef void (*twi_decode_kernel)(const uint8_t *codes, size_t count, twi_scaling scaling,
                                  uint8_t *out);
/* Lays `count` groups end to end. This is both tilize and untilize: only the addresses differ.
 * `apart` is a hint, above 0: groups that far apart tend to be neighbours in memory. */
typedef void (*twi_gather_kernel)(twi_addresses groups, size_t count, size_t apart, uint8_t *out,
                                  twi_prefetch *ahead);
/* The same in order and past the cache, to an address that is a multiple of 16. */
typedef void (*twi_stream_groups_kernel)(twi_addresses groups, size_t count, uint8_t *out,
                                         twi_prefetch *ahead);
/* Element j of line i goes to element i of row j. */
typedef void (*twi_transpose_kernel)(twi_addresses lines, size_t line_count, size_t length,
                                     uint8_t *rows, size_t row_pitch, twi_prefetch *ahead);
/* Writes an exponent byte and 16 codes for each group. */
typedef void (*twi_quantise_kernel)(twi_addresses groups, size_t count, uint8_t *exponents,
                                    uint8_t *codes, twi_prefetch *ahead);
/* Writes 16 bfloat16 values for each group, which is exact. Returns whether an exponent was 255,
 * without which there can be no NaN. */
typedef bool (*twi_dequantise_kernel)(twi_addresses exponents, twi_addresses codes, size_t count,
                                      uint8_t *out, twi_prefetch *ahead);
/* Copies whole cache lines to an aligned address, past the cache where the CPU can. */
typedef void (*twi_stream_kernel)(const uint8_t *in, uint8_t *out, size_t lines,
                                  twi_prefetch *ahead);

/* The direct kernels turn 32 rows into a strip of 32x32 tiles, or back, in one call and with host
 * rounding. They are a shortcut, with no scalar form: each must give what the kernels above give
 * together. One may decline a strip that has a block float's most extreme exponents, or any strip
 * if the floating-point rounding mode is not the default. It then returns false, and may have
 * written any of its output. */
enum { TWI_MOST_STRIP_TILES = 256 };

typedef enum twi_strip_mode {
    TWI_IN_CACHE,      /* Both sides are small, and nothing is prefetched. */
    TWI_THROUGH_CACHE, /* They are large, so the lines of the output are prefetched. */
    TWI_PAST_CACHE     /* They are large, and each tile or row of the output begins a cache line. */
} twi_strip_mode;

/* Tiles, or rows, that lie `pitch` bytes apart. */
typedef struct twi_strip_output {
    uint8_t *first;
    size_t pitch;
    twi_strip_mode mode;
} twi_strip_output;

/* Takes up to TWI_MOST_STRIP_TILES. */
typedef bool (*twi_tilize_kernel)(twi_addresses rows, size_t count, twi_strip_output tiles);
/* Also declines an odd count of tiles whose rows are half a cache line. */
typedef bool (*twi_untilize_kernel)(const uint8_t *tiles, size_t count, twi_strip_output rows);

/* Whether a tile holds the rows or their transpose, and whether each value is first rounded to
 * bfloat16. */
enum { TWI_PLAIN = 0, TWI_TRANSPOSED = 1, TWI_ONCE = 0, TWI_VIA_BFLOAT16 = 2, TWI_TILIZE_WAYS = 4 };

/* A vector table leaves out what it does not improve. */
typedef struct twi_kernels {
    twi_cast_kernel cast[TWI_ROUNDINGS][TWI_DTYPE_COUNT][TWI_DTYPE_COUNT];
    twi_decode_kernel decode[TWI_CODE_FORMATS][TWI_PRODUCTS];
    twi_gather_kernel gather[TWI_ELEMENT_SIZES];
    twi_stream_groups_kernel stream_groups[TWI_ELEMENT_SIZES];
    twi_transpose_kernel transpose[TWI_ELEMENT_SIZES];
    twi_quantise_kernel quantise[TWI_ROUNDINGS][TWI_QUANTISERS][TWI_DTYPE_COUNT];
    twi_dequantise_kernel dequantise[TWI_ROUNDINGS][TWI_BLOCK_FORMATS];
    twi_stream_kernel stream;
    /* A plain move is listed under the unsigned dtype of its size. */
    twi_tilize_kernel tilize[TWI_TILIZE_WAYS][TWI_DTYPE_COUNT][TWI_DTYPE_COUNT];
    twi_untilize_kernel untilize[TWI_DTYPE_COUNT][TWI_DTYPE_COUNT];
    void (*finish_streaming)(void); /* Before another thread may read what was streamed. */
} twi_kernels;

static inline int twi_block_format(tw_dtype dtype) {
    return dtype == TW_BFLOAT4_B ? TWI_BFP4 : TWI_BFP8;
}

static inline int twi_size_class(size_t element_bytes) {
    return __builtin_ctzl(element_bytes);
}

extern const twi_kernels twi_scalar_kernels, twi_avx2_kernels, twi_avx512_kernels, twi_neon_kernels;

const twi_kernels *twi_kernels_for(tw_isa isa);

/* An entry of a table, or else the scalar one, which may be NULL too. */
#define TWI_KERNEL(kernels, entry) ((kernels)->entry ? (kernels)->entry : twi_scalar_kernels.entry)

/* Copies `count` short runs of `bytes`. Compilers do this well enough for every CPU. */
void twi_copy_rows(const uint8_t *in, ptrdiff_t in_pitch, uint8_t *out, ptrdiff_t out_pitch,
                   size_t bytes, size_t count);
/* Repeats one element. */
void twi_fill(const uint8_t *element, size_t element_bytes, uint8_t *out, size_t count);
void twi_swap_bytes(uint8_t *elements, size_t element_bytes, size_t count);

#endif
