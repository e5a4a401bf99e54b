/* Comparing tensors by logical index. */
#include "base/arith.h"
#include "cache/write_compare.h"
#include "compare/statistics.h"
#include "compare/tensor_set.h"

#include <math.h>
#include <string.h>

typedef enum verdict { EQUAL, DIFFERENT, OTHER_SHAPE, ONLY_IN_A, ONLY_IN_B, UNREADABLE } verdict;

static const char *const verdict_words[] = {"equal",     "different", "other_shape",
                                            "only_in_a", "only_in_b", "unreadable"};

typedef struct pair {
    const twi_set_entry *entries[2]; /* One may be NULL. */
    verdict verdict;
    char *problem; /* For the verdicts that have no values to show. */
    uint64_t elements, differing;
    uint64_t first; /* The lowest row-major position that differs, and its two values. */
    double first_values[2];
    tw_shape shape;
    twi_statistics statistics;
} pair;

typedef struct comparison {
    tw_context *context;
    tw_diff_options options;
    twi_tensor_set sides[2];
    pair *pairs;
    size_t count;
} comparison;

static bool agree(const tw_diff_options *options, double a, double b) {
    return a == b || (isnan(a) && isnan(b)) ||
           (isfinite(a - b) &&
            fabs(a - b) <= options->absolute_tolerance + options->relative_tolerance * fabs(b));
}

static void compare_chunk(const tw_diff_options *options, const twi_chunk *chunk, const double *a,
                          const double *b, pair *p) {
    uint64_t differing = 0;
    for (uint64_t i = 0; i < chunk->elements; i++) {
        if (agree(options, a[i], b[i]) || differing++ > 0) {
            continue;
        }
        const uint64_t position = twi_position_in_whole(chunk, i);
        if (p->differing == 0 || position < p->first) {
            p->first = position;
            p->first_values[0] = a[i];
            p->first_values[1] = b[i];
        }
    }
    p->differing += differing;
    twi_statistics_add(&p->statistics, a, b, chunk->elements);
}

static tw_status compare_values(const comparison *c, const twi_open_entry *open,
                                twi_running_item *running, double *values, tw_error *error) {
    pair *p = &c->pairs[running->index];
    for (twi_chunk chunk = twi_first_chunk(&p->shape, &p->shape); chunk.elements > 0;
         twi_next_chunk(&chunk)) {
        double *others = values + chunk.elements;
        const double share = (double)chunk.elements_before / (double)p->elements;
        TWI_TRY(twi_item_progress(running, (uint64_t)(share * (double)running->bytes), error));
        TWI_TRY(twi_read_chunk(c->context, &open[0].weight.tensor, &chunk, values, error));
        TWI_TRY(twi_read_chunk(c->context, &open[1].weight.tensor, &chunk, others, error));
        compare_chunk(&c->options, &chunk, values, others, p);
    }
    p->verdict = p->differing ? DIFFERENT : EQUAL;
    return TW_OK;
}

/* [1, 1, 64, 32] is compared with [64, 32], as TT-NN's models add such dims freely. */
static bool match_shapes(twi_view *a, twi_view *b) {
    for (uint32_t from_end = 1; from_end <= TW_MAX_RANK; from_end++) {
        if (twi_dim_from_end(&a->shape, from_end) != twi_dim_from_end(&b->shape, from_end)) {
            return false;
        }
    }
    if (a->shape.rank > b->shape.rank) {
        twi_view_add_leading_dims(b, a->shape.rank);
    } else {
        twi_view_add_leading_dims(a, b->shape.rank);
    }
    return true;
}

static tw_status open_and_compare(const comparison *c, twi_running_item *running,
                                  twi_open_entry *open, tw_error *error) {
    pair *p = &c->pairs[running->index];
    p->verdict = UNREADABLE;
    TWI_TRY(twi_entry_open(&c->sides[0], p->entries[0], &open[0], error));
    TWI_TRY(twi_entry_open(&c->sides[1], p->entries[1], &open[1], error));
    if (!match_shapes(&open[0].weight.tensor.view, &open[1].weight.tensor.view)) {
        p->verdict = OTHER_SHAPE;
        return twi_invalid(error, "the shapes differ: %s and %s",
                           twi_shape_label(&open[0].weight.tensor.view.shape).text,
                           twi_shape_label(&open[1].weight.tensor.view.shape).text);
    }
    p->shape = open[0].weight.tensor.view.shape;
    p->elements = twi_shape_volume(&p->shape);
    const tw_allocator *allocator = twi_allocator(c->context);
    double *values = twi_alloc_uninitialised(
        allocator, 2 * twi_min(p->elements + 1, TWI_CHUNK_ELEMENTS) * sizeof *values);
    if (!values) {
        return twi_out_of_memory(error);
    }
    const tw_status status = compare_values(c, open, running, values, error);
    twi_free(allocator, values);
    return status;
}

