/* What a manifest says of how its files were made, as `convert --like` and `export` follow it. The
 * input is its lines, and gets a header with their sum so that changed lines are still believed. */
#include "cache_target.h"
#include "io/checksum.h"
#include "tilewright/export.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

static void write_manifest(const char *path, const uint8_t *data, size_t size) {
    uint64_t sum = 0;
    for (size_t start = 0, end; start < size; start = end + 1) {
        const uint8_t *newline = memchr(data + start, '\n', size - start);
        end = newline ? (size_t)(newline - data) : size;
        sum += end > start ? twi_hash(data + start, end - start, 0) : 0;
    }
    FILE *file = fopen(path, "wb");
    if (!file ||
        fprintf(file, "{\"tilewright_manifest\": 2, \"xxh3_sum\": \"%016" PRIx64 "\"}\n", sum) <
            0 ||
        fwrite(data, 1, size, file) != size || fclose(file) != 0) {
        abort();
    }
}

/* What `--like` makes must be true to its own manifest. It may lack files that the checkpoint
 * gives, because the input may. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const scratch_name model = write_tiny_model();
    const scratch_name like = scratch_path("like");
    const scratch_name cache = scratch_path("cache");
    mkdir(like.text, 0777);
    write_manifest(scratch_path("like/tilewright-manifest.jsonl").text, data, size);
    const tw_progress progress = {is_small, NULL};
    tw_cache_report *report;
    if (tw_cache_convert_like(NULL, model.text, cache.text, like.text, NULL, &progress, &report,
                              NULL) != TW_OK) {
        return 0;
    }
    tw_cache_report_free(report);
    if (!verifies(cache.text, NULL)) {
        abort();
    }
    (void)verifies(cache.text, model.text);
    const tw_cache_export_options options = {.size = sizeof options, .against = model.text};
    if (tw_cache_export(NULL, cache.text, scratch_path("export").text, &options, &progress, &report,
                        NULL) == TW_OK) {
        tw_cache_report_free(report);
    }
    return 0;
}
