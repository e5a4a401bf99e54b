"""The commands explain and suggest."""

import ast
import json
import random
import re
import resource
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest

GOLDEN = Path(__file__).parent.parent / "golden" / "layout" / "specs.jsonl"
CASES = [json.loads(line) for line in GOLDEN.read_text().splitlines()]
SPEC_KEYS = ("shape", "dtype", "layout", "tile", "transpose_tile", "memory", "legacy_padded_shape")
VIT = ("--shape", "8x197x768", "--dtype", "bf8", "--shard", "block", "--grid", "8x8")


def with_offer(spec, message):
    """The spec, changed as the message's offer says."""
    spec = json.loads(json.dumps(spec))
    assert "; the nearest legal config has " in message, spec
    for change in message.strip().split("; the nearest legal config has ")[1].split(" and "):
        numbers = [int(number) for number in re.findall(r"\d+", change)]
        match re.sub(r" [\[(].*", "", change).split():
            case ["interleaved", "memory"]:
                spec["memory"] = None
            case ["the", "default", "alignment"]:
                spec["alignment"] = spec["legacy_padded_shape"] = None
            case ["layout", "tile"]:
                spec["layout"] = "tile"
            case ["tile"]:
                spec["tile"] = numbers
            case ["grid"]:
                spec["memory"]["grid"] = [numbers]
            case ["no", "physical", "shard", "shape"]:
                spec["memory"]["physical_shard_shape"] = None
            case ["mode" | "strategy" as key, value]:
                spec["memory"][key] = value
            case [*_, "shard", "shape"] as words:
                spec["memory"]["_".join(words)] = numbers
            case _:
                pytest.fail(f"unknown offer: {change}")
    return spec


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_golden_spec(tilewright, case):
    spec = {key: case[key] for key in SPEC_KEYS if key in case}
    dated = case.get("only_0_59", [])
    expected = {key: value for key, value in case["expect"].items() if key not in dated}
    if "error" in expected:
        message = tilewright.refuses("explain", "--spec", spec, "--json")
        tilewright("explain", "--spec", with_offer(spec, message))
    else:
        report = tilewright.json("explain", "--spec", spec, "--pages")
        assert {key: report.get(key) for key in expected} == expected


def careless_spec(rng):
    def dims(rank):
        return rng.choices([0, 1, 3, 16, 32, 50, 64, 96, 200], [1] + [8] * 8, k=rank)

    kind = rng.choice(["height", "width", "block", "nd"])
    memory = {
        "layout": kind,
        "buffer": "l1",
        "shard_shape": dims(rng.randint(1, 4) if kind == "nd" else 2),
        "grid": [[rng.randint(0, 5) for _ in range(4)] for _ in range(rng.randint(1, 3))],
        "orientation": rng.choice(["row_major", "col_major"]),
        "mode": rng.choice(["physical", "physical", "logical"]),
    }
    if kind == "nd":
        memory["strategy"] = rng.choice(["round_robin_1d", "grid_2d", "contiguous_1d"])
    if rng.random() < 0.2:
        memory["physical_shard_shape"] = [rng.randint(1, 70), rng.randint(1, 70)]
    return {
        "shape": dims(rng.randint(0, 4)),
        "dtype": rng.choice(["bfloat16", "bfloat8_b", "uint8"]),
        "layout": rng.choice(["tile", "row_major"]),
        "tile": rng.choice([[32, 32], [32, 32], [16, 32], [3, 20], [64, 8]]),
        "alignment": dims(rng.randint(1, 3)) if rng.random() < 0.2 else None,
        "memory": memory,
    }


def test_every_refusal_offers_a_config_that_is_accepted(tilewright):
    rng = random.Random(3)
    still_sharded = 0
    for _ in range(300):
        spec = careless_spec(rng)
        result = tilewright("explain", "--spec", spec, status=None)
        if result.returncode:
            offer = with_offer(spec, result.stderr)
            tilewright("explain", "--spec", offer)
            assert offer["memory"] or 0 in spec["shape"], (spec, result.stderr)
            still_sharded += offer["memory"] is not None
    assert still_sharded > 200


