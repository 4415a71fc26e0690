"""Times streams through the gateway against the same streams direct, and measures its memory under a flood."""

import asyncio
import json
import socket
import statistics
import time
from contextlib import ExitStack
from itertools import pairwise

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.limits import MIB, SMALL_BODY
from sparkrig.benchmark import percentiles

from .local_gateway import KEY, LocalGateway, engine
from .machine import LabError, say

STREAMS, TOKENS_PER_SECOND, TOKENS, FIRST_SECONDS, ROUNDS = 32, 100, 300, 0.1, 5
LEAST_THROUGHPUT, MOST_DELAY = 0.97, 1.1
STRANGERS, MOST_SECONDS_BESIDE_THEM = 1000, 1


async def _stream(port: int, body: bytes, delay: float = 0) -> list[float]:
    """With plain sockets, so that the client's own work hides nothing."""
    await asyncio.sleep(delay)
    sent, arrivals = time.perf_counter(), []
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    head = f"POST /v1/chat/completions HTTP/1.1\r\nHost: lab\r\nx-api-key: {KEY}\r\nConnection: close\r\n"
    writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
    async for line in reader:
        arrivals += [time.perf_counter() - sent] * (b'"content"' in line)
    writer.close()
    if not arrivals:
        raise LabError(f"port {port} sent no token")
    return arrivals


def _body(tokens: int, size: int = 1000) -> bytes:
    asked = {"messages": [{"content": "a" * (size - 200)}], "stream": True, "max_tokens": tokens, "model": "chat"}
    return json.dumps(asked).encode()


async def _round(port: int) -> dict[str, float]:
    began = time.perf_counter()
    streams = await asyncio.gather(*(_stream(port, _body(TOKENS), n / TOKENS_PER_SECOND / 3) for n in range(STREAMS)))
    return {
        "tokens_per_second": sum(map(len, streams)) / (time.perf_counter() - began),
        "first_token": statistics.median(one[0] for one in streams),
        "gap_p99": percentiles([later - earlier for one in streams for earlier, later in pairwise(one)])["p99"],
    }


async def _flood(gateway: LocalGateway) -> None:
    bodies = [_body(2, gateway.limits.max_body)] * 32 + [_body(2, SMALL_BODY)] * gateway.limits.connections
    await asyncio.gather(*(_stream(gateway.port, body) for body in bodies))


def _under_a_crowd(gateway: LocalGateway) -> float:
    """Return the time to a client's first token beside connections that never finish their headers, and then flood."""
    with ExitStack() as stack:
        for _ in range(STRANGERS):
            stranger = stack.enter_context(socket.create_connection(("127.0.0.1", gateway.port)))
            stranger.sendall(b"POST /v1/chat/completions HTTP/1.1\r\nX-Slow: " + b"a" * 15000)
        first_token = asyncio.run(_stream(gateway.port, _body(2)))[0]
        asyncio.run(_flood(gateway))
    return round(first_token, 3)


def main() -> None:
    with engine("a", TOKENS_PER_SECOND, FIRST_SECONDS) as (port, _), LocalGateway() as gateway:
        near = Server("a", "127.0.0.1", port)
        ways, medians = {"gateway": [near], "relay": [gateway.relay("b", {"chat": port})]}, {}
        rounds: dict[str, list[dict[str, float]]] = {way: [] for way in ("direct", *ways)}
        for number in range(ROUNDS):
            say(f"round {number + 1} of {ROUNDS}")
            rounds["direct"].append(asyncio.run(_round(port)))
            for way, servers in ways.items():
                gateway.serve([Model("chat", "vllm", servers)])
                rounds[way].append(asyncio.run(_round(gateway.port)))
        # With two servers it keeps a copy of each body.
        gateway.serve([Model("chat", "vllm", [near, Server("b", "127.0.0.1", port)])])
        beside_strangers = _under_a_crowd(gateway)
        memory = {"peak_mib": gateway.peak_bytes() // MIB, "planned_mib": gateway.limits.memory_bytes // MIB}
    for way, own in rounds.items():
        medians[way] = {key: round(statistics.median(one[key] for one in own), 5) for key in own[0]}
    ratios = {way: {key: round(one / medians["direct"][key], 3) for key, one in medians[way].items()} for way in ways}
    ratio = min(one["tokens_per_second"] for one in ratios.values())
    print(
        json.dumps(
            {"ratio": ratio, "ratios": ratios, "medians": medians, "beside_strangers": beside_strangers, **memory}
        )
    )
    if (
        ratio < LEAST_THROUGHPUT
        or max(one[key] for one in ratios.values() for key in ("first_token", "gap_p99")) > MOST_DELAY
    ):
        raise LabError(f"throughput is under {LEAST_THROUGHPUT} of direct, or a delay over {MOST_DELAY} times that")
    if beside_strangers > MOST_SECONDS_BESIDE_THEM:
        raise LabError(f"beside {STRANGERS} slow connections, a client waited over {MOST_SECONDS_BESIDE_THEM} s")
    if memory["peak_mib"] > memory["planned_mib"]:
        raise LabError("the gateway took more memory than the plan counts")
