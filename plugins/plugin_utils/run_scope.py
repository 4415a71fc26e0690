"""Which roles a run will reach, as far as its play and its tags tell."""

from collections.abc import Mapping
from typing import Any

from .engines import ENGINES

# Set by a play that includes roles later, or only foretells them: "site", "serve" or "upgrade".
FORESEEN = "__sparkrig_foreseen"
SERVE_ROLES = frozenset(("models", *ENGINES, "gateway"))
HOST_ROLES = frozenset(("preflight", "base_os", "cluster_ssh", "docker", "fabric", "nccl", "fabric_gate"))
SITE_ROLES = HOST_ROLES | SERVE_ROLES | {"serving", "open_webui", "monitoring"}


def listed_roles(task_vars: Mapping[str, Any]) -> set[str]:
    """Return the roles that the play lists or imports, whichever tags are selected."""
    return {str(name).rpartition(".")[2] for name in task_vars["ansible_play_role_names"]}


def applies_inventory(task_vars: Mapping[str, Any]) -> bool:
    """Say whether the run builds or serves what the inventory declares. `verify`, `models` and `down` do not."""
    return FORESEEN in task_vars or "serving" in listed_roles(task_vars)


def reached_roles(task_vars: Mapping[str, Any]) -> set[str]:
    """Return the roles that will run. In site.yml each role has its own name as its tag."""
    if FORESEEN in task_vars:
        return set(SITE_ROLES if task_vars[FORESEEN] == "site" else SERVE_ROLES)
    roles, tags = listed_roles(task_vars), set(task_vars["ansible_run_tags"])
    if "all" not in tags:
        roles &= tags
    return roles - set(task_vars["ansible_skip_tags"])
