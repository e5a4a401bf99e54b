"""Programs written for ttnn give what the real TT-NN gave, when they import tilewright instead."""

import dataclasses
import json
import pickle

import ml_dtypes
import numpy as np
import pytest

import tilewright as tw

from . import ported


@pytest.mark.parametrize("name", ported.PROGRAMS)
def test_as_recorded_from_ttnn(name):
    assert ported.recorded(ported.run(tw, name)) == json.loads(ported.RECORD.read_text())[name]


@pytest.mark.parametrize("source", [np.float16, np.float32])
def test_via_bfloat16_is_obeyed_either_way(source):
    values = ported.values(source)
    spec = tw.TensorSpec(values.shape, tw.bfloat8_b)
    once = tw.pack(values.astype(np.float32), spec).tobytes()
    twice = tw.pack(values.astype(ml_dtypes.bfloat16), spec).tobytes()
    assert tw.pack(values, spec).tobytes() == once != twice
    for make in tw.from_torch, tw.as_tensor, tw.Tensor:
        for via, expected in (False, once), (True, twice):
            made = make(values, tw.bfloat8_b, layout=tw.TILE_LAYOUT, via_bfloat16=via)
            assert made.data.tobytes() == expected


def test_a_config_with_both_forms_is_still_the_one_that_was_given():
    for given in ported.memory_configs(tw):
        spec = tw.TensorSpec([2, 40, 80], memory_config=given)
        config = spec.memory_config
        assert (config, hash(config), repr(config)) == (given, hash(given), repr(given))
        assert spec.with_memory_config(pickle.loads(pickle.dumps(config))) == spec
        assert tw.MemoryConfig.from_json(config.to_json()) == given
        assert dataclasses.replace(config, buffer_type="dram").buffer_type is tw.BufferType.DRAM


def test_four_dims_keep_their_split():
    values = ported.values()
    tensor = tw.from_torch(values, mesh_mapper=ported.mapper(tw, 0, -1))
    np.testing.assert_array_equal(tw.to_numpy(tw.unsqueeze_to_4D(tensor)), values[None])


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"memory_layout": 0}',
        '{"memory_layout": 1, "buffer_type": 0}',
        '{"memory_layout": 0, "buffer_type": 9}',
        '{"memory_layout": 0, "buffer_type": 1, "per_core_allocation": true}',
        '{"memory_layout": 2, "buffer_type": 1, "shard_spec": {"grid": [3]}}',
    ],
)
def test_json_that_is_no_memory_config(text):
    with pytest.raises(tw.Error, match="JSON of a MemoryConfig"):
        tw.MemoryConfig.from_json(text)
