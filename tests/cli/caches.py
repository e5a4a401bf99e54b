"""Helpers for the tests of weight caches."""

import json

import ml_dtypes
import numpy as np

MANIFEST = "tilewright-manifest.jsonl"


def matrices(count=6, rows=64, seed=0):
    rng = np.random.default_rng(seed)
    return {
        f"w{i}": rng.standard_normal((rows * (i + 1), 96), np.float32).astype(ml_dtypes.bfloat16)
        for i in range(count)
    }


def file_name(stem, dtype="bfloat16", layout="tile"):
    return f"{stem}_dtype_{dtype.upper()}_layout_{layout.upper()}.tensorbin"


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.tensorbin")}


def other_files(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".tensorbin")


def packed(path):
    content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


def states(report):
    return {file["name"].split("_dtype_")[0]: file["state"] for file in report["files"]}


def problems(tilewright, folder, *flags):
    report = tilewright.json("verify", folder, *flags, status=1)
    return {problem["name"].split("_dtype_")[0]: problem["state"] for problem in report["problems"]}


def flip(path, position, bit=0):
    content = bytearray(path.read_bytes())
    content[position] ^= 1 << bit
    path.write_bytes(content)


def write_recipe(folder, /, *rules, **more):
    path = folder / "recipe.json"
    path.write_text(json.dumps({"tilewright_recipe": 1, "rules": rules} | more))
    return path
