"""Findings on deployments, as the controller sees them."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "port_taken": blocker("A deployment's port is in use", "Stop that program, or give the deployment another port."),
    "deployment_exposed": warning(
        "A deployment is open to the network with no key, routes that control its engine included",
        "Remove `expose: true` unless you trust everyone on that network.",
    ),
    "deployment_removed": warning(
        "A deployment is not declared for this node, so it is removed; its weights stay",
        "If that is a mistake, put it back in sparkrig_deployments and run again.",
    ),
    "model_path_missing": blocker(
        "A model's path does not exist on any node", "Correct it, or put the files on one node."
    ),
    "engine_not_running": blocker("An engine is not running", "See `sparkrig logs NAME`, then `sparkrig start NAME`."),
    "not_serving": blocker(
        "No replica of a deployment is ready, so its clients get errors",
        "Wait for it; `sparkrig logs NAME` shows its start.",
    ),
    "rank_missing": blocker(
        "A deployment lacks its head, a rank or a replica",
        "See that all its nodes are in the inventory, and run `sparkrig up`.",
    ),
    "deployment_not_routed": blocker(
        "The gateway does not know a deployment, or one of its replicas", "Run `sparkrig up`."
    ),
    "gateway_missing": blocker(
        "Clients have no gateway", "Run `sparkrig up`, or set gateway_enabled: false if there is to be none."
    ),
    "unit_not_enabled": blocker("A service would not start at boot", "Run `sparkrig up`."),
    "record_damaged": blocker(
        "A file in which a node remembers its state cannot be read",
        "Run `sparkrig up`, which may restart the deployment. If it recurs, look for disk errors in `sudo dmesg`.",
    ),
    "record_set_aside": warning(
        "A damaged record could not be made again, and was set aside",
        "If it happens again, look for disk errors in `sudo dmesg`.",
    ),
    "disk_nearly_full": warning(
        "A node's disk is nearly full, and a deployment cannot restart on a full one",
        "Free some space; `sparkrig models` and `docker system df` show what takes it.",
    ),
    "unit_overridden": warning(
        "A drop-in changes one of sparkrig's units, which may then not recover or start as the manual says",
        "Unless you mean it, delete that file and run `sudo systemctl daemon-reload` on the node.",
    ),
    "deployment_held": warning(
        "A deployment was stopped with `sparkrig stop`, and stays so", "Start it with `sparkrig start NAME`."
    ),
    "deployment_unwanted": warning(
        "A deployment runs, but is not declared as started",
        "Declare it in sparkrig_deployments, or let the next `sparkrig up` stop or remove it.",
    ),
    "not_prepared": blocker("A node lacks what an earlier role sets up", "Run `sparkrig up` or site.yml in full."),
    "split_limited": blocker(
        "All the ranks of a split must change together", "Run again with all its nodes: without --limit."
    ),
    "split_unverified": blocker(
        "A split is not started on a link that has failed the gate", "Run `sparkrig verify`, and mend what it finds."
    ),
    "service_interrupted": warning(
        "A deployment stopped serving within the last week", "See each rank's log in /var/lib/sparkrig/incidents/."
    ),
    "rolled_back": blocker(
        "A change failed, so the deployment was given its last working settings again",
        "Mend or undo the change. To try the same again, run `sparkrig up --retry`, or set serving_retry=true.",
    ),
    "supervisor_outdated": warning(
        "A deployment was started by an earlier release, with no watch for hangs, memory guard or rollback",
        "Run `sparkrig restart NAME` when it suits you.",
    ),
    "change_unfinished": blocker(
        "A step failed, so an engine's deployments were changed no further", "Mend what it says, and run again."
    ),
    "stop_failed": blocker("A deployment did not stop", "Look for a stuck GPU in `sudo dmesg`, and reboot the node."),
    "requests_cut": warning(
        "A deployment was stopped before all its requests had ended",
        "If answers take that long, raise serving_drain_timeout. A client that keeps an idle connection counts too.",
    ),
    "replica_not_routed": blocker(
        "A replica that has been changed gets no requests from the gateway, so the next one was not stopped",
        "Mend what `sparkrig status` finds, and run again.",
    ),
    "memory_not_freed": warning(
        "Memory did not come back after a stop", "Look for what holds it with `nvidia-smi`. If nothing does, reboot."
    ),
    "no_answer": blocker("A deployment did not answer a real request", "See `sparkrig logs NAME`."),
    "wrong_answer": Kind(
        "A deployment's answer makes no sense",
        "Try another build of the model. If it is not meant for such questions, give the deployment its own probe.",
    ),
}
