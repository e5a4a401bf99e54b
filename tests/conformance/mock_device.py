"""TT-NN on an imaginary card, from its wheel alone.

A mock validates calls, computes output specs, builds programs and allocates as a card's host does.
It runs no kernel, so values that are read back mean nothing.

TT-NN reads the cluster once, when it is imported, and some calls crash it. So a mock lives in a
process of its own: a test calls `run`, and the script that it runs calls `opened`.
"""

import contextlib
import importlib.util
import json
import os
import re
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

# A harvest mask has a bit for each row (Wormhole) or column (Blackhole) of cores that is fused off.
# Blackhole also loses two Ethernet cores and one of its PCIe cores.
_BLACKHOLE = {"harvest_mask": 0b11, "eth_harvesting_mask": 0b100100000, "pcie_harvesting_mask": 2}
_BOARDS = {
    "n150": ("wormhole_b0", 0x18, {"harvest_mask": 0b1}),
    "n300": ("wormhole_b0", 0x14, {"harvest_mask": 0b11}),
    "p100": ("blackhole", 0x43, _BLACKHOLE | {"dram_harvesting_mask": 0b1}),
    "p150": ("blackhole", 0x40, _BLACKHOLE),
    "p300": ("blackhole", 0x44, _BLACKHOLE),
    "ubb": ("wormhole_b0", 0x35, {"harvest_mask": 0}),
    "ubb_blackhole": ("blackhole", 0x47, _BLACKHOLE | {"harvest_mask": 0b1}),
}


def _cables(a, a_channel, b, b_channel):
    """A port is two Ethernet channels."""
    return [
        [{"chip": a, "chan": a_channel + i}, {"chip": b, "chan": b_channel + i}] for i in (0, 1)
    ]


def _cluster(board, boards, places=None, cables=()):
    """`boards` lists each board's chips, first the one on PCIe. `places` are x and y on a shelf."""
    architecture, product, masks = _BOARDS[board]
    chips = sorted(chip for chips in boards for chip in chips)
    return {
        "arch": dict.fromkeys(chips, architecture),
        "chips": {chip: [x, y, 0, 0] for chip, (x, y) in enumerate(places or ())},
        "chip_unique_ids": {chip: 1000 + chip for chip in chips},
        "chips_with_mmio": [{chips[0]: slot} for slot, chips in enumerate(boards)],
        "ethernet_connections": list(cables),
        "harvesting": {chip: {"noc_translation": True} | masks for chip in chips},
        "boards": [
            [{"board_id": product << 36 | slot + 1}, {"board_type": board}, {"chips": chips}]
            for slot, chips in enumerate(boards)
        ],
    }


def _t3k():
    """Four N300s as two rows of four. The chips on PCIe are the middle ones."""
    places = [(1, 0), (1, 1), (2, 0), (2, 1), (0, 0), (0, 1), (3, 0), (3, 1)]
    on_boards = [cable for chip in range(4) for cable in _cables(chip, 8, chip + 4, 0)]
    between = [(0, 6, 2), (1, 0, 3), (0, 14, 1), (2, 14, 3), (4, 6, 5), (6, 6, 7)]
    cables = [cable for a, channel, b in between for cable in _cables(a, channel, b, channel)]
    return _cluster("n300", [[chip, chip + 4] for chip in range(4)], places, on_boards + cables)


def _p300():
    """Both chips are on PCIe, each through the core that the other lacks."""
    cluster = _cluster("p300", [[0, 1]], cables=_cables(0, 8, 1, 2))
    cluster["harvesting"][1]["pcie_harvesting_mask"] = 1
    return cluster | {"chips_with_mmio": [{0: 0}, {1: 1}], "asic_locations": {0: 0, 1: 1}}


