"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pages
import pytest

ROOT = pages.ROOT
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])


def python_for(code):
    if not re.search(r"^\s*(import|from) .*\b(torch|ttnn)\b", code, re.MULTILINE):
        return Path(sys.executable)
    if "TILEWRIGHT_TTNN" not in os.environ:
        pytest.skip('needs PyTorch or TT-NN: first run eval "$(scripts/setup-ttnn)"')
    return Path(os.environ["TILEWRIGHT_TTNN"], "bin/python")


@pytest.fixture
def run_as_a_reader(tilewright, tmp_path):
    """Runs Python in a folder that holds model/, with the command on the path."""
    build = tilewright.path.parent
    subprocess.run([build / "examples/make_checkpoint", tmp_path / "model"], check=True)

    def run(python, *arguments):
        environment = os.environ | {
            "PATH": f"{build}:{python.parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(build / "python"),
            "TILEWRIGHT_BUILD": str(build),
            "TT_METAL_MOCK_CLUSTER_DESC_PATH": str(ROOT / "tests/conformance/mock_cluster.yaml"),
        }
        command = [python, *arguments]
        done = subprocess.run(command, cwd=tmp_path, env=environment, stdin=subprocess.DEVNULL)
        assert done.returncode == 0

    return run


@pytest.mark.parametrize("page", [*filter(pages.examples, PAGES)], ids=lambda page: page.name)
def test_examples_of_a_page(page, run_as_a_reader):
    code = "\n".join(code for _, _, code in pages.examples(page))
    run_as_a_reader(python_for(code), pages.__file__, page)


# tests/quantisers runs the one that needs transformers and a real model.
SCRIPTS = [path for path in sorted(ROOT.glob("examples/*.py")) if path.name != "measure_dtypes.py"]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_python_example(script, run_as_a_reader):
    run_as_a_reader(python_for(script.read_text()), script)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", pages.FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"`[^`]*`", "", pages.FENCE.sub("", page.read_text()))
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
