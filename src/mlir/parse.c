/* The grammar of tensor types and their attributes: the union of all generations. */
#include "base/arith.h"
#include "mlir/type.h"
#include "spec/spec.h"

#include <stdio.h>

typedef struct parser {
    twi_reader *reader;
    twi_mlir_parts *parts;
    twi_mlir_storage *storage;
} parser;

static void seen(twi_reader *reader, twi_era era) {
    twi_era_narrow(&reader->era, era);
}

static void read_dim(twi_reader *reader, tw_shape *shape) {
    if (shape->rank == TW_MAX_RANK) {
        twi_reader_fail(reader, TW_ERROR_UNSUPPORTED, "the rank is past the limit of %d",
                        TW_MAX_RANK);
    } else {
        shape->dims[shape->rank++] = twi_read_number(reader, TWI_MLIR_MAX_DIM);
    }
}

tw_shape twi_mlir_read_dims(twi_reader *reader) {
    tw_shape shape = {0};
    if (twi_peek(reader) != '>') {
        do {
            read_dim(reader, &shape);
        } while (twi_accept(reader, "x"));
    }
    return shape;
}

/* The "2x50x" before an element type. */
static tw_shape read_leading_dims(twi_reader *reader) {
    tw_shape shape = {0};
    while (twi_is_digit(twi_peek(reader)) || twi_peek(reader) == '?') {
        if (twi_peek(reader) == '?') {
            twi_expected(reader, "a number, as a layout needs a static shape");
        }
        read_dim(reader, &shape);
        twi_expect(reader, "x");
    }
    return shape;
}

static tw_shape read_shape_attribute(twi_reader *reader) {
    const twi_visit visit = twi_open_attribute(reader, "shape");
    const tw_shape shape = twi_mlir_read_dims(reader);
    twi_close_attribute(reader, visit);
    return shape;
}

/* Copies the text from `start` to the reader's position in printable ASCII, with regular spacing
 * and MLIR's escapes. */
static const char *keep_text(twi_reader *reader, const char *start, char out[TWI_MLIR_MAX_STRING]) {
    const char *end = reader->at;
    size_t length = 0;
    for (reader->at = start; twi_peek(reader) && reader->at < end;) {
        const char first = *reader->at;
        const char *token_end = first == '"' ? twi_string_end(reader->at, end) : reader->at + 1;
        for (; reader->at < token_end && length + 5 < TWI_MLIR_MAX_STRING; reader->at++) {
            const unsigned char c = (unsigned char)*reader->at;
            const int written = c >= ' ' && c <= '~'
                                    ? snprintf(out + length, 3, "%c%s", c, first == ',' ? " " : "")
                                    : snprintf(out + length, 4, "\\%02X", c);
            length += (size_t)written;
        }
        if (reader->at < token_end) {
            reader->at = start;
            twi_reader_fail(reader, TW_ERROR_UNSUPPORTED, "this is past the limit of %d characters",
                            TWI_MLIR_MAX_STRING);
        }
    }
    reader->at = end;
    out[length] = '\0';
    return out;
}

static unsigned read_enum(twi_reader *reader, const char *attribute, const char *const *words,
                          size_t count, const char *what) {
    const twi_visit visit = twi_open_attribute(reader, attribute);
    const unsigned value = twi_read_choice(reader, words, count, what);
    twi_close_attribute(reader, visit);
    return value;
}

#define READ_ENUM(reader, attribute, words, what)                                                  \
    read_enum(reader, attribute, words, TWI_COUNT(words), what)

/* Whether an alias comes next that has no definition, but the name that the compiler gives a
 * buffer. */
static bool implies_buffer(twi_reader *reader, tw_buffer_type *buffer) {
    const twi_slice alias = twi_peek_alias(reader);
    if (!reader->is_excerpt || !twi_slice_starts(alias, "#") || twi_find_alias(reader, alias)) {
        return false;
    }
    const bool is_early = twi_slice_is(alias, "#l1_");
    const twi_slice name = {alias.start + 1, alias.length - 1 - is_early};
    for (unsigned i = 0; i < TWI_COUNT(twi_mlir_buffer_words); i++) {
        if (twi_slice_is(name, twi_mlir_buffer_words[i])) {
            *buffer = (tw_buffer_type)i;
            return true;
        }
    }
    return false;
}

