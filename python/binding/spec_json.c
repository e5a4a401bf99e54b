/* spec_json.h. */
#include "binding.h"

#include "tilewright/spec_json.h"

static PyObject *spec_from_json(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t length;
    tw_array data = {.size = sizeof data};
    if (!PyArg_ParseTuple(args, "s#|O&", &text, &length, twpy_to_shape, &data.shape)) {
        return NULL;
    }
    const tw_array *given = PyTuple_Size(args) > 1 ? &data : NULL;
    tw_spec *spec;
    tw_error error;
    return tw_spec_from_json(twpy_context, text, (size_t)length, given, &spec, NULL, &error) ==
                   TW_OK
               ? twpy_from_spec(spec)
               : twpy_raise(&error);
}

static PyObject *spec_to_json(PyObject *Py_UNUSED(module), PyObject *handle) {
    const tw_spec *spec;
    if (!twpy_to_spec(handle, &spec)) {
        return NULL;
    }
    tw_text *json = NULL;
    tw_error error;
    const tw_status status = tw_spec_to_json(twpy_context, spec, &json, &error);
    return twpy_from_text(status, json, &error);
}

PyMethodDef twpy_spec_json_functions[] = {
    {"spec_from_json", spec_from_json, METH_VARARGS, NULL},
    {"spec_to_json", spec_to_json, METH_O, NULL},
    {0},
};
