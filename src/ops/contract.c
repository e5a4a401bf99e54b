/* The steps that every operation goes through: validate, specify, check the buffers, run. */
#include "base/sized.h"
#include "ops/arguments.h"
#include "ops/table.h"

#include <string.h>

static void free_outputs(twi_call *call) {
    for (size_t i = 0; i < call->outputs.count; i++) {
        tw_spec_free(call->outputs.specs[i]);
    }
}

static tw_status check_inputs(const twi_call *call, tw_error *error) {
    const twi_operation *operation = call->operation;
    const size_t count = call->op.input_count;
    if (count > 0 && !call->op.inputs) {
        return twi_invalid(error, "the list of %zu inputs is NULL", count);
    }
    if (count < operation->least_inputs || count > operation->most_inputs) {
        if (operation->least_inputs == operation->most_inputs) {
            return twi_invalid(error, "the number of inputs must be %zu, not %zu",
                               operation->most_inputs, count);
        }
        return twi_invalid(error, "the number of inputs must be from %zu to %zu, not %zu",
                           operation->least_inputs, operation->most_inputs, count);
    }
    for (size_t i = 0; i < count; i++) {
        const tw_spec *spec = twi_input_spec(call, i);
        if (!spec) {
            return twi_invalid(error, "input %zu has no spec", i);
        }
        if (spec->geometry.piece_count > 1 && operation->run && !operation->keeps_shape) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED,
                            "input %zu is split over a mesh in %" PRIu64 " pieces, which only an "
                            "operation that keeps the shape can take; use one piece or the whole",
                            i, spec->geometry.piece_count);
        }
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    TWI_TRY(check_inputs(call, error));
    TWI_TRY(twi_check_arguments(call, error));
    TWI_TRY(twi_chip_of(call, &call->chip, error));
    call->outputs.effect = call->operation->run ? TW_EFFECT_COPY : TW_EFFECT_SPECS_ONLY;
    return call->operation->specify(call, error);
}

static tw_status begin_call(tw_context *context, const tw_op *op, twi_call *call, tw_error *error) {
    *call = (twi_call){.context = context};
    TWI_TRY(twi_read_sized(&call->op, sizeof call->op, op, "tw_op", error));
    return twi_find_operation(call->op.name, &call->operation, error);
}

tw_status tw_op_output_specs(tw_context *context, const tw_op *op, tw_op_outputs *outputs,
                             tw_error *error) {
    twi_call call;
    TWI_TRY(begin_call(context, op, &call, error));
    tw_status status = specify(&call, error);
    if (status == TW_OK) {
        status =
            twi_write_sized(outputs, &call.outputs, sizeof call.outputs, "tw_op_outputs", error);
    }
    if (status != TW_OK) {
        free_outputs(&call);
        twi_error_prepend(error, "%s: ", call.op.name);
    }
    return status;
}

static uint64_t packed_bytes(const tw_tensor *tensor) {
    return tensor->spec->geometry.total_bytes;
}

static tw_status check_length(const tw_tensor *tensor, const char *role, size_t index,
                              tw_error *error) {
    const uint64_t bytes = tensor->data ? tensor->bytes : 0;
    if (bytes < packed_bytes(tensor)) {
        return twi_invalid(error, "%s %zu has %" PRIu64 " bytes, but its spec needs %" PRIu64, role,
                           index, bytes, packed_bytes(tensor));
    }
    return TW_OK;
}

static const char *first_difference(const tw_spec *a, const tw_spec *b) {
    if (!twi_shape_equal(&a->geometry.shape, &b->geometry.shape)) {
        return "shape";
    }
    if (a->layout.dtype != b->layout.dtype) {
        return "dtype";
    }
    if (a->layout.layout != b->layout.layout) {
        return "layout";
    }
    return twi_memory_equal(&a->memory, &b->memory) ? "tile, alignment or mesh" : "memory config";
}

