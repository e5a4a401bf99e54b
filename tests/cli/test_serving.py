"""--mesh-device and --cache-root: the choice of a recipe, the folder, and what the user is told."""

import json
import os
import subprocess

import pytest
from caches import MANIFEST, contents

from llama_models import SMALL, llama_tensors


@pytest.fixture
def make(write_checkpoint, tmp_path):
    def checkpoint(name="llama", seed=0, **changes):
        config = SMALL | {"num_hidden_layers": 1} | changes
        return write_checkpoint(tmp_path / name, llama_tensors(config, seed=seed), config)

    return checkpoint


@pytest.fixture
def plan(tilewright, tmp_path):
    def dry_run(source, *flags):
        return tilewright.json("convert", source, "--cache-root", tmp_path, "--dry-run", *flags)

    return dry_run


@pytest.mark.parametrize(
    ("name", "spelled", "folder"),
    [("t3k", "T3K", "T3K"), ("P150X2", "P150x2", "P300"), ("p300x2", "P300x2", "P150x4")],
)
def test_a_name_in_any_case_gives_the_models_own(make, plan, tmp_path, name, spelled, folder):
    report = plan(make(), "--mesh-device", name)
    assert report["folder"] == f"{tmp_path}/{folder}/tensor_cache_bfp8"
    assert report["environment"]["MESH_DEVICE"] == spelled
    assert report["variants"] == ["accuracy", "performance"]
    assert report["recipe"] == "tt_transformers"


def test_a_chip_and_a_mesh_serve_as_well(make, plan):
    source = make()
    named = plan(source, "--mesh-device=P150x4")
    assert plan(source, "--chip=p150", "--mesh=1x4") == named


def test_a_shell_reads_the_last_lines_as_the_variables(tilewright, make, tmp_path):
    source, root = make("Qwen2.5-7B"), "a $HOME; `b` 'c'"
    flags = ["--mesh-device", "N300", "--cache-root", root]
    done = tilewright("convert", source.name, *flags, cwd=tmp_path)
    script = done.stdout.split("Start the model with:\n")[1] + "env -0"
    printed = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True)
    found = dict(line.split("=", 1) for line in printed.stdout.split("\0")[:-1])
    expected = {"HF_MODEL": str(source), "MESH_DEVICE": "N300", "PAD_MLP_CORES": "16"}
    assert found.items() >= (expected | {"TT_CACHE_PATH": str(tmp_path / root)}).items()
    assert contents(tmp_path / root / "N300/tensor_cache_bfp8")


def test_a_snapshot_goes_by_its_repository(make, plan):
    report = plan(make("models--meta-llama--Llama-3.2-1B-Instruct/snapshots/abc"))
    assert report["environment"]["HF_MODEL"] == "meta-llama/Llama-3.2-1B-Instruct"
    assert report["folder"].endswith("/N150/tensor_cache_instruct_bfp8")


def test_a_path_that_upstream_takes_for_instruct_is_pointed_out(make, plan):
    source = make("smith/llama")
    assert any("--set instruct=true" in note for note in plan(source)["notes"])
    report = plan(source, "--set", "instruct=true")
    assert report["folder"].endswith("instruct_bfp8")
    assert not any("--set instruct=true" in note for note in report["notes"])


def test_set_may_be_repeated_and_the_last_counts(make, plan):
    flags = ["--set", "preset=accuracy,hf_rope=true", "--set=model=x", "--set=preset=performance"]
    report = plan(make(), *flags)
    assert report["values"].items() >= {"preset": "performance", "hf_rope": 1, "model": "x"}.items()
    assert report["variants"] == []


def test_another_model_is_refused_unless_forced(tilewright, make, tmp_path):
    flags = ["--mesh-device", "N300", "--cache-root", tmp_path / "root"]
    cache = tmp_path / "root/N300/tensor_cache_bfp8"
    first, second = make("first"), make("second", seed=1)
    tilewright("convert", first, *flags, "--set", "preset=accuracy")
    tilewright("convert", first, *flags)
    before = contents(cache)
    for more in [], ["--dry-run"]:
        message = tilewright.refuses("convert", second, *flags, *more)
        assert "another model" in message
        assert "--force" in message
    assert contents(cache) == before
    tilewright("convert", second, *flags, "--force")
    tilewright("verify", cache, "--against", second)
    tilewright("convert", second, *flags)


