"""Fixtures for the scenarios' tests. They also run under plain pytest, against a lab that is up."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest
import testinfra

from lab.machine import CHECKOUT
from lab.nodes import Lab
from lab.scenarios import PAIR
from sparkrig import Cluster


@pytest.fixture(scope="session", autouse=True)
def _as_a_user_would_run_it():
    """Molecule's own Ansible settings must not reach the product."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ANSIBLE_")]:
            patch.delenv(name)
        patch.chdir(CHECKOUT)
        yield


@pytest.fixture(scope="module")
def lab(request):
    return Lab(Path(request.path).relative_to(CHECKOUT / "molecule").parts[0])


@pytest.fixture(scope="module")
def nodes(lab):
    return {node: testinfra.get_host(f"ssh://root@{node}", ssh_config=str(lab.ssh_config)) for node in lab.nodes}


@pytest.fixture(params=PAIR)
def node(request, nodes):
    return nodes[request.param]


@pytest.fixture
def cluster(lab):
    return lambda **variables: Cluster(lab.inventory, variables=variables)


@pytest.fixture
def playbook(lab):
    def play(path, *options):
        command = ["ansible-playbook", str(path), f"--inventory={lab.inventory}", *options]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)

    return play


@pytest.fixture
def undo():
    """Shell commands to run on nodes when the test ends, however it ends."""
    steps = []
    yield lambda host, command: steps.append((host, command))
    for host, command in reversed(steps):
        host.run("sh -c %s", command)


@pytest.fixture
def fault(undo):
    def make(host, name, value="1"):
        undo(host, "lab-fault clear")
        host.check_output(shlex.join(["lab-fault", name, str(value)]))

    return make
