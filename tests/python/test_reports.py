"""Explanations, placement, MLIR and whole caches: the same answers as the command gives."""

import json
import os
import pickle
import signal

import numpy as np
import pytest

import model
import tilewright as tw

SPEC = tw.TensorSpec([100, 64], buffer_type=tw.BufferType.L1).height_sharded(tw.CoreGrid(x=2, y=1))


def test_parsing_warns_of_what_it_chose():
    first, second = (
        tw.MlirType.from_spec(tw.TensorSpec([32, n], tw.bfloat16, tw.TILE_LAYOUT)) for n in (32, 64)
    )
    with pytest.warns(UserWarning, match="more than one layout"):
        assert tw.TensorSpec.parse(f"{first} -> {second}").shape == [32, 32]


def test_explain(tilewright):
    report = tw.explain(SPEC, pages=True)
    assert report == tilewright.json("explain", "--spec", SPEC.to_json(), "--pages")
    assert report["cores"][1] == {"core": [1, 0], "pages": [4, 5, 6, 7]}
    assert str(tw.explain(SPEC)) == tilewright("explain", "--spec", SPEC.to_json()).stdout.rstrip()
    assert tw.explain(SPEC.to_json()) == tw.explain(SPEC)
    with pytest.raises(tw.Error, match="n151"):
        tw.explain(SPEC, chip="n151")


def test_suggest(tilewright):
    assert tw.suggest(SPEC) == tilewright.json("suggest", "--spec", SPEC.to_json())
    (best,) = tw.suggest(SPEC, strategy="width", limit=1)["suggestions"]
    spec = tw.TensorSpec.from_json(best["spec"])
    assert spec.memory_config.shard_spec.shape == [128, 32]


