"""Records the public names of the importable `tilewright`, and how each can be called.

Usage: python_names.py [FOLDER]

The default is the folder of this release. In python-names.txt, each line has a dotted name, its
kind and its details, such as `tilewright.pack function (array, spec, pad_value=...)`. A callable
with several forms has a line for each. python-values.pickle holds one value of each common class.
"""

import ast
import copy
import dataclasses
import enum
import inspect
import pickle
import sys
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

import numpy as np

import tilewright

NAMES, VALUES = "python-names.txt", "python-values.pickle"
PROTOCOLS = {
    "__array__", "__bool__", "__enter__", "__eq__", "__exit__", "__getitem__", "__hash__",
    "__iter__", "__len__", "__lt__",
}  # fmt: skip


def is_ours(thing):
    return thing.__module__.partition(".")[0] == "tilewright"


@cache
def definitions():
    """The syntax of the package's classes and functions, by their qualified names and files."""
    found = {}

    def visit(body, prefix, file):
        for node in body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                found.setdefault(prefix + node.name, {}).setdefault(file, []).append(node)
            if isinstance(node, ast.ClassDef):
                visit(node.body, f"{prefix}{node.name}.", file)

    for path in Path(tilewright.__file__).parent.rglob("*.py"):
        visit(ast.parse(path.read_bytes()).body, "", path.name)
    return found


def class_node(kind):
    """None for a class of the C extension."""
    nodes = [node for found in definitions().get(kind.__name__, {}).values() for node in found]
    assert len(nodes) <= 1, f"two classes are called {kind.__name__}"
    return nodes[0] if nodes else None


def function_nodes(function):
    """Each overload, and then the function itself. Some functions are made as the package loads."""
    code = inspect.unwrap(function).__code__
    by_file = definitions().get(function.__qualname__, {})
    nodes = by_file.get(Path(code.co_filename).name, [])
    if len(nodes) > 1:
        return nodes
    return [ast.parse(f"def f{bare(inspect.signature(function))}: ...").body[0]]


def bare(signature):
    """A signature with no annotations, and with `...` for each default."""

    class Dots:
        def __repr__(self):
            return "..."

    parameters = [
        one.replace(annotation=one.empty, default=one.empty if one.default is one.empty else Dots())
        for one in signature.parameters.values()
    ]
    return str(inspect.Signature(parameters))


def without_self(arguments):
    arguments = copy.deepcopy(arguments)
    (arguments.posonlyargs or arguments.args).pop(0)
    return arguments


def form_of(arguments):
    arguments, dots = copy.deepcopy(arguments), ast.Constant(...)
    for node in ast.walk(arguments):
        if isinstance(node, ast.arg):
            node.annotation = None
    arguments.defaults = [dots for _ in arguments.defaults]
    arguments.kw_defaults = [default and dots for default in arguments.kw_defaults]
    return f"({ast.unparse(arguments)})"


def forms(function, *, is_bound=False):
    """An overloaded function that takes `*arguments` is known only by its overloads."""
    nodes = [node.args for node in function_nodes(function)]
    if len(nodes) > 1 and nodes[-1].vararg:
        nodes.pop()
    return list(dict.fromkeys(form_of(without_self(one) if is_bound else one) for one in nodes))


def constructor(kind):
    """The function that takes the class's arguments, or None if they are not ours."""
    for base in filter(is_ours, kind.__mro__):
        for name in "__init__", "__new__":
            if name in vars(base) and not issubclass(kind, enum.Enum):
                return getattr(base, name)
    return None


def attributes(kind):
    """The names that a class annotates, or that its constructor assigns."""
    node = class_node(kind)
    for statement in node.body if node else ():
        if isinstance(statement, ast.AnnAssign):
            yield statement.target.id
        elif getattr(statement, "name", None) == "__init__":
            for target in ast.walk(statement):
                if isinstance(target, ast.Attribute) and isinstance(target.ctx, ast.Store):
                    yield target.attr


def members(kind):
    """The public names of a class and of its bases in the package. An attribute gives None."""
    found = {}
    for base in filter(is_ours, reversed(kind.__mro__)):
        found |= vars(base) | dict.fromkeys(attributes(base))
    return {name: value for name, value in found.items() if not name.startswith("_")}


