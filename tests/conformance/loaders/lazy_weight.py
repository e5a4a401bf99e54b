"""A weight with the interface and the habits of upstream's LazyWeight: it never calls as_tensor,
dumps straight onto the final name, and loads whatever has that name."""

from dataclasses import dataclass
from typing import Any

import torch
import ttnn


@dataclass
class LazyWeight:
    source: Any
    cache_dir_weight_name: Any
    device: Any
    dtype: Any
    layout: Any
    memory_config: Any
    mesh_mapper_config: Any
    pad_value: float = 0.0
    _value: Any = None

    @property
    def padded_shape(self):
        """Each device gets whole tiles."""
        shape, unit = list(self.source.shape), 32 * self.device.get_num_devices()
        if self.mesh_mapper_config and self.layout == ttnn.TILE_LAYOUT:
            dim = self.mesh_mapper_config.placements[0].dim
            shape[dim] += -shape[dim] % unit
        return tuple(shape)

    def _get_cache_fill_path(self, folder, name):
        return folder / f"{name}_{self.dtype.name}.tensorbin"

    def get_device_weight(self):
        path = self._get_cache_fill_path(*self.cache_dir_weight_name)
        if path.exists():
            return ttnn.load_tensor(str(path), device=self.device)
        tensor, config = self.source, self.mesh_mapper_config
        if tensor.shape != self.padded_shape:
            sizes = reversed(list(zip(tensor.shape, self.padded_shape, strict=True)))
            tensor = torch.nn.functional.pad(tensor, [n for a, b in sizes for n in (0, b - a)])
        host = ttnn.from_torch(
            tensor,
            dtype=self.dtype,
            layout=self.layout,
            memory_config=self.memory_config,
            mesh_mapper=config and ttnn.create_mesh_mapper(self.device, config),
            device=None,
            pad_value=self.pad_value,
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        ttnn._ttnn.tensor.dump_tensor_flatbuffer(str(path), host)
        return host.to(self.device, self.memory_config)
