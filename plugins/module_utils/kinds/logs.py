"""Findings on saved logs and outputs."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "rdma_wrong_port": blocker(
        "RDMA could not reach the peer through this port",
        "If the two GIDs are in different subnets, the port does not lead to the peer: name only the cabled devices "
        "in NCCL_IB_HCA. If not, check the cable and the peer.",
    ),
    "rdma_memory_refused": blocker(
        "Memory could not be registered for RDMA",
        "Check the kernel first: if CmaFree in /proc/meminfo is above CmaTotal, boot with kho=off (the package "
        "nvidia-spark-grub-kho). Then check that the container has --ulimit memlock=-1.",
    ),
    "rdma_retries_exceeded": blocker(
        "RDMA packets went unanswered", "Check that the peer is up, and that all four rail interfaces have one MTU."
    ),
    "rdma_latency_high": warning(
        "RDMA is slow to answer", "Stop other load on the nodes, and measure again. A switch adds a little."
    ),
    "mtu_small": warning("The rails work, with small frames", "Set an MTU of 9000 on every rail of every node."),
    "one_rail_only": warning(
        "NCCL uses one RDMA device, which carries half of what the cable can",
        "Give both twins of the cage an address, and list both in NCCL_IB_HCA.",
    ),
    "nccl_wrong_values": blocker(
        "NCCL delivered wrong data",
        "Run it again with another NCCL build. If it stays, look for errors in `sudo dmesg` on both nodes.",
    ),
    "interface_unknown": blocker(
        "A setting names an interface that this node lacks, or that has no address",
        "`ibdev2netdev` shows the cabled port, which may differ between the nodes. Name it in NCCL_SOCKET_IFNAME "
        "and GLOO_SOCKET_IFNAME.",
    ),
    "cable_hotplugged": warning(
        "A cable was plugged in; if the node was running, RDMA often stays near 13 Gb/s",
        "Measure with `sparkrig verify` or ib_write_bw. If it is slow, reboot both nodes with the cable in.",
    ),
    "pcie_error": blocker(
        "A PCIe link had an error that it cannot correct (trigger unconfirmed)",
        "Reboot. If it happens again, run the vendor's diagnostics.",
    ),
    "gpu_error": warning(
        "The GPU's driver reported an Xid error",
        "Look its number up in NVIDIA's Xid catalogue. If the GPU stopped working, reboot.",
    ),
    "driver_allocation_failed": warning(
        "The driver could not allocate memory, which also happens in healthy starts",
        "If the node froze or reset, it had probably run out: give the engines less memory.",
    ),
    "memory_retained": blocker(
        "Memory is held, and no engine seems to be running",
        "Start no model now. Look for a holder with `nvidia-smi`; if there is none, reboot.",
    ),
    "cache_takes_most": warning(
        "The KV cache takes most of the memory; that is the engine's default share, and no leak",
        "To leave room, lower --gpu-memory-utilization. `sparkrig fit MODEL` shows what is needed.",
    ),
    "ray_killed_worker": blocker(
        "Ray killed a worker because the node's memory was nearly full",
        "Give the engine less memory. Once something else guards it, set RAY_memory_monitor_refresh_ms=0.",
    ),
    "rank_lost_head": blocker(
        "A rank lost its connection to the head",
        "Read the head's log for the cause. Then stop all ranks, and start them together.",
    ),
    "rendezvous_timeout": blocker(
        "The ranks did not meet in time",
        "Check that each rail still has its address (`ip address`), that the head is running, and that no firewall "
        "is in the way.",
    ),
    "ranks_off_the_fabric": warning(
        "The log ends where SGLang is known to wait on the wrong network",
        "If it stays there, set SGLANG_HOST_IP on each node to its rail's address.",
    ),
    "collective_hung": blocker(
        "A rank hung in a collective operation",
        "Save all ranks' logs, and restart them together. If it recurs, try another image: the pip build of NCCL is "
        "a likely cause, and others are unconfirmed.",
    ),
    "start_timed_out": blocker(
        "A start was given up on, and a timeout is no success",
        "Read the engine's own log. A first start can compile for over half an hour: wait while it shows progress, "
        "and keep its caches.",
    ),
    "shared_memory_removed": blocker(
        "An engine's shared memory was deleted, as logind does when its user logs out",
        "Run it as a system service, or set RemoveIPC=no in logind.conf.",
    ),
    "shared_memory_full": blocker("A container has too little shared memory", "Run it with --ipc=host."),
    "image_ids_differ": blocker(
        "The nodes report different IDs for an image",
        "Compare the storage drivers in `docker info`: two image stores give one image two IDs. If they are alike, "
        "the images differ, so pull one digest on all nodes.",
    ),
    "image_unsuitable": blocker(
        "The image lacks what the model or the launcher needs",
        "Choose a later image for a new model. Without Ray, split with --nnodes and --node-rank.",
    ),
    "assembler_too_old": blocker(
        "Triton's own assembler does not know the GB10",
        "Set TRITON_PTXAS_PATH=/usr/local/cuda/bin/ptxas on every rank.",
    ),
    "wheels_unsuitable": blocker(
        "Python packages are built for CUDA 12 or for no GPU", "Use a container that is built for CUDA 13 on arm64."
    ),
    "compile_failed": blocker(
        "Kernels could not be compiled",
        "With exit code 137 the compilers ran out of memory: set MAX_JOBS=2, and keep the compile cache.",
    ),
    "copy_has_no_weights": blocker(
        "A model's copy moved a few megabytes, so only links arrived",
        "Copy what the links point to, with `rsync -L`, or use `sparkrig models pull`.",
    ),
    "download_at_start": warning(
        "The engine downloads its model as it starts",
        "If you have the model already, the cache is probably not mounted: -v needs both HOST:CONTAINER paths.",
    ),
    "snapshot_not_found": blocker(
        "An offline start cannot resolve the model's revision",
        "Check that refs/main in its cache is 40 bytes, with no newline, and names a folder under snapshots/.",
    ),
    "cache_not_writable": blocker(
        "The model cache has files of another user, usually from a container that ran as root",
        "Run `sudo chown -R $USER ~/.cache/huggingface`.",
    ),
    "vocabulary_missing": blocker(
        "gpt-oss could not fetch its vocabulary",
        "Put the encodings on every node, and name their folder in TIKTOKEN_ENCODINGS_BASE.",
    ),
    "copy_target_missing": blocker(
        "A copy's destination does not exist on the node",
        "It may be a path of your own machine. Make it on the node, or name the node's own cache.",
    ),
    "address_unreachable": blocker(
        "SSH cannot reach an address",
        "If it is a rail's address, only the nodes can reach it: use the management address from other machines. If "
        "not, check that the node is on.",
    ),
    "error_unknown": warning("The log has an error that sparkrig does not know", "Read the lines around it."),
}
