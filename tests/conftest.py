import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import ledger


@pytest.fixture
def node_state(tmp_path, monkeypatch):
    monkeypatch.setattr(ledger, "LEDGER", tmp_path / "state/ledger.json")
    monkeypatch.setattr(ledger, "BACKUPS", tmp_path / "state/backups")


@pytest.fixture
def program(tmp_path, monkeypatch):
    """Puts a shell script first on the PATH."""
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder), prepend=":")

    def install(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return install
