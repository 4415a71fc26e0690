"""Keeps a rank's ports closed while it runs, those that the engine opens by itself too."""

import threading

from ..findings import Finding, FindingError, finding
from ..host import network
from ..serving import engine_unit
from ..serving.spec import Spec
from . import firewall

STARTING_SECONDS, READY_SECONDS = 1, 15


def planned_ports(spec: Spec) -> set[int]:
    first, last = spec["link_ports"] or (1, 0)
    return {spec["port"], *range(first, last + 1)} - {0}


class PortKeeper:
    """It has a thread of its own, since a rank's reply to `look` must be quick."""

    def __init__(self, spec: Spec) -> None:
        self._spec, self._pause = spec, STARTING_SECONDS
        self._thread, self._has_ended = threading.Thread(target=self._keep_closing, daemon=True), threading.Event()
        self._failures_in_a_row: list[Finding] = []

    @property
    def findings(self) -> list[Finding]:
        """Once may be a node that is too busy to answer."""
        return self._failures_in_a_row[1:2]

    def close(self) -> None:
        spec, unit = self._spec, engine_unit.name_of(self._spec["name"])
        ports = planned_ports(spec) | {socket["port"] for socket in network.read_listeners() if socket["unit"] == unit}
        ports -= {spec["port"]} if spec["exposed"] else set()
        # Even if they are the same: a reload of the owner's firewall flushes every table.
        firewall.guard(spec["node"], spec["name"], ports, spec["admitted"])

    def try_closing(self) -> None:
        try:
            self.close()
            self._failures_in_a_row = []
        except (FindingError, OSError) as error:
            print(f"sparkrig: {error}", flush=True)
            failed = finding("firewall_failed", self._spec["node"], str(error), "its ports can be listed")
            self._failures_in_a_row.append(error.finding if isinstance(error, FindingError) else failed)

    def _keep_closing(self) -> None:
        while not self._has_ended.wait(self._pause):
            self.try_closing()

    def begin(self) -> None:
        self._thread.start()

    def settle(self) -> None:
        self.close()
        self._pause = READY_SECONDS

    def end(self) -> None:
        self._has_ended.set()
        if self._thread.is_alive():
            self._thread.join()
