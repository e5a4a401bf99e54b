/* An explanation as JSON. docs/reference/commands.md lists the keys. */
#include "base/dtype.h"
#include "formats/spec_text/json.h"
#include "report/explain.h"
#include "spec/chip.h"

static void put_pair(twi_json *json, const char *key, uint64_t first, uint64_t second) {
    twi_json_uints(json, key, (uint64_t[]){first, second}, 2);
}

static void put_size(twi_json *json, const char *key, tw_size2d size) {
    put_pair(json, key, size.height, size.width);
}

static void put_geometry(twi_json *json, const tw_spec *spec) {
    const tw_geometry *geometry = &spec->geometry;
    twi_json_shape(json, "shape", &geometry->shape);
    twi_json_shape(json, "padded_shape", &geometry->padded_shape);
    twi_json_shape(json, "alignment", &spec->layout.alignment);
    twi_json_shape(json, "strides", &geometry->strides);
    put_size(json, "logical_2d_shape", geometry->logical_2d_shape);
    put_size(json, "physical_shape", geometry->physical_shape);
    if (twi_is_sharded_2d(&spec->memory)) {
        put_size(json, "physical_shard_shape", geometry->physical_shard_shape);
    }
    twi_json_uint(json, "logical_volume", geometry->logical_volume);
    twi_json_uint(json, "physical_volume", geometry->physical_volume);
    put_size(json, "page_shape", geometry->page_shape);
    twi_json_uint(json, "page_bytes", geometry->page_bytes);
    twi_json_uint(json, "page_count", geometry->page_count);
    twi_json_uint(json, "bytes", geometry->bytes);
    twi_json_shape(json, "whole_shape", &geometry->whole_shape);
    twi_json_uint(json, "piece_count", geometry->piece_count);
    twi_json_uint(json, "total_bytes", geometry->total_bytes);
}

void twi_json_chip(twi_json *json, const tw_chip *chip) {
    twi_json_begin_object(json, "chip");
    twi_json_string(json, "name", chip->name);
    put_pair(json, "grid", chip->grid_x, chip->grid_y);
    twi_json_uint(json, "l1_bytes", chip->l1_bytes);
    twi_json_uint(json, "dram_banks", chip->dram_banks);
    twi_json_uint(json, "dram_bank_bytes", chip->dram_bank_bytes);
    twi_json_uint(json, "l1_allocatable_bytes", twi_allocatable_bytes(chip, TW_BUFFER_L1));
    twi_json_uint(json, "dram_allocatable_bytes", twi_allocatable_bytes(chip, TW_BUFFER_DRAM));
    twi_json_end_object(json);
}

static void put_footprint(twi_json *json, const tw_footprint *footprint) {
    twi_json_begin_object(json, "footprint");
    twi_json_uint(json, "shard_count", footprint->shard_count);
    twi_json_uint(json, "bank_count", footprint->bank_count);
    twi_json_uint(json, "banks_used", footprint->banks_used);
    twi_json_uint(json, "slot_count", footprint->slot_count);
    twi_json_uint(json, "slot_bytes", footprint->slot_bytes);
    twi_json_uint(json, "bank_bytes", footprint->bank_bytes);
    twi_json_uint(json, "value_bytes", footprint->value_bytes);
    twi_json_uint(json, "padding_bytes", footprint->padding_bytes);
    twi_json_uint(json, "rounding_bytes", footprint->rounding_bytes);
    twi_json_uint(json, "capacity", footprint->capacity);
    twi_json_bool(json, "fits", footprint->fits);
    twi_json_bool(json, "on_chip", footprint->on_chip);
    twi_json_end_object(json);
}

void twi_json_placement(twi_json *json, const twi_placement *placement) {
    twi_json_begin_object(json, "spec");
    twi_json_spec_fields(json, placement->spec);
    twi_json_end_object(json);
    put_footprint(json, &placement->footprint);

    tw_text code = twi_text_begin(&json->text->allocator);
    twi_put_ttnn_config(&code, &placement->spec->memory, "");
    twi_json_string(json, "ttnn", tw_text_data(&code));
    json->text->failed |= code.failed;
    twi_text_discard(&code);
}

static void put_location(twi_json *json, const twi_subject *subject) {
    const tw_spec *spec = subject->placement.spec;
    const tw_location *location = &subject->location;
    twi_json_begin_object(json, "at");
    twi_json_shape(json, "index", subject->options.at);
    twi_json_uint(json, "device", location->device);
    twi_json_uint(json, "piece", location->piece);
    twi_json_uint(json, "bank", location->bank);
    if (spec->memory.layout != TW_INTERLEAVED) {
        put_pair(json, "core", location->core.x, location->core.y);
        twi_json_uint(json, "shard", location->shard);
    }
    twi_json_uint(json, "slot", location->slot);
    twi_json_uint(json, "offset", location->offset);
    twi_json_uint(json, "bit", location->bit);
    twi_json_uint(json, "page", location->page);
    twi_json_uint(json, "page_offset", location->page_offset);
    if (twi_is_block_float(spec->layout.dtype)) {
        twi_json_uint(json, "exponent_offset", location->exponent_offset);
    }
    twi_json_uint(json, "packed_offset", location->packed_offset);
    twi_json_end_object(json);
}

static void put_page_lists(twi_json *json, const twi_placement *placement) {
    const bool sharded = placement->spec->memory.layout != TW_INTERLEAVED;
    twi_json_begin_array(json, sharded ? "cores" : "banks");
    for (uint64_t bank = 0; bank < placement->footprint.bank_count; bank++) {
        twi_json_begin_object(json, NULL);
        if (sharded) {
            const tw_core core = twi_core_of_bank(placement->spec, &placement->map, bank);
            put_pair(json, "core", core.x, core.y);
        } else {
            twi_json_uint(json, "bank", bank);
        }
        twi_json_begin_array(json, "pages");
        for (uint64_t slot = 0; slot < placement->footprint.slot_count; slot++) {
            const uint64_t page = twi_page_in_slot(&placement->map, bank, slot);
            twi_json_int(json, NULL, page == TW_NO_PAGE ? -1 : (int64_t)page);
        }
        twi_json_end_array(json);
        twi_json_end_object(json);
    }
    twi_json_end_array(json);
}

void twi_explain_json(twi_json *json, const twi_subject *subject) {
    put_geometry(json, subject->placement.spec);
    twi_json_chip(json, &subject->placement.chip);
    twi_json_placement(json, &subject->placement);
    if (subject->options.at) {
        put_location(json, subject);
    }
    if (subject->options.pages) {
        put_page_lists(json, &subject->placement);
    }
}
