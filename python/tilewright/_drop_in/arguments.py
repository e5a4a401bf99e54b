"""Reading a call of TT-NN. NotReproducibleError gives the reason if TT-NN must keep it."""

from __future__ import annotations

import math
from typing import Any

from .. import _core
from .._cache_hits import Request
from .._core import Error, UnsupportedError
from .._live import accept_optional
from .._memory import MemoryConfig
from .._mesh import TensorToMesh
from .._shards import NdShardSpec
from .._spec import TensorSpec
from .._tensor import spec_for
from .._types import BLOCK_FLOATS, ROW_MAJOR_LAYOUT, DataType, Layout
from .errors import NotReproducibleError, leaving_errors_to_ttnn
from .weights import Weight

_SHARED = {"device", "dtype", "layout", "memory_config", "mesh_mapper"}
AS_TENSOR_OPTIONS = _SHARED | {"cache_dump_mode", "cache_file_name", "preprocess"}
FROM_TORCH_OPTIONS = _SHARED | {
    "col_tilize",
    "cq_id",
    "enable_bfloat_opt",
    "pad_value",
    "preserve_nan_values",
    "spec",
    "tile",
}
# Below this, a temporary file costs more than TT-NN's own conversion.
_FEWEST_VALUES = 1 << 15


def _dtype_of(dtype: Any) -> DataType | None:
    if dtype is not None and dtype.name not in DataType.__members__:
        raise NotReproducibleError(f"Tilewright has no dtype {dtype.name}")
    return None if dtype is None else DataType[dtype.name]


def _layout_of(layout: Any) -> Layout | None:
    return None if layout is None else Layout(layout)


def _memory_config_of(config: Any) -> MemoryConfig | None:
    try:
        return accept_optional("memory_config", config, MemoryConfig)
    except UnsupportedError as error:
        raise NotReproducibleError(str(error)) from None


