"""Files are read once and in long calls, however a mesh splits them. Calls are counted."""

import subprocess
from collections import Counter
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from caches import write_recipe

ROWS, COLUMNS = 512, 4096
TURN = [{"transpose": [0, 1]}]


pytestmark = pytest.mark.skipif(
    not Path("/proc/self/io").exists(), reason="the kernel counts no reads"
)


def counts_of(command):
    """A shell's counts include those of its children."""
    script = '"$@" && cat /proc/$$/io'
    printed = subprocess.check_output(["bash", "-c", script, "bash", *command], text=True)
    lines = (line.split(": ") for line in printed.splitlines())
    return Counter({name: int(count) for name, count in lines})


def work_of(command):
    """The counts, less those of starting and planning."""
    fixed = counts_of(["bash", "-c", '"$@" >/dev/null', "bash", *command, "--dry-run"])
    return counts_of(command) - fixed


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
    work = work_of(command)
    assert work["rchar"] < 1.2 * tensors["m.weight"].nbytes
    assert work["syscr"] < work["rchar"] / 16384


@pytest.mark.parametrize("mesh", ["1x1", "1x8"])
@pytest.mark.parametrize("gate", [False, True], ids=["down", "gate"])
def test_stacked_mxfp4_experts(tilewright, write_checkpoint, tmp_path, mesh, gate):
    """gpt-oss splits `down` along its stored rows, and takes every other one for the gate."""
    blocks = np.ones((4, 5760 if gate else 2880, 90, 16), np.uint8)
    scales = np.full(blocks.shape[:-1], 127, np.uint8)
    source = write_checkpoint(tmp_path / "m", {"x_blocks": blocks, "x_scales": scales})
    steps = [{"slice": {"dim": -1, "groups": 2880, "begin": 0, "end": 1}}] if gate else []
    mapper = {"dims": [None, -1 if gate else -2]}
    rule = {"tensor": "x", "steps": steps, "dtype": "bfloat4_b", "mapper": mapper}
    flags = "--recipe", write_recipe(tmp_path, rule), "--mesh", mesh, "--quiet"
    work = work_of(tilewright.line("convert", source, "-o", tmp_path / "cache", *flags))
    assert work["rchar"] < 1.2 * (blocks.nbytes + scales.nbytes)
    assert work["syscr"] < work["rchar"] / 32768
    assert work["syscw"] < work["wchar"] / 131072


def test_arithmetic_on_a_large_weight(tilewright, write_checkpoint, tmp_path):
    values = np.ones((ROWS, COLUMNS), ml_dtypes.bfloat16)
    source = write_checkpoint(tmp_path / "m", {"m.weight": values})
    rule = {"tensor": "m.weight", "steps": [{"multiply": 8}], "dtype": "bfloat8_b"}
    flags = "--recipe", write_recipe(tmp_path, rule), "--quiet"
    work = work_of(tilewright.line("convert", source, "-o", tmp_path / "cache", *flags))
    assert work["rchar"] < 1.2 * values.nbytes
    assert work["syscr"] < values.nbytes / 32768


def assert_exports_in_bulk(tilewright, source, folder, *flags, passes=1):
    work = work_of(tilewright.line("export", source, "-o", folder, "--quiet", *flags))
    stored, made = (sum(f.stat().st_size for f in path.rglob("*")) for path in (source, folder))
    assert work["rchar"] < (passes + 0.2) * stored
    assert work["syscr"] < work["rchar"] / 16384
    assert work["wchar"] < 1.1 * made
    assert work["syscw"] < work["wchar"] / 32768


@pytest.mark.parametrize("steps", [[], TURN], ids=["as stored", "transposed"])
@pytest.mark.parametrize("dims", [[None, None], [None, 0], [None, 1], [0, 1], [1, 0]], ids=str)
def test_export_from_a_cache(tilewright, write_checkpoint, tmp_path, steps, dims):
    values = np.random.default_rng(0).integers(-128, 128, (4 * ROWS, COLUMNS), dtype=np.int8)
    source = write_checkpoint(tmp_path / "m", {"m.weight": values.astype(ml_dtypes.bfloat16)})
    rule = {"tensor": "m.weight", "steps": steps, "dtype": "bfloat8_b", "mapper": {"dims": dims}}
    flags = "--recipe", write_recipe(tmp_path, rule), "--mesh", "4x8"
    tilewright("convert", source, "-o", tmp_path / "cache", *flags)
    # A cache is read once more for its checksums.
    assert_exports_in_bulk(
        tilewright, tmp_path / "cache", tmp_path / "out", "--against", source, passes=2
    )


def test_export_of_stacked_mxfp4_experts(tilewright, write_checkpoint, tmp_path):
    """As in gpt-oss, the decoded matrices are the transposes of the stored ones."""
    rng = np.random.default_rng(0)
    blocks = rng.integers(0, 256, (3, 2880, 90, 16), dtype=np.uint8)
    scales = rng.integers(120, 130, blocks.shape[:-1], dtype=np.uint8)
    source = write_checkpoint(tmp_path / "m", {"x_blocks": blocks, "x_scales": scales})
    assert_exports_in_bulk(tilewright, source, tmp_path / "out")


@pytest.mark.parametrize("dim", [0, 1], ids=["rows", "columns"])
def test_every_other_row_or_column(tilewright, write_checkpoint, tmp_path, dim):
    values = np.ones((COLUMNS, 1024) if dim == 0 else (ROWS, COLUMNS), ml_dtypes.bfloat16)
    source = write_checkpoint(tmp_path / "m", {"m.weight": values})
    steps = [{"slice": {"dim": dim, "groups": COLUMNS // 2, "begin": 1, "end": 2}}]
    rule = {"tensor": "m.weight", "steps": steps, "dtype": "bfloat8_b", "mapper": {"dim": dim}}
    flags = "--recipe", write_recipe(tmp_path, rule), "--mesh", "1x8", "--quiet"
    command = tilewright.line("convert", source, "-o", tmp_path / "cache", *flags)
    work = work_of(command)
    assert work["rchar"] < 1.2 * values.nbytes
    assert work["syscr"] < values.nbytes / 32768
