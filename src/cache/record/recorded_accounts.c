#include "cache/record/recorded_accounts.h"

#include "cache/record/account.h"
#include "cache/record/fold.h"
#include "formats/spec_text/json.h"

static const char *rule_name(const json_t *line) {
    const char *name = json_string_value(json_object_get(json_object_get(line, "account"), "rule"));
    return name ? name : "";
}

static const json_t *numbers_of(const json_t *line) {
    return json_object_get(json_object_get(line, "account"), "numbers");
}

static tw_status put_rule(tw_text *text, const twi_manifest *manifest, const twi_record *file,
                          const json_t *line, tw_error *error) {
    const twi_record *rule = twi_manifest_detail(manifest, file->conversion, rule_name(line));
    if (!rule) {
        return twi_fail(error, TW_ERROR_FORMAT, "the manifest has lost the account of %s",
                        file->name);
    }
    json_t *detail;
    TWI_TRY(twi_parse_line(manifest->allocator, rule, &detail, error));
    const json_t *folded = json_object_get(detail, "value");
    const bool is_account = json_is_object(folded);
    if (is_account) {
        twi_put_json_value(text, folded);
    }
    json_decref(detail);
    return !is_account
               ? twi_fail(error, TW_ERROR_FORMAT, "the account of %s is damaged", file->name)
           : text->failed ? twi_out_of_memory(error)
                          : TW_OK;
}

static tw_status add_file(const twi_manifest *manifest, const twi_record *file, json_t *accounts,
                          tw_error *error) {
    json_t *line;
    TWI_TRY(twi_parse_line(manifest->allocator, file, &line, error));
    if (json_object_set_new_nocheck(json_object_get(accounts, "files"), file->name, line) != 0) {
        return twi_out_of_memory(error);
    }
    json_t *rules = json_object_get(accounts, "rules");
    if (json_object_get(rules, rule_name(line))) {
        return TW_OK;
    }
    tw_text rule = twi_text_begin(manifest->allocator);
    tw_status status = put_rule(&rule, manifest, file, line, error);
    if (status == TW_OK &&
        json_object_set_new(rules, rule_name(line), json_string(rule.data)) != 0) {
        status = twi_out_of_memory(error);
    }
    twi_text_discard(&rule);
    return status;
}

tw_status twi_accounts_read(const twi_manifest *manifest, uint64_t conversion, json_t **accounts,
                            tw_error *error) {
    json_t *made = json_pack("{s{}s{}}", "rules", "files");
    tw_status status = made ? TW_OK : twi_out_of_memory(error);
    for (size_t i = manifest->conversion_count; i < manifest->count && status == TW_OK; i++) {
        const twi_record *record = &manifest->records[i];
        if (record->maker == TWI_MADE_BY_ACCOUNT && record->conversion == conversion) {
            status = add_file(manifest, record, made, error);
        }
    }
    if (status != TW_OK) {
        json_decref(made);
        return status;
    }
    *accounts = made;
    return TW_OK;
}

static tw_status read_spec(tw_context *context, const json_t *json, tw_spec **spec,
                           tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    twi_parsed_spec parsed;
    tw_status status = twi_parsed_spec_read(allocator, json, &parsed, error);
    if (status == TW_OK) {
        status = twi_spec_from_parsed(context, &parsed, NULL, spec, error);
    }
    twi_parsed_spec_free(allocator, &parsed);
    return status;
}

static const json_t *line_of(const json_t *accounts, const char *name) {
    return json_object_get(json_object_get(accounts, "files"), name);
}

tw_status twi_accounts_weight(tw_context *context, const twi_model *model, const json_t *accounts,
                              const char *name, twi_weight *weight, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(context);
    const json_t *line = line_of(accounts, name);
    const json_t *rule = json_object_get(json_object_get(accounts, "rules"), rule_name(line));
    *weight = (twi_weight){0};
    tw_spec *spec;
    TWI_TRY(read_spec(context, json_object_get(line, "spec"), &spec, error));
    tw_text text = twi_text_begin(allocator);
    twi_unfold_account(&text, json_string_value(rule), numbers_of(line));
    json_t *account = NULL;
    tw_status status = text.failed
                           ? twi_out_of_memory(error)
                           : twi_json_parse(allocator, text.data, text.length, &account, error);
    if (status == TW_OK) {
        status = twi_weight_from_account(model, account, spec, weight, error);
    }
    json_decref(account);
    twi_text_discard(&text);
    tw_spec_free(spec);
    return status;
}

const json_t *twi_accounts_reference(const json_t *accounts, const char *name) {
    return json_object_get(line_of(accounts, name), "account");
}

void twi_put_rule_lines(tw_text *text, uint64_t conversion, const json_t *accounts) {
    const char *name;
    const json_t *rule;
    json_object_foreach(json_object_get(accounts, "rules"), name, rule) {
        const tw_text value = {.data = (char *)json_string_value(rule)};
        twi_put_detail_line(text, conversion, name, &value);
    }
}

tw_status twi_put_recorded_account(tw_text *text, const twi_manifest *manifest,
                                   const twi_record *file, tw_error *error) {
    if (file->maker != TWI_MADE_BY_ACCOUNT) {
        return TW_OK;
    }
    json_t *line;
    TWI_TRY(twi_parse_line(manifest->allocator, file, &line, error));
    tw_text rule = twi_text_begin(manifest->allocator);
    const tw_status status = put_rule(&rule, manifest, file, line, error);
    if (status == TW_OK) {
        twi_unfold_account(text, rule.data, numbers_of(line));
    }
    twi_text_discard(&rule);
    json_decref(line);
    return status;
}
