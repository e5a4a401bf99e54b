/* The man page. */
#include "manual.h"

static escapes roff = {"\\",    "\\e", "-",     "\\-", "'",          "\\(aq", "`",
                       "\\(ga", "\"",  "\\(dq", "\n",  "\n.br\n\\&", NULL};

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

void print_man(void) {
    printf(".TH TILEWRIGHT 1 \"\" \"Tilewright %s\"\n", tw_version());
    puts(".ad l\n.nh\n.SH NAME\n"
         "tilewright \\- TT-NN's tensor layouts and weight caches, with no card\n"
         ".SH SYNOPSIS\n.B tilewright\n.IR COMMAND \" [options]\"\n.br\n"
         ".B tilewright\n.RI [ COMMAND ]\n.B \\-\\-help\n.br\n"
         ".B tilewright \\-\\-version\n"
         ".SH DESCRIPTION\n"
         "Converts checkpoints to the files that Tenstorrent's TT-NN loads, checks such files,\n"
         "and explains how a tensor is laid out in tiles, shards and meshes.");
    print_escaped(".PP\n", conventions, roff, "\n.SH COMMANDS\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        print_man_command(*command);
    }
    puts(".SH ENVIRONMENT");
    for (const environment_variable *variable = environment_variables; variable->name; variable++) {
        printf(".TP\n.B %s\n", variable->name);
        print_escaped("\\&", variable->meaning, roff, "\n");
    }
    puts(".SH EXIT STATUS\n"
         "0 on success, 1 for bad data or a failed check, and 2 for a malformed command line.");
}
