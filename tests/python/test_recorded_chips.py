"""Allocations and work splits, against what TT-NN did on mock devices."""

import json

import tilewright as tw

CODEGEN_FORMS = {"dealt_rows", "dealt_columns", "row_pieces"}


def recorded(golden, name):
    return [json.loads(line) for line in (golden.parent / "device" / name).read_text().splitlines()]


def test_allocations(golden):
    cases = recorded(golden, "allocations.jsonl")
    assert {case["ttnn"] is None for case in cases} == {True, False}
    for case in cases:
        found = tw.explain(json.dumps(case["spec"]), chip=case["chip"])["footprint"]
        sizes = {key: found[key] for key in ("bank_bytes", "slot_bytes")}
        assert (sizes if found["fits"] and found["on_chip"] else None) == case["ttnn"], case


def test_splits(golden):
    cases = recorded(golden, "splits.jsonl")
    assert len(cases) == 378
    for case in cases:
        method = {"tilize": "blocks", "untilize": "untilize"}[case["op"]]
        found = tw.split_work(tw.TensorSpec(case["shape"]), chip=case["chip"])[method]
        assert found["cores"] == case["cores"], case
        if "Codegen" in case["factory"]:
            assert found["form"] in CODEGEN_FORMS, case
        else:
            assert found["form"] == ("squares" if "Block" in case["factory"] else "rows"), case
            # TT-NN may compile a kernel for a block that no core gets.
            assert all(group["block"] in case["blocks"] for group in found["groups"]), case
