/* One pass over a dump. It knows MLIR's tokens, its aliases and where modules and functions begin
 * and end, but no operation's syntax, so that it reads any version's and skips a log's lines. */
#include "mlir/scan.h"

#include "base/arith.h"
#include "mlir/catalog.h"
#include "mlir/device.h"
#include "mlir/parse.h"

typedef enum construct_kind { NO_CONSTRUCT, FUNCTION, MODULE } construct_kind;

/* A module or a function, from its keyword to the end of its body. */
typedef struct construct {
    bool is_open, has_body;
    int64_t braces, parentheses; /* The depths at its keyword. */
    twi_position position;
} construct;

typedef struct scanner {
    twi_lexer lexer;
    twi_line_counter lines;
    twi_mlir_catalog catalog;
    tw_mlir_dump *dump;
    twi_mlir_scan *scan;

    construct_kind widest; /* In the whole file. */
    construct outermost, function;
    twi_slice function_name;
    int64_t braces, parentheses;
    twi_slice previous; /* The last token. */
    bool begins_line;   /* The next token does. */
    bool in_loose_statement;
} scanner;

static int64_t depth(const scanner *s) {
    return s->braces + s->parentheses;
}

/* Outside modules and functions is a log, unless the file is a fragment that has none. */
static bool in_log(const scanner *s) {
    return s->widest != NO_CONSTRUCT && !s->outermost.is_open && !s->in_loose_statement;
}

static twi_slice next_token(twi_lexer *lexer) {
    const char *at = lexer->at;
    const char *end = *at == '"' ? twi_string_end(at, lexer->end) : twi_word_end(at, lexer->end);
    const bool is_arrow = *at == '-' && at + 1 < lexer->end && at[1] == '>';
    return twi_slice_between(at, end > at ? end : at + 1 + is_arrow);
}

/* Reads @name or @"name" if that comes next. */
static bool accept_symbol(twi_lexer *lexer) {
    if (twi_peek(lexer) != '@') {
        return false;
    }
    lexer->at += twi_peek_word(lexer).length;
    if (twi_peek(lexer) == '"') {
        lexer->at += next_token(lexer).length;
    }
    return true;
}

/* What the token begins, given the text after it, which is left unread. */
static construct_kind construct_at(twi_lexer *lexer, twi_slice token) {
    const bool is_generic =
        twi_slice_is(token, "\"func.func\"") || twi_slice_is(token, "\"builtin.module\"");
    const bool is_module = twi_slice_is(token, "module") || twi_slice_is(token, "builtin.module");
    if (!is_generic && !is_module && !twi_slice_is(token, "func.func")) {
        return NO_CONSTRUCT;
    }
    bool found;
    if (is_generic) {
        found = twi_accept(lexer, "(");
    } else if (is_module) {
        accept_symbol(lexer);
        twi_accept_word(lexer, "attributes");
        found = twi_accept(lexer, "{");
    } else {
        lexer->at += twi_peek(lexer) != '@' ? twi_peek_word(lexer).length : 0;
        found = accept_symbol(lexer) && twi_accept(lexer, "(");
    }
    lexer->at = token.start + token.length;
    return !found ? NO_CONSTRUCT : is_module || token.start[1] == 'b' ? MODULE : FUNCTION;
}

static construct_kind widest_construct(twi_lexer lexer) {
    construct_kind widest = NO_CONSTRUCT;
    while (widest != MODULE && (twi_peek(&lexer) || lexer.at < lexer.end)) {
        const twi_slice token = next_token(&lexer);
        lexer.at += token.length;
        widest = (construct_kind)twi_max(widest, construct_at(&lexer, token));
    }
    return widest;
}

