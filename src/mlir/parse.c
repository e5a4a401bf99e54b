/* The grammar of tensor types and their attributes: the union of all generations. */
#include "mlir/parse.h"

#include "base/arith.h"
#include "spec/spec.h"

#include <stdio.h>

typedef struct parser {
    twi_lexer *lexer;
    twi_mlir_parts *parts;
    twi_mlir_storage *storage;
} parser;

static void seen(twi_lexer *lexer, twi_era era) {
    twi_era_narrow(&lexer->era, era);
}

static void read_dim(twi_lexer *lexer, tw_shape *shape) {
    if (shape->rank == TW_MAX_RANK) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED, "the rank is past the limit of %d",
                       TW_MAX_RANK);
    } else {
        shape->dims[shape->rank++] = twi_read_number(lexer, TWI_MLIR_MAX_DIM);
    }
}

/* "8x8", or nothing for rank 0. */
static tw_shape read_dims(twi_lexer *lexer) {
    tw_shape shape = {0};
    if (twi_peek(lexer) != '>') {
        do {
            read_dim(lexer, &shape);
        } while (twi_accept(lexer, "x"));
    }
    return shape;
}

/* The "2x50x" before an element type. */
static tw_shape read_leading_dims(twi_lexer *lexer) {
    tw_shape shape = {0};
    while (twi_is_digit(twi_peek(lexer)) || twi_peek(lexer) == '?') {
        if (twi_peek(lexer) == '?') {
            twi_expected(lexer, "a number, as a layout needs a static shape");
        }
        read_dim(lexer, &shape);
        twi_expect(lexer, "x");
    }
    return shape;
}

static tw_shape read_shape_attribute(twi_lexer *lexer) {
    const twi_visit visit = twi_open_attribute(lexer, "shape");
    const tw_shape shape = read_dims(lexer);
    twi_close_attribute(lexer, visit);
    return shape;
}

/* Copies the text from `start` to the lexer's position in printable ASCII, with regular spacing
 * and MLIR's escapes. */
static const char *keep_text(twi_lexer *lexer, const char *start, char out[TWI_MLIR_MAX_STRING]) {
    const char *end = lexer->at;
    size_t length = 0;
    for (lexer->at = start; twi_peek(lexer) && lexer->at < end;) {
        const char first = *lexer->at;
        const char *token_end = first == '"' ? twi_string_end(lexer->at, end) : lexer->at + 1;
        for (; lexer->at < token_end && length + 5 < TWI_MLIR_MAX_STRING; lexer->at++) {
            const unsigned char c = (unsigned char)*lexer->at;
            const int written = c >= ' ' && c <= '~'
                                    ? snprintf(out + length, 3, "%c%s", c, first == ',' ? " " : "")
                                    : snprintf(out + length, 4, "\\%02X", c);
            length += (size_t)written;
        }
        if (lexer->at < token_end) {
            lexer->at = start;
            twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED, "this is past the limit of %d characters",
                           TWI_MLIR_MAX_STRING);
        }
    }
    lexer->at = end;
    out[length] = '\0';
    return out;
}

static unsigned read_enum(twi_lexer *lexer, const char *attribute, const char *const *words,
                          const char *what) {
    const twi_visit visit = twi_open_attribute(lexer, attribute);
    const unsigned value = twi_read_choice(lexer, words, what);
    twi_close_attribute(lexer, visit);
    return value;
}

/* Whether an alias comes next that has no definition, but the name that the compiler gives a
 * buffer. */
static bool implies_buffer(twi_lexer *lexer, tw_buffer_type *buffer) {
    const twi_slice alias = twi_peek_alias(lexer);
    if (!lexer->is_excerpt || !twi_slice_starts(alias, "#") || twi_find_alias(lexer, alias)) {
        return false;
    }
    const bool is_early = twi_slice_is(alias, "#l1_");
    const twi_slice name = {alias.start + 1, alias.length - 1 - is_early};
    for (unsigned i = 0; twi_buffer_words[i]; i++) {
        if (twi_slice_is(name, twi_buffer_words[i])) {
            *buffer = (tw_buffer_type)i;
            return true;
        }
    }
    return false;
}

