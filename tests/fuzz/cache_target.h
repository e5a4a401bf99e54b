/* What the fuzzers of recipes and manifests share: a tiny model in the scratch folder. */
#ifndef TESTS_FUZZ_CACHE_TARGET_H
#define TESTS_FUZZ_CACHE_TARGET_H

#include "support/scratch.h"
#include "tilewright/cache.h"

#include <stdlib.h>
#include <string.h>

static inline scratch_name write_tiny_model(void) {
    static const char config[] = "{\"n\": 2, \"name\": \"tiny\"}";
    static const char header[] =
        "{\"l.0.a\":{\"dtype\":\"BF16\",\"shape\":[4,6],\"data_offsets\":[0,48]},"
        "\"l.0.b\":{\"dtype\":\"F8_E4M3\",\"shape\":[4,6],\"data_offsets\":[48,72]},"
        "\"l.0.b_scale\":{\"dtype\":\"F32\",\"shape\":[],\"data_offsets\":[72,76]}}";
    enum { HEADER_BYTES = sizeof header - 1, DATA_BYTES = 76 };
    uint8_t file[8 + HEADER_BYTES + DATA_BYTES] = {HEADER_BYTES};
    memcpy(file + 8, header, HEADER_BYTES);
    memset(file + 8 + HEADER_BYTES, 0x3C, DATA_BYTES);
    scratch_clear();
    scratch_write("config.json", config, strlen(config));
    return scratch_write("model.safetensors", file, sizeof file);
}

static inline bool verifies(const char *cache, const char *model) {
    const tw_verify_options options = {.size = sizeof options, .against = model};
    tw_cache_report *report = NULL;
    const bool passed = tw_cache_verify(NULL, cache, &options, NULL, &report, NULL) == TW_OK &&
                        tw_cache_report_passed(report);
    tw_cache_report_free(report);
    return passed;
}

static inline bool is_small(void *user, uint64_t done, uint64_t total) {
    (void)user;
    (void)done;
    return total < 1 << 17;
}

/* Whatever converts must verify. */
static inline void convert_and_verify(const char *model, const char *recipe) {
    const tw_convert_options options = {.size = sizeof options, .recipe = recipe, .mesh = {1, 2}};
    tw_cache_report *report;
    if (tw_cache_convert(NULL, model, scratch_path("").text, &options,
                         &(tw_progress){is_small, NULL}, &report, NULL) == TW_OK) {
        tw_cache_report_free(report);
        if (!verifies(scratch_path("").text, model)) {
            abort();
        }
    }
}

#endif
