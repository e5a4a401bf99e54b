/* The calls of weights.h. */
#include "cache/record/open_model.h"

#include "base/context.h"
#include "base/sized.h"
#include "cache/record/account.h"
#include "cache/record/sample_tiles.h"
#include "cache/write_compare.h"

#include <string.h>

tw_status tw_model_open(tw_context *context, const char *path, tw_model **model, tw_error *error) {
    tw_model *opened = twi_alloc(twi_allocator(context), 1, sizeof *opened);
    if (!opened) {
        return twi_out_of_memory(error);
    }
    opened->allocator = *twi_allocator(context);
    tw_status status = tw_checkpoint_open(context, path, &opened->checkpoint, error);
    if (status == TW_OK) {
        const twi_model_options options = {.needs_config = true};
        status = twi_model_create(opened->checkpoint, options, &opened->model, error);
    }
    if (status == TW_OK) {
        status = twi_origin_of_model(&opened->model, &opened->origin, error);
    }
    if (status != TW_OK) {
        tw_model_free(opened);
        return status;
    }
    *model = opened;
    return TW_OK;
}

void tw_model_free(tw_model *model) {
    if (model) {
        const tw_allocator allocator = model->allocator;
        twi_model_free(&model->model);
        tw_checkpoint_free(model->checkpoint);
        twi_free(&allocator, model);
    }
}

tw_status tw_model_describe(const tw_model *model, const char *name, tw_model_tensor *tensor,
                            tw_error *error) {
    const twi_file *files = model->checkpoint->files;
    const twi_logical_tensor *logical;
    TWI_TRY(twi_model_find(&model->model, name, &logical, error));
    tw_model_tensor found = {.size = sizeof found,
                             .file = files[logical->parts[0]->source.input].path,
                             .scheme = logical->scheme,
                             .block = logical->decoder.block};
    const twi_parameters *scales = &logical->decoder.scales;
    for (uint32_t i = 1; i < logical->part_count; i++) {
        const twi_source *part = &logical->parts[i]->source;
        if (part->input == scales->input && part->start == scales->start) {
            found.scales = logical->parts[i]->name;
            found.scales_file = files[part->input].path;
        }
    }
    return twi_write_sized(tensor, &found, sizeof found, "tw_model_tensor", error);
}

static tw_status read_weight(const tw_model *model, const char *account, const tw_spec *spec,
                             twi_weight *weight, tw_error *error) {
    json_t *json;
    TWI_TRY(twi_json_parse(&model->allocator, account, strlen(account), &json, error));
    const tw_status status = twi_weight_from_account(&model->model, json, spec, weight, error);
    json_decref(json);
    return status;
}

typedef struct write_job {
    tw_context *context;
    twi_weight weight;
    const char *path;
    uint64_t checksum;
} write_job;

static tw_status write_file(void *user, twi_running_item *running, tw_error *error) {
    write_job *job = user;
    twi_new_file file;
    TWI_TRY(twi_weight_write(job->context, &job->weight, job->path, running, &file, &job->checksum,
                             error));
    file.no_sync = twi_no_sync(job->context);
    return twi_new_file_commit(&file, true, error);
}

tw_status tw_model_write(tw_context *context, const tw_model *model, const char *account,
                         const tw_spec *spec, const char *path, const tw_progress *progress,
                         uint64_t *checksum, tw_error *error) {
    write_job job = {.context = context, .path = path};
    const uint64_t bytes = spec->geometry.total_bytes;
    const twi_batch batch = {.items = &(twi_batch_item){.bytes = bytes, .cost = bytes},
                             .count = 1,
                             .run = write_file,
                             .user = &job,
                             .progress = progress};
    tw_status status = read_weight(model, account, spec, &job.weight, error);
    if (status == TW_OK) {
        status = twi_batch_run(context, &batch, error);
    }
    twi_weight_free(&job.weight);
    if (status == TW_OK && checksum) {
        *checksum = job.checksum;
    }
    return status;
}

tw_status tw_model_sample(tw_context *context, const tw_model *model, const char *account,
                          const tw_tensorbin *file, bool *same, tw_error *error) {
    twi_weight weight = {0};
    tw_status status = read_weight(model, account, tw_tensorbin_spec(file), &weight, error);
    if (status == TW_OK) {
        status = twi_sample_tiles(context, &weight, file, same, error);
    }
    twi_weight_free(&weight);
    return status;
}
