/* Saving a report or a picture under a name that a user gave. */
#include "io/new_file.h"
#include "tilewright/files.h"

tw_status tw_text_save(const tw_text *text, const char *path, tw_error *error) {
    char target[TWI_PATH_BYTES];
    TWI_TRY(twi_follow_link(path, target, error));
    return twi_save_file(target, tw_text_data(text), tw_text_length(text), error);
}
