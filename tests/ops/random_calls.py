"""Seeded random calls of every operation, as plain data that TT-NN and Tilewright can both take.

Many calls are ones that TT-NN refuses, since only TT-NN knows which. drawing.py says what a call
holds, and performing.py makes one.
"""

import math

from drawing import DRAM, KINDS, L1, ROWS, TILE, Draw, up

UNARY = [
    "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "bitwise_not", "cbrt", "ceil", "celu",
    "cos", "cosh", "deg2rad", "digamma", "elu", "eqz", "erf", "erfc", "erfinv", "exp", "exp2",
    "expm1", "floor", "frac", "gelu", "gez", "gtz", "hardmish", "hardshrink", "hardsigmoid",
    "hardswish", "hardtanh", "i0", "i1", "identity", "isfinite", "isinf", "isnan", "isneginf",
    "isposinf", "leaky_relu", "lez", "log", "log1p", "log2", "log10", "log_sigmoid", "logical_not",
    "ltz", "mish", "neg", "nez", "rad2deg", "reciprocal", "relu", "relu6", "round", "rsqrt", "selu",
    "sigmoid", "sign", "signbit", "silu", "sin", "sinh", "softplus", "softshrink", "softsign",
    "sqrt", "square", "swish", "tan", "tanh", "tanhshrink", "trunc",
]  # fmt: skip
BINARY = [
    "add", "bias_gelu", "bitwise_and", "bitwise_or", "bitwise_xor", "div", "divide", "eq", "ge",
    "gt", "ldexp", "le", "logaddexp", "logaddexp2", "logical_and", "logical_or", "logical_xor",
    "lt", "maximum", "minimum", "mul", "multiply", "ne", "pow", "rsub", "squared_difference", "sub",
    "subtract", "xlogy",
]  # fmt: skip
COLLECTIVES = ["all_gather", "reduce_scatter"]
DEVICES = 8

MAKERS = {}


def maker(*names):
    def register(function):
        MAKERS.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return register


@maker("tilize", "tilize_with_val_padding")
def tilize(d):
    shape = d.take(d.tensor(d.shape(least_rank=2), ROWS))
    if d.op != "tilize":
        shape = shape[:-2] + [up(size, 32) + d.pick(0, 0, 32) for size in shape[-2:]]
        d.args = [shape, 0.0]
    d.maybe_memory(shape, TILE)
    d.maybe_dtype()


@maker("untilize", "untilize_with_unpadding")
def untilize(d):
    shape = d.take(d.tensor(layout=TILE))
    if d.op != "untilize":
        shape = shape[:-2] + [d.pick(size, size, d.randint(1, size)) for size in shape[-2:]]
        d.args = [[size - 1 for size in shape]]
    d.maybe_memory(shape, ROWS)


@maker()
def to_layout(d):
    shape, layout = d.take(d.tensor()), d.inputs[0]["layout"]
    d.kwargs["layout"] = d.pick(layout, *[ROWS if layout == TILE else TILE] * 6)
    d.maybe_memory(shape, d.kwargs["layout"])
    d.maybe_dtype()


@maker()
def typecast(d):
    d.maybe_memory(d.take(d.tensor()))
    integers = "int32", "uint32", "uint16", "uint8"
    d.kwargs["dtype"] = d.pick("bfloat16", "float32", "bfloat8_b", "bfloat4_b", *integers)


@maker("to_memory_config", "reshard")
def to_memory_config(d):
    shape = d.take(d.tensor(sharded=1 if d.op == "reshard" else 0.5))
    d.kwargs["memory_config"] = d.sharding(shape, d.inputs[0]["layout"])
    if d.op != "reshard":
        d.kwargs["memory_config"] = d.pick(DRAM, L1, *[d.kwargs["memory_config"]] * 3)
        d.maybe_dtype()


