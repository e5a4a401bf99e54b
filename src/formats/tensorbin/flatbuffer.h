/* As much of FlatBuffers as a .tensorbin header needs. */
#ifndef TWI_FORMATS_TENSORBIN_FLATBUFFER_H
#define TWI_FORMATS_TENSORBIN_FLATBUFFER_H

#include "tilewright/context.h"

/* Reading. Whatever lies out of bounds reads as zero or as absent, and sets `damaged`, so a run of
 * reads needs one test at its end. */
typedef struct twi_fb_reader {
    const uint8_t *data;
    uint64_t bytes;
    bool damaged;
} twi_fb_reader;

/* A table, a vector or a struct. Every field of an absent table is absent too. */
typedef struct twi_fb_object {
    twi_fb_reader *reader;
    uint64_t position; /* 0: absent. */
} twi_fb_object;

twi_fb_object twi_fb_root(twi_fb_reader *reader);
uint32_t twi_fb_scalar(twi_fb_object table, int slot, size_t bytes);
twi_fb_object twi_fb_child(twi_fb_object table, int slot);
/* The same, but absence counts as damage. */
twi_fb_object twi_fb_required(twi_fb_object table, int slot);
/* The first slot from `slot` on that has a field, or -1. */
int twi_fb_next_slot(twi_fb_object table, int slot);
/* Vectors have items of 4 bytes. A length never exceeds what the buffer holds. */
uint32_t twi_fb_length(twi_fb_object vector);
uint32_t twi_fb_number_at(twi_fb_object vector, uint32_t index);
twi_fb_object twi_fb_table_at(twi_fb_object vector, uint32_t index);
/* A field of a struct of 64-bit numbers. */
uint64_t twi_fb_word(twi_fb_object words, uint32_t index);

/* Building, from the back to the front and with the bytes of the stock C++ builder. An object is
 * known by its distance from the end. A failed allocation is remembered in `failed`. */
typedef uint32_t twi_fb_ref;

enum { TWI_FB_MAX_SLOTS = 8, TWI_FB_MAX_VTABLES = 64 };

typedef struct twi_fb_builder {
    const tw_allocator *allocator;
    uint8_t *data; /* Its last `used` bytes are the buffer. Release it with twi_free. */
    size_t capacity;
    uint32_t used;
    twi_fb_ref vtables[TWI_FB_MAX_VTABLES];
    size_t vtable_count;
    bool failed;
} twi_fb_builder;

/* A field whose value is 0 is left out. */
typedef struct twi_fb_field {
    enum { TWI_FB_U8 = 1, TWI_FB_U16 = 2, TWI_FB_U32 = 4, TWI_FB_REF = 5 } type;
    uint32_t value;
} twi_fb_field;

/* Indexed by slot. */
typedef twi_fb_field twi_fb_fields[TWI_FB_MAX_SLOTS];

twi_fb_ref twi_fb_add_table(twi_fb_builder *builder, const twi_fb_fields fields);
twi_fb_ref twi_fb_add_numbers(twi_fb_builder *builder, const uint64_t *numbers, uint32_t count);
twi_fb_ref twi_fb_add_tables(twi_fb_builder *builder, const twi_fb_ref *tables, uint32_t count);
twi_fb_ref twi_fb_add_words(twi_fb_builder *builder, const uint64_t *words, uint32_t count);
/* Returns the start of the `used` bytes, or NULL if an allocation failed. */
const uint8_t *twi_fb_finish(twi_fb_builder *builder, twi_fb_ref root);

#endif
