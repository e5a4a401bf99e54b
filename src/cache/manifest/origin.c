#include "cache/manifest/origin.h"

#include "base/json_writer.h"
#include "cache/model_name.h"
#include "io/checksum.h"

#include <stdio.h>

/* A line that does not parse leaves `value` NULL. */
static tw_status parse_if_whole(const twi_manifest *manifest, const twi_record *record,
                                json_t **value, tw_error *error) {
    *value = NULL;
    return record && twi_parse_line(manifest->allocator, record, value, NULL) == TW_ERROR_MEMORY
               ? twi_out_of_memory(error)
               : TW_OK;
}

static tw_status read_origin(const twi_manifest *manifest, const twi_record *record,
                             twi_origin *origin, tw_error *error) {
    json_t *line;
    origin->conversion = record->conversion;
    TWI_TRY(parse_if_whole(manifest, record, &line, error));
    origin->request = json_incref(json_object_get(line, "request"));
    origin->has_fingerprint = twi_json_read_hex(line, "fingerprint", &origin->fingerprint);
    json_decref(line);
    TWI_TRY(parse_if_whole(manifest,
                           twi_manifest_detail(manifest, record->conversion, TWI_DETAIL_NAME),
                           &line, error));
    const char *name = json_string_value(json_object_get(line, "value"));
    snprintf(origin->name, sizeof origin->name, "%s", name ? name : "");
    json_decref(line);
    return TW_OK;
}

tw_status twi_origins_read(const twi_manifest *manifest, twi_origins *origins, tw_error *error) {
    *origins = (twi_origins){manifest, twi_alloc(manifest->allocator, manifest->conversion_count,
                                                 sizeof *origins->items)};
    if (!origins->items) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < manifest->conversion_count; i++) {
        TWI_TRY(read_origin(manifest, &manifest->records[i], &origins->items[i], error));
    }
    return TW_OK;
}

void twi_origins_free(twi_origins *origins) {
    if (origins->items) {
        for (size_t i = 0; i < origins->manifest->conversion_count; i++) {
            json_decref(origins->items[i].request);
        }
        twi_free(origins->manifest->allocator, origins->items);
        origins->items = NULL;
    }
}

const twi_origin *twi_origin_of(const twi_origins *origins, uint64_t conversion) {
    const twi_record *record = twi_manifest_conversion(origins->manifest, conversion);
    return record ? &origins->items[record - origins->manifest->records] : NULL;
}

/* Reading all of a checkpoint would defeat --part, and two versions of a model differ nearly
 * everywhere. */
static tw_status hash_samples(const tw_checkpoint *checkpoint, uint64_t *hash, tw_error *error) {
    enum { MOST_SAMPLES = 1024, SAMPLE_BYTES = 256 };
    const uint64_t count = checkpoint->tensor_count;
    const uint64_t samples = twi_min(count, MOST_SAMPLES);
    for (uint64_t i = 0; i < samples; i++) {
        /* Even steps could pass over the one tensor in each layer that a fine-tune has changed. */
        const uint64_t first = i * count / samples;
        const uint64_t choices = (i + 1) * count / samples - first;
        const twi_source *source =
            &checkpoint->tensors[first + twi_hash(&i, sizeof i, 0) % choices].source;
        uint8_t sample[SAMPLE_BYTES];
        const size_t bytes = twi_min(source->bytes, sizeof sample);
        TWI_TRY(twi_file_read(&checkpoint->files[source->input],
                              source->start + (source->bytes - bytes) / 2, sample, bytes, error));
        *hash = twi_hash(sample, bytes, *hash);
    }
    return TW_OK;
}

tw_status twi_origin_from_checkpoint(const tw_checkpoint *checkpoint, twi_origin *origin,
                                     tw_error *error) {
    char path[TWI_PATH_BYTES];
    twi_model_path(checkpoint->folder, path);
    const bool is_lone_file =
        twi_ends_with(checkpoint->path, ".safetensors") || twi_ends_with(checkpoint->path, ".npy");
    snprintf(origin->name, sizeof origin->name, "%.*s", (int)sizeof origin->name - 1,
             twi_base_name(is_lone_file ? checkpoint->path : path));
    uint64_t hash = 0;
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        const twi_stored_tensor *tensor = &checkpoint->tensors[i];
        const char *dtype = twi_stored_dtype_name(tensor);
        hash = twi_hash(tensor->name, strlen(tensor->name), hash);
        hash = twi_hash(dtype, strlen(dtype), hash);
        hash = twi_hash(tensor->shape.dims, tensor->shape.rank * sizeof *tensor->shape.dims, hash);
    }
    origin->has_fingerprint = true;
    origin->fingerprint = hash;
    return hash_samples(checkpoint, &origin->fingerprint, error);
}

