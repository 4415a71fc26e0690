"""Reads the variables of any role, whether or not the play lists it, and names those that cannot be used."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError, AnsibleUndefinedVariable
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

from ..module_utils.findings import Finding, finding
from . import role_options, settings, values
from .plain import plain
from .values import BadValueError

Template = Callable[[Any], Any]

_EXPECTED_BY_TYPE = {
    "bool": "true or false",
    "int": "a whole number, with no unit",
    "float": "a number, with no unit",
    "str": "text",
    "path": "a path",
    "list": "a list of names",
    "dict": "a mapping",
}
# A value of any other type may be a secret, so no message quotes it.
_QUOTED_TYPES = ("bool", "int", "float")
_VAULT_CURE = "Give the Vault password that it was encrypted with, by -J or --vault-password-file."
_TEMPLATE_CURE = "Define what it refers to. If {{ or {% is meant as text, write !unsafe before the value."


def _evaluate(raw: Any, option: Mapping[str, Any], template: Template) -> Any:
    """Decrypt and template the whole value now. Ansible would do so only where each part is first used."""
    try:
        return plain(template(raw))
    except AnsibleError as error:
        if "undecryptable" in str(error):
            raise BadValueError("a Vault value that cannot be decrypted", "one that can", _VAULT_CURE) from None
        is_quotable = isinstance(error, AnsibleUndefinedVariable) and option["type"] != "raw"
        measured = error.message if is_quotable else "a template that fails"
        raise BadValueError(measured, "a value", _TEMPLATE_CURE) from None


def _is_misread(value: Any, converted: Any, kind: str) -> bool:
    """Say whether Ansible accepts the value for this type only by making something else of it."""
    if kind in ("str", "path"):
        return isinstance(value, list | dict)
    if kind in ("int", "float"):
        return isinstance(value, bool) or not math.isfinite(converted)
    return False


def _value_of(name: str, option: Mapping[str, Any], raw: Any, template: Template) -> Any:
    """Return the value in the option's type, or raise BadValueError."""
    value, kind = _evaluate(raw, option, template), option["type"]
    if kind == "raw":
        return option.get("default") if value is None else value
    checked = ArgumentSpecValidator({name: option}).validate({name: value})
    converted = checked.validated_parameters[name]
    if checked.error_messages or _is_misread(value, converted, kind):
        # What differs from the text in the inventory may have come from the Vault.
        is_as_typed = isinstance(raw, str | int | float) and raw == value
        if value is None:
            measured = "no value"
        elif kind in _QUOTED_TYPES and is_as_typed:
            measured = repr(value)
        else:
            measured = f"a value of type {type(value).__name__}"
        raise BadValueError(measured, _EXPECTED_BY_TYPE[kind])
    return option.get("default") if value is None else converted


def problems(options: Mapping[str, Any], variables: Mapping[str, Any], template: Template) -> list[Finding]:
    """Return a fault for each of these options whose value cannot be read or has the wrong type."""
    found = []
    for name in options.keys() & variables.keys():
        try:
            _value_of(name, options[name], variables[name], template)
        except BadValueError as error:
            found.append(settings.bad_setting(name, error))
    return sorted(found, key=lambda one: one["measured"])


def _templates_in(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _templates_in(item)
    elif isinstance(value, str) and ("{{" in value or "{%" in value):
        yield value


def misspelt(options: Mapping[str, Any], variables: Mapping[str, Any]) -> list[Finding]:
    """Return a fault for each variable that is nearly one of these options, and that nothing reads."""
    known = role_options.read()
    templates = " ".join(text for name in known.keys() & variables.keys() for text in _templates_in(variables[name]))
    referred_to = set(re.findall(r"\w+", templates))
    suffixes = tuple(f"_{name}" for name in known)
    found = []
    for name in sorted(variables.keys() - known.keys()):
        # The plan judges the names that begin with sparkrig_.
        if name.startswith(("_", "ansible_", settings.PREFIX)):
            continue
        # One of ours may be set from such a variable, as gateway_keys from my_gateway_keys.
        if name.endswith(suffixes) or name in referred_to:
            continue
        if hint := values.suggestion(name, options, cutoff=0.9):
            cure = f"{hint} If it is for another role, add variable_misspelt to sparkrig_waived_findings."
            found.append(finding("variable_misspelt", "", name, "a variable of a role", cure=cure))
    return found


def _default_of(option: Mapping[str, Any]) -> Any:
    default = option.get("default")
    return float(default) if option["type"] == "float" and default is not None else default


def read(roles: Sequence[str], variables: Mapping[str, Any], template: Template) -> dict[str, Any]:
    """Return the roles' settings, except secret ones.

    Report `problems` first. A value that cannot be used reads as its default here, so that the doctor can go on.
    """
    options = {name: option for name, option in role_options.read(roles).items() if not option.get("no_log")}
    # A default gets its option's type too, or a spec's text would depend on which roles the play lists.
    chosen = {name: _default_of(option) for name, option in options.items()}
    for name in options.keys() & variables.keys():
        with suppress(BadValueError):
            chosen[name] = _value_of(name, options[name], variables[name], template)
    return chosen
