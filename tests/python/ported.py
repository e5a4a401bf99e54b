"""Host-side programs that take the module to use, `ttnn` or `tilewright`, and must not tell which.

tests/conformance/test_python.py runs them under the real TT-NN. ported.json records what that gave,
and test_ported.py holds us to the record. A program yields values, and `observe` makes them JSON.
"""

import enum
import hashlib
import itertools
import json
import math
import random
import tempfile
from pathlib import Path

import numpy as np

RECORD = Path(__file__).with_suffix(".json")
PROGRAMS = {}


def program(function):
    PROGRAMS[function.__name__] = function
    return function


def values(dtype=np.float32, shape=(2, 40, 80)):
    """The same on every machine. They use all the bits of a float32, or of a small integer."""
    mixed = np.arange(1, math.prod(shape) + 1, dtype=np.uint64) ** 2 * 2654435761 % 2**24
    if np.dtype(dtype).kind == "f":
        return (mixed / 2**17 - 64).astype(dtype).reshape(shape)
    return (mixed % min(np.iinfo(dtype).max, 30000)).astype(dtype).reshape(shape)


def digest(data):
    return hashlib.sha256(data).hexdigest()[:12]


def stored_bytes(nn, tensor):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.tensorbin")
        nn.dump_tensor(path, tensor, mode=nn.DumpTensorMode.LOCAL)
        content = path.read_bytes()
    return content[8 + int.from_bytes(content[:8], "little") :]


FIELDS = {
    "CoreCoord": "x y",
    "CoreGrid": "x y num_cores",
    "CoreRange": "start end",
    "ShardSpec": "grid shape orientation",
    "NdShardSpec": "grid shard_shape orientation shard_distribution_strategy",
    "MemoryConfig": "memory_layout buffer_type shard_spec nd_shard_spec",
    "Tile": "tile_shape",
    "TensorSpec": "shape dtype layout tile memory_config",
}


def observe(nn, value):
    kind = type(value).__name__
    if kind == "Tensor":
        return [*observe(nn, [value.spec, value.padded_shape]), digest(stored_bytes(nn, value))]
    if kind in FIELDS:
        return [observe(nn, getattr(value, field)) for field in FIELDS[kind].split()]
    if kind == "CoreRangeSet":
        return observe(nn, value.ranges())
    if isinstance(value, enum.Enum):
        return value.name
    if value is None or isinstance(value, str | int | float):
        return value
    return [observe(nn, item) for item in value]


def run(nn, name):
    return [json.dumps(observe(nn, value), separators=",:") for value in PROGRAMS[name](nn)]


def recorded(results):
    """Long results are kept as digests."""
    return [text if len(text) <= 24 else digest(text.encode()) for text in results]


def refusal(call, *arguments, **keywords):
    try:
        return call(*arguments, **keywords)
    except (RuntimeError, ValueError):
        return "refused"


def box(nn, x0, y0, x1, y1):
    return nn.CoreRange(nn.CoreCoord(x0, y0), nn.CoreCoord(x1, y1))


def grid(nn, *boxes):
    return nn.CoreRangeSet([box(nn, *corners) for corners in boxes])


def memory_configs(nn):
    """Each suits the default shape in tiles. The last two are ND, with a 2-D form and without."""
    cores, l1 = grid(nn, (0, 0, 2, 1)), nn.BufferType.L1
    shards = nn.ShardSpec(cores, [32, 96], nn.ShardOrientation.COL_MAJOR)
    return [
        nn.DRAM_MEMORY_CONFIG,
        nn.L1_MEMORY_CONFIG,
        nn.MemoryConfig(nn.TensorMemoryLayout.HEIGHT_SHARDED, l1, shards),
        nn.MemoryConfig(l1, nn.NdShardSpec(nn.Shape([1, 32, 96]), cores)),
        nn.MemoryConfig(l1, nn.NdShardSpec(nn.Shape([2, 32, 32]), cores)),
    ]


def mapper(nn, *config, **options):
    return nn.create_mesh_mapper(nn.MeshShape(2, 4), nn.MeshMapperConfig(*config, **options))


SOURCES = "float16 float32 float64 int8 uint8 int16 uint16 int32 uint32 int64".split()  # noqa: SIM905


@program
def block_floats(nn):
    for source, config in itertools.product([*SOURCES, "uint64"], memory_configs(nn)[1:4]):
        yield nn.from_torch(values(source), nn.bfloat8_b, memory_config=config)
        yield nn.as_tensor(
            values(source), nn.bfloat4_b, layout=nn.TILE_LAYOUT, memory_config=config
        )
    yield nn.from_torch(values(np.float16), nn.bfloat8_b, pad_value=65.3)
    yield nn.from_torch(values(np.float16), nn.bfloat8_b, mesh_mapper=mapper(nn, 0, 2))


@program
def default_dtypes(nn):
    for source in SOURCES:
        if source != "float64":
            yield nn.from_torch(values(source))
    yield nn.from_torch(values() > 0)


