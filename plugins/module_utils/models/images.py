"""Container images, known by their content: Docker's two image stores give one image different IDs."""

import base64
import hashlib
import http.client
import json
import re
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import closing, suppress
from typing import Any, TypedDict
from urllib.parse import urlencode

from ..command import last_lines, run
from ..findings import FindingError, finding
from ..job_progress import Progress
from ..serving.api import Api, ApiError
from .copying import Peer

# No registry has it, and the owner's tags can stay as they are.
OWN_REPOSITORY = "localhost/sparkrig"
SOCKET = "/var/run/docker.sock"
_BEHAVIOUR = ("Env", "Entrypoint", "Cmd", "User", "WorkingDir", "Labels", "Volumes", "ExposedPorts", "StopSignal")
Logins = Mapping[str, Mapping[str, str]]


class Image(TypedDict):
    content: str
    # The registry's, if it was pulled on this node.
    digest: str
    size: int
    # Whether it has sparkrig's own tag.
    ours: bool


def own_name(content: str) -> str:
    return f"{OWN_REPOSITORY}:{content}"


def repository_of(reference: str) -> str:
    name = reference.partition("@")[0]
    return name.rpartition(":")[0] if ":" in name.rpartition("/")[2] else name


def registry_of(reference: str) -> str:
    first, slash, _ = reference.partition("/")
    return first if slash and (set(first) & set(".:") or first == "localhost") else "docker.io"


def content_of(inspected: Mapping[str, Any]) -> str:
    settings = {key: (inspected.get("Config") or {}).get(key) or None for key in _BEHAVIOUR}
    parts = [inspected["RootFS"].get("Layers"), inspected["Architecture"], settings]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _short(repository: str) -> str:
    return repository.removeprefix("docker.io/").removeprefix("library/")


def _listed_size(name: str) -> int:
    """In the containerd store, inspecting an image gives only its compressed size."""
    size = re.match(r"([\d.]+)([kMGT])B", run("docker", "images", "--format={{.Size}}", "--", name, timeout=120).stdout)
    return int(float(size[1]) * 1000 ** " kMGT".index(size[2])) if size else 0


def inspect(name: str, reference: str = "") -> Image | None:
    outcome = run("docker", "image", "inspect", "--", name, timeout=120)
    if not outcome.ok:
        if "no such image" in outcome.stderr.lower():
            return None
        cure = "Start Docker, or run the tag `docker`."
        raise FindingError(finding("image_unavailable", "", outcome.complaint, "Docker answers", cure=cure))
    inspected = json.loads(outcome.stdout)[0]
    known_as = dict(entry.split("@") for entry in inspected.get("RepoDigests") or [])
    content = content_of(inspected)
    return Image(
        content=content,
        digest=known_as.get(_short(repository_of(reference or name)), ""),
        size=max(inspected["Size"], _listed_size(name)),
        ours=own_name(content) in (inspected.get("RepoTags") or []),
    )


def data_folder() -> str:
    folder, _, driver = run("docker", "info", "--format={{.DockerRootDir}}\n{{.DriverStatus}}").stdout.partition("\n")
    return "/var/lib/containerd" if "io.containerd.snapshotter" in driver else folder or "/var/lib/docker"


def _daemon(reference: str, logins: Logins, timeout: float) -> Api:
    """The login goes with the request, so it is stored nowhere."""
    registry = registry_of(reference)
    login = {**logins[registry], "serveraddress": registry} if registry in logins else {}
    return Api(SOCKET, timeout, {"X-Registry-Auth": base64.urlsafe_b64encode(json.dumps(login).encode()).decode()})


def _unavailable(reference: str, cause: object) -> FindingError:
    return FindingError(finding("image_unavailable", "", f"{reference}: {cause}", "it can be pulled"))


def resolve(reference: str, digest: str, logins: Logins) -> str:
    """The digest that the registry gives for it. Nothing is pulled."""
    name = f"{repository_of(reference)}@{digest}" if digest else reference
    try:
        return str(_daemon(reference, logins, 120).call("GET", f"/distribution/{name}/json")["Descriptor"]["digest"])
    except ApiError as error:
        raise _unavailable(name, error) from None


def tag(name: str, new_name: str) -> None:
    if not (outcome := run("docker", "tag", "--", name, new_name)).ok:
        raise _unavailable(name, outcome.complaint)


def pull(reference: str, digest: str, logins: Logins, progress: Progress) -> Image:
    """By digest, which moves no tag."""
    repository = repository_of(reference)
    layers: dict[str, int] = {}
    progress.begin(f"pulling {reference}", 0, lambda: sum(list(layers.values())))
    try:
        query = urlencode({"fromImage": repository, "tag": digest})
        for event in _daemon(reference, logins, 1800).stream(f"/images/create?{query}", None):
            if event.get("status") == "Downloading":
                layers[event["id"]] = event["progressDetail"].get("current", 0)
    except ApiError as error:
        raise _unavailable(reference, error) from None
    image = inspect(f"{repository}@{digest}")
    if not image:
        raise _unavailable(reference, "Docker does not have it after the pull")
    tag(f"{repository}@{digest}", own_name(image["content"]))
    return {**image, "digest": digest, "ours": True}


def receive(peer: Peer, reference: str, content: str, progress: Progress) -> None:
    """Streamed into Docker, with no file in between. Docker is slower than one rail."""
    progress.begin(f"copying {reference} from {peer.name}", 0)
    # Docker says nothing while it prepares a large image.
    with closing(peer.connection(peer.routes[0], timeout=1800)) as connection, tempfile.TemporaryFile("w+") as said:
        try:
            response = peer.get(connection, f"/images/{content}")
            with (
                suppress(BrokenPipeError),
                subprocess.Popen(["docker", "load"], stdin=subprocess.PIPE, stdout=said, stderr=said) as loading,
            ):
                assert loading.stdin
                while block := response.read(2**20):
                    loading.stdin.write(block)
                    progress.add(len(block))
            said.seek(0)
            output = said.read()
            # With the containerd store, Docker says that it could not unpack an image, and exits with 0.
            cause = last_lines(output) or "no reply" if loading.returncode or "Error unpacking" in output else ""
        except (OSError, http.client.HTTPException) as error:
            cause = str(error)
    arrived = inspect(own_name(content))
    if cause or not arrived or arrived["content"] != content:
        run("docker", "rmi", own_name(content), timeout=300)
        measured = f"{reference} from {peer.name}: {cause or 'what arrived is not that image'}"
        raise FindingError(finding("copy_failed", "", measured, "the same image"))
