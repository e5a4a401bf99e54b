"""Asks TT-NN, on a mock device, for the output specs of calls from tests/ops/random_calls.py.

As a script it is the process that holds the mock: `ask_ttnn.py CHIP CALLS ANSWERS` appends a line
of JSON to ANSWERS for each call that has none yet.
"""

import json
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import mock_device

sys.path.insert(0, str(Path(__file__).parents[1] / "ops"))
import performing
import random_calls

MESH = {"shape": (1, random_calls.DEVICES), "dispatch": "worker", "fabric": True}
SECONDS_FOR_A_CALL = 60  # A few never return.


def ask(chip, calls):
    """For each call, the list of its outputs, or None if TT-NN refused it or crashed."""
    with mock_device.environment(chip) as variables, tempfile.TemporaryDirectory() as folder:
        questions, answers = Path(folder, "calls.json"), Path(folder, "answers.jsonl")
        questions.write_text(json.dumps(calls))
        command = [sys.executable, __file__, chip, questions, answers]
        while len(lines := read_lines(answers)) < len(calls):
            done = subprocess.run(command, env=variables, capture_output=True, text=True)
            assert done.returncode <= 0 and answers.exists(), done.stdout + done.stderr
            if len(read_lines(answers)) < len(calls):
                with answers.open("a") as file:
                    print("null", file=file)
        return list(map(json.loads, lines))


def read_lines(path):
    return path.read_text().splitlines() if path.exists() else []


def answer(device, call):
    import torch
    import ttnn

    def allocate(shape, dtype, layout, memory):
        return ttnn.allocate_tensor_on_device(ttnn.Shape(shape), dtype, layout, device, memory)

    extra, given = {"device": device} if call["op"] in ("full", "conv2d") else {}, call["kwargs"]
    if call["op"] == "conv2d":
        weights = torch.zeros(given["out_channels"], given["in_channels"], *given["kernel_size"])
        extra["weight_tensor"] = ttnn.from_torch(weights, ttnn.bfloat16)
    try:
        outputs = performing.perform(ttnn, call, allocate, **extra)
        return [performing.describe(tensor, tensor.memory_config()) for tensor in outputs]
    except (RuntimeError, ValueError, IndexError, TypeError):
        return None
    finally:
        device.clear_program_cache()  # Programs keep tensors in L1, which would sway later calls.


def main(chip, questions, answers):
    calls = json.loads(Path(questions).read_text())[len(read_lines(Path(answers))) :]
    options = MESH if chip == "t3k" else {"l1_small_size": 32768}
    with mock_device.opened(**options) as device, open(answers, "a") as file:
        for call in calls:
            signal.alarm(SECONDS_FOR_A_CALL)
            print(json.dumps(answer(device, call)), file=file, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
