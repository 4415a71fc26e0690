"""Ends what runs: units, jobs, containers and firewall rules."""

from functools import partial
from pathlib import Path

from .. import jobs, ledger
from ..command import run
from ..findings import FindingError, finding
from ..host import ufw, units
from ..models.images import OWN_REPOSITORY
from ..supervisor import container, firewall
from .steps import Kept, Order, Step, Steps, must, running

_CONTAINERS = container.name_of("")


def _end(unit: str) -> None:
    must("systemctl", "disable", "--now", unit)
    run("systemctl", "reset-failed", unit)


def stop(order: Order) -> Steps:
    if jobs.is_running("upgrade"):
        measured, cure = f"{jobs.unit_of('upgrade')} is at work", "Wait for it to end, and run `sparkrig down` again."
        raise FindingError(finding("teardown_failed", order.node, measured, "no upgrade to cut short", cure=cure))
    for job in filter(jobs.is_running, jobs.SAFE_TO_STOP):
        yield Step(f"stop {jobs.unit_of(job)}", partial(jobs.stop, job))
    for path in map(Path, ledger.read()):
        if path.parent == units.FOLDER and path.exists():
            yield Step(f"stop {path.name}", partial(_end, path.name))
    if run("nft", f"list table {firewall.TABLE}").ok:
        yield running(f"delete the nftables table {firewall.TABLE}", "nft", f"delete table {firewall.TABLE}")
    if rules := ufw.read()["ours"]:
        yield Step("delete the rails' ufw rules", partial(ufw.change, order.node, [], rules))


def _docker() -> units.Unit:
    return units.read("docker.service")["docker.service"]


def _named(prefix: str, *listing: str) -> list[str]:
    return sorted(name for name in must("docker", *listing).split() if name.startswith(prefix))


def owners_containers() -> list[str]:
    """Asking a stopped Docker would start it."""
    if not _docker()["active"]:
        return ["any containers in the stopped Docker"] * _docker()["exists"]
    return [name for name in _named("", "ps", "--all", "--format={{.Names}}") if not name.startswith(_CONTAINERS)]


def clear_docker(order: Order) -> Steps:
    if not _docker()["active"]:
        left = Kept("sparkrig's containers, volumes and images: start Docker, and run `sparkrig down` again")
        yield from [left] * _docker()["exists"]
        return
    for name in _named(_CONTAINERS, "ps", "--all", "--format={{.Names}}"):
        yield running(f"remove the container {name}", "docker", "rm", "--force", name)
    for name in _named("sparkrig-cache-", "volume", "ls", "--quiet"):
        yield running(f"remove the volume {name}", "docker", "volume", "rm", name)
    for name in _named(OWN_REPOSITORY, "images", "--format={{.Repository}}:{{.Tag}}"):
        if order.weights or not name.startswith(f"{OWN_REPOSITORY}:"):
            yield running(f"remove the image {name}", "docker", "rmi", name)
        else:
            yield Kept(f"the image {name}, which --weights removes")
    for name in _named("sparkrig-open-webui", "volume", "ls", "--quiet"):
        yield Kept(f"your chats, in the Docker volume {name}")
    yield Kept("container images under their makers' names, which may be yours too; `docker images` lists them")
