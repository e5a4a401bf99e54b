/* Checking a call's arguments against what its operation declares, and reading them. */
#include "ops/arguments.h"
#include "base/dtype.h"
#include "spec/chip.h"

#include <string.h>

static const struct {
    int64_t least, most;
} ranges[] = {[TWI_SIGNED] = {-(int64_t)TWI_MAX_DIM, TWI_MAX_DIM},
              [TWI_UNSIGNED] = {0, TWI_MAX_DIM},
              [TWI_POSITIVE] = {1, TWI_MAX_DIM},
              [TWI_FLAG] = {0, 1},
              [TWI_DTYPE] = {0, TWI_DTYPE_COUNT - 1},
              [TWI_LAYOUT] = {0, TW_LAYOUT_ROW_MAJOR},
              [TWI_ROUNDING] = {0, TW_ROUNDING_DEVICE},
              [TWI_ARCHITECTURE] = {0, TW_ARCHITECTURE_GRAYSKULL},
              [TWI_SHARDING] = {TW_HEIGHT_SHARDED, TW_BLOCK_SHARDED}};

static const twi_parameter for_new_outputs[] = {
    {"memory_config", TWI_MEMORY, TWI_OPTIONAL}, {"dtype", TWI_DTYPE, TWI_OPTIONAL}, {0}};
static const twi_parameter for_moving_values[] = {{"rounding", TWI_ROUNDING, TWI_OPTIONAL}, {0}};
static const twi_parameter for_all[] = {
    {"chip", TWI_CHIP, TWI_OPTIONAL}, {"architecture", TWI_ARCHITECTURE, TWI_OPTIONAL}, {0}};
static const twi_parameter for_padding[] = {{"pad_value", TWI_NUMBER, TWI_OPTIONAL}, {0}};

typedef struct parameter_set {
    size_t count;
    const twi_parameter *parameters[2 * TWI_MAX_PARAMETERS];
} parameter_set;

static const twi_parameter *find_parameter(const parameter_set *set, const char *name) {
    for (size_t i = 0; name && i < set->count; i++) {
        if (strcmp(set->parameters[i]->name, name) == 0) {
            return set->parameters[i];
        }
    }
    return NULL;
}

static void add_parameters(parameter_set *set, const twi_parameter *parameters) {
    for (size_t i = 0; i < TWI_MAX_PARAMETERS && parameters[i].name; i++) {
        if (!find_parameter(set, parameters[i].name)) {
            set->parameters[set->count++] = &parameters[i];
        }
    }
}

static parameter_set parameters_of(const twi_operation *operation) {
    parameter_set set = {0};
    add_parameters(&set, operation->parameters);
    if (!operation->in_place) {
        add_parameters(&set, for_new_outputs);
    }
    if (operation->run && !operation->in_place) {
        add_parameters(&set, for_padding);
    }
    if (operation->run) {
        add_parameters(&set, for_moving_values);
    }
    add_parameters(&set, for_all);
    return set;
}

static twi_list integers_of(const tw_argument *argument) {
    return argument->kind == TW_ARGUMENT_LIST ? (twi_list){argument->value.list, argument->count}
                                              : (twi_list){&argument->value.integer, 1};
}

static tw_status check_integers(const twi_parameter *parameter, const tw_argument *argument,
                                tw_error *error) {
    const bool takes_list = parameter->flags & TWI_LIST;
    const bool is_list =
        argument->kind == TW_ARGUMENT_LIST && (argument->value.list || argument->count == 0);
    if (argument->kind != TW_ARGUMENT_INTEGER && !(takes_list && is_list)) {
        return twi_invalid(error, "%s must be %s", parameter->name,
                           takes_list ? "a list of integers" : "an integer");
    }
    const twi_list list = integers_of(argument);
    const int64_t least = ranges[parameter->type].least;
    const int64_t most = ranges[parameter->type].most;
    for (size_t i = 0; i < list.count; i++) {
        if (list.values[i] < least || list.values[i] > most) {
            return twi_invalid(error, "%s%s must be from %" PRId64 " to %" PRId64 ", not %" PRId64,
                               is_list ? "each entry of " : "", parameter->name, least, most,
                               list.values[i]);
        }
    }
    return TW_OK;
}

