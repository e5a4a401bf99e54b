/* Prints the man page, docs/reference/commands.md or a shell's completions, from the tables that
 * the parser itself uses.
 * Usage: make_manual man|markdown|bash|zsh|fish */
#include "manual.h"

#include <string.h>

const char conventions[] =
    "Results go to standard output. Errors, warnings and progress go to standard error.\n"
    "A flag's value may follow a space or an equals sign, and a lone double dash ends the flags. "
    "On SIGINT, SIGTERM or SIGHUP a command removes its unfinished output, and then ends by that "
    "signal.";

const environment_variable environment_variables[] = {
    {"TILEWRIGHT_ISA",
     "Caps the instruction set at scalar, avx2, avx512 or neon. The output does not change."},
    {"NO_COLOR", "Turns colour off, as does TERM=dumb."},
    {"HF_HUB_CACHE",
     "Names the folder in which a Hub id is looked up. If it is unset, HUGGINGFACE_HUB_CACHE, "
     "HF_HOME, XDG_CACHE_HOME and HOME decide, in that order."},
    {"OMPI_COMM_WORLD_RANK", "Gives --part auto its share, with OMPI_COMM_WORLD_SIZE. Failing "
                             "those, it reads PMI_RANK and PMI_SIZE, and then Slurm's variables."},
    {0},
};

void print_escaped(const char *before, const char *text, escapes table, const char *after) {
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

const cli_option *options_of(const cli_command *command) {
    static const cli_option none = {0};
    return command->options ? command->options : &none;
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*print)(void);
    } kinds[] = {
        {"man", print_man}, {"markdown", print_markdown}, {"bash", print_bash},
        {"zsh", print_zsh}, {"fish", print_fish},
    };
    for (size_t i = 0; argc == 2 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            kinds[i].print();
            return fflush(stdout) != 0;
        }
    }
    fputs("usage: make_manual man|markdown|bash|zsh|fish\n", stderr);
    return 2;
}
