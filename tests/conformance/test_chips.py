"""Chips' figures, "fits", `suggest` and the work split, against TT-NN on mock devices.

Each test runs this file as a script, in a process that sees one chip. TILEWRIGHT_SEED changes the
random tensors, and TILEWRIGHT_SPLITS the number that are split.
"""

import copy
import json
import os
import random
import re
import sys
from pathlib import Path

import mock_device
import pytest

import tilewright as tw

SEED = os.environ.get("TILEWRIGHT_SEED", "1")
CHIPS = ["n150", "n300", "galaxy", "p100", "p150", "p300", "bh-galaxy"]


@pytest.mark.parametrize("chip", CHIPS)
def test_chip(chip):
    assert "agreed" in mock_device.run(chip, __file__, chip).stdout


@pytest.mark.parametrize(
    ("chip", "mask", "change"), [("n150", 0b1, "dispatch=slow"), ("p150", 0, "harvested=0")]
)
def test_changed_chip(chip, mask, change, monkeypatch):
    cluster = copy.deepcopy(mock_device.CLUSTERS[chip])
    cluster["harvesting"][0]["harvest_mask"] = mask
    if "slow" in change:
        monkeypatch.setenv("TT_METAL_SLOW_DISPATCH_MODE", "1")
    assert "agreed" in mock_device.run(cluster, __file__, f"{chip},{change}").stdout


def allocate(device, spec, config):
    """The bytes that each bank gave, or None if the allocator refused."""
    try:
        tensor = ttnn.allocate_tensor_on_device(
            ttnn.Shape(list(spec.shape)),
            getattr(ttnn.DataType, spec.dtype.name),
            getattr(ttnn.Layout, spec.layout.name),
            device,
            config,
        )
    except RuntimeError as error:
        assert re.search(
            "Out of Memory|Invalid (DRAM )?shard grid|only supports sharded", str(error)
        ), error
        return None
    taken = ttnn.get_memory_view(device, config.buffer_type).total_bytes_allocated_per_bank
    tensor.deallocate()
    return taken


def fits(device, chip, spec):
    """Our verdict, once the allocator has agreed with it to the byte."""
    report = tw.explain(spec, chip=chip)
    ours = report["footprint"]
    verdict = ours["fits"] and ours["on_chip"]
    theirs = allocate(device, spec, eval(report["ttnn"]))
    assert theirs == (ours["bank_bytes"] if verdict else None), (chip, spec, theirs)
    return verdict


def rows(shape, buffer, core=None):
    """Bytes in rows, interleaved or all on one core."""
    config = tw.MemoryConfig(tw.TensorMemoryLayout.INTERLEAVED, buffer)
    if core:
        cores = tw.CoreRangeSet([tw.CoreRange(tw.CoreCoord(*core), tw.CoreCoord(*core))])
        shard = tw.ShardSpec(cores, shape, tw.ShardOrientation.ROW_MAJOR)
        config = tw.MemoryConfig(tw.TensorMemoryLayout.HEIGHT_SHARDED, buffer, shard)
    return tw.TensorSpec(shape, "uint8", "row_major", memory_config=config)


def check_figures_and_edges(device, chip):
    """The largest tensor that TT-NN says it has room for fits, and one byte more does not."""
    ours = tw.explain(tw.TensorSpec([1]), chip=chip)["chip"]
    grid = device.compute_with_storage_grid_size()
    assert ours["grid"] == [grid.x, grid.y], chip
    for name in "L1", "DRAM":
        view = ttnn.get_memory_view(device, getattr(ttnn.BufferType, name))
        buffer, room = getattr(tw.BufferType, name), view.total_bytes_per_bank
        assert ours[f"{name.lower()}_allocatable_bytes"] == room, chip
        assert fits(device, chip, rows([view.num_banks, room], buffer))
        assert not fits(device, chip, rows([view.num_banks, room + 1], buffer))
        assert not fits(device, chip, rows([view.num_banks + 1, room], buffer))
        x, y = (grid.x - 1, grid.y - 1) if name == "L1" else (view.num_banks - 1, 0)
        assert fits(device, chip, rows([1, room], buffer, (x, y)))
        assert not fits(device, chip, rows([1, room + 1], buffer, (x, y)))
        assert fits(device, chip, rows([1, 1], buffer, (x, y)))
        assert not fits(device, chip, rows([1, 1], buffer, (x + 1, y)))
        assert not fits(device, chip, rows([1, 1], buffer, (x, y + 1)))


