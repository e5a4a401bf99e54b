"""tilewright split."""

import xml.etree.ElementTree as ET

import pytest

# Cores and the busiest core's tiles for bfloat16 on 8x8, worked out from TT-NN's source.
TABLE = [
    # shape, by rows, with columns, in blocks
    ([12800, 16200], (1, 202800), (1, 202800), (63, 3364)),
    ([11432, 11021], (1, 123510), (1, 123510), (56, 2500)),
    ([64, 7680], (2, 240), (60, 8), (60, 8)),
    ([2, 32, 6144], (2, 192), (64, 6), (48, 8)),
    ([1, 1, 32, 10912], (1, 341), (57, 6), (57, 6)),
    ([1, 1, 120, 7300], (4, 229), (58, 16), (58, 16)),
    ([1, 1600], (1, 50), (50, 1), (50, 1)),
    ([1, 400], (1, 13), (13, 1), (1, 13)),
    ([1, 1, 1, 25088], (1, 784), (61, 13), (61, 13)),
]


def split(tilewright, shape, **fields):
    spec = {"shape": shape, "dtype": "bfloat16", "layout": "tile", **fields}
    return tilewright.json("split", "--spec", spec, "--grid", "8x8")


@pytest.mark.parametrize("layout", ["tile", "row_major"])
def test_the_splits_of_ttnn(tilewright, layout):
    for shape, *expected in TABLE:
        found = split(tilewright, shape, layout=layout)
        methods = [found[name] for name in ("rows", "columns", "blocks")]
        assert [(m["cores"], m["busiest_tiles"]) for m in methods] == expected, shape
        assert found["balanced"]["busiest_tiles"] <= min(tiles for _, tiles in expected)


def test_the_four_kinds_of_core(tilewright):
    assert split(tilewright, [12800, 16200])["blocks"]["groups"] == [
        {"kind": "full", "cores": 48, "block": [58, 58]},
        {"kind": "cliff_row", "cores": 6, "block": [58, 43]},
        {"kind": "cliff_column", "cores": 8, "block": [52, 58]},
        {"kind": "corner", "cores": 1, "block": [52, 43]},
    ]


@pytest.mark.parametrize(
    ("tiles", "dtype", "form", "groups"),
    [
        ((1, 1000), "bfloat16", "dealt_columns", [(40, [1, 16]), (24, [1, 15])]),
        ((3, 6), "bfloat8_b", "row_pieces", [(18, [1, 1])]),
        ((20, 10), "bfloat16", "row_pieces", [(40, [1, 5])]),
        ((100, 4), "bfloat16", "dealt_rows", [(36, [2, 4]), (28, [1, 4])]),
        ((100, 4), "float32", "rows", [(50, [2, 4])]),
        ((64, 100), "float32", "one_core", [(1, [64, 100])]),
    ],
)
def test_untilize(tilewright, tiles, dtype, form, groups):
    """The blocks are worked out from TT-NN's source."""
    found = split(tilewright, [32 * side for side in tiles], dtype=dtype)["untilize"]
    assert found["form"] == form
    assert [(group["cores"], group["block"]) for group in found["groups"]] == groups


def test_a_square_too_wide_for_l1_is_whole_strips(tilewright):
    """On a mock N150, TT-NN gives 63 cores two strips of 203 tiles, and the last core 22 tiles."""
    groups = split(tilewright, [32, 32 * 25600])["blocks"]["groups"]
    assert [(group["cores"], group["block"]) for group in groups] == [(63, [1, 406]), (1, [1, 22])]


def test_the_l1_limit(tilewright):
    assert split(tilewright, [64, 340 * 32])["rows"]["cores"] == 2
    assert split(tilewright, [64, 341 * 32])["rows"]["cores"] == 1
    assert split(tilewright, [64, 171 * 32], dtype="float32")["rows"]["cores"] == 1
    small = tilewright.json("split", "--shape", "64x3200", "--chip", "n150,l1=400KiB")
    assert small["rows"]["form"] == "one_core"


def test_text_and_picture(tilewright, tmp_path):
    path = tmp_path / "split.svg"
    text = tilewright("split", "--shape", "12800x16200", "--svg", path).stdout
    assert "202,800" in text and "48 full 58x58" in text and "does not fit in L1" in text
    found = split(tilewright, [12800, 16200])
    methods = "rows", "columns", "blocks", "balanced", "untilize"
    cores = sum(found[name]["cores"] for name in methods)
    assert max(map(len, text.split("\n\n")[-1].splitlines())) <= 80
    assert len(ET.parse(path).findall(".//{*}title")) == cores


@pytest.mark.parametrize("shape", ["[]", "0x64", "64x0", "0x32x32"])
def test_scalars_and_empty_tensors(tilewright, shape):
    found = tilewright.json("split", "--shape", shape)
    assert found["blocks"]["cores"] == found["balanced"]["busiest_tiles"] == int(shape == "[]")
    assert "balanced" in tilewright("split", "--shape", shape).stdout
    assert ET.fromstring(tilewright("split", "--shape", shape, "--svg", "-").stdout) is not None


def test_refusals(tilewright):
    memory = {"layout": "height", "buffer": "l1", "shard_shape": [32, 32], "grid": [[0, 0, 1, 0]]}
    sharded = {"shape": [64, 32], "dtype": "bfloat16", "memory": memory}
    assert "its own shard" in tilewright.refuses("split", "--spec", sharded)
    tilewright("split", "--shape", "64x64", "--grid", "0x8", status=2)
    tilewright("split", status=2)
