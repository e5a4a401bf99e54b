"""Writes docs/reference/python.md from the signatures and docstrings of the package.

Usage: PYTHONPATH=build/python:tests build/venv/bin/python tests/python/reference.py

It reads the source, and not what Python makes of it, so the page is the same in every environment.
"""

import ast
import enum
import importlib
import inspect
import itertools
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import tilewright
from releases.python_names import class_node, is_ours, public, without_self

PAGE = Path(__file__).resolve().parents[2] / "docs/reference/python.md"
WIDTH = 100

# Each section lists its modules' public names in source order, after the first module's docstring.
SECTIONS = {
    "Weight caches": ["_cache"],
    "The drop-in": ["ttnn", "_drop_in.summary"],
    "Tensors": ["_tensor", "_host"],
    "Files": ["_files"],
    "Bare bytes": ["_packing"],
    "Beside the real TT-NN": ["_exchange"],
    "Dtypes and shapes": ["_types"],
    "Specs": ["_spec"],
    "Memory configs": ["_memory", "_shards"],
    "Cores": ["_cores"],
    "Meshes": ["_mesh", "_composers"],
    "Explaining a layout": ["_explain", "_placement"],
    "MLIR": ["_mlir"],
    "Operations that run": ["_operations", "_calling"],
    "Operations that give specs": ["_compute", "_norms", "_elementwise"],
    "Attention": ["_transformer"],
    "Reports and errors": ["_report", "_core", "_cache_hits"],
}


class Entry(NamedTuple):
    names: list[str]
    body: str


@cache
def syntax_of(module):
    stub = Path(tilewright.__file__).with_name("_core.pyi")
    return ast.parse((stub if module is tilewright._core else Path(module.__file__)).read_bytes())


def modules_of(section):
    return [importlib.import_module(f"tilewright.{name}") for name in SECTIONS[section]]


def text_of(node):
    """The docstring of a definition, or the text of a string that stands alone."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return inspect.cleandoc(node.value.value)
    return ast.get_docstring(node) if isinstance(node, ast.ClassDef | ast.FunctionDef) else None


def named(body):
    """Each name that a module or a class defines, with its statements and its docstring."""
    found = {}
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            nodes, text = found.get(node.name, ([], None))
            found[node.name] = [*nodes, node], text_of(node) or text
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            text = text_of(following) if isinstance(following, ast.Expr) else None
            found[ast.unparse(target)] = [node], text
    return found


def required(text, name):
    assert text and text.rstrip().endswith("."), f"{name} needs a docstring of full sentences"
    return text


def source(node):
    text = ast.unparse(node).replace("'", '"')
    return text.replace("DEFAULT_CHIP", f'"{tilewright._types.DEFAULT_CHIP}"')


def parameters(arguments):
    def show(argument, default=None, prefix=""):
        annotation = f": {source(argument.annotation)}" if argument.annotation else ""
        return f"{prefix}{argument.arg}{annotation}" + (f" = {source(default)}" if default else "")

    positional = arguments.posonlyargs + arguments.args
    defaults = [None] * (len(positional) - len(arguments.defaults)) + arguments.defaults
    shown = list(map(show, positional, defaults))
    if arguments.posonlyargs:
        shown.insert(len(arguments.posonlyargs), "/")
    if arguments.vararg or arguments.kwonlyargs:
        shown.append(show(arguments.vararg, prefix="*") if arguments.vararg else "*")
    shown += map(show, arguments.kwonlyargs, arguments.kw_defaults)
    return shown + ([f"**{arguments.kwarg.arg}"] if arguments.kwarg else [])


def signatures(nodes, *, is_bound=False):
    """The parameters and the result of each overload, or else of the function itself."""
    return [
        (parameters(without_self(node.args) if is_bound else node.args), source(node.returns))
        for node in nodes[:-1] or nodes
    ]


def call_text(name, shown, result):
    """One line if it fits, and otherwise a line for each parameter."""
    end = f") -> {result}" if result else ")"
    line = f"{name}({', '.join(shown)}{end}"
    return (
        line
        if len(line) <= WIDTH
        else "\n    ".join([f"{name}(", *map("{},".format, shown)]) + f"\n{end}"
    )


def code_block(name, forms):
    return "\n".join(["```text", *(call_text(name, *form) for form in forms), "```"])


def bullet(heads, text):
    return f"- {' or '.join(f'`{head}`' for head in heads)}\\\n" + re.sub(r"(?m)^(?=.)", "  ", text)


def member_bullet(kind, name, nodes, text):
    first = nodes[0]
    if isinstance(first, ast.AnnAssign):
        return bullet([f"{name}: {source(first.annotation)}"], text)
    decorators = list(map(source, first.decorator_list))
    if "property" in decorators:
        return bullet([f"{name}: {source(first.returns)}"], text)
    owner = f"{kind.__name__}." if "classmethod" in decorators else ""
    forms = signatures(nodes, is_bound=True)
    return bullet(
        [f"{owner}{name}({', '.join(shown)}) -> {result}" for shown, result in forms], text
    )


def constructor_forms(kind, members):
    for name in "__init__", "__new__":
        if name in members:
            return [(shown, None) for shown, _ in signatures(members[name][0], is_bound=True)]
    fields = [nodes[0] for nodes, _ in members.values() if isinstance(nodes[0], ast.AnnAssign)]
    if not fields or any(field.value and "field(" in source(field.value) for field in fields):
        return []
    is_keyword_only = any(map("kw_only".__eq__, keywords_of(class_node(kind))))
    return [(["*"] * is_keyword_only + list(map(source, fields)), None)]


def keywords_of(node):
    return [word.arg for call in node.decorator_list for word in getattr(call, "keywords", ())]


def class_body(name, kind):
    node = class_node(kind)
    parts = [required(text_of(node) if node else kind.__doc__, name)]
    if issubclass(kind, enum.Enum):
        return "\n\n".join([*parts, f"Members: {listed(kind.__members__)}."])
    bases = [base for base in kind.__bases__ if base.__name__ in tilewright.__all__]
    if issubclass(kind, Exception):
        bases = kind.__bases__
    if bases:
        parts.append(f"It is a kind of {' and of '.join(f'`{one.__name__}`' for one in bases)}.")

    members = {}
    for base in filter(is_ours, kind.__mro__):
        if base_node := base not in bases and class_node(base):
            members |= {
                key: one for key, one in named(base_node.body).items() if key not in members
            }
    if forms := constructor_forms(kind, members):
        parts.insert(0, code_block(name, forms))
    bullets = [
        member_bullet(kind, member, nodes, required(text, f"{name}.{member}"))
        for member, (nodes, text) in members.items()
        if not member.startswith("_")
    ]
    return "\n\n".join(parts + ["\n".join(bullets)] * bool(bullets))


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def function_nodes(module, function):
    """The definitions of a function, which another function may have made."""
    code = inspect.unwrap(function).__code__
    nodes = ast.walk(syntax_of(module))
    return [
        node for node in nodes if isinstance(node, ast.FunctionDef) and node.name == code.co_name
    ]


def public_names():
    """Each public object's names, by its identity."""
    spaces = {
        "": tilewright,
        "experimental.": tilewright.experimental,
        "transformer.": tilewright.transformer,
        "tilewright.ttnn.": tilewright.ttnn,
    }
    names = {}
    for prefix, space in spaces.items():
        for name, value in public(space).items():
            if name != "__version__" and value not in spaces.values():
                names.setdefault((name, id(value)), []).append(prefix + name)
    return names


