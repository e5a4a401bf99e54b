/* _core.Array, a view of someone else's strided array. A dense one is also a buffer of bytes. */
#include "binding.h"

int twpy_to_array(PyObject *object, void *array_pointer) {
    if (Py_TYPE(object) != twpy_array_type) {
        PyErr_Format(PyExc_TypeError, "expected an array, not %R", Py_TYPE(object));
        return 0;
    }
    *(twpy_array **)array_pointer = (twpy_array *)object;
    return 1;
}

/* The caller names the dtype, since the buffer protocol has no format for bfloat16. */
static bool read_buffer(PyObject *exporter, tw_dtype dtype, twpy_array *self) {
    Py_buffer *view = &self->view;
    if (PyObject_GetBuffer(exporter, view, PyBUF_STRIDES) != 0 ||
        !twpy_set_rank(&self->array.shape, view->ndim)) {
        return false;
    }
    for (int i = 0; i < view->ndim; i++) {
        self->array.shape.dims[i] = (uint64_t)view->shape[i];
        self->strides[i] = view->strides[i];
    }
    self->array.dtype = dtype;
    self->start = view->buf;
    self->read_only = view->readonly;
    return true;
}

/* Widens `start`, the first element, to the range of bytes that holds them all. The engine checks
 * the strides against that range again, in arithmetic that cannot wrap. */
static bool find_extent(twpy_array *self) {
    const tw_shape *shape = &self->array.shape;
    uint64_t before = 0;
    uint64_t after = tw_dtype_bytes(self->array.dtype);
    for (uint32_t i = 0; i < shape->rank; i++) {
        if (shape->dims[i] == 0) {
            return true;
        }
        const uint64_t reach = (uint64_t)self->strides[i] * (shape->dims[i] - 1);
        if (self->strides[i] < 0) {
            before -= reach;
        } else {
            after += reach;
        }
    }
    if (!self->start) {
        PyErr_SetString(twpy_error, "the array has a shape but no data");
        return false;
    }
    self->start -= before;
    self->array.offset = before;
    self->bytes = before + after;
    return true;
}

static PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords)) {
    PyObject *source;
    tw_dtype dtype = TW_UINT8;
    if (!PyArg_ParseTuple(args, "O|I", &source, &dtype)) {
        return NULL;
    }
    twpy_array *self = (twpy_array *)PyType_GenericAlloc(type, 0);
    if (!self) {
        return NULL;
    }
    self->array.size = sizeof self->array;
    self->array.strides = self->strides;
    const bool ok = PyCapsule_CheckExact(source) ? twpy_read_dlpack(source, self)
                                                 : read_buffer(source, dtype, self);
    if (!ok || !find_extent(self)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void array_dealloc(PyObject *object) {
    twpy_array *self = (twpy_array *)object;
    PyBuffer_Release(&self->view);
    Py_XDECREF(self->capsule);
    twpy_free_object(object);
}

static bool is_dense(const twpy_array *self) {
    const tw_shape *shape = &self->array.shape;
    uint64_t stride = tw_dtype_bytes(self->array.dtype);
    for (uint32_t i = shape->rank; self->bytes && i-- > 0; stride *= shape->dims[i]) {
        if (shape->dims[i] > 1 && (uint64_t)self->strides[i] != stride) {
            return false;
        }
    }
    return true;
}

static int array_get_buffer(PyObject *object, Py_buffer *view, int flags) {
    const twpy_array *self = (twpy_array *)object;
    if (!is_dense(self)) {
        view->obj = NULL;
        PyErr_SetString(twpy_error, "packed bytes must be contiguous");
        return -1;
    }
    return PyBuffer_FillInfo(view, object, self->start ? self->start : "", (Py_ssize_t)self->bytes,
                             self->read_only, flags);
}

static PyObject *array_shape(PyObject *self, void *Py_UNUSED(closure)) {
    return twpy_from_shape(&((twpy_array *)self)->array.shape);
}

static PyObject *array_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(((twpy_array *)self)->array.dtype);
}

/* Whether every element lies in this range of memory. A DLPack capsule does not say how much memory
 * its producer really holds, so the caller asks the producer. */
static PyObject *array_lies_within(PyObject *object, PyObject *args) {
    const twpy_array *self = (twpy_array *)object;
    unsigned long long address;
    unsigned long long bytes;
    if (!PyArg_ParseTuple(args, "KK", &address, &bytes)) {
        return NULL;
    }
    const uint64_t offset = (uintptr_t)self->start - address;
    return PyBool_FromLong(self->bytes == 0 ||
                           (address && offset <= bytes && self->bytes <= bytes - offset));
}

static PyMethodDef array_methods[] = {
    {"lies_within", array_lies_within, METH_VARARGS, NULL},
    {0},
};

static PyGetSetDef array_properties[] = {
    {.name = "shape", .get = array_shape},
    {.name = "dtype", .get = array_dtype},
    {0},
};

static PyType_Slot array_slots[] = {
    {Py_tp_new, array_new},
    {Py_tp_dealloc, array_dealloc},
    {Py_tp_getset, array_properties},
    {Py_tp_methods, array_methods},
    {Py_bf_getbuffer, array_get_buffer},
    {0},
};

PyType_Spec twpy_array_class = {"tilewright._core.Array", sizeof(twpy_array), 0, Py_TPFLAGS_DEFAULT,
                                array_slots};
