"""The lazy tensor: a subclass that says it is on the CPU, and has no memory.

It is a subclass and not a mode, since a mode belongs to one thread and taxes every operation.
"""

from __future__ import annotations

import copy
import functools
import threading
from collections.abc import Callable
from typing import Any

import torch

from . import recording
from .geometry import Geometry, Storage
from .graph import Node, View, all_of, each, snapshot
from .replay import reveal
from .shapes import on_meta

aten = torch.ops.aten
DATA = torch.Tensor.__base__.data
"""PyTorch's own descriptor for `tensor.data`."""

_pinning = threading.Lock()


class Cell:
    """Stands for a storage, which views share. A write replaces the node, so every view sees it,
    and earlier results do not. A cell whose memory has escaped is pinned to a real storage."""

    def __init__(self, node: Node | None = None, storage: Storage | None = None) -> None:
        self.node, self.storage = node, storage

    def pin(self) -> Storage:
        with _pinning:
            if self.node is not None:
                whole = View(self.node, self.node.geometry)
                self.storage, self.node = reveal(whole).untyped_storage(), None
        return self.storage

    @property
    def nbytes(self) -> int:
        node = self.node
        return node.nbytes if node else int(self.pin().nbytes())


def wrap(cell: Cell, geometry: Geometry, like: Any = None) -> LazyTensor:
    """A view is an inference tensor if the tensor that it is `like` is one, whatever the mode."""
    if like is not None and like.is_inference() != torch.is_inference_mode_enabled():
        with torch.inference_mode(like.is_inference()):
            return wrap(cell, geometry)
    tensor: LazyTensor = torch.Tensor._make_wrapper_subclass(
        LazyTensor,
        geometry.shape,
        strides=geometry.strides,
        storage_offset=geometry.offset,
        dtype=geometry.dtype,
        device="cpu",
    )
    tensor._cell = cell
    if hasattr(torch._C, "_set_throw_on_mutable_data_ptr"):
        # C++ that asks for the memory then raises, instead of following a null pointer.
        torch._C._set_throw_on_mutable_data_ptr(tensor)
    return tensor


def from_node(node: Node) -> LazyTensor:
    return wrap(Cell(node), node.geometry)


def view_of(tensor: Any) -> View | None:
    """The record of a lazy tensor. None for any other object, and once it is pinned."""
    node = tensor._cell.node if isinstance(tensor, LazyTensor) else None
    return View(node, Geometry.of(tensor)) if node else None


def pinned(tensor: LazyTensor) -> Any:
    """A plain tensor that shares its memory with this one from now on."""
    return Geometry.of(tensor).on(tensor._cell.pin())


def values_of(tensor: Any) -> Any:
    """A plain tensor to read. A lazy one stays lazy."""
    if not isinstance(tensor, LazyTensor):
        return tensor
    view = view_of(tensor)
    return reveal(view) if view else pinned(tensor)


def _rebind(tensor: LazyTensor, cell: Cell, geometry: Geometry) -> None:
    DATA.__set__(tensor, wrap(cell, geometry, tensor))
    tensor._cell = cell


def _make_view(function: Any, base: LazyTensor, arguments: Any, keywords: Any) -> Any:
    """None if the result is no ordinary view."""
    cell, geometry = base._cell, Geometry.of(base)
    if function in (aten.detach.default, aten.alias.default):
        return wrap(cell, geometry, base)
    try:
        results = function(on_meta(geometry, cell.nbytes), *arguments, **keywords)
    except Exception:
        return None
    if not all(map(recording.is_ordinary, all_of(torch.Tensor, results))):
        return None
    return each(lambda result: wrap(cell, Geometry.of(result), base), torch.Tensor, results)


def _is_recordable(tensor: Any) -> bool:
    is_known = type(tensor) in (LazyTensor, torch.Tensor, torch.nn.Parameter)
    return is_known and tensor.is_cpu and tensor.numel() > 0 and recording.is_ordinary(tensor)


def as_views(arguments: Any) -> Any:
    """Arguments as a node keeps them."""
    return each(lambda one: view_of(one) or snapshot(values_of(one)), torch.Tensor, arguments)


