/* When each tensor in L1 is held. The scan reports what it meets within a function, and needs no
 * knowledge of any operation's own syntax. Time counts the statements that define values. */
#ifndef TWI_MLIR_LIVENESS_H
#define TWI_MLIR_LIVENESS_H

#include "mlir/table.h"

#define TWI_NOT_IN_L1 SIZE_MAX

typedef struct twi_mlir_value {
    size_t type; /* Its entry in the dump. */
    uint64_t line;
    size_t born, last_held;
    bool is_argument, is_destination, is_deallocated;
} twi_mlir_value;

enum { TWI_MAX_RESULT_NAMES = 64 };

/* "%name" or "%name:count". */
typedef struct twi_result_name {
    twi_slice name;
    uint64_t count;
} twi_result_name;

typedef struct twi_statement {
    enum { TWI_NO_STATEMENT, TWI_AT_OPERANDS, TWI_AT_TYPES, TWI_AT_RESULT_TYPES } stage;
    int64_t depth; /* Of brackets, where it began. */
    uint64_t line;
    bool is_argument, makes_destination;
    size_t name_count;
    uint64_t result;     /* The one whose type comes next. */
    size_t last_type;    /* The result's, if no arrow follows. */
    size_t last_operand; /* A value, or TWI_NOT_IN_L1. */
} twi_statement;

typedef struct twi_liveness {
    const tw_allocator *allocator;
    twi_mlir_value *values; /* Of all functions, in the order of their definitions. */
    size_t value_count, value_capacity;
    bool out_of_memory;

    /* The function that is being read. */
    twi_table names;
    size_t first_value, time;
    bool deallocating;
    twi_statement statement;
    twi_result_name result_names[TWI_MAX_RESULT_NAMES];
} twi_liveness;

twi_liveness twi_liveness_begin(const tw_allocator *allocator);
void twi_liveness_free(twi_liveness *liveness);

void twi_liveness_define(twi_liveness *liveness, const twi_result_name *names, size_t count,
                         bool is_argument, int64_t depth, uint64_t line);
void twi_liveness_use(twi_liveness *liveness, twi_slice name, uint64_t result);
/* A word, or what a string holds, which may name an operation. */
void twi_liveness_word(twi_liveness *liveness, twi_slice word);
/* ':', ',', a closing bracket, or '>' for an arrow. `depth` is that after it. */
void twi_liveness_mark(twi_liveness *liveness, char mark, int64_t depth);
void twi_liveness_type(twi_liveness *liveness, size_t type, int64_t depth);
void twi_liveness_end_function(twi_liveness *liveness);

#endif
