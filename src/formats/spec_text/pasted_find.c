#include "formats/spec_text/pasted_find.h"

#include "mlir/lexer.h"

/* How each form begins, once it is compact. A star stands for a list of numbers. A grid of objects
 * tells TT-NN's shard specs from the "memory" of a SPEC. */
static const struct opener {
    const char *pattern;
    twi_pasted_kind kind;
} openers[] = {
    {"TensorSpec(", TWI_PASTED_TENSOR_SPEC},
    {"MemoryConfig(", TWI_PASTED_MEMORY_CONFIG},
    {"{buffer_type:", TWI_PASTED_CONFIG_JSON},
    {"{memory_layout:", TWI_PASTED_CONFIG_JSON},
    {"{created_with_nd_shard_spec:", TWI_PASTED_CONFIG_JSON},
    {"{per_core_allocation:", TWI_PASTED_CONFIG_JSON},
    {"{shard_spec:{", TWI_PASTED_CONFIG_JSON},
    {"{shard_spec:null", TWI_PASTED_CONFIG_JSON},
    {"{nd_shard_spec:null", TWI_PASTED_CONFIG_JSON},
    {"ShardSpec(", TWI_PASTED_SHARD_SPEC},
    {"ShardSpec{", TWI_PASTED_SHARD_SPEC},
    {"{grid:[{", TWI_PASTED_SHARD_SPEC},
    {"{shard_shape:[*],grid:[{", TWI_PASTED_SHARD_SPEC},
};

static size_t noise_length(const char *at, const char *end) {
    if (*at == '\\') {
        return end - at > 1 && (at[1] == 'n' || at[1] == 'r' || at[1] == 't') ? 2 : 1;
    }
    return *at == '"' || *at == '\'' ? 1 : twi_space_length(at, end);
}

/* The next character that counts. NUL ends the text. */
static char next_character(const char **at, const char *end) {
    for (size_t noise; *at < end && (noise = noise_length(*at, end));) {
        *at += noise;
    }
    if (*at == end) {
        return '\0';
    }
    const char c = *(*at)++;
    return (char)(c == ';' ? ',' : c);
}

static bool matches(const char *at, const char *end, const char *pattern) {
    for (; *pattern; pattern++) {
        char c = next_character(&at, end);
        if (*pattern == '*') {
            while (twi_is_digit(c) || c == ',') {
                c = next_character(&at, end);
            }
            pattern++;
        }
        if (c != *pattern) {
            return false;
        }
    }
    return true;
}

/* Moves to the next opener whose kind is `last` or comes before it. NULL if there is none. */
static const struct opener *find_opener(const char **at, const char *end, twi_pasted_kind last) {
    for (; *at < end; ++*at) {
        for (size_t i = 0; i < TWI_COUNT(openers) && openers[i].kind <= last; i++) {
            if (**at == *openers[i].pattern && matches(*at, end, openers[i].pattern)) {
                return &openers[i];
            }
        }
    }
    return NULL;
}

/* The current release leaves the braces of a ShardSpec's core ranges unclosed. So only the kind of
 * bracket that opens the config is counted, and a brace only outside a list. */
static twi_pasted measure(const struct opener *opener, const char *start, const char *end) {
    const bool in_braces = strchr(opener->pattern, '{');
    const char *pair = in_braces ? "{}" : "()", *at = start;
    size_t depth = 0, lists = 0;
    for (char c; (c = next_character(&at, end));) {
        lists += in_braces && c == '[';
        lists -= c == ']' && lists > 0;
        depth += c == pair[0] && lists == 0;
        if (c == pair[1] && lists == 0 && --depth == 0) {
            break;
        }
    }
    return (twi_pasted){
        .kind = opener->kind, .text = twi_slice_between(start, at), .unclosed = depth};
}

static bool holds_another(twi_slice text, twi_slice taken) {
    const char *at = text.start, *end = twi_slice_end(text);
    for (; find_opener(&at, end, TWI_PASTED_SHARD_SPEC); at += taken.length) {
        if (!twi_slice_equal((twi_slice){at, twi_min(taken.length, (size_t)(end - at))}, taken)) {
            return true;
        }
    }
    return false;
}

bool twi_find_pasted(twi_slice text, twi_pasted *found) {
    for (twi_pasted_kind kind = TWI_PASTED_TENSOR_SPEC; kind <= TWI_PASTED_SHARD_SPEC; kind++) {
        const char *at = text.start, *end = twi_slice_end(text);
        const struct opener *opener = find_opener(&at, end, kind);
        if (opener) {
            *found = measure(opener, at, end);
            found->has_others = holds_another(text, found->text);
            return true;
        }
    }
    return false;
}

twi_slice twi_compact_pasted(twi_slice config, char *out) {
    const char *at = config.start;
    size_t length = 0;
    for (char c; (c = next_character(&at, twi_slice_end(config)));) {
        out[length++] = c;
    }
    return (twi_slice){out, length};
}
