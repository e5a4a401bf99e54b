/* The tokens of MLIR text, and its aliases.
 *
 * The first failure sticks: after it the text seems to have ended, so a grammar needs no test after
 * each step. An alias is never expanded; the lexer visits its definition and comes back. */
#ifndef TWI_MLIR_LEXER_H
#define TWI_MLIR_LEXER_H

#include "base/error.h"
#include "mlir/era.h"
#include "mlir/table.h"

enum { TWI_MLIR_MAX_NESTING = 64 };

typedef struct twi_lexer {
    const char *begin, *at, *end;
    twi_table aliases;  /* From a name to the offset of what follows its '='. */
    bool is_excerpt;    /* Pasted from a dump, perhaps without the aliases of buffers. */
    uint64_t allowance; /* The bytes that may still be read a second time. */
    twi_era era;        /* Narrowed by the spellings that were met. */
    tw_status status;
    const char *failed_at;
    char failure[256];
} twi_lexer;

twi_lexer twi_lexer_begin(const tw_allocator *allocator, const char *text, size_t length);
/* Frees the lexer, and reports its failure as "line:column: message". */
tw_status twi_lexer_finish(twi_lexer *lexer, tw_error *error);

void twi_lexer_fail(twi_lexer *lexer, tw_status status, const char *format, ...) TWI_PRINTF(3);
void twi_lexer_out_of_memory(twi_lexer *lexer);
/* Fails with "expected WHAT, found ...". */
void twi_expected(twi_lexer *lexer, const char *what);

/* Lines and columns count from 1, and a column is a byte, as in MLIR's own messages. */
typedef struct twi_position {
    uint64_t line, column;
} twi_position;

/* Finds positions that only move forward, in linear time over all. */
typedef struct twi_line_counter {
    const char *counted_to, *line_start;
    uint64_t line;
    char line_end;
} twi_line_counter;

twi_line_counter twi_line_counter_begin(const twi_lexer *lexer);
twi_position twi_position_of(twi_line_counter *counter, const char *at);

static inline bool twi_is_word_character(char c) {
    return twi_is_letter(c) || twi_is_digit(c) || c == '_' || c == '.' || c == '$';
}

/* These three take the first character of what they skip, and return the one after its end. A word
 * may begin with one of "#!%@". A string that is not closed ends with its line. */
const char *twi_word_end(const char *at, const char *end);
const char *twi_string_end(const char *at, const char *end);
const char *twi_line_end(const char *at, const char *end);
/* The bytes of the space, or of the terminal's colour code, at `at`; 0 for anything else. */
size_t twi_space_length(const char *at, const char *end);

/* All that follow first skip spaces and comments. At the end, the next character is NUL. */
char twi_peek(twi_lexer *lexer);
twi_slice twi_peek_word(twi_lexer *lexer);
bool twi_accept(twi_lexer *lexer, const char *punctuation);
bool twi_accept_word(twi_lexer *lexer, const char *word);
/* The word and then '='. */
bool twi_accept_key(twi_lexer *lexer, const char *key);
void twi_expect(twi_lexer *lexer, const char *punctuation);
uint64_t twi_read_number(twi_lexer *lexer, uint64_t limit);
/* The index of the next word among `words`, which end with NULL. */
unsigned twi_read_choice(twi_lexer *lexer, const char *const *words, const char *what);

/* Whether a word is `sigil`, one of tt-mlir's dialects, a dot and `name`. */
bool twi_names_attribute(twi_slice word, char sigil, const char *name);
/* What the dialect of such a word says about the compiler's age. */
twi_era twi_dialect_era(twi_slice word);

/* The alias that comes next; of length 0 if something else does. */
twi_slice twi_peek_alias(twi_lexer *lexer);
const char *twi_find_alias(const twi_lexer *lexer, twi_slice name);
/* Reads "#name =" if it comes next, and gives the name; of length 0 otherwise. */
twi_slice twi_accept_alias_name(twi_lexer *lexer);
/* Its definition begins at the lexer's position. */
void twi_define_alias(twi_lexer *lexer, twi_slice name);

/* A visit to an alias's definition. `resume` is NULL if no alias came next. */
typedef struct twi_visit {
    const char *definition, *resume;
} twi_visit;

twi_visit twi_enter_alias(twi_lexer *lexer);
void twi_leave_alias(twi_lexer *lexer, twi_visit visit);

/* Reads the start of the attribute `name`, which may be an alias and may lack its "#ttnn.name", up
 * to its '<'; and then its '>'. */
twi_visit twi_open_attribute(twi_lexer *lexer, const char *name);
void twi_close_attribute(twi_lexer *lexer, twi_visit visit);

/* Skips any one attribute or type. With `follow_aliases`, refuses cycles and endless expansion. */
void twi_skip_value(twi_lexer *lexer, bool follow_aliases);

#endif
