/* Listing and ranking the shardings of a shape on a chip. */
#include "base/sort.h"
#include "formats/spec_text/json.h"
#include "report/explain.h"
#include "spec/chip.h"
#include "spec/derive.h"

#include <string.h>

typedef struct candidate {
    tw_memory_layout layout;
    tw_orientation orientation;
    tw_size2d shard;
    tw_size2d shards; /* How many there are, down and across. */
    uint64_t bank_bytes, reserved_bytes;
} candidate;

typedef struct search {
    const tw_allocator *allocator;
    const tw_spec *original;
    tw_suggest_options options;
    tw_chip chip;
    tw_size2d grid;   /* The rows and columns of cores or banks. */
    tw_size2d extent; /* The padded matrix. */
    tw_size2d unit;   /* Shards grow in these steps. */
    candidate *found;
    size_t count, capacity;
    uint64_t least_bank_bytes; /* Among those that fit and those that do not. */
} search;

/* A candidate as a spec on the chip. It points into itself. */
typedef struct trial {
    tw_spec spec;
    tw_core_range grid[2];
    twi_placement placement;
} trial;

static tw_buffer_type buffer_of(const search *in) {
    return in->options.dram ? TW_BUFFER_DRAM : TW_BUFFER_L1;
}

/* Just the cores that get a shard: a rectangle, or whole rows and then part of one. */
static size_t choose_cores(const search *in, const candidate *choice, tw_core_range grid[2]) {
    const uint32_t down = (uint32_t)choice->shards.height, across = (uint32_t)choice->shards.width;
    if (choice->layout == TW_BLOCK_SHARDED) {
        const bool by_rows = choice->orientation == TW_ORIENTATION_ROW_MAJOR;
        grid[0] =
            (tw_core_range){0, 0, (by_rows ? across : down) - 1, (by_rows ? down : across) - 1};
        return 1;
    }
    return twi_wrap_cores((uint64_t)down * across, in->grid.width, grid);
}

/* With no candidate, the tensor is interleaved. A memory config cannot carry a custom alignment, so
 * that is left behind. */
static tw_status try_out(const search *in, const candidate *choice, trial *out, tw_error *error) {
    tw_spec *spec = &out->spec;
    memcpy(spec, in->original, sizeof *spec);
    spec->geometry = (tw_geometry){.shape = in->original->geometry.shape};
    spec->layout.alignment.rank = 0;
    spec->layout.memory = &spec->memory;
    spec->memory = (tw_memory_config){.size = sizeof spec->memory, .buffer = buffer_of(in)};
    if (choice) {
        spec->memory.layout = choice->layout;
        spec->memory.orientation = choice->orientation;
        spec->memory.shard_shape = (tw_shape){2, {choice->shard.height, choice->shard.width}};
        spec->memory.grid = out->grid;
        spec->memory.grid_count = choose_cores(in, choice, out->grid);
    }
    TWI_TRY(twi_derive_spec(spec, error));
    return twi_place(&out->placement, spec, &in->chip, error);
}

/* The least shard that cuts the extent into exactly that many parts; 0 if there is none. */
static uint64_t shard_size(uint64_t extent, uint64_t parts, uint64_t unit) {
    const uint64_t size = twi_round_up(twi_div_up(extent, parts), unit);
    return size && twi_div_up(extent, size) == parts ? size : 0;
}

static tw_status consider(search *in, tw_memory_layout layout, tw_orientation orientation,
                          tw_size2d shards, tw_error *error) {
    candidate choice = {
        .layout = layout,
        .orientation = orientation,
        .shard = {shard_size(in->extent.height, shards.height, in->unit.height),
                  shard_size(in->extent.width, shards.width, in->unit.width)},
        .shards = shards,
    };
    trial tried;
    if ((in->options.only && in->options.only != layout) || !choice.shard.height ||
        !choice.shard.width || try_out(in, &choice, &tried, NULL) != TW_OK) {
        return TW_OK;
    }
    choice.bank_bytes = tried.placement.footprint.bank_bytes;
    choice.reserved_bytes = twi_reserved_bytes(&tried.placement.footprint);
    in->least_bank_bytes = twi_min(in->least_bank_bytes, choice.bank_bytes);
    if (!tried.placement.footprint.fits) {
        return TW_OK;
    }
    if (!twi_reserve(in->allocator, &in->found, &in->capacity, in->count + 1, sizeof choice)) {
        return twi_out_of_memory(error);
    }
    in->found[in->count++] = choice;
    return TW_OK;
}

