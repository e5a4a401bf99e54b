#include "tensor/chunks.h"

#include "base/arith.h"
#include "base/error.h"

enum { TILE_SIDE = 32, WIDEST_CHUNK = 1024 };

/* From the origin to the end of the step, or of the piece. */
static void size_chunk(twi_chunk *chunk) {
    for (uint32_t dim = 0; dim < chunk->shape.rank; dim++) {
        const uint64_t piece = chunk->piece.dims[dim];
        chunk->shape.dims[dim] = twi_min(chunk->step.dims[dim], piece - chunk->origin[dim] % piece);
    }
    chunk->elements = twi_shape_volume(&chunk->shape);
}

twi_chunk twi_first_chunk(const tw_shape *whole, const tw_shape *piece) {
    twi_chunk chunk = {.shape = *whole, .whole = *whole, .piece = *piece, .step = *whole};
    if (twi_shape_volume(whole) == 0) {
        return chunk;
    }
    uint64_t room = TWI_CHUNK_ELEMENTS;
    for (uint32_t from_end = 1; from_end <= whole->rank; from_end++) {
        const uint64_t unit = from_end <= 2 ? TILE_SIDE : 1;
        const uint64_t most = from_end > 1      ? twi_round_down(room, unit)
                              : whole->rank > 1 ? WIDEST_CHUNK
                                                : room / TILE_SIDE;
        const uint32_t dim = whole->rank - from_end;
        chunk.step.dims[dim] = twi_min(twi_round_up(piece->dims[dim], unit), most);
        room /= twi_max(chunk.step.dims[dim], 1);
    }
    size_chunk(&chunk);
    return chunk;
}

void twi_next_chunk(twi_chunk *chunk) {
    chunk->elements_before += chunk->elements;
    for (uint32_t dim = chunk->shape.rank; dim-- > 0;) {
        chunk->origin[dim] += chunk->shape.dims[dim];
        if (chunk->origin[dim] < chunk->whole.dims[dim]) {
            size_chunk(chunk);
            return;
        }
        chunk->origin[dim] = 0;
    }
    chunk->elements = 0;
}

/* `job` is that of the whole tensor, but with the chunk's destination. */
static tw_status run_on_chunk(tw_context *context, const twi_tensor *tensor, const twi_chunk *chunk,
                              twi_job job, void *out, tw_error *error) {
    twi_view view;
    tw_status status = twi_view_crop(&tensor->view, chunk->origin, &chunk->shape, &view, error);
    if (status == TW_OK) {
        job.boxes = view.boxes;
        job.box_count = view.count;
        job.threads = 1;
        status = twi_job_run(context, &job, tensor->inputs, &(twi_output){.data = out}, error);
    }
    twi_view_free(&view);
    return status;
}

tw_status twi_pack_chunk(tw_context *context, const twi_tensor *tensor, const twi_chunk *chunk,
                         const tw_spec *spec, const tw_pack_options *options, void *packed,
                         tw_error *error) {
    return run_on_chunk(context, tensor, chunk, twi_tensor_job(tensor, spec, options), packed,
                        error);
}

tw_status twi_read_chunk(tw_context *context, const twi_tensor *tensor, const twi_chunk *chunk,
                         double *values, tw_error *error) {
    const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = chunk->shape};
    twi_job job = twi_tensor_job(tensor, NULL, &(tw_pack_options){0});
    job.array = &array;
    return run_on_chunk(context, tensor, chunk, job, values, error);
}

uint64_t twi_position_in_whole(const twi_chunk *chunk, uint64_t position) {
    uint64_t result = 0;
    uint64_t stride = 1;
    for (uint32_t dim = chunk->shape.rank; dim-- > 0; stride *= chunk->whole.dims[dim]) {
        result += (chunk->origin[dim] + position % chunk->shape.dims[dim]) * stride;
        position /= chunk->shape.dims[dim];
    }
    return result;
}

tw_status twi_read_chunk_as_packed(tw_context *context, const twi_weight *weight,
                                   const twi_chunk *chunk, tw_dtype dtype, void *scratch,
                                   double *values, tw_error *error) {
    const tw_tensor_layout layout = {
        .size = sizeof layout, .dtype = dtype, .tile = weight->spec->layout.tile};
    tw_spec *spec;
    TWI_TRY(tw_spec_create(context, &chunk->shape, &layout, &spec, error));
    tw_status status =
        twi_pack_chunk(context, &weight->tensor, chunk, spec, &weight->options, scratch, error);
    if (status == TW_OK) {
        const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = chunk->shape};
        const tw_pack_options options = {.size = sizeof options, .threads = 1};
        status = tw_unpack(context, spec, scratch, spec->geometry.total_bytes, &array, &options,
                           values, chunk->elements * sizeof *values, error);
    }
    tw_spec_free(spec);
    return status;
}
