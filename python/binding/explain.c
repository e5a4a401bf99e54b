/* explain.h. */
#include "binding.h"

#include "tilewright/explain.h"

/* Options, with room for what they point to. */
typedef struct explain_options {
    tw_explain_options options;
    tw_chip chip;
    tw_shape at;
} explain_options;

typedef struct parse_options {
    tw_spec_parse_options options;
    tw_shape shape;
    twpy_layout defaults;
} parse_options;

static int to_explain_options(PyObject *fields, void *out) {
    explain_options *all = out;
    tw_explain_options *options = &all->options;
    *options = (tw_explain_options){.size = sizeof *options, .chip = &all->chip};
    PyObject *at;
    if (!PyArg_ParseTuple(fields, "O&OO&O&", twpy_to_chip, &all->chip, &at, twpy_to_bool,
                          &options->pages, twpy_to_bool, &options->json)) {
        return 0;
    }
    options->at = at == Py_None ? NULL : &all->at;
    return !options->at || twpy_to_shape(at, &all->at);
}

static int to_parse_options(PyObject *fields, void *out) {
    parse_options *all = out;
    tw_spec_parse_options *options = &all->options;
    *options = (tw_spec_parse_options){.size = sizeof *options, .defaults = &all->defaults.layout};
    PyObject *shape;
    if (!PyArg_ParseTuple(fields, "OO&", &shape, twpy_to_layout, &all->defaults)) {
        return 0;
    }
    options->shape = shape == Py_None ? NULL : &all->shape;
    return !options->shape || twpy_to_shape(shape, &all->shape);
}

static PyObject *spec_parse(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t length;
    parse_options parse;
    if (!PyArg_ParseTuple(args, "s#O&", &text, &length, to_parse_options, &parse)) {
        return NULL;
    }
    tw_spec *spec;
    tw_text *notes;
    tw_error error;
    parse.options.notes = &notes;
    if (tw_spec_parse(twpy_context, text, (size_t)length, &parse.options, &spec, NULL, &error) !=
        TW_OK) {
        return twpy_raise(&error);
    }
    const bool raised =
        tw_text_length(notes) > 0 && PyErr_WarnEx(PyExc_UserWarning, tw_text_data(notes), 2) < 0;
    tw_text_free(notes);
    if (raised) {
        tw_spec_free(spec);
        return NULL;
    }
    return twpy_from_spec(spec);
}

static PyObject *explain(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    explain_options all;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_to_spec, &spec, to_explain_options, &all)) {
        return NULL;
    }
    tw_text *report = NULL;
    tw_error error;
    const tw_status status = tw_explain(twpy_context, spec, &all.options, &report, &error);
    return twpy_from_text(status, report, &error);
}

static PyObject *explain_text(PyObject *Py_UNUSED(module), PyObject *args) {
    const char *text;
    Py_ssize_t length;
    explain_options all;
    if (!PyArg_ParseTuple(args, "s#O&", &text, &length, to_explain_options, &all)) {
        return NULL;
    }
    tw_text *report = NULL;
    tw_error error;
    const tw_status status =
        tw_explain_text(twpy_context, text, (size_t)length, NULL, &all.options, &report, &error);
    return twpy_from_text(status, report, &error);
}

static PyObject *draw(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    explain_options all;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_to_spec, &spec, to_explain_options, &all)) {
        return NULL;
    }
    tw_text *svg = NULL;
    tw_error error;
    const tw_status status = tw_draw(twpy_context, spec, TW_FORMAT_SVG, &all.options, &svg, &error);
    return twpy_from_text(status, svg, &error);
}

static PyObject *suggest(PyObject *Py_UNUSED(module), PyObject *args) {
    const tw_spec *spec;
    tw_chip chip;
    tw_suggest_options options = {.size = sizeof options, .chip = &chip};
    if (!PyArg_ParseTuple(args, "O&O&IO&O&O&", twpy_to_spec, &spec, twpy_to_chip, &chip,
                          &options.only, twpy_to_bool, &options.dram, twpy_to_u32, &options.limit,
                          twpy_to_bool, &options.json)) {
        return NULL;
    }
    tw_text *report = NULL;
    tw_error error;
    const tw_status status = tw_suggest(twpy_context, spec, &options, &report, &error);
    return twpy_from_text(status, report, &error);
}

PyMethodDef twpy_explain_functions[] = {
    {"spec_parse", spec_parse, METH_VARARGS, NULL},     {"explain", explain, METH_VARARGS, NULL},
    {"explain_text", explain_text, METH_VARARGS, NULL}, {"draw", draw, METH_VARARGS, NULL},
    {"suggest", suggest, METH_VARARGS, NULL},           {0},
};
