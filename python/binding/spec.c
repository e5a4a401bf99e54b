/* _core.Spec, a handle to a tw_spec. Layouts cross as tuples whose fields follow the C structs,
 * and lists of cores and devices as the bytes of their C arrays. */
#include "binding.h"

typedef struct spec_object {
    PyObject ob_base;
    tw_spec *spec;
} spec_object;

static tw_spec *spec_of(PyObject *self) {
    return ((spec_object *)self)->spec;
}

int twpy_to_spec(PyObject *handle, void *spec_pointer) {
    if (Py_TYPE(handle) != twpy_spec_type) {
        PyErr_Format(PyExc_TypeError, "expected a spec, not %R", Py_TYPE(handle));
        return 0;
    }
    *(const tw_spec **)spec_pointer = spec_of(handle);
    return 1;
}

PyObject *twpy_from_spec(tw_spec *spec) {
    spec_object *self = PyObject_New(spec_object, twpy_spec_type);
    if (!self) {
        tw_spec_free(spec);
        return NULL;
    }
    self->spec = spec;
    return (PyObject *)self;
}

int twpy_to_memory_config(PyObject *fields, void *memory_config) {
    tw_memory_config *memory = memory_config;
    *memory = (tw_memory_config){.size = sizeof *memory};
    Py_ssize_t grid_bytes = 0;
    const int ok = PyArg_ParseTuple(
        fields, "IIy#O&IIO&IO&O&", &memory->layout, &memory->buffer, &memory->grid, &grid_bytes,
        twpy_to_shape, &memory->shard_shape, &memory->orientation, &memory->mode, twpy_to_size2d,
        &memory->physical_shard_shape, &memory->strategy, twpy_to_bool,
        &memory->per_core_allocation, twpy_to_bool, &memory->range_lockstep_allocation);
    memory->grid_count = (size_t)grid_bytes / sizeof *memory->grid;
    return ok;
}

static PyObject *from_memory_config(const tw_memory_config *memory) {
    const tw_size2d physical = memory->physical_shard_shape;
    return Py_BuildValue("IIy#NII(KK)INN", memory->layout, memory->buffer,
                         memory->grid_count ? (const char *)memory->grid : "",
                         (Py_ssize_t)(memory->grid_count * sizeof *memory->grid),
                         twpy_from_shape(&memory->shard_shape), memory->orientation, memory->mode,
                         physical.height, physical.width, memory->strategy,
                         PyBool_FromLong(memory->per_core_allocation),
                         PyBool_FromLong(memory->range_lockstep_allocation));
}

/* Wraps round only for a distribution that tw_spec_create refuses before it reads the devices. */
static uint64_t device_bytes(const tw_mesh *mesh) {
    const tw_shape *grid = mesh->distribution.rank ? &mesh->distribution : &mesh->shape;
    uint64_t bytes = sizeof *mesh->devices;
    for (uint32_t axis = 0; axis < grid->rank; axis++) {
        bytes *= grid->dims[axis];
    }
    return bytes;
}

/* Each axis has the dim that it splits, or None. */
static int to_placements(PyObject *dims, void *placements) {
    const Py_ssize_t count = PyTuple_Size(dims);
    if (count > TW_MAX_MESH_RANK) {
        PyErr_Format(twpy_error, "a mesh has %zd axes; the limit is %d", count, TW_MAX_MESH_RANK);
        return 0;
    }
    for (Py_ssize_t axis = 0; axis < count; axis++) {
        tw_mesh_placement *placement = (tw_mesh_placement *)placements + axis;
        PyObject *dim = PyTuple_GetItem(dims, axis);
        placement->split = dim != Py_None;
        if (placement->split && !PyArg_Parse(dim, "i", &placement->dim)) {
            return 0;
        }
    }
    return count >= 0;
}

static PyObject *from_placements(const tw_mesh *mesh) {
    PyObject *dims = PyTuple_New(mesh->distribution.rank);
    for (uint32_t axis = 0; dims && axis < mesh->distribution.rank; axis++) {
        const tw_mesh_placement placement = mesh->placements[axis];
        PyObject *dim = placement.split ? PyLong_FromLong(placement.dim) : Py_NewRef(Py_None);
        if (!dim || PyTuple_SetItem(dims, axis, dim) != 0) {
            Py_CLEAR(dims);
        }
    }
    return dims;
}

static bool read_mesh(PyObject *fields, tw_mesh *mesh) {
    *mesh = (tw_mesh){.size = sizeof *mesh};
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(fields, "O&O&O&z#", twpy_to_shape, &mesh->shape, twpy_to_shape,
                          &mesh->distribution, to_placements, mesh->placements, &mesh->devices,
                          &bytes)) {
        return false;
    }
    if (mesh->devices && (uint64_t)bytes != device_bytes(mesh)) {
        PyErr_SetString(twpy_error, "a mesh needs one device for each point of its distribution");
        return false;
    }
    return true;
}

