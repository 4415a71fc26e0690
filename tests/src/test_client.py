"""Against a stand-in engine, behind a real HAProxy."""

import asyncio
import json
import os
import subprocess
import sys

import pydantic
import pytest
from typer.testing import CliRunner

import sparkrig
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.keyring import Keyring
from lab.local_gateway import KEY, LocalGateway, engine, free_port
from lab.machine import CHECKOUT
from sparkrig import AsyncClient, Client, InputError, Reply, RequestError, benchmark
from sparkrig.cli import app


class City(pydantic.BaseModel):
    name: str
    rank: int


@pytest.fixture(scope="module")
def url():
    with engine("a") as (port, _), LocalGateway() as gateway:
        servers = {"chat": port, "other": port, "loading": free_port()}
        gateway.serve([Model(name, "vllm", [Server("a", "127.0.0.1", one)]) for name, one in servers.items()])
        yield gateway.url


@pytest.fixture(params=[Client, AsyncClient])
def call(request):
    """One call of either client."""

    def synchronous(urls, method, *arguments, key=KEY, timeout=60, **options):
        with Client(urls, key, retries=0, timeout=timeout) as client:
            return getattr(client, method)(*arguments, **options)

    async def asynchronous(urls, method, *arguments, key=KEY, timeout=60, **options):
        async with AsyncClient(urls, key, retries=0, timeout=timeout) as client:
            return await getattr(client, method)(*arguments, **options)

    return (
        synchronous
        if request.param is Client
        else lambda *given, **options: asyncio.run(asynchronous(*given, **options))
    )


