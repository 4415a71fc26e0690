"""The manual's links, commands and examples. The lab `default` runs those that it can; here all must be understood."""

import ast
import re
import shlex

import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import role_options
from builders import plan_for, sparks
from lab.machine import CHECKOUT
from tools import interfaces

PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md")])
COMMANDS = dict(interfaces.commands())
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands_in(page, program):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    shown = (*lines, *re.findall(r"(?<!`)`([^`\n]+)`", page.read_text()))
    parts = (part.strip() for line in shown for part in re.split(r"&&|\||#", line))
    return [shlex.split(part) for part in parts if part.startswith(f"{program} ")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unknown_words(words):
    length = max(size for size in (1, 2, 3) if " ".join(words[:size]) in COMMANDS and size <= len(words))
    command, rest = COMMANDS[" ".join(words[:length])], words[length:]
    known = {"--help", *(name for option in command.params for name in option.opts)}
    flags = [word.partition("=")[0] for word in rest if word.startswith("-") and word != "-"]
    is_stray = rest and hasattr(command, "commands") and rest[0].isalpha()
    return [flag for flag in flags if flag not in known] + rest[:1] * bool(is_stray)


def test_a_wrong_command_or_flag_is_noticed():
    lines = ("sparkrig upp", "sparkrig up --tag x", "sparkrig key drop x", "sparkrig key add x -K")

    assert [unknown_words(line.split()) for line in lines] == [["upp"], ["--tag"], ["drop"], []]


@each_page
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_commands_exist_with_their_flags(page):
    targets = re.search(r"^\.PHONY: (.*)", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)[1].split()

    assert [words for words in commands_in(page, "sparkrig") if unknown_words(words)] == []
    assert [words for words in commands_in(page, "make") if not set(words[1:]) <= set(targets)] == []
    playbooks = (words[1] for words in commands_in(page, "ansible-playbook") if words[1].endswith(".yml"))
    assert [path for path in playbooks if not (CHECKOUT / path).exists()] == []


@each_page
def test_examples_are_valid(page):
    for block in blocks(page, "python"):
        ast.parse(block)
    for example in map(yaml.safe_load, blocks(page, "yaml")):
        if isinstance(example, dict) and example.keys() & role_options.read().keys():
            assert example.keys() <= role_options.read().keys()
            plan = plan_for(sparks(["spark-a", "spark-b"]), example.get("sparkrig_deployments", {}))
            assert [one for one in plan["findings"]["serving"] if one["name"] == "bad_deployment"] == []


def test_the_readme_leads_to_every_page():
    readme = (CHECKOUT / "README.md").read_text()

    assert [page.name for page in CHECKOUT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []
