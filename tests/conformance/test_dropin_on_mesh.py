"""Loaders with upstream's habits, unchanged, on a mock mesh. tests/upstream runs upstream's own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mock_device
import pytest

from cache_listings import checkpoint_tensors, weight

LOADERS = Path(__file__).parent / "loaders"
SINKS = ["as_tensor", "lazy_weight"]
CONFIG = {
    "model_type": "gpt_oss",
    "torch_dtype": "bfloat16",
    "hidden_size": 256,
    "intermediate_size": 128,
    "head_dim": 32,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "num_hidden_layers": 3,
    "num_local_experts": 4,
    "vocab_size": 1000,
    "tie_word_embeddings": False,
}


def run(mode, *arguments):
    with mock_device.environment("n300") as variables:
        variables["PYTHONPATH"] = f"{LOADERS}{os.pathsep}{variables['PYTHONPATH']}"
        variables["TILEWRIGHT_DROP_IN"] = mode
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stderr


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.tensorbin")
    }


def differing(ours, theirs):
    ours, theirs = files(ours), files(theirs)
    return {name for name in ours | theirs if ours.get(name) != theirs.get(name)}


@pytest.fixture(scope="module")
def root(tmp_path_factory, write_checkpoint):
    """Three checkpoints, TT-NN's own caches of two, and the drop-in's lazy cache of one."""
    root = tmp_path_factory.mktemp("mesh")
    tensors = checkpoint_tensors(CONFIG)
    tuned = {name: weight(f"tuned {name}", x.shape, "bfloat16") for name, x in tensors.items()}
    write_checkpoint(root / "model", tensors, CONFIG, files=3)
    write_checkpoint(root / "negated", {name: -x for name, x in tensors.items()}, CONFIG)
    write_checkpoint(root / "tuned", tuned, CONFIG)
    script = """
import sys, mock_device, small_model
from pathlib import Path
root = Path(sys.argv[1])
with mock_device.opened((1, 2)) as mesh:
    for name in "model", "tuned":
        for sink in small_model.SINKS:
            small_model.load(mesh, root / name, root / f"ttnn-{name}/tensor_cache_{sink}", sink)
"""
    assert "tilewright" not in run("", "-c", script, root)
    summary = run("lazy", LOADERS / "small_model.py", root / "model", root / "lazy", *SINKS)
    (root / "summary").write_text(summary)
    return root


def test_eagerly_every_file_is_ttnns(root, tilewright):
    summary = run("1", LOADERS / "small_model.py", root / "model", root / "eager", *SINKS)
    assert differing(root / "eager", root / "ttnn-model") == set()
    assert "13 left to TT-NN, 0 mismatched" in summary
    assert "13 left to TT-NN: the tensor is too small to gain" in summary
    tilewright("verify", root / "eager")


def test_lazily_every_file_is_ttnns(root):
    summary = (root / "summary").read_text()
    assert differing(root / "lazy", root / "ttnn-model") == set()
    assert "53 written, 0 loaded from the cache, 1 left to TT-NN, 0 mismatched" in summary
    assert "6 replayed in PyTorch: the engine has no aten.index_put_" in summary


@pytest.mark.parametrize("sink", SINKS)
def test_the_manifest_is_the_recording(root, tilewright, sink):
    name = f"tensor_cache_{sink}"
    cache, again = root / "lazy" / name, root / "again" / name
    tilewright("verify", cache, "--against", root / "model")
    assert "wqkv" in tilewright("verify", cache, "--against", root / "tuned", status=None).stdout
    done = tilewright("convert", root / "tuned", "-o", again, "--like", cache)
    left = differing(again, root / "ttnn-tuned" / name)
    assert sorted(Path(path).name.split("_")[0] for path in left) == ["kvcache"] + ["router"] * 3
    assert all(path in done.stdout + done.stderr and not (again / path).exists() for path in left)


def test_stale_and_damaged_files_are_named(root):
    for copy in "damaged", "rebuilt":
        shutil.copytree(root / "lazy", root / copy)
    for path in root.glob("damaged/*/layers.1/wo_*"):
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 2].ljust(len(data), b"\0"))
    script = """
