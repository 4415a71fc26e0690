"""The settings in a real HAProxy, on loopback."""

import csv
import http.client
import json
import selectors
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import openai
import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway as service
from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway_routes
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway import haproxy, work
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.limits import MIB, SMALL_BODY, Limits
from lab.local_gateway import KEY, LocalGateway, engine, free_port

CHAT = "/v1/chat/completions"
HELLO = [{"role": "user", "content": "Hello"}]


def local(port):
    return Server("a", "127.0.0.1", port)


@pytest.fixture(scope="module")
def gateway():
    with engine("a") as (near, _), engine("b") as (far, _), LocalGateway() as running:
        relay = running.relay("b", {"far": far, "far-loading": free_port()})
        running.serve(
            [
                Model("near", "ollama", [local(near)], has_native_api=True),
                Model("far", "vllm", [relay]),
                Model("loading", "vllm", [local(free_port())]),
                Model("far-loading", "vllm", [relay]),
            ]
        )
        yield running


def send(gateway, body, path=CHAT, headers=None, method="POST"):
    connection = http.client.HTTPConnection("127.0.0.1", gateway.port, timeout=120)
    given = {"Authorization": f"Bearer {KEY}"} if headers is None else headers
    connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, given)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def client(gateway, key=KEY):
    return openai.OpenAI(base_url=f"{gateway.url}/v1", api_key=key, max_retries=0)


def sized(size, model="far"):
    """With a decoy first, and the model's name last."""
    start, end = b'{"x": {"model": "near"}, "prompt": "', b'", "model": "%s"}' % model.encode()
    return start + b"a" * (size - len(start) - len(end)) + end


@pytest.mark.parametrize("route", [route for route in haproxy.ROUTES if route != "embeddings"])
@pytest.mark.parametrize(("model", "server"), [("near", "a"), ("far", "b")])
def test_each_inference_route_goes_to_the_deployment_that_is_named(gateway, route, model, server):
    status, reply = send(gateway, {"model": model}, f"/v1/{route}?beta=true", {"x-api-key": KEY})

    assert (status, reply["server"], reply["path"]) == (200, server, f"/v1/{route}?beta=true")
    assert (reply["headers"]["host"], KEY in json.dumps(reply)) == ("127.0.0.1", False)


@pytest.mark.parametrize(
    ("given", "status", "code"),
    [
        ({"headers": {}}, 401, "invalid_api_key"),
        ({"headers": {"Authorization": f"Bearer {KEY}x"}}, 401, "invalid_api_key"),
        ({"headers": {}, "path": "/native/near/api/ps"}, 401, "invalid_api_key"),
        ({"body": {"model": "other"}}, 404, "model_not_found"),
        ({"body": {"model": "near\r\nX: y"}}, 404, "model_not_found"),
        ({"body": sized(2 * MIB, "other")}, 404, "model_not_found"),
        ({"body": {}}, 400, "model_missing"),
        ({"body": b"no JSON"}, 400, "model_missing"),
        ({"body": b" " * 2 * MIB}, 400, "model_missing"),
        ({"body": {"model": "loading"}}, 503, "model_not_ready"),
        ({"body": {"model": "far-loading"}}, 503, "model_not_ready"),
        ({"body": sized(5 * MIB, "loading")}, 503, "model_not_ready"),
        ({"method": "GET", "path": "/v1/models/none", "body": b""}, 404, "model_not_found"),
        ({"path": "/api/pull"}, 404, "unknown_url"),
        ({"path": f"{CHAT}/../../../sleep"}, 404, "unknown_url"),
        ({"path": "/native/far/metrics"}, 404, "unknown_url"),
        ({"method": "DELETE"}, 404, "unknown_url"),
    ],
    ids=lambda one: None if isinstance(one, dict) else one,
)
def test_what_is_refused_gets_an_error_in_openais_shape(gateway, given, status, code):
    answered, reply = send(gateway, **{"body": {"model": "near"}} | given)

    assert (answered, reply["error"]["code"], set(reply["error"])) == (
        status,
        code,
        {"message", "type", "param", "code"},
    )