static void end_function(scanner *s) {
    tw_mlir_dump *dump = s->dump;
    twi_liveness *liveness = &s->scan->liveness;
    const construct function = s->function;
    twi_mlir_function record = {.line = function.position.line,
                                .first_value = liveness->first_value,
                                .duration = liveness->time + 1};
    s->function.is_open = false;
    twi_liveness_end_function(liveness);
    record.value_count = liveness->value_count - record.first_value;
    if (!function.is_open || !function.has_body) {
        return;
    }
    if (twi_reserve(&dump->allocator, &dump->functions, &dump->function_capacity,
                    dump->function_count + 1, sizeof record)) {
        record.name =
            twi_duplicate_string(&dump->allocator, s->function_name.start, s->function_name.length);
    }
    if (record.name) {
        dump->functions[dump->function_count++] = record;
    } else {
        twi_lexer_out_of_memory(&s->lexer);
    }
}

static void begin_construct(scanner *s, construct_kind kind, twi_slice keyword) {
    const construct opened = {.is_open = true,
                              .braces = s->braces,
                              .parentheses = s->parentheses,
                              .position = twi_position_of(&s->lines, keyword.start)};
    if (!s->outermost.is_open || !s->outermost.has_body) {
        s->outermost = opened;
    }
    if (kind == FUNCTION) {
        end_function(s);
        s->function = opened;
        s->function_name = (twi_slice){0};
    }
}

/* The other braces of a header hold attributes. */
static void note_body(const scanner *s, construct *c) {
    const bool follows_header = s->parentheses == c->parentheses &&
                                !twi_slice_is(s->previous, "attributes") &&
                                !twi_slice_is(s->previous, "<");
    c->has_body |= s->braces == c->braces && (follows_header || twi_slice_is(s->previous, "("));
}

static bool has_ended(const scanner *s, const construct *c) {
    return c->is_open && s->braces < c->braces + c->has_body;
}

static void scan_punctuation(scanner *s, twi_slice token) {
    const char mark = token.start[token.length - 1];
    if (mark == '{') {
        note_body(s, &s->outermost);
        note_body(s, &s->function);
    }
    s->braces += (mark == '{') - (mark == '}');
    s->parentheses += (mark == '(') - (mark == ')');
    if (s->function.is_open && (mark != '>' || token.length == 2)) {
        twi_liveness_mark(&s->scan->liveness, mark, depth(s));
    }
    if (has_ended(s, &s->function)) {
        end_function(s);
    }
    s->outermost.is_open &= !has_ended(s, &s->outermost);
}

static uint64_t read_suffix(twi_lexer *lexer, char mark, uint64_t fallback) {
    if (lexer->end - lexer->at < 2 || lexer->at[0] != mark || !twi_is_digit(lexer->at[1])) {
        return fallback;
    }
    lexer->at++;
    return twi_read_number(lexer, UINT64_MAX);
}

/* Reads "%a:2, %b =" from just after its first name. Gives 0, and reads nothing, for operands. */
static size_t read_result_names(twi_lexer *lexer, twi_slice name, twi_result_name *names) {
    const char *start = lexer->at;
    size_t count = 0;
    for (; count < TWI_MAX_RESULT_NAMES; lexer->at += name.length) {
        names[count++] = (twi_result_name){name, read_suffix(lexer, ':', 1)};
        if (twi_accept(lexer, "=")) {
            return count;
        }
        if (!twi_accept(lexer, ",") || twi_peek(lexer) != '%') {
            break;
        }
        name = twi_peek_word(lexer);
    }
    lexer->at = start;
    return 0;
}

static void scan_value(scanner *s, twi_slice name) {
    twi_lexer *lexer = &s->lexer;
    twi_liveness *liveness = &s->scan->liveness;
    twi_result_name names[TWI_MAX_RESULT_NAMES];
    const size_t count = twi_slice_is(s->previous, ",") ? 0 : read_result_names(lexer, name, names);
    /* The generic form has a function's arguments in its first block's label. */
    const bool may_be_argument = liveness->time == 0 && s->parentheses > s->function.parentheses;
    if (count > 0) {
        twi_liveness_define(liveness, names, count, false, depth(s),
                            twi_position_of(&s->lines, name.start).line);
    } else if (may_be_argument && twi_peek(lexer) == ':') {
        twi_liveness_define(liveness, &(twi_result_name){name, 1}, 1, true, depth(s),
                            s->function.position.line);
    } else {
        twi_liveness_use(liveness, name, read_suffix(lexer, '#', 0));
    }
}

