"""The temporary files through which from_torch hands its results to TT-NN.

TT-NN takes packed bytes only from a file, which it maps. If the model then dumps a lazy weight, the
temporary file is renamed, and nothing is written again.
"""

from __future__ import annotations

import contextlib
import ctypes
import mmap
import os
import secrets
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .weights import Origin

_MEMORY_FOLDER = "/dev/shm"
_MAP_FIXED = 0x10  # Python's mmap has no name for it.


def make_writable(path: str) -> bool:
    """TT-NN maps a file read-only, but a tensor from from_torch may be written to. So a private
    mapping of the same file takes that one's place."""
    name, remap = os.fsencode(os.path.basename(path)), ctypes.CDLL(None).mmap
    remap.restype = ctypes.c_void_p
    remap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
    with open(path, "rb") as file:
        for line in Path("/proc/self/maps").read_bytes().splitlines():
            if name in line:
                addresses, _, offset = line.split()[:3]
                begin, end = (int(address, 16) for address in addresses.split(b"-"))
                mapped = remap(begin, end - begin, access, flags, file.fileno(), int(offset, 16))
                if mapped != begin:
                    return False
    return True


def remove(path: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(path)


@dataclass
class Made:
    """One of TT-NN's tensors that maps a temporary file. `path` is None once that is gone."""

    tensor: Any
    origin: Origin
    topology: Any
    path: str | None

    def move_to(self, path: str) -> bool:
        """False if TT-NN must write the file, as it must across file systems or through a link."""
        temporary = self.path  # Another thread may tidy it away.
        if temporary is None or os.path.lexists(path):
            return False
        try:
            with open(temporary, "rb") as file:
                os.fsync(file.fileno())
            os.rename(temporary, path)
        except OSError:
            return False
        self.path = None
        return True


class Scratch:
    def __init__(self) -> None:
        self.cache_folder = os.environ.get("TT_CACHE_PATH")
        """Where the next weight will probably be dumped."""
        # TT-NN's tensors take no weak references, so these are held until nobody else holds them.
        self._made: dict[int, Made] = {}

    def new_path(self, nbytes: int, is_lazy: bool) -> str:
        """A lazy weight's file goes on its cache's file system, so that it can be renamed. Any
        other goes in memory, as TT-NN's own result would, while /dev/shm stays half empty."""
        self.tidy()
        folder = tempfile.gettempdir()
        with contextlib.suppress(OSError):
            if is_lazy and self.cache_folder:
                cache = Path(self.cache_folder).absolute()
                near = next(one for one in [cache, *cache.parents] if one.is_dir())
                if near.stat().st_dev != os.stat(folder).st_dev and os.access(near, os.W_OK):
                    folder = str(near)
            elif not is_lazy and os.access(_MEMORY_FOLDER, os.W_OK):
                usage = shutil.disk_usage(_MEMORY_FOLDER)
                folder = _MEMORY_FOLDER if usage.free - nbytes > usage.total / 2 else folder
        return os.path.join(folder, f".tilewright-from-torch-{secrets.token_hex(8)}.tensorbin")

    def keep(self, tensor: Any, origin: Origin, path: str) -> None:
        """Takes over the file, until the next one is made."""
        self._made[id(tensor)] = Made(tensor, origin, tensor.tensor_topology(), path)

    def find(self, tensor: Any) -> Made | None:
        made = self._made.get(id(tensor))
        return made if made and made.topology == tensor.tensor_topology() else None

    def tidy(self) -> None:
        """Removes every temporary file, and forgets the tensors that the model has dropped."""
        for key, made in list(self._made.items()):
            if made.path:
                remove(made.path)
                made.path = None
            if sys.getrefcount(made.tensor) <= 2:  # Only `made` and this call hold it.
                self._made.pop(key, None)

    def close(self) -> None:
        self.tidy()
        self._made.clear()
