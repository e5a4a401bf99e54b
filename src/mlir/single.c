#include "mlir/single.h"

#include "mlir/parse.h"

/* Defines the aliases that come next, and gives the last definition, or `last` if there is none. */
static const char *read_definitions(twi_lexer *lexer, const char *last) {
    for (twi_slice name; (name = twi_accept_alias_name(lexer)).length;) {
        twi_define_alias(lexer, name);
        last = lexer->at;
        twi_skip_value(lexer, false);
    }
    return last;
}

static void read_subject(twi_lexer *lexer, const char *subject, twi_mlir_parts *parts,
                         twi_mlir_storage *storage) {
    lexer->at = subject;
    if (!twi_mlir_read(lexer, parts, storage)) {
        lexer->at = subject;
        twi_peek(lexer);
        twi_lexer_fail(lexer, TW_ERROR_FORMAT,
                       "expected a tensor type with a #ttnn.ttnn_layout after its element type");
    }
}

/* Reads a text that is nothing but MLIR, and gives the start of what it read. */
static const char *read_whole_text(twi_lexer *lexer, twi_mlir_parts *parts,
                                   twi_mlir_storage *storage) {
    const char *subject = read_definitions(lexer, lexer->at);
    const bool stands_alone = twi_peek(lexer);
    if (stands_alone) {
        /* Definitions may follow it. If it cannot be skipped, reading it says best what is wrong.
         */
        subject = lexer->at;
        twi_skip_value(lexer, false);
        if (twi_slice_is(twi_peek_word(lexer), "loc")) {
            twi_skip_value(lexer, false);
        }
        if (lexer->status == TW_OK) {
            read_definitions(lexer, NULL);
        } else {
            lexer->status = TW_OK;
        }
    }
    const char *rest = lexer->at;
    read_subject(lexer, subject, parts, storage);
    lexer->at = rest;
    twi_peek(lexer);
    if (lexer->at < lexer->end) {
        twi_expected(lexer, "the end of the text");
    }
    return subject;
}

typedef enum mention_kind { NO_MENTION, DEFINITION, ATTRIBUTE, TENSOR } mention_kind;

/* Moves past the next word of a log that begins some MLIR, and gives the word. A log quotes types,
 * so strings are searched too. The slashes of a URL begin no comment. */
static mention_kind next_mention(twi_lexer *lexer, twi_slice *word) {
    while (lexer->at < lexer->end && lexer->status == TW_OK) {
        const char *at = lexer->at;
        if (twi_slice_starts(twi_slice_between(at, lexer->end), "//") &&
            (at == lexer->begin || twi_is_space(at[-1]))) {
            lexer->at = twi_line_end(at, lexer->end);
            continue;
        }
        *word = twi_slice_between(at, twi_word_end(at, lexer->end));
        const char *after =
            at + twi_max(word->length, twi_max(twi_space_length(at, lexer->end), 1));
        const char *next = after;
        while (word->length && next < lexer->end && twi_space_length(next, lexer->end)) {
            next += twi_space_length(next, lexer->end);
        }
        lexer->at = next;
        tw_mlir_attribute attribute;
        if (word->length < 2 || next == lexer->end) {
            continue;
        }
        if (*next == '=' && (*at == '#' || *at == '!')) {
            lexer->at++;
            return DEFINITION;
        }
        if (*next == '<' && twi_slice_is(*word, "tensor")) {
            return TENSOR;
        }
        if (*next == '<' && twi_mlir_find_attribute(*word, &attribute)) {
            return ATTRIBUTE;
        }
    }
    return NO_MENTION;
}

/* The type or attribute that begins with the word. A malformed one takes the rest of the text. */
static twi_slice skip_mention(twi_lexer *lexer, twi_slice word) {
    lexer->at = word.start;
    twi_skip_value(lexer, false);
    lexer->status = TW_OK;
    return twi_slice_between(word.start, lexer->at);
}

/* Finds the first tensor type with an encoding, or else the first attribute. Its aliases mean what
 * they last did before it, or else what they first do after it. */