@program
def options_of_from_torch(nn):
    half = values(np.float16)
    for option in {"cq_id": 0}, {"preserve_nan_values": True}, {"enable_bfloat_opt": True}:
        yield nn.from_torch(half, nn.bfloat8_b, **option)
    for source in half, values(), values(np.float64), values(np.int64), half[0]:
        yield nn.from_torch(source, nn.bfloat8_b, col_tilize=True)
    sharded = memory_configs(nn)[4]
    yield nn.from_torch(values(), nn.bfloat4_b, memory_config=sharded, col_tilize=True)
    yield nn.from_torch(half, nn.bfloat8_b, mesh_mapper=mapper(nn, 0, 2), col_tilize=True)
    yield refusal(nn.from_torch, half, nn.bfloat16, col_tilize=True)
    yield refusal(nn.from_torch, half[0, 0], nn.bfloat8_b, col_tilize=True)
    yield refusal(nn.from_torch, half, nn.bfloat8_b, layout=nn.ROW_MAJOR_LAYOUT, col_tilize=True)


def random_specs(nn, count):
    rng = random.Random(17)

    def pick(choices):
        return choices[int(rng.random() * len(choices))]  # Only random() is promised to repeat.

    for _ in range(count):
        shape = [pick([1, 1, 2, 3, 4]) for _ in range(pick(range(3)))]
        shape += [pick([1, 20, 32, 50, 64, 100]) for _ in range(2 if shape else pick([1, 2, 2]))]
        dtype = pick([nn.bfloat16, nn.float32, nn.uint8])
        spec = nn.TensorSpec(
            shape, dtype, pick([nn.TILE_LAYOUT, nn.ROW_MAJOR_LAYOUT]), nn.BufferType.L1
        )
        cores = box(nn, 1, 0, pick(range(1, 5)), pick(range(4)))
        yield (
            pick,
            spec,
            cores,
            pick([nn.ShardOrientation.ROW_MAJOR, nn.ShardOrientation.COL_MAJOR]),
        )


@program
def shards_that_fit_a_grid(nn):
    rows = nn.TensorSpec([2, 50, 100], nn.bfloat16, nn.ROW_MAJOR_LAYOUT)
    yield rows.block_sharded(box(nn, 0, 0, 2, 1)).memory_config.shard_spec.shape
    for _, spec, cores, order in random_specs(nn, 40):
        if len(spec.shape) > 1:
            yield spec.block_sharded(cores, order).memory_config
            for method in spec.height_sharded, spec.width_sharded:
                config = method(nn.CoreRangeSet([cores]), order).memory_config
                yield config.shard_spec, config.nd_shard_spec


