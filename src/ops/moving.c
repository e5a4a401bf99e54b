/* Handing an operation's boxes to the engine. */
#include "ops/moving.h"
#include "base/memory.h"
#include "base/text.h"
#include "ops/arguments.h"
#include "ops/outputs.h"
#include "tensor/tensor.h"

#include <math.h>
#include <string.h>

twi_box twi_whole_box(uint32_t source, const tw_shape *shape) {
    int64_t strides[TW_MAX_RANK];
    twi_dense_strides(shape, 1, strides);
    return twi_strided_box(source, shape, strides);
}

static bool packs_via_7_bits(const twi_call *call) {
    if (call->operation->packing == TWI_PACKS_AS_TILIZE) {
        const tw_spec *input = twi_input_spec(call, 0);
        return !twi_is_tiled(input) && input->layout.dtype == TW_FLOAT32;
    }
    return call->operation->packing == TWI_PACKS_VIA_7_BITS;
}

twi_job twi_job_for(const twi_call *call, const twi_box *boxes, size_t box_count) {
    return (twi_job){.spec = twi_output_spec(call),
                     .boxes = boxes,
                     .box_count = box_count,
                     .pad_value = twi_number(call, "pad_value", 0),
                     .in_place = call->operation->in_place,
                     .via_7_bits = packs_via_7_bits(call),
                     .rounding = (tw_rounding)twi_unsigned(call, "rounding", TW_ROUNDING_HOST)};
}

tw_status twi_run_job(const twi_call *call, twi_job job, const tw_tensor *tensors, size_t count,
                      tw_error *error) {
    const tw_allocator *allocator = twi_allocator(call->context);
    twi_source *sources = twi_alloc(allocator, count, sizeof(twi_source) + sizeof(twi_input));
    if (!sources) {
        return twi_out_of_memory(error);
    }
    twi_input *inputs = (twi_input *)(sources + count);
    for (size_t i = 0; i < count; i++) {
        sources[i] = (twi_source){.spec = tensors[i].spec, .input = (uint32_t)i};
        inputs[i].data = tensors[i].data;
    }
    job.sources = sources;
    job.source_count = count;
    const tw_status status =
        twi_job_run(call->context, &job, inputs, &(twi_output){.data = call->output_data}, error);
    twi_free(allocator, sources);
    return status;
}

tw_status twi_run_box(const twi_call *call, const twi_box *box, const tw_tensor *tensor,
                      tw_error *error) {
    return twi_run_job(call, twi_job_for(call, box, 1), tensor, 1, error);
}

static tw_status copy_between(const twi_call *call, const tw_spec *from, const tw_spec *to,
                              tw_error *error) {
    twi_tensor tensor;
    tw_status status =
        twi_tensor_from_packed(twi_allocator(call->context), from, NULL, &tensor, error);
    if (status == TW_OK) {
        twi_job job = twi_job_for(call, tensor.view.boxes, tensor.view.count);
        job.spec = to;
        job.sources = tensor.sources;
        job.source_count = tensor.source_count;
        status = twi_job_run(call->context, &job, &(twi_input){.data = call->op.inputs[0].data},
                             &(twi_output){.data = call->output_data}, error);
    }
    twi_tensor_free(&tensor);
    return status;
}

/* A spec for the same bytes in which the padding counts as values. */
static tw_status create_physical_spec(const twi_call *call, const tw_spec *spec, tw_spec **physical,
                                      tw_error *error) {
    const tw_geometry *geometry = &spec->geometry;
    const tw_shape shape = {
        3,
        {geometry->piece_count, geometry->physical_shape.height, geometry->physical_shape.width}};
    const tw_tensor_layout layout = {.size = sizeof layout,
                                     .dtype = spec->layout.dtype,
                                     .layout = spec->layout.layout,
                                     .tile = spec->layout.tile};
    return tw_spec_create(call->context, &shape, &layout, physical, error);
}

tw_status twi_run_copy(const twi_call *call, tw_error *error) {
    const tw_spec *input = twi_input_spec(call, 0);
    const tw_spec *output = twi_output_spec(call);
    if (input->geometry.physical_volume == input->geometry.logical_volume ||
        !twi_same_padding(input, output) || twi_argument(call, "pad_value")) {
        return copy_between(call, input, output, error);
    }
    tw_spec *from = NULL;
    tw_spec *to = NULL;
    TWI_TRY(create_physical_spec(call, input, &from, error));
    tw_status status = create_physical_spec(call, output, &to, error);
    if (status == TW_OK) {
        status = copy_between(call, from, to, error);
    }
    tw_spec_free(from);
    tw_spec_free(to);
    return status;
}

/* Each index replaces the front of the doubles that have already been read. */
static tw_status narrow_indices(void *buffer, uint64_t count, const char *name, int64_t least,
                                uint64_t limit, tw_error *error) {
    for (uint64_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, (char *)buffer + i * sizeof value, sizeof value);
        if (value != floor(value) || value < (double)least || value >= (double)limit) {
            return twi_invalid(error,
                               "entry %" PRIu64 " of %s is %s; it must be a whole number from "
                               "%" PRId64 " to %" PRId64,
                               i, name, twi_double_label(value).text, least, (int64_t)limit - 1);
        }
        const uint32_t index = (uint32_t)(int64_t)value;
        memcpy((char *)buffer + i * sizeof index, &index, sizeof index);
    }
    return TW_OK;
}

tw_status twi_read_indices(const twi_call *call, const tw_tensor *tensor, const char *name,
                           int64_t least, uint64_t limit, uint32_t **indices, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(call->context);
    const tw_geometry *geometry = &tensor->spec->geometry;
    const uint64_t bytes = geometry->logical_volume * sizeof(double);
    void *buffer = twi_alloc_uninitialised(allocator, bytes);
    if (!buffer) {
        return twi_out_of_memory(error);
    }
    const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT64, .shape = geometry->shape};
    tw_status status = tw_unpack(call->context, tensor->spec, tensor->data, geometry->total_bytes,
                                 &array, NULL, buffer, bytes, error);
    if (status == TW_OK) {
        status = narrow_indices(buffer, geometry->logical_volume, name, least, limit, error);
    }
    if (status != TW_OK) {
        twi_free(allocator, buffer);
        return status;
    }
    *indices = buffer;
    return TW_OK;
}
