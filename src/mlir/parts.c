#include "mlir/parts.h"

const char *const twi_mlir_memory_words[] = {
    "interleaved", "height_sharded", "width_sharded", "block_sharded",
    "nd_sharded",  "single_bank",    "none",          NULL};
const char *const twi_mlir_strategy_words[] = {"round_robin_1d", "grid_2d", NULL};
const char *const twi_mlir_attribute_names[] = {"ttnn_layout", "ttnn_nd_layout", "memory_config",
                                                "shard_spec",  "nd_shard_spec",  NULL};

static bool is_tile_of(const twi_mlir_parts *parts, const char *name) {
    return twi_element_is_tile(&parts->element) && strcmp(parts->element.name, name) == 0;
}

size_t twi_mlir_features(const twi_mlir_parts *parts,
                         twi_mlir_feature features[TWI_MLIR_FEATURE_COUNT]) {
    const bool is_config = !twi_mlir_has_memref(parts);
    const bool has_inverse = parts->inverse_grid_map.nodes;
    const struct {
        bool present;
        twi_mlir_feature feature;
    } all[TWI_MLIR_FEATURE_COUNT] = {
        {is_tile_of(parts, "si32"), {"si32 tiles", twi_era_since(TWI_SINCE_SIGNED_TILES)}},
        {is_tile_of(parts, "i1"), {"i1 tiles", twi_era_since(TWI_SINCE_BOOL_TILES)}},
        {parts->mesh, {"mesh", twi_era_since(TWI_SINCE_MESH)}},
        {parts->mesh_axes, {"mesh axes", twi_era_before(TWI_SINCE_NO_MESH_AXES)}},
        {parts->ignore_physical_layout,
         {"ignorePhysicalLayout", twi_era_since(TWI_SINCE_IGNORE_PHYSICAL)}},
        {parts->memory == TWI_MLIR_SINGLE_BANK,
         {"single_bank", twi_era_before(TWI_SINCE_NO_SINGLE_BANK)}},
        {parts->memory == TWI_MLIR_ND_SHARDED, {"nd_sharded", twi_era_since(TWI_SINCE_ND_SHARDED)}},
        {parts->exact_grid, {"exactGrid", twi_era_between(TWI_SINCE_G4, TWI_SINCE_G6)}},
        {parts->grid_map.nodes && !has_inverse, {"unnamed grid map", twi_era_before(TWI_SINCE_G5)}},
        {has_inverse, {"named grid maps", twi_era_between(TWI_SINCE_G5, TWI_SINCE_G6)}},
        {parts->cores.ranges, {"core_ranges", twi_era_since(TWI_SINCE_G6)}},
        {parts->attribute == TW_MLIR_ND_LAYOUT, {"ttnn_nd_layout", twi_era_since(TWI_SINCE_ND)}},
        {parts->nd_shard_spec.cores.ranges, {"nd_shard_spec", twi_era_since(TWI_SINCE_ND)}},
        {parts->shard_spec.mode == TW_SHARD_LOGICAL,
         {"logical shard mode", twi_era_before(TWI_SINCE_NO_SHARD_MODE)}},
        {is_config && parts->shard.rank > 0,
         {"shard shape without its cores", twi_era_before(TWI_SINCE_SHARD_SPEC)}},
        {is_config && parts->shard.rank == 0,
         {"memory config without the memref's shape", twi_era_since(TWI_SINCE_SHARD_SPEC)}}};
    size_t count = 0;
    for (size_t i = 0; i < TWI_COUNT(all); i++) {
        if (all[i].present) {
            features[count++] = all[i].feature;
        }
    }
    return count;
}

void twi_mlir_narrow_by_features(twi_mlir_parts *parts) {
    twi_mlir_feature features[TWI_MLIR_FEATURE_COUNT];
    const size_t count = twi_mlir_features(parts, features);
    for (size_t i = 0; i < count; i++) {
        twi_era_narrow(&parts->era, features[i].era);
    }
}

uint64_t twi_mlir_shard_bytes(const twi_mlir_parts *parts) {
    return twi_mul(twi_shape_volume(&parts->shard), twi_element_bytes(&parts->element));
}
