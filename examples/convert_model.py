"""Converts the checkpoint in model/ to a weight cache, and checks it."""

import sys

import tilewright


def show(done: int, total: int) -> None:
    print(f"{done} of {total} bytes", file=sys.stderr)


print(tilewright.convert("model", "cache", tilewright.bfloat8_b, progress=show))

report = tilewright.verify("cache", against="model")
print(report)
sys.exit(0 if report.passed else 1)
