"""Lazy tensors behave as eager ones, give TT-NN's files, and read no more than they must."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import lazy_fuzzer
import pytest
import safetensors
import torch
import ttnn
from safetensors.torch import load_file, save_file

import tilewright as tw
from tilewright.ttnn import CacheMismatchError, install

FP8 = torch.float8_e4m3fn


def noise(*shape, dtype=torch.bfloat16, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def bytes_read():
    with open("/proc/self/io") as counters:
        return int(counters.readline().split()[1])


@pytest.fixture
def checkpoint(tmp_path):
    def write(tensors, name="model"):
        (tmp_path / name).mkdir(exist_ok=True)
        save_file(tensors, tmp_path / name / "model.safetensors")
        return tmp_path / name / "model.safetensors"

    return write


def cache(tensor, stem, dtype=ttnn.bfloat8_b, **options):
    ttnn.as_tensor(tensor, dtype, layout=ttnn.TILE_LAYOUT, cache_file_name=stem, **options)
    (path,) = stem.parent.glob(f"{stem.name}_dtype*")
    return path


def compare(path, loader, **options):
    """Asserts that a loader's file is the same lazily, and passes as a hit. Gives the summary."""
    folder = path.parent.parent
    theirs = cache(loader(load_file(path)), folder / "theirs/w", **options)
    with install(quiet=True, lazy=True) as drop_in:
        ours = cache(loader(load_file(path)), folder / "ours/w", **options)
        cache(loader(load_file(path)), folder / "theirs/w", **options)
    is_same = ours.read_bytes() == theirs.read_bytes()
    assert is_same
    return drop_in.summary


def test_the_fuzzer_finds_no_difference():
    counts = lazy_fuzzer.fuzz_safetensors(range(200))
    replayed = sum(count for what, count in counts.items() if what.startswith("replayed"))
    assert counts["tensors"] > 3000
    assert 100 < replayed < counts["sampled"] - 200


def test_nothing_is_read_until_it_is_needed(checkpoint):
    path = checkpoint({"w": noise(2048, 1024)})
    with install(quiet=True, lazy=True):
        before = bytes_read()
        weight = torch.nn.Parameter(load_file(path)["w"].float().T * 2)
        fused = torch.cat([weight, weight]).reshape(4, -1)
        assert load_file(path)["w"][7, 9].item() == noise(2048, 1024)[7, 9].item()
        assert bytes_read() - before < 100_000
        assert fused[0, 1] == noise(2048, 1024)[1, 0] * 2
        assert bytes_read() - before > 4_000_000


def test_a_hit_reads_its_file_and_a_sample(checkpoint, tmp_path):
    path = checkpoint({"w": noise(4096, 2048)})
    with install(quiet=True, lazy=True) as drop_in:
        file = cache(load_file(path)["w"], tmp_path / "w", preprocess=torch.t)
        before = bytes_read()
        cache(load_file(path)["w"], tmp_path / "w", preprocess=torch.t)
        cache(load_file(path)["w"].T.flip(0).flip(0), tmp_path / "w")
        assert bytes_read() - before - 2 * file.stat().st_size < path.stat().st_size / 8
    assert drop_in.summary.files_sampled == 1
    assert "the engine has no aten.flip" in drop_in.summary.unchecked[0]


def test_a_hit_leaves_the_tensor_as_ttnn_does(checkpoint, tmp_path):
    """TT-NN does not call preprocess on a hit, so one that writes must have no effect."""
    path = checkpoint({"w": noise(64, 64)})
    with install(quiet=True, lazy=True) as drop_in:
        cache(load_file(path)["w"], tmp_path / "w", preprocess=lambda w: w.mul_(2))
        weight = load_file(path)["w"]
        cache(weight, tmp_path / "w", preprocess=lambda w: w.mul_(2))
    assert drop_in.summary.files_sampled == 1
    assert torch.equal(weight, noise(64, 64))


