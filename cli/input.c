/* Text from an argument, a file or standard input. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FIRST_CAPACITY = 1 << 16, MAX_INPUT_BYTES = 1 << 28 };

static int read_stream(FILE *stream, const char *name, cli_input *input) {
    for (size_t capacity = FIRST_CAPACITY; capacity <= MAX_INPUT_BYTES; capacity *= 2) {
        char *larger = realloc(input->text, capacity + 1);
        if (!larger) {
            return cli_error("out of memory");
        }
        input->text = larger;
        input->length += fread(input->text + input->length, 1, capacity - input->length, stream);
        input->text[input->length] = '\0';
        if (ferror(stream)) {
            return cli_error("cannot read %s: %s", name, strerror(errno));
        }
        if (feof(stream)) {
            return CLI_OK;
        }
    }
    return cli_error("%s is too long: a text must be under %s", name,
                     cli_bytes(MAX_INPUT_BYTES).text);
}

int cli_read_file(const char *path, cli_input *input) {
    const bool is_stdin = strcmp(path, "-") == 0;
    *input = (cli_input){.path = is_stdin ? NULL : path};
    FILE *stream = is_stdin ? stdin : fopen(path, "rb");
    if (!stream) {
        return cli_error("cannot open %s: %s", path, strerror(errno));
    }
    const int status = read_stream(stream, is_stdin ? "standard input" : path, input);
    if (!is_stdin) {
        fclose(stream);
    }
    if (status != CLI_OK) {
        free(input->text);
        *input = (cli_input){0};
    }
    return status;
}

int cli_read_argument(const char *argument, cli_input *input) {
    if (!strpbrk(argument, "{[(<") || access(argument, F_OK) == 0) {
        return cli_read_file(argument, input);
    }
    *input = (cli_input){.text = strdup(argument), .length = strlen(argument)};
    return input->text ? CLI_OK : cli_error("out of memory");
}

bool cli_has_suffix(const char *path, const char *suffix) {
    const char *dot = strrchr(path, '.');
    return dot && strcmp(dot, suffix) == 0;
}

bool cli_holds_values(const char *path) {
    return cli_has_suffix(path, ".npy") || cli_has_suffix(path, ".safetensors");
}
