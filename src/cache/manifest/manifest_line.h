/* The lines of a manifest, one at a time. manifest.h says what they are for. */
#ifndef TWI_CACHE_MANIFEST_LINE_H
#define TWI_CACHE_MANIFEST_LINE_H

#include "base/text.h"
#include "formats/checkpoint/model.h"
#include "tensor/weight.h"

enum { TWI_MANIFEST_VERSION = 2 };

typedef enum twi_record_kind {
    TWI_RECORD_CONVERSION, /* A request, named by the conversion's id. */
    TWI_RECORD_DETAIL,     /* A named fact about a conversion. */
    TWI_RECORD_EXPECTED,   /* A file that a conversion has yet to write or to confirm. */
    TWI_RECORD_FILE,       /* Bytes that a file of ours may have. */
    TWI_RECORD_DISPLACED,  /* A conversion had this file, until another model or mesh took it. */
    TWI_RECORD_OUTDATED    /* A line that a merge should drop, if the file is still as it was. */
} twi_record_kind;

/* What can make a file again. */
typedef enum twi_maker {
    TWI_MADE_BY_RECIPE,
    TWI_MADE_BY_ACCOUNT, /* See recorded_accounts.h. */
    TWI_MADE_BY_MODEL    /* Only the model's own loader. */
} twi_maker;

typedef struct twi_record {
    twi_record_kind kind;
    char *name;
    uint64_t conversion;
    uint64_t bytes, checksum;
    twi_maker maker;
    uint64_t outdated_line, stamp;
    uint64_t line_hash;
    /* Without its newline. Kept for conversions, details and accounts, or if asked for. */
    char *line;
    bool is_doubtful; /* No checksum vouches for its part. */
    bool is_fixed;    /* Its part is another user's, which a merge must leave as it is. */
    bool obsolete;
} twi_record;

void twi_record_free(const tw_allocator *allocator, const twi_record *record);

twi_label twi_hex_label(uint64_t value);
/* False unless the member is 16 hex digits. */
bool twi_json_read_hex(const json_t *object, const char *key, uint64_t *value);

/* Both set the kind and the numbers, and give the name, whose start is NULL if they fail. Skimming
 * reads only the start of a line, and only if it is spelt as we write it. It is some fifty times
 * quicker, which matters since every rank reads the lines of all. */
twi_slice twi_read_line(const json_t *line, twi_record *record);
twi_slice twi_skim_line(twi_slice line, twi_record *record);
/* Parses a record's kept line, for json_decref. */
tw_status twi_parse_line(const tw_allocator *allocator, const twi_record *record, json_t **line,
                         tw_error *error);

/* Appends JSON as one line, with no newline. */
void twi_put_json_value(tw_text *text, const json_t *value);

/* Each appends one line and its newline. `sum` is that of the other lines' hashes, or NULL in a
 * journal, which grows. `fingerprint` is NULL if no checkpoint is known. */
void twi_put_manifest_header(tw_text *text, const uint64_t *sum);
void twi_put_conversion_line(tw_text *text, uint64_t id, const json_t *request,
                             const uint64_t *fingerprint);
/* `value` is JSON, on one line. */
void twi_put_detail_line(tw_text *text, uint64_t conversion, const char *name,
                         const tw_text *value);
void twi_put_expected_line(tw_text *text, const char *name, uint64_t conversion);
void twi_put_displaced_line(tw_text *text, const char *name, uint64_t conversion);
void twi_put_outdated_line(tw_text *text, const twi_record *outdated, uint64_t conversion,
                           uint64_t stamp);
/* These two return what will be the record's line_hash. A recipe's file has its sources, and a
 * recorded one its account, which may be NULL. */
uint64_t twi_put_file_line(tw_text *text, const twi_record *record, const twi_model *model,
                           const twi_weight *weight);
uint64_t twi_put_recorded_line(tw_text *text, const twi_record *record, const json_t *account,
                               const tw_spec *spec);

#endif
