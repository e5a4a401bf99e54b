"""What recipes share (include, shared and like), their variants and advice, and their schema."""

import json
import re
from pathlib import Path

import jsonschema
import numpy as np
import pytest
from caches import MANIFEST, contents, file_name, packed, write_recipe

ROOT = Path(__file__).parents[2]
A = np.arange(24, dtype=np.int32).reshape(4, 6)
ROWS = {"dtype": "int32", "layout": "row_major"}


@pytest.fixture
def source(write_checkpoint, tmp_path):
    return write_checkpoint(tmp_path / "m", {"a": A, "b.7": -A}, {"sizes": [{"n": 3}, {"n": 5}]})


@pytest.fixture
def run(tilewright, source, tmp_path):
    def convert(recipe, *flags, status=0):
        where = [] if "--cache-root" in flags else ["-o", tmp_path / "out"]
        return tilewright("convert", source, *where, "--recipe", recipe, *flags, status=status)

    return convert


def values_of(tmp_path, stem):
    return packed(tmp_path / "out" / file_name(stem, **ROWS))


def test_pieces_give_keys_values_and_steps(run, tmp_path):
    shared = {
        "flip": {"steps": [{"transpose": [0, 1]}]},
        "cut": {
            "like": "flip",
            "tensor": "a",
            "name": "cut{begin}",
            "values": {"begin": 0, "end": "begin + 2"},
            "steps": [{"like": "flip"}, {"slice": {"dim": 0, "begin": "begin", "end": "end"}}],
        },
        "other": {"tensor": "b.7"},
    }
    part = {"tensor": "b.7", "steps": [{"like": "flip"}]}
    rules = [
        {"like": "cut", "values": {"begin": 3}},
        {"like": ["other", "cut"]},
        {
            "like": "cut",
            "name": "joined",
            "steps": [{"like": "cut"}, {"concat": {"dim": 0, "with": [part]}}],
        },
    ]
    run(write_recipe(tmp_path, *rules, shared=dict(sorted(shared.items()))))
    assert values_of(tmp_path, "cut3") == A.T[3:5].tobytes()
    assert values_of(tmp_path, "cut0") == (-A).T[:2].tobytes()
    assert values_of(tmp_path, "joined") == np.concatenate([A.T[:2], -A.T]).tobytes()


def test_an_include_is_stored_written_out(tilewright, run, source, tmp_path):
    (tmp_path / "parts").mkdir()
    base = write_recipe(
        tmp_path / "parts",
        {"match": "*", "like": "cut"},
        values={"rows": 1, "end": "2 * rows"},
        shared={"cut": {"steps": [{"slice": {"dim": 0, "end": "end"}}]}},
    )
    own = {"include": "parts/recipe.json", "values": {"end": "rows + 2"}}
    recipe = write_recipe(tmp_path, {"match": "b.*"}, **own, **{"$schema": "recipe.schema.json"})
    run(recipe)
    assert values_of(tmp_path, "a") == A[:3].tobytes()
    assert values_of(tmp_path, "b.7") == (-A).tobytes()
    base.unlink()
    recipe.unlink()
    tilewright("verify", tmp_path / "out", "--against", source)
    assert not re.search('"(include|shared|like)"', (tmp_path / "out" / MANIFEST).read_text())


DOUBLING = {"p0": {"steps": [{"transpose": [0, 1]}]}}
DOUBLING |= {f"p{i + 1}": {"steps": [{"like": f"p{i}"}] * 2} for i in range(40)}
NESTING = {"p0": {"steps": []}}
NESTING |= {
    f"p{i + 1}": {
        "steps": [{"concat": {"dim": 0, "with": [{"tensor": "a", "steps": [{"like": f"p{i}"}]}]}}]
    }
    for i in range(20)
}


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ({"rules": [{"match": "a", "like": "x"}]}, 'rule 1 (a): like: "shared" has no piece "x"'),
        ({"shared": {"x": {"like": "x"}}}, "is x like itself?"),
        ({"shared": {"x": {"dtyp": "int32"}}}, "dtyp"),
        ({"shared": {"x": 3}}, "shared.x: "),
        ({"shared": {"x": {}, "y": {"steps": [{"like": "x"}]}}}, '"x" has no list of steps'),
        ({"shared": {"x": {"steps": [{"like": "x", "when": 1}]}}}, "when"),
        ({"shared": DOUBLING}, "passes the limit"),
        ({"shared": NESTING}, "passes the limit"),
        ({"include": "recipe.json"}, "does one include itself?"),
        ({"include": "absent.json"}, "include absent.json: "),
        ({"include": "m/config.json"}, "tilewright_recipe"),
        ({"include": ["a"]}, "include"),
        ({"variants": {"x": ["a"]}}, "no value named x"),
        ({"variants": {"x": []}, "values": {"x": 1}}, "1 to 4 texts"),
        ({"advise": [{"when": 1}]}, 'either "note" or "warning"'),
        ({"advise": [{"note": "{absent}"}]}, "no value named absent"),
        ({"environment": {"A; B": "x"}}, "not a name"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(run, tmp_path, more, message):
    assert message in run(write_recipe(tmp_path, {"match": "a"}, **more), status=1).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("folder", "message"),
    [(None, 'no "folder"'), ("../up", "folder: "), ("/top", "folder: "), ("{x}", "must share one")],
)
def test_a_folder_stays_below_the_root(run, tmp_path, folder, message):
    more = {"folder": folder, "values": {"x": 1}, "variants": {"x": ["1", "2"]}}
    recipe = write_recipe(tmp_path, {"match": "a"}, **more)
    assert message in run(recipe, "--cache-root", tmp_path / "root", status=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "recipe.json"]


