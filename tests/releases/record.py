"""Records this release in a folder named after its version, to test later ones against.

The folder gets the files that the release writes, its C interface with programs that use it, the
command's flags and JSON keys, and the Python names. Run `make release-records`, which first brings
tests/abi up to date. The drop-in's cache needs TT-NN, and so x86-64 Linux.

Usage: record.py TILEWRIGHT, where the shared library and the Python package are built beside it
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import c_interface
import c_programs
import command_calls
import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

SHARDS = {"buffer": "l1", "grid": [[0, 0, 1, 1]]}
SPECS = {
    "bfloat16": {"dtype": "bfloat16"},
    "bfloat4_b-small-tiles": {"dtype": "bfloat4_b", "tile": [16, 16], "transpose_tile": True},
    "int32-rows": {"dtype": "int32", "layout": "row_major"},
    "block": {"memory": SHARDS | {"layout": "block", "shard_shape": [32, 32]}},
    "logical": {"memory": SHARDS | {"layout": "block", "shard_shape": [12, 20], "mode": "logical"}},
    "nd": {"memory": SHARDS | {"layout": "nd", "shard_shape": [1, 32, 32]}},
    "per-core": {"memory": SHARDS | {"layout": "block", "per_core_allocation": True}},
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
# What recipes gained in 0.2.0. The second includes the first.
RECIPE_PART = {
    "tilewright_recipe": 1,
    "rename": {"layers.": "model.layers."},
    "values": {"layers": "config.num_hidden_layers", "preset": "'accuracy'"},
    "shared": {"turned": {"steps": [{"transpose": [0, 1]}], "mapper": {"dim": -1}}},
}
NESTED_RECIPE = {
    "tilewright_recipe": 1,
    "include": "recipe-part.json",
    "variants": {"preset": ["accuracy", "performance"]},
    "folder": "{mesh_device}/tensor_cache",
    "environment": {"LAYERS": "{layers}"},
    "advise": [{"when": "devices > 2", "warning": "{devices} devices are too many."}],
    "rules": [
        {"match": "*.unused", "skip": True},
        {
            "like": "turned",
            "for_each": {"layer": "layers"},
            "tensor": "model.layers.{layer}.up",
            "name": "layers.{layer}/mlp/up",
            "values": {"bits": [{"when": "preset == 'accuracy'", "use": 8}, {"use": 4}]},
            "dtype": "bfloat{bits}_b",
        },
        {
            "tensor": "model.layers.0.up",
            "file": "joined/all.tensorbin",
            "steps": [
                {
                    "concat": {
                        "dim": 0,
                        "with": [{"for_each": {"i": "layers"}, "tensor": "model.layers.{i}.up"}],
                    }
                },
                {"cast": "float32"},
                {"add": 1},
                {"multiply": 0.5},
                {"divide": 4},
            ],
            "dtype": "float32",
            "layout": "row_major",
        },
    ],
}


def record_files(command, folder):
    def run(*arguments, cwd=folder):
        return subprocess.check_output([command, *arguments], cwd=cwd, text=True)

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
    recipes = {"recipe": RECIPE, "recipe-part": RECIPE_PART, "nested-recipe": NESTED_RECIPE}
    for name, recipe in recipes.items():
        (folder / f"{name}.json").write_text(json.dumps(recipe) + "\n")
    run(*shlex.split("convert model -q -o cache --recipe recipe.json --mesh 1x2"))
    nested = "convert model -q --cache-root nested --recipe nested-recipe.json --mesh-device N300"
    run(*shlex.split(nested))
    run(*shlex.split("export model -q -o exported"))


def record_drop_in(build, folder):
    exports = subprocess.check_output([ROOT / "scripts/setup-ttnn", "--current-only"], text=True)
    exported = dict(word.split("=", 1) for word in shlex.split(exports) if "=" in word)
    python = Path(exported["TILEWRIGHT_TTNN"]) / "bin/python"
    start = (
        "import sys, mock_device; sys.stderr.write(mock_device.run('n300', *sys.argv[1:]).stderr)"
    )
    paths = os.pathsep.join(map(str, [build / "python", ROOT / "tests/conformance"]))
    variables = os.environ | {"PYTHONPATH": paths}
    loader = [HERE / "load_on_mock.py", "model", "drop-in/tensor_cache"]
    subprocess.run([python, "-c", start, *loader], cwd=folder, env=variables, check=True)


def record_commands(command, folder, scratch):
    command_calls.make_inputs(command, folder / "inputs")
    work = shutil.copytree(folder / "inputs", scratch / "calls")
    lines = command_calls.calls_of(command_calls.version_of(command))
    calls = [command_calls.observe(command, line, work) for line in lines]
    (folder / "calls.jsonl").write_text("".join(json.dumps(call) + "\n" for call in calls))
    (folder / "flags.txt").write_text("\n".join(command_calls.flags(command)) + "\n")


def record_c(source, build, folder, scratch):
    include = shutil.copytree(source / "include", folder / "include")
    facts = c_interface.describe(source / "tests/abi/libtilewright.abi", include)
    c_interface.write(facts, folder / c_interface.RECORD)
    (folder / "programs").mkdir()
    for name in c_programs.EXAMPLES:
        shutil.copy(source / f"examples/{name}.c", folder / "programs")
    for name in c_programs.PROGRAMS:
        program = c_programs.build(name, folder, include, build, scratch)
        results = c_programs.run(program, folder, scratch / f"{name}-run")
        (folder / f"programs/{name}.txt").write_text(results)


def record_python(build, folder):
    variables = os.environ | {"PYTHONPATH": str(build / "python")}
    subprocess.run([sys.executable, HERE / "python_names.py", folder], env=variables, check=True)


def record(command):
    """An earlier record of this version is replaced only once the new one is whole."""
    final = HERE / ".".join(map(str, command_calls.version_of(command)))
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        folder = scratch / final.name
        record_files(command, folder)
        record_drop_in(command.parent, folder)
        record_commands(command, folder, scratch)
        record_c(ROOT, command.parent, folder, scratch)
        record_python(command.parent, folder)
        shutil.rmtree(final, ignore_errors=True)
        shutil.move(folder, final)
    print(f"Recorded {final.relative_to(ROOT)}.")


if __name__ == "__main__":
    record(Path(sys.argv[1]).resolve())
