"""Real Ollama, vLLM, Open WebUI and Prometheus, as their users meet them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Literal
from urllib.parse import quote

import openai
import pexpect
import pydantic
import pytest
from selenium.webdriver import Keys

from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from lab import browser, real_engines, serving
from lab.checks import open_ports
from lab.clients import Gateway, Stream
from lab.faults import until
from lab.machine import CHECKOUT
from lab.scenarios import A, B
from sparkrig import Client, Cluster

QUESTION = "What is the capital of France?"
ENGINES = ("chat", "far")
DASHBOARD = json.loads((CHECKOUT / "roles/monitoring/files/dashboard.json").read_text())


@pytest.fixture(scope="module", autouse=True)
def client(lab, nodes):
    for node, program, name in ((B, "vllm", "lab/vllm:cpu"), (A, "open-webui", "lab/open-webui:1")):
        serving.give_image(nodes[node], real_engines.build(program), name)
    result = Cluster(lab.inventory).up()
    assert result.ok, result
    with Client.from_inventory(lab.inventory, retries=0) as opened:
        yield opened


def secret(lab, name):
    return next(lab.inventory.glob(f".sparkrig/**/{name}.secret")).read_text().strip()


@pytest.mark.parametrize("model", ENGINES)
def test_the_openai_client_streams(client, model):
    official = openai.OpenAI(base_url=client.urls[0], api_key=client.official.api_key)

    chunks = official.chat.completions.create(
        model=model, messages=[{"role": "user", "content": QUESTION}], stream=True, temperature=0, max_tokens=24
    )

    pieces = [chunk.choices[0].delta.content or "" for chunk in chunks]
    assert ("Paris" in "".join(pieces), len(pieces) > 3) == (True, True)


@pytest.mark.parametrize("model", ENGINES)
def test_completions_responses_and_messages_pass(client, model):
    official, asked = client.official, {"model": model, "temperature": 0}
    message = asked | {"max_tokens": 24, "messages": [{"role": "user", "content": QUESTION}]}

    answers = (
        official.completions.create(**asked, prompt="The capital of France is", max_tokens=24).choices[0].text,
        official.responses.create(**asked, input=QUESTION, max_output_tokens=24).output_text,
        official.post("/messages", body=message, cast_to=object)["content"][0]["text"],
    )

    assert ["Paris" in answer for answer in answers] == [True] * 3, answers


@pytest.mark.parametrize("model", ENGINES)
def test_the_client_gets_a_shape_and_counted_tokens(client, model):
    class Answer(pydantic.BaseModel):
        city: Literal["Paris", "Rome"]

    reply = client.chat(model, "Count to fifty.", max_tokens=5, temperature=0)

    assert (reply.completion_tokens, reply.finish_reason, reply.tokens_per_second > 0) == (5, "length", True)
    assert client.parse(model, QUESTION, Answer, max_tokens=64, temperature=0).city in ("Paris", "Rome")


def test_the_example_streams(client):
    access = {"SPARKRIG_URL": client.urls[0], "SPARKRIG_KEY": client.official.api_key}

    shown = subprocess.check_output([sys.executable, "examples/stream.py"], env=os.environ | access, text=True)

    assert shown.splitlines()[-1].startswith("The first token took")


def test_bench_compares_both(lab, tmp_path):
    options = ["-c", "1,2", "--requests=1", "--prompt-words=8", "--max-tokens=8", f"--chart={tmp_path}/c.svg", "--json"]

    rows = json.loads(subprocess.check_output(["sparkrig", "bench", "-i", lab.inventory, *options]))["rows"]

    assert [(row["deployment"], row["concurrency"], row["tokens_per_second"] > 0) for row in rows] == [
        (model, streams, True) for model in ENGINES for streams in (1, 2)
    ]
    assert "far" in (tmp_path / "c.svg").read_text()


def test_only_ssh_the_gateway_and_the_page_answer_the_network(lab, nodes):
    assert {node: open_ports(lab, host, node) for node, host in nodes.items()} == {A: [22, 3000, 4000], B: [22]}


@pytest.mark.parametrize("panel", DASHBOARD["panels"], ids=lambda panel: panel["title"])
def test_each_query_of_the_dashboard_finds_something(nodes, panel):
    for target in panel["targets"]:
        path = f"/api/v1/query?query={quote(target['expr'])}"
        assert wait_until(lambda path=path: serving.ask(nodes[A], 9190, path)["data"]["result"], 90, interval=3)


def test_status_watch_shows_each_node_until_it_is_interrupted(lab):
    command = ["status", "--watch", "-i", str(lab.inventory)]
    terminal = os.environ | {"TERM": "xterm", "COLUMNS": "160"}
    session = pexpect.spawn("sparkrig", command, env=terminal, encoding="utf-8", timeout=90)

    session.expect(r"spark-a [^\n]* GiB [^\n]* °C[^\n]* chat: ready[^\n]*\nspark-b [^\n]* far: ready")

    session.sendintr()
    session.read()
    assert session.wait() == 0


def test_the_page_chats_and_keeps_the_chat_through_a_new_image(lab, nodes, cluster, tmp_path):
    url = f"http://{lab.addresses[A]}:3000"
    login = {"email": "admin@sparkrig.local", "password": secret(lab, "open-webui-password")}
    token = serving.ask(nodes[A], 3000, "/api/v1/auths/signin", login)["token"]
    # So small a model is right only at a temperature of 0.
    settings = json.dumps({"ui": {"params": {"temperature": 0, "max_tokens": 24}}})
    update = "curl -sf --oauth2-bearer %s --json %s 127.0.0.1:3000/api/v1/users/user/settings/update"
    nodes[A].check_output(update, token, settings)
    with browser.opened(f"{url}/?model=chat") as page:
        page.find("#email").send_keys(login["email"])
        assert "Sign up" not in page.find("body").text
        page.find("#password").send_keys(login["password"], Keys.ENTER)
        page.find("#chat-input")
        page.dismiss_dialog()
        page.find("#chat-input").send_keys(QUESTION, Keys.ENTER)
        page.wait_for_text("#response-content-container", "Paris")
        page.find(".regenerate-response-button")
        chat, before = page.url, nodes[A].check_output("docker ps --quiet --filter name=open-webui")

        nodes[A].check_output("docker tag lab/open-webui:1 lab/open-webui:2")
        assert cluster(open_webui_image="lab/open-webui:2").up(tags="open_webui").ok

        assert nodes[A].check_output("docker ps --quiet --filter name=open-webui") not in ("", before)
        page.go(chat)
        page.wait_for_text("#response-content-container", "Paris")
    stranger = json.dumps({"name": "x", "email": "x@sparkrig.local", "password": "a long password"})
    sign_up = "curl -so /dev/null -w %%{http_code} --json %s 127.0.0.1:3000/api/v1/auths/signup"
    assert nodes[A].check_output(sign_up, stranger) == "403"


def test_no_secret_shows_in_a_verbose_run_a_process_a_unit_or_a_log(lab, client, nodes, playbook):
    secrets = (client.official.api_key, secret(lab, "open-webui-password"), secret(lab, "open-webui-sessions"))
    nodes[A].check_output("echo DRIFT=1 >> /etc/sparkrig/open-webui.env")

    run = playbook("site.yml", "--tags=gateway,open_webui,monitoring", "-vvv", "--diff")

    assert run.returncode == 0, run.stdout[-3000:]
    shown = "ps -eww -o args; journalctl --no-pager; systemctl cat 'sparkrig-*'"
    seen = run.stdout + "".join(host.check_output(shown) for host in nodes.values())
    assert [one in seen for one in secrets] == [False] * 3


@pytest.mark.parametrize("process", ["^VLLM::EngineCore", "^\\S*python\\S* \\S*vllm serve"], ids=["core", "server"])
def test_an_answer_that_a_crash_of_vllm_cuts_is_an_error_in_the_openai_client(client, nodes, process):
    """Without its core, the server sends an error. Without the server, the connection ends within the body."""
    gateway = Gateway(client.urls[0], client.official.api_key)
    endless = {"max_tokens": 400, "ignore_eos": True}
    stream = Stream("far")

    with ThreadPoolExecutor() as pool:
        pool.submit(gateway.read, stream, endless)
        until(lambda: stream.text, lambda: stream)
        nodes[B].check_output("pkill -KILL -f %s", process)

    assert stream.error, stream
    assert not stream.finish_reason, stream
    until(lambda: not gateway.complaint("far", 120), lambda: serving.state_of(nodes[B], "far"), 900)


def test_a_rerun_changes_nothing_and_down_leaves_only_the_data(lab, nodes, cluster):
    assert cluster().up().changed == {A: 0, B: 0}

    result = cluster().down()

    assert result.ok, result
    for node, host in nodes.items():
        assert (open_ports(lab, host, node), host.run("pgrep -a 'haproxy|prometheus|open-webui'").stdout) == ([22], "")
    assert "sparkrig-open-webui" in nodes[A].check_output("docker volume ls")
