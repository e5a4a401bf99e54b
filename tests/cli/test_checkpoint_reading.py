"""Reading safetensors files, folders of them and .npy, and saying what is wrong with bad ones."""

import io
import json
import os
import pickle
import resource
import zipfile

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy

TENSORS = {name: np.full((2, 3), i, np.float32) for i, name in enumerate("abcde")}
INDEX = "model.safetensors.index.json"
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12345\n"


@pytest.fixture
def read(tilewright, tmp_path):
    """One tensor's values, by way of pack and unpack."""

    def run(path, *options):
        tilewright("pack", path, *options, "-o", tmp_path / "x.tensorbin")
        tilewright("unpack", tmp_path / "x.tensorbin", "-o", tmp_path / "read.npy")
        return np.load(tmp_path / "read.npy")

    return run


@pytest.fixture
def names(tilewright):
    return lambda path: [tensor["name"] for tensor in tilewright.json("inspect", path)["tensors"]]


def safetensors_bytes(header, data=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def entry(begin, end, **changes):
    return {"dtype": "U8", "shape": [end - begin], "data_offsets": [begin, end]} | changes


def npy_bytes(header, data=b""):
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header.encode() + data


def saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "dtype",
    [*"?bBhHiIqQefd", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2],
)
def test_every_safetensors_dtype(read, write_safetensors, tmp_path, dtype):
    values = np.arange(8).reshape(2, 4).astype(dtype)
    path = write_safetensors(tmp_path / "é x.safetensors", {"odd": np.uint8([1]), "x": values})
    np.testing.assert_array_equal(read(path, "--tensor", "x"), values.astype(np.float32))


def test_a_file_of_the_safetensors_library(read, names, tmp_path):
    tensors = {"scalar": np.array(7, np.int32), "empty": np.zeros((0, 3), np.float32)}
    safetensors.numpy.save_file(tensors, tmp_path / "x.safetensors", metadata={"format": "pt"})
    assert names(tmp_path) == ["empty", "scalar"]
    for name, values in tensors.items():
        np.testing.assert_array_equal(read(tmp_path, "--tensor", name), values, strict=True)


def test_odd_but_valid_headers(tilewright, read, tmp_path):
    header = {"x": entry(8, 10, note=[{}]), "z": entry(0, 8, dtype="C64", shape=[])}
    path = tmp_path / "x.safetensors"
    path.write_bytes(safetensors_bytes(f" {json.dumps(header)}\n ".encode(), b"12345678ab"))
    assert read(path, "--tensor", "x").tobytes() == b"ab"
    assert "dtype C64" in tilewright.refuses("pack", path, "--tensor", "z", "-o", f"{path}.out")


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4", ">f2", ">f8", ">i2", ">u8", "|i1"])
def test_npy_variants(read, tmp_path, version, order, dtype):
    values = np.asarray(np.arange(2 * 35 * 3).reshape(2, 35, 3) % 127, dtype, order)
    with (tmp_path / "x.npy").open("wb") as file:
        np.lib.format.write_array(file, values, version)
    np.testing.assert_array_equal(read(tmp_path / "x.npy"), values)


def test_npy_of_bfloat16_and_of_python_2(read, tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, np.array([1.5, -2], ml_dtypes.bfloat16))
    assert read(path).tolist() == [1.5, -2]
    path.write_bytes(npy_bytes('{"shape":(1L,2L),"fortran_order":False,"descr":"u1"}', b"\3\4"))
    assert read(path).tolist() == [[3, 4]]


def test_a_split_checkpoint(read, names, write_checkpoint, write_safetensors, tmp_path):
    folder = write_checkpoint(tmp_path / "modèle un", TENSORS, files=3)
    write_safetensors(folder / "consolidated.safetensors", {"not in the index": TENSORS["a"]})
    assert names(folder) == names(folder / INDEX) == list(TENSORS)
    np.testing.assert_array_equal(read(folder, "--tensor", "e"), TENSORS["e"])
    (folder / INDEX).unlink()
    (folder / "._model.safetensors").write_bytes(b"resource fork")
    assert names(folder) == list(TENSORS)


def test_the_index_settles_a_tensor_in_two_files(tilewright, read, write_safetensors, tmp_path):
    folder = tmp_path / "model"
    write_safetensors(folder / "1.safetensors", {"x": TENSORS["a"], "y": TENSORS["a"]})
    write_safetensors(folder / "2.safetensors", {"x": TENSORS["b"]})
    assert '"x" is in both' in tilewright.refuses("inspect", folder)
    weight_map = {"x": "2.safetensors", "y": "1.safetensors"}
    (folder / INDEX).write_text(json.dumps({"weight_map": weight_map}), encoding="utf-8-sig")
    np.testing.assert_array_equal(read(folder, "--tensor", "x"), TENSORS["b"])


