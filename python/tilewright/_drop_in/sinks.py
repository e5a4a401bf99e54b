"""What happens in place of TT-NN's calls. Each method takes TT-NN's own function first."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import _cache_hits
from .._cache_hits import OnMismatch, Verdict
from .._spec import TensorSpec
from . import arguments as reading
from . import scratch
from .errors import NotReproducibleError
from .manifests import Manifests
from .summary import Summary
from .weights import Origin, Weight, weight_of

Function = Callable[..., Any]


def _load_new(path: str) -> Any:
    import ttnn

    try:
        return ttnn.load_tensor(path)
    except RuntimeError as error:
        os.remove(path)
        raise NotReproducibleError("TT-NN refused the file that Tilewright wrote") from error


class Sinks:
    def __init__(self, on_mismatch: OnMismatch) -> None:
        self.summary = Summary()
        self._on_mismatch = on_mismatch
        self._manifests = Manifests(lambda note: self.summary.notes.append(note))
        self._scratch = scratch.Scratch()
        self._mapped: set[str] = set()
        """Temporary files that have got a real name, and that TT-NN may still have mapped."""
        self._checked: set[str] = set()
        """Files that were checked for a LazyWeight, so that `load` need not check them again."""

    def close(self) -> None:
        """Removes temporary files and merges the manifests. Calls may still follow."""
        self._scratch.close()
        self._manifests.close()

    def _write(self, path: str, weight: Weight, spec: TensorSpec, sync: bool) -> tuple[Any, Origin]:
        origin = weight.write(path, spec, sync, self.summary)
        return _load_new(path), origin

    def _examine(self, path: str, verdict: Verdict, weight: Weight) -> Verdict:
        """If the header is right, checks the checksum, and the values where that can be done."""
        if verdict.problem:
            return verdict
        record = self._manifests.check(path)
        if record.has_other_checksum:
            problem = "its checksum is not the one in the manifest, so it was damaged or replaced"
            return Verdict(f"{path}: {problem}", loadable=False)
        if weight.is_lazy and not verdict.unchecked:
            return weight.compare(path)
        if record.account and (lazy := sys.modules.get("tilewright._lazy.weights")):
            by_account: Verdict = lazy.compare_by_account(path, record.account)
            return replace(by_account, unchecked=verdict.unchecked)
        return verdict

    def _may_load(self, path: str, header: Verdict, weight: Weight) -> bool:
        verdict = self._examine(path, header, weight)
        if verdict.problem:
            self.summary.mismatches.append(verdict.problem)
        elif verdict.unchecked:
            self.summary.unchecked.append(verdict.unchecked)
        may_load = _cache_hits.may_load(verdict, weight.tensor, self._on_mismatch)
        self.summary.files_sampled += may_load and verdict.sampled
        return may_load

    def _is_hit(self, path: str, tensor: Any, options: dict[str, Any]) -> bool:
        weight, request = weight_of(tensor), None
        if preprocess := options.get("preprocess"):
            if result := weight.preprocessed(preprocess):
                weight, options = result, options | {"preprocess": None}
            elif weight.is_lazy:
                self.summary.unchecked.append("preprocess needs the weight's values")
                weight = Weight(tensor)
        with contextlib.suppress(NotReproducibleError):
            request = reading.request_of(weight.tensor, options)
        return self._may_load(path, _cache_hits.examine(path, request), weight)

    def as_tensor(self, original: Function, *arguments: Any, **keywords: Any) -> Any:
        import ttnn

        options = {"layout": ttnn.ROW_MAJOR_LAYOUT, **keywords}
        options.update(zip(["tensor", "dtype"], arguments, strict=False))
        device, stem = options.get("device"), options.get("cache_file_name")
        lacks_memory = device is not None and options.get("memory_config") is None
        if len(arguments) > 2 or "tensor" not in options or lacks_memory:
            return original(*arguments, **keywords)  # TT-NN says what is wrong with the call.
        tensor = options.pop("tensor")
        dtype, layout = options.get("dtype"), options["layout"]
        path = "" if stem is None else _cache_hits.cache_path(stem, dtype, layout)
        exists = os.path.isfile(path)
        if exists and self._is_hit(path, tensor, options):
            # Not through as_tensor, which overwrites a file that it fails to load.
            loaded = ttnn.load_tensor(path, device=device)
            self.summary.loaded.append(path)
            return loaded

        if preprocess := options.pop("preprocess", None):
            tensor = preprocess(tensor)
        weight = weight_of(tensor)
        if not path:
            return self._convert(original, weight, options, reading.AS_TENSOR_OPTIONS)
        try:
            spec = reading.spec_to_cache(weight.tensor, options)
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            host, origin = self._write(path, weight, spec, sync=True)
        except NotReproducibleError as reason:
            self.summary._leave(str(reason), weight.nbytes)
        else:
            self._manifests.add(path, origin)
            self.summary._take(weight.nbytes)
            self.summary.written.append(path)
            return host if device is None else host.to(device, options["memory_config"])
        if exists:
            Path(path).unlink(missing_ok=True)  # Or TT-NN would take it for a hit.
        result = original(weight.values(), **options)
        if os.path.isfile(path):
            self._manifests.add(path, Origin())
        return result

    def from_torch(self, original: Function, *arguments: Any, **keywords: Any) -> Any:
        options = dict(zip(["tensor", "dtype"], arguments, strict=False), **keywords)
        is_repeated = len(options) != len(arguments) + len(keywords)
        if is_repeated or options.get("tensor") is None:
            return original(*arguments, **keywords)
        weight = weight_of(options.pop("tensor"))
        return self._convert(original, weight, options, reading.FROM_TORCH_OPTIONS)

    def _convert(
        self, original: Function, weight: Weight, options: dict[str, Any], known: set[str]
    ) -> Any:
        try:
            spec = reading.spec_to_convert(weight, options, known)
            host = self._through_scratch(weight, spec, options.get("device") is None)
        except NotReproducibleError as reason:
            self.summary._leave(str(reason), weight.nbytes)
        else:
            self.summary._take(weight.nbytes)
            if options.get("device") is None:
                return host
            place = options.get("memory_config") or host.memory_config(), options.get("cq_id")
            return host.to(options["device"], *place)
        return original(weight.values(), **options)

    def _through_scratch(self, weight: Weight, spec: TensorSpec, stays_on_host: bool) -> Any:
        path, is_kept = self._scratch.new_path(spec.nbytes, weight.is_lazy), False
        try:
            host, origin = self._write(path, weight, spec, sync=False)
            if stays_on_host and weight.is_lazy:
                self._scratch.keep(host, origin, path)
                is_kept = True
            elif stays_on_host and not scratch.make_writable(path):
                raise NotReproducibleError("the result could not be made writable")
            return host
        except OSError as error:
            raise NotReproducibleError("a temporary file could not be written") from error
        finally:
            if not is_kept:
                scratch.remove(path)

    def dump(self, original: Function, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) < 2 or not str(arguments[0]).endswith(".tensorbin"):
            return original(*arguments, **keywords)
        path, made = str(arguments[0]), self._scratch.find(arguments[1])
        self._scratch.cache_folder = os.path.dirname(path)
        if os.path.realpath(path) in self._mapped:
            # Writing over the file would truncate it under the tensor that maps it.
            scratch.remove(os.path.realpath(path))
        if made and made.move_to(path):
            self._mapped.add(os.path.realpath(path))
            self._manifests.add(path, made.origin)
            self.summary.written.append(path)
            return None
        result = original(*arguments, **keywords)
        if os.path.isfile(path):
            self._manifests.add(path, made.origin._replace(checksum=None) if made else Origin())
        return result

    def load(self, original: Function, *arguments: Any, **keywords: Any) -> Any:
        path = str(arguments[0]) if arguments else ""
        if not os.path.isfile(path):
            return original(*arguments, **keywords)
        if path in self._checked:
            self._checked.discard(path)
        else:
            header = _cache_hits.examine(path, None)
            if not header.problem:
                header = Verdict(unchecked="load_tensor does not say what it expects")
            self._may_load(path, header, Weight(None))
        loaded = original(*arguments, **keywords)
        self.summary.loaded.append(path)
        return loaded

    def check_lazy_weight(self, weight: Any) -> None:
        """Checks the file of tt-metal's LazyWeight, which is about to load it with a bare
        load_tensor. A file that is to be rebuilt is removed, so that the LazyWeight makes it."""
        try:
            path, tensor, options = reading.of_lazy_weight(weight)
        except NotReproducibleError:
            return
        self._scratch.cache_folder = os.path.dirname(path)
        if not os.path.isfile(path):
            return
        if self._is_hit(path, tensor, options):
            self._checked.add(path)
        else:
            os.remove(path)
