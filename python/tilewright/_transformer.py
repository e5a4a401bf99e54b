"""As in `ttnn`, attention and its heads are in the namespaces `transformer` and `experimental`.

Splitting and joining heads only moves data, so those functions run on tensors too. The rest give
specs.
"""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any, cast

from ._calling import call_operation, output_spec
from ._operations import paged_update_cache
from ._spec import TensorSpec
from ._tensor import TensorOrSpec

__all__ = ["experimental", "scaled_dot_product_attention", "transformer"]


def _split(
    name: str, first: TensorOrSpec, second: TensorOrSpec | None, options: dict[str, Any]
) -> tuple[TensorOrSpec, TensorOrSpec, TensorOrSpec]:
    inputs = [first] if second is None else [first, second]
    return cast(
        tuple[TensorOrSpec, TensorOrSpec, TensorOrSpec], call_operation(name, *inputs, **options)
    )


def nlp_create_qkv_heads(
    input: TensorOrSpec, input_kv: TensorOrSpec | None = None, *, num_heads: int, **options: Any
) -> tuple[TensorOrSpec, TensorOrSpec, TensorOrSpec]:
    """Splits `[B, 1, tokens, width]` into queries, keys and values of `[B, heads, tokens, D]`.

    It also takes `num_kv_heads`, and `transpose_k_heads`, which is true by default.
    """
    return _split("nlp_create_qkv_heads", input, input_kv, options | {"num_heads": num_heads})


def nlp_create_qkv_heads_decode(
    input_tensor: TensorOrSpec, *, num_heads: int, **options: Any
) -> tuple[TensorOrSpec, TensorOrSpec, TensorOrSpec]:
    """Splits `[1, 1, users, width]` into queries, keys and values of `[1, users, heads, D]`.

    Each user gets a core. It also takes `num_kv_heads` and `overlap_qk_coregrid`.
    """
    options.update(num_heads=num_heads)
    return _split("nlp_create_qkv_heads_decode", input_tensor, None, options)


def split_query_key_value_and_split_heads(
    input_tensor: TensorOrSpec,
    kv_input_tensor: TensorOrSpec | None = None,
    *,
    num_heads: int,
    **options: Any,
) -> tuple[TensorOrSpec, TensorOrSpec, TensorOrSpec]:
    """Splits `[B, tokens, width]` into queries, keys and values of `[B, heads, tokens, D]`.

    It also takes `num_kv_heads`, and `transpose_key`, which is true by default.
    """
    options.update(num_heads=num_heads)
    return _split("split_query_key_value_and_split_heads", input_tensor, kv_input_tensor, options)


def nlp_concat_heads(input_tensor: TensorOrSpec, **options: Any) -> TensorOrSpec:
    """Joins the heads of `[B, heads, tokens, D]` into `[B, 1, tokens, heads * D]`."""
    return cast(TensorOrSpec, call_operation("nlp_concat_heads", input_tensor, **options))


def nlp_concat_heads_decode(
    input_tensor: TensorOrSpec, *, num_heads: int, **options: Any
) -> TensorOrSpec:
    """Joins the heads of `[1, users, heads, D]` into `[1, 1, rows, num_heads * D]`.

    There are at least 32 rows, and each head gets a core.
    """
    options.update(num_heads=num_heads)
    return cast(TensorOrSpec, call_operation("nlp_concat_heads_decode", input_tensor, **options))


def concatenate_heads(input_tensor: TensorOrSpec, **options: Any) -> TensorOrSpec:
    """Joins the heads of `[B, heads, tokens, D]` into `[B, tokens, heads * D]`."""
    return cast(TensorOrSpec, call_operation("concatenate_heads", input_tensor, **options))


def rotary_embedding_llama(
    input_tensor: TensorSpec,
    cos_cache: TensorSpec,
    sin_cache: TensorSpec,
    trans_mat: TensorSpec,
    *,
    is_decode_mode: bool = False,
    **options: Any,
) -> TensorSpec:
    """Returns the input's spec, in either mode."""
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
    """Returns the spec of attention over inputs of `[B, heads, S, D]`.

    The named arguments do not affect it.
    """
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
    """Returns the spec of attention for queries of `[1, users, heads, D]`.

    The named arguments do not affect it.
    """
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
    """Returns the spec of attention for queries of `[1, users, heads, D]`.

    The keys and the values are in blocks, which a page table assigns to users.
    """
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
