/* oneDNN's reorder between a matrix and TT-NN's tiles, for the benchmark to call through ctypes. */
#include "tilewright/common.h"

#include <dnnl.h>
#include <stdlib.h>
#include <string.h>

typedef struct reorder {
    dnnl_engine_t engine;
    dnnl_stream_t stream;
    dnnl_primitive_t primitive;
    dnnl_memory_t from, to;
} reorder;

/* Tile row, face row, row, tile column, face column, column. */
enum { AXES = 6 };

#if DNNL_VERSION_MAJOR >= 3
#define describe dnnl_memory_desc_create_with_strides
#define HANDLE(description) (description)
#else
#define describe dnnl_memory_desc_init_by_strides
#define HANDLE(description) (&(description))
#endif

/* oneDNN's fallback takes hundreds of times as long as memcpy, and is no peer. */
static bool is_optimised(dnnl_primitive_desc_t plan) {
    const char *name = "";
    dnnl_primitive_desc_query(plan, dnnl_query_impl_info_str, 0, (void *)&name);
    return strncmp(name, "jit", 3) == 0;
}

/* Returns NULL if oneDNN has no fast code for this reorder. The width, the strides and `face`, the
 * width of a face, count elements of the two types, which are oneDNN's. */
TW_API reorder *onednn_prepare(int64_t height, int64_t width, int64_t face, int64_t row_stride,
                               int64_t column_stride, int matrix_type, int tile_type,
                               bool untilize) {
    const dnnl_dims_t dims = {height / 32, 2, 16, width / face / 2, 2, face};
    const dnnl_dims_t in_matrix = {32 * row_stride,          16 * row_stride,      row_stride,
                                   2 * face * column_stride, face * column_stride, column_stride};
    const dnnl_dims_t in_tiles = {32 * width, 32 * face, face, 64 * face, 16 * face, 1};
    dnnl_memory_desc_t sides[2];
    dnnl_primitive_desc_t plan;
    reorder *made = calloc(1, sizeof *made);
    if (!made || dnnl_engine_create(&made->engine, dnnl_cpu, 0) ||
        dnnl_stream_create(&made->stream, made->engine, dnnl_stream_default_flags) ||
        describe(&sides[untilize], AXES, dims, (dnnl_data_type_t)matrix_type, in_matrix) ||
        describe(&sides[!untilize], AXES, dims, (dnnl_data_type_t)tile_type, in_tiles) ||
        dnnl_reorder_primitive_desc_create(&plan, HANDLE(sides[0]), made->engine, HANDLE(sides[1]),
                                           made->engine, NULL) ||
        !is_optimised(plan) || dnnl_primitive_create(&made->primitive, plan) ||
        dnnl_memory_create(&made->from, HANDLE(sides[0]), made->engine, DNNL_MEMORY_NONE) ||
        dnnl_memory_create(&made->to, HANDLE(sides[1]), made->engine, DNNL_MEMORY_NONE)) {
        free(made);
        return NULL;
    }
    return made;
}

TW_API void onednn_run(const reorder *prepared, void *in, void *out) {
    dnnl_memory_set_data_handle(prepared->from, in);
    dnnl_memory_set_data_handle(prepared->to, out);
    const dnnl_exec_arg_t arguments[] = {{DNNL_ARG_FROM, prepared->from},
                                         {DNNL_ARG_TO, prepared->to}};
    dnnl_primitive_execute(prepared->primitive, prepared->stream, 2, arguments);
    dnnl_stream_wait(prepared->stream);
}