@pytest.mark.parametrize("backend", ["mmap", "pread"])
def test_tensors_of_one_name_alias_as_safetensors_own_do(checkpoint, backend):
    path = checkpoint({"w": noise(4, 4), "ids": torch.arange(4), "none": noise(0, 2)})

    def loaded():
        with safetensors.safe_open(path, framework="pt", backend=backend) as file:
            assert file.get_slice("w").get_shape() == [4, 4]
            tensors = [file.get_slice("w")[1:3], *file.get_tensors().values()]
            file.get_tensor("w").zero_()
            with pytest.raises(safetensors.SafetensorError, match="missing"):
                file.get_tensor("missing")
            kept = file.get_slice("w")
        return [tensor.tolist() for tensor in [*tensors, kept[:, 1:]]]

    expected = loaded()
    with install(quiet=True, lazy=True):
        assert loaded() == expected


def test_a_file_that_is_replaced_is_still_read_and_one_that_is_changed_is_refused(checkpoint):
    path, other = checkpoint({"w": noise(64, 64)}), checkpoint({"w": -noise(64, 64)}, "other")
    theirs = cache(noise(64, 64), path.parent.parent / "theirs")
    with install(quiet=True, lazy=True):
        weight = load_file(path)["w"]
        os.replace(other, path)
        assert cache(weight, path.parent.parent / "ours").read_bytes() == theirs.read_bytes()
        weight = load_file(path)["w"]
        with path.open("ab") as file:
            file.write(b"\0")
        with pytest.raises(OSError, match=r"model\.safetensors has changed"):
            cache(weight, path.parent.parent / "changed")


@pytest.mark.parametrize("dtype", [ttnn.bfloat16, ttnn.bfloat8_b, ttnn.float32])
@pytest.mark.parametrize("source", lazy_fuzzer.FLOATS)
@pytest.mark.parametrize("has_nan", [False, True])
def test_casts_stream_unless_a_nan_could_differ(checkpoint, source, dtype, has_nan):
    values = noise(47, 70, dtype=source)
    if has_nan:
        values[::3, ::5], values[-1, -1] = -torch.nan, torch.nan
    other = torch.float16 if source == torch.bfloat16 else torch.bfloat16
    summary = compare(checkpoint({"w": values}), lambda state: state["w"].T.to(other), dtype=dtype)
    assert len(summary.replayed) == has_nan


def test_one_expert_of_many_fused_ones_names_only_its_own_tensors(checkpoint, tmp_path):
    names = [f"experts.{expert}.{half}" for expert in range(256) for half in ("gate", "up")]
    path = checkpoint({name: noise(32, 32, seed=seed) for seed, name in enumerate(names)})

    def loader(state):
        halves = [torch.stack([state[name] for name in names[half::2]]) for half in (0, 1)]
        return torch.cat(halves, 1).transpose(1, 2).contiguous()[200]

    assert compare(path, loader).replayed == []
    manifest = (tmp_path / "ours/tilewright-manifest.jsonl").read_text()
    (rule,) = [line for line in manifest.splitlines() if '"concat"' in line]
    assert rule.count('"tensor"') == 2


def test_experts_written_one_by_one_stream(checkpoint):
    path = checkpoint({f"e{expert}": noise(32, 40, seed=expert) for expert in range(64)})

    def loader(state):
        fused = state["e0"].new_empty(64, 40, 32)
        for expert in range(64):
            fused[expert] = state[f"e{expert}"].T
        return fused

    assert compare(path, loader).replayed == []


