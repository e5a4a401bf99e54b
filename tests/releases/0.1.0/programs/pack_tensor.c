/* Packs a float32 matrix into bfloat8_b tiles, as a card reads them, and measures what was lost. */
#include <tilewright/tilewright.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 50, COLUMNS = 70, COUNT = ROWS * COLUMNS };

static float values[COUNT], restored[COUNT];

static tw_status round_trip(const tw_spec *spec, tw_error *error) {
    const tw_geometry *geometry = tw_spec_geometry(spec);
    printf("%d x %d pads to %" PRIu64 " x %" PRIu64 ": %" PRIu64 " tiles, %" PRIu64 " bytes\n",
           ROWS, COLUMNS, geometry->physical_shape.height, geometry->physical_shape.width,
           geometry->page_count, geometry->total_bytes);

    const uint64_t bytes = geometry->total_bytes;
    void *packed = malloc(bytes);
    if (!packed) {
        *error = (tw_error){TW_ERROR_MEMORY, "out of memory"};
        return error->status;
    }
    /* With no context, the work is done on this thread. */
    const tw_array array = {.size = sizeof array, .dtype = TW_FLOAT32, .shape = geometry->shape};
    tw_status status =
        tw_pack(NULL, &array, values, sizeof values, spec, NULL, packed, bytes, error);
    if (status == TW_OK) {
        status =
            tw_unpack(NULL, spec, packed, bytes, &array, NULL, restored, sizeof restored, error);
    }
    free(packed);
    return status;
}

static float largest_error(void) {
    float largest = 0;
    for (int i = 0; i < COUNT; i++) {
        const float error =
            values[i] > restored[i] ? values[i] - restored[i] : restored[i] - values[i];
        largest = error > largest ? error : largest;
    }
    return largest;
}

int main(void) {
    for (int i = 0; i < COUNT; i++) {
        values[i] = (float)i / COUNT;
    }
    const tw_shape shape = {.rank = 2, .dims = {ROWS, COLUMNS}};
    const tw_tensor_layout layout = {.size = sizeof layout, .dtype = TW_BFLOAT8_B};

    tw_error error;
    tw_spec *spec = NULL;
    tw_status status = tw_spec_create(NULL, &shape, &layout, &spec, &error);
    if (status == TW_OK) {
        status = round_trip(spec, &error);
    }
    tw_spec_free(spec);
    if (status != TW_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    printf("The largest error is %.4f\n", largest_error());
    return 0;
}
