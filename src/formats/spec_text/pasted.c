/* The releases agree on the names of fields but not on their punctuation, and one leaves braces
 * unclosed. So the text is read as a run of `name=value` fields, and only parentheses must match.
 */
#include "formats/spec_text/pasted.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "spec/spec.h"

#include <string.h>

static const char *const openers[] = {"TensorSpec(", "MemoryConfig("};

typedef struct span {
    const char *at, *end;
} span;

/* TT-NN prints the 2-D and the ND form side by side, and says which one the user wrote. */
typedef struct reader {
    const tw_allocator *allocator;
    twi_parsed_spec *parsed;
    tw_memory_config flat, nd;
    tw_memory_config *section; /* The one of those two whose fields are being read, or NULL. */
    bool has_memory_layout, created_as_nd;
} reader;

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static int length_of(span text) {
    return (int)twi_min((uint64_t)(text.end - text.at), 60);
}

static bool equals(span text, const char *word) {
    return (size_t)(text.end - text.at) == strlen(word) && !memcmp(text.at, word, strlen(word));
}

static const char *find(span text, const char *word) {
    for (const size_t length = strlen(word); (size_t)(text.end - text.at) >= length; text.at++) {
        if (memcmp(text.at, word, length) == 0) {
            return text.at;
        }
    }
    return NULL;
}

static const char *find_opener(span text) {
    const char *found = find(text, openers[0]);
    return found ? found : find(text, openers[1]);
}

bool twi_has_pasted_config(const char *text, size_t length) {
    return find_opener((span){text, text + length}) != NULL;
}

/* Copies the config alone, without the spaces, quotes and line breaks that logs put in it. */
static tw_status extract(span text, char *out, span *config, tw_error *error) {
    size_t depth = 0;
    *config = (span){out, out};
    for (const char *at = find_opener(text); at && at < text.end; at++) {
        if (!strchr(" \t\r\n\"\\", *at)) {
            *out++ = *at;
        }
        depth += *at == '(';
        if (*at == ')' && --depth == 0) {
            config->end = out;
            return TW_OK;
        }
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "the pasted config is cut off: %zu of its parentheses are never closed", depth);
}

/* Moves to just after the next field's name and sign. A core's corners are no fields. */
static bool next_field(span *text, span *name) {
    while (text->at < text->end) {
        *name = (span){text->at, text->at};
        while (name->end < text->end && (is_letter(*name->end) || is_digit(*name->end))) {
            name->end++;
        }
        text->at = name->end < text->end ? name->end + 1 : text->end;
        const bool has_sign = text->at < text->end && name->end > name->at &&
                              (*name->end == '=' || (*name->end == ':' && *text->at != ':'));
        if (has_sign && !equals(*name, "x") && !equals(*name, "y") && !equals(*name, "start") &&
            !equals(*name, "end")) {
            return true;
        }
    }
    return false;
}

static tw_status bad_value(span name, span value, const char *expected, tw_error *error) {
    return twi_fail(error, TW_ERROR_FORMAT, "the pasted %.*s must be %s, not \"%.*s\"",
                    length_of(name), name.at, expected, length_of(value), value.at);
}

static bool next_number(span *text, uint64_t *number) {
    while (text->at < text->end && !is_digit(*text->at)) {
        text->at++;
    }
    const char *start = text->at;
    for (*number = 0; text->at < text->end && is_digit(*text->at); text->at++) {
        *number = twi_add(twi_mul(*number, 10), (uint64_t)(*text->at - '0'));
    }
    return text->at > start;
}

/* The name in "TensorMemoryLayout::INTERLEAVED,", without its scope. */
static span last_word(span value) {
    span word = {value.at, value.at};
    for (; word.end < value.end && !strchr(",()}]", *word.end); word.end++) {
        if (*word.end == ':' || *word.end == '.') {
            word.at = word.end + 1;
        }
    }
    return word;
}

static bool is_absent(span value) {
    return equals(last_word(value), "nullopt") || equals(last_word(value), "None");
}