static tw_buffer_type read_buffer(twi_lexer *lexer) {
    tw_buffer_type implied;
    if (implies_buffer(lexer, &implied)) {
        lexer->at += twi_peek_alias(lexer).length;
        return implied;
    }
    return read_enum(lexer, "buffer_type", twi_buffer_words,
                     "dram, l1, l1_small, system_memory or trace");
}

static tw_orientation read_orientation(twi_lexer *lexer) {
    return read_enum(lexer, "shard_orientation", twi_orientation_words, "row_major or col_major");
}

static tw_shard_strategy read_strategy(twi_lexer *lexer) {
    return read_enum(lexer, "shard_distribution_strategy", twi_mlir_strategy_words,
                     "round_robin_1d or grid_2d");
}

static void read_memory_layout(parser *p) {
    static const char what[] = "a memory layout, such as interleaved or block_sharded";
    const bool bare = twi_is_word_character(twi_peek(p->lexer));
    p->parts->memory =
        bare ? twi_read_choice(p->lexer, twi_mlir_memory_words, what)
             : read_enum(p->lexer, "tensor_memory_layout", twi_mlir_memory_words, what);
    if (bare || p->parts->memory == TWI_MLIR_NO_MEMORY_LAYOUT) {
        seen(p->lexer, twi_era_before(TWI_SINCE_G2));
    } else if (p->parts->attribute == TW_MLIR_LAYOUT) {
        seen(p->lexer, twi_era_since(TWI_SINCE_G2));
    }
}

/* Whether the enum attribute that comes next holds one of these words. */
static bool next_holds(twi_lexer *lexer, const char *const *words) {
    const char *start = lexer->at;
    const twi_visit visit = twi_enter_alias(lexer);
    const twi_slice name = twi_peek_word(lexer);
    lexer->at += name.length;
    bool found = false;
    if (twi_accept(lexer, "<")) {
        for (size_t i = 0; words[i] && !found; i++) {
            found = twi_accept_word(lexer, words[i]);
        }
    }
    twi_leave_alias(lexer, visit);
    lexer->at = start;
    return found;
}

static void read_core(twi_lexer *lexer, uint32_t *x, uint32_t *y) {
    twi_expect(lexer, "(");
    *x = (uint32_t)twi_read_number(lexer, TWI_MAX_CORE_COORDINATE);
    twi_expect(lexer, ",");
    *y = (uint32_t)twi_read_number(lexer, TWI_MAX_CORE_COORDINATE);
    twi_expect(lexer, ")");
}

static tw_core_range read_core_range(twi_lexer *lexer) {
    tw_core_range range;
    const twi_visit visit = twi_open_attribute(lexer, "core_range");
    read_core(lexer, &range.x0, &range.y0);
    twi_expect(lexer, ",");
    read_core(lexer, &range.x1, &range.y1);
    twi_close_attribute(lexer, visit);
    return range;
}

static twi_mlir_cores read_cores(twi_lexer *lexer, twi_core_storage *storage) {
    twi_mlir_cores cores = {storage->ranges, 0};
    const twi_visit visit = twi_open_attribute(lexer, "core_range_set");
    if (twi_accept(lexer, "[") && !twi_accept(lexer, "]")) {
        do {
            if (cores.count == TWI_MLIR_MAX_RANGES) {
                twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED,
                               "the list is past the limit of %d core ranges", TWI_MLIR_MAX_RANGES);
            } else {
                storage->ranges[cores.count++] = read_core_range(lexer);
            }
        } while (twi_accept(lexer, ","));
        twi_expect(lexer, "]");
    }
    twi_close_attribute(lexer, visit);
    return cores;
}

static void expect_key(twi_lexer *lexer, const char *key) {
    if (!twi_accept_key(lexer, key)) {
        twi_expected(lexer, key);
    }
}

static void read_grid(parser *p) {
    twi_lexer *lexer = p->lexer;
    const twi_visit visit = twi_open_attribute(lexer, "grid");
    p->parts->grid = read_dims(lexer);
    if (twi_accept(lexer, ",")) {
        const bool named = twi_accept_key(lexer, "virt_to_physical_map");
        p->parts->grid_map = twi_affine_read(lexer, &p->storage->grid_map);
        if (named) {
            twi_expect(lexer, ",");
            expect_key(lexer, "physical_to_virt_map");
            p->parts->inverse_grid_map = twi_affine_read(lexer, &p->storage->inverse_grid_map);
        }
    }
    twi_close_attribute(lexer, visit);
}

