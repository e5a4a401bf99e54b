/* An explanation as lines of text, each with a heading at its left. */
#include "base/dtype.h"
#include "report/explain.h"

#include <string.h>

static tw_text *line(tw_text *text, const char *heading) {
    twi_text_printf(text, "\n%-11s", heading);
    return text;
}

static void put_bytes(tw_text *text, uint64_t bytes) {
    twi_text_printf(text, "%s B", twi_count_label(bytes).text);
    if (bytes >= 1024) {
        twi_text_printf(text, " (%s)", twi_bytes_label(bytes).text);
    }
}

static void put_mesh(tw_text *text, const tw_spec *spec) {
    const tw_mesh *mesh = &spec->mesh;
    const tw_geometry *geometry = &spec->geometry;
    twi_text_printf(line(text, "mesh"),
                    "%s on %s of %s:", twi_shape_label(&geometry->whole_shape).text,
                    twi_plural_label(twi_shape_volume(&mesh->distribution), "device").text,
                    twi_shape_label(&mesh->shape).text);
    for (uint32_t axis = 0; axis < mesh->distribution.rank; axis++) {
        twi_text_put(text, axis ? ", " : " ");
        if (mesh->placements[axis].split) {
            twi_text_printf(text, "dim %" PRId32 " split", mesh->placements[axis].dim);
        } else {
            twi_text_put(text, "replicated");
        }
        twi_text_printf(text, " over %" PRIu64, mesh->distribution.dims[axis]);
    }
    twi_text_printf(line(text, ""), "%s, %s in all. The rest describes one device.",
                    twi_plural_label(geometry->piece_count, "piece").text,
                    twi_bytes_label(geometry->total_bytes).text);
}

static void put_shapes(tw_text *text, const tw_spec *spec) {
    const tw_geometry *geometry = &spec->geometry;
    twi_text_put(line(text, "shape"), twi_shape_label(&geometry->shape).text);
    if (spec->memory.mode == TW_SHARD_LOGICAL) {
        twi_text_put(text, ", with each shard padded by itself");
    } else if (!twi_shape_equal(&geometry->shape, &geometry->padded_shape)) {
        twi_text_printf(text, ", padded to %s", twi_shape_label(&geometry->padded_shape).text);
    }
    twi_text_printf(text, "; alignment %s", twi_shape_label(&spec->layout.alignment).text);
    twi_text_printf(line(text, "as 2-D"), "%s (%s), stored as %s (%s)",
                    twi_size_label(geometry->logical_2d_shape).text,
                    twi_plural_label(geometry->logical_volume, "value").text,
                    twi_size_label(geometry->physical_shape).text,
                    twi_count_label(geometry->physical_volume).text);
    twi_text_printf(
        line(text, "pages"), "%s of %s, %s B each: ", twi_count_label(geometry->page_count).text,
        twi_size_label(geometry->page_shape).text, twi_count_label(geometry->page_bytes).text);
    put_bytes(text, geometry->bytes);
}

static void put_2d_shards(tw_text *text, const twi_placement *placement) {
    const tw_spec *spec = placement->spec;
    const tw_size2d shard = spec->geometry.physical_shard_shape;
    const tw_size2d tensor = spec->geometry.physical_shape;
    const uint64_t *given = spec->memory.shard_shape.dims;
    twi_text_put(text, twi_size_label((tw_size2d){given[0], given[1]}).text);
    if (given[0] != shard.height || given[1] != shard.width) {
        twi_text_printf(text, " padded to %s", twi_size_label(shard).text);
    }
    if (spec->memory.layout == TW_BLOCK_SHARDED) {
        twi_text_printf(text, ", %" PRIu64 " down and %" PRIu64 " across",
                        placement->map.shards.dims[0], placement->map.shards.dims[1]);
    }
    if (placement->map.shard_count &&
        (tensor.height % shard.height || tensor.width % shard.width)) {
        const tw_size2d last = {(tensor.height - 1) % shard.height + 1,
                                (tensor.width - 1) % shard.width + 1};
        twi_text_printf(text, "; the last holds %s", twi_size_label(last).text);
    }
}

