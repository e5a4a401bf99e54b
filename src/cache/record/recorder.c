/* The calls of recorder.h. Unlike a conversion, a recorder hears of a file only once it has its
 * name, so a cut may leave a file with no line, or with its predecessor's. */
#include "tilewright/recorder.h"

#include "base/context.h"
#include "cache/manifest/journal.h"
#include "cache/manifest/origin.h"
#include "cache/manifest/outline.h"
#include "cache/manifest/prune.h"
#include "cache/paths.h"
#include "cache/record/account.h"
#include "cache/record/fold.h"
#include "cache/record/open_model.h"
#include "cache/record/recorded_accounts.h"
#include "formats/tensorbin/tensorbin.h"
#include "io/checksum.h"
#include "io/flush.h"

struct tw_recorder {
    tw_context *context;
    const tw_allocator *allocator;
    char *folder;
    twi_manifest manifest;
    twi_journal journal;
    json_t *added;   /* The names of the files, as keys. */
    json_t *written; /* The ids of the conversions and rules whose lines are in the journal. */
};

tw_status tw_recorder_open(tw_context *context, const char *folder, tw_recorder **recorder,
                           tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    tw_recorder *made = twi_alloc(allocator, 1, sizeof *made);
    if (!made) {
        return twi_out_of_memory(error);
    }
    made->context = context;
    made->allocator = allocator;
    made->folder = twi_duplicate_string(allocator, folder, strlen(folder));
    made->added = json_object();
    made->written = json_object();
    tw_status status = made->folder && made->added && made->written
                           ? twi_manifest_load(allocator, folder, &made->manifest, error)
                           : twi_out_of_memory(error);
    if (status == TW_OK) {
        status = twi_journal_create(context, made->folder, &made->manifest, &made->journal, error);
    }
    if (status != TW_OK) {
        tw_recorder_free(made);
        return status;
    }
    *recorder = made;
    return TW_OK;
}

void tw_recorder_free(tw_recorder *recorder) {
    if (recorder) {
        twi_journal_free(&recorder->journal);
        twi_manifest_free(&recorder->manifest);
        json_decref(recorder->added);
        json_decref(recorder->written);
        twi_free(recorder->allocator, recorder->folder);
        twi_free(recorder->allocator, recorder);
    }
}

/* Brings in what we and others have added since it was read. */
static tw_status reload(tw_recorder *recorder, tw_error *error) {
    twi_manifest_free(&recorder->manifest);
    return twi_manifest_load(recorder->allocator, recorder->folder, &recorder->manifest, error);
}

static tw_status find_history(tw_recorder *recorder, const char *name, twi_history *history,
                              tw_error *error) {
    const json_t *added = json_object_get(recorder->added, name);
    if (added) {
        const twi_record own = {.kind = TWI_RECORD_FILE,
                                .name = (char *)name,
                                .line_hash = (uint64_t)json_integer_value(added)};
        if (!twi_manifest_same(&recorder->manifest, &own)) {
            TWI_TRY(reload(recorder, error));
        }
    }
    *history = twi_manifest_history(&recorder->manifest, name);
    return TW_OK;
}

/* One call of tw_recorder_add. */
typedef struct addition {
    tw_recorder *recorder;
    const tw_model *model;
    tw_tensorbin *file;
    twi_record record;
    json_t *reference; /* To the file's rule, or NULL. */
    json_t *new_ids;   /* What `written` gains if the lines are appended. */
    tw_text lines;
    tw_error *error;
} addition;

static bool is_new_id(addition *a, uint64_t id) {
    const twi_label key = twi_hex_label(id);
    if (json_object_get(a->recorder->written, key.text)) {
        return false;
    }
    a->lines.failed |= json_object_set(a->new_ids, key.text, json_null()) != 0;
    return true;
}

/* All the files of one checkpoint are one conversion, whichever process records them. */
static tw_status put_conversion(addition *a) {
    twi_origin origin = a->model ? a->model->origin : (twi_origin){0};
    a->record.conversion = origin.conversion;
    if (is_new_id(a, origin.conversion)) {
        origin.request = json_pack("{sb}", "recorded", true);
        if (!origin.request) {
            return twi_out_of_memory(a->error);
        }
        twi_put_origin_lines(&a->lines, &origin);
        json_decref(origin.request);
        if (a->model) {
            twi_put_outline_line(&a->lines, origin.conversion, &a->model->model);
        }
    }
    return TW_OK;
}

