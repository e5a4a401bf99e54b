/* Parsing a command line against a command's table. */
#include "cli.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static int find_option(const cli_command *command, const char *name, size_t length) {
    for (int i = 0; command->options && command->options[i].name; i++) {
        const char *candidate = command->options[i].name;
        if (strlen(candidate) == length && strncmp(candidate, name, length) == 0) {
            return i;
        }
    }
    return -1;
}

static int find_letter(const cli_command *command, char letter) {
    for (int i = 0; command->options && command->options[i].name; i++) {
        if (command->options[i].letter == letter) {
            return i;
        }
    }
    return -1;
}

/* Ignores case, and takes a dash for an underscore. */
static bool spells(const char *given, const char *word, size_t length) {
    size_t i = 0;
    while (i < length && (given[i] == '-' ? '_' : tolower((unsigned char)given[i])) == word[i]) {
        i++;
    }
    return i == length && !given[i];
}

static int find_word(const char *words, const char *word) {
    for (int i = 0; *words; i++) {
        const size_t length = strcspn(words, "|");
        if (spells(word, words, length)) {
            return i;
        }
        words += length + (words[length] == '|');
    }
    return -1;
}

static int repeat_option(cli_call *call, int index, const char *value) {
    char joined[sizeof call->joined];
    if ((size_t)snprintf(joined, sizeof joined, "%s,%s", call->values[index], value) >=
        sizeof joined) {
        return cli_usage(call, "the values of --%s pass the limit of %zu bytes",
                         call->command->options[index].name, sizeof joined - 1);
    }
    call->values[index] = memcpy(call->joined, joined, strlen(joined) + 1);
    return CLI_OK;
}

static int set_option(cli_call *call, int index, const char *value) {
    const cli_option *option = &call->command->options[index];
    if (!option->value) {
        call->values[index] = "";
        return value ? cli_usage(call, "--%s takes no value", option->name) : CLI_OK;
    }
    if (!value || !*value) {
        return cli_usage(call, "--%s needs a value: %s", option->name, option->value);
    }
    if (call->values[index] && option->repeatable) {
        return repeat_option(call, index, value);
    }
    if (call->values[index]) {
        return cli_usage(call, "--%s is given twice", option->name);
    }
    if (strchr(option->value, '|') && find_word(option->value, value) < 0) {
        return cli_usage(call, "--%s takes %s, not \"%s\"", option->name, option->value, value);
    }
    call->values[index] = value;
    return CLI_OK;
}

/* Takes --name, --name=value, --name value, -n, -nvalue or -n value, and steps past it. */
static int parse_option(cli_call *call, char *const **next) {
    const char *argument = *(*next)++;
    const char *value = NULL;
    int index;
    if (argument[1] == '-') {
        const size_t length = strcspn(argument, "=");
        index = find_option(call->command, argument + 2, length - 2);
        value = argument[length] ? argument + length + 1 : NULL;
    } else {
        index = find_letter(call->command, argument[1]);
        value = argument[2] ? argument + 2 : NULL;
    }
    if (index < 0) {
        return cli_usage(call, "unknown option %s", argument);
    }
    if (call->command->options[index].value && !value && **next && strncmp(**next, "--", 2) != 0) {
        value = *(*next)++;
    }
    return set_option(call, index, value);
}

static int check_complete(const cli_call *call) {
    const cli_command *command = call->command;
    if (call->operand_count < command->min_operands) {
        return cli_usage(call, "%s needs %s", command->name, command->operands);
    }
    for (int i = 0; command->options && command->options[i].name; i++) {
        const cli_option *option = &command->options[i];
        if (option->required && !call->values[i]) {
            return cli_usage(call, "%s needs --%s %s", command->name, option->name, option->value);
        }
    }
    return CLI_OK;
}

