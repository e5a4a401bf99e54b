/* The releases, and a repr and its JSON, agree on the names of fields but not on their punctuation
 * or order. So a config is read as a run of `name=value` or `name:value` fields. */
#include "formats/spec_text/pasted.h"

#include "spec/spec.h"
#include "spec/tile.h"

#include <strings.h>

typedef struct field {
    twi_slice name, value;
} field;

/* TT-NN prints the 2-D and the ND form side by side, and says which one the user wrote. */
typedef struct reader {
    const tw_allocator *allocator;
    twi_parsed_spec *parsed;
    tw_memory_config flat, nd;
    tw_memory_config *section; /* The one of those two whose fields are being read, or NULL. */
    bool has_memory_layout, has_orientation, has_nd_shape, created_as_nd;
    bool has_code_orientation; /* The argument shard_orientation, which TT-NN never prints. */
} reader;

enum { MOST_QUOTED = 60 };

#define QUOTED(slice) (int)twi_min((slice).length, MOST_QUOTED), (slice).start

/* Takes a run of letters, digits and underscores, which may be empty. */
static twi_slice take_word(const char **at, const char *end) {
    const char *start = *at;
    while (*at < end && (twi_is_letter(**at) || twi_is_digit(**at) || **at == '_')) {
        ++*at;
    }
    return twi_slice_between(start, *at);
}

static bool is_corner_label(twi_slice name) {
    return twi_slice_is(name, "x") || twi_slice_is(name, "y") || twi_slice_is(name, "start") ||
           twi_slice_is(name, "end");
}

/* Moves to just after the next field's name and sign. */
static bool next_field(const char **at, const char *end, twi_slice *name) {
    while (*at < end) {
        *name = take_word(at, end);
        const char *sign = *at;
        *at += *at < end;
        if (*at < end && name->length > 0 && (*sign == '=' || (*sign == ':' && **at != ':')) &&
            !is_corner_label(*name)) {
            return true;
        }
    }
    return false;
}

static tw_status bad_value(field f, const char *expected, tw_error *error) {
    return twi_fail(error, TW_ERROR_FORMAT, "the pasted %.*s must be %s, not \"%.*s\"",
                    QUOTED(f.name), expected, QUOTED(f.value));
}

/* The name in "TensorMemoryLayout::INTERLEAVED,", without its scope. */
static twi_slice last_word(twi_slice value) {
    const char *start = value.start, *at = start;
    for (; at < twi_slice_end(value) && !strchr(",()}]", *at); at++) {
        start = *at == ':' || *at == '.' ? at + 1 : start;
    }
    return twi_slice_between(start, at);
}

static bool is_absent(twi_slice value) {
    const twi_slice word = last_word(value);
    return twi_slice_is(word, "nullopt") || twi_slice_is(word, "None") ||
           twi_slice_is(word, "null");
}

/* to_json() writes an enum as its number. `numbers` has the digit for each word. */
static tw_status read_enum(field f, const char *const *words, const char *numbers, int *index,
                           tw_error *error) {
    const twi_slice given = last_word(f.value);
    for (*index = 0; words[*index]; ++*index) {
        const char *word = words[*index];
        if ((given.length == strlen(word) && strncasecmp(given.start, word, given.length) == 0) ||
            (given.length == 1 && *given.start == numbers[*index])) {
            return TW_OK;
        }
    }
    twi_error_set(error, TW_ERROR_FORMAT, "the pasted %.*s must be one of", QUOTED(f.name));
    for (size_t i = 0; words[i]; i++) {
        twi_error_append(error, " %s (%c),", twi_ttnn_word(words[i]).text, numbers[i]);
    }
    twi_error_append(error, " not \"%.*s\"", QUOTED(given));
    return TW_ERROR_FORMAT;
}

