"""All that the doctor reads of a node beside its facts. It changes nothing."""

from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from ..host import network, units
from ..models import places
from . import caches, containers, engines, machine, processes, versions


class Examination(TypedDict):
    machine: machine.Machine
    identity: machine.Identity
    engines: list[engines.Engine]
    ended: list[containers.Ended]
    images: list[containers.Image]
    ollama_clients: dict[str, int]
    caches: list[caches.Damage]
    versions: dict[str, str]


def read(answer_seconds: float) -> Examination:
    # Asking a stopped daemon would start it through its socket.
    listed = containers.read() if units.read("docker.service")["docker.service"]["active"] else []
    by_id, listeners = {one["Id"]: one for one in listed}, network.read_listeners()
    with ThreadPoolExecutor() as pool:
        running = processes.find(processes.every_pid())
        kinds = {own: [one.kind for one in running if one.container == own] for own in by_id}
        asked = pool.map(lambda process: engines.read(process, by_id, listeners, answer_seconds), running)
        return Examination(
            machine=machine.read(),
            identity=machine.identity(),
            caches=caches.read(path for path, program in places.in_homes().items() if program == "Hugging Face"),
            engines=list(asked),
            ended=list(containers.ended(listed, kinds)),
            images=containers.images(listed),
            ollama_clients=containers.ollama_clients(listed),
            versions=versions.read(),
        )
