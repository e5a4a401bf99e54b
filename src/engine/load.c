/* The load stage: bringing a box's values for one step into the panel. */
#include "base/arith.h"
#include "engine/stages.h"

#include <string.h>

/* With fewer rows than this, transposing is no faster than picking elements. */
enum { LEAST_TRANSPOSED_ROWS = 2, LONGEST_SKIMMED_STRIDE = 32 };

/* Where a step is put together: rows end to end, in elements of some size. */
typedef struct grid {
    uint8_t *data;
    twi_rect step;
    size_t element_bytes, pitch;
} grid;

static grid grid_in(uint8_t *data, twi_rect step, size_t element_bytes) {
    return (grid){data, step, element_bytes, step.width * element_bytes};
}

static uint8_t *cell(const grid *to, uint64_t row, uint64_t column) {
    return to->data + (row - to->step.top) * to->pitch +
           (column - to->step.left) * to->element_bytes;
}

static void point_at_padding(twi_worker *worker, uintptr_t *rows, uint64_t count) {
    const tw_plan *plan = worker->plan;
    if (count > 0 && !worker->has_pad_row) {
        twi_fill(plan->pad, plan->carrier_bytes, worker->pad_row,
                 twi_min(worker->task.width, sizeof worker->pad_row / plan->carrier_bytes));
        worker->has_pad_row = true;
    }
    for (uint64_t i = 0; i < count; i++) {
        rows[i] = (uintptr_t)worker->pad_row;
    }
}

bool twi_point_at_rows(twi_worker *worker, const twi_box_input *box, twi_rect rect,
                       twi_row_table *row_table) {
    twi_walk columns = twi_walk_rect(worker, box->region, TWI_COLUMNS, rect);
    twi_span column;
    if (!box->loader->verbatim || !twi_walk_next(&columns, &column) || column.count < rect.width ||
        (column.stride != box->loader->unit && column.count > 1)) {
        return false;
    }
    twi_walk rows = twi_walk_rect(worker, box->region, TWI_ROWS, rect);
    uint64_t done = 0;
    uint64_t covered = 0;
    for (twi_span row; twi_walk_next(&rows, &row); covered += row.count) {
        const uint64_t first = row.position - rect.top;
        point_at_padding(worker, row_table->rows + done, first - done);
        uintptr_t address = (uintptr_t)(box->data + (row.offset + column.offset));
        for (done = first; done < first + row.count; done++, address += (uintptr_t)row.stride) {
            row_table->rows[done] = address;
        }
    }
    point_at_padding(worker, row_table->rows + done, rect.height - done);
    const twi_padding *padding = &rows.geometry->padding[TWI_ROWS];
    return covered == rect.height ||
           (rect.width * worker->plan->carrier_bytes <= sizeof worker->pad_row &&
            covered ==
                twi_logical_before(padding, rows.end) - twi_logical_before(padding, rect.top));
}

bool twi_point_at_columns(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                          uintptr_t *columns) {
    twi_walk rows = twi_walk_rect(worker, box->region, TWI_ROWS, rect);
    twi_span row;
    if (!box->loader->verbatim || !twi_walk_next(&rows, &row) || row.count < rect.height ||
        row.stride != box->loader->unit) {
        return false;
    }
    twi_walk walk = twi_walk_rect(worker, box->region, TWI_COLUMNS, rect);
    uint64_t done = 0;
    for (twi_span column; twi_walk_next(&walk, &column);) {
        uintptr_t address = (uintptr_t)(box->data + (row.offset + column.offset));
        for (uint64_t i = 0; i < column.count; i++, address += (uintptr_t)column.stride) {
            columns[done++] = address;
        }
    }
    return done == rect.width;
}

bool twi_find_in_tensor(const twi_worker *worker, const twi_box_input *box, twi_rect rect,
                        twi_rect *from) {
    const tw_spec *spec = box->loader->source.spec;
    const uint64_t width = spec->geometry.logical_2d_shape.width;
    twi_walk rows = twi_walk_rect(worker, box->region, TWI_ROWS, rect);
    twi_walk columns = twi_walk_rect(worker, box->region, TWI_COLUMNS, rect);
    twi_span row;
    twi_span column;
    if (!twi_walk_next(&columns, &column) || column.count < rect.width || column.stride != 1 ||
        !twi_walk_next(&rows, &row) || row.position != rect.top ||
        (row.count > 1 && row.stride != (int64_t)width)) {
        return false;
    }
    const uint64_t top = (uint64_t)(row.offset + column.offset) / width;
    const uint64_t left = (uint64_t)(row.offset + column.offset) % width;
    *from = (twi_rect){twi_physical_position(&spec->rows, top),
                       twi_physical_position(&spec->columns, left),
                       twi_min(row.count, twi_unbroken_count(&spec->rows, top)), rect.width};
    return from->height % worker->plan->target.tile.height == 0 &&
           twi_unbroken_count(&spec->columns, left) >= rect.width;
}

static twi_span shifted(twi_span span, int64_t offset) {
    span.offset += offset;
    return span;
}

static void read_lines(twi_worker *worker, const twi_box_input *box, twi_span starts,
                       uint64_t length, uint8_t *out, size_t pitch) {
    if (box->loader->source.spec) {
        twi_read_lines(worker, box, starts, length, out, pitch);
    } else {
        twi_copy_rows(box->data + starts.offset, starts.stride, out, (ptrdiff_t)pitch,
                      length * box->loader->element_bytes, starts.count);
    }
}

