"""A tensor that a model has handed to TT-NN, and what the drop-in can do with it."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

from .. import _core
from .._arrays import view
from .._cache_hits import Preprocess, Verdict
from .._spec import TensorSpec
from . import trials
from .errors import leaving_errors_to_ttnn
from .summary import Summary


class Origin(NamedTuple):
    """What the manifest is told of a file. With no account, it is left to the model."""

    model: object | None = None
    account: str | None = None
    checksum: int | None = None


class Weight:
    """A plain tensor, or whatever else was passed for one."""

    is_lazy = False

    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    @property
    def nbytes(self) -> int:
        nbytes = getattr(self.tensor, "nbytes", 0) if not self._is_sparse() else 0
        return nbytes if isinstance(nbytes, int) else 0

    def _is_sparse(self) -> bool:
        return str(getattr(self.tensor, "layout", "torch.strided")) != "torch.strided"

    def values(self) -> Any:
        """What TT-NN gets, if it keeps the call."""
        return self.tensor

    def write(self, path: str, spec: TensorSpec, sync: bool, summary: Summary) -> Origin:
        """Writes the file that TT-NN would, or raises NotReproducibleError and writes nothing."""
        route = trials.find_route(self.tensor.dtype, spec)
        values = self.values()
        with leaving_errors_to_ttnn():
            source = view(trials.prepare(values, route, spec))
        _core.tensorbin_pack(os.fsencode(path), spec._handle, source, route.via_bfloat16, sync)
        return Origin()

    def preprocessed(self, preprocess: Preprocess) -> Weight | None:
        """The result of `preprocess`, or None if it cannot be had without reading values."""
        return None

    def compare(self, path: str) -> Verdict:
        """Whether a file with the right header has these values. Nothing can tell a plain tensor
        from a placeholder, so its values are not looked at."""
        return Verdict()


def weight_of(tensor: Any) -> Weight:
    if not hasattr(type(tensor), "_cell"):  # Only a process with lazy tensors imports their class.
        return Weight(tensor)
    from .._lazy import weights

    return weights.weight_of(tensor)