def test_variants_share_a_file_only_if_it_is_the_same(run, tmp_path):
    more = {"values": {"rows": 1}, "variants": {"rows": ["2", "3"]}}
    cut = {"match": "a", "steps": [{"slice": {"dim": 0, "end": "rows"}}]}
    recipe = write_recipe(tmp_path, cut, **more)
    assert "rows=2 and rows=3 would write" in run(recipe, "--mesh-device=N150", status=1).stderr
    recipe = write_recipe(tmp_path, cut | {"name": "a{rows}"}, {"match": "b.7"}, **more)
    run(recipe, "--mesh-device=N150")
    assert set(contents(tmp_path / "out")) == {file_name(n, **ROWS) for n in ("a2", "a3", "b.7")}
    assert values_of(tmp_path, "a3") == A[:3].tobytes()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("config.sizes[2 - 1].n", 5),
        ("default(config.sizes[2].n, 9) + default(config.sizes[-1].n, 90)", 99),
        ("has('b.', 3 + 4) + 2 * has('b.', 8)", 1),
        ("one_of('ab', 'a', 'ab') + 2 * one_of('ab', 'a', 'abc')", 1),
        ("power_of_two(33) + power_of_two(4) + power_of_two(0)", 69),
    ],
)
def test_expressions(run, tmp_path, expression, expected):
    done = run(write_recipe(tmp_path, {"match": "a"}, values={"x": expression}), "--json")
    assert json.loads(done.stdout)["values"]["x"] == expected


@pytest.fixture(scope="module")
def schema(tilewright):
    return json.loads(tilewright("recipe", "schema/recipe").stdout)


def test_the_schema_accepts_our_recipes(tilewright, schema):
    jsonschema.Draft7Validator.check_schema(schema)
    names = [*tilewright("recipe").stdout.split(), "parts/decoder"]
    texts = [tilewright("recipe", name).stdout for name in names]
    texts += [path.read_text() for path in ROOT.glob("tests/releases/*/recipe.json")]
    assert len(texts) > len(names)
    for text in texts:
        jsonschema.validate(json.loads(text), schema)


@pytest.mark.parametrize(
    "rule",
    [
        {},
        {"match": "a", "tensor": "a"},
        {"match": "a", "steps": [{"transpose": [0, 1], "reshape": [24]}]},
        {"match": "a", "steps": [{"pad": {"dim": 0}}]},
        {"match": "a", "values": {"x": 0.5}},
        {"match": "a", "mapper": {"dims": [0]}},
    ],
)
def test_the_schema_refuses_what_we_refuse(run, schema, tmp_path, rule):
    recipe = write_recipe(tmp_path, rule)
    run(recipe, status=1)
    assert not jsonschema.Draft7Validator(schema).is_valid(json.loads(recipe.read_text()))


def test_the_schema_has_the_keys_that_we_know(run, schema, tmp_path):
    piece, step = (schema["definitions"][name]["properties"] for name in ("piece", "step"))
    places = [
        (schema["properties"], {"match": "a"}, {"typo": 1}),
        (piece, {"match": "a", "typo": 1}, {}),
        (step, {"match": "a", "steps": [{"typo": 1}]}, {}),
        (piece["mapper"]["properties"], {"match": "a", "mapper": {"typo": 1}}, {}),
        (piece["memory"]["properties"], {"match": "a", "memory": {"typo": 1}}, {}),
    ]
    for keys, rule, more in places:
        message = run(write_recipe(tmp_path, rule, **more), status=1).stderr
        assert set(message.split("its keys are ")[1].strip().split(", ")) == set(keys), message
