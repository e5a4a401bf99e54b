"""Follows shapes, padding and L1 use through one Llama 3.2 1B block, with no data and no card.

Usage: python transformer_block.py [TOKENS]
"""

import sys

import tilewright as tw

HIDDEN, HEADS, KV_HEADS, HEAD_DIM, FEED_FORWARD = 2048, 32, 8, 64, 8192
CORES = tw.CoreGrid(x=8, y=8)


def over_cores(layout: tw.TensorMemoryLayout) -> tw.MemoryConfig:
    """With no shard shape, each tensor gets the smallest shards that the cores can hold."""
    return tw.MemoryConfig(layout, tw.BufferType.L1, tw.ShardSpec(CORES, ()))


BY_WIDTH = over_cores(tw.TensorMemoryLayout.WIDTH_SHARDED)
BY_HEIGHT = over_cores(tw.TensorMemoryLayout.HEIGHT_SHARDED)


def show(step: str, spec: tw.TensorSpec) -> tw.TensorSpec:
    footprint = tw.explain(spec)["footprint"]
    padding = 1 - footprint["value_bytes"] / spec.nbytes
    print(
        f"{step:<16}{list(spec.shape)!s:<21}{list(spec.padded_shape)!s:<21}{padding:>8.0%}"
        f"{footprint['banks_used']:>7}{footprint['bank_bytes'] / 1024:>10.0f}"
        f"{'' if footprint['fits'] else '  does not fit'}"
    )
    return spec


def project(x: tw.TensorSpec, width: int) -> tw.TensorSpec:
    weight = tw.TensorSpec([x.shape[-1], width], tw.bfloat8_b)
    return tw.matmul(x, weight, memory_config=BY_WIDTH)


def heads_of(qkv: tw.TensorSpec, first: int, count: int) -> tw.TensorSpec:
    tokens = qkv.shape[2]
    end = [1, 1, tokens, (first + count) * HEAD_DIM]
    part = tw.slice(qkv, [0, 0, 0, first * HEAD_DIM], end, memory_config=tw.L1_MEMORY_CONFIG)
    by_token = tw.reshape(part, [1, tokens, count, HEAD_DIM])
    return tw.permute(by_token, [0, 2, 1, 3], memory_config=BY_HEIGHT)


def attention(x: tw.TensorSpec) -> tw.TensorSpec:
    qkv = show("qkv", project(x, (HEADS + 2 * KV_HEADS) * HEAD_DIM))
    q = show("query heads", heads_of(qkv, 0, HEADS))
    k = show("key heads", heads_of(qkv, HEADS, KV_HEADS))
    v = show("value heads", heads_of(qkv, HEADS + KV_HEADS, KV_HEADS))
    mixed = show("attention", tw.scaled_dot_product_attention(q, k, v, memory_config=BY_HEIGHT))
    joined = tw.reshape(tw.transpose(mixed, 1, 2), x.shape, memory_config=BY_WIDTH)
    return show("output", project(joined, HIDDEN))


def feed_forward(x: tw.TensorSpec) -> tw.TensorSpec:
    gated = show("gate, up (each)", project(x, FEED_FORWARD))
    return show("down", project(gated, HIDDEN))


def main() -> None:
    tokens = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    print(f"{'step':<16}{'shape':<21}{'padded':<21}{'padding':>8}{'cores':>7}{'KiB/core':>10}")
    x = show("input", tw.TensorSpec([1, 1, tokens, HIDDEN], memory_config=BY_WIDTH))
    # Activations and residual sums work element by element, and change no spec.
    x = attention(show("norm", tw.layer_norm(x)))
    feed_forward(show("norm", tw.layer_norm(x)))


if __name__ == "__main__":
    main()
