/* What the printers of the man page, the reference and the completions share. */
#ifndef CLI_MANUAL_MANUAL_H
#define CLI_MANUAL_MANUAL_H

#include "cli.h"

/* Pairs of a character and its replacement, ending with NULL. */
typedef const char *const escapes[];

/* Only `text` is escaped. It may be NULL. */
void print_escaped(const char *before, const char *text, escapes table, const char *after);
/* An empty table for a command that has no options. */
const cli_option *options_of(const cli_command *command);

typedef struct environment_variable {
    const char *name, *meaning;
} environment_variable;

/* Those that the command reads. A NULL name ends them. */
extern const environment_variable environment_variables[];
/* What every command does, as paragraphs of plain text. */
extern const char conventions[];

void print_man(void);
void print_markdown(void);
void print_bash(void);
void print_zsh(void);
void print_fish(void);

#endif
