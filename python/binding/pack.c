/* pack.h and dtype.h. */
#include "binding.h"

/* Below this many bytes, handing over the GIL costs more than the work. */
enum { BRIEF_WORK = 16 << 10 };

PyThreadState *twpy_release_gil(uint64_t bytes) {
    return bytes < BRIEF_WORK ? NULL : PyEval_SaveThread();
}

void twpy_restore_gil(PyThreadState *thread) {
    if (thread) {
        PyEval_RestoreThread(thread);
    }
}

static bool check_output(bool read_only, const twpy_array *array, const Py_buffer *packed) {
    const uintptr_t values = (uintptr_t)array->start;
    const uintptr_t bytes = (uintptr_t)packed->buf;
    const bool overlap = values < bytes + (size_t)packed->len && bytes < values + array->bytes;
    if (read_only || overlap) {
        PyErr_SetString(twpy_error, read_only ? "`out` is read-only" : "`out` overlaps the input");
        return false;
    }
    return true;
}

static bool pack_into(const twpy_array *array, const tw_spec *spec, const tw_pack_options *options,
                      void *packed, uint64_t packed_bytes) {
    tw_error error;
    tw_status status;
    if (tw_spec_geometry(spec)->total_bytes < BRIEF_WORK) {
        const tw_plan *plan = twpy_recent_plan(&array->array, spec, options, &error);
        status = plan ? tw_plan_run(twpy_context, plan, array->start, array->bytes, packed,
                                    packed_bytes, &error)
                      : error.status;
    } else {
        PyThreadState *thread = PyEval_SaveThread();
        status = tw_pack(twpy_context, &array->array, array->start, array->bytes, spec, options,
                         packed, packed_bytes, &error);
        PyEval_RestoreThread(thread);
    }
    return status == TW_OK || twpy_raise(&error);
}

static PyObject *pack_fresh(const twpy_array *array, const tw_spec *spec,
                            const tw_pack_options *options) {
    const uint64_t bytes = tw_spec_geometry(spec)->total_bytes;
    void *packed;
    PyObject *buffer = twpy_new_buffer(bytes, &packed);
    if (buffer && !pack_into(array, spec, options, packed, bytes)) {
        Py_CLEAR(buffer);
    }
    return buffer;
}

static PyObject *pack(PyObject *Py_UNUSED(module), PyObject *args) {
    const twpy_array *array;
    const tw_spec *spec;
    tw_pack_options options = {.size = sizeof options};
    PyObject *via_bfloat16;
    PyObject *out = NULL;
    if (!PyArg_ParseTuple(args, "O&O&dIOO&|O", twpy_to_array, &array, twpy_to_spec, &spec,
                          &options.pad_value, &options.rounding, &via_bfloat16, twpy_to_threads,
                          &options.threads, &out)) {
        return NULL;
    }
    if (via_bfloat16 == Py_None) {
        options.via_bfloat16 = tw_ttnn_via_bfloat16(array->array.dtype, spec);
    } else if (!twpy_to_bool(via_bfloat16, &options.via_bfloat16)) {
        return NULL;
    }
    if (!out) {
        return pack_fresh(array, spec, &options);
    }
    Py_buffer packed;
    if (PyObject_GetBuffer(out, &packed, PyBUF_SIMPLE) != 0) {
        return NULL;
    }
    const bool ok = check_output(packed.readonly, array, &packed) &&
                    pack_into(array, spec, &options, packed.buf, (uint64_t)packed.len);
    PyBuffer_Release(&packed);
    return ok ? Py_NewRef(out) : NULL;
}

static bool unpack_into(const Py_buffer *packed, const tw_spec *spec,
                        const tw_pack_options *options, const twpy_array *array) {
    tw_error error;
    PyThreadState *thread = twpy_release_gil((uint64_t)packed->len);
    const tw_status status = tw_unpack(twpy_context, spec, packed->buf, (uint64_t)packed->len,
                                       &array->array, options, array->start, array->bytes, &error);
    twpy_restore_gil(thread);
    return status == TW_OK || twpy_raise(&error);
}

static PyObject *unpack(PyObject *Py_UNUSED(module), PyObject *args) {
    Py_buffer packed;
    const tw_spec *spec;
    const twpy_array *array;
    tw_pack_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "y*O&O&|O&", &packed, twpy_to_spec, &spec, twpy_to_array, &array,
                          twpy_to_threads, &options.threads)) {
        return NULL;
    }
    const bool ok = check_output(array->read_only, array, &packed) &&
                    unpack_into(&packed, spec, &options, array);
    PyBuffer_Release(&packed);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *dtype_from_name(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name)) {
        return NULL;
    }
    tw_dtype dtype;
    tw_error error;
    return tw_dtype_from_name(name, &dtype, &error) == TW_OK ? PyLong_FromLong(dtype)
                                                             : twpy_raise(&error);
}

static PyObject *dtype_traits(PyObject *Py_UNUSED(module), PyObject *args) {
    tw_dtype dtype;
    return PyArg_ParseTuple(args, "I", &dtype)
               ? Py_BuildValue("II", tw_dtype_bytes(dtype), tw_dtype_nearest(dtype))
               : NULL;
}

PyMethodDef twpy_pack_functions[] = {
    {"pack", pack, METH_VARARGS, NULL},
    {"unpack", unpack, METH_VARARGS, NULL},
    {"dtype_from_name", dtype_from_name, METH_VARARGS, NULL},
    {"dtype_traits", dtype_traits, METH_VARARGS, NULL},
    {0},
};
