"""export: the folder that it writes, and how it gets there."""

import json
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
import safetensors

from quantised import Checkpoint, digests, quantised_llama, read_folder, recorded, sample
from quantised.draws import BF16, F16, F32

INDEX = "model.safetensors.index.json"
INT4 = "int4-packed-asym-group-bf16"
SHARDS = ["--shard-size", 300_000]


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def weights_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.safetensors")}


def inodes(folder):
    return {path.name: path.stat().st_ino for path in folder.glob("*.safetensors")}


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


@pytest.fixture
def source(write_checkpoint, tmp_path):
    folder = quantised_llama(INT4).write(write_checkpoint, tmp_path / "m", files=2)
    (folder / "tokenizer.json").write_text("{}")
    return folder


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def undisturbed(tilewright, source, tmp_path):
    """The folder of one whole export in shards."""
    tilewright("export", source, "-o", tmp_path / "undisturbed", *SHARDS)
    return tmp_path / "undisturbed"


def test_a_small_model_is_one_file(tilewright, source, out):
    before = files_of(source)
    done = tilewright("export", source, "-o", out, "--quiet")
    assert (done.stdout, done.stderr) == ("", "")
    assert sorted(os.listdir(out)) == ["config.json", "model.safetensors", "tokenizer.json"]
    with safetensors.safe_open(out / "model.safetensors", "numpy") as file:
        assert file.metadata()["format"] == "pt"
    assert files_of(source) == before


@pytest.mark.parametrize("size", [1, 300_000, 700_000])
def test_shards_and_their_index(tilewright, source, out, tmp_path, size):
    tilewright("export", source, "-o", tmp_path / "whole")
    tilewright("export", source, "-o", out, "--shard-size", size)
    tensors, names = read_folder(out), sorted(weights_of(out))
    assert digests(tensors) == digests(read_folder(tmp_path / "whole"))
    count = len(names)
    assert count > 1
    assert names == [f"model-{i + 1:05}-of-{count:05}.safetensors" for i in range(count)]

    index, places = json.loads((out / INDEX).read_text()), {}
    for name in names:
        shard = safetensors.numpy.load_file(out / name)
        assert len(shard) == 1 or 0 < sum(tensor.nbytes for tensor in shard.values()) <= size
        places |= dict.fromkeys(shard, name)
    assert index["weight_map"] == places
    assert index["metadata"]["total_size"] == sum(tensor.nbytes for tensor in tensors.values())


@pytest.mark.parametrize("dtype", [BF16, F16, F32], ids=str)
def test_the_dtypes_of_other_tensors(tilewright, write_checkpoint, tmp_path, out, dtype):
    """A 16-bit model keeps a vector in float32 for a reason, as a router does its bias."""
    checkpoint = Checkpoint("fp8-comfyui")
    checkpoint.config["dtype"] = dtype.name
    floats = checkpoint.random.floats
    rounded = {"w": floats((64, 75), dtype), "norm": floats((75,), dtype)}
    rounded |= {"router": floats((3, 5), F32), "empty": floats((0, 4), dtype)}
    kept = {"ids": np.array([[2**40, -1, 3]]), "mask": np.array([True, False, True])}
    (rounded if dtype == F32 else kept).update(bias=floats((5,), F32), scalar=floats((), F32))
    checkpoint.tensors = rounded | kept
    tilewright("export", checkpoint.write(write_checkpoint, tmp_path / "m"), "-o", out)

    exported = read_folder(out)
    expected = {name: values.astype(BF16) for name, values in rounded.items()} | kept
    assert exported.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_array_equal(exported[name], values, strict=True)
    assert config_of(out)["dtype"] == "bfloat16"


def test_the_config_loses_only_its_quantisation(tilewright, write_checkpoint, tmp_path, out):
    checkpoint = sample(INT4, every=False)
    rest = {
        "model_type": "llama",
        "torch_dtype": "bfloat16",
        "rms_norm_eps": 1e-05,
        "rope_theta": 500000.0,
        "rope_scaling": {"factor": 0.1 + 0.2, "quantization_note": None},
        "id2label": {"1": 'é\n"\\😀', "0": "\0"},
        "large": 2**64 + 1,
        "time_step_limit": [0.0, float("inf")],
    }
    checkpoint.config = rest | {"quantization_config": checkpoint.config["quantization_config"]}
    tilewright("export", checkpoint.write(write_checkpoint, tmp_path / "m"), "-o", out)
    # As text, so that the order and 500000.0's being a float count too.
    assert json.dumps(config_of(out)) == json.dumps(rest)


