import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import deployments
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.engines import ENGINES, flags, presets

VLLM = {"engine": "vllm", "model": "lab/model"}
QWEN = {"engine": "vllm", "model": "nvidia/Qwen3.6-35B-A3B-NVFP4"}


def read(declaration, nodes="ab"):
    parsed, found = deployments.parse({"chat": declaration}, list(nodes))
    assert found == []
    return parsed[0]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"model": "gpt-oss:20b"}, "Ollama's library"),
        ({"model": "/local", "revision": "v1"}, "only for a Hugging Face model"),
        ({"args": ["--gpu-memory-utilization", 0.9]}, "memory_gib sets a size"),
        ({"args": ["--gpu_memory_utilization=0.9"]}, "memory_gib sets a size"),
        ({"args": ["--gpu-mem", "0.9"]}, "memory_gib sets a size"),
        ({"args": ["--max-", "9"]}, "in full"),
        ({"args": ["--config", "x.yml"]}, "overrule the plan"),
        ({"args": ["--seed 1"]}, "two entries"),
        ({"args": ["--max-model-len"]}, "no value"),
        ({"args": ["--max-model-len", "lots"]}, "whole number"),
        ({"args": "--x 'open"}, "a shell would refuse"),
        ({"args": {"--seed": 1}}, "a list such as"),
        ({"args": ["--max-model-len=99"], "context": 100}, "100 here and 99 in args"),
        ({"args": ["-tp", 4]}, "a product of 2"),
        ({"tensor_parallel": 2, "pipeline_parallel": 2}, "a product of 2"),
        ({"backend": "ray", "layout": "replicas"}, "one layout"),
        ({"memory_gib": 0.8}, "not a share"),
        ({"mounts": ["/a:/b"]}, "same path"),
        ({"image": "vllm/vllm-openai latest"}, "an image such as"),
        ({"preset": "qwen3-8"}, "Did you mean qwen3-8b?"),
        ({"preset": "qwen3-8b-sglang"}, "is for sglang"),
        ({"env": {"VLLM_API_KEY": "hunter2"}}, "loopback"),
        ({"env": {"NCCL_DEBUG": "WARN"}}, "proves the transport"),
        ({"backend": "ray", "nodes": "a"}, "two or more nodes"),
        ({"args": ["--kv-offloading-size", 60]}, "one pool"),
        ({"build": True}, "vLLM cannot honour"),
        ({"engine": "sglang", "backend": "ray"}, "by itself"),
        ({"engine": "sglang", "args": ["--mem-fraction-static", "0.9"]}, "memory_gib"),
        ({"engine": "lmstudio", "layout": "split"}, "cannot split"),
        ({"engine": "lmstudio", "kv_dtype": "fp8"}, "LM Studio cannot honour"),
        ({"engine": "tensorrt_llm", "options": {"kv_cache_config": {"max_tokens": 9}}}, "the plan sets this"),
        ({"engine": "tensorrt_llm", "options": {"kv_cache_config": 1}}, "a mapping"),
        ({"engine": "tensorrt_llm", "args": ["--extra_llm_api_options", "/x"]}, "the key options"),
    ],
)
def test_what_an_engine_cannot_honour_is_refused_with_a_suggestion(change, said):
    parsed, found = deployments.parse({"chat": VLLM | change}, ["a", "b"])

    assert (parsed, len(found)) == ([], 1)
    assert said in " ".join(found[0].values())
    assert "hunter2" not in repr(found)


@pytest.mark.parametrize(
    ("engine", "args"),
    [
        ("vllm", "--max-model-len 8K --max_num_seqs=2 -tp 2 --kv-cache-dtype fp8 --seed 1"),
        ("sglang", "--context-length=8192 --max-running-requests 2 --tp 2 --kv-cache-dtype fp8 --seed 1"),
        (
            "tensorrt_llm",
            "--backend pytorch --max_seq_len 8192 --max_batch_size 2 --tp_size 2 --kv_cache_dtype fp8 --seed 1",
        ),
    ],
)
def test_flags_that_the_plan_owns_feed_it(engine, args):
    one = read(VLLM | {"engine": engine, "args": args})

    assert (one["context"], one["concurrency"], one["kv_dtype"]) == (8192, 2, "fp8")
    assert (one["layout"], one["tensor_parallel"], one["pipeline_parallel"], one["args"]) == (
        "split",
        2,
        1,
        ["--seed", "1"],
    )


def test_other_args_pass_byte_for_byte_and_unquoted_json_stays_json():
    words = ["--chat-template", " {{ x }} 'a' \"b\" 100% $HOME\n", "--seed", -1, "--x", {"on": True, "é": [1]}, ""]

    assert read(VLLM | {"args": words})["args"] == [*words[:3], "-1", "--x", '{"on": true, "é": [1]}', ""]


def test_a_preset_applies_by_itself_and_gives_way_to_the_declaration():
    own = ["--moe-backend=cutlass", "--no-enable-prefix-caching"]
    plain, changed = read(QWEN), read(QWEN | {"kv_dtype": "auto", "args": own})

    assert (plain["preset"], plain["kv_dtype"], plain["args"][2:4]) == (
        "qwen3.6-35b",
        "fp8",
        ["--moe-backend", "marlin"],
    )
    assert (changed["kv_dtype"], changed["args"][-2:]) == ("auto", own)
    assert not {"marlin", "--enable-prefix-caching"} & set(changed["args"])
    assert read(QWEN | {"preset": "none"})["args"] == read(QWEN | {"engine": "sglang"})["args"] == []


@pytest.mark.parametrize("name", presets.read_all())
def test_a_preset_is_enough_alone_and_sets_nothing_that_the_plan_owns(name):
    preset, one = presets.read_all()[name], read({"preset": name})

    assert read({"engine": preset["engine"], "model": preset["model"], **preset.get("keys", {})}) == one
    assert flags.take_owned(one["args"], ENGINES[one["engine"]].owned_flags) == (one["args"], {})
