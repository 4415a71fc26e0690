"""What a run found, gathered from ansible-runner's events."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import faults, finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.playbook import PROGRESS

if TYPE_CHECKING:
    from ansible_collections.sparkrig.cluster.plugins.module_utils.fabric.bandwidth import Measurement
    from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import Finding
    from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.status import Status
    from ansible_collections.sparkrig.cluster.plugins.plugin_utils.day_to_day import LogLine
    from ansible_collections.sparkrig.cluster.plugins.plugin_utils.endpoints import Endpoint
    from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.entrance import Entrance
    from ansible_collections.sparkrig.cluster.plugins.plugin_utils.models.upkeep import Listed
    from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision.overview import Planned

INPUT_FINDINGS = (
    "bad_setting",
    "bad_deployment",
    "deployments_undeclared",
    "variable_misspelt",
    "rail_limited",
    "node_listed_twice",
    "lock_file_unusable",
)
_UNREACHABLE = (
    "Check that the node is on and that ansible_host is its address. Every node is read, under --limit too; "
    "to work without one, take it out of the inventory."
)
CURE_BY_SIGN = {
    "Missing sudo password": "Add -K to be asked for it.",
    "Incorrect sudo password": "Try again; -K asks for the password of your user on the nodes.",
    "REMOTE HOST IDENTIFICATION HAS CHANGED": (
        "If you reinstalled this node, forget its old key with `ssh-keygen -R ADDRESS`, "
        "then log in once with ssh to confirm the new one."
    ),
    "Host key verification failed": "Log in once with ssh to confirm the node's key, or run `sparkrig init`.",
    "Permission denied (": "Check ansible_user; `sparkrig init` sets up a key login.",
    **dict.fromkeys(("Failed to connect to the host", "Data could not be sent to remote host"), _UNREACHABLE),
    ".lock.yml": "That is sparkrig's lock file. Restore it, or delete it: it is written again from the nodes.",
    "is undefined": "If {{ or {% in the inventory is meant as text, as in a chat template, write !unsafe before it.",
    **dict.fromkeys(
        ("no vault secrets", "undecryptable variable"), "Give the Vault password with -J or --vault-password-file."
    ),
    "YAML parsing failed": "Indent with spaces, alike for entries that belong together, and quote odd values.",
}
_BANNER = re.compile(r"^TASK \[.*$", re.MULTILINE)
_REPEATED_KEY = re.compile(r"Found duplicate mapping key (.+)\.\s+Origin: (.+)")
_BAD_YAML = re.compile(r"^YAML parsing failed: .*\nOrigin: (?!<).*(?:\n[ \d].*)*", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


@dataclass(frozen=True)
class Progress:
    """A task starts, changes a node, or shows a difference or a message."""

    kind: Literal["task", "changed", "text"]
    role: str
    task: str
    node: str = ""
    text: str = ""


@dataclass
class Result:
    ok: bool = False
    # The inventory or a variable was at fault, not a node.
    bad_input: bool = False
    # The number of tasks that changed something, by node.
    changed: dict[str, int] = field(default_factory=dict)
    findings: list["Finding"] = field(default_factory=list)
    # Failures that are no finding, such as an unreachable node.
    errors: list[str] = field(default_factory=list)
    # Whether and when the link was measured.
    link: str = ""
    measurements: list["Measurement"] = field(default_factory=list)
    endpoints: list["Endpoint"] = field(default_factory=list)
    models: list["Listed"] = field(default_factory=list)
    # What the all-reduce measured, and how each rank talked.
    nccl: str = ""
    plan: list["Planned"] = field(default_factory=list)
    # In words: the plan, the updates, what the doctor saw, or what a teardown did.
    overview: str = ""
    deployments: list["Status"] = field(default_factory=list)
    logs: list["LogLine"] = field(default_factory=list)
    # Its address, and the names and files of its keys.
    gateway: "Entrance | None" = None
    # By deployment, a curl line that goes through the gateway.
    requests: dict[str, str] = field(default_factory=dict)


def _with_cure(message: str) -> str:
    cure = next((cure for sign, cure in CURE_BY_SIGN.items() if sign in message), "")
    return f"{message.strip()}\n{cure}".strip()


def _gist(lines: Iterable[str]) -> str:
    """Each of Ansible's inventory readers complains of a file with bad YAML, and only the first has the place."""
    said = "\n".join(lines)
    return bad_yaml[0] if (bad_yaml := _BAD_YAML.search(said)) else said