@pytest.mark.parametrize("size", [SMALL_BODY, SMALL_BODY + 1, 20 * MIB])
@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_body_up_to_the_limit_arrives_whole(gateway, size, is_chunked):
    status, reply = send(gateway, iter([sized(size)]) if is_chunked else sized(size))

    assert (status, reply["server"], reply["bytes"]) == (200, "b", size)


def test_the_openai_client_lists_streams_and_is_told_of_a_body_over_the_limit(gateway):
    official = client(gateway)

    chunks = official.chat.completions.create(model="far", messages=HELLO, stream=True, max_tokens=2)

    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "b word "
    assert [one.id for one in official.models.list()] == ["near", "far", "loading", "far-loading"]
    assert len(official.embeddings.create(model="near", input=["a", "b"]).data) == 2
    assert official.models.retrieve("near").owned_by == "ollama"
    with pytest.raises(openai.APIStatusError, match="over 20 MiB"):
        official.chat.completions.create(model="far", messages=[{"role": "user", "content": "a" * 20 * MIB}])


def test_a_native_api_is_open_only_where_it_was_asked_for(gateway):
    assert send(gateway, {}, "/native/near/api/show")[1]["path"] == "/api/show"


def test_its_log_names_the_key_and_does_not_show_it(gateway):
    send(gateway, {"model": "near"}, f"{CHAT}?secret={KEY}")
    log = gateway.folder / "gateway.log"

    assert wait_until(lambda: f"key=lab POST {CHAT} deployment_near/a 200" in log.read_text(), 30)
    assert KEY not in log.read_text() + (gateway.folder / "gateway.cfg").read_text()


def test_a_stream_is_passed_on_at_once_and_outlives_a_reload_that_revokes_its_key():
    with engine("a", 2) as (port, _), LocalGateway() as gateway:
        gateway.serve(models := [Model("chat", "vllm", [local(port)])])
        endless = client(gateway).chat.completions.create(model="chat", messages=HELLO, stream=True, max_tokens=10**5)
        assert next(endless).choices[0].delta.content == "a "

        gateway.serve(models, key="another-key-0123456789")

        assert [next(endless).choices[0].delta.content for _ in range(4)] == ["word "] * 4
        assert send(gateway, {"model": "chat"})[0] == 401
        endless.close()


@pytest.mark.parametrize("stopped", ["a", "b"])
def test_replicas_share_the_load_and_the_end_of_one_fails_no_request(stopped):
    with engine("a", 1000, 0.05) as near, engine("b", 1000, 0.05) as far, LocalGateway() as gateway:
        gateway.serve([Model("chat", "vllm", [local(near[0]), gateway.relay("b", {"chat": far[0]})])])
        replies, has_ended = [], threading.Event()

        def load(size):
            while not has_ended.is_set():
                replies.append(send(gateway, sized(size, "chat")))

        with ThreadPoolExecutor(6) as pool:
            loads = [pool.submit(load, size) for size in (100, 100, 100, 100, 100, 2 * MIB)]
            wait_until(lambda: len(replies) > 20, 60)
            {"a": near, "b": far}[stopped][1].kill()
            before = len(replies)
            wait_until(lambda: len(replies) > before + 40, 60)
            has_ended.set()

        assert ([one.result() for one in loads], len(replies) > before + 40) == ([None] * 6, True)
        assert ({status for status, _ in replies}, {reply["server"] for _, reply in replies[:20]}) == (
            {200},
            {"a", "b"},
        )
        assert wait_until(
            lambda: [r["svname"] for r in service.checks(gateway.folder) if r["status"] == "DOWN"] == [stopped], 60
        )


