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

/* What a dump says of its chip. Zero where it says nothing. */
typedef struct twi_mlir_device {
    tw_size2d worker_grid, chip_grid;
    uint64_t l1_bytes, l1_reserved, dram_banks, dram_bank_bytes, dram_alignment;
    bool is_blackhole;
} twi_mlir_device;

/* What a scan gives besides the dump's entries, functions and era. */
typedef struct twi_mlir_scan {
    twi_mlir_device device;
    twi_liveness liveness;
    twi_position unclosed; /* Of a module or function that the file ends within; else line 0. */
    bool is_empty;         /* Of modules, functions and layouts. */
} twi_mlir_scan;

/* scan.c */
tw_status twi_mlir_scan_text(const char *text, size_t length, tw_mlir_dump *dump,
                             twi_mlir_scan *scan, tw_error *error);

/* catalog.c: the distinct entries of a dump that is being scanned. */
typedef struct twi_mlir_catalog {
    tw_mlir_dump *dump;
    twi_table by_spelling, by_text;
    uint64_t spelling_scope; /* Moves on whenever an alias may have changed its meaning. */
    tw_text scratch;
} twi_mlir_catalog;

twi_mlir_catalog twi_catalog_begin(tw_mlir_dump *dump);
/* Reads a tensor type or an attribute, and gives its entry; NULL if it has no layout. */
twi_mlir_entry *twi_catalog_read(twi_mlir_catalog *catalog, twi_reader *reader,
                                 twi_line_counter *lines);
void twi_catalog_end(twi_mlir_catalog *catalog);
tw_status twi_mlir_entry_parts(const twi_mlir_entry *entry, twi_mlir_parts *parts,
                               twi_mlir_storage *storage, tw_error *error);

/* device.c. The first statement of each figure counts. */
/* These two read what follows "#ttcore.system_desc", and "workerGrid". */
void twi_read_system_desc(twi_reader *reader, twi_mlir_device *device);
void twi_read_worker_grid(twi_reader *reader, twi_mlir_device *device, twi_era *era);
/* False, leaving the target alone, unless the dump states a chip that could exist. */
bool twi_target_device(twi_mlir_target *target, const twi_mlir_device *device);

#endif
