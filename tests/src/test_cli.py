"""The command and the playbooks, as far as they go without a node."""

import json
import socket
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


def check_inventory(tmp_path, name, content):
    """Through the plays that come before any node is asked."""
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Cluster(tmp_path / name)._run("require_nodes", [], None)


@pytest.mark.parametrize(
    ("name", "text"), [("hosts", "[sparks]\r\nspark-a\r\n"), ("hosts.yml", "sparks:\r\n  hosts:\r\n    spark-a:\r\n")]
)
def test_an_inventory_from_windows_is_read(tmp_path, name, text):
    assert check_inventory(tmp_path, name, "\ufeff" + text).ok
    with pytest.raises(InputError, match="Save it as UTF-8"):
        check_inventory(tmp_path, name, text.encode("utf-16"))


def aliased(levels):
    lines = (f"    l{n}: &l{n} [{', '.join([f'*l{n - 1}' if n else 'x'] * 8)}]\n" for n in range(levels + 1))
    return f"  hosts:\n    a:\n  vars:\n{''.join(lines)}    sparkrig_deployments: {{chat: {{args: *l{levels}}}}}\n"


@pytest.mark.parametrize("text", [aliased(30), "  vars: &all {a: *all}\n"])
def test_aliases_that_ansible_would_never_get_through_are_refused(tmp_path, text):
    (tmp_path / "hosts.yml").write_text(f"sparks:\n{text}")

    with pytest.raises(InputError, match="too large"):
        Cluster(tmp_path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("  hosts:\n    spark[1:200]:\n", "200 nodes"),
        ("  hosts:\n    a;b:\n", "the node 'a;b'"),
        (aliased(4), "too large"),
        ("  hosts:\n    a:\n  vars:\n    spark_rig_deployments: {}\n", "Did you mean sparkrig_deployments?"),
    ],
)
def test_what_is_too_large_unsafe_or_misspelt_is_refused_before_any_node_is_asked(tmp_path, text, said):
    result = check_inventory(tmp_path, "hosts.yml", f"sparks:\n{text}")

    assert (result.bad_input, [said in json.dumps(one) for one in result.findings]) == (True, [True]), result


PLACED = "sparks:\n  hosts:\n    a:\n  vars:\n    sparkrig_deployments: {}\n"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (PLACED + "sparkrig_deployments:\n  chat:\n    engine: vllm\n", "sparkrig_deployments: ignored at {}:6"),
        (PLACED + "open_webui_enabled: true\n", "open_webui_enabled: ignored at {}:6"),
        (PLACED + "  models_hf_token: !unsafe hunter2\n", "models_hf_token: ignored at {}:6"),
        ("sparks:\n  hosts:\n    a:\n    gateway_keys: {me: x}\n", "gateway_keys: ignored at {}:4"),
        ("all:\n  children:\n    sparks: {hosts: {a: }, gateway_port: 80}\n", "gateway_port: ignored at {}:3"),
    ],
)
def test_a_variable_outside_vars_is_refused_with_its_line(tmp_path, text, place):
    result = check_inventory(tmp_path, "hosts.yml", text)

    measured = [one["measured"] for one in result.findings]
    assert (result.ok, result.bad_input, measured) == (False, True, [place.format(tmp_path / "hosts.yml")])


def test_a_group_may_have_a_variables_name(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", PLACED + "gateway_node:\n  hosts:\n    a:\nmodels_extra:\n")

    assert (result.ok, result.findings) == (True, [])


def test_a_file_of_variables_beside_the_hosts_counts_only_if_it_is_given_as_one(tmp_path):
    (tmp_path / "hosts.yml").write_text(PLACED)
    (own := tmp_path / "own.yml").write_text("gateway_keys: {}\nmodels_hf_token: {}\ngateway_port: 80\n")

    outcomes = [Cluster(tmp_path, variable_files=given)._run("require_nodes", [], None) for given in ([], [own])]

    assert [[one["measured"].split(":")[0] for one in result.findings] for result in outcomes] == [["gateway_port"], []]


def test_a_node_that_refuses_the_connection_gets_the_cure(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        own = f"{{ansible_host: 127.0.0.1, ansible_port: {closed.getsockname()[1]}}}"
        (tmp_path / "hosts.yml").write_text(f"sparks:\n  hosts:\n    a: {own}\n")

        (error,) = Cluster(tmp_path).plan().errors

    assert "Check that the node is on" in error


def test_deployments_under_another_name_are_warned_of(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", "sparks:\n  hosts:\n    a: {deployments: {c: {engine: vllm}}}\n")

    assert (result.ok, [one["cure"] for one in result.findings]) == (True, ["Did you mean sparkrig_deployments?"])


def test_a_key_that_is_there_twice_is_not_dropped_in_silence(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", "sparks:\n  hosts:\n    a:\n    a:\n")

    assert [(one["name"], "hosts.yml:4" in one["measured"]) for one in result.findings] == [("key_repeated", True)]
