/* cache.h and export.h. A report crosses as its text, its JSON and whether it passed. */
#include "binding.h"

#include "tilewright/export.h"

/* Options, with room for what they point to. */
typedef struct convert_options {
    tw_convert_options options;
    tw_dtype dtype;
    tw_chip chip;
} convert_options;

static int to_path_or_none(PyObject *bytes, void *path) {
    return bytes == Py_None || PyArg_Parse(bytes, "y", path);
}

static int to_convert_options(PyObject *fields, void *out) {
    convert_options *all = out;
    tw_convert_options *options = &all->options;
    *options = (tw_convert_options){.size = sizeof *options};
    PyObject *dtype;
    PyObject *chip;
    if (!PyArg_ParseTuple(
            fields, "O&zOIOO&(O&O&)O&O&O&O&O&O&O&z", to_path_or_none, &options->recipe,
            &options->settings, &dtype, &options->rounding, &chip, twpy_to_size2d, &options->mesh,
            twpy_to_u32, &options->part, twpy_to_u32, &options->part_count, twpy_to_threads,
            &options->threads, twpy_to_bool, &options->dry_run, twpy_to_bool, &options->force,
            twpy_to_bool, &options->via_bfloat16, twpy_to_bool, &options->round_once, twpy_to_bool,
            &options->raw, twpy_to_bool, &options->folder_is_root, &options->mesh_device)) {
        return 0;
    }
    options->dtype = dtype == Py_None ? NULL : &all->dtype;
    options->chip = chip == Py_None ? NULL : &all->chip;
    return (!options->dtype || PyArg_Parse(dtype, "I", &all->dtype)) &&
           (!options->chip || twpy_to_chip(chip, &all->chip));
}

static PyObject *finish(twpy_job *job, tw_status status, tw_cache_report *report) {
    PyObject *result = NULL;
    if (twpy_finish_job(job, status)) {
        result = Py_BuildValue("NNN", twpy_from_utf8(tw_cache_report_text(report)),
                               twpy_from_utf8(tw_cache_report_json(report)),
                               PyBool_FromLong(tw_cache_report_passed(report)));
    }
    tw_cache_report_free(report);
    return result;
}

static PyObject *convert(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *checkpoint;
    const char *folder;
    convert_options all;
    PyObject *callback;
    tw_context *context;
    const char *like = NULL;
    if (!PyArg_ParseTuple(args, "yyO&O&O&O", &checkpoint, &folder, to_path_or_none, &like,
                          to_convert_options, &all, twpy_to_sync_context, &context, &callback)) {
        return NULL;
    }
    tw_cache_report *report = NULL;
    twpy_job job;
    twpy_start_job(&job, callback);
    const tw_status status =
        like ? tw_cache_convert_like(context, checkpoint, folder, like, &all.options, &job.progress,
                                     &report, &job.error)
             : tw_cache_convert(context, checkpoint, folder, &all.options, &job.progress, &report,
                                &job.error);
    return finish(&job, status, report);
}

static PyObject *accuracy(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *checkpoint;
    const tw_dtype *dtypes;
    Py_ssize_t dtype_bytes;
    convert_options all;
    PyObject *callback;
    if (!PyArg_ParseTuple(args, "yy#O&O", &checkpoint, &dtypes, &dtype_bytes, to_convert_options,
                          &all, &callback)) {
        return NULL;
    }
    tw_cache_report *report = NULL;
    twpy_job job;
    twpy_start_job(&job, callback);
    const tw_status status =
        tw_cache_accuracy(twpy_context, checkpoint, dtypes, (size_t)dtype_bytes / sizeof *dtypes,
                          &all.options, &job.progress, &report, &job.error);
    return finish(&job, status, report);
}

/* Verifying and comparing take their threads from the context, so a limit needs a context of its
 * own. It stays NULL if the shared one is within the limit. */