/* `words` is a list such as "DRAM, L1". */
static tw_status read_word(span name, span value, const char *words, int *index, tw_error *error) {
    const span given = last_word(value);
    *index = 0;
    for (const char *word = words; *word; word += strspn(word, ", "), ++*index) {
        const size_t length = strcspn(word, ",");
        if ((size_t)(given.end - given.at) == length && memcmp(given.at, word, length) == 0) {
            return TW_OK;
        }
        word += length;
    }
    twi_error_set(error, TW_ERROR_FORMAT, "the pasted %.*s must be one of %s, not \"%.*s\"",
                  length_of(name), name.at, words, length_of(given), given.at);
    return TW_ERROR_FORMAT;
}

static tw_status read_list(span name, span value, tw_shape *list, tw_error *error) {
    span text = {value.at, value.at};
    while (text.end < value.end && !strchr("]})", *text.end)) {
        text.end++;
    }
    bool is_list = !find(text, "-") && !find(text, ".") && (find(text, "[") || find(text, "{"));
    uint64_t number;
    for (list->rank = 0; is_list && next_number(&text, &number);) {
        is_list = list->rank < TW_MAX_RANK;
        if (is_list) {
            list->dims[list->rank++] = number;
        }
    }
    return is_list ? TW_OK : bad_value(name, value, "a list of at most 16 whole numbers", error);
}

static tw_status read_pair(span name, span value, tw_size2d *pair, tw_error *error) {
    tw_shape list;
    TWI_TRY(read_list(name, value, &list, error));
    if (list.rank != 2 || twi_max(list.dims[0], list.dims[1]) > TWI_MAX_DIM) {
        return bad_value(name, value, "a height and a width", error);
    }
    *pair = (tw_size2d){list.dims[0], list.dims[1]};
    return TW_OK;
}

static tw_status read_grid(const reader *in, span name, span value, tw_error *error) {
    size_t count = 0;
    uint64_t number, largest = 0;
    for (span text = value; next_number(&text, &number); count++) {
        largest = twi_max(largest, number);
    }
    if (count % 4 || count / 4 > TWI_MAX_CORE_RANGES || largest > TWI_MAX_CORE_COORDINATE ||
        find(value, "=-") || find(value, ":-")) {
        return bad_value(name, value, "ranges of cores, each with a start and an end", error);
    }
    tw_core_range *grid = twi_alloc(in->allocator, count / 4, sizeof *grid);
    if (!grid) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < count / 4; i++) {
        uint32_t *const corners[] = {&grid[i].x0, &grid[i].y0, &grid[i].x1, &grid[i].y1};
        for (size_t j = 0; j < 4 && next_number(&value, &number); j++) {
            *corners[j] = (uint32_t)number;
        }
    }
    twi_free(in->allocator, (void *)in->section->grid);
    in->section->grid = grid;
    in->section->grid_count = count / 4;
    return TW_OK;
}

static tw_status read_shard_field(const reader *in, span name, span value, tw_error *error) {
    tw_memory_config *shard = in->section;
    int index;
    if (equals(name, "grid")) {
        TWI_TRY(read_grid(in, name, value, error));
    } else if (equals(name, "shape") || equals(name, "shard_shape")) {
        TWI_TRY(read_list(name, value, &shard->shard_shape, error));
    } else if (equals(name, "physical_shard_shape") && !is_absent(value)) {
        TWI_TRY(read_pair(name, value, &shard->physical_shard_shape, error));
    } else if (equals(name, "orientation")) {
        TWI_TRY(read_word(name, value, "ROW_MAJOR, COL_MAJOR", &index, error));
        shard->orientation = (tw_orientation)index;
    } else if (equals(name, "mode")) {
        TWI_TRY(read_word(name, value, "PHYSICAL, LOGICAL", &index, error));
        shard->mode = (tw_shard_mode)index;
    } else if (equals(name, "shard_distribution_strategy")) {
        TWI_TRY(read_word(name, value, "ROUND_ROBIN_1D, GRID_2D, CONTIGUOUS_1D", &index, error));
        shard->strategy = (tw_shard_strategy)index;
    }
    return TW_OK;
}

