/* Vector kernels that only move elements. */
#ifndef TWI_KERNELS_VECTOR_MOVE_H
#define TWI_KERNELS_VECTOR_MOVE_H

#include "kernels/vector/types.h"

TWI_INLINE void move_groups(twi_addresses groups, size_t index, uint8_t *out, size_t group_bytes) {
    const uint8_t *in = twi_address(groups, index);
    out += index * group_bytes;
    if (group_bytes >= VECTOR_BYTES) {
        UNROLLED for (size_t at = 0; at < group_bytes; at += VECTOR_BYTES) {
            store(out + at, load(in + at));
        }
    } else if (group_bytes == VECTOR_BYTES / 2) {
        /* GCC would split a plain memcpy into lanes. */
        uint8_t half __attribute__((vector_size(VECTOR_BYTES / 2)));
        memcpy(&half, in, sizeof half);
        memcpy(out, &half, sizeof half);
    } else {
        memcpy(out, in, group_bytes);
    }
}

/* Rows of a matrix often fall in one set of the first-level cache, so each line is used up while it
 * is there: neighbours in memory are moved together. */
TWI_INLINE void gather(twi_addresses groups, size_t count, size_t apart, uint8_t *out,
                       twi_prefetch *ahead, size_t element_bytes) {
    const size_t group_bytes = TWI_GROUP * element_bytes;
    size_t done = apart % 4 == 0 ? count - (uint32_t)count % (uint32_t)(2 * apart) : 0;
    for (size_t first = 0; first < apart && done > 0; first += 4) {
        for (size_t at = first; at < done; at += 2 * apart) {
            UNROLLED for (size_t i = at; i < at + 4; i++) {
                move_groups(groups, i, out, group_bytes);
                move_groups(groups, i + apart, out, group_bytes);
            }
            if (element_bytes >= sizeof(float)) { /* Less is too little work for a tick. */
                twi_prefetch_tick(ahead);
            }
        }
    }
    for (; done < count; done++) {
        move_groups(groups, done, out, group_bytes);
    }
}

TWI_INLINE void stream_group(const uint8_t *in, uint8_t *out, size_t group_bytes) {
    UNROLLED for (size_t at = 0; at < group_bytes; at += LANE_BYTES) {
        stream_lane(in + at, out + at);
    }
}

TWI_INLINE void stream_groups(twi_addresses groups, size_t count, uint8_t *out, twi_prefetch *ahead,
                              size_t element_bytes) {
    const size_t group_bytes = TWI_GROUP * element_bytes;
    const size_t per_tick = 4 * TWI_CACHE_LINE / group_bytes;
    size_t done = 0;
    for (; count - done >= per_tick; done += per_tick) {
        UNROLLED for (size_t i = 0; i < per_tick; i++) {
            stream_group(twi_address(groups, done + i), out + (done + i) * group_bytes,
                         group_bytes);
        }
        twi_prefetch_tick(ahead);
    }
    for (; done < count; done++) {
        stream_group(twi_address(groups, done), out + done * group_bytes, group_bytes);
    }
}

/* Turns a square of one lane's width in every lane. */
TWI_INLINE void transpose_squares(twi_addresses lines, size_t offset, uint8_t *rows,
                                  size_t row_pitch, size_t element_bytes) {
    const size_t side = LANE_BYTES / element_bytes;
    u8v square[LANE_BYTES];
    UNROLLED for (size_t i = 0; i < side; i++) {
        square[i] = load(twi_address(lines, i) + offset);
    }
    zip_rounds(square, side, element_bytes);
    UNROLLED for (size_t i = 0; i < side; i++) {
        store_lanes(rows + i * row_pitch, side * row_pitch, square[i]);
    }
}

TWI_INLINE void transpose(twi_addresses lines, size_t line_count, size_t length, uint8_t *rows,
                          size_t row_pitch, twi_prefetch *ahead, size_t element_bytes) {
    const size_t side = LANE_BYTES / element_bytes;
    const size_t stretch = VECTOR_BYTES / element_bytes;
    if (line_count < side || length < stretch) {
        NARROWER_KERNELS.transpose[twi_size_class(element_bytes)](lines, line_count, length, rows,
                                                                  row_pitch, ahead);
        return;
    }
    /* The last square each way steps back to overlap the one before. */
    for (size_t next_line = 0; next_line < line_count; next_line += side) {
        const size_t i = next_line + side <= line_count ? next_line : line_count - side;
        for (size_t next = 0; next < length; next += stretch) {
            const size_t j = next + stretch <= length ? next : length - stretch;
            transpose_squares(twi_addresses_from(lines, i), j * element_bytes,
                              rows + j * row_pitch + i * element_bytes, row_pitch, element_bytes);
            twi_prefetch_tick(ahead);
        }
    }
}

TWI_EACH_ELEMENT_SIZE(TWI_DEFINE_MOVE_KERNELS)

TWI_INLINE void stream_lines(const uint8_t *in, uint8_t *out, size_t lines) {
    UNROLLED for (size_t at = 0; at < lines * TWI_CACHE_LINE; at += VECTOR_BYTES) {
        store_streaming(out + at, load(in + at));
    }
}

static void stream(const uint8_t *in, uint8_t *out, size_t lines, twi_prefetch *ahead) {
    size_t done = 0;
    for (; lines - done >= 4; done += 4) {
        stream_lines(in + done * TWI_CACHE_LINE, out + done * TWI_CACHE_LINE, 4);
        twi_prefetch_tick(ahead);
    }
    for (; done < lines; done++) {
        stream_lines(in + done * TWI_CACHE_LINE, out + done * TWI_CACHE_LINE, 1);
    }
}

#endif
