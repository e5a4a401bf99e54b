#include "mlir/lexer.h"

#include "base/arith.h"

#include <stdarg.h>
#include <stdio.h>

/* Real dumps read far less than their own size again, as each spelling of a type is read once. */
enum { BASE_ALLOWANCE = 8 << 20, ALLOWANCE_PER_BYTE = 32, LONGEST_QUOTE = 40 };

static bool begins_with(const char *at, const char *end, const char *prefix) {
    return twi_slice_starts(twi_slice_between(at, end), prefix);
}

static void refuse_other_files(twi_lexer *lexer) {
    static const struct {
        const char *magic, *advice;
    } files[] = {
        {"ML\xEFR", "this is MLIR bytecode; print it as text with ttmlir-opt"},
        {"\xFF\xFE", "this text is UTF-16; save it as UTF-8"},
        {"\xFE\xFF", "this text is UTF-16; save it as UTF-8"},
        {"\x1F\x8B", "this is a gzip file; decompress it first"},
        {"version https://git-lfs", "this is a Git LFS pointer; fetch the file with git lfs pull"}};
    for (size_t i = 0; i < TWI_COUNT(files); i++) {
        if (begins_with(lexer->at, lexer->end, files[i].magic)) {
            twi_lexer_fail(lexer, TW_ERROR_FORMAT, "%s", files[i].advice);
        }
    }
}

twi_lexer twi_lexer_begin(const tw_allocator *allocator, const char *text, size_t length) {
    const char *begin = length ? text : "";
    const char *end = begin + length;
    begin += begins_with(begin, end, TWI_BYTE_ORDER_MARK) ? 3 : 0;
    twi_lexer lexer = {.begin = begin,
                       .at = begin,
                       .end = end,
                       .aliases = {.allocator = allocator},
                       .allowance = twi_add(BASE_ALLOWANCE, twi_mul(length, ALLOWANCE_PER_BYTE)),
                       .era = twi_any_era()};
    refuse_other_files(&lexer);
    return lexer;
}

tw_status twi_lexer_finish(twi_lexer *lexer, tw_error *error) {
    twi_table_free(&lexer->aliases);
    if (lexer->status == TW_ERROR_MEMORY) {
        return twi_out_of_memory(error);
    }
    if (lexer->status != TW_OK) {
        twi_line_counter counter = twi_line_counter_begin(lexer);
        const twi_position position = twi_position_of(&counter, lexer->failed_at);
        twi_error_set(error, lexer->status, "%" PRIu64 ":%" PRIu64 ": %s", position.line,
                      position.column, lexer->failure);
    }
    return lexer->status;
}

void twi_lexer_fail(twi_lexer *lexer, tw_status status, const char *format, ...) {
    if (lexer->status == TW_OK) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(lexer->failure, sizeof lexer->failure, format, arguments);
        va_end(arguments);
        lexer->status = status;
        lexer->failed_at = lexer->at;
    }
    lexer->at = lexer->end;
}

void twi_lexer_out_of_memory(twi_lexer *lexer) {
    twi_lexer_fail(lexer, TW_ERROR_MEMORY, "out of memory");
}

static int quoted_length(twi_slice slice) {
    return (int)twi_min(slice.length, LONGEST_QUOTE);
}

void twi_expected(twi_lexer *lexer, const char *what) {
    twi_slice found = twi_peek_word(lexer);
    if (lexer->at == lexer->end) {
        twi_lexer_fail(lexer, TW_ERROR_FORMAT, "expected %s, found the end of the text", what);
    } else if (found.length == 0 && (*found.start < ' ' || *found.start > '~')) {
        twi_lexer_fail(lexer, TW_ERROR_FORMAT, "expected %s, found the byte 0x%02X", what,
                       (unsigned char)*found.start);
    } else {
        found.length += found.length == 0;
        twi_lexer_fail(lexer, TW_ERROR_FORMAT, "expected %s, found '%.*s'", what,
                       quoted_length(found), found.start);
    }
}

/* Counts bytes that are read again against the allowance. */
static void charge(twi_lexer *lexer, size_t bytes) {
    lexer->allowance -= twi_min(bytes, lexer->allowance);
    if (lexer->allowance == 0) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED,
                       "aliases expand past the limit of %d MiB plus %d times the text's size",
                       BASE_ALLOWANCE >> 20, ALLOWANCE_PER_BYTE);
    }
}

