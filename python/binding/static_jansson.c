/* Lets Debian's libjansson.a, which is compiled for executables, link into this shared object.
 *
 * Its one obstacle is a direct reference to libc's stdin, which json_loadf compares with its stream
 * to word an error. We never read JSON from a stream, so the linker points that reference here. */
#include <stdio.h>

FILE *__wrap_stdin;
