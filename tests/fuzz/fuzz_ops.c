/* Calls any operation with any specs and arguments. A run must write every byte of its output, and
 * a refused one none. */
#include "choices.h"
#include "ops/table.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 4, MOST_ARGUMENTS = TWI_MAX_PARAMETERS + 4, LONGEST_LIST = 8 };
enum { MOST_BYTES = 1 << 17 };

typedef struct argument_store {
    tw_argument arguments[MOST_ARGUMENTS];
    int64_t lists[MOST_ARGUMENTS][LONGEST_LIST];
    tw_memory_config memory;
    size_t count;
} argument_store;

static void choose_argument(choices *from, const twi_parameter *parameter, argument_store *store) {
    if (!(parameter->flags & TWI_REQUIRED) && choose(from, 2) == 0) {
        return;
    }
    int64_t *list = store->lists[store->count];
    tw_argument *argument = &store->arguments[store->count++];
    if (parameter->type == TWI_MEMORY) {
        store->memory = choose_memory(from);
        *argument = tw_memory_argument(parameter->name, &store->memory);
    } else if (parameter->flags & TWI_LIST) {
        *argument = tw_list_argument(parameter->name, list, (choose(from, 9) + 4) % 9);
        for (size_t i = 0; i < argument->count; i++) {
            list[i] = choose_integer(from);
        }
    } else {
        *argument = tw_integer_argument(parameter->name, choose_integer(from));
    }
}

static void choose_arguments(choices *from, const twi_operation *operation, argument_store *store) {
    static const twi_parameter shared[] = {{"memory_config", TWI_MEMORY, TWI_OPTIONAL},
                                           {"dtype", TWI_DTYPE, TWI_OPTIONAL},
                                           {"pad_value", TWI_NUMBER, TWI_OPTIONAL},
                                           {"rounding", TWI_ROUNDING, TWI_OPTIONAL}};
    for (size_t i = 0; i < TWI_MAX_PARAMETERS && operation->parameters[i].name; i++) {
        choose_argument(from, &operation->parameters[i], store);
    }
    for (size_t i = 0; i < TWI_COUNT(shared); i++) {
        choose_argument(from, &shared[i], store);
    }
}

/* No data if the tensor is too large to try. */
static tw_tensor filled(const tw_spec *spec, int byte) {
    const uint64_t bytes = spec ? spec->geometry.total_bytes : 0;
    void *data = bytes <= MOST_BYTES ? malloc(bytes ? bytes : 1) : NULL;
    return (tw_tensor){spec, data ? memset(data, byte, bytes) : NULL, bytes};
}

static void run_twice(const tw_op *op, const tw_op_outputs *outputs) {
    tw_tensor first[TW_MAX_OP_OUTPUTS];
    tw_tensor second[TW_MAX_OP_OUTPUTS];
    for (size_t k = 0; k < outputs->count; k++) {
        first[k] = filled(outputs->specs[k], 0);
        second[k] = filled(outputs->specs[k], 0xFF);
    }
    const bool ran = tw_op_run(NULL, op, first, outputs->count, NULL) == TW_OK;
    tw_op_run(NULL, op, second, outputs->count, NULL);
    for (size_t k = 0; k < outputs->count; k++) {
        for (uint64_t i = 0; first[k].data && second[k].data && i < first[k].bytes; i++) {
            const uint8_t a = ((const uint8_t *)first[k].data)[i];
            const uint8_t b = ((const uint8_t *)second[k].data)[i];
            if (ran ? a != b : a != 0 || b != 0xFF) {
                abort();
            }
        }
        free(first[k].data);
        free(second[k].data);
    }
}

static void try_call(const tw_op *op) {
    tw_op_outputs outputs = {.size = sizeof outputs};
    tw_error error;
    if (tw_op_output_specs(NULL, op, &outputs, &error) != TW_OK) {
        return;
    }
    if (outputs.effect == TW_EFFECT_IN_PLACE) {
        tw_op_run(NULL, op, op->inputs, 1, &error);
    } else {
        run_twice(op, &outputs);
    }
    for (size_t i = 0; i < outputs.count; i++) {
        tw_spec_free(outputs.specs[i]);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    choices from = {data, size};
    const char *name = tw_op_name(choose(&from, 256));
    const twi_operation *operation;
    if (twi_find_operation(name, &operation, NULL) != TW_OK) {
        return 0;
    }
    const size_t most = twi_min(operation->most_inputs, MOST_INPUTS);
    const size_t count = twi_min(operation->least_inputs + choose(&from, MOST_INPUTS), most);
    tw_tensor inputs[MOST_INPUTS];
    for (size_t i = 0; i < count; i++) {
        const tw_spec *spec = choose_spec(&from);
        inputs[i] = filled(spec, (int)choose(&from, 256));
    }
    argument_store store = {0};
    choose_arguments(&from, operation, &store);
    try_call(&(tw_op){sizeof(tw_op), name, inputs, count, store.arguments, store.count});
    for (size_t i = 0; i < count; i++) {
        tw_spec_free((tw_spec *)inputs[i].spec);
        free(inputs[i].data);
    }
    return 0;
}
