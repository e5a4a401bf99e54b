/* What the commands share. To add one, write commands/NAME.c with a `const cli_command
 * cli_NAME_command`. Its table drives the parser, --help, the man page, the completions and
 * docs/reference/commands.md. The keys of its JSON go in manual/json_keys.c. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include "tilewright/files.h"

#include <stdio.h>

#define CLI_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Exit statuses. A helper that returns one has already printed its error. */
enum { CLI_OK = 0, CLI_FAILED = 1, CLI_USAGE = 2 };

/* Returns from the calling function if such a helper fails. */
#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        const int cli_try_status = (call);                                                         \
        if (cli_try_status != CLI_OK) {                                                            \
            return cli_try_status;                                                                 \
        }                                                                                          \
    } while (0)

typedef struct cli_option {
    const char *name;  /* Without the dashes. NULL ends a table. */
    const char *value; /* Such as "DIR". NULL for a flag. "host|device" allows only those words. */
    const char *help;  /* Full sentences. */
    char letter;       /* The short form, or 0. */
    bool required;
    bool repeatable; /* Its values are joined with commas. A command may have one such option. */
} cli_option;

/* Options that mean the same wherever they appear. --threads sizes the call's context, and --quiet
 * silences progress and notes. */
/* clang-format off */
#define CLI_OPTION_JSON \
    {.name = "json", .help = "Print the result as JSON."}
#define CLI_OPTION_QUIET \
    {.name = "quiet", .letter = 'q', \
     .help = "Print no progress and no summary. Warnings and errors still appear."}
#define CLI_OPTION_NO_SYNC \
    {.name = "no-sync", \
     .help = "Do not wait for the output to reach the disk. A power cut may then damage it."}
#define CLI_OPTION_THREADS \
    {.name = "threads", .value = "N", \
     .help = "Use N threads. The default is one for each usable CPU."}
#define CLI_OPTION_ROUNDING \
    {.name = "rounding", .value = "host|device", \
     .help = "Round as ttnn.from_torch does on the host, which is the default, or as a " \
             "device's typecast does."}
/* clang-format on */

typedef struct cli_call cli_call;

typedef struct cli_command {
    const char *name;
    const char *summary;  /* One line, with no full stop. */
    const char *operands; /* As in the usage line: "SRC", "A B" or "[SPEC]". */
    int min_operands, max_operands;
    const char *description; /* Wrapped when shown. A newline starts a paragraph. */
    const char *failure;     /* A sentence on when the exit status is 1. */
    const char *examples;    /* Whole command lines, each ending in a newline. May be NULL. */
    const cli_option *options;
    int (*run)(const cli_call *call);
} cli_command;

/* Sorted by name, and ending with NULL. */
extern const cli_command *const cli_commands[];

enum { CLI_MAX_OPTIONS = 48, CLI_MAX_OPERANDS = 8, CLI_MAX_JOINED = 4096 };

struct cli_call {
    const cli_command *command;
    tw_context *context;
    uint32_t threads;                       /* From --threads, or 0. */
    const char *operands[CLI_MAX_OPERANDS]; /* NULL past the last. */
    int operand_count;
    const char *values[CLI_MAX_OPTIONS];
    char joined[CLI_MAX_JOINED]; /* The value of an option that was repeated. */
    bool wants_help;
};

/* options.c */
int cli_parse(const cli_command *command, char *const *arguments, cli_call *call);
/* NULL if the option was not given. */
const char *cli_value(const cli_call *call, const char *name);
bool cli_flag(const cli_call *call, const char *name);
/* The position of the value among the words of "a|b|c"; 0 if the option was not given. */
int cli_choice(const cli_call *call, const char *name);
/* These three leave `out` alone if the option was not given. */
int cli_number(const cli_call *call, const char *name, uint64_t min, uint64_t max, uint64_t *out);
int cli_shape(const cli_call *call, const char *name, tw_shape *out);
int cli_dtype(const cli_call *call, const char *name, tw_dtype *out);
/* Reads decimal digits, and steps past them. False if there are none, or too many. */
bool cli_scan_number(const char **text, uint64_t *number);
/* "8x197x768", "0,5,17" or "[8, 197, 768]". "[]" has rank 0. Prints nothing. */
bool cli_parse_shape(const char *text, tw_shape *shape);

