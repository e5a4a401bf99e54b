"""The allocation flags, and the recorded files with unusual headers."""

import pytest
import record_headers
import torch
import ttnn

import tilewright as tw
import tilewright.ttnn


def test_the_recorded_files_are_ttnns(golden, tmp_path):
    record_headers.record(tmp_path)
    recorded = {p.name: p.read_bytes() for p in (golden.parent / "headers").glob("*.tensorbin")}
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == recorded


@pytest.mark.parametrize("name", ["per_core", "range_lockstep", "range_lockstep_nd"])
def test_ttnn_finds_the_flag_in_a_copy(golden, tmp_path, name):
    original, copy = golden.parent / "headers" / f"{name}.tensorbin", tmp_path / "x.tensorbin"
    tw.dump_tensor(copy, tw.load_tensor(original))
    assert ttnn.load_tensor(copy).memory_config() == ttnn.load_tensor(original).memory_config()


def test_the_drop_in_sees_a_flag_that_the_file_lacks(golden, tmp_path):
    def config(name):
        return ttnn.load_tensor(golden.parent / "headers" / f"{name}.tensorbin").memory_config()

    def cached(memory):
        values, stem = torch.ones(64, 32, dtype=torch.bfloat16), tmp_path / "w"
        options = {"layout": ttnn.TILE_LAYOUT, "memory_config": memory, "cache_file_name": stem}
        return ttnn.as_tensor(values, ttnn.bfloat16, **options)

    tilewright.ttnn.install()
    try:
        assert cached(config("per_core")).memory_config() == config("per_core")
        cached(config("per_core"))
        with pytest.raises(tw.Error, match="per_core_allocation"):
            cached(config("range_lockstep"))
    finally:
        tilewright.ttnn.uninstall()
