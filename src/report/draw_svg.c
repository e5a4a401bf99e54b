/* The picture as SVG: the tensor at the left, and at the right the chip and two gauges. A bank has
 * the same colour on both sides. Coordinates are whole pixels, so no locale can alter them. */
#include "report/scene.h"

#include <stdio.h>
#include <string.h>

#define INK "#1e293b"
#define MUTED "#64748b"
#define LINE "#cbd5e1"
#define FAINT "#f1f5f9"
#define VALUES "#7fb5ee"
#define PADDING "#fde3ae"
#define ALARM "#e11d48"

enum {
    MARGIN = 28,
    PANEL_TOP = 130,
    TENSOR_WIDTH = 520,
    TENSOR_HEIGHT = 420,
    SIDE_WIDTH = 338,
    GUTTER = 40,
    GAP_SIZE = 22,
    CHARACTER_WIDTH = 7,
    MOST_STRIPES = 6
};

typedef struct box {
    int x, y, width, height;
} box;

typedef struct sheet {
    tw_text *text;
    const twi_scene *scene;
    tw_core_range span; /* Of the places that hold shards. Colours spread over it. */
    int cell_width, cell_height;
    box tensor, side;
} sheet;

static int clamp(double value, int least, int most) {
    return value < least ? least : value > most ? most : (int)(value + 0.5);
}

static void rectangle(tw_text *text, box at, int radius, const char *fill, const char *more) {
    twi_text_printf(
        text, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"%d\" fill=\"%s\"%s/>\n",
        at.x, at.y, at.width, at.height, radius, fill, more);
}

static void hole(tw_text *text, box at, int radius) {
    rectangle(text, at, radius, "#fff", " stroke=\"#94a3b8\" stroke-dasharray=\"3 2\"");
}

#define CENTERED " text-anchor=\"middle\""
#define RIGHT " text-anchor=\"end\""
#define BOLD " font-weight=\"600\""

static tw_text *begin_text(tw_text *text, int x, int y, int size, const char *fill,
                           const char *more) {
    twi_text_printf(text, "<text x=\"%d\" y=\"%d\" font-size=\"%d\" fill=\"%s\"%s>", x, y, size,
                    fill, more);
    return text;
}

static void end_text(tw_text *text, const char *string) {
    twi_text_put_xml(text, string, strlen(string));
    twi_text_put(text, "</text>\n");
}

static void label_box(tw_text *text, box at, const char *label) {
    const int size = clamp(1.7 * (at.width - 3) / (double)strlen(label), 5,
                           at.width < 28    ? 10
                           : at.height > 44 ? 13
                                            : 11);
    end_text(begin_text(text, at.x + at.width / 2, at.y + at.height / 2 + size * 3 / 8, size, INK,
                        CENTERED),
             label);
}

/* Blends four corner colours, so that neighbouring cores look alike and far ones do not. */
static twi_label color_of(const sheet *on, tw_core place) {
    static const double corners[2][2][3] = {{{110, 226, 200}, {112, 184, 250}},
                                            {{176, 200, 250}, {208, 160, 240}}};
    const tw_core_range span = on->span;
    const double u = (place.x - span.x0) / (double)twi_max(span.x1 - span.x0, 1);
    const double v = (place.y - span.y0) / (double)twi_max(span.y1 - span.y0, 1);
    unsigned rgb = 0;
    for (int i = 0; i < 3; i++) {
        const double top = corners[0][0][i] * (1 - u) + corners[0][1][i] * u;
        const double bottom = corners[1][0][i] * (1 - u) + corners[1][1][i] * u;
        rgb = rgb << 8 | (unsigned)clamp(top * (1 - v) + bottom * v, 0, 255);
    }
    twi_label label;
    snprintf(label.text, sizeof label.text, "#%06x", rgb);
    return label;
}

/* A cell along one axis, in pixels: how far the tensor reaches, and the stripes of padding. */
typedef struct profile {
    int reach, stripe_count;
    struct {
        int begin, end;
    } stripes[MOST_STRIPES];
} profile;

