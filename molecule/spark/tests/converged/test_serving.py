"""All five engines side by side. Only Ollama, Docker, sshd and Open MPI are real. The tests build on each other."""

import json
import time
from functools import partial

import pexpect
import pytest
import yaml

import model_configs as known
from lab import serving
from lab.checks import faults_of, open_ports, running_test_servers
from lab.faults import until
from lab.machine import CHECKOUT
from lab.remote_hub import RemoteHub
from lab.scenarios import PAIR, A, B
from lab.serving import NGC, ask, chat, run_of, state_of, unit_of
from sparkrig import Client, Cluster

MODELS = {
    "nvidia/Qwen3.6-35B-A3B-NVFP4": known.QWEN3_6_35B,
    "Qwen/Qwen3-8B": known.QWEN3_8B,
    "Qwen/Qwen3-Embedding-0.6B": known.QWEN3_EMBEDDING,
    "Qwen/Qwen3-235B-A22B-GPTQ-Int4": known.QWEN3_235B,
    "nvidia/Llama-3.1-8B-Instruct-FP4": known.SMOL,
}
AGENT, SMALL, EMBED, LARGE, LLAMA = MODELS
AWKWARD = """{"a": "it's 100% $HOME `id` \\\\ {{ 1 + 1 }}"}"""
SECRET = "hunter2 " + AWKWARD
DEPLOYMENTS = {
    "agent": {"engine": "vllm", "model": AGENT, "nodes": [A]},
    "small": {
        "engine": "vllm",
        "model": SMALL,
        "nodes": [A],
        "args": ["--chat-template", AWKWARD],
        "env": {"S": SECRET},
    },
    "embed": {"engine": "vllm", "model": EMBED, "nodes": [A]},
    "large": {"engine": "vllm", "model": LARGE, "backend": "ray", "image": NGC},
    "json": {"engine": "sglang", "model": SMALL, "layout": "split", "context": 4096},
    "trt": {"engine": "tensorrt_llm", "model": LLAMA, "layout": "split"},
    "studio": {"engine": "lmstudio", "model": "/srv/own/model.gguf", "nodes": [B]},
}
SPLITS = ("large", "json", "trt")


class Unsafe(str):
    pass


yaml.SafeDumper.add_representer(Unsafe, lambda dumper, text: dumper.represent_scalar("!unsafe", str(text)))


def unsafe(value):
    if isinstance(value, dict):
        return {key: unsafe(item) for key, item in value.items()}
    return (
        [unsafe(item) for item in value] if isinstance(value, list) else Unsafe(value) if "{{" in str(value) else value
    )


@pytest.fixture(scope="module")
def declare(lab, nodes, tmp_path_factory):
    """Gives a cluster with these changes to the deployments, on nodes with a Spark's memory."""
    folder = tmp_path_factory.mktemp("serving")
    (hub := RemoteHub(nodes[A])).start()
    for name, config in MODELS.items():
        hub.add_like(name, config)
    for name in serving.STAND_INS:
        serving.give_stand_in(nodes[A], name)
    serving.put(lab, B, "/srv/own/model.gguf", known.write_gguf(folder / "m", "llama", known.SMALL_GGUF).read_bytes())
    for node in nodes:
        serving.show_memory(lab, node)
    usual = yaml.safe_load((CHECKOUT / "molecule/lab/inventory/lab.yml").read_text())["sparks"]["vars"]

    def cluster(changes=None, **variables):
        deployments = usual["sparkrig_deployments"] | DEPLOYMENTS
        deployments |= {name: deployments.get(name, {}) | change for name, change in (changes or {}).items()}
        given = {"sparkrig_deployments": unsafe(deployments), "models_hf_endpoint": "http://127.0.0.1:8099"}
        (folder / "variables.yml").write_text(yaml.safe_dump(given | serving.lmstudio_release() | variables))
        return Cluster(lab.inventory, variable_files=[folder / "variables.yml"])

    yield cluster
    for host in nodes.values():
        host.check_output("umount /proc/meminfo")


def runs(nodes):
    return {(node, name): run_of(host, name) for node, host in nodes.items() for name in (*DEPLOYMENTS, "chat")}


def port_of(host, name):
    return json.loads(host.file(f"/var/lib/sparkrig/records/deployment-{name}.json").content_string)["port"]


def until_ready(host, name, after):
    state = partial(state_of, host, name)
    until(lambda: (now := state())["state"] == "ready" and now["since"] >= after, state, 180)


def test_an_unknown_flag_is_caught_before_the_download(declare, nodes):
    result = declare({"agent": {"args": ["--enable-prefix-cashing"]}}).up(tags="vllm")

    assert faults_of(result) == {("flags_refused", A)}, result
    assert "--enable-prefix-cashing" in result.findings[-1]["measured"]
    assert RemoteHub(nodes[A]).served_mib() == 0