def by_blocks(codes, scales):
    product = codes.float().reshape(-1, 128, codes.shape[1] // 128, 128) * scales[:, None, :, None]
    return product.to(torch.bfloat16).reshape(codes.shape)


def expanded(codes, scales):
    scales = scales.repeat_interleave(128, 0).repeat_interleave(128, 1)
    return scales[: codes.shape[0], : codes.shape[1]]


@pytest.mark.parametrize(
    ("dequantise", "shape", "streams"),
    [
        (by_blocks, (256, 256), True),
        (lambda q, s: q.float() * expanded(q, s), (200, 300), True),
        (lambda q, s: expanded(q, s.bfloat16()) * q.bfloat16(), (256, 300), True),
        (lambda q, s: q.float().T * expanded(q, s).T, (256, 256), True),
        (lambda q, s: by_blocks(q, s.T), (256, 256), False),
        (lambda q, s: q.float() * s.repeat(128, 128), (256, 256), False),
        (lambda q, s: q.half() * expanded(q, s).half(), (256, 256), False),
        (lambda q, s: q.bfloat16(), (256, 256), False),
    ],
)
def test_fp8_streams_only_if_it_is_decoded_as_we_do(checkpoint, dequantise, shape, streams):
    scales = noise(*(-(-size // 128) for size in shape), dtype=torch.float32).abs()
    path = checkpoint({"m.weight": noise(*shape, dtype=FP8), "m.weight_scale_inv": scales})
    summary = compare(path, lambda s: dequantise(s["m.weight"], s["m.weight_scale_inv"]).T)
    assert (summary.replayed == []) == streams


def test_a_fine_tune_of_one_fused_tensor_is_caught(checkpoint, tmp_path):
    tensors = {"q": noise(4096, 64), "v": noise(32, 64, seed=1)}
    paths = checkpoint(tensors), checkpoint(tensors | {"v": noise(32, 64, seed=2)}, "tuned")

    def load(path):
        state = load_file(path)
        cache(torch.cat([state["q"], state["v"]]).T, tmp_path / "qv")

    with install(quiet=True, lazy=True):
        load(paths[0])
        with pytest.raises(CacheMismatchError, match=r"qv_dtype.* q and 1 more in .*tuned"):
            load(paths[1])
    with install(quiet=True, lazy=True, on_mismatch="rebuild") as drop_in:
        with pytest.warns(match="rebuilding"):
            load(paths[1])
        assert (drop_in.summary.loaded, drop_in.summary.files_sampled) == ([], 0)


def test_a_small_weight_that_is_replayed_is_compared_too(checkpoint, tmp_path):
    path = checkpoint({"w": noise(32, 32)})
    with install(quiet=True, lazy=True):
        cache(load_file(path)["w"].exp(), tmp_path / "w")
        with pytest.raises(CacheMismatchError, match="w_dtype"):
            cache(-load_file(path)["w"].exp(), tmp_path / "w")


@pytest.mark.parametrize("dtype", [ttnn.bfloat16, ttnn.bfloat8_b, ttnn.bfloat4_b])
def test_one_changed_row_of_a_replayed_weight_is_caught(checkpoint, tmp_path, dtype):
    values = noise(64, 64)
    paths = [checkpoint({"w": values})]
    values[7] *= -1
    paths.append(checkpoint({"w": values}, "tuned"))
    with install(quiet=True, lazy=True):
        cache(load_file(paths[0])["w"].flip(0), tmp_path / "w", dtype)
        with pytest.raises(CacheMismatchError, match=r"w_dtype.*tuned"):
            cache(load_file(paths[1])["w"].flip(0), tmp_path / "w", dtype)


@pytest.mark.parametrize(
    ("loader", "is_left"),
    [
        (lambda state: state["w"] * state["gains"][0].item(), True),
        (lambda state: state["w"][state["gains"].argsort()], True),
        (lambda state: state["w"][state["order"]], True),
        (lambda state: torch.cat([state["w"], torch.from_numpy(state["bias"].numpy())]), True),
        (lambda state: state["gains"][0].item() and state["w"].T, False),
        (lambda state: state["w"][torch.arange(0, 32, 2)] * 3, False),
    ],
)
def test_like_repeats_no_constant_that_came_from_the_checkpoint(
    checkpoint, tmp_path, loader, is_left
):
    class State:
        """Gets each tensor when it is asked for."""

        def __init__(self, path):
            self.file = safetensors.safe_open(path, "pt")

        def __getitem__(self, name):
            return self.file.get_tensor(name)

    def tensors(seed):
        gains = noise(32, dtype=torch.float32, seed=seed)
        floats = {"w": noise(32, 32, dtype=torch.float32, seed=seed), "gains": gains}
        return floats | {"order": gains.argsort(), "bias": torch.full((1, 32), float(seed))}

    base, tuned = checkpoint(tensors(0)), checkpoint(tensors(1), "tuned")
    theirs = cache(loader(State(tuned)), tmp_path / "theirs/w")
    with install(quiet=True, lazy=True) as drop_in:
        cache(State(base)["w"], tmp_path / "cache/plain")
        cache(loader(State(base)), tmp_path / "cache/w")
    assert drop_in.summary.replayed == []
    report = tw.convert(tuned.parent, tmp_path / "out", like=tmp_path / "cache")
    assert report["left_to_model"] == [theirs.name] * is_left
    assert is_left or (tmp_path / "out" / theirs.name).read_bytes() == theirs.read_bytes()


def test_a_bare_load_is_compared_by_the_manifests_account(checkpoint, tmp_path):
    paths = checkpoint({"w": noise(64, 64)}), checkpoint({"w": -noise(64, 64)}, "negated")
    file = tmp_path / "cache/w.tensorbin"
    file.parent.mkdir()
    with install(quiet=True, lazy=True):
        state = load_file(paths[0])
        host = ttnn.from_torch(state["w"].T, ttnn.bfloat8_b, layout=ttnn.TILE_LAYOUT)
        for _ in range(2):  # The second must not cut off the file that `host` maps.
            ttnn.dump_tensor(file, host)
        assert torch.equal(ttnn.to_torch(ttnn.load_tensor(file)), ttnn.to_torch(host))
        state = load_file(paths[1])
        with pytest.raises(CacheMismatchError, match=r"w\.tensorbin.*negated"):
            ttnn.load_tensor(file)


def test_threads_and_other_consumers(checkpoint):
    path = checkpoint({"w": noise(64, 64)})
    with install(quiet=True, lazy=True), ThreadPoolExecutor(4) as pool:
        tensors = list(pool.map(lambda n: load_file(path)["w"].float() + n, range(1, 5)))
    expected = [noise(64, 64).float() + n for n in range(1, 5)]
    assert torch.equal(ttnn.to_torch(ttnn.from_torch(tensors[0])), expected[0])
    assert torch.equal(ttnn.to_torch(ttnn.Tensor(tensors[1], ttnn.float32)), expected[1])
    assert torch.equal(tw.from_torch(tensors[2]).to_torch(), expected[2])
    with pytest.raises(RuntimeError, match="data pointer"):
        torch.Tensor.data_ptr(tensors[3])


def test_a_failed_self_test_falls_back_to_eager_loading(checkpoint):
    script = """
import sys, torch, safetensors.torch, tilewright.ttnn
torch.Tensor._make_wrapper_subclass = None
tilewright.ttnn.install(lazy=True)
assert type(safetensors.torch.load_file(sys.argv[1])["w"]) is torch.Tensor
"""
    command = [sys.executable, "-c", script, checkpoint({"w": noise(4, 4)})]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "tilewright: lazy weights failed their self-test, so weights load eagerly" in done.stderr


def test_values_that_were_read_count_under_any_spelling_of_their_path(checkpoint, tmp_path):
    path = checkpoint({"w": noise(64, 64), "factor": torch.tensor(2.0)})
    (tmp_path / "link").symlink_to(path.parent)
    with install(quiet=True, lazy=True) as drop_in:
        factor = load_file(tmp_path / "link" / path.name)["factor"].item()
        cache(load_file(path)["w"] * factor, tmp_path / "cache/w")
    assert "the model has read values" in str(drop_in.summary)
