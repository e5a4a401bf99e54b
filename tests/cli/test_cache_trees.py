"""verify, inspect and diff on trees, and on caches that a model made by itself."""

import json
import os
import shutil

import numpy as np
import pytest
from caches import MANIFEST, file_name, flip, matrices, packed, write_recipe

from cache_listings import FOLDER, RUN_TIME_FILES, Listing, checkpoint_tensors

WEIGHT = np.random.default_rng(0).standard_normal((256, 512), np.float32)


def found(tilewright, *arguments):
    report = tilewright.json("verify", *arguments, status=None)
    assert report["passed"] == (not report["problems"])
    return {problem["name"]: problem["state"] for problem in report["problems"]}


@pytest.fixture
def pack(tilewright, tmp_path):
    def run(name, values, **spec):
        path = tmp_path / "cache" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "values.npy", values)
        tilewright("pack", tmp_path / "values.npy", "--spec", spec, "-o", path)
        return path

    return run


@pytest.fixture
def source(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "m", matrices(2))


@pytest.fixture
def nested(tmp_path):
    return "--recipe", write_recipe(tmp_path, {"match": "{x}", "name": "layers/{x}/weight"})


@pytest.mark.parametrize("listing", ["oss-T3K", "lazy-N300", "mixtral-T3K"])
def test_a_tree_with_the_names_of_a_real_one(tilewright, pack, tmp_path, listing):
    _, *files = map(json.loads, (FOLDER / f"{listing}.jsonl").read_text().splitlines())
    names, cache = [file["file"] for file in files], tmp_path / "cache"
    for name in names:
        is_run_time = name.split("/")[-1].startswith(RUN_TIME_FILES)
        dtype = name.split("_dtype_")[1].split("_layout_")[0]
        layout = "tile" if "_layout_TILE" in name else "row_major"
        pack(name, WEIGHT[:64] * (not is_run_time), dtype=dtype, layout=layout)
    assert found(tilewright, cache) == {}
    assert tilewright.json("inspect", cache)["count"] == len(names)
    shutil.copytree(cache, tmp_path / "good")
    for name in names[::2]:
        os.truncate(cache / name, 100)
    assert found(tilewright, cache) == dict.fromkeys(names[::2], "damaged")
    assert tilewright.json("inspect", cache, status=1)["bad_files"] == len(names[::2])
    pairs = tilewright.json("diff", cache, tmp_path / "good", status=1)["tensors"]
    assert {pair["file_a"] for pair in pairs if pair["state"] != "equal"} == set(names[::2])


def test_a_root_of_several_caches(tilewright, source, nested, tmp_path):
    root = tmp_path / "root"
    for folder in "a", "a/layers/inner", "b/c":
        tilewright("convert", source, "-o", root / folder, *nested)
    report = tilewright.json("verify", root, "--against", source)
    assert (report["compared"], report["complete"], len(report["manifests"])) == (6, True, 3)
    lone = root / file_name("a/layers/w1/weight")
    assert tilewright("diff", lone, root / "b/c").stdout == "1 of 1 tensor agrees\n"
    gone, flipped = file_name("a/layers/inner/layers/w0/weight"), file_name("b/c/layers/w1/weight")
    shutil.rmtree((root / gone).parent)
    flip(root / flipped, -1)
    assert found(tilewright, root) == {gone: "missing", flipped: "damaged"}
    (root / "b/c" / MANIFEST).write_text('{"tilewright_manifest": 99}\n')
    assert found(tilewright, root) == {gone: "missing", f"b/c/{MANIFEST}": "unchecked"}
    assert "one cache" in tilewright.refuses("verify", root, "--against", source, *nested)


def test_links_and_depth(tilewright, pack, tmp_path):
    cache, deep = tmp_path / "cache", "d/" * 300 + "w.tensorbin"
    good = pack(deep, WEIGHT)
    (tmp_path / "sibling.tensorbin").touch()
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(good, tmp_path / "elsewhere")
    links = {"self": ".", "up": "..", "d/back": "..", "alias": "d", "knot": "knot", "gone": "x"}
    for name, target in (links | {"linked": "../elsewhere"}).items():
        (cache / name).symlink_to(target)
    assert tilewright.json("verify", cache)["unrecorded"] == [deep, "linked/w.tensorbin"]
    assert tilewright.json("inspect", cache)["count"] == 2
    assert tilewright("diff", cache, cache).stdout == "2 of 2 tensors agree\n"


def test_a_folder_that_cannot_be_listed(tilewright, pack, tmp_path):
    """Its path is too long, which stops even an administrator."""
    cache = pack("w.tensorbin", WEIGHT).parent
    folder = os.open(cache, os.O_RDONLY)
    for _ in range(17):
        os.mkdir("d" * 255, dir_fd=folder)
        above, folder = folder, os.open("d" * 255, os.O_RDONLY, dir_fd=folder)
        os.close(above)
    os.close(folder)
    assert list(found(tilewright, cache).values()) == ["unchecked"]
    assert tilewright.json("inspect", cache, status=1)["bad_files"] == 1
    assert "cannot list the folder" in tilewright.refuses("diff", cache, cache)