static tw_status read_list(field f, tw_shape *list, tw_error *error) {
    if (twi_slice_find(f.value, "::json::")) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "TT-NN's to_json() wrote an error in place of the %.*s; paste what print() "
                        "shows instead",
                        QUOTED(f.name));
    }
    bool is_list = true, is_open = false;
    list->rank = 0;
    const char *at = f.value.start, *end = twi_slice_end(f.value);
    while (is_list && at < end && !strchr("]})", *at)) {
        uint64_t number;
        if (!twi_scan_decimal(&at, end, &number)) {
            is_list = !is_open || *at == ',';
            is_open |= *at == '[' || *at == '{';
            at++;
        } else if (is_open && list->rank < TW_MAX_RANK) {
            list->dims[list->rank++] = number;
        } else {
            is_list = false;
        }
    }
    return is_list && is_open ? TW_OK : bad_value(f, "a list of at most 16 whole numbers", error);
}

static tw_status read_pair(field f, tw_size2d *pair, tw_error *error) {
    tw_shape list;
    TWI_TRY(read_list(f, &list, error));
    if (list.rank != 2 || twi_max(list.dims[0], list.dims[1]) > TWI_MAX_DIM) {
        return bad_value(f, "a height and a width", error);
    }
    *pair = (tw_size2d){list.dims[0], list.dims[1]};
    return TW_OK;
}

/* Reads the next four numbers, in the order x0, y0, x1, y1 unless their labels say otherwise. Gives
 * a bit for each coordinate that was read, and another if one was out of range or came twice. */
static unsigned read_range(const char **at, const char *end, tw_core_range *range) {
    enum { MALFORMED = 1 << 4 };
    uint32_t *const coordinates[] = {&range->x0, &range->y0, &range->x1, &range->y1};
    unsigned seen = 0, corner = 0, axis = 0;
    for (unsigned count = 0; count < 4 && *at < end;) {
        uint64_t number;
        if (twi_scan_decimal(at, end, &number)) {
            const unsigned index = 2 * corner + axis;
            seen |= seen >> index & 1 || number > TWI_MAX_CORE_COORDINATE ? MALFORMED : 1U << index;
            *coordinates[index] = (uint32_t)number;
            axis ^= 1;
            corner ^= ++count == 2;
            continue;
        }
        const twi_slice word = take_word(at, end);
        *at += word.length == 0;
        corner = twi_slice_is(word, "end") || (corner && !twi_slice_is(word, "start"));
        axis = twi_slice_is(word, "y") || (axis && !twi_slice_is(word, "x"));
    }
    return seen;
}

static tw_status read_grid(const reader *in, field f, tw_error *error) {
    enum { WHOLE_RANGE = 0xF };
    const char *at = f.value.start, *end = twi_slice_end(f.value);
    size_t count = 0;
    unsigned seen;
    for (tw_core_range range; (seen = read_range(&at, end, &range)) == WHOLE_RANGE;) {
        count++;
    }
    if (seen || count > TWI_MAX_CORE_RANGES || twi_slice_find(f.value, "=-") ||
        twi_slice_find(f.value, ":-")) {
        return bad_value(f, "ranges of cores, each with a start and an end", error);
    }
    tw_core_range *grid = twi_alloc(in->allocator, count, sizeof *grid);
    if (!grid) {
        return twi_out_of_memory(error);
    }
    at = f.value.start;
    for (size_t i = 0; i < count; i++) {
        read_range(&at, end, &grid[i]);
    }
    twi_free(in->allocator, (void *)in->section->grid);
    in->section->grid = grid;
    in->section->grid_count = count;
    return TW_OK;
}

