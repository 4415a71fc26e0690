"""What the docker role must do on a node."""

from typing import TypedDict

from ..module_utils.findings import Finding, finding
from ..module_utils.node_facts import NodeFacts
from .plan import Plan


class DockerChanges(TypedDict):
    install: bool
    install_toolkit: bool
    configure: bool
    start: bool
    generate_cdi: bool
    enable_cdi_refresh: bool
    add_login_user: bool
    findings: list[Finding]


def changes(facts: NodeFacts, node: str, plan: Plan, log_rotation: bool, login_access: bool = True) -> DockerChanges:
    docker, login = facts["docker"], facts["accounts"]["login"]
    config, unit = docker["config"], facts["units"]["docker.service"]
    refresh = facts["units"]["nvidia-cdi-refresh.service"]
    install_toolkit = plan["gpu"] and not docker["toolkit"]
    rotate = log_rotation and not config["logs_bounded"]
    reasons = ["log rotation"] * rotate + ["the NVIDIA Container Toolkit"] * install_toolkit
    found = []
    if docker["installed"] != bool(docker["client"]):
        measured = (
            f"{docker['client']} but no docker.service" if docker["client"] else "docker.service but no docker command"
        )
        found.append(finding("docker_unsupported", node, measured, "both or neither"))
    if config["error"]:
        found.append(finding("docker_config_invalid", node, config["error"], "a JSON object"))
    elif reasons and docker["containers"] and not (config["live_restore"] or plan["take_over"]):
        measured = f"a restart for {' and '.join(reasons)} would stop {', '.join(sorted(docker['containers']))}"
        found.append(finding("docker_restart_disturbs", node, measured, "the owner's consent"))
    return DockerChanges(
        install=not docker["installed"],
        install_toolkit=install_toolkit,
        configure=bool(reasons) or (plan["gpu"] and not config["nvidia_runtime"]),
        start=not (unit["active"] and unit["enabled"]),
        generate_cdi=plan["gpu"] and not docker["cdi"],
        enable_cdi_refresh=plan["gpu"] and refresh["exists"] and not refresh["enabled"],
        add_login_user=login_access and login["name"] != "root" and "docker" not in login["groups"],
        findings=found,
    )
