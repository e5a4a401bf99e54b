"""convert with no recipe and no flags writes the files that the real TT-NN does."""

import ml_dtypes
import numpy as np
import pytest
import torch
import ttnn


@pytest.mark.parametrize("dtype", ["bfloat16", "bfloat8_b", "bfloat4_b"])
def test_each_float_of_a_checkpoint(tilewright, write_checkpoint, tmp_path, dtype):
    values = np.random.default_rng(0).standard_normal((70, 200))
    names = ["float16", "float32", "float64"]
    tensors = {name: values.astype(name) for name in names}
    tensors["bfloat16"] = tensors["float32"].astype(ml_dtypes.bfloat16)
    source = write_checkpoint(tmp_path / "m", tensors)
    tilewright("convert", source, "-o", tmp_path, "--dtype", dtype)
    for name, stored in tensors.items():
        given = torch.from_numpy(stored.astype(np.float64)).to(getattr(torch, name))
        theirs = ttnn.from_torch(given, getattr(ttnn, dtype), layout=ttnn.TILE_LAYOUT)
        path = tmp_path / "theirs.tensorbin"
        ttnn.dump_tensor(str(path), theirs, mode=ttnn.DumpTensorMode.LOCAL)
        ours = tmp_path / f"{name}_dtype_{dtype.upper()}_layout_TILE.tensorbin"
        assert ours.read_bytes() == path.read_bytes(), name
