/* mlir.h. A type crosses as a capsule. */
#include "binding.h"

#include "tilewright/mlir.h"

static const char capsule_name[] = "tilewright.mlir_type";

static void free_type(PyObject *capsule) {
    tw_mlir_type_free(PyCapsule_GetPointer(capsule, capsule_name));
}

static PyObject *from_type(tw_mlir_type *type) {
    PyObject *capsule = PyCapsule_New(type, capsule_name, free_type);
    if (!capsule) {
        tw_mlir_type_free(type);
    }
    return capsule;
}

static int to_type(PyObject *capsule, void *type_pointer) {
    const tw_mlir_type *type = PyCapsule_GetPointer(capsule, capsule_name);
    *(const tw_mlir_type **)type_pointer = type;
    return type != NULL;
}

static PyObject *mlir_parse(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t length;
    if (!PyArg_ParseTuple(args, "s#", &text, &length)) {
        return NULL;
    }
    tw_mlir_type *type;
    tw_error error;
    return tw_mlir_parse(twpy_context, text, (size_t)length, &type, &error) == TW_OK
               ? from_type(type)
               : twpy_raise(&error);
}

/* Sets a key, and takes over the reference to its value. */
static bool put(PyObject *dict, const char *key, PyObject *value) {
    const bool ok = value && PyDict_SetItemString(dict, key, value) == 0;
    Py_XDECREF(value);
    return ok;
}

static PyObject *mlir_query(PyObject *Py_UNUSED(module), PyObject *capsule) {
    const tw_mlir_type *type;
    PyObject *out = to_type(capsule, &type) ? PyDict_New() : NULL;
    if (!out) {
        return NULL;
    }
    const tw_mlir_info *info = tw_mlir_query(type);
    const tw_tile tile = info->tile;
    const char *cores = info->cores ? (const char *)info->cores : "";
    const Py_ssize_t core_bytes = (Py_ssize_t)(info->core_range_count * sizeof *info->cores);
    const bool ok =
        put(out, "text", twpy_from_utf8(info->text)) &&
        put(out, "generations",
            Py_BuildValue("II", info->first_generation, info->last_generation)) &&
        put(out, "shape", info->has_shape ? twpy_from_shape(&info->shape) : Py_NewRef(Py_None)) &&
        put(out, "dtype", twpy_from_utf8(info->dtype)) &&
        put(out, "element_type", twpy_from_utf8(info->element_type)) &&
        put(out, "scalar_element_type", twpy_from_utf8(info->scalar_element_type)) &&
        put(out, "element_bytes", PyLong_FromUnsignedLongLong(info->element_bytes)) &&
        put(out, "layout", PyLong_FromLong(info->layout)) &&
        put(out, "tile_shape", Py_BuildValue("II", tile.height, tile.width)) &&
        put(out, "buffer", twpy_from_utf8(info->buffer)) &&
        put(out, "memory_layout", twpy_from_utf8(info->memory_layout)) &&
        put(out, "in_l1", PyBool_FromLong(info->in_l1)) &&
        put(out, "on_device", PyBool_FromLong(info->on_device)) &&
        put(out, "sharded", PyBool_FromLong(info->sharded)) &&
        put(out, "ignore_physical_layout", PyBool_FromLong(info->ignore_physical_layout)) &&
        put(out, "mesh", twpy_from_utf8(info->mesh)) &&
        put(out, "map", twpy_from_utf8(info->map)) &&
        put(out, "grid", twpy_from_shape(&info->grid)) &&
        put(out, "cores", PyBytes_FromStringAndSize(cores, core_bytes)) &&
        put(out, "shard_shape", twpy_from_shape(&info->shard_shape)) &&
        put(out, "scalar_shard_shape", twpy_from_shape(&info->scalar_shard_shape)) &&
        put(out, "shard_bytes", PyLong_FromUnsignedLongLong(info->shard_bytes)) &&
        put(out, "tiled_shape", twpy_from_shape(&info->tiled_shape)) &&
        put(out, "strides", twpy_from_shape(&info->strides));
    if (!ok) {
        Py_CLEAR(out);
    }
    return out;
}

/* Options, with room for what they point to. */
typedef struct mlir_options {
    tw_mlir_options options;
    tw_chip chip;
} mlir_options;

static int to_options(PyObject *fields, void *out) {
    mlir_options *all = out;
    all->options = (tw_mlir_options){.size = sizeof all->options};
    PyObject *chip;
    if (!PyArg_ParseTuple(fields, "OO&", &chip, twpy_to_u32, &all->options.generation)) {
        return 0;
    }
    all->options.chip = chip == Py_None ? NULL : &all->chip;
    return !all->options.chip || twpy_to_chip(chip, &all->chip);
}

typedef tw_status describer(tw_context *, const tw_mlir_type *, const tw_mlir_options *, tw_text **,
                            tw_error *);

static PyObject *describe(describer *function, PyObject *args) {
    const tw_mlir_type *type;
    mlir_options all;
    if (!PyArg_ParseTuple(args, "O&O&", to_type, &type, to_options, &all)) {
        return NULL;
    }
    tw_text *text = NULL;
    tw_error error;
    const tw_status status = function(twpy_context, type, &all.options, &text, &error);
    return twpy_from_text(status, text, &error);
}

