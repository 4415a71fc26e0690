"""The stand-in Hub on a lab node, and questions about the nodes' model stores."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

STORE = "/var/lib/sparkrig/models"
RECORD = "/var/lib/sparkrig/records/models.json"
ROOT = "/srv/hub"
MIB = 2**20


class RemoteHub:
    def __init__(self, host: Any) -> None:
        self._host = host

    def start(self) -> None:
        self._host.run(f"mkdir -p {ROOT}; systemd-run --unit=hub --collect /opt/standins/hub.py {ROOT} 127.0.0.1 8099")
        # A bare node has no curl.
        self._host.check_output("timeout 60 sh -c %s", "until ss -Hltn | grep -q :8099; do sleep 0.2; done")

    def stop(self) -> None:
        self._host.run("systemctl stop hub")

    def add(self, name: str, shards: int = 2, mib: int = 8, seed: str = "") -> str:
        """Returns the commit."""
        command = ["/opt/standins/fake_model.py", f"{ROOT}/{name}", str(shards), str(mib * MIB), seed]
        return str(self._host.check_output(shlex.join(command)))

    def add_like(self, name: str, config: Mapping[str, Any]) -> None:
        """A real model's name and config, with a few random bytes for weights."""
        path = f"{ROOT}/{name}/{self.add(name, shards=1, mib=1)}/config.json"
        self._host.check_output("printf %s %s > %s", "%s", json.dumps(config), path)

    def set(self, name: str, value: object = "") -> None:
        self._host.check_output(f"echo {value} > {ROOT}/{name}")

    def reset(self) -> None:
        self._host.check_output(f"cd {ROOT} && rm -f served corrupt stop-after bytes-per-second")

    def served_mib(self) -> int:
        return sum(map(int, self._host.run(f"cat {ROOT}/served").stdout.split())) // MIB

    def hashes(self, name: str, commit: str) -> dict[str, str]:
        return hashes(self._host, f"{ROOT}/{name}/{commit}")


def snapshot(name: str, commit: str, store: str = STORE) -> str:
    return f"{store}/hub/models--{name.replace('/', '--')}/snapshots/{commit}"


def hashes(host: Any, folder: str) -> dict[str, str]:
    """Of the shards, by a program that is not sparkrig's."""
    lines = host.run(f"cd {shlex.quote(folder)} && sha256sum *.safetensors").stdout.splitlines()
    return {line[66:]: line[:64] for line in lines}


def received_mib(host: Any, *interfaces: str) -> list[int]:
    return [int(host.check_output(f"cat /sys/class/net/{name}/statistics/rx_bytes")) // MIB for name in interfaces]
