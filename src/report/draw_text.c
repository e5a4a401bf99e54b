/* The picture in a terminal. Each cell has its label in its top edge, and its fill below. */
#include "report/scene.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ROWS = 10, PREFERRED_LINES = 16, WIDEST_CELL = 24, NARROWEST_CELL = 3 };

typedef enum ink {
    INK_NONE,
    INK_VALUES,
    INK_TOP, /* Values above, and none below. */
    INK_LEFT,
    INK_CORNER,
    INK_PADDING,
    INK_HOLE,
    INK_MARK,
    INK_COUNT
} ink;

static const char *const glyphs[INK_COUNT] = {" ", "█", "▀", "▌", "▘", "░", "·", "X"};

/* From the 256-colour palette; these read on dark and on light backgrounds. */
enum { PLAIN = 0, GREY = 244, AMBER = 214, RED = 197 };
static const int bank_colors[] = {68, 73, 104, 72};

typedef struct canvas {
    tw_text *text;
    const twi_scene *scene;
    bool color;
    int pen;
    int margin; /* The width of the row numbers. */
    uint32_t cell_width, cell_lines;
    bool used[INK_COUNT];
} canvas;

static tw_text *pen(canvas *on, int color) {
    if (on->color && color != on->pen) {
        twi_text_printf(on->text, color == PLAIN ? "\033[0m" : "\033[38;5;%dm", color);
        on->pen = color;
    }
    return on->text;
}

static void end_line(canvas *on) {
    twi_text_put(pen(on, PLAIN), "\n");
}

static int bank_color(tw_core place) {
    return bank_colors[(place.x + 2 * place.y) % TWI_COUNT(bank_colors)];
}

static int digits(uint64_t number) {
    return snprintf(NULL, 0, "%" PRIu64, number);
}

/* What lies in one of the `steps` equal parts of a cell, along one axis. INK_TOP is a mix. */
static ink ink_along(const twi_scene_axis *axis, uint64_t cell, uint32_t step, uint32_t steps) {
    const uint64_t start = cell * axis->cell_size;
    const uint64_t begin = start + axis->cell_size * step / steps;
    const uint64_t end = twi_max(start + axis->cell_size * (step + 1) / steps, begin + 1);
    const uint64_t values = twi_scene_values(axis, begin, end);
    if (axis->mark >= begin && axis->mark < end) {
        return INK_MARK;
    }
    if (begin >= axis->extent) {
        return INK_HOLE;
    }
    return values == end - begin ? INK_VALUES : values ? INK_TOP : INK_PADDING;
}

static ink ink_at(const canvas *on, uint64_t row, uint32_t line, uint64_t column, uint32_t step) {
    twi_scene_axis rows = on->scene->rows, columns = on->scene->columns;
    if (ink_along(&rows, row, line, on->cell_lines) == INK_MARK &&
        ink_along(&columns, column, step, on->cell_width) == INK_MARK) {
        return INK_MARK;
    }
    rows.mark = columns.mark = TWI_GAP;
    const ink down = ink_along(&rows, row, line, on->cell_lines);
    const ink across = ink_along(&columns, column, step, on->cell_width);
    if (across == INK_TOP && down <= INK_TOP) {
        return down == INK_TOP ? INK_CORNER : INK_LEFT;
    }
    return (ink)twi_max(down, across);
}

static void put_ink(canvas *on, ink kind, int values_color) {
    const int color = kind < INK_PADDING    ? values_color
                      : kind == INK_PADDING ? AMBER
                      : kind == INK_HOLE    ? GREY
                                            : RED;
    on->used[kind] = true;
    twi_text_put(pen(on, color), glyphs[kind]);
}

