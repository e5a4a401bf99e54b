"""Tests against transformers, compressed-tensors and ModelOpt, on a CPU.

`scripts/conformance tests/quantisers` runs them under a Python that has those libraries.
"""

import importlib.util
import os

import pytest

os.environ["HF_HUB_OFFLINE"] = "1"
# Compiling the libraries' few decorated functions would take longer than all of these tests.
os.environ["TORCHDYNAMO_DISABLE"] = "1"


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip("needs the quantisation libraries: run `make conformance`")


def pytest_pycollect_makemodule(module_path, parent):
    if importlib.util.find_spec("compressed_tensors") is None:
        return SkippedModule.from_parent(parent, path=module_path)
    return None