static tw_status check_output(const twi_call *call, const tw_tensor *output, size_t index,
                              tw_error *error) {
    const tw_spec *expected = call->outputs.specs[index];
    if (!output->spec) {
        return twi_invalid(error, "the output has no spec");
    }
    if (!tw_spec_equal(output->spec, expected)) {
        return twi_invalid(
            error, "the given output (%s %s) differs in its %s from the computed one (%s %s)",
            tw_dtype_name(output->spec->layout.dtype),
            twi_shape_label(&output->spec->geometry.shape).text,
            first_difference(output->spec, expected), tw_dtype_name(expected->layout.dtype),
            twi_shape_label(&expected->geometry.shape).text);
    }
    return check_length(output, "output", index, error);
}

static bool overlap(const tw_tensor *a, const tw_tensor *b) {
    const uintptr_t x = (uintptr_t)a->data;
    const uintptr_t y = (uintptr_t)b->data;
    return twi_max(x, y) < twi_min(x + packed_bytes(a), y + packed_bytes(b));
}

static tw_status check_input_buffers(const twi_call *call, const tw_tensor *output,
                                     tw_error *error) {
    const tw_op_effect effect = call->outputs.effect;
    if (effect == TW_EFFECT_IN_PLACE && output->data != call->op.inputs[0].data) {
        return twi_invalid(error, "it works in place, so the output must be input 0");
    }
    for (size_t i = 0; i < call->op.input_count; i++) {
        const tw_tensor *input = &call->op.inputs[i];
        TWI_TRY(check_length(input, "input", i, error));
        const bool is_output = i == 0 && effect != TW_EFFECT_COPY && input->data == output->data;
        if (!is_output && overlap(input, output)) {
            return twi_invalid(error, "the output overlaps input %zu", i);
        }
    }
    return TW_OK;
}

static tw_status check_buffers(const twi_call *call, const tw_tensor *outputs, size_t count,
                               tw_error *error) {
    const size_t given = outputs ? count : 0;
    if (given != call->outputs.count) {
        return call->outputs.count == 1
                   ? twi_invalid(error, "it has one output, not %zu", given)
                   : twi_invalid(error, "it has %zu outputs, not %zu", call->outputs.count, given);
    }
    for (size_t i = 0; i < given; i++) {
        TWI_TRY(check_output(call, &outputs[i], i, error));
        TWI_TRY(check_input_buffers(call, &outputs[i], error));
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (overlap(&outputs[earlier], &outputs[i])) {
                return twi_invalid(error, "outputs %zu and %zu overlap", earlier, i);
            }
        }
    }
    return TW_OK;
}

static tw_status fill_output(twi_call *call, const tw_tensor *output, tw_error *error) {
    call->output_data = output->data;
    if (packed_bytes(output) == 0) {
        return TW_OK;
    }
    if (call->outputs.effect != TW_EFFECT_VIEW) {
        return call->operation->run(call, error);
    }
    if (output->data != call->op.inputs[0].data) {
        memcpy(output->data, call->op.inputs[0].data, packed_bytes(output));
    }
    return TW_OK;
}

static tw_status run(twi_call *call, const tw_tensor *outputs, size_t count, tw_error *error) {
    TWI_TRY(specify(call, error));
    if (!call->operation->run) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "only its output specs can be computed, not its values");
    }
    TWI_TRY(check_buffers(call, outputs, count, error));
    for (call->output_index = 0; call->output_index < call->outputs.count; call->output_index++) {
        TWI_TRY(fill_output(call, &outputs[call->output_index], error));
    }
    return TW_OK;
}

tw_status tw_op_run(tw_context *context, const tw_op *op, const tw_tensor *outputs,
                    size_t output_count, tw_error *error) {
    twi_call call;
    TWI_TRY(begin_call(context, op, &call, error));
    const tw_status status = run(&call, outputs, output_count, error);
    free_outputs(&call);
    if (status != TW_OK) {
        twi_error_prepend(error, "%s: ", call.op.name);
    }
    return status;
}
