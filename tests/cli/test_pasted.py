"""What people paste from logs, profiles and Python. The texts are as TT-NN 0.81.1 prints them,
unless a name says 0.59; tests/conformance/test_pasted_text.py asks TT-NN for fresh ones."""

import json

import numpy as np
import pytest

SHARDS = (
    'ShardSpec{grid=[{"start":{"x":0,"y":0},"end":{"x":3,"y":0}, {"start":{"x":1,"y":2},"end":'
    '{"x":2,"y":2}], shape=[64, 96], orientation=ShardOrientation::COL_MAJOR}'
)
SHARDS_0_59 = (
    "ShardSpec(grid={[(x=0,y=0) - (x=3,y=0)], [(x=1,y=2) - (x=2,y=2)]},shape={64, 96},orientation="
    "ShardOrientation::COL_MAJOR,mode=ShardMode::PHYSICAL,physical_shard_shape=std::nullopt)"
)
SHARDS_JSON = (
    '{"grid":[{"end":{"x":3,"y":0},"start":{"x":0,"y":0}},{"end":{"x":2,"y":2},"start":'
    '{"x":1,"y":2}}],"orientation":1,"shape":[64,96]}'
)
CONFIG_JSON = (
    '{"buffer_type":1,"created_with_nd_shard_spec":false,"memory_layout":2,'
    f'"per_core_allocation":false,"shard_spec":{SHARDS_JSON}}}'
)
ND_SHARDS = (
    '{"shard_shape":[1, 1, 64, 96],"grid":[{"start":{"x":0,"y":0},"end":{"x":3,"y":0}}, {"start":'
    '{"x":1,"y":2},"end":{"x":2,"y":2}}],"orientation":"ShardOrientation::COL_MAJOR",'
    '"shard_distribution_strategy":"ShardDistributionStrategy::ROUND_ROBIN_1D"}'
)
ND_JSON = (
    '{"buffer_type":1,"created_with_nd_shard_spec":true,"memory_layout":5,"nd_shard_spec":{"grid":'
    '[{"end":{"x":3,"y":0},"start":{"x":0,"y":0}}],"orientation":0,"shard_distribution_strategy":0,'
    '"shard_shape":"ttsl::json::to_json_t: Unsupported type span<const unsigned int>"}}'
)
CODE_OF_A_CONFIG = (
    "ttnn.MemoryConfig(memory_layout=ttnn.TensorMemoryLayout.HEIGHT_SHARDED, shard_spec="
    "ttnn.ShardSpec(grid=ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord"
    "(2, 1))]), shard_shape=[64, 96], shard_orientation=ttnn.ShardOrientation.COL_MAJOR))"
)
CODE_OF_A_SPEC = (
    "ttnn.TensorSpec(shape=[384, 96], dtype=ttnn.bfloat16, layout=ttnn.ROW_MAJOR_LAYOUT, "
    "memory_layout=ttnn.TensorMemoryLayout.INTERLEAVED)"
)
MEMORY = {
    "layout": "height",
    "buffer": "l1",
    "shard_shape": [64, 96],
    "mode": "physical",
    "physical_shard_shape": None,
    "grid": [[0, 0, 3, 0], [1, 2, 2, 2]],
    "orientation": "col_major",
}
ND_MEMORY = MEMORY | {"layout": "nd", "shard_shape": [1, 1, 64, 96], "strategy": "round_robin_1d"}


def config(layout="HEIGHT_SHARDED", shards=SHARDS, nd="std::nullopt", created_as_nd=0):
    return (
        f"MemoryConfig(memory_layout=TensorMemoryLayout::{layout},buffer_type=BufferType::L1,"
        f"shard_spec={shards},nd_shard_spec={nd},created_with_nd_shard_spec={created_as_nd})"
    )


@pytest.fixture
def explain(tilewright):
    def run(text, shape="1x1x384x96"):
        report = tilewright.json("explain", "-", "--shape", shape, input=text)
        return report["spec"]["memory"], report["notes"]

    return run


