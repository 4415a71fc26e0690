"""Findings on a deployment's start, and its recovery."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "engine_failed": blocker("An engine failed", "See `sparkrig logs NAME`."),
    "firewall_failed": blocker(
        "An engine's ports could not be closed to others", "Check that `sudo nft list ruleset` works on the node."
    ),
    "cache_not_dropped": warning(
        "The page cache was not dropped before a start",
        "If the engine runs out of memory with some to spare, reboot the node.",
    ),
    "rank_unreachable": blocker(
        "The head of a split cannot reach a worker",
        "Check that the node is up, then run `sparkrig up`, which mends the link, the logins and the service.",
    ),
    "supervisor_died": blocker(
        "A worker's supervisor was killed or has crashed",
        "See `sparkrig logs NAME`, and look in that node's journal for what ends it.",
    ),
    "docker_down": blocker(
        "Docker was stopped or does not answer",
        "Start it with `sudo systemctl start docker`; `journalctl -u docker` says why it ended. "
        "The deployment then starts by itself.",
    ),
    "disk_full": blocker(
        "A disk that a start needs is full or cannot be written",
        "Free some space there; see `df -h`, `docker system df` and `sparkrig models`. "
        "The deployment then starts by itself.",
    ),
    "weights_damaged": blocker(
        "A model's files are not those that were verified, so they are not served",
        "Run `sparkrig up`, which copies or fetches only those files again. If their disk is not mounted, mount it.",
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
    "start_interrupted": blocker(
        "A start may have frozen the node, so it is not tried again at boot",
        "Lower context or concurrency, or if the cause was another, run `sparkrig start NAME`.",
    ),
    "link_down": blocker(
        "A rail that a split needs is down",
        "Check that the peer is on and the cable is in at both ends. The deployment then starts by itself.",
    ),
    "engine_hung": blocker(
        "An engine stopped answering and showed no progress",
        "See the ranks' logs. If it was only slow, raise serving_hang_timeout.",
    ),
    "memory_exhausted": blocker(
        "The node had almost no memory left, and running out can freeze a Spark",
        "Lower context or concurrency, or stop what else takes memory.",
    ),
    "restarts_exhausted": blocker(
        "A deployment kept failing, and is not restarted again", "Mend the cause, then run `sparkrig start NAME`."
    ),
    "reboot_failed": blocker("A node did not reboot", "Reboot it yourself."),
    "memory_short": blocker(
        "A model does not fit in the memory that is free, and running out can freeze a Spark",
        "Stop what holds the memory (`nvidia-smi` lists it), or choose a smaller model.",
    ),
}