static twi_slice search_log(twi_lexer *lexer, bool *has_others) {
    twi_slice subject = {0}, word;
    mention_kind best = NO_MENTION;
    /* In a text that begins as MLIR, a definition is there to be used, and is never the subject. */
    const bool skips_defined = twi_begins_as_mlir(twi_slice_between(lexer->begin, lexer->end));
    for (mention_kind kind, last = NO_MENTION; (kind = next_mention(lexer, &word)) != NO_MENTION;
         last = kind) {
        if (kind == DEFINITION) {
            if (best != TENSOR || !twi_find_alias(lexer, word)) {
                twi_define_alias(lexer, word);
            }
            continue;
        }
        const twi_slice mention = skip_mention(lexer, word);
        if (kind < best || (skips_defined && last == DEFINITION) ||
            !memchr(mention.start, '#', mention.length)) {
            continue;
        }
        *has_others = kind == best && (*has_others || !twi_slice_equal(mention, subject));
        subject = kind == best ? subject : mention;
        best = kind;
    }
    return subject;
}

/* One '>' too many ends a type early, and would turn its last parameters into a log's words. */
static void refuse_early_end(twi_lexer *lexer) {
    const char first = twi_peek(lexer);
    if (first != ',' && first != '>') {
        return;
    }
    size_t depth = 0;
    for (const char *at = lexer->at; at < lexer->end; at++) {
        depth += *at == '<';
        if (*at == '>' && at[-1] != '-' && depth-- == 0) {
            twi_expected(lexer, "the end of the text");
            return;
        }
    }
}

static twi_lexer begin_excerpt(const tw_allocator *allocator, twi_slice text) {
    twi_lexer lexer = twi_lexer_begin(allocator, text.start, text.length);
    lexer.is_excerpt = true;
    return lexer;
}

bool twi_begins_as_mlir(twi_slice text) {
    twi_lexer lexer = begin_excerpt(twi_allocator(NULL), text);
    const char first = twi_peek(&lexer);
    return first == '#' || first == '!' ||
           (twi_accept_word(&lexer, "tensor") && twi_peek(&lexer) != '(');
}

bool twi_holds_mlir(twi_slice text) {
    twi_lexer lexer = begin_excerpt(twi_allocator(NULL), text);
    twi_slice word;
    mention_kind kind;
    do {
        kind = next_mention(&lexer, &word);
    } while (kind == DEFINITION);
    return kind != NO_MENTION;
}

/* If the log has no type at all, the status and the error stay as they were. */
static void read_from_log(twi_lexer lexer, twi_mlir_parts *parts, twi_mlir_storage *storage,
                          twi_mlir_choice *choice, tw_status *status, tw_error *error) {
    const twi_slice subject = search_log(&lexer, &choice->has_others);
    if (subject.start) {
        choice->start = subject.start;
        read_subject(&lexer, subject.start, parts, storage);
        refuse_early_end(&lexer);
    }
    if (twi_lexer_finish(&lexer, error) != TW_OK || subject.start) {
        *status = lexer.status;
    }
}

tw_status twi_mlir_parse_first(tw_context *context, twi_slice text, tw_mlir_type **type,
                               twi_mlir_choice *choice, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    twi_lexer lexer = begin_excerpt(allocator, text);
    *choice = (twi_mlir_choice){.start = read_whole_text(&lexer, &parts, &storage)};
    tw_error refusal;
    tw_status status = twi_lexer_finish(&lexer, &refusal);
    if (status == TW_ERROR_FORMAT) {
        read_from_log(begin_excerpt(allocator, text), &parts, &storage, choice, &status, &refusal);
    }
    if (status != TW_OK) {
        return twi_fail(error, status, "%s", refusal.message);
    }
    return twi_mlir_create(allocator, &parts, type, error);
}

tw_status tw_mlir_parse(tw_context *context, const char *text, size_t length, tw_mlir_type **out,
                        tw_error *error) {
    tw_mlir_type *type;
    twi_mlir_choice choice;
    TWI_TRY(twi_mlir_parse_first(context, (twi_slice){text, length}, &type, &choice, error));
    if (choice.has_others) {
        tw_mlir_type_free(type);
        return twi_fail(error, TW_ERROR_FORMAT,
                        "the text holds more than one type; give one, or read it as a dump");
    }
    *out = type;
    return TW_OK;
}
