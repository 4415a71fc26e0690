"""sparkrig-node: module_utils packed up as a program that needs no Ansible."""

import argparse
import json
import os
import threading
from pathlib import Path

from . import jobs
from .findings import FindingError, finding
from .job_progress import Progress
from .models import secrets
from .models.transfers import JOBS


def run_job(order_path: Path) -> None:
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="sparkrig-node")
    parser.add_subparsers(required=True).add_parser("job").add_argument("order", type=Path)
    run_job(parser.parse_args().order)
