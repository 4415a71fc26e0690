import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import probe
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.api import Api, ApiError


@pytest.fixture
def engine():
    """A server on loopback that gives one fixed reply."""
    started = []

    def start(body, status=200):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                # As an engine whose context is short.
                assert "max_tokens" not in json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(status)
                self.send_header("Content-Type", "text/event-stream" if "data:" in body else "application/json")
                self.end_headers()
                self.wfile.write(body.encode())

        started.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=started[-1].handle_request).start()
        return Api(started[-1].server_port, 20)

    yield start
    for server in started:
        server.server_close()


def events(*deltas):
    return "".join(f"data: {json.dumps({'choices': [{'delta': d}]})}\n\n" for d in deltas) + "data: [DONE]\n\n"


@pytest.mark.parametrize(
    ("task", "body", "status", "verdict"),
    [
        ("chat", events({"content": "It is PA"}, {"content": "RIS."}), 200, []),
        ("chat", events({"content": "", "reasoning": "They want Paris"}), 200, []),
        ("chat", events({"content": "!!!!!!!!"}), 200, ["wrong_answer"]),
        pytest.param(
            "chat", events(*[{"content": "!"}] * 512, {"content": "Paris"}), 200, ["wrong_answer"], id="endless"
        ),
        pytest.param("chat", events(*[{"content": ""}] * 2000, {"content": "Paris"}), 200, [], id="hidden reasoning"),
        pytest.param("chat", events({"content": "It"}).replace("data: [DONE]", ""), 200, ["no_answer"], id="cut"),
        ("chat", events({"content": None}), 200, ["wrong_answer"]),
        ("chat", '{"error": {"message": "out of memory"}}', 500, ["no_answer"]),
        ("chat", 'data: {"error": "runner died"}\n', 200, ["no_answer"]),
        ("chat", '{"status": "ok"}', 200, ["no_answer"]),
        ("embedding", '{"data": [{"embedding": [0.1, -0.2]}]}', 200, []),
        ("embedding", '{"data": [{"embedding": [0, 0]}]}', 200, ["wrong_answer"]),
        ("embedding", '{"data": [{"embedding": [NaN, 1]}]}', 200, ["wrong_answer"]),
    ],
)
def test_only_a_sane_answer_is_ready(engine, task, body, status, verdict):
    assert [found["name"] for found in probe.ask(engine(body, status), "a", "chat", task)["findings"]] == verdict


@pytest.mark.parametrize("body", ['{"status": "pulling"}\n{"error": "disk full"}\n', '{"status": "pulling"}\n', ""])
def test_a_pull_that_does_not_say_success_has_failed(engine, body):
    with pytest.raises(ApiError):
        engine(body).follow("/api/pull", {})
