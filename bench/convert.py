"""Times `tilewright convert` against `cp` on a RAM disk, and reads its peak memory.

Needs about 9 GiB free in the folder, and nothing but Python.
"""

import argparse
import json
import math
import os
import random
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

Shapes = dict[str, tuple[int, ...]]
MIB = 1 << 20


@dataclass
class Case:
    title: str
    shapes: Shapes
    config: dict[str, object]
    flags: list[str]
    target: float


def plain_case() -> Case:
    shapes: Shapes = {"embedding": (131072, 4096)}
    shapes |= {f"layers.{i}.weight": (4096, 8192) for i in range(16)}
    return Case("2 GiB, one tensor of 1 GiB", shapes, {}, ["--dtype", "bfloat8_b"], 1.0)


def llama_case(mesh: str) -> Case:
    """Llama-3.1-8B with five of its layers."""
    hidden, mlp, vocabulary, layers = 4096, 14336, 128256, 5
    shapes: Shapes = {
        "model.embed_tokens.weight": (vocabulary, hidden),
        "lm_head.weight": (vocabulary, hidden),
        "model.norm.weight": (hidden,),
    }
    layer = {
        "input_layernorm": (hidden,),
        "post_attention_layernorm": (hidden,),
        "self_attn.q_proj": (hidden, hidden),
        "self_attn.k_proj": (1024, hidden),
        "self_attn.v_proj": (1024, hidden),
        "self_attn.o_proj": (hidden, hidden),
        "mlp.gate_proj": (mlp, hidden),
        "mlp.up_proj": (mlp, hidden),
        "mlp.down_proj": (hidden, mlp),
    }
    for i in range(layers):
        shapes |= {f"model.layers.{i}.{name}.weight": shape for name, shape in layer.items()}
    config: dict[str, object] = {
        "hidden_size": hidden,
        "intermediate_size": mlp,
        "vocab_size": vocabulary,
        "num_hidden_layers": layers,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
    }
    flags = ["--recipe", "tt_transformers", "--mesh", mesh, "--set", "model=Llama-3.1-8B"]
    return Case(f"4 GiB, Llama recipe, {mesh}", shapes, config, flags, 1.25)


def write_model(folder: Path, case: Case) -> None:
    """Random bfloat16 values with the spread of real weights."""
    block = bytearray(random.Random(0).randbytes(MIB))
    block[1::2] = bytes(byte & 0x83 | 0x38 for byte in block[1::2])
    header, end = {}, 0
    for name, shape in case.shapes.items():
        size = 2 * math.prod(shape)
        header[name] = {"dtype": "BF16", "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(case.config))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for start in range(0, end, MIB):
            file.write(block[: end - start])


def run(*command: str | Path) -> tuple[float, float]:
    """The seconds that a command takes, and its peak resident memory in MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(case: Case, tilewright: list[str], folder: Path, repeats: int) -> None:
    model, out = folder / "model", folder / "out"
    write_model(model, case)
    copies, conversions, reruns = [], [], []
    for _ in range(repeats):
        copies.append(run("cp", "-r", model, out))
        shutil.rmtree(out)
        convert = [*tilewright, str(model), "-q", "-o", str(out), *case.flags]
        conversions.append(run(*convert))
        reruns.append(run(*convert))
        shutil.rmtree(out)
    shutil.rmtree(model)
    cp, first, again = (
        statistics.median(seconds for seconds, _ in runs) for runs in (copies, conversions, reruns)
    )
    memory = max(mib for _, mib in conversions + reruns)
    print(
        f"{case.title:28} {cp:6.2f} s {first:6.2f} s {first / cp:6.2f}x {case.target:6.2f}x "
        f"{again:6.2f} s {memory:5.0f} MiB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilewright", default=Path(__file__).parent.parent / "build/tilewright")
    parser.add_argument("--folder", default="/dev/shm", help="on a RAM disk")
    parser.add_argument("--repeats", type=int, default=5, help="the median is shown")
    parser.add_argument("--threads")
    parser.add_argument("--only", default="", help="the cases with this in their title")
    options = parser.parse_args()
    command = [str(options.tilewright), "convert"]
    command += ["--threads", options.threads] if options.threads else []
    print(f"{'':28} {'cp':>8} {'convert':>8} {'ratio':>7} {'target':>7} {'rerun':>8} {'memory':>9}")
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for case in (plain_case(), llama_case("1x1"), llama_case("1x8")):
            if options.only in case.title:
                measure(case, command, Path(folder), options.repeats)


if __name__ == "__main__":
    main()
