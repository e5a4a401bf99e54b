/* The verifier's rules, and those that need the tensor or the chip. */
#include "mlir/check.h"

#include "base/arith.h"
#include "mlir/cores.h"
#include "mlir/derive.h"
#include "mlir/to_spec.h"
#include "spec/spec.h"
#include "tilewright/placement.h"

#include <stdarg.h>
#include <stdio.h>

typedef struct checker {
    const twi_mlir_parts *parts;
    twi_mlir_verdict *verdict;
    uint32_t date;
} checker;

TWI_PRINTF(3) static void find(const checker *c, const char *rule, const char *format, ...) {
    if (c->verdict->finding_count < TWI_MLIR_MAX_FINDINGS) {
        twi_mlir_finding *finding = &c->verdict->findings[c->verdict->finding_count++];
        va_list arguments;
        va_start(arguments, format);
        finding->rule = rule;
        vsnprintf(finding->message, sizeof finding->message, format, arguments);
        va_end(arguments);
    }
}

static void check_buffer(const checker *c) {
    const twi_mlir_parts *parts = c->parts;
    const char *memory = twi_mlir_memory_words[parts->memory];
    const bool has_layout = parts->memory != TWI_MLIR_NO_MEMORY_LAYOUT;
    const bool on_host = parts->buffer == TW_BUFFER_SYSTEM_MEMORY;
    if (c->date >= TWI_SINCE_RULE_V2 && on_host && has_layout) {
        find(c, "V2", "system_memory takes no memory layout, but this has %s", memory);
    } else if (c->date >= TWI_SINCE_RULE_V2 && !on_host && !has_layout) {
        find(c, "V2", "%s needs a memory layout", twi_buffer_words[parts->buffer]);
    }
    if (parts->buffer == TW_BUFFER_DRAM && parts->memory == TWI_MLIR_BLOCK_SHARDED) {
        find(c, "V3", "dram cannot be block_sharded");
    } else if (parts->buffer == TW_BUFFER_DRAM && c->date < TWI_SINCE_SHARDED_DRAM && has_layout &&
               parts->memory != TWI_MLIR_INTERLEAVED) {
        find(c, "V3", "before g6 dram must be interleaved, not %s", memory);
    }
}

static void check_grid(const checker *c) {
    const twi_mlir_parts *parts = c->parts;
    const bool sharded = twi_mlir_is_sharded(parts);
    if (c->date >= TWI_SINCE_RULE_V1 && twi_shape_volume(&parts->grid) != 1 &&
        !twi_mlir_in_l1(parts) && !(parts->buffer == TW_BUFFER_DRAM && sharded)) {
        find(c, "V1", "the grid must be 1x1 outside L1 and sharded DRAM, but it is %s in %s",
             twi_dims_label(&parts->grid).text, twi_buffer_words[parts->buffer]);
    }
    if (c->date >= TWI_SINCE_G6 && sharded && !parts->cores.count &&
        !parts->ignore_physical_layout) {
        find(c, "V4", "a %s layout needs core_ranges", twi_mlir_memory_words[parts->memory]);
    }
    if (!sharded && parts->cores.ranges) {
        find(c, "V5", "only a height, width or block sharded layout takes core_ranges");
    }
}

static void check_ranges(const checker *c, twi_mlir_cores cores) {
    for (size_t i = 0; i < cores.count; i++) {
        const tw_core_range a = cores.ranges[i];
        if (a.x0 > a.x1 || a.y0 > a.y1) {
            find(c, "V6", "the core range " TWI_RANGE_FORMAT " ends before it starts",
                 TWI_RANGE_FIELDS(a));
            return;
        }
        for (const tw_core_range *b = cores.ranges; b < cores.ranges + i; b++) {
            if (twi_ranges_overlap(a, *b)) {
                find(c, "V6",
                     "the core ranges " TWI_RANGE_FORMAT " and " TWI_RANGE_FORMAT " overlap",
                     TWI_RANGE_FIELDS(*b), TWI_RANGE_FIELDS(a));
                return;
            }
        }
    }
}

static void check_shard_specs(const checker *c) {
    const twi_mlir_parts *parts = c->parts;
    if (!parts->shard_spec.cores.ranges) {
        return;
    }
    if ((parts->buffer != TW_BUFFER_L1 && parts->buffer != TW_BUFFER_DRAM) ||
        !twi_mlir_is_sharded(parts)) {
        find(c, "shard-spec",
             "a shard spec needs l1 or dram and a height, width or block layout, not %s and %s",
             twi_buffer_words[parts->buffer], twi_mlir_memory_words[parts->memory]);
    }
    if (parts->nd_shard_spec.cores.ranges) {
        find(c, "shard-spec", "a memory config cannot hold both a shard spec and an ND shard spec");
    }
}

