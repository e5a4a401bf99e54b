/* The summary of a conversion. */
#include "cache/convert/convert.h"

#include "base/dtype.h"
#include "cache/paths.h"
#include "cache/report.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *key, *phrase;
} outcomes[TWI_OUTCOME_COUNT] = {
    [TWI_OUTCOME_PLANNED] = {"planned", "planned"},
    [TWI_OUTCOME_CURRENT] = {"current", "already current"},
    [TWI_OUTCOME_ADOPTED] = {"adopted", "adopted"},
    [TWI_OUTCOME_NEW] = {"new", "written"},
    [TWI_OUTCOME_STALE] = {"stale", "stale and redone"},
    [TWI_OUTCOME_DAMAGED] = {"damaged", "damaged and redone"},
    [TWI_OUTCOME_OVERWRITTEN] = {"overwritten", "overwritten"},
};

typedef struct totals {
    uint64_t files, bytes, written;
    uint64_t by_outcome[TWI_OUTCOME_COUNT];
    uint64_t files_by_dtype[TWI_DTYPE_COUNT], bytes_by_dtype[TWI_DTYPE_COUNT];
} totals;

static void put_file(tw_cache_report *report, const char *prefix, const twi_planned_file *file,
                     twi_outcome outcome) {
    char name[TWI_PATH_BYTES];
    snprintf(name, sizeof name, "%s%s", prefix, file->name);
    twi_json *json = &report->json;
    twi_json_begin_object(json, NULL);
    twi_json_string(json, "name", name);
    twi_json_uints(json, "shape", file->shape.dims, file->shape.rank);
    twi_json_string(json, "dtype", tw_dtype_name(file->dtype));
    twi_json_uint(json, "bytes", file->bytes);
    twi_json_string(json, "state", outcomes[outcome].key);
    twi_json_end_object(json);
    if (outcome == TWI_OUTCOME_PLANNED) {
        twi_text_printf(&report->text, "%10s  %-22s  ", twi_bytes_label(file->bytes).text,
                        twi_shape_label(&file->shape).text);
        twi_report_put(report, name);
        twi_text_put(&report->text, "\n");
    }
}

static void put_files_of_run(tw_cache_report *report, const twi_convert_run *run, totals *sum) {
    for (size_t i = 0; i < run->item_count; i++) {
        const twi_planned_file *file = twi_item_file(run, i);
        const twi_outcome outcome = run->results[run->items[i].index].outcome;
        put_file(report, run->prefix, file, outcome);
        sum->files++;
        sum->bytes += file->bytes;
        sum->written += outcome >= TWI_OUTCOME_NEW;
        sum->by_outcome[outcome]++;
        sum->files_by_dtype[file->dtype]++;
        sum->bytes_by_dtype[file->dtype] += file->bytes;
    }
}

static totals put_files(tw_cache_report *report, const twi_convert_run *runs, size_t count) {
    totals sum = {0};
    twi_json_begin_array(&report->json, "files");
    for (size_t i = 0; i < count; i++) {
        put_files_of_run(report, &runs[i], &sum);
    }
    twi_json_end_array(&report->json);
    twi_json_uint(&report->json, "written", sum.written);
    twi_json_uint(&report->json, "bytes", sum.bytes);
    return sum;
}

static void put_totals(tw_cache_report *report, const char *folder, const twi_convert_run *run,
                       const totals *sum) {
    tw_text *text = &report->text;
    twi_report_put(report, folder);
    if (run->options.part_count > 1) {
        twi_text_printf(text, ", part %" PRIu32 "/%" PRIu32, run->options.part,
                        run->options.part_count);
    }
    twi_text_printf(text, ": %s, %s", twi_files_label(sum->files).text,
                    twi_bytes_label(sum->bytes).text);
    const char *separator = "; ";
    for (int i = 0; i < TWI_OUTCOME_COUNT; i++) {
        if (sum->by_outcome[i]) {
            twi_text_printf(text, "%s%s %s", separator, twi_count_label(sum->by_outcome[i]).text,
                            outcomes[i].phrase);
            separator = ", ";
        }
    }
    twi_text_put(text, run->options.dry_run ? ", none written\n" : "\n");
    for (int i = 0; i < TWI_DTYPE_COUNT; i++) {
        if (sum->files_by_dtype[i]) {
            twi_text_printf(text, "  %-10s %12s %10s\n", tw_dtype_name((tw_dtype)i),
                            twi_files_label(sum->files_by_dtype[i]).text,
                            twi_bytes_label(sum->bytes_by_dtype[i]).text);
        }
    }
}

