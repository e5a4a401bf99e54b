"""Each way of installing, into a fresh environment outside the checkout. Needs a package index."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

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


def run(*command, cwd, status=0, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    # The other tests run optimised code; these builds are about what gets where.
    environment |= {"SKBUILD_CMAKE_BUILD_TYPE": "None", "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    done = subprocess.run(
        command, cwd=cwd, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def pip(folder, *arguments, python=sys.executable, **options):
    """Our own pip serves the new environment, which is much quicker than giving it one."""
    run(python, "-m", "venv", "--without-pip", "venv", cwd=folder)
    command = sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"
    return run(*command, *arguments, cwd=folder, **options)


def install_and_use(folder, *requirements, python=sys.executable):
    pip(folder, "install", "--no-compile", *requirements, python=python)
    (folder / "use.py").write_text(USER_SCRIPT)
    assert str(folder / "venv") in run("venv/bin/python", "use.py", cwd=folder)
    path = str(folder / "venv/bin")
    assert "bfloat8_b" in run("tilewright", "inspect", "w.tensorbin", cwd=folder, PATH=path)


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
def wheel(checkout, tmp_path_factory):
    """Built from the sdist, exactly as `pip install` of the sdist would."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--sdist", "--outdir", folder, checkout, cwd=folder)
    pip(folder, "wheel", "--no-deps", *folder.glob("*.tar.gz"))
    (path,) = folder.glob("*.whl")
    return path


def test_from_a_folder(checkout, tmp_path):
    install_and_use(tmp_path, checkout)


def test_from_git_on_the_oldest_python_at_hand(checkout, tmp_path):
    """Python 3.10 is Tenstorrent's, and the only one that is not served by the stable ABI."""
    candidates = [shutil.which("python3.10"), *Path.home().glob(".pyenv/versions/3.10*/bin/python")]
    working = (
        python
        for python in candidates
        if python
        and subprocess.run([python, "-m", "venv", "-h"], capture_output=True).returncode == 0
    )
    install_and_use(tmp_path, f"git+{checkout.as_uri()}", python=next(working, sys.executable))


def test_the_wheel_works_and_has_types(wheel, tmp_path):
    install_and_use(tmp_path, wheel)
    (tmp_path / "ttnn.py").touch()
    for mode in "", "1", "lazy":
        output = run("venv/bin/python", "-c", "import ttnn", cwd=tmp_path, TILEWRIGHT_DROP_IN=mode)
        assert ("tilewright: 0 written" in output) == bool(mode)
    mypy = sys.executable, "-m", "mypy", "--strict", "--python-executable", "venv/bin/python"
    run(*mypy, "use.py", cwd=tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF files")
def test_the_wheel_carries_its_libraries(wheel, tmp_path):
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
    output = pip(tmp_path, "install", "--no-deps", checkout, status=1, CMAKE_ARGS=hide)
    assert "apt-get install libjansson-dev libxxhash-dev" in output
