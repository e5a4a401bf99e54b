"""Each way of installing, into a fresh environment outside the checkout. Needs a package index."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import model

ROOT = Path(__file__).resolve().parents[2]

ON_DEBIAN_12 = pytest.mark.skipif(
    sys.version_info[:2] != (3, 11) or platform.libc_ver() != ("glibc", "2.36"),
    reason="the wheel for every user is built with Debian 12's Python 3.11 and glibc 2.36",
)

USER_SCRIPT = """
import numpy as np
import tilewright as tw

values = np.arange(64, dtype=np.float32).reshape(2, 32)
spec = tw.TensorSpec.from_json('{"shape": [2, 32], "dtype": "bfloat8_b", "layout": "tile"}')
tensor: tw.Tensor = tw.from_numpy(values, spec=spec)
tw.dump_tensor("w.tensorbin", tensor)
assert np.array_equal(tw.load_tensor("w.tensorbin").to_numpy(), values)
print(tw.__file__)
"""


# A model's loading code, which knows nothing of Tilewright.
TTNN_SCRIPT = """
import sys, torch, ttnn

weight = torch.randn(96, 200, generator=torch.Generator().manual_seed(0))
options = dict(dtype=ttnn.bfloat8_b, layout=ttnn.TILE_LAYOUT)
tensor = ttnn.as_tensor(weight, cache_file_name=f"{sys.argv[1]}/w", **options)
assert torch.equal(ttnn.to_torch(tensor), ttnn.to_torch(ttnn.from_torch(weight, **options)))
"""


def run(*command, cwd, status=0, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # A build in a temporary copy then has the relative paths that ccache has seen in the checkout.
    environment |= {"SKBUILD_BUILD_DIR": "build", "CCACHE_BASEDIR": tempfile.gettempdir()}
    environment |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def make_environment(folder, *options, python=sys.executable):
    run(python, "-m", "venv", "--without-pip", *options, "venv", cwd=folder)


def pip(folder, *arguments, **options):
    """Our own pip serves the new environment, which is much quicker than giving it one."""
    command = sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"
    return run(*command, *arguments, cwd=folder, **options)


def data_in(cache):
    (path,) = cache.glob("*.tensorbin")
    content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


def python_of(variable):
    if variable not in os.environ:
        pytest.skip('needs TT-NN: first run eval "$(scripts/setup-ttnn)"')
    return Path(os.environ[variable], "bin/python")


@pytest.fixture
def check_the_main_job(write_checkpoint, tmp_path):
    """Uses the package and the command of the environment in tmp_path, and nothing else."""

    def check():
        (tmp_path / "use.py").write_text(USER_SCRIPT)
        assert str(tmp_path / "venv") in run("venv/bin/python", "use.py", cwd=tmp_path)

        weight = np.random.default_rng(0).normal(size=(64, 96)).astype(ml_dtypes.bfloat16)
        write_checkpoint(tmp_path / "model", {"up.weight": weight})
        for line in "convert model -o cache --dtype bfloat8_b", "verify cache --against model":
            run("tilewright", *line.split(), cwd=tmp_path, PATH=str(tmp_path / "venv/bin"))
        expected = model.pack(weight, {"dtype": "bfloat8_b", "layout": "tile"})
        assert data_in(tmp_path / "cache") == bytes(expected)

    return check


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A repository of the working tree as it is now, committed or not."""
    folder = tmp_path_factory.mktemp("checkout")
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    identity = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    for command in ["init"], ["add", "."], [*identity, "commit", "-m", "Snapshot"]:
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(checkout):
    """`make wheel` goes through the sdist, so this shows that the sdist is whole too."""
    run("make", "wheel", cwd=checkout)
    (path,) = checkout.glob("dist/*.whl")
    return path