static tw_buffer_type read_buffer(twi_reader *reader) {
    tw_buffer_type implied;
    if (implies_buffer(reader, &implied)) {
        reader->at += twi_peek_alias(reader).length;
        return implied;
    }
    return READ_ENUM(reader, "buffer_type", twi_mlir_buffer_words,
                     "dram, l1, l1_small, system_memory or trace");
}

static tw_orientation read_orientation(twi_reader *reader) {
    return READ_ENUM(reader, "shard_orientation", twi_mlir_orientation_words,
                     "row_major or col_major");
}

static tw_shard_strategy read_strategy(twi_reader *reader) {
    return READ_ENUM(reader, "shard_distribution_strategy", twi_mlir_strategy_words,
                     "round_robin_1d or grid_2d");
}

static void read_memory_layout(parser *p) {
    static const char what[] = "a memory layout, such as interleaved or block_sharded";
    const bool bare = twi_is_word_character(twi_peek(p->reader));
    p->parts->memory =
        bare ? twi_read_choice(p->reader, twi_mlir_memory_words, TWI_COUNT(twi_mlir_memory_words),
                               what)
             : READ_ENUM(p->reader, "tensor_memory_layout", twi_mlir_memory_words, what);
    if (bare || p->parts->memory == TWI_MLIR_NO_MEMORY_LAYOUT) {
        seen(p->reader, twi_era_before(TWI_SINCE_G2));
    } else if (p->parts->attribute == TW_MLIR_LAYOUT) {
        seen(p->reader, twi_era_since(TWI_SINCE_G2));
    }
}

/* Whether the enum attribute that comes next holds one of these words. */
static bool next_holds(twi_reader *reader, const char *const *words, size_t count) {
    const char *start = reader->at;
    const twi_visit visit = twi_enter_alias(reader);
    const twi_slice name = twi_peek_word(reader);
    reader->at += name.length;
    bool found = false;
    if (twi_accept(reader, "<")) {
        for (size_t i = 0; i < count && !found; i++) {
            found = twi_accept_word(reader, words[i]);
        }
    }
    twi_leave_alias(reader, visit);
    reader->at = start;
    return found;
}

static void read_core(twi_reader *reader, uint32_t *x, uint32_t *y) {
    twi_expect(reader, "(");
    *x = (uint32_t)twi_read_number(reader, TWI_MAX_CORE_COORDINATE);
    twi_expect(reader, ",");
    *y = (uint32_t)twi_read_number(reader, TWI_MAX_CORE_COORDINATE);
    twi_expect(reader, ")");
}

static tw_core_range read_core_range(twi_reader *reader) {
    tw_core_range range;
    const twi_visit visit = twi_open_attribute(reader, "core_range");
    read_core(reader, &range.x0, &range.y0);
    twi_expect(reader, ",");
    read_core(reader, &range.x1, &range.y1);
    twi_close_attribute(reader, visit);
    return range;
}

static twi_mlir_cores read_cores(twi_reader *reader, twi_core_storage *storage) {
    twi_mlir_cores cores = {storage->ranges, 0};
    const twi_visit visit = twi_open_attribute(reader, "core_range_set");
    if (twi_accept(reader, "[") && !twi_accept(reader, "]")) {
        do {
            if (cores.count == TWI_MLIR_MAX_RANGES) {
                twi_reader_fail(reader, TW_ERROR_UNSUPPORTED,
                                "the list is past the limit of %d core ranges",
                                TWI_MLIR_MAX_RANGES);
            } else {
                storage->ranges[cores.count++] = read_core_range(reader);
            }
        } while (twi_accept(reader, ","));
        twi_expect(reader, "]");
    }
    twi_close_attribute(reader, visit);
    return cores;
}

static void expect_key(twi_reader *reader, const char *key) {
    if (!twi_accept_key(reader, key)) {
        twi_expected(reader, key);
    }
}

static void read_grid(parser *p) {
    twi_reader *reader = p->reader;
    const twi_visit visit = twi_open_attribute(reader, "grid");
    p->parts->grid = twi_mlir_read_dims(reader);
    if (twi_accept(reader, ",")) {
        const bool named = twi_accept_key(reader, "virt_to_physical_map");
        p->parts->grid_map = twi_affine_read(reader, &p->storage->grid_map);
        if (named) {
            twi_expect(reader, ",");
            expect_key(reader, "physical_to_virt_map");
            p->parts->inverse_grid_map = twi_affine_read(reader, &p->storage->inverse_grid_map);
        }
    }
    twi_close_attribute(reader, visit);
}

