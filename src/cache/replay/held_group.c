#include "cache/replay/held_group.h"

#include "cache/paths.h"
#include "io/checksum.h"

tw_status twi_count_missing(const twi_readback *readback, const twi_held_group *group,
                            uint64_t *missing, tw_error *error) {
    twi_assembly assembly;
    tw_status status =
        twi_assembly_begin(twi_allocator(readback->context), &group->shape, &assembly, error);
    for (size_t i = 0; i < group->count; i++) {
        const twi_inverse *inverse = &group->held[i].inverse;
        for (size_t k = 0; k < inverse->count && status == TW_OK; k++) {
            status = twi_assembly_add(&assembly, &inverse->holdings[k], &(twi_source){0}, error);
        }
    }
    *missing = twi_shape_volume(&group->shape) - twi_view_covered(&assembly.tensor.view);
    twi_assembly_free(&assembly);
    return status;
}

static tw_status check_file(const twi_readback *readback, twi_held_file *held,
                            const tw_tensorbin *file, tw_error *error) {
    const tw_geometry *found = &file->spec->geometry;
    const tw_geometry *planned = &held->spec->geometry;
    if (!twi_shape_equal(&found->whole_shape, &planned->whole_shape) ||
        !twi_shape_equal(&found->shape, &planned->shape) ||
        file->spec->layout.dtype != held->spec->layout.dtype) {
        return twi_fail(error, TW_ERROR_FORMAT, "%s is %s %s, but this model gives %s %s for it",
                        file->file.path, tw_dtype_name(file->spec->layout.dtype),
                        twi_shape_label(&found->whole_shape).text,
                        tw_dtype_name(held->spec->layout.dtype),
                        twi_shape_label(&planned->whole_shape).text);
    }
    if (held->is_checked) {
        return TW_OK;
    }
    uint64_t checksum;
    TWI_TRY(twi_checksum_file(readback->context, &file->file, NULL, &checksum, error));
    if (checksum != held->checksum) {
        return twi_fail(error, TW_ERROR_FORMAT,
                        "%s is damaged: its checksum is %016" PRIx64
                        ", not the manifest's %016" PRIx64,
                        file->file.path, checksum, held->checksum);
    }
    TWI_TRY(twi_tensorbin_check_replicas(file, error));
    held->is_checked = true;
    return TW_OK;
}

/* A file's holdings come one after another, so only the last file can be needed again. */
static tw_status add_holdings(const twi_readback *readback, const twi_inverse *inverse,
                              size_t first_input, twi_open_group *open, tw_error *error) {
    for (size_t i = 0; i < inverse->count; i++) {
        const twi_piece_place place = inverse->holdings[i].place;
        if (i == 0 || place.file != inverse->holdings[i - 1].place.file) {
            twi_held_file *held = &readback->files[place.file];
            tw_tensorbin **opened = &open->files[open->file_count];
            TWI_TRY(
                twi_open_in_folder(readback->context, readback->folder, held->name, opened, error));
            open->inputs[first_input + open->file_count++] = (*opened)->input;
            TWI_TRY(check_file(readback, held, *opened, error));
        }
        const tw_tensorbin *file = open->files[open->file_count - 1];
        const twi_source source = {.spec = file->spec,
                                   .input = (uint32_t)(first_input + open->file_count - 1),
                                   .start = file->piece_starts[place.piece]};
        TWI_TRY(twi_assembly_add(&open->assembly, &inverse->holdings[i], &source, error));
    }
    return TW_OK;
}

tw_status twi_group_open(const twi_readback *readback, const twi_held_group *group,
                         twi_tensor *rest, size_t input_count, twi_open_group *open,
                         tw_error *error) {
    const tw_allocator *allocator = twi_allocator(readback->context);
    size_t most_files = 0;
    for (size_t i = 0; i < group->count; i++) {
        most_files += group->held[i].inverse.count;
    }
    *open = (twi_open_group){
        .inputs = twi_alloc(allocator, input_count + most_files, sizeof *open->inputs),
        .files = twi_alloc(allocator, most_files, sizeof(tw_tensorbin *))};
    if (!open->inputs || !open->files) {
        return twi_out_of_memory(error);
    }
    TWI_TRY(twi_assembly_begin(allocator, &group->shape, &open->assembly, error));
    open->assembly.tensor.inputs = open->inputs;
    for (size_t i = 0; i < group->count; i++) {
        TWI_TRY(add_holdings(readback, &group->held[i].inverse, input_count, open, error));
    }
    if (!rest || open->assembly.gap_count == 0) {
        return TW_OK;
    }
    memcpy(open->inputs, rest->inputs, input_count * sizeof *open->inputs);
    return twi_assembly_fill(&open->assembly, rest, error);
}

void twi_group_close(const twi_readback *readback, twi_open_group *open) {
    twi_assembly_free(&open->assembly);
    for (size_t i = 0; i < open->file_count; i++) {
        tw_tensorbin_free(open->files[i]);
    }
    twi_free(twi_allocator(readback->context), open->files);
    twi_free(twi_allocator(readback->context), open->inputs);
    *open = (twi_open_group){0};
}
