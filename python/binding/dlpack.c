/* Reading a DLPack capsule. We hold the capsule rather than consume it, so its own destructor
 * returns the tensor to the producer. */
#include "binding.h"

/* The memory layout of DLPack's DLTensor, which also begins an unversioned managed tensor. */
typedef struct dl_tensor {
    char *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* In elements. NULL: dense rows. */
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct dl_versioned *);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

enum { DL_FLAG_READ_ONLY = 1, DL_FLAG_COPIED = 2 };
enum { DL_CPU = 1, DL_CUDA_HOST = 3, DL_ROCM_HOST = 11 };
enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_BOOL = 6, DL_E4M3FN = 10, DL_E5M2 = 12 };

static bool read_dtype(const dl_tensor *tensor, tw_dtype *dtype) {
    static const struct {
        uint8_t code, bits;
        tw_dtype dtype;
    } known[] = {
        {DL_BFLOAT, 16, TW_BFLOAT16},   {DL_FLOAT, 32, TW_FLOAT32},   {DL_FLOAT, 16, TW_FLOAT16},
        {DL_FLOAT, 64, TW_FLOAT64},     {DL_INT, 8, TW_INT8},         {DL_INT, 16, TW_INT16},
        {DL_INT, 32, TW_INT32},         {DL_INT, 64, TW_INT64},       {DL_UINT, 8, TW_UINT8},
        {DL_UINT, 16, TW_UINT16},       {DL_UINT, 32, TW_UINT32},     {DL_UINT, 64, TW_UINT64},
        {DL_E4M3FN, 8, TW_FLOAT8_E4M3}, {DL_E5M2, 8, TW_FLOAT8_E5M2}, {DL_BOOL, 8, TW_BOOL},
    };
    for (size_t i = 0; tensor->lanes == 1 && i < sizeof known / sizeof known[0]; i++) {
        if (known[i].code == tensor->code && known[i].bits == tensor->bits) {
            *dtype = known[i].dtype;
            return true;
        }
    }
    PyErr_Format(PyExc_TypeError,
                 "cannot read elements of DLPack type %d with %d bits; convert them to a real "
                 "floating or integer dtype",
                 tensor->code, tensor->bits * tensor->lanes);
    return false;
}

static const dl_tensor *open_capsule(PyObject *capsule, bool *read_only) {
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        return PyCapsule_GetPointer(capsule, "dltensor");
    }
    const dl_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed || managed->major != 1) {
        PyErr_SetString(PyExc_TypeError, "expected an unused capsule of DLPack 0 or 1");
        return NULL;
    }
    /* What is written to a copy would be lost. */
    *read_only = managed->flags & (DL_FLAG_READ_ONLY | DL_FLAG_COPIED);
    return &managed->tensor;
}

static bool is_on_host(const dl_tensor *tensor) {
    const int32_t device = tensor->device_type;
    if (device != DL_CPU && device != DL_CUDA_HOST && device != DL_ROCM_HOST) {
        PyErr_Format(twpy_error, "the array is on DLPack device type %d; move it to the CPU",
                     device);
        return false;
    }
    return true;
}

bool twpy_read_dlpack(PyObject *capsule, twpy_array *array) {
    const dl_tensor *tensor = open_capsule(capsule, &array->read_only);
    if (!tensor || !is_on_host(tensor) || !read_dtype(tensor, &array->array.dtype) ||
        !twpy_set_rank(&array->array.shape, tensor->rank)) {
        return false;
    }
    uint64_t dense = 1;
    for (int32_t i = tensor->rank; i-- > 0;) {
        const uint64_t stride = tensor->strides ? (uint64_t)tensor->strides[i] : dense;
        array->strides[i] = (int64_t)(stride * (tensor->bits / 8));
        array->array.shape.dims[i] = (uint64_t)tensor->shape[i];
        dense *= (uint64_t)tensor->shape[i];
    }
    array->start = tensor->data ? tensor->data + tensor->byte_offset : NULL;
    array->capsule = Py_NewRef(capsule);
    return true;
}
