"""The text that the drop-in prints at the end."""

import pytest

from tilewright.ttnn import Summary


@pytest.mark.parametrize(
    ("count", "label"),
    [(1023, "1023 B"), (1024, "1.0 KiB"), (2**20 - 1, "1.0 MiB"), (2**41, "2048.0 GiB")],
)
def test_sizes(count, label):
    assert f"took {label} in" in str(Summary(bytes_taken=count))


def test_names_cannot_steer_the_terminal():
    summary = Summary(mismatches=["é\x1b[2J\nw\u202e: it differs"], notes=["a\rb"])
    assert str(summary).split("\n")[2:] == [
        r"  a\rb",
        r"  mismatched: é\x1b[2J\nw\u202e: it differs",
    ]
