"""Tells a supervisor that has died from one that was stopped, or whose node was rebooted."""

from typing import TypedDict

from ..command import describe_exit, run
from ..serving import engine_unit, states

# In systemd's ExecMainCode, as in waitid(2).
_EXITED = "1"


class Death(TypedDict):
    # systemd's name for the run that ended, so that a head counts it once however often it hears of it.
    invocation: str
    cause: str


def in_state(last: states.State) -> Death | None:
    """For a supervisor that starts: one that ends in good order leaves the state `stopped`."""
    if not states.is_of_this_boot(last) or last.get("state") in ("stopped", "failed"):
        return None
    return Death(invocation=last.get("invocation", ""), cause=f"it was killed or crashed while {last.get('state')}")


def is_stray_signal(name: str) -> bool:
    """After a SIGTERM: a unit that systemd is stopping is no longer active, so something else has sent it."""
    shown = run("systemctl", "show", "--property=ActiveState", engine_unit.name_of(name), timeout=5).stdout
    return shown.strip() == "ActiveState=active"


def in_systemd(name: str) -> Death | None:
    """For a supervisor that does not answer, and may never live long enough to tell its head."""
    properties = "--property=SubState,Result,InvocationID,ExecMainCode,ExecMainStatus"
    shown = run("systemctl", "show", properties, engine_unit.name_of(name), timeout=5).stdout
    values = dict(line.partition("=")[::2] for line in shown.splitlines())
    if values.get("SubState") != "auto-restart" or values["Result"] == "success":
        return None
    status = int(values["ExecMainStatus"])
    code = status if values["ExecMainCode"] == _EXITED else -status
    return Death(invocation=values["InvocationID"], cause=f"it ended with {describe_exit(code)}")
