"""The built-in recipes give, byte for byte, the caches that upstream's own model code made."""

import json
import shutil

import pytest

from cache_listings import Listing, checkpoint_tensors

# A listing, its recipe, and any settings beside its preset. Rows that share a checkpoint are next
# to each other, so that it is made once.
CASES = [
    ("llama-N150", "tt_transformers"),
    ("llama-N300", "tt_transformers"),
    ("llama-T3K", "tt_transformers"),
    ("llama-P150", "tt_transformers"),
    ("llama-hf-rope-N300", "tt_transformers", "hf_rope=true"),
    ("llama-8b-performance-N300", "tt_transformers"),
    ("llama-f16-N300", "tt_transformers"),
    ("llama-vocab-N150", "tt_transformers"),
    ("llama-wide-T3K", "tt_transformers"),
    ("qwen2-N300", "tt_transformers"),
    ("qwen3-T3K", "tt_transformers"),
]


@pytest.fixture(scope="module")
def convert(tilewright, write_checkpoint, tmp_path_factory):
    """Gives a cache's differences from a listing. Keeps only the latest checkpoint on the disk."""
    root = tmp_path_factory.mktemp("upstream")

    def run(listing, recipe, *settings):
        head, cache = listing.head, root / "cache"
        source = root / "models" / head["checkpoint_sha256"] / head["model_name"]
        if not source.exists():
            shutil.rmtree(root / "models", ignore_errors=True)
            write_checkpoint(source, checkpoint_tensors(head["config"]), head["config"])
        shutil.rmtree(cache, ignore_errors=True)
        flags = ["--recipe", recipe, "--set", ",".join([f"preset={head['preset']}", *settings])]
        done = tilewright("convert", source, "-o", cache, *listing.flags, *flags)
        assert f"$TT_CACHE_PATH/{head['cache_folder']}." in done.stdout + done.stderr
        return listing.differences(cache)

    yield run
    shutil.rmtree(root)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_every_file_is_upstreams(convert, case):
    assert convert(Listing(case[0]), *case[1:]) == {}


def test_the_listings_notice_a_missing_rope_step(tilewright, convert, tmp_path):
    def without_rope(node):
        if "steps" in node:
            node["steps"] = [step for step in node["steps"] if "rope" not in step]
        return node

    recipe = json.loads(tilewright("recipe", "tt_transformers").stdout, object_hook=without_rope)
    (tmp_path / "recipe.json").write_text(json.dumps(recipe))
    differences = convert(Listing("qwen3-T3K"), tmp_path / "recipe.json")
    assert {
        name.split(".")[3].split("_dtype")[0]: state for name, state in differences.items()
    } == {
        "wqkv_sharded_2d": "differs",
        "q_norm": "differs",
        "k_norm": "differs",
    }
