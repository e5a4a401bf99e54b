/* When Jansson 2.14 fails to grow the buffer that holds a token, it drops a character and goes on:
 * a name changes silently, or a string loses its end and is read out of bounds. That buffer never
 * shrinks. So we parse ["   ...   ", TEXT], where the spaces grow it once and for all, and stop
 * before their closing quote if that failed. */
#include "io/json_tree.h"

#include "base/arith.h"
#include "base/error.h"

#include <errno.h>
#include <string.h>

enum { OPENING, SPACES, SEPARATOR, TEXT, CLOSING, PART_COUNT };

typedef struct feed {
    struct {
        const char *bytes; /* NULL: spaces. */
        size_t length;
    } parts[PART_COUNT];
    size_t part, offset;
} feed;

static size_t supply(void *buffer, size_t capacity, void *user) {
    feed *input = user;
    while (input->part < PART_COUNT && input->offset == input->parts[input->part].length) {
        input->part++;
        input->offset = 0;
    }
    if (input->part == PART_COUNT || (input->part == SEPARATOR && errno == ENOMEM)) {
        return 0;
    }
    const char *bytes = input->parts[input->part].bytes;
    const size_t count = twi_min(capacity, input->parts[input->part].length - input->offset);
    if (bytes) {
        memcpy(buffer, bytes + input->offset, count);
    } else {
        memset(buffer, ' ', count);
    }
    input->offset += count;
    return count;
}

/* After a failed allocation, Jansson gives no message, or blames the syntax. */
static bool ran_out_of_memory(const json_error_t *fault) {
    return errno == ENOMEM || !fault->text[0];
}

/* Jansson quotes only a short key, which a tensor's name seldom is. `end` is past its last quote.
 */
static tw_status name_duplicate(const char *text, size_t end, int line, tw_error *error) {
    enum { MOST_SHOWN = 200 };
    size_t start = end - 2;
    while (start > 0 && (text[start] != '"' || text[start - 1] == '\\')) {
        start--;
    }
    return twi_fail(error, TW_ERROR_FORMAT,
                    "line %d has a duplicate key, %.*s; only one can be meant, so remove the other",
                    line, (int)twi_min(end - start, MOST_SHOWN), text + start);
}

/* Parses the text by itself, for a message that speaks only of it. */
static tw_status explain_syntax(const char *text, size_t length, tw_error *error) {
    json_error_t fault = {0};
    json_decref(json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_ANY, &fault));
    if (ran_out_of_memory(&fault)) {
        return twi_out_of_memory(error);
    }
    if (json_error_code(&fault) == json_error_duplicate_key) {
        return name_duplicate(text, (size_t)fault.position, fault.line, error);
    }
    const bool has_nul = json_error_code(&fault) == json_error_null_character;
    return twi_fail(error, TW_ERROR_FORMAT, "bad JSON at line %d, column %d: %s", fault.line,
                    fault.column, has_nul ? "a string holds a NUL character" : fault.text);
}

tw_status twi_json_build_tree(const char *text, size_t length, size_t longest_token, json_t **tree,
                              tw_error *error) {
    /* The buffer doubles from 16. A power of two of spaces leaves it half empty for the quote. */
    size_t spaces = 16;
    while (spaces < longest_token) {
        spaces *= 2;
    }
    feed input = {.parts = {[OPENING] = {"[\"", 2},
                            [SPACES] = {NULL, spaces},
                            [SEPARATOR] = {"\",", 2},
                            [TEXT] = {text, length},
                            [CLOSING] = {"]", 1}}};
    json_error_t fault = {0};
    errno = 0;
    json_t *pair = json_load_callback(supply, &input, JSON_REJECT_DUPLICATES, &fault);
    if (!pair && ran_out_of_memory(&fault)) {
        return twi_out_of_memory(error);
    }
    const bool is_one_value = json_array_size(pair) == 2;
    if (is_one_value) {
        *tree = json_incref(json_array_get(pair, 1));
    }
    json_decref(pair);
    return is_one_value ? TW_OK : explain_syntax(text, length, error);
}
