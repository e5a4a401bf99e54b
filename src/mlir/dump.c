/* Judging a dump once it has been scanned, when its chip and its compiler's age are known. */
#include "mlir/dump.h"

#include "base/arith.h"
#include "base/sort.h"
#include "mlir/catalog.h"
#include "mlir/device.h"
#include "mlir/scan.h"

static tw_status add_finding(tw_mlir_dump *dump, twi_position position, const char *rule,
                             const char *message, tw_error *error) {
    char *copy = NULL;
    if (twi_reserve(&dump->allocator, &dump->findings, &dump->finding_capacity,
                    dump->finding_count + 1, sizeof *dump->findings)) {
        copy = twi_duplicate_string(&dump->allocator, message, strlen(message));
    }
    if (!copy) {
        return twi_out_of_memory(error);
    }
    dump->findings[dump->finding_count++] = (twi_mlir_dump_finding){position, rule, copy};
    return TW_OK;
}

static tw_status judge_entry(tw_context *context, tw_mlir_dump *dump, twi_mlir_entry *entry,
                             tw_error *error) {
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    twi_mlir_verdict verdict;
    TWI_TRY(twi_mlir_entry_parts(entry, &parts, &storage, error));
    TWI_TRY(twi_mlir_judge(context, &parts, &dump->target, &verdict, error));
    entry->cost = verdict.cost;
    if (verdict.excused_rule && dump->excused_count++ == 0) {
        dump->first_excused_line = entry->position.line;
        dump->first_excused_rule = verdict.excused_rule;
    }
    for (size_t i = 0; i < verdict.finding_count; i++) {
        const twi_mlir_finding *finding = &verdict.findings[i];
        TWI_TRY(add_finding(dump, entry->position, finding->rule, finding->message, error));
    }
    return TW_OK;
}

static int most_waste_first(const void *first, const void *second) {
    const twi_mlir_entry *a = *(const twi_mlir_entry *const *)first;
    const twi_mlir_entry *b = *(const twi_mlir_entry *const *)second;
    const uint64_t waste_a = twi_mlir_waste_bytes(&a->cost),
                   waste_b = twi_mlir_waste_bytes(&b->cost);
    return waste_a != waste_b ? (waste_a < waste_b) - (waste_a > waste_b) : (a > b) - (a < b);
}

static tw_status rank_types(tw_mlir_dump *dump, tw_error *error) {
    dump->types = twi_alloc(&dump->allocator, dump->entry_count, sizeof(twi_mlir_entry *));
    if (!dump->types) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < dump->entry_count; i++) {
        if (dump->entries[i].is_tensor) {
            dump->types[dump->type_count++] = &dump->entries[i];
        }
    }
    twi_sort(dump->types, dump->type_count, sizeof(twi_mlir_entry *), most_waste_first);
    return TW_OK;
}

typedef struct holding {
    uint64_t bytes, tensors;
} holding;

/* L1 is allocated at the same addresses in every core, so the tensors' bytes add up even where
 * their cores differ. */
static tw_status find_peak(const tw_mlir_dump *dump, const twi_mlir_value *all_values,
                           twi_mlir_function *function, tw_error *error) {
    holding *released_after = twi_alloc(&dump->allocator, function->duration, sizeof(holding));
    if (!released_after) {
        return twi_out_of_memory(error);
    }
    holding held = {0};
    for (size_t i = 0, time = 0; i < function->value_count; i++) {
        const twi_mlir_value *value = &all_values[function->first_value + i];
        for (; time < value->born; time++) {
            held.bytes -= released_after[time].bytes;
            held.tensors -= released_after[time].tensors;
        }
        const uint64_t bytes = twi_mlir_core_bytes(&dump->entries[value->type].cost);
        held = (holding){twi_add(held.bytes, bytes), held.tensors + 1};
        released_after[value->last_held].bytes += bytes;
        released_after[value->last_held].tensors++;
        if (held.bytes > function->peak_bytes) {
            function->peak_bytes = held.bytes;
            function->peak_tensors = held.tensors;
            function->peak_line = value->line;
        }
    }
    twi_free(&dump->allocator, released_after);
    return TW_OK;
}

