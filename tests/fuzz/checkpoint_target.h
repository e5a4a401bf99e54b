/* What the fuzzers of checkpoints share: whatever opens must describe and pack. */
#ifndef TESTS_FUZZ_CHECKPOINT_TARGET_H
#define TESTS_FUZZ_CHECKPOINT_TARGET_H

#include "support/scratch.h"
#include "tilewright/files.h"
#include "tilewright/spec_json.h"

#include <stdlib.h>
#include <string.h>

static inline void pack_tensor(const tw_checkpoint *checkpoint, const char *name) {
    static const char rows[] = "{\"layout\": \"row_major\"}";
    tw_array data = {.size = sizeof data};
    tw_spec *spec;
    tw_error error;
    if (tw_checkpoint_describe(checkpoint, name, &data.dtype, &data.shape, &error) != TW_OK ||
        tw_spec_from_json(NULL, rows, strlen(rows), &data, &spec, NULL, &error) != TW_OK) {
        return;
    }
    if (tw_checkpoint_pack(NULL, checkpoint, name, spec, NULL, scratch_path("out").text, NULL,
                           &error) != TW_OK) {
        abort();
    }
    tw_spec_free(spec);
}

static inline void exercise_checkpoint(const char *path) {
    tw_checkpoint *checkpoint;
    tw_text *report;
    tw_error error;
    if (tw_checkpoint_open(NULL, path, &checkpoint, &error) != TW_OK) {
        return;
    }
    pack_tensor(checkpoint, "missing");
    for (size_t i = 0; i < 4 && tw_checkpoint_name(checkpoint, i); i++) {
        pack_tensor(checkpoint, tw_checkpoint_name(checkpoint, i));
    }
    tw_checkpoint_free(checkpoint);
    if (tw_inspect(NULL, path, NULL, &report, NULL, &error) == TW_OK) {
        tw_text_free(report);
    }
}

#endif
