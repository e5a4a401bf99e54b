"""Follows shapes, padding and L1 use through one Llama 3.2 1B block, with no data and no card.

The block runs twice, with the calls that it makes in TT-NN: to prefill one user's prompt, in DRAM,
and to decode a token for each of 32 users, in L1.

Usage: python transformer_block.py [TOKENS]
"""

import sys
from collections.abc import Callable

import tilewright as tw
from tilewright import MemoryConfig, TensorSpec

HIDDEN, HEADS, KV_HEADS, HEAD_DIM, FEED_FORWARD = 2048, 32, 8, 64, 8192
USERS, TILE = 32, 32


def tensor(
    shape: list[int], dtype: tw.DataType | None = None, memory: MemoryConfig | None = None
) -> TensorSpec:
    return TensorSpec(shape, dtype or tw.bfloat16, memory_config=memory)


def show(step: str, spec: TensorSpec) -> TensorSpec:
    footprint = tw.explain(spec)["footprint"]
    padding = 1 - footprint["value_bytes"] / spec.nbytes
    print(
        f"{step:<14}{list(spec.shape)!s:<21}{list(spec.padded_shape)!s:<21}{padding:>8.0%}"
        f"{spec.memory_config.buffer_type.name:>6}{footprint['banks_used']:>7}"
        f"{footprint['bank_bytes'] / 1024:>10.0f}{'' if footprint['fits'] else '  does not fit'}"
    )
    return spec


def on_32_cores(strategy: tw.ShardStrategy, shard: tuple[int, int]) -> MemoryConfig:
    return tw.create_sharded_memory_config(
        shard, tw.CoreGrid(x=8, y=4), strategy, use_height_and_width_as_shard_shape=True
    )


def norm(x: TensorSpec) -> TensorSpec:
    return show("norm", tw.rms_norm(x, epsilon=1e-5, weight=tensor([1, HIDDEN])))


def attend_to_prompt(qkv: TensorSpec, caches: list[TensorSpec]) -> TensorSpec:
    q, k, v = tw.experimental.nlp_create_qkv_heads(
        qkv, num_heads=HEADS, num_kv_heads=KV_HEADS, transpose_k_heads=False
    )
    cos, sin = (tensor([1, 1, qkv.shape[2], HEAD_DIM]) for _ in range(2))
    rotation = cos, sin, tensor([1, 1, TILE, TILE])
    q = show("queries", tw.experimental.rotary_embedding_llama(q, *rotation))
    k = show("keys", tw.experimental.rotary_embedding_llama(k, *rotation))
    for cache, new in zip(caches, (k, show("values", v)), strict=True):
        tw.fill_cache(cache, tw.typecast(new, cache.dtype), 0)
    mixed = show("attention", tw.transformer.scaled_dot_product_attention(q, k, v, is_causal=True))
    return show("joined heads", tw.experimental.nlp_concat_heads(mixed))


def attend_to_cache(qkv: TensorSpec, caches: list[TensorSpec]) -> TensorSpec:
    by_user = on_32_cores(tw.ShardStrategy.HEIGHT, (TILE, HEAD_DIM))
    positions = [0] * USERS
    q, k, v = tw.experimental.nlp_create_qkv_heads_decode(
        qkv, num_heads=HEADS, num_kv_heads=KV_HEADS, memory_config=by_user
    )
    cos, sin = (tensor([1, USERS, 1, HEAD_DIM], memory=by_user) for _ in range(2))
    swaps = on_32_cores(tw.ShardStrategy.HEIGHT, (TILE, TILE))
    rotation = cos, sin, tensor([1, 1, USERS * TILE, TILE], memory=swaps)
    q = show("queries", tw.experimental.rotary_embedding_llama(q, *rotation, is_decode_mode=True))
    k = show("keys", tw.experimental.rotary_embedding_llama(k, *rotation, is_decode_mode=True))
    for cache, new in zip(caches, (k, show("values", v)), strict=True):
        tw.experimental.paged_update_cache(cache, new, update_idxs=positions)
    mixed = tw.transformer.scaled_dot_product_attention_decode(q, *caches, cur_pos=positions)
    mixed = tw.to_memory_config(show("attention", mixed), by_user)
    return show("joined heads", tw.experimental.nlp_concat_heads_decode(mixed, num_heads=HEADS))


def block(
    x: TensorSpec,
    attend: Callable[[TensorSpec, list[TensorSpec]], TensorSpec],
    caches: list[TensorSpec],
    memory: MemoryConfig,
) -> TensorSpec:
    def project(step: str, rows: TensorSpec, width: int) -> TensorSpec:
        weight = tensor([rows.shape[-1], width], tw.bfloat8_b)
        return show(step, tw.linear(rows, weight, memory_config=memory))

    qkv = project("qkv", norm(x), (HEADS + 2 * KV_HEADS) * HEAD_DIM)
    x = show("residual", tw.add(x, project("output", attend(qkv, caches), HIDDEN)))
    normed = norm(x)
    gate, up = project("gate", normed, FEED_FORWARD), project("up", normed, FEED_FORWARD)
    gated = show("gated", tw.multiply(tw.silu(gate), up))
    return show("residual", tw.add(x, project("down", gated, HIDDEN)))


def prefill_and_decode(tokens: int) -> None:
    context = (tokens // 128 + 1) * 128
    caches = [tensor([USERS, KV_HEADS, context, HEAD_DIM], tw.bfloat8_b) for _ in range(2)]
    prompt = show("PREFILL", tensor([1, 1, tokens, HIDDEN]))
    block(prompt, attend_to_prompt, caches, tw.DRAM_MEMORY_CONFIG)
    by_width = on_32_cores(tw.ShardStrategy.WIDTH, (USERS, HIDDEN // 32))
    latest = show("DECODE", tensor([1, 1, USERS, HIDDEN], memory=by_width))
    block(latest, attend_to_cache, caches, tw.L1_WIDTH_SHARDED_MEMORY_CONFIG)


if __name__ == "__main__":
    print(f"{'step':<14}{'shape':<21}{'padded':<21}{'padding':>8}{'in':>6}{'banks':>7}  KiB/bank")
    prefill_and_decode(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
