"""Findings on what only the doctor examines."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "node_unexamined": blocker(
        "A node could not be examined",
        "Check that `ssh` to it works, and add -K if its sudo asks for a password. A node that answers ping but not "
        "SSH has probably run out of memory, and needs its power button.",
    ),
    "shutdown_unclean": warning(
        "The node last went down with no shutdown",
        "If nobody cut the power, heat or a power spike may have (unconfirmed). Cap the clock at 2200 MHz with "
        "base_os_gpu_clock_cap_mhz; if it happens again, run the vendor's diagnostics.",
    ),
    "node_hot": warning(
        "The node is very hot, which is suspected of switching Sparks off (unconfirmed)",
        "Give it air, and cap the clock at 2200 MHz with base_os_gpu_clock_cap_mhz.",
    ),
    "gpu_low_power": Kind(
        "The GPU is stuck in a low-power state, probably from its power supply's negotiation",
        "Shut down, and unplug the power supply for five minutes; a reboot is not enough. If it stays, return it.",
    ),
    "page_cache_large": warning(
        "Cached files fill the memory, and some engines count that as used",
        "Just before a start, run `sync; echo 3 | sudo tee /proc/sys/vm/drop_caches` on every node.",
    ),
    "memory_tuned": warning(
        "Memory is tuned: raised watermarks hide several GiB, and no swapping is blamed for a lock-up (unconfirmed)",
        "Remove those lines from /etc/sysctl.conf and /etc/sysctl.d/, or leave the engines that much less.",
    ),
    "driver_packages_foreign": warning(
        "Driver packages for data centres are installed, which is reported to cost a Spark its GPU",
        "Remove them, and return to the nvidia-driver-580-open that DGX OS ships.",
    ),
    "management_on_wifi": warning(
        "The node is reached over Wi-Fi, which can drop and stay down",
        "Use the wired port. Otherwise set the profile's connection.autoconnect-retries to 0, which means no limit.",
    ),
    "rail_link_local": warning(
        "A rail has a self-assigned 169.254 address, which can change and moves the GIDs",
        "Give each twin a static address, as `sparkrig up` does.",
    ),
    "rails_share_subnet": warning(
        "Two rails are in one subnet; no outage has been traced to that, but some launchers refuse it",
        "Give each rail a subnet of its own, as `sparkrig up` does.",
    ),
    "gid_pinned": warning(
        "The GID index is pinned, and will be wrong once the index moves", "Remove NCCL_IB_GID_INDEX altogether."
    ),
    "host_address_off_the_fabric": warning(
        "A rank's own messages take the default route, where they can hang", "Set it to the node's address on a rail."
    ),
    "ranks_restart_singly": warning(
        "Docker would restart this rank alone, and it would wait for its peers for ever",
        "Run `docker update --restart=no` on it, and stop and start all ranks together.",
    ),
    "memlock_limited": warning(
        "A rank may lock little memory, which is suspected of breaking RDMA (unconfirmed)",
        "Start it with --ulimit memlock=-1.",
    ),
    "ray_monitors_memory": warning(
        "Ray will kill a worker at 95% of the node's memory, which loading a model can reach",
        "Give the engine less memory. Once something else guards it, set RAY_memory_monitor_refresh_ms=0.",
    ),
    "ray_address_differs": warning(
        "Ray and vLLM know the node by different addresses, which may keep workers from being placed (unconfirmed)",
        "Give --node-ip-address and VLLM_HOST_IP the node's address on one rail.",
    ),
    "logout_ends_engine": warning(
        "An engine's shared memory will be deleted when its user logs out",
        "Run `sudo loginctl enable-linger` with that user's name, or run the engine as a system service.",
    ),
    "compile_cache_shared": warning(
        "A compile cache is on a network disk, where ranks spoil each other's files", "Keep it on each node's own disk."
    ),
    "engine_silent": warning(
        "An engine gave no answer, and has no counters to tell a hang from a long queue",
        "Run again when it is idle. About 96% GPU use at under 30 W in `nvidia-smi` is a hang: restart all ranks.",
    ),
    "engine_gone": warning(
        "An engine has ended, for no cause that sparkrig knows",
        "If you did not stop it, read its log, and look for a kill in `sudo dmesg`.",
    ),
    "rank_alone": Kind("A rank waits for peers that are not running", "Stop it, and start all ranks together."),
    "images_differ": Kind("One image name stands for different images on two nodes", "Pull one digest on all nodes."),
    "image_stores_differ": warning(
        "The nodes have the same image under two IDs, as Docker's two image stores give it",
        "Copying it again does not help. Have your launcher compare digests, or use one store on all nodes.",
    ),
    "ollama_out_of_reach": warning(
        "A container probably cannot reach Ollama, which listens only on loopback",
        "Run the container with --network=host and 127.0.0.1. OLLAMA_HOST=0.0.0.0 would open Ollama to your network.",
    ),
}
