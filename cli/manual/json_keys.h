/* What the commands print with --json, for the reference. All the texts are Markdown, in which
 * [Title] is a link to the object of that title. */
#ifndef CLI_MANUAL_JSON_KEYS_H
#define CLI_MANUAL_JSON_KEYS_H

#include <stddef.h>

typedef struct json_key {
    const char *path; /* Such as "files[].name". A * stands for any key. NULL ends a table. */
    const char *type; /* Such as "integer", "list of [Loss]" or "string or null". */
    const char *meaning;
} json_key;

typedef struct json_object {
    const char *title;
    const char *note;               /* May be NULL. */
    const struct json_object *base; /* An object whose keys this one has too. May be NULL. */
    const json_key *keys;
} json_object;

typedef struct json_output {
    const char *command; /* NULL ends the table. */
    const char *objects; /* Ends the sentence "With --json, it prints". */
} json_output;

extern const json_output json_outputs[];
/* In the order of the page, and ending with NULL. */
extern const json_object *const json_objects[];

#endif