static void scan_type_or_attribute(scanner *s, const char *start) {
    s->lexer.at = start;
    twi_mlir_entry *entry = twi_catalog_read(&s->catalog, &s->lexer, &s->lines);
    if (entry) {
        entry->uses++;
    }
    if (s->function.is_open && (!entry || entry->is_tensor)) {
        const size_t type =
            entry && entry->in_l1 ? (size_t)(entry - s->dump->entries) : TWI_NOT_IN_L1;
        twi_liveness_type(&s->scan->liveness, type, depth(s));
    }
}

/* The compiler verifies an attribute where it is defined, whether it is used or not. */
static void scan_definition(scanner *s, twi_slice name) {
    twi_lexer *lexer = &s->lexer;
    s->catalog.spelling_scope += twi_find_alias(lexer, name) != NULL;
    twi_define_alias(lexer, name);
    const twi_slice head = twi_peek_word(lexer);
    tw_mlir_attribute attribute;
    if (twi_mlir_find_attribute(head, &attribute)) {
        /* What a log quotes within a line may be cut short, so it is read only if it is used. */
        if (s->begins_line || !in_log(s)) {
            twi_catalog_read(&s->catalog, lexer, &s->lines);
        }
    } else if (twi_slice_is(head, "tensor")) {
        lexer->at += head.length;
    } else if (twi_find_alias(lexer, twi_peek_alias(lexer))) {
        twi_leave_alias(lexer, twi_enter_alias(lexer)); /* Refuses a cycle. */
    }
}

static bool is_tensor_alias(twi_lexer *lexer, twi_slice name) {
    if (*name.start != '!' || !twi_find_alias(lexer, name)) {
        return false;
    }
    lexer->at = name.start;
    const twi_visit visit = twi_enter_alias(lexer);
    const bool found = twi_accept_word(lexer, "tensor");
    twi_leave_alias(lexer, visit);
    return found;
}

static void scan_attribute(scanner *s, twi_slice word) {
    twi_lexer *lexer = &s->lexer;
    lexer->at = word.start;
    if (twi_accept_alias_name(lexer).length) {
        scan_definition(s, word);
        return;
    }
    lexer->at = word.start + word.length;
    const bool may_be_defined = *s->previous.start == '#';
    const bool describes_system =
        twi_names_attribute(word, '#', "system_desc") && (may_be_defined || !in_log(s));
    if (describes_system || !in_log(s)) {
        twi_era_narrow(&s->dump->era, twi_dialect_era(word));
    }
    tw_mlir_attribute attribute;
    if (describes_system) {
        twi_read_system_desc(lexer, &s->scan->device);
    } else if (!in_log(s) &&
               ((twi_mlir_find_attribute(word, &attribute) && twi_peek(lexer) == '<') ||
                is_tensor_alias(lexer, word))) {
        scan_type_or_attribute(s, word.start);
    }
}

static twi_slice unquoted(twi_slice token) {
    return *token.start == '"' && token.length >= 2 ? (twi_slice){token.start + 1, token.length - 2}
                                                    : token;
}

/* A function's name follows its '@', or in the generic form "sym_name =". */
static void note_function_name(scanner *s, twi_slice token) {
    twi_lexer *lexer = &s->lexer;
    if (*token.start == '@' && token.length > 1) {
        s->function_name = (twi_slice){token.start + 1, token.length - 1};
    } else if ((*token.start == '@' ||
                (twi_slice_is(token, "sym_name") && twi_accept(lexer, "="))) &&
               twi_peek(lexer) == '"') {
        s->function_name = unquoted(next_token(lexer));
    }
}

