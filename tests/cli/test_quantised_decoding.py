"""Quantised weights against the recorded digests of their libraries, and in each command."""

import json
import os

import ml_dtypes
import numpy as np
import pytest
from caches import contents, file_name, packed, problems, write_recipe
from test_pack_golden import VECTOR_SETS
from test_pack_unpack import peak_bytes

import model
from quantised import (
    FAMILIES,
    FLAVOURS,
    Checkpoint,
    digests,
    fp8_product,
    read_cache,
    read_folder,
    record,
    recorded,
    sample,
)

LIBRARY = ["--set", "fp8_product=library"]
FP8 = [name for name, flavour in FLAVOURS.items() if flavour.block]
UP = "model.layers.0.mlp.up_proj"


@pytest.mark.parametrize("name", FLAVOURS)
def test_the_recorded_digests(tilewright, write_checkpoint, tmp_path, name):
    checkpoint = sample(name)
    assert checkpoint.stored_digest() == record()[name]["stored"]
    # Tensors go to the files in turn, so each weight's scales lie in another.
    source = checkpoint.write(write_checkpoint, tmp_path / "m", files=3)
    for threads, isa in enumerate(["scalar", *VECTOR_SETS], 1):
        flags = [source, "--threads", threads, "-o"]
        options = {"env": {"TILEWRIGHT_ISA": isa}}
        exported, cache = tmp_path / f"export-{isa}", tmp_path / f"cache-{isa}"
        tilewright("export", *flags, exported, **options)
        assert digests(read_folder(exported)) == recorded(checkpoint), isa
        report = tilewright.json("convert", *flags, cache, *LIBRARY, **options)
        if isa == "scalar":
            assert digests(read_cache(cache, report)) == recorded(checkpoint)
        else:
            assert contents(cache) == contents(tmp_path / "cache-scalar"), isa


def test_the_record_has_nothing_else():
    assert list(record()) == list(FLAVOURS)


@pytest.mark.parametrize("name", FP8)
def test_each_fp8_product(tilewright, write_checkpoint, tmp_path, name):
    """In float32, which shows any rounding that should not be there."""
    checkpoint = sample(name, every=False)
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    for product in (None, "bfloat16", "bfloat16_scale"):
        flags = ["--dtype", "float32", *(["--set", f"fp8_product={product}"] if product else [])]
        cache = tmp_path / str(product)
        converted = read_cache(cache, tilewright.json("convert", source, "-o", cache, *flags))
        for key, weight in checkpoint.weights.items():
            expected = fp8_product(*weight, product or "float32")
            assert converted[key].tobytes() == expected.tobytes(), (key, product)


@pytest.mark.parametrize("name", [name for name in FAMILIES if not name.startswith("fp8")])
def test_other_schemes_give_bfloat16_whatever_is_asked(
    tilewright, write_checkpoint, tmp_path, name
):
    """A recipe needs no fp8_product for them, and a wider dtype adds no bits."""
    checkpoint = sample(name, every=False)
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    recipe = write_recipe(tmp_path, {"match": "*", "dtype": "float32"})
    report = tilewright.json("convert", source, "-o", tmp_path, "--recipe", recipe)
    wide = read_cache(tmp_path, report)
    assert not any((values.view(np.uint32) & 0xFFFF).any() for values in wide.values())
    narrow = {key: values.astype(ml_dtypes.bfloat16) for key, values in wide.items()}
    assert digests(narrow) == recorded(checkpoint)


@pytest.mark.parametrize("name", ["mxfp4-gpt-oss", "nvfp4-ct", "int4-packed-asym-group-bf16"])
def test_raw_keeps_the_stored_tensors(tilewright, write_checkpoint, tmp_path, name):
    checkpoint = sample(name, every=False)
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    cache = tmp_path / "cache"
    converted = read_cache(cache, tilewright.json("convert", source, "-o", cache, "--raw"))
    assert converted.keys() == checkpoint.tensors.keys()
    for key, stored in checkpoint.tensors.items():
        expected = stored.astype(converted[key].dtype)
        assert (converted[key].dtype.kind in "iu") == (stored.dtype.kind in "iu")
        np.testing.assert_array_equal(converted[key], expected)
    tilewright("verify", cache, "--against", source)
    tilewright("diff", cache, source, "--raw", "--rtol", 2**-8)
    tilewright("diff", cache, source, status=1)


@pytest.fixture(params=FAMILIES)
def pair(tilewright, write_checkpoint, tmp_path, request):
    """A checkpoint, its folder and its export, which the recorded digests vouch for."""
    checkpoint = sample(request.param, every=False)
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    tilewright("export", source, "-o", tmp_path / "e")
    assert digests(read_folder(tmp_path / "e")) == recorded(checkpoint)
    return checkpoint, source, tmp_path / "e"


def test_accuracy_measures_decoded_values(tilewright, pair):
    def measures(folder):
        report = tilewright.json("accuracy", folder, *LIBRARY, "--threads", 1)
        keys = "relative_rms_error", "largest_error", "zeroed_share", "bytes"
        return {(t["name"], t["dtype"], key): t[key] for t in report["tensors"] for key in keys}

    checkpoint, source, exported = pair
    found = measures(source)
    assert next(iter(checkpoint.weights)) in {name for name, _, _ in found}
    assert found == pytest.approx(measures(exported), rel=1e-9)


