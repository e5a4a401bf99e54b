"""Hundreds of types, and whole dumps, in each generation of tt-mlir's syntax."""

import math

import pytest

from model.mlir import dump, types_of


def rules(described):
    return {finding["rule"] for finding in described["findings"]}


def test_explain_gives_the_expected_answers(tilewright, mlir_cases):
    for case in mlir_cases:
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


def test_todays_rules(tilewright, mlir_cases):
    judged = [
        pair for pair in judge(tilewright, mlir_cases, 6) if "generation" not in rules(pair[1])
    ]
    assert len(judged) > len(mlir_cases) / 2
    for case, described in judged:
        follows = case["consistent"] or is_a_compilers_own_form(case)
        expected = set(case["violates"]) | (set() if follows else {"memref"})
        assert rules(described) - {"l1"} == expected, case["type"]


@pytest.mark.parametrize("generation", ["g1", "g2", "g3", "g4", "g5"])
def test_what_an_older_compiler_rightly_wrote_passes(tilewright, mlir_cases, generation):
    own = [case for case in mlir_cases if case["generation"] == generation]
    for case, described in judge(tilewright, own, generation):
        assert not rules(described) & {"V4", "generation"}, case["type"]
        if case["consistent"] or case["older_rule"] or is_a_compilers_own_form(case):
            assert "memref" not in rules(described), case["type"]
        elif case["expect"]["layout"] == "tile" and "exactGrid" not in case["type"]:
            assert "memref" in rules(described), case["type"]


@pytest.mark.parametrize("aliases", [False, True])
@pytest.mark.parametrize("generation", range(1, 7))
def test_a_whole_dump(tilewright, generation, aliases):
    types = [each for each in types_of(generation) if each.memref is None]
    types = [each for each in types if set(each.violations()) <= {"V4"} and each.cores != "missing"]
    text = dump(types, aliases)
    report = tilewright.json("mlir", input=text)
    assert report["generations"][0] <= generation <= report["generations"][1]
    listed = sorted(report["types"], key=lambda described: described["line"])
    for described, each in zip(listed, types, strict=True):
        case = each.case()
        assert described.items() >= (case["expect"] | {"consistent": case["consistent"]}).items()
        assert rules(described) <= {"l1"}, case["type"]


def test_a_dump_with_an_nd_layout(tilewright):
    layout = (
        "#ttnn.ttnn_nd_layout<<2x2>, memref<1x2x1x!ttcore.tile<32x32, f32>, #ttnn.buffer_type<l1>>,"
        " <block_sharded>, <row_major>, <grid_2d>>"
    )
    text = f"#nd = {layout}\nfunc.func @f(%x: tensor<1x128x64xf32, #nd>) {{\n  return\n}}\n"
    (described,) = tilewright.json("mlir", input=text)["types"]
    assert (described["memory_layout"], described["scalar_shard_shape"]) == ("block", [1, 64, 32])
    assert tilewright("mlir", "--check", input=text).stdout == ""
