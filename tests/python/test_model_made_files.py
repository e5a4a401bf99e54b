"""Files and caches that TT-NN made."""

import numpy as np
import pytest

import tilewright as tw


@pytest.mark.parametrize("name", ["per_core", "range_lockstep"])
def test_an_allocation_flag_is_kept_and_compared(golden, tmp_path, name):
    original = golden.parent / "headers" / f"{name}.tensorbin"
    copy, tensor = tmp_path / "w_dtype_UINT8_layout_TILE.tensorbin", tw.load_tensor(original)
    tw.dump_tensor(copy, tensor)
    assert copy.read_bytes() == original.read_bytes()
    flagged = tensor.memory_config()
    plain = tw.MemoryConfig(flagged.memory_layout, flagged.buffer_type, flagged.shard_spec)
    options = {"layout": "tile", "cache_file_name": tmp_path / "w"}
    tw.as_tensor(np.zeros((64, 32), np.uint8), "uint8", memory_config=flagged, **options)
    with pytest.raises(tw.Error, match=f"{name}_allocation=True"):
        tw.as_tensor(np.zeros((64, 32), np.uint8), "uint8", memory_config=plain, **options)


def test_a_file_that_is_not_understood(golden, tmp_path):
    stem = tmp_path / "w"
    path = tmp_path / "w_dtype_FLOAT32_layout_ROW_MAJOR.tensorbin"
    path.write_bytes((golden.parent / "headers" / "flattened.tensorbin").read_bytes())
    with pytest.warns(UserWarning, match="not fully understood"), pytest.raises(tw.Error):
        tw.as_tensor(np.zeros((4, 4), np.float32), "float32", cache_file_name=stem)


def test_verify_takes_the_arguments_of_convert(write_checkpoint, tmp_path):
    values = np.arange(4096, dtype=np.float32).reshape(64, 64)
    source, cache = write_checkpoint(tmp_path / "m", {"w": values}), tmp_path / "cache"
    tw.as_tensor(values, "bfloat8_b", layout="tile", cache_file_name=cache / "w")
    assert not tw.verify(cache, source)
    assert tw.verify(cache, source, dtype="bfloat8_b")["compared"] == 1
    assert tw.verify(cache, source, dtype="bfloat4_b")["problems"][0]["state"] == "missing"
    with pytest.raises(tw.Error, match="needs a checkpoint"):
        tw.verify(cache, dtype="bfloat8_b")
