/* Comparing tensors by logical index. */
#include "base/arith.h"
#include "cache/write_compare.h"
#include "compare/by_account.h"
#include "compare/statistics.h"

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

/* `values` has room for a chunk of each side, and after them for one that is packed. */
static tw_status compare_values(const comparison *c, const twi_open_entry *open,
                                twi_running_item *running, double *values, tw_error *error) {
    pair *p = &c->pairs[running->index];
    const tw_shape *shape = &open[0].tensor->view.shape;
    /* Block floats are grouped from the start of each device's piece. */
    const tw_spec *packed = c->sides[0].is_as_packed   ? open[0].weight.spec
                            : c->sides[1].is_as_packed ? open[1].weight.spec
                                                       : NULL;
    const bool by_pieces = packed && packed->geometry.shape.rank == shape->rank;
    for (twi_chunk chunk = twi_first_chunk(shape, by_pieces ? &packed->geometry.shape : shape);
         chunk.elements > 0; twi_next_chunk(&chunk)) {
        const double share = (double)chunk.elements_before / (double)p->elements;
        TWI_TRY(twi_item_progress(running, (uint64_t)(share * (double)running->bytes), error));
        for (int side = 0; side < 2; side++) {
            double *out = values + (size_t)side * chunk.elements;
            TWI_TRY(packed && c->sides[side].is_as_packed
                        ? twi_read_chunk_as_packed(c->context, &open[side].weight, &chunk,
                                                   packed->layout.dtype,
                                                   values + 2 * chunk.elements, out, error)
                        : twi_read_chunk(c->context, open[side].tensor, &chunk, out, error));
        }
        compare_chunk(&c->options, &chunk, values, values + chunk.elements, p);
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

static tw_status other_shape(pair *p, const tw_shape *a, const tw_shape *b, tw_error *error) {
    p->verdict = OTHER_SHAPE;
    return twi_invalid(error, "the shapes differ: %s and %s", twi_shape_label(a).text,
                       twi_shape_label(b).text);
}

/* Tensors that are read back from caches are compared in a shape that is fine enough for both. */
static tw_status open_held(const comparison *c, pair *p, twi_open_entry *open, tw_error *error) {
    const twi_held_tensor *a = p->entries[0]->held, *b = p->entries[1]->held;
    p->shape = a->logical->shape;
    if (!twi_shape_equal(&p->shape, &b->logical->shape)) {
        return other_shape(p, &p->shape, &b->logical->shape, error);
    }
    tw_shape finer = {1, {twi_shape_volume(&p->shape)}};
    if (!twi_refine_shape(&a->inverse, &finer) || !twi_refine_shape(&b->inverse, &finer)) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the two caches' forms of it cannot be matched");
    }
    for (int side = 0; side < 2; side++) {
        TWI_TRY(twi_entry_open(&c->sides[side], p->entries[side], &finer, &open[side], error));
        const uint64_t held = twi_view_covered(&open[side].tensor->view);
        if (held < twi_shape_volume(&finer)) {
            return twi_fail(error, TW_ERROR_NOT_FOUND,
                            "only %s of its %s values can be read from %s",
                            twi_count_label(held).text,
                            twi_count_label(twi_shape_volume(&finer)).text, c->sides[side].path);
        }
    }
    return TW_OK;
}

static tw_status open_pair(const comparison *c, pair *p, twi_open_entry *open, tw_error *error) {
    if (p->entries[0]->held) {
        return open_held(c, p, open, error);
    }
    TWI_TRY(twi_entry_open(&c->sides[0], p->entries[0], NULL, &open[0], error));
    TWI_TRY(twi_entry_open(&c->sides[1], p->entries[1], NULL, &open[1], error));
    if (!match_shapes(&open[0].tensor->view, &open[1].tensor->view)) {
        return other_shape(p, &open[0].tensor->view.shape, &open[1].tensor->view.shape, error);
    }
    p->shape = open[0].tensor->view.shape;
    return TW_OK;
}

/* Equal bytes are far quicker to find than equal values. */
static tw_status compare_bytes(const comparison *c, const twi_open_entry *open,
                               twi_running_item *running, bool *same, tw_error *error) {
    const int model = c->sides[1].is_as_packed;
    *same = false;
    return c->sides[model].is_as_packed
               ? twi_weight_compare(c->context, &open[model].weight, open[1 - model].file, running,
                                    same, error)
               : TW_OK;
}

static tw_status open_and_compare(const comparison *c, twi_running_item *running,
                                  twi_open_entry *open, tw_error *error) {
    pair *p = &c->pairs[running->index];
    p->verdict = UNREADABLE;
    bool same;
    TWI_TRY(open_pair(c, p, open, error));
    p->elements = twi_shape_volume(&p->shape);
    TWI_TRY(compare_bytes(c, open, running, &same, error));
    if (same) {
        p->verdict = EQUAL;
        return TW_OK;
    }
    const tw_allocator *allocator = twi_allocator(c->context);
    const bool packs = c->sides[0].is_as_packed || c->sides[1].is_as_packed;
    double *values = twi_alloc_uninitialised(
        allocator, 2 * twi_min(p->elements + 1, TWI_CHUNK_ELEMENTS) * sizeof *values +
                       (packs ? TWI_CHUNK_ELEMENTS * sizeof(float) : 0));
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
    twi_entry_close(&c->sides[0], &open[0]);
    twi_entry_close(&c->sides[1], &open[1]);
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
    return entry && !entry->planned && !entry->held ? entry->name : NULL;
}

static void put_pair(tw_cache_report *report, const comparison *c, const pair *p) {
    const twi_set_entry *entry = p->entries[0] ? p->entries[0] : p->entries[1];
    twi_json *json = &report->json;
    twi_json_begin_object(json, NULL);
    twi_json_string_n(json, "name", entry->name,
                      twi_min(entry->stem_length, twi_stem_length(entry->name)));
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
        for (const twi_tensor_set *side = c->sides; side < c->sides + 2; side++) {
            twi_warn_of_unpaired(side, &report->warnings);
            if (!report->passed && side->no_account.message[0]) {
                twi_warn(&report->warnings, "tensors were paired by their names alone: %s",
                         side->no_account.message);
            }
        }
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
    if (status == TW_OK && !c.options.raw) {
        status = twi_pair_by_account(c.sides, error);
    }
    if (status == TW_OK) {
        status = compare(&c, progress, report, error);
    }
    twi_tensor_set_free(&c.sides[0]);
    twi_tensor_set_free(&c.sides[1]);
    return status;
}
