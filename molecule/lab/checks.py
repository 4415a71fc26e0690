"""Questions that the tests of several scenarios ask."""

from typing import Any

from sparkrig import Result

ROLES = ("preflight", "base_os", "cluster_ssh", "docker", "fabric", "nccl", "fabric_gate", "serving", "ollama")


def faults_of(result: Result) -> set[tuple[str, str]]:
    return {(found["name"], found["node"]) for found in result.findings if found["severity"] == "fault"}


def is_untouched(host: Any) -> bool:
    ours = host.run("ls -d /var/lib/sparkrig /etc/sparkrig /opt/sparkrig /etc/netplan/*sparkrig*").stdout
    return not (ours or host.user("sparkrig").exists or host.package("git").is_installed)


def serves_nothing(host: Any) -> bool:
    return not host.run("ls /etc/systemd/system/sparkrig-deployment-*; pgrep -x ollama").stdout


def running_test_servers(host: Any) -> str:
    return str(host.run("pgrep -af '[s]parkrig-test-server|[i]b_write_bw|[i]perf3'").stdout)


def each_role_alone(roles: tuple[str, ...] = ROLES) -> list[dict[str, Any]]:
    """Someone else's playbook: a play for each role, so that none can lean on another."""
    play = {"hosts": "sparks", "become": True, "gather_facts": False, "any_errors_fatal": True}
    return [{**play, "roles": [f"sparkrig.cluster.{role}"]} for role in roles]
