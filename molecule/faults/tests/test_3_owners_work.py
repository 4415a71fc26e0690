"""The owner's own containers go on beside sparkrig."""

import pytest

from lab.faults import until
from lab.scenarios import A

# It has the numbers of /dev/zero, which the strict policy forbids.
DEVICE, RULE = "/dev/nvidia9", "c 1:5 rw"


def test_a_reload_of_systemd_leaves_the_gpu_in_the_owners_container(rig, admin, undo):
    host = rig.hosts[A]
    if not host.file("/sys/fs/cgroup/devices").exists:
        pytest.skip("only cgroup v1 lets a test grant a device behind systemd's back with a file")
    undo(host, f"systemctl stop owners.scope; rm {DEVICE}")
    host.check_output(
        f"mknod {DEVICE} c 1 5; systemd-run --scope --unit=owners -p DevicePolicy=strict -p 'DeviceAllow=/dev/null rw' "
        f"unshare -m sh -c 'mount --bind {DEVICE} {DEVICE}; exec sleep 900' </dev/null >/dev/null 2>&1 &"
    )
    until(lambda: host.run("pgrep -xf 'sleep 900'").succeeded, lambda: "the container runs", 30)
    group = "/sys/fs/cgroup/devices" + host.check_output("systemctl show -P ControlGroup owners.scope")

    def keeps_the_gpu_through_a_reload():
        # systemd writes the rules anew only when the next unit starts in that slice.
        host.check_output("systemctl daemon-reload && systemd-run --wait --quiet true")
        return RULE in host.file(f"{group}/devices.list").content_string

    # NVIDIA's hook grants the GPU in this way.
    grant = f"echo '{RULE}' > {group}/devices.allow"
    host.check_output(grant)
    assert not keeps_the_gpu_through_a_reload()
    host.check_output(grant)

    admin.must("up", "--tags=base_os")

    assert keeps_the_gpu_through_a_reload()
    assert "/dev/null" in host.check_output("systemctl show -P DeviceAllow owners.scope")
    assert not any(admin.must("up", "--tags=base_os").result["changed"].values())
