"""Measuring a case on one thread, against memcpy and the peers."""

from __future__ import annotations

import ctypes
import statistics
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from cases import REAL_SHAPES, Case
from library import Array, Library, Run, Workload, arena, fresh_bytes
from peers import Peer, peers_for
from timing import Timer, divided, figure, interleave, seconds

SHORTEST_TIMING_BYTES = 32 << 20
FRESH_ROUNDS = 3  # Some peers take seconds.


def larger_side(work: Workload) -> int:
    if work.case.quantised:
        return 2 * work.values.size
    return max(work.input.nbytes, work.output_bytes)


def repeats_for(work: Workload) -> int:
    return max(SHORTEST_TIMING_BYTES // larger_side(work), 1)


def into_reused(run: Run, out: Array, repeats: int) -> Timer:
    return partial(seconds, partial(run, out), repeats)


def into_fresh(run: Run, size: int) -> Timer:
    return lambda: seconds(partial(run, fresh_bytes(size)))


def memcpy_of(size: int) -> Run:
    source = arena("memcpy's input").first(size)
    return lambda out: ctypes.memmove(out.ctypes.data, source.ctypes.data, size)


def reused_timers(work: Workload, runs: dict[str, Run]) -> dict[str, Timer]:
    size, repeats = larger_side(work), repeats_for(work)
    out = work.buffer("output", work.output_bytes)
    timers = {"memcpy": into_reused(memcpy_of(size), arena("memcpy's output").first(size), repeats)}
    return timers | {name: into_reused(run, out, repeats) for name, run in runs.items()}


def differing_share(work: Workload, peer: Peer) -> float:
    ours, theirs = fresh_bytes(work.output_bytes), fresh_bytes(work.output_bytes)
    work.runner()(ours)
    result = peer.run(theirs)
    return float(np.mean(ours != (peer.own_output(result) if peer.own_output else theirs)))


def against_memcpy(times: dict[str, list[float]], names: list[str]) -> dict[str, Any]:
    return {name: figure(divided(times[name], times["memcpy"])) for name in names}


def measure_fresh(work: Workload, runs: dict[str, Run]) -> dict[str, Any]:
    size = larger_side(work)
    timers = {"memcpy": into_fresh(memcpy_of(size), size)}
    timers |= {name: into_fresh(run, work.output_bytes) for name, run in runs.items()}
    return against_memcpy(interleave(timers, FRESH_ROUNDS), list(runs))


def measure_shapes(library: Library, case: Case, rounds: int) -> list[dict[str, Any]]:
    """From the best to the worst."""
    rows = []
    for shape in REAL_SHAPES:
        work = Workload(library, replace(case, shape=shape))
        times = interleave(reused_timers(work, {"ours": work.runner()}), rounds)
        speed = larger_side(work) / statistics.median(times["ours"])
        rows.append(
            {"shape": shape, "bytes_per_second": speed, **against_memcpy(times, ["ours"])["ours"]}
        )
    return sorted(rows, key=lambda row: row["median"])


def measure(library: Library, case: Case, rounds: int, with_peers: bool) -> dict[str, Any]:
    shapes = measure_shapes(library, case, rounds) if case.on_real_shapes else []
    work = Workload(library, case)
    peers = peers_for(work) if case.compared and with_peers else {}
    runs = {"Tilewright": work.runner()}
    if library.isa == "avx512" and case.compared:
        runs["AVX2 alone"] = work.runner("avx2")
    reused = runs | {name: peer.run for name, peer in peers.items() if not peer.own_output}
    timers = reused_timers(work, reused)
    if case.twin:
        twin = Workload(library, replace(case, shape=case.twin, misaligned=0), "twin")
        twin_timers = reused_timers(twin, {"Tilewright": twin.runner()})
        timers |= {f"twin {name}": timer for name, timer in twin_timers.items()}
    row: dict[str, Any] = {
        "name": case.name,
        "shape": case.shape,
        "real_shapes": shapes,
        "bytes": larger_side(work),
        "target": (library.isa == "avx512" and case.avx512_target) or case.target,
        "differing_bytes": {name: differing_share(work, peer) for name, peer in peers.items()},
    }
    times = interleave(timers, rounds)
    row["memcpy_seconds"] = statistics.median(times["memcpy"])
    row["reused"] = against_memcpy(times, list(reused))
    if case.twin:
        scale = divided(times["memcpy"], times["twin memcpy"])
        if case.per_byte:
            scale = [larger_side(work) / larger_side(twin)] * rounds
        row["against_twin"] = figure(
            divided(divided(times["Tilewright"], times["twin Tilewright"]), scale)
        )
    if case.compared and with_peers:
        row["fresh"] = measure_fresh(work, runs | {name: peer.run for name, peer in peers.items()})
    return row
