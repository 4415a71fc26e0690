"""What each engine is told, from a declaration and a model's shape."""

import shlex

import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import head
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import lock_file
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models import run
from builders import names
from serving_builders import GIB, Served, ready_sparks

LARGE = {"engine": "vllm", "model": "Qwen/Qwen3-235B-A22B-GPTQ-Int4"}
OSS = {"engine": "vllm", "model": "openai/gpt-oss-120b"}
SMALL = {"engine": "vllm", "model": "lab/model"}


def processes(declaration, **given):
    served = Served({"chat": declaration}, **given)
    assert served.findings == []
    return [spec["process"] for spec in served.specs("chat")]


def value(process, flag):
    return process["command"][process["command"].index(flag) + 1]


def layouts(served):
    return {name: sizing["layout"] for name, sizing in served.sized.items()}


def test_replicas_where_there_is_room_and_else_the_largest_is_split():
    assert layouts(Served({"x": OSS})) == {"x": "replicas"}
    assert layouts(Served({"x": LARGE})) == {"x": "split"}
    assert layouts(Served({"x": SMALL, "y": OSS})) == {"x": "replicas", "y": "split"}


def test_a_layout_and_its_nodes_are_kept_by_the_lock_file_or_by_the_nodes(tmp_path):
    first = Served({"x": SMALL, "y": OSS}, lock=lock_file.Lock(str(path := tmp_path / "lock.yml")))
    decision = {"choice": first.choice | {"images": {}}, "sized": first.sized}
    path.write_text(run.lock_text(decision, first.plan, {}, []))

    by_lock = Served({"y": OSS}, ready_sparks("abc"), lock_file.read(str(path)))

    assert (layouts(by_lock), by_lock.deployment("y")["nodes"]) == ({"y": "split"}, ["a", "b"])
    assert layouts(Served({"y": OSS}, first.running())) == {"y": "split"}
    assert layouts(Served({"y": SMALL}, first.facts)) == {"y": "replicas"}


def test_a_kept_layout_that_no_longer_fits_is_not_changed_unasked():
    facts = Served({"x": OSS}).running()

    found = Served({"x": OSS | {"context": 131072, "concurrency": 8}}, facts).findings

    assert names(found) == [("memory_exceeded", "a"), ("memory_exceeded", "b")]
    assert "one of: layout: split" in found[0]["cure"]


