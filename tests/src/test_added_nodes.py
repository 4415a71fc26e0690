from pathlib import Path

import pytest

from sparkrig import InputError, added_nodes
from sparkrig.logins import Logins

LOCAL = Logins("local", None, None, None, [], print)
BLOCK = """\
# mine
sparks:
  hosts:  # the lab's

    a:
      ansible_host: 192.0.2.1
# b is loud
    b: {ansible_host: 192.0.2.2}

  # shared
  vars:
    ansible_user: me
    ansible_port: 2222
    ansible_become_password: !vault |
      $ANSIBLE_VAULT;1.1;AES256
      6162
"""
NESTED = """\
all:
    children:
        nas:
            hosts:
                n:
        sparks:
            hosts:
                a:"""


@pytest.mark.parametrize("text", [BLOCK, BLOCK.replace("\n", "\r\n"), NESTED])
def test_a_node_is_added_and_every_line_stays(text):
    listing = added_nodes.Listing(Path("hosts.yml"), text)

    new = listing.with_hosts({"no": {"ansible_host": "192.0.2.3"}})

    assert added_nodes.Listing(Path(), new).hosts == {**listing.hosts, "no": {"ansible_host": "192.0.2.3"}}
    added = ("'no':", "192.0.2.3")
    assert [line for line in new.splitlines() if not line.endswith(added)] == text.splitlines()
    assert new.count("\r") in (0, new.count("\n"))


@pytest.mark.parametrize(
    ("files", "given", "told"),
    [
        ({}, "missing", "no inventory at"),
        ({"a.yml": "sparks:\n  hosts: {}\n"}, "", "Leave out --add"),
        ({"a.yml": BLOCK, "b.yaml": NESTED}, "", "Name one of them"),
        ({"hosts.ini": "[sparks]\na\n"}, "hosts.ini", "by hand"),
        ({"a.yml": "sparks: {hosts: {a: }}\n"}, "", "one to a line"),
        ({"a.yml": BLOCK}, "", "already, as b"),
    ],
)
def test_what_cannot_be_added_is_refused_before_any_login(tmp_path, monkeypatch, files, given, told):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.delattr(Logins, "establish")

    with pytest.raises(InputError, match=told):
        added_nodes.add(["192.0.2.2"], LOCAL, None, tmp_path / given)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize(
    ("group_vars", "user"), [("ansible_user: me\n", "me"), ("$ANSIBLE_VAULT;1.1;AES256\n6162\n", "local")]
)
def test_a_new_node_logs_in_like_the_others_and_takes_no_name_that_ansible_knows(
    tmp_path, monkeypatch, group_vars, user
):
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/all.yml").write_text(group_vars)
    hosts = tmp_path / "hosts.yml"
    hosts.write_text("all:\n  vars: {ansible_port: 2222}\nsparks:\n  hosts:\n    spark-[a:c]:\n")
    used = []
    monkeypatch.setattr(Logins, "establish", lambda logins, _: used.append((logins.user, logins.port)))
    monkeypatch.setattr(added_nodes.first_inventory, "needs_sudo_password", lambda *_: False)

    written = added_nodes.add(["spark-c.local"], LOCAL, None, tmp_path)

    assert (written.nodes, used) == (["spark-4"], [(user, 2222)])
    assert "ansible_host" not in added_nodes.resolve(tmp_path).hosts["spark-c"]
