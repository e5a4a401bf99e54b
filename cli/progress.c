/* Showing progress, and stopping cleanly on a signal. */
#include "cli.h"

#include <signal.h>
#include <stdatomic.h>
#include <time.h>

enum { BAR_CELLS = 24, COLUMNS_FOR_A_BAR = 76 };
static const double seconds_between_bars = 0.1;
static const double seconds_between_lines = 2;

static atomic_int pending_signal;

static void remember_signal(int number) {
    pending_signal = number;
}

void cli_defer_signals(void) {
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction action;
        /* What nohup has us ignore stays ignored. */
        if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            action.sa_handler = remember_signal;
            action.sa_flags = SA_RESTART;
            sigaction(numbers[i], &action, NULL);
        }
    }
}

int cli_pending_signal(void) {
    return pending_signal;
}

static double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void show(cli_progress *progress, uint32_t columns, uint64_t done, uint64_t total) {
    const double share = done < total ? (double)done / (double)total : 1;
    fprintf(stderr, "%s%s ", columns ? "\r" : "", progress->label);
    if (columns >= COLUMNS_FOR_A_BAR) {
        fputc('[', stderr);
        for (int cell = 0; cell < BAR_CELLS; cell++) {
            fputc(cell < (int)(share * BAR_CELLS) ? '#' : '.', stderr);
        }
        fputs("] ", stderr);
    }
    fprintf(stderr, "%3d%%  %s of %s%s", (int)(share * 100), cli_bytes(done).text,
            cli_bytes(total).text, columns ? "\033[K" : "\n");
    fflush(stderr);
    progress->bar_is_shown = columns > 0;
}

static bool report(void *user, uint64_t done, uint64_t total) {
    cli_progress *progress = user;
    const double now = seconds_now();
    const double waited = now - progress->last_shown;
    if (!progress->quiet && waited >= seconds_between_bars) {
        const uint32_t columns = cli_terminal_columns(stderr);
        if (columns || waited >= seconds_between_lines) {
            show(progress, columns, done, total);
            progress->last_shown = now;
        }
    }
    return !pending_signal;
}

void cli_progress_begin(const cli_call *call, const char *label, cli_progress *progress) {
    cli_defer_signals();
    const double now = seconds_now();
    *progress = (cli_progress){
        .callback = {report, progress},
        .label = label,
        .quiet = cli_flag(call, "quiet"),
        .started = now,
        /* A bar shows at once, but a log gets no line for a short job. */
        .last_shown = cli_terminal_columns(stderr) ? 0 : now,
    };
}

double cli_progress_end(cli_progress *progress) {
    if (progress->bar_is_shown) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
        progress->bar_is_shown = false;
    }
    return seconds_now() - progress->started;
}
