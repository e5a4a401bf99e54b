/* The methods of splitting work, compared in words and in JSON. */
#include "base/arith.h"
#include "base/json_writer.h"
#include "report/split_picture.h"
#include "spec/spec.h"

typedef struct block_group {
    uint64_t cores, height, width;
} block_group;

static const char *const form_keys[] = {"one_core", "rows",       "columns",       "squares",
                                        "bands",    "dealt_rows", "dealt_columns", "row_pieces"};
static const char *const kind_keys[] = {"full",   "cliff_row", "cliff_column",
                                        "corner", "last_band", "last_band_corner"};
static const char *const kind_words[] = {"full",   "cliff-row", "cliff-column",
                                         "corner", "last-band", "last-band corner"};

static void group_blocks(const twi_split *split, block_group groups[TWI_BLOCK_KIND_COUNT]) {
    const twi_blocks *blocks = &split->blocks;
    const uint64_t count = twi_block_count(blocks);
    for (uint64_t core = 0; core < count; core++) {
        const tw_tile_block block = twi_block_at(blocks, core);
        block_group *group = &groups[twi_kind_of_block(split, block)];
        *group = (block_group){group->cores + 1, block.height, block.width};
    }
}

static uint64_t total_tiles(const twi_workload *work) {
    return work->batch * work->tiles.height * work->tiles.width;
}

static void write_size(twi_json *json, const char *key, uint64_t height, uint64_t width) {
    twi_json_uints(json, key, (const uint64_t[]){height, width}, 2);
}

static void write_method(twi_json *json, const char *name, const twi_split *split) {
    block_group groups[TWI_BLOCK_KIND_COUNT] = {{0}};
    group_blocks(split, groups);
    twi_json_begin_object(json, name);
    twi_json_uint(json, "cores", twi_block_count(&split->blocks));
    twi_json_uint(json, "busiest_tiles", twi_busiest_tiles(split));
    twi_json_string(json, "form", form_keys[split->form]);
    twi_json_uint(json, "repeats", split->repeats);
    twi_json_begin_array(json, "groups");
    for (size_t kind = 0; kind < TWI_BLOCK_KIND_COUNT; kind++) {
        if (groups[kind].cores > 0) {
            twi_json_begin_object(json, NULL);
            twi_json_string(json, "kind", kind_keys[kind]);
            twi_json_uint(json, "cores", groups[kind].cores);
            write_size(json, "block", groups[kind].height, groups[kind].width);
            twi_json_end_object(json);
        }
    }
    twi_json_end_array(json);
    twi_json_end_object(json);
}

static void write_json(tw_text *text, const twi_workload *work, const twi_split *splits) {
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    write_size(&json, "tiles", work->tiles.height, work->tiles.width);
    twi_json_uint(&json, "batch", work->batch);
    twi_json_uint(&json, "grid_cores", work->cores);
    twi_json_uint(&json, "l1_tiles", work->l1_tiles);
    for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
        write_method(&json, twi_split_method_name(method), &splits[method]);
    }
    twi_json_end_object(&json);
}

static void put_groups(tw_text *text, const twi_split *split) {
    block_group groups[TWI_BLOCK_KIND_COUNT] = {{0}};
    group_blocks(split, groups);
    const bool is_line = split->form != TWI_FORM_SQUARES && split->form != TWI_FORM_BANDS;
    const char *separator = "  ";
    for (size_t kind = 0; kind < TWI_BLOCK_KIND_COUNT; kind++) {
        if (groups[kind].cores > 0) {
            twi_text_printf(text, "%s%" PRIu64 " %s %" PRIu64 "x%" PRIu64, separator,
                            groups[kind].cores,
                            is_line && kind != TWI_BLOCK_FULL ? "cliff" : kind_words[kind],
                            groups[kind].height, groups[kind].width);
            separator = ", ";
        }
    }
    if (split->repeats > 1) {
        twi_text_printf(text, "; each %s times", twi_count_label(split->repeats).text);
    }
}

static void put_table(tw_text *text, const twi_split *splits) {
    twi_text_printf(text, "%-8s %6s %13s  %s\n", "split", "cores", "busiest core",
                    "cores and their tiles");
    for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
        const twi_split *split = &splits[method];
        twi_text_printf(text, "%-8s %6s %13s", twi_split_method_name(method),
                        twi_count_label(twi_block_count(&split->blocks)).text,
                        twi_count_label(twi_busiest_tiles(split)).text);
        put_groups(text, split);
        twi_text_put(text, "\n");
    }
}

static void put_remarks(tw_text *text, const twi_workload *work, const twi_split *splits) {
    const twi_split *blocks = &splits[TW_SPLIT_BLOCKS];
    if (splits[TW_SPLIT_ROWS].form == TWI_FORM_ONE_CORE) {
        twi_text_printf(text,
                        "A row of %s tiles does not fit in L1, which holds %s, so by rows one "
                        "core does it all.\n",
                        twi_count_label(work->tiles.width).text,
                        twi_count_label(work->l1_tiles).text);
    }
    twi_text_put(text, blocks->form == TWI_FORM_ROWS
                           ? "\"blocks\" is TT-NN's tilize, which splits this tensor by rows.\n"
                           : "\"blocks\" is TT-NN's tilize.\n");
    if (blocks->form == TWI_FORM_SQUARES &&
        twi_min(blocks->blocks.first.block.width, work->tiles.width) > work->l1_tiles) {
        twi_text_put(text, "A row of one block does not fit in L1 either.\n");
    }
    twi_text_printf(text, "No split can give the busiest core fewer than %s.\n",
                    twi_count_label(twi_div_up(total_tiles(work), work->cores)).text);
}

static void write_text(tw_text *text, const tw_spec *spec, const twi_workload *work,
                       const twi_split *splits) {
    twi_text_printf(text, "%s %s in tiles: ", tw_dtype_name(spec->layout.dtype),
                    twi_shape_label(&spec->geometry.shape).text);
    if (work->batch != 1) {
        twi_text_printf(text, "%" PRIu64 " x ", work->batch);
    }
    twi_text_printf(text, "%" PRIu64 " x %" PRIu64 " = %s. Cores: %s.\n\n", work->tiles.height,
                    work->tiles.width, twi_count_label(total_tiles(work)).text,
                    twi_count_label(work->cores).text);
    put_table(text, splits);
    if (total_tiles(work) > 0) {
        twi_text_put(text, "\n");
        put_remarks(text, work, splits);
        twi_text_put(text, "\n");
        twi_draw_splits_as_text(text, splits);
    }
}

tw_status tw_split_report(tw_context *context, const tw_spec *spec, const tw_chip *chip,
                          tw_format format, tw_text **report, tw_error *error) {
    twi_workload work;
    TWI_TRY(twi_workload_of(spec, chip, &work, error));
    twi_split splits[TWI_SPLIT_METHOD_COUNT];
    for (size_t method = 0; method < TWI_SPLIT_METHOD_COUNT; method++) {
        splits[method] = twi_split_by(&work, (tw_split_method)method);
    }
    tw_text text = twi_text_begin(twi_allocator(context));
    switch (format) {
    case TW_FORMAT_TEXT: write_text(&text, spec, &work, splits); break;
    case TW_FORMAT_JSON: write_json(&text, &work, splits); break;
    case TW_FORMAT_SVG: twi_draw_splits_as_svg(&text, splits); break;
    default: return twi_invalid(error, "%d is not a format of the work split", (int)format);
    }
    return twi_text_finish(&text, report, error);
}
