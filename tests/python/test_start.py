"""TILEWRIGHT_DROP_IN as Python starts. The real TT-NN meets it in tests/conformance."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilewright

PACKAGES = Path(tilewright.__file__).parent.parent

FAKE_TTNN = """
from types import SimpleNamespace
_ttnn = SimpleNamespace(tensor=SimpleNamespace(load_tensor_flatbuffer=print))
def from_torch(tensor): return tensor
own = from_torch
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "ttnn.py").write_text(FAKE_TTNN)
    (tmp_path / "safetensors.py").write_text("class safe_open: pass\nown = safe_open")
    (tmp_path / "lazy_weight.py").write_text(
        "import ttnn\nclass LazyWeight:\n  def get_device_weight(self): pass\n"
        "own = LazyWeight.get_device_weight"
    )

    def run(mode, script):
        start = f"import site, sys; before = set(sys.modules); site.addsitedir({str(PACKAGES)!r})\n"
        done = subprocess.run(
            [sys.executable, "-c", start + script],
            env=os.environ | {"TILEWRIGHT_DROP_IN": mode},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize("mode", ["", "1", "lazy"])
def test_nothing_is_imported_until_ttnn_is(run, mode):
    done = run(mode, "print(*sorted(n for n in set(sys.modules) - before if 'encodings' not in n))")
    assert done.stdout.split() == ["_tilewright_start", "_tilewright_start.imports"] * bool(mode)
    assert done.stderr == ""


@pytest.mark.parametrize("mode", ["", "0", "1", "lazy", "yes"])
def test_what_each_mode_replaces(run, mode):
    script = """
import lazy_weight, safetensors, ttnn
replaced = ttnn.from_torch, lazy_weight.LazyWeight.get_device_weight, safetensors.safe_open
own = ttnn.own, lazy_weight.own, safetensors.own
print(*(int(new is not old) for new, old in zip(replaced, own)))
"""
    done = run(mode, script)
    assert done.stdout.strip() == {"1": "1 1 0", "lazy": "1 1 1"}.get(mode, "0 0 0")
    assert ("tilewright: 0 written" in done.stderr) == (mode in ("1", "lazy"))
    assert ("is 0, 1 or lazy, not 'yes'" in done.stderr) == (mode == "yes")


def test_safetensors_alone_brings_no_summary_and_no_pytorch(run):
    script = "from safetensors import own, safe_open; assert own is not safe_open"
    assert run("lazy", f"{script}; assert 'torch' not in sys.modules").stderr == ""


def test_a_bad_policy_names_its_variable(run, monkeypatch):
    monkeypatch.setenv("TILEWRIGHT_ON_MISMATCH", "ignore")
    message = run("1", "try: import ttnn\nexcept ValueError as error: print(error)").stdout
    assert message.startswith("TILEWRIGHT_ON_MISMATCH is one of")
    assert message.endswith("not 'ignore'\n")


def test_a_new_summary_starts_the_count_again(run):
    script = """
import ttnn
from tilewright.ttnn import Summary, install
with install() as drop_in:
    ttnn.from_torch([1])
    first, drop_in.summary = drop_in.summary, Summary()
    ttnn.from_torch([2]), ttnn.from_torch([3])
print(len(first.passed_on), len(drop_in.summary.passed_on))
"""
    done = run("", script)
    assert done.stdout == "1 2\n"
    assert "2 left to TT-NN" in done.stderr
