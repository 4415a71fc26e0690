"""A hundred faults in a row. LAB_SEED chooses others, LAB_ROUNDS fewer, and LAB_KINDS only the kinds that it lists."""

import os
import time

import pytest

from lab import harms
from lab.faults import COPIES, DEPLOYMENTS, QUICK, SPLIT
from lab.scenarios import A, B
from lab.soak import schedule
from lab.soak.kinds import KINDS
from lab.soak.rounds import LIMITS, Soak

SEED = os.environ.get("LAB_SEED", "sparkrig")
ROUNDS = int(os.environ.get("LAB_ROUNDS", "100"))
BUSY_SECONDS = QUICK["serving_hang_timeout"] + 3


def chosen_kinds():
    by_name = {kind.name: kind for kind in KINDS}
    names = os.environ.get("LAB_KINDS", "").replace(",", " ").split() or list(by_name)
    if unknown := set(names) - set(by_name):
        pytest.fail(f"LAB_KINDS names {', '.join(sorted(unknown))}. The kinds are {', '.join(by_name)}.")
    return [by_name[name] for name in names]


@pytest.mark.usefixtures("admin")
def test_busy_spells_in_a_row_restart_nothing(rig):
    before = rig.containers()

    for mood in ("prompt", "queue", "refuse", "think", "compile"):
        rig.mood(mood, BUSY_SECONDS)
        time.sleep(BUSY_SECONDS + 1)
        assert rig.containers() == before, mood

    assert rig.complaints() == {}


@pytest.mark.usefixtures("restore")
def test_faults_under_streams_and_killed_commands_need_no_hand_and_lose_no_key(rig, admin, tmp_path):
    print(f"LAB_SEED={SEED}")
    controller = admin.declaring(**LIMITS)
    controller.must("up", "--tags=vllm")
    controllers = (controller, controller.copy_to(tmp_path / "inventory"))
    rounds = list(schedule.rounds(SEED, ROUNDS, chosen_kinds()))
    streaming = rig.gateway().streaming([SPLIT, COPIES, COPIES], seconds=3)

    with harms.own_disk(rig, A), harms.own_disk(rig, B), streaming as streams:
        soak = Soak(rig, controllers, streams)
        for this in rounds:
            soak.play(this)

    whole, cut = [one for one in streams if one.is_whole], [one for one in streams if one.is_cut]
    print(f"{len(whole)} whole answers and {len(cut)} cut ones; {soak.admins.kills} commands were killed")
    assert {stream.model for stream in whole} == set(DEPLOYMENTS)
    listed = controller.must("key", "list").result["gateway"]["keys"]
    assert {name for name in listed if name.startswith("soak-")} == set(soak.admins.made)
