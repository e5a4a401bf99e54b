/* What tw_cache_diff found, as text and as JSON. */
#include "compare/diff.h"

#include "compare/by_account.h"

#include <string.h>

static const char *const verdict_words[] = {"equal",     "different", "other_shape",
                                            "only_in_a", "only_in_b", "unreadable"};

static void put_difference(tw_cache_report *report, const twi_diff_pair *p) {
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

static void put_pair(tw_cache_report *report, const twi_diff_run *run, const twi_diff_pair *p) {
    const twi_set_entry *entry = p->entries[0] ? p->entries[0] : p->entries[1];
    twi_json *json = &report->json;
    twi_json_begin_object(json, NULL);
    twi_json_string_n(json, "name", entry->name,
                      twi_min(entry->stem_length, twi_stem_length(entry->name)));
    twi_json_string(json, "file_a", file_name_of(p->entries[0]));
    twi_json_string(json, "file_b", file_name_of(p->entries[1]));
    twi_json_string(json, "state", verdict_words[p->verdict]);
    if (p->verdict != TWI_DIFF_EQUAL) {
        const size_t length = entry->planned ? entry->stem_length : strlen(entry->name);
        twi_text_put_terminal(&report->text, entry->name, length);
        twi_text_put(&report->text, ": ");
    }
    if (p->verdict == TWI_DIFF_EQUAL || p->verdict == TWI_DIFF_DIFFERENT) {
        twi_json_uint(json, "elements", p->elements);
        twi_json_uint(json, "differing", p->differing);
        twi_json_statistics(json, &p->statistics);
    } else if (p->problem) {
        twi_json_string(json, "message", p->problem);
        twi_text_printf(&report->text, "%s\n", p->problem);
    } else {
        twi_text_put(&report->text, "only in ");
        twi_report_put(report, run->sides[p->verdict == TWI_DIFF_ONLY_IN_B].path);
        twi_text_put(&report->text, "\n");
    }
    if (p->verdict == TWI_DIFF_DIFFERENT) {
        put_difference(report, p);
    }
    twi_json_end_object(json);
}

tw_status twi_diff_report(const twi_diff_run *run, tw_cache_report **out, tw_error *error) {
    tw_cache_report *report = twi_report_begin(run->context);
    if (report) {
        uint64_t equal = 0;
        twi_json_begin_array(&report->json, "tensors");
        for (size_t i = 0; i < run->count; i++) {
            put_pair(report, run, &run->pairs[i]);
            equal += run->pairs[i].verdict == TWI_DIFF_EQUAL;
        }
        twi_json_end_array(&report->json);
        report->passed = equal == run->count;
        twi_json_bool(&report->json, "passed", report->passed);
        twi_text_printf(&report->text, "%s of %s %s\n", twi_count_label(equal).text,
                        twi_count_label(run->count).text,
                        run->count == 1 ? "tensor agrees" : "tensors agree");
        for (const twi_tensor_set *side = run->sides; side < run->sides + 2; side++) {
            twi_warn_of_unpaired(side, &report->warnings);
            if (!report->passed && side->no_account.message[0]) {
                twi_warn(&report->warnings, "tensors were paired by their names alone: %s",
                         side->no_account.message);
            }
        }
    }
    return twi_report_finish(report, out, error);
}
