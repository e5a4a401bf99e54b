#define _GNU_SOURCE /* For MAP_ANONYMOUS. */
#include "base/pool.h"

#include "base/arith.h"
#include "base/context.h"
#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The engine alone takes about 128 KiB, which is all that musl gives a thread by default. */
enum { LEAST_STACK_BYTES = 1 << 20 };

typedef struct job {
    twi_task task;
    void *user;
    uint64_t count;
    uint32_t threads;
    bool nests;
    uint32_t joined;  /* Workers so far, the caller included. */
    uint32_t busy;    /* Those that may be in one of its tasks. */
    uint32_t helpers; /* Those that still refer to it, but for the caller. */
    atomic_uint_fast64_t next;
    uint64_t failed_index;
    tw_status status;
    tw_error *error;
    struct job *next_inner;
} job;

struct twi_pool {
    /* The process of the thread that is using the pool, or 0. After a fork it may name the
     * parent, whose threads the child does not have. */
    _Atomic pid_t user;
    _Atomic pid_t nesting; /* The same, while that thread's job takes inner ones. */
    pid_t started_in;
    pthread_mutex_t mutex;
    pthread_cond_t job_posted, helper_left;
    job *open_job, *inner_jobs;
    bool stopping;
    uint32_t thread_count;
    pthread_t threads[TW_MAX_THREADS];
};

static void run_tasks(twi_pool *pool, job *work, uint32_t worker) {
    for (uint64_t index = worker == 0 ? 0 : atomic_fetch_add(&work->next, 1); index < work->count;
         index = atomic_fetch_add(&work->next, 1)) {
        tw_error error;
        error.message[0] = '\0';
        const tw_status status = work->task(work->user, index, worker, &error);
        if (status == TW_OK) {
            continue;
        }
        atomic_store(&work->next, work->count);
        pthread_mutex_lock(&pool->mutex);
        if (work->status == TW_OK || index < work->failed_index) {
            work->status = error.status = status;
            work->failed_index = index;
            *work->error = error;
        }
        pthread_mutex_unlock(&pool->mutex);
    }
}

static bool wants_help(const job *work) {
    return work->joined < work->threads && (work->next < work->count || work->nests);
}

static void help(twi_pool *pool, job *work);

/* This and the next are called with the mutex held. They release it while tasks run. */
static void take_part(twi_pool *pool, job *work) {
    const uint32_t worker = work->joined++;
    work->busy++;
    pthread_mutex_unlock(&pool->mutex);
    run_tasks(pool, work, worker);
    pthread_mutex_lock(&pool->mutex);
    if (--work->busy == 0 && work->nests) {
        pthread_cond_broadcast(&pool->job_posted);
    }
    while (work->nests && work->busy > 0) {
        job *inner = pool->inner_jobs;
        while (inner && !wants_help(inner)) {
            inner = inner->next_inner;
        }
        if (inner) {
            help(pool, inner);
        } else {
            pthread_cond_wait(&pool->job_posted, &pool->mutex);
        }
    }
}

static void help(twi_pool *pool, job *work) {
    work->helpers++;
    take_part(pool, work);
    if (pool->open_job == work) {
        pool->open_job = NULL; /* Its tasks are all taken. */
    }
    work->helpers--;
    pthread_cond_broadcast(&pool->helper_left);
}