import sys, warnings, mock_device, pytest, small_model, tilewright.ttnn
from pathlib import Path
root = Path(sys.argv[1])
warnings.simplefilter("ignore")

def mismatched(model, cache, policy="warn", **options):
    with tilewright.ttnn.install(on_mismatch=policy, quiet=True) as drop_in:
        small_model.load(mesh, root / model, root / cache / f"tensor_cache_{sink}", sink, **options)
    assert drop_in.summary.unchecked == drop_in.summary.notes == [], drop_in.summary
    return [Path(text.split(": ")[0]).name.split("_")[0] for text in drop_in.summary.mismatches]

with mock_device.opened((1, 2)) as mesh:
    for sink in small_model.SINKS:
        for cache in "lazy", "ttnn-model":
            assert mismatched("model", cache) == []
            assert len(mismatched("negated", cache)) == len(mismatched("tuned", cache)) == 26
            assert mismatched("model", cache, meta_rope=False) == ["wqkv"] * 3
        with pytest.raises(tilewright.CacheMismatchError, match="layers.1/wo_.*checksum"):
            mismatched("model", "damaged")
        assert len(mismatched("tuned", "rebuilt", "rebuild")) == 26
        assert mismatched("tuned", "rebuilt") == []
"""
    run("lazy", "-c", script, root)
    assert differing(root / "rebuilt", root / "ttnn-tuned") == set()


def test_from_torch_to_a_device_is_taken_only_where_the_host_converts():
    script = """
import itertools, mock_device, torch, ttnn, tilewright.ttnn
from ttnn.model_preprocessing import preprocess_model_parameters

def on_card(call):
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NORMAL)
    result = call()
    return result, "DeviceOperation" in str(ttnn.graph.end_graph_capture())

with mock_device.opened((1, 2), "worker") as mesh:
    mappers = None, ttnn.ShardTensorToMesh(mesh, -1), ttnn.ReplicateTensorToMesh(mesh)
    targets = (ttnn.bfloat16, False), (ttnn.bfloat8_b, False), (ttnn.bfloat8_b, True)
    taken = 0
    sources = torch.float32, torch.bfloat16
    for source, mapper, (dtype, opt) in itertools.product(sources, mappers, targets):
        call = lambda: ttnn.from_torch(
            torch.ones(256, 256, dtype=source), dtype, layout=ttnn.TILE_LAYOUT, device=mesh,
            mesh_mapper=mapper, enable_bfloat_opt=opt,
        )
        theirs, uses_card = on_card(call)
        with tilewright.ttnn.install(quiet=True) as drop_in:
            ours = call()
        assert not (uses_card and drop_in.summary.calls_taken)
        assert (ours.spec, ours.tensor_topology()) == (theirs.spec, theirs.tensor_topology())
        assert ours.storage_type() == ttnn.StorageType.DEVICE
        taken += drop_in.summary.calls_taken
    assert taken == 7

    layer = torch.nn.Linear(256, 256, bias=False).eval()
    theirs = preprocess_model_parameters(initialize_model=lambda: layer).weight
    with tilewright.ttnn.install(quiet=True) as drop_in:
        ours = preprocess_model_parameters(initialize_model=lambda: layer).weight
    assert drop_in.summary.calls_taken == 1
    assert torch.equal(ttnn.to_torch(ours), ttnn.to_torch(theirs))
"""
    run("", "-c", script)


def test_a_servers_workers_report_for_themselves(tmp_path):
    script = tmp_path / "server.py"
    script.write_text("""
import multiprocessing, sys, torch, ttnn

def work(name):
    ttnn.as_tensor(torch.ones(4, 4), cache_file_name=f"{sys.argv[1]}/{name}")

if __name__ == "__main__":
    work("parent")
    for method in "fork", "spawn":
        worker = multiprocessing.get_context(method).Process(target=work, args=[method])
        worker.start()
        worker.join()
        assert worker.exitcode == 0
""")
    assert run("1", script, tmp_path / "cache").count("tilewright: 1 written") == 3
    assert (tmp_path / "cache/tilewright-manifest.jsonl").read_text().count('"xxh3"') == 3
