"""The built-in recipes give, byte for byte, the caches that upstream's own model code made."""

import json
import math
import os
import shutil

import pytest

from cache_listings import Listing, checkpoint_tensors, digests_in, model_shapes, synthetic_listings


@pytest.fixture
def root(tmp_path):
    yield tmp_path / "root"
    shutil.rmtree(tmp_path)


@pytest.fixture
def convert(tilewright, checkpoint_of, root):
    """Converts a listing's checkpoint. Gives the folder that upstream's model had used."""

    def run(listing, *flags):
        arguments = [checkpoint_of(listing), "--cache-root", root, *listing.flags, *flags]
        report = tilewright.json("convert", *arguments)
        assert report["unmatched"] == report["warnings"] == []
        cache = root / listing.head["cache_folder"]
        assert all(cache in path.parents for path in root.rglob("*") if path.is_file())
        return cache

    return run


# A Galaxy's models have fixed sizes, of gigabytes, so their bytes are left to `make upstream`.
@pytest.mark.parametrize("name", synthetic_listings(galaxy=False))
def test_every_file_is_upstreams(convert, name):
    listing = Listing(name)
    assert listing.differences(convert(listing, *listing.preset_flags)) == {}


@pytest.mark.parametrize("name", [name for name in synthetic_listings() if name.endswith("-TG")])
def test_a_galaxys_files_have_upstreams_names_and_sizes(tilewright, root, name):
    listing, header, end = Listing(name), {}, 0
    for tensor, shape in model_shapes(listing.head["config"]).items():
        offsets = [end, end := end + 2 * math.prod(shape)]
        header[tensor] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
    source, text = root / listing.head["model_name"], json.dumps(header).encode()
    source.mkdir(parents=True)
    (source / "config.json").write_text(json.dumps(listing.head["config"]))
    (source / "model.safetensors").write_bytes(len(text).to_bytes(8, "little") + text)
    os.truncate(source / "model.safetensors", 8 + len(text) + end)
    flags = ["--cache-root", root, *listing.flags, *listing.preset_flags, "--dry-run"]
    report = tilewright.json("convert", source, *flags)
    assert report["folder"] == str(root / listing.head["cache_folder"])
    assert {file["name"]: file["bytes"] for file in report["files"]} == listing.sizes


def test_with_no_preset_the_files_of_both_are_written(tilewright, checkpoint_of, convert, tmp_path):
    listing = Listing("phi4-N300")
    assert listing.head["preset"] == "performance"
    flags = [*listing.flags, "--set", "preset=accuracy"]
    tilewright("convert", checkpoint_of(listing), "-o", tmp_path / "accuracy", *flags)
    accuracy = digests_in(tmp_path / "accuracy")
    assert accuracy != listing.digests
    cache = convert(listing)
    assert digests_in(cache) == accuracy | listing.digests
    tilewright("verify", cache, "--against", checkpoint_of(listing))


def test_gemmas_vision_model_is_skipped_and_said_to_be(tilewright, write_checkpoint, root):
    config = Listing("gemma3-27b-N150").head["config"]
    tensors = checkpoint_tensors(config)
    vision = ["multi_modal_projector.mm_soft_emb_norm.weight", "vision_tower.vision_model.bias"]
    tensors |= dict.fromkeys(vision, tensors["language_model.model.norm.weight"])
    source = write_checkpoint(root / "gemma", tensors, config)
    report = tilewright.json("convert", source, "--cache-root", root, "--dry-run")
    assert (report["skipped"], report["unmatched"]) == (vision, [])
    assert any("text model" in note for note in report["notes"])


def test_a_recipe_with_a_chip_and_a_mesh_gives_the_accuracy_preset(tilewright, checkpoint_of, root):
    listing = Listing("qwen3-T3K")
    flags = ["--recipe", "tt_transformers", "--chip", "n300", "--mesh", "1x8"]
    done = tilewright("convert", checkpoint_of(listing), "-o", root, *flags)
    assert f"$TT_CACHE_PATH/{listing.head['cache_folder']}." in done.stdout
    assert listing.differences(root) == {}


def test_the_listings_notice_a_missing_rope_step(tilewright, convert, tmp_path):
    def without_rope(node):
        if "steps" in node:
            node["steps"] = [step for step in node["steps"] if "rope" not in step]
        return node

    recipe = json.loads(tilewright("recipe", "tt_transformers").stdout, object_hook=without_rope)
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    listing = Listing("qwen3-T3K")
    cache = convert(listing, *listing.preset_flags, "--recipe", tmp_path / "recipe.json")
    differences = listing.differences(cache)
    assert {
        name.split(".")[3].split("_dtype")[0]: state for name, state in differences.items()
    } == {
        "wqkv_sharded_2d": "differs",
        "q_norm": "differs",
        "k_norm": "differs",
    }
