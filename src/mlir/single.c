/* A text that holds one type or attribute, among the aliases that it needs. */
#include "mlir/type.h"

/* Defines the aliases that come next, and gives the last definition, or `last` if there is none. */
static const char *read_definitions(twi_reader *reader, const char *last) {
    for (twi_slice name; (name = twi_accept_alias_name(reader)).length;) {
        twi_define_alias(reader, name);
        last = reader->at;
        twi_skip_value(reader, false);
    }
    return last;
}

static void read_whole_text(twi_reader *reader, twi_mlir_parts *parts, twi_mlir_storage *storage) {
    const char *subject = read_definitions(reader, reader->at);
    const bool stands_alone = twi_peek(reader);
    if (stands_alone) {
        /* Definitions may follow it. If it cannot be skipped, reading it says best what is wrong.
         */
        subject = reader->at;
        twi_skip_value(reader, false);
        if (twi_slice_is(twi_peek_word(reader), "loc")) {
            twi_skip_value(reader, false);
        }
        if (reader->status == TW_OK) {
            read_definitions(reader, NULL);
        } else {
            reader->status = TW_OK;
        }
    }
    const char *rest = reader->at;
    reader->at = subject;
    if (!twi_mlir_read(reader, parts, storage)) {
        reader->at = subject;
        twi_peek(reader);
        twi_reader_fail(reader, TW_ERROR_FORMAT,
                        "expected a tensor type with a #ttnn.ttnn_layout after its element type");
    }
    reader->at = rest;
    twi_peek(reader);
    if (reader->at < reader->end) {
        twi_expected(reader, "the end of the text");
    }
}

tw_status tw_mlir_parse(tw_context *context, const char *text, size_t length, tw_mlir_type **type,
                        tw_error *error) {
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    twi_reader reader = twi_reader_begin(twi_allocator(context), text, length);
    reader.is_excerpt = true;
    read_whole_text(&reader, &parts, &storage);
    TWI_TRY(twi_reader_finish(&reader, error));
    return twi_mlir_create(twi_allocator(context), &parts, type, error);
}
