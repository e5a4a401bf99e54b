"""export and convert of a quantised checkpoint, from Python."""

import pytest

import tilewright as tw
from quantised import digests, read_cache, read_folder, recorded, sample


@pytest.fixture
def checkpoint():
    return sample("mxfp4-gpt-oss", every=False)


@pytest.fixture
def source(checkpoint, write_checkpoint, tmp_path):
    return checkpoint.write(write_checkpoint, tmp_path / "m")


def test_export_gives_the_commands_report(tilewright, checkpoint, source, tmp_path):
    out = tmp_path / "out"
    planned = tilewright.json("export", source, "-o", out, "--dry-run", "--shard-size", 30_000)
    assert tw.export(source, out, dry_run=True, shard_size=30_000) == planned
    assert not out.exists()
    tw.export(source, out, shard_size=30_000, part=(0, 2), threads=1)
    assert 0 < len(read_folder(out)) < len(checkpoint.weights)
    tw.export(source, out, shard_size=30_000, part=(1, 2))
    assert digests(read_folder(out)) == recorded(checkpoint)


def test_progress_is_reported_and_can_stop_an_export(checkpoint, source, tmp_path):
    with pytest.raises(ZeroDivisionError):
        tw.export(source, tmp_path / "out", progress=lambda done, total: 1 / 0)
    calls = []
    tw.export(source, tmp_path / "out", progress=lambda *call: calls.append(call))
    assert calls == sorted(calls)
    assert calls[-1][0] == calls[-1][1] > 0
    assert digests(read_folder(tmp_path / "out")) == recorded(checkpoint)


def test_convert_decodes_unless_raw(checkpoint, source, tmp_path):
    decoded, raw = tmp_path / "decoded", tmp_path / "raw"
    assert digests(read_cache(decoded, tw.convert(source, decoded))) == recorded(checkpoint)
    assert read_cache(raw, tw.convert(source, raw, raw=True)).keys() == checkpoint.tensors.keys()


@pytest.mark.parametrize("call", ["convert", "export"])
def test_a_refusal_is_an_error(checkpoint, write_checkpoint, tmp_path, call):
    checkpoint.config["quantization_config"] = {"quant_method": "awq"}
    with pytest.raises(tw.Error, match="AWQ"):
        getattr(tw, call)(checkpoint.write(write_checkpoint, tmp_path / "m"), tmp_path / "out")
    assert not (tmp_path / "out").exists()
