"""convert --like, for the cache of a recipe. test_recorded_cache.py has a recorded one."""

import json

import numpy as np
import pytest
from caches import MANIFEST, file_name, matrices, write_recipe

from quantised import quantised_llama

CONFIG = {"num_attention_heads": 2, "_name_or_path": "base", "eos_token_id": 1}


def tree_of(folder):
    files = folder.rglob("*.tensorbin")
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def convert_all(tilewright, tmp_path):
    """Two dtypes that share a file, and a second cache below them."""
    rope = {"rope": {"dim": 1, "head_size": "96 / config.num_attention_heads"}}
    recipe = write_recipe(
        tmp_path,
        {"match": "w0", "dtype": "bfloat16"},
        {"match": "w{i}", "name": "layer{i}/w", "steps": [rope], "mapper": {"dim": 0}},
    )

    def convert(source, folder):
        for dtype in ("bfloat8_b", "bfloat4_b"):
            tilewright(
                "convert",
                source,
                "-o",
                folder,
                "--recipe",
                recipe,
                "--mesh",
                "1x2",
                "--dtype",
                dtype,
            )
        tilewright("convert", source, "-o", folder / "plain")
        return folder

    return convert


@pytest.fixture
def cache(write_checkpoint, convert_all, tmp_path):
    base = write_checkpoint(tmp_path / "base", matrices(3), config=CONFIG)
    return convert_all(base, tmp_path / "cache")


def test_a_fine_tune_gets_the_same_cache(
    tilewright, write_checkpoint, convert_all, cache, tmp_path
):
    config = CONFIG | {"_name_or_path": "x", "eos_token_id": 2, "transformers_version": "5.0"}
    tuned = write_checkpoint(tmp_path / "tuned", matrices(3, seed=1), config=config, files=2)
    expected = tree_of(convert_all(tuned, tmp_path / "direct"))
    (cache / "layer1/own.tensorbin").write_bytes((cache / file_name("w0")).read_bytes())
    out = tmp_path / "out"
    command = ["convert", tuned, "-o", out, "--like", cache]
    assert "layer1/own.tensorbin" in tilewright(*command, "--dry-run").stdout
    assert not out.exists()

    tilewright(*command, "--part", "0/2")
    tilewright("verify", out, status=1)
    tilewright(*command, "--part", "1/2")
    assert tree_of(out) == expected
    assert tilewright.json("verify", out, "--against", tuned)["unrecorded"] == []

    for path in out.rglob("*BFLOAT[48]_B*"):
        path.unlink()
    report = tilewright.json(*command)
    assert (report["written"], report["left_to_model"]) == (4, ["layer1/own.tensorbin"])
    assert {file["name"] for file in report["files"]} == set(expected)
    assert tilewright.json("verify", out, "--against", tuned)["unrecorded"] == []


@pytest.mark.parametrize(
    ("tensors", "config", "message"),
    [
        ({}, {"num_attention_heads": 4}, "num_attention_heads in config.json was 2 and is 4"),
        ({}, {"num_attention_heads": 5}, "num_attention_heads in config.json was 2 and is 5"),
        ({"w1": matrices(3)["w2"]}, {}, "w1 was bfloat16"),
        ({"w1": np.ones((128, 96), np.float32)}, {}, "and is float32"),
        ({"w3": matrices(1)["w0"]}, {}, "has the tensor w3"),
        ({"w2": None}, {}, "lacks the tensor w2"),
    ],
)
def test_another_architecture_is_refused(
    tilewright, write_checkpoint, cache, tmp_path, tensors, config, message
):
    tensors = {
        name: values for name, values in (matrices(3) | tensors).items() if values is not None
    }
    other = write_checkpoint(tmp_path / "other", tensors, config=CONFIG | config)
    assert message in tilewright.refuses("convert", other, "-o", tmp_path / "out", "--like", cache)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("command", ["convert", "export"])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ({}, {"head_dim": 48, "mlp_bias": False}, None),
        ({"head_dim": 48}, {"head_dim": None}, None),
        ({}, {"head_dim": 32}, 'only one of their config.json files has "head_dim"'),
        ({"head_dim": 32}, {}, 'only one of their config.json files has "head_dim"'),
        ({}, {"rope_parameters": {"partial_rotary_factor": 0.5}}, "was absent and is 0.5"),
        ({"partial_rotary_factor": 0.5}, {"rope_parameters": {"partial_rotary_factor": 0.5}}, None),
        ({"rope_theta": 100}, {"rope_parameters": {"rope_theta": 500}}, "was 100 and is 500"),
        ({"factor": 1, "rope_scaling": {"factor": 8}},) * 2 + (None,),
    ],
    ids=str,
)
def test_a_key_that_only_one_config_has(
    tilewright, write_checkpoint, tmp_path, command, old, new, message
):
    """The recipe takes a missing head_dim for 48, and no shape shows it."""
    rope = {"rope": {"dim": 1, "head_size": "default(config.head_dim, 48)"}}
    recipe = write_recipe(tmp_path, {"match": "w0", "steps": [rope]})
    base = write_checkpoint(tmp_path / "base", matrices(1), config=CONFIG | old)
    other = write_checkpoint(tmp_path / "other", matrices(1), config=CONFIG | new)
    cache, out = tmp_path / "cache", tmp_path / "out"
    tilewright("convert", base, "-o", cache, "--recipe", recipe)
    inputs = [other, "--like", cache] if command == "convert" else [cache, "--against", other]
    if message:
        assert message in tilewright.refuses(command, *inputs, "-o", out)
        assert not out.exists()
    else:
        assert tilewright(command, *inputs, "-o", out, "-q").stderr == ""
        tilewright("diff", out, cache if command == "convert" else base)


