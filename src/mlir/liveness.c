#include "mlir/liveness.h"

twi_liveness twi_liveness_begin(const tw_allocator *allocator) {
    return (twi_liveness){.allocator = allocator, .names = {.allocator = allocator}};
}

void twi_liveness_free(twi_liveness *liveness) {
    twi_table_free(&liveness->names);
    twi_free(liveness->allocator, liveness->values);
}

static void name_value(twi_liveness *liveness, uint64_t result, size_t value) {
    for (size_t i = 0; i < liveness->statement.name_count; i++) {
        const twi_result_name *name = &liveness->result_names[i];
        if (result < name->count) {
            liveness->out_of_memory |=
                !twi_table_set(&liveness->names, (twi_table_key){name->name, result}, value);
            return;
        }
        result -= name->count;
    }
}

/* Early operations wrote their result into a last operand that ttnn.empty had made. */
static bool writes_into_operand(const twi_liveness *liveness, size_t type) {
    const size_t operand = liveness->statement.last_operand;
    return operand != TWI_NOT_IN_L1 && liveness->values[operand].is_destination &&
           liveness->values[operand].type == type;
}

static void add_result(twi_liveness *liveness, size_t type) {
    const twi_statement *statement = &liveness->statement;
    if (type == TWI_NOT_IN_L1) {
        return;
    }
    if (writes_into_operand(liveness, type)) {
        name_value(liveness, statement->result, statement->last_operand);
        return;
    }
    if (!twi_reserve(liveness->allocator, &liveness->values, &liveness->value_capacity,
                     liveness->value_count + 1, sizeof *liveness->values)) {
        liveness->out_of_memory = true;
        return;
    }
    name_value(liveness, statement->result, liveness->value_count);
    liveness->values[liveness->value_count++] =
        (twi_mlir_value){.type = type,
                         .line = statement->line,
                         .born = liveness->time,
                         .last_held = liveness->time,
                         .is_argument = statement->is_argument,
                         .is_destination = statement->makes_destination};
}

static void end_statement(twi_liveness *liveness) {
    if (liveness->statement.stage == TWI_AT_TYPES) {
        add_result(liveness, liveness->statement.last_type);
    }
    liveness->statement.stage = TWI_NO_STATEMENT;
    liveness->deallocating = false;
}

void twi_liveness_define(twi_liveness *liveness, const twi_result_name *names, size_t count,
                         bool is_argument, int64_t depth, uint64_t line) {
    end_statement(liveness);
    liveness->time += !is_argument;
    memcpy(liveness->result_names, names, count * sizeof *names);
    liveness->statement = (twi_statement){.stage = TWI_AT_OPERANDS,
                                          .depth = depth,
                                          .line = line,
                                          .is_argument = is_argument,
                                          .name_count = count,
                                          .last_type = TWI_NOT_IN_L1,
                                          .last_operand = TWI_NOT_IN_L1};
}

void twi_liveness_use(twi_liveness *liveness, twi_slice name, uint64_t result) {
    if (liveness->statement.stage > TWI_AT_OPERANDS) {
        end_statement(liveness);
    }
    size_t index = TWI_NOT_IN_L1;
    if (twi_table_get(&liveness->names, (twi_table_key){name, result}, &index) &&
        !liveness->values[index].is_deallocated) {
        liveness->values[index].last_held = liveness->time;
        liveness->values[index].is_deallocated = liveness->deallocating;
    }
    liveness->statement.last_operand = index;
    liveness->deallocating = false;
}

void twi_liveness_word(twi_liveness *liveness, twi_slice word) {
    if (twi_slice_is(word, "ttnn.deallocate") || twi_slice_is(word, "ttnn.dealloc")) {
        end_statement(liveness);
        liveness->deallocating = true;
    } else if (twi_slice_is(word, "ttnn.empty")) {
        liveness->statement.makes_destination = true;
    }
}

void twi_liveness_mark(twi_liveness *liveness, char mark, int64_t depth) {
    twi_statement *statement = &liveness->statement;
    if (statement->stage == TWI_NO_STATEMENT) {
        return;
    }
    if (depth < statement->depth) {
        end_statement(liveness);
    } else if (mark == ':' && depth == statement->depth && statement->stage == TWI_AT_OPERANDS) {
        statement->stage = TWI_AT_TYPES;
    } else if (mark == '>' && depth == statement->depth && statement->stage == TWI_AT_TYPES) {
        statement->stage = TWI_AT_RESULT_TYPES;
    } else if (mark == ',' && statement->stage == TWI_AT_RESULT_TYPES) {
        statement->result++;
    }
}

void twi_liveness_type(twi_liveness *liveness, size_t type, int64_t depth) {
    twi_statement *statement = &liveness->statement;
    if (statement->stage == TWI_AT_RESULT_TYPES) {
        add_result(liveness, type);
    } else if (statement->stage == TWI_AT_TYPES && depth == statement->depth) {
        statement->last_type = type;
    }
}

void twi_liveness_end_function(twi_liveness *liveness) {
    end_statement(liveness);
    /* The caller holds the arguments. Any other value that is never deallocated goes with its last
     * use: either that operation frees it, or the pass that adds deallocations has yet to run. */
    for (size_t i = liveness->first_value; i < liveness->value_count; i++) {
        twi_mlir_value *value = &liveness->values[i];
        if (!value->is_deallocated && value->is_argument) {
            value->last_held = liveness->time;
        }
    }
    twi_table_free(&liveness->names);
    liveness->first_value = liveness->value_count;
    liveness->time = 0;
}
