"""Lifetimes, leaks, threads and forks."""

import contextlib
import gc
import os
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import model
import tilewright as tw

needs_proc = pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs /proc")


def run(source):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)], capture_output=True, text=True, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_import_needs_neither_pytorch_nor_ttnn():
    run("""
        import sys
        sys.modules["torch"] = sys.modules["ttnn"] = None
        import tilewright, tilewright.ttnn
        assert all(hasattr(tilewright, name) for name in tilewright.__all__)
        assert tilewright.from_numpy([[1.0, 2.0]]).to_numpy().tolist() == [[1, 2]]
    """)


@pytest.mark.parametrize("rows", [8, 1024], ids=["small", "mapped"])
def test_buffers_outlive_their_owners(rows):
    def make(value):
        return tw.from_numpy(np.full((rows, 1024), value, np.uint8).astype(np.int32))

    data = make(1).data[4:]
    piece = tw.Tensor(make(2).data, make(0).spec)
    array = make(3).to_numpy()[1:]
    gc.collect()
    others = [make(9).to_numpy() for _ in range(6)]
    assert (data.view(np.int32) == 1).all()
    assert (piece.to_numpy() == 2).all()
    assert (array == 3).all()
    assert all(other.ctypes.data % 64 == 0 for other in others)


def test_a_reused_buffer_keeps_nothing_of_its_past():
    spec = tw.TensorSpec([1000, 1000], tw.int32)
    tw.pack(np.full((1000, 1000), -1, np.int32), spec, pad_value=-1)
    assert not tw.pack(np.zeros((1000, 1000), np.int32), spec).any()


def test_the_source_is_let_go():
    source = np.ones((4, 4), np.float32)
    reference = weakref.ref(source)
    tensor = tw.from_numpy(source)
    with contextlib.suppress(tw.Error):
        tw.pack(source, tw.TensorSpec([5, 5]))
    del source
    assert reference() is None
    assert tensor.to_numpy().sum() == 16


KIB = """
        import re
        def kib(field):
            return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@needs_proc
@pytest.mark.skipif("TILEWRIGHT_SANITIZED" in os.environ, reason="a sanitizer holds freed memory")
def test_100_000_calls_leak_nothing():
    growth = run(
        KIB
        + """
        import sys, numpy as np, tilewright as tw
        source = np.ones((4, 4), np.float32)
        class Producer:
            def __dlpack__(self, **options):
                return source.__dlpack__(**options)
        mapper = tw.ShardTensorToMesh((1, 2), 0)
        def ten_calls():
            spec = tw.TensorSpec(source.shape, tw.bfloat8_b, mesh_mapper=mapper)
            data = tw.pack(Producer(), tw.TensorSpec.from_json(spec.to_json()))
            tw.unpack(tw.pack(source, spec, out=data), spec)
            tw.from_numpy(source).to_numpy()
            tw.locate(spec, (1, 1))
            try:
                tw.pack(source[1:], spec)
            except tw.Error:
                pass
        def measure(rounds):
            for _ in range(rounds):
                ten_calls()
            return np.array([kib("VmRSS"), sys.getallocatedblocks(), sys.getrefcount(source)])
        before = measure(1000)
        print(*measure(10_000) - before)
    """
    )
    resident, blocks, references = map(int, growth.split())
    assert resident < 256  # One block of 32 bytes in each round would be more.
    assert blocks < 1000
    assert references == 0


@needs_proc
def test_peak_memory_is_the_output_and_little_more():
    extra = run(
        KIB
        + """
        import ml_dtypes, numpy as np, tilewright as tw
        source = np.ones((14336, 4096), np.uint16).view(ml_dtypes.bfloat16).T
        before = kib("VmRSS")
        tensor = tw.from_numpy(source, tw.bfloat8_b)
        print(kib("VmHWM") - before - tensor.spec.nbytes // 1024)
    """
    )
    assert int(extra) < 16 * 1024


@needs_proc
def test_freed_outputs_are_kept_only_up_to_a_bound():
    kept = run(
        KIB
        + """
        import numpy as np, tilewright as tw
        before = kib("VmRSS")
        outputs = [tw.from_numpy(np.broadcast_to(np.uint8(1), (100, 2**20))) for _ in range(4)]
        del outputs
        print(kib("VmRSS") - before)
    """
    )
    assert int(kept) < (256 + 16) * 1024


def test_several_threads_at_once(rng):
    sources = [rng.normal(size=(512, 1024)).astype(np.float32) for _ in range(4)]
    expected = [model.pack(x, {"dtype": "bfloat8_b", "layout": "tile"}).tobytes() for x in sources]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: tw.from_numpy(x, tw.bfloat8_b).data.tobytes(), sources * 5)
    assert list(results) == expected * 5


def test_the_gil_is_released():
    """With switching off, the watcher can run between the two marks only if pack lets it."""
    source, spec = np.ones((2048, 2048), np.float32), tw.TensorSpec([2048, 2048], tw.bfloat8_b)
    go, seen = threading.Event(), threading.Event()
    watcher = threading.Thread(target=lambda: go.wait() and seen.set())
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        watcher.start()
        go.set()
        released = any(tw.pack(source, spec).size and seen.is_set() for _ in range(1000))
    finally:
        sys.setswitchinterval(interval)
        watcher.join()
    assert released


def test_a_forked_child_after_use_in_the_parent():
    run("""
        import os, numpy as np, tilewright as tw
        source = np.random.default_rng(0).normal(size=(2048, 1024)).astype(np.float32)
        expected = tw.from_numpy(source, tw.bfloat8_b).data.tobytes()
        child = os.fork()
        same = tw.from_numpy(source, tw.bfloat8_b).data.tobytes() == expected
        if child == 0:
            os._exit(not same)
        assert same and os.waitpid(child, 0)[1] == 0
    """)
