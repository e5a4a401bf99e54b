"""Tests against the real TT-NN. scripts/conformance runs them under TT-NN's own Python."""

import importlib.util
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent

# TT-NN reads these when it is imported.
os.environ.setdefault("TT_METAL_MOCK_CLUSTER_DESC_PATH", str(HERE / "mock_cluster.yaml"))
os.environ.setdefault("LOGURU_LEVEL", "ERROR")
os.environ.setdefault("TT_LOGGER_LEVEL", "error")


class SkippedModule(pytest.Module):
    def collect(self):
        pytest.skip("needs TT-NN: run `make conformance`")


def pytest_pycollect_makemodule(module_path, parent):
    if importlib.util.find_spec("ttnn") is None:
        return SkippedModule.from_parent(parent, path=module_path)
    return None


def path_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set: run `make conformance`")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_model():
    """The folder of HuggingFaceTB/SmolLM2-135M-Instruct."""
    return path_from("TILEWRIGHT_MODEL")


@pytest.fixture(scope="session")
def old_ttnn(tmp_path_factory):
    """A function that runs Python source under TT-NN 0.59, and returns what it printed."""
    prefix = path_from("TILEWRIGHT_TTNN_0_59")
    folder = tmp_path_factory.mktemp("ttnn-0.59")
    shim = folder / "cardless.so"
    link = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltt_metal"]
    subprocess.run(["cc", "-shared", "-fPIC", HERE / "cardless.c", "-o", shim, *link], check=True)
    home = next(prefix.glob("lib/python3.*/site-packages/ttnn"))
    environment = os.environ | {"TT_METAL_HOME": str(home), "LD_PRELOAD": str(shim)}
    del environment["TT_METAL_MOCK_CLUSTER_DESC_PATH"]

    def run(source, *arguments):
        command = [prefix / "bin/python", "-c", source, *map(str, arguments)]
        done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def host_bytes():
    """A function that gives a TT-NN tensor's buffer, padding included, at one mesh coordinate."""
    import ttnn

    def read(tensor, coordinate=(0, 0)):
        shard = tensor.host_buffer().get_shard(ttnn.MeshCoordinate(*coordinate))
        return np.from_dlpack(shard).tobytes()

    return read
