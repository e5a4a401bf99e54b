/* A tensor whose size does not fit in 32 bits. */
#include "base/arith.h"
#include "support/testing.h"
#include "tilewright/pack.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WINDOW = 16 << 20 };

/* Costs two windows of memory: all but the last are the same pages. */
static uint8_t *map_huge_buffer(uint64_t bytes) {
    char name[] = "/tmp/tilewright-XXXXXX";
    const int file = mkstemp(name);
    assert_int_equal(unlink(name), 0);
    assert_int_equal(ftruncate(file, 2 * WINDOW), 0);
    uint8_t *buffer = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(buffer, MAP_FAILED);
    for (uint64_t at = 0; at < bytes; at += WINDOW) {
        assert_ptr_equal(mmap(buffer + at, WINDOW, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                              file, at + WINDOW == bytes ? WINDOW : 0),
                         buffer + at);
    }
    close(file);
    return buffer;
}

static void four_gibibytes_are_addressed_to_the_last_byte(void **state) {
    (void)state;
#if defined(UNDER_THREAD_SANITIZER) || defined(UNDER_ADDRESS_SANITIZER)
    skip(); /* Too slow, and their shadow memory would be real. */
#endif
    const uint16_t one = 0x3F80;
    uint16_t row[8192];
    for (size_t i = 0; i < TWI_COUNT(row); i++) {
        row[i] = one;
    }
    tw_array ones = {.size = sizeof ones, .dtype = TW_BFLOAT16, .shape = SHAPE(32, 8192, 8192)};
    tw_spec *spec = make_spec(ones.shape, (tw_tensor_layout){0});
    const uint64_t bytes = UINT64_C(1) << 32;
    uint8_t *packed = map_huge_buffer(bytes);
    uint8_t *back = map_huge_buffer(bytes);
    ones.strides = (int64_t[]){0, 0, 2};
    assert_ok(tw_pack(NULL, &ones, row, sizeof row, spec, NULL, packed, bytes, &error));
    assert_memory_equal(packed + 4294967294, &one, 2);
    packed[4294967294] = 0x81;
    ones.strides = NULL;
    assert_ok(tw_unpack(NULL, spec, packed, bytes, &ones, NULL, back, bytes, &error));
    assert_memory_equal(back + bytes - 4, "\x80\x3F\x81\x3F", 4);
    assert_memory_equal(back, row, sizeof row);
    munmap(packed, bytes);
    munmap(back, bytes);
    tw_spec_free(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(four_gibibytes_are_addressed_to_the_last_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
