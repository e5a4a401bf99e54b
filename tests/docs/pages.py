"""Runs the examples of one Markdown page, in order, in the current folder.

Blocks tagged `sh` share the variables that they export, and those tagged `python` share all of
theirs. A `c` block is compiled and run if it has a main().
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def examples(page):
    """The line number, language and text of each block that can run."""
    text = page.read_text()
    return [
        (text.count("\n", 0, block.start(2)), block[1], dedent(block[2]))
        for block in FENCE.finditer(text)
        if block[1] in ("sh", "python") or (block[1] == "c" and "int main(" in block[2])
    ]


def run_c(code):
    Path("example.c").write_text(code)
    build = os.environ["TILEWRIGHT_BUILD"]
    flags = ["-std=c11", "-Wall", "-Wextra", "-Werror", f"-I{ROOT}/include"]
    link = [f"-L{build}", f"-Wl,-rpath,{build}", "-ltilewright"]
    subprocess.run(["cc", *flags, "example.c", "-o", "example", *link], check=True)
    subprocess.run(["./example"], check=True)


def run_sh(code):
    subprocess.run(["bash", "-euc", f"{code}\nenv -0 > .exported"], check=True)
    exported = os.fsdecode(Path(".exported").read_bytes()).split("\0")[:-1]
    os.environ.update(variable.split("=", 1) for variable in exported)


def run(page):
    variables = {"__name__": "__main__"}
    for line, language, code in examples(page):
        print(f"== {page.name}:{line}", flush=True)
        if language == "python":
            exec(compile("\n" * line + code, page, "exec"), variables)
        elif language == "sh":
            run_sh(code)
        else:
            run_c(code)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
