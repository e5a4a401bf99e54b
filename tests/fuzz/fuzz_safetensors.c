#include "checkpoint_target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    exercise_checkpoint(scratch_write("x.safetensors", data, size).text);
    return 0;
}
