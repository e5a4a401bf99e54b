#include "formats/tensorbin/flatbuffer.h"

#include "io/file.h"

static uint64_t load(twi_fb_reader *reader, uint64_t position, size_t bytes) {
    if (position > reader->bytes || bytes > reader->bytes - position || position % bytes != 0) {
        reader->damaged = true;
        return 0;
    }
    return twi_load_le(reader->data + position, bytes);
}

static twi_fb_object follow(twi_fb_reader *reader, uint64_t position) {
    const uint64_t distance = load(reader, position, 4);
    if (distance == 0 || position + distance + 4 > reader->bytes) {
        reader->damaged = true;
        return (twi_fb_object){reader, 0};
    }
    return (twi_fb_object){reader, position + distance};
}

/* The number of slots, and in `offsets` where their entries begin. */
static int read_vtable(twi_fb_object table, uint64_t *offsets) {
    if (!table.position) {
        return 0;
    }
    const int32_t distance = (int32_t)load(table.reader, table.position, 4);
    const uint64_t vtable = table.position - (uint64_t)(int64_t)distance;
    const uint64_t vtable_bytes = load(table.reader, vtable, 2);
    if (vtable_bytes < 4 || vtable_bytes % 2 != 0 || vtable + vtable_bytes > table.reader->bytes) {
        table.reader->damaged = true;
        return 0;
    }
    *offsets = vtable + 4;
    return (int)(vtable_bytes - 4) / 2;
}

/* 0 if the field is absent. */
static uint64_t field_position(twi_fb_object table, int slot) {
    uint64_t offsets = 0;
    const uint64_t offset = slot < read_vtable(table, &offsets)
                                ? load(table.reader, offsets + 2 * (uint64_t)slot, 2)
                                : 0;
    return offset ? table.position + offset : 0;
}

int twi_fb_next_slot(twi_fb_object table, int slot) {
    /* Many tables can share one long and empty vtable. Past this, a slot is taken to be in use. */
    enum { MOST_SLOTS_SEARCHED = 64 };
    uint64_t offsets;
    for (const int count = read_vtable(table, &offsets); slot < count; slot++) {
        if (slot >= MOST_SLOTS_SEARCHED || field_position(table, slot)) {
            return slot;
        }
    }
    return -1;
}

twi_fb_object twi_fb_root(twi_fb_reader *reader) {
    return follow(reader, 0);
}

uint32_t twi_fb_scalar(twi_fb_object table, int slot, size_t bytes) {
    const uint64_t position = field_position(table, slot);
    return position ? (uint32_t)load(table.reader, position, bytes) : 0;
}

twi_fb_object twi_fb_child(twi_fb_object table, int slot) {
    const uint64_t position = field_position(table, slot);
    return position ? follow(table.reader, position) : (twi_fb_object){table.reader, 0};
}

twi_fb_object twi_fb_required(twi_fb_object table, int slot) {
    const twi_fb_object child = twi_fb_child(table, slot);
    table.reader->damaged |= !child.position;
    return child;
}

uint32_t twi_fb_length(twi_fb_object vector) {
    const uint64_t length = vector.position ? load(vector.reader, vector.position, 4) : 0;
    if (vector.position + 4 + 4 * length > vector.reader->bytes) {
        vector.reader->damaged = true;
        return 0;
    }
    return (uint32_t)length;
}

uint32_t twi_fb_number_at(twi_fb_object vector, uint32_t index) {
    return (uint32_t)load(vector.reader, vector.position + 4 + 4 * (uint64_t)index, 4);
}

twi_fb_object twi_fb_table_at(twi_fb_object vector, uint32_t index) {
    return follow(vector.reader, vector.position + 4 + 4 * (uint64_t)index);
}

uint64_t twi_fb_word(twi_fb_object words, uint32_t index) {
    return words.position ? load(words.reader, words.position + 8 * (uint64_t)index, 8) : 0;
}