def test_a_hugging_face_cache(tilewright, names, write_safetensors, tmp_path):
    root = tmp_path / "models--org--name"
    for revision in ("a", "b"):
        write_safetensors(root / "blobs" / revision, {revision: TENSORS[revision]})
        (root / "snapshots" / revision).mkdir(parents=True)
        (root / "snapshots" / revision / "model.safetensors").symlink_to(f"../../blobs/{revision}")
        if revision == "a":
            assert names(root) == ["a"]
    assert "2 snapshots" in tilewright.refuses("inspect", root)
    (root / "refs").mkdir()
    (root / "refs" / "main").write_text("b\n")
    assert names(root) == names(root / "snapshots" / "b") == ["b"]
    (root / "blobs" / "b").rename(root / "blobs" / "b.incomplete")
    assert "download that did not finish" in tilewright.refuses("inspect", root)


@pytest.mark.parametrize("missing", [1, 2, 3])
def test_a_missing_part(tilewright, write_checkpoint, tmp_path, missing):
    name = f"model-0000{missing}-of-00003.safetensors"
    for removed in (write_checkpoint(tmp_path, TENSORS, files=3) / name, tmp_path / INDEX):
        removed.unlink()
        message = tilewright.refuses("inspect", tmp_path)
        assert name in message
        assert "the download is incomplete" in message


@pytest.mark.parametrize(
    ("weight_map", "message"),
    [
        ({"a": "../outside.safetensors"}, "inside the index's folder"),
        ({"a": "sub/../../outside.safetensors"}, "inside the index's folder"),
        ({"a": "/outside.safetensors"}, "inside the index's folder"),
        ({"a": 7}, "inside the index's folder"),
        ({"z": "model.safetensors"}, "does not hold it"),
        ({"a": "model.safetensors", "b": "./model.safetensors"}, "are one file"),
        ({"a": "pipe"}, "a pipe or a device"),
        ([], 'no "weight_map"'),
    ],
)
def test_a_bad_index(tilewright, write_safetensors, tmp_path, weight_map, message):
    write_safetensors(tmp_path / "outside.safetensors", TENSORS)
    folder = write_safetensors(tmp_path / "model" / "model.safetensors", TENSORS).parent
    os.mkfifo(folder / "pipe")
    (folder / INDEX).write_text(json.dumps({"weight_map": weight_map}))
    assert message in tilewright.refuses("inspect", folder)


def npy_with(descr="'<f4'", shape="(2,)"):
    return npy_bytes(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}", bytes(4))


BAD_FILES = [
    (safetensors_bytes({"x": entry(0, 4)}, b"abc"), "needs 72 bytes, but it has 71"),
    (safetensors_bytes({"x": entry(0, 4)})[:20], "cut off"),
    (safetensors_bytes({"x": entry(0, 2)}, b"abc"), "too long"),
    (safetensors_bytes({"x": entry(0, 2), "y": entry(1, 3)}, b"abc"), "overlap or leave gaps"),
    (safetensors_bytes({"x": entry(1, 3)}, b"abc"), "overlap or leave gaps"),
    (safetensors_bytes({"x": entry(0, 3, shape=[2])}, b"abc"), "does not fit U8 of shape [2]"),
    (safetensors_bytes({"x": entry(0, 0, shape=[2**32, 2**32])}), "does not fit"),
    (safetensors_bytes({"x": entry(0, 0, shape=[0] * 17)}), "the limit is 16"),
    (safetensors_bytes({"x": entry(3, 0, shape=[3])}, b"abc"), "[begin, end]"),
    (safetensors_bytes({"x": entry(0, 0, dtype="F13")}), 'tensor "x": dtype must be'),
    (safetensors_bytes({"x\0": entry(0, 0)}), "NUL"),
    (safetensors_bytes({"x": []}), "must be an object"),
    (safetensors_bytes(b'{"x": {}, "x": {}}'), "duplicate"),
    (safetensors_bytes(b'{"\xff": {}}'), "bad JSON"),
    ((2**63).to_bytes(8, "little") + b"{}", "past the limit of 100000000"),
    (npy_with(), "cut off"),
    (npy_with(shape=f"({2**62}, {2**62})"), "cut off"),
    (npy_with(shape="(-1,)"), "goes wrong at"),
    (npy_with(shape="(" + "1," * 17 + ")"), "limit of 16"),
    (npy_with(descr="'|O'"), "pickle"),
    (npy_with(descr="'<c8'"), "'<c8' is not"),
    (npy_with(descr="[('a', '<f4')]"), "structured"),
    (npy_bytes("{'descr': '<f4'}"), "goes wrong at"),
    (b"\x93NUMPY\4\0" + bytes(8), "version is 4"),
]


@pytest.mark.parametrize(("content", "message"), BAD_FILES, ids=[case[1] for case in BAD_FILES])
def test_a_bad_file(tilewright, tmp_path, content, message):
    path = tmp_path / "bad"
    path.write_bytes(content)
    (line,) = tilewright.refuses("pack", path, "-o", tmp_path / "x.tensorbin").splitlines()
    assert line.startswith(f"tilewright: {path}: ")
    assert message in line
    assert os.listdir(tmp_path) == ["bad"]