static void add_stripe(profile *out, double begin, double end) {
    const int last = clamp(end, 2, out->reach);
    out->stripes[out->stripe_count].begin = clamp(begin, begin > 0, last - 1);
    out->stripes[out->stripe_count++].end = last;
}

static profile profile_of(const twi_scene_axis *axis, uint64_t cell, int pixels) {
    const twi_padding *padding = axis->padding;
    const uint64_t start = cell * axis->cell_size;
    const uint64_t length = twi_min(axis->cell_size, axis->extent - start);
    const double scale = pixels / (double)axis->cell_size;
    profile out = {.reach = clamp((double)length * scale, 2, pixels)};
    if (length / padding->physical_period > MOST_STRIPES - 2) {
        /* Too many stripes to draw: a few stand for them, with the same share of padding. */
        const double share = (double)twi_scene_values(axis, start, start + length) / (double)length;
        const double pitch = out.reach / 4.0;
        for (int i = 0; share < 1 && i < 4; i++) {
            add_stripe(&out, (i + share) * pitch, (i + 1) * pitch);
        }
        return out;
    }
    for (uint64_t at = 0, end; at < length; at = end) {
        const uint64_t phase = (axis->origin + start + at) % padding->physical_period;
        end = twi_min(at + padding->physical_period - phase, length);
        const uint64_t values = twi_scene_values(axis, start + at, start + end);
        if (at + values < end) {
            add_stripe(&out, (double)(at + values) * scale, (double)end * scale);
        }
    }
    return out;
}

static void draw_cell(const sheet *on, uint64_t row, uint64_t column, box at) {
    const twi_scene_axis *rows = &on->scene->rows, *columns = &on->scene->columns;
    const twi_scene_cell cell = twi_scene_cell_at(on->scene, row, column);
    const profile down = profile_of(rows, row, at.height);
    const profile across = profile_of(columns, column, at.width);
    if (down.reach < at.height || across.reach < at.width) {
        hole(on->text, at, 2);
    }
    rectangle(on->text, (box){at.x, at.y, across.reach, down.reach}, 2,
              color_of(on, cell.place).text, "");
    for (int i = 0; i < down.stripe_count; i++) {
        const int begin = down.stripes[i].begin, size = down.stripes[i].end - begin;
        rectangle(on->text, (box){at.x, at.y + begin, across.reach, size}, 0, PADDING, "");
    }
    for (int i = 0; i < across.stripe_count; i++) {
        const int begin = across.stripes[i].begin, size = across.stripes[i].end - begin;
        rectangle(on->text, (box){at.x + begin, at.y, size, down.reach}, 0, PADDING, "");
    }
    label_box(on->text, at, cell.label.text);
    if (rows->mark != TWI_GAP && rows->mark / rows->cell_size == row &&
        columns->mark / columns->cell_size == column) {
        const double y = ((double)(rows->mark % rows->cell_size) + 0.5) / (double)rows->cell_size;
        const double x =
            ((double)(columns->mark % columns->cell_size) + 0.5) / (double)columns->cell_size;
        rectangle(on->text,
                  (box){at.x + (int)(x * at.width) - 5, at.y + (int)(y * at.height) - 5, 10, 10}, 5,
                  ALARM, " stroke=\"#fff\" stroke-width=\"2\"");
    }
}

/* Where the i-th shown cell starts, in pixels. */
static int offset_of(const twi_scene_axis *axis, uint32_t index, int cell_pixels) {
    int offset = 0;
    for (uint32_t i = 0; i < index; i++) {
        offset += axis->shown[i] == TWI_GAP ? GAP_SIZE : cell_pixels;
    }
    return offset;
}

static twi_label position_label(const twi_scene_axis *axis, uint64_t cell) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64, axis->origin + cell * axis->cell_size);
    return label;
}

