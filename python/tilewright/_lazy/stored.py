"""The safetensors files that a model has opened, and the library's view of the same files."""

from __future__ import annotations

import contextlib
import functools
import json
import math
import os
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from .. import _core
from .._core import Error

DTYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I8": torch.int8,
    "I16": torch.int16,
    "I32": torch.int32,
    "I64": torch.int64,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
}
if hasattr(torch, "float8_e8m0fnu"):
    DTYPES["F8_E8M0"] = torch.float8_e8m0fnu

# A value is NaN or infinite if it has all these bits.
_NOT_FINITE = {
    "F8_E4M3": 0x7F,
    "F8_E5M2": 0x7C,
    "F8_E8M0": 0xFF,
    "F16": 0x7C00,
    "BF16": 0x7F80,
    "F32": 0x7F80 << 16,
    "F64": 0x7FF0 << 48,
}
_SCAN_BYTES = 1 << 19

_Identity = tuple[int, int, int, int]


class NotCompilableError(Exception):
    """The weight must be replayed in PyTorch. The message is the same for like weights."""


def _identity(file: str | bytes | int) -> _Identity:
    found = os.stat(file)
    return found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns


class StoredFile:
    """An open safetensors file. As with safetensors' own, it can be read after it is deleted."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._real_folder = os.path.realpath(os.path.dirname(path))
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor).atexit = False
        self.identity = _identity(self._descriptor)
        length = int.from_bytes(os.pread(self._descriptor, 8, 0), "little")
        self.header: dict[str, Any] = json.loads(os.pread(self._descriptor, length, 8))
        self._data_start = 8 + length
        self._finite: dict[str, bool] = {}

    def read(self, name: str, offset: int, out: Any) -> None:
        """Fills an array of bytes, from that many bytes into the tensor."""
        start, done = self._data_start + self.header[name]["data_offsets"][0] + offset, 0
        while done < len(out) and (
            count := os.preadv(self._descriptor, [out[done:]], start + done)
        ):
            done += count
        if done < len(out) or _identity(self._descriptor) != self.identity:
            raise OSError(f"{self.path} has changed since the model opened it, so {name} is lost")

    def note_escape(self) -> None:
        """The model has seen some of the values, and not only a record of them."""
        _escaped_folders.add(self._real_folder)

    @property
    def has_escaped(self) -> bool:
        """True also if the values were in another file of the same checkpoint."""
        return self._real_folder in _escaped_folders

    def is_finite(self, name: str) -> bool:
        """Reads the tensor once, a little at a time."""
        if name not in self._finite:
            self._finite[name] = self._scan(name)
        return self._finite[name]

    def _scan(self, name: str) -> bool:
        entry = self.header[name]
        mask, width = _NOT_FINITE.get(entry["dtype"]), DTYPES[entry["dtype"]].itemsize
        total = math.prod(entry["shape"]) * width if mask else 0
        buffer = np.empty(_SCAN_BYTES, np.uint8)
        for offset in range(0, total, _SCAN_BYTES):
            chunk = buffer[: total - offset]
            self.read(name, offset, chunk)
            bits = chunk.view(f"<u{width}")
            bits &= bits.dtype.type(mask)
            if bits.max() == mask:
                return False
        return True

    @functools.cached_property
    def checkpoint(self) -> Checkpoint | None:
        """The checkpoint in the file's folder, or else the file alone, if the library reads either.

        The folder comes first, since a weight may join tensors of several files.
        """
        folder = os.path.dirname(self.path)
        for path in folder, self.path:
            found = _checkpoints.get(path)
            if found is None or self.identity not in found.identities:
                try:
                    found = _checkpoints[path] = Checkpoint(path, folder)
                except (Error, OSError):
                    continue
            if path == self.path or any(found.find(self, name) for name in self.header):
                return found
        return None


class Logical(NamedTuple):
    """What the library makes of a stored tensor."""

    scheme: str | None
    scales: str | None
    scales_file: bytes | None
    block: tuple[int, int]

    def is_scaled_by(self, file: StoredFile, name: str) -> bool:
        return self.scales == name and _is_file(self.scales_file or b"", file)


def _is_file(path: bytes, file: StoredFile) -> bool:
    try:
        return _identity(path) == file.identity
    except OSError:
        return False


class Checkpoint:
    def __init__(self, path: str, folder: str) -> None:
        self.path = path
        self.identities = {_identity(str(file)) for file in Path(folder).glob("*.safetensors")}
        self.identities.add(_identity(path))
        self.handle = _core.model_open(os.fsencode(path))

    def find(self, file: StoredFile, name: str) -> Logical | None:
        """None unless the library would read this tensor from the very file that the model did."""
        try:
            path, *rest = _core.model_describe(self.handle, name)
        except (ValueError, FileNotFoundError):
            return None
        is_ours = file.identity in self.identities and _is_file(path, file)
        return Logical(*rest) if is_ours else None  # type: ignore[arg-type]


_escaped_folders: set[str] = set()
_lock = threading.Lock()
_files: weakref.WeakValueDictionary[tuple[str, _Identity], StoredFile]
_files = weakref.WeakValueDictionary()
_checkpoints: weakref.WeakValueDictionary[str, Checkpoint] = weakref.WeakValueDictionary()


def open_file(path: str) -> StoredFile:
    """Some loaders open a file again for each tensor. They share one descriptor."""
    path = os.path.join(os.getcwd(), path) if not os.path.isabs(path) else path
    with _lock:
        file = _files.get((path, _identity(path))) or StoredFile(path)
        _files[path, file.identity] = file
    return file


def checkpoints_in_use() -> list[Checkpoint]:
    """Those that some lazy tensor or open handle still refers to."""
    with _lock:
        files = list(_files.values())
    return list(dict.fromkeys(file.checkpoint for file in files if file.checkpoint))


@contextlib.contextmanager
def sample_checkpoint(tensors: dict[str, Any]) -> Iterator[str]:
    """The path of a temporary file that holds these tensors, for trials of the engine."""
    words = {dtype: word for word, dtype in DTYPES.items()}
    header, data = {}, b""
    for name, tensor in tensors.items():
        stored = tensor.contiguous().view(torch.uint8).numpy().tobytes()
        place = [len(data), len(data) + len(stored)]
        header[name] = {"dtype": words[tensor.dtype], "shape": tensor.shape, "data_offsets": place}
        data += stored
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        path.write_bytes(len(text).to_bytes(8, "little") + text + data)
        yield str(path)
