"""The command's surface: its flags as --help shows them, and calls that print every JSON key."""

import hashlib
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

# Under the release that first took them. They run in order, in a copy of what make_inputs writes.
CALLS = {
    (0, 1, 0): """
pack x.npy -o plain.tensorbin --json
pack x.npy -o rows.tensorbin --dtype int32 --layout row_major --buffer l1 --threads 1 -q
pack x.npy -o small.tensorbin --dtype bf4 --tile 16x32 --rounding host --via-bfloat16
pack x.npy -o block.tensorbin --dtype bf8 --shard block --grid 2x2 --orientation col_major --json
pack x.npy -o logical.tensorbin --shard height --grid 2x1 --shard-shape 40x64 --mode logical --json
pack x.npy -o nd.tensorbin --shard nd --shard-shape 1x32x32 --strategy round_robin_1d --json
pack x.npy -o mesh.tensorbin --mesh 1x2 --mesh-dims none,-1 --chip p150 --json
pack x.npy -o spec.tensorbin --spec spec.json --json
pack llama -o norm.tensorbin --tensor model.norm.weight
unpack mesh.tensorbin -o piece.npy --device 1 --threads 1 --json
unpack block.tensorbin -o block.safetensors --tensor block -q --json
inspect mesh.tensorbin --json
inspect llama --json
inspect cut --json
explain --shape 2x40x64 --dtype bf8 --shard block --grid 2x2 --at 1,5,17 --pages --json
explain mesh.tensorbin --at 1,5,40 --pages --chip p150,grid=11x10,l1=1400KiB,banks=7 --json
explain --spec spec.json --svg layout.svg
explain --shape 64x64 --mlir --generation g3
explain type.mlir --json
suggest --shape 64x256 --dtype bf8 --shard width --grid 4x4 --limit 2 --json
suggest --shape 64x256 --buffer dram --all
split --shape 2x1000x3000 --grid 8x8 --svg split.svg --json
mlir dump.mlir --json
mlir dump.mlir --check --generation g6 --chip n150 -q
mlir dump.mlir --html -o dump.html
recipe
recipe tt_transformers
convert llama -o plain --dtype bfloat8_b --threads 1 --json
convert llama -o plain --dtype bfloat8_b --force -q
convert llama -o half --part 1/2 --rounding host --via-bfloat16 --json
convert llama -o dry --recipe tt_transformers --set preset=performance --chip p150 --dry-run --json
convert llama -o built-in --recipe tt_transformers --mesh 1x1 --json
convert llama -o saved --recipe saved-recipe.json --json
verify built-in --against llama --threads 1 --json
verify half --json
verify cut --json
diff built-in saved -q
diff plain llama --atol 0.5 --rtol 0.1 --threads 1 --json
diff plain.tensorbin small.tensorbin --json
diff plain.tensorbin norm.tensorbin --json
diff plain half --json
accuracy llama --dtype bfloat8_b,bfloat4_b --threads 1 --json
accuracy llama --recipe tt_transformers --set preset=accuracy --rounding device --json
inspect missing.tensorbin
pack x.npy
""",
    (0, 2, 0): """
pack x.npy -o per-core.tensorbin --spec per-core.json --no-sync --json
pack x.npy -o lockstep.tensorbin --spec lockstep.json --json
inspect reshaped.tensorbin --json
inspect fp8 --json
explain --shape 64x64 --chip n300,dispatch=worker,harvested=2,l1_small=24KiB,dram=1GiB --json
recipe parts/decoder
recipe schema/recipe
convert llama --mesh-device N150 --cache-root root --no-sync --json
convert llama -o again --like built-in --json
convert fp8 -o decoded --dtype bfloat8_b --round-once --json
convert fp8 -o codes --raw
verify root --against llama --mesh-device N150 --json
diff codes fp8 --raw
accuracy fp8 --json
export fp8 -o bfloat16 --shard-size 1000 --part 0/1 --threads 1 --no-sync --force --json
export root --against llama -o served --set preset=performance --json
export plain --against llama -o dry --dtype bfloat8_b --dry-run -q
""",
}

LAYOUT = (
    "#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <1x1>, "
    "memref<2x2x!ttcore.tile<32x32, bf16>, #ttnn.buffer_type<l1>>, <block_sharded>>"
)
# The result's shape needs more tiles than its memref has, which is a finding.
DUMP = f"""#a = {LAYOUT}
module {{
  func.func @main(%arg0: tensor<64x64xbf16, #a>) -> tensor<64x128xbf16, #a> {{
    %0 = "ttnn.pad"(%arg0) : (tensor<64x64xbf16, #a>) -> tensor<64x128xbf16, #a>
    return %0 : tensor<64x128xbf16, #a>
  }}
}}
"""


def calls_of(version):
    known = (lines for first, lines in CALLS.items() if first <= version)
    return [line for lines in known for line in lines.strip().splitlines()]


def version_of(command):
    text = subprocess.check_output([command, "--version"], text=True)
    return tuple(map(int, text.split()[1].split(".")))


def write_model(folder, tensors, config):
    folder.mkdir()
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config) + "\n")


