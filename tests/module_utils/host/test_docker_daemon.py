import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import docker_daemon

ROTATION = {"max-size": "50m", "max-file": "5"}


@pytest.fixture
def config(tmp_path, monkeypatch, program, node_state):
    monkeypatch.setattr(docker_daemon, "CONFIG", tmp_path / "daemon.json")
    program("dockerd", "true")
    program("journalctl", "echo conflicting flags")
    program("systemctl", f'echo "$1" >> {tmp_path}/verbs')
    return docker_daemon.CONFIG


def configure():
    return docker_daemon.configure("a", ROTATION, nvidia_runtime=True, restart=False, check=False)


@pytest.mark.parametrize(
    ("owner", "log_options", "verb"),
    [
        ({}, ROTATION, "restart"),
        ({"log-opts": {"max-file": "2"}}, {"max-size": "50m", "max-file": "2"}, "restart"),
        ({"log-opts": {"max-size": "1g"}}, {"max-size": "1g"}, "reload-or-restart"),
        ({"log-driver": "journald"}, None, "reload-or-restart"),
    ],
)
def test_the_owners_settings_win_and_docker_restarts_only_for_logs(config, owner, log_options, verb):
    config.write_text(json.dumps({"data-root": "/big", **owner}))

    configure()

    merged = json.loads(config.read_text())
    assert (merged["data-root"], merged.get("log-opts")) == ("/big", log_options)
    assert (config.parent / "verbs").read_text().split()[-1] == verb
    assert configure() == {}


@pytest.mark.parametrize("text", ['{"a": 1,}', "[]", '{"log-opts": "x"}'])
def test_a_broken_file_is_named_and_left_alone(config, text):
    config.write_text(text)

    with pytest.raises(FindingError, match="docker_config_invalid"):
        configure()
    assert config.read_text() == text


def test_the_old_file_comes_back_if_docker_does_not_start(config, program):
    config.write_text('{"debug": true}')
    program("systemctl", "exit 1")

    with pytest.raises(FindingError, match="conflicting flags"):
        configure()
    assert config.read_text() == '{"debug": true}'
