"""The commands in the manual's shell blocks, as they are written there, in the order of each page."""

import re

import pexpect
import pytest

from lab.access import PASSWORD
from lab.machine import CHECKOUT

# They name hosts, a large model on the Hub, RDMA devices or another lab.
NOT_RUN = (
    "sparkrig init",
    "sparkrig fit",
    "sparkrig models pull",
    "sparkrig models remove",
    "ansible sparks -m sparkrig.cluster.roce_gid",
    "sparkrig up -i .lab/spark",
)
FILES = {
    "vllm.log": "ValueError: No available memory for the cache blocks.\n",
    "minimax.yaml": "name: one\nmodel: lab/model\ncontainer: lab/image:1\ncommand: vllm serve lab/model --port 8000\n",
}
# It exits with 1 when it has explained a fault.
CODES = {"sparkrig explain vllm.log": 1}


def commands():
    pages = (page.read_text() for page in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))))
    blocks = (block for page in pages for block in re.findall(r"^```sh\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    lines = (line.partition("#")[0].strip() for block in blocks for line in block.splitlines())
    ours = (line for line in lines if line.startswith(("sparkrig ", "ansible")))
    return [line for line in dict.fromkeys(ours) if not line.startswith(NOT_RUN)]


@pytest.fixture(scope="module")
def checkout(lab, tmp_path_factory):
    """With the lab's nodes as its inventory."""
    folder = tmp_path_factory.mktemp("checkout")
    (folder / "inventory").symlink_to(lab.inventory)
    for name in ("ansible.cfg", "collections", "playbooks", "site.yml"):
        (folder / name).symlink_to(CHECKOUT / name)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder


@pytest.mark.parametrize("command", commands())
def test_a_command_of_the_manual_works(checkout, command, monkeypatch):
    monkeypatch.setenv("PAGER", "cat")
    session = pexpect.spawn("bash", ["-c", command], cwd=str(checkout), encoding="utf-8", timeout=300)
    if "-K" in command.split():
        session.expect("password.*:")
        session.sendline(PASSWORD)
    if command == "sparkrig chat":
        session.sendline("What is the capital of France?")
        session.expect("Paris")
        session.expect("> ")
        session.sendeof()

    said = session.read()

    assert session.wait() == CODES.get(command, 0), said[-3000:]
    assert PASSWORD not in said
