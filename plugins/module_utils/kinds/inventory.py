"""Findings on the inventory, and runs that overlap."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "bad_setting": blocker("A setting cannot be used", "Correct the variable in your inventory."),
    "unknown_variable": warning(
        "A variable is nearly one of sparkrig's, and is ignored", "Correct its name, unless it is for another role."
    ),
    "variable_misspelt": Kind(
        "A variable is nearly one of sparkrig's, and would be ignored",
        "Correct its name. If it is for another role, waive this finding.",
    ),
    "deployments_undeclared": blocker(
        "The inventory has no sparkrig_deployments, so every deployment would be removed",
        "Restore it, or name the right inventory with -i. To serve nothing, write `sparkrig_deployments: {}`.",
    ),
    "limit_empty": blocker(
        "--limit is empty, which Ansible takes for all nodes", "Name the nodes. To mean all, leave --limit out."
    ),
    "key_repeated": warning("A key is there twice, and only the last one counts", "Rename or remove one."),
    "bad_deployment": blocker("A deployment cannot be served as written", "Correct it in sparkrig_deployments."),
    "node_listed_twice": blocker("Two inventory names lead to one machine", "Remove one, or correct ansible_host."),
    "run_locked": blocker(
        "Another run is changing the cluster", "Run again when it has ended, or raise sparkrig_run_lock_timeout."
    ),
    "run_overtaken": blocker(
        "This run was out of touch for so long that another has begun", "Run again when that one has ended."
    ),
    "state_too_new": blocker("A later release of sparkrig has set this node up", "Update this one."),
}
