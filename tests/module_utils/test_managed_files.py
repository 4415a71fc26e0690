import getpass

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import ledger, managed_files

pytestmark = pytest.mark.usefixtures("node_state")
ME = getpass.getuser()


def ensure(path, content, block=False, check=False):
    return managed_files.ensure(path, content, block=block, mode=0o640, owner=ME, check=check).changed


def test_the_owners_file_is_backed_up_once_and_can_be_restored(tmp_path):
    path = tmp_path / "file"
    path.write_text("owner's")
    path.chmod(0o600)

    assert [ensure(path, text) for text in ("one", "one", "two")] == [True, False, True]
    managed_files.withdraw(path, check=False)

    assert (path.read_text(), path.stat().st_mode & 0o777) == ("owner's", 0o600)


@pytest.mark.parametrize("owners", [b"", b"no newline", b"crlf\r\nlatin \xe9\n"])
def test_a_block_keeps_the_owners_bytes_and_mode(tmp_path, owners):
    path = tmp_path / "hosts"
    path.write_bytes(owners)
    path.chmod(0o604)

    assert [ensure(path, text, block=True) for text in ("one", "one\n", "two")] == [True, False, True]

    assert path.read_bytes().startswith(owners)
    assert (b"one" in path.read_bytes(), path.stat().st_mode & 0o777) == (False, 0o604)


def test_a_block_with_half_its_markers_is_refused_so_that_no_line_is_lost(tmp_path):
    path = tmp_path / "authorized_keys"
    path.write_text(managed_files.BEGIN + "ours\nthe owner's key\n")

    with pytest.raises(managed_files.DamagedBlockError):
        ensure(path, "new", block=True)
    assert "the owner's key" in path.read_text()


def test_markers_survive_an_editor_that_changes_line_ends(tmp_path):
    path = tmp_path / "hosts"
    ensure(path, "old", block=True)
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    ensure(path, "new", block=True)

    assert "old" not in path.read_text()


def test_check_mode_touches_nothing(tmp_path):
    assert ensure(tmp_path / "new/file", "text", check=True)
    assert list(tmp_path.iterdir()) == []


def test_the_signature_shows_drift_in_text_and_mode(tmp_path):
    path = tmp_path / "file"
    ensure(path, "text")
    wanted = managed_files.signature("text", block=False, mode=0o640, owner=ME)

    assert managed_files.signatures() == {str(path): wanted}
    for drift in (lambda: path.chmod(0o666), lambda: path.write_text("other"), path.unlink):
        drift()
        assert managed_files.signatures()[str(path)] != wanted
        ensure(path, "text")


def test_a_link_is_not_followed_into_another_accounts_file(tmp_path):
    (tmp_path / "target").write_text("private")
    (tmp_path / "authorized_keys").symlink_to(tmp_path / "target")

    with pytest.raises(PermissionError, match="does not belong to nobody"):
        managed_files.ensure(tmp_path / "authorized_keys", "key", block=True, mode=0o600, owner="nobody", check=False)


def test_a_file_that_is_not_ours_is_never_withdrawn(tmp_path):
    (tmp_path / "file").write_text("owner's")

    assert not managed_files.withdraw(tmp_path / "file", check=False).changed
    assert ledger.read() == {}
    assert (tmp_path / "file").exists()
