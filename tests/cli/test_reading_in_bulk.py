"""A checkpoint is read once, and in long reads, however a mesh splits it. Calls are counted."""

import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from caches import write_recipe

ROWS, COLUMNS = 512, 4096
TURN = [{"transpose": [0, 1]}]


def reads_of(command):
    """The calls and the bytes. A shell's counts include those of its children."""
    script = '"$@" && cat /proc/$$/io'
    printed = subprocess.check_output(["bash", "-c", script, "bash", *command], text=True)
    counts = dict(line.split(": ") for line in printed.splitlines())
    return int(counts["syscr"]), int(counts["rchar"])


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="the kernel counts no reads")
@pytest.mark.parametrize("quantised", [False, True], ids=["bfloat16", "int8"])
@pytest.mark.parametrize("steps", [[], TURN], ids=["as stored", "transposed"])
@pytest.mark.parametrize("dims", [[None, 0], [None, 1], [0, 1], [1, 0]], ids=str)
def test_any_split(tilewright, write_checkpoint, tmp_path, quantised, steps, dims):
    values = np.random.default_rng(0).integers(-128, 128, (ROWS, COLUMNS), dtype=np.int8)
    tensors = {"m.weight": values.astype(ml_dtypes.bfloat16)}
    if quantised:
        tensors = {"m.weight": values, "m.weight_scale": np.ones((ROWS, 1), np.float32)}
    source = write_checkpoint(tmp_path / "m", tensors)
    rule = {"tensor": "m.weight", "steps": steps, "dtype": "bfloat8_b", "mapper": {"dims": dims}}
    flags = "--recipe", write_recipe(tmp_path, rule), "--mesh", "4x8", "--quiet"
    command = tilewright.line("convert", source, "-o", tmp_path / "cache", *flags)
    fixed_calls, fixed_bytes = reads_of([*command, "--dry-run"])
    calls, read = reads_of(command)
    assert read - fixed_bytes < 1.2 * tensors["m.weight"].nbytes
    assert calls - fixed_calls < (read - fixed_bytes) / 16384
