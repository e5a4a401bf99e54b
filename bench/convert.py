"""Times `convert`, `export` and `verify` from a cold start, against `dd` with direct I/O.

It needs about 13 GiB free in the folder. With --latency, the files lie on a RAM disk behind
slow_disk, which needs FUSE.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from checkpoints import GRID_RECIPE, MIB, write_gpt_oss, write_llama

MOST_AGAINST_DD, MOST_AGAINST_ONE_CHIP, MOST_MIB, LEAST_READ_KIB = 1.0, 1.15, 64, 32
# A virtual machine gives freed pages back to its host in this time, and they are then as dear as
# they are after a real cold start.
SETTLING_SECONDS = 4
DD = ["dd", "bs=4M", "status=none"]


@dataclass
class Cost:
    seconds: float
    mib: float
    reads: int
    bytes_read: int
    bytes_from_disk: int


@dataclass
class Job:
    title: str
    model: Path
    flags: list[str]
    mesh: str


@dataclass
class Row:
    costs: list[Cost] = field(default_factory=list)
    dd: list[float] = field(default_factory=list)
    first_loads: list[float] = field(default_factory=list)
    input_bytes: int = 0
    one_chip: Row | None = None


def run(*command: str | Path) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command) as process:
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        seconds = time.perf_counter() - start
        lines = Path(f"/proc/{process.pid}/io").read_text().splitlines()
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"{' '.join(map(str, command))} failed")
    counts = dict(line.split(": ") for line in lines)
    reading = (int(counts[name]) for name in ("syscr", "rchar", "read_bytes"))
    return Cost(seconds, usage.ru_maxrss / 1024, *reading)


def large_files(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.stat().st_size > MIB]


def bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in large_files(folder))


def make_cold(folder: Path) -> None:
    for path in large_files(folder):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def remove(path: Path) -> None:
    """Waits too, because freeing its blocks would keep the disk busy in the next run."""
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    os.sync()


def dd_reading(folder: Path, *flags: str) -> float:
    return sum(
        run(*DD, f"if={path}", "of=/dev/null", *flags).seconds for path in large_files(folder)
    )


def dd_writing(path: Path, size: int) -> float:
    flags = f"count={size}", "iflag=count_bytes", "oflag=direct", "conv=fsync"
    time.sleep(SETTLING_SECONDS)
    seconds = run(*DD, "if=/dev/zero", f"of={path}", *flags).seconds
    remove(path)
    return seconds


class Benchmark:
    def __init__(self, tilewright: Path, folder: Path) -> None:
        self.tilewright, self.rows = tilewright, dict[str, Row]()
        self.model, self.cache, self.exported = folder / "model", folder / "cache", folder / "out"
        self.scratch, grid = folder / "scratch", folder / "grid.json"
        gpt_oss = folder / "gpt-oss-20b"
        write_llama(self.model)
        write_gpt_oss(gpt_oss)
        grid.write_text(json.dumps(GRID_RECIPE))
        llama = ["--recipe", "tt_transformers", "--set", "model=Llama-3.1-8B"]
        self.jobs = [
            Job("Llama", self.model, llama, "1x8"),
            Job("Llama on a grid", self.model, ["--recipe", str(grid)], "4x8"),
            Job("gpt-oss", gpt_oss, ["--recipe", "gpt_oss"], "1x8"),
        ]

    def time(self, title: str, source: Path, *arguments: str | Path) -> Row:
        row = self.rows.setdefault(title, Row(input_bytes=bytes_in(source)))
        make_cold(self.model)
        make_cold(source)
        time.sleep(SETTLING_SECONDS)
        row.costs.append(run(self.tilewright, *arguments, "--quiet", "--threads", "2"))
        return row

    def convert(self, job: Job, mesh: str) -> Row:
        flags = "-o", str(self.cache), "--mesh", mesh, *job.flags
        row = self.time(f"convert, {job.title}, {mesh}", job.model, "convert", job.model, *flags)
        row.first_loads.append(dd_reading(self.cache))
        return row

    def read_back(self) -> None:
        verify = self.time("verify", self.cache, "verify", self.cache)
        verify.dd.append(dd_reading(self.cache, "iflag=direct"))
        dd = verify.dd[-1] + dd_writing(self.scratch, bytes_in(self.model))
        # This model fits one shard of the default size, where any larger one has several.
        for title, shards in (
            ("export, one shard", []),
            ("export, two shards", ["--shard-size", "2000000000"]),
        ):
            flags = "--against", str(self.model), "-o", str(self.exported), *shards
            self.time(title, self.cache, "export", self.cache, *flags).dd.append(dd)
            remove(self.exported)

    def round(self) -> None:
        for job in self.jobs:
            one_chip = self.convert(job, "1x1")
            size = bytes_in(self.cache)
            remove(self.cache)
            dd = dd_reading(job.model, "iflag=direct") + dd_writing(self.scratch, size)
            split = self.convert(job, job.mesh)
            split.one_chip = one_chip
            one_chip.dd.append(dd)
            split.dd.append(dd)
            if job is self.jobs[0]:
                self.read_back()
            remove(self.cache)


def judged(value: float, is_met: bool, digits: int = 2) -> str:
    return f"{value:.{digits}f}" + ("" if is_met else " MISSED")


def median_ratio(costs: list[Cost], others: list[float]) -> float:
    return statistics.median(a.seconds / b for a, b in zip(costs, others, strict=True))


def with_range(times: list[float]) -> str:
    return f"{statistics.median(times):.2f} ({min(times):.2f} to {max(times):.2f})"


def cells(row: Row, has_latency: bool) -> list[str]:
    last = row.costs[-1]
    against_dd, mib = median_ratio(row.costs, row.dd), max(cost.mib for cost in row.costs)
    kib = last.bytes_read / last.reads / 1024
    against_one_chip = ""
    if row.one_chip:
        ratio = median_ratio(row.costs, [cost.seconds for cost in row.one_chip.costs])
        against_one_chip = judged(ratio, ratio <= MOST_AGAINST_ONE_CHIP)
    return [
        with_range([cost.seconds for cost in row.costs]),
        with_range(row.dd),
        judged(against_dd, against_dd <= MOST_AGAINST_DD or has_latency),
        against_one_chip,
        f"{statistics.median(row.first_loads):.2f}" if row.first_loads else "",
        f"{last.bytes_from_disk / row.input_bytes:.2f}" if not has_latency else "",
        f"{last.bytes_read / row.input_bytes:.2f}",
        judged(kib, kib >= LEAST_READ_KIB, 0),
        judged(mib, mib <= MOST_MIB, 0),
    ]


@contextmanager
def behind_latency(slow_disk: Path, mount_point: str) -> Iterator[None]:
    with (
        tempfile.TemporaryDirectory(dir="/dev/shm") as store,
        subprocess.Popen([slow_disk, store, os.path.abspath(mount_point)]) as server,
    ):
        while not os.path.ismount(mount_point):
            if server.poll() is not None:
                raise SystemExit("slow_disk could not mount its file system")
            time.sleep(0.01)
        try:
            yield
        finally:
            server.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parent.parent / "build")
    parser.add_argument("--folder", help="on the disk to be measured (default: the build folder)")
    parser.add_argument("--rounds", type=int, default=3, help="the median is shown")
    parser.add_argument("--latency", action="store_true", help="add a millisecond to each call")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=options.folder or options.build) as folder,
        behind_latency(options.build / "bench/slow_disk", folder)
        if options.latency
        else nullcontext(),
    ):
        benchmark = Benchmark(options.build / "tilewright", Path(folder))
        for _ in range(options.rounds):
            benchmark.round()
    print(
        f"Targets: {MOST_AGAINST_DD} against dd on a local disk, {MOST_AGAINST_ONE_CHIP} against "
        f"one chip, reads of {LEAST_READ_KIB} KiB, and {MOST_MIB} MiB.\n\n"
        "| Job | Seconds | dd | Against dd | Against one chip | First load | From the disk "
        "| Times read | KiB in a read | Peak MiB |\n" + "|---" * 10 + "|"
    )
    for title, row in benchmark.rows.items():
        print(f"| {title} | {' | '.join(cells(row, options.latency))} |")


if __name__ == "__main__":
    main()