def test_a_reply_has_its_text_tool_calls_and_figures(call, url):
    reply = call(url, "chat", "chat", "Hello", max_tokens=3, top_k=5, tools=[{"function": {"name": "add"}}])

    assert (reply.text, reply.finish_reason, reply.completion_tokens, len(reply.arrivals)) == (
        "a word word ",
        "stop",
        3,
        5,
    )
    assert reply.tool_calls == [{"id": "c", "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}]


def test_models_embeddings_and_structured_output(call, url):
    assert call(url, "models") == ["chat", "other", "loading"]
    assert call(url, "embed", "chat", "one text") == [[0.6, 0.8]]
    assert call(url, "parse", "chat", "Which?", City) == City(name="Paris", rank=1)


@pytest.mark.parametrize(
    ("model", "prompt", "key", "status", "said"),
    [
        ("chat", "Hello", "wrong", 401, "wrong or revoked"),
        ("none", "Hello", KEY, 404, "no deployment of that name"),
        ("loading", "Hello", KEY, 503, "loading"),
        ("chat", "busy", KEY, 503, "queue is full"),
        ("chat", "break", KEY, None, "broke off"),
    ],
)
def test_a_failure_says_why(call, url, model, prompt, key, status, said):
    with pytest.raises(RequestError, match=said) as caught:
        call(url, "chat", model, prompt, key=key)

    assert caught.value.status == status


def test_it_fails_over_from_an_endpoint_that_is_down_or_loading(call, url):
    with engine("b") as (port, _):
        urls = [f"http://127.0.0.1:{free_port()}", url, f"http://127.0.0.1:{port}/v1/"]

        assert call(urls, "chat", "loading", "Hello").text.startswith("b ")


@pytest.mark.parametrize(("model", "prompt"), [("none", "Hello"), ("chat", "break")])
def test_a_refusal_or_an_answer_that_has_begun_is_not_asked_for_again(call, url, model, prompt):
    with pytest.raises(RequestError, match=url):
        call([url, f"http://127.0.0.1:{free_port()}"], "chat", model, prompt)


def test_nor_is_one_that_may_still_be_worked_on(call, url):
    with engine("slow", 1, 600) as (port, _), pytest.raises(RequestError, match=f":{port}"):
        call([f"http://127.0.0.1:{port}", url], "chat", "chat", "Hello", timeout=0.3)


def test_retries_back_off_between_rounds():
    attempts = Client(["http://a", "http://b"], retries=2)._attempts()

    assert [(url[7], pause) for url, pause in attempts] == [("a", 0), ("b", 0), ("a", 1), ("b", 0), ("a", 2), ("b", 0)]


def test_a_key_from_a_windows_file_works_and_a_damaged_one_is_not_shown(call, url):
    assert call(url, "chat", "chat", "Hello", key=f"{KEY}\r\n", stream=False).finish_reason == "stop"
    for damaged in (f"{KEY}\nx", f"é{KEY}"):
        with pytest.raises(InputError, match="The key has") as caught:
            call(url, "models", key=damaged)
        assert KEY not in str(caught.value)


@pytest.mark.parametrize("address", ["spark-a:4000", "http://127.0.0.1:40x0", "http://[::1", "http://a\0b"])
def test_what_is_no_address_is_named(address):
    with pytest.raises(InputError, match="no address"):
        Client(address)


def test_openais_own_key_is_not_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.delenv("SPARKRIG_KEY", raising=False)

    assert Client("http://127.0.0.1:1").official.api_key == "none"


def test_the_figures_follow_from_the_arrivals():
    replies = [Reply("", completion_tokens=21, arrivals=[first, first + 1, first + 4]) for first in (1, 3)]

    row = benchmark.row_of("chat", 2, [*replies, RequestError("no")], 7)

    assert (replies[0].first_token_seconds, replies[0].tokens_per_second, Reply("").tokens_per_second) == (1, 5, None)
    assert (row.tokens_per_second, row.requests, row.errors) == (6, 3, ["no"])
    assert (row.first_token_seconds, row.gap_seconds["p50"]) == ({"p50": 1, "p90": 3, "p99": 3}, 1)


@pytest.fixture
def command(url, tmp_path):
    ring = Keyring.beside(str(tmp_path / "sparks.lock.yml"))
    ring.follow(ring.book(), {"url": f"{url}/v1"})
    ring.path_of("default").write_text(KEY)
    return lambda *words, **more: CliRunner().invoke(app, [*map(str, words), "-i", str(tmp_path)], **more)


def test_chat_and_key_show_use_what_is_kept_beside_the_inventory(command, tmp_path):
    assert command("chat", "chat", "--max-tokens=2", input="Hello").stdout == "a word \n"
    assert json.loads(command("chat", "other", "Hello", "--json").stdout)["completion_tokens"] == 8
    assert [command("chat", *words).exit_code for words in ((), ("none", "Hello"))] == [2, 1]
    assert (command("key", "show").stdout, command("key", "show", "other").exit_code) == (f"{KEY}\n", 2)
    with pytest.raises(InputError, match="no gateway"):
        Client.from_inventory(tmp_path / "elsewhere.yml")


def test_a_question_alone_goes_to_the_only_deployment(command, monkeypatch):
    among_several = command("chat", "Is it so?")
    monkeypatch.setattr(Client, "models", lambda _: ["chat"])

    assert (among_several.exit_code, "Name a deployment" in among_several.output) == (2, True)
    assert command("chat", "Is it so?", "--max-tokens=2").stdout == "a word \n"


def test_chat_sends_what_is_piped_in_after_the_prompt_and_refuses_what_is_no_text(command, monkeypatch):
    refused = [command("chat", "chat", input=b"\xff\xfe"), command("chat", "chat", "\udcff")]
    sent = []
    monkeypatch.setattr(Client, "chat", lambda _, __, messages: sent.extend(messages) or Reply(""))

    command("chat", "chat", "Sum up", "--json", input="a file\n")

    assert ([one.exit_code for one in refused], sent) == ([2, 2], [{"role": "user", "content": "Sum up\n\na file"}])


def test_bench_compares_all_that_answer_in_a_table_json_and_a_chart(command, tmp_path):
    small = ("bench", "-c", "1,3", "--requests=2", "--max-tokens=4")

    table, figures = command(*small, "--chart", tmp_path / "chart.svg"), json.loads(command(*small, "--json").stdout)

    assert (table.exit_code, "loading is left out" in table.stderr, table.stdout.count("0 of 6")) == (0, True, 2)
    assert [(row["deployment"], row["requests"]) for row in figures["rows"]] == [
        ("chat", 2),
        ("chat", 6),
        ("other", 2),
        ("other", 6),
    ]
    assert "other" in (tmp_path / "chart.svg").read_text()
    assert [command("bench", *words).exit_code for words in (("loading",), ("-c", "0"), ("--chart=a.txt",))] == [
        1,
        2,
        2,
    ]


@pytest.mark.parametrize(
    ("name", "said"), [("stream", "first token"), ("structured", "Paris"), ("many_at_once", "word")]
)
def test_the_examples_run(url, name, said):
    environment = os.environ | {"SPARKRIG_URL": url, "SPARKRIG_KEY": KEY}
    run = subprocess.run(
        [sys.executable, CHECKOUT / f"examples/{name}.py"], env=environment, capture_output=True, text=True, check=False
    )

    assert said in run.stdout, run.stderr


def test_the_command_starts_without_openai():
    check = "import sys, sparkrig.cli; sys.exit('openai' in sys.modules)"

    assert (subprocess.run([sys.executable, "-c", check], check=False).returncode, hasattr(sparkrig, "none")) == (
        0,
        False,
    )