def _mesh_mapper_of(mapper: Any) -> TensorToMesh | None:
    import ttnn

    if mapper is None or isinstance(mapper, ttnn.ReplicateTensorToMeshWrapper):
        return None  # as_tensor caches a replicated tensor without its mesh.
    try:
        return TensorToMesh._from_ttnn(mapper)
    except (AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise NotReproducibleError("the mesh mapper could not be read") from error


def request_of(tensor: Any, options: dict[str, Any]) -> Request:
    try:
        return Request(
            tensor,
            options.get("preprocess"),
            _dtype_of(options.get("dtype")),
            _layout_of(options.get("layout")),
            _memory_config_of(options.get("memory_config")),
            _mesh_mapper_of(options.get("mesh_mapper")),
        )
    except (AttributeError, Error, TypeError) as error:
        raise NotReproducibleError(f"an argument could not be read: {error}") from error


def _check_call(tensor: Any, options: dict[str, Any], known: set[str]) -> None:
    import torch
    import ttnn

    if unknown := options.keys() - known:
        raise NotReproducibleError(f"the argument {min(unknown)} is new to Tilewright")
    if not isinstance(tensor, torch.Tensor):
        raise NotReproducibleError(f"the tensor is a {type(tensor).__name__}, not a torch.Tensor")
    in_a_job = getattr(ttnn, "distributed_context_is_initialized", bool)()
    if in_a_job and int(ttnn.distributed_context_get_size()) > 1:
        raise NotReproducibleError("several hosts write the file together")


def _check_header(spec: TensorSpec, memory_config: Any) -> None:
    """Raises if TT-NN would write another header for this spec than we do, or none."""
    import ttnn

    if spec.nbytes == 0:
        raise NotReproducibleError("the tensor is empty")
    if isinstance(spec.memory_config._given_shards(), NdShardSpec):
        dtype = getattr(ttnn.DataType, spec.dtype.name)
        layout = getattr(ttnn.Layout, spec.layout.name)
        shards = memory_config.nd_shard_spec, memory_config.buffer_type
        if ttnn.TensorSpec(list(spec.shape), dtype, layout, *shards).memory_config.shard_spec:
            raise NotReproducibleError("TT-NN restates this ND sharding as a 2-D one")


def _spec(tensor: Any, options: dict[str, Any]) -> TensorSpec:
    request = request_of(tensor, options)
    with leaving_errors_to_ttnn():
        source = _core.dtype_from_name(str(tensor.dtype).removeprefix("torch."))
        parts = request.dtype, request.layout, None, request.memory_config, request.mesh_mapper
        spec = spec_for(tuple(tensor.shape), source, *parts)
        _check_header(spec, options.get("memory_config"))
    return spec


def spec_to_cache(tensor: Any, options: dict[str, Any]) -> TensorSpec:
    """The spec of the file that as_tensor would write."""
    _check_call(tensor, options, AS_TENSOR_OPTIONS)
    return _spec(tensor, options)


def _check_plain_packing(options: dict[str, Any]) -> None:
    import ttnn

    tile, pad_value = options.get("tile"), options.get("pad_value")
    if options.get("spec") is not None or options.get("col_tilize"):
        raise NotReproducibleError("the call has a spec or col_tilize")
    if tile is not None and repr(tile) != repr(ttnn.Tile([32, 32])):
        raise NotReproducibleError("the tile is not the usual one")
    if pad_value is not None and (pad_value != 0 or math.copysign(1, pad_value) < 0):
        raise NotReproducibleError("the pad value is not 0")


def spec_to_convert(weight: Weight, options: dict[str, Any], known: set[str]) -> TensorSpec:
    """The spec of the host tensor that from_torch would make before it moves it to a device."""
    import ttnn

    tensor, mapper = weight.tensor, options.get("mesh_mapper")
    if not weight.is_lazy and math.prod(getattr(tensor, "shape", ())) < _FEWEST_VALUES:
        raise NotReproducibleError("the tensor is too small to gain")
    _check_call(tensor, options, known)
    if not weight.is_lazy and type(tensor).__module__.partition(".")[0] != "torch":
        raise NotReproducibleError(f"the tensor is a {type(tensor).__name__}")
    _check_plain_packing(options)
    if isinstance(mapper, ttnn.ReplicateTensorToMeshWrapper):
        options = options | {"mesh_mapper": mapper.unwrap()}  # Only as_tensor drops the mesh.
    spec = _spec(tensor, options)

    is_block_float = spec.dtype in BLOCK_FLOATS
    keeps_dtype = str(tensor.dtype) == f"torch.{spec.dtype.name.lower()}"
    # Given a device, TT-NN may cast there, and with a mapper it may tilize there too. It makes a
    # block float on the host unless enable_bfloat_opt is set.
    is_on_host = (
        not options.get("enable_bfloat_opt") if is_block_float else (keeps_dtype and mapper is None)
    )
    if options.get("device") is not None and not is_on_host:
        raise NotReproducibleError("TT-NN may convert it on the card")
    if keeps_dtype and spec.layout is ROW_MAJOR_LAYOUT and mapper is None and not weight.is_lazy:
        raise NotReproducibleError("TT-NN takes it as it is")
    return spec


def of_lazy_weight(weight: Any) -> tuple[str, Any, dict[str, Any]]:
    """A LazyWeight's file, and the tensor and options from which as_tensor would make that file.

    The class is tt-metal's and may change, so a failure only means that the file is not checked.
    """
    import torch
    import ttnn

    try:
        if weight._value is not None or weight.cache_dir_weight_name is None:
            raise NotReproducibleError("there is no file to load")
        path = weight._get_cache_fill_path(*weight.cache_dir_weight_name)
        options = {name: getattr(weight, name) for name in ("dtype", "layout", "memory_config")}
        if weight.mesh_mapper_config is not None:
            config = weight.mesh_mapper_config
            options["mesh_mapper"] = ttnn.create_mesh_mapper(weight.device, config)
            sizes = zip(weight.source.shape, weight.padded_shape, strict=True)
            amounts = [amount for size, padded in sizes for amount in (padded - size, 0)][::-1]
            if any(amounts):
                value = weight.pad_value
                options["preprocess"] = lambda x: torch.nn.functional.pad(x, amounts, value=value)
        return str(path or ""), weight.source, options
    except (AssertionError, AttributeError, RuntimeError, TypeError, ValueError) as error:
        raise NotReproducibleError("this LazyWeight is new to Tilewright") from error
