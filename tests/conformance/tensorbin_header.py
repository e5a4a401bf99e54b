"""Decodes a .tensorbin's header by the FlatBuffers rules alone, with none of the product's code."""

import struct

# Each table's slots in order: a struct code, a table's name, or either in a list for a vector.
TABLES = {
    "Tensor": {"spec": "Spec", "mesh": "Numbers", "shards": ["Shard"], "topology": "Topology"},
    "Shard": {"buffer_tag": "B", "buffer": "Extent", "coordinate": "Numbers"},
    "Numbers": {"values": ["I"]},
    "Topology": {"distribution": "Numbers", "placements": ["Placement"], "devices": ["Numbers"]},
    "Placement": {"type": "B", "dim": "i"},
    "Spec": {"shape": ["I"], "layout": "Layout"},
    "Layout": {"dtype": "B", "page_tag": "B", "page": "Page", "memory": "Memory", "align": ["I"]},
    "Page": {"tile": "Tile"},
    "Tile": {"height": "I", "width": "I", "transposed": "?"},
    "Memory": {"layout": "H", "buffer": "H", "shard": "Shard2d", "nd": "ShardNd", "from_nd": "?"},
    "Shard2d": {"grid": "Grid", "height": "I", "width": "I", "orientation": "B"},
    "ShardNd": {"shape": ["I"], "grid": "Grid", "orientation": "B", "strategy": "B"},
    "Grid": {"ranges": ["Range"]},
    "Range": {"start": "Core", "end": "Core"},
    "Core": {"x": "i", "y": "i"},
}


def is_scalar(kind):
    return isinstance(kind, str) and len(kind) == 1


def read(data, at, kind):
    if is_scalar(kind):
        return struct.unpack_from("<" + kind, data, at)[0]
    at += read(data, at, "I")
    if isinstance(kind, list):  # Every vector of this schema has four-byte elements.
        return [read(data, at + 4 + 4 * i, kind[0]) for i in range(read(data, at, "I"))]
    if kind == "Extent":
        return {"offset": read(data, at, "Q"), "size": read(data, at + 8, "Q")}
    return read_table(data, at, TABLES[kind])


def read_table(data, at, slots):
    vtable = at - read(data, at, "i")
    offsets = struct.unpack_from(f"<{read(data, vtable, 'H') // 2 - 2}H", data, vtable + 4)
    fields = {name: 0 if is_scalar(kind) else None for name, kind in slots.items()}
    for (name, kind), offset in zip(slots.items(), offsets, strict=False):
        if offset:
            fields[name] = read(data, at + offset, kind)
    return fields


def split_tensorbin(path):
    """The header's fields, and the data after it."""
    content = path.read_bytes()
    end = 8 + read(content, 0, "Q")
    return read(content[8:end], 0, "Tensor"), content[end:]
