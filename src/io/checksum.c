#include "io/checksum.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/memory.h"
#include "io/xxh3_avx2.h"

#include <pthread.h>

/* The shared library could keep a state only in memory from its own allocator. */
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { READ_BYTES = 256 << 10 };

struct twi_checksum {
    pthread_mutex_t lock;
    uint64_t hashed;     /* The bytes before this offset are in the state. */
    XXH3_state_t *state; /* Aligned, within `room`. */
    unsigned char room[sizeof(XXH3_state_t) + _Alignof(XXH3_state_t)];
    unsigned char buffer[READ_BYTES];
};

uint64_t twi_hash(const void *data, size_t bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(data, bytes, seed);
}

twi_checksum *twi_checksum_create(const tw_allocator *allocator) {
    twi_checksum *checksum = twi_alloc_uninitialised(allocator, sizeof *checksum);
    if (!checksum || pthread_mutex_init(&checksum->lock, NULL) != 0) {
        twi_free(allocator, checksum);
        return NULL;
    }
    const uintptr_t address = (uintptr_t)checksum->room;
    checksum->state = (XXH3_state_t *)(checksum->room +
                                       (twi_round_up(address, _Alignof(XXH3_state_t)) - address));
    checksum->hashed = 0;
    XXH3_INITSTATE(checksum->state);
    XXH3_64bits_reset(checksum->state);
    return checksum;
}

void twi_checksum_free(const tw_allocator *allocator, twi_checksum *checksum) {
    if (checksum) {
        pthread_mutex_destroy(&checksum->lock);
        twi_free(allocator, checksum);
    }
}

static void update(XXH3_state_t *state, const void *data, size_t bytes) {
#if defined(__x86_64__)
    if (twi_cpu_has(TW_ISA_AVX2)) {
        twi_xxh3_update_avx2(state, data, bytes);
        return;
    }
#endif
    XXH3_64bits_update(state, data, bytes);
}

void twi_checksum_offer(twi_checksum *checksum, uint64_t offset, const void *data, size_t bytes) {
    pthread_mutex_lock(&checksum->lock);
    if (offset == checksum->hashed) {
        update(checksum->state, data, bytes);
        checksum->hashed += bytes;
    }
    pthread_mutex_unlock(&checksum->lock);
}

tw_status twi_checksum_finish(twi_checksum *checksum, const twi_file *file,
                              const tw_progress *progress, uint64_t *value, tw_error *error) {
    while (checksum->hashed < file->bytes) {
        const size_t bytes = twi_min(file->bytes - checksum->hashed, READ_BYTES);
        if (progress && !progress->report(progress->user, checksum->hashed, file->bytes)) {
            return twi_fail(error, TW_ERROR_CANCELLED, "cancelled");
        }
        TWI_TRY(twi_file_read((void *)file, checksum->hashed, checksum->buffer, bytes, error));
        twi_checksum_offer(checksum, checksum->hashed, checksum->buffer, bytes);
    }
    *value = XXH3_64bits_digest(checksum->state);
    return TW_OK;
}

tw_status twi_checksum_file(const tw_allocator *allocator, const twi_file *file,
                            const tw_progress *progress, uint64_t *value, tw_error *error) {
    twi_checksum *checksum = twi_checksum_create(allocator);
    const tw_status status = checksum ? twi_checksum_finish(checksum, file, progress, value, error)
                                      : twi_out_of_memory(error);
    twi_checksum_free(allocator, checksum);
    return status;
}