static PyObject *mlir_print(PyObject *Py_UNUSED(module), PyObject *args) {
    return describe(tw_mlir_print, args);
}

static PyObject *mlir_check(PyObject *Py_UNUSED(module), PyObject *args) {
    return describe(tw_mlir_check, args);
}

/* Overwrites the fields of the request that the keywords name. */
static bool apply_changes(PyObject *keywords, tw_mlir_request *request) {
    static char *names[] = {"shape",         "dtype", "layout", "tile",     "buffer",
                            "memory_layout", "grid",  "cores",  "collapse", NULL};
    Py_ssize_t core_bytes = (Py_ssize_t)(request->core_range_count * sizeof *request->cores);
    Py_ssize_t collapse_bytes = (Py_ssize_t)(request->collapse_count * sizeof *request->collapse);
    PyObject *none = PyTuple_New(0);
    const bool ok =
        none && PyArg_ParseTupleAndKeywords(
                    none, keywords, "|O&sIO&IIO&y#y#", names, twpy_to_shape, &request->shape,
                    &request->dtype, &request->layout, twpy_to_tile, &request->tile,
                    &request->buffer, &request->memory_layout, twpy_to_shape, &request->grid,
                    &request->cores, &core_bytes, &request->collapse, &collapse_bytes);
    Py_XDECREF(none);
    request->core_range_count = (size_t)core_bytes / sizeof *request->cores;
    request->collapse_count = (size_t)collapse_bytes / sizeof *request->collapse;
    return ok;
}

static PyObject *mlir_build(PyObject *Py_UNUSED(module), PyObject *args) {
    PyObject *changes;
    tw_chip chip;
    const tw_mlir_type *original = NULL;
    if (!PyArg_ParseTuple(args, "O!O&|O&", &PyDict_Type, &changes, twpy_to_chip, &chip, to_type,
                          &original)) {
        return NULL;
    }
    tw_mlir_request request = {.size = sizeof request};
    tw_error error;
    if (original && tw_mlir_request_from_type(original, &request, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    if (!apply_changes(changes, &request)) {
        return NULL;
    }
    tw_mlir_type *type;
    return tw_mlir_build(twpy_context, &request, &chip, &type, &error) == TW_OK
               ? from_type(type)
               : twpy_raise(&error);
}

static PyObject *with_losses(PyObject *result, tw_text *losses) {
    if (!result) {
        tw_text_free(losses);
        return NULL;
    }
    return Py_BuildValue("NN", result, twpy_from_text(TW_OK, losses, NULL));
}

static PyObject *mlir_to_spec(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_mlir_type *type;
    tw_chip chip;
    if (!PyArg_ParseTuple(args, "O&O&", to_type, &type, twpy_to_chip, &chip)) {
        return NULL;
    }
    tw_spec *spec;
    tw_text *losses;
    tw_error error;
    return tw_mlir_to_spec(twpy_context, type, &chip, &spec, &losses, &error) == TW_OK
               ? with_losses(twpy_from_spec(spec), losses)
               : twpy_raise(&error);
}

static PyObject *mlir_from_spec(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    tw_chip chip;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_to_spec, &spec, twpy_to_chip, &chip)) {
        return NULL;
    }
    tw_mlir_type *type;
    tw_text *losses;
    tw_error error;
    return tw_mlir_from_spec(twpy_context, spec, &chip, &type, &losses, &error) == TW_OK
               ? with_losses(from_type(type), losses)
               : twpy_raise(&error);
}

static PyObject *report_of(const tw_mlir_dump *dump, tw_mlir_report_format format) {
    tw_text *report = NULL;
    tw_error error;
    const tw_status status = tw_mlir_dump_report(twpy_context, dump, format, &report, &error);
    return twpy_from_text(status, report, &error);
}

static PyObject *mlir_dump(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t length;
    const char *name;
    mlir_options all;
    if (!PyArg_ParseTuple(args, "y#yO&", &text, &length, &name, to_options, &all)) {
        return NULL;
    }
    tw_mlir_dump *dump = NULL;
    twpy_job job;
    twpy_start_job(&job, Py_None);
    if (!twpy_finish_job(&job, tw_mlir_dump_parse(twpy_context, text, (size_t)length, name,
                                                  &all.options, &dump, &job.error))) {
        return NULL;
    }
    PyObject *lines = report_of(dump, TW_MLIR_REPORT_TEXT);
    PyObject *result = lines ? Py_BuildValue("NNN", lines, report_of(dump, TW_MLIR_REPORT_JSON),
                                             PyBool_FromLong(!tw_mlir_dump_finding_count(dump)))
                             : NULL;
    tw_mlir_dump_free(dump);
    return result;
}

PyMethodDef twpy_mlir_functions[] = {
    {"mlir_parse", mlir_parse, METH_VARARGS, NULL},
    {"mlir_query", mlir_query, METH_O, NULL},
    {"mlir_print", mlir_print, METH_VARARGS, NULL},
    {"mlir_check", mlir_check, METH_VARARGS, NULL},
    {"mlir_build", mlir_build, METH_VARARGS, NULL},
    {"mlir_to_spec", mlir_to_spec, METH_VARARGS, NULL},
    {"mlir_from_spec", mlir_from_spec, METH_VARARGS, NULL},
    {"mlir_dump", mlir_dump, METH_VARARGS, NULL},
    {0},
};