static bool limit_threads(uint32_t threads, tw_context **own) {
    const tw_context_options options = {.size = sizeof options, .threads = threads};
    tw_error error;
    *own = NULL;
    return threads == 0 || threads >= tw_context_threads(twpy_context) ||
           tw_context_create(&options, own, &error) == TW_OK || twpy_raise(&error);
}

static PyObject *verify(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *folder;
    tw_verify_options options = {.size = sizeof options};
    PyObject *callback;
    PyObject *conversion;
    convert_options all;
    uint32_t threads;
    tw_context *own;
    if (!PyArg_ParseTuple(args, "yO&OO&O", &folder, to_path_or_none, &options.against, &conversion,
                          twpy_to_threads, &threads, &callback) ||
        (conversion != Py_None && !to_convert_options(conversion, &all)) ||
        !limit_threads(threads, &own)) {
        return NULL;
    }
    options.conversion = conversion == Py_None ? NULL : &all.options;
    tw_cache_report *report = NULL;
    twpy_job job;
    twpy_start_job(&job, callback);
    const tw_status status = tw_cache_verify(own ? own : twpy_context, folder, &options,
                                             &job.progress, &report, &job.error);
    PyObject *result = finish(&job, status, report);
    tw_context_free(own);
    return result;
}

static PyObject *diff(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *a;
    const char *b;
    tw_diff_options options = {.size = sizeof options};
    PyObject *callback;
    uint32_t threads;
    tw_context *own;
    if (!PyArg_ParseTuple(args, "yyddO&O&O", &a, &b, &options.absolute_tolerance,
                          &options.relative_tolerance, twpy_to_bool, &options.raw, twpy_to_threads,
                          &threads, &callback) ||
        !limit_threads(threads, &own)) {
        return NULL;
    }
    tw_cache_report *report = NULL;
    twpy_job job;
    twpy_start_job(&job, callback);
    const tw_status status =
        tw_cache_diff(own ? own : twpy_context, a, b, &options, &job.progress, &report, &job.error);
    PyObject *result = finish(&job, status, report);
    tw_context_free(own);
    return result;
}

static PyObject *export_model(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *source;
    const char *folder;
    tw_cache_export_options options = {.size = sizeof options};
    PyObject *given_dtype;
    tw_dtype dtype;
    PyObject *callback;
    tw_context *context;
    if (!PyArg_ParseTuple(args, "yyO&(zOO&(O&O&)O&O&O&)O&O", &source, &folder, to_path_or_none,
                          &options.against, &options.settings, &given_dtype, twpy_to_u64,
                          &options.shard_bytes, twpy_to_u32, &options.part, twpy_to_u32,
                          &options.part_count, twpy_to_threads, &options.threads, twpy_to_bool,
                          &options.dry_run, twpy_to_bool, &options.force, twpy_to_sync_context,
                          &context, &callback)) {
        return NULL;
    }
    options.dtype = given_dtype == Py_None ? NULL : &dtype;
    if (options.dtype && !PyArg_Parse(given_dtype, "I", &dtype)) {
        return NULL;
    }
    tw_cache_report *report = NULL;
    twpy_job job;
    twpy_start_job(&job, callback);
    const tw_status status =
        tw_cache_export(context, source, folder, &options, &job.progress, &report, &job.error);
    return finish(&job, status, report);
}

static PyObject *part_from_launcher(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
    uint32_t part;
    uint32_t count;
    tw_error error;
    return tw_cache_part_from_launcher(&part, &count, &error) == TW_OK
               ? Py_BuildValue("II", part, count)
               : twpy_raise(&error);
}

PyMethodDef twpy_cache_functions[] = {
    {"convert", convert, METH_VARARGS, NULL},
    {"accuracy", accuracy, METH_VARARGS, NULL},
    {"verify", verify, METH_VARARGS, NULL},
    {"diff", diff, METH_VARARGS, NULL},
    {"export", export_model, METH_VARARGS, NULL},
    {"part_from_launcher", part_from_launcher, METH_NOARGS, NULL},
    {0},
};
