"""The sizes of well-known models, as their config.json and weights have them."""

import json

import gguf


def _config(family, layers, heads, kv_heads, hidden, context, **more):
    sizes = {"num_hidden_layers": layers, "num_attention_heads": heads, "num_key_value_heads": kv_heads}
    return {"model_type": family, **sizes, "hidden_size": hidden, "max_position_embeddings": context, **more}


def _gpt_oss(layers, experts):
    kinds = ["sliding_attention", "full_attention"] * (layers // 2)
    mixture = {"num_local_experts": experts, "num_experts_per_tok": 4, "intermediate_size": 2880, "vocab_size": 201088}
    return _config(
        "gpt_oss", layers, 64, 8, 2880, 131072, head_dim=64, sliding_window=128, layer_types=kinds, **mixture
    )


def _qwen3_5(family, layers, heads, kv_heads, hidden):
    kinds = (["linear_attention"] * 3 + ["full_attention"]) * (layers // 4)
    text = _config(f"{family}_text", layers, heads, kv_heads, hidden, 262144, head_dim=256, layer_types=kinds)
    return {"model_type": family, "text_config": text, "vision_config": {"hidden_size": 1152, "num_heads": 16}}


QWEN3_8B = _config("qwen3", 36, 32, 8, 4096, 40960, head_dim=128, sliding_window=None, use_sliding_window=False)
GPT_OSS_20B, GPT_OSS_120B = _gpt_oss(24, 32), _gpt_oss(36, 128)
QWEN3_6_35B, QWEN3_8_27B = _qwen3_5("qwen3_5_moe", 40, 16, 2, 2048), _qwen3_5("qwen3_5", 64, 24, 4, 5120)
QWEN3_235B = _config(
    "qwen3_moe",
    94,
    64,
    4,
    4096,
    40960,
    head_dim=128,
    num_experts=128,
    num_experts_per_tok=8,
    moe_intermediate_size=1536,
)
QWEN3_EMBEDDING = _config("qwen3", 28, 16, 8, 1024, 32768, head_dim=128)
LLAMA_70B = _config("llama", 80, 64, 8, 8192, 131072)
SMOL = _config("llama", 30, 9, 3, 576, 8192)
DEEPSEEK_V3 = _config("deepseek_v3", 61, 128, 128, 7168, 163840, kv_lora_rank=512, qk_rope_head_dim=64)

SMALL_GGUF = {"block_count": 2, "embedding_length": 256, "attention.head_count": 4, "context_length": 4096}


def write_folder(folder, config, weights_bytes):
    """config.json and an index, with no weights."""
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    index = {"metadata": {"total_size": weights_bytes}, "weight_map": {"weight": "model-00001-of-00001.safetensors"}}
    (folder / "model.safetensors.index.json").write_text(json.dumps(index))
    return folder


def write_gguf(path, architecture, settings, padding=0):
    """With llama.cpp's own writer."""
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_array("general.tags", ["one", "two"])
    for key, value in settings.items():
        (writer.add_array if isinstance(value, list) else writer.add_uint32)(f"{architecture}.{key}", value)
    writer.add_float32(f"{architecture}.rope.freq_base", 1e6)
    writer.add_token_list([f"token{number}" for number in range(2000)])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    with path.open("ab") as stream:
        stream.write(bytes(padding))
    return path
