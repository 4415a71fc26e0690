"""What the gateway holds at once, and the memory that this takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .. import values
from ..values import BadValueError

MIB = 2**20
# Bodies above this go to a router with few, large buffers.
SMALL_BODY = MIB
HEADERS = 2**14
# Connections that the gateway holds beyond those with a request in progress: idle, slow, or waiting for their turn.
_WAITING = 2048
# One buffer of HAProxy's, and the state of TLS.
_CONNECTION = 2**16
# A body as it is routed, as it is sent, and a copy for a retry.
_BUFFERS = 3
_PROCESSES = 96 * MIB
_RANGES = {"max_body_mib": (2, 256), "connections": (8, 4096), "large_requests": (1, 256), "timeout": (10, 86400)}


@dataclass(frozen=True)
class Limits:
    max_body_mib: int = 20
    connections: int = 128
    large_requests: int = 6
    timeout: int = 3600

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Limits":
        read = {}
        for name, (low, high) in _RANGES.items():
            try:
                read[name] = values.whole_number(given[f"gateway_{name}"], low, high)
            except BadValueError as error:
                raise BadValueError(f"gateway_{name}: {error.measured}", error.expected) from None
        return cls(**read)

    @property
    def max_body(self) -> int:
        return self.max_body_mib * MIB

    @property
    def open_connections(self) -> int:
        return self.connections + _WAITING

    @property
    def open_connections_of_a_host(self) -> int:
        return self.connections + _WAITING * 3 // 4

    @property
    def memory_bytes(self) -> int:
        """With every buffer full. A large body may be in a fourth as it is read, and finding its model takes two."""
        small = self.connections * _BUFFERS * (SMALL_BODY + 2 * HEADERS)
        large = (self.large_requests * (_BUFFERS + 1) + 2) * (self.max_body + 2 * HEADERS)
        return _PROCESSES + self.open_connections * _CONNECTION + small + large