static tw_status read_shard_field(reader *in, field f, tw_error *error) {
    tw_memory_config *shard = in->section;
    int index;
    if (twi_slice_is(f.name, "grid")) {
        TWI_TRY(read_grid(in, f, error));
    } else if (twi_slice_is(f.name, "shape") || twi_slice_is(f.name, "shard_shape")) {
        in->has_nd_shape |= twi_slice_is(f.name, "shard_shape");
        TWI_TRY(read_list(f, &shard->shard_shape, error));
    } else if (twi_slice_is(f.name, "physical_shard_shape") && !is_absent(f.value)) {
        TWI_TRY(read_pair(f, &shard->physical_shard_shape, error));
    } else if (twi_slice_is(f.name, "orientation")) {
        TWI_TRY(read_enum(f, twi_orientation_words, "01", &index, error));
        shard->orientation = (tw_orientation)index;
        in->has_orientation = true;
    } else if (twi_slice_is(f.name, "shard_orientation")) {
        in->has_code_orientation = true;
    } else if (twi_slice_is(f.name, "mode")) {
        TWI_TRY(read_enum(f, twi_shard_mode_words, "01", &index, error));
        shard->mode = (tw_shard_mode)index;
    } else if (twi_slice_is(f.name, "shard_distribution_strategy")) {
        TWI_TRY(read_enum(f, twi_strategy_words, "012", &index, error));
        shard->strategy = (tw_shard_strategy)index;
    }
    return TW_OK;
}

static tw_status read_memory_field(reader *in, field f, tw_error *error) {
    static const char *const truths[] = {"false", "true", NULL};
    int index;
    if (twi_slice_is(f.name, "memory_layout")) {
        if (in->has_memory_layout) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "the pasted config is cut off, and runs into another");
        }
        /* TT-NN's 1 was SINGLE_BANK, which it no longer has. */
        TWI_TRY(read_enum(f, twi_long_memory_layout_words, "02345", &index, error));
        in->flat.layout = (tw_memory_layout)index;
        in->has_memory_layout = true;
    } else if (twi_slice_is(f.name, "buffer_type")) {
        TWI_TRY(read_enum(f, twi_buffer_words, "01234", &index, error));
        in->flat.buffer = in->nd.buffer = (tw_buffer_type)index;
    } else if (twi_slice_is(f.name, "created_with_nd_shard_spec")) {
        TWI_TRY(read_enum(f, truths, "01", &index, error));
        in->created_as_nd = index;
    } else if (twi_slice_is(f.name, "per_core_allocation")) {
        TWI_TRY(read_enum(f, truths, "01", &index, error));
        in->flat.per_core_allocation = in->nd.per_core_allocation = index;
    } else if (twi_slice_is(f.name, "range_lockstep_allocation")) {
        TWI_TRY(read_enum(f, truths, "01", &index, error));
        in->flat.range_lockstep_allocation = in->nd.range_lockstep_allocation = index;
    } else if (twi_slice_is(f.name, "shard_spec")) {
        in->section = &in->flat;
    } else if (twi_slice_is(f.name, "nd_shard_spec")) {
        in->section = &in->nd;
    } else if (in->section) {
        return read_shard_field(in, f, error);
    }
    return TW_OK;
}

static tw_status read_dtype(twi_slice value, tw_dtype *dtype, tw_error *error) {
    const twi_slice word = last_word(value);
    char name[MOST_QUOTED + 1] = {0};
    memcpy(name, word.start, twi_min(word.length, MOST_QUOTED));
    return tw_dtype_from_name(name, dtype, error);
}

/* Fields that do not bear on the layout are skipped: later releases keep adding them. */
static tw_status read_field(reader *in, field f, tw_error *error) {
    tw_tensor_layout *layout = &in->parsed->layout;
    if (twi_slice_is(f.name, "logical_shape")) {
        in->parsed->has_shape = true;
        return read_list(f, &in->parsed->shape, error);
    }
    if (twi_slice_is(f.name, "alignment")) {
        return read_list(f, &layout->alignment, error);
    }
    if (twi_slice_is(f.name, "dtype")) {
        return read_dtype(f.value, &layout->dtype, error);
    }
    if (twi_slice_is(f.name, "config")) {
        const bool in_rows = twi_slice_is(last_word(f.value), "RowMajorPageConfig");
        if (!in_rows && !twi_slice_is(last_word(f.value), "TilePageConfig")) {
            return bad_value(f, "a TilePageConfig or a RowMajorPageConfig", error);
        }
        layout->layout = in_rows ? TW_LAYOUT_ROW_MAJOR : TW_LAYOUT_TILE;
    } else if (twi_slice_is(f.name, "tile_shape")) {
        tw_size2d tile;
        TWI_TRY(read_pair(f, &tile, error));
        layout->tile = (tw_tile){(uint32_t)tile.height, (uint32_t)tile.width, false};
    } else if (twi_slice_is(f.name, "face_shape")) {
        tw_size2d faces;
        TWI_TRY(read_pair(f, &faces, error));
        return twi_check_faces(layout->tile, faces, error);
    }
    return read_memory_field(in, f, error);
}

