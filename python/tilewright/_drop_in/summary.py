"""What the drop-in tells its user."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

# A server calls from_torch for every token.
_MOST_LISTED = 100_000


def _size(count: float) -> str:
    for unit in "B", "KiB", "MiB", "GiB":
        if count < 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


@dataclass
class Summary:
    """What became of the calls of ttnn.as_tensor and ttnn.from_torch, and of the files loaded.

    Bytes are those of the PyTorch tensors that were passed.
    """

    written: list[str] = field(default_factory=list)
    """Files that Tilewright wrote."""
    loaded: list[str] = field(default_factory=list)
    """Files that were there already."""
    passed_on: list[str] = field(default_factory=list)
    """For each of the first 100,000 calls that went to TT-NN, the reason."""
    unchecked: list[str] = field(default_factory=list)
    """For each loaded file that could not be compared in full, the reason."""
    mismatches: list[str] = field(default_factory=list)
    """For each damaged or different file, its name and what is wrong."""
    calls_taken: int = 0
    bytes_taken: int = 0
    bytes_streamed: int = 0
    """The part of `bytes_taken` that went from a checkpoint to a file without being in memory."""
    calls_left: Counter[str] = field(default_factory=Counter)
    bytes_left: Counter[str] = field(default_factory=Counter)
    """By reason, as `calls_left` is."""
    replayed: list[str] = field(default_factory=list)
    """For each lazy weight that PyTorch had to compute, the reason."""
    sampled: int = 0
    """The loaded files whose values were compared with the checkpoint."""
    notes: list[str] = field(default_factory=list)
    """Whatever else went wrong, such as a manifest that could not be written."""

    def _take(self, nbytes: int) -> None:
        self.calls_taken += 1
        self.bytes_taken += nbytes

    def _leave(self, reason: str, nbytes: int) -> None:
        if len(self.passed_on) < _MOST_LISTED:
            self.passed_on.append(reason)
        self.calls_left[reason] += 1
        self.bytes_left[reason] += nbytes

    def __str__(self) -> str:
        calls = "call" if self.calls_taken == 1 else "calls"
        streamed = f" ({_size(self.bytes_streamed)} streamed)" if self.bytes_streamed else ""
        lines = [
            f"tilewright: {len(self.written)} written, {len(self.loaded)} loaded from the cache, "
            f"{self.calls_left.total()} left to TT-NN, {len(self.mismatches)} mismatched",
            f"  took {_size(self.bytes_taken)} in {self.calls_taken} {calls}{streamed}, "
            f"and left {_size(self.bytes_left.total())}",
        ]
        lines += [
            f"  {self.calls_left[reason]} left to TT-NN: {reason} ({_size(nbytes)})"
            for reason, nbytes in self.bytes_left.most_common()
        ]
        if self.loaded:
            hint = "" if self.sampled else " (only lazy weights can be)"
            lines.append(
                f"  {self.sampled} of the {len(self.loaded)} loaded had their values compared "
                f"with the checkpoint{hint}"
            )
        for what, reasons in (
            ("replayed in PyTorch", self.replayed),
            ("not fully checked", self.unchecked),
        ):
            lines += [f"  {n} {what}: {reason}" for reason, n in Counter(reasons).most_common()]
        lines += [f"  {note}" for note in dict.fromkeys(self.notes)]
        return "\n".join(lines + [f"  mismatched: {problem}" for problem in self.mismatches])