static tw_status check_value(const twi_parameter *parameter, const tw_argument *argument,
                             tw_error *error) {
    if (parameter->type == TWI_NUMBER) {
        return argument->kind == TW_ARGUMENT_NUMBER || argument->kind == TW_ARGUMENT_INTEGER
                   ? TW_OK
                   : twi_invalid(error, "%s must be a number", parameter->name);
    }
    if (parameter->type == TWI_CHIP) {
        return argument->kind == TW_ARGUMENT_CHIP
                   ? TW_OK
                   : twi_invalid(error, "%s must be a chip", parameter->name);
    }
    if (parameter->type != TWI_MEMORY) {
        return check_integers(parameter, argument, error);
    }
    if (argument->kind != TW_ARGUMENT_MEMORY || !argument->value.memory) {
        return twi_invalid(error, "%s must be a memory config", parameter->name);
    }
    tw_memory_config memory;
    return twi_read_sized(&memory, sizeof memory, argument->value.memory, "tw_memory_config",
                          error);
}

static tw_status refuse_unknown(const parameter_set *set, const char *name, tw_error *error) {
    twi_error_set(error, TW_ERROR_INVALID, "unknown argument \"%.80s\"; it takes",
                  name ? name : "");
    for (size_t i = 0; i < set->count; i++) {
        twi_error_append(error, "%s %s", i ? "," : "", set->parameters[i]->name);
    }
    return TW_ERROR_INVALID;
}

tw_status twi_check_arguments(const twi_call *call, tw_error *error) {
    if (call->op.argument_count > 0 && !call->op.arguments) {
        return twi_invalid(error, "the list of %zu arguments is NULL", call->op.argument_count);
    }
    const parameter_set set = parameters_of(call->operation);
    for (size_t i = 0; i < call->op.argument_count; i++) {
        const tw_argument *argument = &call->op.arguments[i];
        const twi_parameter *parameter = find_parameter(&set, argument->name);
        if (!parameter) {
            return refuse_unknown(&set, argument->name, error);
        }
        if (twi_argument(call, argument->name) != argument) {
            return twi_invalid(error, "%s is given twice", argument->name);
        }
        TWI_TRY(check_value(parameter, argument, error));
    }
    for (size_t i = 0; i < set.count; i++) {
        const twi_parameter *parameter = set.parameters[i];
        if (parameter->flags & TWI_REQUIRED && !twi_argument(call, parameter->name)) {
            return twi_invalid(error, "the argument %s is missing", parameter->name);
        }
    }
    const size_t tile_entries = twi_list_of(call, "tile").count;
    if (twi_argument(call, "tile") && tile_entries != 2) {
        return twi_invalid(error, "tile must be a height and a width, not %zu numbers",
                           tile_entries);
    }
    return TW_OK;
}

tw_status twi_chip_of(const twi_call *call, tw_chip *chip, tw_error *error) {
    const tw_argument *given = twi_argument(call, "chip");
    if (!given && twi_unsigned(call, "architecture", 0) == TW_ARCHITECTURE_BLACKHOLE) {
        chip->size = sizeof *chip;
        return tw_chip_from_name("blackhole", chip, error);
    }
    return twi_read_chip(chip, given ? given->value.chip : NULL, error);
}

bool twi_memory_config_of(const twi_call *call, tw_memory_config *memory) {
    const tw_argument *given = twi_argument(call, "memory_config");
    return given && twi_read_sized(memory, sizeof *memory, given->value.memory, "", NULL) == TW_OK;
}

const tw_argument *twi_argument(const twi_call *call, const char *name) {
    for (size_t i = 0; i < call->op.argument_count; i++) {
        if (strcmp(call->op.arguments[i].name, name) == 0) {
            return &call->op.arguments[i];
        }
    }
    return NULL;
}

int64_t twi_integer(const twi_call *call, const char *name, int64_t otherwise) {
    const tw_argument *argument = twi_argument(call, name);
    return argument ? argument->value.integer : otherwise;
}

