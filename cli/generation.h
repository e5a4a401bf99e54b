/* The option that names a generation of tt-mlir's syntax. */
#ifndef CLI_GENERATION_H
#define CLI_GENERATION_H

#include "cli.h"
#include "tilewright/mlir.h"

/* From --generation, as 5 or g5. Gives 0 if the option was not given. */
static inline int cli_generation(const cli_call *call, uint32_t *generation) {
    const char *value = cli_value(call, "generation");
    const char *digit = value ? value + (*value == 'g' || *value == 'G') : NULL;
    *generation = digit ? (uint32_t)(*digit - '0') : 0;
    if (digit && (*generation < 1 || *generation > TW_MLIR_CURRENT_GENERATION || digit[1])) {
        return cli_usage(call, "--generation takes g1 to g%d, not \"%s\"",
                         TW_MLIR_CURRENT_GENERATION, value);
    }
    return CLI_OK;
}

#endif
