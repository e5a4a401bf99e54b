"""The golden corpus came from TT-NN 0.59. The current release must still agree with it."""

import json
from pathlib import Path

import pytest
import torch
import ttnn
from safetensors.torch import load_file

GOLDEN = Path(__file__).parents[1] / "golden/layout"
INPUTS, PACKED, DECODED = (
    load_file(GOLDEN / f"{name}.safetensors") for name in ("inputs", "packed", "decoded")
)
ALL_CASES = [json.loads(line) for line in (GOLDEN / "cases.jsonl").read_text().splitlines()]

# The current release has no logical shard mode.
CASES = {c["id"]: c for c in ALL_CASES if not c["memory"] or c["memory"]["mode"] == "physical"}

# Where the releases differ; docs/compatibility.md says which one Tilewright follows.
CONTRADICTED = {
    # A float64 source of a block float is now rounded to bfloat16 first.
    "cast-130",
    # So is any source of a sharded block float.
    "physical-height-185",
    "physical-width-209",
    "physical-block-215",
    # The pad value is now cast to an integer source's own type first.
    "cast-132",
    "cast-133",
    "cast-145",
}


def memory_config(memory):
    if memory is None:
        return None
    grid = [
        ttnn.CoreRange(ttnn.CoreCoord(*ends[:2]), ttnn.CoreCoord(*ends[2:]))
        for ends in memory["grid"]
    ]
    orientation = getattr(ttnn.ShardOrientation, memory["orientation"].upper())
    return ttnn.MemoryConfig(
        getattr(ttnn.TensorMemoryLayout, f"{memory['layout'].upper()}_SHARDED"),
        getattr(ttnn.BufferType, memory["buffer"].upper()),
        ttnn.ShardSpec(ttnn.CoreRangeSet(grid), memory["shard_shape"], orientation),
    )


def assert_golden(case, values, host_bytes, memory):
    tensor = ttnn.from_torch(
        values,
        dtype=getattr(ttnn.DataType, case["dtype"].upper()),
        layout=getattr(ttnn.Layout, case["layout"].upper()),
        tile=ttnn.Tile(case["tile"], case["transpose_tile"]) if case["layout"] == "tile" else None,
        pad_value=float(case["pad_value"]),
        memory_config=memory_config(memory),
    )
    assert list(tensor.padded_shape) == case["expect"]["padded_shape"]
    assert host_bytes(tensor) == PACKED[case["id"]].numpy().tobytes()
    if case["id"] in DECODED:
        decoded = tensor.to_torch().view(torch.int32)
        assert torch.equal(decoded, DECODED[case["id"]].view(torch.int32))


@pytest.mark.parametrize("name", sorted(CASES.keys() - CONTRADICTED))
def test_current_release_gives_the_golden_bytes(name, host_bytes):
    assert_golden(CASES[name], INPUTS[name], host_bytes, CASES[name]["memory"])


@pytest.mark.parametrize("name", sorted(CONTRADICTED))
def test_each_contradiction_vanishes_with_an_interleaved_float32_source(name, host_bytes):
    with pytest.raises(AssertionError):
        assert_golden(CASES[name], INPUTS[name], host_bytes, CASES[name]["memory"])
    assert_golden(CASES[name], INPUTS[name].float(), host_bytes, None)