static bool is_closed(twi_slice string) {
    size_t at = 1;
    while (at + 1 < string.length) {
        at += string.start[at] == '\\' ? 2 : 1;
    }
    return at + 1 == string.length && string.start[at] == '"';
}

static void read_mesh_name(parser *p) {
    twi_lexer *lexer = p->lexer;
    if (twi_peek(lexer) != '"') {
        twi_expected(lexer, "the mesh's name in quotes");
        return;
    }
    const char *start = lexer->at;
    lexer->at = twi_string_end(start, lexer->end);
    if (!is_closed(twi_slice_between(start, lexer->at))) {
        twi_expected(lexer, "the closing quote of the mesh's name");
    }
    const size_t length = strlen(keep_text(lexer, start, p->storage->mesh));
    if (lexer->status == TW_OK) {
        p->storage->mesh[length - 1] = '\0';
        p->parts->mesh = p->storage->mesh + 1;
    }
}

static void read_mesh(parser *p) {
    twi_lexer *lexer = p->lexer;
    const twi_visit alias = twi_enter_alias(lexer);
    const bool early = twi_names_attribute(twi_peek_word(lexer), '#', "mesh_sharding");
    const twi_visit visit = twi_open_attribute(lexer, early ? "mesh_sharding" : "tensor_mesh");
    read_mesh_name(p);
    if (twi_accept(lexer, ",")) {
        if (twi_peek(lexer) != '[') {
            twi_expected(lexer, "the mesh's axes in '['");
        }
        const char *start = lexer->at;
        twi_skip_value(lexer, false);
        p->parts->mesh_axes = keep_text(lexer, start, p->storage->mesh_axes);
    }
    twi_close_attribute(lexer, visit);
    twi_leave_alias(lexer, alias);
}

static void read_memref(parser *p) {
    twi_lexer *lexer = p->lexer;
    const twi_visit visit = twi_enter_alias(lexer);
    if (!twi_accept_word(lexer, "memref")) {
        twi_expected(lexer, "a memref<...>");
    }
    twi_expect(lexer, "<");
    p->parts->shard = read_leading_dims(lexer);
    const twi_visit element = twi_enter_alias(lexer);
    if (!twi_element_accept(lexer, &p->parts->element)) {
        twi_expected(lexer, "a dim, a scalar type or a !ttcore.tile<...>");
    }
    twi_leave_alias(lexer, element);
    twi_expect(lexer, ",");
    p->parts->buffer = read_buffer(lexer);
    twi_close_attribute(lexer, visit);
}

static bool read_bool(twi_lexer *lexer) {
    static const char *const words[] = {"false", "true", NULL};
    return twi_read_choice(lexer, words, "true or false");
}

static void read_layout_extra(parser *p, bool is_first) {
    twi_lexer *lexer = p->lexer;
    const twi_slice word = twi_peek_word(lexer);
    if (!p->parts->cores.ranges && twi_accept_key(lexer, "core_ranges")) {
        p->parts->cores = read_cores(lexer, &p->storage->cores);
    } else if (twi_accept_key(lexer, "exactGrid")) {
        seen(lexer, twi_era_between(TWI_SINCE_G4, TWI_SINCE_G6));
        p->parts->exact_grid = read_bool(lexer);
    } else if (twi_accept_key(lexer, "ignorePhysicalLayout")) {
        seen(lexer, twi_era_since(TWI_SINCE_G4));
        p->parts->ignore_physical_layout = read_bool(lexer);
    } else if (twi_slice_is(word, "true") || twi_slice_is(word, "false")) {
        seen(lexer, twi_era_between(TWI_SINCE_IGNORE_PHYSICAL, TWI_SINCE_G4));
        p->parts->ignore_physical_layout = read_bool(lexer);
    } else if (is_first) {
        read_memory_layout(p);
    } else {
        twi_expected(lexer, "core_ranges, exactGrid or ignorePhysicalLayout");
    }
}