@program
def both_forms_of_a_sharding(nn):
    for config in memory_configs(nn):
        yield config, nn.from_torch(values(), layout=nn.TILE_LAYOUT, memory_config=config)
    row = nn.create_sharded_memory_config((1, 64), nn.CoreGrid(x=2, y=1), nn.ShardStrategy.WIDTH)
    yield nn.from_torch(values(shape=[64]), memory_config=row)
    strategies = list(nn.ShardDistributionStrategy)
    for pick, spec, cores, order in random_specs(nn, 250):
        shard = [pick([size, size, 1, -(-size // 2)]) for size in spec.shape]
        shard = shard[pick([0, 0, max(len(shard) - 2, 0)]) :]
        strategy = pick(strategies if len(shard) == 2 else strategies[:1])
        ranges = nn.CoreRangeSet([cores, box(nn, 7, 7, 7, 7)][: pick([1, 1, 1, 2])])
        if strategy.name != "ROUND_ROBIN_1D":  # These have rules that TT-NN checks only later.
            ranges = grid(nn, (0, 0, 99, 99) if strategy.name == "GRID_2D" else (0, 0, 0, 0))
            spec = nn.TensorSpec(list(spec.shape)[-2:], spec.dtype, spec.layout)
        if len(shard) > 1 or spec.layout == nn.ROW_MAJOR_LAYOUT:
            alignment = pick(list(nn.ShardShapeAlignment)[1:])
            yield spec.sharded(nn.Shape(shard), ranges, alignment, order, strategy)


@program
def shards_across_dims(nn):
    cores = grid(nn, (0, 0, 3, 1))
    for layout in nn.TILE_LAYOUT, nn.ROW_MAJOR_LAYOUT:
        spec = nn.TensorSpec([4, 40, 80], nn.bfloat16, layout)
        for dims in [0], [1], [-1], [0, 2]:
            yield (
                spec.sharded_across_dims(dims, cores),
                spec.sharded_across_dims_except(dims, cores),
            )
        nd = nn.NdShardSpec(nn.Shape([1, 20, 20]), cores)
        yield spec.sharded(nd), refusal(spec.sharded, nd, nn.ShardShapeAlignment.NONE)


@program
def cores(nn):
    scattered = grid(nn, (3, 0, 4, 1), (0, 0, 2, 0), (0, 1, 2, 2))
    asked = [nn.CoreCoord(4, 1), nn.CoreCoord(4, 2), box(nn, 1, 0, 3, 1), box(nn, 2, 1, 3, 2)]
    asked += [scattered, grid(nn), grid(nn, (0, 0, 0, 0), (4, 0, 4, 0))]
    for holder in scattered, box(nn, 0, 0, 4, 1), box(nn, 0, 0, 9, 9):
        yield [int(holder.contains(cores)) for cores in asked]
    yield scattered.bounding_box(), scattered.num_cores(), scattered.size(), scattered.empty()
    for limit, row_wise in itertools.product([None, 0, 6, 99], [False, True]):
        yield nn.corerange_to_cores(scattered, limit, row_wise)
    yield nn.num_cores_to_corerangeset(11, nn.CoreCoord(5, 4), True), nn.CoreGrid(x=3, y=2)


@program
def json_texts(nn):
    configs = [*memory_configs(nn)[:3], nn.L1_BLOCK_SHARDED_MEMORY_CONFIG]
    configs += [nn.L1_HEIGHT_SHARDED_MEMORY_CONFIG, nn.L1_WIDTH_SHARDED_MEMORY_CONFIG]
    tensor = nn.from_torch(values(), layout=nn.TILE_LAYOUT, memory_config=configs[2])
    parts = [nn.CoreCoord(1, 2), box(nn, 0, 1, 2, 3), grid(nn, (4, 4, 5, 4), (0, 0, 1, 1))]
    for value in *configs, *parts, configs[2].shard_spec, tensor.memory_config():
        yield value.to_json(), type(value).from_json(value.to_json())


@program
def sizes(nn):
    plain = nn.bfloat16, nn.float32, nn.uint8, nn.uint16, nn.uint32, nn.int8, nn.int32
    for dtype in *plain, nn.bfloat8_b, nn.bfloat4_b:
        yield nn.tile_size(dtype), refusal(nn.element_size, dtype)
        yield nn.Tile([16, 32]).get_tile_size(dtype)
    yield nn.from_torch(values()).element_size(), nn.TILE_SIZE


@program
def zeros_and_ones(nn):
    for make in nn.zeros, nn.ones:
        yield make([3, 6]), make(nn.Shape([3, 6]), nn.int32)
        for dtype in nn.bfloat16, nn.uint8, nn.bfloat8_b:
            yield make([3, 6], dtype, nn.TILE_LAYOUT)
        yield make([32, 64], nn.bfloat8_b)


@program
def four_dims(nn):
    for shape in [], [5], [5, 6], [2, 5, 6], [1, 2, 5, 6], [1, 1, 2, 5, 6]:
        for layout in nn.TILE_LAYOUT, nn.ROW_MAJOR_LAYOUT:
            tensor = nn.from_torch(values(shape=shape), layout=layout)
            yield refusal(nn.unsqueeze_to_4D, tensor)
    for config in memory_configs(nn)[:3]:
        tensor = nn.from_torch(values(), layout=nn.TILE_LAYOUT, memory_config=config)
        yield nn.unsqueeze_to_4D(tensor)
    yield nn.get_device_tensors(
        nn.unsqueeze_to_4D(nn.from_torch(values(), mesh_mapper=mapper(nn, 0, 2)))
    )


@program
def dtypes_on_the_host(nn):
    positive = np.abs(values())
    for config, dtype in itertools.product(
        memory_configs(nn)[1:4], ["bfloat16", "bfloat4_b", "uint8"]
    ):
        tensor = nn.from_torch(positive, layout=nn.TILE_LAYOUT, pad_value=3, memory_config=config)
        yield nn.to_dtype(tensor, getattr(nn, dtype))
    yield nn.to_dtype(nn.from_torch(values(), nn.bfloat8_b, pad_value=3), nn.float32)
    yield nn.to_dtype(nn.from_torch(values(), nn.bfloat8_b, tile=nn.Tile([16, 32])), nn.bfloat4_b)
    yield nn.to_dtype(nn.from_torch(values()), nn.int32)
    yield nn.to_dtype(nn.from_torch(values(np.int32)), nn.bfloat16)
    yield nn.to_dtype(nn.from_torch(values(shape=[2, 32, 64])), nn.bfloat8_b)
    yield nn.to_dtype(nn.from_torch(values(), mesh_mapper=mapper(nn, 0, 2)), nn.bfloat16)


@program
def meshes(nn):
    square, corner = nn.MeshShape(2, 2), nn.MeshCoordinate(0, 1)
    placements = [nn.PlacementReplicate(), nn.PlacementShard(-1)]
    for config in (
        (0, 1),
        (1,),
        (None, 2),
        (0, 1, square),
        (None, None, square, corner),
        [placements],
    ):
        yield nn.get_device_tensors(nn.from_torch(values(), mesh_mapper=mapper(nn, *config)))
    yield nn.from_torch(values(), mesh_mapper=mapper(nn, 1, col_dim=2, mesh_shape_override=square))
    pieces = [nn.from_torch(part, nn.bfloat8_b) for part in values(shape=[4, 40, 80])]
    joined = nn.from_host_shards(pieces, square)
    yield joined, nn.get_device_tensors(joined)
    yield refusal(nn.from_host_shards, pieces[:3], square)
    yield refusal(nn.from_host_shards, [*pieces[:3], nn.from_torch(values())], square)
