/* Applying the block scales of a float8 source. */
#include "base/arith.h"
#include "engine/worker.h"

/* One block of the source matrix, remembered because neighbouring elements mostly share it. */
typedef struct scale_block {
    uint64_t top, left;
    float factor;
} scale_block;

/* Moves `block` to the element at `offset`, and returns how many steps of `stride` stay in it. */
static uint64_t enter_block(const twi_scales *scales, uint64_t offset, int64_t stride,
                            scale_block *block) {
    const uint64_t width = scales->matrix.width;
    const tw_size2d size = scales->block;
    const uint64_t row = offset / width;
    const uint64_t column = offset - row * width;
    if (row - block->top >= size.height || column - block->left >= size.width) {
        const uint64_t down = row / size.height;
        const uint64_t across = column / size.width;
        *block = (scale_block){down * size.height, across * size.width,
                               scales->factors[down * twi_div_up(width, size.width) + across]};
    }
    if (stride == 1) {
        return twi_min(size.width - (column - block->left), width - column);
    }
    return stride == (int64_t)width ? size.height - (row - block->top) : 1;
}

static void scale_line(twi_worker *worker, const twi_loader *loader, twi_span line, size_t index,
                       scale_block *block) {
    const tw_plan *plan = worker->plan;
    const twi_scale_kernel scale = TWI_KERNEL(plan->kernels, scale[loader->source.dtype]);
    for (uint64_t done = 0; done < line.count;) {
        const uint64_t offset = (uint64_t)(line.offset + (int64_t)done * line.stride);
        const uint64_t run = enter_block(&loader->source.scales, offset, line.stride, block);
        const uint64_t count = twi_min(twi_min(run, line.count - done), TWI_TILE_ELEMENTS);
        uint8_t *out = worker->panel + (index + done) * plan->carrier_bytes;
        const bool rounds = loader->rounder.first != NULL;
        const bool casts = loader->cast.first != NULL;
        uint8_t *products = rounds || casts ? worker->batch[0] : out;
        uint8_t *rounded = !rounds ? products : casts ? worker->batch[1] : out;
        scale(worker->raw + index + done, block->factor, products, count);
        if (rounds) {
            twi_cast_run(&loader->rounder, products, rounded, count);
        }
        if (casts) {
            twi_cast_run(&loader->cast, rounded, out, count);
        }
        twi_prefetch_tick(&worker->ahead);
        done += count;
    }
}

void twi_scale_step(twi_worker *worker, const twi_feed *feed, twi_rect step) {
    scale_block block = {0, 0, feed->loader->source.scales.factors[0]};
    twi_walk rows = twi_walk_rect(worker, feed->unstaged, TWI_ROWS, step);
    for (twi_span row; twi_walk_next(&rows, &row);) {
        twi_walk columns = twi_walk_rect(worker, feed->unstaged, TWI_COLUMNS, step);
        for (twi_span column; twi_walk_next(&columns, &column);) {
            size_t index = (row.position - step.top) * step.width + (column.position - step.left);
            column.offset += row.offset;
            for (uint64_t i = 0; i < row.count; i++, index += step.width) {
                scale_line(worker, feed->loader, column, index, &block);
                column.offset += row.stride;
            }
        }
    }
}
