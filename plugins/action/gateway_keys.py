"""Prepares a change of keys, and takes in its outcome. It needs no plan, and no node but the gateway's."""

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.findings import Finding, FindingError, faults, finding
from ..module_utils.key_book import KeyBook
from ..plugin_utils import lock_file, values
from ..plugin_utils.gateway import entrance, key_keeping
from ..plugin_utils.gateway.keyring import Keyring
from ..plugin_utils.plain import plain
from ..plugin_utils.playbook import conclude
from ..plugin_utils.values import BadValueError


def _unanswered(node: str, result: dict[str, Any]) -> Finding:
    said = " ".join(str(result.get("msg", "no answer")).split())
    # A node that was reached may have refused, as without the sudo password.
    was_reached = not (result.get("unreachable") or result.get("timedout"))
    cure = "Mend that, and run the command again. `-K` asks for the sudo password." if was_reached else ""
    return finding("gateway_unreachable", node, said, "the node's keys can be read and changed", cure=cure)


def _gateway_node(held: dict[str, Any]) -> str:
    for node, own in held.items():
        if own.get("has_gateway"):
            return node
    for node, own in held.items():
        if "book" not in own:
            raise FindingError(_unanswered(node, own))
    raise FindingError(finding("not_prepared", "", "no node has the gateway", "one"))


def _of_other_gateways(held: dict[str, Any], copies: dict[str, Any]) -> list[Finding]:
    """A run under --limit that moved the gateway may have left two, and each must take the change."""
    found: list[Finding] = []
    for node, copy in copies.items():
        if held[node].get("has_gateway") and not copy.get("skipped"):
            found += copy["findings"] if "book" in copy else [_unanswered(node, copy)]
    return found


class ActionModule(ActionBase):
    _requires_connection = False

    def _prepare(self, ring: Keyring, args: dict[str, Any]) -> dict[str, Any]:
        held = args["held"]
        node = _gateway_node(held)
        known = key_keeping.gathered(ring, (own["book"] for own in (held[node], *held.values()) if "book" in own))
        add, revoke = values.words(args["add"]), values.words(args["revoke"])
        request = key_keeping.request_for(ring, known, add, revoke, check=self._task.check_mode)
        return {"changed": False, "node": node, "request": request}

    def _finish(self, ring: Keyring, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        outcome, node = args["outcome"], args["node"]
        if faults(found := outcome.get("findings", [])) and "book" not in outcome:
            return conclude(task_vars, found)
        if "book" not in outcome:
            raise FindingError(_unanswered(node, outcome))
        found += _of_other_gateways(args["held"], args["copies"])
        notes = {key: value for key, value in outcome["place"].items() if key in ("url", "port")}
        if not self._task.check_mode:
            found += key_keeping.remember(ring, KeyBook.of_record(outcome["book"]) or KeyBook(), notes)
        way = key_keeping.entrance_of(ring, {"url": "", **ring.notes(), **notes, "node": node}, outcome["admitted"])
        return conclude(task_vars, found, entrance.describe(way), gateway=way)

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        task_vars = task_vars or {}
        super().run(tmp, task_vars)
        args, hostvars = plain(self._task.args), task_vars["hostvars"]
        sources = [plain(hostvars[node].get("inventory_file")) for node in task_vars["groups"][args["group"]]]
        named = args["lock_file"] and str(Path(args["lock_file"]).expanduser().absolute())
        ring = Keyring.beside(named or lock_file.locate(list(filter(None, sources)), args["group"]))
        try:
            return self._finish(ring, args, task_vars) if "outcome" in args else self._prepare(ring, args)
        except BadValueError as error:
            return conclude(task_vars, [finding("bad_setting", "", error.measured, error.expected, cure=error.cure)])
        except FindingError as error:
            return conclude(task_vars, [error.finding])
