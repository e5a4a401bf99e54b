/* One empty folder for a test program's files, removed with them at exit. Failures abort. */
#ifndef TESTS_SUPPORT_SCRATCH_H
#define TESTS_SUPPORT_SCRATCH_H

#include <stddef.h>

typedef struct scratch_name {
    char text[512];
} scratch_name;

/* The path of a file in the folder; "" gives the folder's own. */
scratch_name scratch_path(const char *name);
scratch_name scratch_write(const char *name, const void *data, size_t bytes);
/* Empties the folder, and says how many files were in it and below it, hidden ones too. */
size_t scratch_clear(void);

#endif
