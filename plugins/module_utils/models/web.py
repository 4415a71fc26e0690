"""Small reads from a model hub. They need nothing installed, so they can come before any change."""

import http.client
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ..findings import FindingError, finding

TIMEOUT_SECONDS = 20


class _Redirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, request: urllib.request.Request, *details: Any) -> urllib.request.Request | None:
        """A token goes no further than the site that it is for."""
        following = super().redirect_request(request, *details)
        if following and urlsplit(following.full_url)[:2] != urlsplit(request.full_url)[:2]:
            following.remove_header("Authorization")
        return following


@contextmanager
def get(url: str, headers: Mapping[str, str]) -> Iterator[http.client.HTTPResponse]:
    """Raises HTTPError for a refusal, and a finding if there is no answer or it is not what was asked for."""
    request = urllib.request.Request(url, headers={"User-Agent": "sparkrig", **headers})
    try:
        with urllib.request.build_opener(_Redirects).open(request, timeout=TIMEOUT_SECONDS) as response:
            yield response
    except HTTPError:
        raise
    except (OSError, http.client.HTTPException) as error:
        raise unreachable(url, str(getattr(error, "reason", error))) from None


def unreachable(url: str, cause: str) -> FindingError:
    return FindingError(finding("hub_unreachable", "", f"{urlsplit(url).hostname}: {cause}", "it answers"))
