#include "mlir/element.h"

#include "base/arith.h"
#include "spec/spec.h"
#include "spec/tile.h"

#include <stdio.h>
#include <stdlib.h>

enum { NO_DTYPE = -1, MAX_TILE_SIDE = 1 << 12 };

typedef struct tile_type {
    const char *name;
    const char *scalar; /* NULL for a block float. */
    int dtype;
    uint32_t bits;
} tile_type;

static const tile_type tile_types[] = {
    {"f32", "f32", TW_FLOAT32, 32},     {"bf16", "bf16", TW_BFLOAT16, 16},
    {"bfp_bf8", NULL, TW_BFLOAT8_B, 8}, {"bfp_bf4", NULL, TW_BFLOAT4_B, 4},
    {"si32", "si32", TW_INT32, 32},     {"u32", "ui32", TW_UINT32, 32},
    {"u16", "ui16", TW_UINT16, 16},     {"u8", "ui8", TW_UINT8, 8},
    {"f16", "f16", NO_DTYPE, 16},       {"i1", "i1", NO_DTYPE, 8},
    {"bfp_f8", NULL, NO_DTYPE, 8},      {"bfp_f4", NULL, NO_DTYPE, 4},
    {"bfp_f2", NULL, NO_DTYPE, 2},      {"bfp_bf2", NULL, NO_DTYPE, 2}};

/* The scalars that the compiler holds as another type. */
static const struct {
    const char *scalar, *tile_type;
} held_as[] = {{"f64", "f32"},  {"i32", "si32"},  {"si64", "si32"}, {"i64", "si32"},
               {"ui64", "u32"}, {"index", "u32"}, {"i16", "u16"},   {"si16", "u16"},
               {"i8", "u8"},    {"si8", "u8"}};

/* By its name in a tile, or by the name of any scalar that it holds. */
static const tile_type *find_tile_type(twi_slice name) {
    for (size_t i = 0; i < TWI_COUNT(held_as); i++) {
        name = twi_slice_is(name, held_as[i].scalar) ? twi_slice_of(held_as[i].tile_type) : name;
    }
    for (size_t i = 0; i < TWI_COUNT(tile_types); i++) {
        const tile_type *type = &tile_types[i];
        if (twi_slice_is(name, type->name) || (type->scalar && twi_slice_is(name, type->scalar))) {
            return type;
        }
    }
    return NULL;
}

static const tile_type *tile_type_of(const twi_mlir_element *element) {
    return find_tile_type(twi_slice_of(element->name));
}

/* The width of one of MLIR's built-in scalars, such as si32 or f8E4M3FN; 0 for any other name. */
static uint64_t scalar_bits(const char *name) {
    static const char *const families[] = {"i", "si", "ui", "f", "bf", "tf"};
    for (size_t i = 0; i < TWI_COUNT(families); i++) {
        const char *rest = twi_starts_with(name, families[i]) ? name + strlen(families[i]) : "";
        uint64_t bits;
        if (twi_scan_decimal(&rest, NULL, &bits)) {
            return !*rest || (*name == 'f' && *rest == 'E') ? bits : 0;
        }
    }
    return strcmp(name, "index") == 0 ? 64 : 0;
}

static twi_mlir_element make_element(twi_slice name, tw_tile tile) {
    twi_mlir_element element = {.tile = tile};
    if (name.length < sizeof element.name) {
        memcpy(element.name, name.start, name.length);
    }
    return element;
}

static uint32_t read_tile_side(twi_lexer *lexer) {
    if (twi_peek(lexer) == '0') {
        twi_expected(lexer, "a tile's side of at least 1");
    }
    return (uint32_t)twi_read_number(lexer, MAX_TILE_SIDE);
}

static twi_mlir_element read_tile(twi_lexer *lexer) {
    tw_tile tile = {0};
    twi_expect(lexer, "<");
    tile.height = read_tile_side(lexer);
    twi_expect(lexer, "x");
    tile.width = read_tile_side(lexer);
    twi_expect(lexer, ",");
    const twi_slice name = twi_peek_word(lexer);
    const tile_type *type = find_tile_type(name);
    if (!type) {
        twi_expected(lexer, "a tile's data type, such as bf16, f32, bfp_bf8, si32 or u32");
        return (twi_mlir_element){0};
    }
    lexer->at += name.length;
    twi_expect(lexer, ">");
    return make_element(twi_slice_of(type->name), tile);
}

bool twi_element_accept(twi_lexer *lexer, twi_mlir_element *element) {
    const twi_slice word = twi_peek_word(lexer);
    if (twi_names_attribute(word, '!', "tile")) {
        twi_era_narrow(&lexer->era, twi_dialect_era(word));
        lexer->at += word.length;
        *element = read_tile(lexer);
        return true;
    }
    const twi_mlir_element scalar = make_element(word, (tw_tile){0});
    if (scalar_bits(scalar.name) == 0) {
        return false;
    }
    lexer->at += word.length;
    *element = scalar;
    return true;
}