def test_a_copy_of_a_copy_knows_what_is_left_to_the_model(tilewright, write_checkpoint, tmp_path):
    base = write_checkpoint(tmp_path / "base", matrices(1), config=CONFIG)
    for name in ("a/b", "a/d"):
        tilewright("convert", base, "-o", tmp_path / "0" / name)
    left = ["a/b/e/own.tensorbin", "a/c/own.tensorbin", "a/d/own.tensorbin", "own.tensorbin"]
    for name in left:
        (tmp_path / "0" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "0" / name).write_bytes((tmp_path / "0/a/b" / file_name("w0")).read_bytes())

    def follow(like, out):
        report = tilewright.json("convert", base, "-o", tmp_path / out, "--like", tmp_path / like)
        return report["left_to_model"]

    assert follow("0", "1") == follow("1", "2") == follow("2", "3") == left
    assert follow("3/a", "4") == [name.removeprefix("a/") for name in left[:3]]
    assert follow("3/a/d", "5") == ["own.tensorbin"]
    manifest = tmp_path / "1/a/b" / MANIFEST
    before = manifest.stat().st_ino
    follow("0", "1")
    assert manifest.stat().st_ino == before
    tilewright("verify", tmp_path / "3", "--against", base)


@pytest.mark.parametrize("below", ["", "plain"])
def test_a_config_that_cannot_be_read(tilewright, cache, tmp_path, below):
    config = tmp_path / "base/config.json"
    command = ["convert", config.parent, "-o", tmp_path / "out", "--like", cache / below]
    config.write_text('{"num_attention_heads": 2,}')
    assert "config.json: bad JSON at line 1, column 27" in tilewright.refuses(*command)
    config.unlink()
    assert "it has no config.json" in tilewright.refuses(*command)


def test_a_quantised_fine_tune_that_writes_out_its_defaults(tilewright, write_checkpoint, tmp_path):
    checkpoint = quantised_llama("int4-packed-asym-group-bf16")
    base = checkpoint.write(write_checkpoint, tmp_path / "base")
    tilewright("convert", base, "-o", tmp_path / "cache", "--recipe", "tt_transformers")
    config = json.loads((base / "config.json").read_text()) | {"mlp_bias": False}
    (base / "config.json").write_text(json.dumps(config))
    tilewright("convert", base, "-o", tmp_path / "out", "--like", tmp_path / "cache")
    assert tree_of(tmp_path / "out") == tree_of(tmp_path / "cache")


def test_mistakes(tilewright, cache, tmp_path):
    command = ["convert", tmp_path / "base", "-o"]
    assert "another folder" in tilewright.refuses(*command, cache, "--like", cache)
    assert "no manifest" in tilewright.refuses(*command, tmp_path / "o", "--like", cache / "layer1")
    assert "--mesh" in tilewright(*command, "o", "--like", cache, "--mesh", "1x2", status=2).stderr


def test_from_python(cache, tmp_path):
    package = pytest.importorskip("tilewright")
    assert package.convert(tmp_path / "base", tmp_path / "out", like=cache)["left_to_model"] == []
    assert tree_of(tmp_path / "out") == tree_of(cache)
    with pytest.raises(package.Error, match="decides the recipe"):
        package.convert(tmp_path / "base", tmp_path / "out", "bfloat8_b", like=cache)
