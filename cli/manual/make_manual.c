/* Prints the man page or a shell's completions, from the tables that the parser itself uses.
 * Usage: make_manual man|bash|zsh|fish */
#include "cli.h"

#include <string.h>

/* Pairs of a character and its replacement, ending with NULL. */
typedef const char *const escapes[];

static escapes roff = {"\\",    "\\e", "-",     "\\-", "'",          "\\(aq", "`",
                       "\\(ga", "\"",  "\\(dq", "\n",  "\n.br\n\\&", NULL};
static escapes zsh_quotes = {"'", "'\\''", "[", "\\[", "]", "\\]", ":", "\\:", "\n", " ", NULL};
static escapes fish_quotes = {"'", "\\'", "\\", "\\\\", "\n", " ", NULL};
static escapes choices_as_words = {"|", " ", NULL};

static void print_escaped(const char *before, const char *text, escapes table, const char *after) {
    fputs(before, stdout);
    for (; text && *text; text++) {
        const char *const *pair = table;
        while (*pair && **pair != *text) {
            pair += 2;
        }
        *pair ? fputs(pair[1], stdout) : putchar(*text);
    }
    fputs(after, stdout);
}

static const cli_option *options_of(const cli_command *command) {
    static const cli_option none = {0};
    return command->options ? command->options : &none;
}

static bool has_choices(const cli_option *option) {
    return option->value && strchr(option->value, '|');
}

static void print_man_command(const cli_command *command) {
    printf(".SS tilewright %s", command->name);
    print_escaped(" ", command->operands, roff, "\n");
    print_escaped("\\&", command->description, roff, "\n");
    print_escaped(".PP\n", command->failure, roff, "\n");
    for (const cli_option *option = options_of(command); option->name; option++) {
        printf(".TP\n");
        if (option->letter) {
            printf("\\fB\\-%c\\fR, ", option->letter);
        }
        print_escaped("\\fB\\-\\-", option->name, roff, "\\fR");
        print_escaped(" \\fI", option->value, roff,
                      option->required ? "\\fR (required)\n" : "\\fR\n");
        print_escaped("\\&", option->help, roff, "\n");
    }
    if (command->examples) {
        print_escaped(".PP\n.EX\n\\&", command->examples, roff, "\n.EE\n");
    }
}

static void print_man(void) {
    printf(".TH TILEWRIGHT 1 \"\" \"Tilewright %s\"\n", tw_version());
    puts(".ad l\n.nh\n.SH NAME\n"
         "tilewright \\- TT-NN's tensor layouts and weight caches, with no card\n"
         ".SH SYNOPSIS\n.B tilewright\n.IR COMMAND \" [options]\"\n.br\n"
         ".B tilewright\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n"
         ".B tilewright \\-\\-version\n"
         ".SH DESCRIPTION\n"
         "Converts checkpoints to the files that Tenstorrent's TT-NN loads, checks such files,\n"
         "and explains how a tensor is laid out in tiles, shards and meshes.\n"
         "Results go to standard output; errors and progress go to standard error.\n"
         ".SH COMMANDS");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        print_man_command(*command);
    }
    puts(".SH ENVIRONMENT\n"
         ".TP\n.B TILEWRIGHT_ISA\n"
         "Caps the instruction set: scalar, avx2, avx512 or neon. The output does not change.\n"
         ".TP\n.B NO_COLOR\nTurns colour off.\n"
         ".SH EXIT STATUS\n"
         "0 on success, 1 for bad data or a failed check, and 2 for a malformed command line.");
}

static void print_bash(void) {
    fputs("_tilewright() {\n"
          "    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}\n"
          "    local words=\n"
          "    ((COMP_CWORD > 1)) || words='--help --version",
          stdout);
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf(" %s", (*command)->name);
    }
    puts("'\n    ((COMP_CWORD == 1)) || case \"${COMP_WORDS[1]} $previous $current\" in");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        for (const cli_option *option = options_of(*command); option->name; option++) {
            if (has_choices(option)) {
                printf("    '%s --%s '*)", (*command)->name, option->name);
                print_escaped(" words='", option->value, choices_as_words, "' ;;\n");
            }
        }
        printf("    '%s '*\" $current\") [[ $current == -* ]] && words='--help", (*command)->name);
        for (const cli_option *option = options_of(*command); option->name; option++) {
            printf(" --%s", option->name);
        }
        puts("' ;;");
    }
    puts("    esac\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
         "}\n"
         "complete -o default -F _tilewright tilewright");
}

static void print_zsh_option(const cli_option *option) {
    if (option->letter) {
        printf(" \\\n    {-%c,--%s}", option->letter, option->name);
    } else {
        printf(" \\\n    --%s", option->name);
    }
    print_escaped("'[", option->help, zsh_quotes, "]");
    if (has_choices(option)) {
        print_escaped(":value:(", option->value, choices_as_words, ")");
    } else if (option->value) {
        print_escaped(":", option->value, zsh_quotes, ":_files");
    }
    putchar('\'');
}

static void print_zsh(void) {
    puts("#compdef tilewright\nlocal -a subcommands=(");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("    '%s", (*command)->name);
        print_escaped(":", (*command)->summary, zsh_quotes, "'\n");
    }
    puts(")\nif ((CURRENT == 2)); then\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("%s) _arguments '--help[Show the help]' '*:file:_files'", (*command)->name);
        for (const cli_option *option = options_of(*command); option->name; option++) {
            print_zsh_option(option);
        }
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish(void) {
    puts("complete -c tilewright -l help -s h -d 'Show the help'\n"
         "complete -c tilewright -n __fish_use_subcommand -l version -d 'Print the version'");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("complete -c tilewright -n __fish_use_subcommand -f -a %s", (*command)->name);
        print_escaped(" -d '", (*command)->summary, fish_quotes, "'\n");
        for (const cli_option *option = options_of(*command); option->name; option++) {
            printf("complete -c tilewright -n '__fish_seen_subcommand_from %s' -l %s",
                   (*command)->name, option->name);
            if (option->letter) {
                printf(" -s %c", option->letter);
            }
            if (has_choices(option)) {
                print_escaped(" -x -a '", option->value, choices_as_words, "'");
            } else if (option->value) {
                fputs(" -r", stdout);
            }
            print_escaped(" -d '", option->help, fish_quotes, "'\n");
        }
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {
        {"man", print_man}, {"bash", print_bash}, {"zsh", print_zsh}, {"fish", print_fish}};
    for (size_t i = 0; argc == 2 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: make_manual man|bash|zsh|fish\n", stderr);
    return 2;
}
