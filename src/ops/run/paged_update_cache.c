/* One new position for each user, each at an index of its own. With a page table the cache is
 * [blocks, heads, block size, D], and a user's positions lie in the blocks that its row lists. */
#include "base/memory.h"
#include "ops/arguments.h"
#include "ops/moving.h"
#include "ops/outputs.h"

enum { CACHE, INPUT, POSITIONS, PAGE_TABLE };

#define SKIPPED UINT32_MAX

static uint64_t user_count(const twi_call *call) {
    return twi_input_shape(call, INPUT)->dims[1];
}

static bool has_input(const twi_call *call, size_t index) {
    return index < call->op.input_count;
}

static uint64_t position_limit(const twi_call *call) {
    const uint64_t blocks =
        has_input(call, PAGE_TABLE) ? twi_input_shape(call, PAGE_TABLE)->dims[1] : 1;
    return twi_min(blocks * twi_input_shape(call, CACHE)->dims[2], SKIPPED);
}

static tw_status check_shapes(const twi_call *call, tw_error *error) {
    const tw_shape *cache = twi_input_shape(call, CACHE);
    const tw_shape *input = twi_input_shape(call, INPUT);
    TWI_TRY(twi_check_rank(cache, 4, "the cache [users or blocks, heads, positions, D]", error));
    /* TT-NN's models often pad the heads themselves, so there may be more than the cache's. */
    if (input->rank != 4 || input->dims[0] != 1 || input->dims[2] < cache->dims[1] ||
        input->dims[3] != cache->dims[3]) {
        return twi_invalid(error,
                           "for the cache %s the input must be [1, users, %" PRIu64 ", %" PRIu64
                           "], not %s",
                           twi_shape_label(cache).text, cache->dims[1], cache->dims[3],
                           twi_shape_label(input).text);
    }
    const tw_shape *by_user =
        has_input(call, PAGE_TABLE) ? twi_input_shape(call, PAGE_TABLE) : cache;
    if (has_input(call, PAGE_TABLE)) {
        TWI_TRY(twi_check_rank(by_user, 2, "the page table [users, blocks]", error));
    }
    if (by_user->dims[0] < user_count(call)) {
        return twi_invalid(error, "the input has %" PRIu64 " users, but the %s %s has %" PRIu64,
                           user_count(call), by_user == cache ? "cache" : "page table",
                           twi_shape_label(by_user).text, by_user->dims[0]);
    }
    return TW_OK;
}

static tw_status check_positions(const twi_call *call, tw_error *error) {
    const twi_list listed = twi_list_of(call, "update_idxs");
    if (listed.count > 0 && has_input(call, POSITIONS)) {
        return twi_invalid(error, "give the positions as update_idxs or as a tensor, not both");
    }
    const uint64_t count = has_input(call, POSITIONS)
                               ? twi_input_spec(call, POSITIONS)->geometry.logical_volume
                               : listed.count;
    if (count != user_count(call)) {
        return twi_invalid(error,
                           "the input has %" PRIu64 " users, but there are %" PRIu64 " positions",
                           user_count(call), count);
    }
    for (size_t user = 0; user < listed.count; user++) {
        if ((uint64_t)listed.values[user] >= position_limit(call)) {
            return twi_invalid(error,
                               "user %zu is at position %" PRId64 ", but the cache holds %" PRIu64,
                               user, listed.values[user], position_limit(call));
        }
    }
    return TW_OK;
}

static tw_status specify(twi_call *call, tw_error *error) {
    TWI_TRY(check_shapes(call, error));
    if (user_count(call) > TWI_MAX_OP_BOXES) {
        return twi_fail(error, TW_ERROR_UNSUPPORTED,
                        "the input has %" PRIu64 " users; the limit is %d", user_count(call),
                        TWI_MAX_OP_BOXES);
    }
    TWI_TRY(check_positions(call, error));
    return twi_add_in_place_output(call, error);
}

/* Entries that no position selects may hold anything, as a scheduler leaves them. */
static tw_status look_up_block(const twi_call *call, const uint32_t *table, uint64_t user,
                               twi_box *box, tw_error *error) {
    const tw_shape *cache = twi_input_shape(call, CACHE);
    const uint64_t entry = box->origin[2] / cache->dims[2];
    const uint32_t block = table[user * twi_input_shape(call, PAGE_TABLE)->dims[1] + entry];
    if (block >= cache->dims[0]) {
        return twi_invalid(error,
                           "the page table sends user %" PRIu64 " to block %" PRId32
                           ", but the cache has %" PRIu64 " blocks",
                           user, (int32_t)block, cache->dims[0]);
    }
    box->origin[0] = block;
    box->origin[2] %= cache->dims[2];
    return TW_OK;
}

static tw_status update(const twi_call *call, const uint32_t *positions, const uint32_t *table,
                        twi_box *boxes, tw_error *error) {
    const tw_shape *input = twi_input_shape(call, INPUT);
    const uint64_t heads = twi_input_shape(call, CACHE)->dims[1];
    const uint64_t width = input->dims[3];
    const twi_list listed = twi_list_of(call, "update_idxs");
    size_t count = 0;
    for (uint64_t user = 0; user < user_count(call); user++) {
        const uint64_t position = positions ? positions[user] : (uint64_t)listed.values[user];
        if (position == SKIPPED) {
            continue;
        }
        boxes[count] = (twi_box){.offset = (int64_t)(user * input->dims[2] * width),
                                 .origin = {user, 0, position, 0},
                                 .axis_count = 2,
                                 .axes = {{1, heads, (int64_t)width, NULL}, {3, width, 1, NULL}}};
        if (table) {
            TWI_TRY(look_up_block(call, table, user, &boxes[count], error));
        }
        count++;
    }
    return twi_run_job(call, twi_job_for(call, boxes, count), &call->op.inputs[INPUT], 1, error);
}

static tw_status run(const twi_call *call, tw_error *error) {
    const tw_allocator *allocator = twi_allocator(call->context);
    uint32_t *positions = NULL;
    uint32_t *table = NULL;
    twi_box *boxes = twi_alloc(allocator, user_count(call), sizeof *boxes);
    tw_status status = boxes ? TW_OK : twi_out_of_memory(error);
    if (status == TW_OK && has_input(call, POSITIONS)) {
        status = twi_read_indices(call, &call->op.inputs[POSITIONS], "the positions", -1,
                                  position_limit(call), &positions, error);
    }
    if (status == TW_OK && has_input(call, PAGE_TABLE)) {
        status = twi_read_indices(call, &call->op.inputs[PAGE_TABLE], "the page table", INT32_MIN,
                                  (uint64_t)UINT32_MAX + 1, &table, error);
    }
    if (status == TW_OK) {
        status = update(call, positions, table, boxes, error);
    }
    twi_free(allocator, table);
    twi_free(allocator, positions);
    twi_free(allocator, boxes);
    return status;
}

const twi_operation twi_op_paged_update_cache = {
    .least_inputs = 2,
    .most_inputs = 4,
    .parameters = {{"update_idxs", TWI_UNSIGNED, TWI_LIST}},
    .in_place = true,
    .specify = specify,
    .run = run,
};