def test_the_configs_dtypes_become_bfloat16(tilewright, write_checkpoint, tmp_path, out):
    checkpoint = sample("int8-sym-channel-f16", every=False)
    checkpoint.config |= {"dtype": "float16", "text_config": {"torch_dtype": "float16"}}
    tilewright("export", checkpoint.write(write_checkpoint, tmp_path / "m"), "-o", out)
    assert '"float16' not in (out / "config.json").read_text()


COPIED = [
    "added_tokens.json",
    "additional_chat_templates/tool_use.jinja",
    "chat_template.jinja",
    "configuration_deepseek.py",
    "generation_config.json",
    "merges.txt",
    "modeling_deepseek.py",
    "preprocessor_config.json",
    "special_tokens_map.json",
    "spiece.model",
    "tekken.json",
    "tiktoken.model",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
]
LEFT = [
    ".cache/huggingface/download/tokenizer.json.metadata",
    "consolidated.00.pth",
    "hf_quant_config.json",
    "metal/model.bin",
    "model.gguf",
    "original/config.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "quantize_config.json",
]


def test_side_files_are_copied_out_of_the_hubs_cache(tilewright, write_checkpoint, tmp_path, out):
    root = tmp_path / "models--org--name"
    source = sample("nvfp4-modelopt-old", every=False)
    snapshot = source.write(write_checkpoint, root / "snapshots" / "abc", files=2)
    (root / "blobs").mkdir()
    expected = {name: name.encode() + bytes(range(256)) for name in COPIED}
    expected["tokenizer.json"] *= 20_000
    expected["merges.txt"] = b""
    for i, (name, content) in enumerate((dict.fromkeys(LEFT, b"{}") | expected).items()):
        if not (snapshot / name).exists():
            (root / "blobs" / str(i)).write_bytes(content)
            (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
            (snapshot / name).symlink_to(root / "blobs" / str(i))
    tilewright("export", root, "-o", out)
    found = files_of(out)
    assert found.keys() == {*COPIED, "config.json", "model.safetensors"}
    assert all(found[name] == content for name, content in expected.items())
    assert not any(path.is_symlink() for path in out.rglob("*"))


def test_one_file_with_no_config(tilewright, write_safetensors, tmp_path, out):
    checkpoint = sample("fp8-comfyui", every=False)
    path = write_safetensors(tmp_path / "downloads" / "t5_fp8.safetensors", checkpoint.tensors)
    tilewright("export", path, "-o", out)
    assert digests(read_folder(out)) == recorded(checkpoint)


def test_a_dry_run(tilewright, source, out, undisturbed):
    report = tilewright.json("export", source, "-o", out, *SHARDS, "--dry-run")
    assert not out.exists()
    sizes = {name: len(content) for name, content in files_of(undisturbed).items()}
    assert {file["name"]: file["bytes"] for file in report["files"]} == sizes


@pytest.mark.parametrize("parts", [["0/2", "1/2"], ["3/3", "1/3", "2/3"], ["1/40", "0/1"]], ids=str)
def test_parts_add_up(tilewright, source, out, undisturbed, parts):
    for part in parts:
        assert len(weights_of(out)) < len(weights_of(undisturbed))
        tilewright("export", source, "-o", out, *SHARDS, "--part", part)
    assert files_of(out) == files_of(undisturbed)


@pytest.mark.parametrize("parts", [[f"{k}/12" for k in range(12)], ["0/1"] * 4], ids=len)
def test_runs_share_a_folder(tilewright, source, out, undisturbed, parts):
    command = tilewright.line("export", source, "-o", out, *SHARDS, "-q", "--part")
    for process in [subprocess.Popen([*command, part], stderr=subprocess.PIPE) for part in parts]:
        assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert files_of(out) == files_of(undisturbed)


def test_a_second_run_writes_only_what_is_missing(tilewright, source, out, undisturbed):
    tilewright("export", source, "-o", out, *SHARDS, "--threads", 3)
    before = inodes(out)
    lost = sorted(before)[1]
    del before[lost]
    for name in (lost, INDEX, "tokenizer.json"):
        (out / name).unlink()
    tilewright("export", source, "-o", out, *SHARDS)
    assert before.items() < inodes(out).items()
    assert files_of(out) == files_of(undisturbed)


@pytest.mark.parametrize("damage", ["a flipped bit", "cut off", "zeros"])
def test_a_damaged_shard_is_never_taken_for_done(tilewright, source, out, undisturbed, damage):
    tilewright("export", source, "-o", out, *SHARDS)
    path = out / sorted(weights_of(out))[0]
    content = path.read_bytes()
    path.write_bytes(
        {
            "a flipped bit": content[:-1] + bytes([content[-1] ^ 1]),
            "cut off": content[:-2],
            "zeros": content[:-4096] + bytes(4096),
        }[damage]
    )
    tilewright("export", source, "-o", out, *SHARDS)
    assert files_of(out) == files_of(undisturbed)


def test_a_source_that_changed(tilewright, write_checkpoint, source, out, tmp_path):
    """Only one scale differs, so names, shapes and sizes are all as they were."""
    tilewright("export", source, "-o", out, *SHARDS)
    old = files_of(out)
    checkpoint = quantised_llama(INT4)
    checkpoint.tensors["model.layers.0.mlp.up_proj.weight_scale"][-1, -1] = 1
    checkpoint.write(write_checkpoint, source, files=2)
    tilewright("export", source, "-o", tmp_path / "fresh", *SHARDS)
    tilewright("export", source, "-o", out, *SHARDS)
    assert files_of(out) == files_of(tmp_path / "fresh") != old


@pytest.fixture
def two_models(tilewright, write_checkpoint, tmp_path):
    """Their exports, a and b, have the same files and no shard in common."""
    for value, name in enumerate("ab", 1):
        tensors = {f"w{i}": np.full((64 * i, 64), value, BF16) for i in (1, 2, 3, 64)}
        write_checkpoint(tmp_path / f"model_{name}", tensors, {"name": name})
        tilewright("export", f"model_{name}", "-o", name, "--shard-size", 1, cwd=tmp_path)
    return tmp_path


def test_a_second_export_that_stops_leaves_nothing_of_the_first(tilewright, two_models):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    out, new = two_models / "a", files_of(two_models / "b")
    command = ["export", two_models / "model_b", "-o", out, "--shard-size", 1]
    assert "cannot write" in tilewright.refuses(*command, preexec_fn=limit)
    assert files_of(out).items() < new.items()
    tilewright(*command)
    assert files_of(out) == new


def test_one_part_does_not_mix_two_exports(tilewright, two_models):
    out = two_models / "a"
    old = files_of(out)
    command = ["export", two_models / "model_b", "-o", out, "--shard-size", 1, "--part"]
    for part in ("0/2", "1/2"):
        assert "would leave a mixture" in tilewright.refuses(*command, part)
    assert files_of(out) == old
    for part in ("0/2", "1/2"):
        tilewright(*command, part, "--force")
    assert files_of(out) == files_of(two_models / "b")


def test_a_side_file_of_the_replaced_export_is_pointed_out(tilewright, two_models):
    """transformers prefers this file to the template in tokenizer_config.json."""
    (two_models / "model_a/chat_template.jinja").write_text("a")
    flags = ["-o", two_models / "a", "--shard-size", 1, "-q"]
    assert tilewright("export", two_models / "model_a", *flags).stderr == ""
    assert "has chat_template.jinja" in tilewright("export", two_models / "model_b", *flags).stderr


@pytest.mark.parametrize(
    ("first", "second"), [([], SHARDS), (SHARDS, []), (["--shard-size", 1], SHARDS)], ids=str
)
def test_another_shard_size_leaves_no_second_copy(tilewright, source, out, tmp_path, first, second):
    """transformers would load an old model.safetensors in place of the new shards."""
    tilewright("export", source, "-o", tmp_path / "fresh", *second)
    tilewright("export", source, "-o", out, *first)
    tilewright("export", source, "-o", out, *second, "--force")
    assert files_of(out) == files_of(tmp_path / "fresh")


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("shards_done", [1, 8])
def test_a_signal_at_any_moment(tilewright, source, out, tmp_path, number, shards_done):
    flags = ["--shard-size", 1, "--threads", 1, "-q"]
    tilewright("export", source, "-o", tmp_path / "whole", *flags)
    with subprocess.Popen(tilewright.line("export", source, "-o", out, *flags)) as process:
        while process.poll() is None and len(list(out.glob("*.safetensors"))) < shards_done:
            pass
        process.send_signal(number)
    assert process.returncode in (0, -number)
    assert weights_of(out).items() <= weights_of(tmp_path / "whole").items()
    before = inodes(out)
    tilewright("export", source, "-o", out, *flags)
    assert before.items() <= inodes(out).items()
    assert files_of(out) == files_of(tmp_path / "whole")


@pytest.mark.parametrize("most_bytes", [10, 400_000])
def test_writes_that_run_out_of_room(tilewright, source, out, undisturbed, most_bytes):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))

    command = ["export", source, "-o", out, *SHARDS]
    assert "cannot write" in tilewright.refuses(*command, preexec_fn=limit)
    assert files_of(out).items() < files_of(undisturbed).items()
    tilewright(*command)
    assert files_of(out) == files_of(undisturbed)


