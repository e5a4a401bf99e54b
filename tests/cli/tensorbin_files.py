"""Makes .tensorbin files from plain dicts, with none of the product's code, and takes them apart.

A table is {slot: value}. A value is a (struct code, number) pair, a table, a list of numbers or of
tables, or the bytes of a struct. Objects are laid out front to back, unlike TT-NN's and ours.
"""

import struct


def _align(out, multiple):
    out.extend(bytes(-len(out) % multiple))


def _link(out, at, child):
    struct.pack_into("<I", out, at, _add(out, child) - at)


def _add(out, value):
    _align(out, 8)
    start = len(out)
    if isinstance(value, bytes):
        out.extend(value)
    elif isinstance(value, list):
        numbers = [0 if isinstance(item, dict) else item for item in value]
        out.extend(struct.pack(f"<{1 + len(value)}I", len(value), *numbers))
        for i, item in enumerate(value):
            if isinstance(item, dict):
                _link(out, start + 4 + 4 * i, item)
    else:
        return _add_table(out, value)
    return start


def _add_table(out, table):
    slots = range(max(table, default=-1) + 1)
    vtable = len(out)
    offsets = [4 + 4 * slot if slot in table else 0 for slot in slots]
    out.extend(struct.pack(f"<{2 + len(slots)}H", 4 + 2 * len(slots), 4 + 4 * len(slots), *offsets))
    _align(out, 4)
    start = len(out)
    out.extend(struct.pack("<i", start - vtable) + bytes(4 * len(slots)))
    for slot, value in table.items():
        if isinstance(value, tuple):
            struct.pack_into("<" + value[0], out, start + offsets[slot], value[1])
        else:
            _link(out, start + offsets[slot], value)
    return start


def encode(root, data, identifier=bytes(4)):
    header = bytearray(bytes(4) + identifier)
    _link(header, 0, root)
    _align(header, 8)
    return struct.pack("<Q", len(header)) + header + data


def shard(offset, size, coordinate):
    return {0: ("B", 1), 1: struct.pack("<QQ", offset, size), 2: {0: list(coordinate)}}


def topology(distribution, dims, coordinates):
    placements = [{1: ("i", -1)} if dim is None else {0: ("B", 1), 1: ("i", dim)} for dim in dims]
    return {0: {0: distribution}, 1: placements, 2: [{0: list(c)} for c in coordinates]}


def uint8_rows(shape, mesh, shards):
    """The root table of a row-major, interleaved uint8 tensor, with no topology."""
    layout = {0: ("B", 5), 1: ("B", 1), 2: {}, 3: {}, 4: [1]}
    return {0: {0: shape, 1: layout}, 1: {0: mesh}, 2: shards}


def data_of(path):
    content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]