WAYS_TO_PASTE = {
    "plain": lambda text: text,
    "in a log": lambda text: f"# 12:00 | {{op}} (3) | got {text}, twice: {text} (done)\r\n",
    "in the profiler's CSV": lambda text: (
        "Reshard,\"{'config': '" + text.replace(",", ";").replace('"', '""') + "'; 'n': '2'}\",7"
    ),
    "in a JSON string": lambda text: json.dumps({"message": text.replace(",", ",\n\t")}),
    "in colour": lambda text: text.replace("3", "\x1b[1;36m3\x1b[0m").replace(",", ",\xa0"),
}


@pytest.mark.parametrize("way", WAYS_TO_PASTE)
def test_each_form_in_each_setting(explain, way):
    paste = WAYS_TO_PASTE[way]
    for text in config(), config(shards=SHARDS_0_59), CONFIG_JSON:
        assert explain(paste(text)) == (MEMORY, [])
    for text in SHARDS, SHARDS_0_59, SHARDS_JSON:
        memory, [note] = explain(paste(text))
        assert memory == MEMORY
        assert note.endswith("this is height sharding in L1")
    note = "an NdShardSpec does not name its buffer; this is for L1"
    assert explain(paste(ND_SHARDS)) == (ND_MEMORY, [note])


def test_json_that_python_has_read_and_printed(explain):
    loaded = json.loads(CONFIG_JSON)
    for text in str(loaded), json.dumps(loaded, indent=2), json.dumps({"memory_config": loaded}):
        assert explain(text) == (MEMORY, [])
    for first in loaded:
        assert explain(json.dumps({first: None} | loaded)) == (MEMORY, [])
    assert explain(json.dumps({"buffer_type": "L1", "config": config()}))[0] == MEMORY
    assert explain('{"buffer_type":0,"memory_layout":0,"shard_spec":null}') == (None, [])


@pytest.mark.parametrize(
    ("shape", "layout"), [("128x96", "height"), ("64x384", "width"), ("128x192", "block")]
)
def test_the_shape_decides_how_a_shard_spec_cuts(explain, shape, layout):
    text = "ShardSpec(grid={[(x=0,y=0) - (x=1,y=1)]},shape={64, 96},orientation=ROW_MAJOR)"
    memory, [note] = explain(text, shape)
    assert memory["layout"] == layout
    assert f"this is {layout} sharding" in note


def test_it_says_which_of_several_it_took(tilewright, explain, tmp_path):
    other = config("INTERLEAVED", "std::nullopt")
    note = "the text holds more than one layout; this is the one at line 2, column 7"
    text = f"warning\nchose {config()}, not {other}"
    assert explain(text) == (MEMORY, [note])
    assert explain(f"{SHARDS_JSON}\nis in {other}")[1] == [note]
    assert explain(f"warning\nchose {config()}, not {other[:40]}") == (MEMORY, [note])
    assert note in tilewright("explain", text, "--shape", "384x96").stdout
    np.save(tmp_path / "x.npy", np.zeros((384, 96), np.float32))
    packed = tilewright("pack", tmp_path / "x.npy", "--spec", text, "-o", tmp_path / "x.tensorbin")
    assert f"warning: {note}" in packed.stderr