def _galaxy_bus(row, column):
    """Each quarter of the 8x4 grid is a tray, and mirrors the trays beside it."""
    tray = [[0xC0, 0x00], [0x40, 0x80]][row // 4][column // 2]
    return hex(tray + 1 + min(row, 7 - row) + 4 * min(column, 3 - column))


def wired(board, rows, columns, links):
    """A grid of single chips, each with `links` Ethernet channels to each of its neighbours."""
    chips = range(rows * columns)
    pairs = [(chip, chip + 1) for chip in chips if (chip + 1) % columns]
    pairs += [(chip, chip + columns) for chip in chips[:-columns]]
    is_galaxy = board.startswith("ubb")
    channels = {chip: iter(range(0 if is_galaxy else 4, 16)) for chip in chips}
    cables = [
        [{"chip": chip, "chan": next(channels[chip])} for chip in pair]
        for pair in pairs
        for _ in range(links)
    ]
    cluster = _cluster(board, [[chip] for chip in chips], cables=cables)
    if is_galaxy:  # One board, whose four trays are told apart by their PCIe buses.
        cluster["boards"] = _cluster(board, [list(chips)])["boards"]
        cluster["chip_to_bus_id"] = {chip: _galaxy_bus(*divmod(chip, columns)) for chip in chips}
    return cluster


CLUSTERS = {
    "n150": _cluster("n150", [[0]], [(0, 0)]),
    "n300": _cluster("n300", [[0, 1]], [(0, 0), (1, 0)], _cables(0, 8, 1, 0)),
    "t3k": _t3k(),
    "p100": _cluster("p100", [[0]]),
    "p150": _cluster("p150", [[0]]),
    "p300": _p300(),
    # One chip of each Galaxy's 32.
    "galaxy": _cluster("ubb", [[0]]),
    "bh-galaxy": _cluster("ubb_blackhole", [[0]]),
}


def _empty_kernel():
    """A RISC-V executable that returns at once, with the sections that TT-NN's loader needs."""
    code_address, data_address, header_bytes = 0x10000, 0xFFB00800, 128
    names = b"\0.text\0.data\0.rela.text\0.symtab\0.strtab\0"
    nop, ret = 0x13, 0x8067
    # The name, type, flags, address, contents, link, info, alignment and entry size of each.
    sections = [
        (b".text", 1, 6, code_address, struct.pack("<2I", nop, ret), 0, 0, 4, 0),
        (b".data", 1, 3, data_address, bytes(4), 0, 0, 4, 0),
        (b".rela.text", 4, 0x40, 0, struct.pack("<3I", code_address, 0, 0), 4, 1, 4, 12),
        (b".symtab", 2, 0, 0, bytes(16), 5, 1, 4, 16),
        (b".strtab", 3, 0, 0, names, 0, 0, 1, 0),
    ]
    body, table = b"", bytes(40)
    for name, kind, flags, address, contents, *rest in sections:
        place = header_bytes + len(body), len(contents)
        table += struct.pack("<10I", names.index(name), kind, flags, address, *place, *rest)
        body += contents + bytes(-len(contents) % 16)
    executable, risc_v, table_offset = 2, 243, header_bytes + len(body)
    header = b"\x7fELF\1\1\1".ljust(16, b"\0")
    header += struct.pack("<2H5I", executable, risc_v, 1, code_address, 52, table_offset, 0)
    header += struct.pack("<6H", 52, 32, 2, 40, len(sections) + 1, len(sections))
    header += struct.pack("<8I", 1, header_bytes, code_address, code_address, 8, 8, 5, 16)
    header += struct.pack("<8I", 1, header_bytes + 16, data_address, code_address + 8, 4, 4, 6, 16)
    return header.ljust(header_bytes, b"\0") + body + table


# The wheel has no compiler. This one gives the version that the wheel's firmware was built with,
# so that the firmware is used as it is, and links every kernel to the empty one.
_COMPILER = """#!/bin/sh
[ "$1" = --version ] && {{ echo 'riscv-tt-elf-g++ {version}'; exit 0; }}
while [ $# -gt 1 ]; do case $1 in -o) output=$2;; -MF) depends=$2;; esac; shift; done
case $output in *.elf) exec cp "$TT_METAL_RUNTIME_ROOT/empty.elf" "$output";; esac
: > "$output"
[ -z "$depends" ] || echo "$output:" > "$depends"
"""


def _prepare(root, cluster):
    """Fills the empty folder `root`, and returns the variables that point TT-NN at it."""
    wheel = Path(importlib.util.find_spec("ttnn").origin).parent
    compiler = root / "runtime/sfpi/compiler/bin/riscv-tt-elf-g++"
    compiler.parent.mkdir(parents=True)
    for name in "tt_metal", "ttnn", "build", "runtime/hw":
        (root / name).symlink_to(wheel / name)
    firmware = next(wheel.glob("tt_metal/pre-compiled/*/brisc/brisc.elf")).read_bytes()
    version = re.search(rb"GCC: ([^\0]+)", firmware)[1].decode()
    compiler.write_text(_COMPILER.format(version=version))
    compiler.chmod(0o755)
    (root / "empty.elf").write_bytes(_empty_kernel())
    (root / "cluster.yaml").write_text(json.dumps(cluster))
    return {
        "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(root / "cluster.yaml"),
        "TT_METAL_RUNTIME_ROOT": str(root),
        "TT_METAL_CACHE": str(root / "cache"),  # So that no real run finds the empty kernels.
        "TT_METAL_LOGS_PATH": str(root),
        "TT_METAL_INSPECTOR_RPC": "0",  # It would listen on a port.
        # These two would each leave a file in /dev/shm.
        "TT_METAL_SHM_TRACKING_DISABLED": "1",
        "OMPI_MCA_btl": "self",
        "TT_METAL_DISABLE_BACKTRACE": "1",
        "TT_LOGGER_LEVEL": "off",
        "LOGURU_LEVEL": "ERROR",
    }


@contextlib.contextmanager
def environment(cluster):
    """The environment for a process in which TT-NN sees a name of CLUSTERS, or such a dict."""
    with tempfile.TemporaryDirectory(prefix="ttnn-mock-") as root:
        variables = _prepare(Path(root), CLUSTERS[cluster] if isinstance(cluster, str) else cluster)
        paths = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
        yield os.environ | variables | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def run(cluster, *arguments, check=True):
    """Runs Python, with a script or "-c" among the `arguments`, and returns the ended process."""
    with environment(cluster) as variables:
        command = [sys.executable, *map(str, arguments)]
        done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@contextlib.contextmanager
def opened(shape=(1, 1), dispatch=None, fabric=False, **options):
    """Within `run`: a mesh of that shape. `dispatch` is "worker", "eth" or None for the default.

    Collectives need the `fabric`. Operations on several chips need worker dispatch: with Ethernet
    dispatch the mock reports 8x8 cores but checks some programs against 8x7.
    """
    import ttnn

    if fabric:
        ttnn.set_fabric_config(ttnn.FabricConfig.FABRIC_1D)
    if dispatch:
        kind = getattr(ttnn.DispatchCoreType, dispatch.upper())
        options["dispatch_core_config"] = ttnn.DispatchCoreConfig(kind)
    mesh = ttnn.open_mesh_device(ttnn.MeshShape(*shape), **options)
    try:
        yield mesh
    finally:
        ttnn.close_mesh_device(mesh)
