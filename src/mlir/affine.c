#include "mlir/affine.h"

#include "spec/shape.h"

static const char *const spellings[] = {
    [TWI_AFFINE_MULTIPLY] = "*",      [TWI_AFFINE_FLOORDIV] = "floordiv",
    [TWI_AFFINE_CEILDIV] = "ceildiv", [TWI_AFFINE_MOD] = "mod",
    [TWI_AFFINE_ADD] = "+",           [TWI_AFFINE_SUBTRACT] = "-"};

/* Never gives INT64_MIN, so that every result can be negated and printed. */
static bool compute(twi_affine_operation operation, int64_t a, int64_t b, int64_t *result) {
    bool overflow = false;
    switch (operation) {
    case TWI_AFFINE_NEGATE: *result = -a; break;
    case TWI_AFFINE_ADD: overflow = __builtin_add_overflow(a, b, result); break;
    case TWI_AFFINE_SUBTRACT: overflow = __builtin_sub_overflow(a, b, result); break;
    case TWI_AFFINE_MULTIPLY: overflow = __builtin_mul_overflow(a, b, result); break;
    default:
        if (b <= 0) {
            return false;
        }
        *result = operation == TWI_AFFINE_FLOORDIV  ? a / b - (a % b < 0)
                  : operation == TWI_AFFINE_CEILDIV ? a / b + (a % b > 0)
                                                    : a % b + (a % b < 0 ? b : 0);
    }
    return !overflow && *result != INT64_MIN;
}

typedef struct builder {
    twi_affine_map map;
    twi_affine_node *nodes;
    bool full;
} builder;

static builder begin_map(twi_affine_storage *storage) {
    storage->nodes[0] = (twi_affine_node){0};
    return (builder){.map.nodes = storage->nodes, .nodes = storage->nodes};
}

static uint8_t push(builder *b, twi_affine_node node) {
    if (b->map.node_count == TWI_AFFINE_MAX_NODES) {
        b->full = true;
        return 0;
    }
    b->nodes[b->map.node_count] = node;
    return (uint8_t)b->map.node_count++;
}

static uint8_t constant(builder *b, int64_t value) {
    return push(b, (twi_affine_node){.operation = TWI_AFFINE_CONSTANT, .value = value});
}

static uint8_t dim(builder *b, int64_t number) {
    return push(b, (twi_affine_node){.operation = TWI_AFFINE_DIM, .value = number});
}

static bool is_constant(const builder *b, uint8_t node) {
    return b->nodes[node].operation == TWI_AFFINE_CONSTANT;
}

static uint8_t negate(builder *b, uint8_t operand) {
    twi_affine_node *node = &b->nodes[operand];
    if (node->operation == TWI_AFFINE_CONSTANT) {
        node->value = -node->value;
        return operand;
    }
    return node->operation == TWI_AFFINE_NEGATE
               ? node->left
               : push(b, (twi_affine_node){.operation = TWI_AFFINE_NEGATE, .left = operand});
}

/* Stores the result in the left constant, if both are constants and it can be computed. */
static bool fold(builder *b, twi_affine_operation operation, uint8_t left, uint8_t right) {
    int64_t value;
    const bool folds = is_constant(b, left) && is_constant(b, right) &&
                       compute(operation, b->nodes[left].value, b->nodes[right].value, &value);
    if (folds) {
        b->nodes[left].value = value;
    }
    return folds;
}

static uint8_t combine(builder *b, twi_affine_operation operation, uint8_t left, uint8_t right) {
    if (fold(b, operation, left, right)) {
        return left;
    }
    if (operation == TWI_AFFINE_MULTIPLY && is_constant(b, left) && !is_constant(b, right)) {
        return combine(b, operation, right, left);
    }
    if (operation == TWI_AFFINE_MULTIPLY && is_constant(b, right)) {
        const twi_affine_node inner = b->nodes[left];
        if (b->nodes[right].value == 1) {
            return left;
        }
        if (inner.operation == TWI_AFFINE_MULTIPLY && fold(b, operation, inner.right, right)) {
            return combine(b, operation, inner.left, inner.right);
        }
    }
    return push(b, (twi_affine_node){.operation = operation, .left = left, .right = right});
}

