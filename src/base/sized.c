#include "base/sized.h"

#include <string.h>

static tw_status read_size(const void *sized, const char *type_name, size_t *size,
                           tw_error *error) {
    enum { LARGEST_PLAUSIBLE_SIZE = 1 << 16 };
    memcpy(size, sized, sizeof *size);
    if (*size < sizeof *size || *size > LARGEST_PLAUSIBLE_SIZE) {
        return twi_invalid(error, "%s.size is %zu; set it to sizeof(%s)", type_name, *size,
                           type_name);
    }
    return TW_OK;
}

tw_status twi_read_sized(void *out, size_t out_size, const void *given, const char *type_name,
                         tw_error *error) {
    memset(out, 0, out_size);
    if (given) {
        const unsigned char *bytes = given;
        size_t size;
        TWI_TRY(read_size(given, type_name, &size, error));
        for (size_t i = out_size; i < size; i++) {
            if (bytes[i]) {
                return twi_fail(error, TW_ERROR_UNSUPPORTED,
                                "%s sets a field at byte %zu, which Tilewright %s does not have",
                                type_name, i, tw_version());
            }
        }
        memcpy(out, given, size < out_size ? size : out_size);
    }
    memcpy(out, &out_size, sizeof out_size);
    return TW_OK;
}

tw_status twi_write_sized(void *out, const void *result, size_t result_size, const char *type_name,
                          tw_error *error) {
    size_t size;
    TWI_TRY(read_size(out, type_name, &size, error));
    memset(out, 0, size);
    memcpy(out, result, size < result_size ? size : result_size);
    memcpy(out, &size, sizeof size);
    return TW_OK;
}