def check_nd_shards(device, chip, rng):
    """A core may hold several, so these are large enough to fall on both sides of the edge."""
    verdicts = set()
    for _ in range(60):
        shape = [rng.randint(1, 6), rng.randint(1, 1500), rng.randint(1, 1500)]
        layout, unit = rng.choice([("tile", 32), ("row_major", 8)])
        memory = {
            "layout": "nd",
            "buffer": "l1",
            "shard_shape": [rng.randint(1, 3), unit * rng.randint(1, 9), unit * rng.randint(1, 9)],
            "grid": [[0, 0, rng.randint(0, 3), rng.randint(0, 2)]],
        }
        fields = {"shape": shape, "dtype": "bfloat16", "layout": layout, "memory": memory}
        verdicts.add(fits(device, chip, tw.TensorSpec.parse(json.dumps(fields))))
    assert verdicts == {True, False}


def check_small_l1(chip):
    asked, size = 24570, 24576
    with mock_device.opened(l1_small_size=asked) as device:
        chip += f",l1_small={asked}"
        check_figures_and_edges(device, chip)
        assert fits(device, chip, rows([1, size], tw.BufferType.L1_SMALL, (0, 0)))
        assert not fits(device, chip, rows([1, size + 1], tw.BufferType.L1_SMALL, (0, 0)))
        assert not fits(device, chip, rows([1, 1], tw.BufferType.L1_SMALL))
        assert not fits(device, chip, rows([1, 1], tw.BufferType.TRACE))


def check_suggestions(device, chip, rng):
    tensors = [
        ([4096, 11264], "bfloat16", "tile"),  # It fills a Wormhole's L1, firmware's part and all.
        ([8, 197, 768], "bfloat8_b", "tile"),
        ([4096, 4096], "bfloat16", "row_major"),
    ]
    for dtype, layout in ("bfloat4_b", "tile"), ("float32", "tile"), ("uint8", "row_major"):
        shape = [rng.choice([1, 2, 8]), rng.randint(1, 2000), rng.randint(1, 3000)]
        tensors.append((shape, dtype, layout))
    count = 0
    for tensor in tensors:
        spec = tw.TensorSpec(*tensor)
        for dram in False, True:
            for one in tw.suggest(spec, chip=chip, dram=dram)["suggestions"]:
                theirs = allocate(device, spec, eval(one["ttnn"]))
                assert theirs == one["footprint"]["bank_bytes"], one
                count += 1
    assert count > 100


def their_split(device, tensor, operation):
    """The factory, the number of cores, and the blocks that its kernels were compiled for."""
    log = Path(os.environ["TT_METAL_LOGS_PATH"], "generated/watcher/kernel_elf_paths.txt")
    seen = log.stat().st_size if log.exists() else 0
    device.clear_program_cache()
    ttnn.graph.begin_graph_capture(ttnn.graph.RunMode.NO_DISPATCH)
    try:
        operation(tensor)
    finally:
        nodes = [node["params"] or {} for node in ttnn.graph.end_graph_capture()]
    (factory,) = (node["program_factory_type"] for node in nodes if "program_factory_type" in node)
    cores = set()
    for node in nodes:
        for corners in re.findall(r"\[(\d+)-(\d+) - (\d+)-(\d+)]", node.get("core_range_set", "")):
            x0, y0, x1, y1 = map(int, corners)
            cores |= {(x, y) for x in range(x0, x1 + 1) for y in range(y0, y1 + 1)}
    blocks = []
    for kernel in set(re.findall(r"(/\S+?)/+trisc0/", log.read_text()[seen:])):
        for header in Path(kernel).glob("named_ct_arg_map_generated.h"):
            named = dict(re.findall(r'\{"(\w+)",(\d+)}', header.read_text()))
            if "block_size_col" in named:
                blocks.append([int(named["block_size_col"]), int(named["block_size_row"])])
    return factory.split("::")[-1], len(cores), blocks


