/* ops.h and split.h. Nothing here knows any one operation. */
#include "binding.h"

#include "tilewright/ops.h"
#include "tilewright/split.h"

/* More than any operation has. */
enum { MAX_ARGUMENTS = 32 };

/* A tw_op and what it points to. It borrows from the tuples that it was read from. */
typedef struct call {
    tw_op op;
    tw_argument arguments[MAX_ARGUMENTS];
    tw_memory_config memories[MAX_ARGUMENTS];
    tw_chip chip;
    tw_tensor *tensors; /* The inputs, and then room for the outputs. */
} call;

/* The value's type gives its kind: a list is the bytes of its int64s, a memory config a tuple, and
 * a chip its name. */
static bool read_argument(PyObject *pair, tw_argument *argument, tw_memory_config *memory,
                          tw_chip *chip) {
    const char *name;
    PyObject *value;
    if (!PyArg_ParseTuple(pair, "sO", &name, &value)) {
        return false;
    }
    if (PyTuple_Check(value)) {
        *argument = tw_memory_argument(name, memory);
        return twpy_to_memory_config(value, memory);
    }
    if (PyUnicode_Check(value)) {
        *argument = tw_chip_argument(name, chip);
        return twpy_to_chip(value, chip);
    }
    if (PyBytes_Check(value)) {
        *argument = tw_list_argument(name, (const void *)PyBytes_AsString(value),
                                     (size_t)PyBytes_Size(value) / sizeof(int64_t));
    } else if (PyFloat_Check(value)) {
        *argument = tw_number_argument(name, PyFloat_AsDouble(value));
    } else {
        *argument = tw_integer_argument(name, PyLong_AsLongLong(value));
    }
    return !PyErr_Occurred();
}

/* Free `tensors` afterwards, even after a failure. */
static bool read_call(const char *name, PyObject *specs, PyObject *arguments, call *out) {
    const Py_ssize_t input_count = PyTuple_Size(specs);
    const Py_ssize_t argument_count = PyTuple_Size(arguments);
    out->tensors = PyMem_Calloc((size_t)input_count + TW_MAX_OP_OUTPUTS, sizeof *out->tensors);
    if (!out->tensors) {
        PyErr_NoMemory();
        return false;
    }
    if (argument_count > MAX_ARGUMENTS) {
        PyErr_Format(twpy_error, "no operation takes %zd arguments", argument_count);
        return false;
    }
    out->op = (tw_op){sizeof out->op,      name,           out->tensors,
                      (size_t)input_count, out->arguments, (size_t)argument_count};
    bool ok = true;
    for (Py_ssize_t i = 0; ok && i < input_count; i++) {
        ok = twpy_to_spec(PyTuple_GetItem(specs, i), &out->tensors[i].spec);
    }
    for (Py_ssize_t i = 0; ok && i < argument_count; i++) {
        ok = read_argument(PyTuple_GetItem(arguments, i), &out->arguments[i], &out->memories[i],
                           &out->chip);
    }
    return ok;
}

