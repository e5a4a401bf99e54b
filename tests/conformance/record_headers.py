"""Makes the files of tests/golden/headers with TT-NN. Usage: record_headers.py FOLDER"""

import sys

import torch
import ttnn


def flagged_tensors():
    values = (torch.arange(64 * 32).reshape(64, 32) % 200).to(torch.uint8)
    grid = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(1, 0))])
    shards = ttnn.ShardSpec(grid, [32, 32], ttnn.ShardOrientation.ROW_MAJOR)
    height = ttnn.TensorMemoryLayout.HEIGHT_SHARDED, ttnn.BufferType.L1, shards
    nd = ttnn.BufferType.L1, ttnn.NdShardSpec([1, 32, 32], grid)
    for name, flag, arguments, source in [
        ("per_core", "per_core", height, values),
        ("range_lockstep", "range_lockstep", height, values),
        ("range_lockstep_nd", "range_lockstep", nd, values.repeat(3, 1).reshape(3, 64, 32)),
    ]:
        memory = ttnn.MemoryConfig(*arguments)
        getattr(memory, f"experimental_set_{flag}_allocation")(True)
        yield name, ttnn.from_torch(source, layout=ttnn.TILE_LAYOUT, memory_config=memory)


def reshaped_tensors():
    def split(shape, dim):
        config = ttnn.MeshMapperConfig([ttnn.PlacementShard(dim)], ttnn.MeshShape([2]))
        mapper = ttnn.create_mesh_mapper(ttnn.MeshShape(1, 2), config)
        values = torch.arange(32, dtype=torch.float32).reshape(shape)
        return ttnn.from_torch(values, mesh_mapper=mapper)

    yield "flattened", ttnn.reshape(split([1, 1, 4, 8], 3), [4, 4])
    yield "unsqueezed", ttnn.unsqueeze_to_4D(split([4, 8], 1))


def joined_tensors():
    values = torch.arange(72, dtype=torch.bfloat16).reshape(2, 4, 1, 3, 3)
    first, second = (ttnn.from_torch(piece) for piece in values)
    yield "one_offset", ttnn.from_host_shards([first, first], ttnn.MeshShape(1, 2))
    yield "two_pieces", ttnn.from_host_shards([first, second], ttnn.MeshShape(1, 2))


def record(folder):
    for name, tensor in [*flagged_tensors(), *reshaped_tensors(), *joined_tensors()]:
        ttnn.dump_tensor(f"{folder}/{name}.tensorbin", tensor)


if __name__ == "__main__":
    record(sys.argv[1])
