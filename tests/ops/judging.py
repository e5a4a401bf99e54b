"""Tilewright's output specs, set against TT-NN's answers to the calls of random_calls.py."""

import collections
import json
from pathlib import Path

import drawing
import performing
import random_calls

import tilewright as tw

RECORDING = Path(__file__).with_name("recorded_calls.jsonl.gz")

# How each mock is opened, in Tilewright's words.
CHIPS = {
    "n150": {"chip": "n150,l1_small=32KiB"},
    "p150": {"chip": "p150,l1_small=32KiB"},
    "t3k": {"chip": "t3k,dispatch=worker", "num_devices": random_calls.DEVICES},
}


def as_spec(shape, dtype, layout, memory):
    return tw.TensorSpec(shape, dtype, layout, memory_config=memory)


def our_outputs(call, chip):
    outputs = performing.perform(tw, call, as_spec, **CHIPS[chip])
    specs = [getattr(output, "spec", output) for output in outputs]  # `full` gives a tensor.
    return [performing.describe(spec, spec.memory_config) for spec in specs]


def comparable(tensor):
    """The same cores are the same grid, however they are cut into ranges."""
    memory = dict(tensor["memory"])
    memory["grid"] = sorted(
        (x, y)
        for x0, y0, x1, y1 in memory.get("grid", ())
        for x in range(x0, x1 + 1)
        for y in range(y0, y1 + 1)
    )
    return tensor | {"memory": memory}


def ignores_options_when_idle(call, theirs, ours):
    """With nothing else to do TT-NN returns its input, whatever dtype or memory was asked for."""
    if call["op"] not in ("to_layout", "to_memory_config", "pad"):
        return False
    given = comparable(call["inputs"][0])
    return all(theirs[0][key] == value for key, value in given.items()) and obeys(call, ours[0])


def ignores_dtype_of_rows(call, theirs, ours):
    """TT-NN's embedding casts only a result in tiles."""
    is_rows = call["op"] == "embedding" and theirs[0]["layout"] == drawing.ROWS
    return is_rows and obeys(call, ours[0]) and ours[0] | {"dtype": theirs[0]["dtype"]} == theirs[0]


def loses_padding_above_rank_4(call, theirs, ours):
    """TT-NN folds the outer dims to tilize, and forgets the padding when it unfolds them."""
    if call["op"] != "tilize_with_val_padding" or len(ours[0]["shape"]) <= 4:
        return False
    is_as_asked = ours[0]["padded"] == call["args"][0]
    return is_as_asked and ours[0] | {"padded": theirs[0]["padded"]} == theirs[0]


def obeys(call, ours):
    memory = call["kwargs"].get("memory_config", ours["memory"])
    is_there = (
        ours["memory"]["kind"] == memory["kind"] and ours["memory"]["buffer"] == memory["buffer"]
    )
    return is_there and ours["dtype"] == call["kwargs"].get("dtype", ours["dtype"])


# docs/output-specs.md lists the same.
DELIBERATE_DIFFERENCES = [
    ignores_options_when_idle,
    ignores_dtype_of_rows,
    loses_padding_above_rank_4,
]


def judge(records):
    """Checks records of a `chip`, a call and TT-NN's `outputs`, and returns a line of counts."""
    verdicts, faults = collections.Counter(), []
    for record in records:
        try:
            ours = list(map(comparable, our_outputs(record, record["chip"])))
        except tw.Error as error:
            faults.append(f"refused ({error}): {json.dumps(record)}")
            continue
        theirs = list(map(comparable, record["outputs"]))
        reasons = (each.__name__ for each in DELIBERATE_DIFFERENCES if each(record, theirs, ours))
        verdict = "same" if ours == theirs else next(reasons, None)
        verdicts[verdict] += 1
        if verdict is None:
            faults.append(
                f"{json.dumps(record)}\n  gave {json.dumps(our_outputs(record, record['chip']))}"
            )
    summary = f"Of {len(records)} calls that TT-NN accepts: {dict(verdicts)}"
    assert not faults, "\n".join([summary, *sorted(faults, key=len)[:10]])
    assert verdicts["same"] >= 0.99 * len(records) > 0, summary
    return summary