/* The top edge of a row of cells, or for the row TWI_GAP a bare edge. */
static void draw_edge(canvas *on, uint64_t row, const char *const joints[3]) {
    const twi_scene_axis *rows = &on->scene->rows, *columns = &on->scene->columns;
    if (row == TWI_GAP) {
        twi_text_printf(on->text, "%*s ", on->margin, "");
    } else {
        twi_text_printf(pen(on, GREY), "%*" PRIu64 " ", on->margin,
                        rows->origin + row * rows->cell_size);
    }
    for (uint32_t i = 0; i < columns->shown_count; i++) {
        twi_text_put(pen(on, GREY), joints[i > 0]);
        if (columns->shown[i] == TWI_GAP) {
            twi_text_put(on->text, "┄");
            continue;
        }
        size_t length = 0;
        if (row != TWI_GAP) {
            const twi_label label = twi_scene_cell_at(on->scene, row, columns->shown[i]).label;
            length = strlen(label.text);
            twi_text_put(pen(on, PLAIN), label.text);
        }
        twi_text_repeat(pen(on, GREY), "─", on->cell_width - twi_min(length, on->cell_width));
    }
    twi_text_put(on->text, joints[2]);
    end_line(on);
}

static void draw_fill(canvas *on, uint64_t row, uint32_t line) {
    const twi_scene_axis *columns = &on->scene->columns;
    twi_text_printf(on->text, "%*s ", on->margin, "");
    for (uint32_t i = 0; i < columns->shown_count; i++) {
        const uint64_t column = columns->shown[i];
        twi_text_put(pen(on, GREY), column == TWI_GAP ? "│ " : "│");
        if (column != TWI_GAP) {
            const int color = bank_color(twi_scene_cell_at(on->scene, row, column).place);
            for (uint32_t step = 0; step < on->cell_width; step++) {
                put_ink(on, ink_at(on, row, line, column, step), color);
            }
        }
    }
    twi_text_put(pen(on, GREY), "│");
    end_line(on);
}

/* A column's number is left out if the one before it is in the way. */
static void draw_column_numbers(canvas *on) {
    const twi_scene_axis *columns = &on->scene->columns;
    int written = 0, position = on->margin + 1;
    for (uint32_t i = 0; i < columns->shown_count; i++) {
        const uint64_t column = columns->shown[i];
        if (column != TWI_GAP && written < position) {
            const uint64_t number = column * columns->cell_size;
            twi_text_printf(pen(on, GREY), "%*s%" PRIu64, position - written, "", number);
            written = position + digits(number);
        }
        position += column == TWI_GAP ? 2 : (int)on->cell_width + 1;
    }
    end_line(on);
}

static void draw_tensor(canvas *on) {
    static const char *const top[] = {"┌", "┬", "┐"}, *const middle[] = {"├", "┼", "┤"},
                             *const bottom[] = {"└", "┴", "┘"};
    const twi_scene_axis *rows = &on->scene->rows;
    draw_column_numbers(on);
    for (uint32_t i = 0; i < rows->shown_count; i++) {
        if (rows->shown[i] == TWI_GAP) {
            draw_edge(on, TWI_GAP, middle);
            twi_text_printf(pen(on, GREY), "%*s ┆ %s more", on->margin, "",
                            twi_count_label(rows->shown[i + 1] - rows->shown[i - 1] - 1).text);
            end_line(on);
            continue;
        }
        draw_edge(on, rows->shown[i], i ? middle : top);
        for (uint32_t line = 0; line < on->cell_lines; line++) {
            draw_fill(on, rows->shown[i], line);
        }
    }
    draw_edge(on, TWI_GAP, bottom);
}

static void draw_legend(canvas *on) {
    static const char *const meanings[INK_COUNT] = {
        NULL,      "values", "values in part", "values in part", "values in part",
        "padding", "hole",   "the element"};
    const char *named = NULL; /* Follows all the glyphs that share it. */
    twi_text_printf(on->text, "%*s", on->margin - 1, "");
    for (ink kind = INK_VALUES; kind < INK_COUNT; kind++) {
        if (!on->used[kind]) {
            continue;
        }
        const bool continues = named && strcmp(named, meanings[kind]) == 0;
        if (!continues) {
            twi_text_printf(pen(on, PLAIN), "%s%s  ", named ? " " : "", named ? named : "");
        }
        put_ink(on, kind, bank_colors[0]);
        named = meanings[kind];
    }
    twi_text_printf(pen(on, PLAIN), " %s\n", named);
}