@pytest.mark.parametrize("force", [[], ["--force"]], ids=str)
def test_never_into_the_source(tilewright, source, tmp_path, force):
    (tmp_path / "link").symlink_to(source)
    before = files_of(source)
    for path in (source, source / INDEX, source / "model-00001-of-00002.safetensors"):
        for folder in (source, tmp_path / "link", f"{source}/../m/."):
            tilewright.refuses("export", path, "-o", folder, *force)
    assert files_of(source) == before


def test_never_through_a_link_to_the_source(tilewright, source, out):
    """`cp -s` and the Hub's cache make such folders."""
    before = files_of(source)
    out.mkdir()
    for name in ("config.json", "tokenizer.json"):
        (out / name).symlink_to(source / name)
    tilewright("export", source, "-o", out, "--force", status=None)
    assert files_of(source) == before


@pytest.mark.parametrize("name", ["model.safetensors", "config.json", "tokenizer.json"])
def test_a_foreign_file_needs_force(tilewright, write_safetensors, source, out, tmp_path, name):
    tilewright("export", source, "-o", tmp_path / "fresh")
    write_safetensors(out / name, {"theirs": np.ones(3, F32)})
    (out / "notes.txt").write_text("mine")
    before = files_of(out)
    message = tilewright.refuses("export", source, "-o", out)
    assert name in message
    assert "--force" in message
    assert files_of(out) == before
    tilewright("export", source, "-o", out, "--force")
    assert files_of(out) == files_of(tmp_path / "fresh") | {"notes.txt": b"mine"}