twi_line_counter twi_line_counter_begin(const twi_lexer *lexer) {
    const bool has_feeds = memchr(lexer->begin, '\n', (size_t)(lexer->end - lexer->begin));
    return (twi_line_counter){lexer->begin, lexer->begin, 1, has_feeds ? '\n' : '\r'};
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
    case '\xEF': return begins_with(at, end, TWI_BYTE_ORDER_MARK) ? 3 : 0;
    default: return 0;
    }
}

char twi_peek(twi_lexer *lexer) {
    if (lexer->status != TW_OK) {
        lexer->at = lexer->end;
    }
    while (lexer->at < lexer->end) {
        const size_t space = twi_space_length(lexer->at, lexer->end);
        if (space) {
            lexer->at += space;
        } else if (begins_with(lexer->at, lexer->end, "//")) {
            lexer->at = twi_line_end(lexer->at, lexer->end);
        } else {
            return *lexer->at;
        }
    }
    return '\0';
}

twi_slice twi_peek_word(twi_lexer *lexer) {
    twi_peek(lexer);
    return twi_slice_between(lexer->at, twi_word_end(lexer->at, lexer->end));
}

bool twi_accept(twi_lexer *lexer, const char *punctuation) {
    const bool found =
        twi_peek(lexer) == *punctuation && begins_with(lexer->at, lexer->end, punctuation);
    lexer->at += found ? strlen(punctuation) : 0;
    return found;
}

bool twi_accept_word(twi_lexer *lexer, const char *word) {
    return twi_peek(lexer) == *word && twi_slice_is(twi_peek_word(lexer), word) &&
           twi_accept(lexer, word);
}

bool twi_accept_key(twi_lexer *lexer, const char *key) {
    const bool found = twi_accept_word(lexer, key);
    if (found) {
        twi_expect(lexer, "=");
    }
    return found;
}

void twi_expect(twi_lexer *lexer, const char *punctuation) {
    if (!twi_accept(lexer, punctuation)) {
        char quoted[8];
        snprintf(quoted, sizeof quoted, "'%s'", punctuation);
        twi_expected(lexer, quoted);
    }
}

uint64_t twi_read_number(twi_lexer *lexer, uint64_t limit) {
    if (!twi_is_digit(twi_peek(lexer))) {
        twi_expected(lexer, "a number");
        return 0;
    }
    uint64_t number;
    const char *at = lexer->at;
    twi_scan_decimal(&at, lexer->end, &number);
    if (number > limit) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED, "the number %.*s is past the limit of %" PRIu64,
                       quoted_length(twi_slice_between(lexer->at, at)), lexer->at, limit);
        return 0;
    }
    lexer->at = at;
    return number;
}