static void draw_map(canvas *on) {
    const twi_scene *scene = on->scene;
    const uint64_t last_bank = scene->placement->footprint.banks_used - 1;
    const int width = (int)twi_max(strlen(twi_scene_bank_label(scene, last_bank).text) + 2, 4);
    twi_text_printf(on->text, "\n%s (- none, · outside the grid)\n", twi_scene_map_caption(scene));
    twi_text_put(pen(on, GREY), " y\\x");
    for (uint32_t x = 0; x < scene->map_width; x++) {
        twi_text_printf(on->text, "%*" PRIu32, width, x);
    }
    end_line(on);
    for (uint32_t y = 0; y < scene->map_height; y++) {
        twi_text_printf(pen(on, GREY), "%2" PRIu32 " │", y);
        for (uint32_t x = 0; x < scene->map_width; x++) {
            const int32_t place = scene->map[y][x];
            if (place > 0) {
                twi_text_printf(pen(on, bank_color((tw_core){x, y})), "%*s", width,
                                twi_scene_bank_label(scene, (uint64_t)place - 1).text);
            } else {
                twi_text_printf(pen(on, GREY), "%*s%s", width - 1, "",
                                place == TWI_PLACE_IDLE ? "-" : "·");
            }
        }
        end_line(on);
    }
}

static uint32_t widest_label(const twi_scene *scene) {
    size_t widest = NARROWEST_CELL;
    for (uint32_t i = 0; i < scene->rows.shown_count; i++) {
        for (uint32_t j = 0; j < scene->columns.shown_count; j++) {
            const uint64_t row = scene->rows.shown[i], column = scene->columns.shown[j];
            if (row != TWI_GAP && column != TWI_GAP) {
                widest = twi_max(widest, strlen(twi_scene_cell_at(scene, row, column).label.text));
            }
        }
    }
    return (uint32_t)widest;
}

/* Shows as many columns as have room for their labels. */
static void fit_cells(canvas *on, twi_scene *scene, uint32_t columns) {
    const uint32_t room = (uint32_t)twi_max(columns, 48) - (uint32_t)on->margin - 2;
    twi_scene_show(&scene->rows, scene->rows.cell_count <= 13 ? 13 : MOST_ROWS);
    uint32_t most = TWI_MAX_SHOWN;
    do {
        twi_scene_show(&scene->columns, most);
        on->cell_width = (uint32_t)twi_min(room / scene->columns.shown_count - 1, WIDEST_CELL);
    } while (on->cell_width < widest_label(scene) && --most > 0);
    on->cell_width = (uint32_t)twi_max(on->cell_width, widest_label(scene));
    const uint64_t lines = twi_min(PREFERRED_LINES / scene->rows.shown_count - 1, 4);
    on->cell_lines = (uint32_t)twi_max(twi_min(lines, scene->rows.cell_size), 1);
}

void twi_draw_text(tw_text *text, const twi_subject *subject) {
    if (subject->placement.spec->geometry.page_count == 0) {
        twi_text_put(text, "The tensor is empty.\n");
        return;
    }
    twi_scene scene;
    twi_scene_begin(&scene, subject);
    canvas on = {.text = text,
                 .scene = &scene,
                 .color = subject->options.color,
                 .margin = digits(scene.rows.origin + scene.rows.extent)};
    fit_cells(&on, &scene, subject->options.columns ? subject->options.columns : 80);
    twi_scene_put_caption(text, &scene);
    end_line(&on);
    draw_tensor(&on);
    draw_legend(&on);
    if (scene.map_width && subject->placement.spec->memory.layout != TW_INTERLEAVED) {
        draw_map(&on);
    }
}
