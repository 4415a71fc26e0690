"""One rank on this node. The head asks the same of its own and, through SSH, of every other."""

import contextlib
import subprocess
import threading
from collections.abc import Mapping
from typing import Any, TypedDict

from .. import records
from ..command import describe_exit, run, signal_of
from ..fabric import gate, link_lock
from ..findings import Finding, FindingError, finding
from ..host import network
from ..serving import engine_unit, fence, last_good
from ..serving import spec as specs
from ..serving.spec import Spec, peers_of
from ..serving.states import Recorder
from . import activity, container, firewall, incidents, launch, ollama, outages, resources, transport, weights
from .deaths import Death
from .engine_log import EngineLog
from .memory_guard import MemoryGuard
from .nccl_logs import NcclLogs
from .port_keeper import PortKeeper, planned_ports

STOP_SECONDS = 45
# A stop with so little time follows a failure, so the log is saved first.
ABRUPT_SECONDS = 1
# The longest silence between a head and a worker during a start.
LEASE_SECONDS = 180
SECRET_FILES = {"token", "key", "key.pub"}
GATE_TOOLS = ("roce_gid", "ib_write_bw", "iperf3")
# `docker run` gives it for a failure of Docker's own.
DOCKER_FAILED = 125


class Reply(TypedDict, total=False):
    findings: list[Finding]
    # What must end before this rank can start.
    awaited: str
    stage: str
    cache_tokens: int
    transport: str
    free_bytes: int
    # Either changes while the rank makes progress.
    news: int
    compiler_work: int
    # Of the supervisor that ran on this worker before.
    death: Death


def clean_up(name: str) -> None:
    container.remove(name)
    firewall.lift(name)
    fence.lift(name)


