"""Every command, with each allocation, read, write and rename going wrong in turn (see inject.c).

A run may shrug a fault off, and must then do exactly what an undisturbed run does. Otherwise it
must fail with a message, and leave only whole files. It may never crash or leak.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from quantised import Checkpoint

SPEC = {
    "shape": [40, 64],
    "dtype": "bfloat8_b",
    "memory": {"layout": "width", "buffer": "l1", "shard_shape": [64, 32], "grid": [[0, 0, 1, 0]]},
}
RECIPE = {
    "tilewright_recipe": 1,
    "values": {"rows": "config.hidden_size"},
    "folder": "cache",
    "rules": [
        {"match": "ids", "skip": True},
        {
            "tensor": "model.embed_tokens.weight",
            "name": "embedding_{rows}",
            "steps": [{"reshape": [1, "rows", 64]}],
            "mapper": {"dims": [None, 2]},
        },
    ],
}
MLIR = (
    "tensor<64x64xbf16, #ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, "
    "memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<dram>>, <interleaved>>>"
)

# Each runs in a folder of its own, which starts with a copy of any input that is named after " + ".
RUNS = {
    "accuracy": "accuracy ../model",
    "convert": "convert ../model -o cache --dtype bfloat8_b",
    "convert-again": "convert ../model -o cache --dtype bfloat8_b + cache",
    "convert-like": "convert ../model -o other --like ../cache",
    "convert-recipe": "convert ../model --cache-root . --recipe ../recipe.json --mesh 1x2",
    "convert-threads": "convert ../large.npy -o cache --dtype bfloat4_b --threads 3",
    "diff": "diff ../cache ../cache",
    "explain": "explain --spec ../spec.json --pages --svg layout.svg",
    "explain-type": f"explain '{MLIR}' --json",
    "export": "export ../quantised -o exported --shard-size 3000",
    "export-again": "export ../quantised -o exported --shard-size 3000 + exported",
    "export-cache": "export ../cache --against ../model -o exported --dtype bfloat8_b",
    "inspect": "inspect ../packed.tensorbin --json",
    "inspect-cache": "inspect ../cache",
    "inspect-checkpoint": "inspect ../model",
    "inspect-quantised": "inspect ../quantised",
    "inspect-file": "inspect ../names.safetensors",
    "mlir": "mlir ../dump.mlir --html -o layouts.html",
    "pack": "pack ../small.npy --spec ../spec.json -o packed.tensorbin",
    "pack-over": "pack ../model --tensor ids -o packed.tensorbin + packed.tensorbin",
    "recipe": "recipe tt_transformers",
    "split": "split --shape 64x96 --grid 8x8 --svg split.svg",
    "suggest": "suggest --shape 64x96",
    "unpack": "unpack ../packed.tensorbin -o values.npy",
    "unpack-safetensors": "unpack ../packed.tensorbin -o values.safetensors",
    "verify": "verify ../cache --against ../model",
}
HARMLESS = ["short", "retry", "thread"]
OF_FILES = ["open", "close", "stat", "read", "shrink", "write", "rename", "ctrl-c", *HARMLESS]


@pytest.fixture(scope="module")
def inputs(tilewright, write_checkpoint, write_safetensors):
    # Thousands of runs go much faster in memory.
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.path.isdir("/dev/shm") else None) as name:
        folder = Path(name)
        values = np.random.default_rng(1).standard_normal((1024, 1024), np.float32)
        small = values[:40, :64].copy()
        np.save(folder / "large.npy", values)
        np.save(folder / "small.npy", small)
        tensors = {"model.embed_tokens.weight": small, "ids": np.arange(5)}
        write_checkpoint(folder / "model", tensors, config={"hidden_size": 40}, files=2)
        write_safetensors(folder / "names.safetensors", {"a" * 20: small, "b" * 30: small})
        (folder / "spec.json").write_text(json.dumps(SPEC))
        (folder / "recipe.json").write_text(json.dumps(RECIPE))
        (folder / "dump.mlir").write_text(f"func.func @main(%arg0: {MLIR}) {{\n  return\n}}\n")
        tilewright("pack", "small.npy", "--spec", SPEC, "-o", "packed.tensorbin", cwd=folder)
        tilewright("convert", "model", "-o", "cache", "--dtype", "bfloat8_b", cwd=folder)
        quantised = Checkpoint("int4-packed-asym-group-bf16").add("a", (40, 32)).add("b", (9, 64))
        quantised.files["tokenizer.json"] = {}
        quantised.write(write_checkpoint, folder / "quantised")
        tilewright("export", "quantised", "-o", "exported", "--shard-size", 3000, cwd=folder)
        yield folder


@dataclass
class Outcome:
    status: int
    output: str
    message: str
    files: dict
    counts: list  # Calls, leaked blocks and leaked descriptors. Empty if a signal ended the run.


class Trial:
    def __init__(self, tilewright, inputs, name, environment):
        library = tilewright.path.parent / "tests/libinject_faults.so"
        if not library.exists():
            pytest.skip("faults are injected only with glibc, and without sanitizers")
        line, _, self.copied = RUNS[name].partition(" + ")
        self.command = tilewright.line(*shlex.split(line))
        self.folder, self.report = inputs / "work", inputs / "report"
        self.environment = environment | {"LD_PRELOAD": library, "FAULT_REPORT": self.report}

    def reset(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        if self.copied:
            source = self.folder.parent / self.copied
            (shutil.copytree if source.is_dir() else shutil.copy)(source, self.folder / self.copied)

    def files(self):
        paths = filter(Path.is_file, self.folder.rglob("*"))
        return {path.name: path.read_bytes() for path in paths}

    def run(self, kind, at):
        self.report.write_text("")
        done = subprocess.run(
            self.command,
            cwd=self.folder,
            env=self.environment | {"FAULT_KIND": kind, "FAULT_AT": str(at)},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=60,
        )
        output = re.sub(r" in [\d.]+ m?s\b.*", "", done.stdout)
        counts = [int(count) for count in self.report.read_text().split()]
        return Outcome(done.returncode, output, done.stderr, self.files(), counts)


def is_manifest(name):
    """A manifest may be in any state that the next run can recover from."""
    return name.startswith("tilewright-manifest")


def data_of(files):
    return {name: content for name, content in files.items() if not is_manifest(name)}


def complaints(trial, kind, outcome, good, before):
    failure = -signal.SIGINT if kind == "ctrl-c" else 1
    if outcome.status != 0 and (kind in HARMLESS or outcome.status != failure):
        yield f"exit status {outcome.status}"
    if any(outcome.counts[1:]):
        yield "leaked {1} blocks and {2} descriptors".format(*outcome.counts)
    if outcome.status == 1 and not (outcome.message or outcome.output != good.output):
        yield "failed without a word"
    if (
        outcome.status == 1
        and kind == "allocate"
        and "memory" not in outcome.message + outcome.output
    ):
        yield "did not blame the memory"
    if outcome.status == 0 and outcome.output != good.output and not trial.copied:
        yield f"succeeded, but printed {outcome.output[:300]!r}"
    if outcome.status == 0 and data_of(outcome.files).keys() != data_of(good.files).keys():
        yield f"succeeded, but left {list(outcome.files)}"
    for name, content in data_of(outcome.files).items():
        if content != good.files.get(name) and (content != before.get(name) or not outcome.status):
            yield f"left a bad file, {name}"
    if data_of(before).keys() - outcome.files.keys():
        yield "lost a file"
    if any(map(is_manifest, outcome.files)) and outcome.files not in (good.files, before):
        again = trial.run("", 0)
        if again.status != 0 or again.files != good.files:
            yield f"a second run did not finish the job: {list(again.files)} {again.message}"


def check_each_call(trial, kinds):
    found, tried = [], 0
    for kind in kinds:
        trial.reset()
        before = trial.files()
        good = trial.run(kind, 0)
        assert (good.status, good.counts[1:]) == (0, [0, 0]), good.message
        for at in range(1, good.counts[0] + 1):
            trial.reset()
            outcome = trial.run(kind, at)
            for complaint in complaints(trial, kind, outcome, good, before):
                found.append(f"FAULT_KIND={kind} FAULT_AT={at}: {complaint}; {outcome.message!r}")
            tried += 1
    assert tried > 0, "the library caught no call"
    assert not found, "\n".join([f"{len(found)} in {tried} runs", *found[:20]])


@pytest.mark.parametrize("name", RUNS)
def test_each_call_fails_in_turn(tilewright, inputs, name):
    # A config that shrinks is cut off, and inspect gives that as a reason for refusing the model.
    kinds = [kind for kind in OF_FILES if (name, kind) != ("inspect-quantised", "shrink")]
    check_each_call(Trial(tilewright, inputs, name, {}), ["allocate", *kinds])


@pytest.mark.parametrize("name", ["convert", "export", "mlir", "pack", "pack-over", "unpack"])
def test_a_file_system_without_unnamed_files(tilewright, inputs, name):
    check_each_call(Trial(tilewright, inputs, name, {"FAULT_NO_TMPFILE": "1"}), OF_FILES)


@pytest.mark.parametrize("name", RUNS)
def test_a_closed_pipe_ends_quietly_and_a_full_output_does_not(tilewright, inputs, name):
    trial = Trial(tilewright, inputs, name, {})

    def run(output):
        trial.reset()
        return subprocess.run(
            trial.command, cwd=trial.folder, stdout=output, stderr=subprocess.PIPE, text=True
        )

    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed, open("/dev/full", "wb") as full:
        piped = run(closed)
        assert piped.returncode == 0
        assert "pipe" not in piped.stderr
        assert run(full).returncode == bool(run(subprocess.PIPE).stdout)


def test_every_command_is_tried(tilewright):
    commands = re.findall(r"^  (\w+) ", tilewright("--help").stdout, re.MULTILINE)
    assert set(commands) == {line.split()[0] for line in RUNS.values()}
