"""Builds a C program against one release's headers, and runs it with another's shared library."""

import os
import shutil
import subprocess
from pathlib import Path

import command_calls

# With their arguments. Each release stores its own examples, and every_call.c serves them all.
EXAMPLES = {"pack_tensor": [], "convert_checkpoint": ["llama", "cache"]}
PROGRAMS = {"every_call": []} | EXAMPLES


def build(name, release, include, library_folder, output_folder):
    source = (release / "programs" if name in EXAMPLES else Path(__file__).parent) / f"{name}.c"
    major, minor, _ = map(int, release.name.split("."))
    flags = [f"-I{include}", f"-DRELEASE={1000 * major + minor}"]
    flags += ["-Werror=implicit-function-declaration", "-Werror=incompatible-pointer-types"]
    link = [f"-L{library_folder}", f"-Wl,-rpath,{library_folder}", "-ltilewright"]
    subprocess.run(["cc", *flags, source, "-o", output_folder / name, *link], check=True)
    return output_folder / name


def run(program, release, folder):
    """What the program prints, and then a digest of each tensor file that it writes."""
    shutil.copytree(release / "inputs", folder)
    before = command_calls.tensor_files(folder)
    variables = os.environ | {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "4"}
    line = [program, *PROGRAMS[program.name]]
    output = subprocess.check_output(line, cwd=folder, env=variables, text=True)
    # That example prints a report for people, whose wording is no promise.
    lines = [] if program.name == "convert_checkpoint" else output.splitlines()
    written = command_calls.digests(folder, before)
    return "".join(f"{line}\n" for line in lines + [f"{k} {v}" for k, v in written.items()])
