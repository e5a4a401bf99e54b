"""Which files a source means: a folder with several copies, an unfinished download, a Hub id."""

import json
import shlex

import numpy as np
import pytest

INDEX = "model.safetensors.index.json"
SHARDS = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"]
VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture
def lay_out(write_safetensors, tmp_path):
    """Makes a folder. A weights file holds one tensor, named after it; a list makes an index."""

    def make(*files, folder=tmp_path / "model", **contents):
        folder.mkdir(parents=True, exist_ok=True)
        for file in files:
            name, listed = file if isinstance(file, tuple) else (file, None)
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            if listed is not None:
                (folder / name).write_text(json.dumps({"weight_map": {x: x for x in listed}}))
            elif name.endswith(".safetensors"):
                write_safetensors(folder / name, {name: VALUES})
            else:
                (folder / name).write_bytes(b"anything")
        if contents:
            (folder / "config.json").write_text(json.dumps(contents))
        return folder

    return make


def read_from(tilewright, source, **options):
    report = tilewright.json("inspect", source, **options)
    return [tensor["name"] for tensor in report["tensors"]], report.get("left_out", "")


def plain(*stems):
    return [f"{stem}.safetensors" for stem in stems]


# The model's files, and what lies beside them.
CHOICES = {
    "consolidated": (plain("model"), plain("consolidated")),
    "a_copy_of_unknown_name": (plain("model"), plain("llama-7b")),
    "variants": (plain("model"), plain("model.bf16", "model.fp16")),
    "adapter": (plain("model"), plain("adapter_model")),
    "stale_index": (plain("model"), [(INDEX, SHARDS)]),
    "index_of_another_copy": (
        plain("model"),
        [
            "consolidated.safetensors",
            ("consolidated.safetensors.index.json", plain("consolidated")),
        ],
    ),
    "shards_of_an_earlier_save": ([*SHARDS, (INDEX, SHARDS)], plain("model-00001-of-00003")),
    "index_that_lists_the_usual_file": (
        [*plain("model", "mtp"), (INDEX, plain("model", "mtp"))],
        plain("optimizer"),
    ),
    "shards_with_no_index": (
        SHARDS,
        [
            *plain("consolidated", "model.fp16-00001-of-00002", "model-00001-of-00002.fp16"),
            ("consolidated.safetensors.index.json", plain("consolidated")),
        ],
    ),
    "diffusers": (
        plain("diffusion_pytorch_model"),
        plain("diffusion_pytorch_model.fp16", "diffusion_pytorch_model.non_ema"),
    ),
    "loose_parts": (plain("a", "b.fp16"), plain("adapter_model", "optimizer")),
    "only_a_variant": (plain("model.fp16"), []),
    "only_consolidated": (plain("consolidated"), plain("adapter_model")),
    "only_an_adapter": (plain("adapter_model"), []),
    "numbers_with_no_zeros": (sorted(plain(*(f"model-{i}-of-11" for i in range(1, 12)))), []),
    "numbers_from_zero": (plain(*(f"model-{i:02}-of-11" for i in range(11))), []),
}


@pytest.mark.parametrize(("model", "others"), CHOICES.values(), ids=CHOICES)
def test_one_copy_is_read_and_the_rest_is_named(tilewright, lay_out, tmp_path, model, others):
    folder = lay_out(*model, *others)
    read, left_out = read_from(tilewright, folder)
    assert read == [name for name in model if isinstance(name, str)]
    assert bool(left_out) == bool(others)
    assert all(name in left_out for name in others if isinstance(name, str))
    assert ("is not applied" in left_out) == ("adapter_model.safetensors" in others)
    assert left_out in tilewright("inspect", folder).stdout
    done = tilewright("convert", folder, "-o", tmp_path / "cache", "--quiet")
    assert left_out in done.stderr
    assert len(list((tmp_path / "cache").glob("*.tensorbin"))) == len(read)


@pytest.mark.parametrize(
    ("files", "named"),
    [
        (["model.safetensors", *SHARDS, (INDEX, SHARDS)], ["model.safetensors ", INDEX]),
        (["model.safetensors", SHARDS[1], (INDEX, SHARDS)], ["model.safetensors ", INDEX]),
        (
            ["model.safetensors", SHARDS[0] + ".part", (INDEX, SHARDS)],
            ["model.safetensors ", INDEX],
        ),
        (["model.safetensors", *SHARDS], ["model.safetensors ", SHARDS[0]]),
        (plain("consolidated", "model.fp16"), plain("consolidated", "model.fp16")),
        ([*plain("model-1-of-1"), (INDEX, SHARDS)], ["stale", "model-1-of-1.safetensors"]),
    ],
)
def test_an_unclear_choice_is_refused(tilewright, lay_out, tmp_path, files, named):
    message = tilewright.refuses("convert", lay_out(*files), "-o", tmp_path / "cache")
    assert all(name in message for name in named)
    assert not (tmp_path / "cache").exists()


def test_a_path_settles_the_choice(tilewright, lay_out):
    folder = lay_out("model.safetensors", *SHARDS, (INDEX, SHARDS))
    assert read_from(tilewright, folder / INDEX) == (SHARDS, "")
    assert read_from(tilewright, folder / "model.safetensors") == (["model.safetensors"], "")


def test_the_config_can_name_the_weights(tilewright, lay_out):
    files = *plain("model", "a", "b"), ("x.safetensors.index.json", plain("a", "b"))
    for named, expected in ("b.safetensors", plain("b")), (files[-1][0], plain("a", "b")):
        assert read_from(tilewright, lay_out(*files, transformers_weights=named))[0] == expected
    outside = lay_out(transformers_weights="../model/a.safetensors")
    assert "a name inside the folder" in tilewright.refuses("inspect", outside)


