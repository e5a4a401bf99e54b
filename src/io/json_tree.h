/* Calling Jansson's parser so that it survives a failed allocation. */
#ifndef TWI_IO_JSON_TREE_H
#define TWI_IO_JSON_TREE_H

#include "io/json_reader.h"

/* Parses any JSON value. No string, number or word in the text is longer than `longest_token`. */
tw_status twi_json_build_tree(const char *text, size_t length, size_t longest_token, json_t **tree,
                              tw_error *error);

#endif
