"""Configs as the real TT-NN prints them, and as its to_json() writes them."""

import itertools
import json

import pytest
import torch
import ttnn
from test_golden import memory_config

CASES = [
    ([384, 96], "height", [64, 96], [[0, 0, 3, 0], [1, 2, 2, 2]]),
    ([64, 384], "width", [64, 96], [[2, 0, 5, 0]]),
    ([128, 192], "block", [64, 96], [[1, 3, 2, 4]]),
]


def read(tilewright, text, shape, like):
    memory = tilewright.json("explain", text, "--shape", shape)["spec"]["memory"]
    return {key: memory[key] for key in like}


@pytest.mark.parametrize("orientation", ["row_major", "col_major"])
@pytest.mark.parametrize(("shape", "layout", "shard", "grid"), CASES)
def test_a_2d_config_in_each_form(tilewright, shape, layout, shard, grid, orientation):
    memory = {"layout": layout, "buffer": "l1", "shard_shape": shard, "grid": grid}
    memory["orientation"] = orientation
    config = memory_config(memory)
    for text in (
        repr(config),
        config.to_json(),
        repr(config.shard_spec),
        config.shard_spec.to_json(),
    ):
        assert read(tilewright, text, shape, memory) == memory, text


@pytest.mark.parametrize("buffer", ["L1", "L1_SMALL", "TRACE"])
def test_the_numbers_of_the_buffers(tilewright, buffer):
    config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.INTERLEAVED, ttnn.BufferType[buffer])
    assert read(tilewright, config.to_json(), [32], ["buffer"]) == {"buffer": buffer.lower()}


def test_an_nd_config_used_again(tilewright):
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(3, 0))])
    shards = ttnn.NdShardSpec(ttnn.Shape([1, 64, 64]), cores)
    memory = {"layout": "nd", "shard_shape": [1, 64, 64], "grid": [[0, 0, 3, 0]]}
    assert read(tilewright, repr(shards), [2, 64, 64], memory) == memory
    assert "to_json() wrote" in tilewright.refuses("explain", shards.to_json(), "--shape", "64x64")

    def pack(shape, config):
        values = torch.zeros(shape)
        return ttnn.from_torch(values, ttnn.bfloat16, layout=ttnn.TILE_LAYOUT, memory_config=config)

    fresh = ttnn.MemoryConfig(ttnn.BufferType.L1, shards)
    used = [pack(shape, fresh).spec.memory_config for shape in ([1, 256, 64], [1, 64, 256])]
    verdicts = set()
    for config, *shape in itertools.product([fresh, *used], [1, 3], [32, 64, 256], [32, 64, 320]):
        try:
            pack(shape, config)
            status = 0
        except RuntimeError:
            status = 1
        verdicts.add(status)
        tilewright("explain", repr(config), "--shape", shape, status=status)
    assert verdicts == {0, 1}


def test_a_shard_spec_of_0_59(tilewright, old_ttnn):
    printed = old_ttnn("""
import json, ttnn
cores = ttnn.CoreRangeSet({ttnn.CoreRange(ttnn.CoreCoord(1, 0), ttnn.CoreCoord(2, 3))})
shards = ttnn.ShardSpec(cores, [64, 96], ttnn.ShardOrientation.COL_MAJOR)
config = ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.L1, shards)
print("TEXTS", json.dumps([repr(shards), repr(config), config.to_json()]))
""")
    memory = {"layout": "width", "grid": [[1, 0, 2, 3]], "orientation": "col_major"}
    for text in json.loads(printed.partition("TEXTS")[2].splitlines()[0]):
        assert read(tilewright, text, [64, 768], memory) == memory, text
