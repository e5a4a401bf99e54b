"""Attention and its heads, which ttnn keeps in `ttnn.transformer` and `ttnn.experimental`.

Splitting and joining heads only moves data, so it runs on tensors too. The rest gives specs.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, cast

from ._calling import call_operation, output_spec
from ._operations import T, paged_update_cache
from ._spec import TensorSpec

__all__ = ["experimental", "scaled_dot_product_attention", "transformer"]


def _split(name: str, first: T, second: T | None, options: dict[str, Any]) -> tuple[T, T, T]:
    inputs = [first] if second is None else [first, second]
    return cast(tuple[T, T, T], call_operation(name, *inputs, **options))


def nlp_create_qkv_heads(
    input: T, input_kv: T | None = None, *, num_heads: int, **options: Any
) -> tuple[T, T, T]:
    """[B, 1, tokens, width] gives queries, keys and values of [B, heads, tokens, D].

    Also takes num_kv_heads, and transpose_k_heads, which is true by default.
    """
    return _split("nlp_create_qkv_heads", input, input_kv, options | {"num_heads": num_heads})


def nlp_create_qkv_heads_decode(
    input_tensor: T, *, num_heads: int, **options: Any
) -> tuple[T, T, T]:
    """[1, 1, users, width] gives three of [1, users, heads, D], with a core for each user.

    Also takes num_kv_heads and overlap_qk_coregrid.
    """
    options.update(num_heads=num_heads)
    return _split("nlp_create_qkv_heads_decode", input_tensor, None, options)


def split_query_key_value_and_split_heads(
    input_tensor: T, kv_input_tensor: T | None = None, *, num_heads: int, **options: Any
) -> tuple[T, T, T]:
    """[B, tokens, width] gives queries, keys and values of [B, heads, tokens, D].

    Also takes num_kv_heads, and transpose_key, which is true by default.
    """
    options.update(num_heads=num_heads)
    return _split("split_query_key_value_and_split_heads", input_tensor, kv_input_tensor, options)


def nlp_concat_heads(input_tensor: T, **options: Any) -> T:
    """[B, heads, tokens, D] gives [B, 1, tokens, heads * D]."""
    return cast(T, call_operation("nlp_concat_heads", input_tensor, **options))


def nlp_concat_heads_decode(input_tensor: T, *, num_heads: int, **options: Any) -> T:
    """[1, users, heads, D] gives [1, 1, at least 32, num_heads * D], with a core for each head."""
    options.update(num_heads=num_heads)
    return cast(T, call_operation("nlp_concat_heads_decode", input_tensor, **options))


def concatenate_heads(input_tensor: T, **options: Any) -> T:
    """[B, heads, tokens, D] gives [B, tokens, heads * D]."""
    return cast(T, call_operation("concatenate_heads", input_tensor, **options))


def rotary_embedding_llama(
    input_tensor: TensorSpec,
    cos_cache: TensorSpec,
    sin_cache: TensorSpec,
    trans_mat: TensorSpec,
    *,
    is_decode_mode: bool = False,
    **options: Any,
) -> TensorSpec:
    """The input's spec, in either mode."""
    inputs = input_tensor, cos_cache, sin_cache, trans_mat
    return output_spec("rotary_embedding_llama", *inputs, **options)


def scaled_dot_product_attention(
    input_tensor_q: TensorSpec,
    input_tensor_k: TensorSpec,
    input_tensor_v: TensorSpec,
    *,
    attn_mask: object = None,
    is_causal: bool = True,
    scale: float | None = None,
    **options: Any,
) -> TensorSpec:
    """Inputs are [B, heads, S, D]. The named arguments do not affect the spec."""
    inputs = input_tensor_q, input_tensor_k, input_tensor_v
    return output_spec("scaled_dot_product_attention", *inputs, **options)


def scaled_dot_product_attention_decode(
    input_tensor_q: TensorSpec,
    input_tensor_k: TensorSpec,
    input_tensor_v: TensorSpec,
    *,
    attn_mask: object = None,
    is_causal: bool = True,
    cur_pos: object = None,
    cur_pos_tensor: object = None,
    share_cache: bool | None = None,
    **options: Any,
) -> TensorSpec:
    """Queries are [1, users, heads, D]. The named arguments do not affect the spec."""
    inputs = input_tensor_q, input_tensor_k, input_tensor_v
    return output_spec("scaled_dot_product_attention_decode", *inputs, **options)


def paged_scaled_dot_product_attention_decode(
    input_tensor_q: TensorSpec,
    input_tensor_k: TensorSpec,
    input_tensor_v: TensorSpec,
    page_table_tensor: TensorSpec,
    *,
    attn_mask: object = None,
    is_causal: bool = True,
    cur_pos_tensor: object = None,
    **options: Any,
) -> TensorSpec:
    """The same, with keys and values in blocks that a page table assigns to users."""
    inputs = input_tensor_q, input_tensor_k, input_tensor_v, page_table_tensor
    return output_spec("paged_scaled_dot_product_attention_decode", *inputs, **options)


def _namespace(*functions: Any) -> SimpleNamespace:
    return SimpleNamespace(**{function.__name__: function for function in functions})


experimental = _namespace(
    nlp_concat_heads,
    nlp_concat_heads_decode,
    nlp_create_qkv_heads,
    nlp_create_qkv_heads_decode,
    paged_update_cache,
    rotary_embedding_llama,
)
transformer = _namespace(
    concatenate_heads,
    paged_scaled_dot_product_attention_decode,
    scaled_dot_product_attention,
    scaled_dot_product_attention_decode,
    split_query_key_value_and_split_heads,
)
