"""What a second thread gains, beside what the machine gives two independent processes."""

from __future__ import annotations

import multiprocessing
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from cases import Case
from library import Library, Workload, touched_bytes
from timing import divided, figure, interleave, seconds

Action = Callable[[], object]

SHAPES = {"wide": (32, 1 << 20), "tall": (1 << 20, 32), "square": (5792, 5792)}
FAST_REPEATS = 10  # So that waking the other process is a small part of its time.
SMALL_SIDES = (32, 256, 512, 768, 1024)
CASE = Case("", "bfloat16", "bfloat8_b")


def action(library: Library, shape: tuple[int, int], isa: str, threads: int = 1) -> Action:
    work = Workload(library, replace(CASE, shape=shape), f"{os.getpid()} {shape}")
    once = partial(work.runner(isa, threads), touched_bytes(work.output_bytes))
    return partial(seconds, once, 1 if isa == "scalar" else FAST_REPEATS)


class Rival:
    """Another process that does the same work, on data of its own, whenever it is told to."""

    def __init__(self, library: Library, shape: tuple[int, int], isa: str) -> None:
        forking = multiprocessing.get_context("fork")
        self.pipe, theirs = forking.Pipe()

        def serve() -> None:
            work = action(library, shape, isa)
            theirs.send("ready")
            while theirs.recv():
                work()
                theirs.send("done")

        self.process = forking.Process(target=serve, daemon=True)
        self.process.start()
        self.pipe.recv()

    def alongside(self, work: Action) -> None:
        self.pipe.send(True)
        work()
        self.pipe.recv()

    def stop(self) -> None:
        self.pipe.send(False)
        self.process.join()


def together(actions: list[Action]) -> None:
    others = [threading.Thread(target=other) for other in actions[1:]]
    for thread in others:
        thread.start()
    actions[0]()
    for thread in others:
        thread.join()


def speed_ups(library: Library, name: str, isa: str, rounds: int) -> dict[str, Any]:
    shape = height, width = SHAPES[name]
    rival = Rival(library, shape, isa)
    alone = action(library, shape, isa)
    top = (height // 32 + 1) // 2 * 32
    halves = [action(library, (rows, width), isa) for rows in (top, height - top) if rows]
    actions: dict[str, Action] = {
        "alone": alone,
        "threads": action(library, shape, isa, threads=2),
        "rows": partial(together, halves),
        "processes": partial(rival.alongside, alone),
    }
    times = interleave({key: partial(seconds, value) for key, value in actions.items()}, rounds)
    rival.stop()
    per_tensor = [elapsed / 2 for elapsed in times["processes"]]
    return {
        "name": f"{name} {list(shape)}, {library.isa if isa == 'auto' else isa}",
        "two threads": figure(divided(times["alone"], times["threads"])),
        "by rows alone": figure(divided(times["alone"], times["rows"])),
        "two processes": figure(divided(times["alone"], per_tensor)),
        "threads / processes": figure(divided(per_tensor, times["threads"])),
    }


def small_speed_up(library: Library, side: int, rounds: int) -> dict[str, Any]:
    timers = {
        str(threads): partial(seconds, action(library, (side, side), "auto", threads), 20)
        for threads in (1, 2)
    }
    times = interleave(timers, rounds)
    return {"name": f"small {[side, side]}", "two threads": figure(divided(times["1"], times["2"]))}


def measure_threads(library: Library, rounds: int) -> list[dict[str, Any]]:
    """The scalar kernels stand for work that memory does not limit."""
    rows = [speed_ups(library, name, isa, rounds) for isa in ("auto", "scalar") for name in SHAPES]
    return rows + [small_speed_up(library, side, rounds) for side in SMALL_SIDES]
