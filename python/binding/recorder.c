/* recorder.h. A recorder crosses as a capsule, which Python uses from one thread at a time. */
#include "binding.h"

#include "tilewright/recorder.h"

static const char capsule_name[] = "tilewright.recorder";

static void free_recorder(PyObject *capsule) {
    tw_recorder_free(PyCapsule_GetPointer(capsule, capsule_name));
}

static int to_recorder(PyObject *capsule, void *recorder_pointer) {
    tw_recorder *recorder = PyCapsule_GetPointer(capsule, capsule_name);
    *(tw_recorder **)recorder_pointer = recorder;
    return recorder != NULL;
}

static PyObject *recorder_open(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *folder;
    if (!PyArg_ParseTuple(args, "y", &folder)) {
        return NULL;
    }
    tw_recorder *recorder = NULL;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    if (!twpy_finish_job(&job, tw_recorder_open(twpy_context, folder, &recorder, &job.error))) {
        return NULL;
    }
    PyObject *capsule = PyCapsule_New(recorder, capsule_name, free_recorder);
    if (!capsule) {
        tw_recorder_free(recorder);
    }
    return capsule;
}

static PyObject *recorder_add(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_recorder *recorder;
    const char *name;
    const char *account;
    PyObject *given_model;
    PyObject *given_checksum;
    const tw_model *model = NULL;
    unsigned long long given = 0;
    if (!PyArg_ParseTuple(args, "O&yOzO", to_recorder, &recorder, &name, &given_model, &account,
                          &given_checksum) ||
        (given_model != Py_None && !twpy_to_model(given_model, &model)) ||
        (given_checksum != Py_None && !PyArg_Parse(given_checksum, "K", &given))) {
        return NULL;
    }
    const uint64_t checksum = given;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status = tw_recorder_add(
        recorder, name, model, account, given_checksum == Py_None ? NULL : &checksum, &job.error);
    return twpy_finish_job(&job, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *recorder_check(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_recorder *recorder;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&y", to_recorder, &recorder, &name)) {
        return NULL;
    }
    tw_record_match match = TW_RECORD_NONE;
    tw_text *account = NULL;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    if (!twpy_finish_job(&job, tw_recorder_check(recorder, name, &match, &account, &job.error))) {
        return NULL;
    }
    return Py_BuildValue("NN", PyBool_FromLong(match == TW_RECORD_DIFFERS),
                         twpy_from_text(TW_OK, account, NULL));
}

static PyObject *recorder_close(PyObject *Py_UNUSED(module), PyObject *capsule) {
    tw_recorder *recorder;
    /* Under another name, the capsule is refused from now on. */
    if (!to_recorder(capsule, &recorder) || PyCapsule_SetDestructor(capsule, NULL) != 0 ||
        PyCapsule_SetName(capsule, "tilewright.closed") != 0) {
        return NULL;
    }
    twpy_job job;
    twpy_start_job(&job, Py_None);
    const tw_status status = tw_recorder_close(recorder, &job.error);
    return twpy_finish_job(&job, status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef twpy_recorder_functions[] = {
    {"recorder_open", recorder_open, METH_VARARGS, NULL},
    {"recorder_add", recorder_add, METH_VARARGS, NULL},
    {"recorder_check", recorder_check, METH_VARARGS, NULL},
    {"recorder_close", recorder_close, METH_O, NULL},
    {0},
};
