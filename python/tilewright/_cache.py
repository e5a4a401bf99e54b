"""These functions work on whole weight caches, as the commands of the same names do.

Their keywords are the commands' flags, except that `folder` is `--output`, `settings` is `--set`,
`sync=False` is `--no-sync` and `via_bfloat16=False` is `--round-once`. A checkpoint is a path, or a
Hub id as a `str`. `threads` is an upper limit. Ctrl-C, or an exception from `progress`, stops the
work and leaves no partial file.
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
from ._live import live_kind
from ._mesh import Mesh, mesh_shape_of
from ._report import Report
from ._types import DataType, Rounding, StrPath, rounding_code

Progress = Callable[[int, int], object]
"""A function that is called now and then with the bytes that are done and their total."""
Part = tuple[int, int] | Literal["auto"]
"""`(k, n)` for share k of n, counted from 0 or from 1, or "auto" to ask mpirun or srun."""


def _optional_path(path: StrPath | None) -> bytes | None:
    return None if path is None else os.fsencode(path)


def _dtype_code(dtype: DataType | str | None) -> int | None:
    return None if dtype is None else DataType(dtype).value


def _setting_text(name: str, value: object) -> str:
    if isinstance(value, DataType) or live_kind(value) == "DataType":
        value = DataType(value).name.lower()
    if "," in f"{name}{value}" or "=" in name:
        raise Error(f'a setting cannot hold a comma, nor its name "=", as {name!r}: {value!r} does')
    return f"{name}={value}"


def _settings_text(settings: Mapping[str, object] | None) -> str | None:
    return ",".join(_setting_text(*setting) for setting in (settings or {}).items()) or None


def _rows_and_columns(mesh: Mesh | None) -> tuple[int, ...]:
    if mesh is None:
        return 0, 0
    shape = mesh_shape_of(mesh)
    if len(shape) != 2 or min(shape) < 1:
        raise Error(f"mesh is rows and columns, such as (1, 8), not {tuple(shape)}")
    return shape


def _share(part: Part | None) -> tuple[int, int]:
    if part == "auto":
        return _core.part_from_launcher()
    # The library would take a count of 0 to mean everything. It finds the other mistakes itself.
    if part is not None and (len(part) != 2 or part[1] == 0):
        raise Error(f'part is "auto", or (k, n) for share k of n, not {part!r}')
    return part or (0, 0)


def _convert_options(
    *,
    recipe: StrPath | None,
    settings: Mapping[str, object] | None,
    mesh_device: str | None,
    mesh: Mesh | None,
    chip: str | None,
    rounding: Rounding,
    via_bfloat16: bool | None,
    raw: bool,
    dtype: DataType | str | None = None,
    part: Part | None = None,
    threads: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    folder_is_root: bool = False,
) -> _core.ConvertFields:
    round_once = via_bfloat16 is not None and not via_bfloat16
    return (
        _optional_path(recipe),
        _settings_text(settings),
        _dtype_code(dtype),
        rounding_code(rounding),
        chip,
        _rows_and_columns(mesh),
        _share(part),
        threads,
        dry_run,
        force,
        bool(via_bfloat16),
        round_once,
        raw,
        folder_is_root,
        mesh_device,
    )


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
    part: Part | None = None,
    threads: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    sync: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Brings the weight cache in `folder` up to date with a checkpoint.

    - `dtype` is the dtype of floating matrices. The default is the recipe's choice, or bfloat16.
    - `recipe` is the name of a built-in recipe or the path of a file, and `settings` replaces some
      of its values. `mesh` is the rows and columns of devices, and `chip` names their kind.
    - `mesh_device` is the MESH_DEVICE of a model of tt-metal's, in place of `chip` and `mesh`.
      `cache_root` is its TT_CACHE_PATH, in place of `folder`. With either, config.json chooses the
      recipe, and both presets are written unless `settings` names one. The report's "environment"
      has the variables to start the model with.
    - `like` is a cache of another checkpoint of the same architecture, whose manifest then decides
      the files. The report's "left_to_model" lists those that only the model's own loader can make.
    - `rounding` chooses the host's rounding or a card's. Values go through bfloat16 on the way to a
      block float where TT-NN's would, unless `via_bfloat16` forces or forbids that.
    - Quantised weights are decoded, or else refused. `raw` takes their stored codes and scales.
    - `part` does only one share of the files. `dry_run` lists the files and writes nothing. `force`
      overwrites files that the manifest does not know. `sync=False` does not wait for the disk, so
      a power cut may damage the files.
    """
    destination = cache_root if folder is None else folder
    if destination is None or (folder is not None and cache_root is not None):
        raise TypeError("convert() needs either folder or cache_root")
    options = _convert_options(
        recipe=recipe,
        settings=settings,
        mesh_device=mesh_device,
        mesh=mesh,
        chip=chip,
        rounding=rounding,
        via_bfloat16=via_bfloat16,
        raw=raw,
        dtype=dtype,
        part=part,
        threads=threads,
        dry_run=dry_run,
        force=force,
        folder_is_root=cache_root is not None,
    )
    paths = os.fsencode(destination), _optional_path(like)
    return _report(_core.convert(fetched(checkpoint), *paths, options, sync, progress))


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
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Checks the caches in and below a folder. The report is false if a file is bad.

    With `against`, each file is also compared with what that checkpoint gives. The manifests say
    how the files were made, unless you give `recipe` or another of the arguments of `convert`.
    """
    options = None
    given = recipe, settings, dtype, mesh_device, mesh, chip, rounding, via_bfloat16
    if raw or any(value is not None for value in given):
        options = _convert_options(
            recipe=recipe,
            settings=settings,
            mesh_device=mesh_device,
            mesh=mesh,
            chip=chip,
            rounding=rounding or "host",
            via_bfloat16=via_bfloat16,
            raw=raw,
            dtype=dtype,
        )
    checkpoint = None if against is None else fetched(against)
    return _report(_core.verify(os.fsencode(folder), checkpoint, options, threads, progress))


def diff(
    a: StrPath,
    b: StrPath,
    *,
    atol: float = 0,
    rtol: float = 0,
    raw: bool = False,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Compares the values of two files, caches or checkpoints. The report is true if they agree.

    Two values agree if `abs(a - b) <= atol + rtol * abs(b)`. `raw` is as in `convert`.
    """
    return _report(_core.diff(fetched(a), fetched(b), atol, rtol, raw, threads, progress))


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
    """Measures what each of `dtypes` would lose of each matrix that `convert` would write.

    It writes nothing. The other arguments are those of `convert`.
    """
    if isinstance(dtypes, str) or not isinstance(dtypes, Iterable):
        dtypes = [dtypes]
    codes = array.array("I", [DataType(dtype).value for dtype in dtypes]).tobytes()
    options = _convert_options(
        recipe=recipe,
        settings=settings,
        mesh_device=mesh_device,
        mesh=mesh,
        chip=chip,
        rounding=rounding,
        via_bfloat16=via_bfloat16,
        raw=raw,
        threads=threads,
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
    part: Part | None = None,
    threads: int | None = None,
    dry_run: bool = False,
    force: bool = False,
    sync: bool = True,
    progress: Progress | None = None,
) -> Report:
    """Writes a Hugging Face folder of bfloat16 weights, with the quantised ones decoded.

    With `against`, `source` is a cache of that checkpoint, and the folder gets the values that the
    cache holds. If the cache holds a weight in several dtypes, `settings` or `dtype` chooses one.
    `shard_size` is the most bytes of data in one file. The other arguments are those of `convert`.
    """
    if shard_size is not None and shard_size < 1:
        raise Error(f"shard_size is a number of bytes above 0, not {shard_size}")
    choice = _settings_text(settings), _dtype_code(dtype)
    options = *choice, shard_size or 0, _share(part), threads, dry_run, force
    if against is None:
        paths = fetched(source, tokenizer=True), os.fsencode(folder), None
        return _report(_core.export(*paths, options, sync, progress))
    cache, checkpoint = os.fsencode(source), fetched(against, tokenizer=True)
    return _report(_core.export(cache, os.fsencode(folder), checkpoint, options, sync, progress))