def entries_of(module, unlisted):
    """Takes the names that it lists out of `unlisted`."""
    for name, (_, text) in named(syntax_of(module).body).items():
        value = getattr(module, name, None)
        names = unlisted.pop((name, id(value)), None)
        if names is None:
            continue
        if isinstance(value, type):
            yield Entry(names, class_body(name, value))
        elif callable(value):
            forms = signatures(function_nodes(module, value))
            text = required(inspect.getdoc(value), name)
            yield Entry(names, f"{code_block(value.__name__, forms)}\n\n{text}")
        elif isinstance(value, enum.Enum):
            yield Entry(
                names, f"These are short names for the members of `{type(value).__name__}`."
            )
        else:
            yield Entry(names, required(text, name))


def merged(entries):
    """Joins the entries that differ only in their names, such as the unary operations."""
    found = {}
    for entry in entries:
        key = re.sub(r"^```text\n\w+|[\s,]", "", entry.body)
        found.setdefault(key, Entry([], entry.body)).names.extend(entry.names)
    return list(found.values())


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")


def entry_text(entry):
    first, *others = entry.names
    if len(others) < 3:
        return f"### {listed(entry.names)}\n\n{entry.body}"
    return f"### `{first}` and the like\n\n{entry.body}\n\nThe others are {listed(others)}."


def type_rows(page):
    """The aliases that have a docstring, and that some signature on the page uses."""
    code = " ".join(re.findall(r"```text.*?```|^- `[^\n]*", page, re.DOTALL | re.MULTILINE))
    used, rows = set(re.findall(r"\w+", code)) - set(tilewright.__all__), {}
    for module in itertools.chain.from_iterable(map(modules_of, SECTIONS)):
        for name, (nodes, text) in named(syntax_of(module).body).items():
            if name in used and text and isinstance(nodes[0], ast.Assign):
                rows[name] = f"| `{name}` | {' '.join(text.split())} |"
    return [rows[name] for name in sorted(rows)]


def render():
    unlisted, contents, parts = public_names(), [], []
    for title in SECTIONS:
        modules = modules_of(title)
        entries = merged(entry for module in modules for entry in entries_of(module, unlisted))
        parts += [f"## {title}", inspect.getdoc(modules[0]), *map(entry_text, entries)]
        shown = [entry.names[0] for entry in entries]
        more = ", and more" if len(shown) > 5 else ""
        contents.append(f"| [{title}](#{anchor(title)}) | {listed(shown[:5])}{more} |")
    assert not unlisted, f"SECTIONS lacks the module of {list(unlisted.values())}"
    types = type_rows("\n".join(parts))
    head = [
        "# Python reference",
        "<!-- tests/python/reference.py writes this page from the package's source. -->",
        inspect.getdoc(tilewright),
        "Every name on this page is in `tilewright`, and `tilewright.__version__` is the release.\n"
        "[The Python guide](../python.md) has examples.",
        "\n".join(["| Section | Names |", "|---|---|", *contents]),
    ]
    tail = [
        "## Types in signatures",
        "These names appear in the signatures above, but the package does not export them.",
        "\n".join(["| Name | Meaning |", "|---|---|", *types]),
    ]
    return "\n\n".join(head + parts + tail) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render())
