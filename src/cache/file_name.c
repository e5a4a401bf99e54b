#include "cache/file_name.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/error.h"
#include "base/utf8.h"
#include "io/folder.h"
#include "spec/spec.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char suffix[] = ".tensorbin";
static const char dtype_key[] = "_dtype_";
static const char layout_key[] = "_layout_";

static const char *layout_word(bool is_tiled) {
    return is_tiled ? "TILE" : "ROW_MAJOR";
}

/* A cache is walked by its files' suffix, so a file must have it and a folder must not. */
static tw_status check_name(const char *name, tw_error *error) {
    TWI_TRY(twi_check_cache_path(name, error));
    if (!twi_ends_with(name, suffix)) {
        return twi_invalid(error, "\"%.300s\" must end in %s, as TT-NN loads no other file", name,
                           suffix);
    }
    if (strstr(name, ".tensorbin/")) {
        return twi_invalid(error, "\"%.300s\": a folder's name cannot end in %s", name, suffix);
    }
    return TW_OK;
}

tw_status twi_cache_file_name(const char *text, twi_name_form form, const tw_spec *spec,
                              twi_file_name *name, tw_error *error) {
    char ending[64] = "";
    if (form != TWI_NAME_WHOLE) {
        snprintf(ending, sizeof ending, "%s%s%s%s%s", dtype_key,
                 twi_dtypes[spec->layout.dtype].ttnn_name, layout_key,
                 layout_word(twi_is_tiled(spec)), suffix);
    }
    const size_t ending_length = strlen(ending);
    const size_t text_length = strlen(text);
    const size_t limit =
        form != TWI_NAME_TENSOR && strchr(text, '/') ? TWI_MAX_CACHE_PATH : TWI_MAX_NAME_PART;
    size_t length = 0;
    for (size_t at = 0; at < text_length;) {
        uint32_t character = 0;
        const size_t bytes = twi_utf8_decode(text + at, text_length - at, &character);
        const bool safe = bytes > 0 && (character != '/' || form != TWI_NAME_TENSOR) &&
                          character != '\\' && !twi_is_control(character);
        if (length + (safe ? bytes : 3) + ending_length > limit) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the file's name would pass the limit of %zu bytes; give it a shorter "
                            "one with a recipe",
                            limit);
        }
        if (safe) {
            memcpy(name->text + length, text + at, bytes);
            length += bytes;
            at += bytes;
        } else {
            length += (size_t)snprintf(name->text + length, 4, "%%%02X", (unsigned char)text[at++]);
        }
    }
    memcpy(name->text + length, ending, ending_length + 1);
    return check_name(name->text, error);
}

/* The last "_dtype_" of the file's own name that has a "_layout_" after it, or NULL. */
static const char *find_ending(const char *file_name) {
    const char *found = NULL;
    for (const char *at = twi_base_name(file_name); (at = strstr(at, dtype_key)); at++) {
        found = strstr(at, layout_key) ? at : found;
    }
    return found;
}

size_t twi_stem_length(const char *file_name) {
    const char *ending = find_ending(file_name);
    return ending ? (size_t)(ending - file_name)
                  : strlen(file_name) - (twi_ends_with(file_name, suffix) ? strlen(suffix) : 0);
}

static bool begins_with_word(const char *text, const char *word) {
    const size_t length = strlen(word);
    return strncmp(text, word, length) == 0 && (text[length] == '_' || text[length] == '.');
}

/* A word that TT-NN does not use for a dtype or a layout, such as None, states nothing. */
bool twi_name_fits_spec(const char *file_name, const tw_spec *spec) {
    const char *ending = find_ending(file_name);
    if (!ending) {
        return true;
    }
    for (int dtype = 0; dtype < TWI_DTYPE_COUNT; dtype++) {
        const char *word = twi_dtypes[dtype].ttnn_name;
        if (word && dtype != (int)spec->layout.dtype &&
            begins_with_word(ending + strlen(dtype_key), word)) {
            return false;
        }
    }
    return !begins_with_word(strstr(ending, layout_key) + strlen(layout_key),
                             layout_word(!twi_is_tiled(spec)));
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; (at = strstr(at, word)); at++) {
        if (at == text || !islower((unsigned char)at[-1])) {
            return true;
        }
    }
    return false;
}

bool twi_is_run_time_name(const char *name) {
    static const char *const words[] = {"kv_cache", "k_cache",   "v_cache",    "kcache",
                                        "vcache",   "key_cache", "value_cache"};
    const char *own = twi_base_name(name);
    for (size_t i = 0; i < TWI_COUNT(words); i++) {
        if (has_word(own, words[i])) {
            return true;
        }
    }
    return strstr(own, "kvcache") != NULL;
}
