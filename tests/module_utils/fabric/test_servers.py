import socket
import sys

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric import servers
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import network
from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs on the nodes")
HERE = "127.0.0.1"


@pytest.fixture
def port():
    with socket.create_server((HERE, 0)) as listener:
        number = listener.getsockname()[1]
    yield number
    servers.stop(HERE, number)


def one_shot(port):
    return [sys.executable, "-c", f"import socket; socket.create_server(('{HERE}', {port})).accept()[0].send(b'hi')"]


def greeting(port):
    try:
        with socket.create_connection((HERE, port)) as connection:
            return connection.recv(2)
    except OSError:
        return b""


def listening(port):
    return any(listener["port"] == port for listener in network.read_listeners())


def test_a_one_shot_server_serves_client_after_client_until_stopped(port):
    servers.start(one_shot(port), HERE, port, 60)

    assert all(wait_until(lambda: greeting(port), 20) for _ in range(3))
    servers.stop(HERE, port)
    assert not wait_until(lambda: listening(port), 1)


def test_a_server_that_nobody_stops_ends_by_itself(port):
    servers.start(one_shot(port), HERE, port, 3)

    assert wait_until(lambda: not listening(port), 30)
    assert not wait_until(lambda: listening(port), 1)


def test_someone_elses_port_is_named_and_left_alone(port):
    with socket.create_server((HERE, port)):
        with pytest.raises(servers.ServerError, match=f"port {port} is held by"):
            servers.start(one_shot(port), HERE, port, 60)
        assert listening(port)


def test_a_server_that_cannot_start_says_why(port, monkeypatch):
    monkeypatch.setattr(servers, "START_SECONDS", 1)

    with pytest.raises(servers.ServerError, match="no such device"):
        servers.start(["sh", "-c", "echo no such device >&2"], HERE, port, 60)