def test_a_flood_of_large_bodies_waits_its_turn():
    limits = Limits(max_body_mib=4, connections=8, large_requests=2)
    with engine("a", 1000, 0.1) as (port, _), LocalGateway(limits) as gateway, ThreadPoolExecutor(16) as pool:
        gateway.serve([Model("chat", "vllm", [local(port)])])

        replies = pool.map(lambda size: send(gateway, sized(size, "chat")), [4 * MIB, MIB] * 8)

        assert [reply["bytes"] for _, reply in replies] == [4 * MIB, MIB] * 8
        rows = csv.DictReader(service.ask(gateway.folder, "gateway", "show stat").splitlines())
        most = {row["# pxname"]: int(row["smax"]) for row in rows if row["svname"] == "router"}
        assert most["large"] <= limits.large_requests
        assert most["small"] <= limits.connections


@pytest.mark.parametrize("sent", [b"", b"POST /v1/chat/completions HTTP/1.1\r\nX-Slow: " + b"a" * 8000])
def test_a_thousand_connections_without_a_key_keep_no_client_waiting(gateway, sent):
    with ExitStack() as stack:
        strangers = [stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port))) for _ in range(1000)]
        for stranger in strangers:
            stranger.sendall(sent)

        status, _ = send(gateway, {"model": "far"})

        assert status == 200
        # None has timed out and made room yet.
        with selectors.DefaultSelector() as waiting:
            for stranger in strangers:
                waiting.register(stranger, selectors.EVENT_READ)
            assert waiting.select(0) == []


def test_the_planned_memory_is_no_more_than_it_was_for_128_connections_in_all():
    assert Limits().memory_bytes // MIB <= 1161


def test_an_answer_that_a_crash_cuts_is_an_error_in_the_openai_client():
    with engine("a", 20) as (port, process), LocalGateway() as gateway:
        gateway.serve([Model("chat", "vllm", [gateway.relay("b", {"chat": port})])])
        stream = client(gateway).chat.completions.create(model="chat", messages=HELLO, stream=True, max_tokens=10**5)
        next(stream)

        process.kill()

        with pytest.raises(Exception, match=r"incomplete chunked read|Connection"):
            list(stream)


def test_a_check_goes_to_the_replica_that_it_names_and_no_other(monkeypatch):
    with engine("a") as (near, _), engine("b") as (far, _), LocalGateway() as gateway:
        monkeypatch.setattr(service, "SOCKETS", gateway.folder)
        ended, cut_off = Server("c", "127.0.0.1", free_port()), Server("d", "127.0.0.1", free_port(), "127.0.0.1")
        gateway.serve([Model("chat", "vllm", [local(near), gateway.relay("b", {"chat": far}), ended, cut_off])])

        answers = {label: gateway_routes.ask("a", "chat", label, "chat", "Who?", "word", 30) for label in "abcd"}

        assert [answers[label]["answer"] for label in "ab"] == ["a word", "b word"]
        found = [one["name"] for answer in answers.values() for one in answer["findings"]]
        assert found == ["no_answer", "relay_unreachable"]
        assert wait_until(lambda: gateway_routes.read() == {"chat": {"a": True, "b": True, "c": False, "d": False}}, 30)
        named = {"x-api-key": KEY, gateway_routes.REPLICA_HEADER: "c"}
        assert send(gateway, {"model": "chat"}, headers=named)[0] == 200


def test_tls(tmp_path):
    made = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=localhost"
    subprocess.run(["openssl", *made.split()], cwd=tmp_path, check=True, capture_output=True)
    given = {"gateway_tls_certificate": tmp_path / "cert", "gateway_tls_key": tmp_path / "key"}
    (tmp_path / "both").write_text(work.read_certificate(given))
    with LocalGateway() as gateway:
        gateway.serve([], options=f"ssl crt {tmp_path / 'both'} alpn http/1.1")
        trusting = ssl.create_default_context(cafile=tmp_path / "cert")
        connection = http.client.HTTPSConnection("localhost", gateway.port, context=trusting)

        connection.request("GET", "/v1/models", headers={"x-api-key": KEY})

        assert json.load(connection.getresponse()) == {"object": "list", "data": []}
    with pytest.raises(ValueError, match="unencrypted key"):
        work.read_certificate(given | {"gateway_tls_key": ""})
