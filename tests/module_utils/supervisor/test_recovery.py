"""A head's decisions, with attempts that end as scripted."""

import contextlib
import json
import time
from functools import partial
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import system
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import last_good, starts, states, status
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import spec as specs
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import head, rank, recovery
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor.termination import StopError

OUTAGES = {"absent": "rank_unreachable", "13": "rdma_13_gbits"}


def named(found):
    return [one["name"] for one in found]


class Scripted:
    def __init__(self, due, seen, spec, recorder):
        self.due, self.seen, self.spec, self.recorder = due, seen, spec, recorder

    def check_link(self):
        if found := [one for one in rank.Rank(self.spec, self.recorder).obstacles() if not one["rail"]]:
            raise head.FailedError(found)
        if self.due and self.due[0] in OUTAGES:
            raise head.OutageError([finding(OUTAGES[self.due.pop(0)], "b", "", "")], "b")
        if self.due and self.due[0].startswith("death"):
            death = {"invocation": self.due.pop(0), "cause": "it was killed"}
            raise head.WorkerDiedError([finding("rank_unreachable", "b", "", "")], "b", death)

    def launch(self):
        self.seen.launched.append(self.spec["id"])
        self.recorder.note(state="starting", stage="", spec=self.spec["id"], findings=[])
        if self.due[:1] == ["freeze"]:
            raise StopError
        if self.due[:1] == ["crash"]:
            raise head.FailedError([finding("engine_failed", "a", self.due.pop(0), "")])
        last_good.keep(self.spec)
        self.recorder.note(state="ready", interruptions=[])

    def watch(self):
        raise head.FailedError([finding(self.due.pop(0), "a", "", "")]) if self.due else StopError

    def reboot_all(self):
        self.seen.reboots += 1
        return []

    def stop(self, has_failed):
        return []


@pytest.fixture
def lead(monkeypatch):
    """Steps: an outage, "crash" in the start, or a finding that ends the serving. After the last, it serves on."""

    def run(*steps):
        due, seen = list(steps), SimpleNamespace(launched=[], pauses=[], reboots=0, code=None)

        monkeypatch.setattr(recovery, "Head", partial(Scripted, due, seen))
        clock = SimpleNamespace(sleep=seen.pauses.append, time=time.time, monotonic=time.monotonic)
        monkeypatch.setattr(recovery, "time", clock)
        spec = specs.read("chat")
        termination = SimpleNamespace(deferred=contextlib.nullcontext)
        with contextlib.suppress(StopError):
            seen.code = recovery.Recovery(spec, states.Recorder("chat", spec["id"]), termination).lead()
        seen.state = states.read("chat")
        seen.told = (
            named(starts.outcome_of("a", "chat", seen.state, False, 0)["findings"]) if "freeze" not in due else []
        )
        return seen

    return run


@pytest.fixture
def reboot(monkeypatch):
    boots = []
    monkeypatch.setattr(system, "boot_id", lambda: str(len(boots)))
    return lambda: boots.append("boot")


def stop():
    states.Recorder("chat", "").note(state="stopped", stage="")


def test_restarts_back_off_until_the_budget_is_spent(declare, lead):
    declare()

    seen = lead("engine_hung", "crash", "crash", "engine_failed", "crash", "wrong_answer")

    assert (len(seen.launched), seen.pauses, seen.code) == (6, [30, 60, 120, 240], recovery.GAVE_UP)
    assert seen.told == ["wrong_answer", "restarts_exhausted"]
    assert lead("engine_hung").state["restarts"] == 1


def test_serving_for_long_enough_refills_the_budget(declare, lead):
    declare(settings={"serving_stable_after": 0})

    seen = lead(*["engine_hung"] * 20)

    assert (seen.code, seen.pauses, named(seen.state["incident"]["findings"])) == (None, [], ["engine_hung"])


@pytest.mark.parametrize("steps", [["rank_unreachable"], ["engine_hung", "absent", "absent"], ["engine_failed", "13"]])
def test_an_end_that_the_link_or_a_peer_explains_spends_nothing(declare, lead, steps):
    declare(settings={"serving_restart_budget": 0})

    seen = lead(*steps * 3)

    assert (seen.code, len(seen.launched), seen.state["state"], seen.reboots) == (None, 4, "ready", 0)


def test_a_workers_supervisor_that_keeps_dying_spends_the_budget_and_is_named(declare, lead):
    declare(settings={"serving_restart_budget": 2})

    seen = lead(*(step for number in range(3) for step in ("rank_unreachable", f"death {number}")))

    assert seen.code == recovery.GAVE_UP
    assert seen.told == ["supervisor_died", "restarts_exhausted"]
    assert named(seen.state["incident"]["findings"]) == ["supervisor_died"]


def test_a_death_is_counted_once_however_often_the_head_hears_of_it(declare, lead):
    declare()

    assert lead("rank_unreachable", "death", "death", "absent", "death").state["restarts"] == 1


def test_one_earlier_death_does_not_fail_a_start_by_hand_and_a_crash_loop_does(declare, lead):
    declare()
    assert lead("death 1").state["state"] == "ready"
    stop()

    assert lead("death 2", "death 3").told == ["supervisor_died"]


def test_a_renamed_cluster_can_still_go_back_to_its_last_good_spec(declare):
    last_good.keep(good := declare())
    changed = declare(context=99)
    renamed = {**changed, "node": "new-a", "ranks": [{**one, "node": f"new-{one['node']}"} for one in changed["ranks"]]}

    assert last_good.fallback_for(renamed) == good