static bool is_closed(twi_slice string) {
    size_t at = 1;
    while (at + 1 < string.length) {
        at += string.start[at] == '\\' ? 2 : 1;
    }
    return at + 1 == string.length && string.start[at] == '"';
}

static void read_mesh_name(parser *p) {
    twi_reader *reader = p->reader;
    if (twi_peek(reader) != '"') {
        twi_expected(reader, "the mesh's name in quotes");
        return;
    }
    const char *start = reader->at;
    reader->at = twi_string_end(start, reader->end);
    if (!is_closed(twi_slice_between(start, reader->at))) {
        twi_expected(reader, "the closing quote of the mesh's name");
    }
    const size_t length = strlen(keep_text(reader, start, p->storage->mesh));
    if (reader->status == TW_OK) {
        p->storage->mesh[length - 1] = '\0';
        p->parts->mesh = p->storage->mesh + 1;
    }
}

static void read_mesh(parser *p) {
    twi_reader *reader = p->reader;
    const twi_visit alias = twi_enter_alias(reader);
    const bool early = twi_names_attribute(twi_peek_word(reader), '#', "mesh_sharding");
    const twi_visit visit = twi_open_attribute(reader, early ? "mesh_sharding" : "tensor_mesh");
    read_mesh_name(p);
    if (twi_accept(reader, ",")) {
        if (twi_peek(reader) != '[') {
            twi_expected(reader, "the mesh's axes in '['");
        }
        const char *start = reader->at;
        twi_skip_value(reader, false);
        p->parts->mesh_axes = keep_text(reader, start, p->storage->mesh_axes);
    }
    twi_close_attribute(reader, visit);
    twi_leave_alias(reader, alias);
}

static void read_memref(parser *p) {
    twi_reader *reader = p->reader;
    const twi_visit visit = twi_enter_alias(reader);
    if (!twi_accept_word(reader, "memref")) {
        twi_expected(reader, "a memref<...>");
    }
    twi_expect(reader, "<");
    p->parts->shard = read_leading_dims(reader);
    const twi_visit element = twi_enter_alias(reader);
    if (!twi_element_accept(reader, &p->parts->element)) {
        twi_expected(reader, "a dim, a scalar type or a !ttcore.tile<...>");
    }
    twi_leave_alias(reader, element);
    twi_expect(reader, ",");
    p->parts->buffer = read_buffer(reader);
    twi_close_attribute(reader, visit);
}

static bool read_bool(twi_reader *reader) {
    static const char *const words[] = {"false", "true"};
    return twi_read_choice(reader, words, TWI_COUNT(words), "true or false");
}

static void read_layout_extra(parser *p, bool is_first) {
    twi_reader *reader = p->reader;
    const twi_slice word = twi_peek_word(reader);
    if (!p->parts->cores.ranges && twi_accept_key(reader, "core_ranges")) {
        p->parts->cores = read_cores(reader, &p->storage->cores);
    } else if (twi_accept_key(reader, "exactGrid")) {
        seen(reader, twi_era_between(TWI_SINCE_G4, TWI_SINCE_G6));
        p->parts->exact_grid = read_bool(reader);
    } else if (twi_accept_key(reader, "ignorePhysicalLayout")) {
        seen(reader, twi_era_since(TWI_SINCE_G4));
        p->parts->ignore_physical_layout = read_bool(reader);
    } else if (twi_slice_is(word, "true") || twi_slice_is(word, "false")) {
        seen(reader, twi_era_between(TWI_SINCE_IGNORE_PHYSICAL, TWI_SINCE_G4));
        p->parts->ignore_physical_layout = read_bool(reader);
    } else if (is_first) {
        read_memory_layout(p);
    } else {
        twi_expected(reader, "core_ranges, exactGrid or ignorePhysicalLayout");
    }
}

static void read_layout(parser *p) {
    twi_reader *reader = p->reader;
    p->parts->map = twi_affine_read(reader, &p->storage->map);
    twi_expect(reader, ",");
    read_grid(p);
    twi_expect(reader, ",");
    if (twi_accept_key(reader, "mesh")) {
        read_mesh(p);
        twi_expect(reader, ",");
    }
    read_memref(p);
    for (bool is_first = true; twi_accept(reader, ","); is_first = false) {
        read_layout_extra(p, is_first);
    }
}

