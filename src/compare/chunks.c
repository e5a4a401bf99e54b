#include "compare/chunks.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "spec/mesh.h"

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

twi_reader twi_weight_reader(const twi_weight *weight) {
    return (twi_reader){.view = weight->view,
                        .sources = weight->sources,
                        .source_count = weight->ingredient_count,
                        .inputs = weight->checkpoint->inputs};
}

tw_status twi_tensorbin_reader(const tw_tensorbin *file, twi_reader *reader, tw_error *error) {
    const tw_geometry *geometry = &file->spec->geometry;
    *reader = (twi_reader){
        .view = {.allocator = &file->allocator, .shape = geometry->whole_shape},
        .sources = twi_alloc(&file->allocator, geometry->piece_count, sizeof(twi_source)),
        .source_count = geometry->piece_count,
        .inputs = &reader->file_input,
        .file_input = twi_file_input(&file->file)};
    if (!reader->sources) {
        return twi_out_of_memory(error);
    }
    if (geometry->piece_count > TWI_MAX_VIEW_BOXES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "%s has %" PRIu64 " pieces; values are read from at most %d",
                        file->file.path, geometry->piece_count, TWI_MAX_VIEW_BOXES);
    }
    TWI_TRY(twi_tensorbin_check_replicas(file, error));
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(&geometry->shape, 1, strides);
    for (uint32_t piece = 0; piece < geometry->piece_count; piece++) {
        reader->sources[piece] =
            (twi_source){.spec = file->spec, .start = file->piece_starts[piece]};
        twi_box box = twi_strided_box(piece, &geometry->shape, strides);
        twi_piece_origin(file->spec, piece, box.origin);
        TWI_TRY(twi_view_add(&reader->view, &box, error));
    }
    return TW_OK;
}

void twi_tensorbin_reader_free(twi_reader *reader) {
    if (reader->sources) {
        twi_free(reader->view.allocator, reader->sources);
    }
    twi_view_free(&reader->view);
}

tw_status twi_convert_chunk(tw_context *context, const twi_reader *reader, const twi_chunk *chunk,
                            twi_job job, void *out, tw_error *error) {
    twi_view view;
    tw_plan *plan = NULL;
    tw_status status = twi_view_crop(&reader->view, chunk->origin, &chunk->shape, &view, error);
    if (status == TW_OK) {
        job.sources = reader->sources;
        job.source_count = reader->source_count;
        job.boxes = view.boxes;
        job.box_count = view.count;
        job.threads = 1;
        job.streamed = true;
        status = twi_plan_create(context, &job, &plan, error);
    }
    if (status == TW_OK) {
        status = twi_plan_run(context, plan, reader->inputs, &(twi_output){.data = out}, error);
    }
    tw_plan_free(plan);
    twi_view_free(&view);
    return status;
}

tw_status twi_read_chunk(tw_context *context, const twi_reader *reader, const twi_chunk *chunk,
                         double *values, tw_error *error) {
    const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = chunk->shape};
    return twi_convert_chunk(context, reader, chunk, (twi_job){.array = &array}, values, error);
}