static void scan_word(scanner *s, twi_slice token) {
    const construct_kind kind = construct_at(&s->lexer, token);
    if (kind != NO_CONSTRUCT) {
        begin_construct(s, kind, token);
    } else if (twi_slice_is(token, "workerGrid") && twi_slice_is(s->previous, "<")) {
        twi_read_worker_grid(&s->lexer, &s->scan->device, &s->dump->era);
    } else if (in_log(s)) {
        return;
    } else if (twi_slice_is(token, "tensor") && twi_peek(&s->lexer) == '<') {
        scan_type_or_attribute(s, token.start);
    } else if (s->function.is_open && !s->function.has_body && !s->function_name.start) {
        note_function_name(s, token);
    } else if (s->function.is_open) {
        twi_liveness_word(&s->scan->liveness, unquoted(token));
    }
}

static void scan_token(scanner *s) {
    const twi_slice token = next_token(&s->lexer);
    const char first = *token.start;
    s->lexer.at += token.length;
    if (s->begins_line) {
        s->in_loose_statement =
            s->widest == FUNCTION && (first == '%' || twi_slice_starts(token, "\"ttnn."));
    }
    if (first == '#' || first == '!') {
        scan_attribute(s, token);
    } else if (first == '"' || first == '@' || twi_is_word_character(first)) {
        scan_word(s, token);
    } else if (first == '%' && s->function.is_open) {
        scan_value(s, token);
    } else if (first != '%' && s->outermost.is_open) {
        scan_punctuation(s, token);
    }
    /* Whatever looked at the token again, the scan moves on. */
    if (s->lexer.at < token.start + token.length) {
        s->lexer.at = token.start + token.length;
    }
    s->previous = token;
    s->begins_line = false;
}

/* A compiler's diagnostic quotes one line of its input, and puts a caret below it. */
static bool is_quoted_line(const twi_lexer *lexer) {
    const char *next = twi_line_end(lexer->at, lexer->end);
    while (next < lexer->end && twi_space_length(next, lexer->end)) {
        next += twi_space_length(next, lexer->end);
    }
    const char *end = twi_line_end(next, lexer->end);
    return end > next && end[-1] == '^' && !memchr(next, '/', (size_t)(end - next));
}

static void scan_all(scanner *s) {
    twi_lexer *lexer = &s->lexer;
    while (lexer->at < lexer->end && lexer->status == TW_OK) {
        const size_t space = twi_space_length(lexer->at, lexer->end);
        if (space) {
            s->begins_line |= *lexer->at == s->lines.line_end;
            lexer->at += space;
        } else if (twi_slice_starts(twi_slice_between(lexer->at, lexer->end), "//") ||
                   (s->begins_line && !s->outermost.is_open && is_quoted_line(lexer))) {
            lexer->at = twi_line_end(lexer->at, lexer->end);
        } else {
            scan_token(s);
        }
    }
    end_function(s);
    s->scan->is_empty = !s->outermost.position.line && s->dump->entry_count == 0;
    if (s->outermost.is_open && s->braces > s->outermost.braces) {
        s->scan->unclosed = s->outermost.position;
    }
}

static void refuse_binary_file(scanner *s) {
    twi_lexer *lexer = &s->lexer;
    const char *nul = memchr(lexer->begin, '\0', (size_t)(lexer->end - lexer->begin));
    if (nul && s->widest == NO_CONSTRUCT) {
        lexer->at = nul;
        twi_lexer_fail(lexer, TW_ERROR_FORMAT, "expected MLIR text, found a binary file");
    }
}

tw_status twi_mlir_scan_text(const char *text, size_t length, tw_mlir_dump *dump,
                             twi_mlir_scan *scan, tw_error *error) {
    scanner s = {.lexer = twi_lexer_begin(&dump->allocator, text, length),
                 .catalog = twi_catalog_begin(dump),
                 .dump = dump,
                 .scan = scan,
                 .previous = {"", 0},
                 .begins_line = true};
    s.lines = twi_line_counter_begin(&s.lexer);
    s.widest = widest_construct(s.lexer);
    refuse_binary_file(&s);
    scan_all(&s);
    if (scan->liveness.out_of_memory) {
        twi_lexer_out_of_memory(&s.lexer);
    }
    twi_catalog_end(&s.catalog);
    return twi_lexer_finish(&s.lexer, error);
}
