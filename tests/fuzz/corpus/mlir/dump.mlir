[INFO] it's a log line {
#l1 = #ttnn.buffer_type<l1>
#system_desc = #ttcore.system_desc<[{arch = <blackhole>, grid = 10x11, l1_size = 1572864, l1_unreserved_base = 1024}]>
#a = #ttnn.ttnn_layout<(d0, d1, d2) -> (d0 * 64 + d1, d2), <2x2>, memref<2x2x!ttcore.tile<32x32, bf16>, #l1>, <block_sharded>, core_ranges = <[#ttnn.core_range<(0,0), (1,1)>]>>
!t = tensor<2x50x100xbf16, #a>
module @m attributes {a = []} {
  ttcore.device @d = <workerGrid = #ttcore.grid<10x11>>
  func.func private @f(%arg0: !t {n = "x"}) -> !t attributes {b} {
    %0 = "ttnn.empty"() <{memory_config = #ttnn.memory_config<#l1, <interleaved>>}> : () -> !t
    %1:2, %2 = call @g(%arg0, %0) : (!t, !t) -> (!t, tensor<4xf32, #other.encoding<[1]>>, tensor<9x9x9xbf16, #a>)
    "ttnn.deallocate"(%1#0) : (!t) -> ()
    return %2 : !t
  }
}
// -----
"func.func"() <{sym_name = "g"}> ({
^bb0(%a: tensor<?xf32>):
}) : () -> ()
