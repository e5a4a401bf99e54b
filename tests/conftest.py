"""Fixtures for every pytest suite: the command, checkpoints, and expected values."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
TT_MLIR_DATA = os.environ.get("TT_MLIR_DATA")

SAFETENSORS_DTYPES = {
    "bool": "BOOL",
    "bfloat16": "BF16",
    "float8_e4m3fn": "F8_E4M3",
    "float8_e5m2": "F8_E5M2",
    "float8_e8m0fnu": "F8_E8M0",
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}


class Command:
    """Runs the binary. An argument may be a path, a number, or a dict to pass as JSON."""

    def __init__(self, path):
        self.path = path

    def line(self, *arguments):
        return [str(self.path)] + [
            json.dumps(argument) if isinstance(argument, dict) else str(argument)
            for argument in arguments
        ]

    def __call__(self, *arguments, status=0, env=None, **options):
        """Asserts the exit status, unless it is None. `env` adds to the environment."""
        result = subprocess.run(
            self.line(*arguments),
            capture_output=True,
            encoding="utf-8",
            env={**os.environ, **(env or {})},
            check=False,
            **{"timeout": 300, **options},
        )
        assert status is None or result.returncode == status, result.stderr
        # A sanitizer also exits with 1.
        assert "Sanitizer" not in result.stderr, result.stderr
        assert "runtime error:" not in result.stderr, result.stderr
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def refuses(self, *arguments, **options):
        """Asserts exit status 1, and returns the message."""
        return self(*arguments, status=1, **options).stderr


@pytest.fixture(scope="session")
def tilewright():
    path = Path(os.environ.get("TILEWRIGHT_BIN", ROOT / "build" / "tilewright")).resolve()
    assert path.is_file(), f"{path} is missing; run make, or set TILEWRIGHT_BIN"
    return Command(path)


@pytest.fixture(scope="session", params=["modelled", *["real"] * bool(TT_MLIR_DATA)])
def mlir_cases(request):
    """Tensor types with their expected answers, as tests/outside/README.md describes them."""
    if request.param == "real":
        lines = Path(TT_MLIR_DATA, "mlir", "attributes.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]
    from model.mlir import types_of

    return [each.case() for generation in range(1, 7) for each in types_of(generation)]


@pytest.fixture(scope="session")
def golden():
    return ROOT / "tests" / "golden" / "layout"


@pytest.fixture(scope="session")
def write_safetensors():
    """write_safetensors(path, {name: array}) makes the file and its folder; gives the path."""

    def write(path, tensors):
        header, end = {}, 0
        for name, array in tensors.items():
            header[name] = {
                "dtype": SAFETENSORS_DTYPES[array.dtype.name],
                "shape": list(array.shape),
                "data_offsets": [end, end + array.nbytes],
            }
            end += array.nbytes
        text = json.dumps(header).encode()
        text += b" " * (-len(text) % 8)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(len(text).to_bytes(8, "little") + text)
            for array in tensors.values():
                file.write(array.tobytes())
        return path

    return write


@pytest.fixture(scope="session")
def write_checkpoint(write_safetensors):
    """write_checkpoint(folder, {name: array}, config=None, files=1) lays out a model's folder."""

    def write(folder, tensors, config=None, files=1):
        if files == 1:
            write_safetensors(folder / "model.safetensors", tensors)
        else:
            weight_map = {}
            for i in range(files):
                file = f"model-{i + 1:05}-of-{files:05}.safetensors"
                part = dict(list(tensors.items())[i::files])
                write_safetensors(folder / file, part)
                weight_map.update(dict.fromkeys(part, file))
            index = json.dumps({"metadata": {}, "weight_map": weight_map})
            (folder / "model.safetensors.index.json").write_text(index)
        if config is not None:
            (folder / "config.json").write_text(json.dumps(config))
        return folder

    return write


@pytest.fixture(scope="module")
def checkpoint_of(write_checkpoint, tmp_path_factory):
    """checkpoint_of(listing) gives the folder of its checkpoint. Only the latest is kept."""
    from cache_listings import checkpoint_tensors

    root, latest = tmp_path_factory.mktemp("models"), []

    def make(listing):
        name, config = listing.head["model_name"], listing.head["config"]
        if latest != [name, config]:
            shutil.rmtree(root)
            write_checkpoint(root / name, checkpoint_tensors(config), config)
            latest[:] = name, config
        return root / name

    yield make
    shutil.rmtree(root)
