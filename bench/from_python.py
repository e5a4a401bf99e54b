"""Times tilewright.from_torch beside ttnn.from_torch. Run it with a Python that has both.

Rounds are interleaved, each library uses its default threads, and every output is a new tensor.
"New pages" keeps the earlier outputs alive, so that Tilewright has no freed buffer to use again.
"""

import argparse
import os
import statistics
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

import tilewright

MOCK_CLUSTER = Path(__file__).resolve().parents[1] / "tests/conformance/mock_cluster.yaml"


def import_ttnn() -> Any:
    os.environ.setdefault("TT_METAL_MOCK_CLUSTER_DESC_PATH", str(MOCK_CLUSTER))
    os.environ.setdefault("LOGURU_LEVEL", "ERROR")
    os.environ.setdefault("TT_LOGGER_LEVEL", "error")
    import ttnn

    return ttnn


def time_calls(library: Any, source: Any, dtype_name: str, calls: int) -> tuple[float, Any]:
    """Seconds for each call, and the last result."""
    convert, dtype, layout = library.from_torch, getattr(library, dtype_name), library.TILE_LAYOUT
    start = time.perf_counter()
    for _ in range(calls):
        result = convert(source, dtype, layout=layout)
    return (time.perf_counter() - start) / calls, result


def measure(
    ttnn: Any, source: Any, dtype_name: str, rounds: int, calls: int, keep: bool
) -> tuple[list[float], list[float]]:
    # Untimed: uses up the freed buffers that Tilewright holds, or leaves it one.
    kept = [time_calls(tilewright, source, dtype_name, 1)[1] for _ in range(4 if keep else 1)]
    ours, theirs = [], []
    for _ in range(rounds):
        if not keep:
            kept.clear()
        seconds, expected = time_calls(ttnn, source, dtype_name, calls)
        theirs.append(seconds)
        seconds, result = time_calls(tilewright, source, dtype_name, calls)
        ours.append(seconds)
        their_bytes = np.from_dlpack(expected.host_buffer().get_shard(ttnn.MeshCoordinate(0, 0)))
        if not np.array_equal(result.data, their_bytes.view(np.uint8)):
            raise SystemExit(f"the bytes differ for {dtype_name}")
        kept.append(result)
        del result, expected, their_bytes
    return ours, theirs


def spread(seconds: list[float]) -> str:
    scale, unit = (1e3, "ms") if min(seconds) > 1e-3 else (1e6, "us")
    middle, low, high = (
        scale * s for s in (statistics.median(seconds), min(seconds), max(seconds))
    )
    return f"{middle:.1f} {unit} ({low:.1f} to {high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    rounds, ttnn = parser.parse_args().rounds, import_ttnn()
    large, tile = (torch.randn(shape).to(torch.bfloat16) for shape in [(4096, 14336), (32, 32)])
    cases = [
        ("4096x14336, new pages", large, rounds, 1, True),
        ("4096x14336", large, rounds, 1, False),
        ("32x32", tile, 50 * rounds, 50, False),  # Short rounds, so that few are interrupted.
    ]
    print("| bfloat16 source | To tiles of | Tilewright | TT-NN | Speed-up |")
    print("|---|---|---|---|---|")
    for name, source, case_rounds, calls, keep in cases:
        for dtype_name in "bfloat16", "bfloat8_b", "bfloat4_b":
            ours, theirs = measure(ttnn, source, dtype_name, case_rounds, calls, keep)
            ratio = statistics.median(theirs) / statistics.median(ours)
            print(f"| {name} | {dtype_name} | {spread(ours)} | {spread(theirs)} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
