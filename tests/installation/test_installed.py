"""What `cmake --install` lays down works after being moved, from outside the source tree."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HEADERS = sorted(path.name for path in ROOT.glob("include/tilewright/*.h"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
PACKED = "50 x 70 pads to 64 x 96: 6 tiles, 6528 bytes\nThe largest error is 0.00"


def run(*command, status=0, env=None, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    environment = os.environ | (env or {})
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.fixture(scope="module")
def prefix(tilewright, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    run("cmake", "--install", tilewright.path.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libtilewright.so")).parent


@pytest.fixture(scope="module")
def options_in_help(tilewright):
    commands = re.findall(r"^  (\w+) ", tilewright("--help").stdout, re.MULTILINE)
    assert "convert" in commands
    pattern = re.compile(r"^  (?:-\w,|   ) (--[\w-]+)", re.MULTILINE)
    return {name: set(pattern.findall(tilewright(name, "--help").stdout)) for name in commands}


@pytest.mark.parametrize("compiler", ["gcc", "clang", "g++", "clang++"])
def test_each_header_compiles_alone(prefix, compiler):
    language = ["-xc++", "-std=c++11"] if "++" in compiler else ["-xc", "-std=c11"]
    for header in HEADERS:
        source = f"#include <tilewright/{header}>\n" * 2
        run(compiler, *language, *STRICT, "-fsyntax-only", f"-I{prefix}/include", "-", input=source)


def test_one_header_includes_all_the_others(prefix):
    text = (prefix / "include/tilewright/tilewright.h").read_text()
    assert sorted([*re.findall(r'#include "tilewright/(.*)"', text), "tilewright.h"]) == HEADERS


def test_shared_library_exports_just_what_the_headers_declare(prefix, libraries):
    text = "".join(path.read_text() for path in prefix.glob("include/tilewright/*.h"))
    declared = set(re.findall(r"^TW_API\b[^;(]*?(\w+)\(", text, re.MULTILINE))
    exported = run("nm", "-D", "--defined-only", "-j", libraries / "libtilewright.so").split()
    assert set(exported) == declared
    assert "[libtilewright.so.0]" in run("readelf", "-d", libraries / "libtilewright.so.0")


def test_static_library_keeps_to_its_prefixes_and_never_prints_or_exits(libraries):
    defined = run("nm", "-gj", "--defined-only", libraries / "libtilewright.a").split()
    assert [name for name in defined if not re.match(r"twi?_|.*\.o:", name)] == []
    used = run("nm", "-uj", libraries / "libtilewright.a").split()
    assert not {"abort", "exit", "__assert_fail", "stdout", "stderr", "printf", "puts"} & {*used}


def test_packages_hold_no_absolute_path(libraries):
    for path in [*libraries.glob("cmake/tilewright/*"), libraries / "pkgconfig/tilewright.pc"]:
        assert not re.search(r"""(^|[\s";=]|-[LI])/\w""", path.read_text()), path


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_examples_build_with_cmake_and_do_the_main_job(prefix, compiler, tmp_path):
    run(compiler, "--version")
    shutil.copytree(ROOT / "examples", tmp_path / "source")
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_C_FLAGS={' '.join(STRICT)}"]
    run("cmake", "-S", tmp_path / "source", "-B", tmp_path, *settings, env={"CC": compiler})
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "pack_tensor").startswith(PACKED)

    model, from_c, from_command = tmp_path / "model", tmp_path / "a", tmp_path / "b"
    command = prefix / "bin/tilewright"
    run(tmp_path / "make_checkpoint", model)
    run(tmp_path / "convert_checkpoint", model, from_c)
    run(command, "convert", model, "-o", from_command, "--dtype", "bfloat8_b")
    run(command, "verify", from_c, "--against", model)
    files = list(from_command.glob("*.tensorbin"))
    assert len(files) == 21
    assert all(file.read_bytes() == (from_c / file.name).read_bytes() for file in files)


def test_static_target_links_into_cpp(prefix, tmp_path):
    (tmp_path / "main.cpp").write_text(
        "#include <tilewright/tilewright.h>\n"
        'int main() { return tw_cache_verify(0, "absent", 0, 0, 0, 0) == TW_OK; }\n'
    )
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        "project(user CXX)\n"
        "find_package(tilewright REQUIRED)\n"
        "add_executable(user main.cpp)\n"
        "target_link_libraries(user tilewright::static)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path)
    run(tmp_path / "user", cwd=tmp_path)
    assert "libtilewright" not in run("readelf", "-d", tmp_path / "user")


@pytest.mark.parametrize("static", [False, True])
def test_pkg_config(libraries, static, tmp_path):
    environment = {"PKG_CONFIG_PATH": f"{libraries}/pkgconfig", "LD_LIBRARY_PATH": str(libraries)}
    query = ["--cflags", "--libs", *["--static"] * static]
    flags = run("pkg-config", *query, "tilewright", env=environment).split() + ["-static"] * static
    for name in "convert_checkpoint", "pack_tensor":
        run("cc", ROOT / f"examples/{name}.c", "-o", tmp_path / name, *flags)
    assert run(tmp_path / "pack_tensor", env=environment).startswith(PACKED)


def test_missing_libraries_stop_the_build_with_the_command(tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY"]
    message = run("cmake", "-S", ROOT, "-B", tmp_path, *nowhere, status=1)
    assert "sudo apt-get install libjansson-dev libxxhash-dev libcmocka-dev\n" in message
    run("cmake", "-S", ROOT, "-B", tmp_path, "-DTILEWRIGHT_CORE_ONLY=ON")


def test_man_page_has_every_option(prefix, options_in_help):
    page = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/tilewright.1")
    assert "troff:" not in page
    sections = dict(re.findall(r"^   tilewright (\w+)(.*?)(?=^ {0,3}\S)", page, re.M | re.S))
    for command, options in options_in_help.items():
        assert options - {"--help"} <= set(re.findall(r"--[\w-]+", sections[command]))


def bash_completes(prefix, line):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($#-1)); _tilewright; echo ${COMPREPLY[*]}'
    file = prefix / "share/bash-completion/completions/tilewright"
    return set(run("bash", "-c", script, file, *line.split(" ")).split())


def fish_completes(prefix, line):
    file = prefix / "share/fish/vendor_completions.d/tilewright.fish"
    script = f"set -p PATH {prefix}/bin; source {file}; complete -C '{line}'"
    return {row.split("\t")[0] for row in run("fish", "-c", script).splitlines()}


@pytest.mark.parametrize("completes", [bash_completes, fish_completes])
def test_completions(prefix, options_in_help, completes):
    assert completes(prefix, "tilewright ") >= options_in_help.keys()
    assert completes(prefix, "tilewright pack --rounding ") == {"host", "device"}
    for command, options in options_in_help.items():
        assert completes(prefix, f"tilewright {command} --") == options


def test_zsh_completions_name_every_option(prefix, options_in_help):
    """zsh completes only at a terminal, so this looks at what its _arguments would be given."""
    script = (
        '_arguments() { print -rl -- "$@" }; words=(tilewright $1 -); CURRENT=3; () { . $1 } $0'
    )
    for command, options in options_in_help.items():
        given = run("zsh", "-c", script, prefix / "share/zsh/site-functions/_tilewright", command)
        assert set(re.findall(r"^(--[\w-]+)\[", given, re.MULTILINE)) == options