def test_short_flags_give_the_smallest_shard(tilewright):
    report = tilewright.json("explain", *VIT)
    assert report["physical_shard_shape"] == [224, 96]
    assert report["spec"]["memory"]["grid"] == [[0, 0, 7, 7]]
    footprint = report["footprint"]
    assert footprint["bank_bytes"] == 21 * 1088
    assert footprint["padding_bytes"] == 8 * 27 * 768 * 1088 // 1024
    assert footprint["rounding_bytes"] == 0
    assert tilewright.json("explain", "--spec", report["spec"]) == report


def test_text_gives_waste_fit_and_the_element(tilewright):
    flags = ("--shape", "2x50x100", "--shard", "block", "--grid", "2x2", "--shard-shape", "64x96")
    text = tilewright("explain", *flags, "--at", "1,5,97", "--pages").stdout
    assert "tile padding 12.5 KiB (26.0%), shard rounding 16.0 KiB (33.3%)" in text
    assert "fits       yes" in text
    assert "An operation's own buffers" in text
    assert "[1, 5, 97] is in core (1,1), shard 3, slot 0: byte 162 of its image" in text
    assert "core (1,0): 3 . . 7 . .\n" in text
    assert "\033" not in text


@pytest.mark.parametrize(
    ("chip", "grid", "banks", "l1", "allocatable"),
    [
        ("n150", [8, 8], 12, 1499136, 1393312),
        ("N300", [8, 8], 12, 1499136, 1393312),
        ("t3k, dispatch = worker", [8, 7], 12, 1499136, 1393312),
        ("dispatch=eth", [8, 8], 12, 1499136, 1393312),
        ("dispatch=slow", [8, 9], 12, 1499136, 1393312),
        ("l1_small=1000", [8, 8], 12, 1499136, 1392288),
        ("galaxy", [8, 9], 12, 1499136, 1393312),
        ("galaxy,dispatch=col", [7, 10], 12, 1499136, 1393312),
        ("p100a", [11, 10], 7, 1572864, 1461120),
        ("p150", [11, 10], 8, 1572864, 1461120),
        ("p150,harvested=0", [13, 10], 8, 1572864, 1461120),
        ("p150,grid=4x5,harvested=0", [4, 5], 8, 1572864, 1461120),
        ("p300c", [11, 10], 8, 1572864, 1461120),
        ("bh-galaxy", [12, 10], 8, 1572864, 1461120),
        ("p150, grid=3x2, l1=64KiB, banks=5", [3, 2], 5, 65536, 65536),
    ],
)
def test_chips(tilewright, chip, grid, banks, l1, allocatable):
    report = tilewright.json("explain", "--shape", "1024x1024", "--buffer", "l1", "--chip", chip)
    keys = "grid", "dram_banks", "l1_bytes", "l1_allocatable_bytes"
    assert [report["chip"][key] for key in keys] == [grid, banks, l1, allocatable]
    bank_bytes = -(-1024 // (grid[0] * grid[1])) * 2048
    assert report["footprint"]["bank_bytes"] == bank_bytes
    assert report["footprint"]["fits"] == (bank_bytes <= allocatable)


@pytest.mark.parametrize(
    ("chip", "message"),
    [
        ("n150,dispatch=", "dispatch=worker|"),
        ("n150,dispatch=rows", "dispatch=worker|"),
        ("p100,dispatch=eth", "a P100 has no Ethernet"),
        ("p150,harvested=3", "at most 2 rows or columns harvested, not 3"),
        ("l1_small=2MiB", "leaves nothing of the 1393312"),
        ("dram=0", "DRAM bank size"),
    ],
)
def test_impossible_chips(tilewright, chip, message):
    assert message in tilewright("explain", "--shape", "8", "--chip", chip, status=2).stderr


def test_a_grid_off_the_chip_does_not_fit(tilewright):
    text = tilewright("explain", *VIT, "--chip", "n300,dispatch=worker").stdout
    assert "fits       no" in text
    assert "outside the chip's 8x7 cores" in text


def test_what_the_firmware_keeps_is_not_offered(tilewright):
    flags = "--shape", "4096x11264"
    text = tilewright("explain", *flags, "--shard", "block").stdout
    assert "no: 48,480 B more than the 1,393,312 B of L1 that a core can allocate" in text
    assert "the best needs 1,441,792 B" in tilewright("suggest", *flags).stdout
    assert tilewright.json("suggest", *flags, "--chip", "l1=1464KiB")["count"] > 0


def test_mesh_flags(tilewright):
    flags = ("--shape", "64x256", "--mesh", "2x4", "--mesh-dims")
    report = tilewright.json("explain", *flags, "none,-1", "--at", "40,200")
    assert (report["shape"], report["piece_count"]) == ([64, 64], 4)
    assert (report["at"]["device"], report["at"]["page"]) == (3, 2)
    assert tilewright.json("explain", *flags, "1")["shape"] == [64, 32]


TWO_RANGES = [[3, 0, 3, 1], [0, 0, 1, 1]]
OLD_LOGICAL = (
    "MemoryConfig(memory_layout=TensorMemoryLayout::HEIGHT_SHARDED,buffer_type=BufferType::L1,"
    "shard_spec=ShardSpec(grid={[(x=3,y=0) - (x=3,y=1)], [(x=0,y=0) - (x=1,y=1)]},shape={30, 64},"
    "orientation=ShardOrientation::COL_MAJOR,mode=ShardMode::LOGICAL,"
    "physical_shard_shape={32, 64}),nd_shard_spec=std::nullopt,created_with_nd_shard_spec=0)"
)
CURRENT = (
    "MemoryConfig(memory_layout=TensorMemoryLayout::HEIGHT_SHARDED,buffer_type=BufferType::L1,"
    'shard_spec=ShardSpec{grid=[{"start":{"x":3,"y":0},"end":{"x":3,"y":1}, '
    '{"start":{"x":0,"y":0},"end":{"x":1,"y":1}], shape=[32, 64], '
    "orientation=ShardOrientation::ROW_MAJOR},nd_shard_spec=std::nullopt,"
    "created_with_nd_shard_spec=0,per_core_allocation=0,range_lockstep_allocation=0)"
)
TENSOR_SPEC = (
    "TensorSpec(logical_shape=Shape([2, 40, 64]),tensor_layout=TensorLayout("
    "dtype=DataType::BFLOAT4_B,page_config=PageConfig(config=TilePageConfig(tile=Tile("
    f"tile_shape={{16, 32}},face_shape={{16, 16}},num_faces=2))),memory_config={CURRENT},"
    "alignment=Alignment([16, 32])))"
)


@pytest.mark.parametrize(
    "text",
    [
        CURRENT,
        f"2026-01-01 12:00:00 | INFO | (layer 3) config = {CURRENT} (done)\r\n",
        "\ufeff" + CURRENT[:150] + "\r\n   " + CURRENT[150:],
        json.dumps(CURRENT),
    ],
    ids=["plain", "log line", "wrapped", "quoted"],
)
def test_pasted_memory_config(tilewright, text):
    spec = tilewright.json("explain", "-", "--shape", "2x64x64", "--dtype", "bf8", input=text)[
        "spec"
    ]
    assert (spec["dtype"], spec["memory"]["layout"]) == ("bfloat8_b", "height")
    assert (spec["memory"]["grid"], spec["memory"]["shard_shape"]) == (TWO_RANGES, [32, 64])


def test_pasted_logical_config_of_0_59(tilewright):
    report = tilewright.json("explain", OLD_LOGICAL, "--shape", "2x64x64")
    assert report["physical_shape"] == [160, 64]
    memory = report["spec"]["memory"]
    assert (memory["grid"], memory["orientation"]) == (TWO_RANGES, "col_major")


def test_pasted_tensor_spec(tilewright):
    report = tilewright.json(
        "explain", f"Tensor(storage=DeviceStorage(),tensor_spec={TENSOR_SPEC})"
    )
    assert (report["padded_shape"], report["page_bytes"]) == ([2, 48, 64], 288)
    assert report["spec"]["memory"]["grid"] == TWO_RANGES


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "needs a spec or --shape"),
        ([CURRENT], 1, "does not say the tensor's shape"),
        ([CURRENT[:-40], "--shape", "64x64"], 1, "cut off"),
        ([CURRENT.replace("32, 64", "-32, 64"), "--shape", "64x64"], 1, "whole numbers"),
        ([CURRENT.replace("L1", "L7"), "--shape", "64x64"], 1, 'not "L7"'),
        (["MemoryConfig(ttnn.BufferType.L1)", "--shape", "64"], 1, "not the code"),
        ([TENSOR_SPEC.replace("{16, 16}", "{8, 16}")], 1, "custom faces of 8x16"),
        ([TENSOR_SPEC, "--dtype", "bf16"], 1, "--dtype bf16 is not what the spec says"),
        ([TENSOR_SPEC, "--shape", "2x40x32"], 1, "[2, 40, 32]"),
        ([TENSOR_SPEC, "--shard", "width"], 2, "cannot be added"),
        (["[1, 2]"], 1, "is no spec"),
        (['\n```json\n{"shape": [2]}'], 1, 'begins "```json" is no spec: expected a JSON object'),
        (["8x197x768"], 1, "give a shape with --shape"),
        (["model.safetensors"], 1, "'tilewright inspect' lists its shapes"),
        (["--shape", "Shape([8]"], 2, "--shape takes"),
        (["--shape", "8", "--mesh", "1x2", "--mesh-dims", "(0"], 2, "--mesh-dims takes"),
        (["missing.json"], 1, "missing.json"),
        (["--shape", "8x8", "--at", "8,0"], 1, "outside the shape [8, 8] in dim 0"),
        (["--shape", "8x8", "--at", "1"], 1, "needs 2 entries"),
        (["--shape", "8x8", "--chip", "n999"], 2, "unknown chip"),
        (["--shape", "8x8", "--chip", "grid=0x4"], 2, "number of cores"),
        (["--shape", "8x8", "--mode", "logical"], 2, "--mode needs --shard"),
        (["--shape", "8x8", "--shard", "nd"], 2, "needs --shard-shape"),
        (["--shape", "8x8", "--shard", "width", "--grid", "0,0-1"], 2, "--grid takes"),
        (["--shape", "8x8", "--shard", "width", "--grid", "999x999"], 1, "the limit is 65536"),
        (["--shape", "7x8", "--mesh", "1x2", "--mesh-dims", "0"], 1, "pad it to 8"),
        (["--shape", "1000000x1000000", "--pages"], 1, "the limit is 16,777,216"),
    ],
)
def test_bad_input(tilewright, arguments, status, message):
    result = tilewright("explain", *arguments, status=status)
    assert message in result.stderr
    assert result.stdout == ""


