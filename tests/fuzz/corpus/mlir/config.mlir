#s = #ttnn.shard_spec<<[#ttnn.core_range<(0,0), (1,0)>]>, <32x128>, <row_major>, <logical>, <32x128>>
#o = #ttnn.memory_config<<none>, <dram>, <<4x3>>>
#ttnn.memory_config<<l1>, <height_sharded>, #s, ndShardSpec = <<>, <1x32>, <col_major>, <grid_2d>>>
