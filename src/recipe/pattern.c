#include "recipe/pattern.h"

#include <string.h>

enum { MOST_WILDCARDS = 16 };

typedef struct wildcard {
    twi_slice name; /* Empty for a bare star. */
    bool takes_dots;
    const char *rest; /* Of the pattern. NULL: the wildcard is malformed. */
} wildcard;

static wildcard read_wildcard(const char *at) {
    if (*at == '*') {
        return (wildcard){.takes_dots = true, .rest = at + 1};
    }
    wildcard found = {.name = {at + 1, twi_name_length(at + 1)}};
    const char *end = at + 1 + found.name.length;
    found.takes_dots = *end == '*';
    end += found.takes_dots;
    found.rest = *at == '{' && found.name.length > 0 && *end == '}' ? end + 1 : NULL;
    return found;
}

tw_status twi_check_pattern(const char *pattern, tw_error *error) {
    int count = 0;
    for (const char *at = pattern; (at = strpbrk(at, "*{}"));) {
        at = read_wildcard(at).rest;
        if (!at) {
            return twi_fail(error, TW_ERROR_FORMAT,
                            "match: \"%s\" has a brace that is not part of {name} or {name*}",
                            pattern);
        }
        if (++count > MOST_WILDCARDS) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED, "match: \"%s\" has more than %d wildcards",
                            pattern, MOST_WILDCARDS);
        }
    }
    return TW_OK;
}

tw_status twi_match_pattern(twi_scope *scope, const char *pattern, const char *name, bool *matches,
                            tw_error *error) {
    *matches = false;
    const char *start = pattern;
    while (*pattern && *pattern == *name && *pattern != '*' && *pattern != '{') {
        pattern++;
        name++;
    }
    TWI_TRY(twi_scope_charge(scope, 1 + (uint64_t)(pattern - start) / 8, error));
    if (*pattern != '*' && *pattern != '{') {
        *matches = !*pattern && !*name;
        return TW_OK;
    }
    const wildcard next = read_wildcard(pattern);
    /* The shortest text wins. Only a bare star may stand for nothing. */
    for (size_t length = 0; next.rest; length++) {
        if (length > 0 || next.name.length == 0) {
            TWI_TRY(twi_scope_charge(scope, next.name.length / 8, error));
            TWI_TRY(twi_match_pattern(scope, next.rest, name + length, matches, error));
        }
        if (*matches && next.name.length > 0) {
            return twi_scope_bind(scope, next.name, twi_text_value((twi_slice){name, length}),
                                  error);
        }
        if (*matches || !name[length] || (name[length] == '.' && !next.takes_dots)) {
            break;
        }
    }
    return TW_OK;
}
