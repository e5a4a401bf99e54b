/* Finding the distinct types of a dump. Most are spelled as one before, and are not read again. */
#include "mlir/catalog.h"

#include "base/arith.h"
#include "mlir/parse.h"
#include "mlir/print.h"

enum { LONGEST_REMEMBERED_SPELLING = 4096 };

twi_mlir_catalog twi_catalog_begin(tw_mlir_dump *dump) {
    return (twi_mlir_catalog){.dump = dump,
                              .by_spelling = {.allocator = &dump->allocator},
                              .by_text = {.allocator = &dump->allocator},
                              .scratch = twi_text_begin(&dump->allocator)};
}

/* The text up to the '>' that closes its first '<'. Of length 0 where that is not plain to see. */
static twi_slice plain_spelling(const char *start, const char *end) {
    const char *limit = start + twi_min((size_t)(end - start), LONGEST_REMEMBERED_SPELLING);
    size_t depth = 0;
    for (const char *at = start + 1; at < limit && *at != '/' && *at != '"'; at++) {
        depth += *at == '<';
        if (*at == '>' && at[-1] != '-' && depth-- <= 1) {
            return twi_slice_between(start, at + 1);
        }
    }
    return (twi_slice){start, 0};
}

static bool add_entry(twi_mlir_catalog *catalog, const twi_mlir_parts *parts,
                      twi_position position) {
    tw_mlir_dump *dump = catalog->dump;
    const tw_text *text = &catalog->scratch;
    if (!twi_reserve(&dump->allocator, &dump->entries, &dump->entry_capacity, dump->entry_count + 1,
                     sizeof *dump->entries)) {
        return false;
    }
    char *copy = twi_duplicate_string(&dump->allocator, text->data, text->length);
    if (!copy) {
        return false;
    }
    dump->entries[dump->entry_count++] = (twi_mlir_entry){.text = copy,
                                                          .era = parts->era,
                                                          .position = position,
                                                          .is_tensor = parts->has_shape,
                                                          .in_l1 = twi_mlir_in_l1(parts)};
    return twi_table_set(&catalog->by_text, (twi_table_key){{copy, text->length}, 0},
                         dump->entry_count - 1);
}

static bool read_new_spelling(twi_mlir_catalog *catalog, twi_lexer *lexer, twi_line_counter *lines,
                              size_t *index) {
    const char *start = lexer->at;
    twi_mlir_parts parts;
    twi_mlir_storage storage;
    if (!twi_mlir_read(lexer, &parts, &storage)) {
        return false;
    }
    twi_era_narrow(&catalog->dump->era, parts.era);
    tw_text *text = &catalog->scratch;
    text->length = 0;
    twi_mlir_print(text, &parts, parts.era.last);
    if (!text->failed &&
        twi_table_get(&catalog->by_text, (twi_table_key){{text->data, text->length}, 0}, index)) {
        return true;
    }
    *index = catalog->dump->entry_count;
    if (*index == TWI_MLIR_MAX_ENTRIES) {
        twi_lexer_fail(lexer, TW_ERROR_UNSUPPORTED,
                       "the file is past the limit of %d distinct types", TWI_MLIR_MAX_ENTRIES);
    } else if (text->failed || !add_entry(catalog, &parts, twi_position_of(lines, start))) {
        twi_lexer_out_of_memory(lexer);
    }
    return lexer->status == TW_OK;
}

twi_mlir_entry *twi_catalog_read(twi_mlir_catalog *catalog, twi_lexer *lexer,
                                 twi_line_counter *lines) {
    const twi_slice alias = twi_peek_alias(lexer);
    const twi_table_key key = {alias.length ? alias : plain_spelling(lexer->at, lexer->end),
                               catalog->spelling_scope};
    const char *end = key.text.start + key.text.length;
    size_t index;
    if (twi_table_get(&catalog->by_spelling, key, &index)) {
        lexer->at = end;
    } else if (!read_new_spelling(catalog, lexer, lines, &index)) {
        return NULL;
    } else if (lexer->at == end && !twi_table_set(&catalog->by_spelling, key, index)) {
        twi_lexer_out_of_memory(lexer);
    }
    return &catalog->dump->entries[index];
}

void twi_catalog_end(twi_mlir_catalog *catalog) {
    const tw_mlir_dump *dump = catalog->dump;
    for (size_t i = 0; i < dump->entry_count; i++) {
        const char *text = dump->entries[i].text;
        const char *layout = dump->entries[i].is_tensor ? strstr(text, "#ttnn.") : NULL;
        size_t index;
        if (layout && twi_table_get(&catalog->by_text,
                                    (twi_table_key){{layout, strlen(layout) - 1}, 0}, &index)) {
            dump->entries[index].has_tensor = true;
        }
    }
    twi_table_free(&catalog->by_spelling);
    twi_table_free(&catalog->by_text);
    twi_text_discard(&catalog->scratch);
}

tw_status twi_mlir_entry_parts(const twi_mlir_entry *entry, twi_mlir_parts *parts,
                               twi_mlir_storage *storage, tw_error *error) {
    /* The text has no aliases, so nothing is allocated. */
    twi_lexer lexer = twi_lexer_begin(twi_allocator(NULL), entry->text, strlen(entry->text));
    twi_mlir_read(&lexer, parts, storage);
    parts->era = entry->era;
    return twi_lexer_finish(&lexer, error);
}
