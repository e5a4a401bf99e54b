"""mesh_device and cache_root."""

import pytest

import tilewright as tw
from cache_listings import Listing


def test_a_models_cache_in_one_call(checkpoint_of, tmp_path):
    listing = Listing("phi4-N300")
    source, settings = checkpoint_of(listing), {"preset": "performance"}
    report = tw.convert(source, mesh_device="N300", cache_root=tmp_path, settings=settings)
    assert listing.differences(tmp_path / listing.head["cache_folder"]) == {}
    assert report["environment"] == {
        "HF_MODEL": str(source),
        "MESH_DEVICE": "N300",
        "TT_CACHE_PATH": str(tmp_path),
    }
    assert tw.verify(tmp_path, source, mesh_device="N300", settings=settings)
    assert not tw.verify(tmp_path, source, mesh_device="N150", settings=settings)
    # Seven matrices become five, and the LM head is one more.
    assert len(tw.accuracy(source, tw.bfloat8_b, mesh_device="N300")["mix"]["tensors"]) == 6


def test_mistakes(checkpoint_of, tmp_path):
    source = checkpoint_of(Listing("phi4-N300"))
    for places in {}, {"folder": tmp_path, "cache_root": tmp_path}:
        with pytest.raises(TypeError, match="either folder or cache_root"):
            tw.convert(source, **places)
    with pytest.raises(tw.Error, match="give neither"):
        tw.convert(source, tmp_path, mesh_device="N300", chip="n300")
    with pytest.warns(UserWarning, match="one chip"):
        tw.convert(source, cache_root=tmp_path, chip="t3k", dry_run=True)
