"""The command and the playbooks, as far as they go without a node."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from lab.machine import CHECKOUT
from sparkrig import Cluster, InputError
from sparkrig.cli import app
from sparkrig.commands import parse_variables


def sparkrig(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/verify.yml"])
def test_an_empty_inventory_is_an_error_under_plain_ansible(playbook):
    command = [Path(sys.executable).with_name("ansible-playbook"), playbook, "-i", "inventory/hosts.yml", "--tags=nccl"]
    run = subprocess.run(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    assert run.returncode == 2
    assert "Run `sparkrig init" in run.stdout


def test_an_empty_inventory_is_bad_input():
    run = sparkrig("verify", "-i", CHECKOUT / "inventory/hosts.yml", "--json")

    assert run.exit_code == 2
    assert "sparkrig init" in json.loads(run.stdout)["errors"][0]


@pytest.mark.parametrize("command", ["upgrade", "down"])
def test_a_script_must_say_yes_to_what_disrupts(command):
    run = sparkrig(command, "-i", CHECKOUT / "inventory/hosts.yml", "--json")

    assert (run.exit_code, "Add --yes" in json.loads(run.stdout)["errors"][0]) == (2, True)


@pytest.mark.parametrize("command", ["upgrade --yes", "down --yes", "models remove lab/model"])
def test_an_empty_limit_does_not_mean_all(command):
    run = sparkrig(*command.split(), "-i", CHECKOUT / "inventory/hosts.yml", "--limit", "", "--json")

    assert (run.exit_code, "--limit is empty" in json.loads(run.stdout)["errors"][0]) == (2, True)


def test_an_empty_limit_from_python_removes_no_model():
    with pytest.raises(InputError, match="--limit is empty"):
        Cluster(CHECKOUT / "inventory").remove_models("lab/model", limit="")


def test_a_role_that_site_yml_lacks_is_no_tag():
    with pytest.raises(InputError, match="No role is called teardown"):
        Cluster(CHECKOUT / "inventory").up(tags="teardown")


def test_an_inventory_that_does_not_parse_is_named(tmp_path):
    (tmp_path / "hosts.yml").write_text("sparks:\n  hosts: [\n")

    run = sparkrig("up", "-i", tmp_path)

    assert run.exit_code == 2
    assert "hosts.yml" in run.output


def test_a_lock_file_with_a_merge_conflict_gets_its_cure(tmp_path):
    (tmp_path / "sparks.lock.yml").write_text("<<<<<<< HEAD\nall:\n  vars: {}\n")

    run = sparkrig("up", "-i", tmp_path)

    assert (run.exit_code, "Restore it, or delete it" in run.output) == (2, True)


def test_a_missing_inventory_or_an_unknown_tag_is_refused(tmp_path):
    with pytest.raises(InputError, match="sparkrig init"):
        Cluster(tmp_path / "nothing")
    with pytest.raises(InputError, match="No role is called ncl"):
        Cluster(tmp_path).up(tags="docker,ncl")


def test_passwords_and_variables_are_left_neither_on_disk_nor_in_arguments(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    cluster = Cluster(CHECKOUT / "inventory/hosts.yml", become_password="planted-1", variables={"key": "planted-2"})
    seen = []

    def look(_):
        seen.append(subprocess.check_output(["ps", "-Aww", "-o", "args"], text=True))
        seen.extend(path.read_text() for path in tmp_path.rglob("command"))

    assert cluster.up(on_progress=look).bad_input
    assert any("--ask-become-pass" in text for text in seen)
    assert not any("planted-" in text for text in seen)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["me@localhost"], "--user"),
        (["--", "-oProxyCommand=x"], "no host name"),
        (["localhost", "localhost"], "twice"),
        (["localhost", "--user", "a b"], "no user name"),
        (["localhost", "--model", "Qwen/Qwen3 8B"], "owner/name on Hugging Face"),
    ],
)
def test_init_refuses_bad_input_before_it_connects(tmp_path, program, arguments, said):
    program("ssh", f"touch {tmp_path}/connected")

    run = sparkrig("init", "-i", tmp_path / "inventory", *arguments)

    assert (run.exit_code, said in run.output) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["bin"]


def test_init_never_overwrites_an_inventory(tmp_path):
    (tmp_path / "sparks.yml").write_text("mine")

    assert sparkrig("init", "localhost", "-i", tmp_path).exit_code == 2
    assert (tmp_path / "sparks.yml").read_text() == "mine"


def test_extra_variables_are_read_as_ansible_reads_them():
    assert parse_variables(["a=1 b='x y=z'", '{"c": [true]}']) == {"a": "1", "b": "x y=z", "c": [True]}
    with pytest.raises(InputError):
        parse_variables(["no_value"])
