from pathlib import Path

import pytest

from sparkrig import InputError, added_nodes
from sparkrig.logins import Logins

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
def test_what_cannot_be_added_is_refused_before_any_login(tmp_path, files, given, told):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    logins = Logins("me", 2222, None, None, [], print)
    logins.establish = None

    with pytest.raises(InputError, match=told):
        added_nodes.add(["192.0.2.2"], logins, added_nodes.find_listing(tmp_path / given))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_the_login_is_that_of_the_other_nodes_unless_given():
    listing, given = added_nodes.Listing(Path(), BLOCK), Logins("local", None, None, None, [], print)

    inherited = added_nodes.inherited_logins(listing, given, None)

    assert (inherited.user, inherited.port) == ("me", 2222)
    assert added_nodes.inherited_logins(listing, given, "you").user == "you"