def test_a_start_by_hand_fails_at_once_and_one_at_boot_is_repeated_only_if_it_once_worked(declare, lead, reboot):
    declare()
    assert lead("crash").told == ["engine_failed"]
    reboot()
    assert lead("crash").code == recovery.GAVE_UP
    lead()
    stop()
    assert lead("crash").told == ["engine_failed"]
    reboot()
    assert lead("crash").state["state"] == "ready"


@pytest.mark.parametrize(("stable_after", "spent"), [(1800, 2), (0, 1)])
def test_a_killed_supervisor_spends_a_restart(declare, lead, stable_after, spent):
    declare(settings={"serving_stable_after": stable_after})

    state = [lead() for _ in range(3)][-1].state

    assert (state["restarts"], "was killed" in state["incident"]["findings"][0]["measured"]) == (spent, True)


def test_a_new_probe_is_first_used_in_a_start_by_hand(declare, lead, reboot):
    declare()
    lead()
    declare(probe={"prompt": "2+2?", "expect": "5"})
    reboot()
    lead()
    assert last_good.read("chat")["checks"]["expect"] == "Paris"
    stop()
    lead()
    assert last_good.read("chat")["checks"]["expect"] == "5"


def test_a_failed_change_is_rolled_back_and_not_tried_again_unasked(declare, lead, reboot):
    good = declare()["id"]
    lead()
    stop()
    bad = declare(context=99)["id"]

    seen = lead("crash")

    assert (seen.launched, seen.told) == ([bad, good], ["engine_failed", "rolled_back"])
    reboot()
    assert lead().launched == [good]
    stop()
    last_good.withdraw_rejection("chat")
    assert (lead().told, last_good.read("chat")["id"]) == ([], bad)


def test_a_change_is_not_blamed_for_a_cable_that_is_pulled_during_its_start(declare, lead):
    declare()
    lead()
    stop()
    changed = declare(context=99)["id"]

    assert lead("crash", "absent").launched == [changed, changed]


def test_a_split_is_not_gone_back_to_once_its_worker_serves_alone(declare, lead):
    declare()
    lead()
    stop()
    declare(layout="replicas")

    assert lead("crash").told == ["engine_failed"]


def test_a_worker_runs_its_last_good_spec_if_the_head_asks_for_that(declare):
    last_good.keep(good := declare(1))
    bad = declare(1, context=99)

    assert [last_good.with_id("chat", asked)["id"] for asked in (good["id"], bad["id"], "")] == [
        good["id"],
        bad["id"],
        bad["id"],
    ]


def test_a_start_that_may_have_frozen_the_node_is_repeated_only_once_and_only_if_it_once_worked(declare, lead, reboot):
    def freeze_and_boot():
        lead("freeze")
        reboot()

    good = declare()["id"]
    freeze_and_boot()
    assert lead().told == ["start_interrupted"]
    reboot()
    assert lead().told == ["start_interrupted"]
    assert lead().told == []

    stop()
    declare(context=99)
    freeze_and_boot()
    assert (lead().launched, named(last_good.rejection_of(specs.read("chat")))[0]) == ([good], "start_interrupted")

    reboot()
    freeze_and_boot()
    freeze_and_boot()
    assert lead().code == recovery.GAVE_UP


def test_nodes_are_rebooted_for_13_gbits_once_until_the_link_has_passed(declare, lead, reboot):
    declare(settings={"serving_allow_reboot": True})

    assert lead("absent", "13", "13", "13", "engine_hung", "13").reboots == 2
    states.Recorder("chat", "").note(state="stopped", stage="", has_rebooted_for_link=True)
    reboot()
    assert lead("13", "13").reboots == 0


@pytest.mark.parametrize(("is_allowed", "found"), [(True, []), (False, ["reboot_failed"])])
def test_a_worker_reboots_only_if_its_own_spec_allows_it(declare, program, tmp_path, is_allowed, found):
    program("systemctl", f'echo "$@" > {tmp_path}/asked')

    reply = rank.Rank(declare(1, {"serving_allow_reboot": is_allowed})).call("reboot")

    assert (named(reply.get("findings", [])), (tmp_path / "asked").exists()) == (found, is_allowed)


def test_what_an_earlier_release_left_running_becomes_the_last_good(declare):
    spec = declare()
    old = {**spec, "checks": {key: one for key, one in spec["checks"].items() if key not in ("healing", "counters")}}
    specs.path_of("chat").write_text(json.dumps(old))
    last_good.keep_those_ready()
    assert last_good.read("chat") is None

    states.Recorder("chat", spec["id"]).note(state="ready", stage="")
    last_good.keep_those_ready()

    assert last_good.read("chat") == {**spec, "checks": spec["checks"] | {"counters": []}}
    assert last_good.users_of("models--lab--model/snapshots/" + "1" * 40) == ["chat"]
    assert (last_good.FOLDER / "chat.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("state", "told", "severity"),
    [("starting", [], "fault"), ("waiting", ["link_down"], "warning"), ("ready", [], "warning")],
)
def test_status_has_a_fault_for_as_long_as_a_deployment_is_coming_back(declare, monkeypatch, state, told, severity):
    declare()
    incident = {"time": time.time(), "findings": [finding("engine_hung", "a", "", "")]}
    now = {"state": state, "heals": True, "incident": incident, "findings": [finding(n, "a", "", "") for n in told]}
    monkeypatch.setattr(status, "current", lambda _: (now, False))

    found = status.read("a", "chat", 1)["findings"]

    assert [one["severity"] for one in found if one["name"] == "service_interrupted"] == [severity]
