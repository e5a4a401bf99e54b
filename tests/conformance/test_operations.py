"""The operations that TT-NN can run with no card give the same shapes and bytes here."""

import itertools

import pytest
import torch
import ttnn

import tilewright as tw

SHAPES = [[], [5], [32, 64], [2, 3, 20, 40]]
DTYPES = ["bfloat16", "float32", "bfloat8_b", "bfloat4_b", "int32", "uint32", "uint16"]


@pytest.fixture
def compare(host_bytes):
    def run(shape, dtype, layout, operation):
        """`operation` takes the module, which is ttnn or tilewright, and its tensor."""
        values = torch.rand(shape, generator=torch.Generator().manual_seed(0)) * 1000
        theirs, ours = (
            operation(
                module,
                module.from_torch(
                    values, getattr(module, dtype), layout=getattr(module, layout), pad_value=3
                ),
            )
            for module in (ttnn, tw)
        )
        assert list(ours.shape) == list(theirs.shape)
        assert list(ours.padded_shape) == list(theirs.padded_shape)
        assert ours.data.tobytes() == host_bytes(theirs)

    return run


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(DTYPES, 2)))
def test_typecast_converts_the_padding_too(compare, source, target):
    compare(SHAPES[-1], source, "TILE_LAYOUT", lambda m, x: m.typecast(x, getattr(m, target)))


@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int32"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_to_layout(compare, shape, dtype):
    compare(shape, dtype, "ROW_MAJOR_LAYOUT", lambda m, x: m.to_layout(x, m.TILE_LAYOUT))
    compare(shape, dtype, "TILE_LAYOUT", lambda m, x: m.to_layout(x, m.ROW_MAJOR_LAYOUT))


def test_reshape_as_a_view(compare):
    compare(SHAPES[-1], "float32", "ROW_MAJOR_LAYOUT", lambda m, x: m.reshape(x, [-1, 40]))
    compare(SHAPES[-1], "bfloat8_b", "TILE_LAYOUT", lambda m, x: m.reshape(x, [6, 20, 40]))


def test_pad(compare):
    """Not at rank 4, where TT-NN's host pad grows only the padded shape."""
    padding = [(0, 1), (1, 2), (4, 3)]
    compare([3, 20, 40], "bfloat16", "ROW_MAJOR_LAYOUT", lambda m, x: m.pad(x, padding, 1.5))


@pytest.mark.parametrize("layout", ["ROW_MAJOR_LAYOUT", "TILE_LAYOUT"])
@pytest.mark.parametrize("dtype", ["bfloat16", "float32", "int32"])
def test_full(compare, dtype, layout):
    def full(module, like):
        return module.full(list(like.shape), 2.7, like.dtype, like.layout)

    compare(SHAPES[-1], dtype, layout, full)
