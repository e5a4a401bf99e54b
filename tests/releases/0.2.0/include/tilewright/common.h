/* Versions, errors and text, and the conventions that every other header follows:
 *
 * - A call that can fail returns a tw_status. It takes the context first, then its inputs, its
 *   outputs and last a tw_error, which may be NULL. Outputs are set only on success.
 * - A struct that begins with `size` may grow in later releases. Set `size` to its sizeof and leave
 *   the rest zero for the defaults: `tw_pack_options options = {.size = sizeof options};`.
 *   A NULL pointer to options means all the defaults.
 * - Each call lists the statuses that are particular to it. Three can come from any call, and are
 *   not repeated: TW_ERROR_MEMORY; TW_ERROR_INVALID for a wrong `size`, an unknown value of an enum
 *   or an impossible chip; and TW_ERROR_UNSUPPORTED for a field that only a later release has.
 * - A call that returns no tw_status cannot fail. A pointer may be NULL only where that is stated.
 * - Enums only ever gain values at their end.
 * - Callers own data buffers. They also own each handle that a call puts in an output, texts and
 *   reports included, and release it with its `_free`, which accepts NULL. A call keeps no pointer
 *   to its inputs unless that is stated.
 * - Any calls may run on several threads at once, and may share any handle but a tw_recorder.
 *   A handle must not be freed while a call is using it.
 * - The library never prints, exits or aborts, and has no mutable global state. */
#ifndef TILEWRIGHT_COMMON_H
#define TILEWRIGHT_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TW_VERSION_MAJOR 0
#define TW_VERSION_MINOR 2
#define TW_VERSION_PATCH 0

#if defined(__GNUC__)
#define TW_API __attribute__((visibility("default")))
#else
#define TW_API
#endif

#ifdef __cplusplus
#define TW_BEGIN_DECLS extern "C" {
#define TW_END_DECLS }
#else
#define TW_BEGIN_DECLS
#define TW_END_DECLS
#endif

TW_BEGIN_DECLS

typedef enum tw_status {
    TW_OK = 0,
    TW_ERROR_INVALID = 1,     /* An argument or a spec breaks a rule. */
    TW_ERROR_FORMAT = 2,      /* A file or a text is malformed or cut off. */
    TW_ERROR_IO = 3,          /* The system refused a read or a write. */
    TW_ERROR_NOT_FOUND = 4,   /* No such file or tensor. */
    TW_ERROR_UNSUPPORTED = 5, /* Well formed, but past a limit or not modelled. */
    TW_ERROR_MEMORY = 6,      /* An allocation failed. */
    TW_ERROR_CANCELLED = 7    /* A progress callback asked to stop. */
} tw_status;

/* Filled when a call fails. The message is one line of UTF-8 with no control characters. */
typedef struct tw_error {
    tw_status status;
    char message[1024];
} tw_error;

/* The version of the library that is loaded, as "major.minor.patch". */
TW_API const char *tw_version(void);

/* Text made by the library: a report, JSON or a picture. */
typedef struct tw_text tw_text;

/* For a call that can write more than one kind of text. */
typedef enum tw_format { TW_FORMAT_TEXT = 0, TW_FORMAT_JSON = 1, TW_FORMAT_SVG = 2 } tw_format;

/* The text as NUL-terminated UTF-8, valid until the text is freed. */
TW_API const char *tw_text_data(const tw_text *text);
/* The length in bytes, without the NUL. */
TW_API size_t tw_text_length(const tw_text *text);
/* Releases the text and its data. */
TW_API void tw_text_free(tw_text *text);

/* Two helpers for a program that prints messages of its own beside the library's. Both write at
 * most `capacity` bytes, the last of them a NUL. */

/* Copies text so that a terminal only shows it: each byte of a control character, of one that
 * reorders text, or of malformed UTF-8 becomes \xNN. Returns the length written. A capacity of
 * 4 * length + 1 always holds the whole. */
TW_API size_t tw_escape_controls(char *out, size_t capacity, const char *text, size_t length);
/* Writes a size such as "512 B" or "1.5 GiB", and returns `out`. A capacity of 16 is enough. */
TW_API const char *tw_format_bytes(char *out, size_t capacity, uint64_t bytes);

TW_END_DECLS
#endif
