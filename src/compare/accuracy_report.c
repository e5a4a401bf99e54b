/* The report of what each dtype would lose. */
#include "base/arith.h"
#include "base/sort.h"
#include "compare/accuracy.h"

#include <string.h>

static int worst_first(const void *left, const void *right) {
    const twi_loss *a = left;
    const twi_loss *b = right;
    const double error_a = twi_relative_rms_error(&a->statistics);
    const double error_b = twi_relative_rms_error(&b->statistics);
    if (error_a != error_b) {
        return error_a > error_b ? -1 : 1;
    }
    const int order = strcmp(a->file_name, b->file_name);
    return order ? order : (int)a->dtype - (int)b->dtype;
}

/* Drops the files that were not measured, and returns how many are left. */
static size_t sort_measured(twi_loss *rows, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].file_name) {
            rows[kept++] = rows[i];
        }
    }
    twi_sort(rows, kept, sizeof *rows, worst_first);
    return kept;
}

static double zeroed_share(const twi_statistics *statistics) {
    return (double)statistics->zeroed / (double)twi_max(statistics->count, 1);
}

static void write_row(twi_json *json, const twi_loss *r) {
    twi_json_begin_object(json, NULL);
    twi_json_string_n(json, "name", r->file_name, twi_stem_length(r->file_name));
    twi_json_string(json, "dtype", tw_dtype_name(r->dtype));
    twi_json_string(json, "scheme", r->scheme);
    twi_json_statistics(json, &r->statistics);
    twi_json_double(json, "zeroed_share", zeroed_share(&r->statistics));
    twi_json_uint(json, "bytes", r->bytes);
    twi_json_end_object(json);
}

static void put_row(tw_cache_report *report, const twi_loss *r) {
    const twi_statistics *statistics = &r->statistics;
    const double zeroed = zeroed_share(statistics);
    const size_t stem = twi_stem_length(r->file_name);
    write_row(&report->json, r);
    twi_text_printf(&report->text, "%8s%% %7s%% %10s %9s %10s  %-9s  ",
                    twi_decimal_label(100 * twi_relative_rms_error(statistics), 3).text,
                    twi_decimal_label(100 * zeroed, 2).text,
                    twi_short_label(statistics->largest_error).text,
                    twi_decimal_label(twi_pcc(statistics), 6).text, twi_bytes_label(r->bytes).text,
                    tw_dtype_name(r->dtype));
    twi_text_put_terminal(&report->text, r->file_name, stem);
    if (r->scheme) {
        twi_text_printf(&report->text, " (from %s)", r->scheme);
    }
    twi_text_put(&report->text, "\n");
}

static void put_total(tw_cache_report *report, const twi_loss *rows, size_t count, tw_dtype dtype) {
    uint64_t bytes = 0;
    double worst = 0;
    for (size_t i = count; i-- > 0;) {
        bytes += rows[i].dtype == dtype ? rows[i].bytes : 0;
        worst = rows[i].dtype == dtype ? twi_relative_rms_error(&rows[i].statistics) : worst;
    }
    twi_text_printf(&report->text, "All as %s: %s, with an RMS error of up to %s%%\n",
                    tw_dtype_name(dtype), twi_bytes_label(bytes).text,
                    twi_decimal_label(100 * worst, 3).text);
}

typedef struct total {
    uint64_t files, bytes;
    twi_statistics statistics;
} total;

static void add_to(total *sum, const twi_loss *r) {
    sum->files++;
    sum->bytes += r->bytes;
    twi_statistics_merge(&sum->statistics, &r->statistics);
}

static void put_share(tw_cache_report *report, const char *name, const total *sum) {
    const double error = twi_relative_rms_error(&sum->statistics);
    twi_json_begin_object(&report->json, name);
    twi_json_uint(&report->json, "count", sum->files);
    twi_json_uint(&report->json, "bytes", sum->bytes);
    twi_json_double(&report->json, "relative_rms_error", error);
    twi_json_double(&report->json, "zeroed_share", zeroed_share(&sum->statistics));
    twi_json_end_object(&report->json);
    twi_text_printf(&report->text, "  %-10s %12s %10s, RMS error %s%%, zeroed %s%%\n", name,
                    twi_files_label(sum->files).text, twi_bytes_label(sum->bytes).text,
                    twi_decimal_label(100 * error, 3).text,
                    twi_decimal_label(100 * zeroed_share(&sum->statistics), 2).text);
}

static void put_mix(tw_cache_report *report, const twi_accuracy_run *run) {
    const size_t count = sort_measured(run->mix, run->plan->file_count);
    const twi_value *preset = twi_scope_find(run->plan->variants.values, twi_slice_of("preset"));
    twi_text_put(&report->text, "The same matrices, in the dtypes that the recipe gives them");
    if (preset && preset->is_text) {
        twi_text_put(&report->text, " with preset=");
        twi_text_put_terminal(&report->text, preset->text.start, preset->text.length);
    }
    twi_text_put(&report->text, ":\n");
    total by_dtype[TWI_DTYPE_COUNT] = {0}, all = {0};
    twi_json_begin_object(&report->json, "mix");
    twi_json_begin_array(&report->json, "tensors");
    for (size_t i = 0; i < count; i++) {
        write_row(&report->json, &run->mix[i]);
        add_to(&by_dtype[run->mix[i].dtype], &run->mix[i]);
        add_to(&all, &run->mix[i]);
    }
    twi_json_end_array(&report->json);
    twi_json_begin_object(&report->json, "dtypes");
    for (int dtype = 0; dtype < TWI_DTYPE_COUNT; dtype++) {
        if (by_dtype[dtype].files > 0) {
            put_share(report, tw_dtype_name((tw_dtype)dtype), &by_dtype[dtype]);
        }
    }
    twi_json_end_object(&report->json);
    put_share(report, "total", &all);
    twi_json_end_object(&report->json);
}

tw_status twi_accuracy_report(const twi_accuracy_run *run, tw_cache_report **out, tw_error *error) {
    const size_t count = sort_measured(run->rows, run->plan->file_count * run->dtype_count);
    tw_cache_report *report = twi_report_begin(run->plan->context);
    if (report) {
        twi_json_string(&report->json, "rounding",
                        run->plan->rounding == TW_ROUNDING_HOST ? "host" : "device");
        twi_text_put(&report->text,
                     "RMS error   zeroed  max error       PCC       size  dtype      tensor\n");
        twi_json_begin_array(&report->json, "tensors");
        for (size_t i = 0; i < count; i++) {
            put_row(report, &run->rows[i]);
        }
        twi_json_end_array(&report->json);
        twi_model_warn(&run->plan->model, &report->warnings);
        for (size_t i = 0; i < run->dtype_count; i++) {
            put_total(report, run->rows, count, run->dtypes[i]);
        }
        if (run->plan->recipe_name) {
            put_mix(report, run);
        }
    }
    return twi_report_finish(report, out, error);
}
