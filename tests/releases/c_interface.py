"""The C interface as plain facts, and the rules for how a later release may differ from them.

Usage: c_interface.py ABI checks what abidw wrote against every recorded release.
"""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).parent
INCLUDE = HERE.parents[1] / "include"
RECORD = "c-interface.txt"
# Only the library makes one, and its header says that it may gain fields.
GROWS_WITHOUT_SIZE = {"tw_mlir_info"}
# They describe the release, and so change with it.
CHANGING_MACROS = ("TW_VERSION_", "TW_MLIR_CURRENT_GENERATION")


class Corpus:
    """The XML of abidw."""

    def __init__(self, path):
        self.root = ElementTree.parse(path).getroot()
        self.types = {node.get("id"): node for node in self.root.iter() if node.get("id")}

    def target(self, node):
        return self.types[node.get("type-id")]

    def spell(self, node):
        if node.tag == "pointer-type-def":
            return self.spell(self.target(node)) + "*"
        if node.tag == "qualified-type-def":
            return self.spell(self.target(node)) + " const" * (node.get("const") == "yes")
        if node.tag == "array-type-def":
            return f"{self.spell(self.target(node))}[{node.find('subrange').get('length')}]"
        if node.tag in ("function-type", "function-decl"):
            inputs = ", ".join(self.spell(self.target(item)) for item in node.iter("parameter"))
            return f"{self.spell(self.target(node.find('return')))} ({inputs})"
        return "union" if node.tag == "union-decl" else node.get("name")

    def fields(self, node, prefix):
        for member in node.findall("data-member"):
            field = member.find("var-decl")
            name, kind = f"{prefix}.{field.get('name')}", self.target(field)
            offset = int(member.get("layout-offset-in-bits", 0)) // 8
            yield f"field {name}", f"{self.spell(kind)} at {offset}"
            if kind.tag == "union-decl":
                yield from self.fields(kind, name)


def describe(abi, include=INCLUDE):
    """A dict such as {"field tw_tile.width": "uint32_t at 4"}."""
    corpus = Corpus(abi)
    headers = "".join(path.read_text() for path in include.glob("tilewright/*.h"))
    public = set(re.findall(r"^typedef (?:struct|enum) (\w+) \{", headers, re.MULTILINE))
    facts = {
        f"macro {name}": value
        for name, value in re.findall(r"^#define (TW_\w+) ([\w ]+)$", headers, re.MULTILINE)
        if not name.startswith(CHANGING_MACROS)
    }
    for node in corpus.root.iter():
        name = node.get("name")
        if node.tag == "function-decl" and node.get("elf-symbol-id"):
            facts[f"function {name}"] = corpus.spell(node)
        elif node.tag == "enum-decl" and name in public:
            for item in node.iter("enumerator"):
                facts[f"constant {item.get('name')}"] = f"{name} {item.get('value')}"
        elif node.tag == "class-decl" and name in public and node.get("size-in-bits"):
            facts[f"struct {name}"] = str(int(node.get("size-in-bits")) // 8)
            facts.update(corpus.fields(node, name))
    return facts


def write(facts, path):
    path.write_text("".join(f"{name}: {facts[name]}\n" for name in sorted(facts)))


def read(path):
    return dict(line.split(": ") for line in path.read_text().splitlines())


def may_grow(struct, facts):
    return facts.get(f"field {struct}.size") == "size_t at 0" or struct in GROWS_WITHOUT_SIZE


def breaks(old, new):
    """Why a program that was built against `old` might not run with `new`."""
    for name, was in old.items():
        kind, subject = name.split()
        if name not in new:
            yield f"{name} is gone"
        elif kind == "struct" and may_grow(subject, old) and int(new[name]) > int(was):
            continue
        elif new[name] != was:
            yield f"{name} was {was}, and is now {new[name]}"
    # An old program may have left anything in a struct's padding, so a new field must not read it.
    for name in sorted(new.keys() - old.keys()):
        field = re.fullmatch(r"field (\w+)\.(?!unused)\w+", name)
        if field and int(new[name].split()[-1]) < int(old.get(f"struct {field[1]}", 0)):
            yield f"{name} lies in what was padding"


def main(abi):
    new, status = describe(abi), 0
    for record in sorted(HERE.glob(f"*/{RECORD}")):
        reasons = list(breaks(read(record), new))
        print(f"Since {record.parent.name}:", "; ".join(reasons) or "nothing is broken.")
        status |= bool(reasons)
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
