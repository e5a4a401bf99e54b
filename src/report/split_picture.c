/* Each method's matrix of tiles, divided among its cores. All are stretched to one size. */
#include "report/split_picture.h"

#include "base/arith.h"

#include <string.h>

enum { TEXT_ROWS = 10, TEXT_COLUMNS = 14 };

typedef struct text_panel {
    char cells[TEXT_ROWS][TEXT_COLUMNS];
} text_panel;

/* Every block gets a cell, so the last and thinnest ones show. */
static void paint_block(text_panel *panel, tw_size2d tiles, uint64_t rows, tw_tile_block block,
                        char symbol) {
    const uint64_t top = block.row * rows / tiles.height;
    const uint64_t bottom = twi_div_up((block.row + block.height) * rows, tiles.height);
    const uint64_t left = block.column * TEXT_COLUMNS / tiles.width;
    const uint64_t right = twi_div_up((block.column + block.width) * TEXT_COLUMNS, tiles.width);
    for (uint64_t row = top; row < bottom; row++) {
        memset(&panel->cells[row][left], symbol, right - left);
    }
}

void twi_draw_splits_as_text(tw_text *text, const twi_split *splits) {
    static const char symbols[] =
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#@";
    const uint64_t rows = twi_min(splits[TW_SPLIT_ROWS].blocks.tiles.height, TEXT_ROWS);
    text_panel panels[TWI_SPLIT_METHOD_COUNT];
    for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
        const twi_blocks *blocks = &splits[method].blocks;
        for (uint64_t core = 0; core < twi_block_count(blocks); core++) {
            paint_block(&panels[method], blocks->tiles, rows, twi_block_at(blocks, core),
                        symbols[core % (sizeof symbols - 1)]);
        }
        const bool is_last = method + 1 == TWI_SPLIT_METHOD_COUNT;
        twi_text_printf(text, "%-*s", is_last ? 0 : TEXT_COLUMNS + 2,
                        twi_split_method_name(method));
    }
    for (uint64_t row = 0; row < rows; row++) {
        for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
            twi_text_put(text, method ? "  " : "\n");
            twi_text_append(text, panels[method].cells[row], TEXT_COLUMNS);
        }
    }
    twi_text_put(text, "\nEach symbol is a core; where they are many, not all show.\n");
}

enum { PANEL = 220, MARGIN = 16, CAPTION = 40, LEGEND = 28, LEGEND_ENTRY = 110 };

static const struct {
    const char *colour, *label;
} fills[TWI_BLOCK_KIND_COUNT] = {{"#9ec5e8", "full"},         {"#f5c27a", "cliff row"},
                                 {"#a9d8a0", "cliff column"}, {"#e89a9a", "corner"},
                                 {"#c5b0e0", "last band"},    {"#e6dcf2", "its corner"}};

static twi_label pixels(uint64_t tiles, uint64_t of) {
    return twi_decimal_label((double)tiles / (double)of * PANEL, 2);
}

static void draw_panel(tw_text *text, size_t method, const twi_split *split) {
    const twi_blocks *blocks = &split->blocks;
    const uint64_t cores = twi_block_count(blocks);
    twi_text_printf(text,
                    "<g transform=\"translate(%zu %d)\">\n"
                    "<text y=\"-24\" font-weight=\"bold\">%s</text>\n"
                    "<text y=\"-8\">cores: %s; busiest: %s</text>\n"
                    "<g stroke=\"#333\" stroke-width=\"0.5\">\n",
                    MARGIN + method * (PANEL + MARGIN), MARGIN + CAPTION,
                    twi_split_method_name(method), twi_count_label(cores).text,
                    twi_count_label(twi_busiest_tiles(split)).text);
    for (uint64_t core = 0; core < cores; core++) {
        const tw_tile_block block = twi_block_at(blocks, core);
        twi_text_printf(text,
                        "<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\">"
                        "<title>core %" PRIu64 ": %" PRIu64 "x%" PRIu64 " tiles</title></rect>\n",
                        pixels(block.column, blocks->tiles.width).text,
                        pixels(block.row, blocks->tiles.height).text,
                        pixels(block.width, blocks->tiles.width).text,
                        pixels(block.height, blocks->tiles.height).text,
                        fills[twi_kind_of_block(split, block)].colour, core, block.height,
                        block.width);
    }
    twi_text_put(text, "</g>\n</g>\n");
}

void twi_draw_splits_as_svg(tw_text *text, const twi_split *splits) {
    const int width = MARGIN + TWI_SPLIT_METHOD_COUNT * (PANEL + MARGIN);
    const int legend_y = MARGIN + CAPTION + PANEL + MARGIN;
    twi_text_printf(text,
                    "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                    "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"13\">\n"
                    "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
                    width, legend_y + LEGEND, width, legend_y + LEGEND);
    for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
        draw_panel(text, method, &splits[method]);
    }
    for (int kind = 0; kind < TWI_BLOCK_KIND_COUNT; kind++) {
        const int x = MARGIN + kind * LEGEND_ENTRY;
        twi_text_printf(text,
                        "<rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\" fill=\"%s\"/>"
                        "<text x=\"%d\" y=\"%d\">%s</text>\n",
                        x, legend_y, fills[kind].colour, x + 16, legend_y + 11, fills[kind].label);
    }
    twi_text_put(text, "</svg>\n");
}
