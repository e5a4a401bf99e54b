/* The page docs/reference/commands.md. */
#include "json_keys.h"
#include "manual.h"

#include <ctype.h>
#include <string.h>

static escapes in_code = {"|", "\\|", NULL};

/* Prints plain text, whose flags become code and whose lines become paragraphs. */
static void print_prose(const char *text) {
    static const char flag_letters[] = "-abcdefghijklmnopqrstuvwxyz0123456789";
    for (; *text; text++) {
        if (strncmp(text, "--", 2) == 0) {
            const int length = (int)strspn(text, flag_letters);
            printf("`%.*s`", length, text);
            text += length - 1;
        } else {
            fputs(*text == '\n' ? "\n" : strchr("|*<[", *text) ? "\\" : "", stdout);
            putchar(*text);
        }
    }
}

static void print_paragraph(const char *text) {
    print_prose(text);
    printf("\n\n");
}

static void print_introduction(void) {
    printf("# Commands\n\n"
           "This page lists each command with its flags, its exit status and the keys of its "
           "JSON. It is made from the\ntables in `cli/` that the command itself uses, so do not "
           "edit it. After a build, make it again with\n"
           "`build/cli/manual/make_manual markdown > docs/reference/commands.md`.\n\n"
           "| Command | What it does |\n|---|---|\n");
    for (const cli_command *const *command = cli_commands; *command; command++) {
        printf("| [`%s`](#%s) | ", (*command)->name, (*command)->name);
        print_prose((*command)->summary);
        printf(". |\n");
    }
    printf("\n`tilewright COMMAND --help` describes a command, and `tilewright --version` prints "
           "the version.\n\n");
    print_paragraph(conventions);
    printf("| Exit status | Meaning |\n|---|---|\n"
           "| 0 | The command did what was asked. |\n"
           "| 1 | The data is bad, a check failed, or a file cannot be read or written. Each "
           "command says more below. |\n"
           "| 2 | The command line is malformed. |\n\n"
           "| Environment variable | Effect |\n|---|---|\n");
    for (const environment_variable *variable = environment_variables; variable->name; variable++) {
        printf("| `%s` | ", variable->name);
        print_prose(variable->meaning);
        printf(" |\n");
    }
}

static void print_options(const cli_option *option) {
    printf(option->name ? "| Flag | Meaning |\n|---|---|\n" : "It has no flags.\n");
    for (; option->name; option++) {
        printf("| ");
        if (option->letter) {
            printf("`-%c`, ", option->letter);
        }
        printf("`--%s", option->name);
        print_escaped(option->value ? " " : "", option->value, in_code, "` | ");
        print_prose(option->help);
        printf("%s |\n", option->required ? " This flag is required." : "");
    }
}

static void print_command(const cli_command *command) {
    printf("\n## %s\n\n```text\n", command->name);
    cli_print_synopsis(command);
    printf("\n```\n\n");
    print_paragraph(command->description);
    print_paragraph(command->failure);
    for (const json_output *output = json_outputs; output->command; output++) {
        if (strcmp(output->command, command->name) == 0) {
            printf("With `--json`, it prints %s.\n\n", output->objects);
        }
    }
    print_options(options_of(command));
    if (command->examples) {
        printf("\n```text\n%s```\n", command->examples);
    }
}

static void print_object(const json_object *object) {
    printf("\n### %s\n\n", object->title);
    if (object->note) {
        printf("%s\n\n", object->note);
    }
    if (object->base) {
        printf("It has the keys of a [%s], and these.\n\n", object->base->title);
    }
    printf("| Key | Type | Meaning |\n|---|---|---|\n");
    for (const json_key *key = object->keys; key->path; key++) {
        printf("| `%s` | %s | %s |\n", key->path, key->type, key->meaning);
    }
}

static void print_link_target(const char *title) {
    printf("[%s]: #", title);
    for (; *title; title++) {
        putchar(*title == ' ' ? '-' : tolower((unsigned char)*title));
    }
    putchar('\n');
}

void print_markdown(void) {
    print_introduction();
    for (const cli_command *const *command = cli_commands; *command; command++) {
        print_command(*command);
    }
    printf("\n## JSON\n\n"
           "With `--json`, a command prints one object on one line, also when a check fails. After "
           "an error it prints\nonly a message on standard error. Later releases may add keys, and "
           "they keep the ones that are listed here.\n\n"
           "In the tables, `files[].name` is the key `name` of each object in the list `files`, "
           "and `*` stands for any\nkey. Sizes are in bytes. A number that is not finite is the "
           "string `\"inf\"`, `\"-inf\"` or `\"nan\"`.\n");
    for (const json_object *const *object = json_objects; *object; object++) {
        print_object(*object);
    }
    putchar('\n');
    for (const json_object *const *object = json_objects; *object; object++) {
        print_link_target((*object)->title);
    }
}
