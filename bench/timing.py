"""Interleaved rounds, and ratios with their spread."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypedDict

Timer = Callable[[], float]  # Runs once, and returns the seconds that count.


class Figure(TypedDict):
    """A median, between the first and third quartiles."""

    median: float
    low: float
    high: float


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        result = action()
    elapsed = time.perf_counter() - start
    del result  # Freeing an output is not part of making it.
    return elapsed / repeats


def interleave(timers: Mapping[str, Timer], rounds: int) -> dict[str, list[float]]:
    """Each round runs every timer once, so that a noisy moment touches them all."""
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            times[name].append(timer())
    return times


def divided(a: Sequence[float], b: Sequence[float]) -> list[float]:
    return [x / y for x, y in zip(a, b, strict=True)]


def figure(values: Sequence[float]) -> Figure:
    low, median, high = statistics.quantiles(values, n=4, method="inclusive")
    return {"median": median, "low": low, "high": high}
