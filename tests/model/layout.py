"""From logical values to the padded physical matrix, from that to bytes, and back."""

import numpy as np

from . import block_floats
from .block_floats import BLOCK_FLOATS
from .geometry import geometry, is_tiled, round_up, tile_of
from .rounding import convert, numpy_dtype


def to_matrix(values, spec, pad_value=0):
    """`values` and `pad_value` are in the same dtype, and stay in it."""
    found = geometry(spec)
    matrix = np.full(found.physical_shape, pad_value, values.dtype)
    matrix[np.ix_(found.rows, found.columns)] = values.reshape(len(found.rows), len(found.columns))
    return matrix


def from_matrix(matrix, spec):
    found = geometry(spec)
    return matrix[np.ix_(found.rows, found.columns)].reshape(spec["shape"])


def _stream_order(spec, height, width):
    """For each stored element, its row-major number in the physical matrix."""
    numbers = np.arange(height * width)
    if not is_tiled(spec):
        return numbers
    tile_height, tile_width = tile_of(spec)
    face_height = min(tile_height, 16)
    rows = (height // tile_height, tile_height // face_height, face_height)
    columns = (width // tile_width, tile_width // 16, 16)
    order = (0, 3, 4, 1, 5, 2) if spec.get("transpose_tile") else (0, 3, 1, 4, 2, 5)
    return numbers.reshape(rows + columns).transpose(order).reshape(-1)


def _groups_per_tile(spec):
    height, width = tile_of(spec)
    return height * width // 16


def pack_matrix(matrix, spec, rounding="host"):
    """The bytes of a physical matrix that already has the spec's NumPy dtype."""
    stream = matrix.reshape(-1)[_stream_order(spec, *matrix.shape)]
    if spec["dtype"] not in BLOCK_FLOATS or stream.size == 0:
        return stream.view(np.uint8)
    groups = _groups_per_tile(spec)
    exponents, codes = block_floats.encode(stream.reshape(-1, 16), spec["dtype"], rounding)
    exponents = np.pad(exponents.reshape(-1, groups), [(0, 0), (0, -groups % 16)])
    codes = codes.reshape(-1, groups * 16)
    if spec["dtype"] == "bfloat4_b":
        codes = codes[:, 0::2] | codes[:, 1::2] << 4
    return np.hstack([exponents, codes]).reshape(-1)


def _decode_tiles(data, spec, count, rounding):
    groups = _groups_per_tile(spec)
    tiles = data.reshape(count // (groups * 16), -1)
    codes = tiles[:, round_up(groups, 16) :]
    if spec["dtype"] == "bfloat4_b":
        codes = np.stack([codes & 15, codes >> 4], axis=-1)
    exponents = tiles[:, :groups].reshape(-1)
    return block_floats.decode(exponents, codes.reshape(-1, 16), spec["dtype"], rounding)


def unpack_matrix(data, spec, rounding="host"):
    """The physical matrix, padding included."""
    data = np.frombuffer(data, np.uint8)
    height, width = geometry(spec).physical_shape
    if spec["dtype"] in BLOCK_FLOATS and data.size:
        stream = _decode_tiles(data, spec, height * width, rounding).reshape(-1)
    else:
        stream = data.view(numpy_dtype(spec["dtype"]))
    matrix = np.empty_like(stream)
    matrix[_stream_order(spec, height, width)] = stream
    return matrix.reshape(height, width)


def _pad_element(spec, rounding):
    """A card sees a pad value as a float32; an integer dtype takes it whole."""
    value, dtype = np.float64(spec.get("pad_value", 0)), spec["dtype"]
    if numpy_dtype(dtype).kind in "iu":
        return convert(value, dtype)
    return convert(convert(value, "float32"), dtype, rounding)


def pack(values, spec, rounding="host", source=None):
    """The spec's bytes, as uint8. The shape may be left to the values."""
    spec = {"shape": values.shape, **spec}
    converted = convert(values, spec["dtype"], rounding, source)
    return pack_matrix(to_matrix(converted, spec, _pad_element(spec, rounding)), spec, rounding)


def unpack(data, spec, rounding="host"):
    return from_matrix(unpack_matrix(data, spec, rounding), spec)
