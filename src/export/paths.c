/* The files of an export, by their names in its folder. */
#include "cache/paths.h"
#include "export/export.h"

#include <unistd.h>

tw_status twi_export_path(const twi_export_run *run, const char *name, char path[TWI_PATH_BYTES],
                          tw_error *error) {
    return twi_path_in_folder(path, run->folder, name)
               ? TW_OK
               : twi_system_error(error, ENAMETOOLONG, "write in", run->folder);
}

tw_status twi_export_remove(const twi_export_run *run, const char *name, tw_error *error) {
    char path[TWI_PATH_BYTES];
    TWI_TRY(twi_export_path(run, name, path, error));
    return unlink(path) == 0 || errno == ENOENT ? TW_OK
                                                : twi_system_error(error, errno, "remove", path);
}