def test_a_checkpoint_with_a_cache_inside_is_still_a_checkpoint(tilewright, source):
    tilewright("convert", source, "-o", source / "cache")
    assert len(tilewright.json("inspect", source)["tensors"]) == 2
    assert tilewright("diff", source, source / "cache").stdout == "2 of 2 tensors agree\n"


def test_a_name_is_judged_by_what_it_states(tilewright, pack):
    first = pack("w.tensorbin", WEIGHT, dtype="bfloat16")
    true = ["a_dtype_None_layout_TILE", "a_dtype_BFLOAT16_layout_TILE_device_0"]
    true += ["x_dtype_FLOAT32_layout_TILE/a", "a_dtype_of_layout_TILED"]
    false = ["a_dtype_None_layout_ROW_MAJOR", "a_dtype_BFLOAT8_B_layout_TILE_device_0"]
    for name in true + false:
        pack(f"{name}.tensorbin", WEIGHT, dtype="bfloat16")
    assert found(tilewright, first.parent) == {f"{name}.tensorbin": "damaged" for name in false}


def test_zeros_that_are_meant(tilewright, pack, tmp_path):
    for name in "k_cache_0", "a/v_cache_[1, 8]", "empty_kcache_paged", "block_cache", "bias/w":
        pack(f"{name}.tensorbin", WEIGHT * 0)
    pack("mask_token.tensorbin", np.zeros((1, 1, 1024), np.float32))
    pack("causal.tensorbin", np.triu(np.full((512, 512), -np.inf, np.float32), 1))
    pack("vector.tensorbin", WEIGHT[0], alignment=[256, 32])
    pack("w2.tensorbin", np.pad(WEIGHT, [(0, 128), (0, 0)]))
    mesh = {"shape": [1, 8], "dims": [-1]}
    pack("lm_head_padded.tensorbin", np.pad(WEIGHT[:, :270], [(0, 0), (0, 754)]), mesh=mesh)
    suspects = {"block_cache.tensorbin": "suspect", "bias/w.tensorbin": "suspect"}
    assert found(tilewright, tmp_path / "cache") == suspects


@pytest.mark.parametrize(
    "spec",
    [
        {"dtype": "bfloat16", "layout": "row_major"},
        {"dtype": "bfloat4_b"},
        {"dtype": "bfloat8_b", "mesh": {"shape": [1, 8], "dims": [-1]}},
    ],
)
def test_a_file_that_is_half_zeros(tilewright, pack, spec):
    good = pack("good.tensorbin", WEIGHT, **spec)
    content, half = good.read_bytes(), len(packed(good)) // 2
    holes = {"w": len(content) - half, "w_middle": len(content) // 4}
    holes |= {"lm_head": len(content) // 2 // 4096 * 4096, "lm_head_middle": 4096}
    for name, start in holes.items():
        end = start + half if "middle" in name else len(content)
        torn = content[:start] + bytes(end - start) + content[end:]
        good.with_stem(name).write_bytes(torn)
    assert found(tilewright, good.parent) == {f"{name}.tensorbin": "suspect" for name in holes}


def test_the_models_own_cache_against_a_recipe(tilewright, write_checkpoint, pack, tmp_path):
    listing, root = Listing("llama-N300"), tmp_path / "cache"
    head, cache = listing.head, root / listing.head["cache_folder"]
    source = tmp_path / head["model_name"]
    write_checkpoint(source, checkpoint_tensors(head["config"]), head["config"])
    recipe = ["--recipe", "tt_transformers", "--set", f"preset={head['preset']}"]
    tilewright("convert", source, "-o", cache, *recipe, *listing.flags)
    assert listing.differences(cache) == {}
    (cache / MANIFEST).unlink()
    run_time = pack(f"{head['cache_folder']}/kvcache_0.tensorbin", WEIGHT * 0)
    against = ["--against", source, *recipe, *listing.flags]

    report = tilewright.json("verify", root, *against)
    assert (report["compared"], report["complete"]) == (len(listing.digests), True)
    assert report["not_compared"] == [str(run_time.relative_to(root))]
    assert run_time.name in tilewright("verify", cache, *against).stdout
    assert found(tilewright, cache) == {}
    assert "its mesh differs" in tilewright("verify", cache, *against[:6], status=1).stdout

    gone, flipped, *_ = listing.digests
    (cache / gone).unlink()
    flip(cache / flipped, -1)
    assert found(tilewright, cache, *against) == {gone: "missing", flipped: "stale"}
    assert not (cache / MANIFEST).exists()
    assert "needs --against" in tilewright("verify", cache, *recipe, status=2).stderr
