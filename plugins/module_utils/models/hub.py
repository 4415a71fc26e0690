"""Asks Hugging Face what a model consists of, and whether it may be downloaded."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.client import HTTPResponse
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote

from ..findings import FindingError, finding
from . import listing, sources, web
from .listing import File, Listing

ENDPOINT = "https://huggingface.co"


def _file(entry: dict[str, Any]) -> File:
    file = File(path=entry["path"], size=int(entry["size"]), digest=(entry.get("lfs") or entry)["oid"])
    if file["path"].startswith("/") or "\0" in file["path"]:
        raise ValueError(f"a file named {file['path']!r}")
    return file


@dataclass(frozen=True)
class Hub:
    endpoint: str = ENDPOINT
    token: str = field(default="", repr=False)

    def url_of(self, source: str, revision: str, path: str) -> str:
        return f"{self.endpoint.rstrip('/')}/{source.partition(':')[0]}/resolve/{revision}/{quote(path)}"

    def headers(self) -> dict[str, str]:
        if not re.fullmatch(r"[!-~]*", self.token):
            raise FindingError(finding("token_rejected", "", "it holds spaces or other stray characters", "hf_..."))
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def _token_is_rejected(self) -> bool:
        try:
            with web.get(f"{self.endpoint.rstrip('/')}/api/whoami-v2", self.headers()):
                return False
        except HTTPError as error:
            return error.code == 401

    def _refusal(self, source: str, error: HTTPError) -> FindingError:
        code, repository = error.headers.get("X-Error-Code"), source.partition(":")[0]
        said = error.headers.get("X-Error-Message") or " ".join(error.read(200).decode(errors="replace").split())
        measured = f"{source}: HTTP {error.code}, {said or error.reason}"
        if error.code == 401 and self.token and self._token_is_rejected():
            return FindingError(finding("token_rejected", "", f"{source}: HTTP 401", "a valid token"))
        if code == "GatedRepo":
            then = "with the account that the token belongs to" if self.token else "and set HF_TOKEN or models_hf_token"
            cure = f"Accept its licence at {ENDPOINT}/{repository} {then}."
            return FindingError(finding("model_gated", "", measured, "access to its files", cure=cure))
        if error.code in (401, 404):
            # Without a token the Hub does not tell a missing model from a private one.
            absent = "no such revision" if code == "RevisionNotFound" else "no such model, or it is private"
            return FindingError(finding("model_not_found", "", f"{source}: {absent}", "a model on Hugging Face"))
        cure = "The Hub is limiting requests. Wait, or set HF_TOKEN for a higher limit." if error.code == 429 else ""
        return FindingError(finding("hub_unreachable", "", measured, "the model's files", cure=cure))

    @contextmanager
    def _get(self, source: str, url: str, **headers: str) -> Iterator[HTTPResponse]:
        try:
            with web.get(url, self.headers() | headers) as response:
                yield response
        except HTTPError as error:
            raise self._refusal(source, error) from None

    def _files(self, source: str, tree: str) -> list[File]:
        files, page = [], f"{tree}?recursive=true&expand=false"
        while page:
            with self._get(source, page) as response:
                files += [_file(entry) for entry in json.load(response) if entry["type"] == "file"]
                following = re.search(r'<[^>?]*(\?[^>]*)>; *rel="next"', response.headers.get("Link", ""))
            # Only the query is taken, since a mirror may name the Hub itself.
            page = tree + following[1] if following else ""
        return files

    def _tree(self, source: str, api: str, revision: str) -> tuple[str, list[File]]:
        with self._get(source, f"{api}/revision/{quote(revision, safe='')}") as response:
            commit = json.load(response)["sha"]
        if not sources.COMMIT.fullmatch(commit):
            raise ValueError(f"the commit {commit!r}")
        try:
            return commit, self._files(source, f"{api}/tree/{commit}")
        except FindingError as error:
            if error.finding["name"] != "model_not_found":
                raise
        # A mirror may list only branches. The files still come from the commit, and must match these hashes.
        return commit, self._files(source, f"{api}/tree/{quote(revision, safe='')}")

    def listing(self, source: str, revision: str = "") -> Listing:
        repository = source.partition(":")[0]
        try:
            commit, files = self._tree(
                source, f"{self.endpoint.rstrip('/')}/api/models/{repository}", revision or "main"
            )
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise web.unreachable(self.endpoint, f"its answer is not the Hub's ({error})") from None

        def open_file(path: str) -> Any:
            return self._get(source, self.url_of(source, commit, path))

        return listing.build(source, commit, files, open_file, {})

    def check_access(self, model: Listing) -> None:
        """Weights come from another host than the rest, which a proxy may not let through."""
        largest = max(model["files"], key=lambda file: file["size"])
        url = self.url_of(model["source"], model["revision"], largest["path"])
        with self._get(model["source"], url, Range="bytes=0-0") as response:
            response.read(1)
