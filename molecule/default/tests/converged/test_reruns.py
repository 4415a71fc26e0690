import os
import re
import signal
import subprocess

import pexpect
import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils.waiting import wait_until
from lab.checks import ROLES, each_role_alone

UNIT = "sparkrig-deployment-chat.service"


def test_each_role_runs_alone_from_another_playbook(playbook, tmp_path):
    plays = tmp_path / "mine.yml"
    plays.write_text(yaml.safe_dump(each_role_alone()))

    run = playbook(plays)

    assert run.returncode == 0, run.stdout
    assert re.findall(r"changed=(\d+)", run.stdout) == ["0", "0"]


@pytest.mark.parametrize("role", ROLES)
def test_a_tag_runs_its_role_and_no_other(cluster, role):
    steps = []

    result = cluster().up(tags=role, on_progress=steps.append)

    assert result.ok, result
    ran = {step.role for step in steps if not step.task.startswith("Validating")} - {"", "sparkrig"}
    # Ollama's read-only check runs within these two, ahead of their changes.
    borrowed = {"ollama": {"serving"}, "preflight": {"ollama"}, "serving": {"ollama"}}
    assert ran == {role} | borrowed.get(role, set())


def test_drift_is_foretold_then_repaired_and_limit_spares_the_peer(cluster, nodes):
    a, b = nodes.values()
    for host in (a, b):
        host.check_output("echo NCCL_NET=wrong > /etc/sparkrig/nccl.env")
    a.check_output(f"dpkg --remove htop && systemctl disable --now {UNIT} && ip address flush dev wire0")
    a.check_output("sed -i /rail0/d /etc/hosts && chmod 666 /etc/profile.d/sparkrig-nccl.sh")
    # Someone else holds the dpkg lock while the run wants it.
    lock = "f = open('/var/lib/dpkg/lock-frontend', 'w'); fcntl.lockf(f, fcntl.LOCK_EX)"
    hold = f"import fcntl, time; {lock}; time.sleep(20)"

    steps = []

    foretold = cluster().up(limit="spark-a", check=True, diff=True, on_progress=steps.append)
    assert any("-NCCL_NET=wrong" in step.text for step in steps)
    assert not a.exists("htop")
    a.check_output("systemd-run --unit=lock-holder --collect python3 -c %s", hold)
    limited = cluster().up(limit="spark-a")

    assert (foretold.ok, limited.ok) == (True, True), limited
    assert foretold.changed["spark-a"] >= limited.changed["spark-a"] == 5
    assert a.exists("htop")
    assert a.service(UNIT).is_enabled
    assert "192.168.100.10" in a.interface("wire0").addresses
    assert a.file("/etc/hosts").contains("spark-b-rail0")
    assert a.file("/etc/profile.d/sparkrig-nccl.sh").mode == 0o644
    assert b.file("/etc/sparkrig/nccl.env").contains("wrong")
    assert cluster().up().changed == {"spark-a": 0, "spark-b": 1}


def test_deleted_weights_and_rail_settings_come_back_and_a_drop_in_is_named(cluster, nodes, undo):
    b, netplan, folder = nodes["spark-b"], "/etc/netplan/60-sparkrig.yaml", f"/etc/systemd/system/{UNIT}.d"
    settings, weights = b.file(netplan).content, b.check_output("ls -S /var/lib/sparkrig/ollama/blobs/* | head -1")
    undo(b, f"rm -r {folder}; systemctl daemon-reload")
    b.check_output(f"rm {netplan} {weights} && mkdir {folder}")
    b.check_output(f"printf '[Service]\\nRestart=no\\n' > {folder}/own.conf && systemctl daemon-reload")

    result = cluster().up()

    assert result.ok, result
    assert (b.file(netplan).content, b.file(weights).exists) == (settings, True)
    assert [one["measured"] for one in result.findings if one["name"] == "unit_overridden"] == [f"{folder}/own.conf"]


def test_preflight_names_every_bad_role_variable_and_takes_a_list_as_text(cluster):
    typed = {"fabric_gate_duration": "3s", "base_os_gpu_clock_cap_mhz": "2100MHz", "ollama_stor": "/data"}

    result = cluster(**typed).up()

    assert result.bad_input
    assert {found["measured"].partition(":")[0] for found in result.findings} == set(typed)
    assert cluster(base_os_extra_packages="git,curl").up(tags="base_os").ok


@pytest.mark.parametrize("end", [lambda session: session.kill(signal.SIGTERM), lambda session: session.close()])
def test_a_kill_or_a_closed_terminal_leaves_no_process_on_the_controller(lab, end):
    terminal = {"env": os.environ | {"TERM": "xterm"}, "encoding": "utf-8", "timeout": 120}
    session = pexpect.spawn("sparkrig", ["status", "--watch", "-i", str(lab.inventory)], **terminal)
    session.expect("GiB")

    end(session)

    running = ["pgrep", "-f", f"ansible-playbook.*{lab.inventory}"]
    assert wait_until(lambda: subprocess.run(running, check=False).returncode == 1, 30)


def test_an_error_in_the_callers_handler_ends_a_run_that_would_never_end(cluster):
    def closed_pipe(step):
        if step.kind == "text":
            raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        cluster().logs(follow=True, on_progress=closed_pipe)


def test_ctrl_c_leaves_no_process_on_the_controller(lab):
    # The running task is shown only on a capable terminal.
    terminal = {"env": os.environ | {"TERM": "xterm"}, "encoding": "utf-8", "timeout": 120}
    session = pexpect.spawn(
        "sparkrig", ["verify", "-i", str(lab.inventory), "-e", "fabric_gate_duration=3"], **terminal
    )
    session.expect("Send with iperf3")
    session.sendintr()

    assert "safe to run again" in session.read()
    assert session.wait() == 130
    assert subprocess.run(["pgrep", "-f", f"ansible-playbook.*{lab.inventory}"], check=False).returncode == 1