static void put_shards(tw_text *text, const twi_placement *placement) {
    static const char *const strategies[] = {"round-robin", "as a grid", "in contiguous runs"};
    const tw_memory_config *memory = &placement->spec->memory;
    twi_text_printf(line(text, "shards"), "%s of ",
                    twi_count_label(placement->map.shard_count).text);
    if (memory->layout == TW_ND_SHARDED) {
        twi_text_printf(text, "%s, dealt %s, up to %s to a %s",
                        twi_shape_label(&memory->shard_shape).text, strategies[memory->strategy],
                        twi_count_label(placement->map.shards_per_bank).text,
                        twi_bank_noun(placement->spec));
    } else {
        put_2d_shards(text, placement);
    }
}

static void put_banks(tw_text *text, const twi_placement *placement) {
    const tw_memory_config *memory = &placement->spec->memory;
    const tw_footprint *footprint = &placement->footprint;
    const bool l1 = twi_is_in_l1(memory);
    twi_text_printf(line(text, l1 ? "cores" : "banks"), "%s of ",
                    twi_count_label(footprint->banks_used).text);
    if (memory->layout == TW_INTERLEAVED) {
        twi_text_printf(text, "%s, which take the pages in turn",
                        twi_count_label(footprint->bank_count).text);
    } else {
        twi_text_printf(text, "the %s in ", twi_count_label(twi_core_count(memory)).text);
        twi_put_grid(text, memory);
        twi_text_printf(text, ", in %s order",
                        memory->orientation == TW_ORIENTATION_ROW_MAJOR ? "row-major"
                                                                        : "column-major");
    }
    put_bytes(line(text, l1 ? "each core" : "each bank"), footprint->bank_bytes);
    twi_text_printf(text, ": %s of %s B", twi_plural_label(footprint->slot_count, "slot").text,
                    twi_count_label(footprint->slot_bytes).text);
}

static void put_waste(tw_text *text, const twi_placement *placement) {
    const tw_footprint *footprint = &placement->footprint;
    const uint64_t reserved = twi_reserved_bytes(footprint);
    if (twi_wasted_bytes(footprint) == 0) {
        twi_text_put(line(text, "waste"), "none");
        return;
    }
    twi_text_printf(line(text, "waste"), "%s: %s padding %s (%s), %s rounding %s (%s)",
                    twi_percent_label(twi_wasted_bytes(footprint), reserved).text,
                    twi_is_tiled(placement->spec) ? "tile" : "alignment",
                    twi_bytes_label(footprint->padding_bytes).text,
                    twi_percent_label(footprint->padding_bytes, reserved).text,
                    placement->spec->memory.layout == TW_INTERLEAVED ? "bank" : "shard",
                    twi_bytes_label(footprint->rounding_bytes).text,
                    twi_percent_label(footprint->rounding_bytes, reserved).text);
}

static void put_fit(tw_text *text, const twi_placement *placement) {
    const tw_footprint *footprint = &placement->footprint;
    const tw_chip *chip = &placement->chip;
    const bool l1 = twi_is_in_l1(&placement->spec->memory);
    const tw_buffer_type buffer = placement->spec->memory.buffer;
    twi_text_put(line(text, "fits"), footprint->fits && footprint->on_chip ? "yes: " : "no: ");
    if (footprint->fits) {
        twi_text_printf(text, "%s of",
                        twi_percent_label(footprint->bank_bytes, footprint->capacity).text);
    } else {
        twi_text_printf(text, "%s B more than",
                        twi_count_label(footprint->bank_bytes - footprint->capacity).text);
    }
    twi_text_printf(text, " the %s B of %s that a %s can allocate (",
                    twi_count_label(footprint->capacity).text, twi_buffer_name(buffer),
                    twi_bank_noun(placement->spec));
    twi_text_put_terminal(text, chip->name, strlen(chip->name));
    twi_text_put(text, ")");
    if (!footprint->on_chip && l1) {
        twi_text_printf(line(text, ""),
                        "The grid reaches outside the chip's %" PRIu32 "x%" PRIu32 " cores.",
                        chip->grid_x, chip->grid_y);
    } else if (!footprint->on_chip) {
        twi_text_printf(line(text, ""),
                        "The grid reaches outside the chip's banks, (0,0)-(%" PRIu32 ",0).",
                        chip->dram_banks - 1);
    }
    if (buffer == TW_BUFFER_TRACE) {
        twi_text_put(line(text, ""), "By default a device has no trace region.");
    } else if (buffer == TW_BUFFER_L1_SMALL && !footprint->fits) {
        twi_text_put(line(text, ""),
                     "L1_SMALL takes only shards. Give its size as in n150,l1_small=24KiB.");
    } else if (l1) {
        twi_text_put(line(text, ""),
                     "An operation's own buffers, and other tensors, are not counted.");
    }
}

