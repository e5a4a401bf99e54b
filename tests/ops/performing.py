"""Making a call of random_calls.py with ttnn or tilewright, and describing its outputs."""

import functools

from drawing import TILE


def memory_layout(module, kind):
    return getattr(module.TensorMemoryLayout, kind.upper() + "_SHARDED" * (kind != "interleaved"))


def memory_config(module, memory):
    buffer = getattr(module.BufferType, memory["buffer"].upper())
    parts = [memory_layout(module, memory["kind"]), buffer]
    if "shard" in memory:
        corners = [(module.CoreCoord(*r[:2]), module.CoreCoord(*r[2:])) for r in memory["grid"]]
        grid = module.CoreRangeSet([module.CoreRange(*pair) for pair in corners])
        orientation = getattr(module.ShardOrientation, memory["orientation"].upper())
        parts.append(module.ShardSpec(grid, memory["shard"], orientation))
    return module.MemoryConfig(*parts)


def layout(module, name):
    return module.TILE_LAYOUT if name == TILE else module.ROW_MAJOR_LAYOUT


def describe(tensor, memory):
    """A tensor's spec as plain data, from its memory config."""
    kind = memory.memory_layout.name.lower().removesuffix("_sharded")
    fields = {"kind": kind, "buffer": memory.buffer_type.name.lower()}
    if shards := memory.shard_spec:
        fields["grid"] = [[r.start.x, r.start.y, r.end.x, r.end.y] for r in shards.grid.ranges()]
        fields |= {"shard": list(shards.shape), "orientation": shards.orientation.name.lower()}
    return {
        "shape": list(tensor.shape),
        "padded": list(tensor.padded_shape),
        "dtype": tensor.dtype.name.lower(),
        "layout": tensor.layout.name.lower(),
        "memory": fields,
    }


def perform(module, call, make_tensor, **extra):
    """Makes the call with ttnn or tilewright, and returns the list of its outputs.

    `make_tensor` takes a shape, a dtype, a layout and a memory config.
    """
    readers = {
        "memory_config": memory_config,
        "dtype": getattr,
        "layout": layout,
        "output_layout": layout,
        "applied_shard_scheme": memory_layout,
        "core_grid": lambda module, size: module.CoreGrid(x=size[0], y=size[1]),
    }

    def read(value, name=None):
        if name in readers:
            return readers[name](module, value)
        if not isinstance(value, dict):
            return value
        parts = read(value["dtype"], "dtype"), read(value["layout"], "layout")
        return make_tensor(value["shape"], *parts, read(value["memory"], "memory_config"))

    op, inputs, args = call["op"], list(map(read, call["inputs"])), list(map(read, call["args"]))
    kwargs = {name: read(value, name) for name, value in call["kwargs"].items()} | extra
    if op in ("to_memory_config", "reshard", "to_layout", "typecast"):
        positional = {"to_layout": "layout", "typecast": "dtype"}.get(op, "memory_config")
        args = [kwargs.pop(positional)]
    elif op == "pad":
        args[0] = list(map(tuple, args[0]))
    elif op == "concat":
        inputs = [inputs]
    elif op == "conv2d":
        kwargs["input_tensor"] = inputs.pop()
    outputs = functools.reduce(getattr, op.split("."), module)(*inputs, *args, **kwargs)
    return list(outputs) if isinstance(outputs, list | tuple) else [outputs]