tw_status twi_origin_of_model(const twi_model *model, twi_origin *origin, tw_error *error) {
    TWI_TRY(twi_origin_from_checkpoint(model->checkpoint, origin, error));
    tw_text config = twi_text_begin(&model->checkpoint->allocator);
    twi_put_json_value(&config, model->config ? model->config : json_null());
    origin->conversion = twi_hash(config.data, config.length, origin->fingerprint);
    const bool failed = config.failed;
    twi_text_discard(&config);
    return failed ? twi_out_of_memory(error) : TW_OK;
}

void twi_put_origin_lines(tw_text *text, const twi_origin *origin) {
    twi_put_conversion_line(text, origin->conversion, origin->request,
                            origin->has_fingerprint ? &origin->fingerprint : NULL);
    if (origin->has_fingerprint) {
        tw_text name = twi_text_begin(&text->allocator);
        twi_json_string(&(twi_json){.text = &name}, NULL, origin->name);
        twi_put_detail_line(text, origin->conversion, TWI_DETAIL_NAME, &name);
        twi_text_discard(&name);
    }
}

bool twi_is_recording(const twi_origin *origin) {
    return json_is_true(json_object_get(origin->request, "recorded"));
}

bool twi_is_other_checkpoint(const twi_origin *a, const twi_origin *b) {
    return a->has_fingerprint && b->has_fingerprint && a->fingerprint != b->fingerprint;
}

static bool differs_in(const twi_origin *a, const twi_origin *b, const char *key) {
    const json_t *left = json_object_get(a->request, key);
    const json_t *right = json_object_get(b->request, key);
    return left && right && !json_equal(left, right);
}

static bool is_other_mesh(const twi_origin *a, const twi_origin *b) {
    return differs_in(a, b, "mesh_rows") || differs_in(a, b, "mesh_columns");
}

bool twi_is_other_hardware(const twi_origin *a, const twi_origin *b) {
    return is_other_mesh(a, b) || differs_in(a, b, "chip");
}

static const char *word_at(const twi_origin *origin, const char *key) {
    const json_t *value = json_object_get(origin->request, key);
    return json_is_string(value)    ? json_string_value(value)
           : json_is_boolean(value) ? (json_is_true(value) ? "true" : "false")
                                    : "not given";
}

static twi_label mesh_label(const twi_origin *origin) {
    twi_label label;
    snprintf(label.text, sizeof label.text, "%" JSON_INTEGER_FORMAT "x%" JSON_INTEGER_FORMAT,
             json_integer_value(json_object_get(origin->request, "mesh_rows")),
             json_integer_value(json_object_get(origin->request, "mesh_columns")));
    return label;
}

#define ADD_CLAUSE(words, ...)                                                                     \
    (twi_error_append(words, "%s", *(words)->message ? "; " : ""),                                 \
     twi_error_append(words, __VA_ARGS__))

void twi_describe_differences(const twi_origin *was, const twi_origin *is, tw_error *words) {
    static const char *const keys[][2] = {{"chip", "the chip"},       {"recipe_name", "the recipe"},
                                          {"settings", "--set"},      {"dtype", "--dtype"},
                                          {"rounding", "--rounding"}, {"raw", "--raw"}};
    *words = (tw_error){0};
    if (twi_is_other_checkpoint(was, is)) {
        ADD_CLAUSE(words, "the checkpoint was %s (fingerprint %.8s) and is now %s (%.8s)",
                   was->name, twi_hex_label(was->fingerprint).text, is->name,
                   twi_hex_label(is->fingerprint).text);
    }
    if (is_other_mesh(was, is)) {
        ADD_CLAUSE(words, "the mesh was %s and is now %s", mesh_label(was).text,
                   mesh_label(is).text);
    }
    for (size_t i = 0; i < TWI_COUNT(keys); i++) {
        if (differs_in(was, is, keys[i][0])) {
            ADD_CLAUSE(words, "%s was %.200s and is now %.200s", keys[i][1],
                       word_at(was, keys[i][0]), word_at(is, keys[i][0]));
        }
    }
    if (twi_is_recording(was) != twi_is_recording(is)) {
        ADD_CLAUSE(words, "the %s files follow a model's own loader",
                   twi_is_recording(was) ? "old" : "new");
    } else if (!was->has_fingerprint && !twi_is_recording(was)) {
        ADD_CLAUSE(words,
                   "the old files are from Tilewright 0.1.0, which had another checkpoint or "
                   "converted this one differently");
    } else if (differs_in(was, is, "via_bfloat16")) {
        ADD_CLAUSE(words, "the choice of --via-bfloat16 or --round-once differs");
    } else if (differs_in(was, is, "recipe") && !differs_in(was, is, "recipe_name")) {
        ADD_CLAUSE(words, "the recipe's text differs");
    }
    if (!*words->message) {
        ADD_CLAUSE(words, "the checkpoint's values or its config.json differ");
    }
}