def test_locating_and_bank_images():
    source = np.arange(6400).reshape(100, 64) % 251
    tensor = tw.from_numpy(source, spec=SPEC)
    at = tw.locate(SPEC, (70, 33))
    assert (at.core, at.page, at.page_offset) == ((1, 0), 5, (6 * 16 + 1) * 2)
    assert tw.element_at(SPEC, at.bank, at.offset) == (70, 33)
    image = tw.gather_bank(tensor, at.bank)
    assert image.view(model.numpy_dtype("bfloat16"))[at.offset // 2] == source[70, 33]
    with pytest.raises(LookupError, match="padding"):
        tw.element_at(SPEC, 1, image.size - 1)
    tw.scatter_bank(tensor, 0, np.zeros_like(image))
    source[:64] = 0
    assert np.array_equal(tensor.to_numpy(), source)


def test_mlir_types(tilewright):
    built = tw.MlirType.build([1, 1024], buffer="l1")
    assert (built.grid, built.shard_shape, built.shard_bytes) == ((8, 8), (1, 1), 2048)
    assert built.check() == []
    assert pickle.loads(pickle.dumps(built)) == tw.MlirType(str(built)) == built
    assert tw.explain(str(built)) == tilewright.json("explain", built)

    wide = built.replace(dtype=tw.bfloat8_b, memory_layout="width", grid=(1, 8))
    assert (wide.dtype, wide.buffer, wide.scalar_shard_shape) == ("bfloat8_b", "l1", (32, 128))
    assert tw.MlirType(wide.to_text(generation=4)).shard_bytes == 4 * 1088
    assert tw.MlirType.from_spec(SPEC).to_spec() == SPEC
    assert tw.TensorSpec.parse(str(tw.MlirType.from_spec(SPEC))) == SPEC
    with pytest.raises(tw.Error, match=r"1:\d+"):
        tw.MlirType("tensor<32x")
    with pytest.raises(TypeError, match="colour"):
        built.replace(colour="red")


def test_mlir_report(tilewright, tmp_path):
    path = tmp_path / "model.mlir"
    path.write_text(f"func.func @f(%arg0: {tw.MlirType.from_spec(SPEC)}) {{\n}}\n")
    report = tw.mlir_report(path)
    assert report.passed
    assert len(report["types"]) == 1
    assert report == tilewright.json("mlir", path)


class TestCaches:
    @pytest.fixture(autouse=True)
    def checkpoint(self, tmp_path, rng, write_checkpoint):
        self.weights = {f"w{i}": rng.normal(size=(96, 64)).astype(np.float32) for i in range(3)}
        self.source = write_checkpoint(tmp_path / "model", self.weights)
        self.cache = tmp_path / "cache"

    def test_convert_verify_and_diff(self):
        calls = []
        tw.convert(self.source, self.cache, tw.bfloat8_b, progress=lambda *call: calls.append(call))
        assert calls == sorted(calls)
        assert calls[-1][0] == calls[-1][1] > 0
        path = self.cache / "w1_dtype_BFLOAT8_B_layout_TILE.tensorbin"
        expected = model.pack(self.weights["w1"], {"dtype": "bfloat8_b", "layout": "tile"})
        assert tw.load_tensor(path).data.tobytes() == expected.tobytes()
        assert tw.verify(self.cache, against=self.source)
        assert tw.diff(self.cache, self.source, atol=0.1)
        assert not tw.diff(self.cache, self.source)

        path.write_bytes(path.read_bytes()[:-1])
        report = tw.verify(self.cache)
        assert not report.passed
        assert path.name in str(report)

    @pytest.mark.parametrize("threads", [1, 1000])
    def test_verify_and_diff_take_a_limit_on_threads(self, threads):
        tw.convert(self.source, self.cache, tw.bfloat8_b)
        assert tw.verify(self.cache, self.source, threads=threads)
        assert tw.diff(self.cache, self.source, threads=threads) == tw.diff(self.cache, self.source)
        with pytest.raises(FileNotFoundError):
            tw.verify(self.cache / "nowhere", threads=threads)

    @pytest.mark.parametrize("settings", [{"a": "1,b=2"}, {"a=1,b": 2}, {"a=b": 2}])
    def test_one_setting_cannot_pass_for_another(self, settings):
        with pytest.raises(tw.Error, match="cannot hold a comma"):
            tw.convert(self.source, self.cache, settings=settings)

    def test_parts_add_up(self):
        tw.convert(self.source, self.cache, dry_run=True)
        assert not self.cache.exists()
        tw.convert(self.source, self.cache, part=(0, 2))
        assert 0 < len(list(self.cache.glob("*.tensorbin"))) < 3
        tw.convert(self.source, self.cache, part=(1, 2))
        assert len(list(self.cache.glob("*.tensorbin"))) == 3

    def test_options_mean_what_the_commands_flags_do(self, tilewright, tmp_path):
        recipe = tmp_path / "recipe.json"
        rule = {
            "when": "wanted",
            "tensor": "w0",
            "name": "w",
            "dtype": "{T}",
            "mapper": {"dims": [None, 1]},
        }
        values = {"T": "'bfloat16'", "wanted": False}
        recipe.write_text(json.dumps({"tilewright_recipe": 1, "values": values, "rules": [rule]}))
        tw.convert(
            self.source,
            self.cache,
            recipe=recipe,
            settings={"T": tw.bfloat4_b, "wanted": True},
            mesh=(1, 2),
            chip="p150",
            via_bfloat16=True,
            threads=1,
        )
        flags = (
            "--recipe",
            recipe,
            "--set",
            "T=bfloat4_b,wanted=true",
            "--mesh",
            "1x2",
            "--chip",
            "p150",
        )
        tilewright("convert", self.source, "-o", tmp_path / "twin", *flags, "--via-bfloat16")
        (ours,) = self.cache.glob("*BFLOAT4_B*")
        assert ours.read_bytes() == (tmp_path / "twin" / ours.name).read_bytes()
        assert tw.load_tensor(ours).shape == [96, 32]

    def test_accuracy(self, tilewright):
        assert tw.accuracy(self.source) == tilewright.json("accuracy", self.source)
        one = tilewright.json("accuracy", self.source, "--dtype", "bfp8")
        assert tw.accuracy(self.source, "bfp8") == one

    def test_an_exception_in_the_callback_stops_the_work(self):
        with pytest.raises(ZeroDivisionError):
            tw.convert(self.source, self.cache, progress=lambda done, total: 1 / 0)
        assert tw.convert(self.source, self.cache)
        assert tw.verify(self.cache)

    def test_ctrl_c_stops_a_long_conversion(self, tmp_path):
        """The signal comes from a timer that starts with the work, which would take minutes."""
        entry = {"dtype": "F32", "shape": [2**20, 2**14], "data_offsets": [0, 2**36]}
        header = json.dumps({"w": entry}).encode()
        sparse = tmp_path / "sparse.safetensors"
        sparse.write_bytes(len(header).to_bytes(8, "little") + header)
        os.truncate(sparse, 8 + len(header) + 2**36)
        previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.05)
                tw.convert(sparse, self.cache, tw.bfloat4_b)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)
            sparse.unlink()
        assert sum(path.stat().st_size for path in self.cache.rglob("*") if path.is_file()) < 4096

    def test_errors_carry_the_librarys_message(self, tmp_path):
        with pytest.raises(FileNotFoundError, match="nowhere"):
            tw.convert(tmp_path / "nowhere", self.cache)
        for part in (3, 2), (-1, 2), (0, 0), (1, 2, 3):
            with pytest.raises(tw.Error, match=r"part|integer from 0"):
                tw.convert(self.source, self.cache, part=part)
        assert not self.cache.exists()

    def test_parts_count_from_zero_or_from_one(self, tmp_path):
        def files(*part):
            folder = tmp_path / str(part)
            tw.convert(self.source, folder, part=part)
            return {path.name for path in folder.glob("*.tensorbin")}

        assert files(2, 2) == files(0, 2) != files(1, 2)
