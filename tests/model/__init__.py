"""An independent NumPy model of TT-NN's tensor layout, sharing no code with the library.

A spec is a dict with the fields of SPEC JSON. Values are NumPy arrays, with bfloat16 from
ml_dtypes; a block float's values are float32.

    data = model.pack(values, {"dtype": "bfloat8_b", "layout": "tile"})
    values = model.unpack(data, {"shape": values.shape, "dtype": "bfloat8_b", "layout": "tile"})
"""

from .block_floats import BLOCK_FLOATS
from .geometry import Geometry, geometry
from .layout import from_matrix, pack, pack_matrix, to_matrix, unpack, unpack_matrix
from .rounding import DTYPES, convert, device_casts, numpy_dtype
from .samples import random_spec, random_values

__all__ = [
    "BLOCK_FLOATS",
    "DTYPES",
    "Geometry",
    "convert",
    "device_casts",
    "from_matrix",
    "geometry",
    "numpy_dtype",
    "pack",
    "pack_matrix",
    "random_spec",
    "random_values",
    "to_matrix",
    "unpack",
    "unpack_matrix",
]