def test_verify_and_diff_see_a_changed_scale(tilewright, write_checkpoint, tmp_path, pair):
    checkpoint, source, _ = pair
    cache = tmp_path / "cache"
    tilewright("convert", source, "-o", cache, "--dtype", "float32")
    tilewright("verify", cache, "--against", source)
    tilewright("diff", cache, source)

    name, (_, parts) = next(iter(checkpoint.weights.items()))
    scales = next(part for suffix, part in parts.items() if "scale" in suffix)
    scales.reshape(-1).view(f"u{scales.itemsize}")[-1] ^= 1 << 4 * scales.itemsize - 4
    checkpoint.write(write_checkpoint, source)
    assert problems(tilewright, cache, "--against", source) == {name: "stale"}
    assert name in tilewright("diff", cache, source, status=1).stdout


SCHEMES = {
    "mxfp4-gpt-oss": "mxfp4",
    "mxfp4-deepseek": "mxfp4",
    "mxfp8-ct": "mxfp8",
    "nvfp4-modelopt": "nvfp4",
    "int4-packed-asym-group-bf16": "int4",
    "int8-sym-channel-f32": "int8",
    "fp8-block-f32": "fp8",
}


@pytest.mark.parametrize("name", SCHEMES)
def test_the_scheme_is_shown(tilewright, write_checkpoint, tmp_path, name):
    checkpoint = sample(name, every=False)
    checkpoint.write(write_checkpoint, tmp_path / "m")
    for command in ("inspect", "accuracy"):
        for flags in ([], ["--json"]):
            shown = tilewright(command, "m", *flags, cwd=tmp_path).stdout
            assert SCHEMES[name] in shown.lower().replace("bfp8", ""), (command, flags)
    listed = tilewright.json("inspect", tmp_path / "m")["tensors"]
    stored = {key: list(tensor.shape) for key, tensor in checkpoint.tensors.items()}
    assert {tensor["name"]: tensor["shape"] for tensor in listed} == stored


@pytest.mark.parametrize(
    ("name", "suffix"),
    [
        ("fp8-block-f32", ".weight"),
        ("fp8-comfyui", ".weight"),
        ("int8-sym-channel-f32", ".weight"),
        ("int4-packed-sym-group-bf16", ".weight_packed"),
        ("mxfp4-gpt-oss", "_blocks"),
    ],
)
def test_pack_keeps_the_codes_and_warns(tilewright, write_checkpoint, tmp_path, name, suffix):
    checkpoint = Checkpoint(name).add(UP, (2, 32, 64) if suffix == "_blocks" else (32, 64))
    checkpoint.tensors["norm"] = np.ones(64, np.float32)
    source = checkpoint.write(write_checkpoint, tmp_path / "m")
    spec = {"dtype": "float32", "layout": "row_major"}
    command = ["pack", source, "--spec", spec, "-o", tmp_path / "x.tensorbin", "-q", "--tensor"]
    warning = tilewright(*command, UP + suffix).stderr
    assert "warning" in warning
    assert UP in warning
    codes = checkpoint.tensors[UP + suffix]
    assert packed(tmp_path / "x.tensorbin") == codes.astype(np.float32).tobytes()
    assert tilewright(*command, "norm").stderr == ""


@pytest.mark.skipif("TILEWRIGHT_SANITIZED" in os.environ, reason="a sanitizer takes memory")
def test_a_gibibyte_of_mxfp4_streams(tilewright, tmp_path):
    """The file is sparse but for its last expert's last row."""
    experts, outputs, groups = 64, 8192, 128
    count = experts * outputs * groups
    assert count * 16 == 2**30
    shape = [experts, outputs, groups]
    header = {
        "x_scales": {"dtype": "U8", "shape": shape, "data_offsets": [0, count]},
        "x_blocks": {"dtype": "U8", "shape": [*shape, 16], "data_offsets": [count, 17 * count]},
    }
    text = json.dumps(header).encode()
    (tmp_path / "config.json").write_text('{"quantization_config": {"quant_method": "mxfp4"}}')
    with (tmp_path / "model.safetensors").open("wb") as file:
        start = file.write(len(text).to_bytes(8, "little") + text)
        file.seek(start + count - 1)
        file.write(bytes([129]))
        file.seek(start + 17 * count - 1)
        file.write(bytes([0xC2]))

    command = tilewright.line("convert", tmp_path, "-o", tmp_path, "--dtype", "bfloat4_b", "-q")
    assert peak_bytes([*command, "--threads", "8"]) < 128 * 2**20
    written = tmp_path / file_name("x", "bfloat4_b")
    corner = np.zeros((32, 32), np.float32)
    corner[-2:, -1] = 1 * 4, -2 * 4
    expected = model.pack(corner, {"dtype": "bfloat4_b"}).tobytes()
    with written.open("rb") as file:
        file.seek(-len(expected), os.SEEK_END)
        assert file.read() == expected
    assert tilewright.json("inspect", written)["shape"] == [experts, 32 * groups, outputs]
    written.unlink()
