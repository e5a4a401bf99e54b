/* Opening and closing a checkpoint. */
#include "formats/checkpoint/containers.h"
#include "formats/checkpoint/hub.h"
#include "formats/checkpoint/index.h"
#include "formats/checkpoint/model_folder.h"
#include "io/folder.h"

#include <jansson.h>
#include <string.h>

/* Sets the folder, and adds the tensors of whatever the path means: one file, an index, a folder,
 * or a model in the Hugging Face cache. */
static tw_status add_source(tw_checkpoint *checkpoint, tw_error *error) {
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

static tw_status load(tw_checkpoint *checkpoint, const char *path, tw_error *error) {
    checkpoint->path = twi_duplicate_string(&checkpoint->allocator, path, strlen(path));
    if (!checkpoint->path) {
        return twi_out_of_memory(error);
    }
    TWI_TRY(add_source(checkpoint, error));
    checkpoint->inputs =
        twi_alloc(&checkpoint->allocator, checkpoint->file_count, sizeof(twi_input));
    if (!checkpoint->inputs) {
        return twi_out_of_memory(error);
    }
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        checkpoint->inputs[i] = twi_file_input(&checkpoint->files[i]);
    }
    return TW_OK;
}

tw_status tw_checkpoint_open(tw_context *context, const char *path, tw_checkpoint **checkpoint,
                             tw_error *error) {
    tw_checkpoint *opened = twi_alloc(twi_allocator(context), 1, sizeof *opened);
    if (!opened) {
        return twi_out_of_memory(error);
    }
    opened->allocator = *twi_allocator(context);
    const tw_status status = load(opened, path, error);
    if (status != TW_OK) {
        tw_checkpoint_free(opened);
        return status;
    }
    *checkpoint = opened;
    return TW_OK;
}

void tw_checkpoint_free(tw_checkpoint *checkpoint) {
    if (!checkpoint) {
        return;
    }
    const tw_allocator *allocator = &checkpoint->allocator;
    for (size_t i = 0; i < checkpoint->file_count; i++) {
        char *path = (char *)checkpoint->files[i].path;
        twi_file_close(&checkpoint->files[i]);
        twi_free(allocator, path);
    }
    for (size_t i = 0; i < checkpoint->tensor_count; i++) {
        twi_free(allocator, checkpoint->tensors[i].name);
    }
    json_decref(checkpoint->outline_config);
    twi_free(allocator, checkpoint->tensors);
    twi_free(allocator, checkpoint->inputs);
    twi_free(allocator, checkpoint->files);
    twi_free(allocator, checkpoint->left_out);
    twi_free(allocator, checkpoint->folder);
    twi_free(allocator, checkpoint->path);
    twi_free(allocator, checkpoint);
}