static tw_status put_rule(addition *a, json_t *account) {
    const tw_allocator *allocator = a->recorder->allocator;
    twi_weight weight;
    const tw_status status =
        twi_weight_from_account(&a->model->model, account, a->file->spec, &weight, a->error);
    twi_weight_free(&weight);
    TWI_TRY(status);
    a->reference = json_pack("{sns[]}", "rule", "numbers");
    if (!a->reference) {
        return twi_out_of_memory(a->error);
    }
    TWI_TRY(
        twi_fold_account(allocator, account, json_object_get(a->reference, "numbers"), a->error));
    tw_text folded = twi_text_begin(allocator);
    twi_put_json_value(&folded, account);
    const uint64_t hash = twi_hash(folded.data, folded.length, 0);
    const twi_label name = twi_hex_label(hash);
    a->lines.failed |=
        folded.failed || json_object_set_new(a->reference, "rule", json_string(name.text)) != 0;
    if (is_new_id(a, hash ^ a->record.conversion)) {
        twi_put_detail_line(&a->lines, a->record.conversion, name.text, &folded);
    }
    twi_text_discard(&folded);
    return TW_OK;
}

static tw_status put_account(addition *a, const char *text) {
    json_t *account;
    TWI_TRY(twi_json_parse(a->recorder->allocator, text, strlen(text), &account, a->error));
    const tw_status status = put_rule(a, account);
    json_decref(account);
    return status;
}

static tw_status add(addition *a, const char *account, const uint64_t *checksum) {
    tw_recorder *recorder = a->recorder;
    twi_record *record = &a->record;
    TWI_TRY(
        twi_open_in_folder(recorder->context, recorder->folder, record->name, &a->file, a->error));
    record->bytes = a->file->file.bytes;
    if (checksum) {
        record->checksum = *checksum;
    } else {
        TWI_TRY(twi_checksum_file(recorder->context, &a->file->file, NULL, &record->checksum,
                                  a->error));
    }
    TWI_TRY(put_conversion(a));
    /* The spec in a line could not give back a header that we do not fully understand. */
    if (account && !tw_tensorbin_caveat(a->file)) {
        TWI_TRY(put_account(a, account));
    }
    const uint64_t line_hash =
        twi_put_recorded_line(&a->lines, record, a->reference, a->file->spec);
    twi_history history;
    TWI_TRY(find_history(recorder, record->name, &history, a->error));
    twi_put_outdated_lines(&a->lines, recorder->folder, history, record->conversion, line_hash);
    /* A file with no line is only unchecked, but one with its predecessor's would look damaged. */
    recorder->journal.no_sync = twi_no_sync(recorder->context) || history.count == 0;
    if (!recorder->journal.no_sync) {
        TWI_TRY(twi_flush_file(NULL, &a->file->file, a->error));
    }
    TWI_TRY(twi_journal_append(&recorder->journal, &a->lines, a->error));
    return json_object_update(recorder->written, a->new_ids) == 0 &&
                   json_object_set_new(recorder->added, record->name,
                                       json_integer((json_int_t)line_hash)) == 0
               ? TW_OK
               : twi_out_of_memory(a->error);
}

tw_status tw_recorder_add(tw_recorder *recorder, const char *name, const tw_model *model,
                          const char *account, const uint64_t *checksum, tw_error *error) {
    TWI_TRY(twi_check_cache_path(name, error));
    json_t *as_text = json_string(name);
    json_decref(as_text);
    if (!as_text || (account && !model)) {
        return twi_invalid(error, "%s: %s", name,
                           as_text ? "an account needs its model" : "a manifest's names are UTF-8");
    }
    addition a = {.recorder = recorder,
                  .model = model,
                  .record = {.kind = TWI_RECORD_FILE, .name = (char *)name},
                  .new_ids = json_object(),
                  .lines = twi_text_begin(recorder->allocator),
                  .error = error};
    const tw_status status = a.new_ids ? add(&a, account, checksum) : twi_out_of_memory(error);
    twi_text_discard(&a.lines);
    json_decref(a.new_ids);
    json_decref(a.reference);
    tw_tensorbin_free(a.file);
    return status;
}

