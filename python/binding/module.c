/* The module itself: its context, its exceptions and its list of parts. */
#include "binding.h"

tw_context *twpy_context;
static tw_context *no_sync_context;
PyTypeObject *twpy_array_type, *twpy_buffer_type, *twpy_spec_type;
PyObject *twpy_error;
static PyObject *unsupported_error;

int twpy_to_sync_context(PyObject *sync, void *context) {
    bool syncs;
    if (!twpy_to_bool(sync, &syncs)) {
        return 0;
    }
    *(tw_context **)context = syncs ? twpy_context : no_sync_context;
    return 1;
}

static PyObject *exception_for(tw_status status) {
    switch (status) {
    case TW_ERROR_IO: return PyExc_OSError;
    case TW_ERROR_NOT_FOUND: return PyExc_FileNotFoundError;
    case TW_ERROR_MEMORY: return PyExc_MemoryError;
    case TW_ERROR_UNSUPPORTED: return unsupported_error;
    default: return twpy_error;
    }
}

PyObject *twpy_raise(const tw_error *error) {
    return PyErr_Format(exception_for(error->status), "%s", error->message);
}

PyObject *twpy_from_text(tw_status status, tw_text *text, const tw_error *error) {
    if (status != TW_OK) {
        return twpy_raise(error);
    }
    PyObject *result = twpy_from_utf8(tw_text_data(text));
    tw_text_free(text);
    return result;
}

void twpy_free_object(PyObject *self) {
    PyObject *type = (PyObject *)Py_TYPE(self);
    PyObject_Free(self);
    Py_DECREF(type);
}

/* TT-NN raises RuntimeError, and Python's own habit is ValueError, so this is both. */
static bool add_exceptions(PyObject *module) {
    PyObject *bases = PyTuple_Pack(2, PyExc_ValueError, PyExc_RuntimeError);
    if (!bases) {
        return false;
    }
    twpy_error = PyErr_NewExceptionWithDoc(
        "tilewright.Error", "An argument breaks a rule, or a file is malformed.", bases, NULL);
    Py_DECREF(bases);
    if (PyModule_AddObjectRef(module, "Error", twpy_error) != 0) {
        return false;
    }
    unsupported_error = PyErr_NewExceptionWithDoc(
        "tilewright.UnsupportedError",
        "The input is well formed, but it is past a limit or uses a feature that Tilewright lacks.",
        twpy_error, NULL);
    return PyModule_AddObjectRef(module, "UnsupportedError", unsupported_error) == 0;
}

static bool add_type(PyObject *module, PyType_Spec *class, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(class);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool add_functions(PyObject *module) {
    PyMethodDef *const tables[] = {
        twpy_cache_functions,
        twpy_explain_functions,
        twpy_file_functions,
        twpy_mlir_functions,
        twpy_operation_functions,
        twpy_pack_functions,
        twpy_placement_functions,
        twpy_spec_json_functions,
        twpy_weight_functions,
        twpy_recorder_functions,
        NULL,
    };
    for (PyMethodDef *const *table = tables; *table; table++) {
        if (PyModule_AddFunctions(module, *table) != 0) {
            return false;
        }
    }
    return true;
}

static bool add_context(PyObject *module) {
    tw_error error;
    const tw_context_options no_sync = {.size = sizeof no_sync, .no_sync = true};
    if (tw_context_create(NULL, &twpy_context, &error) != TW_OK ||
        tw_context_create(&no_sync, &no_sync_context, &error) != TW_OK) {
        twpy_raise(&error);
        return false;
    }
    return PyModule_AddStringConstant(module, "VERSION", tw_version()) == 0;
}

PyMODINIT_FUNC PyInit__core(void) {
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilewright._core",
                                     .m_size = -1};
    PyObject *module = PyModule_Create(&definition);
    if (module && add_exceptions(module) && add_context(module) && add_functions(module) &&
        add_type(module, &twpy_array_class, &twpy_array_type) &&
        add_type(module, &twpy_buffer_class, &twpy_buffer_type) &&
        add_type(module, &twpy_spec_class, &twpy_spec_type)) {
        return module;
    }
    Py_XDECREF(module);
    return NULL;
}
