/* placement.h. */
#include "binding.h"

#include "tilewright/placement.h"

static PyObject *locate(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    tw_chip chip;
    tw_shape index;
    if (!PyArg_ParseTuple(args, "O&O&O&", twpy_to_spec, &spec, twpy_to_chip, &chip, twpy_to_shape,
                          &index)) {
        return NULL;
    }
    tw_location at = {.size = sizeof at};
    tw_error error;
    if (tw_locate(spec, &chip, &index, &at, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    return Py_BuildValue("(II)(KKKIKKKKKKK)", at.core.x, at.core.y, at.device, at.bank, at.offset,
                         at.bit, at.shard, at.slot, at.page, at.page_offset, at.exponent_offset,
                         at.piece, at.packed_offset);
}

static PyObject *element_at(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    tw_chip chip;
    tw_location at = {.size = sizeof at};
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&O&", twpy_to_spec, &spec, twpy_to_chip, &chip,
                          twpy_to_u64, &at.device, twpy_to_u64, &at.bank, twpy_to_u64, &at.offset,
                          twpy_to_u32, &at.bit)) {
        return NULL;
    }
    tw_shape index;
    tw_error error;
    switch (tw_element_at(spec, &chip, &at, &index, &error)) {
    case TW_OK: return twpy_from_shape(&index);
    case TW_ERROR_NOT_FOUND: return PyErr_Format(PyExc_LookupError, "%s", error.message);
    default: return twpy_raise(&error);
    }
}

typedef struct bank_request {
    const tw_spec *spec;
    tw_chip chip;
    uint64_t device, bank;
} bank_request;

static int to_bank_request(PyObject *fields, void *out) {
    bank_request *request = out;
    return PyArg_ParseTuple(fields, "O&O&O&O&", twpy_to_spec, &request->spec, twpy_to_chip,
                            &request->chip, twpy_to_u64, &request->device, twpy_to_u64,
                            &request->bank);
}

static PyObject *gather(const bank_request *from, const Py_buffer *packed) {
    tw_footprint footprint = {.size = sizeof footprint};
    tw_error error;
    if (tw_spec_footprint(from->spec, &from->chip, &footprint, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    void *image;
    PyObject *buffer = twpy_new_buffer(footprint.bank_bytes, &image);
    if (!buffer) {
        return NULL;
    }
    PyThreadState *thread = twpy_release_gil(footprint.bank_bytes);
    const tw_status status =
        tw_bank_gather(from->spec, &from->chip, from->device, from->bank, packed->buf,
                       (uint64_t)packed->len, image, footprint.bank_bytes, &error);
    twpy_restore_gil(thread);
    if (status != TW_OK) {
        Py_DECREF(buffer);
        return twpy_raise(&error);
    }
    return buffer;
}

static PyObject *bank_gather(PyObject *Py_UNUSED(module), PyObject *args) {
    bank_request from;
    Py_buffer packed;
    if (!PyArg_ParseTuple(args, "O&y*", to_bank_request, &from, &packed)) {
        return NULL;
    }
    PyObject *image = gather(&from, &packed);
    PyBuffer_Release(&packed);
    return image;
}

static PyObject *bank_scatter(PyObject *Py_UNUSED(module), PyObject *args) {
    bank_request to;
    Py_buffer image;
    Py_buffer packed;
    if (!PyArg_ParseTuple(args, "O&y*w*", to_bank_request, &to, &image, &packed)) {
        return NULL;
    }
    tw_error error;
    PyThreadState *thread = twpy_release_gil((uint64_t)image.len);
    const tw_status status =
        tw_bank_scatter(to.spec, &to.chip, to.device, to.bank, image.buf, (uint64_t)image.len,
                        packed.buf, (uint64_t)packed.len, &error);
    twpy_restore_gil(thread);
    PyBuffer_Release(&image);
    PyBuffer_Release(&packed);
    return status == TW_OK ? Py_NewRef(Py_None) : twpy_raise(&error);
}

PyMethodDef twpy_placement_functions[] = {
    {"locate", locate, METH_VARARGS, NULL},
    {"element_at", element_at, METH_VARARGS, NULL},
    {"bank_gather", bank_gather, METH_VARARGS, NULL},
    {"bank_scatter", bank_scatter, METH_VARARGS, NULL},
    {0},
};
