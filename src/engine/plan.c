/* Making and releasing plans. */
#include "engine/plan.h"

#include "base/arith.h"
#include "base/error.h"
#include "base/memory.h"
#include "spec/mesh.h"

/* A smaller output is likely to be read again from the cache, so it is left there. */
#define SMALLEST_UNCACHED_OUTPUT (UINT64_C(8) << 20)
/* The source of a smaller one is likely to be in the cache already. */
#define SMALLEST_PREFETCHED_OUTPUT (UINT64_C(512) << 10)

static twi_padding no_padding(uint64_t count) {
    return (twi_padding){TWI_MAX_VOLUME, TWI_MAX_VOLUME, count};
}

static void set_plain_matrix(twi_target *target, const tw_shape *shape) {
    target->physical = (tw_size2d){twi_shape_product(shape, 0, shape->rank ? shape->rank - 1 : 0),
                                   twi_dim_from_end(shape, 1)};
    target->geometry = (twi_logical_geometry){
        *shape, *shape, {no_padding(target->physical.height), no_padding(target->physical.width)}};
}

static void target_from_spec(const tw_spec *spec, twi_target *target) {
    const tw_geometry *geometry = &spec->geometry;
    const bool tiled = twi_is_tiled(spec);
    *target = (twi_target){
        .spec = tw_spec_retain(spec),
        .dtype = spec->layout.dtype,
        .geometry = {geometry->shape, geometry->whole_shape, {spec->rows, spec->columns}},
        .physical = geometry->physical_shape,
        .tiled = tiled,
        .tile = tiled ? spec->layout.tile : (tw_tile){1, 1, false},
        .tile_bytes = tiled ? geometry->page_bytes : tw_dtype_bytes(spec->layout.dtype),
        .piece_count = geometry->piece_count,
        .piece_bytes = geometry->bytes,
        .dense = true,
    };
}

static tw_status target_from_array(const tw_array *array, twi_target *target, uint64_t *bytes,
                                   tw_error *error) {
    *target = (twi_target){
        .dtype = array->dtype,
        .tile = {1, 1, false},
        .tile_bytes = tw_dtype_bytes(array->dtype),
        .piece_count = 1,
        .dense = true,
        .start = array->offset,
    };
    TWI_TRY(twi_check_array(array, target->strides, bytes, error));
    set_plain_matrix(target, &array->shape);
    target->piece_bytes = twi_shape_volume(&array->shape) * target->tile_bytes;
    int64_t dense[TW_MAX_RANK];
    twi_dense_strides(&array->shape, target->tile_bytes, dense);
    for (uint32_t dim = 0; dim < array->shape.rank && target->piece_bytes; dim++) {
        target->dense &= array->shape.dims[dim] == 1 || target->strides[dim] == dense[dim];
    }
    return target->dense ? TW_OK : twi_check_no_overlap(array, target->strides, error);
}

/* A row-major tensor with no padding is just an array, which has the faster paths. */
static bool is_plain_array(const tw_spec *spec) {
    return spec && !twi_is_tiled(spec) &&
           spec->geometry.physical_volume == spec->geometry.logical_volume;
}

/* Where bfloat16 comes next anyway, the decoder can round to it and halve what it writes. */
static bool rounds_to_bfloat16(const twi_job *job, tw_dtype to) {
    return job->rounding == TW_ROUNDING_HOST &&
           (to == TW_BFLOAT16 || (job->via_bfloat16 && twi_is_block_float(to)));
}

/* Unpacking a task's part of a file at once makes the reads long, in whatever order the boxes take
 * the values. Two jobs cannot do it: a packed destination must see the source's groups to keep
 * their bytes, and a gather may want any part of the file. */
static bool unpacks_first(const twi_job *job) {
    bool unpacks = job->streamed && job->array;
    for (const twi_box *box = job->boxes; unpacks && box < job->boxes + job->box_count; box++) {
        for (uint32_t i = 0; i < box->axis_count; i++) {
            unpacks &= !box->axes[i].indices;
        }
    }
    return unpacks;
}

static twi_loader make_loader(const twi_source *given, const twi_job *job, tw_dtype to,
                              bool unpacks) {
    twi_source source = *given;
    if (source.decoder.product == TWI_PRODUCT_FLOAT32 && source.arithmetic.count == 0 &&
        rounds_to_bfloat16(job, to)) {
        source.decoder.product = TWI_PRODUCT_BFLOAT16;
    }
    const tw_dtype decoded = twi_decoded_dtype(&source);
    source.dtype = twi_source_dtype(&source);
    if (source.spec) {
        source.dtype = twi_is_block_float(source.dtype) ? TW_BFLOAT16 : source.dtype;
        source.bytes = source.spec->geometry.bytes;
        source.big_endian = false;
        source.spec = is_plain_array(source.spec) ? NULL : tw_spec_retain(source.spec);
    }
    const uint32_t element_bytes = tw_dtype_bytes(source.dtype);
    const tw_spec *packed = unpacks ? source.spec : NULL;
    source.spec = unpacks ? NULL : source.spec;
    return (twi_loader){.source = source,
                        .packed = packed,
                        .decoded = decoded,
                        .element_bytes = element_bytes,
                        .unit = source.spec ? 1 : element_bytes};
}

