/* Memory that was never written holds zeros, or leftovers with exponents of every size. A file that
 * was only partly written has holes: long runs of zero bytes. */
#include "compare/census.h"

#include "base/arith.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "base/text.h"
#include "cache/file_name.h"
#include "io/folder.h"
#include "tensor/chunks.h"

#include <math.h>
#include <string.h>

typedef struct census {
    uint64_t count, zeros, nans, huge;
    /* Of the values that are not zero, with the tensor as a matrix: */
    uint64_t end;     /* The row-major position after the last. */
    uint64_t columns; /* The column after the rightmost. */
    double magnitude; /* Of any one. */
    bool varies;      /* They have several magnitudes, as weights do and masks do not. */
} census;

typedef struct holes {
    uint64_t count, bytes;
} holes;

static void count_values(census *sum, const double *values, uint64_t count) {
    /* Masks hold infinity or the largest float on purpose. Weights come nowhere near 1e15. */
    static const double huge = 1e15, nearly_largest = 3e38;
    for (uint64_t i = 0; i < count; i++) {
        sum->zeros += values[i] == 0;
        sum->nans += isnan(values[i]) != 0;
        sum->huge += (fabs(values[i]) > huge) & (fabs(values[i]) < nearly_largest);
    }
    for (uint64_t i = 0; i < count && !sum->varies; i++) {
        if (values[i] != 0) {
            sum->varies = sum->magnitude != 0 && fabs(values[i]) != sum->magnitude;
            sum->magnitude = fabs(values[i]);
        }
    }
    sum->count += count;
}

static void find_extent(census *sum, const twi_chunk *chunk, const double *values) {
    const uint64_t width = twi_dim_from_end(&chunk->shape, 1);
    for (uint64_t row = 0; row < chunk->elements; row += width) {
        uint64_t used = width;
        while (used > 0 && values[row + used - 1] == 0) {
            used--;
        }
        if (used > 0) {
            const uint64_t last = twi_position_in_whole(chunk, row + used - 1);
            sum->end = twi_max(sum->end, last + 1);
            sum->columns = twi_max(sum->columns, last % twi_dim_from_end(&chunk->whole, 1) + 1);
        }
    }
}

static tw_status add_tensor(tw_context *context, const twi_tensor *tensor, const tw_shape *piece,
                            twi_running_item *running, double *values, census *sum,
                            tw_error *error) {
    for (twi_chunk chunk = twi_first_chunk(&tensor->view.shape, piece); chunk.elements > 0;
         twi_next_chunk(&chunk)) {
        const double share = fmin((double)sum->count / (double)twi_shape_volume(&chunk.whole), 1);
        TWI_TRY(twi_item_progress(running, (uint64_t)(share * (double)running->bytes), error));
        TWI_TRY(twi_read_chunk(context, tensor, &chunk, values, error));
        count_values(sum, values, chunk.elements);
        find_extent(sum, &chunk, values);
    }
    return TW_OK;
}

/* Pieces that cannot be joined are counted one by one, but for no more bytes than the file has. */
static tw_status take_census(tw_context *context, const tw_tensorbin *file,
                             twi_running_item *running, double *values, census *sum,
                             tw_error *error) {
    const tw_spec *spec = file->spec;
    const uint64_t parts = file->has_stale_topology
                               ? twi_min(twi_shape_volume(&spec->mesh.distribution),
                                         file->file.bytes / twi_max(spec->geometry.bytes, 1))
                               : 1;
    for (uint64_t part = 0; part < parts; part++) {
        twi_tensor tensor;
        tw_status status = file->has_stale_topology
                               ? twi_tensorbin_piece(file, part, &tensor, error)
                               : twi_tensorbin_tensor(file, &tensor, error);
        if (status == TW_OK && twi_is_float(spec->layout.dtype)) {
            status =
                add_tensor(context, &tensor, &spec->geometry.shape, running, values, sum, error);
        }
        twi_tensor_free(&tensor);
        TWI_TRY(status);
    }
    return TW_OK;
}

static tw_status find_holes(const tw_tensorbin *file, twi_running_item *running, holes *found,
                            tw_error *error) {
    enum { SHORTEST_HOLE = 2048 };
    uint8_t block[32 << 10];
    uint64_t run = 0;
    for (uint64_t at = file->data_start; at < file->file.bytes; at += sizeof block) {
        const size_t count = twi_min(file->file.bytes - at, sizeof block);
        TWI_TRY(twi_item_progress(running, running->bytes, error));
        TWI_TRY(twi_file_read((void *)&file->file, at, block, count, error));
        for (size_t i = 0; i < count; i++) {
            run = block[i] ? 0 : run + 1;
            found->count += run == SHORTEST_HOLE;
            found->bytes += run == SHORTEST_HOLE ? SHORTEST_HOLE : run > SHORTEST_HOLE;
        }
    }
    return TW_OK;
}