def test_the_plan_changes_nothing_and_shows_each_ranks_command(declare, nodes):
    result = declare().plan()

    assert result.ok, result
    large = next(one for one in result.plan if one["name"] == "large")
    assert (large["preset"], [rank["action"] for rank in large["ranks"]]) == ("qwen3-235b", ["start", "start"])
    assert "--distributed-executor-backend ray" in large["ranks"][0]["commands"][-1]
    assert "ollama serve" in result.overview
    assert "hunter2" not in repr(result)
    assert (RemoteHub(nodes[A]).served_mib(), nodes[A].file(f"/etc/systemd/system/{unit_of('large')}").exists) == (
        0,
        False,
    )


def test_all_five_engines_answer_and_a_rerun_changes_nothing(declare, nodes):
    steps = []

    result = declare().up(on_progress=steps.append)

    assert result.ok, result
    served = {(one["name"], one["node"]) for one in result.endpoints}
    assert served == {(name, B if name == "studio" else A) for name in DEPLOYMENTS} | {("chat", A), ("chat", B)}
    assert any("large: ready; spark-a talks by NET/IB on roceP2p1s0f1, rocep1s0f1" in step.text for step in steps)
    assert all(state_of(nodes[A], name)["transport"][B] == "NET/IB on roceP2p1s0f0, rocep1s0f0" for name in SPLITS)
    before = runs(nodes)
    assert declare().up().changed == {A: 0, B: 0}
    assert runs(nodes) == before


def test_the_gateway_serves_all_five_and_nothing_else_answers_the_network(declare, lab, nodes):
    with Client.from_inventory(lab.inventory, retries=0) as client:
        assert set(client.models()) == {*DEPLOYMENTS, "chat"}
        for name in set(client.models()) - {"embed"}:
            assert "Paris" in client.chat(name, "What is the capital of France?", temperature=0, max_tokens=24).text
        assert client.embed("embed", "x") == [[0.6, 0.8]]
    assert {node: open_ports(lab, host, node) for node, host in nodes.items()} == {A: [22, 4000], B: [22]}


def test_the_doctor_finds_no_fault_and_takes_no_rank_for_the_owners(declare):
    result = declare().doctor(measure=False)

    assert (result.ok, {one["name"] for one in result.deployments} >= set(DEPLOYMENTS)) == (True, True), result
    assert "not sparkrig's" not in result.overview


def test_an_agents_set_shares_one_node(declare, nodes):
    host, tool = nodes[A], {"type": "function", "function": {"name": "look"}}

    assert chat(host, port_of(host, "agent"), "agent", "Look.", tools=[tool])["tool_calls"] == [tool]
    assert "Paris" in chat(host, port_of(host, "small"), "small", "Where?")["content"]
    assert ask(host, port_of(host, "embed"), "/v1/embeddings", {"model": "embed", "input": "x"})["data"][0]["embedding"]


def test_args_and_env_arrive_byte_for_byte_and_env_is_in_no_log_or_argument(declare, nodes):
    launch = ask(nodes[A], port_of(nodes[A], "small"), "/stand-in/launch")

    assert (launch["argv"][-1], launch["environment"]["S"]) == (AWKWARD, SECRET)
    shown = "journalctl --no-pager; ps -eww -o args; docker inspect $(docker ps -q); systemctl cat 'sparkrig-*'"
    assert "hunter2" not in nodes[A].check_output(shown)


def test_only_peers_reach_the_ranks_ports(declare, lab, nodes):
    spec = json.loads(nodes[A].file("/etc/sparkrig/deployments/large.json").content_string)
    on_lan = yaml.safe_load((lab.inventory / "hosts.yml").read_text())["sparks"]["hosts"][A]["ansible_host"]

    def reaches(address):
        return nodes[B].run(f"timeout 2 bash -c ': </dev/tcp/{address}/{spec['link_ports'][0]}'").rc == 0

    assert (reaches(spec["ranks"][0]["address"]), reaches(on_lan)) == (True, False)
    assert nodes[A].socket(f"tcp://0.0.0.0:{spec['link_ports'][0]}").is_listening


def test_a_failed_start_ends_with_its_cause_and_restarts_no_other(declare, nodes):
    before = runs(nodes)

    result = declare({"embed": {"env": {"LAB_FAULT": "crash"}}}).up(tags="vllm")

    assert faults_of(result) == {("engine_failed", A), ("rolled_back", A)}, result
    assert "embed: it gave up: no room for the cache\n" in result.findings[-2]["measured"]
    assert "| ValueError: No available memory" in result.findings[-2]["measured"]
    assert declare().up(tags="vllm").ok
    assert {key for key, run in runs(nodes).items() if run != before[key]} == {(A, "embed")}


def test_lm_studio_on_the_cpu_of_a_gpu_node_is_a_fault(declare):
    result = declare({"studio": {"env": {"LAB_FAULT": "cpu"}}}, sparkrig_waived_findings=[]).up(tags="lmstudio")

    assert faults_of(result) == {("engine_failed", B), ("rolled_back", B)}, result
    assert "no CUDA engine" in result.findings[-2]["measured"]
    assert declare(sparkrig_waived_findings=[]).up(tags="lmstudio").ok


