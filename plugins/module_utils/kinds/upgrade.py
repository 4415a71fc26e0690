"""Findings on upgrade and teardown."""

from .kind import Kind, blocker, warning

UPGRADE_AGAIN = "Then run `sparkrig upgrade` again. Until then the deployments are stopped."

KINDS: dict[str, Kind] = {
    "upgrade_failed": blocker(
        "An update could not be fetched or installed",
        "Mend what it says, and run `sparkrig upgrade` again. To go without firmware, set upgrade_firmware=false. "
        "If the deployments were stopped, `sparkrig up` starts them, but with a new driver only after the reboot.",
    ),
    "upgrade_changes_driver": Kind(
        "The update would change the NVIDIA driver's branch",
        "Nothing was installed. Look for a source or a pin that is not DGX OS's own, with `apt policy`. "
        "If NVIDIA has moved DGX OS to that branch, waive this and set preflight_driver_branch.",
    ),
    "packages_held": warning(
        "Packages are held, and stay as they are",
        "To update them, set base_os_hold_kernel_and_driver=false and run site.yml, or use `apt-mark unhold`.",
    ),
    "firmware_not_installed": warning(
        "New firmware is offered, and was not installed", "`fwupdmgr get-devices` and `get-history` say why."
    ),
    "next_kernel_no_gpu": Kind(
        "The kernel that would boot has no NVIDIA module, so no node was rebooted",
        f"Install that kernel's linux-modules-nvidia package, or have GRUB boot the one before. {UPGRADE_AGAIN}",
    ),
    "next_kernel_kho": Kind(
        "The kernel that would boot breaks RDMA under memory pressure, so no node was rebooted",
        f"Run `sudo apt install nvidia-spark-grub-kho`. {UPGRADE_AGAIN}",
    ),
    "next_kernel_unknown": Kind(
        "It is not known which kernel would boot, so no node was rebooted",
        f"Run `sudo update-grub`; with another boot loader, check the kernel yourself and waive this. {UPGRADE_AGAIN}",
    ),
    "upgrade_unverified": warning(
        "The upgrade is installed, and not yet verified",
        "The deployments come back by themselves. After the reboot, run `sparkrig upgrade` again to verify them.",
    ),
    "teardown_failed": blocker(
        "A step of the teardown failed", "Mend what it says, and run `sparkrig down` again: it goes on from there."
    ),
}
