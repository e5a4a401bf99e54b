"""Tilewright makes and reads TT-NN's tensor layouts and weight caches, with no card.

Where `ttnn` has a name for something, this package uses that name. Wherever it reads a tensor, a
spec, a memory config, a grid, a tile or a mesh mapper, it also takes TT-NN's own.
"""

from . import _compute, _core, _elementwise, _norms, _operations, _transformer
from . import ttnn as ttnn
from ._cache import accuracy, convert, diff, export, verify
from ._cache_hits import CacheMismatchError
from ._composers import (
    ConcatMesh2dToTensor,
    ConcatMeshToTensor,
    MeshComposerConfig,
    MeshToTensor,
    concat_mesh_to_tensor_composer,
    create_mesh_composer,
)
from ._compute import *  # noqa: F403
from ._core import Error, UnsupportedError
from ._cores import (
    CoreCoord,
    CoreGrid,
    CoreRange,
    CoreRangeSet,
    corerange_to_cores,
    num_cores_to_corerangeset,
)
from ._elementwise import *  # noqa: F403
from ._elementwise import abs as abs
from ._elementwise import pow as pow
from ._elementwise import round as round
from ._exchange import from_ttnn, to_ttnn
from ._explain import explain, suggest
from ._files import DumpTensorMode, as_tensor, dump_tensor, inspect, load_tensor
from ._host import from_host_shards, ones, to_dtype, unsqueeze_to_4D, zeros
from ._memory import (
    DRAM_MEMORY_CONFIG,
    L1_MEMORY_CONFIG,
    BufferType,
    MemoryConfig,
    TensorMemoryLayout,
    create_sharded_memory_config,
)
from ._mesh import (
    MeshCoordinate,
    MeshMapperConfig,
    MeshShape,
    PlacementReplicate,
    PlacementShard,
    ReplicateTensorToMesh,
    ShardTensor2dMesh,
    ShardTensorToMesh,
    TensorToMesh,
    create_mesh_mapper,
    replicate_tensor_to_mesh_mapper,
    shard_tensor_to_mesh_mapper,
)
from ._mlir import MlirType, mlir_report
from ._norms import *  # noqa: F403
from ._operations import *  # noqa: F403
from ._packing import pack, unpack
from ._placement import Location, element_at, gather_bank, locate, scatter_bank
from ._report import Report
from ._shards import (
    NdShardSpec,
    ShardDistributionStrategy,
    ShardMode,
    ShardOrientation,
    ShardShapeAlignment,
    ShardSpec,
    ShardStrategy,
)
from ._spec import TensorSpec
from ._tensor import Tensor, from_numpy, from_torch, get_device_tensors, to_numpy, to_torch
from ._transformer import *  # noqa: F403
from ._types import (
    ROW_MAJOR_LAYOUT,
    TILE_LAYOUT,
    TILE_SIZE,
    DataType,
    Layout,
    Shape,
    Tile,
    bfloat4_b,
    bfloat8_b,
    bfloat16,
    element_size,
    float32,
    int8,
    int32,
    tile_size,
    uint8,
    uint16,
    uint32,
)

__version__ = _core.VERSION

__all__ = [
    "DRAM_MEMORY_CONFIG",
    "L1_MEMORY_CONFIG",
    "ROW_MAJOR_LAYOUT",
    "TILE_LAYOUT",
    "TILE_SIZE",
    "BufferType",
    "CacheMismatchError",
    "ConcatMesh2dToTensor",
    "ConcatMeshToTensor",
    "CoreCoord",
    "CoreGrid",
    "CoreRange",
    "CoreRangeSet",
    "DataType",
    "DumpTensorMode",
    "Error",
    "Layout",
    "Location",
    "MemoryConfig",
    "MeshComposerConfig",
    "MeshCoordinate",
    "MeshMapperConfig",
    "MeshShape",
    "MeshToTensor",
    "MlirType",
    "NdShardSpec",
    "PlacementReplicate",
    "PlacementShard",
    "ReplicateTensorToMesh",
    "Report",
    "Shape",
    "ShardDistributionStrategy",
    "ShardMode",
    "ShardOrientation",
    "ShardShapeAlignment",
    "ShardSpec",
    "ShardStrategy",
    "ShardTensor2dMesh",
    "ShardTensorToMesh",
    "Tensor",
    "TensorMemoryLayout",
    "TensorSpec",
    "TensorToMesh",
    "Tile",
    "UnsupportedError",
    "accuracy",
    "as_tensor",
    "bfloat4_b",
    "bfloat8_b",
    "bfloat16",
    "concat_mesh_to_tensor_composer",
    "convert",
    "corerange_to_cores",
    "create_mesh_composer",
    "create_mesh_mapper",
    "create_sharded_memory_config",
    "diff",
    "dump_tensor",
    "element_at",
    "element_size",
    "explain",
    "export",
    "float32",
    "from_host_shards",
    "from_numpy",
    "from_torch",
    "from_ttnn",
    "gather_bank",
    "get_device_tensors",
    "inspect",
    "int8",
    "int32",
    "load_tensor",
    "locate",
    "mlir_report",
    "num_cores_to_corerangeset",
    "ones",
    "pack",
    "replicate_tensor_to_mesh_mapper",
    "scatter_bank",
    "shard_tensor_to_mesh_mapper",
    "suggest",
    "tile_size",
    "to_dtype",
    "to_numpy",
    "to_torch",
    "to_ttnn",
    "uint8",
    "uint16",
    "uint32",
    "unpack",
    "unsqueeze_to_4D",
    "verify",
    "zeros",
]
__all__ += _compute.__all__
__all__ += _elementwise.__all__
__all__ += _norms.__all__
__all__ += _operations.__all__
__all__ += _transformer.__all__

# Pickles and messages name a class by its module, and only this module's name is public.
for _public in map(globals().get, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
