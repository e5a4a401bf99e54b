/* Warnings for the user, kept as the lines of a text. */
#ifndef TWI_BASE_WARNINGS_H
#define TWI_BASE_WARNINGS_H

#include "base/text.h"

/* Adds one line. Like an error's message, it is escaped and its length is limited. */
#define twi_warn(warnings, ...)                                                                    \
    do {                                                                                           \
        tw_error twi_warning;                                                                      \
        twi_error_set(&twi_warning, TW_OK, __VA_ARGS__);                                           \
        twi_text_printf(warnings, "%s\n", twi_warning.message);                                    \
    } while (0)

#endif
