"""Turns the drop-in on from TILEWRIGHT_DROP_IN. tilewright.pth calls this as Python starts.

It is outside the package, because importing that imports NumPy.
"""

import os
import sys

from . import imports

TTNN, SAFETENSORS = "ttnn", "safetensors"
LAZY_WEIGHT, MXFP4 = ".lazy_weight", "transformers.integrations.mxfp4"

_has_started = False


def start() -> None:
    global _has_started
    mode = os.environ.get("TILEWRIGHT_DROP_IN", "")
    if _has_started or mode in ("", "0"):  # A virtual environment may read a .pth file twice.
        return
    _has_started = True
    if mode not in ("1", "lazy"):
        message = f"TILEWRIGHT_DROP_IN is 0, 1 or lazy, not {mode!r}, so the drop-in is off"
        print(f"tilewright: {message}", file=sys.stderr)
        return

    def install(_module: object) -> None:
        imports.forget(install)
        from tilewright import ttnn

        ttnn._install_from_environment(lazy=mode == "lazy")

    # Either of these may be what imports TT-NN. Its own import has begun by the time the drop-in
    # is installed, so it must be watched from the start.
    imports.watch(LAZY_WEIGHT, lambda _module: None)
    imports.watch(MXFP4, lambda _module: None)
    imports.watch(TTNN, install)
    if mode == "lazy":
        imports.watch(SAFETENSORS, install)
