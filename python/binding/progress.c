/* Long calls: they run without the GIL, and take it back now and then to report and to see Ctrl-C.
 */
#include "binding.h"

#include <sys/resource.h>
#include <time.h>

/* Each report may have to wait for another thread to give up the GIL. */
static const double seconds_between_reports = 0.05;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool call_back(PyObject *callback, unsigned long long done, unsigned long long total) {
    if (callback == Py_None) {
        return true;
    }
    PyObject *result = PyObject_CallFunction(callback, "KK", done, total);
    const bool ok = result;
    Py_XDECREF(result);
    return ok;
}

static bool report(void *user, uint64_t done, uint64_t total) {
    twpy_job *job = user;
    if (!job->raised && (done == total || now() >= job->next_report)) {
        PyEval_RestoreThread(job->thread);
        job->raised = PyErr_CheckSignals() != 0 || !call_back(job->callback, done, total);
        job->thread = PyEval_SaveThread();
        job->next_report = now() + seconds_between_reports;
    }
    return !job->raised;
}

/* Every file of a split checkpoint stays open, and a model may have more than the usual soft limit.
 * So the limit is lifted while any job runs. The GIL guards these. */
static int running_jobs;
static struct rlimit usual_limit;
static bool is_lifted;

static void lift_file_limit(void) {
    if (running_jobs++ == 0 && getrlimit(RLIMIT_NOFILE, &usual_limit) == 0) {
        const struct rlimit lifted = {usual_limit.rlim_max, usual_limit.rlim_max};
        is_lifted =
            usual_limit.rlim_cur < lifted.rlim_cur && setrlimit(RLIMIT_NOFILE, &lifted) == 0;
    }
}

static void restore_file_limit(void) {
    if (--running_jobs == 0 && is_lifted) {
        setrlimit(RLIMIT_NOFILE, &usual_limit);
        is_lifted = false;
    }
}

void twpy_start_job(twpy_job *job, PyObject *callback) {
    lift_file_limit();
    *job = (twpy_job){.progress = {report, job}, .callback = callback};
    job->thread = PyEval_SaveThread();
}

bool twpy_finish_job(twpy_job *job, tw_status status) {
    PyEval_RestoreThread(job->thread);
    restore_file_limit();
    if (!job->raised && status != TW_OK) {
        twpy_raise(&job->error);
    }
    return !job->raised && status == TW_OK;
}