static void *serve(void *argument) {
    twi_pool *pool = argument;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (pool->open_job && wants_help(pool->open_job)) {
            help(pool, pool->open_job);
        } else {
            pthread_cond_wait(&pool->job_posted, &pool->mutex);
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

/* Also runs in a forked child, where the old locks may be held by threads that are gone. */
static void start_afresh(twi_pool *pool) {
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->job_posted, NULL);
    pthread_cond_init(&pool->helper_left, NULL);
    pool->started_in = getpid();
    pool->open_job = pool->inner_jobs = NULL;
    pool->thread_count = 0;
}

static bool try_acquire(twi_pool *pool) {
    const pid_t self = getpid();
    if (atomic_exchange(&pool->user, self) == self) {
        return false;
    }
    if (pool->started_in != self) {
        start_afresh(pool);
    }
    return true;
}

static bool start_thread(twi_pool *pool) {
    pthread_attr_t attributes;
    size_t stack_bytes = 0;
    if (pthread_attr_init(&attributes) != 0) {
        return false;
    }
    pthread_attr_getstacksize(&attributes, &stack_bytes);
    pthread_attr_setstacksize(&attributes, twi_max(stack_bytes, LEAST_STACK_BYTES));
    const int failure =
        pthread_create(&pool->threads[pool->thread_count], &attributes, serve, pool);
    pthread_attr_destroy(&attributes);
    return failure == 0;
}

/* glibc reserves 64 MiB of addresses for each thread that allocates, beside its stack and our
 * scratch. Under `ulimit -v`, too many threads would leave none for the work itself. */
static bool has_room_for(uint32_t threads) {
    enum { ADDRESSES_PER_THREAD = 128 << 20 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return true;
    }
    const size_t bytes = twi_min((uint64_t)threads * ADDRESSES_PER_THREAD, SIZE_MAX);
    void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* A thread that cannot start only makes the job slower. Signals stay with the program's threads,
 * except those that a worker's own faults raise. */
static void grow(twi_pool *pool, uint32_t helpers) {
    if (pool->thread_count >= helpers) {
        return;
    }
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &previous);
    while (pool->thread_count < helpers && has_room_for(pool->thread_count + 2) &&
           start_thread(pool)) {
        pool->thread_count++;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

/* Puts the job at the head of a list while the caller works on it. A helper that has not woken by
 * the end is not waited for. */
static void run_posted(twi_pool *pool, job **list, job *work) {
    pthread_mutex_lock(&pool->mutex);
    work->next_inner = *list;
    *list = work;
    pthread_cond_broadcast(&pool->job_posted);
    take_part(pool, work);
    while (*list && *list != work) {
        list = &(*list)->next_inner;
    }
    *list = *list ? work->next_inner : NULL;
    while (work->helpers > 0) {
        pthread_cond_wait(&pool->helper_left, &pool->mutex);
    }
    pthread_mutex_unlock(&pool->mutex);
}

static tw_status run_job(tw_context *context, job work) {
    tw_error unread;
    work.error = work.error ? work.error : &unread;
    work.next = 1;
    const uint32_t available = context ? context->threads : 1;
    work.threads = (uint32_t)twi_min(work.threads ? twi_min(work.threads, available) : available,
                                     work.nests && work.count > 0 ? UINT32_MAX : work.count);
    twi_pool *pool = context && work.threads > 1 ? context->pool : NULL;
    if (pool && try_acquire(pool)) {
        grow(pool, work.threads - 1);
        pool->nesting = work.nests ? getpid() : 0;
        run_posted(pool, &pool->open_job, &work);
        pool->nesting = 0;
        pool->user = 0;
    } else if (pool && !work.nests && pool->nesting == getpid()) {
        run_posted(pool, &pool->inner_jobs, &work);
    } else {
        for (uint64_t index = 0; index < work.count && work.status == TW_OK; index++) {
            work.status = work.task(work.user, index, 0, work.error);
        }
    }
    return work.status;
}

tw_status twi_parallel_for(tw_context *context, uint64_t count, uint32_t threads, twi_task task,
                           void *user, tw_error *error) {
    return run_job(context, (job){task, user, count, threads, .error = error});
}

tw_status twi_parallel_for_nested(tw_context *context, uint64_t count, uint32_t threads,
                                  twi_task task, void *user, tw_error *error) {
    return run_job(context, (job){task, user, count, threads, .nests = true, .error = error});
}

twi_pool *twi_pool_create(const tw_allocator *allocator) {
    twi_pool *pool = twi_alloc(allocator, 1, sizeof *pool);
    if (pool) {
        start_afresh(pool);
    }
    return pool;
}

void twi_pool_free(const tw_allocator *allocator, twi_pool *pool) {
    if (pool && pool->started_in == getpid()) {
        pthread_mutex_lock(&pool->mutex);
        pool->stopping = true;
        pthread_cond_broadcast(&pool->job_posted);
        pthread_mutex_unlock(&pool->mutex);
        for (uint32_t i = 0; i < pool->thread_count; i++) {
            pthread_join(pool->threads[i], NULL);
        }
        pthread_cond_destroy(&pool->helper_left);
        pthread_cond_destroy(&pool->job_posted);
        pthread_mutex_destroy(&pool->mutex);
    }
    twi_free(allocator, pool);
}
