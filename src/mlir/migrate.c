/* Printing in a chosen generation, each of which has its own way to name a layout's cores. */
#include "base/arith.h"
#include "mlir/cores.h"
#include "mlir/print.h"
#include "mlir/type.h"

#include <stdio.h>

static void drop_grid_maps(twi_mlir_parts *parts) {
    parts->grid_map = parts->inverse_grid_map = (twi_affine_map){0};
}

static tw_status list_cores(twi_mlir_parts *parts, const tw_chip *chip, twi_mlir_storage *storage,
                            tw_error *error) {
    if (twi_mlir_is_sharded(parts) && !parts->ignore_physical_layout) {
        TWI_TRY(twi_mlir_find_cores(parts, chip, &storage->cores, &parts->cores, error));
        parts->grid = twi_mlir_grid_without_exact(parts);
    }
    parts->exact_grid = false;
    drop_grid_maps(parts);
    return TW_OK;
}

static twi_label offset_label(char sign, uint32_t offset) {
    twi_label label = {{0}};
    if (offset) {
        snprintf(label.text, sizeof label.text, " %c %" PRIu32, sign, offset);
    }
    return label;
}

/* The maps that lay the grid on a rectangle: as it is, or wrapped into rows. */
static void set_grid_maps(twi_mlir_parts *parts, tw_core_range first, twi_mlir_storage *storage) {
    const twi_label plus_y = offset_label('+', first.y0), plus_x = offset_label('+', first.x0);
    const uint64_t width = (uint64_t)first.x1 - twi_min(first.x0, first.x1) + 1;
    const bool by_height = parts->memory == TWI_MLIR_HEIGHT_SHARDED;
    char maps[512];
    if (by_height || parts->memory == TWI_MLIR_WIDTH_SHARDED) {
        const char *dim = by_height ? "d0" : "d1";
        snprintf(maps, sizeof maps,
                 "(d0, d1) -> (0, %s floordiv %" PRIu64 "%s, %s mod %" PRIu64 "%s) "
                 "(d0, d1, d2) -> (%s(d1%s) * %" PRIu64 " + d2%s%s)",
                 dim, width, plus_y.text, dim, width, plus_x.text, by_height ? "" : "0, ",
                 offset_label('-', first.y0).text, width, offset_label('-', first.x0).text,
                 by_height ? ", 0" : "");
    } else {
        snprintf(maps, sizeof maps, "(d0, d1) -> (0, d0%s, d1%s) (d0, d1, d2) -> (d1%s, d2%s)",
                 plus_y.text, plus_x.text, offset_label('-', first.y0).text,
                 offset_label('-', first.x0).text);
    }
    twi_lexer lexer = twi_lexer_begin(twi_allocator(NULL), maps, strlen(maps));
    parts->grid_map = twi_affine_read(&lexer, &storage->grid_map);
    parts->inverse_grid_map = twi_affine_read(&lexer, &storage->inverse_grid_map);
}

static tw_status map_cores(twi_mlir_parts *parts, const tw_chip *chip, twi_mlir_storage *storage,
                           tw_error *error) {
    TWI_TRY(list_cores(parts, chip, storage, error));
    const twi_mlir_cores wanted = parts->cores;
    if (!wanted.ranges) {
        return TW_OK;
    }
    parts->cores = (twi_mlir_cores){0};
    set_grid_maps(parts, wanted.count ? wanted.ranges[0] : (tw_core_range){0}, storage);
    twi_mlir_cores mapped;
    if (twi_mlir_find_cores(parts, chip, &storage->nd_cores, &mapped, NULL) != TW_OK ||
        !twi_mlir_same_cores(wanted, mapped)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "before g6 a map lays the grid on a rectangle of cores, row by row, and "
                        "that cannot give this layout's cores from its %s grid",
                        twi_dims_label(&parts->grid).text);
    }
    return TW_OK;
}

static tw_status migrate_layout(twi_mlir_parts *parts, uint32_t date, const tw_chip *chip,
                                twi_mlir_storage *storage, tw_error *error) {
    if (date >= TWI_SINCE_G6) {
        const bool is_current = parts->cores.ranges && !parts->exact_grid && !parts->grid_map.nodes;
        return is_current ? TW_OK : list_cores(parts, chip, storage, error);
    }
    const bool lacks_inverse = parts->grid_map.nodes && !parts->inverse_grid_map.nodes;
    if (parts->cores.ranges || (parts->exact_grid && date < TWI_SINCE_G4) ||
        (lacks_inverse && date >= TWI_SINCE_G5)) {
        TWI_TRY(map_cores(parts, chip, storage, error));
    }
    if (date < TWI_SINCE_G5) {
        parts->inverse_grid_map = (twi_affine_map){0};
    }
    return TW_OK;
}

static tw_status migrate(twi_mlir_parts *parts, uint32_t date, const tw_chip *chip,
                         twi_mlir_storage *storage, tw_error *error) {
    if (parts->attribute == TW_MLIR_LAYOUT) {
        TWI_TRY(migrate_layout(parts, date, chip, storage, error));
    } else if (parts->attribute == TW_MLIR_MEMORY_CONFIG && date >= TWI_SINCE_SHARD_SPEC &&
               !twi_mlir_is_sharded(parts)) {
        parts->shard = (tw_shape){0}; /* Early configs had one even when not sharded. */
    }
    twi_mlir_feature features[TWI_MLIR_FEATURE_COUNT];
    const size_t count = twi_mlir_features(parts, features);
    for (size_t i = 0; i < count; i++) {
        if (date < features[i].era.first || date > features[i].era.last) {
            return twi_fail(error, TW_ERROR_UNSUPPORTED, "g%" PRIu32 " has no %s; print it in %s",
                            twi_generation_at(date), features[i].name,
                            twi_era_label(features[i].era).text);
        }
    }
    return TW_OK;
}

tw_status tw_mlir_print(tw_context *context, const tw_mlir_type *type, const tw_mlir_options *given,
                        tw_text **out, tw_error *error) {
    tw_mlir_options options;
    tw_chip chip;
    TWI_TRY(twi_mlir_read_options(given, &options, &chip, error));
    const twi_era era =
        twi_generation_era(options.generation ? options.generation : TW_MLIR_CURRENT_GENERATION);
    /* The generation's day that is nearest to the type's own time. */
    const uint32_t date = (uint32_t)twi_min(twi_max(type->parts.era.last, era.first), era.last);
    twi_mlir_parts parts = type->parts;
    twi_mlir_storage storage;
    TWI_TRY(migrate(&parts, date, &chip, &storage, error));
    tw_text text = twi_text_begin(twi_allocator(context));
    twi_mlir_print(&text, &parts, date);
    return twi_text_finish(&text, out, error);
}
