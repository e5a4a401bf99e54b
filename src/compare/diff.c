/* Comparing tensors by logical index. */
#include "compare/diff.h"

#include "base/arith.h"
#include "cache/write_compare.h"
#include "compare/by_account.h"

#include <math.h>
#include <string.h>

static bool agree(const tw_diff_options *options, double a, double b) {
    return a == b || (isnan(a) && isnan(b)) ||
           (isfinite(a - b) &&
            fabs(a - b) <= options->absolute_tolerance + options->relative_tolerance * fabs(b));
}

static void compare_chunk(const tw_diff_options *options, const twi_chunk *chunk, const double *a,
                          const double *b, twi_diff_pair *p) {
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
static tw_status compare_values(const twi_diff_run *run, const twi_open_entry *open,
                                twi_running_item *running, double *values, tw_error *error) {
    twi_diff_pair *p = &run->pairs[running->index];
    const tw_shape *shape = &open[0].tensor->view.shape;
    /* Block floats are grouped from the start of each device's piece. */
    const tw_spec *packed = run->sides[0].is_as_packed   ? open[0].weight.spec
                            : run->sides[1].is_as_packed ? open[1].weight.spec
                                                         : NULL;
    const bool by_pieces = packed && packed->geometry.shape.rank == shape->rank;
    for (twi_chunk chunk = twi_first_chunk(shape, by_pieces ? &packed->geometry.shape : shape);
         chunk.elements > 0; twi_next_chunk(&chunk)) {
        const double share = (double)chunk.elements_before / (double)p->elements;
        TWI_TRY(twi_item_progress(running, (uint64_t)(share * (double)running->bytes), error));
        for (int side = 0; side < 2; side++) {
            double *out = values + (size_t)side * chunk.elements;
            TWI_TRY(packed && run->sides[side].is_as_packed
                        ? twi_read_chunk_as_packed(run->context, &open[side].weight, &chunk,
                                                   packed->layout.dtype,
                                                   values + 2 * chunk.elements, out, error)
                        : twi_read_chunk(run->context, open[side].tensor, &chunk, out, error));
        }
        compare_chunk(&run->options, &chunk, values, values + chunk.elements, p);
    }
    p->verdict = p->differing ? TWI_DIFF_DIFFERENT : TWI_DIFF_EQUAL;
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

static tw_status other_shape(twi_diff_pair *p, const tw_shape *a, const tw_shape *b,
                             tw_error *error) {
    p->verdict = TWI_DIFF_OTHER_SHAPE;
    return twi_invalid(error, "the shapes differ: %s and %s", twi_shape_label(a).text,
                       twi_shape_label(b).text);
}

/* Tensors that are read back from caches are compared in a shape that is fine enough for both. */
static tw_status open_held(const twi_diff_run *run, twi_diff_pair *p, twi_open_entry *open,
                           tw_error *error) {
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
        TWI_TRY(twi_entry_open(&run->sides[side], p->entries[side], &finer, &open[side], error));
        const uint64_t held = twi_view_covered(&open[side].tensor->view);
        if (held < twi_shape_volume(&finer)) {
            return twi_fail(error, TW_ERROR_NOT_FOUND,
                            "only %s of its %s values can be read from %s",
                            twi_count_label(held).text,
                            twi_count_label(twi_shape_volume(&finer)).text, run->sides[side].path);
        }
    }
    return TW_OK;
}

static tw_status open_pair(const twi_diff_run *run, twi_diff_pair *p, twi_open_entry *open,
                           tw_error *error) {
    if (p->entries[0]->held) {
        return open_held(run, p, open, error);
    }
    TWI_TRY(twi_entry_open(&run->sides[0], p->entries[0], NULL, &open[0], error));
    TWI_TRY(twi_entry_open(&run->sides[1], p->entries[1], NULL, &open[1], error));
    if (!match_shapes(&open[0].tensor->view, &open[1].tensor->view)) {
        return other_shape(p, &open[0].tensor->view.shape, &open[1].tensor->view.shape, error);
    }
    p->shape = open[0].tensor->view.shape;
    return TW_OK;
}

/* Equal bytes are far quicker to find than equal values. */
static tw_status compare_bytes(const twi_diff_run *run, const twi_open_entry *open,
                               twi_running_item *running, bool *same, tw_error *error) {
    const int model = run->sides[1].is_as_packed;
    *same = false;
    return run->sides[model].is_as_packed
               ? twi_weight_compare(run->context, &open[model].weight, open[1 - model].file,
                                    running, same, error)
               : TW_OK;
}

static tw_status open_and_compare(const twi_diff_run *run, twi_running_item *running,
                                  twi_open_entry *open, tw_error *error) {
    twi_diff_pair *p = &run->pairs[running->index];
    p->verdict = TWI_DIFF_UNREADABLE;
    bool same;
    TWI_TRY(open_pair(run, p, open, error));
    p->elements = twi_shape_volume(&p->shape);
    TWI_TRY(compare_bytes(run, open, running, &same, error));
    if (same) {
        p->verdict = TWI_DIFF_EQUAL;
        return TW_OK;
    }
    const tw_allocator *allocator = twi_allocator(run->context);
    const bool packs = run->sides[0].is_as_packed || run->sides[1].is_as_packed;
    double *values = twi_alloc_uninitialised(
        allocator, 2 * twi_min(p->elements + 1, TWI_CHUNK_ELEMENTS) * sizeof *values +
                       (packs ? TWI_CHUNK_ELEMENTS * sizeof(float) : 0));
    if (!values) {
        return twi_out_of_memory(error);
    }
    const tw_status status = compare_values(run, open, running, values, error);
    twi_free(allocator, values);
    return status;
}

static tw_status compare_pair(void *user, twi_running_item *running, tw_error *error) {
    const twi_diff_run *run = user;
    twi_diff_pair *p = &run->pairs[running->index];
    if (!p->entries[0] || !p->entries[1]) {
        p->verdict = p->entries[0] ? TWI_DIFF_ONLY_IN_A : TWI_DIFF_ONLY_IN_B;
        return TW_OK;
    }
    twi_open_entry open[2] = {0};
    tw_error problem;
    const tw_status status = open_and_compare(run, running, open, &problem);
    twi_entry_close(&run->sides[0], &open[0]);
    twi_entry_close(&run->sides[1], &open[1]);
    /* In a cache, one bad file should not hide the state of the others. */
    if (p->verdict == TWI_DIFF_OTHER_SHAPE || (twi_blames_file(status) && run->count > 1)) {
        p->problem = twi_duplicate_string(twi_allocator(run->context), problem.message,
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
static void pair_stem(twi_diff_run *run, const twi_set_entry *a, size_t a_count,
                      const twi_set_entry *b, size_t b_count) {
    if (twi_min(a_count, b_count) == 1) {
        for (size_t i = 0; i < twi_max(a_count, b_count); i++) {
            run->pairs[run->count++] =
                (twi_diff_pair){.entries = {a + i % a_count, b + i % b_count}};
        }
        return;
    }
    for (size_t i = 0, k = 0; i < a_count || k < b_count;) {
        const int order = i == a_count ? 1 : k == b_count ? -1 : strcmp(a[i].name, b[k].name);
        twi_diff_pair *p = &run->pairs[run->count++];
        p->entries[0] = order <= 0 ? &a[i++] : NULL;
        p->entries[1] = order >= 0 ? &b[k++] : NULL;
    }
}

static void make_pairs(twi_diff_run *run) {
    const twi_tensor_set *a = &run->sides[0];
    const twi_tensor_set *b = &run->sides[1];
    if (a->is_one_tensor && b->is_one_tensor) {
        pair_stem(run, a->entries, 1, b->entries, 1);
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
            pair_stem(run, a->entries + i, a_count, b->entries + k, b_count);
        }
        i += a_count;
        k += b_count;
    }
}

static tw_status compare(twi_diff_run *run, const tw_progress *progress, tw_cache_report **report,
                         tw_error *error) {
    const tw_allocator *allocator = twi_allocator(run->context);
    const size_t most = run->sides[0].count + run->sides[1].count;
    twi_batch batch = {.items = twi_alloc(allocator, most, sizeof *batch.items),
                       .run = compare_pair,
                       .user = run,
                       .progress = progress};
    run->pairs = twi_alloc(allocator, most, sizeof *run->pairs);
    tw_status status = batch.items && run->pairs ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK) {
        twi_name_after_twin(&run->sides[0], &run->sides[1]);
        twi_name_after_twin(&run->sides[1], &run->sides[0]);
        make_pairs(run);
        for (; batch.count < run->count; batch.count++) {
            const twi_set_entry *entry = run->pairs[batch.count].entries[0];
            const uint64_t bytes = entry ? entry->bytes : 0;
            batch.items[batch.count] = (twi_batch_item){batch.count, bytes, bytes};
        }
        status = twi_batch_run(run->context, &batch, error);
    }
    if (status == TW_OK) {
        status = twi_diff_report(run, report, error);
    }
    for (size_t i = 0; run->pairs && i < run->count; i++) {
        twi_free(allocator, run->pairs[i].problem);
    }
    twi_free(allocator, run->pairs);
    twi_free(allocator, batch.items);
    return status;
}

tw_status tw_cache_diff(tw_context *context, const char *path_a, const char *path_b,
                        const tw_diff_options *options, const tw_progress *progress,
                        tw_cache_report **report, tw_error *error) {
    twi_diff_run run = {.context = context};
    TWI_TRY(twi_read_sized(&run.options, sizeof run.options, options, "tw_diff_options", error));
    if (!(run.options.absolute_tolerance >= 0 && run.options.relative_tolerance >= 0)) {
        return twi_invalid(error, "a tolerance must be 0 or more");
    }
    tw_status status = twi_tensor_set_open(context, path_a, run.options.raw, &run.sides[0], error);
    if (status == TW_OK) {
        status = twi_tensor_set_open(context, path_b, run.options.raw, &run.sides[1], error);
    }
    if (status == TW_OK && !run.options.raw) {
        status = twi_pair_by_account(run.sides, error);
    }
    if (status == TW_OK) {
        status = compare(&run, progress, report, error);
    }
    twi_tensor_set_free(&run.sides[0]);
    twi_tensor_set_free(&run.sides[1]);
    return status;
}
