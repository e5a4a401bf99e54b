/* The extension module tilewright._core: the public C API, one file for each topic.
 *
 * It deals in numbers, tuples and buffers, as _core.pyi lists them. The classes that users see are
 * Python. Each twpy_to_* is a converter for PyArg_ParseTuple's "O&", whose result borrows from its
 * argument and needs no release. */
#ifndef TILEWRIGHT_PYTHON_BINDING_H
#define TILEWRIGHT_PYTHON_BINDING_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "tilewright/chip.h"
#include "tilewright/files.h"

/* module.c */

/* Shared by every call, and never freed: a daemon thread may be using it at exit. */
extern tw_context *twpy_context;
/* For "O&": the context for Python's `sync`, which says whether files are flushed. */
int twpy_to_sync_context(PyObject *sync, void *context);
/* The class tilewright.Error. */
extern PyObject *twpy_error;

/* Sets the exception that suits the error, and returns NULL. */
PyObject *twpy_raise(const tw_error *error);
/* The result of a call that made a text: a str, or its exception. Frees the text. */
PyObject *twpy_from_text(tw_status status, tw_text *text, const tw_error *error);
/* For a tp_dealloc, once the object's own resources are gone. */
void twpy_free_object(PyObject *self);

/* values.c */

int twpy_to_bool(PyObject *object, void *boolean);
int twpy_to_u32(PyObject *number, void *uint32);
int twpy_to_u64(PyObject *number, void *uint64);
int twpy_to_threads(PyObject *number_or_none, void *uint32);
int twpy_to_shape(PyObject *sequence, void *shape);
int twpy_to_size2d(PyObject *pair, void *size2d);
int twpy_to_tile(PyObject *fields, void *tile);
int twpy_to_chip(PyObject *name, void *chip);
/* NULL gives None. */
PyObject *twpy_from_utf8(const char *text);
PyObject *twpy_from_shape(const tw_shape *shape);
/* Clears the shape to this rank, or raises if that is past the limit. */
bool twpy_set_rank(tw_shape *shape, Py_ssize_t rank);

/* spec.c */

/* A tensor layout, with room for what it points to. */
typedef struct twpy_layout {
    tw_tensor_layout layout;
    tw_memory_config memory;
    tw_mesh mesh;
} twpy_layout;

int twpy_to_memory_config(PyObject *fields, void *memory_config);
int twpy_to_layout(PyObject *fields, void *layout);
int twpy_to_spec(PyObject *handle, void *spec_pointer);
/* Takes over the reference to the spec, even on failure. */
PyObject *twpy_from_spec(tw_spec *spec);

/* array.c */

/* Someone else's strided array, which stays alive and in place as long as this object. */
typedef struct twpy_array {
    PyObject ob_base;
    tw_array array;
    int64_t strides[TW_MAX_RANK];
    char *start; /* The lowest address of any element. */
    uint64_t bytes;
    bool read_only;
    Py_buffer view;    /* The owner is either this, */
    PyObject *capsule; /* or a DLPack capsule. */
} twpy_array;

int twpy_to_array(PyObject *object, void *array_pointer);

/* dlpack.c */

/* Fills in the array's dtype, shape and strides, and points `start` at its first element. */
bool twpy_read_dlpack(PyObject *capsule, twpy_array *array);

/* buffer.c */

/* A _core.Buffer of uninitialised memory, aligned to at least 64 bytes. */
PyObject *twpy_new_buffer(uint64_t bytes, void **data);

/* pack.c */

/* Lets other threads run during work on this many bytes, unless they are very few. */
PyThreadState *twpy_release_gil(uint64_t bytes);
void twpy_restore_gil(PyThreadState *thread);

/* recent_plans.c */

/* A plan that lives until the next call of this function, or NULL with the error filled. */
const tw_plan *twpy_recent_plan(const tw_array *array, const tw_spec *spec,
                                const tw_pack_options *options, tw_error *error);

/* progress.c */

typedef struct twpy_job {
    tw_progress progress; /* These two are for the library's call. */
    tw_error error;
    PyObject *callback;
    PyThreadState *thread;
    double next_report;
    bool raised; /* The callback or a signal's handler has set an exception. */
} twpy_job;

/* Releases the GIL. `callback`, which may be None, gets the bytes done and their total. */
void twpy_start_job(twpy_job *job, PyObject *callback);
/* Takes the GIL back. False, with an exception set, if the job failed or was stopped. */
bool twpy_finish_job(twpy_job *job, tw_status status);

/* weights.c */

int twpy_to_model(PyObject *capsule, void *model_pointer);

/* What each file adds to the module. */
extern PyType_Spec twpy_array_class, twpy_buffer_class, twpy_spec_class;
extern PyTypeObject *twpy_array_type, *twpy_buffer_type, *twpy_spec_type;
extern PyMethodDef twpy_cache_functions[];
extern PyMethodDef twpy_explain_functions[];
extern PyMethodDef twpy_file_functions[];
extern PyMethodDef twpy_mlir_functions[];
extern PyMethodDef twpy_operation_functions[];
extern PyMethodDef twpy_pack_functions[];
extern PyMethodDef twpy_placement_functions[];
extern PyMethodDef twpy_recorder_functions[];
extern PyMethodDef twpy_spec_json_functions[];
extern PyMethodDef twpy_weight_functions[];

#endif