/* Tiles are read a group at a time, so close elements are best skimmed from a longer line. */
static void pick_elements(twi_worker *worker, const twi_box_input *box, twi_span elements,
                          uint8_t *out) {
    const size_t size = box->loader->element_bytes;
    if (!box->loader->source.spec || elements.stride < 1 ||
        elements.stride > LONGEST_SKIMMED_STRIDE) {
        read_lines(worker, box, elements, 1, out, size);
        return;
    }
    const uint64_t stride = (uint64_t)elements.stride;
    const uint64_t most = TWI_STEP_BYTES / size / stride;
    for (uint64_t done = 0; done < elements.count; done += most) {
        const uint64_t count = twi_min(most, elements.count - done);
        const twi_span start = {.count = 1, .offset = elements.offset + (int64_t)(done * stride)};
        read_lines(worker, box, start, (count - 1) * stride + 1, worker->columns, 0);
        twi_copy_rows(worker->columns, (ptrdiff_t)(stride * size), out + done * size,
                      (ptrdiff_t)size, size, count);
    }
}

/* Neighbouring columns whose sources run along the rows. They may come from many spans. */
typedef struct line_set {
    uint64_t position, count;
    uintptr_t lines[TWI_STEP_ROWS];
} line_set;

static void transpose_lines(twi_worker *worker, line_set *set, twi_span row, const grid *to) {
    if (set->count > 0) {
        TWI_KERNEL(worker->plan->kernels, transpose[twi_size_class(to->element_bytes)])
        ((twi_addresses){0, set->lines}, set->count, row.count,
         cell(to, row.position, set->position), to->pitch, &worker->ahead);
    }
    set->count = 0;
}

static void add_lines(twi_worker *worker, const twi_box_input *box, line_set *set, twi_span row,
                      twi_span column, const grid *to) {
    uintptr_t address = (uintptr_t)box->data + (uintptr_t)(row.offset + column.offset);
    uintptr_t stride = (uintptr_t)column.stride;
    if (box->loader->source.spec) {
        stride = row.count * to->element_bytes;
        uint8_t *lines = worker->columns + (column.position - to->step.left) * stride;
        twi_read_lines(worker, box, shifted(column, row.offset), row.count, lines, stride);
        address = (uintptr_t)lines;
    }
    for (uint64_t done = 0; done < column.count;) {
        if (set->count == TWI_STEP_ROWS || set->position + set->count != column.position + done) {
            transpose_lines(worker, set, row, to);
            set->position = column.position + done;
        }
        const uint64_t count = twi_min(column.count - done, TWI_STEP_ROWS - set->count);
        uintptr_t *lines = set->lines + set->count;
        for (uint64_t i = 0; i < count; i++, address += stride) {
            lines[i] = address;
        }
        set->count += count;
        done += count;
    }
}

/* Moves the elements of some rows as they are. */
static void move_rows(twi_worker *worker, const twi_box_input *box, twi_span row, const grid *to) {
    const int64_t unit = box->loader->unit;
    const bool runs_down = row.stride == unit && row.count >= LEAST_TRANSPOSED_ROWS;
    line_set set;
    set.position = set.count = 0;
    twi_walk columns = twi_walk_rect(worker, box->region, TWI_COLUMNS, to->step);
    for (twi_span column; twi_walk_next(&columns, &column);) {
        uint8_t *corner = cell(to, row.position, column.position);
        if (column.count > 1 ? column.stride == unit : !runs_down) {
            read_lines(worker, box, shifted(row, column.offset), column.count, corner, to->pitch);
        } else if (runs_down) {
            add_lines(worker, box, &set, row, column, to);
        } else {
            for (uint64_t i = 0; i < row.count; i++) {
                pick_elements(worker, box, shifted(column, row.offset + (int64_t)i * row.stride),
                              corner + i * to->pitch);
            }
        }
    }
    transpose_lines(worker, &set, row, to);
}

static void convert_rows(twi_worker *worker, const twi_box_input *box, twi_span row,
                         const grid *from, const grid *to) {
    twi_walk columns = twi_walk_rect(worker, box->region, TWI_COLUMNS, to->step);
    for (twi_span column; twi_walk_next(&columns, &column);) {
        const bool whole_rows = column.count == to->step.width;
        const uint64_t length = whole_rows ? row.count * column.count : column.count;
        for (uint64_t i = 0; i < (whole_rows ? 1 : row.count); i++) {
            uint8_t *values = cell(from, row.position + i, column.position);
            if (box->loader->source.big_endian) {
                twi_swap_bytes(values, from->element_bytes, length);
            }
            twi_cast_checked(worker, &box->loader->cast, values,
                             cell(to, row.position + i, column.position), length);
        }
    }
}

void twi_load(twi_worker *worker, const twi_box_input *box, twi_rect step) {
    const twi_loader *loader = box->loader;
    const grid panel = grid_in(worker->panel, step, worker->plan->carrier_bytes);
    const grid raw = grid_in(worker->raw, step, loader->element_bytes);
    twi_walk rows = twi_walk_rect(worker, box->region, TWI_ROWS, step);
    for (twi_span row; twi_walk_next(&rows, &row);) {
        move_rows(worker, box, row, loader->verbatim ? &panel : &raw);
        if (!loader->verbatim) {
            convert_rows(worker, box, row, &raw, &panel);
        }
    }
}
