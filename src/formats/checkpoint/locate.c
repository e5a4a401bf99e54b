/* Which files a source means: one file, an index, a folder, or a model in the Hugging Face cache.
 */
#include "formats/checkpoint/containers.h"
#include "formats/checkpoint/hub.h"
#include "formats/checkpoint/index.h"
#include "formats/checkpoint/model_folder.h"
#include "io/folder.h"

tw_status twi_checkpoint_gather(tw_checkpoint *checkpoint, tw_error *error) {
    const tw_allocator *allocator = &checkpoint->allocator;
    const char *source = checkpoint->path;
    TWI_TRY(twi_source_path(allocator, source, &checkpoint->folder, error));
    if (twi_is_folder(checkpoint->folder)) {
        const tw_status status = twi_checkpoint_add_folder(checkpoint, error);
        /* Loading only a config or a tokenizer leaves a snapshot with no weights. */
        if (status == TW_ERROR_NOT_FOUND && tw_is_hub_id(source)) {
            twi_error_append(error, ". To get the model's files, run: hf download %s", source);
        }
        return status;
    }
    twi_free(allocator, checkpoint->folder);
    checkpoint->folder = twi_parent_folder(allocator, source);
    return checkpoint->folder ? twi_checkpoint_add_named(checkpoint, NULL, source, error)
                              : twi_out_of_memory(error);
}
