"""The architectures whose cache sparkrig can work out, by model_type. Any other is said to be unknown."""

from typing import Any


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# config.json says all that there is to know of these.
PLAIN = _names("""
    apertus arcee bamba bloom cohere deepseek_v2 deepseek_v3 deepseek_v32 dots1 ernie4_5 ernie4_5_moe ernie4_5_moe_vl
    exaone falcon falcon_h1 falcon_mamba glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe glm_moe_dsa gpt2 gpt_bigcode
    gpt_neox gptj granite granitemoe granitemoehybrid hunyuan_v1_dense hunyuan_v1_moe internlm2 internlm3 jamba
    kimi_k2 kimi_linear lfm2 lfm2_moe mamba mamba2 minimax_m2 ministral ministral3 mistral4 mixtral mllama nemotron
    nemotron_h olmo olmo2 olmoe opt phi phi3 phi4mm phimoe qwen2 qwen2_5_omni qwen2_5_vl qwen2_moe qwen2_vl qwen3_moe
    qwen3_omni_moe qwen3_vl qwen3_vl_moe seed_oss smollm3 stablelm starcoder2
""")
# They read a text in one go, and keep no cache.
ENCODERS = _names("""
    bert distilbert modernbert mpnet nomic_bert roberta xlm-roberta
""")

_GEMMA = {"num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "hidden_size": 2304}
_GEMMA4 = {**_GEMMA, "sliding_window_pattern": 6, "sliding_window": 512, "global_head_dim": 512}
_DELTA = {
    "head_dim": 256,
    "full_attention_interval": 4,
    "linear_conv_kernel_dim": 4,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "linear_num_key_heads": 16,
    "linear_num_value_heads": 32,
}
_SEVEN_B = {"hidden_size": 4096, "num_hidden_layers": 32, "num_attention_heads": 32}
# What transformers assumes where config.json is silent, as a nested one often is.
DEFAULTS: dict[str, dict[str, Any]] = {
    "cohere2": {"sliding_window_pattern": 4, "sliding_window": 4096},
    "exaone4": {"sliding_window_pattern": 4},
    "gemma": {"head_dim": 256},
    "gemma2": {**_GEMMA, "sliding_window_pattern": 2, "sliding_window": 4096},
    "gemma3": {
        **_GEMMA,
        "num_hidden_layers": 26,
        "sliding_window_pattern": 6,
        "sliding_window": 4096,
        "max_position_embeddings": 131072,
    },
    "gemma3n": {"head_dim": 256, "sliding_window_pattern": 5, "sliding_window": 512, "num_kv_shared_layers": 15},
    "gemma4": _GEMMA4,
    "gemma4_unified": _GEMMA4,
    "gpt_oss": {"head_dim": 64, "sliding_window_pattern": 2, "sliding_window": 128},
    "llama": _SEVEN_B,
    "llama4": {"head_dim": 128, "sliding_window_pattern": 4, "attention_chunk_size": 8192},
    "mistral": {**_SEVEN_B, "num_key_value_heads": 8},
    "olmo3": {"sliding_window_pattern": 4, "sliding_window": 4096},
    "qwen3": {"head_dim": 128},
    "qwen3_5": _DELTA,
    "qwen3_5_moe": _DELTA,
    "qwen3_next": _DELTA,
}

GGUF_ENCODERS = _names("""
    bert gemma-embedding jina-bert-v2 jina-bert-v3 modern-bert nomic-bert nomic-bert-moe
""")
# Every so many layers one sees the whole context. llama.cpp knows this by architecture, and most files do not say.
GGUF_WINDOW_PATTERNS = {
    "cohere2": 4,
    "exaone4": 4,
    "gemma2": 2,
    "gemma3": 6,
    "gemma3n": 5,
    "gemma4": 6,
    "gpt-oss": 2,
    "gptoss": 2,
    "llama4": 4,
    "olmo2": 4,
}
GGUF_PLAIN = _names("""
    apertus arcee bloom chatglm command-r deci deepseek deepseek2 dots1 ernie4_5 ernie4_5-moe exaone falcon falcon-h1
    gemma glm4 glm4moe glm4moelite gpt2 gptneox granite granitehybrid granitemoe hunyuan-dense hunyuan-moe internlm2
    jamba lfm2 lfm2moe llama mamba mamba2 minimax-m2 mistral3 mistral4 nemotron nemotron_h nemotron_h_moe olmo olmoe
    phi2 phi3 phimoe qwen2 qwen25vl qwen2moe qwen2vl qwen3 qwen35 qwen35moe qwen3moe qwen3next qwen3vl qwen3vlmoe
    seed_oss smollm3 stablelm starcoder2
""")