static void put_values(tw_cache_report *report, const twi_scope *scope, bool in_text) {
    twi_json_begin_object(&report->json, "values");
    twi_text_put(&report->text, in_text ? "Values of the recipe:\n" : "");
    for (size_t i = 0; i < scope->count; i++) {
        /* These names are whole strings of the recipe. */
        const char *name = scope->bindings[i].name.start;
        const twi_value value = scope->bindings[i].value;
        if (value.is_number) {
            twi_json_int(&report->json, name, value.number);
        } else {
            twi_json_string_n(&report->json, name, value.text.start, value.text.length);
        }
        if (in_text && value.is_number) {
            twi_text_printf(&report->text, "  %s=%" PRId64 "\n", name, value.number);
        } else if (in_text) {
            twi_text_printf(&report->text, "  %s=", name);
            twi_text_put_terminal(&report->text, value.text.start, value.text.length);
            twi_text_put(&report->text, "\n");
        }
    }
    twi_json_end_object(&report->json);
}

static void put_tensors(tw_cache_report *report, const twi_cache_plan *plan, twi_tensor_use use,
                        const char *key, const char *heading) {
    twi_json_begin_array(&report->json, key);
    bool is_first = true;
    for (size_t i = 0; i < plan->model.tensor_count; i++) {
        if (plan->uses[i] != use) {
            continue;
        }
        const char *name = plan->model.tensors[i].name;
        twi_json_string(&report->json, NULL, name);
        if (heading) {
            twi_text_printf(&report->text, "%s  ", is_first ? heading : "");
            twi_report_put(report, name);
            twi_text_put(&report->text, "\n");
        }
        is_first = false;
    }
    twi_json_end_array(&report->json);
}

static void put_note(tw_cache_report *report, const char *note) {
    if (note && *note) {
        twi_json_string(&report->json, NULL, note);
        twi_report_put(report, note);
        twi_text_put(&report->text, "\n");
    }
}

/* The files of earlier conversions that are no part of this one. */
static size_t count_leftovers(const twi_convert_run *run) {
    const twi_manifest *manifest = &run->manifest;
    size_t count = 0;
    for (size_t i = manifest->conversion_count; i < manifest->count;) {
        const twi_history history = twi_history_at(manifest, i);
        const char *name = history.records[0].name;
        count += !twi_cache_plan_find(run->plan, name) && !twi_is_absent_from(run->folder, name);
        i += history.count;
    }
    return count;
}

static void put_leftovers(tw_cache_report *report, size_t count) {
    char note[256 + sizeof(twi_label)];
    snprintf(
        note, sizeof note,
        "The folder also holds %s from other conversions. verify --against names any that this "
        "checkpoint does not give.",
        twi_files_label(count).text);
    put_note(report, count ? note : NULL);
}

/* Says which of the recipe's variants the files are for, and how to get the others. */
static void put_variants(tw_cache_report *report, const twi_convert_run *run) {
    const twi_variants *variants = &run->plan->variants;
    twi_json_begin_array(&report->json, "variants");
    for (size_t i = 0; variants->name && i < variants->count; i++) {
        twi_json_string(&report->json, NULL, twi_variant_text(variants, i));
    }
    twi_json_end_array(&report->json);
    const char *name =
        json_object_iter_key(json_object_iter(twi_json_get(run->plan->recipe, "variants")));
    if (!name || run->share != 0) {
        return;
    }
    tw_text *text = &report->text;
    for (size_t i = 0; i < variants->count; i++) {
        const twi_value *value = twi_scope_find(&variants->values[i], twi_slice_of(name));
        twi_text_printf(text, "%s %s=", i ? " and" : "The files are those of", name);
        if (value->is_text) {
            twi_text_put_terminal(text, value->text.start, value->text.length);
        } else {
            twi_text_printf(text, "%" PRId64, value->number);
        }
    }
    twi_text_printf(text, "; --set %s=... chooses %s.\n", name,
                    variants->count > 1 ? "one" : "another");
}

