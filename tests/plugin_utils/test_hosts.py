import subprocess

import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import base_os, docker, nccl, preflight, trust
from builders import names, plan_for, sparks, unit


def findings(facts, **given):
    limits = {"systems": ["Ubuntu 24.04"], "architectures": ["aarch64"], "driver_branch": 580, "min_free_gib": 10}
    return preflight.problems(plan_for(facts, **given), facts, **limits, max_clock_skew=5, docker_log_rotation=True)


def problems(facts, **given):
    return names(findings(facts, **given))


@pytest.mark.parametrize(("transport", "severity"), [("roce", "fault"), ("tcp", "warning")])
def test_the_kho_fault_stops_only_a_cluster_that_uses_rdma(transport, severity):
    facts = sparks()
    facts["a"]["system"]["memory_kib"]["CmaTotal"] = 0

    assert [(f["name"], f["severity"]) for f in findings(facts, transport=transport)] == [("kernel_kho", severity)]


def test_a_new_pair_passes_preflight():
    assert problems(sparks()) == []


def test_preflight_reports_all_problems_at_once():
    facts = sparks()
    facts["a"]["system"] |= {"architecture": "x86_64", "boot_id": "boot-2"}
    facts["a"]["gpu"] = {"gpus": [], "error": "No devices were found"}
    facts["b"]["clock"]["lead"] = [60, 61]

    assert problems(facts) == [
        ("unsupported_system", "a"),
        ("gpu_missing", "a"),
        ("clock_skew", "b"),
        ("node_listed_twice", "b"),
    ]


def test_a_slow_login_is_no_clock_skew():
    facts = sparks()
    facts["b"]["clock"]["lead"] = [-1, 40]

    assert problems(facts) == []


@pytest.mark.parametrize(
    ("config", "take_over", "stops"),
    [
        ({}, False, True),
        ({}, True, False),
        ({"live_restore": True}, False, False),
        ({"logs_bounded": True}, False, False),
    ],
)
def test_docker_is_not_restarted_under_the_owners_containers(config, take_over, stops):
    facts = sparks()
    facts["a"]["docker"]["containers"] = ["open-webui"]
    facts["a"]["docker"]["config"] |= config

    assert problems(facts, take_over=take_over) == [("docker_restart_disturbs", "a")] * stops


def test_no_docker_is_installed_beside_an_existing_one():
    facts = sparks()
    assert not docker.changes(facts["a"], "a", plan_for(facts), True)["install"]

    facts["a"]["docker"] |= {"installed": False, "client": "/snap/bin/docker"}
    assert problems(facts) == [("docker_unsupported", "a")]

    facts["a"]["docker"] |= {"installed": True, "client": ""}
    assert problems(facts) == [("docker_unsupported", "a")]


def test_the_owners_time_daemon_will_do():
    facts = sparks()["a"]
    facts["packages"]["installed"] = "chrony"
    facts["units"] |= {"systemd-timesyncd.service": unit(exists=False, active=False), "chrony.service": unit()}

    changes = base_os.changes(facts, "a", packages=["git"], headless=False, hold=False)

    assert (changes["packages"], changes["time_unit_to_start"]) == (["git"], "")


def test_the_kernels_meta_packages_and_the_driver_are_held_together():
    wanted = "linux-image-nvidia-hwe-24.04 linux-modules-nvidia-580-open-nvidia-hwe-24.04 nvidia-driver-580-open"
    facts = sparks()["a"]
    facts["packages"]["installed"] = f"{wanted} linux-firmware linux-image-6.17.0-1032-nvidia nvidia-container-toolkit"

    assert list(base_os.changes(facts, "a", packages=[], headless=False, hold=True)["selections"]) == wanted.split()


def test_nccl_gets_both_rails_and_no_gid_unless_pinned():
    facts = sparks()
    chosen = nccl.variables(plan_for(facts), "a")

    assert (chosen["NCCL_IB_HCA"], chosen["NCCL_NET"]) == ("=rocep1s0f1,roceP2p1s0f1", "IB")
    assert "NCCL_IB_GID_INDEX" not in chosen
    assert nccl.variables(plan_for(facts, gid_index=0), "a")["NCCL_IB_GID_INDEX"] == "0"
    assert nccl.variables(plan_for(facts, transport="tcp"), "a")["GLOO_SOCKET_IFNAME"] == "enP7s7"
    assert nccl.variables(plan_for({"a": facts["a"]}), "a") == {}


def test_extra_nccl_values_stay_text_in_a_shell():
    facts, value = sparks(), 'it\'s $(echo no) "so"'
    script = nccl.files(facts["a"], "a", plan_for(facts), {"NCCL_X": value})["shells"] + 'printf %s "$NCCL_X"'

    assert subprocess.check_output(["sh", "-c", script], text=True) == value


def test_login_shells_do_not_name_an_interface_that_is_gone():
    facts = sparks()
    script = nccl.files(facts["a"], "a", plan_for(facts), {})["shells"].replace("/sys/class/net", "/gone") + "env"

    assert "GLOO_SOCKET_IFNAME" not in subprocess.check_output(["sh", "-c", script], text=True, env={})


def test_the_owners_harmful_nccl_lines_are_pointed_out():
    facts = sparks()
    facts["a"]["system"]["owner_nccl_settings"] = {
        "NCCL_IB_GID_INDEX": "3",
        "NCCL_IB_DISABLE": "0",
        "NCCL_ALGO": "Ring",
    }

    assert [f["measured"] for f in nccl.files(facts["a"], "a", plan_for(facts), {})["findings"]] == [
        "NCCL_IB_GID_INDEX=3"
    ]


def test_ssh_finds_each_peers_user_port_and_pinned_key(tmp_path):
    facts = sparks()
    facts["b"]["accounts"]["ssh_port"] = 2222
    facts["b"]["accounts"]["login"]["name"] = "other"
    facts["a"]["accounts"]["login"]["name"] = subprocess.check_output(["id", "-un"], text=True).strip()
    files = {f["path"]: f["content"] for f in trust.decide(facts, "a", plan_for(facts), "ab", ["login"])["files"]}
    (tmp_path / "config").write_text(files["/etc/ssh/ssh_config.d/sparkrig.conf"])

    resolved = subprocess.check_output(["ssh", "-TGF", tmp_path / "config", "b-rail1"], text=True).splitlines()

    assert {"user other", "port 2222", "stricthostkeychecking true"} <= set(resolved)
    assert "[b-rail1]:2222,[192.168.101.11]:2222 ssh-ed25519 host2\n" in files[trust.KNOWN_HOSTS]