static void read_layout(parser *p) {
    twi_lexer *lexer = p->lexer;
    p->parts->map = twi_affine_read(lexer, &p->storage->map);
    twi_expect(lexer, ",");
    read_grid(p);
    twi_expect(lexer, ",");
    if (twi_accept_key(lexer, "mesh")) {
        read_mesh(p);
        twi_expect(lexer, ",");
    }
    read_memref(p);
    for (bool is_first = true; twi_accept(lexer, ","); is_first = false) {
        read_layout_extra(p, is_first);
    }
}

static void read_nd_layout(parser *p) {
    twi_lexer *lexer = p->lexer;
    read_grid(p);
    twi_expect(lexer, ",");
    read_memref(p);
    twi_expect(lexer, ",");
    read_memory_layout(p);
    bool more = twi_accept(lexer, ",");
    if (more && next_holds(lexer, twi_orientation_words)) {
        p->parts->nd_shard_spec.orientation = read_orientation(lexer);
        more = twi_accept(lexer, ",");
    }
    if (more) {
        p->parts->nd_shard_spec.strategy = read_strategy(lexer);
    }
}

static void read_cores_and_shape(twi_lexer *lexer, twi_mlir_shard_spec *spec,
                                 twi_core_storage *storage) {
    *spec = (twi_mlir_shard_spec){.cores = read_cores(lexer, storage)};
    twi_expect(lexer, ",");
    spec->shape = read_shape_attribute(lexer);
    twi_expect(lexer, ",");
    spec->orientation = read_orientation(lexer);
}

static void read_shard_mode(twi_lexer *lexer, twi_mlir_shard_spec *spec) {
    seen(lexer, twi_era_before(TWI_SINCE_NO_SHARD_MODE));
    spec->mode = read_enum(lexer, "shard_mode", twi_shard_mode_words, "physical or logical");
    if (spec->mode == TW_SHARD_LOGICAL && twi_accept(lexer, ",")) {
        const tw_shape shape = read_shape_attribute(lexer);
        spec->physical_shape =
            (tw_size2d){twi_dim_from_end(&shape, 2), twi_dim_from_end(&shape, 1)};
    }
}

static void read_shard_spec(parser *p) {
    twi_lexer *lexer = p->lexer;
    const char *start = lexer->at;
    const bool is_early = twi_accept(lexer, "<") && twi_is_digit(twi_peek(lexer));
    lexer->at = start;
    if (is_early) {
        p->parts->shard = read_shape_attribute(lexer);
        return;
    }
    read_cores_and_shape(lexer, &p->parts->shard_spec, &p->storage->cores);
    if (twi_accept(lexer, ",")) {
        read_shard_mode(lexer, &p->parts->shard_spec);
    } else {
        seen(lexer, twi_era_since(TWI_SINCE_NO_SHARD_MODE));
    }
}

static void read_nd_shard_spec(parser *p) {
    read_cores_and_shape(p->lexer, &p->parts->nd_shard_spec, &p->storage->nd_cores);
    if (twi_accept(p->lexer, ",")) {
        p->parts->nd_shard_spec.strategy = read_strategy(p->lexer);
    }
}

static void read_within(parser *p, tw_mlir_attribute attribute, void (*read_fields)(parser *)) {
    const twi_visit visit = twi_open_attribute(p->lexer, twi_mlir_attribute_names[attribute]);
    read_fields(p);
    twi_close_attribute(p->lexer, visit);
}

static void read_any_shard_spec(parser *p) {
    twi_lexer *lexer = p->lexer;
    const bool has_nd_key = twi_accept_key(lexer, "ndShardSpec");
    if (has_nd_key) {
        seen(lexer, twi_era_since(TWI_SINCE_ND_KEYWORD));
    } else {
        twi_accept_key(lexer, "shardSpec");
    }
    const twi_visit visit = twi_enter_alias(lexer);
    if (has_nd_key || twi_names_attribute(twi_peek_word(lexer), '#', "nd_shard_spec")) {
        read_within(p, TW_MLIR_ND_SHARD_SPEC, read_nd_shard_spec);
    } else {
        read_within(p, TW_MLIR_SHARD_SPEC, read_shard_spec);
    }
    twi_leave_alias(lexer, visit);
}

static bool memory_layout_is_next(twi_lexer *lexer) {
    tw_buffer_type implied;
    return !implies_buffer(lexer, &implied) && next_holds(lexer, twi_mlir_memory_words);
}

