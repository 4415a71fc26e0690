from dataclasses import replace

import pytest

import model_configs as known
from ansible_collections.sparkrig.cluster.plugins.module_utils.models import folders
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import config_shape, fit

GIB = 2**30
BUDGET = fit.SPARK_GIB * GIB * fit.SHARE


def shape(config, weights=GIB):
    return config_shape.read(config, weights)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (known.QWEN3_8B, 147_456),
        (known.GPT_OSS_20B, 24_576),
        (known.GPT_OSS_120B, 36_864),
        (known.QWEN3_6_35B, 20_480),
        (known.QWEN3_8_27B, 65_536),
        (known.QWEN3_235B, 192_512),
        (known.LLAMA_70B, 327_680),
        (known.DEEPSEEK_V3, 70_272),
    ],
)
def test_the_published_cache_sizes_are_reproduced(config, expected):
    assert (shape(config).kv_bytes_per_token(2), shape(config).kv_bytes_per_token(1)) == (expected, expected // 2)


PLAIN = {"num_hidden_layers": 12, "num_attention_heads": 8, "num_key_value_heads": 2, "hidden_size": 512}
LAYER = 2 * 2 * 64 * 2
MAMBA = {"mamba_d_state": 16, "mamba_expand": 2}


@pytest.mark.parametrize(
    ("changes", "layers"),
    [
        ({"model_type": "llama", "num_key_value_heads": None}, 48),
        ({"model_type": "qwen2", "sliding_window": 4096, "use_sliding_window": False, "max_window_layers": 4}, 12),
        ({"model_type": "qwen2", "sliding_window": 4096, "use_sliding_window": True, "max_window_layers": 4}, 4),
        ({"model_type": "mistral", "sliding_window": 4096}, 12),
        ({"model_type": "gemma2", "head_dim": 64}, 6),
        ({"model_type": "gemma3_text"}, 2 * 4),
        ({"model_type": "gemma3n_text", "head_dim": 64, "num_kv_shared_layers": 5}, 1),
        ({"model_type": "gemma4_text", "attention_k_eq_v": True, "num_global_key_value_heads": 1}, 2 * 4),
        ({"model_type": "exaone4", "sliding_window": 4096, "sliding_window_pattern": "LLLG"}, 3),
        ({"model_type": "llama4_text", "head_dim": 64}, 3),
        ({"model_type": "qwen3_next", "head_dim": 64}, 3),
        ({"model_type": "jamba", "attn_layer_period": 8, "attn_layer_offset": 3, **MAMBA}, 2),
        ({"model_type": "bamba", "attn_layer_indices": [1, 5, 9], **MAMBA}, 3),
        ({"model_type": "nemotron_h", "hybrid_override_pattern": "M-M*-ME*M-M-", "ssm_state_size": 128}, 2),
        ({"model_type": "granitemoehybrid", "layer_types": ["mamba"] * 11 + ["attention"], **MAMBA}, 1),
        ({"model_type": "falcon", "multi_query": True}, 6),
        ({"model_type": "mllama_text_model", "cross_attention_layers": [3, 8]}, 10),
        ({"model_type": "qwen3_omni_moe_text", "max_position_embeddings": 10**30}, 12),
        ({"model_type": "bert"}, 0),
    ],
)
def test_only_layers_whose_cache_grows_are_counted(changes, layers):
    read = shape(PLAIN | changes)

    assert (read.unknown, read.kv_bytes_per_token(2)) == ("", layers * LAYER)


def test_a_nested_config_that_leaves_out_its_defaults_is_filled_in():
    text = {"model_type": "gemma3_text", "hidden_size": 2560, "num_hidden_layers": 34, "sliding_window": 1024}

    read = shape({"model_type": "gemma3", "text_config": text, "vision_config": {"num_hidden_layers": 27}})

    assert (read.kv_bytes_per_token(2), read.max_context) == (5 * 2 * 4 * 256 * 2, 131072)


@pytest.mark.parametrize(
    "changes",
    [
        {"model_type": "brand_new"},
        {"model_type": None},
        {"model_type": "qwen3", "layer_types": ["compressed_sparse_attention"] * 12},
        {"model_type": "qwen3", "num_attention_heads": "many"},
        {"model_type": "qwen3", "num_hidden_layers": 10**9},
        {"model_type": "qwen3", "rope_scaling": "yarn"},
    ],
)
def test_what_is_not_understood_is_unknown_and_gets_no_figure(changes):
    read = shape(PLAIN | changes)

    assert (bool(read.unknown), read.layers) == (True, ())


def test_windows_and_recurrent_state_count_for_each_request_and_not_for_each_token():
    load = fit.Load(context=131072, concurrency=2)

    assert fit.need(shape(known.GPT_OSS_20B), load).kv_bytes == 24_576 * (2 * 131072 + 2 * 128 + fit.BATCH_TOKENS)
    state = 4 * 32 * 128 * 128 + 2 * 3 * (32 * 128 + 2 * 16 * 128)
    assert fit.need(shape(known.QWEN3_6_35B), load).kv_bytes == 2 * (131072 * 20_480 + 30 * state)


@pytest.mark.parametrize(
    ("config", "nodes", "tensor", "pipeline", "weights", "cache"),
    [
        (known.QWEN3_235B, 2, 2, 1, 1 / 2, 1 / 2),
        (known.QWEN3_235B, 8, 8, 1, 1 / 8, 1 / 4),
        (known.DEEPSEEK_V3, 2, 2, 1, 1 / 2, 1),
        (known.SMOL, 2, 1, 2, 1 / 2, 1 / 2),
        (known.QWEN3_235B, 3, 1, 3, 32 / 94, 32 / 94),
        (known.LLAMA_70B, 6, 2, 3, 27 / 160, 27 / 160),
    ],
)
def test_each_rank_gets_its_share(config, nodes, tensor, pipeline, weights, cache):
    one, split = (fit.need(shape(config), fit.Load(nodes=count)) for count in (1, nodes))

    assert (split.tensor_parallel, split.pipeline_parallel) == (tensor, pipeline)
    assert (split.weights_bytes / one.weights_bytes, split.kv_bytes / one.kv_bytes) == pytest.approx((weights, cache))


def test_each_remedy_is_enough_and_no_more_than_needed():
    model, load = shape(known.LLAMA_70B, 72_656_585_760), fit.Load()

    def fits(**changes):
        return fit.need(model, replace(load, **changes)).total_bytes <= BUDGET

    assert fit.remedies(model, load, BUDGET) == [
        "more nodes: 2",
        "a shorter context: 19456 tokens",
        "less concurrency: 2",
        "a cache in fp8",
        "a smaller quantisation: weights of at most 51.7 GiB, 76% of these",
    ]
    assert (fits(context=19456), fits(context=20480), fits(concurrency=2), fits(concurrency=3)) == (True, False) * 2


def test_a_large_dense_model_is_slow_and_a_mixture_of_the_same_size_is_not():
    dense, mixture = shape(known.LLAMA_70B, 72_656_585_760), shape(known.GPT_OSS_120B, 65_248_893_184)

    assert "at most 3.8 tokens" in fit.slowness(dense, fit.need(dense, fit.Load()))
    assert fit.slowness(mixture, fit.need(mixture, fit.Load())) == ""
    assert fit.top_speed(mixture, fit.need(mixture, fit.Load())) > 58.8


HEADS = {"embedding_length": 2048, "attention.head_count": 16, "attention.head_count_kv": 2, "context_length": 4096}
WIDE = {"attention.key_length": 256, "attention.value_length": 256}
SSM = {"ssm.inner_size": 4096, "ssm.state_size": 128, "ssm.group_count": 16, "ssm.conv_kernel": 4}
LATENT = {"attention.key_length_mla": 192, "attention.kv_lora_rank": 512, "rope.dimension_count": 64}


@pytest.mark.parametrize(
    ("architecture", "settings", "expected"),
    [
        ("qwen3", {"block_count": 36, "attention.head_count_kv": 8}, 147_456),
        ("gpt-oss", {"block_count": 24, "attention.head_count_kv": 4, "attention.sliding_window": 128}, 24_576),
        ("qwen35moe", {"block_count": 40, **WIDE, **SSM}, 20_480),
        ("granitehybrid", {"block_count": 4, "attention.head_count_kv": [0, 0, 4, 0], **SSM}, 2048),
        ("deepseek2", {"block_count": 61, **LATENT}, 70_272),
        ("bert", {"block_count": 6}, 0),
    ],
)
def test_a_gguf_gives_the_same_figures_and_is_never_split(tmp_path, model_node, architecture, settings, expected):
    path = known.write_gguf(tmp_path / "model.gguf", architecture, HEADS | settings)

    read = fit.shape_of(folders.read_path(str(path))["description"])

    assert (read.unknown, read.kv_bytes_per_token(2), read.weights_bytes) == ("", expected, path.stat().st_size)
    assert fit.need(read, fit.Load(nodes=2)) == fit.need(read, fit.Load())
