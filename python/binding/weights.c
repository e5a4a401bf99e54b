/* weights.h. A model crosses as a capsule, and an account as its JSON text. */
#include "binding.h"

#include "tilewright/weights.h"

static const char capsule_name[] = "tilewright.model";

static void free_model(PyObject *capsule) {
    tw_model_free(PyCapsule_GetPointer(capsule, capsule_name));
}

int twpy_to_model(PyObject *capsule, void *model_pointer) {
    const tw_model *model = PyCapsule_GetPointer(capsule, capsule_name);
    *(const tw_model **)model_pointer = model;
    return model != NULL;
}

static PyObject *model_open(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *path;
    if (!PyArg_ParseTuple(args, "y", &path)) {
        return NULL;
    }
    tw_model *model = NULL;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    if (!twpy_finish_job(&job, tw_model_open(twpy_context, path, &model, &job.error))) {
        return NULL;
    }
    PyObject *capsule = PyCapsule_New(model, capsule_name, free_model);
    if (!capsule) {
        tw_model_free(model);
    }
    return capsule;
}

static PyObject *model_describe(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_model *model;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&s", twpy_to_model, &model, &name)) {
        return NULL;
    }
    tw_model_tensor tensor = {.size = sizeof tensor};
    tw_error error;
    if (tw_model_describe(model, name, &tensor, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    return Py_BuildValue("yzzy(KK)", tensor.file, tensor.scheme, tensor.scales, tensor.scales_file,
                         tensor.block.height, tensor.block.width);
}

static PyObject *model_write(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_model *model;
    const char *account;
    const tw_spec *spec;
    const char *path;
    tw_context *context;
    if (!PyArg_ParseTuple(args, "O&sO&yO&", twpy_to_model, &model, &account, twpy_to_spec, &spec,
                          &path, twpy_to_sync_context, &context)) {
        return NULL;
    }
    uint64_t checksum = 0;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status =
        tw_model_write(context, model, account, spec, path, &job.progress, &checksum, &job.error);
    return twpy_finish_job(&job, status) ? PyLong_FromUnsignedLongLong(checksum) : NULL;
}

static PyObject *model_sample(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_model *model;
    const char *account;
    const char *path;
    if (!PyArg_ParseTuple(args, "O&sy", twpy_to_model, &model, &account, &path)) {
        return NULL;
    }
    tw_tensorbin *file = NULL;
    bool same = false;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    tw_status status = tw_tensorbin_open(twpy_context, path, &file, &job.error);
    if (status == TW_OK) {
        status = tw_model_sample(twpy_context, model, account, file, &same, &job.error);
    }
    tw_tensorbin_free(file);
    return twpy_finish_job(&job, status) ? PyBool_FromLong(same) : NULL;
}

PyMethodDef twpy_weight_functions[] = {
    {"model_open", model_open, METH_VARARGS, NULL},
    {"model_describe", model_describe, METH_VARARGS, NULL},
    {"model_write", model_write, METH_VARARGS, NULL},
    {"model_sample", model_sample, METH_VARARGS, NULL},
    {0},
};
