"""Causal decoder models only: no speculative decoding, sliding window, logit bias or seeds."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor
from vllm import _cpu_ops
from vllm.model_executor.layers.rotary_embedding.base import RotaryEmbedding

torch.ops._C.init_cpu_memory_env = lambda nodes: None
RotaryEmbedding.forward_cpu = RotaryEmbedding.forward_native


def replaces_kernel(fn: Callable[..., Any]) -> None:
    assert hasattr(_cpu_ops, fn.__name__), fn.__name__
    setattr(_cpu_ops, fn.__name__, fn)


def rows(idx: Tensor, qsl: Tensor) -> list[tuple[int, int, int, int]]:
    q = qsl.tolist()
    return [(b, r, q[b], q[b + 1]) for b, r in enumerate(idx.tolist())]


@replaces_kernel
def gather_block_table_cpu(table: Tensor, out: Tensor, idx: Tensor, num_blocks: Tensor, padded: int) -> None:
    for b, r in enumerate(idx.tolist()):
        n = int(num_blocks[r])
        out[b, :n] = table[r, :n]


@replaces_kernel
def compute_slot_mapping_cpu(
    table: Tensor, slots: Tensor, idx: Tensor, qsl: Tensor, pos: Tensor, size: int, enabled: bool, pad: int
) -> None:
    slots.fill_(pad)
    for _, r, s, e in rows(idx, qsl):
        if enabled and r >= 0:
            slots[s:e] = table[r][pos[s:e] // size] * size + pos[s:e] % size


@replaces_kernel
def prepare_prefill_inputs_cpu(
    ids: Tensor, lookahead: Tensor, idx: Tensor, qsl: Tensor, tokens: Tensor, prefill_len: Tensor, computed: Tensor
) -> None:
    for _, r, s, e in rows(idx, qsl):
        c = int(computed[r])
        if c < prefill_len[r]:
            ids[s:e] = tokens[r, c : c + e - s]


@replaces_kernel
def prepare_pos_seq_lens_cpu(idx: Tensor, qsl: Tensor, computed: Tensor, pos: Tensor, seq_lens: Tensor) -> None:
    seq_lens.zero_()
    for b, r, s, e in rows(idx, qsl):
        c = int(computed[r])
        seq_lens[b] = c + e - s
        pos[s:e] = torch.arange(c, c + e - s)


@replaces_kernel
def combine_sampled_and_draft_tokens_cpu(
    ids: Tensor,
    idx: Tensor,
    last: Tensor,
    qsl: Tensor,
    seq_lens: Tensor,
    prefill_len: Tensor,
    draft: Tensor,
    cu: Tensor,
    n: int,
    new: int,
) -> Tensor:
    assert n == len(idx), "speculative decoding is not supported"
    for b, r, _, e in rows(idx, qsl):
        if seq_lens[b] > prefill_len[r]:
            ids[e - 1] = int(last[r])
    return qsl[1 : n + 1].long() - 1


@replaces_kernel
def post_update_cpu(
    idx: Tensor,
    computed: Tensor,
    last: Tensor,
    counts: Tensor,
    sampled: Tensor,
    num_sampled: Tensor,
    rejected: Tensor,
    qsl: Tensor,
    tokens: Tensor,
    total: Tensor,
) -> None:
    for b, r in enumerate(idx.tolist()):
        if r < 0:
            continue
        for t in sampled[b, : int(num_sampled[b])].tolist():
            last[r] = tokens[r, int(total[r])] = t
            total[r] += 1
            if counts is not None:
                counts[r, t] += 1
        computed[r] += (0 if qsl is None else int(qsl[b + 1] - qsl[b])) - int(rejected[b])


@replaces_kernel
def gumbel_sample_cpu(
    logits: Tensor,
    idx: Tensor,
    temperature: Tensor,
    seeds: Tensor,
    pos: Tensor,
    apply_temperature: bool,
    drafting: bool,
    fp64: bool,
) -> Tensor:
    t = temperature[idx].unsqueeze(1)
    x = logits.float() / torch.where(t > 0, t, 1.0) if apply_temperature else logits.float()
    return (x - torch.empty_like(x).exponential_().log() * (t > 0)).argmax(-1)


@replaces_kernel
def cpu_attn_get_scheduler_metadata(**_: Any) -> None:
    return None


@replaces_kernel
def cpu_attn_reshape_and_cache(
    key: Tensor, value: Tensor, key_cache: Tensor, value_cache: Tensor, slots: Tensor, isa: str, **_: Any
) -> None:
    keep = (slots >= 0).nonzero().flatten()
    block, offset = slots[keep] // key_cache.shape[2], slots[keep] % key_cache.shape[2]
    key_cache[block, :, offset] = key[keep]
    value_cache[block, :, offset] = value[keep]


@replaces_kernel
def cpu_attention_with_kv_cache(
    query: Tensor,
    key_cache: Tensor,
    value_cache: Tensor,
    output: Tensor,
    query_start_loc: Tensor,
    seq_lens: Tensor,
    scale: float,
    block_table: Tensor,
    **_: Any,
) -> None:
    q = query_start_loc.tolist()
    for b, (s, e) in enumerate(pairwise(q)):
        n = int(seq_lens[b])
        blocks = block_table[b, : -(-n // key_cache.shape[2])]
        k, v = (c[blocks].transpose(0, 1).flatten(1, 2)[None, :, :n] for c in (key_cache, value_cache))
        mask = torch.ones(e - s, n, dtype=torch.bool).tril(n - (e - s))
        output[s:e] = torch.nn.functional.scaled_dot_product_attention(
            query[s:e].transpose(0, 1)[None], k, v, mask, scale=scale, enable_gqa=True
        )[0].transpose(0, 1)
