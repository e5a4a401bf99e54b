/* The thread pool, and how many threads a context takes by default. */
#define _GNU_SOURCE /* sched_setaffinity */
#include "base/cpu.h"
#include "base/error.h"
#include "base/pool.h"
#include "support/testing.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = GROUP_THREADS, TASKS = 1000 };

typedef struct tally {
    tw_context *context;
    atomic_int runs[TASKS];
    atomic_int arrived;
} tally;

static tw_status count_run(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    ((tally *)user)->runs[index]++;
    return worker < THREADS ? TW_OK : twi_invalid(error, "no such worker");
}

static bool each_task_runs_once(tw_context *context) {
    tally counts = {0};
    bool once = twi_parallel_for(context, TASKS, 0, count_run, &counts, NULL) == TW_OK;
    for (int i = 0; i < TASKS; i++) {
        once = once && counts.runs[i] == 1;
    }
    return once;
}

/* Ends only if all the tasks are running at once. Each then starts a job of its own. */
static tw_status meet_and_nest(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    tally *counts = user;
    (void)index;
    (void)worker;
    for (counts->arrived++; counts->arrived < THREADS;) {
        usleep(100);
    }
    return each_task_runs_once(counts->context) ? TW_OK : twi_invalid(error, "a nested job failed");
}

static bool all_threads_take_part(tw_context *context) {
    tally counts = {.context = context};
    return twi_parallel_for(context, THREADS, 0, meet_and_nest, &counts, NULL) == TW_OK;
}

static void jobs_use_every_thread_and_may_nest(void **state) {
    assert_true(all_threads_take_part(*state));
}

/* Ends only if all the tasks are running at once. */
static tw_status meet(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    tally *counts = user;
    (void)index, (void)worker, (void)error;
    for (counts->arrived++; counts->arrived < THREADS;) {
        usleep(100);
    }
    return TW_OK;
}

/* The first task is long. The others end after a small job each. */
static tw_status one_long_task(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    tally *counts = user;
    if (index > 0) {
        return each_task_runs_once(counts->context) ? TW_OK : twi_invalid(error, "a job failed");
    }
    return worker == 0 ? twi_parallel_for(counts->context, THREADS, 0, meet, counts, error)
                       : twi_invalid(error, "the caller did not get the first task");
}

static void idle_threads_help_with_an_inner_job(void **state) {
    for (uint64_t count = 1; count < 40; count++) {
        tally counts = {.context = *state};
        assert_ok(twi_parallel_for_nested(*state, count, 0, one_long_task, &counts, &error));
        assert_int_equal(counts.arrived, THREADS);
    }
}

static tw_status fail_from_seven(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    (void)user;
    (void)worker;
    return index < 7 ? TW_OK : twi_invalid(error, "task <%d>", (int)index);
}

static void the_first_failure_is_reported(void **state) {
    for (int round = 0; round < 100; round++) {
        assert_refused(twi_parallel_for(*state, TASKS, 0, fail_from_seven, NULL, &error), "<7>");
    }
}

static void *run_jobs(void *context) {
    bool fine = true;
    for (int round = 0; round < 100; round++) {
        fine = fine && each_task_runs_once(context);
    }
    return fine ? context : NULL;
}

static void callers_may_share_a_context(void **state) {
    pthread_t other;
    void *result = NULL;
    assert_int_equal(pthread_create(&other, NULL, run_jobs, *state), 0);
    assert_non_null(run_jobs(*state));
    pthread_join(other, &result);
    assert_non_null(result);
}

static void a_forked_child_gets_threads_of_its_own(void **state) {
#if defined(UNDER_THREAD_SANITIZER)
    skip(); /* ThreadSanitizer cannot start threads after a fork. */
#endif
    assert_true(all_threads_take_part(*state));
    const pid_t child = fork();
    if (child == 0) {
        const bool fine = all_threads_take_part(*state);
        tw_context_free(*state);
        _exit(!fine);
    }
    int status = -1;
    waitpid(child, &status, 0);
    assert_int_equal(status, 0);
}

static tw_status use_much_stack(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    volatile char scratch[512 << 10];
    for (size_t i = sizeof scratch; i > 0; i -= 1024) {
        scratch[i - 1] = 0;
    }
    return meet_and_nest(user, index, worker, error);
}

static void threads_get_enough_stack_whatever_the_default(void **state) {
#if defined(__GLIBC__)
    pthread_attr_t before;
    pthread_attr_t small;
    assert_int_equal(pthread_getattr_default_np(&before), 0);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    assert_int_equal(pthread_setattr_default_np(&small), 0);
#endif
    const tw_context_options options = {.size = sizeof options,
                                        .threads = tw_context_threads(*state)};
    tally counts = {0};
    assert_ok(tw_context_create(&options, &counts.context, &error));
    assert_ok(twi_parallel_for(counts.context, THREADS, 0, use_much_stack, &counts, &error));
    tw_context_free(counts.context);
#if defined(__GLIBC__)
    pthread_setattr_default_np(&before);
    pthread_attr_destroy(&before);
    pthread_attr_destroy(&small);
#endif
}

static void write_text(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_quota_above_the_cgroup_counts(void **state) {
    (void)state;
    static const char *const files[][2] = {
        {"a", NULL},
        {"a/b", NULL},
        {"cpu", NULL},
        {"a/cpu.max", "250000 100000\n"},
        {"a/b/cpu.max", "max 100000\n"},
        {"cpu/cpu.cfs_quota_us", "50000\n"},
        {"cpu/cpu.cfs_period_us", "100000\n"},
        {"v1", "5:cpuset:/x\n4:cpu,cpuacct:/docker/x\n"},
        {"v2", "0::/a/b\n"},
        {"free", "0::/\n"},
    };
    char folder[] = "/tmp/tilewright-XXXXXX";
    assert_int_equal(chdir(mkdtemp(folder)), 0);
    size_t made = 0;
    for (; made < sizeof files / sizeof files[0]; made++) {
        if (files[made][1]) {
            write_text(files[made][0], files[made][1]);
        } else {
            mkdir(files[made][0], 0700);
        }
    }
    assert_int_equal(twi_cgroup_cpus("v2", folder), 3);
    assert_int_equal(twi_cgroup_cpus("v1", folder), 1);
    assert_int_equal(twi_cgroup_cpus("free", folder), UINT32_MAX);
    while (made > 0) {
        remove(files[--made][0]);
    }
    rmdir(folder);
}

static void affinity_limits_the_default(void **state) {
    (void)state;
#if defined(__linux__)
    cpu_set_t before;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    sched_getaffinity(0, sizeof before, &before);
    sched_setaffinity(0, sizeof one, &one);
    tw_context *context = NULL;
    assert_ok(tw_context_create(NULL, &context, &error));
    sched_setaffinity(0, sizeof before, &before);
    assert_int_equal(tw_context_threads(context), 1);
    tw_context_free(context);
#else
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_use_every_thread_and_may_nest),
        cmocka_unit_test(idle_threads_help_with_an_inner_job),
        cmocka_unit_test(the_first_failure_is_reported),
        cmocka_unit_test(callers_may_share_a_context),
        cmocka_unit_test(a_forked_child_gets_threads_of_its_own),
        cmocka_unit_test(threads_get_enough_stack_whatever_the_default),
        cmocka_unit_test(the_tightest_quota_above_the_cgroup_counts),
        cmocka_unit_test(affinity_limits_the_default),
    };
    alarm(120); /* A deadlock must fail, not hang. */
    return cmocka_run_group_tests(tests, start_threads, stop_threads);
}