@pytest.mark.parametrize(
    ("declaration", "said"),
    [
        (SMALL | {"model": "lab/model-GGUF"}, "ollama or lmstudio"),
        (SMALL | {"engine": "lmstudio"}, "a GGUF repository"),
        (SMALL | {"engine": "tensorrt_llm", "model": "lab/encoder"}, "with vllm"),
        (LARGE | {"engine": "tensorrt_llm", "build": True}, "Remove the key build"),
        (SMALL | {"context": 65536}, "40960 or less"),
        (SMALL | {"model": "lab/smol", "tensor_parallel": 2}, "its 9 heads"),
        (SMALL | {"memory_gib": 20}, "at least 23.6"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(declaration, said):
    (found,) = Served({"chat": declaration}).findings

    assert found["name"] == "model_unsuitable"
    assert said in " ".join(found.values())


def test_vllm_gets_the_cache_that_the_plan_counted_and_a_share_to_match():
    first, worker = processes(LARGE)

    assert int(value(first, "--kv-cache-memory-bytes")) == (4 * 32768 + 5 * 16) * 192512 // 2
    assert (value(first, "--gpu-memory-utilization"), value(first, "--tensor-parallel-size")) == ("0.62", "2")
    assert (value(worker, "--node-rank"), value(worker, "--master-addr")) == ("1", "192.168.100.10")
    assert ["--headless" in one["command"] for one in (first, worker)] == [False, True]
    assert [one["environment"]["VLLM_HOST_IP"] for one in (first, worker)] == ["192.168.100.10", "192.168.100.11"]
    assert "--device=/dev/infiniband" in worker["docker_options"]


def test_a_rank_that_is_alone_needs_no_link():
    alone = processes(SMALL)[0]

    assert (alone["environment"]["NCCL_SOCKET_IFNAME"], value(alone, "--host")) == ("lo", "127.0.0.1")
    assert "infiniband" not in repr(alone)


def test_memory_gib_gives_the_rest_to_the_cache():
    vllm, sglang = (processes(SMALL | {"engine": engine, "memory_gib": 28})[0] for engine in ("vllm", "sglang"))

    assert 9 * GIB <= int(value(vllm, "--kv-cache-memory-bytes")) < 9.1 * GIB
    assert int(value(sglang, "--max-total-tokens")) == 9 * GIB // 147456 + 64


def test_sglang_is_told_what_windows_and_states_need_and_must_make_one_requests_cache():
    hybrid = {"model": "lab/hybrid", "context": 8192}
    served = Served({"v": SMALL | hybrid, "s": SMALL | hybrid | {"engine": "sglang"}})
    spec = served.specs("s")[0]

    assert value(processes(OSS | {"engine": "sglang"})[0], "--swa-full-tokens-ratio") == "0.067"
    assert value(spec["process"], "--max-mamba-cache-size") == "20"
    assert served.sized["s"]["kv_bytes"] > served.sized["v"]["kv_bytes"]
    assert [names(head.short_cache(spec, tokens)) for tokens in (8191, 8192)] == [[("cache_too_small", "a")], []]


def test_speculative_decoding_is_said_not_to_be_counted():
    args = ["--speculative-config", {"method": "mtp"}]

    assert names(Served({"chat": SMALL | {"args": args}}).findings) == [("fit_unknown", "")]


def test_an_unknown_architecture_gets_an_allowance_and_never_all_memory():
    served = Served({"chat": SMALL | {"model": "lab/novel"}})
    process = served.specs("chat")[0]["process"]

    assert (names(served.findings), value(process, "--max-model-len")) == ([("fit_unknown", "")], "8192")
    assert (value(process, "--gpu-memory-utilization"), "--kv-cache-memory-bytes" in process["command"]) == (
        "0.1",
        False,
    )


def test_the_task_is_read_from_the_model():
    process = processes(SMALL | {"model": "lab/encoder"})[0]

    assert (value(process, "--runner"), "--max-model-len" in process["command"]) == ("pooling", False)


def test_heads_that_do_not_divide_take_a_pipeline_and_both_kinds_combine():
    smol = processes(SMALL | {"model": "lab/smol", "layout": "split"})[0]
    both = Served({"chat": LARGE | {"tensor_parallel": 2}}, ready_sparks("abcd")).sized["chat"]

    assert (value(smol, "--tensor-parallel-size"), value(smol, "--pipeline-parallel-size")) == ("1", "2")
    assert (both["tensor_parallel"], both["pipeline_parallel"]) == (2, 2)


def test_ray_is_baked_in_once_for_all_deployments_of_an_image():
    on_ray = SMALL | {"backend": "ray", "image": "nvcr.io/nvidia/vllm:26.05-py3"}
    served = Served({"x": on_ray, "y": on_ray})
    (order,) = served.work()["artifacts"]
    first, worker = (spec["process"] for spec in served.specs("y"))

    assert (order["nodes"], order["artifact"]["place"]) == (["a", "b"], worker["image"])
    assert (first["keeps_entrypoint"], "--shutdown-timeout" in first["command"]) == (True, False)
    assert "--address=192.168.100.10:25200" in worker["command"]
    assert "--port=25000" in served.specs("x")[0]["process"]["prelude"]


def test_gpt_oss_gets_its_vocabulary_for_offline_use():
    served = Served({"chat": OSS})
    (order,) = served.work()["artifacts"]

    assert served.specs("chat")[0]["process"]["environment"]["TIKTOKEN_ENCODINGS_BASE"] == order["artifact"]["place"]


def test_tensorrt_llm_keeps_args_whole_under_mpi_and_caps_its_cache():
    awkward = ["--chat_template", "two words $HOME"]
    options = {"kv_cache_config": {"enable_block_reuse": False}}
    first, worker = processes(
        SMALL | {"engine": "tensorrt_llm", "layout": "split", "args": awkward, "options": options}
    )

    assert (shlex.split(first["files"]["serve"])[-2:], worker["command"][0]) == (awkward, "/usr/sbin/sshd")
    assert "--max_seq_len 32768 --max_num_tokens 8192" in first["files"]["serve"]
    assert first["environment"]["OMPI_MCA_btl_tcp_if_include"] == "192.168.100.0/24"
    assert yaml.safe_load(worker["files"]["options.yml"])["kv_cache_config"] == {
        "enable_block_reuse": False,
        "max_tokens": 4 * 32768,
        "free_gpu_memory_fraction": 0.8,
    }


def test_another_lm_studio_release_needs_its_checksum():
    declared = {"chat": {"engine": "lmstudio", "model": "lab/model-GGUF"}}

    (order,) = Served(declared).work("lmstudio")["artifacts"]
    (found,) = Served(declared, lmstudio_version="0.0.26-1").work("lmstudio")["findings"]

    assert order["artifact"]["downloads"]["llmster.tar.gz"]["url"].endswith("/0.0.25-1-linux-arm64.full.tar.gz")
    assert "Set lmstudio_checksum" in found["cure"]