static void draw_column_numbers(const sheet *on) {
    const twi_scene_axis *columns = &on->scene->columns;
    for (uint32_t i = 0, free_from = 0; i < columns->shown_count; i++) {
        const int x = on->tensor.x + offset_of(columns, i, on->cell_width);
        if (columns->shown[i] == TWI_GAP) {
            end_text(begin_text(on->text, x + GAP_SIZE / 2 - 1, on->tensor.y + on->cell_height / 2,
                                14, MUTED, CENTERED),
                     "…");
        } else if (x >= (int)free_from) {
            const twi_label label = position_label(columns, columns->shown[i]);
            end_text(begin_text(on->text, x, on->tensor.y - 6, 10, MUTED, ""), label.text);
            free_from = (uint32_t)x + (uint32_t)strlen(label.text) * CHARACTER_WIDTH + 2;
        }
    }
}

static void draw_tensor(const sheet *on) {
    const twi_scene_axis *rows = &on->scene->rows, *columns = &on->scene->columns;
    twi_scene_put_caption(begin_text(on->text, MARGIN, PANEL_TOP - 28, 13, INK, BOLD), on->scene);
    end_text(on->text, "");
    draw_column_numbers(on);
    for (uint32_t i = 0; i < rows->shown_count; i++) {
        const int y = on->tensor.y + offset_of(rows, i, on->cell_height);
        if (rows->shown[i] == TWI_GAP) {
            begin_text(on->text, on->tensor.x + on->tensor.width / 2, y + 14, 11, MUTED, CENTERED);
            twi_text_printf(on->text, "… %s more",
                            twi_count_label(rows->shown[i + 1] - rows->shown[i - 1] - 1).text);
            end_text(on->text, " …");
            continue;
        }
        end_text(begin_text(on->text, on->tensor.x - 7, y + 9, 10, MUTED, RIGHT),
                 position_label(rows, rows->shown[i]).text);
        for (uint32_t j = 0; j < columns->shown_count; j++) {
            const int x = on->tensor.x + offset_of(columns, j, on->cell_width);
            if (columns->shown[j] != TWI_GAP) {
                draw_cell(on, rows->shown[i], columns->shown[j],
                          (box){x, y, on->cell_width - 2, on->cell_height - 2});
            }
        }
    }
}

static int map_pitch(const twi_scene *scene) {
    return (int)twi_min((SIDE_WIDTH + 3) / twi_max(scene->map_width, 1), 42);
}

static void draw_map(const sheet *on) {
    const twi_scene *scene = on->scene;
    const bool has_coordinates = scene->placement->spec->memory.layout != TW_INTERLEAVED;
    const int pitch = map_pitch(scene);
    end_text(begin_text(on->text, on->side.x, PANEL_TOP - 28, 13, INK, BOLD),
             twi_scene_map_caption(scene));
    for (uint32_t y = 0; y < scene->map_height; y++) {
        for (uint32_t x = 0; x < scene->map_width; x++) {
            const box at = {on->side.x + (int)x * pitch, PANEL_TOP + (int)y * pitch, pitch - 3,
                            pitch - 3};
            const int32_t place = scene->map[y][x];
            if (place > 0) {
                rectangle(on->text, at, 4, color_of(on, (tw_core){x, y}).text, "");
                label_box(on->text, at, twi_scene_bank_label(scene, (uint64_t)place - 1).text);
            } else if (place == TWI_PLACE_IDLE) {
                hole(on->text, at, 4);
            } else {
                rectangle(on->text, at, 4, FAINT, "");
            }
            if (has_coordinates && y == 0) {
                end_text(begin_text(on->text, at.x + at.width / 2, at.y - 6, 10, MUTED, CENTERED),
                         twi_count_label(x).text);
            }
            if (has_coordinates && x == 0 && scene->map_height > 1) {
                end_text(begin_text(on->text, at.x - 6, at.y + at.height / 2 + 4, 10, MUTED, RIGHT),
                         twi_count_label(y).text);
            }
        }
    }
}