/* An exact grid is a rectangle of cores that all divide one axis, whatever the map says. */
static bool suits_exact_grid(const twi_mlir_parts *parts) {
    twi_mlir_parts flat = *parts;
    twi_affine_storage storage;
    flat.grid = twi_mlir_flat_grid(parts);
    return twi_mlir_is_consistent(&flat, (twi_mlir_builder){0}) ||
           (twi_mlir_derive_map(&flat, NULL, 0, &storage, NULL) == TW_OK &&
            twi_mlir_is_consistent(&flat, (twi_mlir_builder){0}));
}

/* When the compiler moves a tensor to interleaved L1, it may leave the grid at 1x1 and the whole
 * tensor in the memref, as in DRAM. TT-NN deals it over the cores all the same. */
static bool holds_whole_tensor(const twi_mlir_parts *parts) {
    return twi_mlir_is_l1_interleaved(parts) && twi_shape_volume(&parts->grid) == 1 &&
           twi_mlir_is_consistent(parts, (twi_mlir_builder){.per_axis = true});
}

static void check_memref(const checker *c) {
    const twi_mlir_parts *parts = c->parts;
    const bool tiled = twi_element_is_tile(&parts->element);
    const twi_mlir_builder builder = {
        .unpadded = c->date < TWI_SINCE_PADDED_SHAPES,
        .per_axis = c->date < (tiled ? TWI_SINCE_L1_TILES_DEALT : TWI_SINCE_L1_SCALARS_DEALT)};
    if (twi_mlir_is_consistent(parts, builder) ||
        twi_mlir_is_consistent(parts, (twi_mlir_builder){0}) ||
        (twi_mlir_has_exact_grid(parts) && suits_exact_grid(parts)) || holds_whole_tensor(parts)) {
        return;
    }
    tw_shape shard;
    if (twi_mlir_derive_shard(parts, builder, &shard)) {
        find(c, "memref", "the memref is %s%s, but the shape %s on a %s grid gives %s",
             parts->shard.rank ? twi_dims_label(&parts->shard).text : "a scalar",
             tiled ? " tiles" : "", twi_shape_label(&parts->shape).text,
             twi_dims_label(&parts->grid).text, twi_dims_label(&shard).text);
    } else if (parts->map.dim_count != parts->shape.rank ||
               parts->map.result_count != parts->grid.rank) {
        find(c, "memref",
             "the map takes %" PRIu32 " dims to %" PRIu32 ", but the shape has rank %" PRIu32
             " and the grid rank %" PRIu32,
             parts->map.dim_count, parts->map.result_count, parts->shape.rank, parts->grid.rank);
    } else {
        find(c, "memref", "no memref follows from the map, the shape %s and the grid <%s>",
             twi_shape_label(&parts->shape).text, twi_dims_label(&parts->grid).text);
    }
}

/* The rules that have changed over time. Gives the number of findings. */
static size_t check_on_date(checker c) {
    c.verdict->finding_count = 0;
    if (c.parts->attribute == TW_MLIR_LAYOUT) {
        check_grid(&c);
    }
    if (c.parts->attribute == TW_MLIR_LAYOUT || c.parts->attribute == TW_MLIR_MEMORY_CONFIG) {
        check_buffer(&c);
    }
    if (c.parts->attribute == TW_MLIR_LAYOUT && c.parts->has_shape &&
        !c.parts->ignore_physical_layout) {
        check_memref(&c);
    }
    return c.verdict->finding_count;
}

/* Of the compilers that could have written a type, applies the rules of the one that finds the
 * fewest faults in it. The newest wins a tie. */
static void check_in_era(checker c, twi_era era) {
    static const uint32_t changes[] = {
        TWI_SINCE_SHARDED_DRAM,  TWI_SINCE_G6,      TWI_SINCE_L1_SCALARS_DEALT, TWI_SINCE_RULE_V1,
        TWI_SINCE_PADDED_SHAPES, TWI_SINCE_RULE_V2, TWI_SINCE_L1_TILES_DEALT};
    uint32_t best_date = c.date = era.last;
    size_t fewest = check_on_date(c);
    const char *newest_rule = fewest ? c.verdict->findings[0].rule : NULL;
    for (size_t i = 0; i < TWI_COUNT(changes) && fewest > 0; i++) {
        c.date = changes[i] - 1;
        if (c.date >= era.first && c.date < era.last && check_on_date(c) < fewest) {
            fewest = c.verdict->finding_count;
            best_date = c.date;
        }
    }
    if (c.date != best_date) {
        c.date = best_date;
        check_on_date(c);
    }
    c.verdict->excused_rule =
        twi_generation_at(best_date) < twi_generation_at(era.last) ? newest_rule : NULL;
}

