"""A model's config.json is read as Python's json module reads it."""

import json

import numpy as np
from caches import write_recipe

CONFIG = (
    '{"n": 1, "limit": [0.0, Infinity], "top": Infinity, "eps": NaN, "token": "a\\u0000\\ud800", '
    '"model_max_length": 1000000000000000019884624838656, "n": 2}'
)


def convert(tilewright, write_checkpoint, tmp_path, name, status):
    source = write_checkpoint(tmp_path / "model", {"w": np.ones((2, 2), np.float32)})
    (source / "config.json").write_text(CONFIG)
    recipe = write_recipe(tmp_path, {"tensor": "w", "name": name})
    return tilewright("convert", source, "-o", tmp_path / "out", "--recipe", recipe, status=status)


def test_what_python_reads_is_read(tilewright, write_checkpoint, tmp_path):
    convert(tilewright, write_checkpoint, tmp_path, "w{config.n}_{config.top}", 0)
    [file] = (tmp_path / "out").glob("*.tensorbin")
    assert file.name.startswith("w{n}_{top}_dtype".format(**json.loads(CONFIG)))


def test_a_huge_number_is_refused_only_where_it_is_used(tilewright, write_checkpoint, tmp_path):
    done = convert(tilewright, write_checkpoint, tmp_path, "w{config.model_max_length}", 1)
    assert '"model_max_length" in config.json is no whole number of 64 bits' in done.stderr
