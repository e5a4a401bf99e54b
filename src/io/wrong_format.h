/* Files that people pass by mistake, or that are not what their names say. */
#ifndef TWI_IO_WRONG_FORMAT_H
#define TWI_IO_WRONG_FORMAT_H

#include "io/file.h"

/* Call after a reader has refused a file. If its first bytes are those of a Git LFS pointer, a
 * pickle, a web page and the like, replaces the error's message with what it is and what to do. */
void twi_name_wrong_format(const void *start, size_t length, tw_error *error);

/* Ends an attempt to read a file, and returns its status. If the file's content was at fault, names
 * any impostor, and puts the path in front of the message. */
tw_status twi_blame_file(const twi_file *file, tw_status status, tw_error *error);

#endif