static void read_memory_config(parser *p) {
    twi_lexer *lexer = p->lexer;
    if (memory_layout_is_next(lexer)) {
        seen(lexer, twi_era_before(TWI_SINCE_G2));
        read_memory_layout(p);
        twi_expect(lexer, ",");
    } else {
        seen(lexer, twi_era_since(TWI_SINCE_G2));
    }
    p->parts->buffer = read_buffer(lexer);
    while (twi_accept(lexer, ",")) {
        if (memory_layout_is_next(lexer)) {
            read_memory_layout(p);
        } else {
            read_any_shard_spec(p);
        }
    }
}

bool twi_mlir_find_attribute(twi_slice word, tw_mlir_attribute *attribute) {
    for (unsigned i = 0; twi_mlir_attribute_names[i]; i++) {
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
    twi_lexer *lexer = p->lexer;
    const twi_visit visit = twi_enter_alias(lexer);
    if (!twi_element_accept(lexer, &p->parts->tensor_element)) {
        const twi_slice word = twi_peek_word(lexer);
        if (!twi_slice_starts(word, "!") && !twi_slice_is(word, "complex")) {
            twi_expected(lexer, "a dim or an element type");
        }
        twi_skip_value(lexer, false);
        p->parts->other_tensor_element =
            keep_text(lexer, word.start, p->storage->other_tensor_element);
    }
    twi_leave_alias(lexer, visit);
}

/* The dialect's other encodings, such as #ttnn.trace_id, have no parameters. */
static void refuse_misspelt_layout(twi_lexer *lexer, twi_slice name) {
    lexer->at += name.length;
    if (twi_peek(lexer) == '<') {
        lexer->at = name.start;
        twi_expected(lexer, "#ttnn.ttnn_layout or #ttnn.ttnn_nd_layout");
    }
}

/* Looks past the shape and the element, which need make sense only if there is a layout. */
static bool has_layout(parser *p) {
    twi_lexer *lexer = p->lexer;
    for (char next; (next = twi_peek(lexer)) && next != ',' && next != '>';) {
        if (next == '#') {
            twi_expected(lexer, "','");
        }
        twi_skip_value(lexer, false);
    }
    if (!twi_accept(lexer, ",")) {
        return false;
    }
    const char *encoding = lexer->at;
    const twi_visit visit = twi_enter_alias(lexer);
    const twi_slice word = twi_peek_word(lexer);
    const bool found =
        twi_mlir_find_attribute(word, &p->parts->attribute) && twi_mlir_has_memref(p->parts);
    if (!found && twi_slice_starts(word, "#ttnn")) {
        refuse_misspelt_layout(lexer, word);
    }
    twi_leave_alias(lexer, visit);
    lexer->at = encoding;
    return found;
}

static bool read_tensor(parser *p) {
    twi_lexer *lexer = p->lexer;
    twi_expect(lexer, "<");
    const char *start = lexer->at;
    const bool found = has_layout(p);
    if (found) {
        lexer->at = start;
        p->parts->has_shape = true;
        p->parts->shape = read_leading_dims(lexer);
        read_tensor_element(p);
        twi_expect(lexer, ",");
        read_attribute(p);
    }
    while (!found && twi_peek(lexer) && twi_peek(lexer) != '>') {
        twi_skip_value(lexer, true);
    }
    twi_expect(lexer, ">");
    return found;
}

bool twi_mlir_read(twi_lexer *lexer, twi_mlir_parts *parts, twi_mlir_storage *storage) {
    parser p = {lexer, parts, storage};
    *parts = (twi_mlir_parts){.memory = TWI_MLIR_NO_MEMORY_LAYOUT};
    lexer->era = twi_any_era();
    bool found = true;
    const twi_visit visit = twi_enter_alias(lexer);
    if (twi_accept_word(lexer, "tensor")) {
        found = read_tensor(&p);
    } else if (twi_mlir_find_attribute(twi_peek_word(lexer), &parts->attribute)) {
        read_attribute(&p);
    } else {
        twi_expected(lexer, "a tensor<...>, or a #ttnn layout, memory config or shard spec");
    }
    twi_leave_alias(lexer, visit);
    parts->era = lexer->era;
    twi_mlir_narrow_by_features(parts);
    return found && lexer->status == TW_OK;
}
