/* Applying the block scales of a float8 source. */
#include "base/arith.h"
#include "engine/worker.h"

/* The factor of one element's block, and how many rows and columns of it remain from there. */
typedef struct scale_block {
    float factor;
    tw_size2d left;
} scale_block;

static scale_block block_at(const twi_scales *scales, uint64_t offset) {
    const uint64_t width = scales->matrix.width;
    const tw_size2d size = scales->block;
    const uint64_t row = offset / width;
    const uint64_t column = offset % width;
    return (scale_block){
        scales->factors[row / size.height * twi_div_up(width, size.width) + column / size.width],
        {size.height - row % size.height,
         twi_min(size.width - column % size.width, width - column)}};
}

/* How many steps of `stride` stay in the block. */
static uint64_t steps_within(const twi_scales *scales, scale_block block, int64_t stride) {
    const int64_t width = (int64_t)scales->matrix.width;
    if (stride > 0 && stride % width == 0) {
        return twi_div_up(block.left.height, (uint64_t)(stride / width));
    }
    return stride == 1 ? block.left.width : 1;
}

/* `index` counts elements of the step, in `raw` and in the panel alike. */
static void scale_run(twi_worker *worker, const twi_loader *loader, float factor, size_t index,
                      size_t count) {
    const tw_plan *plan = worker->plan;
    const bool casts = loader->cast.first != NULL;
    for (const size_t end = index + count; index < end; index += TWI_TILE_ELEMENTS / 4) {
        const size_t length = twi_min(end - index, TWI_TILE_ELEMENTS / 4);
        uint8_t *out = worker->panel + index * plan->carrier_bytes;
        loader->scale(worker->raw + index, factor, casts ? worker->batch[0] : out, length);
        if (casts) {
            twi_cast_run(&loader->cast, worker->batch[0], out, length);
        }
        twi_prefetch_tick(&worker->ahead);
    }
}

/* Cuts the rectangle of two spans into parts that each lie in one block. */
static void scale_rect(twi_worker *worker, const twi_loader *loader, twi_span row, twi_span column,
                       twi_rect step) {
    const twi_scales *scales = &loader->source.scales;
    /* Rows are taken together only if they and the columns move along different dims. */
    const bool independent = (row.stride == 1) != (column.stride == 1) && scales->matrix.width > 1;
    for (uint64_t top = 0, height; top < row.count; top += height) {
        height = independent ? row.count - top : 1;
        for (uint64_t left = 0, width; left < column.count; left += width) {
            const int64_t offset = row.offset + (int64_t)top * row.stride + column.offset +
                                   (int64_t)left * column.stride;
            const scale_block block = block_at(scales, (uint64_t)offset);
            height = twi_min(height, steps_within(scales, block, row.stride));
            width = twi_min(column.count - left, steps_within(scales, block, column.stride));
            const size_t corner =
                (row.position + top - step.top) * step.width + column.position + left - step.left;
            const bool whole_rows = width == step.width;
            for (uint64_t i = 0; i < (whole_rows ? 1 : height); i++) {
                scale_run(worker, loader, block.factor, corner + i * step.width,
                          whole_rows ? height * width : width);
            }
        }
    }
}

void twi_scale_step(twi_worker *worker, const twi_box_input *box, twi_rect step) {
    twi_walk rows = twi_walk_rect(worker, box->unstaged, TWI_ROWS, step);
    for (twi_span row; twi_walk_next(&rows, &row);) {
        twi_walk columns = twi_walk_rect(worker, box->unstaged, TWI_COLUMNS, step);
        for (twi_span column; twi_walk_next(&columns, &column);) {
            scale_rect(worker, box->loader, row, column, step);
        }
    }
}
