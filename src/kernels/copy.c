/* Small copies and fills, for the edges of tiles and shards. */
#include "kernels/kernels.h"

#include <string.h>

/* A run of `width` to twice `width` bytes is two fixed-size moves, which may overlap. That is
 * several times faster than a call to memcpy. */
static inline void copy_rows_in_two(const uint8_t *in, ptrdiff_t in_pitch, uint8_t *out,
                                    ptrdiff_t out_pitch, size_t bytes, size_t count, size_t width) {
    for (ptrdiff_t row = 0; row < (ptrdiff_t)count; row++) {
        const uint8_t *from = in + row * in_pitch;
        uint8_t *to = out + row * out_pitch;
        memcpy(to, from, width);
        if (bytes > width) {
            memcpy(to + bytes - width, from + bytes - width, width);
        }
    }
}

void twi_copy_rows(const uint8_t *in, ptrdiff_t in_pitch, uint8_t *out, ptrdiff_t out_pitch,
                   size_t bytes, size_t count) {
    if (in_pitch == out_pitch && in_pitch == (ptrdiff_t)bytes) {
        memcpy(out, in, bytes * count);
    } else if (bytes > 128) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, bytes);
    } else if (bytes >= 64) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 64);
    } else if (bytes >= 32) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 32);
    } else if (bytes >= 16) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 16);
    } else if (bytes >= 8) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 8);
    } else if (bytes >= 4) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 4);
    } else if (bytes >= 2) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 2);
    } else if (bytes == 1) {
        copy_rows_in_two(in, in_pitch, out, out_pitch, bytes, count, 1);
    }
}

void twi_fill(const uint8_t *element, size_t element_bytes, uint8_t *out, size_t count) {
    const size_t bytes = count * element_bytes;
    if (memcmp(element, element + 1, element_bytes - 1) == 0) {
        memset(out, element[0], bytes);
    } else if (count > 0) {
        memcpy(out, element, element_bytes);
        for (size_t done = element_bytes; done < bytes; done *= 2) {
            memcpy(out + done, out, done < bytes - done ? done : bytes - done);
        }
    }
}

void twi_swap_bytes(uint8_t *elements, size_t element_bytes, size_t count) {
    for (size_t i = 0; i < count; i++, elements += element_bytes) {
        for (size_t low = 0, high = element_bytes - 1; low < high; low++, high--) {
            const uint8_t byte = elements[low];
            elements[low] = elements[high];
            elements[high] = byte;
        }
    }
}