unsigned twi_read_choice(twi_lexer *lexer, const char *const *words, const char *what) {
    for (unsigned i = 0; words[i]; i++) {
        if (twi_accept_word(lexer, words[i])) {
            return i;
        }
    }
    twi_expected(lexer, what);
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

twi_slice twi_peek_alias(twi_lexer *lexer) {
    const char sigil = twi_peek(lexer);
    if (sigil == '#' || sigil == '!') {
        /* A dot or a bracket makes it a dialect's own attribute. */
        const twi_slice word = twi_peek_word(lexer);
        if (word.length > 1 && !memchr(word.start, '.', word.length) &&
            !begins_with(word.start + word.length, lexer->end, "<")) {
            return word;
        }
    }
    return (twi_slice){lexer->at, 0};
}

const char *twi_find_alias(const twi_lexer *lexer, twi_slice name) {
    size_t offset;
    return twi_table_get(&lexer->aliases, (twi_table_key){name, 0}, &offset) ? lexer->begin + offset
                                                                             : NULL;
}

twi_slice twi_accept_alias_name(twi_lexer *lexer) {
    twi_slice name = twi_peek_alias(lexer);
    lexer->at += name.length;
    if (name.length && !twi_accept(lexer, "=")) {
        lexer->at = name.start;
        name.length = 0;
    }
    return name;
}

void twi_define_alias(twi_lexer *lexer, twi_slice name) {
    if (!twi_table_set(&lexer->aliases, (twi_table_key){name, 0},
                       (size_t)(lexer->at - lexer->begin))) {
        twi_lexer_out_of_memory(lexer);
    }
}

static void refuse_cycle(twi_lexer *lexer, twi_slice name) {
    lexer->at = name.start;
    twi_lexer_fail(lexer, TW_ERROR_FORMAT,
                   "the alias %.*s is part of a cycle, or nests past the limit of %d levels",
                   quoted_length(name), name.start, TWI_MLIR_MAX_NESTING);
}

twi_visit twi_enter_alias(twi_lexer *lexer) {
    const twi_slice first = twi_peek_alias(lexer);
    twi_visit visit = {0};
    unsigned links = 0;
    for (twi_slice name = first; name.length; name = twi_peek_alias(lexer)) {
        if (visit.definition) {
            charge(lexer, (size_t)(lexer->at - visit.definition) + name.length);
        }
        visit = (twi_visit){twi_find_alias(lexer, name), first.start + first.length};
        if (!visit.definition) {
            twi_lexer_fail(
                lexer, TW_ERROR_FORMAT,
                "the alias %.*s is not defined; expected a line \"%.*s = ...\" before it",
                quoted_length(name), name.start, quoted_length(name), name.start);
        } else if (++links > TWI_MLIR_MAX_NESTING) {
            refuse_cycle(lexer, first);
        } else {
            lexer->at = visit.definition;
        }
    }
    return visit;
}

void twi_leave_alias(twi_lexer *lexer, twi_visit visit) {
    if (visit.resume && lexer->status == TW_OK) {
        const size_t visited = (size_t)(lexer->at - visit.definition);
        lexer->at = visit.resume;
        charge(lexer, visited);
    }
}

twi_visit twi_open_attribute(twi_lexer *lexer, const char *name) {
    const twi_visit visit = twi_enter_alias(lexer);
    const twi_slice word = twi_peek_word(lexer);
    if (twi_names_attribute(word, '#', name)) {
        twi_era_narrow(&lexer->era, twi_dialect_era(word));
        lexer->at += word.length;
        twi_expect(lexer, "<");
    } else if (!twi_accept(lexer, "<")) {
        char what[48];
        snprintf(what, sizeof what, "a %s<...>", name);
        twi_expected(lexer, what);
    }
    return visit;
}

void twi_close_attribute(twi_lexer *lexer, twi_visit visit) {
    twi_expect(lexer, ">");
    twi_leave_alias(lexer, visit);
}

static void skip_value(twi_lexer *lexer, bool follow_aliases, unsigned depth);

static void skip_alias(twi_lexer *lexer, twi_slice name, unsigned depth) {
    const twi_visit visit = {twi_find_alias(lexer, name), name.start + name.length};
    if (!visit.definition) {
        lexer->at = visit.resume;
    } else if (depth >= TWI_MLIR_MAX_NESTING) {
        refuse_cycle(lexer, name);
    } else {
        lexer->at = visit.definition;
        skip_value(lexer, true, depth + 1);
        twi_leave_alias(lexer, visit);
    }
}

static bool is_one_of(char c, const char *characters) {
    return c && strchr(characters, c);
}

static void skip_brackets(twi_lexer *lexer, bool follow_aliases, unsigned depth) {
    static const char openers[] = "<([{", closers[] = ">)]}";
    const char closer[] = {closers[strchr(openers, *lexer->at) - openers], '\0'};
    if (depth >= TWI_MLIR_MAX_NESTING) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED,
                       "brackets and aliases nest past the limit of %d levels",
                       TWI_MLIR_MAX_NESTING);
        return;
    }
    lexer->at++;
    for (char next; (next = twi_peek(lexer)) && !is_one_of(next, closers);) {
        skip_value(lexer, follow_aliases, depth + 1);
    }
    twi_expect(lexer, closer);
}

static void skip_value(twi_lexer *lexer, bool follow_aliases, unsigned depth) {
    const twi_slice word = twi_peek_word(lexer);
    const char next = twi_peek(lexer);
    if (follow_aliases && twi_peek_alias(lexer).length) {
        skip_alias(lexer, word, depth);
    } else if (word.length) {
        lexer->at += word.length;
        const char *word_end = lexer->at;
        if (is_one_of(twi_peek(lexer), "<(")) {
            skip_brackets(lexer, follow_aliases, depth);
        } else {
            lexer->at = word_end;
        }
    } else if (is_one_of(next, "<([{")) {
        skip_brackets(lexer, follow_aliases, depth);
    } else if (next == '"') {
        lexer->at = twi_string_end(lexer->at, lexer->end);
    } else if (!next) {
        twi_expected(lexer, "an attribute or a type");
    } else if (!twi_accept(lexer, "->")) {
        lexer->at++;
    }
}

void twi_skip_value(twi_lexer *lexer, bool follow_aliases) {
    skip_value(lexer, follow_aliases, 0);
}
