"""What the drop-in tells its user."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

# A server calls from_torch for every token, so a list of its calls must have an end.
_MOST_LISTED = 100_000


def _size(count: float) -> str:
    for unit in "B", "KiB", "MiB", "GiB":
        if round(count, 1) < 1024 or unit == "GiB":
            break
        count /= 1024
    return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"


def _printable(text: str) -> str:
    """Names come from checkpoints and folders, and must not be able to steer a terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


@dataclass
class Summary:
    """Says what became of the calls of `ttnn.as_tensor` and `ttnn.from_torch`, and of the files.

    It prints as the text that the drop-in shows at the end. Bytes are those of the PyTorch tensors
    that were passed.
    """

    written: list[str] = field(default_factory=list)
    """The files that Tilewright wrote."""
    loaded: list[str] = field(default_factory=list)
    """The files that were there already."""
    passed_on: list[str] = field(default_factory=list)
    """The reason for each of the first 100,000 calls that went to TT-NN."""
    unchecked: list[str] = field(default_factory=list)
    """The reason for each loaded file that could not be compared in full."""
    mismatches: list[str] = field(default_factory=list)
    """The name of each damaged or different file, and what is wrong with it."""
    calls_taken: int = 0
    """The number of conversions that Tilewright did."""
    bytes_taken: int = 0
    """The bytes of those conversions."""
    bytes_streamed: int = 0
    """The part of `bytes_taken` that went from a checkpoint to a file without being in memory."""
    calls_passed_on: Counter[str] = field(default_factory=Counter)
    """The number of calls that went to TT-NN, for each reason."""
    bytes_passed_on: Counter[str] = field(default_factory=Counter)
    """The bytes of the calls that went to TT-NN, for each reason."""
    replayed: list[str] = field(default_factory=list)
    """The reason for each lazy weight that PyTorch had to compute."""
    files_sampled: int = 0
    """The number of loaded files whose values were compared with the checkpoint."""
    notes: list[str] = field(default_factory=list)
    """Whatever else went wrong, such as a manifest that could not be written."""

    def _take(self, nbytes: int) -> None:
        self.calls_taken += 1
        self.bytes_taken += nbytes

    def _leave(self, reason: str, nbytes: int) -> None:
        if len(self.passed_on) < _MOST_LISTED:
            self.passed_on.append(reason)
        self.calls_passed_on[reason] += 1
        self.bytes_passed_on[reason] += nbytes

    def __str__(self) -> str:
        calls = "call" if self.calls_taken == 1 else "calls"
        streamed = f" ({_size(self.bytes_streamed)} streamed)" if self.bytes_streamed else ""
        lines = [
            f"tilewright: {len(self.written)} written, {len(self.loaded)} loaded from the cache, "
            f"{self.calls_passed_on.total()} left to TT-NN, {len(self.mismatches)} mismatched",
            f"  took {_size(self.bytes_taken)} in {self.calls_taken} {calls}{streamed}, "
            f"and left {_size(self.bytes_passed_on.total())}",
        ]
        lines += [
            f"  {self.calls_passed_on[reason]} left to TT-NN: {reason} ({_size(nbytes)})"
            for reason, nbytes in self.bytes_passed_on.most_common()
        ]
        if self.loaded:
            hint = "" if self.files_sampled else " (only lazy weights can be)"
            lines.append(
                f"  {self.files_sampled} of the {len(self.loaded)} loaded had their values "
                f"compared with the checkpoint{hint}"
            )
        for what, reasons in (
            ("replayed in PyTorch", self.replayed),
            ("not fully checked", self.unchecked),
        ):
            lines += [f"  {n} {what}: {reason}" for reason, n in Counter(reasons).most_common()]
        lines += [f"  {note}" for note in dict.fromkeys(self.notes)]
        lines += [f"  mismatched: {problem}" for problem in self.mismatches]
        return "\n".join(map(_printable, lines))