static tw_status judge(tw_context *context, tw_mlir_dump *dump, const twi_mlir_scan *scan,
                       tw_error *error) {
    /* A file that mixes generations says nothing about any one of its types. */
    if (!dump->target.generation && !twi_era_is_empty(dump->era)) {
        dump->target.era = dump->era;
    }
    for (size_t i = 0; i < dump->entry_count; i++) {
        if (!dump->entries[i].has_tensor) {
            TWI_TRY(judge_entry(context, dump, &dump->entries[i], error));
        }
    }
    /* A compiler that crashed leaves nothing or only a log, which must not pass a check. */
    if (scan->is_empty) {
        TWI_TRY(add_finding(dump, (twi_position){1, 1}, "truncated",
                            "the file is empty of MLIR: it has no module, function or layout",
                            error));
    }
    if (scan->unclosed.line) {
        TWI_TRY(add_finding(dump, scan->unclosed, "truncated",
                            "the file ends before the '}' that closes this", error));
    }
    for (size_t i = 0; i < dump->function_count; i++) {
        TWI_TRY(find_peak(dump, scan->liveness.values, &dump->functions[i], error));
    }
    return rank_types(dump, error);
}

static tw_status fill(tw_context *context, const char *text, size_t length, const char *name,
                      const tw_mlir_options *options, tw_mlir_dump *dump, tw_error *error) {
    TWI_TRY(twi_mlir_read_target(options, &dump->target, error));
    const char *chip_name = dump->target.chip.name;
    dump->name = twi_duplicate_string(&dump->allocator, name, strlen(name));
    dump->chip_name = twi_duplicate_string(&dump->allocator, chip_name, strlen(chip_name));
    if (!dump->name || !dump->chip_name) {
        return twi_out_of_memory(error);
    }
    dump->target.chip.name = dump->chip_name;
    twi_mlir_scan scan = {.liveness = twi_liveness_begin(&dump->allocator)};
    tw_status status = twi_mlir_scan_text(text, length, dump, &scan, error);
    if (status == TW_OK) {
        dump->states_chip =
            !dump->target.chip_was_given && twi_target_device(&dump->target, &scan.device);
        status = judge(context, dump, &scan, error);
    } else {
        twi_error_prepend(error, "%s:%s", name, status == TW_ERROR_MEMORY ? " " : "");
    }
    twi_liveness_free(&scan.liveness);
    return status;
}

tw_status tw_mlir_dump_parse(tw_context *context, const char *text, size_t length, const char *name,
                             const tw_mlir_options *options, tw_mlir_dump **out, tw_error *error) {
    tw_mlir_dump *dump = twi_alloc(twi_allocator(context), 1, sizeof *dump);
    if (!dump) {
        return twi_out_of_memory(error);
    }
    *dump = (tw_mlir_dump){.allocator = *twi_allocator(context), .era = twi_any_era()};
    const tw_status status =
        fill(context, text, length, name ? name : "<text>", options, dump, error);
    if (status != TW_OK) {
        tw_mlir_dump_free(dump);
        return status;
    }
    *out = dump;
    return TW_OK;
}

void tw_mlir_dump_free(tw_mlir_dump *dump) {
    if (!dump) {
        return;
    }
    const tw_allocator *allocator = &dump->allocator;
    for (size_t i = 0; i < dump->entry_count; i++) {
        twi_free(allocator, dump->entries[i].text);
    }
    for (size_t i = 0; i < dump->function_count; i++) {
        twi_free(allocator, dump->functions[i].name);
    }
    for (size_t i = 0; i < dump->finding_count; i++) {
        twi_free(allocator, dump->findings[i].message);
    }
    twi_free(allocator, dump->entries);
    twi_free(allocator, dump->types);
    twi_free(allocator, dump->functions);
    twi_free(allocator, dump->findings);
    twi_free(allocator, dump->name);
    twi_free(allocator, dump->chip_name);
    twi_free(allocator, dump);
}

size_t tw_mlir_dump_finding_count(const tw_mlir_dump *dump) {
    return dump->finding_count;
}
