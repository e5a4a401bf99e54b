#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

size_t twi_utf8_decode(const char *text, size_t length, uint32_t *code_point) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)text[0];
    *code_point = lead;
    if (lead < 0x80) {
        return 1;
    }
    const size_t count = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
    if (lead < 0xC0 || lead > 0xF4 || count > length) {
        return 0;
    }
    uint32_t value = lead & (0x7FU >> count);
    for (size_t i = 1; i < count; i++) {
        if (!twi_utf8_is_continuation(text[i])) {
            return 0;
        }
        value = value << 6 | ((unsigned char)text[i] & 0x3FU);
    }
    if (value < smallest[count] || value > 0x10FFFF || (value >= 0xD800 && value <= 0xDFFF)) {
        return 0;
    }
    *code_point = value;
    return count;
}

bool twi_is_control(uint32_t code_point) {
    return code_point < 0x20 || (code_point >= 0x7F && code_point < 0xA0) || code_point == 0x061C ||
           code_point == 0x200E || code_point == 0x200F ||
           (code_point >= 0x2028 && code_point <= 0x202E) ||
           (code_point >= 0x2066 && code_point <= 0x2069);
}

size_t tw_escape_controls(char *out, size_t capacity, const char *text, size_t length) {
    enum { ESCAPE_BYTES = 4 };
    size_t written = 0;
    for (size_t at = 0; at < length;) {
        uint32_t code_point;
        const size_t count = twi_utf8_decode(text + at, length - at, &code_point);
        const bool plain = count > 0 && !twi_is_control(code_point);
        if (written + (plain ? count : ESCAPE_BYTES) >= capacity) {
            break;
        }
        if (plain) {
            memcpy(out + written, text + at, count);
            written += count;
            at += count;
        } else {
            snprintf(out + written, ESCAPE_BYTES + 1, "\\x%02x", (unsigned char)text[at++]);
            written += ESCAPE_BYTES;
        }
    }
    if (capacity > 0) {
        out[written] = '\0';
    }
    return written;
}
