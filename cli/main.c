#include "cli.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static void prepare_process(void) {
    /* Whole lines, so that the messages of several ranks do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    /* A closed pipe or a size limit becomes a failed write, after which we clean up. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    /* Every file of a split checkpoint stays open. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static int run_command(const cli_command *command, char *const *arguments) {
    cli_call call;
    CLI_TRY(cli_parse(command, arguments, &call));
    if (call.wants_help) {
        cli_print_help(command);
        return CLI_OK;
    }
    CLI_TRY(cli_protect_inputs(&call));
    uint64_t threads = 0;
    CLI_TRY(cli_number(&call, "threads", 1, TW_MAX_THREADS, &threads));
    call.threads = (uint32_t)threads;
    const tw_context_options options = {
        .size = sizeof options, .threads = call.threads, .no_sync = cli_flag(&call, "no-sync")};
    tw_error error;
    if (tw_context_create(&options, &call.context, &error) != TW_OK) {
        return cli_fail(&error);
    }
    const int status = command->run(&call);
    tw_context_free(call.context);
    return status;
}

static int dispatch(char *const *arguments) {
    const char *name = arguments[0];
    if (!name) {
        cli_print_overview(stderr);
        return CLI_USAGE;
    }
    if (strcmp(name, "--version") == 0) {
        printf("tilewright %s\n", tw_version());
        return CLI_OK;
    }
    const bool wants_help =
        strcmp(name, "help") == 0 || strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0;
    if (wants_help && !arguments[1]) {
        cli_print_overview(stdout);
        return CLI_OK;
    }
    name = arguments[wants_help];
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (strcmp(name, (*command)->name) == 0) {
            return run_command(*command, wants_help ? (char *[]){"--help", NULL} : arguments + 1);
        }
    }
    return cli_usage(NULL, "unknown %s \"%s\"", name[0] == '-' ? "option" : "command", name);
}

int main(int count, char **arguments) {
    prepare_process();
    int status = dispatch(arguments + (count > 0));
    if (cli_finish_output() != CLI_OK) {
        status = CLI_FAILED;
    }
    /* Ending by the signal itself tells a shell to stop its script too. */
    if (cli_pending_signal()) {
        signal(cli_pending_signal(), SIG_DFL);
        raise(cli_pending_signal());
    }
    return status;
}
