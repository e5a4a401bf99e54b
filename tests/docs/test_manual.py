"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pages
import pytest

ROOT = pages.ROOT
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
TUTORIAL = ROOT / "docs/tutorial.md"
# The references quote --help and docstrings, whose examples are fragments.
GUIDES = [page for page in PAGES if page.parent.name != "reference" and page != TUTORIAL]


def name_of(page):
    return str(page.relative_to(ROOT))


def ttnn_programs():
    if "TILEWRIGHT_TTNN" not in os.environ:
        pytest.skip('needs PyTorch or TT-NN: first run eval "$(scripts/setup-ttnn)"')
    return Path(os.environ["TILEWRIGHT_TTNN"], "bin")


def python_for(code):
    if not re.search(r"^\s*(import|from) .*\b(torch|ttnn)\b", code, re.MULTILINE):
        return Path(sys.executable)
    return ttnn_programs() / "python"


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


@pytest.mark.parametrize("page", [*filter(pages.examples, GUIDES)], ids=name_of)
def test_examples_of_a_page(page, run_as_a_reader):
    code = "\n".join(code for _, _, code in pages.examples(page))
    run_as_a_reader(python_for(code), pages.__file__, page)


def test_tutorial(tilewright, tmp_path):
    """With the real model, on a mock N150, in an environment that also has transformers."""
    programs, build = ttnn_programs(), tilewright.path.parent
    setup = [ROOT / "scripts/setup-transformers", "5.10.2"]
    python = Path(subprocess.check_output(setup, text=True).strip())
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # The drop-in's variable works through a .pth file, which PYTHONPATH alone does not run.
    startup = f"import site; site.addsitedir({str(build / 'python')!r})"
    (tmp_path / "sitecustomize.py").write_text(startup)
    environment = os.environ | {
        "PATH": f"{build}:{python.parent}:{programs}:{os.environ['PATH']}",
        "PYTHONPATH": f"{tmp_path}:{ROOT / 'tests/conformance'}",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    }
    on_a_mock = (
        "import sys, mock_device; done = mock_device.run('n150', *sys.argv[1:]); "
        "print(done.stdout, done.stderr)"
    )
    command = [python, "-c", on_a_mock, pages.__file__, TUTORIAL]
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    text = TUTORIAL.read_text()
    for language, quoted in pages.FENCE.findall(text):
        if language == "text":
            assert quoted.replace("...", str(tmp_path), quoted.startswith("...")) in printed
    measured = re.search(r"divergence ([\d.]+), top-1 agreement ([\d.]+)%", printed)
    stated = re.search(r"`performance` \| ([\d.]+) \| (\d+)%", text)
    # PyTorch's sums depend on the CPU, which may change the most likely token here and there.
    assert float(measured[1]) == pytest.approx(float(stated[1]), abs=0.005)
    assert float(measured[2]) == pytest.approx(float(stated[2]), abs=2)


# The tutorial runs the one that needs transformers and a real model.
SCRIPTS = [path for path in sorted(ROOT.glob("examples/*.py")) if path.name != "measure_dtypes.py"]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.name)
def test_python_example(script, run_as_a_reader):
    run_as_a_reader(python_for(script.read_text()), script)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", pages.FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    prose = re.sub(r"`[^`]*`", "", pages.FENCE.sub("", page.read_text()))
    broken = []
    for file, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken
