"""Every finding that sparkrig can raise. The names are public: users waive them and scripts match them."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["fault", "warning", "waived"]


@dataclass(frozen=True)
class Kind:
    summary: str
    cure: str
    severity: Severity = "fault"
    waivable: bool = True


def _blocker(summary: str, cure: str) -> Kind:
    """A fault that leaves nothing to carry on with, or that has a switch of its own."""
    return Kind(summary, cure, waivable=False)


def _warning(summary: str, cure: str) -> Kind:
    return Kind(summary, cure, "warning")


_UPDATE = "Update in NVIDIA's way (DGX Dashboard, or apt dist-upgrade and fwupdmgr upgrade), then reboot."
_UPGRADE_AGAIN = "Then run `sparkrig upgrade` again. Until then the deployments are stopped."
_SET_RAILS_UP = "Run `sparkrig up` or site.yml, or just the tag `fabric`, on all nodes: without --limit."
_CONSENT = "add `-e sparkrig_take_over=true` to one run"

KINDS: dict[str, Kind] = {
    # Inventory
    "bad_setting": _blocker("A setting cannot be used", "Correct the variable in your inventory."),
    "unknown_variable": _warning(
        "A variable is nearly one of sparkrig's, and is ignored", "Correct its name, unless it is for another role."
    ),
    "key_repeated": _warning("A key is there twice, and only the last one counts", "Rename or remove one."),
    "bad_deployment": _blocker("A deployment cannot be served as written", "Correct it in sparkrig_deployments."),
    "node_listed_twice": _blocker("Two inventory names lead to one machine", "Remove one, or correct ansible_host."),
    "run_locked": _blocker(
        "Another run is changing the cluster", "Run again when it has ended, or raise sparkrig_run_lock_timeout."
    ),
    "run_overtaken": _blocker(
        "This run was out of touch for so long that another has begun", "Run again when that one has ended."
    ),
    "state_too_new": _blocker("A later release of sparkrig has set this node up", "Update this one."),
    # Upgrade and teardown
    "upgrade_failed": _blocker(
        "An update could not be fetched or installed",
        "Mend what it says, and run `sparkrig upgrade` again. To go without firmware, set upgrade_firmware=false. "
        "If the deployments were stopped, `sparkrig up` starts them, but with a new driver only after the reboot.",
    ),
    "upgrade_changes_driver": Kind(
        "The update would change the NVIDIA driver's branch",
        "Nothing was installed. Look for a source or a pin that is not DGX OS's own, with `apt policy`. "
        "If NVIDIA has moved DGX OS to that branch, waive this and set preflight_driver_branch.",
    ),
    "packages_held": _warning(
        "Packages are held, and stay as they are",
        "To update them, set base_os_hold_kernel_and_driver=false and run site.yml, or use `apt-mark unhold`.",
    ),
    "firmware_not_installed": _warning(
        "New firmware is offered, and was not installed", "`fwupdmgr get-devices` and `get-history` say why."
    ),
    "next_kernel_no_gpu": Kind(
        "The kernel that would boot has no NVIDIA module, so no node was rebooted",
        f"Install that kernel's linux-modules-nvidia package, or have GRUB boot the one before. {_UPGRADE_AGAIN}",
    ),
    "next_kernel_kho": Kind(
        "The kernel that would boot breaks RDMA under memory pressure, so no node was rebooted",
        f"Run `sudo apt install nvidia-spark-grub-kho`. {_UPGRADE_AGAIN}",
    ),
    "next_kernel_unknown": Kind(
        "It is not known which kernel would boot, so no node was rebooted",
        f"Run `sudo update-grub`; with another boot loader, check the kernel yourself and waive this. {_UPGRADE_AGAIN}",
    ),
    "upgrade_unverified": _warning(
        "The upgrade is installed, and not yet verified",
        "The deployments come back by themselves. After the reboot, run `sparkrig upgrade` again to verify them.",
    ),
    "teardown_failed": _blocker(
        "A step of the teardown failed", "Mend what it says, and run `sparkrig down` again: it goes on from there."
    ),
    # Host
    "unsupported_system": Kind(
        "The node does not run DGX OS 7", "Check that the inventory names a DGX Spark, or reinstall DGX OS."
    ),
    "gpu_missing": Kind(
        "No working GPU was found",
        f"After an update, the driver and the firmware may be out of step. {_UPDATE} "
        "For nodes that have no GPU, set sparkrig_gpu: false.",
    ),
    "driver_branch": Kind(
        "The NVIDIA driver is not of the supported branch",
        "Return to the nvidia-driver-580-open that DGX OS ships, then reboot.",
    ),
    "driver_mismatch": Kind("The nodes run different NVIDIA drivers", f"On every node: {_UPDATE}"),
    "driver_suspect": _warning("Engines are reported to die after hours on this driver (cause unproven)", _UPDATE),
    "kernel_kho": Kind(
        "This kernel's kexec handover breaks RDMA under memory pressure",
        "Run `sudo apt install nvidia-spark-grub-kho` and reboot, or boot kernel 6.17.0-1032.",
    ),
    "disk_low": Kind("The disk is nearly full", "Free some space; `docker system df` and ~/.cache are good starts."),
    "clock_skew": Kind("The nodes' clocks disagree", "Run `sudo timedatectl set-ntp true` on each node."),
    "time_sync_off": _warning(
        "Time sync is enabled but declines to start", "See `systemctl status` of the unit. In a container it is normal."
    ),
    "apt_update_failed": _warning(
        "The package lists could not be refreshed", "Run `sudo apt update` on the node and mend the source it names."
    ),
    "peer_login_failed": Kind(
        "One node cannot log in to another",
        "See `journalctl -u ssh` on the peer. AllowUsers, AuthorizedKeysFile, a firewall or the user's own "
        "~/.ssh/config may be in the way.",
    ),
    # Docker
    "docker_unsupported": _blocker(
        "Docker is installed in a form that sparkrig cannot manage",
        "Install the missing half. Or remove it (`sudo snap remove docker` for a snap), and the role installs one.",
    ),
    "docker_config_invalid": _blocker("Docker's daemon.json is not valid", "Mend the file; it was not changed."),
    "docker_restart_disturbs": _blocker(
        "Docker must be restarted, which stops the owner's containers",
        f"Stop them yourself, or {_CONSENT}. Log rotation can be left out with docker_log_rotation: false.",
    ),
    "docker_start_failed": _blocker(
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
    # Cabling and addresses
    "no_cable": _blocker(
        "No cabled ConnectX-7 port was found",
        "Plug the QSFP cable in at both ends, then reboot both nodes: without a cable a Spark powers its NIC off. "
        "For nodes that have no such cable, set sparkrig_transport: tcp.",
    ),
    "cabling_unsupported": _blocker(
        "The cabling is not one that sparkrig can set up",
        "Cable a pair with one or two cables, three nodes as a ring, or each node once to one switch, and reboot "
        "them. To leave a cabled port out, name the others in sparkrig_rail_interfaces.",
    ),
    "rails_crossed": Kind(
        "A rail joins ports that NCCL does not pair, so it would time out",
        "Swap the node's two cables, so that each cage leads to the same cage, and reboot both nodes. If you set "
        "sparkrig_rail_interfaces, keep one order on all nodes. With NCCL 2.30.7 or later you can waive this instead.",
    ),
    "rail_unusable": _blocker(
        "A port cannot be used as a rail", "Free the port, or name other ports in sparkrig_rail_interfaces."
    ),
    "rail_subnet_overlap": _blocker(
        "A rail's subnet overlaps another network", "Give sparkrig_rail_subnets one unused subnet for each rail."
    ),
    "network_manager_missing": _blocker(
        "netplan with NetworkManager is not available",
        "Run `sudo apt install netplan.io network-manager` and `sudo systemctl enable --now NetworkManager`.",
    ),
    "netplan_file_shared": _blocker(
        "A netplan file configures a rail together with another port",
        "Move the rail's lines to a file of their own, or delete them. The file was not changed.",
    ),
    "netplan_file_set_aside": _warning(
        "A netplan file of the owner's makes way for sparkrig's, with any settings it has for the empty cage",
        "None is needed. Its copy is under /var/lib/sparkrig/backups/.",
    ),
    "profile_outranked": _warning(
        "A NetworkManager profile of the owner's stays, but sparkrig's takes its rail",
        "None is needed. `nmcli connection delete` removes the unused profile.",
    ),
    "rail_change_disturbs": _blocker(
        "Setting up a rail would disturb what the owner has on it", f"To go ahead, {_CONSENT}."
    ),
    "rail_carries_ssh": _blocker(
        "The rail address that Ansible connects to would change",
        "Set ansible_host to the node's address on the management network.",
    ),
    "rail_apply_failed": _blocker(
        "The rails did not take their settings", "The previous ones stay. See `journalctl -u NetworkManager`."
    ),
    "rail_change_unconfirmed": _blocker(
        "A node was lost while its rails were changing, so the change is not kept",
        "Wait for the nodes to restore their previous network, which a reboot does too. Check that ansible_host "
        "is not reached through a rail or its subnet, then run again.",
    ),
    "ufw_failed": _blocker(
        "ufw refused a rule for the rails", "See `sudo ufw status numbered`, and delete any rule for the same traffic."
    ),
    "hotplug_needs_reboot": _warning(
        "The NIC's hotplug setting takes effect at the next boot", "Reboot all nodes together, with the cables in."
    ),
    "lock_file_unusable": _blocker(
        "The lock file cannot be read",
        "Restore it from version control, or delete it: it is written again from what the nodes have.",
    ),
    "lock_file_not_written": _warning(
        "The lock file could not be written, so a reinstalled node may get other addresses",
        "Name a place that you can write to in sparkrig_lock_file.",
    ),
    "rail_prefixes_mixed": _blocker(
        "NCCL cannot tell these rails apart, since it knows one prefix length for all",
        "Give sparkrig_rail_subnets a /24 for each rail.",
    ),
    "nccl_conf_conflict": _warning(
        "A line of the owner's in /etc/nccl.conf works against the discovered settings", "Delete that line."
    ),
    # Gate
    "rail_address_missing": _blocker("A rail does not have its address", _SET_RAILS_UP),
    "rail_address_extra": Kind(
        "A rail has a second IPv4 address, and NCCL takes whichever came first",
        _SET_RAILS_UP,
    ),
    "rail_unreachable": _blocker(
        "A peer does not answer on a rail",
        "Check that the cable leads to that peer. On a switch, put all the nodes' ports in one bridge or VLAN.",
    ),
    "firewall_blocks": Kind(
        "A firewall keeps a peer out, and engines listen on ports that cannot be foretold",
        "Let the peer in on that interface, on all ports. site.yml does it for ufw, on the rails only.",
    ),
    "mtu_not_carried": Kind(
        "Full-size frames are lost between the nodes",
        "Raise the MTU of the switch's ports above sparkrig_rail_mtu, or set that to 1500.",
    ),
    "mtu_mismatch": Kind("The ends of a rail differ in MTU", _SET_RAILS_UP),
    "link_speed_low": Kind(
        "The link negotiated too low a speed", "Use a cable rated for 200G; on a switch, force the port to 200G."
    ),
    "pcie_narrow": Kind("The NIC's PCIe link is too narrow", f"Old firmware is a reported cause. {_UPDATE}"),
    "link_busy": _warning(
        "Other programs are using the link, so its speed was not judged", "Run `sparkrig verify` when it is idle."
    ),
    "link_slower": _warning(
        "The link passes, but is clearly slower than in its last pass",
        "Run `sparkrig verify` on idle nodes. If it stays so, reseat the cable and reboot both nodes.",
    ),
    "link_locked": _blocker(
        "Another run is using the link", "Run again when it has ended, or raise fabric_gate_lock_timeout."
    ),
    "gate_step_failed": _blocker(
        "A step of the gate ended in an error", "Mend what the error names. `ansible-playbook -vvv` shows all of it."
    ),
    "node_lost": _blocker(
        "A node stopped answering during the gate",
        "Check that it is on; `journalctl -b -1` shows why it went down. Then run again.",
    ),
    "rdma_port_missing": _blocker(
        "The interface has no RDMA device", "Check the name with `rdma link`; with no cable in, the NIC is powered off."
    ),
    "gid_missing": _blocker(
        "A rail has no RoCE v2 GID for its IPv4 address, so NCCL would pick one that leads nowhere",
        "Give the rail its address (site.yml --tags fabric). If it has one, stop what uses RDMA and run "
        "`sudo nmcli device disconnect` and `connect` on the interface, or reboot the node.",
    ),
    "gid_pin_wrong": _blocker(
        "The pinned GID index is not the rail's", "Remove the pin (sparkrig_gid_index): NCCL finds the index itself."
    ),
    "rdma_13_gbits": Kind(
        "RDMA is stuck near 13 Gb/s, a known ConnectX-7 fault that often follows plugging the cable in while running",
        "Reboot both nodes with the cable in. If it stays, update and reboot; then shut down and unplug the power "
        "supplies for a few minutes. Run `sparkrig verify` after each step.",
    ),
    "rdma_slow": Kind(
        "RDMA is too slow on a rail", "Stop other traffic on the link, reseat the cable and reboot both nodes."
    ),
    "rdma_total_slow": Kind(
        "The rails are too slow together",
        "Stop other traffic on the link, and check that the cable and any switch port are rated for 200G.",
    ),
    "tcp_slow": Kind(
        "TCP is too slow", "Use wired ports on a 10GbE switch, or lower fabric_gate_tcp_min_gbits to accept this link."
    ),
    "tcp_slow_beside_rdma": _warning(
        "TCP is slow on a rail", "Engines use RDMA, so this only slows copies. Look for other load on the nodes."
    ),
    "test_server_failed": Kind(
        "A test server did not start", "If another program holds the port, change fabric_gate_port."
    ),
    "measurement_repeated": _warning(
        "A bandwidth test broke off with an RDMA error, and was run again",
        "If it happens again, look for mlx5 errors in `sudo dmesg` on both nodes, and reseat the cable.",
    ),
    "measurement_failed": Kind(
        "A bandwidth test gave no result",
        "Check that the peer is still up, and that no firewall rejects the test's port. If it happens again, "
        "look for mlx5 errors in `sudo dmesg` on both nodes, and reboot them.",
    ),
    "link_unverified": _warning(
        "Models are being served without a pass of the gate", "Run `sparkrig verify`, and mend what it finds."
    ),
    "not_checked": _warning("A check did not run", "Run again without --check."),
    # Models and images
    "memory_exceeded": Kind(
        "A node's deployments do not fit in its memory together, and running out can freeze a Spark",
        "Choose smaller models, shorter contexts or less concurrency; `sparkrig fit MODEL` shows what each takes.",
    ),
    "fit_unknown": _warning(
        "It is not known whether a model fits", "Leave room for it, and watch `free -g` during its first long request."
    ),
    "model_slow": _warning(
        "A model will be slow", "Choose a mixture-of-experts model or a smaller quantisation, if speed matters."
    ),
    "model_not_found": _blocker(
        "There is no model or revision of that name",
        "Check the spelling. For a private model, set HF_TOKEN or models_hf_token. "
        "For one in Ollama's library, add its tag, as in someone/model:latest.",
    ),
    "model_gated": _blocker(
        "A model is gated", "Accept its licence on Hugging Face, and set HF_TOKEN or models_hf_token."
    ),
    "token_rejected": _blocker(
        "Hugging Face rejects the token",
        "Make a token that may read at https://huggingface.co/settings/tokens, and set HF_TOKEN or models_hf_token.",
    ),
    "hub_unreachable": _blocker(
        "A model's source cannot be reached",
        "Check the way to the internet, and any proxy (models_environment). "
        "With no internet, put the model's folder on one node and give its path.",
    ),
    "model_unreadable": _blocker(
        "What was named is not one model",
        "Name a repository or folder with config.json and safetensors, or a GGUF. "
        "Choose among GGUFs by the file's path, or as in hf://owner/name:Q8_0.",
    ),
    "model_incomplete": _blocker(
        "A model's own files are missing or cut short",
        "Get those files again, or name the model by its Hugging Face id and list the folder in models_search_paths, "
        "so that only they are downloaded.",
    ),
    "model_unconfirmed": _warning(
        "The Hub could not be asked, so your own copy of a model is used as it is",
        "If it should be another revision, run `sparkrig models pull --update` once the Hub answers.",
    ),
    "model_file_damaged": _warning(
        "A file in the model store was damaged, and is replaced",
        "If it happens again, look for what writes to it, and for disk errors in `sudo dmesg`.",
    ),
    "model_private": _warning(
        "Files of yours are used in place, and not every user can read them",
        "To share them, make them and the folders above them readable with `chmod a+rX`.",
    ),
    "disk_too_small": Kind(
        "A node has too little disk for what it lacks",
        "Free some space (`sparkrig models` lists what is there), or set models_store to a larger disk.",
    ),
    "store_unusable": _blocker(
        "Models cannot be read or stored",
        "Check that the disk is mounted and has room. On NFS, root must be able to write to models_store; "
        "list a read-only mount in models_search_paths instead.",
    ),
    "downloader_missing": _blocker(
        "huggingface_hub could not be installed",
        "Check that pip reaches a package index from the node; models_environment can set a proxy or PIP_INDEX_URL.",
    ),
    "download_failed": _blocker("A download failed", "Mend the cause and run again; it goes on where it stopped."),
    "copy_failed": _blocker(
        "A copy between nodes failed",
        "Run again; it goes on where it stopped. If it fails again, check the link with `sparkrig verify`.",
    ),
    "job_failed": _blocker(
        "A download, copy or build was ended from outside",
        "Run again; it goes on where it stopped. `journalctl -u` has its log.",
    ),
    "image_unavailable": _blocker(
        "An image cannot be had",
        "Check its name and tag, the way to its registry, and models_registry_logins."
        " If the pinned digest is gone, name the image in models_update.",
    ),
    "image_tag_differs": _warning(
        "A tag of yours stands for another image than the pinned one, and is left as it is",
        "If you do not need that image, remove its tag with `docker rmi` and run again.",
    ),
    "model_in_use": _blocker(
        "A model that is in use is not removed",
        "Take it out of the inventory and run site.yml, or stop what has it: a transfer with "
        "`sudo systemctl stop sparkrig-transfer`.",
    ),
    "model_not_stored": _blocker(
        "sparkrig keeps no such model",
        "`sparkrig models` lists them. Those in your own folders are left to your own programs.",
    ),
    # Serving
    "port_taken": _blocker("A deployment's port is in use", "Stop that program, or give the deployment another port."),
    "deployment_exposed": _warning(
        "A deployment is open to the network with no key, routes that control its engine included",
        "Remove `expose: true` unless you trust everyone on that network.",
    ),
    "deployment_removed": _warning(
        "A deployment is not declared for this node, so it is removed; its weights stay",
        "If that is a mistake, put it back in sparkrig_deployments and run again.",
    ),
    "model_path_missing": _blocker(
        "A model's path does not exist on any node", "Correct it, or put the files on one node."
    ),
    "engine_not_running": _blocker("An engine is not running", "See `sparkrig logs NAME`, then `sparkrig start NAME`."),
    "engine_failed": _blocker("An engine failed", "See `sparkrig logs NAME`."),
    "unit_overridden": _warning(
        "A drop-in changes one of sparkrig's units, which may then not recover or start as the manual says",
        "Unless you mean it, delete that file and run `sudo systemctl daemon-reload` on the node.",
    ),
    "deployment_held": _warning(
        "A deployment was stopped with `sparkrig stop`, and stays so", "Start it with `sparkrig start NAME`."
    ),
    "deployment_unwanted": _warning(
        "A deployment runs, but is not declared as started",
        "Declare it in sparkrig_deployments, or let the next `sparkrig up` stop or remove it.",
    ),
    "not_prepared": _blocker("A node lacks what an earlier role sets up", "Run `sparkrig up` or site.yml in full."),
    "split_limited": _blocker(
        "All the ranks of a split must change together", "Run again with all its nodes: without --limit."
    ),
    "split_unverified": _blocker(
        "A split is not started on a link that has failed the gate", "Run `sparkrig verify`, and mend what it finds."
    ),
    "flags_refused": Kind("An engine's image does not take a flag", "Correct it in args, or choose another image."),
    "flags_unchecked": _warning(
        "A deployment's flags could not be put to its image", "If its start fails, look at args first."
    ),
    "build_failed": _blocker(
        "Something that an engine needs could not be made",
        "Mend the cause and run again. The first node of the deployment needs a way to the internet for it; "
        "models_environment can set a proxy.",
    ),
    "firewall_failed": _blocker(
        "An engine's ports could not be closed to others", "Check that `sudo nft list ruleset` works on the node."
    ),
    "cache_not_dropped": _warning(
        "The page cache was not dropped before a start",
        "If the engine runs out of memory with some to spare, reboot the node.",
    ),
    "rank_unreachable": _blocker(
        "The head of a split cannot reach a worker",
        "Check that the node is up, then run `sparkrig up`, which mends the link, the logins and the service.",
    ),
    "cache_too_small": Kind("An engine has made less cache than one request may need", "Set memory_gib higher."),
    "transport_wrong": Kind(
        "A rank does not use the fabric as planned, which can halve its speed",
        "Run `sparkrig verify --nccl`. Check that the image has rdma-core, and nccl_extra_variables.",
    ),
    "transport_unproved": Kind(
        "A rank's log does not show how it talks to its peers",
        "Check that nccl_extra_variables leaves NCCL_DEBUG at INFO.",
    ),
    "start_interrupted": _blocker(
        "A start may have frozen the node, so it is not tried again at boot",
        "Lower context or concurrency, or if the cause was another, run `sparkrig start NAME`.",
    ),
    "link_down": _blocker(
        "A rail that a split needs is down",
        "Check that the peer is on and the cable is in at both ends. The deployment then starts by itself.",
    ),
    "engine_hung": _blocker(
        "An engine stopped answering and showed no progress",
        "See the ranks' logs. If it was only slow, raise serving_hang_timeout.",
    ),
    "memory_exhausted": _blocker(
        "The node had almost no memory left, and running out can freeze a Spark",
        "Lower context or concurrency, or stop what else takes memory.",
    ),
    "restarts_exhausted": _blocker(
        "A deployment kept failing, and is not restarted again", "Mend the cause, then run `sparkrig start NAME`."
    ),
    "service_interrupted": _warning(
        "A deployment stopped serving within the last week", "See each rank's log in /var/lib/sparkrig/incidents/."
    ),
    "rolled_back": _blocker(
        "A change failed, so the deployment was given its last working settings again",
        "Mend or undo the change. To try the same again, run `sparkrig up --retry`, or set serving_retry=true.",
    ),
    "supervisor_outdated": _warning(
        "A deployment was started by an earlier release, with no watch for hangs, memory guard or rollback",
        "Run `sparkrig restart NAME` when it suits you.",
    ),
    "reboot_failed": _blocker("A node did not reboot", "Reboot it yourself."),
    "stop_failed": _blocker("A deployment did not stop", "Look for a stuck GPU in `sudo dmesg`, and reboot the node."),
    "memory_not_freed": _warning(
        "Memory did not come back after a stop", "Look for what holds it with `nvidia-smi`. If nothing does, reboot."
    ),
    "model_loaded": _blocker(
        "NCCL is not tested beside a loaded model", "Stop it first; `sparkrig stop` stops every deployment."
    ),
    "nccl_slow": Kind(
        "NCCL is too slow",
        "Run `sparkrig verify`. About 3 GB/s is the 13 Gb/s fault, and about 12 means that only one rail is used.",
    ),
    "model_unavailable": _blocker(
        "A model could not be pulled or imported",
        "Check the model's name or path, the node's way to the internet and its free disk. "
        "A recent model may need a later ollama_version.",
    ),
    "model_unsuitable": _blocker("A model cannot do what its deployment asks", "Change the deployment or the model."),
    "memory_short": _blocker(
        "A model does not fit in the memory that is free, and running out can freeze a Spark",
        "Stop what holds the memory (`nvidia-smi` lists it), or choose a smaller model.",
    ),
    "model_on_cpu": Kind(
        "A model is not wholly on the GPU",
        "Lower context or concurrency, or stop what else holds memory. If none of it is on the GPU, "
        "see `sparkrig logs NAME` for why the engine found no GPU.",
    ),
    "no_answer": _blocker("A deployment did not answer a real request", "See `sparkrig logs NAME`."),
    "wrong_answer": Kind(
        "A deployment's answer makes no sense",
        "Try another build of the model. If it is not meant for such questions, give the deployment its own probe.",
    ),
    # The gateway
    "gateway_failed": _blocker(
        "The gateway did not take its settings", "If it was running, it still is. See `journalctl -u sparkrig-gateway`."
    ),
    "gateway_down": _blocker(
        "The gateway, or this node's relay to it, is down",
        "Run `sparkrig up --tags gateway`; if it hangs, first `sudo systemctl restart` that unit on the node.",
    ),
    "service_down": _warning("The chat page or a part of the monitoring is down", "Run `sparkrig up`."),
    "relay_unreachable": Kind(
        "The gateway cannot reach the deployments of another node",
        "Run `sparkrig verify`. On that node, see `systemctl status sparkrig-gateway` and any firewall.",
    ),
    "gateway_port_moved": _warning("The gateway's usual port is taken", "None is needed. To choose, set gateway_port."),
    "gateway_behind_ufw": _warning(
        "ufw may keep clients from the gateway, and sparkrig opens nothing to your network", "Open its port."
    ),
    "gateway_has_no_key": _warning(
        "The gateway has no key, so it refuses every request", "Run `sparkrig key add NAME`, or set gateway_keys."
    ),
    "keys_not_kept": _warning(
        "The gateway's keys cannot be kept beside the inventory",
        "Name a place that you can write to in sparkrig_lock_file, or give keys in gateway_keys.",
    ),
    "gateway_memory_short": _warning(
        "With the gateway's buffers full, the node would be over its share of memory",
        "Lower gateway_connections or gateway_large_requests, or name another gateway_node.",
    ),
    # The doctor
    "node_unexamined": _blocker(
        "A node could not be examined",
        "Check that `ssh` to it works, and add -K if its sudo asks for a password. A node that answers ping but not "
        "SSH has probably run out of memory, and needs its power button.",
    ),
    "shutdown_unclean": _warning(
        "The node last went down with no shutdown",
        "If nobody cut the power, heat or a power spike may have (unconfirmed). Cap the clock at 2200 MHz with "
        "base_os_gpu_clock_cap_mhz; if it happens again, run the vendor's diagnostics.",
    ),
    "node_hot": _warning(
        "The node is very hot, which is suspected of switching Sparks off (unconfirmed)",
        "Give it air, and cap the clock at 2200 MHz with base_os_gpu_clock_cap_mhz.",
    ),
    "gpu_low_power": Kind(
        "The GPU is stuck in a low-power state, probably from its power supply's negotiation",
        "Shut down, and unplug the power supply for five minutes; a reboot is not enough. If it stays, return it.",
    ),
    "page_cache_large": _warning(
        "Cached files fill the memory, and some engines count that as used",
        "Just before a start, run `sync; echo 3 | sudo tee /proc/sys/vm/drop_caches` on every node.",
    ),
    "memory_tuned": _warning(
        "Memory is tuned: raised watermarks hide several GiB, and no swapping is blamed for a lock-up (unconfirmed)",
        "Remove those lines from /etc/sysctl.conf and /etc/sysctl.d/, or leave the engines that much less.",
    ),
    "driver_packages_foreign": _warning(
        "Driver packages for data centres are installed, which is reported to cost a Spark its GPU",
        "Remove them, and return to the nvidia-driver-580-open that DGX OS ships.",
    ),
    "management_on_wifi": _warning(
        "The node is reached over Wi-Fi, which can drop and stay down",
        "Use the wired port. Otherwise set the profile's connection.autoconnect-retries to 0, which means no limit.",
    ),
    "rail_link_local": _warning(
        "A rail has a self-assigned 169.254 address, which can change and moves the GIDs",
        "Give each twin a static address, as `sparkrig up` does.",
    ),
    "rails_share_subnet": _warning(
        "Two rails are in one subnet; no outage has been traced to that, but some launchers refuse it",
        "Give each rail a subnet of its own, as `sparkrig up` does.",
    ),
    "gid_pinned": _warning(
        "The GID index is pinned, and will be wrong once the index moves", "Remove NCCL_IB_GID_INDEX altogether."
    ),
    "host_address_off_the_fabric": _warning(
        "A rank's own messages take the default route, where they can hang", "Set it to the node's address on a rail."
    ),
    "ranks_restart_singly": _warning(
        "Docker would restart this rank alone, and it would wait for its peers for ever",
        "Run `docker update --restart=no` on it, and stop and start all ranks together.",
    ),
    "memlock_limited": _warning(
        "A rank may lock little memory, which is suspected of breaking RDMA (unconfirmed)",
        "Start it with --ulimit memlock=-1.",
    ),
    "ray_monitors_memory": _warning(
        "Ray will kill a worker at 95% of the node's memory, which loading a model can reach",
        "Give the engine less memory. Once something else guards it, set RAY_memory_monitor_refresh_ms=0.",
    ),
    "ray_address_differs": _warning(
        "Ray and vLLM know the node by different addresses, which may keep workers from being placed (unconfirmed)",
        "Give --node-ip-address and VLLM_HOST_IP the node's address on one rail.",
    ),
    "logout_ends_engine": _warning(
        "An engine's shared memory will be deleted when its user logs out",
        "Run `sudo loginctl enable-linger` with that user's name, or run the engine as a system service.",
    ),
    "compile_cache_shared": _warning(
        "A compile cache is on a network disk, where ranks spoil each other's files", "Keep it on each node's own disk."
    ),
    "engine_silent": _warning(
        "An engine gave no answer, and has no counters to tell a hang from a long queue",
        "Run again when it is idle. About 96% GPU use at under 30 W in `nvidia-smi` is a hang: restart all ranks.",
    ),
    "engine_gone": _warning(
        "An engine has ended, for no cause that sparkrig knows",
        "If you did not stop it, read its log, and look for a kill in `sudo dmesg`.",
    ),
    "rank_alone": Kind("A rank waits for peers that are not running", "Stop it, and start all ranks together."),
    "images_differ": Kind("One image name stands for different images on two nodes", "Pull one digest on all nodes."),
    "image_stores_differ": _warning(
        "The nodes have the same image under two IDs, as Docker's two image stores give it",
        "Copying it again does not help. Have your launcher compare digests, or use one store on all nodes.",
    ),
    "ollama_out_of_reach": _warning(
        "A container probably cannot reach Ollama, which listens only on loopback",
        "Run the container with --network=host and 127.0.0.1. OLLAMA_HOST=0.0.0.0 would open Ollama to your network.",
    ),
    # In saved logs and outputs
    "rdma_wrong_port": _blocker(
        "RDMA could not reach the peer through this port",
        "If the two GIDs are in different subnets, the port does not lead to the peer: name only the cabled devices "
        "in NCCL_IB_HCA. If not, check the cable and the peer.",
    ),
    "rdma_memory_refused": _blocker(
        "Memory could not be registered for RDMA",
        "Check the kernel first: if CmaFree in /proc/meminfo is above CmaTotal, boot with kho=off (the package "
        "nvidia-spark-grub-kho). Then check that the container has --ulimit memlock=-1.",
    ),
    "rdma_retries_exceeded": _blocker(
        "RDMA packets went unanswered", "Check that the peer is up, and that all four rail interfaces have one MTU."
    ),
    "rdma_latency_high": _warning(
        "RDMA is slow to answer", "Stop other load on the nodes, and measure again. A switch adds a little."
    ),
    "mtu_small": _warning("The rails work, with small frames", "Set an MTU of 9000 on every rail of every node."),
    "one_rail_only": _warning(
        "NCCL uses one RDMA device, which carries half of what the cable can",
        "Give both twins of the cage an address, and list both in NCCL_IB_HCA.",
    ),
    "nccl_wrong_values": _blocker(
        "NCCL delivered wrong data",
        "Run it again with another NCCL build. If it stays, look for errors in `sudo dmesg` on both nodes.",
    ),
    "interface_unknown": _blocker(
        "A setting names an interface that this node lacks, or that has no address",
        "`ibdev2netdev` shows the cabled port, which may differ between the nodes. Name it in NCCL_SOCKET_IFNAME "
        "and GLOO_SOCKET_IFNAME.",
    ),
    "cable_hotplugged": _warning(
        "A cable was plugged in; if the node was running, RDMA often stays near 13 Gb/s",
        "Measure with `sparkrig verify` or ib_write_bw. If it is slow, reboot both nodes with the cable in.",
    ),
    "pcie_error": _blocker(
        "A PCIe link had an error that it cannot correct (trigger unconfirmed)",
        "Reboot. If it happens again, run the vendor's diagnostics.",
    ),
    "gpu_error": _warning(
        "The GPU's driver reported an Xid error",
        "Look its number up in NVIDIA's Xid catalogue. If the GPU stopped working, reboot.",
    ),
    "driver_allocation_failed": _warning(
        "The driver could not allocate memory, which also happens in healthy starts",
        "If the node froze or reset, it had probably run out: give the engines less memory.",
    ),
    "memory_retained": _blocker(
        "Memory is held, and no engine seems to be running",
        "Start no model now. Look for a holder with `nvidia-smi`; if there is none, reboot.",
    ),
    "cache_takes_most": _warning(
        "The KV cache takes most of the memory; that is the engine's default share, and no leak",
        "To leave room, lower --gpu-memory-utilization. `sparkrig fit MODEL` shows what is needed.",
    ),
    "ray_killed_worker": _blocker(
        "Ray killed a worker because the node's memory was nearly full",
        "Give the engine less memory. Once something else guards it, set RAY_memory_monitor_refresh_ms=0.",
    ),
    "rank_lost_head": _blocker(
        "A rank lost its connection to the head",
        "Read the head's log for the cause. Then stop all ranks, and start them together.",
    ),
    "rendezvous_timeout": _blocker(
        "The ranks did not meet in time",
        "Check that each rail still has its address (`ip address`), that the head is running, and that no firewall "
        "is in the way.",
    ),
    "ranks_off_the_fabric": _warning(
        "The log ends where SGLang is known to wait on the wrong network",
        "If it stays there, set SGLANG_HOST_IP on each node to its rail's address.",
    ),
    "collective_hung": _blocker(
        "A rank hung in a collective operation",
        "Save all ranks' logs, and restart them together. If it recurs, try another image: the pip build of NCCL is "
        "a likely cause, and others are unconfirmed.",
    ),
    "start_timed_out": _blocker(
        "A start was given up on, and a timeout is no success",
        "Read the engine's own log. A first start can compile for over half an hour: wait while it shows progress, "
        "and keep its caches.",
    ),
    "shared_memory_removed": _blocker(
        "An engine's shared memory was deleted, as logind does when its user logs out",
        "Run it as a system service, or set RemoveIPC=no in logind.conf.",
    ),
    "shared_memory_full": _blocker("A container has too little shared memory", "Run it with --ipc=host."),
    "image_ids_differ": _blocker(
        "The nodes report different IDs for an image",
        "Compare the storage drivers in `docker info`: two image stores give one image two IDs. If they are alike, "
        "the images differ, so pull one digest on all nodes.",
    ),
    "image_unsuitable": _blocker(
        "The image lacks what the model or the launcher needs",
        "Choose a later image for a new model. Without Ray, split with --nnodes and --node-rank.",
    ),
    "assembler_too_old": _blocker(
        "Triton's own assembler does not know the GB10",
        "Set TRITON_PTXAS_PATH=/usr/local/cuda/bin/ptxas on every rank.",
    ),
    "wheels_unsuitable": _blocker(
        "Python packages are built for CUDA 12 or for no GPU", "Use a container that is built for CUDA 13 on arm64."
    ),
    "compile_failed": _blocker(
        "Kernels could not be compiled",
        "With exit code 137 the compilers ran out of memory: set MAX_JOBS=2, and keep the compile cache.",
    ),
    "copy_has_no_weights": _blocker(
        "A model's copy moved a few megabytes, so only links arrived",
        "Copy what the links point to, with `rsync -L`, or use `sparkrig models pull`.",
    ),
    "download_at_start": _warning(
        "The engine downloads its model as it starts",
        "If you have the model already, the cache is probably not mounted: -v needs both HOST:CONTAINER paths.",
    ),
    "snapshot_not_found": _blocker(
        "An offline start cannot resolve the model's revision",
        "Check that refs/main in its cache is 40 bytes, with no newline, and names a folder under snapshots/.",
    ),
    "cache_not_writable": _blocker(
        "The model cache has files of another user, usually from a container that ran as root",
        "Run `sudo chown -R $USER ~/.cache/huggingface`.",
    ),
    "vocabulary_missing": _blocker(
        "gpt-oss could not fetch its vocabulary",
        "Put the encodings on every node, and name their folder in TIKTOKEN_ENCODINGS_BASE.",
    ),
    "copy_target_missing": _blocker(
        "A copy's destination does not exist on the node",
        "It may be a path of your own machine. Make it on the node, or name the node's own cache.",
    ),
    "address_unreachable": _blocker(
        "SSH cannot reach an address",
        "If it is a rail's address, only the nodes can reach it: use the management address from other machines. If "
        "not, check that the node is on.",
    ),
    "error_unknown": _warning("The log has an error that sparkrig does not know", "Read the lines around it."),
}
