"""Hang or load? Time is made up here, and the limits are the defaults."""

import socket
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.spec import DEFAULT_HEALING
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    activity,
    engine_log,
    health,
)

Client = activity.Client


@pytest.fixture
def engine(declare, monkeypatch):
    """`wait` lets seconds pass while a request is unanswered, and returns after how many it was given up."""
    it = SimpleNamespace(now=1000.0, counted=["0"], sent={}, reply="no_answer")
    monkeypatch.setattr(activity, "counters", lambda *_: it.counted)
    monkeypatch.setattr(activity, "clients", lambda _: it.sent)
    monkeypatch.setattr(
        health.probe, "ask", lambda *_, **__: {"findings": [finding(it.reply, "a", "HTTP 503", "")] if it.reply else []}
    )

    def watch(engine="vllm", **settings):
        layout = "replicas" if engine == "ollama" else "split"
        it.health = health.Health(declare(settings=settings, engine=engine, layout=layout), lambda: it.now)

    def wait(seconds, each=lambda _: None):
        it.health.ask()
        for second in range(1, seconds + 1):
            it.now += 1
            each(second)
            it.health.read_signs()
            if it.health.findings():
                return second
        return None

    it.watch, it.wait = watch, wait
    return it


def test_a_hang_is_noticed_within_two_minutes_of_the_last_answer(engine):
    engine.watch()

    assert engine.wait(999) + DEFAULT_HEALING["probe_interval"] == 105
    assert "its counters stood still for 75 s (HTTP 503)" in engine.health.findings()[0]["measured"]


@pytest.mark.parametrize(("error", "given_up_after"), [("", None), ("HTTP 500", 75)])
def test_ollamas_reload_is_waited_for_unless_it_fails_again_and_again(engine, monkeypatch, error, given_up_after):
    engine.counted = []
    monkeypatch.setattr(activity, "reading", lambda _: engine.now)
    monkeypatch.setattr(
        health.probe, "ask", lambda *_, **__: {"findings": [finding("no_answer", "a", error, "an answer")]}
    )
    engine.watch("ollama")

    assert engine.wait(999) == given_up_after


def test_an_engine_whose_counters_move_may_take_hours_and_is_still_watched(engine):
    engine.watch()

    def work(second):
        engine.counted = [str(min(second, 7200) // 60)]

    assert engine.wait(9999, work) == 7200 + 75


def test_metrics_that_stop_answering_are_no_progress(engine):
    engine.watch()

    assert engine.wait(999, lambda second: setattr(engine, "counted", ["0"] * (second % 2))) == 75


@pytest.mark.parametrize(
    ("other", "seconds"),
    [
        pytest.param(lambda second: None, 75, id="alone"),
        pytest.param(lambda second: Client(0, 9, 1000 * second), 1800, id="another waits"),
        pytest.param(lambda second: Client(0, 9, 1000 * second) if second <= 600 else None, 675, id="and leaves"),
        pytest.param(lambda second: Client(second, 9, 1000 * second), None, id="a stream"),
        pytest.param(lambda second: Client(9 + second // 999, second // 999, 5000, 5004), None, id="slow replies"),
        pytest.param(lambda second: Client(999 * (1 + second // 5), second // 5, 4004, 4000), 1800, id="a poller"),
    ],
)
def test_without_counters_other_clients_earn_patience(engine, other, seconds):
    engine.counted = []
    engine.watch()

    def connect(second):
        engine.sent = {"probe": Client()} | ({"other": other(second)} if other(second) else {})

    assert engine.wait(5000, connect) == seconds


@pytest.mark.parametrize(("pattern", "is_sick"), [("www", True), ("ww.ww.", False), ("wwnw", True)])
def test_only_three_wrong_answers_in_a_row_count(engine, pattern, is_sick):
    engine.watch()
    for letter in pattern:
        engine.reply = {"w": "wrong_answer", "n": "no_answer", ".": ""}[letter]
        engine.health.ask()

    assert [found["name"] for found in engine.health.findings()] == ["wrong_answer"] * is_sick


def test_bytes_to_clients_are_read_from_the_real_ss():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        with server.accept()[0] as served:
            client.sendall(b"ask")
            served.sendall(served.recv(3) * 2)
            listed = activity.clients(server.getsockname()[1])

        assert {at: (one.received, one.sent) for at, one in listed.items()} == {
            f"127.0.0.1:{client.getsockname()[1]}": (3, 6)
        }


@pytest.mark.parametrize(
    ("line", "news"),
    [
        ("INFO 12-26 10:00:{0:02} [autotuner] tuned kernel {0}", 9),
        ("Capturing CUDA graphs:  {0}%| | {0}/100 [00:{0:02}<01:00, 1it/s]", 9),
        ("Capturing CUDA graphs:  3%| | 3/100 [00:{0:02}<01:00, 1it/s]", 1),
        ("[2026-12-26 10:00:{0:02}.{0} TP0] Init torch distributed begin.", 1),
        ("INFO 12-26 10:00:{0:02} No available shared memory broadcast block found in 60 seconds", 0),
        ("Waiting for creating a placement group of specs for {0} seconds", 0),
        ('INFO: 127.0.0.1:4000{0} - "GET /v1/models HTTP/1.1" 503', 0),
    ],
)
def test_a_line_is_progress_only_if_it_says_something_new(line, news):
    log = engine_log.EngineLog()
    for number in range(9):
        log.take(line.format(number))

    assert log.news == news
