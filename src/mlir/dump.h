/* What is known of a whole file. */
#ifndef TWI_MLIR_DUMP_H
#define TWI_MLIR_DUMP_H

#include "mlir/check.h"
#include "mlir/liveness.h"

enum { TWI_MLIR_MAX_ENTRIES = 1 << 22 };

/* A distinct tensor type or attribute. Its text takes a tenth of the room of its parts, so the
 * parts are read from the text again when they are needed. */
typedef struct twi_mlir_entry {
    char *text;
    twi_era era;
    twi_position position; /* Where it first appears. */
    uint64_t uses;
    bool is_tensor, in_l1;
    bool has_tensor; /* An attribute that is judged with a tensor type, and not by itself. */
    twi_mlir_cost cost;
} twi_mlir_entry;

typedef struct twi_mlir_function {
    char *name;
    uint64_t line;
    size_t first_value, value_count, duration;
    uint64_t peak_bytes, peak_line, peak_tensors; /* The line is 0 if nothing is ever in L1. */
} twi_mlir_function;

typedef struct twi_mlir_dump_finding {
    twi_position position;
    const char *rule;
    char *message;
} twi_mlir_dump_finding;

struct tw_mlir_dump {
    tw_allocator allocator;
    char *name, *chip_name;
    twi_mlir_target target;
    bool states_chip;     /* The target's chip is the dump's own. */
    twi_era era;          /* By the syntax alone. */
    size_t excused_count; /* The entries that only an older compiler could rightly have written. */
    uint64_t first_excused_line;
    const char *first_excused_rule;

    twi_mlir_entry *entries; /* In the order in which they first appear. */
    size_t entry_count, entry_capacity;
    const twi_mlir_entry **types; /* The tensor types, most waste first. */
    size_t type_count;
    twi_mlir_function *functions;
    size_t function_count, function_capacity;
    twi_mlir_dump_finding *findings; /* In the order of their entries. */
    size_t finding_count, finding_capacity;
};

#endif