/* "core (3,4)" or "bank 7". */
static void put_bank(tw_text *text, const twi_placement *placement, uint64_t bank) {
    const tw_spec *spec = placement->spec;
    if (spec->memory.layout == TW_INTERLEAVED) {
        twi_text_printf(text, "bank %" PRIu64, bank);
        return;
    }
    const tw_core core = twi_core_of_bank(spec, &placement->map, bank);
    if (twi_is_in_l1(&spec->memory) || core.y > 0) {
        twi_text_printf(text, "core (%" PRIu32 ",%" PRIu32 ")", core.x, core.y);
    } else {
        twi_text_printf(text, "bank %" PRIu32, core.x);
    }
}

static void put_location(tw_text *text, const twi_subject *subject) {
    const tw_spec *spec = subject->placement.spec;
    const tw_location *at = &subject->location;
    twi_text_printf(line(text, "element"), "%s is in ", twi_shape_label(subject->options.at).text);
    if (spec->layout.mesh) {
        twi_text_printf(text, "device %" PRIu64 ", ", at->device);
    }
    put_bank(text, &subject->placement, at->bank);
    if (spec->memory.layout != TW_INTERLEAVED) {
        twi_text_printf(text, ", shard %" PRIu64, at->shard);
    }
    twi_text_printf(text, ", slot %" PRIu64 ": byte %s of its image", at->slot,
                    twi_count_label(at->offset).text);
    twi_text_printf(line(text, ""), "page %" PRIu64 ", byte %s", at->page,
                    twi_count_label(at->page_offset).text);
    if (spec->layout.dtype == TW_BFLOAT4_B) {
        twi_text_put(text, at->bit ? ", high half" : ", low half");
    }
    if (twi_is_block_float(spec->layout.dtype)) {
        twi_text_printf(text, " (exponent at %" PRIu64 ")", at->exponent_offset);
    }
    twi_text_printf(text, ": byte %s of the packed data", twi_count_label(at->packed_offset).text);
}

void twi_explain_facts(tw_text *text, const twi_subject *subject) {
    const twi_placement *placement = &subject->placement;
    const tw_spec *spec = placement->spec;
    twi_text_put(text, subject->options.color ? "\033[1m" : "");
    twi_put_tensor(text, spec);
    twi_text_put(text, ", ");
    twi_put_memory(text, spec);
    twi_text_put(text, subject->options.color ? "\033[0m\n" : "\n");
    if (spec->layout.mesh) {
        put_mesh(text, spec);
    }
    put_shapes(text, spec);
    if (spec->memory.layout != TW_INTERLEAVED) {
        put_shards(text, placement);
    }
    const bool on_device = spec->memory.buffer != TW_BUFFER_SYSTEM_MEMORY;
    if (on_device) {
        put_banks(text, placement);
    }
    put_waste(text, placement);
    if (on_device) {
        put_fit(text, placement);
    }
    if (subject->options.at) {
        put_location(text, subject);
    }
    twi_text_put(text, "\n");
}

/* Consecutive pages are written as a range, and each hole as a dot. */
static void put_page_list(tw_text *text, const twi_placement *placement, uint64_t bank) {
    const uint64_t slots = placement->footprint.slot_count;
    for (uint64_t slot = 0, run; slot < slots; slot += run) {
        const uint64_t first = twi_page_in_slot(&placement->map, bank, slot);
        run = 1;
        if (first == TW_NO_PAGE) {
            twi_text_put(text, " .");
            continue;
        }
        while (slot + run < slots &&
               twi_page_in_slot(&placement->map, bank, slot + run) == first + run) {
            run++;
        }
        twi_text_printf(text, " %" PRIu64, first);
        if (run > 1) {
            twi_text_printf(text, "-%" PRIu64, first + run - 1);
        }
    }
}

void twi_explain_pages(tw_text *text, const twi_subject *subject) {
    twi_text_put(text, "Pages, slot by slot (a dot is a hole)\n");
    for (uint64_t bank = 0; bank < subject->placement.footprint.banks_used; bank++) {
        put_bank(text, &subject->placement, bank);
        twi_text_put(text, ":");
        put_page_list(text, &subject->placement, bank);
        twi_text_put(text, "\n");
    }
}
