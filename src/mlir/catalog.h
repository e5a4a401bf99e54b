/* The distinct entries of a dump that is being scanned. */
#ifndef TWI_MLIR_CATALOG_H
#define TWI_MLIR_CATALOG_H

#include "mlir/dump.h"

typedef struct twi_mlir_catalog {
    tw_mlir_dump *dump;
    twi_table by_spelling, by_text;
    uint64_t spelling_scope; /* Moves on whenever an alias may have changed its meaning. */
    tw_text scratch;
} twi_mlir_catalog;

twi_mlir_catalog twi_catalog_begin(tw_mlir_dump *dump);
/* Reads a tensor type or an attribute, and gives its entry; NULL if it has no layout. */
twi_mlir_entry *twi_catalog_read(twi_mlir_catalog *catalog, twi_lexer *lexer,
                                 twi_line_counter *lines);
void twi_catalog_end(twi_mlir_catalog *catalog);
tw_status twi_mlir_entry_parts(const twi_mlir_entry *entry, twi_mlir_parts *parts,
                               twi_mlir_storage *storage, tw_error *error);

#endif
