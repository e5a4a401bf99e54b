/* The warning that a conversion has replaced another's files. */
#include "cache/convert/convert.h"

#include "cache/manifest/mixture.h"
#include "cache/paths.h"
#include "cache/report.h"

typedef struct loss {
    size_t count;
    const char *first;
    bool displaced;
} loss;

static bool may_replace(const twi_convert_run *run, const twi_origin *victim, const char *name) {
    return (twi_is_other_checkpoint(victim, &run->origin) ||
            twi_is_other_hardware(victim, &run->origin)) &&
           twi_history_has(twi_manifest_history(&run->manifest, name), TWI_RECORD_FILE,
                           victim->conversion) &&
           !twi_is_absent_from(run->folder, name);
}

static loss loss_of(const twi_convert_run *run, const twi_origin *victim) {
    loss sum = {0};
    for (size_t i = 0; i < run->item_count; i++) {
        const twi_file_result *result = &run->results[run->items[i].index];
        const char *name = twi_item_file(run, i)->name;
        if (run->options.dry_run ? may_replace(run, victim, name) : result->replaced == victim) {
            sum.first = sum.count++ == 0 ? name : sum.first;
            sum.displaced |= result->displaced;
        }
    }
    return sum;
}

static size_t count_left_behind(const twi_convert_run *run, const twi_origin *victim) {
    const twi_manifest *manifest = &run->manifest;
    size_t count = 0;
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        const twi_record *record = &manifest->records[i];
        const twi_origin *origin = twi_origin_of(&run->earlier, record->conversion);
        count += record->kind == TWI_RECORD_FILE && origin && twi_is_same_model(origin, victim) &&
                 !twi_call_has_file(run, record->name) &&
                 !twi_is_absent_from(run->folder, record->name);
    }
    return count;
}

void twi_warn_of_replacing(const twi_convert_run *run, tw_text *warnings) {
    for (size_t i = 0; i < run->manifest.conversion_count; i++) {
        const twi_origin *victim = &run->earlier.items[i];
        const loss lost = loss_of(run, victim);
        if (lost.count == 0) {
            continue;
        }
        tw_error reason;
        twi_describe_differences(victim, &run->origin, &reason);
        const size_t left = lost.displaced ? count_left_behind(run, victim) : 0;
        if (left > 0) {
            twi_error_append(
                &reason, ". With %s left from before, the cache is a mixture, which verify fails",
                twi_files_label(left).text);
        }
        twi_warn(warnings, "%s: %s %s of another conversion, such as %s: %s", run->folder,
                 run->options.dry_run ? "this may replace" : "replaced",
                 twi_files_label(lost.count).text, lost.first, reason.message);
    }
}
