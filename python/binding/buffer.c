/* _core.Buffer, the memory of a fresh output.
 *
 * Touching new pages costs several times as much as filling them. So large buffers ask for huge
 * pages, and a few are kept when they are freed, for the next output of about their size. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, MAX_SPARES = 4, MAX_SPARE_BYTES = 256 << 20 };

typedef struct mapping {
    char *data;
    size_t bytes;
} mapping;

typedef struct buffer_object {
    PyObject ob_base;
    void *data;
    Py_ssize_t bytes;
    char *block;         /* The data lies within this from malloc, */
    size_t mapped_bytes; /* or else starts a mapping. */
} buffer_object;

/* Oldest first. The GIL guards them. */
static mapping spares[MAX_SPARES];
static size_t spare_count, spare_bytes;

static mapping take_spare(size_t index) {
    const mapping spare = spares[index];
    spare_count--;
    spare_bytes -= spare.bytes;
    memmove(&spares[index], &spares[index + 1], (spare_count - index) * sizeof spare);
    return spare;
}

static mapping map_huge_pages(size_t bytes) {
    char *area =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) {
        return (mapping){0};
    }
    const size_t lead = -(uintptr_t)area % HUGE_PAGE;
    if (lead) {
        munmap(area, lead);
    }
    munmap(area + lead + bytes, HUGE_PAGE - lead);
#ifdef MADV_HUGEPAGE
    madvise(area + lead, bytes, MADV_HUGEPAGE);
#endif
    return (mapping){area + lead, bytes};
}

static mapping acquire(size_t wanted) {
    /* Whole huge pages, unless the last would be mostly waste. 64 KiB suits any page size. */
    const size_t unit = wanted < 8 * HUGE_PAGE ? 64 << 10 : HUGE_PAGE;
    const size_t bytes = (wanted + unit - 1) / unit * unit;
    for (size_t i = spare_count; i-- > 0;) {
        if (spares[i].bytes >= bytes && spares[i].bytes - bytes <= bytes / 8) {
            return take_spare(i);
        }
    }
    return map_huge_pages(bytes);
}

static void release(mapping freed) {
    if (freed.bytes > MAX_SPARE_BYTES) {
        munmap(freed.data, freed.bytes);
        return;
    }
    while (spare_count == MAX_SPARES || spare_bytes + freed.bytes > MAX_SPARE_BYTES) {
        const mapping oldest = take_spare(0);
        munmap(oldest.data, oldest.bytes);
    }
    spares[spare_count++] = freed;
    spare_bytes += freed.bytes;
}

static bool allocate(buffer_object *self, size_t bytes) {
    self->bytes = (Py_ssize_t)bytes;
    if (bytes < HUGE_PAGE) {
        /* posix_memalign misses malloc's fast paths. */
        self->block = malloc(bytes + CACHE_LINE);
        self->data = self->block ? self->block + -(uintptr_t)self->block % CACHE_LINE : NULL;
        return self->block;
    }
    const mapping memory = acquire(bytes);
    self->data = memory.data;
    self->mapped_bytes = memory.bytes;
    return memory.data;
}

PyObject *twpy_new_buffer(uint64_t bytes, void **data) {
    buffer_object *self = (buffer_object *)PyType_GenericAlloc(twpy_buffer_type, 0);
    if (!self || bytes > PY_SSIZE_T_MAX || !allocate(self, (size_t)bytes)) {
        Py_XDECREF((PyObject *)self);
        return PyErr_Format(PyExc_MemoryError, "cannot allocate an output of %llu bytes",
                            (unsigned long long)bytes);
    }
    *data = self->data;
    return (PyObject *)self;
}

static PyObject *buffer_new(PyTypeObject *Py_UNUSED(type), PyObject *args,
                            PyObject *Py_UNUSED(keywords)) {
    uint64_t bytes;
    void *data;
    return PyArg_ParseTuple(args, "O&", twpy_to_u64, &bytes) ? twpy_new_buffer(bytes, &data) : NULL;
}

static void buffer_dealloc(PyObject *object) {
    const buffer_object *self = (buffer_object *)object;
    if (self->mapped_bytes) {
        release((mapping){self->data, self->mapped_bytes});
    } else {
        free(self->block);
    }
    twpy_free_object(object);
}

static int buffer_get_buffer(PyObject *object, Py_buffer *view, int flags) {
    const buffer_object *self = (buffer_object *)object;
    return PyBuffer_FillInfo(view, object, self->data, self->bytes, false, flags);
}

static PyType_Slot buffer_slots[] = {
    {Py_tp_new, buffer_new},
    {Py_tp_dealloc, buffer_dealloc},
    {Py_bf_getbuffer, buffer_get_buffer},
    {0},
};

PyType_Spec twpy_buffer_class = {"tilewright._core.Buffer", sizeof(buffer_object), 0,
                                 Py_TPFLAGS_DEFAULT, buffer_slots};