twi_affine_map twi_affine_collapse(const tw_shape *shape, const tw_mlir_interval *spans,
                                   uint32_t span_count, twi_affine_storage *storage) {
    builder b = begin_map(storage);
    for (uint32_t i = 0; i < span_count; i++) {
        const uint32_t begin = (uint32_t)spans[i].begin, end = (uint32_t)spans[i].end;
        uint8_t sum = begin < end ? 0 : constant(&b, 0);
        for (uint32_t d = begin; d < end; d++) {
            const uint8_t index = dim(&b, d);
            const uint8_t stride = constant(&b, (int64_t)twi_shape_product(shape, d + 1, end));
            const uint8_t term = combine(&b, TWI_AFFINE_MULTIPLY, index, stride);
            sum = d == begin ? term : combine(&b, TWI_AFFINE_ADD, sum, term);
        }
        b.map.results[i] = sum;
    }
    b.map.dim_count = shape->rank;
    b.map.result_count = span_count;
    return b.map;
}

typedef struct parser {
    twi_lexer *lexer;
    builder builder;
    twi_slice dims[TW_MAX_RANK];
    unsigned depth;
} parser;

static uint8_t read_sum(parser *p);

static void check_size(parser *p) {
    if (p->builder.full) {
        twi_lexer_fail(p->lexer, TW_ERROR_UNSUPPORTED, "the map is past the limit of %d terms",
                       TWI_AFFINE_MAX_NODES);
    }
}

static uint8_t read_dim(parser *p) {
    const twi_slice word = twi_peek_word(p->lexer);
    for (uint32_t i = 0; i < p->builder.map.dim_count; i++) {
        if (twi_slice_equal(word, p->dims[i])) {
            p->lexer->at += word.length;
            return dim(&p->builder, i);
        }
    }
    twi_expected(p->lexer, "one of the map's dims, a number or '('");
    return 0;
}

static uint8_t read_parenthesised(parser *p) {
    if (++p->depth > TWI_MLIR_MAX_NESTING) {
        twi_lexer_fail(p->lexer, TW_ERROR_UNSUPPORTED,
                       "parentheses nest past the limit of %d levels", TWI_MLIR_MAX_NESTING);
        return 0;
    }
    const uint8_t sum = read_sum(p);
    twi_expect(p->lexer, ")");
    p->depth--;
    return sum;
}

static uint8_t read_factor(parser *p) {
    bool negative = false;
    while (twi_accept(p->lexer, "-")) {
        negative = !negative;
    }
    uint8_t factor;
    if (twi_accept(p->lexer, "(")) {
        factor = read_parenthesised(p);
    } else if (twi_is_digit(twi_peek(p->lexer))) {
        factor = constant(&p->builder, (int64_t)twi_read_number(p->lexer, INT64_MAX));
    } else {
        factor = read_dim(p);
    }
    check_size(p);
    return negative ? negate(&p->builder, factor) : factor;
}

/* Reads operands that are joined by the operations from `first` to `last`. */
static uint8_t read_chain(parser *p, uint8_t (*read_operand)(parser *), twi_affine_operation first,
                          twi_affine_operation last) {
    uint8_t chain = read_operand(p);
    for (twi_affine_operation operation = first; operation <= last;) {
        const char *spelling = spellings[operation];
        if (spelling[1] ? twi_accept_word(p->lexer, spelling) : twi_accept(p->lexer, spelling)) {
            chain = combine(&p->builder, operation, chain, read_operand(p));
            operation = first;
        } else {
            operation++;
        }
    }
    return chain;
}

static uint8_t read_product(parser *p) {
    return read_chain(p, read_factor, TWI_AFFINE_MULTIPLY, TWI_AFFINE_MOD);
}

static uint8_t read_sum(parser *p) {
    return read_chain(p, read_product, TWI_AFFINE_ADD, TWI_AFFINE_SUBTRACT);
}

/* Steps through "(a, b)": whether another item follows the `count` that were read. */
static bool list_continues(twi_lexer *lexer, uint32_t count) {
    if (count == 0) {
        twi_expect(lexer, "(");
    }
    if (twi_accept(lexer, ")")) {
        return false;
    }
    if (count > 0 && !twi_accept(lexer, ",")) {
        twi_expected(lexer, "',' or ')'");
    }
    if (count == TW_MAX_RANK) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED, "the map's rank is past the limit of %d",
                       TW_MAX_RANK);
    }
    return lexer->status == TW_OK;
}

