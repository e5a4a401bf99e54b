#include "mlir/reader.h"

#include "base/arith.h"

#include <stdarg.h>
#include <stdio.h>

/* Real dumps read far less than their own size again, as each spelling of a type is read once. */
enum { BASE_ALLOWANCE = 8 << 20, ALLOWANCE_PER_BYTE = 32, LONGEST_QUOTE = 40 };

static bool begins_with(const char *at, const char *end, const char *prefix) {
    return twi_slice_starts(twi_slice_between(at, end), prefix);
}

static void refuse_other_files(twi_reader *reader) {
    static const struct {
        const char *magic, *advice;
    } files[] = {
        {"ML\xEFR", "this is MLIR bytecode; print it as text with ttmlir-opt"},
        {"\xFF\xFE", "this text is UTF-16; save it as UTF-8"},
        {"\xFE\xFF", "this text is UTF-16; save it as UTF-8"},
        {"\x1F\x8B", "this is a gzip file; decompress it first"},
        {"version https://git-lfs", "this is a Git LFS pointer; fetch the file with git lfs pull"}};
    for (size_t i = 0; i < TWI_COUNT(files); i++) {
        if (begins_with(reader->at, reader->end, files[i].magic)) {
            twi_reader_fail(reader, TW_ERROR_FORMAT, "%s", files[i].advice);
        }
    }
}

twi_reader twi_reader_begin(const tw_allocator *allocator, const char *text, size_t length) {
    const char *begin = length ? text : "";
    const char *end = begin + length;
    begin += begins_with(begin, end, "\xEF\xBB\xBF") ? 3 : 0;
    twi_reader reader = {.begin = begin,
                         .at = begin,
                         .end = end,
                         .aliases = {.allocator = allocator},
                         .allowance = twi_add(BASE_ALLOWANCE, twi_mul(length, ALLOWANCE_PER_BYTE)),
                         .era = twi_any_era()};
    refuse_other_files(&reader);
    return reader;
}

tw_status twi_reader_finish(twi_reader *reader, tw_error *error) {
    twi_table_free(&reader->aliases);
    if (reader->status == TW_ERROR_MEMORY) {
        return twi_out_of_memory(error);
    }
    if (reader->status != TW_OK) {
        twi_line_counter counter = twi_line_counter_begin(reader);
        const twi_position position = twi_position_of(&counter, reader->failed_at);
        twi_error_set(error, reader->status, "%" PRIu64 ":%" PRIu64 ": %s", position.line,
                      position.column, reader->failure);
    }
    return reader->status;
}

void twi_reader_fail(twi_reader *reader, tw_status status, const char *format, ...) {
    if (reader->status == TW_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(reader->failure, sizeof reader->failure, format, arguments);
        va_end(arguments);
        reader->status = status;
        reader->failed_at = reader->at;
    }
    reader->at = reader->end;
}

void twi_reader_out_of_memory(twi_reader *reader) {
    twi_reader_fail(reader, TW_ERROR_MEMORY, "out of memory");
}

static int quoted_length(twi_slice slice) {
    return (int)twi_min(slice.length, LONGEST_QUOTE);
}

void twi_expected(twi_reader *reader, const char *what) {
    twi_slice found = twi_peek_word(reader);
    if (reader->at == reader->end) {
        twi_reader_fail(reader, TW_ERROR_FORMAT, "expected %s, found the end of the text", what);
    } else if (found.length == 0 && (*found.start < ' ' || *found.start > '~')) {
        twi_reader_fail(reader, TW_ERROR_FORMAT, "expected %s, found the byte 0x%02X", what,
                        (unsigned char)*found.start);
    } else {
        found.length += found.length == 0;
        twi_reader_fail(reader, TW_ERROR_FORMAT, "expected %s, found '%.*s'", what,
                        quoted_length(found), found.start);
    }
}

