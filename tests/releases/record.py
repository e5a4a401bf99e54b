"""Stores what this release writes in a folder named after its version, for later ones to read.

Usage: record.py TILEWRIGHT
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

SHARDS = {"buffer": "l1", "grid": [[0, 0, 1, 1]]}
SPECS = {
    "bfloat16": {"dtype": "bfloat16"},
    "bfloat4_b-small-tiles": {"dtype": "bfloat4_b", "tile": [16, 16], "transpose_tile": True},
    "int32-rows": {"dtype": "int32", "layout": "row_major"},
    "block": {"memory": SHARDS | {"layout": "block", "shard_shape": [32, 32]}},
    "logical": {"memory": SHARDS | {"layout": "block", "shard_shape": [12, 20], "mode": "logical"}},
    "nd": {"memory": SHARDS | {"layout": "nd", "shard_shape": [1, 32, 32]}},
}
RECIPE = {
    "tilewright_recipe": 1,
    "values": {"hidden": "config.hidden_size"},
    "rules": [
        {"match": "*.unused", "skip": True},
        {
            "for_each": {"layer": "config.num_hidden_layers"},
            "tensor": "layers.{layer}.up",
            "name": "w{layer}",
            "steps": [
                {"transpose": [0, 1]},
                {"reshape": [1, "hidden", 40]},
                {"pad": {"dim": 2, "size": 64}},
            ],
            "dtype": "bfloat8_b",
            "mapper": {"dims": [None, -1]},
            "memory": {"layout": "width", "buffer": "dram", "grid": [[0, 0, "dram_banks - 1", 0]]},
        },
    ],
}


def record(command):
    def run(*arguments, cwd=None):
        return subprocess.check_output([command, *arguments], cwd=cwd, text=True)

    folder = Path(__file__).parent / run("--version").split()[1]
    shutil.rmtree(folder, ignore_errors=True)
    for name in "model", "tensors":
        (folder / name).mkdir(parents=True)

    # Whole numbers up to 7, which every dtype holds exactly.
    random = np.random.default_rng(0)
    np.save(folder / "values.npy", random.integers(0, 8, (2, 10, 40), dtype=np.uint8))
    for name, spec in SPECS.items():
        path, text = folder / f"tensors/{name}.tensorbin", json.dumps({"dtype": "bfloat8_b"} | spec)
        run("pack", folder / "values.npy", "--spec", text, "-o", path, "--quiet")
        path.with_suffix(".json").write_text(run("inspect", path.name, "--json", cwd=path.parent))

    names = ["layers.0.up", "layers.1.up", "layers.1.unused"]
    weights = {name: random.normal(size=(40, 24)).astype(ml_dtypes.bfloat16) for name in names}
    save_file(weights, folder / "model/model.safetensors")
    (folder / "model/config.json").write_text('{"hidden_size": 24, "num_hidden_layers": 2}\n')
    (folder / "recipe.json").write_text(json.dumps(RECIPE) + "\n")
    run("convert", "model", "-o", "cache", "--recipe", "recipe.json", "--mesh", "1x2", cwd=folder)


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