static PyObject *from_mesh(const tw_mesh *mesh) {
    if (!mesh) {
        Py_RETURN_NONE;
    }
    return Py_BuildValue("NNNy#", twpy_from_shape(&mesh->shape),
                         twpy_from_shape(&mesh->distribution), from_placements(mesh), mesh->devices,
                         (Py_ssize_t)device_bytes(mesh));
}

int twpy_to_layout(PyObject *fields, void *layout) {
    twpy_layout *out = layout;
    tw_tensor_layout *own = &out->layout;
    *own = (tw_tensor_layout){.size = sizeof *own, .memory = &out->memory};
    PyObject *mesh;
    if (!PyArg_ParseTuple(fields, "IIO&O&O&O", &own->dtype, &own->layout, twpy_to_tile, &own->tile,
                          twpy_to_memory_config, &out->memory, twpy_to_shape, &own->alignment,
                          &mesh)) {
        return 0;
    }
    own->mesh = mesh == Py_None ? NULL : &out->mesh;
    return !own->mesh || read_mesh(mesh, &out->mesh);
}

static PyObject *spec_layout(PyObject *self, void *Py_UNUSED(closure)) {
    const tw_tensor_layout *layout = tw_spec_layout(spec_of(self));
    return Py_BuildValue("II(IIN)NNN", layout->dtype, layout->layout, layout->tile.height,
                         layout->tile.width, PyBool_FromLong(layout->tile.transposed),
                         from_memory_config(layout->memory), twpy_from_shape(&layout->alignment),
                         from_mesh(layout->mesh));
}

static PyObject *spec_other_sharding(PyObject *self, void *Py_UNUSED(closure)) {
    tw_memory_config other = {.size = sizeof other};
    tw_error error;
    return tw_spec_other_sharding(spec_of(self), &other, &error) == TW_OK
               ? from_memory_config(&other)
               : twpy_raise(&error);
}

static PyObject *spec_geometry(PyObject *self, void *Py_UNUSED(closure)) {
    const tw_geometry *geometry = tw_spec_geometry(spec_of(self));
    return Py_BuildValue("NNN(KK)(KK)KKKKK", twpy_from_shape(&geometry->shape),
                         twpy_from_shape(&geometry->padded_shape),
                         twpy_from_shape(&geometry->whole_shape), geometry->physical_shape.height,
                         geometry->physical_shape.width, geometry->page_shape.height,
                         geometry->page_shape.width, geometry->page_bytes, geometry->page_count,
                         geometry->bytes, geometry->piece_count, geometry->total_bytes);
}

static PyObject *spec_new(PyTypeObject *Py_UNUSED(type), PyObject *args,
                          PyObject *Py_UNUSED(keywords)) {
    tw_shape whole_shape;
    twpy_layout layout;
    if (!PyArg_ParseTuple(args, "O&O&", twpy_to_shape, &whole_shape, twpy_to_layout, &layout)) {
        return NULL;
    }
    tw_spec *spec;
    tw_error error;
    if (tw_spec_create_split(twpy_context, &whole_shape, &layout.layout, &spec, &error) != TW_OK) {
        return twpy_raise(&error);
    }
    return twpy_from_spec(spec);
}

static void spec_dealloc(PyObject *self) {
    tw_spec_free(spec_of(self));
    twpy_free_object(self);
}

static PyObject *spec_compare(PyObject *self, PyObject *other, int operation) {
    if (Py_TYPE(other) != twpy_spec_type || (operation != Py_EQ && operation != Py_NE)) {
        Py_RETURN_NOTIMPLEMENTED;
    }
    return PyBool_FromLong(tw_spec_equal(spec_of(self), spec_of(other)) == (operation == Py_EQ));
}

static Py_hash_t spec_hash(PyObject *self) {
    return (Py_hash_t)(tw_spec_hash(spec_of(self)) & PY_SSIZE_T_MAX); /* Never -1, an error. */
}

static PyGetSetDef spec_properties[] = {
    {.name = "layout", .get = spec_layout},
    {.name = "other_sharding", .get = spec_other_sharding},
    {.name = "geometry", .get = spec_geometry},
    {0},
};

static PyType_Slot spec_slots[] = {
    {Py_tp_new, spec_new},   {Py_tp_dealloc, spec_dealloc},   {Py_tp_richcompare, spec_compare},
    {Py_tp_hash, spec_hash}, {Py_tp_getset, spec_properties}, {0},
};

PyType_Spec twpy_spec_class = {"tilewright._core.Spec", sizeof(spec_object), 0, Py_TPFLAGS_DEFAULT,
                               spec_slots};
