/* Element types: scalars and tiles. */
#ifndef TWI_MLIR_ELEMENT_H
#define TWI_MLIR_ELEMENT_H

#include "base/text.h"
#include "mlir/lexer.h"

typedef struct twi_mlir_element {
    char name[20]; /* The scalar, or the type inside the tile. */
    tw_tile tile;  /* Zero for a scalar. */
} twi_mlir_element;

static inline bool twi_element_is_tile(const twi_mlir_element *element) {
    return element->tile.height != 0;
}

/* False, having read nothing, if the next type is neither a scalar nor a tile. */
bool twi_element_accept(twi_lexer *lexer, twi_mlir_element *element);
void twi_element_print(tw_text *text, const twi_mlir_element *element, uint32_t date);

/* From MLIR's name for a type, or TT-NN's. A tile of all zeros is 32x32. */
tw_status twi_element_from_name(const char *name, tw_layout layout, tw_tile tile,
                                twi_mlir_element *element, tw_error *error);
/* False if TT-NN has no such dtype. */
bool twi_element_dtype(const twi_mlir_element *element, tw_dtype *dtype);
/* TT-NN's name, or else the element's own. */
const char *twi_element_dtype_name(const twi_mlir_element *element);
uint64_t twi_element_bytes(const twi_mlir_element *element);
/* What a tensor of these holds: a scalar, or for a block float the tile itself. */
twi_mlir_element twi_element_of_tensor(const twi_mlir_element *element);
/* The compiler's getScalarElementType: the same, but for the tiles that it widens to bf16. */
twi_mlir_element twi_element_scalar(const twi_mlir_element *element);

/* The shape with its last two dims multiplied by the tile's, or divided and rounded up. */
tw_shape twi_tiles_to_scalars(const tw_shape *shape, const twi_mlir_element *element);
tw_shape twi_scalars_to_tiles(const tw_shape *shape, const twi_mlir_element *element);

#endif
