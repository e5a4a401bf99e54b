/* Checksums of bytes that come in any order, against xxHash's own call on the whole input. */
#include "base/arith.h"
#include "base/pool.h"
#include "io/checksum.h"
#include "support/scratch.h"
#include "support/testing.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { MIB = 1 << 20, MOST_PARTS = 200 };

typedef struct sample {
    uint8_t *data;
    scratch_name path;
    twi_file file;
    size_t starts[MOST_PARTS], part_count, part_bytes;
    twi_checksum *checksum;
} sample;

static void make_sample(sample *s, size_t bytes, size_t part_bytes) {
    uint64_t seed = bytes;
    *s = (sample){.data = malloc(bytes + 1), .part_bytes = part_bytes};
    random_fill(&seed, s->data, bytes);
    s->path = scratch_write("file", s->data, bytes);
    assert_ok(twi_file_open(s->path.text, &s->file, &error));
    for (; s->part_count * part_bytes < bytes; s->part_count++) {
        const size_t other = random_below(&seed, s->part_count + 1);
        s->starts[s->part_count] = s->starts[other];
        s->starts[other] = s->part_count * part_bytes;
    }
}

static void free_sample(sample *s) {
    twi_file_close(&s->file);
    free(s->data);
}

static tw_status offer_part(void *user, uint64_t index, uint32_t worker, tw_error *error) {
    const sample *s = user;
    const size_t start = s->starts[index];
    (void)worker;
    return twi_checksum_offer(s->checksum, start, s->data + start,
                              twi_min(s->part_bytes, s->file.bytes - start), error);
}

static tw_status offer_and_finish(tw_context *context, void *user, tw_error *error) {
    sample *s = user;
    uint64_t value = 0;
    s->checksum = twi_checksum_create(context, s->file.bytes);
    tw_status status = s->checksum
                           ? twi_parallel_for(context, s->part_count, 0, offer_part, s, error)
                           : twi_out_of_memory(error);
    if (status == TW_OK) {
        status = twi_checksum_finish(s->checksum, &s->file, NULL, &value, error);
    }
    twi_checksum_free(s->checksum);
    assert_true(status != TW_OK || value == XXH3_64bits(s->data, s->file.bytes));
    return status;
}

static void files_of_every_awkward_length(void **state) {
    static const size_t edges[] = {1, 240, 256, 1024, 1280, 2304, MIB, MIB + 256, 2 * MIB + 1280};
    for (size_t i = 0; i < 3 * TWI_COUNT(edges); i++) {
        sample s;
        make_sample(&s, edges[i / 3] + i % 3 - 1, 64 * (edges[i / 3] / 640 + 1));
        uint64_t value;
        assert_ok(twi_checksum_file(*state, &s.file, NULL, &value, &error));
        assert_int_equal(value, XXH3_64bits(s.data, s.file.bytes));
        s.file.descriptor = ~s.file.descriptor; /* Whole stripes need no reading. */
        assert_ok(offer_and_finish(*state, &s, &error));
        s.file.descriptor = ~s.file.descriptor;
        free_sample(&s);
    }
}

static void what_was_not_taken_is_read(void **state) {
    sample s;
    make_sample(&s, 5 * MIB + 77, 1234567);
    assert_ok(offer_and_finish(*state, &s, &error));
    s.part_count = 2;
    fail_each_allocation(offer_and_finish, &s);
    free_sample(&s);
}

static void a_file_may_have_more_segments_than_can_wait(void **state) {
    sample s;
    make_sample(&s, 140 * MIB, MIB - 1088);
    for (size_t i = 0; i < s.part_count; i++) {
        s.starts[i] = (s.part_count - 1 - i) * s.part_bytes;
    }
    assert_ok(offer_and_finish(*state, &s, &error));
    free_sample(&s);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_of_every_awkward_length),
        cmocka_unit_test(what_was_not_taken_is_read),
        cmocka_unit_test(a_file_may_have_more_segments_than_can_wait),
    };
    return cmocka_run_group_tests(tests, start_threads, stop_threads);
}