def test_pitfall_14_a_tensorbin_keeps_idle_banks(tilewright, tmp_path):
    memory = {"layout": "width", "buffer": "dram", "shard_shape": [32, 32], "grid": [[0, 0, 11, 0]]}
    np.save(tmp_path / "w.npy", np.ones((32, 128), np.float32))
    spec = {"dtype": "bfloat4_b", "memory": memory}
    tilewright("pack", tmp_path / "w.npy", "--spec", spec, "-o", tmp_path / "w.tensorbin")
    report = tilewright.json("explain", tmp_path / "w.tensorbin")
    assert memory.items() <= report["spec"]["memory"].items()
    assert (report["footprint"]["bank_count"], report["footprint"]["banks_used"]) == (12, 4)


def test_mlir_both_ways(tilewright):
    report = tilewright.json("explain", *VIT)
    attribute = tilewright("explain", *VIT, "--mlir").stdout.strip()
    assert attribute == report["mlir_type"]
    again = tilewright.json("explain", attribute)
    assert again.pop("mlir")["shard_shape"] == [7, 3]
    assert again == report
    assert "--dtype" in tilewright.refuses("explain", attribute, "--mlir", "--dtype", "bf16")


def test_mlir_type_without_a_spec(tilewright):
    attribute = (
        "tensor<8x8xf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, "
        "memref<8x8xf16, #ttnn.buffer_type<dram>>, <interleaved>>>"
    )
    assert list(tilewright.json("explain", attribute)) == ["mlir", "notes"]
    assert "f16" in tilewright.refuses("explain", attribute, "--at", "0,0")