static PyObject *output_specs(const tw_op *op) {
    tw_op_outputs outputs = {.size = sizeof outputs};
    tw_error error;
    if (tw_op_output_specs(twpy_context, op, &outputs, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    PyObject *specs = PyTuple_New((Py_ssize_t)outputs.count);
    for (size_t i = 0; i < outputs.count; i++) {
        PyObject *spec = specs ? twpy_from_spec(tw_spec_retain(outputs.specs[i])) : NULL;
        tw_spec_free(outputs.specs[i]);
        if (!spec || PyTuple_SetItem(specs, (Py_ssize_t)i, spec) != 0) {
            Py_CLEAR(specs);
        }
    }
    return specs ? Py_BuildValue("iN", (int)outputs.effect, specs) : NULL;
}

static PyObject *op_output_specs(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    PyObject *specs;
    PyObject *arguments;
    if (!PyArg_ParseTuple(args, "sO!O!", &name, &PyTuple_Type, &specs, &PyTuple_Type, &arguments)) {
        return NULL;
    }
    call given;
    PyObject *result = read_call(name, specs, arguments, &given) ? output_specs(&given.op) : NULL;
    PyMem_Free(given.tensors);
    return result;
}

static bool run_on_views(const call *given, size_t output_count, const Py_buffer *views) {
    const size_t input_count = given->op.input_count;
    uint64_t written = 0;
    for (size_t i = 0; i < input_count + output_count; i++) {
        if (i >= input_count && views[i].readonly) {
            PyErr_SetString(twpy_error, "the tensor to write to is read-only");
            return false;
        }
        given->tensors[i].data = views[i].buf;
        given->tensors[i].bytes = (uint64_t)views[i].len;
        written += i >= input_count ? given->tensors[i].bytes : 0;
    }
    tw_error error;
    PyThreadState *thread = twpy_release_gil(written);
    const tw_status status =
        tw_op_run(twpy_context, &given->op, &given->tensors[input_count], output_count, &error);
    twpy_restore_gil(thread);
    return status == TW_OK || twpy_raise(&error);
}

static bool run_on_buffers(const call *given, size_t output_count, PyObject *buffers) {
    const size_t count = given->op.input_count + output_count;
    Py_buffer *views = PyMem_Calloc(count, sizeof *views);
    if (!views) {
        PyErr_NoMemory();
        return false;
    }
    size_t held = 0;
    for (; held < count; held++) {
        PyObject *buffer = PyTuple_GetItem(buffers, (Py_ssize_t)held);
        if (!buffer || PyObject_GetBuffer(buffer, &views[held], PyBUF_SIMPLE) != 0) {
            break;
        }
    }
    const bool ok = held == count && run_on_views(given, output_count, views);
    while (held > 0) {
        PyBuffer_Release(&views[--held]);
    }
    PyMem_Free(views);
    return ok;
}

static PyObject *op_run(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    PyObject *specs;
    PyObject *arguments;
    PyObject *outputs;
    PyObject *buffers;
    if (!PyArg_ParseTuple(args, "sO!O!O!O!", &name, &PyTuple_Type, &specs, &PyTuple_Type,
                          &arguments, &PyTuple_Type, &outputs, &PyTuple_Type, &buffers)) {
        return NULL;
    }
    const Py_ssize_t output_count = PyTuple_Size(outputs);
    if (output_count > TW_MAX_OP_OUTPUTS) {
        return PyErr_Format(twpy_error, "no operation has %zd outputs", output_count);
    }
    call given;
    bool ok = read_call(name, specs, arguments, &given);
    for (Py_ssize_t i = 0; ok && i < output_count; i++) {
        ok = twpy_to_spec(PyTuple_GetItem(outputs, i),
                          &given.tensors[given.op.input_count + (size_t)i].spec);
    }
    ok = ok && run_on_buffers(&given, (size_t)output_count, buffers);
    PyMem_Free(given.tensors);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *device_typecasts(PyObject *Py_UNUSED(module), PyObject *args) {
    unsigned architecture;
    unsigned from;
    unsigned to;
    if (!PyArg_ParseTuple(args, "III", &architecture, &from, &to)) {
        return NULL;
    }
    return PyBool_FromLong(tw_check_device_typecast((tw_architecture)architecture, (tw_dtype)from,
                                                    (tw_dtype)to, NULL) == TW_OK);
}

static PyObject *split_json(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    tw_chip chip;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_to_spec, &spec, twpy_to_chip, &chip)) {
        return NULL;
    }
    tw_text *text = NULL;
    tw_error error;
    const tw_status status =
        tw_split_report(twpy_context, spec, &chip, TW_FORMAT_JSON, &text, &error);
    return twpy_from_text(status, text, &error);
}

PyMethodDef twpy_operation_functions[] = {
    {"op_output_specs", op_output_specs, METH_VARARGS, NULL},
    {"op_run", op_run, METH_VARARGS, NULL},
    {"device_typecasts", device_typecasts, METH_VARARGS, NULL},
    {"split_json", split_json, METH_VARARGS, NULL},
    {0},
};
