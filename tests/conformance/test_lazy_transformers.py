"""Lazy weights under transformers 4 and 5, each in an environment of its own."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.parametrize("release", ["4.57.6", "5.10.2"])
def test_from_pretrained_stays_lazy(release, tmp_path):
    setup = [HERE.parents[1] / "scripts/setup-transformers", release]
    python = subprocess.run(setup, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
    command = [python, HERE / "lazy_transformers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
