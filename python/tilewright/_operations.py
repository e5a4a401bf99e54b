"""The operations on tensors."""

__all__: list[str] = []