static tw_status compare_pair(void *user, twi_running_item *running, tw_error *error) {
    const comparison *c = user;
    pair *p = &c->pairs[running->index];
    if (!p->entries[0] || !p->entries[1]) {
        p->verdict = p->entries[0] ? ONLY_IN_A : ONLY_IN_B;
        return TW_OK;
    }
    twi_open_entry open[2] = {0};
    tw_error problem;
    const tw_status status = open_and_compare(c, running, open, &problem);
    twi_entry_close(&open[0]);
    twi_entry_close(&open[1]);
    /* In a cache, one bad file should not hide the state of the others. */
    if (p->verdict == OTHER_SHAPE || (twi_blames_file(status) && c->count > 1)) {
        p->problem = twi_duplicate_string(twi_allocator(c->context), problem.message,
                                          strlen(problem.message));
        return p->problem ? TW_OK : twi_out_of_memory(error);
    }
    if (status != TW_OK && error) {
        *error = problem;
    }
    return status;
}

/* The entries from `begin` that have the stem of `key`. */
static size_t count_stem(const twi_tensor_set *side, size_t begin, const twi_set_entry *key) {
    size_t end = begin;
    while (end < side->count && twi_compare_stems(&side->entries[end], key) == 0) {
        end++;
    }
    return end - begin;
}

/* If one side has a single file of a stem, it is compared with each of the other side's. If both
 * have several, as with two dtypes, they pair up by their whole names. */
static void pair_stem(comparison *c, const twi_set_entry *a, size_t a_count, const twi_set_entry *b,
                      size_t b_count) {
    if (twi_min(a_count, b_count) == 1) {
        for (size_t i = 0; i < twi_max(a_count, b_count); i++) {
            c->pairs[c->count++] = (pair){.entries = {a + i % a_count, b + i % b_count}};
        }
        return;
    }
    for (size_t i = 0, k = 0; i < a_count || k < b_count;) {
        const int order = i == a_count ? 1 : k == b_count ? -1 : strcmp(a[i].name, b[k].name);
        pair *p = &c->pairs[c->count++];
        p->entries[0] = order <= 0 ? &a[i++] : NULL;
        p->entries[1] = order >= 0 ? &b[k++] : NULL;
    }
}

static void make_pairs(comparison *c) {
    const twi_tensor_set *a = &c->sides[0];
    const twi_tensor_set *b = &c->sides[1];
    if (a->is_one_tensor && b->is_one_tensor) {
        pair_stem(c, a->entries, 1, b->entries, 1);
        return;
    }
    for (size_t i = 0, k = 0; i < a->count || k < b->count;) {
        const bool a_is_next =
            k == b->count ||
            (i < a->count && twi_compare_stems(&a->entries[i], &b->entries[k]) < 0);
        const twi_set_entry *key = a_is_next ? &a->entries[i] : &b->entries[k];
        const size_t a_count = count_stem(a, i, key);
        const size_t b_count = count_stem(b, k, key);
        /* When one tensor is compared with a cache, the cache's other files are left out. */
        if ((a_count || !a->is_one_tensor) && (b_count || !b->is_one_tensor)) {
            pair_stem(c, a->entries + i, a_count, b->entries + k, b_count);
        }
        i += a_count;
        k += b_count;
    }
}

static void put_difference(tw_cache_report *report, const pair *p) {
    tw_shape index = p->shape;
    uint64_t rest = p->first;
    for (uint32_t dim = index.rank; dim-- > 0; rest /= p->shape.dims[dim]) {
        index.dims[dim] = rest % p->shape.dims[dim];
    }
    twi_json_begin_object(&report->json, "first_difference");
    twi_json_uints(&report->json, "index", index.dims, index.rank);
    twi_json_double(&report->json, "a", p->first_values[0]);
    twi_json_double(&report->json, "b", p->first_values[1]);
    twi_json_end_object(&report->json);
    twi_text_printf(&report->text,
                    "%s of %s values differ, first at %s: %s and %s\n"
                    "  largest error %s, RMS error %s%%, PCC %s\n",
                    twi_count_label(p->differing).text, twi_count_label(p->elements).text,
                    twi_shape_label(&index).text, twi_double_label(p->first_values[0]).text,
                    twi_double_label(p->first_values[1]).text,
                    twi_short_label(p->statistics.largest_error).text,
                    twi_short_label(100 * twi_relative_rms_error(&p->statistics)).text,
                    twi_decimal_label(twi_pcc(&p->statistics), 6).text);
}

static const char *file_name_of(const twi_set_entry *entry) {
    return entry && !entry->planned ? entry->name : NULL;
}