twi_affine_map twi_affine_read(twi_lexer *lexer, twi_affine_storage *storage) {
    parser p = {.lexer = lexer, .builder = begin_map(storage)};
    twi_affine_map *map = &p.builder.map;
    const twi_visit visit = twi_enter_alias(lexer);
    const bool wrapped = twi_accept_word(lexer, "affine_map") && twi_accept(lexer, "<");
    if (twi_peek(lexer) != '(') {
        twi_expected(lexer, "a map, such as (d0, d1) -> (d0, d1)");
    }
    while (list_continues(lexer, map->dim_count)) {
        const twi_slice name = p.dims[map->dim_count++] = twi_peek_word(lexer);
        lexer->at += name.length;
        if (name.length == 0 || twi_is_digit(*name.start)) {
            lexer->at = name.start;
            twi_expected(lexer, "the name of a dim");
        }
    }
    twi_expect(lexer, "->");
    while (list_continues(lexer, map->result_count)) {
        map->results[map->result_count++] = read_sum(&p);
    }
    check_size(&p);
    if (wrapped) {
        twi_expect(lexer, ">");
    }
    twi_leave_alias(lexer, visit);
    return *map;
}

/* How loosely an operation binds. */
static int looseness(twi_affine_operation operation) {
    return operation >= TWI_AFFINE_ADD ? 2 : operation >= TWI_AFFINE_MULTIPLY;
}

static void print_node(tw_text *text, const twi_affine_map *map, uint8_t index, int loosest) {
    const twi_affine_node *node = &map->nodes[index];
    const int own = looseness(node->operation);
    twi_text_put(text, own > loosest ? "(" : "");
    if (node->operation == TWI_AFFINE_NEGATE) {
        twi_text_put(text, "-");
        print_node(text, map, node->left, 0);
    } else if (own == 0) {
        twi_text_printf(text, "%s%" PRId64, node->operation == TWI_AFFINE_DIM ? "d" : "",
                        node->value);
    } else {
        print_node(text, map, node->left, own);
        twi_text_printf(text, " %s ", spellings[node->operation]);
        print_node(text, map, node->right, own - 1);
    }
    twi_text_put(text, own > loosest ? ")" : "");
}

void twi_affine_print(tw_text *text, const twi_affine_map *map) {
    twi_text_put(text, "(");
    for (uint32_t i = 0; i < map->dim_count; i++) {
        twi_text_printf(text, "%sd%" PRIu32, i ? ", " : "", i);
    }
    twi_text_put(text, ") -> (");
    for (uint32_t i = 0; i < map->result_count; i++) {
        twi_text_put(text, i ? ", " : "");
        print_node(text, map, map->results[i], looseness(TWI_AFFINE_ADD));
    }
    twi_text_put(text, ")");
}

static bool evaluate(const twi_affine_map *map, uint8_t index, const int64_t *point,
                     int64_t *value) {
    const twi_affine_node *node = &map->nodes[index];
    if (node->operation == TWI_AFFINE_CONSTANT || node->operation == TWI_AFFINE_DIM) {
        *value = node->operation == TWI_AFFINE_DIM ? point[node->value] : node->value;
        return true;
    }
    int64_t left, right = 0;
    return evaluate(map, node->left, point, &left) &&
           (node->operation == TWI_AFFINE_NEGATE || evaluate(map, node->right, point, &right)) &&
           compute(node->operation, left, right, value);
}

bool twi_affine_apply(const twi_affine_map *map, const int64_t *point, int64_t *results) {
    for (uint32_t i = 0; i < map->result_count; i++) {
        if (!evaluate(map, map->results[i], point, &results[i])) {
            return false;
        }
    }
    return true;
}

bool twi_affine_extent(const twi_affine_map *map, const tw_shape *shape, tw_shape *extent) {
    const int64_t origin[TW_MAX_RANK] = {0};
    int64_t corner[TW_MAX_RANK] = {0}, low[TW_MAX_RANK], high[TW_MAX_RANK];
    for (uint32_t i = 0; i < shape->rank; i++) {
        corner[i] = (int64_t)shape->dims[i] - 1;
    }
    if (map->dim_count != shape->rank || !twi_affine_apply(map, origin, low) ||
        !twi_affine_apply(map, corner, high)) {
        return false;
    }
    *extent = (tw_shape){.rank = map->result_count};
    for (uint32_t i = 0; i < map->result_count; i++) {
        extent->dims[i] = high[i] < low[i] ? 0 : (uint64_t)high[i] - (uint64_t)low[i] + 1;
    }
    return true;
}
