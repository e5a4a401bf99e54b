/* Affine maps, such as (d0, d1, d2) -> (d0 * 64 + d1, d2). */
#ifndef TWI_MLIR_AFFINE_H
#define TWI_MLIR_AFFINE_H

#include "base/text.h"
#include "mlir/lexer.h"

enum { TWI_AFFINE_MAX_NODES = 128 };

typedef enum twi_affine_operation {
    TWI_AFFINE_CONSTANT,
    TWI_AFFINE_DIM,
    TWI_AFFINE_NEGATE,
    TWI_AFFINE_MULTIPLY,
    TWI_AFFINE_FLOORDIV,
    TWI_AFFINE_CEILDIV,
    TWI_AFFINE_MOD,
    TWI_AFFINE_ADD,
    TWI_AFFINE_SUBTRACT
} twi_affine_operation;

/* Operands come before the node that uses them. */
typedef struct twi_affine_node {
    twi_affine_operation operation;
    uint8_t left, right;
    int64_t value; /* A constant, or the number of a dim. */
} twi_affine_node;

/* A map that is absent has no nodes. */
typedef struct twi_affine_map {
    uint32_t dim_count, result_count, node_count;
    uint8_t results[TW_MAX_RANK];
    const twi_affine_node *nodes;
} twi_affine_map;

typedef struct twi_affine_storage {
    twi_affine_node nodes[TWI_AFFINE_MAX_NODES];
} twi_affine_storage;

/* Folds constants and drops "* 1", as MLIR does. */
twi_affine_map twi_affine_read(twi_lexer *lexer, twi_affine_storage *storage);
void twi_affine_print(tw_text *text, const twi_affine_map *map);

/* Result i folds the dims of spans[i] into one, in row-major order; an empty span gives 0. The
 * spans must not overlap, and the shape's volume must fit an int64_t. */
twi_affine_map twi_affine_collapse(const tw_shape *shape, const tw_mlir_interval *spans,
                                   uint32_t span_count, twi_affine_storage *storage);

/* Both are false on overflow, or for a divisor that is not positive. */
bool twi_affine_apply(const twi_affine_map *map, const int64_t *point, int64_t *results);
/* How far each result ranges over a shape. Also false if the ranks differ. */
bool twi_affine_extent(const twi_affine_map *map, const tw_shape *shape, tw_shape *extent);

#endif
