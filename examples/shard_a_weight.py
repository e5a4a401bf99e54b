"""Packs a weight for DRAM on each of two devices, saves it for TT-NN, and reads it back."""

import numpy as np

import tilewright as ttnn

weight = np.random.default_rng(0).normal(size=(3072, 1024)).astype(np.float32)

banks = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(11, 0))})
shards = ttnn.ShardSpec(banks, [1024, 128], ttnn.ShardOrientation.ROW_MAJOR)
memory = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.DRAM, shards)

tensor = ttnn.from_numpy(
    weight.T,  # Read in place.
    ttnn.bfloat8_b,
    memory_config=memory,
    mesh_mapper=ttnn.ShardTensorToMesh(ttnn.MeshShape(1, 2), dim=-1),
)
ttnn.dump_tensor("w1.tensorbin", tensor)
print(ttnn.explain(tensor))

restored = ttnn.load_tensor("w1.tensorbin").to_numpy()
print(f"The largest error is {np.abs(restored - weight.T).max():.4f}")
