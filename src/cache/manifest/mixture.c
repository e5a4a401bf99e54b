#include "cache/manifest/mixture.h"

/* For one conversion: what its model still has in the cache, and what another has taken. */
typedef struct twi_displacement {
    bool has_own_files, model_has_files;
    const char *file; /* One of the model's that another has taken, or NULL. */
    const twi_origin *by;
} twi_displacement;

bool twi_is_same_model(const twi_origin *a, const twi_origin *b) {
    return a->conversion == b->conversion ||
           (a->has_fingerprint && b->has_fingerprint && a->fingerprint == b->fingerprint &&
            !twi_is_other_hardware(a, b));
}

static twi_displacement *state_of(const twi_mixture *mixture, uint64_t conversion) {
    const twi_origin *origin = twi_origin_of(&mixture->origins, conversion);
    return origin ? &mixture->by_conversion[origin - mixture->origins.items] : NULL;
}

/* The other model that has a displaced file now, or NULL. */
static const twi_origin *holder_of(const twi_mixture *mixture, const twi_record *displaced) {
    const twi_origin *victim = twi_origin_of(&mixture->origins, displaced->conversion);
    const twi_history history = twi_manifest_history(mixture->origins.manifest, displaced->name);
    for (size_t i = 0; victim && i < history.count; i++) {
        const twi_record *record = &history.records[i];
        const twi_origin *holder = twi_origin_of(&mixture->origins, record->conversion);
        if (record->kind == TWI_RECORD_FILE && !record->obsolete && holder &&
            holder->has_fingerprint && !twi_is_same_model(holder, victim)) {
            return holder;
        }
    }
    return NULL;
}

/* What one conversion of a model has lost or kept counts for all of them. */
static void share_within_model(const twi_mixture *mixture, size_t index) {
    const twi_origin *origins = mixture->origins.items;
    twi_displacement *state = &mixture->by_conversion[index];
    for (size_t i = 0; i < mixture->origins.manifest->conversion_count; i++) {
        twi_displacement *other = &mixture->by_conversion[i];
        if (twi_is_same_model(&origins[index], &origins[i])) {
            state->model_has_files |= other->has_own_files;
            other->file = state->file;
            other->by = state->by;
        }
    }
}

tw_status twi_mixture_find(const twi_manifest *manifest, twi_mixture *mixture, tw_error *error) {
    mixture->by_conversion =
        twi_alloc(manifest->allocator, manifest->conversion_count, sizeof *mixture->by_conversion);
    TWI_TRY(twi_origins_read(manifest, &mixture->origins, error));
    if (!mixture->by_conversion) {
        return twi_out_of_memory(error);
    }
    for (size_t i = manifest->conversion_count; i < manifest->count; i++) {
        const twi_record *record = &manifest->records[i];
        twi_displacement *state = record->obsolete ? NULL : state_of(mixture, record->conversion);
        if (state && record->kind == TWI_RECORD_FILE) {
            state->has_own_files = true;
        } else if (state && record->kind == TWI_RECORD_DISPLACED && !state->by) {
            state->file = record->name;
            state->by = holder_of(mixture, record);
        }
    }
    for (size_t i = 0; i < manifest->conversion_count; i++) {
        if (mixture->by_conversion[i].by) {
            share_within_model(mixture, i);
        }
    }
    return TW_OK;
}

void twi_mixture_free(twi_mixture *mixture) {
    if (mixture->by_conversion) {
        twi_free(mixture->origins.manifest->allocator, mixture->by_conversion);
        mixture->by_conversion = NULL;
    }
    twi_origins_free(&mixture->origins);
}

bool twi_is_left_behind(const twi_mixture *mixture, uint64_t conversion, tw_error *message) {
    const twi_displacement *state = state_of(mixture, conversion);
    if (!state || !state->by) {
        return false;
    }
    twi_describe_differences(twi_origin_of(&mixture->origins, conversion), state->by, message);
    twi_error_prepend(
        message, "the cache is a mixture: another conversion replaced %s, but left this file (",
        state->file);
    twi_error_append(message, "); delete it and convert again, or use an empty folder");
    return true;
}

bool twi_displacement_matters(const twi_mixture *mixture, const twi_record *displaced) {
    const twi_displacement *state = state_of(mixture, displaced->conversion);
    return state && state->model_has_files && holder_of(mixture, displaced);
}