/* Blocks that merely repeat another suggestion are left out: a single row or column of them,
 * unless blocks alone are wanted, and a column-major one that also fits by rows. */
static tw_status consider_blocks(search *in, uint64_t y, uint64_t x, tw_error *error) {
    if (in->options.dram || ((x == 1 || y == 1) && in->options.only != TW_BLOCK_SHARDED)) {
        return TW_OK;
    }
    TWI_TRY(consider(in, TW_BLOCK_SHARDED, TW_ORIENTATION_ROW_MAJOR, (tw_size2d){y, x}, error));
    if (x <= in->grid.height && y <= in->grid.width) {
        return TW_OK;
    }
    return consider(in, TW_BLOCK_SHARDED, TW_ORIENTATION_COL_MAJOR, (tw_size2d){x, y}, error);
}

static int order_of(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

static int compare_candidates(const void *first, const void *second) {
    const candidate *a = first, *b = second;
    const int orders[] = {
        order_of(a->bank_bytes, b->bank_bytes),
        order_of(a->reserved_bytes, b->reserved_bytes),
        order_of(a->layout, b->layout),
        order_of(a->orientation, b->orientation),
        order_of(a->shard.height, b->shard.height),
        order_of(a->shard.width, b->shard.width),
    };
    size_t i = 0;
    while (i + 1 < TWI_COUNT(orders) && orders[i] == 0) {
        i++;
    }
    return orders[i];
}

static tw_status find_all(search *in, tw_error *error) {
    trial plain;
    TWI_TRY(try_out(in, NULL, &plain, error));
    in->extent = plain.spec.geometry.physical_shape;
    in->unit = plain.spec.geometry.page_shape;
    if (!twi_is_tiled(&plain.spec)) {
        /* A narrower row would take the same slot, and kernels want theirs aligned. */
        const uint32_t alignment =
            in->options.dram ? in->chip.dram_alignment : in->chip.l1_alignment;
        in->unit.width = twi_div_up(alignment, tw_dtype_bytes(plain.spec.layout.dtype));
    }
    for (uint64_t cores = 1; cores <= in->grid.height * in->grid.width; cores++) {
        const tw_orientation by_rows = TW_ORIENTATION_ROW_MAJOR;
        TWI_TRY(consider(in, TW_HEIGHT_SHARDED, by_rows, (tw_size2d){cores, 1}, error));
        TWI_TRY(consider(in, TW_WIDTH_SHARDED, by_rows, (tw_size2d){1, cores}, error));
        TWI_TRY(consider_blocks(in, (cores - 1) / in->grid.width + 1,
                                (cores - 1) % in->grid.width + 1, error));
    }
    twi_sort(in->found, in->count, sizeof *in->found, compare_candidates);
    return TW_OK;
}

static size_t shown_count(const search *in) {
    return in->options.limit ? twi_min(in->count, in->options.limit) : in->count;
}

static void write_json(const search *in, tw_text *text) {
    twi_json json = {.text = text};
    twi_json_begin_object(&json, NULL);
    twi_json_chip(&json, &in->chip);
    twi_json_uint(&json, "count", in->count);
    twi_json_begin_array(&json, "suggestions");
    trial tried;
    for (size_t i = 0; i < shown_count(in) && try_out(in, &in->found[i], &tried, NULL) == TW_OK;
         i++) {
        twi_json_begin_object(&json, NULL);
        twi_json_placement(&json, &tried.placement);
        twi_json_end_object(&json);
    }
    twi_json_end_array(&json);
    twi_json_end_object(&json);
    twi_text_put(text, "\n");
}

static void write_suggestion(tw_text *text, size_t rank, const twi_placement *placement) {
    const tw_spec *spec = placement->spec;
    const tw_footprint *footprint = &placement->footprint;
    twi_text_printf(
        text, "\n# %zu. %s on %s in %s shards: %s a %s (%s of %s), %s waste\n", rank,
        twi_memory_layout_words[spec->memory.layout],
        twi_plural_label(footprint->banks_used, twi_bank_noun(spec)).text,
        twi_size_label(spec->geometry.physical_shard_shape).text,
        twi_bytes_label(footprint->bank_bytes).text, twi_bank_noun(spec),
        twi_percent_label(footprint->bank_bytes, footprint->capacity).text,
        twi_is_in_l1(&spec->memory) ? "L1" : "it",
        twi_percent_label(twi_wasted_bytes(footprint), twi_reserved_bytes(footprint)).text);
    twi_text_put(text, "memory_config = ");
    twi_put_ttnn_config(text, &spec->memory, "");
    twi_text_put(text, "\n");
}

/* The whole report is valid Python. */
static void write_text(const search *in, tw_text *text) {
    const bool dram = in->options.dram;
    twi_text_put(text, "# ");
    twi_put_tensor(text, in->original);
    twi_text_printf(
        text, ", over %s (",
        twi_plural_label(in->grid.height * in->grid.width, dram ? "DRAM bank" : "core").text);
    twi_text_put_terminal(text, in->chip.name, strlen(in->chip.name));
    twi_text_put(text, ")\n");
    if (in->count) {
        twi_text_printf(text,
                        "# The best %zu of %s, by bytes on the busiest %s and then by waste.\n",
                        shown_count(in), twi_plural_label(in->count, "legal sharding").text,
                        dram ? "bank" : "core");
        twi_text_put(text, dram ? "" : "# An operation's own buffers are not counted.\n");
    } else if (in->least_bank_bytes == UINT64_MAX) {
        twi_text_put(text, "# It has no such sharding. Keep it interleaved.\n");
    } else {
        twi_text_printf(text,
                        "# No sharding fits: the best needs %s B, and a %s can allocate %s B.\n",
                        twi_count_label(in->least_bank_bytes).text, dram ? "bank" : "core's L1",
                        twi_count_label(twi_allocatable_bytes(&in->chip, buffer_of(in))).text);
        twi_text_printf(text, "# Try %sa smaller dtype, or a mesh.\n", dram ? "" : "DRAM, ");
    }
    trial tried;
    for (size_t i = 0; i < shown_count(in) && try_out(in, &in->found[i], &tried, NULL) == TW_OK;
         i++) {
        write_suggestion(text, i + 1, &tried.placement);
    }
}

tw_status tw_suggest(tw_context *context, const tw_spec *spec, const tw_suggest_options *options,
                     tw_text **report, tw_error *error) {
    search in = {
        .allocator = twi_allocator(context), .original = spec, .least_bank_bytes = UINT64_MAX};
    TWI_TRY(twi_read_sized(&in.options, sizeof in.options, options, "tw_suggest_options", error));
    TWI_TRY(twi_read_chip(&in.chip, in.options.chip, error));
    if ((unsigned)in.options.only > TW_BLOCK_SHARDED) {
        return twi_invalid(error, "only height, width and block shardings are suggested");
    }
    in.grid = in.options.dram ? (tw_size2d){1, in.chip.dram_banks}
                              : (tw_size2d){in.chip.grid_y, in.chip.grid_x};
    tw_status status = find_all(&in, error);
    if (status == TW_OK) {
        tw_text text = twi_text_begin(in.allocator);
        (in.options.json ? write_json : write_text)(&in, &text);
        status = twi_text_finish(&text, report, error);
    }
    twi_free(in.allocator, in.found);
    return status;
}