def test_a_foreign_model_that_would_hide_the_shards(tilewright, write_safetensors, source, out):
    write_safetensors(out / "model.safetensors", {"theirs": np.ones(3, F32)})
    before = files_of(out)
    assert "model.safetensors" in tilewright.refuses("export", source, "-o", out, *SHARDS)
    assert files_of(out) == before


def test_an_export_exports_to_itself(tilewright, undisturbed, out):
    tilewright("export", undisturbed, "-o", out, *SHARDS)
    assert digests(read_folder(out)) == digests(read_folder(undisturbed))
    assert config_of(out) == config_of(undisturbed)


@pytest.mark.parametrize(
    "flags",
    [["--shard-size", "0"], ["--shard-size", "-5"], ["--shard-size", "big"], ["--part", "3/2"]],
    ids=str,
)
def test_bad_flags(tilewright, source, out, flags):
    assert flags[0] in tilewright("export", source, "-o", out, *flags, status=2).stderr
    assert not out.exists()


def test_a_config_that_names_its_weights(tilewright, write_checkpoint, tmp_path, out):
    config = {"transformers_weights": "mine.safetensors"}
    source = write_checkpoint(tmp_path / "m", {"w": np.ones((2, 2), BF16)}, config)
    (source / "model.safetensors").rename(source / "mine.safetensors")
    (source / "adapter_model.safetensors").write_bytes(b"")
    assert tilewright("export", source, "-o", out).stderr.count("adapter_model") == 1
    assert "transformers_weights" not in config_of(out)
    tilewright("diff", source, out)


def test_a_dry_run_finds_what_is_in_the_way(tilewright, source, out, undisturbed):
    out.mkdir()
    (out / "model.safetensors").write_text("mine")
    assert "in the way" in tilewright.refuses("export", source, "-o", out, "--dry-run")
    before = files_of(undisturbed)
    tilewright("export", source, "-o", undisturbed, "--dry-run")
    assert files_of(undisturbed) == before
