/* Completions for bash, zsh and fish. */
#include "manual.h"

#include <string.h>

static escapes zsh_quotes = {"'", "'\\''", "[", "\\[", "]", "\\]", ":", "\\:", "\n", " ", NULL};
static escapes fish_quotes = {"'", "\\'", "\\", "\\\\", "\n", " ", NULL};
static escapes choices_as_words = {"|", " ", NULL};

static bool has_choices(const cli_option *option) {
    return option->value && strchr(option->value, '|');
}

void print_bash(void) {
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

void print_zsh(void) {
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

void print_fish(void) {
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
