"""Which containers a reload of systemd would take the GPU from, and their protection."""

import os
from pathlib import Path

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.host import gpu_containers

DEVICES = {"/dev/nvidia0": os.makedev(195, 0), "/dev/nvidiactl": os.makedev(195, 255)}
BY_NUMBER = ["/dev/char/195:0", "/dev/char/195:255"]
# runc lets every container make any device, which is not the right to open it.
RUNC_ALLOWS = ("/dev/char/1:3 rwm", "char-136 rwm", "char-* m", "block-* m")
SET_PROPERTY = 'test "$2" = --runtime || exit 1; scope=$3; shift 3; printf "%s\\n" "$@" >> "$scope"'


class Node:
    """A node whose systemd keeps each scope's properties in a file."""

    def __init__(self, folder, program):
        self.folder, self.program = folder, program
        (folder / "init.scope").write_text("Id=init.scope\nDevicePolicy=auto\n")
        self.on_set_property(SET_PROPERTY)

    def on_set_property(self, script):
        show = 'for scope in *.scope; do cat "$scope"; echo; done'
        self.program(
            "systemctl", f"cd {self.folder}; case $1 in show) {show};; set-property) {script};; *) exit 1;; esac"
        )

    def start(self, scope, mounts=tuple(DEVICES), allowed=(), policy="strict", below=""):
        entries = "".join(f"DeviceAllow={entry}\n" for entry in (*RUNC_ALLOWS, *allowed) if policy == "strict")
        (self.folder / scope).write_text(f"Id={scope}\nDevicePolicy={policy}\n{entries}")
        process = self.folder / str(len(list(self.folder.iterdir())))
        process.mkdir()
        (process / "cgroup").write_text(f"0::/system.slice/{scope}{below}\n")
        lines = (f"90 80 0:5 {path.removeprefix('/dev')} {path} ro,nosuid - devtmpfs udev rw\n" for path in mounts)
        (process / "mountinfo").write_text("80 70 0:60 / /dev rw - tmpfs tmpfs rw\n" + "".join(lines))


@pytest.fixture
def node(tmp_path, program, monkeypatch):
    (folder := tmp_path / "node").mkdir()
    monkeypatch.setattr(gpu_containers, "PROCESSES", folder)
    monkeypatch.setattr(gpu_containers, "_device_number", DEVICES.get)
    return Node(folder, program)


@pytest.mark.parametrize("below", ["", "/init.scope"], ids=["plain", "with its own cgroups"])
def test_a_container_that_got_the_gpu_from_the_hook_is_protected_once(node, below):
    node.start("docker-a.scope", below=below)
    assert gpu_containers.at_risk() == {"docker-a.scope": BY_NUMBER}

    assert gpu_containers.protect() == gpu_containers.Protection(protected=["docker-a.scope"], failures={})
    assert gpu_containers.at_risk() == {}
    assert gpu_containers.protect().protected == []


@pytest.mark.parametrize(
    "container",
    [
        pytest.param({"mounts": ()}, id="no GPU, or one through CDI"),
        pytest.param({"policy": "auto"}, id="privileged"),
        pytest.param({"allowed": [f"{one} rwm" for one in BY_NUMBER]}, id="devices named"),
        pytest.param({"allowed": ["char-195 rw"]}, id="a cgroup rule"),
        pytest.param({"mounts": ["/dev/nvidia-notes"]}, id="a mount that is no device"),
    ],
)
def test_a_container_that_is_not_at_risk_is_left_alone(node, container):
    node.start("docker-a.scope", **container)
    before = (node.folder / "docker-a.scope").read_text()

    assert gpu_containers.protect() == gpu_containers.Protection(protected=[], failures={})
    assert (node.folder / "docker-a.scope").read_text() == before


def test_a_neighbour_gets_no_gpu(node):
    node.start("docker-a.scope")
    node.start("docker-b.scope", mounts=())

    gpu_containers.protect()

    assert "195" not in (node.folder / "docker-b.scope").read_text()


@pytest.mark.parametrize(
    ("script", "cause"), [("echo Access denied >&2; exit 1", "Access denied"), ("true", "did not list the devices")]
)
def test_a_container_that_cannot_be_protected_needs_consent(node, script, cause):
    node.start("docker-a.scope")
    node.on_set_property(script)

    protection = gpu_containers.protect()

    [refusal] = gpu_containers.judge("a", protection, consent=False)
    assert refusal["severity"] == "fault"
    assert cause in refusal["measured"]
    assert "sparkrig_take_over" in refusal["cure"]
    assert [found["severity"] for found in gpu_containers.judge("a", protection, consent=True)] == ["warning"]


def test_a_container_that_ends_meanwhile_is_no_failure(node):
    node.start("docker-a.scope")
    node.on_set_property('rm "$3"; exit 1')

    assert gpu_containers.protect() == gpu_containers.Protection(protected=[], failures={})


def test_only_a_character_device_has_a_number(tmp_path):
    assert gpu_containers._device_number("/dev/null") == Path("/dev/null").stat().st_rdev
    assert gpu_containers._device_number(str(tmp_path)) is None
    assert gpu_containers._device_number(str(tmp_path / "gone")) is None
