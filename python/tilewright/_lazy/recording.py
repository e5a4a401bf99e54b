"""Which operations may wait, and the nodes that record them."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import torch

from .geometry import Geometry
from .graph import Call, Constant, Node, View, Write, Zeros, all_of, each
from .shapes import results_of

aten = torch.ops.aten

# Their schemas do not say that they are views, so that autograd takes no notice.
_UNDECLARED_VIEWS = {aten._unsafe_view, aten.unsafe_split, aten.unsafe_split_with_sizes}
_BLANK = {aten.zeros_like, aten.empty_like, aten.new_zeros, aten.new_empty}
_GATHERS = {aten.index.Tensor, aten.index_select.default}
_JOINS = {aten.cat.default, aten.stack.default}
_NOW = {
    torch.Tag.nondeterministic_seeded,
    torch.Tag.data_dependent_output,
    torch.Tag.dynamic_output_shape,
    torch.Tag.inplace_view,
}
# These change a tensor's storage or its size, or check values as they go.
_RESHAPING_WRITES = {aten.set_, aten.resize_, aten.resize_as_}
_CHECKING = {aten.embedding, aten.gather, aten.scatter, aten.scatter_, aten.take}


class Traits(NamedTuple):
    is_composite: bool
    is_view: bool
    written: tuple[tuple[int, str], ...]
    """The position and name of each argument that it writes. Identity cannot tell: in
    `ldexp(x, e, out=x)`, one tensor is both read and written."""
    may_wait: bool


@functools.cache
def traits_of(function: Any) -> Traits:
    def has_kernel(key: str) -> bool:
        return bool(torch._C._dispatch_has_kernel_for_dispatch_key(function.name(), key))

    schema, family = function._schema, function.overloadpacket
    written = tuple(
        (position, argument.name)
        for position, argument in enumerate(schema.arguments)
        if argument.alias_info and argument.alias_info.is_write
    )
    is_aten = function.namespace == "aten"
    gives_tensors = schema.returns and all(str(item.type) == "Tensor" for item in schema.returns)
    is_timeless = function in _GATHERS or not _NOW.intersection(function.tags)
    return Traits(
        is_aten and has_kernel("CompositeImplicitAutograd") and not has_kernel("CPU"),
        function.is_view or family in _UNDECLARED_VIEWS,
        written,
        bool(is_aten and gives_tensors and is_timeless)
        and family not in _RESHAPING_WRITES | _CHECKING,
    )


def is_ordinary(tensor: Any) -> bool:
    """Whether a Geometry and a storage say all that there is to say of a tensor."""
    is_marked = tensor.is_neg() or tensor.is_conj() or tensor.is_quantized or tensor.is_nested
    return tensor.layout == torch.strided and not is_marked


def may_be_lazy(geometry: Geometry) -> bool:
    """A list of int64 may not: PyTorch reads some indices from memory, and asks no subclass."""
    is_list = geometry.dtype == torch.int64 and len(geometry.shape) <= 1
    return geometry.count > 0 and geometry.is_dense() and not is_list


def is_worth_recording(function: Any, lazy: list[Any], plain: list[Any]) -> bool:
    """A record copies its plain arguments. So a call is not worth recording if one of those is as
    large as the lazy ones, or if it looks like a part of the model's forward pass."""
    if not plain or function in _JOINS or function in _GATHERS or traits_of(function).written:
        return True
    is_pointwise = torch.Tag.pointwise in function.tags
    largest = max(tensor.numel() for tensor in lazy)
    return is_pointwise and all(tensor.dim() == 0 or tensor.numel() < largest for tensor in plain)


def _gathers_safely(function: Any, arguments: Any) -> bool:
    """A mask's result has a shape that depends on it, and a bad index must raise at once."""
    tensor, *rest = arguments
    is_index = function == aten.index.Tensor
    for dim, index in enumerate(rest[0]) if is_index else [rest]:
        if index is not None and index.geometry.dtype not in (torch.int32, torch.int64):
            return False
        if index is not None and isinstance(index.node, Constant):
            values, size = index.geometry.on(index.node.kept), tensor.geometry.shape[dim]
            if values.min() < (-size if is_index else 0) or values.max() >= size:
                return False
    return True


def _foretell(function: Any, arguments: Any, keywords: Any) -> Any:
    """None if the call would fail, or if PyTorch cannot tell. Running it will then say which."""
    try:
        if function in _GATHERS and not _gathers_safely(function, arguments):
            return None
        return results_of(function, *each(lambda view: view.geometry, View, (arguments, keywords)))
    except Exception:
        return None


def record_call(function: Any, arguments: Any, keywords: Any) -> list[Node] | None:
    """A node for each result, or None if the call must run now. Tensors are given as views."""
    results = all_of(Geometry, _foretell(function, arguments, keywords))
    if not results or not all(map(may_be_lazy, results)):
        return None
    if function.overloadpacket in _BLANK:
        return [Zeros(results[0])]
    # A float that is computed from integers has the default dtype, which transformers changes
    # while it loads. So a replay might give another dtype.
    given = [view.geometry.dtype for view in all_of(View, (arguments, keywords))]
    has_floats = any(dtype.is_floating_point for dtype in given) or keywords.get("dtype")
    if not has_floats and any(result.dtype.is_floating_point for result in results):
        return None
    return [Call(result, function, arguments, keywords, i) for i, result in enumerate(results)]


def record_write(target: View, function: Any, arguments: Any, keywords: Any) -> Node | None:
    """What the target's storage will hold, or None if the call must run now."""
    geometry, result = target.geometry, _foretell(function, arguments, keywords)
    if not isinstance(result, Geometry) or result.shape != geometry.shape or geometry.may_overlap():
        return None
    return Write(target, function, arguments, keywords)
