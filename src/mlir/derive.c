#include "mlir/derive.h"

#include "spec/spec.h"

/* The compiler pads to this whatever the tile's own size. */
enum { PADDING_MULTIPLE = 32 };

tw_shape twi_mlir_padded_shape(const twi_mlir_parts *parts) {
    tw_shape padded = parts->shape;
    for (uint32_t i = 1; twi_element_is_tile(&parts->element) && i <= twi_min(padded.rank, 2);
         i++) {
        padded.dims[padded.rank - i] = twi_round_up(padded.dims[padded.rank - i], PADDING_MULTIPLE);
    }
    return padded;
}

bool twi_mlir_derive_shard(const twi_mlir_parts *parts, twi_mlir_builder builder, tw_shape *shard) {
    const tw_shape shape = builder.unpadded ? parts->shape : twi_mlir_padded_shape(parts);
    const uint64_t cores = twi_shape_volume(&parts->grid);
    tw_shape extent;
    if (!twi_affine_extent(&parts->map, &shape, &extent) || extent.rank != parts->grid.rank ||
        extent.rank == 0 || cores == 0) {
        return false;
    }
    if (twi_mlir_is_l1_interleaved(parts) && !builder.per_axis) {
        *shard = twi_scalars_to_tiles(&extent, &parts->element);
        const uint64_t each = twi_div_up(twi_shape_volume(shard), cores);
        for (uint32_t i = 0; i < shard->rank; i++) {
            shard->dims[i] = i + 1 < shard->rank ? 1 : each;
        }
        return true;
    }
    for (uint32_t i = 0; i < extent.rank; i++) {
        extent.dims[i] = twi_div_up(extent.dims[i], parts->grid.dims[i]);
    }
    *shard = twi_scalars_to_tiles(&extent, &parts->element);
    return true;
}

bool twi_mlir_is_consistent(const twi_mlir_parts *parts, twi_mlir_builder builder) {
    tw_shape shard;
    return twi_mlir_derive_shard(parts, builder, &shard) && twi_shape_equal(&shard, &parts->shard);
}

/* Result number `begin` folds each interval, and the results before the first are single dims. */
static tw_status apply_intervals(const tw_mlir_interval *intervals, size_t count, int32_t rank,
                                 tw_mlir_interval *spans, int32_t span_count, tw_error *error) {
    int32_t lowest = span_count;
    for (size_t i = 0; i < count; i++) {
        const int32_t begin = intervals[i].begin + (intervals[i].begin < 0 ? rank : 0);
        const int32_t end = intervals[i].end + (intervals[i].end < 0 ? rank : 0);
        if (begin >= end) {
            continue;
        }
        if (begin < 0 || begin >= span_count || end > rank) {
            return twi_invalid(error,
                               "the collapse interval [%" PRId32 ", %" PRId32
                               ") must lie within the rank of %" PRId32
                               ", and begin before the map's %" PRId32 " results end",
                               intervals[i].begin, intervals[i].end, rank, span_count);
        }
        spans[begin] = (tw_mlir_interval){begin, end};
        lowest = begin < lowest ? begin : lowest;
    }
    for (int32_t i = 0; i < lowest; i++) {
        spans[i] = (tw_mlir_interval){i, i + 1};
    }
    return TW_OK;
}

static tw_status check_each_dim_appears(const tw_mlir_interval *spans, int32_t span_count,
                                        int32_t rank, tw_error *error) {
    for (int32_t dim = 0; dim < rank; dim++) {
        int uses = 0;
        for (int32_t i = 0; i < span_count; i++) {
            uses += dim >= spans[i].begin && dim < spans[i].end;
        }
        if (uses != 1) {
            return twi_invalid(error,
                               "each dim must appear in the map once, but with these collapse "
                               "intervals and a grid of rank %" PRId32 ", d%" PRId32
                               " appears %d times",
                               span_count, dim, uses);
        }
    }
    return TW_OK;
}

tw_status twi_mlir_check_volume(const tw_shape *shape, const char *what, tw_error *error) {
    uint64_t volume = 1;
    for (uint32_t i = 0; i < twi_min(shape->rank, TW_MAX_RANK); i++) {
        volume = twi_mul(volume, twi_max(shape->dims[i], 1));
    }
    if (shape->rank > TW_MAX_RANK || volume > TWI_MAX_VOLUME) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the %s is past the limit of rank %d or of 2^56 elements", what,
                        TW_MAX_RANK);
    }
    return TW_OK;
}

tw_status twi_mlir_derive_map(twi_mlir_parts *parts, const tw_mlir_interval *intervals,
                              size_t count, twi_affine_storage *storage, tw_error *error) {
    static const tw_mlir_interval all_but_last = {0, -1};
    const tw_shape padded = twi_mlir_padded_shape(parts);
    TWI_TRY(twi_mlir_check_volume(&padded, "padded shape", error));
    const int32_t rank = (int32_t)padded.rank;
    const int32_t span_count = (int32_t)twi_min(padded.rank, parts->grid.rank);
    /* The results that the grid has beyond the tensor's rank come first, and stay 0. */
    tw_mlir_interval results[TW_MAX_RANK] = {{0}};
    tw_mlir_interval *spans = results + parts->grid.rank - span_count;
    for (int32_t i = 0; i < span_count; i++) {
        spans[i] = (tw_mlir_interval){rank - span_count + i, rank - span_count + i + 1};
    }
    if (twi_shape_volume(&padded) > 0) {
        TWI_TRY(apply_intervals(intervals ? intervals : &all_but_last, intervals ? count : 1, rank,
                                spans, span_count, error));
        TWI_TRY(check_each_dim_appears(spans, span_count, rank, error));
    }
    parts->map = twi_affine_collapse(&padded, results, parts->grid.rank, storage);
    return TW_OK;
}
