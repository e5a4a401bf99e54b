"""Each way of storing a weight, against its library, value by value."""

import ml_dtypes
import numpy as np
import pytest
from judges import assert_same_bits, decode
from record import entry

from quantised import FAMILIES, FLAVOURS, fp8_product, read_cache, read_folder, record, sample


@pytest.mark.parametrize("name", FLAVOURS)
def test_the_record_and_the_model(name):
    checkpoint = sample(name)
    decoded = [decode(*weight) for weight in checkpoint.weights.values()]
    assert entry(checkpoint, decoded) == record()[name]
    if checkpoint.flavour.block and checkpoint.flavour.judge != "model":
        for weight, expected in zip(checkpoint.weights.values(), decoded, strict=True):
            with np.errstate(over="ignore"):
                modelled = fp8_product(*weight, "library").astype(ml_dtypes.bfloat16)
            assert_same_bits(modelled, expected, name)


@pytest.mark.parametrize("name", FLAVOURS)
def test_export_and_convert(tilewright, write_checkpoint, tmp_path, name):
    checkpoint = sample(name)
    if name in FAMILIES:
        # Tall, wide and both, so that tasks and reads end inside rows and groups.
        front = (2,) * (len(checkpoint.flavour.shapes[0]) - 2)
        for i, shape in enumerate([(9001, 32), (2, 300_032), (701, 1568)], 100):
            checkpoint.add(checkpoint.flavour.module.format(i), (*front, *shape))
    source = checkpoint.write(write_checkpoint, tmp_path / "m", files=2)
    tilewright("export", source, "-o", tmp_path / "e")
    report = tilewright.json("convert", source, "-o", tmp_path, "--set", "fp8_product=library")
    exported, converted = read_folder(tmp_path / "e"), read_cache(tmp_path, report)
    assert exported.keys() == converted.keys() == checkpoint.weights.keys()
    for key, weight in checkpoint.weights.items():
        expected = decode(*weight)
        assert_same_bits(exported[key], expected, key)
        assert_same_bits(converted[key], expected, key)