def write_zip(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))


IMPOSTORS = [
    (LFS_POINTER, "git lfs pull"),
    (saved(write_zip), "PyTorch pickle"),
    (pickle.dumps(0x1950A86A20F9469CFC6C, protocol=2), "pickle"),
    (pickle.dumps({"weight": [1.0]}), "pickle"),
    (b"\xff" * 8 + b"\5" + bytes(99), "old TT-NN .bin"),
    (b"<!DOCTYPE html><html>Sign in", "web page"),
    (b"GGUF\3" + bytes(99), "GGUF"),
    (bytes(4096), "did not finish"),
    (b"", "did not finish"),
]


@pytest.mark.parametrize("name", ["x.safetensors", "x.npy", "x.tensorbin", "x.bin", INDEX])
def test_other_kinds_of_file_are_named(tilewright, tmp_path, name):
    for content, message in IMPOSTORS:
        (tmp_path / name).write_bytes(content)
        assert message in tilewright.refuses("inspect", tmp_path / name)


def test_a_file_for_the_other_command(tilewright, read, write_safetensors, tmp_path):
    source = write_safetensors(tmp_path / "x.safetensors", {"x": TENSORS["a"]})
    read(source)
    output = ["-o", tmp_path / "y.npy"]
    assert "'tilewright pack'" in tilewright.refuses("unpack", source, *output)
    assert "'tilewright unpack'" in tilewright.refuses("pack", tmp_path / "x.tensorbin", *output)


def test_a_folder_of_pickles(tilewright, tmp_path):
    (tmp_path / "pytorch_model.bin").write_bytes(saved(write_zip))
    assert "pytorch_model.bin is a PyTorch pickle" in tilewright.refuses("inspect", tmp_path)


def test_choosing_a_tensor(tilewright, write_checkpoint, tmp_path):
    tensors = dict.fromkeys(["lm_head.weight", "model.norm.weight"], TENSORS["a"])
    command = ["pack", write_checkpoint(tmp_path, tensors), "-o", tmp_path / "x.tensorbin"]
    assert "holds 2 tensors" in tilewright.refuses(*command)
    assert 'closest is "model.norm.weight"' in tilewright.refuses(*command, "--tensor", "norm")


def test_names_stay_text(tilewright, names, write_checkpoint, tmp_path):
    name = '\x1b]0;title\x07\x9b\u202e"\\\n'
    folder = write_checkpoint(tmp_path, {name: TENSORS["a"], "z": TENSORS["a"]})
    assert names(folder) == [name, "z"]
    shown = tilewright("inspect", folder).stdout + tilewright.refuses("pack", folder, "-o", "x")
    assert shown.count(r"\x1b]0;title\x07\xc2\x9b\xe2\x80\xae") == 2
    assert shown.replace("\n", "").isprintable()


def capped(megabytes, seconds):
    def apply():
        if "TILEWRIGHT_SANITIZED" not in os.environ:
            resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    return {"preexec_fn": apply}


def test_100_000_tensors(tilewright, tmp_path):
    header = {f"layers.{i}.weight": entry(i, i + 1) for i in range(100_000)}
    (tmp_path / "x.safetensors").write_bytes(safetensors_bytes(header, bytes(100_000)))
    (tmp_path / INDEX).write_text(
        json.dumps({"weight_map": dict.fromkeys(header, "x.safetensors")})
    )
    assert tilewright.json("inspect", tmp_path, **capped(512, 20))["count"] == 100_000


def test_a_header_with_too_many_values(tilewright, tmp_path):
    path = tmp_path / "x.safetensors"
    path.write_bytes(safetensors_bytes(b'{"x":[' + b"{}," * 3_000_000 + b"{}]}"))
    assert "the limits are 4000000" in tilewright.refuses("inspect", path, **capped(128, 5))


def test_metadata_may_hold_any_text(names, tilewright, tmp_path):
    path = tmp_path / "x.safetensors"
    metadata = {"a\0": 'b\0"}\\', "c": "\\u0000{"}
    safetensors.numpy.save_file(TENSORS, path, metadata)
    assert names(path) == list(TENSORS)
    path.write_bytes(safetensors_bytes({"__metadata__": metadata, "x\0": entry(0, 0)}))
    assert "NUL" in tilewright.refuses("inspect", path)


@pytest.mark.parametrize("name", ["", "model.layers.0.self_attn.q_proj.weight", 'é"\\'])
def test_a_duplicate_tensor_is_named(tilewright, tmp_path, name):
    key = json.dumps(name, ensure_ascii=False)
    path = tmp_path / "x.safetensors"
    path.write_bytes(safetensors_bytes(f"{{{key}: {{}}, {key}: {{}}}}".encode()))
    assert f"duplicate key, {key};" in tilewright.refuses("inspect", path)