static void check_against_compiler(const checker *c, const twi_mlir_target *target) {
    const twi_era own = twi_era_widened(c->parts->era);
    twi_era era = own;
    twi_era_narrow(&era, target->era);
    check_in_era(*c, twi_era_is_empty(era) ? own : era);
    if (twi_era_is_empty(era) && target->generation) {
        find(c, "generation", "this is the syntax of %s, not of g%" PRIu32, twi_era_label(own).text,
             target->generation);
    }
}

static void check_l1(const checker *c, const twi_mlir_target *target) {
    const twi_mlir_parts *parts = c->parts;
    const twi_mlir_cost *cost = &c->verdict->cost;
    /* An interleaved memref may hold the whole tensor, which at run time is still dealt out. */
    const bool has_shard = twi_mlir_is_sharded(parts) || parts->attribute == TW_MLIR_ND_LAYOUT;
    const uint64_t bytes = has_shard ? twi_mlir_core_bytes(cost) : cost->runtime_bytes;
    if (twi_mlir_in_l1(parts) && !parts->ignore_physical_layout &&
        bytes > twi_mlir_l1_capacity(target)) {
        find(c, "l1",
             "a shard of %" PRIu64 " bytes is larger than the %" PRIu64
             " bytes of L1 that a core has%s",
             bytes, twi_mlir_l1_capacity(target), target->l1_reserved ? " for tensors" : "");
    }
}

static tw_status measure(tw_context *context, const twi_mlir_parts *parts, const tw_chip *chip,
                         twi_mlir_cost *cost, tw_error *no_spec) {
    *cost = (twi_mlir_cost){.attribute_bytes = twi_mlir_shard_bytes(parts)};
    tw_spec *spec;
    TWI_TRY(twi_mlir_to_spec(context, parts, &(twi_to_spec_options){.chip = chip}, &spec, no_spec));
    tw_footprint footprint = {.size = sizeof footprint};
    const tw_status status = tw_spec_footprint(spec, chip, &footprint, no_spec);
    tw_spec_free(spec);
    cost->has_spec = status == TW_OK;
    cost->runtime_bytes = footprint.bank_bytes;
    cost->value_bytes = footprint.value_bytes;
    cost->padding_bytes = footprint.padding_bytes;
    cost->rounding_bytes = footprint.rounding_bytes;
    return status;
}

tw_status twi_mlir_judge(tw_context *context, const twi_mlir_parts *parts,
                         const twi_mlir_target *target, twi_mlir_verdict *verdict,
                         tw_error *error) {
    if (measure(context, parts, &target->chip, &verdict->cost, &verdict->no_spec) ==
        TW_ERROR_MEMORY) {
        return twi_out_of_memory(error);
    }
    const checker c = {.parts = parts, .verdict = verdict};
    check_against_compiler(&c, target);
    check_ranges(&c, parts->cores);
    check_ranges(&c, parts->shard_spec.cores);
    check_ranges(&c, parts->nd_shard_spec.cores);
    if (parts->attribute == TW_MLIR_MEMORY_CONFIG) {
        check_shard_specs(&c);
    }
    check_l1(&c, target);
    return TW_OK;
}

tw_status twi_mlir_read_target(const tw_mlir_options *given, twi_mlir_target *target,
                               tw_error *error) {
    tw_mlir_options options;
    TWI_TRY(twi_mlir_read_options(given, &options, &target->chip, error));
    target->chip_was_given = options.chip;
    target->l1_reserved = 0;
    target->generation = options.generation;
    target->era = options.generation ? twi_generation_era(options.generation) : twi_any_era();
    return TW_OK;
}

tw_status tw_mlir_check(tw_context *context, const tw_mlir_type *type,
                        const tw_mlir_options *options, tw_text **findings, tw_error *error) {
    twi_mlir_target target;
    twi_mlir_verdict verdict;
    TWI_TRY(twi_mlir_read_target(options, &target, error));
    TWI_TRY(twi_mlir_judge(context, &type->parts, &target, &verdict, error));
    tw_text text = twi_text_begin(twi_allocator(context));
    for (size_t i = 0; i < verdict.finding_count; i++) {
        twi_text_printf(&text, "%s [%s]\n", verdict.findings[i].message, verdict.findings[i].rule);
    }
    return twi_text_finish(&text, findings, error);
}