void twi_element_print(tw_text *text, const twi_mlir_element *element, uint32_t date) {
    if (twi_element_is_tile(element)) {
        twi_text_printf(text, "!%s.tile<%" PRIu32 "x%" PRIu32 ", %s>",
                        date < TWI_SINCE_G3 ? "tt" : "ttcore", element->tile.height,
                        element->tile.width, element->name);
    } else {
        twi_text_put(text, element->name);
    }
}

static const tile_type *find_by_ttnn_name(const char *name) {
    tw_dtype dtype;
    if (tw_dtype_from_name(name, &dtype, NULL) != TW_OK) {
        return NULL;
    }
    for (size_t i = 0; i < TWI_COUNT(tile_types); i++) {
        if (tile_types[i].dtype == (int)dtype) {
            return &tile_types[i];
        }
    }
    /* The compiler holds every 8-bit integer as unsigned. */
    return dtype == TW_INT8 ? find_tile_type(twi_slice_of("si8")) : NULL;
}

tw_status twi_element_from_name(const char *name, tw_layout layout, tw_tile tile,
                                twi_mlir_element *element, tw_error *error) {
    const tile_type *by_mlir_name = find_tile_type(twi_slice_of(name));
    const tile_type *type = by_mlir_name ? by_mlir_name : find_by_ttnn_name(name);
    if (!type) {
        return twi_invalid(
            error,
            "tt-mlir has no data type \"%.40s\"; give one such as bf16, f32, bfp_bf8, "
            "si32 or uint16",
            name);
    }
    if (layout == TW_LAYOUT_TILE) {
        tile = tile.height || tile.width ? (tw_tile){tile.height, tile.width, false}
                                         : (tw_tile){32, 32, false};
        *element = make_element(twi_slice_of(type->name), tile);
        return twi_check_tile(tile, error);
    }
    if (layout != TW_LAYOUT_ROW_MAJOR) {
        return twi_invalid(error, "%d is not a layout", (int)layout);
    }
    if (!type->scalar) {
        return twi_invalid(error, "%s needs the tile layout; use tiles, or bf16", name);
    }
    const bool is_scalar = by_mlir_name && scalar_bits(name);
    *element = make_element(twi_slice_of(is_scalar ? name : type->scalar), (tw_tile){0});
    return TW_OK;
}

bool twi_element_dtype(const twi_mlir_element *element, tw_dtype *dtype) {
    const tile_type *type = tile_type_of(element);
    if (!type || type->dtype == NO_DTYPE) {
        return false;
    }
    *dtype = (tw_dtype)type->dtype;
    return true;
}

const char *twi_element_dtype_name(const twi_mlir_element *element) {
    tw_dtype dtype;
    return twi_element_dtype(element, &dtype) ? tw_dtype_name(dtype) : element->name;
}

uint64_t twi_element_bytes(const twi_mlir_element *element) {
    const tile_type *type = tile_type_of(element);
    if (!type || !twi_element_is_tile(element)) {
        return scalar_bits(element->name) / 8;
    }
    /* Every block float has the exponents of bfloat8_b, whose codes take a byte each. */
    const uint64_t scalars = (uint64_t)element->tile.height * element->tile.width;
    const uint64_t exponents =
        type->scalar ? 0 : twi_tile_bytes(element->tile, TW_BFLOAT8_B) - scalars;
    return exponents + scalars * type->bits / 8;
}

twi_mlir_element twi_element_of_tensor(const twi_mlir_element *element) {
    const tile_type *type = tile_type_of(element);
    return twi_element_is_tile(element) && type && type->scalar
               ? make_element(twi_slice_of(type->scalar), (tw_tile){0})
               : *element;
}

twi_mlir_element twi_element_scalar(const twi_mlir_element *element) {
    return twi_element_is_tile(element) && strcmp(element->name, "f16") == 0
               ? make_element(twi_slice_of("bf16"), (tw_tile){0})
               : twi_element_of_tensor(element);
}

static tw_shape scale_by_tile(const tw_shape *shape, const twi_mlir_element *element,
                              uint64_t (*scale)(uint64_t, uint64_t)) {
    tw_shape scaled = *shape;
    for (uint32_t i = 1; twi_element_is_tile(element) && i <= twi_min(shape->rank, 2); i++) {
        uint64_t *dim = &scaled.dims[shape->rank - i];
        *dim = scale(*dim, i == 1 ? element->tile.width : element->tile.height);
    }
    return scaled;
}

tw_shape twi_tiles_to_scalars(const tw_shape *shape, const twi_mlir_element *element) {
    return scale_by_tile(shape, element, twi_mul);
}

tw_shape twi_scalars_to_tiles(const tw_shape *shape, const twi_mlir_element *element) {
    return scale_by_tile(shape, element, twi_div_up);
}