static void put_notes(tw_cache_report *report, const twi_convert_run *run) {
    const tw_convert_options *options = &run->options;
    twi_json_begin_array(&report->json, "notes");
    /* One rank speaks for all. */
    if (run->share == 0) {
        put_note(report, run->plan->note.text);
        const char *advice;
        const json_t *unused;
        json_object_foreach(run->plan->advice.notes, advice, unused) {
            put_note(report, advice);
        }
        put_note(report, run->plan->warning);
        put_leftovers(report, count_leftovers(run));
        if (!run->plan->recipe_name) {
            put_note(report, "With no recipe, the files have the checkpoint's own names, which no "
                             "existing model looks for.");
            put_note(report, "For a model of tt-metal's, add --mesh-device NAME, or a recipe such "
                             "as --recipe tt_transformers.");
        }
        if (!run->plan->recipe_name && options->mesh.height * options->mesh.width > 1) {
            put_note(report, "Only a recipe splits tensors over a mesh. These files hold whole "
                             "tensors, which any mesh can load as replicas.");
        }
    }
    twi_json_end_array(&report->json);
}

tw_status twi_convert_report(const twi_convert_run *run, tw_cache_report **out, tw_error *error) {
    const twi_cache_plan *plan = run->plan;
    const tw_convert_options *options = &run->options;
    tw_cache_report *report = twi_report_begin(plan->context);
    if (report) {
        twi_json_string(&report->json, "folder", run->folder);
        twi_json_string(&report->json, "recipe", plan->recipe_name);
        twi_json_bool(&report->json, "dry_run", options->dry_run);
        twi_json_uint(&report->json, "part", options->part);
        twi_json_uint(&report->json, "part_count", options->part_count);
        put_values(report, plan->variants.values, options->dry_run && plan->recipe_name);
        const totals sum = put_files(report, run, 1);
        put_totals(report, run->folder, run, &sum);
        put_tensors(report, plan, TWI_TENSOR_SKIPPED, "skipped",
                    options->dry_run ? "Tensors that a rule skips:\n" : NULL);
        put_tensors(report, plan, TWI_TENSOR_UNMATCHED, "unmatched",
                    run->share == 0 ? "Tensors that no rule matched:\n" : NULL);
        put_variants(report, run);
        put_notes(report, run);
        twi_report_environment(report, run);
        twi_cache_plan_warn(plan, &report->warnings);
        twi_warn_of_replacing(run, &report->warnings);
    }
    return twi_report_finish(report, out, error);
}

static void put_left_to_model(tw_cache_report *report, const twi_string_list *names, bool in_text) {
    if (in_text && names->count > 0) {
        twi_text_printf(&report->text,
                        "Left to the model, which makes what it misses when it starts: %s\n",
                        twi_files_label(names->count).text);
    }
    twi_json_begin_array(&report->json, "left_to_model");
    for (size_t i = 0; i < names->count; i++) {
        twi_json_string(&report->json, NULL, names->items[i]);
        if (in_text) {
            twi_text_put(&report->text, "  ");
            twi_report_put(report, names->items[i]);
            twi_text_put(&report->text, "\n");
        }
    }
    twi_json_end_array(&report->json);
}

tw_status twi_like_report(const twi_like_summary *summary, tw_cache_report **out, tw_error *error) {
    const twi_convert_run *first = summary->runs;
    tw_cache_report *report = twi_report_begin(first->plan->context);
    if (report) {
        twi_json_string(&report->json, "folder", summary->folder);
        twi_json_string(&report->json, "like", summary->like);
        twi_json_bool(&report->json, "dry_run", first->options.dry_run);
        twi_json_uint(&report->json, "part", first->options.part);
        twi_json_uint(&report->json, "part_count", first->options.part_count);
        const totals sum = put_files(report, summary->runs, summary->run_count);
        put_totals(report, summary->folder, first, &sum);
        put_left_to_model(report, &summary->left_to_model, first->share == 0);
        for (size_t i = 0; i < summary->run_count && report->warnings.length == 0; i++) {
            twi_cache_plan_warn(summary->runs[i].plan, &report->warnings);
        }
        if (*summary->uncompared_keys.message) {
            twi_warn(
                &report->warnings,
                "only one of the two models' config.json files has %.700s. Each was taken for a "
                "default; if one changes how the model loads a weight, record its own cache",
                summary->uncompared_keys.message);
        }
        for (size_t i = 0; i < summary->run_count; i++) {
            twi_warn_of_replacing(&summary->runs[i], &report->warnings);
        }
    }
    return twi_report_finish(report, out, error);
}
