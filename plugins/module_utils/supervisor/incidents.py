"""Evidence of a rank's failure. The journal may not outlast a reboot, and the next start buries it."""

import re
import time

from .. import files
from ..command import run
from ..serving import engine_unit

FOLDER = files.STATE / "incidents"
LINES = 5000
KEPT = 10
_KILLERS = ("_COMM=earlyoom", "+", "_COMM=systemd-oomd", "+", "_TRANSPORT=kernel")
_KILL = re.compile(r"sending SIG\w+ to process|Killed process \d+|Killed /.* due to memory")


def save_log(name: str) -> None:
    unit, folder = engine_unit.name_of(name), FOLDER / name
    shown = run("journalctl", f"--unit={unit}", f"--lines={LINES}", "--output=short-iso-precise", "--all", timeout=10)
    try:
        files.make_folder(FOLDER, 0o700)
        path = folder / time.strftime("%Y%m%dT%H%M%SZ.log", time.gmtime())
        files.write_atomically(path, shown.stdout or shown.complaint, 0o600)
        for old in sorted(folder.glob("*.log"))[:-KEPT]:
            old.unlink()
    except OSError as error:
        print(f"sparkrig: the log was not saved: {error}", flush=True)


def after_a_kill() -> str:
    """A clause with what earlyoom, systemd-oomd or the kernel has just said of ending a process, or nothing."""
    said = run("journalctl", "--since=-30s", "--output=short", "--quiet", *_KILLERS, timeout=3).stdout
    kills = [line.strip()[:300] for line in said.splitlines() if _KILL.search(line)]
    return f", just after this: {kills[-1]}" if kills else ""
