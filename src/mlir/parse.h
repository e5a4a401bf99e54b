/* The grammar of tensor types and their attributes. */
#ifndef TWI_MLIR_PARSE_H
#define TWI_MLIR_PARSE_H

#include "mlir/parts.h"

/* Reads a tensor type or one of the five attributes. False if the lexer failed, or if it is a
 * tensor type with another encoding or none, which is then skipped. */
bool twi_mlir_read(twi_lexer *lexer, twi_mlir_parts *parts, twi_mlir_storage *storage);
/* Whether the word is one of the five attributes, and which. */
bool twi_mlir_find_attribute(twi_slice word, tw_mlir_attribute *attribute);

#endif
