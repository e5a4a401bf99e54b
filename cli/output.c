/* Messages and results. */
#include "cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

__attribute__((format(printf, 3, 0))) static void
print_escaped(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char line[8192], safe[4 * sizeof line];
    vsnprintf(line, sizeof line, format, arguments);
    tw_escape_controls(safe, sizeof safe, line, strlen(line));
    fprintf(stream, "%s%s\n", prefix, safe);
}

#define PRINT_ESCAPED(stream, prefix, format)                                                      \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        print_escaped(stream, prefix, format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

int cli_error(const char *format, ...) {
    PRINT_ESCAPED(stderr, "tilewright: ", format);
    return CLI_FAILED;
}

int cli_fail(const tw_error *error) {
    return cli_error("%s", error->message);
}

int cli_usage(const cli_call *call, const char *format, ...) {
    PRINT_ESCAPED(stderr, "tilewright: ", format);
    fprintf(stderr, "Try 'tilewright %s%s--help'.\n", call ? call->command->name : "",
            call ? " " : "");
    return CLI_USAGE;
}

void cli_warn(const char *format, ...) {
    PRINT_ESCAPED(stderr, "tilewright: warning: ", format);
}

void cli_warn_of_each_line(const char *lines) {
    for (const char *line = lines; *line; line += strspn(line, "\n")) {
        const size_t length = strcspn(line, "\n");
        cli_warn("%.*s", (int)length, line);
        line += length;
    }
}

void cli_note(const cli_call *call, const char *format, ...) {
    if (!cli_flag(call, "quiet")) {
        PRINT_ESCAPED(stderr, "", format);
    }
}

/* Why standard output first failed. By the time that is reported, errno has moved on. */
static int output_failure;

static void watch_output(void) {
    if (!output_failure && ferror(stdout)) {
        output_failure = errno;
    }
}

int cli_finish_output(void) {
    fflush(stdout);
    watch_output();
    if (output_failure && output_failure != EPIPE) {
        return cli_error("cannot write to standard output: %s", strerror(output_failure));
    }
    return CLI_OK;
}

void cli_print_line(const char *format, ...) {
    PRINT_ESCAPED(stdout, "", format);
    watch_output();
}

int cli_print_text(tw_text *text) {
    const size_t length = tw_text_length(text);
    fwrite(tw_text_data(text), 1, length, stdout);
    if (length > 0 && tw_text_data(text)[length - 1] != '\n') {
        putchar('\n');
    }
    watch_output();
    tw_text_free(text);
    return CLI_OK;
}

static bool is_same_file(const char *output, const char *input) {
    struct stat a, b;
    return input && strcmp(input, "-") != 0 && stat(output, &a) == 0 && stat(input, &b) == 0 &&
           S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static int protect_inputs_from(const cli_call *call, const char *option) {
    const char *output = cli_value(call, option);
    if (!output || strcmp(output, "-") == 0) {
        return CLI_OK;
    }
    /* New values may replace a .tensorbin and keep its spec. */
    const bool repacks = strcmp(option, "output") == 0 && cli_has_suffix(output, ".tensorbin");
    bool clashes = !repacks && is_same_file(output, cli_value(call, "spec"));
    for (int i = 0; i < call->operand_count; i++) {
        clashes |= is_same_file(output, call->operands[i]);
    }
    return clashes ? cli_error("%s is the input too; choose another name for the output", output)
                   : CLI_OK;
}

int cli_protect_inputs(const cli_call *call) {
    CLI_TRY(protect_inputs_from(call, "output"));
    return protect_inputs_from(call, "svg");
}

int cli_save_text(tw_text *text, const char *path) {
    if (strcmp(path, "-") == 0) {
        return cli_print_text(text);
    }
    cli_defer_signals();
    tw_error error;
    const tw_status status = tw_text_save(text, path, &error);
    tw_text_free(text);
    return status == TW_OK ? CLI_OK : cli_fail(&error);
}

int cli_report_written(const cli_call *call, const char *path, double seconds) {
    struct stat file;
    if (stat(path, &file) == 0) {
        cli_note(call, "Wrote %s: %s in %.2f s", path, cli_bytes((uint64_t)file.st_size).text,
                 seconds);
    }
    if (!cli_flag(call, "json")) {
        return CLI_OK;
    }
    const tw_inspect_options options = {.size = sizeof options, .json = true};
    tw_text *report;
    tw_error error;
    if (tw_inspect(call->context, path, &options, &report, NULL, &error) != TW_OK) {
        return cli_fail(&error);
    }
    return cli_print_text(report);
}

bool cli_wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

uint32_t cli_terminal_columns(FILE *stream) {
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0) {
        return 0;
    }
    return size.ws_col ? size.ws_col : 80;
}

cli_label cli_bytes(uint64_t bytes) {
    cli_label label;
    tw_format_bytes(label.text, sizeof label.text, bytes);
    return label;
}
