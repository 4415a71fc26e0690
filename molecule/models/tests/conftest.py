import subprocess

import pytest

from lab import faults
from lab.remote_hub import RECORD, STORE, RemoteHub
from sparkrig import Cluster


@pytest.fixture(scope="module", autouse=True)
def _set_up(lab, nodes):
    if not nodes["spark-b"].file("/etc/netplan/60-sparkrig.yaml").exists:
        result = Cluster(lab.inventory).up(tags=["base_os", "cluster_ssh", "docker", "fabric"])
        assert result.ok, result


@pytest.fixture
def hub(lab, nodes):
    """The stand-in Hub, for nodes with empty stores and an inventory with no pins."""
    for host in nodes.values():
        host.check_output(f"systemctl stop 'sparkrig-transfer*' 'sparkrig-offer*'; rm -rf {STORE} {RECORD}")
    (lab.inventory / "hosts.lock.yml").unlink(missing_ok=True)
    (remote := RemoteHub(nodes["spark-a"])).start()
    remote.reset()
    return remote


@pytest.fixture
def until(hub):
    return lambda condition: faults.until(condition, lambda: f"the Hub has served {hub.served_mib()} MiB", 180)


@pytest.fixture
def command(lab):
    """Starts the sparkrig command."""
    started = []

    def start(*words):
        argv = ["sparkrig", *words, "-i", lab.inventory]
        started.append(subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.terminate()
