"""What is served where, with a command that reaches it from the controller."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from ..module_utils.serving import probe
from .engines.base import Deployment

SAMPLE_TOKENS = 200
CONNECTION_VARIABLES = (
    "ansible_connection",
    "ansible_host",
    "ansible_port",
    "ansible_user",
    "ansible_ssh_private_key_file",
    "ansible_private_key_file",
    "ansible_ssh_common_args",
)


class Endpoint(TypedDict):
    name: str
    engine: str
    model: str
    node: str
    # Loopback means the node's own.
    url: str
    answer: str
    curl: str


def _ssh(host: str, connection: Mapping[str, Any]) -> list[str]:
    command = ["ssh", *shlex.split(connection.get("ansible_ssh_common_args", ""))]
    if key := connection.get("ansible_ssh_private_key_file") or connection.get("ansible_private_key_file"):
        command += ["-i", key]
    if port := connection.get("ansible_port"):
        command += ["-p", str(port)]
    return [*command, f"{connection['ansible_user']}@{host}" if "ansible_user" in connection else host]


def sample_request(task: str, name: str, prompt: str) -> tuple[str, str]:
    """Return a route and a body to try a deployment with. Without a limit, a small model may never stop."""
    path, body = probe.request(task, name, prompt)
    return path, json.dumps(body if task == "embedding" else {**body, "temperature": 0, "max_tokens": SAMPLE_TOKENS})


def endpoint(deployment: Deployment, node: str, task: str, answer: str, connection: Mapping[str, Any]) -> Endpoint:
    host = connection.get("ansible_host", node)
    reached_at = (f"[{host}]" if ":" in host else host) if deployment["expose"] else "127.0.0.1"
    origin = f"http://{reached_at}:{deployment['port']}"
    path, data = sample_request(task, deployment["name"], deployment["probe"]["prompt"])
    if deployment["expose"] or connection.get("ansible_connection") == "local":
        curl = shlex.join(["curl", "-sS", origin + path, "-H", "Content-Type: application/json", "-d", data])
    else:
        # The body goes by standard input, since ssh would unquote an argument a second time.
        remote = [*_ssh(host, connection), "curl", "-sS", origin + path, "--json", "@-"]
        curl = f"printf %s {shlex.quote(data)} | {shlex.join(remote)}"
    return Endpoint(
        name=deployment["name"],
        engine=deployment["engine"],
        model=deployment["model"],
        node=node,
        url=f"{origin}/v1",
        answer=answer,
        curl=curl,
    )


def describe(endpoints: Sequence[Endpoint], through_gateway: Mapping[str, str]) -> str:
    """`through_gateway` has a curl line by deployment. Where there is one, the engine's own address is left out."""
    lines = []
    for name in dict.fromkeys(one["name"] for one in endpoints):
        first, *_ = replicas = [one for one in endpoints if one["name"] == name]
        places = [one["node"] if name in through_gateway else f"{one['node']} at {one['url']}" for one in replicas]
        served = f"{name} ({first['engine']}, {first['model']}) on {', '.join(places)}"
        lines += [f"{served} answered {first['answer'][:80]!r}. Try:", f"  {through_gateway.get(name, first['curl'])}"]
    return "\n".join(lines)