static void read_nd_layout(parser *p) {
    twi_reader *reader = p->reader;
    read_grid(p);
    twi_expect(reader, ",");
    read_memref(p);
    twi_expect(reader, ",");
    read_memory_layout(p);
    bool more = twi_accept(reader, ",");
    if (more &&
        next_holds(reader, twi_mlir_orientation_words, TWI_COUNT(twi_mlir_orientation_words))) {
        p->parts->nd_shard_spec.orientation = read_orientation(reader);
        more = twi_accept(reader, ",");
    }
    if (more) {
        p->parts->nd_shard_spec.strategy = read_strategy(reader);
    }
}

static void read_cores_and_shape(twi_reader *reader, twi_mlir_shard_spec *spec,
                                 twi_core_storage *storage) {
    *spec = (twi_mlir_shard_spec){.cores = read_cores(reader, storage)};
    twi_expect(reader, ",");
    spec->shape = read_shape_attribute(reader);
    twi_expect(reader, ",");
    spec->orientation = read_orientation(reader);
}

static void read_shard_mode(twi_reader *reader, twi_mlir_shard_spec *spec) {
    seen(reader, twi_era_before(TWI_SINCE_NO_SHARD_MODE));
    spec->mode = READ_ENUM(reader, "shard_mode", twi_mlir_mode_words, "physical or logical");
    if (spec->mode == TW_SHARD_LOGICAL && twi_accept(reader, ",")) {
        const tw_shape shape = read_shape_attribute(reader);
        spec->physical_shape =
            (tw_size2d){twi_dim_from_end(&shape, 2), twi_dim_from_end(&shape, 1)};
    }
}

static void read_shard_spec(parser *p) {
    twi_reader *reader = p->reader;
    const char *start = reader->at;
    const bool is_early = twi_accept(reader, "<") && twi_is_digit(twi_peek(reader));
    reader->at = start;
    if (is_early) {
        p->parts->shard = read_shape_attribute(reader);
        return;
    }
    read_cores_and_shape(reader, &p->parts->shard_spec, &p->storage->cores);
    if (twi_accept(reader, ",")) {
        read_shard_mode(reader, &p->parts->shard_spec);
    } else {
        seen(reader, twi_era_since(TWI_SINCE_NO_SHARD_MODE));
    }
}

static void read_nd_shard_spec(parser *p) {
    read_cores_and_shape(p->reader, &p->parts->nd_shard_spec, &p->storage->nd_cores);
    if (twi_accept(p->reader, ",")) {
        p->parts->nd_shard_spec.strategy = read_strategy(p->reader);
    }
}

static void read_within(parser *p, tw_mlir_attribute attribute, void (*read_fields)(parser *)) {
    const twi_visit visit = twi_open_attribute(p->reader, twi_mlir_attribute_names[attribute]);
    read_fields(p);
    twi_close_attribute(p->reader, visit);
}

static void read_any_shard_spec(parser *p) {
    twi_reader *reader = p->reader;
    const bool has_nd_key = twi_accept_key(reader, "ndShardSpec");
    if (has_nd_key) {
        seen(reader, twi_era_since(TWI_SINCE_ND_KEYWORD));
    } else {
        twi_accept_key(reader, "shardSpec");
    }
    const twi_visit visit = twi_enter_alias(reader);
    if (has_nd_key || twi_names_attribute(twi_peek_word(reader), '#', "nd_shard_spec")) {
        read_within(p, TW_MLIR_ND_SHARD_SPEC, read_nd_shard_spec);
    } else {
        read_within(p, TW_MLIR_SHARD_SPEC, read_shard_spec);
    }
    twi_leave_alias(reader, visit);
}

static bool memory_layout_is_next(twi_reader *reader) {
    tw_buffer_type implied;
    return !implies_buffer(reader, &implied) &&
           next_holds(reader, twi_mlir_memory_words, TWI_COUNT(twi_mlir_memory_words));
}

static void read_memory_config(parser *p) {
    twi_reader *reader = p->reader;
    if (memory_layout_is_next(reader)) {
        seen(reader, twi_era_before(TWI_SINCE_G2));
        read_memory_layout(p);
        twi_expect(reader, ",");
    } else {
        seen(reader, twi_era_since(TWI_SINCE_G2));
    }
    p->parts->buffer = read_buffer(reader);
    while (twi_accept(reader, ",")) {
        if (memory_layout_is_next(reader)) {
            read_memory_layout(p);
        } else {
            read_any_shard_spec(p);
        }
    }
}

