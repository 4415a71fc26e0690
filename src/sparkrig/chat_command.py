"""sparkrig chat."""

import contextlib
import dataclasses
import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from . import display, gateway_access
from .commands import DEFAULT_INVENTORY, AsJson, Inventory, clear_errors
from .errors import InputError, RequestError

if TYPE_CHECKING:
    from .client import Client, Reply

Urls = Annotated[list[str] | None, typer.Option("--url", help="An endpoint, not the gateway. Its key is SPARKRIG_KEY.")]

# What the gateway, and Ollama itself, give as the owner of a model that Ollama serves.
OLLAMA_OWNERS = ("ollama", "library")


def access(inventory: Path, urls: list[str] | None) -> tuple[list[str], str | None]:
    """A key of the inventory's goes only to its gateway."""
    if urls or (inventory == DEFAULT_INVENTORY and os.environ.get(gateway_access.URL_VARIABLE)):
        return urls or [], None
    url, key = gateway_access.of_inventory(inventory)
    return [url], key


def _piped() -> str:
    try:
        return "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InputError(
            "What is piped in is no text in UTF-8. Convert it first, as with iconv or pdftotext."
        ) from None


def _only_model(client: "Client") -> str:
    if len(models := client.models()) != 1:
        raise InputError(f"Name a deployment: {', '.join(models)}." if models else "Nothing is served there.")
    return models[0]


def _warn_of_truncation(client: "Client", model: str) -> None:
    """Say so if Ollama serves the model. Its /v1 routes have no field that makes it refuse a long request."""
    import openai

    # Not every endpoint describes its models.
    with contextlib.suppress(openai.APIError, ValueError):
        if getattr(client.official.models.retrieve(model), "owned_by", "") in OLLAMA_OWNERS:
            note = f"Ollama serves {model}: it drops the start of a chat that outgrows its context, with no error."
            display.console(stderr=True).print(note, style="dim")


def _answer(client: "Client", model: str, messages: list[dict[str, str]], options: dict[str, Any]) -> "Reply":
    for text in (stream := client.stream(model, messages, **options)):
        # A model's text must not steer the terminal.
        print("".join(one for one in text if one.isprintable() or one in "\n\t\u200d"), end="", flush=True)
    print()
    reply = stream.reply
    told = [f"first token after {reply.first_token_seconds:.2f} s"] if reply.first_token_seconds else []
    told += [f"{reply.tokens_per_second:.1f} tokens/s"] if reply.tokens_per_second else []
    told += ["cut off at the token limit"] * (reply.finish_reason == "length")
    display.console(stderr=True).print(", ".join(told), style="dim")
    return reply


def _converse(client: "Client", model: str, messages: list[dict[str, str]], options: dict[str, Any]) -> None:
    with contextlib.suppress(ImportError):
        import readline  # noqa: F401
    notes = display.console(stderr=True)
    notes.print(f"Talking to {model}. Ctrl-C stops an answer, and Ctrl-D ends.", style="dim")
    _warn_of_truncation(client, model)
    tokens_before = 0
    with contextlib.suppress(EOFError):
        while True:
            try:
                if prompt := input("> ").strip():
                    asked = [*messages, {"role": "user", "content": prompt}]
                    reply = _answer(client, model, asked, options)
                    messages = [*asked, {"role": "assistant", "content": reply.text}]
                    # Each turn sends more than the last, so a count that has not grown shows a loss.
                    if reply.prompt_tokens and reply.prompt_tokens <= tokens_before:
                        notes.print("The model no longer sees the start of this chat.", style="yellow")
                    tokens_before = reply.prompt_tokens or 0
            except KeyboardInterrupt:
                print()
            except RequestError as error:
                notes.print(str(error), style="red")


def chat(
    deployment: Annotated[str, typer.Argument(help="It can be left out if there is only one.")] = "",
    prompt: Annotated[str, typer.Argument(help="What is piped in follows it. With neither, a conversation.")] = "",
    system: Annotated[str, typer.Option(help="A system prompt.")] = "",
    max_tokens: Annotated[int | None, typer.Option(min=1, help="The longest answer.")] = None,
    urls: Urls = None,
    inventory: Inventory = DEFAULT_INVENTORY,
    as_json: AsJson = False,
) -> None:
    """Talk to a deployment."""
    from .client import Client

    with clear_errors(as_json), Client(*access(inventory, urls)) as client:
        if not prompt and " " in deployment and deployment not in client.models():
            deployment, prompt = "", deployment
        model, options = deployment or _only_model(client), {"max_tokens": max_tokens} if max_tokens else {}
        messages = [{"role": "system", "content": system}] * bool(system)
        if not (prompt or as_json) and sys.stdin.isatty():
            return _converse(client, model, messages, options)
        if not (prompt := "\n\n".join(filter(None, (prompt, _piped())))):
            raise InputError("The prompt is empty. Give it after the deployment's name, or pipe it in.")
        messages.append({"role": "user", "content": prompt})
        if not as_json:
            _answer(client, model, messages, options)
            return _warn_of_truncation(client, model)
        reply = client.chat(model, messages, **options)
        _warn_of_truncation(client, model)
        figures = {"first_token_seconds": reply.first_token_seconds, "tokens_per_second": reply.tokens_per_second}
        return print(
            json.dumps({k: v for k, v in dataclasses.asdict(reply).items() if k != "arrivals"} | figures, indent=2)
        )
