"""pack and unpack, against the golden corpus and the independent model."""

import array
import ctypes
import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

import model
import tilewright as tw

BFP8 = {"dtype": "bfloat8_b", "layout": "tile"}
SPEC_KEYS = "shape", "dtype", "layout", "tile", "transpose_tile", "memory"


def test_golden_corpus(golden):
    inputs, packed, decoded = (
        load_file(golden / f"{name}.safetensors") for name in ("inputs", "packed", "decoded")
    )
    cases = [json.loads(line) for line in (golden / "cases.jsonl").read_text().splitlines()]
    assert len(cases) == 242
    for case in cases:
        name = case["id"]
        spec = tw.TensorSpec.from_json(json.dumps({key: case[key] for key in SPEC_KEYS}))
        assert spec.nbytes == case["expect"]["bytes"], name
        data = tw.pack(inputs[name], spec, pad_value=float(case["pad_value"]))
        assert data.dtype == np.uint8
        assert data.tobytes() == packed[name].tobytes(), name
        if name in decoded:
            assert tw.unpack(packed[name], spec).tobytes() == decoded[name].tobytes(), name


class Producer:
    """Has DLPack and nothing else."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class OldProducer(Producer):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__()


VIEWS = {
    "transposed": lambda x: x.transpose(2, 0, 1),
    "stepped": lambda x: x[:, 1::3, ::2],
    "reversed": lambda x: x[::-1, :, ::-1],
    "broadcast": lambda x: np.lib.stride_tricks.as_strided(x, (3, 40, 80), (0, 0, x.itemsize)),
    "scalar": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize(
    ("dtype", "wrap"),
    [
        (np.float32, np.asarray),
        (ml_dtypes.bfloat16, np.asarray),
        (np.float32, Producer),
        (np.float64, OldProducer),
        (np.float32, memoryview),
    ],
)
def test_any_strides_from_any_producer(values, view, dtype, wrap):
    source = view(values.astype(dtype))
    data = tw.pack(wrap(source), tw.TensorSpec(source.shape, tw.bfloat8_b))
    assert data.tobytes() == model.pack(source, BFP8).tobytes()


@pytest.mark.parametrize(
    "dtype",
    [">f4", ">i2", "f2", "f8", "i8", "u8", "?", ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2],
)
def test_source_dtypes(dtype):
    source = np.array([[0, 1, 2], [3, 8, 12]]).astype(dtype)
    data = tw.pack(source, tw.TensorSpec((2, 3), tw.float32, tw.ROW_MAJOR_LAYOUT))
    assert data.tobytes() == source.astype(np.float32).tobytes()


def test_one_small_spec_with_changing_arguments(rng):
    """Plans for small tensors are kept, and must not serve a call that differs."""
    square = rng.normal(size=(20, 20)).astype(np.float32)
    spec = tw.TensorSpec(square.shape, tw.float32)
    sources = [square, square.T, square[::-1], square, square.view(np.int32), square]
    for source, pad in [(source, 0.0) for source in sources] + [(square, -0.0), (square, 1.0)]:
        expected = model.pack(source, {"dtype": "float32", "layout": "tile", "pad_value": pad})
        assert tw.pack(source, spec, pad).tobytes() == expected.tobytes()
    with pytest.raises(tw.Error, match="shape"):
        tw.pack(square[:10], spec, 1.0)
    with pytest.raises(tw.Error, match="4096"):
        tw.pack(square, spec, 1.0, out=bytearray(4095))


def test_misaligned_source(values):
    shifted = np.frombuffer(b"x" + values.tobytes(), np.float32, offset=1).reshape(values.shape)
    data = tw.pack(shifted, tw.TensorSpec(values.shape, tw.bfloat8_b))
    assert data.tobytes() == model.pack(values, BFP8).tobytes()


def test_other_roundings(values):
    spec, bfp4 = tw.TensorSpec(values.shape, tw.bfloat4_b), {**BFP8, "dtype": "bfloat4_b"}
    on_device = tw.pack(values, spec, rounding="device").tobytes()
    assert on_device == model.pack(values, bfp4, "device").tobytes()
    twice = tw.pack(values, spec, via_bfloat16=True).tobytes()
    assert twice == model.pack(values.astype(ml_dtypes.bfloat16), bfp4).tobytes()
    assert tw.from_numpy(values, spec=spec, via_bfloat16=True).data.tobytes() == twice
    assert len({on_device, twice, tw.pack(values, spec).tobytes()}) == 3


@pytest.mark.parametrize("threads", [None, 1, 2, 64])
def test_pack_into_out(values, threads):
    spec, expected = tw.TensorSpec(values.shape, tw.bfloat8_b), model.pack(values, BFP8).tobytes()
    exact = np.full(spec.nbytes, 7, np.uint8)
    assert tw.pack(values, spec, 0, exact, threads) is exact
    assert exact.tobytes() == expected
    for roomy in bytearray(b"\7" * (spec.nbytes + 4)), array.array("B", b"\7" * (spec.nbytes + 4)):
        assert tw.pack(values, spec, out=roomy, threads=threads).tobytes() == expected
        assert bytes(roomy) == expected + b"\7\7\7\7"


@pytest.mark.parametrize(
    "dtype", [np.float32, np.float64, np.float16, ml_dtypes.bfloat16, np.int32]
)
def test_unpack_into_a_strided_out_of_any_dtype(values, dtype):
    data = model.pack(values, BFP8)
    around = np.full((2, 160, 48), 99, dtype)
    out = around[:, ::-2].transpose(0, 2, 1)
    assert tw.unpack(data.tobytes(), tw.TensorSpec(values.shape, tw.bfloat8_b), out) is out
    assert np.array_equal(out, model.unpack(data, {**BFP8, "shape": values.shape}).astype(dtype))
    assert (around[:, ::2] == 99).all()


def test_a_bad_out_is_refused_and_left_alone(values):
    spec = tw.TensorSpec(values.shape, tw.bfloat8_b)
    short = np.zeros(spec.nbytes - 1, np.uint8)
    for out, message in [
        (short, str(spec.nbytes)),
        (bytes(spec.nbytes), "read-only"),
        (np.zeros(2 * spec.nbytes, np.uint8)[::2], "contiguous"),
        (values, "overlaps"),
    ]:
        with pytest.raises(tw.Error, match=message):
            tw.pack(values, spec, out=out)
    assert not short.any()

    data = tw.pack(values, spec)
    for out, message in [
        (np.zeros((2, 80, 48), np.float32), "shape"),
        (np.broadcast_to(np.float32(0), values.shape), "read-only"),
        (np.zeros(values.shape, ">f4"), "byte order"),
    ]:
        with pytest.raises(tw.Error, match=message):
            tw.unpack(data, spec, out)


def test_bad_arguments(values):
    spec = tw.TensorSpec(values.shape)
    with pytest.raises(tw.Error, match="shape"):
        tw.pack(values[0], spec)
    with pytest.raises(tw.Error, match=f"10 bytes, but the spec has {spec.nbytes}"):
        tw.unpack(bytes(10), spec)
    with pytest.raises(tw.Error, match="not -1"):
        tw.pack(values, spec, threads=-1)
    with pytest.raises(tw.Error, match="nearest"):
        tw.pack(values, spec, rounding="nearest")
    with pytest.raises(tw.Error, match="rank 17"):
        tw.from_numpy(np.zeros((1,) * 17))
    with pytest.raises(TypeError, match="TensorSpec"):
        tw.pack(values, BFP8)
    for unreadable in values.astype(np.complex64), Producer(values.astype(np.complex64)), "text":
        with pytest.raises(TypeError, match="cannot read"):
            tw.pack(unreadable, spec)
    with pytest.raises(MemoryError, match="bytes"):
        tw.from_numpy(np.broadcast_to(np.float32(0), (2**26, 2**26)))


@pytest.mark.parametrize("element", [">u4", "S1", "V8", "c8"])
def test_packed_bytes_are_taken_as_they_lie(values, element):
    spec = tw.TensorSpec(values.shape, tw.float32, tw.ROW_MAJOR_LAYOUT)
    buffer = np.zeros(spec.nbytes, np.uint8).view(element)
    tw.pack(values, spec, out=buffer)
    assert buffer.tobytes() == values.tobytes()
    assert np.array_equal(tw.unpack(buffer, spec), values)
    assert np.shares_memory(tw.Tensor(buffer, spec).data, buffer)


def test_a_ctypes_buffer_is_an_output(values):
    spec = tw.TensorSpec(values.shape, tw.float32, tw.ROW_MAJOR_LAYOUT)
    buffer = ctypes.create_string_buffer(spec.nbytes)
    tw.pack(values, spec, out=buffer)
    assert buffer.raw == values.tobytes()


def test_outputs_that_cannot_be_written_in_place():
    spec = tw.TensorSpec([2], tw.float32, tw.ROW_MAJOR_LAYOUT)
    with pytest.raises(TypeError, match="list"):
        tw.unpack(bytes(8), spec, out=[0.0, 0.0])
    with pytest.raises(TypeError):
        tw.pack(np.ones(2), spec, out=np.array([None]))
