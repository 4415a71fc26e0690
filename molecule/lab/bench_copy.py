"""Times the node program's verified copy against rsync over SSH, between the same two nodes."""

import json
import shlex
import statistics
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import node_program
from sparkrig import Cluster

from .machine import LabError, run, say
from .nodes import Lab
from .scenarios import CAGES, A, B

ROUNDS, SHARDS, GIB = 5, 4, 2**30
LEAST_RATIO = 3
# Ten times the size may take half as long again for each byte, and a quarter more memory.
MOST_TIME_GROWTH, MOST_MEMORY_GROWTH = 1.5, 1.25
WORK, IN_MEMORY, ON_DISK = "/run/bench", "/mnt/bench", "/var/lib/docker/bench"
# Runs a command on a node, and prints its seconds and its peak memory in KiB.
METER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Bench:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        near, far = ([self._address(node, port) for port in CAGES[node == A]] for node in (A, B))
        self._routes = [{"sender": one, "receiver": other} for one, other in zip(near, far, strict=True)]
        program = lab.folder / "node.pyz"
        program.write_bytes(node_program.pack())
        for node in (A, B):
            self.on(node, f"mkdir -p {WORK}")
            run("scp", "-F", lab.ssh_config, program, f"root@{node}:{WORK}/")

    def on(self, node: str, command: str, **options: Any) -> str:
        return run("ssh", "-F", self._lab.ssh_config, f"root@{node}", command, **options)

    def _address(self, node: str, port: str) -> str:
        return str(json.loads(self.on(node, f"ip -4 -json address show {port}"))[0]["addr_info"][0]["local"])

    def _job(self, node: str, **work: Any) -> list[str]:
        work |= {"node": node, "routes": self._routes, "port": 18600, "images": {}}
        order = {"ticket": "bench", "work": work, "secrets": json.dumps({"copy": "bench"}), "environment": {}}
        self.on(node, f"rm -f {WORK}/job.state; cat > {WORK}/job.order", input=json.dumps(order))
        return ["/usr/bin/python3", "-I", f"{WORK}/node.pyz", "job", f"{WORK}/job.order"]

    def _timed(self, command: list[str]) -> tuple[float, int]:
        seconds, kib = self.on(B, shlex.join(["python3", "-c", METER, *command])).split()
        return float(seconds), int(kib)

    @contextmanager
    def shards(self, folder: str, size: int) -> Iterator[dict[str, str]]:
        """Their digests by name."""
        try:
            self.on(B, f"mkdir -p {folder}")
            fill = f"head -c {size // SHARDS} /dev/zero | openssl enc -aes-128-ctr -K 0$n -iv 0 > shard$n 2> /dev/null"
            made = self.on(
                A,
                f"mkdir -p {folder}/model && cd {folder}/model && for n in $(seq {SHARDS}); do {fill}; done"
                " && sync && sha256sum *",
            )
            yield {line[66:]: line[:64] for line in made.splitlines()}
        finally:
            for node in (A, B):
                self.on(node, f"rm -rf {folder}/*")

    def copy(self, folder: str, digests: dict[str, str], size: int) -> tuple[float, int, int]:
        """Its seconds, and the peak memory in KiB of the receiver and of the sender."""
        offer = self._job(A, job="offer", files={digest: f"{folder}/model/{name}" for name, digest in digests.items()})
        self.on(A, shlex.join(["systemd-run", "--quiet", "--collect", "--unit=bench-offer", *offer]))
        try:
            self.on(A, f"timeout 30 sh -c 'until grep -qs ready {WORK}/job.state; do sleep 0.1; done'")
            items = [{"target": f"{folder}/model/{n}", "size": size // SHARDS, "digest": d} for n, d in digests.items()]
            self.on(B, f"rm -rf {folder}/model; sync")
            seconds, kib = self._timed(self._job(B, job="copy", peer=A, items=items))
            peak = self.on(A, "grep VmHWM /proc/$(systemctl show --value -p MainPID bench-offer)/status")
        finally:
            self.on(A, "systemctl stop bench-offer")
        arrived = self.on(B, f"cd {folder}/model && sha256sum * || cat {WORK}/job.state")
        if {line[66:]: line[:64] for line in arrived.splitlines()} != digests:
            raise LabError(f"the copy is not the original: {arrived}")
        return seconds, kib, int(peak.split()[1])

    def rsync(self, folder: str) -> float:
        self.on(B, f"rm -rf {folder}/model")
        return self._timed(
            ["runuser", "-u", "owner", "--", "rsync", "-a", f"{self._routes[0]['sender']}:{folder}/model", folder]
        )[0]


def _in_memory(bench: Bench) -> dict[str, float]:
    try:
        for node in (A, B):
            bench.on(node, f"mkdir -p {IN_MEMORY} && mount -t tmpfs -o size=3g tmpfs {IN_MEMORY}")
        with bench.shards(IN_MEMORY, 2 * GIB) as digests:
            rounds = [(bench.rsync(IN_MEMORY), bench.copy(IN_MEMORY, digests, 2 * GIB)[0]) for _ in range(ROUNDS)]
    finally:
        for node in (A, B):
            bench.on(node, f"umount {IN_MEMORY} || true")
    rsync, copy = (statistics.median(column) for column in zip(*rounds, strict=True))
    return {"ratio": rsync / copy, "copy_seconds": copy, "rsync_seconds": rsync}


def _on_disk(bench: Bench) -> dict[str, float]:
    figures = []
    for size, rounds in ((2 * GIB, 3), (20 * GIB, 1)):
        with bench.shards(ON_DISK, size) as digests:
            runs = []
            for _ in range(rounds):
                # At both sizes the sender reads from its disk.
                bench.on(A, f"for shard in {ON_DISK}/model/*; do dd if=$shard iflag=nocache count=0 status=none; done")
                runs.append(bench.copy(ON_DISK, digests, size))
            figures.append(sorted(runs)[rounds // 2])
    (small, *small_kib), (large, *large_kib) = figures
    return {
        "disk_2_gib_seconds": small,
        "disk_20_gib_seconds": large,
        "time_growth": large / small / 10,
        "memory_growth": max(after / before for before, after in zip(small_kib, large_kib, strict=True)),
        "receiver_mib": large_kib[0] / 1024,
        "sender_mib": large_kib[1] / 1024,
    }


def main() -> None:
    lab = Lab("models")
    with nullcontext() if lab.is_up() else lab.fresh():
        say("setting the nodes up")
        if not (result := Cluster(lab.inventory).up(tags=["base_os", "cluster_ssh", "fabric"])).ok:
            raise LabError(f"the nodes could not be set up: {result}")
        bench = Bench(lab)
        say(f"timing {ROUNDS} alternating rounds of 2 GiB in memory")
        figures = _in_memory(bench)
        say("timing 2 GiB and 20 GiB on disk, which takes 40 GiB of it")
        figures |= _on_disk(bench)
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))
    if figures["ratio"] < LEAST_RATIO:
        raise LabError(f"the ratio is below {LEAST_RATIO}")
    if figures["time_growth"] > MOST_TIME_GROWTH or figures["memory_growth"] > MOST_MEMORY_GROWTH:
        raise LabError("on disk, time grows faster than the size, or memory grows with it")