def test_a_long_list_of_other_files_is_cut(tilewright, lay_out):
    folder = lay_out(*plain("model", *"abcdef", "\x1b[2J"))
    assert read_from(tilewright, folder)[1].endswith(" and 3 more.")
    assert "\x1b" not in tilewright("inspect", folder).stdout


PENDING = ".cache/huggingface/download/abc.123.incomplete"


@pytest.mark.parametrize(
    "files",
    [
        ["model.safetensors", "model.safetensors.aria2"],
        [*SHARDS, (INDEX, SHARDS), SHARDS[1] + ".lftp-pget-status"],
        [*SHARDS, SHARDS[0] + ".st"],
        [SHARDS[0], (INDEX, SHARDS), SHARDS[1] + ".incomplete"],
        ["a.safetensors", "b.safetensors.crdownload"],
        ["consolidated.safetensors", "model.safetensors.part"],
        ["model.safetensors", INDEX + ".part"],
        ["model.safetensors", "config.json.download"],
        ["consolidated.safetensors", PENDING],
        ["model.safetensors", (INDEX, SHARDS), PENDING],
        ["config.json", PENDING],
    ],
)
def test_an_unfinished_download_is_refused(tilewright, lay_out, files):
    message = tilewright.refuses("inspect", lay_out(*files))
    assert "did not finish" in message
    assert files[-1] in message


def test_a_control_file_counts_for_a_file_that_is_named(tilewright, lay_out):
    folder = lay_out("x.safetensors", "x.safetensors.aria2")
    assert "x.safetensors.aria2" in tilewright.refuses("inspect", folder / "x.safetensors")


@pytest.mark.parametrize(
    "leftover", ["model.safetensors.part", "consolidated.safetensors.aria2", "a.bin.part", PENDING]
)
def test_a_download_that_the_model_does_not_need(tilewright, lay_out, leftover):
    assert read_from(tilewright, lay_out("model.safetensors", leftover))[0] == plain("model")


@pytest.mark.parametrize(
    ("present", "missing"),
    [("m-00001-of-000002", "m-00002-of-000002"), ("m-2-of-2", "m-1-of-2")],
)
def test_a_gap_in_any_numbering(tilewright, lay_out, present, missing):
    assert f"but not {missing}.safetensors" in tilewright.refuses(
        "inspect", lay_out(*plain(present))
    )


@pytest.fixture
def cached(write_safetensors, tmp_path, monkeypatch):
    """Puts a model in a Hugging Face cache, with an older revision, and gives its folder there."""
    for variable in "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_HOME", "XDG_CACHE_HOME":
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)

    def put(hub=".cache/huggingface/hub", name="org--tiny-1.0"):
        root = tmp_path / hub / f"models--{name}"
        for revision in "old", "new":
            write_safetensors(root / "blobs" / revision, {revision: VALUES})
            (root / "snapshots" / revision).mkdir(parents=True)
            (root / "snapshots" / revision / "model.safetensors").symlink_to(
                f"../../blobs/{revision}"
            )
        (root / "refs").mkdir()
        (root / "refs/main").write_text("new")
        return root

    return put


@pytest.mark.parametrize(
    ("settings", "hub"),
    [
        ({}, ".cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "x"}, "x/huggingface/hub"),
        ({"XDG_CACHE_HOME": "x", "HF_HOME": "~/h/"}, "h/hub"),
        ({"HF_HOME": "h", "HUGGINGFACE_HUB_CACHE": "old"}, "old"),
        (
            {"HUGGINGFACE_HUB_CACHE": "old", "HF_HUB_CACHE": "$HOME/${A}_$NOT_SET", "A": "a"},
            "a_$NOT_SET",
        ),
    ],
)
def test_where_the_cache_is(tilewright, cached, settings, hub):
    cached(hub)
    assert read_from(tilewright, "org/tiny-1.0", env=settings)[0] == ["new"]


def test_every_command_takes_an_id(tilewright, cached):
    snapshot = cached(name="tiny") / "snapshots/new"
    tilewright("convert", "tiny", "-o", "cache", "--dtype", "float32")
    tilewright("verify", "cache", "--against", "tiny")
    tilewright("verify", "cache", "--against", snapshot)
    tilewright("diff", "cache", "tiny")
    tilewright("pack", "tiny", "-o", "x.tensorbin")
    tilewright("diff", "x.tensorbin", snapshot / "model.safetensors")
    assert "new" in tilewright("accuracy", "tiny").stdout


def test_a_path_wins_over_an_id(tilewright, cached, lay_out, tmp_path):
    cached()
    lay_out("model.safetensors", folder=tmp_path / "org/tiny-1.0")
    assert read_from(tilewright, "org/tiny-1.0")[0] == ["model.safetensors"]


def test_a_model_that_is_not_all_there_gives_the_command(tilewright, cached):
    def advice():
        message = tilewright.refuses("convert", "org/tiny-1.0", "-o", "cache")
        return shlex.split(message.rpartition("run: ")[2])

    command = ["hf", "download", "org/tiny-1.0"]
    assert advice() == command
    root = cached()
    (root / "blobs/new").rename(root / "blobs/new.incomplete")
    assert advice() == command
    (root / "snapshots/new/model.safetensors").unlink()
    assert advice() == command
    (root / "snapshots/new").rmdir()  # The older revision is no substitute.
    assert advice() == command


@pytest.mark.parametrize(
    "source",
    ["a/b/c", "./a", "/a", "a/", "a/-b", "a/b;c", "a/$(b)", "a b", "a--b", "a/x.npy", "a" * 97],
)
def test_what_cannot_be_an_id_is_a_missing_path(tilewright, cached, source):
    message = tilewright.refuses("convert", source, "-o", "cache")
    assert "No such file" in message
    assert "hf download" not in message
