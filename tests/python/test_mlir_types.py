"""Hundreds of types in each generation of tt-mlir's syntax are printed, read and built again."""

import pytest

import tilewright as tw


def layout_of(parsed):
    return parsed.map, parsed.dtype, parsed.buffer, parsed.layout, parsed.shape, parsed.shard_shape


def spec_or_refusal(parsed):
    try:
        return parsed.to_spec()
    except tw.Error as error:
        return type(error)


def printed_in(parsed, generation):
    text = parsed.to_text(generation)
    again = tw.MlirType(text)
    assert again.text == text
    return again


@pytest.mark.filterwarnings("ignore::UserWarning")  # What a spec does not keep.
def test_printing_then_parsing_changes_nothing(mlir_cases):
    for case in mlir_cases:
        parsed, generation = tw.MlirType(case["type"]), int(case["generation"][1])
        assert parsed.generations[0] <= generation <= parsed.generations[1], case["type"]
        assert tw.MlirType(parsed.text).text == parsed.text
        own, current = printed_in(parsed, generation), printed_in(parsed, None)
        assert layout_of(own) == layout_of(current) == layout_of(parsed), case["type"]
        assert own.grid == parsed.grid, case["type"]
        assert spec_or_refusal(current) == spec_or_refusal(parsed), case["type"]


def test_what_todays_builder_gave_is_built_again(mlir_cases):
    types = [tw.MlirType(case["type"]) for case in mlir_cases if case["rebuilds"]]
    assert len(types) > len(mlir_cases) / 2
    for parsed in types:
        built = parsed.replace()
        assert (layout_of(built), built.grid) == (layout_of(parsed), parsed.grid), parsed.text
