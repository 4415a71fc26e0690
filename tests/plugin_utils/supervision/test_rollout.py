"""The role's own tasks for a rolling change, run by Ansible with a recorder in place of each module on a node."""

import json
import os
import re
import subprocess

import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import services
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.supervision import work as supervision
from lab.machine import CHECKOUT
from serving_builders import Served

COPIES = {"engine": "vllm", "model": "lab/model", "layout": "replicas"}
ON_NODES = ("deployment_control", "deployment_start", "deployment_probe", "managed_file", "gpu_containers")
RECORDER = """
import json, os, pathlib
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        args, log = self._task.args, pathlib.Path(os.environ["STEPS"])
        what = [args.get("state") or self._task.action, *args.get("names", []), args.get("name", "")]
        step = " ".join(filter(None, [*what, "on", task_vars["inventory_hostname"]]))
        is_first = step not in log.read_text().splitlines()
        with log.open("a") as file:
            file.write(step + "\\n")
        planned = json.loads(os.environ["RESULTS"]).get(step, {}) if is_first else {}
        return {"findings": [], "ports": {}, "answer": "Paris", **planned}
"""


@pytest.fixture
def roll(tmp_path):
    """Changes the replicated deployments one and two. Returns the exit code, the output and the steps."""
    (tasks := tmp_path / "roles/serving/tasks").mkdir(parents=True)
    (tmp_path / "roles/serving/templates").symlink_to(CHECKOUT / "roles/serving/templates")
    for path in (CHECKOUT / "roles/serving/tasks").iterdir():
        text = re.sub(rf"sparkrig\.cluster\.({'|'.join(ON_NODES)}):", r"\1:", path.read_text())
        text = text.replace("ansible.builtin.systemd_service", "unit_change")
        (tasks / path.name).write_text(
            re.sub(r"name: sparkrig\.cluster\.(\w+)$", r"name: \1", text, flags=re.MULTILINE)
        )
    for name in ("make_way", "decide", "prepare"):
        (tasks / f"{name}.yml").write_text("[]")
    for role, entry, steps in (("sparkrig", "read", []), ("gateway", "main", [{"gateway": {}}])):
        (folder := tmp_path / "roles" / role / "tasks").mkdir(parents=True)
        (folder / f"{entry}.yml").write_text(json.dumps(steps))
    (tmp_path / "action_plugins").mkdir()
    for name in (*ON_NODES, "unit_change", "gateway"):
        (tmp_path / f"action_plugins/{name}.py").write_text(RECORDER)
    running = Served({"one": COPIES, "two": COPIES}).running()
    served = Served(dict.fromkeys(("one", "two"), COPIES | {"context": 999}), running)
    given = {"__serving_work": served.work(), "__sparkrig_plan": served.plan, "sparkrig_deployments": served.declared}
    (tmp_path / "given.json").write_text(json.dumps(given | {"serving_answer_timeout": 1}))

    def run(results, *, as_site):
        site = yaml.safe_load((CHECKOUT / "playbooks/site.yml").read_text())[1]
        play = {"hosts": "all", "gather_facts": False, "vars": site["vars"] if as_site else {}}
        play["any_errors_fatal"] = as_site
        play["tasks"] = [
            {"include_role": {"name": "serving", "tasks_from": "apply"}},
            {"gateway": {"state": "final gateway"}},
            {"include_role": {"name": "serving", "tasks_from": "report_faults"}},
        ]
        (tmp_path / "play.yml").write_text(json.dumps([play]))
        (steps := tmp_path / "steps").write_text("")
        environment = {
            "STEPS": str(steps),
            "RESULTS": json.dumps(results),
            "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "collections"),
        }
        argv = ["ansible-playbook", "-i", "a,b", "-c", "local", "-e", "@given.json", "play.yml"]
        done = subprocess.run(
            argv,
            cwd=tmp_path,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        return done.returncode, done.stdout + done.stderr, steps.read_text().splitlines()

    return run


@pytest.mark.parametrize("as_site", [True, False])
def test_a_failed_change_reaches_no_other_replica_and_holds_up_no_other_deployment(roll, as_site):
    code, output, steps = roll(
        {"deployment_start one on a": {"findings": [finding("rolled_back", "a", "", "")]}}, as_site=as_site
    )

    assert code == 2, output
    assert "FAULT rolled_back on a" in output.rpartition("TASK [")[2]
    assert [step for step in steps if step.startswith("heads_stopped")] == [
        "heads_stopped one two on a",
        "heads_stopped two on b",
    ]
    assert "deployment_probe two on b" in steps
    assert "listed on a" in steps
    assert ("final gateway on a" in steps) == as_site


def test_a_step_that_fails_on_one_node_ends_the_change_and_still_reaches_the_gateway(roll):
    code, output, steps = roll({"managed_file on a": {"failed": True, "msg": "No space left"}}, as_site=True)

    assert code == 2, output
    assert "No space left" in output.rpartition("TASK [")[2]
    assert "heads_stopped one two on b" not in steps
    assert {"final gateway on a", "final gateway on b"} <= set(steps)


def test_the_next_replica_stops_only_once_the_gateway_uses_the_first(roll):
    code, output, steps = roll(
        {"routed on a": {"findings": [finding("replica_not_routed", "a", "", "")]}}, as_site=True
    )

    assert code == 0, output
    on_the_way = [step for step in steps if step in ("routed on a", "gateway on a", "heads_stopped one two on b")]
    assert on_the_way == ["routed on a", "gateway on a", "routed on a", "heads_stopped one two on b"]


@pytest.mark.parametrize("node", ["a", "b"])
def test_a_split_that_has_lost_a_ranks_state_is_restarted(node):
    declared = {"pair": COPIES | {"layout": "split"}}
    facts = Served(declared).running()
    del facts[node]["records"]["state-pair"]

    work = Served(declared, facts).work()["nodes"]

    assert [stop["name"] for own in work.values() for stop in own["stops"]] == ["pair", "pair"]


def test_replicas_that_have_lost_their_states_restart_one_at_a_time():
    facts = Served({"one": COPIES}).running()
    for own in facts.values():
        del own["records"]["state-one"]

    work = Served({"one": COPIES}, facts).work()

    assert work["nodes"]["b"]["stops"] == []
    assert len(work["later"][0]["b"]["stops"]) == 1


def test_a_split_that_leaves_a_node_is_drained_on_the_one_that_it_keeps():
    facts = Served({"pair": COPIES | {"layout": "split"}, "one": COPIES}).running()

    served = Served(dict.fromkeys(("pair", "one"), COPIES | {"nodes": ["a"]}), facts)

    assert services.losing_a_rank(served.plan, "a", facts) == ["pair"]
    assert services.losing_a_rank(served.plan, "b", facts) == []


def test_a_limit_that_halves_a_changed_split_is_known_before_any_engines_role():
    facts = Served({"pair": COPIES | {"layout": "split"}}).running()
    served = Served({"pair": COPIES | {"layout": "split", "context": 999}}, facts)

    def found(tags):
        return supervision.limited_splits(served.plan, facts, served.provided, ["a"], served.declared, tags, [])

    assert {one["name"] for one in found(["all"])} == {"split_limited"}
    assert found(["serving", "sglang"]) == []
