/* Whatever opens must unpack, and must read back the same once it is written again. */
#include "support/scratch.h"
#include "tilewright/files.h"

#include <stdlib.h>

enum { LARGEST_TRIED = 1 << 20 };

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static void write_again(const tw_spec *spec, const void *packed, uint64_t bytes) {
    const scratch_name path = scratch_path("again.tensorbin");
    tw_tensorbin *again;
    require(tw_tensorbin_write(NULL, spec, packed, bytes, path.text, NULL, NULL) == TW_OK);
    require(tw_tensorbin_open(NULL, path.text, &again, NULL) == TW_OK);
    require(tw_spec_equal(spec, tw_tensorbin_spec(again)));
    tw_tensorbin_free(again);
}

static void exercise(const tw_tensorbin *tensorbin) {
    static uint8_t packed[LARGEST_TRIED];
    const tw_spec *spec = tw_tensorbin_spec(tensorbin);
    const tw_mesh *mesh = tw_spec_layout(spec)->mesh;
    const tw_export_options piece = {
        .size = sizeof piece, .one_device = true, .device = mesh ? mesh->devices[0] : 0};
    const scratch_name values = scratch_path("x.npy");
    require(tw_tensorbin_export(NULL, tensorbin, &piece, values.text, NULL, NULL) == TW_OK);
    if (tw_tensorbin_read(tensorbin, packed, sizeof packed, NULL) == TW_OK) {
        require(tw_tensorbin_export(NULL, tensorbin, NULL, values.text, NULL, NULL) == TW_OK);
        write_again(spec, packed, sizeof packed);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const scratch_name path = scratch_write("x.tensorbin", data, size);
    tw_tensorbin *tensorbin;
    tw_text *report;
    tw_error error;
    if (tw_tensorbin_open(NULL, path.text, &tensorbin, &error) == TW_OK) {
        exercise(tensorbin);
        tw_tensorbin_free(tensorbin);
        require(tw_inspect(NULL, path.text, NULL, &report, NULL, &error) == TW_OK);
        tw_text_free(report);
    }
    return 0;
}
