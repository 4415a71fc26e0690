"""Edits of the inventory that must change nothing."""

import pytest
import yaml

from lab.commands import Controller
from lab.faults import DEPLOYMENTS, QUICK, SPLIT
from lab.scenarios import A, B


def containers(rig):
    return {name: rig.containers(name) for name in DEPLOYMENTS}


def edit(path, change):
    content = yaml.safe_load(path.read_text())
    change(content["sparks"])
    path.write_text(yaml.safe_dump(content, sort_keys=False))


@pytest.mark.usefixtures("restore")
def test_renaming_and_reordering_hosts_moves_neither_the_gateway_nor_a_head_and_restarts_nothing(rig, admin, tmp_path):
    renamed, before = admin.copy_to(tmp_path / "inventory"), containers(rig)

    def put_the_first_last(group):
        group["hosts"]["spark-z"] = group["hosts"].pop(A)

    edit(renamed.inventory / "hosts.yml", put_the_first_last)

    status = renamed.must("status").result
    result = renamed.must("up").result

    roles = {rank["node"]: rank["role"] for rank in status["deployments"] if rank["name"] == SPLIT}
    assert roles == {"spark-z": "head", B: "worker"}
    assert result["gateway"]["url"] == rig.gateway().url
    assert containers(rig) == before
    assert rig.complaints() == {}


def test_an_inventory_without_any_deployments_removes_none(rig, admin, tmp_path):
    forgetful, before = Controller(admin.copy_to(tmp_path / "inventory").inventory, QUICK), containers(rig)
    edit(forgetful.inventory / "lab.yml", lambda group: group["vars"].pop("sparkrig_deployments"))

    for words in (["plan"], ["up", "--check"], ["up"]):
        refused = forgetful.run(*words)
        assert not refused.ok, refused
        assert "sparkrig_deployments" in refused.problems
        assert not any(refused.result["changed"].values())

    assert containers(rig) == before
    assert rig.complaints() == {}