bool twi_mlir_find_attribute(twi_slice word, tw_mlir_attribute *attribute) {
    for (unsigned i = 0; i < TWI_COUNT(twi_mlir_attribute_names); i++) {
        if (twi_slice_starts(word, "#ttnn.") &&
            twi_names_attribute(word, '#', twi_mlir_attribute_names[i])) {
            *attribute = (tw_mlir_attribute)i;
            return true;
        }
    }
    return false;
}

static void read_attribute(parser *p) {
    static void (*const readers[])(parser *) = {read_layout, read_nd_layout, read_memory_config,
                                                read_shard_spec, read_nd_shard_spec};
    read_within(p, p->parts->attribute, readers[p->parts->attribute]);
}

static void read_tensor_element(parser *p) {
    twi_reader *reader = p->reader;
    const twi_visit visit = twi_enter_alias(reader);
    if (!twi_element_accept(reader, &p->parts->tensor_element)) {
        const twi_slice word = twi_peek_word(reader);
        if (!twi_slice_starts(word, "!") && !twi_slice_is(word, "complex")) {
            twi_expected(reader, "a dim or an element type");
        }
        twi_skip_value(reader, false);
        p->parts->other_tensor_element =
            keep_text(reader, word.start, p->storage->other_tensor_element);
    }
    twi_leave_alias(reader, visit);
}

/* The dialect's other encodings, such as #ttnn.trace_id, have no parameters. */
static void refuse_misspelt_layout(twi_reader *reader, twi_slice name) {
    reader->at += name.length;
    if (twi_peek(reader) == '<') {
        reader->at = name.start;
        twi_expected(reader, "#ttnn.ttnn_layout or #ttnn.ttnn_nd_layout");
    }
}

/* Looks past the shape and the element, which need make sense only if there is a layout. */
static bool has_layout(parser *p) {
    twi_reader *reader = p->reader;
    for (char next; (next = twi_peek(reader)) && next != ',' && next != '>';) {
        if (next == '#') {
            twi_expected(reader, "','");
        }
        twi_skip_value(reader, false);
    }
    if (!twi_accept(reader, ",")) {
        return false;
    }
    const char *encoding = reader->at;
    const twi_visit visit = twi_enter_alias(reader);
    const twi_slice word = twi_peek_word(reader);
    const bool found =
        twi_mlir_find_attribute(word, &p->parts->attribute) && twi_mlir_has_memref(p->parts);
    if (!found && twi_slice_starts(word, "#ttnn")) {
        refuse_misspelt_layout(reader, word);
    }
    twi_leave_alias(reader, visit);
    reader->at = encoding;
    return found;
}

static bool read_tensor(parser *p) {
    twi_reader *reader = p->reader;
    twi_expect(reader, "<");
    const char *start = reader->at;
    const bool found = has_layout(p);
    if (found) {
        reader->at = start;
        p->parts->has_shape = true;
        p->parts->shape = read_leading_dims(reader);
        read_tensor_element(p);
        twi_expect(reader, ",");
        read_attribute(p);
    }
    while (!found && twi_peek(reader) && twi_peek(reader) != '>') {
        twi_skip_value(reader, true);
    }
    twi_expect(reader, ">");
    return found;
}

bool twi_mlir_read(twi_reader *reader, twi_mlir_parts *parts, twi_mlir_storage *storage) {
    parser p = {reader, parts, storage};
    *parts = (twi_mlir_parts){.memory = TWI_MLIR_NO_MEMORY_LAYOUT};
    reader->era = twi_any_era();
    bool found = true;
    const twi_visit visit = twi_enter_alias(reader);
    if (twi_accept_word(reader, "tensor")) {
        found = read_tensor(&p);
    } else if (twi_mlir_find_attribute(twi_peek_word(reader), &parts->attribute)) {
        read_attribute(&p);
    } else {
        twi_expected(reader, "a tensor<...>, or a #ttnn layout, memory config or shard spec");
    }
    twi_leave_alias(reader, visit);
    parts->era = reader->era;
    twi_mlir_narrow_by_features(parts);
    return found && reader->status == TW_OK;
}