static void add_box(tw_plan *plan, const twi_job *job, const twi_box *given) {
    twi_box *box = &plan->boxes[plan->region_count];
    *box = *given;
    /* Inside a plan, whatever is read as plain elements is addressed in bytes. */
    const twi_source *source = &job->sources[box->source];
    const int64_t scale = plan->loaders[box->source].unit / twi_source_unit(source);
    box->offset *= scale;
    for (uint32_t i = 0; i < box->axis_count; i++) {
        twi_axis *axis = &box->axes[i];
        axis->stride = axis->size > 1 || axis->indices ? axis->stride * scale : 0;
    }
    twi_region_from_box(&plan->target.geometry, box, &plan->regions[plan->region_count++]);
}

/* A dense array going to a dense array is one long row, however short its real rows are. */
static void flatten_if_dense(tw_plan *plan) {
    twi_target *target = &plan->target;
    const tw_shape flat = {1, {twi_shape_volume(&target->geometry.whole_shape)}};
    if (target->tiled || !target->dense || plan->in_place || plan->region_count != 1 ||
        target->piece_count != 1 ||
        flat.dims[0] != target->physical.height * target->physical.width) {
        return;
    }
    twi_box *box = &plan->boxes[0];
    const twi_loader *loader = &plan->loaders[box->source];
    const int64_t unit = loader->unit;
    uint64_t run = 1;
    for (uint32_t i = box->axis_count; i-- > 0; run *= box->axes[i].size) {
        const twi_axis *axis = &box->axes[i];
        if (axis->indices || (axis->size > 1 && axis->stride != (int64_t)run * unit)) {
            return;
        }
    }
    if (run == flat.dims[0] && !loader->source.spec && !loader->packed) {
        const int64_t offset = box->offset;
        *box = twi_strided_box(box->source, &flat, &unit);
        box->offset = offset;
        set_plain_matrix(target, &flat);
        twi_region_from_box(&target->geometry, box, &plan->regions[0]);
    }
}

static tw_status fill_plan(tw_plan *plan, const twi_job *job, tw_error *error) {
    twi_target *target = &plan->target;
    if (job->spec) {
        target_from_spec(job->spec, target);
        plan->output_bytes = job->spec->geometry.total_bytes;
    } else {
        TWI_TRY(target_from_array(job->array, target, &plan->output_bytes, error));
    }
    TWI_TRY(twi_check_job(job, &target->geometry.whole_shape, target->dtype, error));
    const bool unpacks = unpacks_first(job);
    for (size_t i = 0; i < job->source_count; i++) {
        plan->loaders[plan->loader_count++] =
            make_loader(&job->sources[i], job, target->dtype, unpacks);
        plan->stages |= twi_is_computed(&job->sources[i]);
    }
    for (size_t i = 0; i < job->box_count; i++) {
        if (!twi_box_is_empty(&job->boxes[i])) {
            add_box(plan, job, &job->boxes[i]);
        }
    }
    flatten_if_dense(plan);
    twi_choose_conversions(plan, job);
    twi_choose_direct_kernels(plan);
    twi_choose_blocking(plan);
    plan->is_large = plan->output_bytes >= SMALLEST_PREFETCHED_OUTPUT;
    plan->bypasses_cache = (job->bypass_cache || plan->output_bytes >= SMALLEST_UNCACHED_OUTPUT) &&
                           !plan->keeps_groups && !plan->in_place;
    return TW_OK;
}

/* One allocation holds the plan, then its loaders, regions and boxes. */
tw_status twi_plan_create(tw_context *context, const twi_job *job, tw_plan **made,
                          tw_error *error) {
    const uint64_t tables = twi_add(twi_mul(job->source_count, sizeof(twi_loader)),
                                    twi_mul(job->box_count, sizeof(twi_region) + sizeof(twi_box)));
    tw_plan *plan = twi_alloc_uninitialised(twi_allocator(context), twi_add(sizeof *plan, tables));
    if (!plan) {
        return twi_out_of_memory(error);
    }
    *plan = (tw_plan){
        .allocator = *twi_allocator(context),
        .kernels = twi_kernels_for(tw_context_isa(context)),
        .loaders = (twi_loader *)(plan + 1),
        .rounding = job->rounding,
        .in_place = job->in_place,
        .check_range = job->check_range,
        .streamed = job->streamed,
        .stages = job->streamed,
        .threads = job->threads,
    };
    plan->regions = (twi_region *)(plan->loaders + job->source_count);
    plan->boxes = (twi_box *)(plan->regions + job->box_count);
    const tw_status status = fill_plan(plan, job, error);
    if (status != TW_OK) {
        tw_plan_free(plan);
        return status;
    }
    *made = plan;
    return TW_OK;
}

void tw_plan_free(tw_plan *plan) {
    if (!plan) {
        return;
    }
    for (size_t i = 0; i < plan->loader_count; i++) {
        tw_spec_free((tw_spec *)plan->loaders[i].source.spec);
        tw_spec_free((tw_spec *)plan->loaders[i].packed);
    }
    tw_spec_free(plan->target.spec);
    twi_free(&plan->allocator, plan);
}
