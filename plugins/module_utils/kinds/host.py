"""Findings on a node's system and Docker."""

from .kind import CONSENT, UPDATE, Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "unsupported_system": Kind(
        "The node does not run DGX OS 7", "Check that the inventory names a DGX Spark, or reinstall DGX OS."
    ),
    "gpu_missing": Kind(
        "No working GPU was found",
        f"After an update, the driver and the firmware may be out of step. {UPDATE} "
        "For nodes that have no GPU, set sparkrig_gpu: false.",
    ),
    "driver_branch": Kind(
        "The NVIDIA driver is not of the supported branch",
        "Return to the nvidia-driver-580-open that DGX OS ships, then reboot.",
    ),
    "driver_mismatch": Kind("The nodes run different NVIDIA drivers", f"On every node: {UPDATE}"),
    "driver_suspect": warning("Engines are reported to die after hours on this driver (cause unproven)", UPDATE),
    "kernel_kho": Kind(
        "This kernel's kexec handover breaks RDMA under memory pressure",
        "Run `sudo apt install nvidia-spark-grub-kho` and reboot, or boot kernel 6.17.0-1032.",
    ),
    "disk_low": Kind("The disk is nearly full", "Free some space; `docker system df` and ~/.cache are good starts."),
    "clock_skew": Kind("The nodes' clocks disagree", "Run `sudo timedatectl set-ntp true` on each node."),
    "time_sync_off": warning(
        "Time sync is enabled but declines to start", "See `systemctl status` of the unit. In a container it is normal."
    ),
    "apt_update_failed": warning(
        "The package lists could not be refreshed", "Run `sudo apt update` on the node and mend the source it names."
    ),
    "peer_login_failed": Kind(
        "One node cannot log in to another",
        "See `journalctl -u ssh` on the peer. AllowUsers, AuthorizedKeysFile, a firewall or the user's own "
        "~/.ssh/config may be in the way.",
    ),
    "docker_unsupported": blocker(
        "Docker is installed in a form that sparkrig cannot manage",
        "Install the missing half. Or remove it (`sudo snap remove docker` for a snap), and the role installs one.",
    ),
    "docker_config_invalid": blocker("Docker's daemon.json is not valid", "Mend the file; it was not changed."),
    "docker_restart_disturbs": blocker(
        "Docker must be restarted, which stops the owner's containers",
        f"Stop them yourself, or {CONSENT}. Log rotation can be left out with docker_log_rotation: false.",
    ),
    "systemd_reload_disturbs": blocker(
        "systemd must be reloaded, which would take the GPU from a running container",
        "Stop the container, or start it with `--device nvidia.com/gpu=all` in place of `--gpus`. "
        f"To go ahead and restart it afterwards, {CONSENT}.",
    ),
    "container_gpu_at_risk": warning(
        "A running container may lose the GPU when systemd is reloaded",
        "If it reports `Failed to initialize NVML`, restart it.",
    ),
    "docker_start_failed": blocker(
        "Docker did not accept its new settings", "The old ones are back. See `journalctl -u docker`."
    ),
    "container_gpu_missing": Kind(
        "A container does not see the GPU",
        "Check that nvidia-smi works on the node, run `sudo nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.yaml`"
        " and restart Docker. If /etc/cdi/nvidia.yaml is older than the driver, delete it.",
    ),
    "container_gpu_unchecked": Kind(
        "The image for the GPU test could not be pulled",
        "Give the node a way to the registry, or set docker_gpu_test_image to a glibc image that it already has.",
    ),
}
