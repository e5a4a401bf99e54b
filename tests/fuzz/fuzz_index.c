/* The index of a split checkpoint, beside two good files named "a" and "b". */
#include "checkpoint_target.h"

static void write_part(const char *name) {
    char content[] = "\x35\0\0\0\0\0\0\0"
                     "{\"?\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}!";
    content[10] = name[0];
    scratch_write(name, content, sizeof content - 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    write_part("a");
    write_part("b");
    scratch_write("model.safetensors.index.json", data, size);
    exercise_checkpoint(scratch_path("").text);
    return 0;
}
