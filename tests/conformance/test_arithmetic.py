"""A recipe's arithmetic against PyTorch's, on every 16-bit value."""

import json

import ml_dtypes
import numpy as np
import pytest
import torch
import ttnn

OPERATIONS = {"add": torch.add, "multiply": torch.mul, "divide": torch.div}
CONSTANTS = [1, 0.1, -3.3, 257, 128**-0.5]


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32"])
def test_constants_round_as_in_pytorch(tilewright, write_checkpoint, tmp_path, dtype):
    bits = np.arange(1 << 16, dtype=np.uint16).reshape(256, 256)
    values = bits.view(np.float16 if dtype == "float16" else ml_dtypes.bfloat16)
    tensor = torch.from_numpy(values.astype(np.float32)).to(getattr(torch, dtype))
    source = write_checkpoint(tmp_path / "m", {"x": values.astype(dtype)})
    cases = [(name, constant) for name in OPERATIONS for constant in CONSTANTS]
    rules = [
        {"tensor": "x", "name": f"{i}", "steps": [{name: constant}], "dtype": "float32"}
        for i, (name, constant) in enumerate(cases)
    ]
    recipe = tmp_path / "recipe.json"
    recipe.write_text(json.dumps({"tilewright_recipe": 1, "rules": rules}))
    tilewright("convert", source, "-o", tmp_path, "--recipe", recipe)
    for i, (name, constant) in enumerate(cases):
        path = tmp_path / f"{i}_dtype_FLOAT32_layout_TILE.tensorbin"
        expected = OPERATIONS[name](tensor, constant).float()
        found = ttnn.to_torch(ttnn.load_tensor(path))
        torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)
