tensor<2x32x32xbf16, #ttnn.ttnn_nd_layout<<1x2>, memref<1x1x1x!ttcore.tile<32x32, bf16>, <l1>>, <block_sharded>, <row_major>, <round_robin_1d>>>
