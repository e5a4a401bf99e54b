"""Random tensors and memory configs, as the parts of a call.

A call has an `op`, its leading `inputs`, `args` and `kwargs`. A tensor is a dict with a shape, a
dtype, a layout and a memory. A memory has a kind and a buffer, and may have a grid, a shard and an
orientation.
"""

import math
import random

DRAM = {"kind": "interleaved", "buffer": "dram"}
L1 = {"kind": "interleaved", "buffer": "l1"}
KINDS = "height", "width", "block"
TILE, ROWS = "tile", "row_major"


def up(size, multiple):
    return -(-size // multiple) * multiple


class Draw(random.Random):
    """Draws the parts of one call, and collects them."""

    def __init__(self, op, seed):
        super().__init__(f"{op}/{seed}")
        self.op, self.inputs, self.args, self.kwargs = op, [], [], {}

    def pick(self, *choices):
        return self.choice(choices)

    def chance(self, probability):
        return self.random() < probability

    def shape(self, rank=None, least_rank=1):
        rank = rank or max(self.pick(1, *[2, 2, 3, 4, 4, 4] * 3, 5), least_rank)
        whole, ragged = (32, 64, 96, 128, 256, 512), (1, 8, 16, 20, 32, 40, 50, 64, 100, 144)
        sizes = whole if self.chance(0.6) else ragged
        batch = [self.pick(1, 1, 2, 3) for _ in range(rank - 2)]
        return batch + [self.choice(sizes) for _ in range(min(rank, 2))]

    def run_of_cores(self, count):
        """One row, one column, or rows of a given width of which the last may be short."""
        width = self.pick(8, 8, 8, 1, 2, 4)
        rows, rest = divmod(count + self.pick(*[0] * 9, 1), width)
        return [[0, 0, width - 1, rows - 1]] * (rows > 0) + [[0, rows, rest - 1, rows]] * (rest > 0)

    def sharding(self, shape, layout, kind=None):
        kind, unit = kind or self.choice(KINDS), 32 if layout == TILE else 1
        height = math.prod(shape[:-2]) * up([1, *shape][-2], unit)
        width = up(shape[-1], unit)
        shard = [height, width]
        if kind != "width":
            parts = self.pick(1, 2, 2, 3, 4, 8)
            shard[0] = up(-(-height // parts), max(unit, self.pick(1, 32, 32)))
        if kind != "height":
            parts = self.pick(1, 2, 2, 4, 8)
            shard[1] = up(-(-width // parts), max(unit, self.pick(16, 32, 32)))
        down, across = -(-height // shard[0]), -(-width // shard[1])
        orientation = self.pick(*["row_major"] * 3, "col_major")
        x, y = (across, down) if orientation == "row_major" else (down, across)
        grid = [[0, 0, x - 1, y - 1]] if kind == "block" else self.run_of_cores(x * y)
        memory = L1 | {"kind": kind, "grid": grid, "shard": shard, "orientation": orientation}
        if self.chance(0.1):
            memory["grid"] = [[corner + 1 for corner in corners] for corners in grid]
        elif kind != "block" and self.chance(0.1):
            memory |= {"buffer": "dram", "grid": [[0, 0, x * y - 1, 0]]}
        return memory

    def tensor(self, shape=None, layout=None, dtype=None, sharded=0.5, kind=None):
        shape, layout = shape or self.shape(), layout or self.pick(TILE, TILE, ROWS)
        others = ["float32", "int32", "uint32", *["bfloat8_b"] * 2 * (layout == TILE)]
        dtype = dtype or self.pick(*["bfloat16"] * 6, *others)
        memory = self.pick(DRAM, DRAM, L1)
        if self.chance(sharded):
            memory = self.sharding(shape, layout, kind)
        return {"shape": shape, "dtype": dtype, "layout": layout, "memory": memory}

    def real(self, shape=None, layout=TILE, **options):
        layout = layout or self.pick(TILE, TILE, TILE, ROWS)
        dtype = self.pick(*["bfloat16"] * 3, "float32", *["bfloat8_b"] * (layout == TILE))
        return self.tensor(shape, layout, dtype, **options)

    def take(self, *tensors):
        """Adds inputs, and returns the first one's shape."""
        self.inputs += tensors
        return tensors[0]["shape"]

    def maybe_memory(self, shape=None, layout=None):
        """Shards are offered only if the output's shape is known."""
        if not self.chance(0.45):
            return
        first = self.inputs[0] if self.inputs else {"memory": DRAM}
        own = [first["memory"]["kind"]] * 6 * ("shard" in first["memory"])
        choices = [DRAM, L1, L1 | {"kind": self.pick(*KINDS, *own)}]
        if shape:
            choices += [self.sharding(shape, layout or first["layout"])] * 2
        self.kwargs["memory_config"] = self.choice(choices)

    def maybe_dtype(self):
        if self.chance(0.3):
            self.kwargs["dtype"] = self.pick("bfloat16", "float32", "bfloat8_b")