def is_writable(kind, attribute):
    if isinstance(attribute, property):
        return attribute.fset is not None
    is_frozen = dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen
    return not (is_frozen or issubclass(kind, tuple))


def class_lines(path, kind):
    for base in kind.__mro__[1:-1]:
        if (
            base.__name__ in (*tilewright.__all__, "Enum", "Mapping")
            or base.__module__ == "builtins"
        ):
            yield f"{path} subclass {base.__name__}"
    if issubclass(kind, enum.Enum):
        yield from (f"{path}.{member.name} member {member.value}" for member in kind)
        return
    if function := constructor(kind):
        yield from (f"{path} class {form}" for form in forms(function, is_bound=True))
    for name, value in members(kind).items():
        if isinstance(value, classmethod | staticmethod):
            taken = forms(value.__func__, is_bound=isinstance(value, classmethod))
            yield from (f"{path}.{name} function {form}" for form in taken)
        elif inspect.isfunction(value):
            yield from (f"{path}.{name} method {form}" for form in forms(value, is_bound=True))
        else:
            yield f"{path}.{name} attribute"
            if is_writable(kind, value):
                yield f"{path}.{name} writable"
    for name in PROTOCOLS:
        if getattr(kind, name, None) not in (None, getattr(object, name, None)):
            yield f"{path}.{name} protocol"
    if dataclasses.is_dataclass(kind):
        yield f"{path} dataclass"


def public(namespace):
    names = getattr(namespace, "__all__", None) or vars(namespace)
    if namespace is tilewright:
        # Not in __all__: the drop-in, the version, and operations with the names of built-ins.
        names = [name for name in vars(namespace) if not name.startswith("_")] + ["__version__"]
    return {name: getattr(namespace, name) for name in names}


def lines(path="tilewright", namespace=tilewright):
    for name, value in public(namespace).items():
        dotted = f"{path}.{name}"
        if isinstance(value, ModuleType | SimpleNamespace):
            yield f"{dotted} namespace"
            yield from lines(dotted, value)
        elif isinstance(value, type):
            yield from class_lines(dotted, value)
        elif callable(value):
            yield from (f"{dotted} function {form}" for form in forms(value))
        elif isinstance(value, enum.Enum | int):
            yield f"{dotted} constant {value!r}"
        else:
            yield f"{dotted} instance {type(value).__name__}"


def values():
    """Made only with what 0.1.0 has, so that every release can make them."""
    tw = tilewright
    grid, l1 = tw.CoreRangeSet([tw.CoreRange((0, 0), (1, 0))]), tw.BufferType.L1
    flat = tw.MemoryConfig(tw.TensorMemoryLayout.HEIGHT_SHARDED, l1, tw.ShardSpec(grid, [32, 64]))
    nd = tw.MemoryConfig(l1, tw.NdShardSpec([1, 32, 64], grid))
    mapper = tw.ShardTensorToMesh(tw.MeshShape(1, 2), -1)
    spec = tw.TensorSpec([64, 64], tw.bfloat8_b, memory_config=flat)
    return {
        "memory configs": [tw.DRAM_MEMORY_CONFIG, flat, nd, spec.memory_config],
        "specs": [spec, tw.TensorSpec([32, 64], mesh_mapper=mapper)],
        "cores": [grid, tw.CoreGrid(x=2, y=3), tw.CoreCoord(1, 2)],
        "meshes": [mapper, tw.MeshMapperConfig(row_dim=0), tw.ConcatMeshToTensor((1, 2), 0)],
        "others": [tw.Tile([16, 32]), tw.Shape([2, 3]), tw.MlirType.from_spec(spec)],
        "tensor": tw.from_numpy(np.arange(6, dtype=np.int32).reshape(2, 3)),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent / tilewright.__version__
    folder.mkdir(exist_ok=True)
    (folder / NAMES).write_text("".join(f"{line}\n" for line in sorted(lines())))
    (folder / VALUES).write_bytes(pickle.dumps(values(), protocol=4))
