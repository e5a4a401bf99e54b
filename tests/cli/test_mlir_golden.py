"""Real types and files from tt-mlir's history, read in place from beside the repository."""

import json
import math

import pytest


@pytest.fixture(scope="module")
def cases(shared):
    lines = (shared / "golden" / "mlir" / "attributes.jsonl").read_text().splitlines()
    assert len(lines) == 600
    return [json.loads(line) for line in lines]


def rules(described):
    return {finding["rule"] for finding in described["findings"]}


def test_explain_gives_the_expected_answers(tilewright, cases):
    for case in cases:
        report = tilewright.json("explain", case["type"])
        described = report["mlir"]
        assert {key: described[key] for key in case["expect"]} == case["expect"], case["type"]
        assert described["consistent"] == case["consistent"], case["type"]
        assert ("padded_shape" in report) == (described["no_spec"] is None), case["type"]


def judge(tilewright, cases, generation):
    """Pairs each case with its verdict, but for those that repeat another's type."""
    text = "".join(case["type"] + "\n" for case in cases)
    report = tilewright.json("mlir", "--generation", generation, input=text)
    assert sum(described["uses"] for described in report["types"]) == len(cases)
    return [(cases[described["line"] - 1], described) for described in report["types"]]


def is_a_compilers_own_form(case):
    """Whole in interleaved L1, or cut one way over a grid that is its cores' rectangle."""
    expect = case["expect"]
    *outer, height, width = [1, 1, *expect["shape"]]
    unit = 32 if expect["layout"] == "tile" else 1
    rows, columns = math.prod(outer) * math.ceil(height / unit), math.ceil(width / unit)
    grid, cores = expect["grid"], math.prod(expect["grid"])
    if case["type"].partition("<(")[2].partition(")")[0].count("d") != len(expect["shape"]):
        return False
    if expect["memory_layout"] == "interleaved":
        return (expect["buffer"], grid, expect["shard_shape"]) == ("l1", [1, 1], [rows, columns])
    shards = {
        "height": [math.ceil(rows / cores), columns],
        "width": [rows, math.ceil(columns / cores)],
    }
    rectangle = f"<[#ttnn.core_range<(0,0),({grid[-1] - 1},{grid[0] - 1})>]>"
    is_listed = rectangle in case["type"].replace(" ", "")
    is_flat = grid == ([cores, 1] if expect["memory_layout"] == "height" else [1, cores])
    return (
        is_listed and not is_flat and expect["shard_shape"] == shards.get(expect["memory_layout"])
    )


def test_todays_rules(tilewright, cases):
    judged = [pair for pair in judge(tilewright, cases, 6) if "generation" not in rules(pair[1])]
    assert len(judged) > 300
    for case, described in judged:
        follows = case["consistent"] or is_a_compilers_own_form(case)
        expected = set(case["violates"]) | (set() if follows else {"memref"})
        assert rules(described) - {"l1"} == expected, case["type"]


@pytest.mark.parametrize("generation", ["g1", "g2", "g3", "g4", "g5"])
def test_what_an_older_compiler_rightly_wrote_passes(tilewright, cases, generation):
    own = [case for case in cases if case["generation"] == generation]
    for case, described in judge(tilewright, own, generation):
        assert not rules(described) & {"V4", "generation"}, case["type"]
        if case["consistent"] or case["older_rule"] or is_a_compilers_own_form(case):
            assert "memref" not in rules(described), case["type"]
        elif case["expect"]["layout"] == "tile" and "exactGrid" not in case["type"]:
            assert "memref" in rules(described), case["type"]


@pytest.mark.parametrize(
    ("name", "types", "sharded", "inconsistent"),
    [
        ("g1_override_reshard_edges", 2, 0, 0),
        ("g2_llama_attention", 29, 0, 9),
        ("g5_vovnet_sharded", 208, 33, 1),
        ("g6_falcon3_7b_one_layer", 57, 3, 0),
        ("g6_dram_sharded", 14, 7, 0),
        ("g6_nd_layout", 1, 1, 0),
    ],
)
def test_whole_files(tilewright, shared, name, types, sharded, inconsistent):
    path = shared / "golden" / "mlir" / "files" / f"{name}.mlir"
    report = tilewright.json("mlir", path)
    listed = report["types"]
    assert len(listed) == types
    assert sum(t["memory_layout"] in ("height", "width", "block") for t in listed) == sharded
    assert sum(t["consistent"] is False for t in listed) == inconsistent
    assert report["generations"][0] <= int(name[1]) <= report["generations"][1]
    assert tilewright("mlir", path, "--check").stdout == ""