/* A model pads a matrix with whole rows and columns at its end. A hole ends a row early, or lies
 * among the values. One that does neither is taken for padding only if it is small or named so. */
static bool is_padding(const tw_tensorbin *file, const census *sum, double hole_share) {
    enum { TELLING_GAP = 16 };
    const char *name = twi_base_name(file->file.path);
    const uint64_t width = twi_dim_from_end(&file->spec->geometry.whole_shape, 1);
    const uint64_t rows = twi_div_up(sum->end, width);
    const uint64_t last_row_columns = sum->end - (rows - 1) * width;
    const double outside = 1 - (double)(rows * sum->columns) / (double)sum->count;
    return sum->columns - last_row_columns < TELLING_GAP && hole_share - outside < 0.25 &&
           (hole_share < 0.4 || strstr(name, "pad") || strstr(name, "hidden_dim") ||
            strstr(name, "lm_head") || strstr(name, "output_split"));
}

static tw_status judge_holes(const tw_tensorbin *file, const census *sum, twi_running_item *running,
                             twi_look *look, tw_error *error) {
    holes found = {0};
    TWI_TRY(find_holes(file, running, &found, error));
    const tw_geometry *geometry = &file->spec->geometry;
    const double layout_padding =
        1 - (double)geometry->logical_volume / (double)geometry->physical_volume;
    const uint64_t data_bytes = file->file.bytes - file->data_start;
    const double share = (double)found.bytes / (double)data_bytes - layout_padding;
    const bool is_mask = !sum->varies && found.count > 1;
    if (share >= 0.25 && !is_mask && !is_padding(file, sum, share)) {
        *look = TWI_LOOKS_UNWRITTEN;
        twi_error_set(
            error, TW_ERROR_INVALID,
            "it looks partly written: %s of its %s bytes of data are in long runs of zeros",
            twi_count_label(found.bytes).text, twi_count_label(data_bytes).text);
    }
    return TW_OK;
}

/* A learnt token or a gate may start as zeros and stay so. */
static bool is_small(const tw_tensorbin *file, uint64_t count) {
    enum { SMALL_MATRIX = 4096, LONGEST_SMALL_ROW = 16384 };
    return count < SMALL_MATRIX ||
           (count <= LONGEST_SMALL_ROW &&
            count == twi_dim_from_end(&file->spec->geometry.whole_shape, 1));
}

static tw_status judge(const tw_tensorbin *file, const census *sum, twi_running_item *running,
                       twi_look *look, tw_error *error) {
    enum { FEWEST_TELLING_ZEROS = 256 };
    const char *name = twi_base_name(file->file.path);
    if (sum->nans > 0 || sum->huge > sum->count / 10000) {
        *look = TWI_LOOKS_UNWRITTEN;
        twi_error_set(error, TW_ERROR_INVALID,
                      "it looks uninitialised: of its %s values, %s are NaN and %s pass 1e15",
                      twi_count_label(sum->count).text, twi_count_label(sum->nans).text,
                      twi_count_label(sum->huge).text);
        return TW_OK;
    }
    if (sum->zeros < FEWEST_TELLING_ZEROS || sum->zeros < sum->count / 4 ||
        twi_is_run_time_name(name) || strstr(name, "bias")) {
        return TW_OK;
    }
    if (sum->zeros < sum->count) {
        return file->has_stale_topology ? TW_OK : judge_holes(file, sum, running, look, error);
    }
    *look = is_small(file, sum->count) ? TWI_LOOKS_BLANK : TWI_LOOKS_UNWRITTEN;
    twi_error_set(error, TW_ERROR_INVALID, "%sall its %s values are 0",
                  *look == TWI_LOOKS_BLANK ? "" : "it looks uninitialised: ",
                  twi_count_label(sum->count).text);
    return TW_OK;
}

tw_status twi_judge_values(tw_context *context, const tw_tensorbin *file, twi_running_item *running,
                           twi_look *look, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    const uint64_t elements = twi_shape_volume(&file->spec->geometry.shape);
    *look = TWI_LOOKS_WRITTEN;
    double *values = twi_alloc_uninitialised(allocator, twi_min(elements + 1, TWI_CHUNK_ELEMENTS) *
                                                            sizeof *values);
    if (!values) {
        return twi_out_of_memory(error);
    }
    census sum = {0};
    const tw_status status = take_census(context, file, running, values, &sum, error);
    twi_free(allocator, values);
    TWI_TRY(status);
    return judge(file, &sum, running, look, error);
}