def _record(function: Any, written: list[Any], arguments: Any, keywords: Any) -> Any:
    """None if the call must run now."""
    tensors = all_of(torch.Tensor, (arguments, keywords))
    lazy = [tensor for tensor in tensors if view_of(tensor)]
    plain = [tensor for tensor in tensors if not view_of(tensor)]
    leaves_cpu = torch.device(keywords.get("device") or "cpu").type != "cpu"
    is_special = keywords.get("pin_memory") or keywords.get("layout") not in (None, torch.strided)
    if not lazy or leaves_cpu or is_special or not all(map(_is_recordable, tensors)):
        return None
    if not recording.is_worth_recording(function, lazy, plain):
        return None
    if not written:
        nodes = recording.record_call(function, *as_views((arguments, keywords)))
        results = tuple(map(from_node, nodes or ()))
        return results[0] if len(results) == 1 else results or None

    tensor, target = written[0], view_of(written[0])
    if len(written) > 1 or target is None:
        return None
    # What an operation does when its output overlaps an input is PyTorch's to say. A copy of the
    # storage is no such input, though it has the same node.
    for other in lazy:
        is_same = other._cell is tensor._cell and Geometry.of(other) == target.geometry
        is_safe = other is tensor or (is_same and torch.Tag.pointwise in function.tags)
        if other._cell.node is target.node and not is_safe:
            return None
    if sum(other is tensor for other in lazy) > 1 and torch.Tag.pointwise not in function.tags:
        return None
    node = recording.record_write(target, function, *as_views((arguments, keywords)))
    if node is None:
        return None
    tensor._cell.node = node
    return tensor


def _run_now(function: Any, written: list[Any], arguments: Any, keywords: Any) -> Any:
    lazy = all_of(LazyTensor, (arguments, keywords))
    shares_memory = recording.traits_of(function).is_view or function.overloadpacket == aten.set_
    for tensor in lazy if shares_memory else all_of(LazyTensor, written):
        tensor._cell.pin()
    goes_to_meta = str(keywords.get("device")) == "meta"
    stand_ins = {
        id(tensor): on_meta(Geometry.of(tensor)) if goes_to_meta else values_of(tensor)
        for tensor in {id(tensor): tensor for tensor in lazy}.values()
    }
    arguments, keywords = each(lambda one: stand_ins[id(one)], LazyTensor, (arguments, keywords))
    results = function(*arguments, **keywords)

    originals = {}
    for tensor in all_of(LazyTensor, written):
        real, cell = stand_ins[id(tensor)], tensor._cell
        originals[id(real)] = tensor
        if real.untyped_storage()._cdata != cell.pin()._cdata:
            _rebind(tensor, Cell(storage=real.untyped_storage()), Geometry.of(real))
        elif Geometry.of(real) != Geometry.of(tensor):
            _rebind(tensor, cell, Geometry.of(real))
    return each(lambda result: originals.get(id(result), result), torch.Tensor, results)


_VIEWS_IN_PLACE = {aten.t_, aten.transpose_, aten.squeeze_, aten.unsqueeze_, aten.as_strided_}


def _dispatch(function: Any, arguments: Any, keywords: Any) -> Any:
    traits = recording.traits_of(function)
    if traits.is_composite:
        # In inference mode these arrive whole, and `reshape` claims to be a view even if it copies.
        return function._op_dk(
            torch._C.DispatchKey.CompositeImplicitAutograd, *arguments, **keywords
        )
    written = all_of(
        torch.Tensor,
        [
            arguments[at] if at < len(arguments) else keywords.get(name)
            for at, name in traits.written
        ],
    )
    result, in_place = None, function.overloadpacket in _VIEWS_IN_PLACE
    if (traits.is_view or in_place) and isinstance(base := arguments[0], LazyTensor):
        result = _make_view(function, base, arguments[1:], keywords)
        if in_place and result is not None:
            _rebind(base, base._cell, Geometry.of(result))
            return base
    elif traits.may_wait and not traits.is_view:
        result = _record(function, written, arguments, keywords)
    return _run_now(function, written, arguments, keywords) if result is None else result