static void put_pair(tw_cache_report *report, const comparison *c, const pair *p) {
    const twi_set_entry *entry = p->entries[0] ? p->entries[0] : p->entries[1];
    twi_json *json = &report->json;
    twi_json_begin_object(json, NULL);
    twi_json_string_n(json, "name", entry->name, entry->stem_length);
    twi_json_string(json, "file_a", file_name_of(p->entries[0]));
    twi_json_string(json, "file_b", file_name_of(p->entries[1]));
    twi_json_string(json, "state", verdict_words[p->verdict]);
    if (p->verdict != EQUAL) {
        const size_t length = entry->planned ? entry->stem_length : strlen(entry->name);
        twi_text_put_terminal(&report->text, entry->name, length);
        twi_text_put(&report->text, ": ");
    }
    if (p->verdict == EQUAL || p->verdict == DIFFERENT) {
        twi_json_uint(json, "elements", p->elements);
        twi_json_uint(json, "differing", p->differing);
        twi_json_statistics(json, &p->statistics);
    } else if (p->problem) {
        twi_json_string(json, "message", p->problem);
        twi_text_printf(&report->text, "%s\n", p->problem);
    } else {
        twi_text_put(&report->text, "only in ");
        twi_report_put(report, c->sides[p->verdict == ONLY_IN_B].path);
        twi_text_put(&report->text, "\n");
    }
    if (p->verdict == DIFFERENT) {
        put_difference(report, p);
    }
    twi_json_end_object(json);
}

static tw_status describe(const comparison *c, tw_cache_report **out, tw_error *error) {
    tw_cache_report *report = twi_report_begin(c->context);
    if (report) {
        uint64_t equal = 0;
        twi_json_begin_array(&report->json, "tensors");
        for (size_t i = 0; i < c->count; i++) {
            put_pair(report, c, &c->pairs[i]);
            equal += c->pairs[i].verdict == EQUAL;
        }
        twi_json_end_array(&report->json);
        report->passed = equal == c->count;
        twi_json_bool(&report->json, "passed", report->passed);
        twi_text_printf(&report->text, "%s of %s %s\n", twi_count_label(equal).text,
                        twi_count_label(c->count).text,
                        c->count == 1 ? "tensor agrees" : "tensors agree");
    }
    return twi_report_finish(report, out, error);
}

static tw_status compare(comparison *c, const tw_progress *progress, tw_cache_report **report,
                         tw_error *error) {
    const tw_allocator *allocator = twi_allocator(c->context);
    const size_t most = c->sides[0].count + c->sides[1].count;
    twi_batch batch = {.items = twi_alloc(allocator, most, sizeof *batch.items),
                       .run = compare_pair,
                       .user = c,
                       .progress = progress};
    c->pairs = twi_alloc(allocator, most, sizeof *c->pairs);
    tw_status status = batch.items && c->pairs ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK) {
        twi_name_after_twin(&c->sides[0], &c->sides[1]);
        twi_name_after_twin(&c->sides[1], &c->sides[0]);
        make_pairs(c);
        for (; batch.count < c->count; batch.count++) {
            const twi_set_entry *entry = c->pairs[batch.count].entries[0];
            const uint64_t bytes = entry ? entry->bytes : 0;
            batch.items[batch.count] = (twi_batch_item){batch.count, bytes, bytes};
        }
        status = twi_batch_run(c->context, &batch, error);
    }
    if (status == TW_OK) {
        status = describe(c, report, error);
    }
    for (size_t i = 0; c->pairs && i < c->count; i++) {
        twi_free(allocator, c->pairs[i].problem);
    }
    twi_free(allocator, c->pairs);
    twi_free(allocator, batch.items);
    return status;
}

tw_status tw_cache_diff(tw_context *context, const char *path_a, const char *path_b,
                        const tw_diff_options *options, const tw_progress *progress,
                        tw_cache_report **report, tw_error *error) {
    comparison c = {.context = context};
    TWI_TRY(twi_read_sized(&c.options, sizeof c.options, options, "tw_diff_options", error));
    if (!(c.options.absolute_tolerance >= 0 && c.options.relative_tolerance >= 0)) {
        return twi_invalid(error, "a tolerance must be 0 or more");
    }
    tw_status status = twi_tensor_set_open(context, path_a, c.options.raw, &c.sides[0], error);
    if (status == TW_OK) {
        status = twi_tensor_set_open(context, path_b, c.options.raw, &c.sides[1], error);
    }
    if (status == TW_OK) {
        status = compare(&c, progress, report, error);
    }
    twi_tensor_set_free(&c.sides[0]);
    twi_tensor_set_free(&c.sides[1]);
    return status;
}
