#include "cache/record/fold.h"

#include "base/slice.h"

#include <stdio.h>

enum { MOST_DIGITS = 9, MOST_NUMBERS = 8, SHORTEST_LOOP = 2 };

/* A part of a tensor's name, between dots, that is a number. */
typedef struct numeral {
    size_t begin, end;
    uint64_t value;
} numeral;

static const char *tensor_of(const json_t *part) {
    const char *name = json_string_value(json_object_get(part, "tensor"));
    return name ? name : "";
}

static json_t *parts_of(const json_t *step) {
    return json_object_get(json_object_get(step, "concat"), "with");
}

/* Reads the part of the name that holds the byte `at`. */
static bool read_numeral(const char *name, size_t at, numeral *found) {
    while (at > 0 && name[at - 1] != '.') {
        at--;
    }
    const char *end = name + at;
    found->begin = at;
    const bool is_number = twi_scan_decimal(&end, NULL, &found->value);
    found->end = (size_t)(end - name);
    return is_number && (*end == '.' || !*end) && found->end - at <= MOST_DIGITS &&
           (name[at] != '0' || found->end == at + 1);
}

/* Puts `word` for the numeral in each name of `part` that is like `name` up to and with it. */
static bool replace_numeral(const tw_allocator *allocator, json_t *part, const char *name,
                            numeral old, const char *word) {
    bool is_done = true;
    const json_t *steps = json_object_get(part, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        const json_t *parts = parts_of(json_array_get(steps, i));
        for (size_t k = 0; k < json_array_size(parts); k++) {
            is_done &= replace_numeral(allocator, json_array_get(parts, k), name, old, word);
        }
    }
    /* This comes last, since `name` may be the string that it replaces. */
    const char *own = tensor_of(part);
    if (strncmp(own, name, old.end) == 0 && (own[old.end] == '.' || !own[old.end])) {
        tw_text text = twi_text_begin(allocator);
        twi_text_printf(&text, "%.*s%s%s", (int)old.begin, own, word, own + old.end);
        is_done &= !text.failed && json_object_set_new(part, "tensor", json_string(text.data)) == 0;
        twi_text_discard(&text);
    }
    return is_done;
}

/* Counts the parts from `first` on that are `*body` for successive values of a numeral. */
static tw_status measure_loop(const tw_allocator *allocator, const json_t *parts, size_t first,
                              const char *counter, json_t **body, size_t *count, tw_error *error) {
    const char *name = tensor_of(json_array_get(parts, first));
    const char *next = tensor_of(json_array_get(parts, first + 1));
    size_t same = 0;
    while (name[same] && name[same] == next[same]) {
        same++;
    }
    numeral start, own;
    *count = 0;
    if (strchr(name, '{') || !read_numeral(name, same, &start)) {
        return TW_OK;
    }
    char word[64];
    snprintf(word, sizeof word, "{%s + %" PRIu64 "}", counter, start.value);
    for (bool is_like = true; is_like; *count += is_like) {
        const json_t *part = json_array_get(parts, first + *count);
        if (json_object_get(part, "for_each") || strncmp(tensor_of(part), name, start.begin) != 0 ||
            !read_numeral(tensor_of(part), start.begin, &own) ||
            own.value != start.value + *count) {
            break;
        }
        json_t *copy = json_deep_copy(part);
        if (!copy || !replace_numeral(allocator, copy, tensor_of(part), own, word)) {
            json_decref(copy);
            return twi_out_of_memory(error);
        }
        is_like = !*body || json_equal(*body, copy);
        json_decref(*body ? copy : NULL);
        *body = *body ? *body : copy;
    }
    return TW_OK;
}

static tw_status fold_parts(const tw_allocator *allocator, json_t *parts, int depth,
                            tw_error *error) {
    char counter[32];
    snprintf(counter, sizeof counter, "part%d", depth);
    for (size_t first = 0; first + 1 < json_array_size(parts); first++) {
        json_t *body = NULL;
        size_t count;
        tw_status status = measure_loop(allocator, parts, first, counter, &body, &count, error);
        if (status == TW_OK && count >= SHORTEST_LOOP) {
            if (json_object_set_new(body, "for_each",
                                    json_pack("{sI}", counter, (json_int_t)count)) != 0 ||
                json_array_set(parts, first, body) != 0) {
                status = twi_out_of_memory(error);
            }
            while (--count > 0) {
                json_array_remove(parts, first + count);
            }
        }
        json_decref(body);
        TWI_TRY(status);
    }
    return TW_OK;
}

static tw_status fold_loops(const tw_allocator *allocator, json_t *part, int depth,
                            tw_error *error) {
    const json_t *steps = json_object_get(part, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        json_t *parts = parts_of(json_array_get(steps, i));
        TWI_TRY(fold_parts(allocator, parts, depth, error));
        for (size_t k = 0; k < json_array_size(parts); k++) {
            TWI_TRY(fold_loops(allocator, json_array_get(parts, k), depth + 1, error));
        }
    }
    return TW_OK;
}

tw_status twi_fold_account(const tw_allocator *allocator, json_t *account, json_t *numbers,
                           tw_error *error) {
    TWI_TRY(fold_loops(allocator, account, 0, error));
    const char *name = tensor_of(account);
    numeral found[MOST_NUMBERS];
    size_t count = 0;
    for (size_t at = 0; name[at] && count < MOST_NUMBERS && !strchr(name, '{'); at++) {
        if ((at == 0 || name[at - 1] == '.') && read_numeral(name, at, &found[count]) &&
            json_array_append_new(numbers, json_integer((json_int_t)found[count++].value)) != 0) {
            return twi_out_of_memory(error);
        }
    }
    /* From the last, so that the others stay where they were found. */
    while (count-- > 0) {
        char word[32];
        snprintf(word, sizeof word, "{#%zu}", count);
        if (!replace_numeral(allocator, account, tensor_of(account), found[count], word)) {
            return twi_out_of_memory(error);
        }
    }
    return TW_OK;
}

void twi_unfold_account(tw_text *text, const char *folded, const json_t *numbers) {
    for (const char *mark; (mark = strstr(folded, "{#"));) {
        const json_t *number = twi_is_digit(mark[2]) && mark[3] == '}'
                                   ? json_array_get(numbers, (size_t)(mark[2] - '0'))
                                   : NULL;
        twi_text_append(text, folded, (size_t)(mark - folded) + (number ? 0 : strlen("{#")));
        if (number) {
            twi_text_printf(text, "%" JSON_INTEGER_FORMAT, json_integer_value(number));
        }
        folded = mark + (number ? strlen("{#0}") : strlen("{#"));
    }
    twi_text_put(text, folded);
}