void twi_reader_charge(twi_reader *reader, size_t bytes) {
    reader->allowance -= twi_min(bytes, reader->allowance);
    if (reader->allowance == 0) {
        twi_reader_fail(reader, TW_ERROR_UNSUPPORTED,
                        "aliases expand past the limit of %d MiB plus %d times the text's size",
                        BASE_ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
    }
}

twi_line_counter twi_line_counter_begin(const twi_reader *reader) {
    const bool has_feeds = memchr(reader->begin, '\n', (size_t)(reader->end - reader->begin));
    return (twi_line_counter){reader->begin, reader->begin, 1, has_feeds ? '\n' : '\r'};
}

twi_position twi_position_of(twi_line_counter *counter, const char *at) {
    const char *end;
    while ((
        end = memchr(counter->counted_to, counter->line_end, (size_t)(at - counter->counted_to)))) {
        counter->counted_to = counter->line_start = end + 1;
        counter->line++;
    }
    counter->counted_to = at;
    return (twi_position){counter->line, (uint64_t)(at - counter->line_start) + 1};
}

const char *twi_word_end(const char *at, const char *end) {
    /* Only the names of aliases and values may hold a hyphen. */
    const bool sigil = at < end && (*at == '#' || *at == '!' || *at == '%' || *at == '@');
    for (at += sigil; at < end; at++) {
        if (!twi_is_word_character(*at) && !(sigil && *at == '-' && !begins_with(at, end, "->"))) {
            break;
        }
    }
    return at;
}

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

const char *twi_string_end(const char *at, const char *end) {
    for (at++; at < end && !ends_line(*at); at++) {
        if (*at == '"') {
            return at + 1;
        }
        at += *at == '\\' && at + 1 < end && !ends_line(at[1]);
    }
    return at;
}

const char *twi_line_end(const char *at, const char *end) {
    while (at < end && !ends_line(*at)) {
        at++;
    }
    return at;
}

static size_t colour_code_length(const char *at, const char *end) {
    if (!begins_with(at, end, "\x1B[")) {
        return 0;
    }
    const char *last = at + 2;
    while (last < end && (twi_is_digit(*last) || *last == ';')) {
        last++;
    }
    return last < end && (*last == 'm' || *last == 'K') ? (size_t)(last + 1 - at) : 0;
}

size_t twi_space_length(const char *at, const char *end) {
    switch (*at) {
    case ' ':
    case '\t':
    case '\n':
    case '\v':
    case '\f':
    case '\r': return 1;
    case '\x1B': return colour_code_length(at, end);
    /* Web pages leave no-break spaces in what is copied, and joined files leave byte-order marks.
     */
    case '\xC2': return begins_with(at, end, "\xC2\xA0") ? 2 : 0;
    case '\xEF': return begins_with(at, end, "\xEF\xBB\xBF") ? 3 : 0;
    default: return 0;
    }
}

char twi_peek(twi_reader *reader) {
    if (reader->status != TW_OK) {
        reader->at = reader->end;
    }
    while (reader->at < reader->end) {
        const size_t space = twi_space_length(reader->at, reader->end);
        if (space) {
            reader->at += space;
        } else if (begins_with(reader->at, reader->end, "//")) {
            reader->at = twi_line_end(reader->at, reader->end);
        } else {
            return *reader->at;
        }
    }
    return '\0';
}

twi_slice twi_peek_word(twi_reader *reader) {
    twi_peek(reader);
    return twi_slice_between(reader->at, twi_word_end(reader->at, reader->end));
}

bool twi_accept(twi_reader *reader, const char *punctuation) {
    const bool found =
        twi_peek(reader) == *punctuation && begins_with(reader->at, reader->end, punctuation);
    reader->at += found ? strlen(punctuation) : 0;
    return found;
}

bool twi_accept_word(twi_reader *reader, const char *word) {
    return twi_peek(reader) == *word && twi_slice_is(twi_peek_word(reader), word) &&
           twi_accept(reader, word);
}

bool twi_accept_key(twi_reader *reader, const char *key) {
    const bool found = twi_accept_word(reader, key);
    if (found) {
        twi_expect(reader, "=");
    }
    return found;
}

void twi_expect(twi_reader *reader, const char *punctuation) {
    if (!twi_accept(reader, punctuation)) {
        char quoted[8];
        snprintf(quoted, sizeof quoted, "'%s'", punctuation);
        twi_expected(reader, quoted);
    }
}

uint64_t twi_read_number(twi_reader *reader, uint64_t limit) {
    if (!twi_is_digit(twi_peek(reader))) {
        twi_expected(reader, "a number");
        return 0;
    }
    uint64_t number = 0;
    const char *at = reader->at;
    for (; at < reader->end && twi_is_digit(*at); at++) {
        number = twi_add(twi_mul(number, 10), (uint64_t)(*at - '0'));
    }
    if (number > limit) {
        twi_reader_fail(reader, TW_ERROR_UNSUPPORTED,
                        "the number %.*s is past the limit of %" PRIu64,
                        quoted_length(twi_slice_between(reader->at, at)), reader->at, limit);
        return 0;
    }
    reader->at = at;
    return number;
}

unsigned twi_read_choice(twi_reader *reader, const char *const *words, size_t count,
                         const char *what) {
    for (unsigned i = 0; i < count; i++) {
        if (words[i] && twi_accept_word(reader, words[i])) {
            return i;
        }
    }
    twi_expected(reader, what);
    return 0;
}

static twi_slice without_sigil(twi_slice word) {
    return word.length ? (twi_slice){word.start + 1, word.length - 1} : word;
}

bool twi_names_attribute(twi_slice word, char sigil, const char *name) {
    static const char *const dialects[] = {"ttnn.", "ttcore.", "tt."};
    for (size_t i = 0; word.length && *word.start == sigil && i < TWI_COUNT(dialects); i++) {
        if (twi_slice_starts(without_sigil(word), dialects[i])) {
            const char *rest = word.start + 1 + strlen(dialects[i]);
            return twi_slice_is(twi_slice_between(rest, word.start + word.length), name);
        }
    }
    return false;
}

twi_era twi_dialect_era(twi_slice word) {
    if (twi_slice_starts(without_sigil(word), "tt.")) {
        return twi_era_before(TWI_SINCE_G3);
    }
    return twi_slice_starts(without_sigil(word), "ttcore.") ? twi_era_since(TWI_SINCE_G3)
                                                            : twi_any_era();
}

twi_slice twi_peek_alias(twi_reader *reader) {
    const char sigil = twi_peek(reader);
    if (sigil == '#' || sigil == '!') {
        /* A dot or a bracket makes it a dialect's own attribute. */
        const twi_slice word = twi_peek_word(reader);
        if (word.length > 1 && !memchr(word.start, '.', word.length) &&
            !begins_with(word.start + word.length, reader->end, "<")) {
            return word;
        }
    }
    return (twi_slice){reader->at, 0};
}

const char *twi_find_alias(const twi_reader *reader, twi_slice name) {
    size_t offset;
    return twi_table_get(&reader->aliases, (twi_table_key){name, reader->alias_scope}, &offset)
               ? reader->begin + offset
               : NULL;
}

twi_slice twi_accept_alias_name(twi_reader *reader) {
    twi_slice name = twi_peek_alias(reader);
    reader->at += name.length;
    if (name.length && !twi_accept(reader, "=")) {
        reader->at = name.start;
        name.length = 0;
    }
    return name;
}

void twi_define_alias(twi_reader *reader, twi_slice name) {
    if (!twi_table_set(&reader->aliases, (twi_table_key){name, reader->alias_scope},
                       (size_t)(reader->at - reader->begin))) {
        twi_reader_out_of_memory(reader);
    }
}

static void refuse_cycle(twi_reader *reader, twi_slice name) {
    reader->at = name.start;
    twi_reader_fail(reader, TW_ERROR_FORMAT,
                    "the alias %.*s is part of a cycle, or nests past the limit of %d levels",
                    quoted_length(name), name.start, TWI_MLIR_MAX_NESTING);
}

twi_visit twi_enter_alias(twi_reader *reader) {
    const twi_slice first = twi_peek_alias(reader);
    twi_visit visit = {0};
    unsigned links = 0;
    for (twi_slice name = first; name.length; name = twi_peek_alias(reader)) {
        if (visit.definition) {
            twi_reader_charge(reader, (size_t)(reader->at - visit.definition) + name.length);
        }
        visit = (twi_visit){twi_find_alias(reader, name), first.start + first.length};
        if (!visit.definition) {
            twi_reader_fail(
                reader, TW_ERROR_FORMAT,
                "the alias %.*s is not defined; expected a line \"%.*s = ...\" before it",
                quoted_length(name), name.start, quoted_length(name), name.start);
        } else if (++links > TWI_MLIR_MAX_NESTING) {
            refuse_cycle(reader, first);
        } else {
            reader->at = visit.definition;
        }
    }
    return visit;
}

void twi_leave_alias(twi_reader *reader, twi_visit visit) {
    if (visit.resume && reader->status == TW_OK) {
        const size_t visited = (size_t)(reader->at - visit.definition);
        reader->at = visit.resume;
        twi_reader_charge(reader, visited);
    }
}

twi_visit twi_open_attribute(twi_reader *reader, const char *name) {
    const twi_visit visit = twi_enter_alias(reader);
    const twi_slice word = twi_peek_word(reader);
    if (twi_names_attribute(word, '#', name)) {
        twi_era_narrow(&reader->era, twi_dialect_era(word));
        reader->at += word.length;
        twi_expect(reader, "<");
    } else if (!twi_accept(reader, "<")) {
        char what[48];
        snprintf(what, sizeof what, "a %s<...>", name);
        twi_expected(reader, what);
    }
    return visit;
}

void twi_close_attribute(twi_reader *reader, twi_visit visit) {
    twi_expect(reader, ">");
    twi_leave_alias(reader, visit);
}

static void skip_value(twi_reader *reader, bool follow_aliases, unsigned depth);

static void skip_alias(twi_reader *reader, twi_slice name, unsigned depth) {
    const twi_visit visit = {twi_find_alias(reader, name), name.start + name.length};
    if (!visit.definition) {
        reader->at = visit.resume;
    } else if (depth >= TWI_MLIR_MAX_NESTING) {
        refuse_cycle(reader, name);
    } else {
        reader->at = visit.definition;
        skip_value(reader, true, depth + 1);
        twi_leave_alias(reader, visit);
    }
}

static bool is_one_of(char c, const char *characters) {
    return c && strchr(characters, c);
}

static void skip_brackets(twi_reader *reader, bool follow_aliases, unsigned depth) {
    static const char openers[] = "<([{", closers[] = ">)]}";
    const char closer[] = {closers[strchr(openers, *reader->at) - openers], '\0'};
    if (depth >= TWI_MLIR_MAX_NESTING) {
        twi_reader_fail(reader, TW_ERROR_UNSUPPORTED,
                        "brackets and aliases nest past the limit of %d levels",
                        TWI_MLIR_MAX_NESTING);
        return;
    }
    reader->at++;
    for (char next; (next = twi_peek(reader)) && !is_one_of(next, closers);) {
        skip_value(reader, follow_aliases, depth + 1);
    }
    twi_expect(reader, closer);
}

static void skip_value(twi_reader *reader, bool follow_aliases, unsigned depth) {
    const twi_slice word = twi_peek_word(reader);
    const char next = twi_peek(reader);
    if (follow_aliases && twi_peek_alias(reader).length) {
        skip_alias(reader, word, depth);
    } else if (word.length) {
        reader->at += word.length;
        const char *word_end = reader->at;
        if (is_one_of(twi_peek(reader), "<(")) {
            skip_brackets(reader, follow_aliases, depth);
        } else {
            reader->at = word_end;
        }
    } else if (is_one_of(next, "<([{")) {
        skip_brackets(reader, follow_aliases, depth);
    } else if (next == '"') {
        reader->at = twi_string_end(reader->at, reader->end);
    } else if (!next) {
        twi_expected(reader, "an attribute or a type");
    } else if (!twi_accept(reader, "->")) {
        reader->at++;
    }
}

void twi_skip_value(twi_reader *reader, bool follow_aliases) {
    skip_value(reader, follow_aliases, 0);
}