class Rank:
    VERBS = ("take_turn", "yield_turn", "prepare", "gate", "start", "look", "prove", "settle", "stop", "reboot")

    def __init__(self, spec: Spec, recorder: Recorder | None = None) -> None:
        self.spec, self.node, self.name = spec, spec["node"], spec["name"]
        self.log = EngineLog()
        self._recorder, self._turn = recorder, resources.Turn()
        self._process: subprocess.Popen[str] | None = None
        self._reader = threading.Thread(target=self._read_output, daemon=True)
        self._memory_guard: MemoryGuard | None = None
        self._port_keeper, self._nccl_logs = PortKeeper(spec), NcclLogs(self.name, self.log.take)
        self.is_settled, self._is_prepared, self._free_before = False, False, 0
        self._weights, self._docker_run = weights.BackgroundCheck(), ""

    def call(self, verb: str, **arguments: Any) -> Reply:
        if verb not in self.VERBS:
            raise ValueError(f"unknown verb {verb!r}")
        try:
            reply: Reply = getattr(self, f"_{verb}")(**arguments) or Reply()
        except FindingError as error:
            reply = {"findings": [{**error.finding, "node": error.finding["node"] or self.node}]}
        except OSError as error:
            is_full = error.errno in outages.NO_SPACE
            reply = {"findings": [outages.unwritable(self.node, error) if is_full else self._failure(str(error))]}
        return reply

    def obstacles(self) -> list[Finding]:
        """What rules a start out before any other node is asked."""
        # A start may have frozen the node. One that has worked before is more likely to have met a power cut.
        interruptions = self._recorder.current.get("interruptions", []) if self._recorder else []
        if interruptions.count(self.spec["id"]) > last_good.is_proven(self.spec):
            measured = f"the node went down while {self.name} was starting"
            return [finding("start_interrupted", self.node, measured, "a start that ends")]
        if found := outages.check(self.spec) or self._unsaved_state():
            return found
        lit = {name for name, state in network.read_interfaces().items() if state["carrier"] and state["addresses"]}
        return [
            finding("link_down", self.node, "no carrier or no address", "both", rail=interface)
            for interface in sorted({interface for interface, _ in self.spec["admitted"]} - lit)
        ]

    def _unsaved_state(self) -> list[Finding]:
        if self._recorder:
            self._recorder.note()
            if self._recorder.save_error:
                return [outages.unwritable(self.node, self._recorder.save_error, records.FOLDER)]
        return []

    def _take_turn(self, spec_id: str) -> Reply:
        if spec_id != self.spec["id"]:
            self.spec = last_good.with_id(self.name, spec_id)
            self._port_keeper = PortKeeper(self.spec)
        if spec_id != self.spec["id"]:
            measured = f"its settings for {self.name} are not the head's"
            cure = "Run site.yml on all its nodes: without --limit."
            return {"findings": [finding("rank_unreachable", self.node, measured, "the same on all ranks", cure=cure)]}
        if found := self.obstacles():
            return {"findings": found}
        # Before the turn, so that a long hash keeps no other deployment waiting.
        if (damage := self._weights.poll(self.spec)) is None:
            return {"awaited": f"changed weights to be hashed on {self.node}"}
        if damage:
            return {"findings": damage}
        if holder := self._turn.take(self.name):
            return {"awaited": f"{holder} to start on {self.node}"}
        if self.spec["checks"]["gate"] and link_lock.take(self.node, self._link_holder, 120)["findings"]:
            return {"awaited": f"a gate or a copy to leave the link on {self.node}"}
        return {}

    @property
    def _link_holder(self) -> str:
        return f"the start of {self.name}"

    def _yield_turn(self) -> None:
        self._turn.release()
        link_lock.release(self._link_holder)

    def _prepare(self) -> Reply:
        self._is_prepared = True
        specs.refresh_checks(self.spec)
        if self._recorder:
            self._recorder.note(state="starting", stage="checking memory and ports", spec=self.spec["id"], findings=[])
        if found := self._unsaved_state():
            # A start that is not on the disk could freeze the node at every boot.
            return {"findings": found}
        self._docker_run = outages.docker_run() if self.spec["process"]["image"] else ""
        container.remove(self.name)
        # For Ollama that comes after the import, which would fill it again.
        found = [] if "ollama" in self.spec else resources.drop_page_cache(self.node)
        found += resources.check_memory(self.node, self.name, self.spec["memory_bytes"])
        found += resources.check_ports(self.node, self.name, sorted(planned_ports(self.spec)))
        return {"findings": found, "free_bytes": resources.available_bytes()}

    def _gate(self, tool: str, arguments: Mapping[str, Any]) -> Reply:
        if tool not in GATE_TOOLS:
            raise ValueError(f"unknown tool {tool!r}")
        return {"findings": gate.perform(tool, arguments)["findings"]}

    def _start(self, secrets: Mapping[str, str], least_free: int = 0) -> None:
        """A share of free memory is taken of the least that any rank has."""
        if not secrets.keys() <= SECRET_FILES:
            raise ValueError(f"unknown secrets {sorted(secrets)}")
        link_lock.release(self._link_holder)
        self._port_keeper.close()
        self._free_before = resources.available_bytes()
        self._process = subprocess.Popen(
            launch.command(self.spec, secrets, least_free),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            env=ollama.launch_environment(self.spec),
        )
        self._memory_guard = MemoryGuard(self.spec)
        self._memory_guard.begin()
        self._reader.start()
        self._port_keeper.begin()

    def _read_output(self) -> None:
        assert self._process
        assert self._process.stdout
        for line in ollama.filtered_output(self.spec, self._process.stdout):
            print(line, end="", flush=True)
            self.log.take(line)

    def _failure(self, event: str) -> Finding:
        sign = self.log.sign
        lines = "".join(f"\n            | {line}" for line in self.log.relevant_lines())
        measured = f"{self.name}: {event}{f': {sign.cause}' if sign else ''}{lines}"
        cure = f"{sign.cure if sign else ''} `sparkrig logs {self.name}` shows all that the ranks said.".strip()
        return finding("engine_failed", self.node, measured, "it serves", cure=cure)

    @property
    def exit_code(self) -> int | None:
        return self._process.poll() if self._process else None

    def _describe_end(self) -> str:
        if (code := self.exit_code) is None:
            return "it gave up"
        if code == DOCKER_FAILED and self.spec["process"]["image"]:
            return f"Docker could not run its container, or lost it (exit code {code})"
        may_be_killed = self.is_settled or signal_of(code) in ("SIGKILL", "SIGTERM")
        return f"it ended with {describe_exit(code)}{incidents.after_a_kill() if may_be_killed else ''}"

    def _look(self, complaint: str = "") -> Reply:
        """With a `complaint`, the rank fails with it."""
        specs.refresh_checks(self.spec)
        if self._recorder:
            self._recorder.note()
        self._nccl_logs.read()
        if self._memory_guard and self._memory_guard.findings:
            return {"findings": self._memory_guard.findings}
        crash, self.log.ollama_crash = self.log.ollama_crash, ""
        if crash and self.is_settled and self._recorder:
            self._recorder.note(incident=ollama.crash_incident(self.spec, crash))
        if self.exit_code is not None or (self.log.is_doomed and not self.is_settled):
            # Its last lines may still be on their way.
            self._reader.join(3)
            complaint = self._describe_end()
        if complaint:
            return {"findings": [self._failure(complaint)]}
        return {
            "findings": self._port_keeper.findings,
            "stage": self.log.stage,
            "cache_tokens": self.log.cache_tokens,
            "news": self.log.news,
            "compiler_work": activity.compiler_work(self.name),
        }

    def _prove(self) -> Reply:
        if self.spec["network"]:
            said = self._nccl_logs.read()
            way, found = transport.judge_nccl(self.node, said, self.spec["network"], self.spec["devices"])
        else:
            addresses = [peer["address"] for peer in peers_of(self.spec)]
            way, found = transport.judge_sockets(self.node, engine_unit.name_of(self.name), addresses)
        return {"transport": way, "findings": found}

    def _settle(self) -> None:
        self._port_keeper.settle()
        self.is_settled = True
        self.log.forget_errors()
        if self._memory_guard:
            self._memory_guard.note_ready()
        if self._recorder:
            self._recorder.note(taken_bytes=max(0, self._free_before - resources.available_bytes()), interruptions=[])
        self._turn.release()

    def _stop_engine(self, seconds: int) -> None:
        if self._process and self.exit_code is None:
            if self.spec["process"]["image"]:
                container.stop(self.name, seconds)
            else:
                self._process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(seconds)
            self._process.kill()
        if self._process:
            # A daemon outlives the program that started it, and a container may outlive Docker.
            activity.kill(activity.engine_processes(self.name, in_container=bool(self.spec["process"]["image"])))

    def _stop(self, seconds: int = STOP_SECONDS) -> Reply:
        """After a failure, it replies with the outages of this node that may have caused it."""
        found: list[Finding] = []
        if self._is_prepared:
            self._is_prepared = False
            if self._recorder and seconds == ABRUPT_SECONDS:
                # Before the container is removed, which frees some disk.
                found = outages.since(self.spec, self._docker_run)
            if self._recorder and self._process and seconds == ABRUPT_SECONDS:
                incidents.save_log(self.name)
            self._stop_engine(seconds)
            if self._memory_guard:
                self._memory_guard.end()
            self._port_keeper.end()
            clean_up(self.name)
        self._yield_turn()
        return {"findings": found}

    def _reboot(self) -> Reply:
        is_allowed = specs.read(self.name)["checks"]["healing"]["allow_reboot"]
        outcome = run("systemctl", "reboot") if is_allowed else None
        measured = outcome.complaint if outcome else "serving_allow_reboot is off there"
        return (
            {} if outcome and outcome.ok else {"findings": [finding("reboot_failed", self.node, measured, "a reboot")]}
        )
