"""A model of a disk that loses power, fed by the log of log_file_calls.c.

It promises no more than POSIX does. A write lasts once its file is flushed, and a change of names
once their folder is. A new link also needs its file flushed, for the count of links. Until then
each call may be lost whatever becomes of the others, and a write may be torn.
"""

import os
import random
from dataclasses import dataclass, field

import pytest

SECTOR = 512


def tree_of(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def logged(tilewright, folder, *arguments, env=None, **options):
    """Runs the command in a folder, and gives its result and the fields of each call."""
    library = tilewright.path.parent / "tests/liblog_file_calls.so"
    if not library.exists():
        pytest.skip("calls are logged only with glibc, and without sanitizers")
    log = folder.with_suffix(".log")
    log.write_text("")
    env = {"LD_PRELOAD": str(library), "CALLS_LOG": str(log), **(env or {})}
    result = tilewright(*arguments, cwd=folder, env=env, **options)
    return result, [line.split("\t") for line in log.read_text().splitlines()]


@dataclass
class Call:
    kind: str
    node: int = 0  # Unlike an inode's number, never used twice.
    paths: tuple = ()
    offset: int = 0
    data: bytes = b""
    awaits: set = field(default_factory=set)  # The nodes that must be flushed for it to last.
    lasts_from: float = float("inf")  # The number of calls after which it does.


class Disk:
    def __init__(self, tilewright, folder, *arguments, **options):
        self.nodes = {path.stat().st_ino: i for i, path in enumerate([folder, *folder.rglob("*")])}
        self.names = {
            str(path.relative_to(folder)): self.nodes[path.stat().st_ino]
            for path in [folder, *folder.rglob("*")]
        }
        self.before = tree_of(folder)
        self.folders = {name: node for name, node in self.names.items() if name not in self.before}
        self.calls = []
        for fields in logged(tilewright, folder, *arguments, **options)[1]:
            self.add(*fields)

    def add(self, kind, inode="0", *rest):
        if kind in ("create", "mkdir"):
            self.nodes[int(inode)] = -1 - len(self.calls)
        call = Call(kind, self.nodes.get(int(inode)))
        if kind == "write":
            call.offset, call.data, call.awaits = int(rest[0]), bytes.fromhex(rest[1]), {call.node}
        elif any(rest):
            call.paths = tuple(map(os.path.normpath, rest))
            call.awaits = {self.folders[os.path.dirname(path) or "."] for path in call.paths}
            call.awaits |= {call.node} if kind == "link" else set()
        if kind == "mkdir":
            self.folders[call.paths[0]] = call.node
        self.calls.append(call)
        for earlier in self.calls if kind.startswith("flush") else ():
            if earlier.awaits:
                earlier.awaits -= set(earlier.awaits) if kind == "flush-all" else {call.node}
                earlier.lasts_from = earlier.lasts_from if earlier.awaits else len(self.calls)

    def after_cut(self, count, keeps_name, keeps_sector):
        """The files after so many calls. The two functions choose among what was not flushed."""
        names = dict(self.names)
        behind = set()  # A sector is written whole, so it has no write without those before it.
        data = {names[name]: bytearray(content) for name, content in self.before.items()}
        for call in self.calls[:count]:
            lasts = call.lasts_from <= count
            if call.kind == "write":
                content = data.setdefault(call.node, bytearray())
                end = call.offset + len(call.data)
                edges = [call.offset, *range(call.offset // SECTOR * SECTOR + SECTOR, end, SECTOR)]
                for begin, stop in zip(edges, [*edges[1:], end], strict=True):
                    sector = call.node, begin // SECTOR
                    if not lasts and (sector in behind or not keeps_sector()):
                        behind.add(sector)
                    else:
                        content.extend(bytes(max(0, stop - len(content))))
                        content[begin:stop] = call.data[begin - call.offset : stop - call.offset]
            elif call.paths and (lasts or keeps_name()):
                if call.kind in ("rename", "unlink"):
                    names.pop(call.paths[-1], None)
                if call.kind != "unlink":
                    names[call.paths[0]] = call.node

        def is_reachable(name):
            return not name or (name in names and is_reachable(os.path.dirname(name)))

        return {
            name: bytes(data.get(node, b""))
            for name, node in names.items()
            if name not in self.folders and is_reachable(name)
        }

    def at_exit(self):
        """What is sure to be there once the command has ended."""
        return self.after_cut(len(self.calls), lambda: False, lambda: False)

    def states(self, step=1):
        """Each distinct state, with a label that says how it came about."""
        seen = set()
        for count in range(len(self.calls), -1, -step):
            rng = random.Random(count)
            choices = {"lost": lambda: False, "kept": lambda: True}
            choices["some"] = lambda rng=rng: rng.random() < 0.5
            for of_names, of_data in [
                ("lost", "lost"),
                ("kept", "kept"),
                ("kept", "lost"),
                ("kept", "some"),
                ("some", "some"),
                ("some", "lost"),
            ]:
                state = self.after_cut(count, choices[of_names], choices[of_data])
                if (key := hash(frozenset(state.items()))) not in seen:
                    seen.add(key)
                    yield f"after {count} calls, names {of_names}, data {of_data}", state
