"""Writes tensor types as each generation of tt-mlir does, and works out what they mean.

This follows the compiler's builder and printer. It has no parser, and the library has no part in
it. A case is a dict, which tests/outside/README.md describes.
"""

import math
import random
import re
from dataclasses import dataclass, replace

WORKERS = 8  # The side of an N150's grid.
SHARDED = ("height", "width", "block")
PLACES = [
    ("system_memory", "none"),
    ("dram", "interleaved"),
    ("l1", "interleaved"),
    *[("l1", kind) for kind in SHARDED],
]

# A tensor's element, its spelling inside a tile, and the dtype. A block float is only ever a tile.
ELEMENTS = [
    ("f32", "f32", "float32"),
    ("bf16", "bf16", "bfloat16"),
    ("si32", "si32", "int32"),
    ("i32", "si32", "int32"),
    ("i64", "si32", "int32"),
    ("ui32", "u32", "uint32"),
    ("ui16", "u16", "uint16"),
    ("ui8", "u8", "uint8"),
    ("f16", "f16", "f16"),
    (None, "bfp_bf8", "bfloat8_b"),
    (None, "bfp_bf4", "bfloat4_b"),
]


def ceil_div(a, b):
    return -(-a // b)


def crossed(numbers):
    return "".join(f"{number}x" for number in numbers)


@dataclass(frozen=True)
class Type:
    generation: int
    shape: list
    element: tuple
    tiled: bool
    buffer: str
    kind: str
    grid: list
    fold: int = -1  # The dims before this one fold into rows, and the rest into columns.
    builder: str = "today"  # Or one that came before it: "unpadded" or "per_axis".
    cores: str = "usual"  # Or "mapped" by the grid, the grid's own "rectangle", or "missing".
    memref: list | None = None  # One that no builder gave.

    @property
    def unit(self):
        return 32 if self.tiled else 1

    def padded(self):
        unit = 1 if self.builder == "unpadded" else self.unit
        return self.shape[:-2] + [ceil_div(size, unit) * unit for size in self.shape[-2:]]

    def results(self):
        """For the row and for the column, each dim's number and coefficient."""
        padded, dims = self.padded(), range(len(self.shape))
        runs = dims[: self.fold], dims[self.fold :]
        return [{dim: math.prod(padded[dim + 1 : run.stop]) for dim in run} for run in runs]

    def derived_shard(self, results):
        padded = self.padded()
        extent = [1 + sum((padded[dim] - 1) * by for dim, by in run.items()) for run in results]
        if (self.buffer, self.kind) == ("l1", "interleaved") and self.builder != "per_axis":
            units = math.prod(ceil_div(size, self.unit) for size in extent)
            return [1, ceil_div(units, math.prod(self.grid))]
        shard = map(ceil_div, extent, self.grid)
        return [ceil_div(size, self.unit) for size in shard]

    def shard(self):
        return self.memref or self.derived_shard(self.results())

    def map_text(self):
        def term(dim, by):
            return f"d{dim}" if by == 1 else f"d{dim} * {by}"

        results = [" + ".join(map(term, run, run.values())) or "0" for run in self.results()]
        dims = (f"d{dim}" for dim in range(len(self.shape)))
        return f"({', '.join(dims)}) -> ({', '.join(results)})"

    def grid_text(self):
        text = "x".join(map(str, self.grid))
        if self.cores != "mapped":
            return f"<{text}>"
        wrapped, number = f"(0, @ floordiv {WORKERS}, @ mod {WORKERS})", f"d1 * {WORKERS} + d2"
        there, back = {
            "height": (wrapped.replace("@", "d0"), f"({number}, 0)"),
            "width": (wrapped.replace("@", "d1"), f"(0, {number})"),
            "block": ("(0, d0, d1)", "(d1, d2)"),
        }[self.kind]
        if self.generation < 5:
            return f"<{text}, (d0, d1) -> {there}>"
        return (
            f"<{text}, virt_to_physical_map = (d0, d1) -> {there}, "
            f"physical_to_virt_map = (d0, d1, d2) -> {back}>"
        )

    def core_ranges(self):
        """Each one's first row, and its last column and row. All start in the first column."""
        if self.kind == "block" or self.cores == "rectangle":
            return [(0, self.grid[1] - 1, self.grid[0] - 1)]
        if self.buffer == "dram":
            return [(0, math.prod(self.grid) - 1, 0)]
        rows, rest = divmod(math.prod(self.grid), WORKERS)
        return [(0, WORKERS - 1, rows - 1)] * (rows > 0) + [(rows, rest - 1, rows)] * (rest > 0)

    def lists_cores(self):
        return self.generation == 6 and self.kind in SHARDED and self.cores != "missing"

    def tile_text(self):
        return f"!{'tt' if self.generation < 3 else 'ttcore'}.tile<32x32, {self.element[1]}>"

    def layout_text(self):
        element = self.tile_text() if self.tiled else self.element[0]
        memref = f"memref<{crossed(self.shard())}{element}, #ttnn.buffer_type<{self.buffer}>>"
        parts = [self.map_text(), self.grid_text(), memref]
        if self.kind != "none":
            word = f"{self.kind}_sharded" if self.kind in SHARDED else self.kind
            parts.append(word if self.generation == 1 else f"<{word}>")
        if self.lists_cores():
            ranges = ("#ttnn.core_range<(0,{}), ({},{})>".format(*r) for r in self.core_ranges())
            parts.append(f"core_ranges = <[{', '.join(ranges)}]>")
        elif self.cores == "rectangle":
            parts.append("exactGrid = true")
        return f"#ttnn.ttnn_layout<{', '.join(parts)}>"

    def text(self):
        element = self.element[0] or self.tile_text()
        return f"tensor<{crossed(self.shape)}{element}, {self.layout_text()}>"

    def violations(self):
        in_l1, sharded = self.buffer == "l1", self.kind in SHARDED
        broken = {
            "V1": self.grid != [1, 1] and not in_l1 and not (self.buffer == "dram" and sharded),
            "V2": (self.buffer == "system_memory") != (self.kind == "none"),
            "V3": (self.buffer, self.kind) == ("dram", "block"),
            "V4": sharded and not self.lists_cores(),
        }
        return [rule for rule in broken if broken[rule]]

    def case(self):
        today = replace(self, builder="today", fold=-1)
        consistent = self.shard() == today.derived_shard(self.results())
        is_usual = self.results() == today.results() and set(self.violations()) <= {"V4"}
        return {
            "type": self.text(),
            "generation": f"g{self.generation}",
            "expect": {
                "shape": self.shape,
                "dtype": self.element[2],
                "layout": "tile" if self.tiled else "row_major",
                "buffer": self.buffer,
                "memory_layout": self.kind,
                "grid": self.grid,
                "shard_shape": self.shard(),
                "scalar_shard_shape": [size * self.unit for size in self.shard()],
            },
            "consistent": consistent,
            "older_rule": None if consistent or self.builder == "today" else self.builder,
            "rebuilds": consistent and is_usual,
            "violates": self.violations(),
        }


def usual_type(rng, generation, buffer, kind):
    # Signed integers came with the second generation.
    element = rng.choice([e for e in ELEMENTS if generation > 1 or e[2] != "int32"])
    rank = rng.choice([0, 1, 2, 2, 3, 4, 4, 5])
    shape = [rng.choice([1, 1, 2, 3]) for _ in range(rank - 2)]
    shape += [rng.choice([1, 7, 32, 49, 64, 100, 384, 1000]) for _ in range(min(rank, 2))]
    rectangle = [rng.randint(1, WORKERS), rng.randint(1, WORKERS)]
    count = rng.randint(1, 12) if buffer == "dram" else math.prod(rectangle)
    grids = {"height": [count, 1], "width": [1, count], "block": rectangle}
    grid = grids.get(kind, [WORKERS, WORKERS] if buffer == "l1" else [1, 1])
    tiled = element[0] is None or rng.random() < 0.7
    return Type(generation, shape, element, tiled, buffer, kind, grid)


def unusual_types(rng, generation):
    """The other forms that dumps have, sound or not."""

    def usual(buffer, kind):
        return usual_type(rng, generation, buffer, kind)

    def ragged(buffer, kind):
        return replace(usual(buffer, kind), shape=[1, rng.randint(2, 32), 12, 100], tiled=True)

    for place in PLACES:
        stale = ragged(*place)
        yield replace(stale, memref=[stale.shard()[0] + 1000, stale.shard()[1]])
        yield replace(ragged(*place), fold=-2)
        if generation <= 2:
            yield replace(ragged(*place), builder="unpadded")

    whole = ragged("dram", "interleaved")
    yield replace(whole, buffer="l1", memref=whole.shard())
    if generation <= 2:
        yield replace(ragged("l1", "interleaved"), builder="per_axis")
        yield replace(usual("dram", "interleaved"), grid=[WORKERS, WORKERS])
    if generation <= 5:
        yield from (replace(usual("l1", kind), cores="mapped") for kind in SHARDED)
    if generation >= 4:
        for kind, flat in ("height", [6, 1]), ("width", [1, 6]):
            cut = replace(usual("l1", kind), shape=[384, 768], grid=flat)
            yield replace(cut, grid=[2, 3], cores="rectangle", memref=cut.shard())
    if generation == 6:
        yield from (usual("dram", kind) for kind in SHARDED)
        yield replace(usual("l1", "height"), cores="missing")
        yield replace(usual("dram", "interleaved"), grid=[WORKERS, WORKERS])
        yield usual("system_memory", "interleaved")
        yield usual("dram", "none")


def types_of(generation):
    """Distinct types, and the same ones on each call."""
    rng = random.Random(generation)
    types = [usual_type(rng, generation, *place) for place in PLACES * 6]
    types += unusual_types(rng, generation)
    return list({each.text(): each for each in types}.values())


def dump(types, aliases):
    """A module that uses each type twice, with its attributes inline or named at the top."""
    lines = ["module {", "  func.func @forward() {"]
    for i, each in enumerate(types):
        lines.append(f'    %{i} = "ttnn.zeros"() : () -> {each.text()} loc(#loc)')
        lines.append(f'    "ttnn.deallocate"(%{i}) : ({each.text()}) -> () loc(#loc)')
    text = "\n".join([*lines, "    return", "  }", "}", '#loc = loc("model.py":1:0)', ""])
    if aliases:
        layouts = dict.fromkeys(each.layout_text() for each in types)
        buffers = dict.fromkeys(re.findall(r"#ttnn\.buffer_type<\w+>", text))
        for i, attribute in enumerate([*layouts, *buffers]):
            text = f"#alias{i} = {attribute}\n" + text.replace(attribute, f"#alias{i}")
    return text
