#include "formats/tensorbin/flatbuffer.h"

#include "base/arith.h"
#include "base/memory.h"
#include "io/file.h"

#include <string.h>

static uint8_t *address(const twi_fb_builder *builder, twi_fb_ref ref) {
    return builder->data + builder->capacity - ref;
}

static bool make_room(twi_fb_builder *builder, size_t bytes) {
    if (builder->failed || builder->used + bytes <= builder->capacity) {
        return !builder->failed;
    }
    const size_t capacity = twi_max(1024, 2 * builder->capacity);
    uint8_t *larger = twi_alloc_uninitialised(builder->allocator, capacity);
    if (!larger) {
        builder->failed = true;
        return false;
    }
    if (builder->data) {
        memcpy(larger + capacity - builder->used, address(builder, builder->used), builder->used);
        twi_free(builder->allocator, builder->data);
    }
    builder->data = larger;
    builder->capacity = capacity;
    return true;
}

/* Prepends a number, aligned to its size. */
static twi_fb_ref push(twi_fb_builder *builder, uint64_t value, uint32_t bytes) {
    const uint32_t padding = (uint32_t)twi_round_up(builder->used, bytes) - builder->used;
    if (make_room(builder, padding + bytes)) {
        builder->used += padding + bytes;
        twi_store_le(address(builder, builder->used), value, bytes);
        memset(address(builder, builder->used) + bytes, 0, padding);
    }
    return builder->used;
}

static twi_fb_ref push_ref(twi_fb_builder *builder, twi_fb_ref target) {
    return push(builder, twi_round_up(builder->used, 4) + 4 - target, 4);
}

/* Drops the vtable just pushed if an earlier one equals it. Returns the one that stays. */
static twi_fb_ref share_vtable(twi_fb_builder *builder, uint32_t bytes) {
    const uint8_t *fresh = address(builder, builder->used);
    for (size_t i = 0; i < builder->vtable_count; i++) {
        const uint8_t *earlier = address(builder, builder->vtables[i]);
        if (twi_load_le(earlier, 2) == bytes && memcmp(earlier, fresh, bytes) == 0) {
            builder->used -= bytes;
            return builder->vtables[i];
        }
    }
    if (builder->vtable_count < TWI_FB_MAX_VTABLES) {
        builder->vtables[builder->vtable_count++] = builder->used;
    }
    return builder->used;
}

/* The largest fields go first, and among equals the highest slots. */
static void push_fields(twi_fb_builder *builder, const twi_fb_fields fields, twi_fb_ref *places) {
    for (uint32_t bytes = 4; bytes > 0; bytes /= 2) {
        for (int slot = TWI_FB_MAX_SLOTS; slot-- > 0;) {
            const twi_fb_field field = fields[slot];
            if (field.value && field.type == TWI_FB_REF && bytes == 4) {
                places[slot] = push_ref(builder, field.value);
            } else if (field.value && (uint32_t)field.type == bytes) {
                places[slot] = push(builder, field.value, bytes);
            }
        }
    }
}

twi_fb_ref twi_fb_add_table(twi_fb_builder *builder, const twi_fb_fields fields) {
    const twi_fb_ref start = builder->used;
    twi_fb_ref places[TWI_FB_MAX_SLOTS] = {0};
    push_fields(builder, fields, places);
    const twi_fb_ref table = push(builder, 0, 4);

    uint32_t slots = TWI_FB_MAX_SLOTS;
    while (slots > 0 && !places[slots - 1]) {
        slots--;
    }
    for (uint32_t slot = slots; slot-- > 0;) {
        push(builder, places[slot] ? table - places[slot] : 0, 2);
    }
    const uint32_t vtable_bytes = 4 + 2 * slots;
    push(builder, table - start, 2);
    push(builder, vtable_bytes, 2);
    if (!builder->failed) {
        twi_store_le(address(builder, table), share_vtable(builder, vtable_bytes) - table, 4);
    }
    return table;
}

twi_fb_ref twi_fb_add_numbers(twi_fb_builder *builder, const uint64_t *numbers, uint32_t count) {
    for (uint32_t i = count; i-- > 0;) {
        push(builder, numbers[i], 4);
    }
    return push(builder, count, 4);
}

twi_fb_ref twi_fb_add_tables(twi_fb_builder *builder, const twi_fb_ref *tables, uint32_t count) {
    for (uint32_t i = count; i-- > 0;) {
        push_ref(builder, tables[i]);
    }
    return push(builder, count, 4);
}

twi_fb_ref twi_fb_add_words(twi_fb_builder *builder, const uint64_t *words, uint32_t count) {
    for (uint32_t i = count; i-- > 0;) {
        push(builder, words[i], 8);
    }
    return builder->used;
}

const uint8_t *twi_fb_finish(twi_fb_builder *builder, twi_fb_ref root) {
    while (!builder->failed && (builder->used + 4) % 8 != 0) {
        push(builder, 0, 1);
    }
    push_ref(builder, root);
    return builder->failed ? NULL : address(builder, builder->used);
}
