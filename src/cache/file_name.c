#include "cache/file_name.h"

#include "base/dtype.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "io/folder.h"
#include "io/new_file.h"
#include "spec/spec.h"

#include <stdio.h>
#include <string.h>

static const char suffix[] = ".tensorbin";

static twi_file_name ending_for(const tw_spec *spec) {
    twi_file_name ending;
    snprintf(ending.text, sizeof ending.text, "_dtype_%s_layout_%s%s",
             twi_dtypes[spec->layout.dtype].ttnn_name, twi_is_tiled(spec) ? "TILE" : "ROW_MAJOR",
             suffix);
    return ending;
}

tw_status twi_cache_file_name(const char *stem, const tw_spec *spec, twi_file_name *name,
                              tw_error *error) {
    const twi_file_name ending = ending_for(spec);
    const size_t ending_length = strlen(ending.text);
    const size_t stem_length = strlen(stem);
    size_t length = 0;
    for (size_t at = 0; at < stem_length;) {
        uint32_t character = 0;
        const size_t bytes = twi_utf8_decode(stem + at, stem_length - at, &character);
        const bool safe =
            bytes > 0 && character != '/' && character != '\\' && !twi_is_control(character);
        if (length + (safe ? bytes : 3) + ending_length > TWI_MAX_FILE_NAME) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "the file's name would pass the limit of %d bytes; give it a shorter "
                            "one with a recipe",
                            TWI_MAX_FILE_NAME);
        }
        if (safe) {
            memcpy(name->text + length, stem + at, bytes);
            length += bytes;
            at += bytes;
        } else {
            length += (size_t)snprintf(name->text + length, 4, "%%%02X", (unsigned char)stem[at++]);
        }
    }
    memcpy(name->text + length, ending.text, ending_length + 1);
    return TW_OK;
}

size_t twi_stem_length(const char *file_name) {
    size_t length = strlen(file_name) - (twi_ends_with(file_name, suffix) ? strlen(suffix) : 0);
    for (const char *at = file_name; (at = strstr(at, "_dtype_")); at++) {
        length = strstr(at, "_layout_") ? (size_t)(at - file_name) : length;
    }
    return length;
}

bool twi_name_fits_spec(const char *file_name, const tw_spec *spec) {
    const char *ending = file_name + twi_stem_length(file_name);
    /* TT-NN writes None for what its caller left out. */
    return strcmp(ending, suffix) == 0 || strstr(ending, "_None") ||
           strcmp(ending, ending_for(spec).text) == 0;
}

static bool join(char path[TWI_PATH_BYTES], const char *folder, const char *name) {
    return snprintf(path, TWI_PATH_BYTES, "%s%s%s", folder ? folder : "", folder ? "/" : "", name) <
           TWI_PATH_BYTES;
}

uint64_t twi_size_in_folder(const char *folder, const char *name) {
    char path[TWI_PATH_BYTES];
    struct stat found;
    return join(path, folder, name) && stat(path, &found) == 0 ? (uint64_t)found.st_size : 0;
}

bool twi_is_absent_from(const char *folder, const char *name) {
    char path[TWI_PATH_BYTES];
    struct stat found;
    return join(path, folder, name) && lstat(path, &found) != 0 && errno == ENOENT;
}

tw_status twi_open_in_folder(tw_context *context, const char *folder, const char *name,
                             tw_tensorbin **file, tw_error *error) {
    char *path = twi_path_join(twi_allocator(context), folder, name);
    if (!path) {
        return twi_out_of_memory(error);
    }
    const tw_status status = tw_tensorbin_open(context, path, file, error);
    twi_free(twi_allocator(context), path);
    return status;
}