uint64_t twi_unsigned(const twi_call *call, const char *name, uint64_t otherwise) {
    return (uint64_t)twi_integer(call, name, (int64_t)otherwise);
}

double twi_number(const twi_call *call, const char *name, double otherwise) {
    const tw_argument *argument = twi_argument(call, name);
    if (!argument) {
        return otherwise;
    }
    return argument->kind == TW_ARGUMENT_NUMBER ? argument->value.number
                                                : (double)argument->value.integer;
}

twi_list twi_list_of(const twi_call *call, const char *name) {
    const tw_argument *argument = twi_argument(call, name);
    return argument ? integers_of(argument) : (twi_list){0};
}

tw_status twi_shape_of(const twi_call *call, const char *name, tw_shape *shape, tw_error *error) {
    const twi_list list = twi_list_of(call, name);
    if (list.count > TW_MAX_RANK) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED, "%s has rank %zu; the limit is %d", name,
                        list.count, TW_MAX_RANK);
    }
    *shape = (tw_shape){.rank = (uint32_t)list.count};
    for (size_t i = 0; i < list.count; i++) {
        shape->dims[i] = (uint64_t)list.values[i];
    }
    return TW_OK;
}

tw_status twi_pair_of(const twi_call *call, const char *name, tw_size2d *pair, tw_error *error) {
    const twi_list list = twi_list_of(call, name);
    if (list.count == 1 || list.count == 2) {
        *pair = (tw_size2d){(uint64_t)list.values[0], (uint64_t)list.values[list.count - 1]};
    } else if (twi_argument(call, name)) {
        return twi_invalid(error, "%s must be one number, or a height and a width, not %zu numbers",
                           name, list.count);
    }
    return TW_OK;
}

tw_status twi_check_one_for_each_dim(const twi_call *call, const char *name, const tw_shape *shape,
                                     tw_error *error) {
    const size_t count = twi_list_of(call, name).count;
    if (twi_argument(call, name) && count != shape->rank) {
        return twi_invalid(error, "%s needs one entry for each dim of %s, but has %zu", name,
                           twi_shape_label(shape).text, count);
    }
    return TW_OK;
}

tw_status twi_resolve_dim(int64_t given, const tw_shape *shape, uint32_t *dim, tw_error *error) {
    const int64_t rank = shape->rank;
    if (given < -rank || given >= rank) {
        return twi_invalid(error, "the shape %s has no dim %" PRId64, twi_shape_label(shape).text,
                           given);
    }
    *dim = (uint32_t)(given < 0 ? given + rank : given);
    return TW_OK;
}

uint32_t twi_dim_of(const twi_call *call, const char *name, int64_t otherwise,
                    const tw_shape *shape) {
    const int64_t given = twi_integer(call, name, otherwise);
    return (uint32_t)(given < 0 ? given + shape->rank : given);
}

tw_status twi_mark_dims(const twi_call *call, const char *name, const tw_shape *shape,
                        bool marked[TW_MAX_RANK], tw_error *error) {
    const twi_list dims = twi_list_of(call, name);
    for (uint32_t dim = 0; dim < TW_MAX_RANK; dim++) {
        marked[dim] = dims.count == 0 && dim < shape->rank;
    }
    for (size_t i = 0; i < dims.count; i++) {
        uint32_t dim = 0;
        if (shape->rank > 0 || dims.values[i] < -1 || dims.values[i] > 0) {
            TWI_TRY(twi_resolve_dim(dims.values[i], shape, &dim, error));
        }
        if (marked[dim]) {
            return twi_invalid(error, "dim %" PRIu32 " is named twice", dim);
        }
        marked[dim] = true;
    }
    return TW_OK;
}

tw_status twi_check_rank(const tw_shape *shape, uint32_t rank, const char *form, tw_error *error) {
    if (shape->rank != rank) {
        return twi_invalid(error, "%s must have rank %" PRIu32 ", but its shape is %s", form, rank,
                           twi_shape_label(shape).text);
    }
    return TW_OK;
}
