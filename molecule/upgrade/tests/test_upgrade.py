"""What an upgrade from the oldest supported release promises. The tests build on each other."""

from lab import serving
from lab.checks import faults_of
from lab.clients import Gateway
from lab.scenarios import A, B
from sparkrig import Client

SERVED = ("agent", "pair", "chat")
STATES = {
    ("agent", A): "ready",
    ("pair", A): "ready",
    ("pair", B): "ready",
    ("chat", B): "ready",
    ("held", B): "stopped",
}


def gateway_of(earlier):
    return Gateway(earlier.url, earlier.keys["alice"])


def assert_served(earlier, names=SERVED):
    assert {name: gateway_of(earlier).complaint(name, 120) for name in names} == dict.fromkeys(names, "")


def assert_keys_hold(earlier):
    gateway = gateway_of(earlier)
    assert [name for name, key in earlier.keys.items() if not gateway.admits(key)] == []
    assert not gateway.admits(earlier.revoked_key)


def assert_status_is_right(cluster):
    status = cluster().status()
    assert status.ok, status
    assert {(rank["name"], rank["node"]): rank["state"] for rank in status.deployments} == STATES


def test_the_earlier_release_built_the_cluster_with_its_own_code(earlier):
    assert [path for path in earlier.sources if not path.is_relative_to(earlier.release.folder)] == []
    assert {"cli.py", "halt.yml", "deployment_control.py"} <= {path.name for path in earlier.sources}


def test_it_left_all_that_the_upgrade_must_keep(earlier, nodes):
    before = earlier.snapshot
    assert set(before.lock["models"]) == {"lab/small", "nvidia/Qwen3.6-35B-A3B-NVFP4"}
    assert before.lock["images"]
    assert set(before.lock["rails"]) == {A, B}
    assert set(earlier.keys) >= {"alice", "declared"}
    assert "--moe-backend" in serving.ask(nodes[A], before.ports[A, "agent"], "/stand-in/launch")["argv"]
    for counted in ((A, "pair", "unit"), (B, "pair", "vllm"), (B, "chat", "ollama")):
        assert before.starts[counted] >= 1, counted
    for part in ("/hub/models--lab--small/", "/ollama/blobs/", "/bin/ollama"):
        assert any(part in line for line in before.downloads[B]), part
    assert_served(earlier)
    assert_keys_hold(earlier)


def test_todays_status_is_right_before_the_upgrade(earlier, cluster):
    assert_status_is_right(cluster)


def test_addresses_ports_and_the_url_are_the_same(lab, earlier, upgraded, snapshot):
    after = snapshot()
    assert after.addresses == earlier.snapshot.addresses
    assert after.ports == earlier.snapshot.ports
    assert upgraded.gateway["url"] == earlier.url
    with Client.from_inventory(lab.inventory) as client:
        assert list(client.urls) == [earlier.url]


def test_the_keys_are_the_same_and_the_revoked_one_stays_so(earlier, upgraded):
    assert sorted(upgraded.gateway["keys"]) == sorted(earlier.keys)
    assert_keys_hold(earlier)


def test_the_pins_are_the_same(earlier, upgraded, snapshot):
    """A later release may add sections to the lock file."""
    pins = {section: pinned for section, pinned in earlier.snapshot.lock.items() if section != "format"}
    after = snapshot().lock
    assert {section: after.get(section) for section in pins} == pins


def test_nothing_is_downloaded_again(earlier, upgraded, hub, snapshot):
    assert hub.served_mib() == 0
    assert snapshot().downloads == earlier.snapshot.downloads


def test_each_deployment_restarts_at_most_once_and_answers(earlier, upgraded, snapshot):
    after = snapshot().starts
    restarts = {counted: after[counted] - before for counted, before in earlier.snapshot.starts.items()}
    assert {counted: count for counted, count in restarts.items() if count > 1} == {}
    assert_served(earlier)


def test_the_stopped_ones_stay_so(earlier, upgraded, nodes, snapshot):
    assert snapshot().starts[B, "held", "unit"] == earlier.snapshot.starts[B, "held", "unit"]
    assert "503" in gateway_of(earlier).complaint("held")
    for name, node in (("held", B), ("parked", A)):
        assert nodes[node].run(f"systemctl is-active {serving.unit_of(name)}").failed
        assert nodes[node].run(f"systemctl is-enabled {serving.unit_of(name)}").failed


def test_status_is_right_and_a_second_run_changes_nothing(lab, upgraded, cluster, snapshot):
    assert_status_is_right(cluster)
    before = snapshot()

    result = cluster().up()

    assert result.ok, result
    assert result.changed == {A: 0, B: 0}
    assert snapshot() == before


def test_todays_supervisors_start_from_what_the_earlier_release_stored(earlier, upgraded, nodes, hub, cluster):
    """As after a reboot, they get no help from a run."""
    for host in nodes.values():
        host.check_output("systemctl try-restart 'sparkrig-deployment-*'")

    result = cluster().start()

    assert result.ok, result
    assert faults_of(result) == set()
    assert_served(earlier, (*SERVED, "held"))
    assert hub.served_mib() == 0


def test_a_key_of_the_earlier_release_can_be_revoked(earlier, upgraded, cluster):
    result = cluster().revoke_key("alice")

    assert result.ok, result
    assert not gateway_of(earlier).admits(earlier.keys["alice"])
    assert not gateway_of(earlier).admits(earlier.revoked_key)
    assert gateway_of(earlier).admits(earlier.keys["declared"])
