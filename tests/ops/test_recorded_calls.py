"""What TT-NN 0.81.1 answered on mock devices; see conformance/test_mock_operations.py."""

import gzip
import json
import re
from pathlib import Path

import judging
import pytest
import random_calls


@pytest.fixture(scope="module")
def records():
    with gzip.open(judging.RECORDING, "rt") as file:
        return list(map(json.loads, file))


def test_output_specs(records):
    judging.judge(records)


def test_every_operation_is_drawn_and_recorded(records):
    table = (Path(__file__).parents[2] / "src/ops/table.c").read_text()
    names = set(re.findall(r"^ +(?:ROW\(|ONE_OF\(\w+, )(\w+)\)", table, re.MULTILINE))
    names.remove("downsample")  # TT-NN no longer has it.
    assert {name.split(".")[-1] for name in random_calls.MAKERS} == names
    assert {record["op"].split(".")[-1] for record in records} == names
