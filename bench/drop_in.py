"""The CPU time and memory of loading a Llama of 1 GiB on a mock, with and without the drop-in.

Each run is a fresh process, and only the loading counts. With TT_METAL_MODELS set to a tt-metal
source tree, the loaders are upstream's. Without it, they are the small ones of the tests.
scripts/bench --drop-in runs this. It needs about 2 GiB free in the temporary folder.
"""

from __future__ import annotations

import argparse
import importlib
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
FOLDERS = [ROOT / "tests" / name for name in ("conformance/loaders", "conformance", "upstream", "")]
CONFIG = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "torch_dtype": "bfloat16",
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 7,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 64,
    "vocab_size": 32000,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "hidden_act": "silu",
    "tie_word_embeddings": False,
}
MODES = {"TT-NN": "", "Drop-in": "1", "Lazy": "lazy"}
# For lazy weights: the most CPU time, as a share of TT-NN's, and the most added anonymous memory.
MOST_TIME, MOST_MIB = {"cold": 1 / 8, "warm": 3 / 4}, 128


def anonymous_mib() -> int:
    return int(Path("/proc/self/status").read_text().split("RssAnon:")[1].split()[0]) >> 10


def loader(sink: str, mesh: Any) -> Callable[[], object]:
    """Imports all that the loading will, so that none of it is counted."""
    checkpoint, cache = Path(os.environ["HF_MODEL"]), Path(os.environ["TT_CACHE_PATH"])
    if not os.environ.get("TT_METAL_MODELS"):
        import small_model

        return lambda: small_model.load(mesh, checkpoint, cache, sink)
    import upstream_model

    sys.path.append(os.environ["TT_METAL_MODELS"])
    for module in "tt_transformers.tt.model", "common.models.llama3_8b.model":
        importlib.import_module(f"models.{module}")
    from transformers import AutoModelForCausalLM, LlamaForCausalLM  # noqa: F401

    construct = getattr(upstream_model, "tt_transformers" if sink == "as_tensor" else sink)
    return lambda: construct(mesh, "accuracy")


def measure_here(sink: str) -> None:
    import mock_device

    with mock_device.opened() as mesh:
        load, done = loader(sink, mesh), threading.Event()
        sizes = [anonymous_mib()]

        def watch() -> None:
            while not done.wait(0.01):
                sizes.append(anonymous_mib())

        threading.Thread(target=watch).start()
        start = time.process_time()
        try:
            load()
        finally:
            done.set()
        print(json.dumps([time.process_time() - start, max(sizes) - sizes[0]]))


def measure(sink: str, mode: str, checkpoint: Path, cache: Path) -> tuple[float, int]:
    import mock_device

    with mock_device.environment("n150") as variables:
        variables["PYTHONPATH"] = os.pathsep.join([*map(str, FOLDERS), variables["PYTHONPATH"]])
        variables |= {"HF_MODEL": str(checkpoint), "TT_CACHE_PATH": str(cache)}
        variables |= {"TILEWRIGHT_DROP_IN": mode, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
        command = [sys.executable, os.path.abspath(__file__), "--measure", sink]
        done = subprocess.run(
            command, env=variables, cwd=cache.parent, capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(done.stderr)
    seconds, mib = json.loads(done.stdout.splitlines()[-1])
    return seconds, mib


def write_checkpoint(folder: Path) -> None:
    import torch
    from safetensors.torch import save_file

    from cache_listings import model_shapes

    shapes = model_shapes(CONFIG)
    tensors = {name: (torch.randn(shape) / 50).bfloat16() for name, shape in shapes.items()}
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})
    (folder / "config.json").write_text(json.dumps(CONFIG))


def compare(sink: str, checkpoint: Path, rounds: int) -> None:
    runs: dict[tuple[str, str], list[tuple[float, int]]] = {}
    cache = checkpoint.parent / "cache"
    for _ in range(rounds):
        for name, mode in MODES.items():
            for start in MOST_TIME:
                runs.setdefault((start, name), []).append(measure(sink, mode, checkpoint, cache))
            shutil.rmtree(cache)
    for start, name in ((start, name) for start in MOST_TIME for name in MODES):
        times, mib = [run[0] for run in runs[start, name]], max(run[1] for run in runs[start, name])
        median = statistics.median(times)
        share = median / statistics.median(run[0] for run in runs[start, "TT-NN"])
        verdict = "met" if share <= MOST_TIME[start] and mib <= MOST_MIB else "MISSED"
        target = f"{MOST_TIME[start]:.3f} and {MOST_MIB} MiB: {verdict}" if name == "Lazy" else ""
        seconds = f"{median:.2f} ({min(times):.2f} to {max(times):.2f})"
        print(
            f"| {sink} | {start} | {name} | {seconds} | {share:.3f} | {mib} | {target} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    sys.path += map(str, FOLDERS)
    if arguments.measure:
        measure_here(arguments.measure)
        return
    print("| Through | Start | Mode | CPU seconds | Of TT-NN's | Added anonymous MiB | Target |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_checkpoint(Path(folder, "llama"))
        for sink in "as_tensor", "lazy_weight":
            compare(sink, Path(folder, "llama"), arguments.rounds)


if __name__ == "__main__":
    main()
