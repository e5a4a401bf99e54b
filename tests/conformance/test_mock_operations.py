"""Every operation's output specs, against TT-NN's on mock Wormhole and Blackhole devices.

TILEWRIGHT_SEED picks other calls, and TILEWRIGHT_CALLS says how many to make of most operations on
each chip. As a script, this records the sample that tests/ops replays.
"""

import gzip
import json
import os
from pathlib import Path

import ask_ttnn
import judging
import mock_device
import random_calls

EXAMPLES = Path(__file__).parents[2] / "examples"


def accepted_calls(seed, count):
    records = []
    for chip in judging.CHIPS:
        names = random_calls.COLLECTIVES if chip == "t3k" else random_calls.ON_ONE_CHIP
        calls = random_calls.random_calls(names, count, f"{seed}/{chip}")
        for call, outputs in zip(calls, ask_ttnn.ask(chip, calls), strict=True):
            records += [{"chip": chip} | call | {"outputs": outputs}] * (outputs is not None)
    return records


def test_random_calls(capsys):
    seed, count = os.environ.get("TILEWRIGHT_SEED", "1"), os.environ.get("TILEWRIGHT_CALLS", "12")
    summary = judging.judge(accepted_calls(seed, int(count)))
    with capsys.disabled():
        print(f"\nSeed {seed}. {summary}")


# Runs the example twice, the second time with ttnn in the place of tilewright.
EXAMPLE = """
import json, sys
sys.path[:0] = sys.argv[1:]
import mock_device, performing, ttnn
import transformer_block as example

def steps(memory_of):
    seen = []
    example.show = lambda step, x: seen.append([step, performing.describe(x, memory_of(x))]) or x
    example.prefill_and_decode(100)
    return seen

ours = steps(lambda spec: spec.memory_config)
with mock_device.opened() as device:
    example.tw = ttnn
    example.tensor = lambda shape, dtype=ttnn.bfloat16, memory=None: ttnn.allocate_tensor_on_device(
        ttnn.Shape(shape), dtype, ttnn.TILE_LAYOUT, device, memory or ttnn.DRAM_MEMORY_CONFIG
    )
    print(json.dumps([ours, steps(lambda tensor: tensor.memory_config())]))
"""


def test_the_transformer_example_runs_in_ttnn_with_the_same_specs():
    done = mock_device.run("n150", "-c", EXAMPLE, EXAMPLES, Path(random_calls.__file__).parent)
    ours, theirs = (
        [(step, judging.comparable(spec)) for step, spec in steps]
        for steps in json.loads(done.stdout.splitlines()[-1])
    )
    assert len(ours) > 30
    assert ours == theirs


if __name__ == "__main__":
    lines = (json.dumps(record, separators=(",", ":")) for record in accepted_calls("sample", 24))
    judging.RECORDING.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
