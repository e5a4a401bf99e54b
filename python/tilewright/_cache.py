"""Whole weight caches: the commands convert, verify, diff, accuracy and export.

Each takes `progress`, which is called with the bytes done and their total. An exception from it,
or Ctrl-C, stops the work and leaves no partial file.
"""

from __future__ import annotations

import array
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Literal

from . import _core
from ._core import Error
from ._hub import fetched
from ._mesh import Mesh, mesh_shape_of
from ._report import Report
from ._types import DataType, Rounding, StrPath, rounding_code

Progress = Callable[[int, int], object]


def _optional_path(path: StrPath | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def _settings_text(settings: Mapping[str, object] | None) -> str | None:
    def spell(value: object) -> str:
        if isinstance(value, DataType):
            return value.name.lower()
        if "," in str(value):
            raise Error(f"a setting cannot hold a comma, as {value!r} does")
        return str(value)

    return ",".join(f"{name}={spell(value)}" for name, value in (settings or {}).items()) or None


def _rows_and_columns(mesh: Mesh | None) -> tuple[int, ...]:
    if mesh is None:
        return 0, 0
    shape = mesh_shape_of(mesh)
    if len(shape) != 2 or min(shape) < 1:
        raise Error(f"mesh is rows and columns, such as (1, 8), not {tuple(shape)}")
    return shape


def _share(part: tuple[int, int] | Literal["auto"] | None) -> tuple[int, int]:
    if part == "auto":
        return _core.part_from_launcher()
    # To the library, no parts at all means the whole. It checks the rest.
    if part is not None and (len(part) != 2 or part[1] == 0):
        raise Error(f'part is "auto", or (k, n) for share k of n, not {part!r}')
    return part or (0, 0)


def _route(via_bfloat16: bool | None) -> tuple[bool, bool]:
    """C's `via_bfloat16` and `round_once`."""
    return bool(via_bfloat16), via_bfloat16 is not None and not via_bfloat16


def _report(fields: tuple[str, str, bool]) -> Report:
    report = Report(*fields)
    for message in report["warnings"]:
        warnings.warn(message, stacklevel=3)
    return report


def convert(
    checkpoint: StrPath,
    folder: StrPath | None = None,
    dtype: DataType | str | None = None,
    *,
    cache_root: StrPath | None = None,
    like: StrPath | None = None,
    recipe: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    mesh_device: str | None = None,
    mesh: Mesh | None = None,
    chip: str | None = None,
    rounding: Rounding = "host",
    via_bfloat16: bool | None = None,
    raw: bool = False,
    part: tuple[int, int] | Literal["auto"] | None = None,
    threads: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    sync: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Brings the weight cache in `folder` up to date with a checkpoint.

    `recipe` is a built-in's name or a file, and `settings` replaces its values. `mesh` is rows and
    columns. `part=(k, n)` does only share k of n, counted from 0 or from 1; "auto" takes both from
    mpirun or srun. Values go through bfloat16 where TT-NN's would, unless `via_bfloat16` is given.
    Quantised weights are decoded or refused; `raw` gives their stored codes and scales instead.
    `sync=False` does not wait for the disk, so a power cut may damage the files.

    `mesh_device` and `cache_root` are the MESH_DEVICE and TT_CACHE_PATH of a model of tt-metal's,
    in place of `chip` and `mesh`, and of `folder`. With either, config.json chooses the recipe, and
    both presets are written unless `settings` names one. The report's "environment" has the
    variables to start the model with.

    `like` is a cache of another checkpoint of this architecture, whose manifest then decides the
    files. The report's "left_to_model" lists those that only the model's own loader can make.
    """
    destination = cache_root if folder is None else folder
    if destination is None or (folder is not None and cache_root is not None):
        raise TypeError("convert() needs either folder or cache_root")
    options = (
        _optional_path(recipe),
        _settings_text(settings),
        None if dtype is None else DataType(dtype).value,
        rounding_code(rounding),
        chip,
        _rows_and_columns(mesh),
        _share(part),
        threads,
        dry_run,
        force,
        *_route(via_bfloat16),
        raw,
        cache_root is not None,
        mesh_device,
    )
    return _report(
        _core.convert(
            fetched(checkpoint),
            os.fsencode(destination),
            _optional_path(like),
            options,
            sync,
            progress,
        )
    )


def verify(
    folder: StrPath,
    against: StrPath | None = None,
    *,
    recipe: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    dtype: DataType | str | None = None,
    mesh_device: str | None = None,
    mesh: Mesh | None = None,
    chip: str | None = None,
    rounding: Rounding | None = None,
    via_bfloat16: bool | None = None,
    raw: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Checks the caches in and below a folder. The report is false if a file is bad.

    With `against`, files are also compared with what that checkpoint gives: as each manifest says,
    or, if `recipe` or another of the arguments of `convert` is given, as those say.
    """
    checkpoint = None if against is None else fetched(against)
    options = (
        _optional_path(recipe),
        _settings_text(settings),
        None if dtype is None else DataType(dtype).value,
        rounding_code(rounding or "host"),
        chip,
        _rows_and_columns(mesh),
        (0, 0),
        None,
        False,
        False,
        *_route(via_bfloat16),
        raw,
        False,
        mesh_device,
    )
    given = recipe, settings, dtype, mesh_device, mesh, chip, rounding, via_bfloat16
    converts = raw or any(value is not None for value in given)
    return _report(
        _core.verify(os.fsencode(folder), checkpoint, options if converts else None, progress)
    )


def diff(
    a: StrPath,
    b: StrPath,
    *,
    atol: float = 0,
    rtol: float = 0,
    raw: bool = False,
    progress: Progress | None = None,
) -> Report:
    """Compares the values of two files, caches or checkpoints. The report is true if they agree."""
    return _report(_core.diff(fetched(a), fetched(b), atol, rtol, raw, progress))


def accuracy(
    checkpoint: StrPath,
    dtypes: DataType | str | Iterable[DataType | str] = (DataType.BFLOAT8_B, DataType.BFLOAT4_B),
    *,
    recipe: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    mesh_device: str | None = None,
    mesh: Mesh | None = None,
    chip: str | None = None,
    rounding: Rounding = "host",
    via_bfloat16: bool | None = None,
    raw: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Measures what each dtype would lose of each matrix that `convert` would write."""
    dtypes = [dtypes] if isinstance(dtypes, DataType | str) else dtypes
    codes = array.array("I", [DataType(dtype).value for dtype in dtypes]).tobytes()
    source = _optional_path(recipe), _settings_text(settings), None, rounding_code(rounding), chip
    options = (
        *source,
        _rows_and_columns(mesh),
        (0, 0),
        threads,
        False,
        False,
        *_route(via_bfloat16),
        raw,
        False,
        mesh_device,
    )
    return _report(_core.accuracy(fetched(checkpoint), codes, options, progress))


def export(
    source: StrPath,
    folder: StrPath,
    *,
    against: StrPath | None = None,
    settings: Mapping[str, object] | None = None,
    dtype: DataType | str | None = None,
    shard_size: int | None = None,
    part: tuple[int, int] | Literal["auto"] | None = None,
    threads: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    sync: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Writes a Hugging Face folder of bfloat16 weights, with the quantised ones decoded.

    With `against`, `source` is a cache of that checkpoint, and the folder gets the values that the
    cache holds. If it holds several dtypes of a weight, `settings` or `dtype` chooses.
    `shard_size` is the most bytes of data in one file. The rest are as in `convert`.
    """
    if shard_size is not None and shard_size < 1:
        raise Error(f"shard_size is a number of bytes above 0, not {shard_size}")
    checkpoint = fetched(source if against is None else against, tokenizer=True)
    fields = _core.export(
        checkpoint if against is None else os.fsencode(source),
        os.fsencode(folder),
        None if against is None else checkpoint,
        _settings_text(settings),
        None if dtype is None else DataType(dtype).value,
        shard_size or 0,
        _share(part),
        threads,
        dry_run,
        force,
        sync,
        progress,
    )
    return _report(fields)
