#include "spec/split_squares.h"

#include "base/arith.h"

uint64_t twi_square_count(tw_size2d tiles, uint64_t side) {
    return twi_div_up(tiles.height, side) * twi_div_up(tiles.width, side);
}

/* The least side that makes at most `most` squares, or else that makes one. */
static uint64_t least_side(tw_size2d tiles, uint64_t most) {
    uint64_t low = 1;
    uint64_t high = twi_max(tiles.height, tiles.width);
    while (low < high) {
        const uint64_t side = low + (high - low) / 2;
        if (twi_square_count(tiles, side) <= most) {
            high = side;
        } else {
            low = side + 1;
        }
    }
    return low;
}

uint64_t twi_least_square_side(tw_size2d tiles, uint64_t cores) {
    return least_side(tiles, cores - 1);
}

/* The fewest strips, from `strips` up, whose squares leave a cliff narrower than `run`; 0 if there
 * are none. A wider square narrows the cliff until a row has room for one fewer, so each step goes
 * straight to where the cliff would be narrow enough. */
static uint64_t fewest_strips(uint64_t width, uint64_t strip, uint64_t strips, uint64_t run) {
    while (strips <= twi_div_up(width, strip)) {
        const uint64_t across = width / (strips * strip);
        if (width % (strips * strip) < run) {
            return strips;
        }
        if (across == 0) {
            break;
        }
        strips = (width - run) / across / strip + 1;
    }
    return 0;
}

/* Of the sides that are two or more strips, each narrower than `run`, TT-NN takes the one that uses
 * the most cores, then the one with the fewest strips, and then the widest. */
uint64_t twi_square_side(tw_size2d tiles, uint64_t cores, uint64_t run) {
    uint64_t best = twi_least_square_side(tiles, cores);
    /* TT-NN counts tiles in 32 bits, and that also bounds the search. */
    if (best <= run || tiles.height * tiles.width > UINT32_MAX) {
        return best;
    }
    const uint64_t least = least_side(tiles, cores);
    uint64_t best_count = 0, best_strips = 0;
    for (uint64_t strip = run ? run - 1 : 0; strip > 0; strip--) {
        const uint64_t strips =
            fewest_strips(tiles.width, strip, twi_max(twi_div_up(least, strip), 2), run);
        const uint64_t count = strips ? twi_square_count(tiles, strips * strip) : 0;
        if (count > best_count || (count == best_count && strips < best_strips)) {
            best = strips * strip;
            best_count = count;
            best_strips = strips;
        }
    }
    return best;
}