static tw_status measure_file(const tw_recorder *recorder, const char *name, twi_record *found,
                              tw_error *error) {
    char *path = twi_path_join(recorder->allocator, recorder->folder, name);
    twi_file file = {0};
    tw_status status = path ? twi_file_open(path, &file, error) : twi_out_of_memory(error);
    if (status == TW_OK) {
        found->bytes = file.bytes;
        status = twi_checksum_file(recorder->context, &file, NULL, &found->checksum, error);
    }
    twi_file_close(&file);
    twi_free(recorder->allocator, path);
    return status;
}

/* Where several lines fit the same bytes, the one that nothing has called outdated. */
static const twi_record *find_current_line(const tw_recorder *recorder, twi_history history,
                                           const twi_record *found) {
    twi_prune_history(recorder->folder, history, NULL);
    return twi_history_match(history, found->bytes, found->checksum);
}

static tw_status check(tw_recorder *recorder, const char *name, tw_record_match *match,
                       tw_text *account, tw_error *error) {
    twi_history history;
    TWI_TRY(find_history(recorder, name, &history, error));
    *match = TW_RECORD_NONE;
    if (!twi_history_first(history, TWI_RECORD_FILE)) {
        return TW_OK;
    }
    twi_record found = {0};
    TWI_TRY(measure_file(recorder, name, &found, error));
    const twi_record *line = find_current_line(recorder, history, &found);
    /* Another process may have made the file again, and recorded that. */
    if (!line) {
        TWI_TRY(reload(recorder, error));
        line = find_current_line(recorder, twi_manifest_history(&recorder->manifest, name), &found);
    }
    *match = line ? TW_RECORD_SAME : TW_RECORD_DIFFERS;
    const tw_status status =
        line && account ? twi_put_recorded_account(account, &recorder->manifest, line, error)
                        : TW_OK;
    /* The checksum holds even if damage to the manifest has cost the account. */
    return status == TW_ERROR_MEMORY ? status : TW_OK;
}

tw_status tw_recorder_check(tw_recorder *recorder, const char *name, tw_record_match *match,
                            tw_text **account, tw_error *error) {
    tw_text text = twi_text_begin(recorder->allocator);
    const tw_status status = check(recorder, name, match, account ? &text : NULL, error);
    if (status != TW_OK || !account) {
        twi_text_discard(&text);
        return status;
    }
    return twi_text_finish(&text, account, error);
}

/* A conversion that stopped before it reached a file has no claim on what the model has made. */
static tw_status prune(void *user, twi_manifest *merged, tw_error *error) {
    const tw_recorder *recorder = user;
    for (size_t i = merged->conversion_count; i < merged->count; i++) {
        twi_record *record = &merged->records[i];
        record->obsolete =
            record->kind == TWI_RECORD_EXPECTED && json_object_get(recorder->added, record->name);
    }
    for (size_t i = merged->conversion_count; i < merged->count;) {
        const twi_history history = twi_history_at(merged, i);
        twi_prune_history(recorder->folder, history, NULL);
        i += history.count;
    }
    return twi_prune_displacements(merged, error);
}

static tw_status flush_and_merge(tw_recorder *recorder, tw_error *error) {
    recorder->journal.no_sync = twi_no_sync(recorder->context);
    if (!recorder->journal.no_sync) {
        twi_flush_round round = twi_flush_round_of(json_object_size(recorder->added));
        const char *name, *before = "";
        const json_t *unused;
        json_object_foreach(recorder->added, name, unused) {
            TWI_TRY(twi_flush_below(&round, recorder->folder, name, before, error));
            before = name;
        }
        TWI_TRY(twi_flush_ancestors(&round, recorder->folder, error));
    }
    return twi_merge_parts(&recorder->journal, prune, recorder, error);
}

tw_status tw_recorder_close(tw_recorder *recorder, tw_error *error) {
    const tw_status status =
        recorder->journal.was_written ? flush_and_merge(recorder, error) : TW_OK;
    tw_recorder_free(recorder);
    return status;
}
