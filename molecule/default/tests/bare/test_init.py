import subprocess

import pexpect
import pytest
import yaml

from lab.access import LOGIN_USER, PASSWORD


@pytest.fixture
def addresses(nodes):
    return [host.interface("eth0").addresses[0] for host in nodes.values()]


@pytest.fixture
def init(addresses, tmp_path):
    files = [f"--{name}={tmp_path / name}" for name in ("inventory", "key", "known-hosts")]
    return ["sparkrig", "init", *addresses, "--user", LOGIN_USER, *files]


def fingerprint(host):
    return host.check_output("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub").split()[1]


def test_from_a_password_login_to_an_inventory_that_works(init, nodes, tmp_path):
    session = pexpect.spawn(init[0], init[1:], encoding="utf-8", timeout=120)
    for host in nodes.values():
        session.expect("Are you sure you want to continue")
        assert fingerprint(host) in session.before
        session.sendline("yes")
        session.expect("'s password:")
        session.sendline(PASSWORD)
    session.expect(r"Next: (sparkrig up .*-K)")
    next_step = session.match[1]
    assert session.wait() == 0

    written = (tmp_path / "inventory/sparks.yml").read_text()
    assert list(yaml.safe_load(written)["sparks"]["hosts"]) == list(nodes)
    assert PASSWORD not in written

    without_password = subprocess.run(next_step.split()[:-1], capture_output=True, text=True, check=False)
    assert (without_password.returncode, "Add -K" in without_password.stdout) == (1, True)

    # Preflight reads the nodes through sudo, and sees that they are no Sparks.
    session = pexpect.spawn(f"{next_step} --tags preflight", encoding="utf-8", timeout=120)
    session.expect("sudo password on the nodes:")
    session.sendline(PASSWORD)
    output = session.read()
    assert session.wait() == 1
    assert "gpu_missing on spark-a, spark-b" in output
    assert "no_cable on spark-a" in output


def test_a_declined_host_key_leaves_nothing_behind(init, tmp_path):
    session = pexpect.spawn(init[0], init[1:], encoding="utf-8", timeout=120)
    session.expect("Are you sure you want to continue")
    session.sendline("no")

    assert "was not confirmed" in session.read()
    assert session.wait() == 1
    assert list(tmp_path.iterdir()) == []


def test_without_a_terminal_only_a_matching_fingerprint_will_do(init, lab, nodes, tmp_path):
    def attempt(*options):
        command = [*init, f"--key={lab.key}", *options]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    assert attempt().returncode == 2
    assert "none is a given --fingerprint" in attempt("--fingerprint=SHA256:wrong").stderr
    assert list(tmp_path.iterdir()) == []
    assert attempt(*(f"--fingerprint={fingerprint(host)}" for host in nodes.values())).returncode == 0


def test_a_run_never_accepts_an_unknown_host_key(cluster, lab):
    options = f'-F "{lab.ssh_config}" -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=ask'

    result = cluster(ansible_ssh_common_args=options, ansible_ssh_args="-o ControlPath=none").up(tags="preflight")

    assert not result.ok
    assert "Host key verification failed" in result.errors[0]
