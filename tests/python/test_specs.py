"""Specs and their parts as values."""

import copy
import json
import pickle
from xml.etree import ElementTree

import pytest

import tilewright as tw

GRID = tw.CoreRangeSet({tw.CoreRange(tw.CoreCoord(0, 0), tw.CoreCoord(3, 1))})
SHARDS = tw.ShardSpec(GRID, [32, 64], tw.ShardOrientation.ROW_MAJOR)
HEIGHT, L1 = tw.TensorMemoryLayout.HEIGHT_SHARDED, tw.BufferType.L1


def assert_survives_every_round_trip(spec):
    for twin in (
        pickle.loads(pickle.dumps(spec)),
        copy.deepcopy(spec),
        tw.TensorSpec.from_json(spec.to_json()),
        eval(repr(spec), vars(tw)),
    ):
        assert twin == spec
        assert hash(twin) == hash(spec)
        assert (twin.nbytes, twin.padded_shape) == (spec.nbytes, spec.padded_shape)


def test_golden_specs(golden):
    accepted = 0
    for line in (golden / "specs.jsonl").read_text().splitlines():
        case = json.loads(line)
        skipped = case.pop("only_0_59", [])
        expect = {key: value for key, value in case.pop("expect").items() if key not in skipped}
        text = json.dumps({key: case[key] for key in case.keys() - {"id", "from"}})
        if "error" in skipped:
            continue
        if expect.get("error"):
            with pytest.raises(tw.Error):
                tw.TensorSpec.from_json(text)
            continue
        spec = tw.TensorSpec.from_json(text)
        for key in expect.keys() & {
            "padded_shape",
            "alignment",
            "physical_shape",
            "page_shape",
            "page_bytes",
        }:
            assert getattr(spec, key) == expect[key], (case["id"], key)
        assert_survives_every_round_trip(spec)
        accepted += 1
    assert accepted > 100


def test_a_spec_with_a_mesh():
    spec = tw.TensorSpec([64, 256], mesh_mapper=tw.ShardTensor2dMesh((2, 4), (2, 4), (None, -1)))
    assert (spec.shape, spec.whole_shape, spec.nbytes) == ([64, 64], [64, 256], 64 * 256 * 2)
    assert_survives_every_round_trip(spec)


def test_each_of_ttnns_constructors():
    head = [256, 64], tw.bfloat16, tw.TILE_LAYOUT
    config = tw.MemoryConfig(HEIGHT, L1, SHARDS)
    same = {
        tw.TensorSpec(*head, HEIGHT, SHARDS, L1),
        tw.TensorSpec(*head, memory_layout=HEIGHT, shard_spec=SHARDS, buffer_type=L1),
        tw.TensorSpec(*head, memory_config=config),
        tw.TensorSpec(*head, L1).height_sharded(GRID),
        tw.TensorSpec([256, 64], "ttnn.bfloat16", "tile", config, tw.Tile([32, 32])),
    }
    assert [spec.memory_config for spec in same] == [config]
    nd = tw.NdShardSpec([32, 32], GRID)
    assert tw.TensorSpec(*head, nd, L1).memory_config == tw.MemoryConfig(L1, nd)
    assert tw.TensorSpec(*head) not in same


def test_logical_shards():
    shards = tw.ShardSpec(GRID, [48, 10], shard_mode=tw.ShardMode.LOGICAL)
    spec = tw.TensorSpec([96, 10], tw.bfloat16, tw.TILE_LAYOUT, HEIGHT, shards)
    assert spec.physical_shape == [128, 32]
    assert spec.memory_config.shard_spec.mode is tw.ShardMode.LOGICAL
    by_position = tw.ShardSpec(GRID, [48, 10], [64, 64], tw.ShardOrientation.ROW_MAJOR)
    assert by_position == tw.ShardSpec(GRID, [48, 10], physical_shard_shape=[64, 64])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: tw.TensorSpec([32], tw.bfloat8_b, tw.ROW_MAJOR_LAYOUT), "needs the tile layout"),
        (lambda: tw.TensorSpec([-1]), "not -1"),
        (lambda: tw.TensorSpec([2**70]), "expected an integer"),
        (lambda: tw.TensorSpec([32], "float16"), "no DataType"),
        (lambda: tw.TensorSpec([32], "bfloat7"), "unknown dtype"),
        (lambda: tw.TensorSpec([32], layout="diagonal"), "TILE, ROW_MAJOR"),
        (lambda: tw.TensorSpec([512, 64], tw.bfloat16, tw.TILE_LAYOUT, HEIGHT, SHARDS), "16"),
        (lambda: tw.TensorSpec([7], mesh_mapper=tw.ShardTensorToMesh((1, 4), 0)), "equal pieces"),
        (
            lambda: tw.TensorSpec([8], mesh_mapper=tw.ShardTensorToMesh((2**20, 2**20), 0)),
            "devices",
        ),
        (lambda: tw.TensorSpec.from_json("{"), "."),
        (lambda: tw.Tile([3, 32]), "3"),
        (lambda: tw.CoreRange((2, 0), (1, 0)), "lower to a higher"),
        (lambda: tw.MemoryConfig(shard_spec=SHARDS), "needs height, width or block"),
    ],
)
def test_refusals_are_ordinary_exceptions(make, message):
    with pytest.raises(tw.Error, match=message) as caught:
        make()
    assert isinstance(caught.value, ValueError)
    assert isinstance(caught.value, RuntimeError)
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_a_spec_draws_itself():
    spec = tw.TensorSpec([200, 64], buffer_type=L1).height_sharded(GRID)
    assert ElementTree.fromstring(spec._repr_svg_()).tag.endswith("svg")
    assert spec.to_svg(at=(5, 5)) != spec.to_svg()


def test_json_that_cannot_be_read():
    with pytest.raises(tw.UnsupportedError, match="unknown allocation flag"):
        tw.MemoryConfig.from_json('{"memory_layout": 0, "buffer_type": 0, "new_allocation": true}')
    with pytest.raises(tw.Error, match="not the JSON of a CoreRangeSet"):
        tw.CoreRangeSet.from_json("[" * 100_000)


def test_no_cores_have_no_bounding_box():
    with pytest.raises(tw.Error, match="empty"):
        tw.CoreRangeSet([]).bounding_box()


def test_a_mapper_config_of_two_nones_takes_a_shape_and_an_offset():
    config = tw.MeshMapperConfig(None, None, (1, 2), (1, 0))
    assert (config.mesh_shape_override, config.mesh_offset_override) == ((1, 2), (1, 0))