def write_llama(folder, random):
    """One layer, in which every matrix is one tile."""
    matrices = [f"self_attn.{name}_proj" for name in "qkvo"]
    matrices += [f"mlp.{name}_proj" for name in ("gate", "up", "down")]
    shapes = {f"layers.0.{name}": (32, 32) for name in matrices} | {"embed_tokens": (32, 32)}
    norms = "layers.0.input_layernorm", "layers.0.post_attention_layernorm", "norm"
    tensors = {
        f"model.{name}.weight": random.normal(size=shape).astype(ml_dtypes.bfloat16)
        for name, shape in (shapes | dict.fromkeys(norms, 32)).items()
    }
    sizes = dict.fromkeys(["hidden_size", "intermediate_size", "vocab_size"], 32)
    counts = dict.fromkeys(["num_attention_heads", "num_key_value_heads", "num_hidden_layers"], 1)
    config = {"model_type": "llama", "tie_word_embeddings": True} | sizes | counts
    write_model(folder, tensors, config)


def write_fp8(folder, random):
    codes = random.normal(size=(32, 32)).astype(ml_dtypes.float8_e4m3fn)
    tensors = {"w.weight": codes, "w.weight_scale_inv": np.float32([[0.5]])}
    scheme = {"quant_method": "fp8", "weight_block_size": [128, 128]}
    write_model(folder, tensors, {"quantization_config": scheme})
    save_file({"lora": np.float32([1])}, folder / "adapter_model.safetensors")


def make_inputs(command, folder):
    """Writes what the calls of this command's release read."""
    random = np.random.default_rng(0)
    (folder / "cut").mkdir(parents=True)
    (folder / "cut/short.tensorbin").write_bytes(bytes(4))
    np.save(folder / "x.npy", random.integers(0, 100, (2, 40, 64), dtype=np.uint8))
    pack = [command, "pack", "x.npy", "-o", "cut/whole.tensorbin", "--layout", "row_major", "-q"]
    subprocess.run(pack, cwd=folder, check=True)
    write_llama(folder / "llama", random)
    recipe = subprocess.check_output([command, "recipe", "tt_transformers"], text=True)
    texts = {
        "saved-recipe.json": recipe,
        "type.mlir": f"tensor<64x128xbf16, {LAYOUT}>\n",
        "dump.mlir": DUMP,
    }
    mesh = {"shape": [1, 4], "distribution": [2], "dims": [0], "devices": [3, 1]}
    specs = {"spec.json": {"shape": [1, 40, 64], "dtype": "bfloat16", "mesh": mesh}}
    if version_of(command) >= (0, 2, 0):
        write_fp8(folder / "fp8", random)
        reshaped = Path(__file__).parents[1] / "golden/headers/flattened.tensorbin"
        shutil.copy(reshaped, folder / "reshaped.tensorbin")
        shards = {"layout": "height", "buffer": "l1", "grid": [[0, 0, 1, 0]]}
        specs["per-core.json"] = {"memory": shards | {"per_core_allocation": True}}
        specs["lockstep.json"] = {"memory": shards | {"range_lockstep_allocation": True}}
    for name, text in (texts | {name: json.dumps(spec) for name, spec in specs.items()}).items():
        (folder / name).write_text(text)


KINDS = {dict: "object", list: "list", str: "string", bool: "boolean", type(None): "null"}


def walk(value, path=""):
    """Every value within a JSON value, with a path such as files[].name."""
    if path:
        yield path, value
    if isinstance(value, dict):
        for key, member in value.items():
            yield from walk(member, f"{path}.{key}" if path else key)
    elif isinstance(value, list):
        for item in value:
            yield from walk(item, f"{path}[]")


def kind_of(value):
    return KINDS.get(type(value), "number")


def tensor_files(folder):
    return {path for suffix in ("tensorbin", "npy") for path in folder.rglob(f"*.{suffix}")}


def digests(folder, before):
    """Of the tensor files that are not among those from `before`."""
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        for path in sorted(tensor_files(folder) - before)
    }


def observe(command, line, folder):
    """Runs a call. Gives its exit status, its keys with their types, and what it wrote."""
    before = tensor_files(folder)
    done = subprocess.run([command, *shlex.split(line)], cwd=folder, capture_output=True, text=True)
    printed = json.loads(done.stdout) if "--json" in line else {}
    keys = sorted({f"{path}: {kind_of(value)}" for path, value in walk(printed)})
    return {"call": line, "status": done.returncode, "keys": keys, "files": digests(folder, before)}


def flags(command):
    """Lines such as "pack --output VALUE", "pack -o VALUE" and "pack --layout tile"."""
    found = []
    overview = subprocess.check_output([command, "--help"], text=True)
    for name in re.findall(r"^  (\w+)  +\w", overview, re.MULTILINE):
        text = subprocess.check_output([command, name, "--help"], text=True)
        pattern = r"^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?"
        for letter, flag, value in re.findall(pattern, text, re.MULTILINE):
            words = value.split("|") if "|" in value else ["VALUE" if value else ""]
            found += [f"{name} {f} {word}".strip() for f in (flag, letter) if f for word in words]
    return found