def _dressed_as(tensor: LazyTensor, plain: Any) -> Any:
    if isinstance(tensor, torch.nn.Parameter):
        return torch.nn.Parameter(plain, tensor.requires_grad)
    return plain.requires_grad_(tensor.requires_grad)


def _through(plain: Callable[[Any], Any], name: str) -> Callable[..., Any]:
    """A method that goes round the dispatcher, and so must be called on a plain tensor."""

    def method(self: LazyTensor, *arguments: Any, **keywords: Any) -> Any:
        real = _dressed_as(self, plain(self))
        result = getattr(real, name)(*each(pinned, LazyTensor, arguments), **keywords)
        return self if result is real and name.endswith("_") else result

    return functools.wraps(getattr(torch.Tensor, name, method))(method)


class LazyTensor(torch.Tensor):  # type: ignore[misc]
    # Not in __dict__, which libraries copy from one parameter to another.
    __slots__ = ("_cell",)
    _cell: Cell

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, data: Any, requires_grad: bool = True, **attributes: Any) -> Any:
        """accelerate and transformers rebuild a parameter as `type(p)(value, **p.__dict__)`."""
        parameter = torch.nn.Parameter(data, requires_grad)
        if isinstance(data, cls):
            parameter.__dict__.update(attributes)
        return parameter

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        pass

    @classmethod
    def __torch_dispatch__(
        cls, function: Any, types: Any, arguments: Any = (), keywords: Any = None
    ) -> Any:
        return _dispatch(function, arguments, keywords or {})

    @property
    def data(self) -> Any:
        return DATA.__get__(self)

    @data.setter
    def data(self, value: Any) -> None:
        if isinstance(value, LazyTensor):
            _rebind(self, value._cell, Geometry.of(value))
        elif isinstance(value, torch.Tensor) and value.is_cpu and value.layout == torch.strided:
            value = value.detach().resolve_conj().resolve_neg()
            _rebind(self, Cell(storage=value.untyped_storage()), Geometry.of(value))
        else:
            raise RuntimeError("a lazy tensor's data can only be set to a dense tensor on the CPU")

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Views that are copied together share their new storage, as plain ones do."""
        cell = self._cell
        if id(cell) not in memo:
            memo[id(cell)] = Cell(cell.node, copy.deepcopy(cell.storage, memo))
        result = wrap(memo[id(cell)], Geometry.of(self)).requires_grad_(self.requires_grad)
        vars(result).update(copy.deepcopy(vars(self), memo))
        return result

    def is_shared(self) -> bool:
        return self._cell.node is None and bool(self._cell.pin().is_shared())

    __repr__ = _through(values_of, "__repr__")
    __format__ = _through(values_of, "__format__")
    tolist = _through(values_of, "tolist")

    __array__ = _through(pinned, "__array__")
    __dlpack__ = _through(pinned, "__dlpack__")
    __reduce_ex__ = _through(pinned, "__reduce_ex__")
    _typed_storage = _through(pinned, "_typed_storage")
    apply_ = _through(pinned, "apply_")
    as_subclass = _through(pinned, "as_subclass")
    const_data_ptr = _through(pinned, "const_data_ptr")
    data_ptr = _through(pinned, "data_ptr")
    is_set_to = _through(pinned, "is_set_to")
    map2_ = _through(pinned, "map2_")
    map_ = _through(pinned, "map_")
    numpy = _through(pinned, "numpy")
    share_memory_ = _through(pinned, "share_memory_")
    storage = _through(pinned, "storage")
    untyped_storage = _through(pinned, "untyped_storage")

    # Newer releases offer DLPack a table of C functions, which would go round __dlpack__.
    __dlpack_c_exchange_api__ = None


def twin(tensor: LazyTensor) -> LazyTensor:
    """The same record in a storage of its own, so that writes to it leave the original alone."""
    view = view_of(tensor)
    assert view is not None
    return wrap(Cell(view.node), view.geometry)
