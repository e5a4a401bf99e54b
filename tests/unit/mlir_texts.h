/* Pieces of MLIR text, and assertions, for the tests of one type. */
#ifndef TESTS_UNIT_MLIR_TEXTS_H
#define TESTS_UNIT_MLIR_TEXTS_H

#include "support/testing.h"
#include "tilewright/mlir.h"

#include <stdio.h>
#include <string.h>

#define LAYOUT "#ttnn.ttnn_layout<"
#define PLAIN LAYOUT "(d0, d1) -> (d0, d1), "
#define TILE "!ttcore.tile<32x32, bf16>"
#define L1 "#ttnn.buffer_type<l1>"
#define DRAM "#ttnn.buffer_type<dram>"
#define HOST "#ttnn.buffer_type<system_memory>"
#define RANGE(corners) "#ttnn.core_range<" corners ">"
#define CORES(corners) "<[" RANGE(corners) "]>"
#define CONFIG "#ttnn.memory_config<"
#define SHARD_SPEC "#ttnn.shard_spec<" CORES("(0,0), (1,0)") ", <32x128>, <col_major>"
#define ND_SHARD CORES("(0,0), (1,1)") ", <1x32x32>, <row_major>, <grid_2d>>"
#define SQUARE(rest) "tensor<64x64xbf16, " PLAIN rest ">>"
#define BLOCKS(grid, rest) SQUARE(grid ", memref<1x1x" TILE ", " L1 ">, <block_sharded>" rest)

#define STRIP(grid, rest)                                                                          \
    "tensor<384x32xbf16, " PLAIN grid ", memref<1x1x" TILE ", " L1 ">, <height_sharded>" rest ">>"
#define BATCH "tensor<2x50x100xbf16, " LAYOUT "(d0, d1, d2) -> (d0 * 64 + d1, d2), "
#define BATCH_IN_BLOCKS                                                                            \
    BATCH "<2x2>, memref<2x2x" TILE ", " L1                                                        \
          ">, <block_sharded>, core_ranges = " CORES("(0,0), (1,1)") ">>"

static inline tw_mlir_type *parse(const char *text) {
    tw_mlir_type *type;
    assert_ok(tw_mlir_parse(NULL, text, strlen(text), &type, &error));
    return type;
}

static inline void assert_shape(tw_shape actual, tw_shape expected) {
    assert_int_equal(actual.rank, expected.rank);
    for (uint32_t i = 0; i < actual.rank; i++) {
        assert_int_equal(actual.dims[i], expected.dims[i]);
    }
}

static inline void assert_contains(const char *text, const char *part) {
    if (!strstr(text, part)) {
        fail_msg("\"%s\" lacks \"%s\"", text, part);
    }
}

#endif
