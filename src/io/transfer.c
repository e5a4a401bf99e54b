#include "io/transfer.h"

#include "base/error.h"

static tw_status write_bytes(void *user, uint64_t offset, const void *data, size_t bytes,
                             tw_error *error) {
    return twi_new_file_write(&((twi_transfer *)user)->file, offset, data, bytes, error);
}

static bool report(void *user, uint64_t done) {
    const twi_transfer *transfer = user;
    const tw_progress *progress = transfer->progress;
    return !progress || !progress->report ||
           progress->report(progress->user, done, transfer->total);
}

tw_status twi_transfer_begin(twi_transfer *transfer, const char *path, uint64_t file_bytes,
                             tw_error *error) {
    if (transfer->source && twi_file_is_at(transfer->source, path)) {
        return twi_invalid(error, "%s is the input too; choose another name for the output", path);
    }
    transfer->output = (twi_output){.write = write_bytes, .progress = report, .user = transfer};
    TWI_TRY(twi_follow_link(path, transfer->target, error));
    TWI_TRY(twi_new_file_create(transfer->target, file_bytes, &transfer->file, error));
    transfer->file.no_sync = transfer->no_sync;
    return TW_OK;
}

tw_status twi_transfer_report(twi_transfer *transfer, uint64_t done, tw_error *error) {
    if (!report(transfer, done)) {
        return twi_fail(error, TW_ERROR_CANCELLED, "cancelled");
    }
    return TW_OK;
}

tw_status twi_transfer_end(twi_transfer *transfer, tw_status status, tw_error *error) {
    if (status == TW_OK) {
        status = twi_transfer_report(transfer, transfer->total, error);
    }
    if (status == TW_OK && transfer->source) {
        status = twi_file_check_unchanged(transfer->source, error);
    }
    if (status == TW_OK) {
        return twi_new_file_commit(&transfer->file, true, error);
    }
    if (status == TW_ERROR_CANCELLED) {
        twi_error_set(error, status, "cancelled; %s was not written", transfer->target);
    }
    twi_new_file_discard(&transfer->file);
    return status;
}
