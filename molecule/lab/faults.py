"""Breaks a split that is serving, and watches it come back with no controller."""

import json
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import testinfra

from sparkrig import Cluster, gateway_access

from . import serving
from .clients import Gateway
from .machine import LabError, role_default
from .nodes import Lab
from .scenarios import CAGES, A, B

SPLIT, COPIES = "pair", "copies"
MODEL, OTHER_MODEL = "/srv/own/first", "/srv/own/second"
DEPLOYMENTS: dict[str, dict[str, Any]] = {
    SPLIT: {"engine": "vllm", "model": MODEL, "layout": "split", "port": 8000},
    COPIES: {"engine": "vllm", "model": MODEL, "layout": "replicas", "port": 8001, "args": ["--disable-log-stats"]},
}
# The ranks that answer requests, as deployment and node.
HEADS = ((SPLIT, A), (COPIES, A), (COPIES, B))
QUICK = {
    "serving_gate_seconds": 30,
    "serving_probe_interval": 1,
    "serving_hang_timeout": 5,
    "serving_busy_timeout": 20,
    "serving_peer_timeout": 4,
    "serving_restart_delay": 1,
    "serving_stable_after": 0,
}
PATIENCE_SECONDS = 240
_WORKERS_RAILS = CAGES[0]
_STATE_FOLDERS = ("/run/sparkrig/unsaved-states", "/var/lib/sparkrig/records")


def until(condition: Callable[[], Any], what: Callable[[], object], seconds: float = PATIENCE_SECONDS) -> Any:
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise LabError(f"still not so after {seconds} s: {what()}")
        time.sleep(0.3)
    return outcome


class Rig:
    patience_seconds = PATIENCE_SECONDS
    login_seconds = 10

    def __init__(self, lab: Lab) -> None:
        self.lab = lab
        self.hosts = {
            node: testinfra.get_host(f"ssh://root@{node}", ssh_config=str(lab.ssh_config), timeout=self.login_seconds)
            for node in lab.nodes
        }

    def cluster(self, changes: Mapping[str, Mapping[str, Any]] | None = None, **variables: Any) -> Cluster:
        deployments = {name: {**one, **(changes or {}).get(name, {})} for name, one in DEPLOYMENTS.items()}
        return Cluster(self.lab.inventory, variables={"sparkrig_deployments": deployments, **variables})

    def gateway(self) -> Gateway:
        return Gateway(*gateway_access.of_inventory(self.lab.inventory))

    def make_model(self, model: str) -> None:
        made = f"python3 /opt/standins/fake_model.py /srv/made{model} 1 1048576"
        self.hosts[A].check_output(f"test -e {model} || install -Dt {model} /srv/made{model}/$({made})/*.*")

    def equip(self) -> None:
        serving.give_stand_in(self.hosts[A], role_default("vllm", "image"))
        for model in (MODEL, OTHER_MODEL):
            self.make_model(model)
        for node in self.hosts:
            serving.show_memory(self.lab, node)

    def serve(self, **variables: Any) -> None:
        self.equip()
        if not (result := self.cluster(fabric_gate_duration=1, **variables).up()).ok:
            raise LabError(f"site.yml failed: {result}")

    def state(self, name: str = SPLIT, node: str = A) -> Any:
        """A record that is damaged or missing gives a state that no test waits for."""
        # On a full disk, the supervisor keeps its state in the first folder.
        places = (f"cat {folder}/state-{name}.json" for folder in _STATE_FOLDERS)
        text = self.hosts[node].run(" || ".join(places)).stdout
        try:
            return json.loads(text)
        except ValueError:
            return {"state": "unreadable", "stage": "", "since": 0, "findings": []}

    def until_state(self, wanted: Callable[[Any], object], name: str = SPLIT, node: str = A) -> Any:
        return until(
            lambda: wanted(state := self.state(name, node)) and state,
            lambda: self.state(name, node),
            self.patience_seconds,
        )

    def containers(self, name: str = SPLIT) -> dict[str, str]:
        listed = f"docker ps --all --quiet --filter name=sparkrig-deployment-{name}"
        return {node: str(host.check_output(listed)) for node, host in self.hosts.items()}

    def engine_processes(self) -> dict[str, int]:
        return {
            node: int(host.run("pgrep -cf '^/usr/bin/python3 \\S*/vllm serve'").stdout)
            for node, host in self.hosts.items()
        }

    def answers(self, name: str = SPLIT, node: str = A) -> bool:
        return "Paris" in serving.chat(self.hosts[node], DEPLOYMENTS[name]["port"], name, "Where?")["content"]

    def signal_rank(self, node: str, signal: str, name: str = SPLIT) -> None:
        self.hosts[node].check_output(f"pkill -{signal} -f '^/usr/bin/python3 \\S*/vllm serve /models/{name}'")

    def kill_supervisor(self, node: str) -> None:
        self.hosts[node].check_output(f"systemctl kill --kill-whom=main --signal=KILL {serving.unit_of(SPLIT)}")

    def mood(self, mood: str, seconds: float = 3600, name: str = SPLIT) -> None:
        serving.ask(self.hosts[A], DEPLOYMENTS[name]["port"], "/stand-in/mood", {"mood": mood, "seconds": seconds})

    @contextmanager
    def meanwhile(self, node: str, do: str, undo: str) -> Iterator[None]:
        self.hosts[node].check_output(do)
        try:
            yield
        finally:
            self.hosts[node].check_output(undo)

    def cable_out(self) -> AbstractContextManager[None]:
        down, up = (" && ".join(f"ip link set {rail} {way}" for rail in _WORKERS_RAILS) for way in ("down", "up"))
        return self.meanwhile(B, down, up)

    def partitioned(self) -> AbstractContextManager[None]:
        """The link stays up, and nothing arrives: as from a node that has frozen."""
        rails = ", ".join(map(json.dumps, _WORKERS_RAILS))
        hooks = (("input", "iifname"), ("output", "oifname"))
        chains = (f"chain {at} {{ type filter hook {at} priority -20; {by} {{ {rails} }} drop; }};" for at, by in hooks)
        table = f"table inet lab {{ {' '.join(chains)} }}"
        return self.meanwhile(B, shlex.join(["nft", table]), "nft delete table inet lab")

    def worker_away(self) -> AbstractContextManager[None]:
        return self.meanwhile(
            B, f"systemctl stop {serving.unit_of(SPLIT)}", f"systemctl start {serving.unit_of(SPLIT)}"
        )

    def until_served(self) -> None:
        """Wait until each copy is ready, and a client of the gateway gets each deployment's answer."""
        for name, node in HEADS:
            self.until_ready(0, name, node)
        until(lambda: not self.complaints(), self.complaints, self.patience_seconds)

    def complaints(self, seconds: float = 30) -> dict[str, str]:
        """Return why a client gets no answer, for each deployment that gives none."""
        gateway = self.gateway()
        return {name: said for name in DEPLOYMENTS if (said := gateway.complaint(name, seconds))}

    def until_noticed(self, since: float, name: str = SPLIT, node: str = A) -> Any:
        """The incident. The nodes' clock is this machine's."""
        return self.until_state(lambda state: state.get("incident", {}).get("time", 0) > since, name, node)["incident"]

    def until_ready(self, since: float, name: str = SPLIT, node: str = A) -> Any:
        return self.until_state(lambda state: state["state"] == "ready" and state["since"] > since, name, node)
