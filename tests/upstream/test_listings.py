"""Upstream's models still make the caches of golden/caches, and rebuild nothing of ours."""

import json
import tempfile
from pathlib import Path

import pytest
from upstream_model import construct

from cache_listings import RUN_TIME_FILES, Listing, digests_in, synthetic_listings


@pytest.fixture
def root():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


def start(listing, checkpoint, root, preset):
    """HF_MODEL is a bare name, since upstream takes an "it" in a longer path for "instruct"."""
    head = listing.head
    construct(head["model"], head["system"], checkpoint.name, root, preset, cwd=checkpoint.parent)


def record(listing, root):
    [cache] = root.rglob("tensor_cache*")
    lines = [listing.head | {"cache_folder": str(cache.relative_to(root))}]
    for name, digest in digests_in(cache).items():
        lines.append({"file": name, "bytes": (cache / name).stat().st_size, "sha256": digest})
    listing.path.write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.mark.parametrize("name", synthetic_listings())
def test_upstream_makes_the_listing(checkpoint_of, root, name):
    listing = Listing(name)
    start(listing, checkpoint_of(listing), root, listing.head["preset"])
    if not listing.digests:
        record(listing, root)
        pytest.skip("the listing had only its first line, and has now been recorded")
    assert listing.differences(root / listing.head["cache_folder"]) == {}


def weight_files(root):
    paths = [path for path in root.rglob("*.tensorbin") if not path.name.startswith(RUN_TIME_FILES)]
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


@pytest.mark.parametrize("name", synthetic_listings())
def test_upstream_writes_no_weight_into_our_cache(tilewright, checkpoint_of, root, name):
    listing = Listing(name)
    checkpoint = checkpoint_of(listing)
    tilewright("convert", checkpoint, "--cache-root", root, *listing.flags)
    ours = digests_in(root / listing.head["cache_folder"])
    assert listing.digests.items() <= ours.items()
    before = weight_files(root)
    has_presets = listing.head["model"] not in ("gpt_oss", "gemma4")
    for preset in ["accuracy", "performance"][: 1 + has_presets]:
        start(listing, checkpoint, root, preset)
    assert weight_files(root) == before
