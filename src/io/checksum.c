/* XXH3 adds up each kilobyte of its input on its own, and only a cheap scramble chains those sums.
 * So the sums are taken in any order, by whichever thread has the bytes in its cache, and wait in
 * segments until all before them have come. The library then finishes the last few bytes. */
#include "io/checksum.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "base/pool.h"
#include "io/xxh3_sums.h"

#include <pthread.h>

enum {
    SEGMENT_BYTES = 1 << 20,
    MOST_WAITING_SEGMENTS = 128, /* Each has 64 KiB of sums. */
    SHORTEST_TAIL = 256,         /* XXH3 treats a short input, and the end of a long one, apart. */
    BLOCKS_AT_ONCE = 64,
    MOST_READERS = 8
};

typedef struct segment {
    uint64_t bytes_taken;
    twi_xxh3_sums blocks[];
} segment;

struct twi_checksum {
    tw_context *context;
    uint64_t body_bytes, tail_bytes, segment_count;
    pthread_mutex_t lock;
    uint64_t chained; /* The segments before this one are in `chain`. */
    size_t waiting, tail_bytes_taken;
    twi_xxh3_sums chain;
    uint8_t tail[TWI_XXH3_BLOCK + SHORTEST_TAIL];
    segment *segments[];
};

uint64_t twi_hash(const void *data, size_t bytes, uint64_t seed) {
    return XXH3_64bits_withSeed(data, bytes, seed);
}

twi_checksum *twi_checksum_create(tw_context *context, uint64_t file_bytes) {
    const uint64_t body_bytes =
        twi_round_down(file_bytes - twi_min(file_bytes, SHORTEST_TAIL), TWI_XXH3_BLOCK);
    const uint64_t count = twi_div_up(body_bytes, SEGMENT_BYTES);
    twi_checksum *checksum =
        twi_alloc(twi_allocator(context), 1, sizeof *checksum + count * sizeof(segment *));
    if (!checksum || pthread_mutex_init(&checksum->lock, NULL) != 0) {
        twi_free(twi_allocator(context), checksum);
        return NULL;
    }
    checksum->context = context;
    checksum->body_bytes = body_bytes;
    checksum->tail_bytes = file_bytes - body_bytes;
    checksum->segment_count = count;
    checksum->chain = (twi_xxh3_sums){XXH3_INIT_ACC};
    return checksum;
}

void twi_checksum_free(twi_checksum *checksum) {
    if (checksum) {
        const tw_allocator *allocator = twi_allocator(checksum->context);
        for (uint64_t i = checksum->chained; i < checksum->segment_count; i++) {
            twi_free(allocator, checksum->segments[i]);
        }
        pthread_mutex_destroy(&checksum->lock);
        twi_free(allocator, checksum);
    }
}

static void sum_stripes(uint64_t offset, const uint8_t *data, size_t bytes, twi_xxh3_sums *blocks) {
#if defined(__x86_64__)
    if (twi_cpu_has(TW_ISA_AVX2)) {
        twi_xxh3_sum_stripes_avx2(offset, data, bytes, blocks);
        return;
    }
#endif
    twi_xxh3_sum_stripes(offset, data, bytes, blocks);
}

static size_t segment_bytes(const twi_checksum *checksum, uint64_t index) {
    return twi_min(SEGMENT_BYTES, checksum->body_bytes - index * SEGMENT_BYTES);
}

static segment *new_segment(const twi_checksum *checksum, uint64_t index) {
    const size_t blocks = segment_bytes(checksum, index) / TWI_XXH3_BLOCK;
    return twi_alloc(twi_allocator(checksum->context), 1,
                     sizeof(segment) + blocks * sizeof(twi_xxh3_sums));
}

/* This and the next two are called with the lock held. */
static bool is_whole(const twi_checksum *checksum, uint64_t index) {
    const segment *found = checksum->segments[index];
    return index < checksum->chained ||
           (found && found->bytes_taken == segment_bytes(checksum, index));
}

static void chain_whole_segments(twi_checksum *checksum) {
    for (; checksum->chained < checksum->segment_count && is_whole(checksum, checksum->chained);
         checksum->chained++) {
        segment *next = checksum->segments[checksum->chained];
        twi_xxh3_chain(&checksum->chain, next->blocks, next->bytes_taken / TWI_XXH3_BLOCK);
        twi_free(twi_allocator(checksum->context), next);
        checksum->waiting--;
    }
}

/* False if memory ran out. */
static bool keep_sums(twi_checksum *checksum, uint64_t offset, size_t bytes,
                      const twi_xxh3_sums *sums) {
    const uint64_t index = offset / SEGMENT_BYTES;
    segment **home = &checksum->segments[index];
    if (!*home) {
        /* The next in order will not have to wait. */
        if (checksum->waiting >= MOST_WAITING_SEGMENTS && index != checksum->chained) {
            return true;
        }
        *home = new_segment(checksum, index);
        if (!*home) {
            return false;
        }
        checksum->waiting++;
    }
    twi_xxh3_sums *blocks = (*home)->blocks + offset % SEGMENT_BYTES / TWI_XXH3_BLOCK;
    for (size_t i = 0; i < twi_div_up(offset % TWI_XXH3_BLOCK + bytes, TWI_XXH3_BLOCK); i++) {
        twi_xxh3_add(&blocks[i], &sums[i]);
    }
    (*home)->bytes_taken += bytes;
    chain_whole_segments(checksum);
    return true;
}

