/* A text that holds one type or attribute, among the aliases that it needs. */
#include "mlir/parse.h"
#include "mlir/type.h"

/* Defines the aliases that come next, and gives the last definition, or `last` if there is none. */
static const char *read_definitions(twi_lexer *lexer, const char *last) {
    for (twi_slice name; (name = twi_accept_alias_name(lexer)).length;) {
        twi_define_alias(lexer, name);
        last = lexer->at;
        twi_skip_value(lexer, false);
    }
    return last;
}

static void read_whole_text(twi_lexer *lexer, twi_mlir_parts *parts, twi_mlir_storage *storage) {
    const char *subject = read_definitions(lexer, lexer->at);
    const bool stands_alone = twi_peek(lexer);
    if (stands_alone) {
        /* Definitions may follow it. If it cannot be skipped, reading it says best what is wrong.
         */
        subject = lexer->at;
        twi_skip_value(lexer, false);
        if (twi_slice_is(twi_peek_word(lexer), "loc")) {
            twi_skip_value(lexer, false);
        }
        if (lexer->status == TW_OK) {
            read_definitions(lexer, NULL);
        } else {
            lexer->status = TW_OK;
        }
    }
    const char *rest = lexer->at;
    lexer->at = subject;
    if (!twi_mlir_read(lexer, parts, storage)) {
        lexer->at = subject;
        twi_peek(lexer);
        twi_lexer_fail(lexer, TW_ERROR_FORMAT,
                       "expected a tensor type with a #ttnn.ttnn_layout after its element type");
    }
    lexer->at = rest;
    twi_peek(lexer);
    if (lexer->at < lexer->end) {
        twi_expected(lexer, "the end of the text");
    }
}

tw_status tw_mlir_parse(tw_context *context, const char *text, size_t length, tw_mlir_type **type,
                        tw_error *error) {
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    twi_lexer lexer = twi_lexer_begin(twi_allocator(context), text, length);
    lexer.is_excerpt = true;
    read_whole_text(&lexer, &parts, &storage);
    TWI_TRY(twi_lexer_finish(&lexer, error));
    return twi_mlir_create(twi_allocator(context), &parts, type, error);
}