int cli_parse(const cli_command *command, char *const *arguments, cli_call *call) {
    *call = (cli_call){.command = command};
    bool options_ended = false;
    while (*arguments) {
        const char *argument = *arguments;
        if (options_ended || argument[0] != '-' || argument[1] == '\0') {
            if (call->operand_count == command->max_operands) {
                return cli_usage(call, "unexpected argument \"%s\"", argument);
            }
            call->operands[call->operand_count++] = *arguments++;
        } else if (strcmp(argument, "--") == 0) {
            options_ended = true;
            arguments++;
        } else if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            call->wants_help = true;
            return CLI_OK;
        } else {
            CLI_TRY(parse_option(call, &arguments));
        }
    }
    return check_complete(call);
}

const char *cli_value(const cli_call *call, const char *name) {
    const int index = find_option(call->command, name, strlen(name));
    return index < 0 ? NULL : call->values[index];
}

bool cli_flag(const cli_call *call, const char *name) {
    return cli_value(call, name) != NULL;
}

int cli_choice(const cli_call *call, const char *name) {
    const int index = find_option(call->command, name, strlen(name));
    if (index < 0 || !call->values[index]) {
        return 0;
    }
    return find_word(call->command->options[index].value, call->values[index]);
}

bool cli_scan_number(const char **text, uint64_t *number) {
    const char *start = *text;
    for (*number = 0; isdigit((unsigned char)**text); ++*text) {
        if (__builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, **text - '0', number)) {
            return false;
        }
    }
    return *text > start;
}

int cli_number(const cli_call *call, const char *name, uint64_t min, uint64_t max, uint64_t *out) {
    const char *value = cli_value(call, name);
    if (!value) {
        return CLI_OK;
    }
    const char *end = value;
    uint64_t number;
    if (!cli_scan_number(&end, &number) || *end || number < min || number > max) {
        return cli_usage(call, "--%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%s\"",
                         name, min, max, value);
    }
    *out = number;
    return CLI_OK;
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, " \t");
}

/* Steps into a shape as PyTorch or TT-NN prints it, and returns what must follow the list. */
static const char *unwrap(const char **text) {
    static const char *const wrappers[] = {"torch.Size(", "ttnn.Shape(", "Shape("};
    for (size_t i = 0; i < sizeof wrappers / sizeof *wrappers; i++) {
        const size_t length = strlen(wrappers[i]);
        if (strncmp(*text, wrappers[i], length) == 0 && (*text)[length] == '[') {
            *text += length;
            return ")";
        }
    }
    return "";
}

bool cli_parse_shape(const char *text, tw_shape *shape) {
    text = skip_spaces(text);
    const char *tail = unwrap(&text);
    const int closer = *text == '[' ? ']' : *text == '(' ? ')' : '\0';
    text = skip_spaces(text + (closer != '\0'));
    tw_shape parsed = {0};
    while (*text != closer) {
        if (parsed.rank == TW_MAX_RANK || !cli_scan_number(&text, &parsed.dims[parsed.rank++])) {
            return false;
        }
        text = skip_spaces(text);
        if (*text == closer) {
            break;
        }
        if (*text != ',' && *text != 'x' && *text != 'X') {
            return false;
        }
        text = skip_spaces(text + 1);
        if (!*text) {
            return false;
        }
    }
    if (closer ? strcmp(skip_spaces(text + 1), tail) != 0 : parsed.rank == 0) {
        return false;
    }
    *shape = parsed;
    return true;
}

int cli_shape(const cli_call *call, const char *name, tw_shape *out) {
    const char *value = cli_value(call, name);
    if (value && !cli_parse_shape(value, out)) {
        return cli_usage(call, "--%s takes up to %d whole numbers, as in 2x4 or 2,4, not \"%s\"",
                         name, TW_MAX_RANK, value);
    }
    return CLI_OK;
}

int cli_dtype(const cli_call *call, const char *name, tw_dtype *out) {
    const char *value = cli_value(call, name);
    tw_error error;
    if (value && tw_dtype_from_name(value, out, &error) != TW_OK) {
        return cli_usage(call, "--%s: %s", name, error.message);
    }
    return CLI_OK;
}
