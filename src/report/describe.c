#include "report/describe.h"

#include "spec/words.h"

#include <stdio.h>
#include <string.h>

twi_label twi_size_label(tw_size2d size) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%" PRIu64 "x%" PRIu64, size.height, size.width);
    return label;
}

twi_label twi_percent_label(uint64_t part, uint64_t whole) {
    const double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    twi_label label = {"<0.1%"};
    if (percent == 0 || percent >= 0.05) {
        snprintf(label.text, sizeof label.text, "%.30s%%",
                 twi_decimal_label(percent, percent > 0).text);
    }
    return label;
}

twi_label twi_plural_label(uint64_t count, const char *noun) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%.26s %.18s%s", twi_count_label(count).text, noun,
             twi_plural(count));
    return label;
}

const char *twi_buffer_name(tw_buffer_type buffer) {
    static const char *const names[] = {"DRAM", "L1", "system memory", "small L1",
                                        "the trace region"};
    return names[buffer];
}

const char *twi_allocation_suffix(const tw_memory_config *memory) {
    return memory->per_core_allocation         ? ", per-core allocation"
           : memory->range_lockstep_allocation ? ", range lockstep allocation"
                                               : "";
}

const char *twi_bank_noun(const tw_spec *spec) {
    return twi_is_in_l1(&spec->memory) ? "core" : "bank";
}

uint64_t twi_wasted_bytes(const tw_footprint *footprint) {
    return footprint->padding_bytes + footprint->rounding_bytes;
}

uint64_t twi_reserved_bytes(const tw_footprint *footprint) {
    return footprint->value_bytes + twi_wasted_bytes(footprint);
}

void twi_put_tensor(tw_text *text, const tw_spec *spec) {
    twi_text_printf(text, "%s %s ", tw_dtype_name(spec->layout.dtype),
                    twi_shape_label(&spec->geometry.shape).text);
    if (twi_is_tiled(spec)) {
        twi_text_printf(text, "in %s%s tiles", spec->layout.tile.transposed ? "transposed " : "",
                        twi_size_label(spec->geometry.page_shape).text);
    } else {
        twi_text_put(text, "in row-major layout");
    }
}

void twi_put_memory(tw_text *text, const tw_spec *spec) {
    static const char *const kinds[] = {"interleaved", "height-sharded", "width-sharded",
                                        "block-sharded", "ND-sharded"};
    twi_text_printf(text, "%s%s in %s%s", spec->memory.mode == TW_SHARD_LOGICAL ? "logically " : "",
                    kinds[spec->memory.layout], twi_buffer_name(spec->memory.buffer),
                    twi_allocation_suffix(&spec->memory));
}

void twi_put_grid(tw_text *text, const tw_memory_config *memory) {
    enum { MOST_SHOWN = 4 };
    for (size_t i = 0; i < twi_min(memory->grid_count, MOST_SHOWN); i++) {
        twi_text_printf(text, "%s" TWI_RANGE_FORMAT, i ? ", " : "",
                        TWI_RANGE_FIELDS(memory->grid[i]));
    }
    if (memory->grid_count > MOST_SHOWN) {
        twi_text_printf(text, " and %zu more", memory->grid_count - MOST_SHOWN);
    }
}

/* A list, because ttnn sorts a set, and the order of the ranges decides who gets which shard. */
static void put_ttnn_grid(tw_text *text, const tw_memory_config *memory, const char *indent) {
    twi_text_printf(text, "%s        ttnn.CoreRangeSet([\n", indent);
    for (size_t i = 0; i < memory->grid_count; i++) {
        twi_text_printf(text,
                        "%s            ttnn.CoreRange(ttnn.CoreCoord(%" PRIu32 ", %" PRIu32
                        "), ttnn.CoreCoord(%" PRIu32 ", %" PRIu32 ")),\n",
                        indent, TWI_RANGE_FIELDS(memory->grid[i]));
    }
    twi_text_printf(text, "%s        ]),\n", indent);
}

static void put_ttnn_shard_spec(tw_text *text, const tw_memory_config *memory, const char *indent) {
    const twi_shape_text shard = twi_shape_label(&memory->shard_shape);
    const tw_size2d physical = memory->physical_shard_shape;
    if (memory->layout == TW_ND_SHARDED) {
        twi_text_printf(text, "%s    ttnn.NdShardSpec(\n", indent);
        twi_text_printf(text, "%s        ttnn.Shape(%s),\n", indent, shard.text);
        put_ttnn_grid(text, memory, indent);
    } else {
        twi_text_printf(text, "%s    ttnn.ShardSpec(\n", indent);
        put_ttnn_grid(text, memory, indent);
        twi_text_printf(text, "%s        %s,\n", indent, shard.text);
    }
    if (physical.height) {
        twi_text_printf(text, "%s        [%" PRIu64 ", %" PRIu64 "],\n", indent, physical.height,
                        physical.width);
    }
    twi_text_printf(text, "%s        ttnn.ShardOrientation.%s,\n", indent,
                    twi_ttnn_word(twi_orientation_words[memory->orientation]).text);
    if (memory->layout == TW_ND_SHARDED) {
        twi_text_printf(text, "%s        ttnn.ShardDistributionStrategy.%s,\n", indent,
                        twi_ttnn_word(twi_strategy_words[memory->strategy]).text);
    } else if (memory->mode == TW_SHARD_LOGICAL && !physical.height) {
        twi_text_printf(text, "%s        ttnn.ShardMode.LOGICAL,\n", indent);
    }
    twi_text_printf(text, "%s    ),\n", indent);
}

void twi_put_ttnn_config(tw_text *text, const tw_memory_config *memory, const char *indent) {
    const twi_label buffer = twi_ttnn_word(twi_buffer_words[memory->buffer]);
    if (memory->layout == TW_INTERLEAVED && memory->buffer <= TW_BUFFER_L1) {
        twi_text_printf(text, "ttnn.%s_MEMORY_CONFIG", buffer.text);
        return;
    }
    twi_text_put(text, "ttnn.MemoryConfig(\n");
    if (memory->layout != TW_ND_SHARDED) {
        twi_text_printf(text, "%s    ttnn.TensorMemoryLayout.%s,\n", indent,
                        twi_ttnn_word(twi_long_memory_layout_words[memory->layout]).text);
    }
    twi_text_printf(text, "%s    ttnn.BufferType.%s,\n", indent, buffer.text);
    if (memory->layout != TW_INTERLEAVED) {
        put_ttnn_shard_spec(text, memory, indent);
    }
    twi_text_printf(text, "%s)", indent);
    /* No constructor takes these, and their setters return nothing. */
    if (memory->per_core_allocation || memory->range_lockstep_allocation) {
        twi_text_printf(text, "  # Then call its experimental_set_%s_allocation(True).",
                        memory->per_core_allocation ? "per_core" : "range_lockstep");
    }
}

void twi_put_labelled_lines(tw_text *text, const char *label, const char *lines) {
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1, label = "") {
        twi_text_printf(text, "%-11s", label);
        twi_text_append(text, lines, (size_t)(end + 1 - lines));
    }
}
