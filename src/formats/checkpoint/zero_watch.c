#include "formats/checkpoint/zero_watch.h"

#include "base/arith.h"
#include "base/sort.h"

#include <stdatomic.h>

/* Only whole stretches of zeros count, so that a sparse weight has none. */
enum { STRETCH_BYTES = 512, SHORTEST_STRETCH = 64, SMALLEST_HOLE = 2048, LARGE_HOLE = 256 << 10 };

typedef struct watched_file {
    const twi_zero_watch *watch;
    uint32_t index;
    bool is_read_once;
} watched_file;

struct twi_zero_watch {
    const tw_checkpoint *checkpoint;
    twi_input *inputs; /* Two sets of them, of which the second is for reading once. */
    watched_file *files;
    const twi_stored_tensor **by_place; /* Sorted by file, and then by offset. */
    atomic_uint_fast64_t *zero_bytes;   /* For each of the checkpoint's tensors. */
};

static uint64_t count_zeros(const uint8_t *data, size_t bytes) {
    static const uint8_t zeros[STRETCH_BYTES];
    uint64_t count = 0;
    for (size_t at = 0; at + SHORTEST_STRETCH <= bytes; at += STRETCH_BYTES) {
        const size_t length = twi_min(bytes - at, STRETCH_BYTES);
        if (memcmp(data + at, zeros, sizeof(uint64_t)) == 0 &&
            memcmp(data + at, zeros, length) == 0) {
            count += length;
        }
    }
    return count;
}

/* Tensors never overlap, so one that does is a search key inside the other. */
static int compare_places(const void *left, const void *right) {
    const twi_source *a = &(*(const twi_stored_tensor *const *)left)->source;
    const twi_source *b = &(*(const twi_stored_tensor *const *)right)->source;
    if (a->input != b->input) {
        return a->input < b->input ? -1 : 1;
    }
    return (a->start + a->bytes > b->start) - (b->start + b->bytes > a->start);
}

static tw_status read_and_watch(void *user, uint64_t offset, void *data, size_t bytes,
                                tw_error *error) {
    const watched_file *file = user;
    const twi_zero_watch *watch = file->watch;
    const tw_checkpoint *checkpoint = watch->checkpoint;
    twi_file stored = checkpoint->files[file->index];
    stored.is_read_once = file->is_read_once;
    TWI_TRY(twi_file_read(&stored, offset, data, bytes, error));
    const uint64_t zeros = count_zeros(data, bytes);
    if (zeros > 0) {
        const twi_stored_tensor first_byte = {
            .source = {.input = file->index, .start = offset, .bytes = 1}};
        const twi_stored_tensor *key = &first_byte;
        const twi_stored_tensor **found = twi_search(
            &key, watch->by_place, checkpoint->tensor_count, sizeof(void *), compare_places);
        if (found) {
            watch->zero_bytes[*found - checkpoint->tensors] += zeros;
        }
    }
    return TW_OK;
}

static tw_status check_unchanged(void *user, tw_error *error) {
    const watched_file *file = user;
    return twi_file_check_unchanged(&file->watch->checkpoint->files[file->index], error);
}

twi_zero_watch *twi_zero_watch_create(const tw_checkpoint *checkpoint) {
    const tw_allocator *allocator = &checkpoint->allocator;
    twi_zero_watch *watch = twi_alloc(allocator, 1, sizeof *watch);
    if (!watch) {
        return NULL;
    }
    const size_t input_count = 2 * checkpoint->file_count;
    *watch =
        (twi_zero_watch){checkpoint, twi_alloc(allocator, input_count, sizeof *watch->inputs),
                         twi_alloc(allocator, input_count, sizeof *watch->files),
                         twi_alloc(allocator, checkpoint->tensor_count, sizeof(void *)),
                         twi_alloc(allocator, checkpoint->tensor_count, sizeof *watch->zero_bytes)};
    if (!watch->inputs || !watch->files || !watch->by_place || !watch->zero_bytes) {
        twi_zero_watch_free(watch);
        return NULL;
    }
    for (size_t i = 0; i < input_count; i++) {
        watch->files[i] = (watched_file){watch, (uint32_t)(i % checkpoint->file_count),
                                         i >= checkpoint->file_count};
        watch->inputs[i] = (twi_input){
            .read = read_and_watch, .user = &watch->files[i], .check_unchanged = check_unchanged};
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        watch->by_place[i] = &checkpoint->tensors[i];
    }
    twi_sort(watch->by_place, checkpoint->tensor_count, sizeof(void *), compare_places);
    return watch;
}

void twi_zero_watch_free(twi_zero_watch *watch) {
    if (watch) {
        const tw_allocator *allocator = &watch->checkpoint->allocator;
        twi_free(allocator, watch->inputs);
        twi_free(allocator, watch->files);
        twi_free(allocator, watch->by_place);
        twi_free(allocator, watch->zero_bytes);
        twi_free(allocator, watch);
    }
}

const twi_input *twi_zero_watch_inputs(const twi_zero_watch *watch, bool is_read_once) {
    return watch->inputs + (is_read_once ? watch->checkpoint->file_count : 0);
}

bool twi_has_hole(const twi_zero_watch *watch, const twi_stored_tensor *tensor) {
    const uint64_t zeros = watch->zero_bytes[tensor - watch->checkpoint->tensors];
    /* A vocabulary is often padded with some hundreds of rows of zeros. */
    const bool has_vocabulary = strstr(tensor->name, "embed") || strstr(tensor->name, "lm_head");
    const uint64_t large = has_vocabulary ? 64 * LARGE_HOLE : LARGE_HOLE;
    return zeros >= SMALLEST_HOLE && zeros >= twi_min(tensor->source.bytes / 16, large);
}