tw_status twi_checksum_offer(twi_checksum *checksum, uint64_t offset, const void *data,
                             size_t bytes, tw_error *error) {
    const uint8_t *first = data;
    const uint64_t body = checksum->body_bytes;
    const uint64_t end = twi_round_down(twi_min(offset + bytes, body), TWI_XXH3_STRIPE);
    const uint64_t stretch = BLOCKS_AT_ONCE * TWI_XXH3_BLOCK;
    for (uint64_t at = twi_round_up(offset, TWI_XXH3_STRIPE), count; at < end; at += count) {
        count = twi_min(stretch - at % stretch, end - at);
        twi_xxh3_sums sums[BLOCKS_AT_ONCE];
        sum_stripes(at, first + (at - offset), count, sums);
        pthread_mutex_lock(&checksum->lock);
        const bool has_memory = keep_sums(checksum, at, count, sums);
        pthread_mutex_unlock(&checksum->lock);
        TWI_TRY(has_memory ? TW_OK : twi_out_of_memory(error));
    }
    const uint64_t start = twi_max(offset, body);
    if (start < offset + bytes) {
        pthread_mutex_lock(&checksum->lock);
        memcpy(checksum->tail + (start - body), first + (start - offset), offset + bytes - start);
        checksum->tail_bytes_taken += offset + bytes - start;
        pthread_mutex_unlock(&checksum->lock);
    }
    return TW_OK;
}

typedef struct reading {
    twi_checksum *checksum;
    const twi_file *file;
    const tw_progress *progress;
    uint64_t first;
    uint8_t *buffers[MOST_READERS];
} reading;

static tw_status read_segment(void *user, uint64_t task, uint32_t worker, tw_error *error) {
    reading *r = user;
    twi_checksum *checksum = r->checksum;
    const tw_allocator *allocator = twi_allocator(checksum->context);
    const uint64_t index = r->first + task;
    const uint64_t offset = index * SEGMENT_BYTES;
    const size_t bytes = segment_bytes(checksum, index);
    if (worker == 0 && r->progress &&
        !r->progress->report(r->progress->user, offset, r->file->bytes)) {
        return twi_fail(error, TW_ERROR_CANCELLED, "cancelled");
    }
    pthread_mutex_lock(&checksum->lock);
    const bool is_needed = !is_whole(checksum, index);
    pthread_mutex_unlock(&checksum->lock);
    if (!is_needed) {
        return TW_OK;
    }
    if (!r->buffers[worker]) {
        r->buffers[worker] = twi_alloc_uninitialised(allocator, segment_bytes(checksum, 0));
        TWI_TRY(r->buffers[worker] ? TW_OK : twi_out_of_memory(error));
    }
    TWI_TRY(twi_file_read((void *)r->file, offset, r->buffers[worker], bytes, error));
    segment *whole = new_segment(checksum, index);
    if (!whole) {
        return twi_out_of_memory(error);
    }
    sum_stripes(offset, r->buffers[worker], bytes, whole->blocks);
    whole->bytes_taken = bytes;
    pthread_mutex_lock(&checksum->lock);
    checksum->waiting += !checksum->segments[index];
    twi_free(allocator, checksum->segments[index]);
    checksum->segments[index] = whole;
    chain_whole_segments(checksum);
    pthread_mutex_unlock(&checksum->lock);
    return TW_OK;
}

tw_status twi_checksum_finish(twi_checksum *checksum, const twi_file *file,
                              const tw_progress *progress, uint64_t *value, tw_error *error) {
    reading r = {checksum, file, progress, checksum->chained};
    const tw_status status = twi_parallel_for(checksum->context, checksum->segment_count - r.first,
                                              MOST_READERS, read_segment, &r, error);
    for (int i = 0; i < MOST_READERS; i++) {
        twi_free(twi_allocator(checksum->context), r.buffers[i]);
    }
    TWI_TRY(status);
    if (checksum->tail_bytes_taken < checksum->tail_bytes) {
        TWI_TRY(twi_file_read((void *)file, checksum->body_bytes, checksum->tail,
                              checksum->tail_bytes, error));
    }
    *value = twi_xxh3_finish(&checksum->chain, checksum->body_bytes, checksum->tail,
                             checksum->tail_bytes);
    return TW_OK;
}

tw_status twi_checksum_file(tw_context *context, const twi_file *file, const tw_progress *progress,
                            uint64_t *value, tw_error *error) {
    twi_checksum *checksum = twi_checksum_create(context, file->bytes);
    if (!checksum) {
        return twi_out_of_memory(error);
    }
    const tw_status status = twi_checksum_finish(checksum, file, progress, value, error);
    twi_checksum_free(checksum);
    return status;
}
