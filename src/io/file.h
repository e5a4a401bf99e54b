/* Reading files and folders. Every error names its file. */
#ifndef TWI_IO_FILE_H
#define TWI_IO_FILE_H

#include "base/error.h"
#include "base/memory.h"
#include "base/stream.h"

#include <errno.h>
#include <sys/stat.h>

typedef struct twi_file {
    const char *path; /* Borrowed. NULL: not open, so a zeroed file may be closed. */
    int descriptor;
    uint64_t bytes;
    bool is_remote; /* Known only for a large file. */
    /* Nothing will read the same bytes again, so long reads need not stay in the page cache. Each
     * new page there costs more than the read, most of all in a virtual machine. */
    bool is_read_once;
    struct stat opened; /* As it was then. */
} twi_file;

/* Opens a regular file, or a link to one. Never blocks on a pipe. */
tw_status twi_file_open(const char *path, twi_file *file, tw_error *error);
void twi_file_close(twi_file *file);
/* A twi_read whose `user` is a twi_file. */
tw_status twi_file_read(void *user, uint64_t offset, void *data, size_t bytes, tw_error *error);
/* Fails if the file was written to since it was opened. Call it before trusting what was read. */
tw_status twi_file_check_unchanged(const twi_file *file, tw_error *error);

static inline bool twi_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether `path` leads to this very file. */
bool twi_file_is_at(const twi_file *file, const char *path);

/* The input borrows the file. */
twi_input twi_file_input(const twi_file *file);

/* The whole of a file of at most `limit` bytes, with a NUL after it. */
tw_status twi_load_file(const tw_allocator *allocator, const char *path, uint64_t limit,
                        char **data, size_t *length, tw_error *error);

/* "cannot `action` `path`: reason", from errno. TW_ERROR_NOT_FOUND or TW_ERROR_IO. */
void twi_set_system_error(tw_error *error, int number, const char *action, const char *path);

static inline tw_status twi_system_error(tw_error *error, int number, const char *action,
                                         const char *path) {
    twi_set_system_error(error, number, action, path);
    return number == ENOENT ? TW_ERROR_NOT_FOUND : TW_ERROR_IO;
}

/* Little-endian integers of up to 8 bytes, at any alignment. */
static inline uint64_t twi_load_le(const uint8_t *data, size_t bytes) {
    uint64_t value = 0;
    while (bytes-- > 0) {
        value = value << 8 | data[bytes];
    }
    return value;
}

static inline void twi_store_le(uint8_t *data, uint64_t value, size_t bytes) {
    for (size_t i = 0; i < bytes; i++, value >>= 8) {
        data[i] = (uint8_t)value;
    }
}

#endif