static tw_status read_fields(reader *in, twi_slice text, tw_error *error) {
    const char *at = text.start, *end = twi_slice_end(text);
    twi_slice name, next_name;
    for (bool more = next_field(&at, end, &name); more; name = next_name) {
        const char *value = at;
        more = next_field(&at, end, &next_name);
        const field f = {name, twi_slice_between(value, more ? next_name.start : end)};
        TWI_TRY(read_field(in, f, error));
    }
    return TW_OK;
}

/* TT-NN always prints these. Python code may look the same, but its arguments have other names or
 * none, and would be skipped. NULL if none is missing. */
static const char *find_missing_field(const reader *in, twi_pasted_kind kind) {
    if (kind != TWI_PASTED_SHARD_SPEC && !in->has_memory_layout) {
        return "memory_layout";
    }
    if (kind == TWI_PASTED_TENSOR_SPEC && !in->parsed->has_shape) {
        return "logical_shape";
    }
    const bool needs_orientation = kind == TWI_PASTED_SHARD_SPEC || in->has_code_orientation;
    return needs_orientation && !in->has_orientation ? "orientation" : NULL;
}

static tw_status read_config(reader *in, const twi_pasted *pasted, twi_slice compact,
                             tw_error *error) {
    const bool is_alone = pasted->kind == TWI_PASTED_SHARD_SPEC;
    in->section = is_alone ? &in->flat : NULL;
    TWI_TRY(read_fields(in, compact, error));
    const char *missing = find_missing_field(in, pasted->kind);
    if (missing) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the pasted text has no %s; paste what print(memory_config) shows, not the "
                        "code that makes it",
                        missing);
    }
    if (is_alone) {
        in->flat.layout = in->has_nd_shape ? TW_ND_SHARDED : TW_BLOCK_SHARDED;
        in->flat.buffer = TW_BUFFER_L1;
    }
    const tw_memory_config *chosen = in->created_as_nd ? &in->nd : &in->flat;
    if (chosen->layout != TW_INTERLEAVED && (!chosen->grid || chosen->shard_shape.rank == 0)) {
        return twi_invalid(error, "the pasted config is sharded, but has no shard spec with a grid "
                                  "and a shape; print the memory_config() of a tensor");
    }
    return TW_OK;
}

tw_status twi_read_pasted(const tw_allocator *allocator, const twi_pasted *pasted,
                          twi_parsed_spec *parsed, tw_memory_config *also, tw_error *error) {
    *also = (tw_memory_config){.size = sizeof *also};
    if (pasted->unclosed) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the pasted config is cut off: %zu of its brackets are never closed",
                        pasted->unclosed);
    }
    reader in = {
        .allocator = allocator,
        .parsed = parsed,
        .flat = {.size = sizeof in.flat},
        .nd = {.size = sizeof in.nd, .layout = TW_ND_SHARDED},
    };
    char *compact = twi_alloc_uninitialised(allocator, pasted->text.length);
    if (!compact) {
        return twi_out_of_memory(error);
    }
    const tw_status status =
        read_config(&in, pasted, twi_compact_pasted(pasted->text, compact), error);
    parsed->memory = in.created_as_nd ? in.nd : in.flat;
    parsed->layout.memory = &parsed->memory;
    if (in.created_as_nd && in.flat.grid && twi_is_sharded_2d(&in.flat)) {
        *also = in.flat;
    } else {
        twi_free(allocator, (void *)(in.created_as_nd ? in.flat.grid : in.nd.grid));
    }
    twi_free(allocator, compact);
    return status;
}
