"""sparkrig-node: module_utils packed up as a program that needs no Ansible."""

import argparse
import json
import os
import threading
from collections.abc import Callable
from pathlib import Path

from . import jobs, key_store, metrics
from .findings import FindingError, finding
from .job_progress import Progress
from .models import secrets, transfers
from .serving import drain
from .supervisor import lmstudio, ollama, preparations, rank, service, workers
from .upgrade import updates

JOBS = transfers.JOBS | preparations.JOBS | updates.JOBS


def run_job(path: str) -> None:
    order_path = Path(path)
    order = json.loads(order_path.read_text())
    work, progress = order["work"], Progress(jobs.state_path(order_path), order["ticket"])
    os.environ.update(order["environment"])
    threading.Thread(target=progress.keep_writing, daemon=True).start()
    try:
        result = JOBS[work["job"]](work, secrets.apply(order["secrets"]), progress)
    except FindingError as error:
        result = {"findings": [{**error.finding, "node": work["node"]}]}
    except OSError as error:
        result = {"findings": [finding("store_unusable", work["node"], str(error), "root can read and write there")]}
    progress.finish(result)


VERBS: dict[str, Callable[[str], None]] = {
    "job": run_job,
    "supervise": service.supervise,
    "drain": drain.before_stop,
    "clean-up": rank.clean_up,
    "relay": workers.relay,
    "lmstudio": lmstudio.run,
    "ollama": ollama.run,
    "restore-keys": key_store.restore,
    "metrics": metrics.keep_writing,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="sparkrig-node")
    parser.add_argument("verb", choices=VERBS)
    parser.add_argument("subject", help="a job's order, a deployment's name, or the node's")
    arguments = parser.parse_args()
    VERBS[arguments.verb](arguments.subject)
