"""With the drop-in, eager or lazy, upstream's models make the caches that they make alone."""

import os
import re
import shutil
from pathlib import Path

import pytest
from upstream_model import construct

from cache_listings import Listing, synthetic_listings

LOADERS = Path(__file__).parent.parent / "conformance" / "loaders"
MODELS = "tt_transformers", "hf_rope", "lazy_weight", "gpt_oss"
LISTINGS = [name for name in synthetic_listings() if Listing(name).head["model"] in MODELS]


@pytest.mark.parametrize("mode", ["1", "lazy"])
@pytest.mark.parametrize("name", ["lazy-N300", *LISTINGS, "smollm2-N150"])
def test_every_file_is_upstreams(tilewright, checkpoint_of, tmp_path, name, mode):
    listing = Listing(name)
    head, root = listing.head, tmp_path / "root"
    source, cache = tmp_path / head["model_name"], root / head["cache_folder"]
    if not name.startswith("smollm2"):
        source = checkpoint_of(listing)
    elif model := os.environ.get("TILEWRIGHT_MODEL"):
        source.symlink_to(model)
    else:
        pytest.skip("TILEWRIGHT_MODEL is not set: scripts/setup-ttnn prints it")

    def summary():
        path = os.pathsep.join([str(LOADERS), str(LOADERS.parent), os.environ["PYTHONPATH"]])
        options = {"env": {"TILEWRIGHT_DROP_IN": mode, "PYTHONPATH": path}, "cwd": source.parent}
        done = construct(
            head["model"], head["system"], source.name, root, head["preset"], **options
        )
        return done.stderr[done.stderr.index("tilewright: ") :]

    cold = summary()
    assert listing.differences(cache) == {}
    tilewright("verify", cache)
    if mode == "lazy":
        assert re.search(r" 0 written, [1-9]\d* loaded .* 0 mismatched", summary())
        tilewright("verify", cache, "--against", source)
        tilewright("convert", source, "-o", tmp_path / "again", "--like", cache)
        left = listing.differences(tmp_path / "again")
        assert len(left) == sum(map(int, re.findall(r"(\d+) replayed", cold)))
        # Mixtral's gate has columns exchanged in place, which only PyTorch does.
        assert all("block_sparse_moe.gate" in file for file in left)
        assert set(left.values()) <= {"missing"}
    shutil.rmtree(tmp_path)