static tw_status read_memory_field(reader *in, span name, span value, tw_error *error) {
    int index;
    if (equals(name, "memory_layout")) {
        TWI_TRY(read_word(name, value,
                          "INTERLEAVED, HEIGHT_SHARDED, WIDTH_SHARDED, BLOCK_SHARDED, ND_SHARDED",
                          &index, error));
        in->flat.layout = (tw_memory_layout)index;
        in->has_memory_layout = true;
    } else if (equals(name, "buffer_type")) {
        TWI_TRY(read_word(name, value, "DRAM, L1, SYSTEM_MEMORY, L1_SMALL, TRACE", &index, error));
        in->flat.buffer = in->nd.buffer = (tw_buffer_type)index;
    } else if (equals(name, "created_with_nd_shard_spec")) {
        TWI_TRY(read_word(name, value, "0, 1, false, true", &index, error));
        in->created_as_nd = index % 2;
    } else if (equals(name, "shard_spec")) {
        in->section = &in->flat;
    } else if (equals(name, "nd_shard_spec")) {
        in->section = &in->nd;
    } else if (in->section) {
        return read_shard_field(in, name, value, error);
    }
    return TW_OK;
}

static tw_status read_dtype(span value, tw_dtype *dtype, tw_error *error) {
    const span word = last_word(value);
    char name[64] = {0};
    memcpy(name, word.at, (size_t)length_of(word));
    return tw_dtype_from_name(name, dtype, error);
}

/* Fields that do not bear on the layout are skipped: later releases keep adding them. */
static tw_status read_field(reader *in, span name, span value, tw_error *error) {
    tw_tensor_layout *layout = &in->parsed->layout;
    if (equals(name, "logical_shape")) {
        in->parsed->has_shape = true;
        return read_list(name, value, &in->parsed->shape, error);
    }
    if (equals(name, "alignment")) {
        return read_list(name, value, &layout->alignment, error);
    }
    if (equals(name, "dtype")) {
        return read_dtype(value, &layout->dtype, error);
    }
    if (equals(name, "config")) {
        int index;
        TWI_TRY(read_word(name, value, "TilePageConfig, RowMajorPageConfig", &index, error));
        layout->layout = (tw_layout)index;
    } else if (equals(name, "tile_shape")) {
        tw_size2d tile;
        TWI_TRY(read_pair(name, value, &tile, error));
        layout->tile = (tw_tile){(uint32_t)tile.height, (uint32_t)tile.width, false};
    }
    return read_memory_field(in, name, value, error);
}

static tw_status read_fields(reader *in, span text, tw_error *error) {
    span name, next_name;
    for (bool more = next_field(&text, &name); more; name = next_name) {
        span value = text;
        more = next_field(&text, &next_name);
        value.end = more ? next_name.at : text.end;
        TWI_TRY(read_field(in, name, value, error));
    }
    if (!in->has_memory_layout) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the pasted text has no memory_layout; paste what print(memory_config) "
                        "shows, not the code that makes it");
    }
    const tw_memory_config *chosen = in->created_as_nd ? &in->nd : &in->flat;
    if (chosen->layout != TW_INTERLEAVED && (!chosen->grid || chosen->shard_shape.rank == 0)) {
        return twi_invalid(error, "the pasted config is sharded, but has no shard spec with a grid "
                                  "and a shape; print the memory_config() of a tensor");
    }
    return TW_OK;
}

tw_status twi_read_pasted(const tw_allocator *allocator, const char *text, size_t length,
                          twi_parsed_spec *parsed, tw_error *error) {
    reader in = {
        .allocator = allocator,
        .parsed = parsed,
        .flat = {.size = sizeof in.flat},
        .nd = {.size = sizeof in.nd, .layout = TW_ND_SHARDED},
    };
    char *compact = twi_alloc_uninitialised(allocator, length);
    if (!compact) {
        return twi_out_of_memory(error);
    }
    span config;
    tw_status status = extract((span){text, text + length}, compact, &config, error);
    if (status == TW_OK) {
        status = read_fields(&in, config, error);
    }
    parsed->memory = in.created_as_nd ? in.nd : in.flat;
    parsed->layout.memory = &parsed->memory;
    twi_free(allocator, (void *)(in.created_as_nd ? in.flat.grid : in.nd.grid));
    twi_free(allocator, compact);
    return status;
}
