"""The official client and real Ollama replicas, through the gateway."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import openai
import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from lab import serving
from lab.checks import faults_of, open_ports
from lab.scenarios import PAIR, A, B
from sparkrig import Client, RequestError

QUESTION = "What is the capital of France?"


@pytest.fixture
def client(lab):
    with Client.from_inventory(lab.inventory, retries=0) as opened:
        yield opened


def test_the_openai_client_streams(client):
    official = openai.OpenAI(base_url=client.urls[0], api_key=client.official.api_key)

    chunks = official.chat.completions.create(
        model="chat", messages=[{"role": "user", "content": QUESTION}], stream=True, temperature=0, max_tokens=24
    )

    pieces = [chunk.choices[0].delta.content or "" for chunk in chunks]
    assert ("Paris" in "".join(pieces), len(pieces) > 3) == (True, True)


@pytest.mark.parametrize("stopped", PAIR)
def test_stopping_one_replica_under_load_fails_no_new_request(client, nodes, stopped):
    answers, has_stopped, has_ended = [], threading.Event(), threading.Event()

    def load():
        while not has_ended.is_set():
            asked = {"model": "chat", "messages": [{"role": "user", "content": QUESTION}], "max_tokens": 2}
            is_new = has_stopped.is_set()
            with nullcontext() if is_new else suppress(openai.InternalServerError):
                answers.append(client.official.chat.completions.create(**asked))

    with ThreadPoolExecutor() as pool:
        loads = [pool.submit(load) for _ in range(3)]
        try:
            assert wait_until(lambda: len(answers) > 5, 120)
            nodes[stopped].check_output(f"systemctl stop {serving.unit_of('chat')}")
            has_stopped.set()
            before = len(answers)
            assert wait_until(lambda: len(answers) > before + 10, 120)
        finally:
            has_ended.set()
            nodes[stopped].check_output(f"systemctl start {serving.unit_of('chat')}")
    assert [one.result() for one in loads] == [None] * 3
    # The engine answers root as soon as it listens, but takes clients of the gateway only once it is ready.
    assert wait_until(lambda: serving.state_of(nodes[stopped], "chat").get("state") == "ready", 120)
    nodes[stopped].check_output("timeout 60 sh -c %s", "until curl -sf 127.0.0.1:11434; do sleep 1; done; sleep 3")
    serving.chat(nodes[stopped], 11434, "chat", QUESTION)


def test_a_stopped_gateway_or_relay_is_a_fault_until_a_run_starts_it(cluster, nodes, client):
    for host in nodes.values():
        host.check_output("systemctl stop sparkrig-gateway")

    status, doctor = cluster().status(), cluster().doctor(measure=False)

    assert cluster().up(tags="gateway").ok
    assert faults_of(status) == {("gateway_down", A), ("gateway_down", B)} <= faults_of(doctor)
    assert cluster().status().ok
    assert "Paris" in client.chat("chat", QUESTION, temperature=0, max_tokens=24).text


def test_a_key_is_in_no_output_or_file_of_a_node_and_can_be_revoked(lab, cluster, nodes, playbook):
    planted = "planted-key-0123456789"
    run = playbook("playbooks/keys.yml", "-vvv", "--diff", "-e", "gateway_add_key=agent")
    assert cluster(gateway_keys={"vault": planted}).up(tags="gateway").gateway["keys"] == ["agent", "default", "vault"]
    agent = Client.from_inventory(lab.inventory, key_name="agent")
    assert (agent.models(), Client(agent.urls, planted).models()) == (["chat"], ["chat"])
    for host in nodes.values():
        seen = host.check_output("ps -eo args; journalctl; cat /etc/sparkrig/gateway/* /var/lib/sparkrig/records/*")
        assert [key in seen + run.stdout for key in (planted, agent.official.api_key)] == [False, False]

    assert cluster().revoke_key("agent").gateway["keys"] == ["default", "vault"]
    assert cluster().up(tags="gateway").gateway["keys"] == ["default"]

    for refused in (agent, Client(agent.urls, planted)):
        with pytest.raises(RequestError, match="revoked"):
            refused.models()


def test_monitoring_reads_every_node_and_only_the_gateway_answers_the_network(lab, cluster, nodes):
    watched = cluster(monitoring_enabled=True)

    assert (result := watched.up(tags="monitoring")).ok, result

    ready = serving.ask(nodes[A], 9190, "/api/v1/query?query=sparkrig_deployment_restarts")["data"]["result"]
    assert sorted(one["metric"]["instance"] for one in ready) == [A, B], json.dumps(ready)
    assert {node: open_ports(lab, host, node) for node, host in nodes.items()} == {A: [22, 4000], B: [22]}
    assert watched.up(tags="monitoring").changed == {A: 0, B: 0}
    assert cluster().up(tags="monitoring").ok
    assert [host.run("pgrep -f '^/usr/bin/prometheus'").stdout for host in nodes.values()] == ["", ""]