@pytest.mark.parametrize("changes", [{"seed": 1}, {"hidden_size": 128}])
def test_so_is_one_that_has_no_manifest(tilewright, make, tmp_path, changes):
    flags = ["--mesh-device", "N150", "--cache-root", tmp_path / "root"]
    cache, first = tmp_path / "root/N150/tensor_cache_bfp8", make("first")
    tilewright("convert", first, *flags, "--set", "preset=accuracy")
    (cache / MANIFEST).unlink()
    before = contents(cache)
    assert "another model" in tilewright.refuses("convert", make("second", **changes), *flags)
    assert sorted(os.listdir(cache)) == sorted(before)
    os.truncate(cache / min(before), 100)
    states = {file["state"] for file in tilewright.json("convert", first, *flags)["files"]}
    assert states == {"adopted", "damaged", "new"}
    assert contents(cache).items() > before.items()


def test_the_same_model_may_have_moved(tilewright, make, tmp_path):
    flags = ["--mesh-device", "N150", "--cache-root", tmp_path / "root"]
    tilewright("convert", make("a/llama"), *flags)
    assert tilewright.json("convert", make("b/llama"), *flags)["written"] == 0


@pytest.mark.parametrize(
    ("changes", "flags", "warning"),
    [
        ({"intermediate_size": 1184}, ["--mesh-device=N300"], "an MLP of 1184 over 2 chips"),
        ({"intermediate_size": 1184}, ["--mesh-device=N300", "--set=pad_mlp_cores=1"], None),
        ({"intermediate_size": 1184}, ["--mesh-device=N150"], None),
        ({}, ["--set=model=Qwen2.5-7B"], "2 or 4 chips"),
        ({}, ["--chip=t3k"], "means one chip"),
        ({}, ["--chip=t3k", "--mesh=1x1"], None),
        ({}, ["--chip=p150"], None),
    ],
)
def test_warnings(tilewright, make, tmp_path, changes, flags, warning):
    flags = ["-o", tmp_path, "--recipe=tt_transformers", "--dry-run", "--quiet", *flags]
    lines = tilewright("convert", make(**changes), *flags).stderr.splitlines()
    assert [warning in line for line in lines] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("model_type", "flags", "reason"),
    [
        ("qwen3_moe", ["--mesh-device=T3K"], 'no recipe for the model_type "qwen3_moe"'),
        ("deepseek_v3", ["--mesh-device=TG"], "keeps no weight cache"),
        ("gemma2", ["--recipe=tt_transformers"], "only Gemma 3"),
        ("mistral", ["--mesh-device=TG"], "not 8x4"),
        ("llama", ["--mesh-device=TG"], "a hidden size of 256"),
        ("llama", ["--mesh-device=BHGLX"], "only on Wormhole"),
    ],
)
def test_a_refusal_says_why_and_offers_the_drop_in(
    tilewright, make, tmp_path, model_type, flags, reason
):
    source = make(model_type=model_type)
    message = tilewright.refuses("convert", source, "--cache-root", tmp_path / "root", *flags)
    assert reason in message
    assert "TILEWRIGHT_DROP_IN=1" in message
    assert not (tmp_path / "root").exists()


def test_no_config_chooses_no_recipe(tilewright, make, tmp_path):
    source = make()
    for change in lambda path: path.write_text(json.dumps({"model_type": [1]})), os.unlink:
        change(source / "config.json")
        message = tilewright.refuses("convert", source, "--cache-root", tmp_path / "root")
        assert "no config.json with a model_type" in message


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--mesh-device=T4K", "-o", "out"], 1, "N150x4, T3K, TG"),
        (["--mesh-device=T3K", "--mesh=1x8", "-o", "out"], 2, "leave out --mesh"),
        (["--mesh-device=T3K", "--chip=n300", "-o", "out"], 2, "leave out --chip"),
        (["--mesh-device=T3K"], 2, "--cache-root"),
        (["--cache-root", "root", "-o", "out"], 2, "not both"),
        (["--cache-root", ""], 2, "needs a value"),
        (["-o", "out", *["--set", "model=" + "x" * 999] * 5], 2, "limit"),
    ],
)
def test_flags_that_do_not_fit(tilewright, make, tmp_path, flags, status, message):
    assert message in tilewright("convert", make(), *flags, status=status, cwd=tmp_path).stderr
