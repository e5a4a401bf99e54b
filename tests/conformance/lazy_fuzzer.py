"""Runs random programs of views, writes and escapes on lazy tensors and on their eager twins.

Both must raise or neither, and all tensors must end with the same strides and values. Those that
are still lazy then go to as_tensor, whose files must be TT-NN's. To run seeds 0 to 4,999:

    python tests/conformance/lazy_fuzzer.py 0 5000
"""

import copy
import pickle
import random
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
import torch
import ttnn
from torch.nn import functional

import tilewright.ttnn

FLOATS = [torch.bfloat16, torch.float16, torch.float32]
MOST_VALUES = 20_000


class Choices(random.Random):
    """An operation makes the same choices for both twins, since it gets the same seed."""

    def __init__(self, seed, pool):
        super().__init__(seed)
        self.pool = pool

    def dim(self, x):
        return self.randrange(-x.dim(), x.dim()) if x.dim() else 0

    def index(self, x):
        def one(size):
            begin = self.randrange(size + 1) // 2
            part = slice(begin, self.randint(min(begin + 1, size), size), self.choice([1, 1, 2, 3]))
            return self.choice([slice(None), slice(None), part, part, self.randrange(size or 1)])

        return tuple(map(one, x.shape))

    def shape_for(self, x):
        shape, left = [], x.numel()
        for _ in range(self.randrange(4)):
            shape.append(self.choice([n for n in (1, 2, 3, 4, 6, 8, 12) if left % n == 0]))
            left //= shape[-1]
        shape.insert(self.randint(0, len(shape)), left)
        return shape

    def plain(self, shape, dtype):
        generator = torch.Generator().manual_seed(self.randrange(1000))
        values = torch.randn(shape, generator=generator) * 9
        return (values * self.choice([1, 1, 0]) + self.choice([0, -0.0])).to(dtype)

    def like(self, x):
        """A tensor of that shape, from the pool if it has one."""
        fitting = [y for y in self.pool if y.shape == x.shape]
        longer = [y for y in self.pool if y.numel() >= x.numel()]
        kind = self.randrange(4)
        if kind == 0 and fitting:
            return self.choice(fitting)
        if kind < 3 and longer:
            return self.choice(longer).flatten()[: x.numel()].view(x.shape)
        return self.plain(x.shape, x.dtype)

    def scalar(self):
        return self.choice([1, -1, 2, 0.125, 0.3, -7.7, 0, 1000])

    def positions(self, size):
        run = list(range(self.randrange(size), size, self.choice([1, 2])))
        return torch.tensor(run + [self.randrange(-size, size) for _ in range(self.randrange(3))])


def then_spoiled(r, x):
    plain = r.plain(x.shape, x.dtype)
    result = torch.cat([x, plain], r.dim(x))
    plain += 1
    return result


def assigned(r, x):
    index = r.index(x)
    x[index] = r.choice([r.like(x[index]), r.like(x[index]), 0, 2])


def built_in_zeros(r, x):
    result = x.new_zeros([size + r.randrange(3) for size in x.shape])
    result[tuple(slice(-size, None) for size in x.shape)] = x
    return result


def swapped(_, x):
    x[..., [0, -1]] = x[..., [-1, 0]]


def given_data(r, x):
    x.data = r.choice([r.like(x), r.choice(r.pool)])


def taken_as_data(_, x):
    plain = torch.zeros(1)
    plain.data = x
    return plain


def in_inference_mode(r, x):
    with torch.inference_mode():
        return r.choice(VIEWS + COPIES)(r, x)


def written_by_numpy(_, x):
    x.numpy()[...] += 1