def form_of(factory):
    for word, form in ("Codegen", "codegen"), ("Block", "squares"), ("SingleCore", "one_core"):
        if word in factory:
            return form
    return "rows"


def check_split(device, chip, shape, dtype, buffer="DRAM"):
    config = f"{buffer}_MEMORY_CONFIG"
    ours = tw.split_work(tw.TensorSpec(shape, dtype, memory_config=getattr(tw, config)), chip=chip)
    kind, place = getattr(ttnn, dtype), getattr(ttnn, config)
    whole = shape[-1] % 32 == shape[-2] % 32 == 0
    tilize = ttnn.tilize if whole else ttnn.tilize_with_zero_padding
    keyword = "dtype" if whole else "output_dtype"
    row_kind = ttnn.bfloat16 if dtype.endswith("_b") else kind
    for method, input_kind, layout, operation in [
        ("blocks", row_kind, ttnn.ROW_MAJOR_LAYOUT, lambda x: tilize(x, **{keyword: kind})),
        ("untilize", kind, ttnn.TILE_LAYOUT, ttnn.untilize),
    ]:
        tensor = ttnn.allocate_tensor_on_device(
            ttnn.Shape(shape), input_kind, layout, device, place
        )
        factory, cores, blocks = their_split(device, tensor, operation)
        tensor.deallocate()
        found, case = ours[method], (chip, shape, dtype, buffer, method, factory, cores, blocks)
        codegen = found["form"] in ("dealt_rows", "dealt_columns", "row_pieces")
        form = "codegen" if codegen else found["form"]
        assert (form, found["cores"]) == (form_of(factory), cores), (case, found)
        for height, width in (group["block"] for group in found["groups"] if form == "squares"):
            # A block that is too wide for L1 is compiled as its strips, one below another.
            assert any(width % w == 0 and h * w == height * width for h, w in blocks), (case, found)


def check_splits(device, chip, rng, count):
    cores = tw.split_work(tw.TensorSpec([1]), chip=chip)["grid_cores"]
    # In tiles: each side of each limit, with rows for every core, and squares too wide for L1.
    widths = [195, 196, 334, 335, 340, 341, 351, 352, 356, 357]
    for height, width in [(cores, width) for width in widths] + [(1, 400 * cores)]:
        check_split(device, chip, [32 * height, 32 * width], "bfloat16")
    check_split(device, chip, [32 * cores, 32 * 150], "bfloat16", "L1")
    check_split(device, chip, [64, 96], "uint8")
    for _ in range(count):
        shape = [rng.choice([1, 1, 1, 3])] + [32 * int(2 ** rng.uniform(0, 9)) for _ in "hw"]
        if rng.random() < 0.3:
            shape[rng.choice([1, 2])] -= 2 * rng.randint(1, 15)
        small = shape[0] * shape[1] * shape[2] < 8_000_000
        dtype = rng.choice(["bfloat16", "bfloat16", "bfloat8_b", "float32", "uint32"])
        check_split(device, chip, shape, dtype, rng.choice(["DRAM", "L1"]) if small else "DRAM")


def check_chip(chip):
    rng = random.Random(f"{SEED}/{chip}")
    with mock_device.opened() as device:
        check_figures_and_edges(device, chip)
        check_nd_shards(device, chip, rng)
        check_suggestions(device, chip, rng)
        if chip in ("n150", "p150"):
            check_splits(device, chip, rng, int(os.environ.get("TILEWRIGHT_SPLITS", "25")))
    check_small_l1(chip)
    if chip in CHIPS:
        check_dispatch(chip)
    print("agreed")


def check_dispatch(chip):
    """A mock Blackhole does not open with dispatch on a row or on Ethernet."""
    kind, axis = ttnn.DispatchCoreType, ttnn.DispatchCoreAxis
    ways = {"worker": (kind.WORKER,), "col": (kind.WORKER, axis.COL)}
    if not ttnn.device.is_blackhole():
        ways |= {"row": (kind.WORKER, axis.ROW), "eth": (kind.ETH,)}
    for way, arguments in ways.items():
        with mock_device.opened(dispatch_core_config=ttnn.DispatchCoreConfig(*arguments)) as device:
            check_figures_and_edges(device, f"{chip},dispatch={way}")


if __name__ == "__main__":
    import ttnn

    check_chip(sys.argv[1])