@pytest.mark.parametrize(
    "flags",
    [
        ["--shard", "block"],
        ["--shard", "height", "--mode", "logical"],
        ["--shard", "nd", "--shard-shape", "1x32x32"],
        ["--layout", "row_major"],
    ],
)
def test_cost_does_not_grow_with_the_tensor(tilewright, flags):
    """A walk over the 2^34 pages, or a table of them, would run into the limit."""

    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    arguments = ("explain", "--shape", "16777216x1000x1000", "--at", "7777777,999,3", *flags)
    for output in ([], ["--json"], ["--svg", "-"]):
        assert len(tilewright(*arguments, *output, preexec_fn=limit).stdout) < 100_000


@pytest.mark.parametrize(("chip", "x", "y"), [("grid=2x2", 2, 2), ("p150,harvested=0", 13, 10)])
def test_pictures_name_every_core(tilewright, tmp_path, chip, x, y):
    path = tmp_path / "picture.svg"
    flags = ("--shape", f"{64 * y - 9}x{64 * x - 9}", "--shard", "block", "--chip", chip)
    picture = tilewright("explain", *flags, "--svg", path).stdout.split("\n\n")[2]
    cores = [f"{i},{j}" for j in range(y) for i in range(x)]
    assert re.findall(r"\d+,\d+", picture) == cores
    assert max(map(len, picture.splitlines())) <= 80
    labels = [node.text for node in ET.parse(path).findall(".//{*}text")]
    assert [label for label in labels if label in cores] == cores
    assert not re.search(r"href|url\(|<style|<script| id=", path.read_text())