VIEWS = [
    lambda r, x: x[r.index(x)],
    lambda r, x: x[r.index(x)],
    lambda r, x: x.transpose(r.dim(x), r.dim(x)),
    lambda r, x: x.permute(r.sample(range(x.dim()), x.dim())),
    lambda r, x: x.reshape(r.shape_for(x)),
    lambda r, x: x.reshape(r.shape_for(x)),
    lambda r, x: x.view(r.shape_for(x)),
    lambda r, x: x.unsqueeze(r.dim(x)),
    lambda r, x: x.squeeze(),
    lambda r, x: x.flatten(r.dim(x)),
    lambda r, x: r.choice(x.chunk(r.randint(1, 3), r.dim(x))),
    lambda r, x: r.choice(x.unbind(r.dim(x))),
    lambda r, x: x[:, None].expand(-1, 2, *x.shape[1:]),
    lambda r, x: x.contiguous(),
    lambda r, x: x.to(r.choice(FLOATS)),
    lambda r, x: r.choice([x.detach(), x.data, torch.nn.Parameter(x, False)]),
    lambda r, x: r.choice([x.diagonal, lambda: x.unfold(r.dim(x), 2, r.randint(1, 3))])(),
]
COPIES = [
    lambda r, x: x.clone(),
    lambda r, x: torch.cat([x, r.like(x), r.like(x)], r.dim(x)),
    lambda r, x: torch.cat([torch.zeros_like(x), x, torch.zeros(x.shape)], r.dim(x)),
    lambda r, x: torch.stack([r.like(x), x], r.dim(x)),
    lambda r, x: functional.pad(x, [r.randint(-1, 3) for _ in range(r.choice([2, 4]))]),
    lambda r, x: x.repeat([r.randint(1, 2) for _ in range(x.dim() + r.randrange(2))]),
    lambda r, x: x.repeat_interleave(2, r.dim(x)),
    lambda r, x: x.index_select(dim := r.dim(x), r.positions(x.shape[dim]) % x.shape[dim]),
    lambda r, x: x[..., r.positions(x.shape[-1])],
    lambda r, x: r.choice([x.add, x.sub, x.mul, x.div])(r.scalar()),
    lambda r, x: -x,
    built_in_zeros,
]
OTHERS = [
    lambda r, x: x * r.like(x),
    lambda r, x: x + r.plain(x.shape[-1:], r.choice(FLOATS)),
    lambda r, x: functional.pad(x, (1, 0), value=3),
    lambda r, x: x.flip(r.dim(x)),
    lambda r, x: x.amax(r.dim(x)),
    lambda r, x: x.sort(dim=r.dim(x), stable=True)[r.randrange(2)],
    lambda r, x: x[x > 0],
    lambda r, x: x[torch.tensor([x.shape[0]])],
    lambda r, x: torch.where(x > 1, x, 0),
    lambda r, x: x.view(r.choice([torch.int16, torch.uint8])),
    lambda r, x: x.to(torch.int32) // 3,
    then_spoiled,
    in_inference_mode,
]
WRITES = [
    assigned,
    assigned,
    lambda r, x: r.choice([x.add_, x.sub_, x.mul_, x.div_])(r.scalar()),
    lambda r, x: x.copy_(r.like(x)),
    lambda r, x: x[r.index(x)].zero_(),
    lambda r, x: x.mul_(r.like(x)),
    lambda r, x: torch.add(x, x, out=x),
    lambda r, x: torch.neg(r.like(x), out=x),
    lambda r, x: torch.ldexp(x, torch.tensor(2), out=x),
    lambda r, x: r.choice([x.t_, x.squeeze_, lambda: x.unsqueeze_(0)])(),
    lambda r, x: r.plain(x.shape, x.dtype).copy_(x),
    swapped,
    given_data,
]
ESCAPES = [
    written_by_numpy,
    taken_as_data,
    lambda r, x: torch.from_numpy(np.asarray(x)),
    lambda r, x: torch.from_dlpack(x),
    lambda r, x: torch.from_dlpack(torch.utils.dlpack.to_dlpack(x)),
    lambda r, x: x.as_subclass(torch.Tensor),
    lambda r, x: torch.empty(0, dtype=x.dtype).set_(x),
    lambda r, x: x.set_(r.like(x)),
    lambda r, x: x.new_empty(0).set_(x.untyped_storage())[x.storage_offset() :][:1],
    lambda r, x: pickle.loads(pickle.dumps(x)),
    lambda r, x: copy.deepcopy([x[:1], x])[0].mul_(2),
    lambda r, x: torch.tensor(x.tolist()),
    lambda r, x: torch.tensor(float(x[(0,) * x.dim()])),
    lambda r, x: torch.tensor([len(f"{x}"), x.data_ptr() != 0]),
]


def outcome(operation, seed, pool, at):
    try:
        return operation(Choices(seed, pool), pool[at])
    except Exception as error:
        return error


def layout(tensor):
    strides = [
        stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1
    ]
    return tensor.dtype, tensor.shape, tensor.numel() and strides, tensor.is_inference()


def assert_same(lazy, eager, where):
    assert layout(lazy) == layout(eager), where
    ours, theirs = (np.array(tensor.tolist(), np.float64) for tensor in (lazy, eager))
    assert np.array_equal(ours, theirs, equal_nan=True), where
    assert np.array_equal(np.signbit(ours[ours == 0]), np.signbit(theirs[ours == 0])), where