def test_from_git(checkout, check_the_main_job, tmp_path):
    """On Python 3.10 if TT-NN 0.59 has brought it, since the binding is built another way there."""
    prefix = os.environ.get("TILEWRIGHT_TTNN_0_59")
    make_environment(tmp_path, python=f"{prefix}/bin/python" if prefix else sys.executable)
    pip(tmp_path, "install", "--no-compile", f"git+{checkout.as_uri()}")
    check_the_main_job()


def test_the_wheel_works_and_has_types(wheel, check_the_main_job, tmp_path):
    make_environment(tmp_path)
    pip(tmp_path, "install", "--no-compile", wheel)
    check_the_main_job()
    (tmp_path / "ttnn.py").touch()
    for mode in "", "1", "lazy":
        output = run("venv/bin/python", "-c", "import ttnn", cwd=tmp_path, TILEWRIGHT_DROP_IN=mode)
        assert ("tilewright: 0 written" in output) == bool(mode)
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", "venv/bin/python"
    run(*mypy, "use.py", cwd=tmp_path)


@ON_DEBIAN_12
def test_one_wheel_serves_wherever_ttnns_wheels_do(wheel):
    assert f"-cp310-abi3-manylinux_2_34_{platform.machine()}." in wheel.name


@ON_DEBIAN_12
@pytest.mark.parametrize("version", ["3.10", "3.12"])
def test_the_wheel_in_ttnns_environment(wheel, check_the_main_job, version, tmp_path):
    """The new environment lies over one with PyTorch. That of Python 3.10 lacks today's TT-NN."""
    current = python_of("TILEWRIGHT_TTNN")
    base = current if version == "3.12" else python_of("TILEWRIGHT_TTNN_0_59")
    make_environment(tmp_path, "--system-site-packages", python=base)
    assert f"Python {version}." in run("venv/bin/python", "--version", cwd=tmp_path)
    query = "from importlib.metadata import version; print(version('ttnn'), end='')"
    pip(tmp_path, "install", "--no-compile", "ttnn==" + run(current, "-c", query, cwd=tmp_path))

    before = set(pip(tmp_path, "list", "--format=freeze").splitlines())
    pip(tmp_path, "install", "--no-compile", wheel)
    after = set(pip(tmp_path, "list", "--format=freeze").splitlines())
    assert [line.partition("==")[0] for line in before ^ after] == ["tilewright"]
    check_the_main_job()

    def load(cache, drop_in):
        mock = {"TT_METAL_MOCK_CLUSTER_DESC_PATH": ROOT / "tests/conformance/mock_cluster.yaml"}
        command = "venv/bin/python", "-c", TTNN_SCRIPT, cache
        return run(*command, cwd=tmp_path, TILEWRIGHT_DROP_IN=drop_in, **mock)

    assert "tilewright:" not in load("stock", "")
    assert "tilewright: 1 written" in load("ours", "1")
    assert data_in(tmp_path / "ours") == data_in(tmp_path / "stock")


def test_the_wheel_is_small_and_carries_its_libraries(wheel, tmp_path):
    assert wheel.stat().st_size < 2_000_000
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)
    (extension,), (command,) = tmp_path.glob("*/_core*.so"), tmp_path.glob("*/scripts/tilewright")
    for binary in extension, command:
        needed = re.findall(r"NEEDED.*\[(\w+)", run("readelf", "-d", binary, cwd=tmp_path))
        assert set(needed) <= {"libc", "libm", "libpthread", "ld"}
    exported = run("nm", "-D", "--defined-only", "-j", extension, cwd=tmp_path)
    assert exported.split() == ["PyInit__core"]
    notices = {path.name for path in tmp_path.glob("*.dist-info/licenses/**/*")}
    assert notices >= {"LICENSE", "jansson.txt", "xxhash.txt"}


def test_a_missing_library_names_the_command_that_installs_it(checkout, tmp_path):
    hide = f"-DCMAKE_FIND_ROOT_PATH={tmp_path} -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"
    make_environment(tmp_path)
    output = pip(tmp_path, "install", "--no-deps", checkout, status=1, CMAKE_ARGS=hide)
    assert "apt-get install libjansson-dev libxxhash-dev" in output