/* help.c */
/* Prints "tilewright NAME", its operands and its required options, and does not end the line. */
void cli_print_synopsis(const cli_command *command);
void cli_print_overview(FILE *stream);
void cli_print_help(const cli_command *command);

/* input.c */
typedef struct cli_input {
    char *text; /* Terminated. Release it with free(). */
    size_t length;
    const char *path; /* NULL unless the text came from a file. */
} cli_input;

/* Reads a file, or standard input for "-". */
int cli_read_file(const char *path, cli_input *input);
/* The same, but an argument that names no file and has a bracket or a brace is itself the text. */
int cli_read_argument(const char *argument, cli_input *input);
bool cli_has_suffix(const char *path, const char *suffix);
/* Whether the name is that of a .npy or .safetensors file. */
bool cli_holds_values(const char *path);

/* output.c. All that is formatted here is escaped, so users' text may be passed as it is. Messages
 * go to standard error, as one line. */
int cli_fail(const tw_error *error);                                        /* CLI_FAILED */
int cli_error(const char *format, ...) CLI_PRINTF(1);                       /* CLI_FAILED */
int cli_usage(const cli_call *call, const char *format, ...) CLI_PRINTF(2); /* CLI_USAGE */
void cli_warn(const char *format, ...) CLI_PRINTF(1);
void cli_warn_of_each_line(const char *lines);
/* A summary or a remark, unless --quiet was given. */
void cli_note(const cli_call *call, const char *format, ...) CLI_PRINTF(2);
/* A line on standard output. */
void cli_print_line(const char *format, ...) CLI_PRINTF(1);
/* Prints a library's text as it is, ending the last line, and frees it. Returns CLI_OK. */
int cli_print_text(tw_text *text);
/* Flushes standard output. A closed pipe is no failure: its reader has seen enough. */
int cli_finish_output(void);
/* Refuses an --output or --svg that would replace a file that the command line reads. */
int cli_protect_inputs(const cli_call *call);
/* Writes a text to a file that appears only when complete, or prints it for "-", and frees it. */
int cli_save_text(tw_text *text, const char *path);
/* Closes a command that wrote one file: a summary, and with --json what `inspect` says of it. */
int cli_report_written(const cli_call *call, const char *path, double seconds);
/* Whether standard output is a terminal, and neither NO_COLOR nor TERM=dumb forbids colour. */
bool cli_wants_colour(void);
/* The width of the terminal behind a stream; 0 if there is none. */
uint32_t cli_terminal_columns(FILE *stream);

/* "1.5 GiB", returned by value for use within one expression: cli_bytes(n).text. */
typedef struct cli_label {
    char text[32];
} cli_label;

cli_label cli_bytes(uint64_t bytes);

/* progress.c: a bar on a terminal, and otherwise a line now and then. */
typedef struct cli_progress {
    tw_progress callback; /* For the library. Returns false once a signal asks us to stop. */
    const char *label;
    bool quiet, bar_is_shown;
    double started, last_shown;
} cli_progress;

/* From here on SIGINT, SIGTERM and SIGHUP cancel the work instead of killing the process, which
 * ends by that signal once the command has cleaned up and returned. */
void cli_progress_begin(const cli_call *call, const char *label, cli_progress *progress);
/* Clears the bar, as is needed before printing. Returns the seconds since the beginning. */
double cli_progress_end(cli_progress *progress);
void cli_defer_signals(void);
/* The signal that asked us to stop, or 0. */
int cli_pending_signal(void);

#endif
