"""These functions explain a layout, suggest shardings, and find where elements lie on a chip.

A bank is one core's L1, or one bank of DRAM. `chip` takes the same names as `--chip`.
"""

from __future__ import annotations

from collections.abc import Iterable

from . import _core
from ._report import Report
from ._shards import ShardStrategy
from ._spec import TensorSpec
from ._tensor import Tensor, spec_of
from ._types import DEFAULT_CHIP


def explain(
    spec: TensorSpec | Tensor | str,
    *,
    chip: str = DEFAULT_CHIP,
    at: Iterable[int] | None = None,
    pages: bool = False,
) -> Report:
    """Reports the shapes, the pages, the bytes in each bank, the waste, and whether it all fits.

    A `str` is read as by `TensorSpec.parse`. `at` is the index of one element to locate, and
    `pages` lists the pages of each bank.
    """
    index = None if at is None else tuple(at)
    subject = spec if isinstance(spec, str) else spec_of(spec)

    def render(json: bool) -> str:
        if isinstance(subject, str):
            return _core.explain_text(subject, (chip, index, pages, json))
        return _core.explain(subject._handle, (chip, index, pages, json))

    return Report(render(json=False), render(json=True))


def suggest(
    spec: TensorSpec | Tensor,
    *,
    chip: str = DEFAULT_CHIP,
    strategy: ShardStrategy | str | None = None,
    dram: bool = False,
    limit: int | None = None,
) -> Report:
    """Lists the legal shardings over L1, or over DRAM.

    The one that puts the fewest bytes on its busiest core comes first. `strategy` keeps only one
    kind of sharding, and `limit` is the most to list.
    """
    only = 0 if strategy is None else ShardStrategy(strategy).value
    arguments = spec_of(spec)._handle, chip, only, dram, limit or 0
    return Report(_core.suggest(*arguments, False), _core.suggest(*arguments, True))
