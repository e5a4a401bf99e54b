#include "cache_target.h"

/* A conversion must mend any manifest that it accepts. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const scratch_name model = write_tiny_model();
    scratch_write("tilewright-manifest.jsonl", data, size);
    (void)verifies(scratch_path("").text, model.text);
    convert_and_verify(model.text, NULL);
    return 0;
}