def test_suggestions_are_ranked_legal_and_complete(tilewright):
    report = tilewright.json("suggest", "--shape", "3x50x200", "--chip", "grid=4x3")
    figures = [
        (f["bank_bytes"], f["padding_bytes"] + f["rounding_bytes"])
        for f in (item["footprint"] for item in report["suggestions"])
    ]
    assert figures == sorted(figures)
    shards = set()
    for item in report["suggestions"]:
        again = tilewright.json("explain", "--spec", item["spec"], "--chip", "grid=4x3")
        assert again["footprint"] == item["footprint"]
        assert again["footprint"]["on_chip"]
        shards.add(tuple(side // 32 for side in again["physical_shard_shape"]))
    # The tensor is 6x7 tiles.
    counts = [(n, 1) for n in range(1, 13)] + [(1, n) for n in range(1, 13)]
    counts += [pair for y in range(1, 4) for x in range(1, 5) for pair in ((y, x), (x, y))]
    assert shards == {(-(-6 // down), -(-7 // across)) for down, across in counts}


def test_suggest_prints_python(tilewright):
    text = tilewright("suggest", "--shape", "8x197x768", "--dtype", "bf8").stdout
    assert len(ast.parse(text).body) == 3
    assert "# 1. block on 64 cores in 224x96 shards" in text


def test_suggest_says_when_nothing_fits(tilewright):
    assert "No sharding fits" in tilewright("suggest", "--shape", "8192x8192").stdout
    best = tilewright.json(
        "suggest", "--shape", "8192x8192", "--buffer", "dram", "--shard", "width"
    )
    memory = best["suggestions"][0]["spec"]["memory"]
    assert (memory["grid"], memory["shard_shape"]) == ([[0, 0, 11, 0]], [8192, 704])


@pytest.mark.parametrize("shape", ["torch.Size([4, 8])", "Shape([4, 8])", "ttnn.Shape([4, 8])"])
def test_flags_take_what_python_prints(tilewright, shape):
    flags = ["--layout", "Row-Major", "--mesh", "(2, 2)", "--mesh-dims", "(None, -1)"]
    spec = tilewright.json("explain", "--shape", shape, *flags)["spec"]
    assert (spec["shape"], spec["layout"]) == ([4, 4], "row_major")


def test_a_generation_may_begin_with_g(tilewright):
    def printed(generation):
        return tilewright("explain", "--shape", "64x64", "--generation", generation).stdout

    assert printed("g1") == printed("1") != printed("g5") == printed("5")