static int share_of(uint64_t part, uint64_t whole) {
    return part ? clamp(SIDE_WIDTH * (double)part / (double)whole, 2, SIDE_WIDTH) : 0;
}

/* A bar of the reserved bytes, whose key is the picture's legend too. */
static void draw_waste(const sheet *on, int y) {
    const tw_footprint *footprint = &on->scene->placement->footprint;
    const uint64_t reserved = twi_reserved_bytes(footprint);
    const struct {
        const char *name, *fill;
        uint64_t bytes;
    } parts[] = {{"Values", VALUES, footprint->value_bytes},
                 {"Padding", PADDING, footprint->padding_bytes},
                 {"Holes", NULL, footprint->rounding_bytes}};
    const int x = on->side.x;
    if (footprint->rounding_bytes) {
        hole(on->text, (box){x, y, SIDE_WIDTH, 12}, 3);
    }
    rectangle(on->text, (box){x, y, share_of(reserved - footprint->rounding_bytes, reserved), 12},
              3, PADDING, "");
    rectangle(on->text, (box){x, y, share_of(footprint->value_bytes, reserved), 12}, 3, VALUES, "");
    for (int i = 0; i < 3; i++) {
        const box key = {x, y + 24 + 19 * i, 11, 11};
        if (parts[i].fill) {
            rectangle(on->text, key, 2, parts[i].fill, "");
        } else {
            hole(on->text, key, 2);
        }
        end_text(begin_text(on->text, x + 19, key.y + 10, 12, INK, ""), parts[i].name);
        end_text(begin_text(on->text, x + SIDE_WIDTH - 70, key.y + 10, 12, MUTED, RIGHT),
                 twi_bytes_label(parts[i].bytes).text);
        end_text(begin_text(on->text, x + SIDE_WIDTH, key.y + 10, 12, MUTED, RIGHT),
                 twi_percent_label(parts[i].bytes, reserved).text);
    }
}

static void draw_capacity(const sheet *on, int y) {
    const twi_placement *placement = on->scene->placement;
    const tw_footprint *footprint = &placement->footprint;
    const bool usable = footprint->fits && footprint->on_chip;
    const int x = on->side.x;
    begin_text(on->text, x, y, 12, usable ? INK : ALARM, "");
    twi_text_printf(on->text, "%s of %s in each %s", twi_bytes_label(footprint->bank_bytes).text,
                    twi_bytes_label(footprint->capacity).text, twi_bank_noun(placement->spec));
    end_text(on->text, footprint->on_chip ? "" : "; grid off the chip");
    end_text(begin_text(on->text, x + SIDE_WIDTH, y, 12, MUTED, RIGHT), placement->chip.name);
    rectangle(on->text, (box){x, y + 8, SIDE_WIDTH, 12}, 3, FAINT, "");
    rectangle(on->text, (box){x, y + 8, share_of(footprint->bank_bytes, footprint->capacity), 12},
              3, footprint->fits ? MUTED : ALARM, "");
}

static void widen_span(tw_core_range *span, tw_core place) {
    *span =
        (tw_core_range){(uint32_t)twi_min(span->x0, place.x), (uint32_t)twi_min(span->y0, place.y),
                        (uint32_t)twi_max(span->x1, place.x), (uint32_t)twi_max(span->y1, place.y)};
}

static tw_core_range find_span(const twi_scene *scene) {
    tw_core_range span = {UINT32_MAX, UINT32_MAX, 0, 0};
    for (uint32_t y = 0; y < scene->map_height; y++) {
        for (uint32_t x = 0; x < scene->map_width; x++) {
            if (scene->map[y][x] > 0) {
                widen_span(&span, (tw_core){x, y});
            }
        }
    }
    return scene->map_width ? span : (tw_core_range){0, 0, TWI_MAX_MAP_SIDE, TWI_MAX_MAP_SIDE};
}