def run_program(seed, lazy, eager):
    """Grows and changes both pools. Some programs only move values, so that more compile."""
    r = random.Random(seed)
    kinds = r.choice([[VIEWS, COPIES], [VIEWS, VIEWS, COPIES, COPIES, WRITES[:5]]])
    kinds = r.choice([kinds, [VIEWS, VIEWS, COPIES, OTHERS, WRITES, WRITES, ESCAPES]])
    for step in range(r.randint(4, 24)):
        operation, choices = r.choice(r.choice(kinds)), r.getrandbits(32)
        at = r.choice([len(eager) - 1, r.randrange(len(eager))])
        where = f"seed {seed}, step {step}, line {operation.__code__.co_firstlineno}"
        ours, theirs = (outcome(operation, choices, pool, at) for pool in (lazy, eager))
        assert isinstance(ours, Exception) == isinstance(theirs, Exception), (where, ours, theirs)
        if isinstance(theirs, torch.Tensor):
            assert layout(ours) == layout(theirs), where
            if 0 < theirs.numel() <= MOST_VALUES and theirs.dim() <= 6:
                lazy.append(ours)
                eager.append(theirs)
    for number, (ours, theirs) in enumerate(zip(lazy, eager, strict=True)):
        assert_same(ours, theirs, f"seed {seed}, tensor {number}")


def compare_files(pairs, folder, counts):
    """Ours must equal TT-NN's, and TT-NN's must pass the checks of a hit."""
    dtypes = [ttnn.bfloat16, ttnn.bfloat8_b, ttnn.bfloat4_b, ttnn.float32]

    def cache(tensor, name, maker):
        dtype, stem = random.Random(name).choice(dtypes), folder / maker / name
        ttnn.as_tensor(tensor, dtype, layout=ttnn.TILE_LAYOUT, cache_file_name=stem)

    for name, (_, eager) in pairs.items():
        cache(eager, name, "theirs")
    with tilewright.ttnn.install(quiet=True) as drop_in:
        for name, (lazy, _) in pairs.items():
            cache(lazy, name, "ours")
            cache(lazy, name, "theirs")
    for theirs in (folder / "theirs").iterdir():
        is_same = theirs.read_bytes() == (folder / "ours" / theirs.name).read_bytes()
        assert is_same, theirs.name
    summary = drop_in.summary
    counts.update(files=len(summary.written), sampled=summary.files_sampled)
    counts.update(f"replayed: {reason}" for reason in summary.replayed)


def fuzz(seeds, load):
    """`load` gives a seed's first tensors. Returns counts of what was compared."""
    counts = Counter()
    for first in range(0, len(seeds), 100):
        eager = {seed: load(seed) for seed in seeds[first : first + 100]}
        with tilewright.ttnn.install(quiet=True, lazy=True):
            lazy = {seed: load(seed) for seed in eager}
        pairs = {}
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for seed in eager:
                assert {type(tensor).__name__ for tensor in lazy[seed]} == {"LazyTensor"}
                run_program(seed, lazy[seed], eager[seed])
                counts["tensors"] += len(lazy[seed])
                for number, pair in list(enumerate(zip(lazy[seed], eager[seed], strict=True)))[-4:]:
                    if pair[1].is_floating_point():
                        pairs[f"seed_{seed}_tensor_{number}"] = pair
            compare_files(pairs, Path(folder), counts)
    return counts


def fuzz_safetensors(seeds):
    generator = torch.Generator().manual_seed(0)
    shapes = [(12, 8), (4, 6, 10), (48,), (36, 40), (2, 3, 4, 4)]
    tensors = {
        f"{dtype}.{number}": (torch.randn(shape, generator=generator) * 20).to(dtype)
        for dtype in FLOATS
        for number, shape in enumerate(shapes)
    }

    def load(seed):
        r = random.Random(seed)
        names = [
            name for name in tensors if name.startswith(str(FLOATS[seed % 3])) or seed % 4 == 0
        ]
        with safetensors.safe_open(path, "pt") as file:
            *whole, sliced = r.sample(names, 4)
            return [*map(file.get_tensor, whole), file.get_slice(sliced)[1:]]

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        safetensors.torch.save_file(tensors, path)
        return fuzz(seeds, load)


if __name__ == "__main__":
    for what, count in fuzz_safetensors(range(*map(int, sys.argv[1:]))).most_common():
        print(count, what)
