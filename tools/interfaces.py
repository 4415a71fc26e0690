"""The reference for the command, the public modules and the Python API."""

import importlib
import inspect
import re
from collections.abc import Iterator
from typing import Any

import typer.main
import yaml

import sparkrig
from sparkrig.cli import app

from .markdown import GENERATED, table

PLUGINS = "ansible_collections.sparkrig.cluster.plugins"
PUBLIC_MODULES = ("roce_gid", "ib_write_bw", "iperf3")
# Said once, and not under each command.
COMMON = ("inventory", "ask_become", "ask_vault", "vault_file", "variables", "as_json")


def _line(text: str | list[str] | None) -> str:
    whole = " ".join(text) if isinstance(text, list) else text or ""
    marked = re.sub(r"\b[COV]\(([^)]*)\)", r"`\1`", whole.partition("\n\n")[0])
    return " ".join(marked.split()).replace("|", "\\|")


def commands(command: Any = None, name: str = "sparkrig") -> Iterator[tuple[str, Any]]:
    command = command or typer.main.get_command(app)
    yield name, command
    for word, inner in sorted(getattr(command, "commands", {}).items()):
        yield from commands(inner, f"{name} {word}")


def _option(option: Any) -> tuple[str, str]:
    is_argument = option.param_type_name == "argument"
    names = [option.name.upper() + "..." * (option.nargs == -1)] if is_argument else option.opts
    default = f" Default: `{option.default}`." if option.default else ""
    return ", ".join(f"`{name}`" for name in names), _line(option.help) + default


def _commands() -> str:
    every = dict(commands())
    shared = (_option(option) for option in every["sparkrig up"].params if option.name in COMMON)
    text = f"## Commands\n\nSeveral take these:\n\n{table(('Option', 'Meaning'), shared)}"
    for name, command in every.items():
        common = ", ".join(f"`{option.opts[0]}`" for option in command.params if option.name in COMMON)
        rows = [_option(option) for option in command.params if option.name not in COMMON]
        text += f"\n### {name}\n\n{_line(command.help)}{f' It takes {common}.' * bool(common)}\n"
        text += f"\n{table(('Option', 'Meaning'), rows)}" * bool(rows)
    return text


def _module(name: str) -> str:
    documented = yaml.safe_load(importlib.import_module(f"{PLUGINS}.modules.{name}").DOCUMENTATION)
    options = documented.get("options", {})
    for fragment in documented.get("extends_documentation_fragment", []):
        shared = importlib.import_module(f"{PLUGINS}.doc_fragments.{fragment.rpartition('.')[2]}").ModuleDocFragment
        options |= yaml.safe_load(shared.DOCUMENTATION)["options"]
    rows = (
        (f"`{key}`", one["type"], f"`{one['default']}`" if "default" in one else "", _line(one["description"]))
        for key, one in options.items()
    )
    return (
        f"\n### {name}\n\n{documented['short_description']}.\n\n{table(('Option', 'Type', 'Default', 'Meaning'), rows)}"
    )


def _call(name: str, function: Any) -> tuple[str, str]:
    """Without types, which Python versions print differently."""
    signature = inspect.signature(function)
    bare = [one.replace(annotation=one.empty) for one in signature.parameters.values() if one.name != "self"]
    shown = signature.replace(parameters=bare, return_annotation=signature.empty)
    return f"`{name}{shown}`", _line(function.__doc__)


def _python(name: str) -> str:
    public = getattr(sparkrig, name)
    methods = [(name, public)] if inspect.isfunction(public) else inspect.getmembers(public, inspect.isfunction)
    is_made_by_users = name in ("Cluster", "Client", "AsyncClient")
    rows = [_call(name, public.__init__)] if is_made_by_users else []
    rows += [_call(word, method) for word, method in methods if not word.startswith("_")]
    fields = ", ".join(f"`{field}`" for field in getattr(public, "__dataclass_fields__", ()))
    said = "" if inspect.isfunction(public) or (public.__doc__ or "").startswith(f"{name}(") else _line(public.__doc__)
    parts = (f"### {name}", said, f"Fields: {fields}." * bool(fields), table(("Call", "Does"), rows) * bool(rows))
    return "".join(f"\n{part.rstrip()}\n" for part in parts if part)


def page() -> str:
    return (
        f"{GENERATED}# Commands, modules and Python\n\n{_commands()}\n"
        "## Modules\n\n`ansible-doc sparkrig.cluster.NAME` adds examples and what each returns.\n"
        f"{''.join(map(_module, PUBLIC_MODULES))}\n"
        f"## Python\n\nAll are in the package `sparkrig`.\n{''.join(map(_python, sparkrig.__all__))}"
    )
