/* Reading UTF-8 that may be malformed, and making it safe to show. */
#ifndef TWI_BASE_UTF8_H
#define TWI_BASE_UTF8_H

#include "tilewright/common.h"

static inline bool twi_utf8_is_continuation(char byte) {
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* The bytes of the first character of a text that is not empty; 0 if it is malformed. */
size_t twi_utf8_decode(const char *text, size_t length, uint32_t *code_point);

/* Whether a terminal would act on this character, or reorder the text around it. */
bool twi_is_control(uint32_t code_point);

#endif
