"""What all commands share: help, exit statuses, progress, pipes and signals."""

import contextlib
import os
import pty
import re
import resource
import signal
import subprocess

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("x.npy", np.ones((64, 64), np.float32))


def test_version_and_help(tilewright):
    assert re.fullmatch(r"tilewright \d+\.\d+\.\d+\n", tilewright("--version").stdout)
    overview = tilewright("--help").stdout
    assert tilewright(status=2).stderr == overview
    commands = re.findall(r"^  (\w+)  +\w", overview, re.MULTILINE)
    assert {"pack", "unpack", "inspect"} <= set(commands)
    for command in commands:
        text = tilewright(command, "--help").stdout
        assert text.startswith(f"Usage: tilewright {command} ")
        assert text == tilewright("help", command).stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pakc", 'unknown command "pakc"'),
        ("--frobnicate", "unknown option"),
        ("pack -o y", "pack needs FILE"),
        ("pack x.npy", "pack needs --output OUT"),
        ("pack x.npy -o", "--output needs a value"),
        ("pack x.npy -o --json", "--output needs a value"),
        ("pack x.npy -o y -o z", "given twice"),
        ("pack x.npy z.npy -o y", 'unexpected argument "z.npy"'),
        ("pack x.npy -o y --json=1", "takes no value"),
        ("pack x.npy -o y --\x1b[2J", r"unknown option --\x1b[2J"),
        ("pack x.npy -o y --rounding up", 'takes host|device, not "up"'),
        ("pack x.npy -o y --threads 0", "from 1 to 256"),
        ("pack x.npy -o y --threads -1", "from 1 to 256"),
        ("pack x.npy -o y --threads 18446744073709551617", "from 1 to 256"),
        ("pack x.npy -o y --dtype bf9", 'unknown dtype "bf9"'),
        ("pack x.npy -o y --tile 32x", "two sizes"),
        ("unpack y -o z.txt", "must end in .npy or .safetensors"),
    ],
)
def test_a_malformed_command_line(tilewright, line, message):
    result = tilewright(*line.split(), status=2)
    assert message in result.stderr
    assert not result.stdout
    assert os.listdir() == ["x.npy"]


def test_forms_of_options(tilewright):
    os.rename("x.npy", "-x.npy")
    result = tilewright("pack", "--dtype=bf8", "-oy.tensorbin", "--", "-x.npy")
    assert not result.stdout
    assert re.fullmatch(r"Wrote y.tensorbin: 4.6 KiB in [\d.]+ s", result.stderr.splitlines()[-1])
    assert not tilewright("unpack", "y.tensorbin", "--output", "y.npy", "-q").stderr


def test_a_terminal_gets_a_bar(tilewright):
    terminal, stream = pty.openpty()
    subprocess.run(tilewright.line("pack", "x.npy", "-o", "y.tensorbin"), stderr=stream, check=True)
    os.close(stream)
    shown = b""
    with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    assert re.match(rb"\rPacking \[[#.]+\] +\d+%.*\r\x1b\[KWrote", shown)


def test_a_closed_pipe_ends_quietly(tilewright, write_safetensors, tmp_path):
    tensors = {f"{i:0100}": np.uint8([1]) for i in range(1000)}
    for path in ("x.npy", write_safetensors(tmp_path / "long.safetensors", tensors)):
        reader, writer = os.pipe()
        os.close(reader)
        result = subprocess.run(
            tilewright.line("inspect", path), stdout=writer, stderr=subprocess.PIPE, check=False
        )
        os.close(writer)
        assert (result.returncode, result.stderr) == (0, b"")


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def test_a_write_that_fails(tilewright, tmp_path):
    message = tilewright.refuses("pack", "x.npy", "-o", "y.tensorbin", preexec_fn=limit_file_size)
    assert message == "tilewright: cannot write y.tensorbin: File too large\n"
    assert os.listdir() == ["x.npy"]

    with (tmp_path / "report").open("w") as report:
        result = subprocess.run(
            tilewright.line("inspect", "x.npy", "--json"),
            stdout=report,
            stderr=subprocess.PIPE,
            preexec_fn=limit_file_size,
            check=False,
        )
    assert result.returncode == 1
    assert b"cannot write to standard output: File too large" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_nothing(tilewright, number):
    np.lib.format.open_memmap("x.npy", "w+", np.float32, (16384, 16384)).flush()
    terminal, stream = pty.openpty()
    with subprocess.Popen(
        tilewright.line("pack", "x.npy", "--dtype", "bf4", "--threads", 1, "-o", "y.tensorbin"),
        stderr=stream,
        env=os.environ | {"TILEWRIGHT_ISA": "scalar"},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        os.close(stream)
        assert os.read(terminal, 8) == b"\rPacking"
        process.send_signal(number)
        assert process.wait() == -number
    os.close(terminal)
    assert os.listdir() == ["x.npy"]
    os.remove("x.npy")


@pytest.mark.parametrize(
    "line",
    [
        "explain x.tensorbin --svg ./x.tensorbin",
        "explain --spec x.tensorbin --svg x.tensorbin",
        "explain spec.json --svg spec.json",
        "split --spec spec.json --grid 2x2 --svg spec.json",
        "pack x.npy --spec spec.json -o spec.json",
        "mlir spec.json --html -o spec.json",
    ],
)
def test_an_output_never_replaces_an_input(tilewright, tmp_path, line):
    tilewright("pack", "x.npy", "-o", "x.tensorbin")
    (tmp_path / "spec.json").write_text('{"shape": [64, 64]}')
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "is the input too" in tilewright.refuses(*line.split())
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_new_values_may_keep_the_spec_of_the_file_that_they_replace(tilewright):
    tilewright("pack", "x.npy", "--dtype", "bf4", "-o", "x.tensorbin")
    tilewright("pack", "x.npy", "--spec", "x.tensorbin", "-o", "x.tensorbin")
    assert tilewright.json("inspect", "x.tensorbin")["dtype"] == "bfloat4_b"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pack x.npy --grid 8x8 -o x.tensorbin", "--grid needs --shard"),
        ("pack x.npy -o model.safetensors", "cannot be named"),
        ("pack x.npy -o -", "standard output"),
        ("explain --shape 64 --svg - --json", "standard output"),
        ("suggest --shape 64 --all --limit 2", "not both"),
        ("suggest --shape 64 --buffer dram --grid 2x1", "banks="),
    ],
)
def test_flags_that_would_be_ignored_are_refused(tilewright, tmp_path, line, message):
    assert message in tilewright(*line.split(), status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["x.npy"]


@pytest.mark.parametrize(("grid", "name"), [("4x8", "N150"), ("9x8", "custom")])
def test_a_grid_past_the_card_does_not_keep_its_name(tilewright, grid, name):
    assert tilewright.json("suggest", "--shape", "64", "--grid", grid)["chip"]["name"] == name
