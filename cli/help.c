/* --help, made from the commands' tables. */
#include "cli.h"

#include <string.h>

enum { LINE_WIDTH = 80, HELP_COLUMN = 28 };

/* The cursor is at column `indent`, where every further line starts too. */
static void print_wrapped(const char *text, int indent) {
    int column = indent;
    while (*text) {
        const int spaces = (int)strspn(text, " ");
        const int length = spaces + (int)strcspn(text + spaces, " \n");
        if (*text == '\n' || (column > indent && column + length > LINE_WIDTH)) {
            /* A newline starts a paragraph. */
            printf("%s\n%*s", *text == '\n' ? "\n" : "", indent, "");
            column = indent;
            text += *text == '\n' ? 1 : spaces;
        } else {
            column += printf("%.*s", length, text);
            text += length;
        }
    }
    putchar('\n');
}

static void print_option(const cli_option *option) {
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value) {
        column += printf(" %s", option->value);
    }
    if (column + 2 > HELP_COLUMN) {
        putchar('\n');
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(option->help, HELP_COLUMN);
}

void cli_print_synopsis(const cli_command *command) {
    printf("tilewright %s %s", command->name, command->operands);
    for (const cli_option *option = command->options; option && option->name; option++) {
        if (option->required && option->letter) {
            printf(" -%c %s", option->letter, option->value);
        } else if (option->required) {
            printf(" --%s %s", option->name, option->value);
        }
    }
    printf(" [options]");
}

void cli_print_help(const cli_command *command) {
    printf("Usage: ");
    cli_print_synopsis(command);
    printf("\n\n");
    print_wrapped(command->description, 0);
    putchar('\n');
    print_wrapped(command->failure, 0);
    printf("\nOptions:\n");
    for (const cli_option *option = command->options; option && option->name; option++) {
        print_option(option);
    }
    print_option(&(cli_option){.name = "help", .letter = 'h', .help = "Show this help."});
    if (command->examples) {
        printf("\nExamples:\n");
    }
    for (const char *line = command->examples; line && *line;) {
        const int length = (int)strcspn(line, "\n");
        printf("  %.*s\n", length, line);
        line += length + (line[length] == '\n');
    }
}

void cli_print_overview(FILE *stream) {
    fputs("Usage: tilewright COMMAND [options]\n\n"
          "Tilewright makes and checks TT-NN's weight caches, and explains its tensor\n"
          "layouts. It needs no card.\n\nCommands:\n",
          stream);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        fprintf(stream, "  %-10s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\n'tilewright COMMAND --help' describes a command, and 'tilewright --version'\n"
          "prints the version. The exit status is 0 on success, 1 for bad data or a failed\n"
          "check, and 2 for a malformed command line. Set TILEWRIGHT_ISA to scalar, avx2,\n"
          "avx512 or neon to cap the instruction set.\n",
          stream);
}
