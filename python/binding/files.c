/* files.h. */
#include "binding.h"

static PyObject *tensorbin_write(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    const tw_spec *spec;
    Py_buffer packed;
    tw_context *context;
    if (!PyArg_ParseTuple(args, "yO&y*O&", &path, twpy_to_spec, &spec, &packed,
                          twpy_to_sync_context, &context)) {
        return NULL;
    }
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status = tw_tensorbin_write(context, spec, packed.buf, (uint64_t)packed.len,
                                                path, &job.progress, &job.error);
    const bool ok = twpy_finish_job(&job, status);
    PyBuffer_Release(&packed);
    return ok ? Py_BuildValue("z", tw_tensorbin_warning(spec)) : NULL;
}

static PyObject *tensorbin_pack(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    const tw_spec *spec;
    const twpy_array *array;
    tw_pack_options options = {.size = sizeof options};
    tw_context *context;
    if (!PyArg_ParseTuple(args, "yO&O&O&O&", &path, twpy_to_spec, &spec, twpy_to_array, &array,
                          twpy_to_bool, &options.via_bfloat16, twpy_to_sync_context, &context)) {
        return NULL;
    }
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status = tw_tensorbin_pack(context, &array->array, array->start, array->bytes,
                                               spec, &options, path, &job.progress, &job.error);
    return twpy_finish_job(&job, status) ? Py_NewRef(Py_None) : NULL;
}

static tw_tensorbin *open_tensorbin(PyObject *args) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path)) {
        return NULL;
    }
    tw_tensorbin *file = NULL;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    twpy_finish_job(&job, tw_tensorbin_open(twpy_context, path, &file, &job.error));
    const char *caveat = file ? tw_tensorbin_caveat(file) : NULL;
    if (caveat && PyErr_WarnFormat(PyExc_UserWarning, 2, "%s: %s", path, caveat) < 0) {
        tw_tensorbin_free(file);
        return NULL;
    }
    return file;
}

static PyObject *spec_of_file(const tw_tensorbin *file) {
    return twpy_from_spec(tw_spec_retain(tw_tensorbin_spec(file)));
}

static PyObject *data_of_file(const tw_tensorbin *file) {
    const uint64_t bytes = tw_spec_geometry(tw_tensorbin_spec(file))->total_bytes;
    void *packed;
    PyObject *buffer = twpy_new_buffer(bytes, &packed);
    if (!buffer) {
        return NULL;
    }
    twpy_job job;
    twpy_start_job(&job, Py_None);
    if (!twpy_finish_job(&job, tw_tensorbin_read(file, packed, bytes, &job.error))) {
        Py_CLEAR(buffer);
    }
    return buffer;
}

static PyObject *tensorbin_spec(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_tensorbin *file = open_tensorbin(args);
    PyObject *spec = file ? spec_of_file(file) : NULL;
    tw_tensorbin_free(file);
    return spec;
}

static PyObject *tensorbin_read(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_tensorbin *file = open_tensorbin(args);
    PyObject *data = file ? data_of_file(file) : NULL;
    PyObject *result = data ? Py_BuildValue("NN", data, spec_of_file(file)) : NULL;
    tw_tensorbin_free(file);
    return result;
}

static PyObject *inspect(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    tw_inspect_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "yO&", &path, twpy_to_bool, &options.json)) {
        return NULL;
    }
    tw_text *text = NULL;
    uint64_t bad_files = 0;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status =
        tw_inspect(twpy_context, path, &options, &text, &bad_files, &job.error);
    if (!twpy_finish_job(&job, status)) {
        return NULL;
    }
    return Py_BuildValue("NN", twpy_from_text(TW_OK, text, NULL), PyBool_FromLong(bad_files == 0));
}

static PyObject *is_hub_id(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *source;
    return PyArg_ParseTuple(args, "y", &source) ? PyBool_FromLong(tw_is_hub_id(source)) : NULL;
}

PyMethodDef twpy_file_functions[] = {
    {"tensorbin_write", tensorbin_write, METH_VARARGS, NULL},
    {"tensorbin_pack", tensorbin_pack, METH_VARARGS, NULL},
    {"tensorbin_spec", tensorbin_spec, METH_VARARGS, NULL},
    {"tensorbin_read", tensorbin_read, METH_VARARGS, NULL},
    {"inspect", inspect, METH_VARARGS, NULL},
    {"is_hub_id", is_hub_id, METH_VARARGS, NULL},
    {0},
};
