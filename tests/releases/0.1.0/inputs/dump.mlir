#a = #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <block_sharded>>
module {
  func.func @main(%arg0: tensor<64x64xbf16, #a>) -> tensor<64x128xbf16, #a> {
    %0 = "ttnn.pad"(%arg0) : (tensor<64x64xbf16, #a>) -> tensor<64x128xbf16, #a>
    return %0 : tensor<64x128xbf16, #a>
  }
}