/* Cells keep their proportions as far as they stay legible. */
static void lay_out(sheet *on, twi_scene *scene) {
    twi_scene_axis *rows = &scene->rows, *columns = &scene->columns;
    twi_scene_show(rows, TWI_MAX_SHOWN);
    twi_scene_show(columns, TWI_MAX_SHOWN);
    const int widest = TENSOR_WIDTH / (int)columns->shown_count;
    const int tallest = TENSOR_HEIGHT / (int)rows->shown_count;
    const double aspect = (double)columns->cell_size / (double)rows->cell_size;
    on->cell_width = clamp(tallest * aspect, (int)twi_max((uint64_t)widest * 3 / 4, 40),
                           (int)twi_max((uint64_t)widest, 40));
    on->cell_height = clamp(widest / aspect, (int)twi_min((uint64_t)tallest, 64), tallest);
    const int numbers = (int)strlen(position_label(rows, rows->cell_count - 1).text);
    on->tensor = (box){MARGIN + numbers * CHARACTER_WIDTH + 4, PANEL_TOP,
                       offset_of(columns, columns->shown_count, on->cell_width),
                       offset_of(rows, rows->shown_count, on->cell_height)};
    on->side = (box){on->tensor.x + clamp(on->tensor.width, 380, INT16_MAX) + GUTTER, PANEL_TOP,
                     SIDE_WIDTH, (int)scene->map_height * map_pitch(scene)};
    on->span = find_span(scene);
}

static void begin_picture(tw_text *text, const tw_spec *spec, int width, int height) {
    twi_text_printf(text,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                    "viewBox=\"0 0 %d %d\" role=\"img\" "
                    "font-family=\"Inter, 'Segoe UI', Helvetica, Arial, sans-serif\">\n<title>",
                    width, height, width, height);
    twi_put_tensor(text, spec);
    twi_text_put(text, ", ");
    twi_put_memory(text, spec);
    twi_text_put(text, "</title>\n");
    rectangle(text, (box){1, 1, width - 2, height - 2}, 10, "#fff", " stroke=\"" LINE "\"");
    twi_put_tensor(begin_text(text, MARGIN, 42, 18, INK, BOLD), spec);
    end_text(text, "");
    twi_put_memory(begin_text(text, MARGIN, 64, 13, MUTED, ""), spec);
    twi_text_printf(text, " · %s stored as %s · %s",
                    twi_size_label(spec->geometry.logical_2d_shape).text,
                    twi_size_label(spec->geometry.physical_shape).text,
                    twi_plural_label(spec->geometry.page_count, "page").text);
    if (spec->layout.mesh) {
        twi_text_printf(
            text, " · on each of %s",
            twi_plural_label(twi_shape_volume(&spec->mesh.distribution), "device").text);
    }
    end_text(text, "");
}

void twi_draw_svg(tw_text *text, const twi_subject *subject) {
    enum { CAPACITY_HEIGHT = 62, WASTE_HEIGHT = 74 };
    const tw_spec *spec = subject->placement.spec;
    if (spec->geometry.page_count == 0) {
        begin_picture(text, spec, TENSOR_WIDTH + 2 * MARGIN, 90);
        twi_text_put(text, "</svg>\n");
        return;
    }
    twi_scene scene;
    twi_scene_begin(&scene, subject);
    sheet on = {.text = text, .scene = &scene};
    lay_out(&on, &scene);
    const int waste_top = PANEL_TOP + on.side.height + CAPACITY_HEIGHT;
    const int bottom = clamp(PANEL_TOP + on.tensor.height, waste_top + WASTE_HEIGHT, INT16_MAX);
    begin_picture(text, spec, on.side.x + SIDE_WIDTH + MARGIN, bottom + MARGIN);
    draw_tensor(&on);
    if (scene.map_width) {
        draw_map(&on);
    }
    if (subject->placement.footprint.capacity) {
        draw_capacity(&on, PANEL_TOP + on.side.height + 24);
    }
    draw_waste(&on, waste_top);
    twi_text_put(text, "</svg>\n");
}
