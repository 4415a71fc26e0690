"""What a rank is made of: its command, its closed ports and NCCL's logs."""

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError, finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import (
    container,
    launch,
    nccl_logs,
    port_keeper,
)
from builders import names
from serving_builders import Served

GIB = 2**30
UNIT = "sparkrig-deployment-chat.service"


def spec_of(**keys):
    return Served({"chat": {"engine": "vllm", "model": "lab/model", "layout": "replicas", **keys}}).specs("chat")[0]


@pytest.fixture(autouse=True)
def _private_folders(monkeypatch, tmp_path, docker):
    monkeypatch.setattr(container, "RUNTIME", tmp_path / "deployments")
    monkeypatch.setattr(container.files, "RUNTIME", tmp_path)


@pytest.mark.parametrize(("free_gib", "share"), [(43, 0.25), (5, 0.95)])
def test_a_share_is_of_the_least_free_memory_and_leaves_the_spec_as_it_was(free_gib, share):
    spec = spec_of()
    spec["process"]["share_of_free"], words = {"flag": "--share", "size": 10 * GIB}, list(spec["process"]["command"])

    command = launch.command(spec, {}, free_gib * GIB)

    assert (command[-len(words) - 1 :], spec["process"]["command"]) == ([*words, f"--share={share}"], words)


@pytest.mark.parametrize(("expose", "closed"), [(False, {8000, 40001}), (True, {40001})])
def test_ports_that_the_engine_opened_are_closed_and_the_owners_are_not(monkeypatch, expose, closed):
    guarded, listeners = [], [{"port": 40001, "unit": UNIT}, {"port": 22, "unit": "ssh.service"}]
    monkeypatch.setattr(port_keeper.network, "read_listeners", lambda: listeners)
    monkeypatch.setattr(port_keeper.firewall, "guard", lambda node, name, ports, admitted: guarded.append(ports))

    port_keeper.PortKeeper(spec_of(expose=expose)).close()

    assert guarded == [closed]


def test_only_two_failures_in_a_row_to_close_ports_are_a_finding(monkeypatch):
    failing, keeper, seen = iter([True, False, True, True]), port_keeper.PortKeeper(spec_of()), []

    def guard(*_):
        if next(failing):
            raise FindingError(finding("firewall_failed", "a", "no table", "rules"))

    monkeypatch.setattr(port_keeper.network, "read_listeners", list)
    monkeypatch.setattr(port_keeper.firewall, "guard", guard)
    for _ in range(4):
        keeper.try_closing()
        seen.append(names(keeper.findings))

    assert seen == [[], [], [], [("firewall_failed", "a")]]


def test_each_whole_line_of_nccls_is_passed_on_once():
    (folder := container.private_folder("chat") / container.NCCL_LOGS).mkdir(parents=True)
    passed = []
    logs = nccl_logs.NcclLogs("chat", passed.append)
    (folder / "host.1").write_text("one\ntw")
    logs.read()
    (folder / "host.1").write_text("one\ntwo\n")

    assert (logs.read(), passed) == ("one\ntwo\n", ["one", "two"])
