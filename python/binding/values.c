/* Numbers, shapes and chips, between Python and C. */
#include "binding.h"

#include <string.h>

static bool read_in_range(PyObject *object, long long low, long long high, long long *value) {
    int overflow = 0;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (*value == -1 && PyErr_Occurred()) {
        return false;
    }
    if (overflow || *value < low || *value > high) {
        PyErr_Format(twpy_error, "expected an integer from %lld to %lld, not %S", low, high,
                     object);
        return false;
    }
    return true;
}

int twpy_to_bool(PyObject *object, void *boolean) {
    const int truth = PyObject_IsTrue(object);
    *(bool *)boolean = truth > 0;
    return truth >= 0;
}

int twpy_to_u32(PyObject *number, void *uint32) {
    long long value;
    const bool ok = read_in_range(number, 0, UINT32_MAX, &value);
    *(uint32_t *)uint32 = (uint32_t)value;
    return ok;
}

int twpy_to_u64(PyObject *number, void *uint64) {
    long long value;
    const bool ok = read_in_range(number, 0, INT64_MAX, &value);
    *(uint64_t *)uint64 = (uint64_t)value;
    return ok;
}

int twpy_to_threads(PyObject *number_or_none, void *uint32) {
    *(uint32_t *)uint32 = 0;
    return number_or_none == Py_None || twpy_to_u32(number_or_none, uint32);
}

int twpy_to_shape(PyObject *sequence, void *shape) {
    tw_shape *out = shape;
    const Py_ssize_t rank = PySequence_Size(sequence);
    if (rank < 0 || !twpy_set_rank(out, rank)) {
        return 0;
    }
    for (Py_ssize_t i = 0; i < rank; i++) {
        PyObject *dim = PySequence_GetItem(sequence, i);
        const bool ok = dim && twpy_to_u64(dim, &out->dims[i]);
        Py_XDECREF(dim);
        if (!ok) {
            return 0;
        }
    }
    return 1;
}

bool twpy_set_rank(tw_shape *shape, Py_ssize_t rank) {
    if (rank < 0 || rank > TW_MAX_RANK) {
        PyErr_Format(twpy_error, "a shape has rank %zd; the limit is %d", rank, TW_MAX_RANK);
        return false;
    }
    *shape = (tw_shape){.rank = (uint32_t)rank};
    return true;
}

int twpy_to_size2d(PyObject *pair, void *size2d) {
    tw_shape shape;
    if (!twpy_to_shape(pair, &shape)) {
        return 0;
    }
    if (shape.rank != 2) {
        PyErr_Format(twpy_error, "expected a height and a width, not %R", pair);
        return 0;
    }
    *(tw_size2d *)size2d = (tw_size2d){shape.dims[0], shape.dims[1]};
    return 1;
}

int twpy_to_tile(PyObject *fields, void *tile) {
    tw_tile *out = tile;
    return PyArg_ParseTuple(fields, "O&O&O&", twpy_to_u32, &out->height, twpy_to_u32, &out->width,
                            twpy_to_bool, &out->transposed);
}

int twpy_to_chip(PyObject *name, void *chip) {
    const char *text;
    if (!PyArg_Parse(name, "s", &text)) {
        return 0;
    }
    tw_error error;
    *(tw_chip *)chip = (tw_chip){.size = sizeof(tw_chip)};
    if (tw_chip_from_name(text, chip, &error) != TW_OK) {
        twpy_raise(&error);
        return 0;
    }
    return 1;
}

PyObject *twpy_from_utf8(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

PyObject *twpy_from_shape(const tw_shape *shape) {
    PyObject *tuple = PyTuple_New(shape->rank);
    for (uint32_t i = 0; tuple && i < shape->rank; i++) {
        PyObject *dim = PyLong_FromUnsignedLongLong(shape->dims[i]);
        if (!dim || PyTuple_SetItem(tuple, i, dim) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}
