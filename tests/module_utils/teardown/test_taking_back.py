import getpass
import json
import pwd
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import additions, files, ledger, managed_files, records
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import docker_daemon
from ansible_collections.sparkrig.cluster.plugins.module_utils.teardown import settings, software, steps, storage

LOG_OPTIONS = {"max-size": "50m", "max-file": "3"}


@pytest.fixture
def perform(node_state, model_node, program, monkeypatch):
    program("systemctl", "true")
    monkeypatch.setattr(settings, "deleting", lambda *_: ())

    def run(part, weights=False):
        given = {"login_user": "me", "service_user": "sparkrig", "packages": True, "lock_timeout": 0, "check": False}
        order = steps.Order(node="a", places=model_node, weights=weights, log_options=LOG_OPTIONS, **given)
        for step in part(order):
            if isinstance(step, steps.Step):
                step.do()

    return run


@pytest.mark.parametrize(
    ("before", "since", "after"),
    [
        (None, {}, None),
        ('{ "log-opts": {"max-file": "3"} }', {}, '{ "log-opts": {"max-file": "3"} }'),
        (None, {"data-root": "/data"}, '{\n  "data-root": "/data"\n}\n'),
        ("{}", {"log-opts": {"max-size": "1g"}}, '{\n  "log-opts": {\n    "max-size": "1g"\n  }\n}\n'),
    ],
)
def test_daemon_json_loses_only_what_was_added(tmp_path, monkeypatch, perform, before, since, after):
    monkeypatch.setattr(docker_daemon, "CONFIG", path := tmp_path / "daemon.json")
    if before:
        path.write_text(before)
    config = docker_daemon.parse(before or "")
    ledger.claim(path, "edited")
    path.write_text(json.dumps(docker_daemon.merge(config, docker_daemon.additions(config, LOG_OPTIONS, True)) | since))

    perform(settings.restore_files)

    assert (path.read_text() if path.exists() else None, ledger.read()) == (after, {})


def test_a_runtime_that_the_owner_has_made_the_default_stays():
    now = {"default-runtime": "nvidia", "runtimes": {"nvidia": docker_daemon.NVIDIA_RUNTIME}}

    assert docker_daemon.unmerge(now, {}, LOG_OPTIONS, keep_runtime=False) == now


def test_a_file_whose_copy_is_gone_is_not_emptied(tmp_path, perform):
    (path := tmp_path / "settings").write_text("the owner's")
    managed_files.ensure(path, "ours", block=False, mode=0o644, owner=getpass.getuser(), check=False)
    shutil.rmtree(ledger.BACKUPS)

    with pytest.raises(OSError, match="is gone"):
        perform(settings.restore_files)

    assert path.read_text() == "ours"


def test_lines_that_the_owner_wrote_since_stay_and_so_does_a_file_that_is_back(tmp_path, perform):
    hosts, netplan = tmp_path / "hosts", tmp_path / "40-cx7.yaml"
    for path in (hosts, netplan):
        path.write_text("first\n")
    managed_files.ensure(hosts, "ours", block=True, mode=0o644, owner=getpass.getuser(), check=False)
    ledger.claim(netplan, "removed")
    hosts.write_text(hosts.read_text() + "later\n")
    netplan.write_text("anew\n")

    perform(settings.restore_files)

    assert (hosts.read_text(), netplan.read_text()) == ("first\nlater\n", "anew\n")
    assert [path.read_text() for path in ledger.BACKUPS.rglob("*") if path.is_file()] == ["first\n"]


def test_in_a_store_of_the_owners_choice_only_sparkrigs_files_go(model_node, perform):
    owners = [model_node.store / "other/thesis.txt", model_node.store / "engines/v8/a", model_node.ollama_store / "id"]
    for path in (*owners, built := model_node.store / "engines/0123456789abcdef/rank0.engine"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    perform(storage.remove_weights)
    assert built.exists()
    perform(storage.remove_weights, weights=True)

    assert [path.exists() for path in (*owners, built)] == [True, True, True, False]


def test_state_of_a_later_release_is_refused():
    assert records.too_new("a", {"rails": {"format": 1}}) == []
    assert records.too_new("a", {"rails": {"format": 2}})[0]["name"] == "state_too_new"
    assert records.too_new("a", {"rails": {"format": records.FORMAT - 1}}) == []


@pytest.mark.parametrize(
    ("comment", "packages", "named"),
    [
        ("me@laptop", ["nvtop"], []),
        ("sparkrig controller", [], ["the key from `sparkrig init`"]),
        (
            "me@laptop",
            ["haproxy", "iperf3", "prometheus", "prometheus-node-exporter"],
            ["the account haproxy", "the account prometheus"],
        ),
    ],
)
def test_the_key_and_the_accounts_that_stay_are_named(tmp_path, model_node, monkeypatch, comment, packages, named):
    accounts = [SimpleNamespace(pw_name=name, pw_dir=str(tmp_path / name)) for name in ("me", "haproxy", "prometheus")]
    monkeypatch.setattr(pwd, "getpwall", lambda: accounts)
    files.write_atomically(tmp_path / "me/.ssh/authorized_keys", f"ssh-ed25519 AAAA {comment}\n")
    files.write_atomically(Path(records.path_of(additions.RECORD)), additions.text_with({}, packages=packages))

    kept = software.name_remaining_access(SimpleNamespace(login_user="me"))

    assert [one.text.partition(",")[0] for one in kept] == named