def test_a_tensors_nd_config_is_held_to_its_2d_form_too(tilewright, explain):
    of_a_tensor = config(nd=ND_SHARDS, created_as_nd=1)
    fresh = config("ND_SHARDED", "std::nullopt", ND_SHARDS, 1)
    assert explain(of_a_tensor) == (ND_MEMORY, [])
    for shape, rule in ("1x1x128x192", "must span the whole padded width"), ("1x1x448x96", "7 "):
        assert explain(fresh, shape) == (ND_MEMORY, [])
        message = tilewright.refuses("explain", of_a_tensor, "--shape", shape)
        assert "also checks this ND config's 2-D shard_spec" in message
        assert rule in message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ND_JSON, "to_json() wrote an error in place of the shard_shape"),
        (CONFIG_JSON.replace('layout":2', 'layout":1'), 'ND_SHARDED (5), not "1"'),
        (CONFIG_JSON[:-1], "cut off"),
        (SHARDS[:-1], "cut off"),
        (f"({config()[:90]} ... {config()})", "runs into another"),
        (SHARDS_JSON.replace('"start"', '"end"'), "each with a start and an end"),
        (SHARDS_JSON.replace('"x":3', '"x":-3'), "each with a start and an end"),
        (SHARDS.replace("64, 96", "64, 9e6"), "whole numbers"),
        (SHARDS.replace("64, 96", "32, 96"), "no memory layout suits this ShardSpec"),
        ("ttnn.ShardSpec(grid=cores, shape=[64, 96])", "not the code that makes it"),
        (CODE_OF_A_CONFIG, "has no orientation"),
        (CODE_OF_A_SPEC, "has no logical_shape"),
        ('{"grid": [[0, 0, 7, 7]], "shape": [384, 96]}', 'unknown key "grid"'),
        (f"{config('WIDTH_SHARDED')} or {config()}", "other configs too"),
    ],
)
def test_what_cannot_be_read_is_refused(tilewright, text, message):
    assert message in tilewright.refuses("explain", text, "--shape", "384x96")


LAYOUT = (
    "#ttnn.ttnn_layout<(d0, d1) -> (d0, d1), <2x1>, memref<1x3x!ttcore.tile<32x32, bf16>, #l1>, "
    "<height_sharded>>"
)
TYPE = f"tensor<64x96xbf16, {LAYOUT}>"


@pytest.mark.parametrize(
    "text",
    [
        f"\toperand {TYPE}",
        f"{TYPE} is not valid, and {TYPE} is no better",
        f"[info] see https://example.org: '{TYPE}', at 3",
        f'error: "result {TYPE}" of tensor<3xf32>',
        f"#1 \x1b[31m{TYPE}\x1b[0m",
        f"// {TYPE.replace('64', '32')}\n%0 = ttnn.empty() : {TYPE} loc(#loc3)",
        f"#a = {LAYOUT.replace('2x1', '1x1')}\npass 2\n"
        f"#a = {LAYOUT}\nof tensor<64x96xbf16, #a>\n#a = 1",
        f"got tensor<64x96xbf16, #a>, where\n#a = {LAYOUT}",
        f"layout: {LAYOUT} (chosen)",
    ],
)
def test_an_mlir_type_among_other_words(explain, text):
    memory, notes = explain(text, "64x96")
    assert (memory["layout"], memory["shard_shape"], notes) == ("height", [32, 96], [])
    assert memory["grid"] == [[0, 0, 1, 0]]


def test_it_says_which_mlir_type_it_took(tilewright):
    text = f"op ({TYPE}) -> {TYPE.replace('64', '50')}"
    report = tilewright.json("explain", text)
    assert report["spec"]["shape"] == [64, 96]
    assert report["notes"][0].endswith("line 1, column 5")
    assert "more than one layout" in tilewright("explain", text, "--mlir").stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"operand {TYPE.replace('memref', 'memory')} or {TYPE}", "1:75: expected a memref"),
        (f"operand {TYPE[:-2]}", "found the end of the text"),
        (f"operand {TYPE.replace('#l1>', '#l1>>>')}", "expected the end of the text"),
        ("operand tensor<64x96xbf16, #a>", "the alias #a is not defined"),
        (f"#a = {LAYOUT}\ntensor<64x96xbf16>", "expected a tensor type with a #ttnn.ttnn_layout"),
    ],
)
def test_a_broken_mlir_type_in_a_log_is_not_passed_over(tilewright, text, message):
    assert message in tilewright.refuses("explain", text, "--shape", "64x96")
