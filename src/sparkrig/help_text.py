"""Writes --help in the usual notation. Typer's own shows Python's types, such as <bool>, and {braces}."""

import inspect
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _name_of(parameter: Any) -> str:
    value = (parameter.metavar or parameter.name).upper()
    if _is_argument(parameter):
        return f"{value}..." if parameter.nargs == -1 else str(value)
    flags = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=lambda flag: flag.startswith("--")))
    return flags if parameter.is_flag else f"{flags} {value}"


def _meaning_of(parameter: Any) -> str:
    has_default = parameter.default and not parameter.required and not isinstance(parameter.default, bool)
    default = f" Default: {parameter.default}." if has_default else ""
    return f"{parameter.help or ''}{default}"


def _write_help(command: Any, context: Any, formatter: Any) -> None:
    arguments = [one for one in command.get_params(context) if _is_argument(one)]
    options = [one for one in command.get_params(context) if not _is_argument(one)]
    inner = getattr(command, "commands", {})
    command.format_usage(context, formatter)
    formatter.write_paragraph()
    formatter.write_text(inspect.cleandoc(command.help or ""))
    sections = {
        "Arguments": [(_name_of(one), _meaning_of(one)) for one in arguments],
        "Options": [(_name_of(one), _meaning_of(one)) for one in options],
        "Commands": [(name, (one.help or "").partition("\n\n")[0]) for name, one in inner.items()],
    }
    for title, rows in sections.items():
        if rows:
            with formatter.section(title):
                formatter.write_dl(rows)


class _Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = filter(_is_argument, self.params)
        return ["[OPTIONS]", *(_name_of(one) if one.required else f"[{_name_of(one)}]" for one in arguments)]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)


class _Group(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _write_help(self, ctx, formatter)


def use_in(app: typer.Typer) -> None:
    """Give this help to the app and to all its commands, at any depth."""
    app.info.cls = _Group
    for command in app.registered_commands:
        command.cls = _Command
    for group in app.registered_groups:
        if group.typer_instance:
            use_in(group.typer_instance)
