"""What a run prints, through the command and through plain ansible-playbook."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import finding
from lab.machine import CHECKOUT
from sparkrig import display, live
from sparkrig.cli import app
from sparkrig.results import Progress, Result
from tools.interfaces import commands


def test_a_warning_that_all_replicas_share_is_printed_once(capsys):
    same = [finding("model_on_cpu", node, "chat", "the GPU") for node in ("b", "a")]

    display.findings([*same, finding("model_on_cpu", "a", "embed", "the GPU")])

    headlines = [line.partition(":")[0] for line in capsys.readouterr().out.splitlines() if "model_on_cpu" in line]
    assert [line.partition(" on ")[2] for line in headlines] == ["a, b", "a"]


def test_the_summary_begins_with_the_gateway_and_has_one_entry_for_all_replicas(capsys, monkeypatch):
    monkeypatch.setattr(display.entrance, "describe", lambda way: f"The gateway is at {way['url']}")
    own = {"name": "chat", "url": "http://127.0.0.1:8000", "model": "m", "engine": "vllm", "answer": "Paris"}
    replicas = [own | {"node": node, "curl": "curl http://127.0.0.1:8000"} for node in "ab"]
    way = {"url": "http://a:4000"}

    display.summary(Result(ok=True, endpoints=replicas, gateway=way, requests={"chat": "curl http://a:4000"}))

    shown = capsys.readouterr().out.strip()
    assert shown.startswith("The gateway is at http://a:4000")
    assert [line for line in shown.splitlines() if "is served" in line] == ["chat is served on a, b"]
    assert "127.0.0.1" not in shown


def test_only_roles_that_did_something_are_listed(capsys):
    with live.progress() as show:
        show(Progress("task", "base_os", "Install the tools"))
        show(Progress("task", "docker", "Set Docker up"))
        show(Progress("task", "sparkrig", "Install packages"))
        show(Progress("changed", "sparkrig", "Install packages", node="a"))
        show(Progress("task", "fabric", "Set the rails up"))

    assert capsys.readouterr().err.strip().splitlines() == ["docker", "  a: Install packages"]


@pytest.mark.parametrize("name", [name for name, _ in commands()])
def test_help_shows_no_python_types_or_braces(name):
    run = CliRunner().invoke(app, [*name.split()[1:], "--help"])

    assert run.exit_code == 0
    assert "--help" in run.output
    assert not {"<bool>", "<str>", "<list[str]>"} & set(run.output.split())
    assert "{" not in run.output.strip().splitlines()[0]


def test_plain_ansible_leaves_out_idle_tasks_and_ends_with_the_warnings(tmp_path):
    warning = finding("not_checked", "", "the link", "a check")
    tasks = [
        {"name": "Warn", "sparkrig.cluster.report": {"findings": [warning]}},
        {"name": "Idle", "ansible.builtin.set_fact": {"idle": "{{ item }}"}, "loop": [1, 2]},
        {"name": "Change", "ansible.builtin.set_fact": {"changes": 1}, "changed_when": True},
        {"name": "Tell", "sparkrig.cluster.report": {"findings": [], "overview": "It is served."}},
        {"name": "Break", "ansible.builtin.fail": {"msg": "It broke."}},
    ]
    (tmp_path / "play.yml").write_text(yaml.safe_dump([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    command = [Path(sys.executable).with_name("ansible-playbook"), tmp_path / "play.yml"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    brief, full = (
        subprocess.run(command + more, cwd=CHECKOUT, text=True, check=False, **streams).stdout for more in ([], ["-v"])
    )

    assert "Idle" not in brief
    assert "Idle" in full
    places = [brief.index(text) for text in ("TASK [Change]", "It is served.", "It broke.", "RECAP", "not_checked")]
    assert places == sorted(places)