@maker()
def pad(d):
    shape = d.take(d.tensor())
    padding = [[d.pick(*[0] * 5, 1), d.pick(0, 0, 1)] for _ in shape[:-2]]
    padding += [[d.pick(*[0] * 7, 32), d.pick(0, 3, 32, 64)] for _ in shape[-2:]]
    d.args = [padding, 0.0]
    d.maybe_memory([size + sum(sides) for size, sides in zip(shape, padding, strict=True)])


@maker("slice")
def slice_(d):
    ranges = []
    for size in d.take(d.tensor()):
        start = d.pick(0, 0, d.randrange(size) // 32 * 32, d.randrange(size))
        stop = d.pick(size, size, min(size, start + 32), d.randint(start + 1, size))
        ranges.append(range(start, stop, d.pick(*[1] * 9, 2)))
    d.args = [[getattr(each, part) for each in ranges] for part in ("start", "stop", "step")]
    d.maybe_memory(list(map(len, ranges)))


@maker()
def reshape(d):
    shape = d.take(d.tensor())
    rows, width = math.prod(shape[:-1]), shape[-1]
    halves = [2, width // 2] if width % 2 == 0 else [1, width]
    flat, swapped = [*shape[:-2], math.prod(shape[-2:])], shape[:-2] + shape[:-3:-1]
    choices = [rows, width], [1, 1, rows, width], swapped, flat, [1, *shape], shape[:-1] + halves
    d.args = [d.choice(choices)]
    d.maybe_memory(d.args[0])


@maker("permute", "transpose")
def permute(d):
    shape = d.take(d.tensor(d.shape(least_rank=2)))
    rank = len(shape)
    order = d.sample(range(rank), rank)
    d.args = [order]
    if d.op == "transpose":
        a, b = d.args = d.pick([rank - 2, rank - 1], order[:2])
        order = [{a: b, b: a}.get(dim, dim) for dim in range(rank)]
    d.maybe_memory([shape[dim] for dim in order])


def scaled(shape, dim, factor):
    return [size * factor if i == dim % len(shape) else size for i, size in enumerate(shape)]


@maker()
def concat(d):
    shape = d.take(*[d.tensor()] * d.pick(2, 2, 3))
    dim = d.kwargs["dim"] = d.pick(-1, max(len(shape) - 2, 0), d.randrange(len(shape)))
    d.maybe_memory(scaled(shape, dim, len(d.inputs)))


@maker()
def repeat(d):
    shape = d.take(d.tensor())
    counts = [d.pick(1, 1, 1, 2, 3) for _ in shape]
    d.args = [d.pick(*[counts] * 8, [2, *counts], counts[-1:])]
    d.maybe_memory([size * count for size, count in zip(shape, counts, strict=True)])


@maker()
def repeat_interleave(d):
    shape = d.take(d.tensor())
    count, dim = d.args = [d.pick(1, 2, 2, 3, 4), d.randrange(len(shape))]
    d.maybe_memory(scaled(shape, dim, count))


@maker()
def split(d):
    shape = d.take(d.tensor())
    dim = d.pick(len(shape) - 1, d.randrange(len(shape)))
    part = -(-shape[dim] // d.pick(1, 2, 2, 2, 3, 4, 12))
    d.args = [d.pick(part, part, [size for size in (part, shape[dim] - part) if size]), dim]
    d.maybe_memory([*shape[:dim], part, *shape[dim + 1 :]])


@maker("squeeze", "unsqueeze")
def squeeze(d):
    shape = d.shape()
    dim = d.randrange(-len(shape), len(shape))
    if d.op == "squeeze" and d.chance(0.7):
        shape[dim] = 1
    d.take(d.tensor(shape))
    d.args = d.pick([dim], [dim], [] if d.op == "squeeze" else [len(shape)])


@maker()
def upsample(d):
    image = [d.pick(1, 2), d.pick(4, 8, 32), d.pick(4, 8, 32), d.pick(16, 32, 64)]
    n, h, w, c = d.take(d.real(image, d.pick(ROWS, ROWS, TILE)))
    down, across = d.pick([2, 2], [2, 2], [1, 3], [3, 2])
    d.args = [[down, across]]
    d.maybe_memory([n, h * down, w * across, c])


@maker()
def embedding(d):
    indices = d.pick([d.pick(1, 2, 8), d.pick(1, 20, 32, 64)], [32], [1, 1, 1, 32])
    width = d.pick(32, 64, 100, 128)
    table = d.tensor([*d.pick([100], [1, 1, 128]), width], d.pick(ROWS, TILE), "bfloat16", 0)
    d.take(d.tensor(indices, d.pick(ROWS, ROWS, TILE), "uint32", 0), table)
    if d.chance(0.6):
        d.kwargs["layout"] = d.pick(TILE, ROWS)
    d.maybe_memory([*indices, width], d.kwargs.get("layout", table["layout"]))
    d.maybe_dtype()


def one_user_on_each_core(users, width):
    grid = [[0, 0, min(users, 8) - 1, (users - 1) // 8]]
    return L1 | {"kind": "height", "grid": grid, "shard": [32, width], "orientation": "row_major"}


@maker("fill_cache", "update_cache", "experimental.paged_update_cache")
def update_cache(d):
    users, heads, width = d.pick(1, 2, 8, 32), d.pick(1, 2, 8), d.pick(64, 128)
    cache = d.real([users, heads, 128, width], sharded=0)
    rows = d.pick(20, 32, 64, 128) if d.op == "fill_cache" else d.pick(users, 32)
    new = d.tensor([1, heads, rows, width], TILE, d.pick(cache["dtype"], "bfloat16"), 0.4, "height")
    if "paged" in d.op:
        new |= {"shape": [1, users, heads, width], "memory": one_user_on_each_core(users, width)}
        d.kwargs["update_idxs"] = [d.randrange(128) for _ in range(users)]
    else:
        d.args = [d.randrange(users if d.op == "fill_cache" else 128)]
    d.take(cache, new)


@maker("full", "full_like")
def full(d):
    like, layout = d.tensor(), d.pick(TILE, ROWS)
    d.args = [like["shape"], 1.0] if d.op == "full" else [like, 1.0]
    if d.op == "full" or d.chance(0.3):
        d.kwargs["layout"] = layout
    d.maybe_memory(like["shape"], d.kwargs.get("layout", like["layout"]))
    d.maybe_dtype()


@maker()
def index_fill(d):
    shape = d.take(d.tensor(layout=d.pick(ROWS, ROWS, ROWS, TILE), sharded=0.3))
    d.args = [d.randrange(len(shape)), d.tensor([d.pick(1, 2, 5)], ROWS, "uint32", 0), 1.0]
    d.maybe_memory(shape)


@maker("matmul", "linear")
def matmul(d):
    a, columns = d.real(d.shape(least_rank=2), sharded=0.4), d.pick(32, 64, 100, 256, 1024)
    shape = a["shape"]
    d.take(a, d.real([*d.pick([], [], shape[:-2]), shape[-1], columns], sharded=0.1))
    if d.op == "linear" and d.chance(0.5):
        d.kwargs["bias"] = d.real([*d.pick([1], [1], [1, 1, 1], []), columns], sharded=0)
    if d.chance(0.1):
        d.inputs[1] = d.real([columns, shape[-1]], sharded=0)
        d.kwargs["transpose_b"] = True
    if d.chance(0.25):
        d.kwargs["core_grid"] = [d.pick(2, 4, 8), d.pick(1, 4, 7)]
    d.maybe_memory([*shape[:-1], columns], TILE)
    d.maybe_dtype()


@maker("sum", "mean", "max", "min", "std", "var", "prod", "argmax")
def reduction(d):
    rank = len(d.take(d.real(layout=None if d.op != "argmax" else d.pick(TILE, ROWS), sharded=0.4)))
    several = [[-2, -1], d.sample(range(rank), min(rank, 2))] * (d.op not in ("argmax", "prod"))
    dim = d.pick(-1, -1, -2, 0, d.randrange(rank), None, *several)
    d.kwargs = {"dim": dim, "keepdim": d.pick(True, False)}
    d.maybe_memory()


@maker("cumsum", "cumprod", "softmax", "sort")
def along_a_dim(d):
    shape = d.take(d.real(layout=None, sharded=0.4))
    d.kwargs["dim"] = d.pick(-1, -1, d.randrange(len(shape)))
    d.maybe_memory(shape)
    if d.op.startswith("cum"):
        d.maybe_dtype()


@maker()
def topk(d):
    batch = d.shape()[:-1]
    width = d.pick(40, 64, 128, 1024, d.pick(65504, 65536) if math.prod(batch) < 64 else 64)
    d.take(d.real([*batch, width], sharded=0.15))
    d.kwargs = {"k": d.pick(1, 5, 32, 40), "dim": d.pick(-1, -1, -1, -2)}
    d.maybe_memory()


@maker()
def moe(d):
    experts = d.pick(64, 128)
    shapes = [1, 1, d.pick(20, 32, 64), experts], [1, 1, 1, experts], [1, 1, 1, 32]
    d.take(*(d.tensor(shape, TILE, "bfloat16", 0.05) for shape in shapes))
    d.args = [32]
    d.maybe_memory()


@maker("layer_norm", "rms_norm")
def norm(d):
    d.maybe_memory(d.take(d.real(layout=None, sharded=0.4)))


@maker()
def group_norm(d):
    shape = [d.pick(1, 1, 2), 1, d.pick(32, 64, 128, 256), d.pick(64, 128, 256)]
    d.take(d.tensor(shape, None, "bfloat16", 0.5, d.pick("height", "block")))
    corner = d.inputs[0]["memory"].get("grid", [[0, 0, 0, 0]])[-1][2:]
    d.kwargs = {"num_groups": d.pick(2, 4, 8), "inplace": d.pick(False, False, True)}
    d.kwargs["core_grid"] = [last + 1 for last in corner]
    if d.chance(0.3):
        d.kwargs["output_layout"] = d.pick(TILE, ROWS)
    d.maybe_memory(shape)


@maker(*(f"{kind}_norm_{when}_all_gather" for kind in ("layer", "rms") for when in ("pre", "post")))
def distributed_norm(d):
    shape = d.take(d.real(d.shape(d.pick(4, 4, 4, 3, 2)), sharded=0.2))
    if "post" in d.op:
        width = d.pick(1, 2, 8) * (64 if "layer" in d.op else 32)
        d.take(d.tensor([*shape[:-1], width], TILE, "bfloat16", 0))
    d.maybe_memory()
    d.maybe_dtype()


@maker("max_pool2d", "avg_pool2d", "conv2d")
def sliding_window(d):
    batch, height, width = d.pick(1, 2), d.pick(8, 14, 32, 56), d.pick(8, 14, 32)
    channels = d.pick(16, 32, 40, 64, 256)
    d.take(d.tensor([1, 1, batch * height * width, channels], dtype="bfloat16"))
    d.kwargs = {"batch_size": batch, "kernel_size": [d.pick(2, 3)] * 2}
    d.kwargs |= {"stride": [d.pick(1, 2)] * 2, "padding": [d.pick(0, 1)] * 2}
    if d.op == "conv2d":
        d.kwargs |= {"input_height": height, "input_width": width, "in_channels": channels}
        d.kwargs["out_channels"] = d.pick(32, 40, 64, 256)
        if d.chance(0.15):
            d.kwargs |= {"kernel_size": [1, 1], "padding": [0, 0]}
        d.maybe_dtype()
    else:
        d.kwargs |= {"input_h": height, "input_w": width, "channels": channels}
        d.kwargs["ceil_mode"] = d.pick(False, False, True)
        if d.op == "max_pool2d":
            d.kwargs["dilation"] = [1, 1]
        if d.chance(0.2):
            d.kwargs["output_layout"] = TILE
        if d.chance(0.15):
            d.kwargs["applied_shard_scheme"] = d.choice(KINDS)
    d.maybe_memory()


@maker()
def global_avg_pool2d(d):
    side = d.pick(4, 7, 8, 32)
    image = d.pick([side, side], [1, side * side])
    d.take(d.real([d.pick(1, 2), *image, d.pick(24, 32, 64, 100, 256)], None, sharded=0.3))
    d.maybe_memory()
    d.maybe_dtype()


@maker("transformer.scaled_dot_product_attention")
def attention(d):
    batch, groups, tokens, width = d.pick(1, 2), d.pick(1, 2), d.pick(32, 100, 128), d.pick(64, 128)
    for heads in groups * d.pick(1, 4), groups, groups:
        d.take(d.tensor([batch, heads, tokens, width], TILE, d.pick("bfloat16", "bfloat8_b"), 0.05))
    d.maybe_memory(d.inputs[0]["shape"])


@maker(*(f"transformer.{paged}scaled_dot_product_attention_decode" for paged in ("", "paged_")))
def attention_decode(d):
    users, groups, width = d.pick(1, 2, 8), d.pick(1, 1, 2, 8), d.pick(64, 128)
    query = d.tensor([1, users, groups * d.pick(1, 4), width], TILE, "bfloat16", 0)
    sharded = one_user_on_each_core(users, width)
    query["memory"] = d.pick(DRAM, sharded)
    cache = d.tensor([users, groups, 128, width], TILE, d.pick("bfloat16", "bfloat8_b"), 0)
    d.take(query, *[cache | {"memory": DRAM}] * 2)
    if "paged" in d.op:
        table, positions = (d.tensor(shape, ROWS, "int32", 0) for shape in ([users, 1], [users]))
        d.take(table | {"memory": DRAM})
        d.kwargs["cur_pos_tensor"] = positions | {"memory": DRAM}
    else:
        d.kwargs["cur_pos"] = [d.randrange(128) for _ in range(users)]
    if d.chance(0.6):
        d.kwargs["memory_config"] = d.pick(DRAM, L1, sharded)


@maker("experimental.nlp_create_qkv_heads", "transformer.split_query_key_value_and_split_heads")
def split_heads(d):
    groups, width = d.pick(1, 2, 4), d.pick(32, 64, 128)
    heads, fused = groups * d.pick(1, 1, 4), "nlp" in d.op
    shape = [d.pick(1, 1, 2), *[1] * fused, d.pick(32, 32, 64, 100), (heads + 2 * groups) * width]
    d.take(d.real(shape, sharded=0.3))
    d.kwargs = {
        "num_heads": heads,
        "transpose_k_heads" if fused else "transpose_key": d.chance(0.4),
    }
    if heads != groups or d.chance(0.5):
        d.kwargs["num_kv_heads"] = groups
    d.maybe_memory()


@maker("experimental.nlp_create_qkv_heads_decode")
def split_heads_decode(d):
    groups, width, users = d.pick(1, 2, 8), d.pick(64, 128), d.pick(1, 4, 8, 20, 32)
    heads = groups * d.pick(1, 4)
    d.take(d.tensor([1, 1, users, (heads + 2 * groups) * width], TILE, "bfloat16", 0.4, "width"))
    d.kwargs = {"num_heads": heads, "num_kv_heads": groups, "overlap_qk_coregrid": d.chance(0.8)}
    if d.chance(0.8):
        d.kwargs["memory_config"] = d.pick(
            L1 | {"kind": "height"}, one_user_on_each_core(32, width)
        )


@maker("experimental.nlp_concat_heads", "transformer.concatenate_heads")
def join_heads(d):
    shape = [d.pick(1, 1, 2), d.pick(1, 4, 8), d.pick(32, 64, 100), d.pick(32, 64, 128)]
    d.take(d.real(shape, sharded=0.4, kind="height"))
    d.maybe_memory()


@maker("experimental.nlp_concat_heads_decode")
def join_heads_decode(d):
    users, heads, width = d.pick(1, 4, 8, 32), d.pick(4, 8, 32), d.pick(64, 128)
    query = d.tensor([1, users, d.pick(heads, 32), width], TILE, "bfloat16", 0)
    d.take(query | {"memory": one_user_on_each_core(users, width)})
    d.kwargs["num_heads"] = heads


@maker("experimental.rotary_embedding_llama")
def rotary_embedding(d):
    count, heads, width = d.pick(1, 8, 32), d.pick(1, 8, 32), d.pick(64, 128)
    decodes = d.kwargs["is_decode_mode"] = d.chance(0.5)
    shapes = [1, heads, count * 4, width], *[[1, 1, count * 4, width]] * 2, [1, 1, 32, 32]
    if decodes:
        shapes = [1, count, heads, width], *[[1, count, 1, width]] * 2, [1, 1, count * 32, 32]
    for shape in shapes:
        tensor = d.tensor(shape, TILE, "bfloat16", 0)
        d.take(tensor | {"memory": one_user_on_each_core(count, shape[-1])} if decodes else tensor)
    d.maybe_memory()


def operand(d):
    return d.tensor(dtype="int32" if "bitwise" in d.op else None)


@maker(*UNARY)
def unary(d):
    d.maybe_memory(d.take(operand(d)))
    d.args = [0.1] * (d.op == "leaky_relu")


def broadcast_partner(d, first):
    """Often just like the first input. Otherwise it may lack some dims, or have 1 in them."""
    if d.chance(0.35):
        return first
    shape = [d.pick(size, size, size, 1) for size in first["shape"]][d.pick(0, 0, 0, -1, -2) :]
    dtype = first["dtype"] if d.chance(0.8) else None
    return d.tensor(shape, first["layout"] if d.chance(0.85) else None, dtype, sharded=0.3)


@maker(*BINARY)
def binary(d):
    first = operand(d)
    if d.chance(0.15):
        d.inputs, d.args = [first], [d.pick(2, 2.0)]
    else:
        d.take(*d.sample([first, broadcast_partner(d, first)], 2))
    d.maybe_memory(first["shape"])
    if "bitwise" not in d.op:
        d.maybe_dtype()


@maker()
def where(d):
    first = d.real()
    operands = d.sample([first, broadcast_partner(d, first), broadcast_partner(d, first)], 3)
    d.take(operands[0])
    d.args = [d.pick(operand, operand, operand, 1.5) for operand in operands[1:]]
    d.maybe_memory(first["shape"])


@maker(*COLLECTIVES)
def collective(d):
    shape = [d.pick(1, DEVICES), 1, d.pick(20, 32, 256), d.pick(64, 256, 320, 512)]
    d.take(d.real(shape, d.pick(TILE, TILE, ROWS), sharded=0.3))
    d.kwargs["dim"] = d.pick(0, 2, 3, 3)
    if d.chance(0.5):
        d.kwargs["memory_config"] = d.pick(DRAM, L1)


ON_ONE_CHIP = [name for name in MAKERS if name not in COLLECTIVES]


def random_call(name, seed):
    draw = Draw(name, seed)
    MAKERS[name](draw)
    return {"op": draw.op, "inputs": draw.inputs, "args": draw.args, "kwargs": draw.kwargs}


def random_calls(names, count, seed):
    """`count` calls of each, but an eighth as many of most members of the two large families."""
    few = {*UNARY, *BINARY} - {"silu", "add", "multiply", "divide"}
    return [
        random_call(name, f"{seed}/{index}")
        for name in names
        for index in range(-(-count // 8) if name in few else count)
    ]