def _message_of(outcome: Mapping[str, Any]) -> str:
    item = f"({outcome['item']}) " if isinstance(outcome.get("item"), str) else ""
    return f"{item}{outcome.get('msg', '')} {outcome.get('stderr', '')}".strip()


class Collector:
    def __init__(self, on_progress: Callable[[Progress], None] | None) -> None:
        self._result = Result()
        self._notify = on_progress or (lambda _: None)
        self._loose_output: deque[str] = deque(maxlen=25)
        self._started = False
        self._last_line = ""

    def handle(self, event: Mapping[str, Any]) -> bool:
        """Returns False, which keeps ansible-runner from writing the event to disk."""
        kind, data = event["event"], event.get("event_data", {})
        output = _COLOUR.sub("", event.get("stdout", "")).replace("\r", "")
        place = {"role": (data.get("role") or "").rpartition(".")[2], "task": data.get("task", "")}
        if kind == "playbook_on_task_start":
            self._started = True
            self._notify(Progress("task", **place))
        elif kind == "playbook_on_stats":
            self._result.changed = {n: data["changed"].get(n, 0) for n in sorted(data["processed"]) if n != "localhost"}
        elif kind == "runner_on_file_diff":
            if diff := _BANNER.sub("", output).strip("\n"):
                self._notify(Progress("text", **place, node=data["host"], text=diff))
        elif kind in ("runner_on_ok", "runner_on_failed", "runner_on_unreachable"):
            self._take(data, failed=kind != "runner_on_ok")
            if kind == "runner_on_unreachable":
                self._notify(Progress("text", **place, node=data["host"], text=f"  {data['host']} cannot be reached"))
            if data["res"].get("changed") and kind == "runner_on_ok":
                said = data["res"].get("msg", "") if data.get("task_action", "").endswith("debug") else ""
                self._notify(Progress("changed", **place, node=data["host"], text=said))
        elif kind == "verbose" and output.startswith(PROGRESS):
            self._notify(Progress("text", **place, text="  " + output.removeprefix(PROGRESS).strip()))
        elif kind in ("verbose", "error", "warning") and output.strip():
            self._loose_output.append(output)
            self._take_warning(output)
        return False

    def _take_warning(self, output: str) -> None:
        """Ansible keeps the last of two equal keys, and only warns."""
        if match := _REPEATED_KEY.search(f"{self._last_line}\n{output}"):
            found = finding("key_repeated", "", f"{match[1]} at {match[2]}", "each key once")
            self._result.findings += [found] * (found not in self._result.findings)
        self._last_line = output

    def _take(self, data: Mapping[str, Any], failed: bool) -> None:
        result, outcome = self._result, data["res"]
        report = outcome.get("sparkrig") or {"findings": outcome.get("findings", []) if failed else []}
        result.findings += [found for found in report["findings"] if found not in result.findings]
        for key in ("measurements", "endpoints", "models", "plan", "deployments", "logs"):
            getattr(result, key).extend(report.get(key, []))
        for key in ("link", "nccl", "overview", "gateway", "requests"):
            setattr(result, key, report.get(key) or getattr(result, key))
        if failed and not any(found["severity"] == "fault" for found in report["findings"]):
            parts = [item for item in outcome.get("results", []) if item.get("failed") or item.get("unreachable")]
            message = "\n".join(map(_message_of, parts or [outcome]))
            checks_input = data.get("task_action", "").endswith((".assert", ".validate_argument_spec"))
            result.bad_input |= checks_input
            error = message if checks_input else f"{data['host']}, in '{data['task']}': {message}"
            if _with_cure(error) not in result.errors:
                result.errors.append(_with_cure(error))

    def finish(self, exit_code: int) -> Result:
        result = self._result
        result.ok = exit_code == 0
        result.bad_input |= any(found["name"] in INPUT_FINDINGS for found in faults(result.findings))
        if not result.ok and not result.errors and not any(f["severity"] == "fault" for f in result.findings):
            result.bad_input = not self._started
            result.errors.append(_with_cure(_gist(self._loose_output) or f"ansible-playbook exited {exit_code}."))
        return result