def test_a_split_is_not_served_over_tcp_or_a_slow_rail_or_by_halves(declare, nodes, fault):
    on_tcp = declare({"json": {"env": {"LAB_FAULT": "tcp"}}})
    assert faults_of(on_tcp.up(tags="sglang", limit=B)) == {("split_limited", "")}
    assert faults_of(on_tcp.up(tags="sglang")) == {("transport_wrong", A), ("transport_wrong", B), ("rolled_back", A)}

    fault(nodes[B], "gbits-roceP2p1s0f0", 13)
    again = declare(serving_restart=True, serving_only=["json"])
    assert faults_of(again.up(tags="sglang")) == {("rdma_13_gbits", B)}
    assert not any(running_test_servers(host) or "json" in host.check_output("docker ps") for host in nodes.values())

    nodes[B].check_output("lab-fault clear")
    assert declare().start("json").ok


@pytest.mark.parametrize(
    ("node", "name", "kill"),
    [(B, "trt", "docker kill sparkrig-deployment-trt"), (B, "studio", "pkill -KILL -f '[l]ms daemon up'")],
)
def test_a_rank_that_dies_is_noticed_and_all_start_again(declare, nodes, node, name, kill):
    head = nodes[B if name == "studio" else A]
    before = time.time()

    nodes[node].check_output(kill)

    until_ready(head, name, after=before)
    assert "Paris" in chat(head, port_of(head, name), name, "Where?")["content"]


def test_status_and_logs_cover_all_ranks(declare, lab, nodes):
    status, logs = declare().status(), declare().logs("json")

    assert status.ok, status
    assert {one["state"] for one in status.deployments} == {"ready"}
    assert [(one["node"], one["role"]) for one in status.deployments if one["name"] == "json"] == [
        (A, "head"),
        (B, "worker"),
    ]
    assert {line["node"] for line in logs.logs if "Using network IB" in line["text"]} == set(PAIR)
    assert declare().logs("jsn").bad_input

    session = pexpect.spawn("sparkrig", ["logs", "-f", "agent", "-i", str(lab.inventory)], encoding="utf-8", timeout=90)
    session.expect("spark-a agent . sparkrig: ready")
    nodes[A].check_output(f"systemctl restart {unit_of('agent')}")
    session.expect("spark-a agent . sparkrig: stopped")
    session.expect("spark-a agent . sparkrig: ready")
    session.sendintr()
    session.read()
    assert session.wait() == 0


def test_stop_holds_until_start_and_caches_persist(declare, nodes):
    assert faults_of(declare().verify(nccl=True)) == {("model_loaded", A), ("model_loaded", B)}
    starts = "cat /var/lib/docker/volumes/sparkrig-cache-*/_data/starts | wc -l"
    before = int(nodes[A].check_output(starts))

    assert declare().stop().ok
    assert declare({"large": {"prot": 1}}).start().bad_input
    held = declare().up()

    assert held.ok, held
    assert {one["measured"] for one in held.findings if one["name"] == "deployment_held"} == {*DEPLOYMENTS, "chat"}
    for host in nodes.values():
        assert not host.check_output(
            "docker ps -aq; pgrep -x ollama; ls /etc/systemd/system/*.wants | grep deployment-; true"
        )
    assert declare().start(["large", "chat"]).ok
    states = {(one["name"], one["state"]) for one in declare().status().deployments}
    assert {name for name, state in states if state != "stopped"} == {"large", "chat"}
    assert int(nodes[A].check_output(starts)) == before + 1

    run = runs(nodes)
    assert declare().restart().ok
    assert {key for key, now in runs(nodes).items() if now != run[key]} == {
        (n, d) for n in PAIR for d in ("large", "chat")
    }


def test_nccl_is_measured_and_its_transport_proved(declare):
    assert declare().stop().ok

    good = declare(fabric_gate_duration=1).verify(nccl=True)
    slow = declare(fabric_gate_duration=1, nccl_extra_variables={"LAB_FAULT": "slow"}).verify(nccl=True)

    assert good.ok, good
    assert "spark-b by NET/IB" in good.nccl
    assert faults_of(slow) == {("nccl_slow", "")}


def test_nccl_is_not_measured_beside_a_program_that_holds_the_gpu(declare, nodes, fault):
    fault(nodes[B], "gpu-users", "1, 20480")

    result = declare(fabric_gate_duration=1).verify(nccl=True)

    assert faults_of(result) == {("model_loaded", B)}, result


def test_removed_deployments_leave_only_their_weights(declare, cluster, nodes):
    assert declare().start("json").ok

    assert cluster().up().ok
    assert cluster().start().ok

    for host in nodes.values():
        assert host.check_output("ls /etc/sparkrig/deployments; docker ps -aq").split() == ["chat.json"]
        assert host.check_output("nft list table inet sparkrig | grep -o 'deployment_[a-z]*'") == "deployment_chat"
        assert host.file("/var/lib/sparkrig/models/hub/models--Qwen--Qwen3-8B").is_directory
