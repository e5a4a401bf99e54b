/* The signs that a folder shows of a download that did not finish. Each check gives
 * TW_ERROR_NOT_FOUND, and says what it saw. */
#ifndef TWI_FORMATS_CHECKPOINT_DOWNLOAD_H
#define TWI_FORMATS_CHECKPOINT_DOWNLOAD_H

#include "io/folder.h"

/* Follows the name of a file in a message. */
#define TWI_UNFINISHED "is a download that did not finish; run it again"

/* Gives files that are still arriving their final names in a sorted listing, so that the choice of
 * files is the one that the finished folder would give. */
void twi_use_final_names(const tw_allocator *allocator, twi_string_list *names);

/* Refuses a file that a downloader has not finished. One that is simply missing passes. `folder`
 * may be NULL. */
tw_status twi_check_downloaded(const tw_allocator *allocator, const char *folder, const char *name,
                               tw_error *error);

/* Refuses a folder into which huggingface_hub has not finished some file. It does not say which, so
 * this is for a folder whose own files cannot show that it is whole. */
tw_status twi_check_nothing_pending(const tw_allocator *allocator, const char *folder,
                                    tw_error *error);

#endif
