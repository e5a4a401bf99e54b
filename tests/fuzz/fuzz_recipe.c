#include "cache_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const scratch_name model = write_tiny_model();
    convert_and_verify(model.text, scratch_write("recipe.json", data, size).text);
    return 0;
}
