"""HAProxy's settings for the gateway, its two routers, and the relays. They suit 2.6 and later.

HAProxy has one buffer size for a whole process, and needs a request's whole body to read its model. So the gateway
checks keys with small buffers, where a client without a key costs little, and hands each request to the router for
small or for large bodies. Engines listen on loopback, so a router reaches another node's through that node's relay.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ...module_utils.gateway_routes import CHECK_SOCKET, REPLICA_HEADER
from .limits import HEADERS, SMALL_BODY, Limits

ROUTES = ("chat/completions", "completions", "embeddings", "responses", "messages", "messages/count_tokens")
_MODEL = "X-Sparkrig-Model"
_CHECK = "X-Sparkrig-Check"
_SERVED_BY = "X-Sparkrig-Served-By"
_CHECKS = "check inter 1s fall 2 rise 1"
_NAME_IN_BODY = "req.body,json_query('$.model'),bytes(0,80),url_enc"
_ERRORS = {
    "bad_request": (400, "The request is not valid HTTP."),
    "model_missing": (400, "The body must be JSON that names a model. GET /v1/models lists them."),
    "invalid_api_key": (401, "The key is missing, wrong or revoked. `sparkrig key` manages the keys."),
    "model_not_found": (404, "There is no deployment of that name. GET /v1/models lists them."),
    "unknown_url": (404, f"The gateway passes GET /v1/models, and POST to /v1/{', /v1/'.join(ROUTES)}."),
    "request_timeout": (408, "The request did not arrive in time."),
    "request_too_large": (413, "The body is over {max_body_mib} MiB. gateway_max_body_mib raises the limit."),
    "gateway_error": (500, "The gateway could not handle this request. See `journalctl -u sparkrig-gateway`."),
    "gateway_unavailable": (503, "A part of the gateway is down. `sparkrig status` says which."),
    "engine_failed": (502, "The engine ended before it answered. `sparkrig status` says why."),
    "model_not_ready": (503, "The model is loading, restarting or stopped. `sparkrig status` says which."),
    "engine_timeout": (504, "The engine said nothing for {timeout} s. gateway_timeout raises the limit."),
}
_OF_HAPROXY = ("bad_request", "request_timeout", "gateway_error", "engine_failed", "model_not_ready", "engine_timeout")


@dataclass(frozen=True)
class Site:
    limits: Limits
    # For the sockets.
    folder: str
    # Empty: it stays the user that started it.
    user: str


@dataclass(frozen=True)
class Server:
    node: str
    address: str
    port: int
    # For a relay, the address that it admits.
    source: str = ""


@dataclass(frozen=True)
class Model:
    name: str
    engine: str
    servers: Sequence[Server]
    has_native_api: bool = False


def _json(status: int, content: object) -> str:
    """Nothing is expanded within single quotes."""
    text = json.dumps(content).replace("'", "\\u0027")
    return f"status {status} content-type application/json string '{text}'"


def _error(code: str, limits: Limits) -> str:
    status, message = _ERRORS[code]
    kind = "invalid_request_error" if status < 500 else "server_error"
    error = {"message": message.format(**vars(limits)), "type": kind, "param": None, "code": code}
    reply = _json(status, {"error": error})
    return f"{reply} hdr Retry-After 5" if status == 503 else reply


def _section(heading: str, *lines: str) -> str:
    return "".join((f"\n{heading}\n", *(f"    {line}\n" for line in lines if line)))


def _comment(text: str) -> str:
    return f"# {text}" if text else ""


def _text(site: Site, name: str, tuning: Sequence[str], sections: Iterable[str]) -> str:
    limits = site.limits
    body = _section(
        "defaults",
        "mode http",
        "log global",
        # Each token is sent on at once.
        "option http-no-delay",
        # Engines close idle connections after a few seconds, perhaps under a request.
        "option http-server-close",
        "option abortonclose",
        "timeout connect 3s",
        "timeout http-request 30s",
        "timeout http-keep-alive 30s",
        "timeout check 10s",
        *(f"timeout {wait} {limits.timeout}s" for wait in ("client", "server", "queue")),
        *(f"http-error {_error(code, limits)}" for code in _OF_HAPROXY),
    ) + "".join(sections)
    settings = (
        f"stats socket {site.folder}/{name}.stats mode 600 level admin",
        *(f"{kind} {site.user}" for kind in ("user", "group") if site.user),
        "log stdout format raw daemon",
        "max-spread-checks 100ms",
        *tuning,
    )
    digest = hashlib.sha256("".join((*settings, body)).encode()).hexdigest()[:16]
    return (
        f"# Written by sparkrig; changes are overwritten.{_section('global', f'description {digest}', *settings)}{body}"
    )


def _server(model: Model, server: Server) -> str:
    """An engine is checked by a bare connection, which it neither logs nor takes for a client."""
    place = f"server {server.node} {server.address}:{server.port}"
    if server.source:
        return f"{place} source {server.source} track relays_{model.name}/{server.node}"
    return f"{place} {_CHECKS} observe layer4 error-limit 1 on-error mark-down"


def _relay_checks(model: Model) -> str:
    """A relay answers from what it knows of its engine."""
    relays = [
        f"server {one.node} {one.address}:{one.port} source {one.source} {_CHECKS}"
        for one in model.servers
        if one.source
    ]
    asked = f"http-check send meth GET uri / hdr {_MODEL} {model.name} hdr {_CHECK} 1"
    return _section(f"backend relays_{model.name}", "option httpchk", asked, *relays) if relays else ""


def _backend(model: Model, limits: Limits) -> str:
    name = f"deployment_{model.name}"
    # Inference changes nothing, so a request that got no answer is safe to send to another replica.
    retries = ("retries 3", "option redispatch 1", "retry-on conn-failure empty-response 502 503")
    return _relay_checks(model) + _section(
        f"backend {name}",
        "balance leastconn",
        *(retries if len(model.servers) > 1 else ("retries 0",)),
        f"http-request return {_error('model_not_ready', limits)} if {{ nbsrv({name}) eq 0 }}",
        f"http-request return status 200 if {{ req.hdr({_CHECK}) -m found }}",
        f"http-request set-header {_MODEL} {model.name}",
        # Ollama refuses other hosts and origins.
        "http-request set-header Host 127.0.0.1",
        "http-request del-header Origin",
        *(f"use-server {one.node} if {{ var(txn.replica) -m str -- {one.node} }}" for one in model.servers),
        *(_server(model, server) for server in model.servers),
    )


def _backends(models: Sequence[Model], limits: Limits) -> Iterator[str]:
    yield from (_backend(model, limits) for model in models)
    missing = f"http-request return {_error('model_missing', limits)} unless {{ var(txn.model) -m len gt 0 }}"
    yield _section("backend unknown", missing, f"http-request return {_error('model_not_found', limits)}")


def _by_name(models: Sequence[Model]) -> Iterator[str]:
    yield from (f"use_backend deployment_{one.name} if {{ var(txn.model) -m str -- {one.name} }}" for one in models)
    yield "default_backend unknown"


def _listing(models: Sequence[Model]) -> Iterator[str]:
    listed = [{"id": one.name, "object": "model", "created": 0, "owned_by": one.engine} for one in models]
    yield f"http-request return {_json(200, {'object': 'list', 'data': listed})} if METH_GET {{ path /v1/models }}"
    for one in listed:
        yield f"http-request return {_json(200, one)} if METH_GET {{ path /v1/models/{one['id']} }}"


def _admission(keys: str, limits: Limits) -> Iterator[str]:
    """Only root can open the socket for checks, which needs no key and may name a replica."""
    yield "acl is_check so_name -m str check"
    for sent in ("req.fhdr(x-api-key)", "http_auth_bearer"):
        yield f"http-request set-var(txn.key) {sent},sha2(256),hex,lower,map({keys})"
    yield f"http-request return {_error('invalid_api_key', limits)} unless is_check || {{ var(txn.key) -m found }}"
    yield from (f"http-request del-header {header}" for header in ("Authorization", "x-api-key", _MODEL, _CHECK))
    yield f"http-request del-header {REPLICA_HEADER} unless is_check"


def _native(models: Sequence[Model]) -> Iterator[str]:
    for model in (model for model in models if model.has_native_api):
        yield f"http-request set-var(txn.model) str({model.name}) if {{ path_beg /native/{model.name}/ }}"
    yield "http-request set-var(txn.native) bool(true) if { var(txn.model) -m found }"
    yield "acl native var(txn.native) -m found"
    yield r"http-request replace-path ^/native/[^/]+(.*) \1 if native"


def _to_router(site: Site, name: str, requests: int) -> str:
    return _section(
        f"backend {name}",
        f"http-error {_error('gateway_unavailable', site.limits)}",
        f"server router unix@{site.folder}/{name}.socket maxconn {requests}",
    )


def gateway(site: Site, binds: Sequence[str], keys: str, mark: str = "") -> str:
    """`keys` is a file of SHA-256 digests with their names. A new `mark` makes for a reload."""
    limits = site.limits
    entrance = _section(
        "frontend gateway",
        *(f"bind {bind}" for bind in binds),
        f"bind unix@{site.folder}/{CHECK_SOCKET} mode 600 name check",
        # One host cannot take every connection.
        f"stick-table type ipv6 size {2 * limits.open_connections} expire 1m store conn_cur",
        "tcp-request connection track-sc0 src",
        f"tcp-request connection reject if {{ sc0_conn_cur gt {limits.open_connections_of_a_host} }}",
        "timeout http-request 10s",
        "option dontlognull",
        # No header, body or query: they may hold a key or a prompt.
        'log-format "%ci key=%[var(txn.key)] %HM %HPO %[var(txn.served_by)] %ST %B bytes %Ta ms %tsc"',
        # Only HTTP/1 always says how a body's length is given.
        "option disable-h2-upgrade",
        *_admission(keys, limits),
        "acl native path_beg /native/",
        f"http-request return {_error('request_too_large', limits)} if !native "
        f"{{ req.hdr_val(content-length) gt {limits.max_body} }}",
        f"http-response set-var(txn.served_by) res.fhdr({_SERVED_BY})",
        f"http-response del-header {_SERVED_BY}",
        f"acl large req.hdr_val(content-length) gt {SMALL_BODY}",
        "acl large req.hdr(transfer-encoding) -m found",
        "use_backend large if large !native",
        "default_backend small",
    )
    sections = (
        entrance,
        _to_router(site, "small", limits.connections),
        _to_router(site, "large", limits.large_requests),
    )
    tuning = ("nbthread 2", f"maxconn {limits.open_connections}", f"tune.bufsize {HEADERS}", _comment(mark))
    return _text(site, "gateway", tuning, sections)


def _router(site: Site, name: str, requests: int, body_bytes: int, models: Sequence[Model]) -> str:
    """The model's name may come last, so it holds the whole body. The gateway has checked the key."""
    limits, routes = site.limits, " ".join(f"/v1/{route}" for route in ROUTES)
    owner = f" user {site.user}" if site.user else ""
    frontend = _section(
        "frontend router",
        f"bind unix@{site.folder}/{name}.socket mode 600{owner}",
        "no log",
        *_listing(models),
        f"http-request return {_error('model_not_found', limits)} if METH_GET {{ path_beg /v1/models/ }}",
        *_native(models),
        f"http-request return {_error('unknown_url', limits)} unless native || METH_POST {{ path {routes} }}",
        "http-request wait-for-body time 5m if !native",
        f"http-request return {_error('request_too_large', limits)} if !native {{ req.body_len gt {limits.max_body} }}",
        f"http-request set-var(txn.model) {_NAME_IN_BODY} if !native",
        f"http-request set-var(txn.replica) req.fhdr({REPLICA_HEADER})",
        f"http-request del-header {REPLICA_HEADER}",
        # Another replica's answer says nothing of the one that a check named.
        f"http-response return {_error('model_not_ready', limits)} "
        "if { var(txn.replica) -m found } !{ srv_name,strcmp(txn.replica) eq 0 }",
        f"http-after-response set-header {_SERVED_BY} %b/%s",
        *_by_name(models),
    )
    # Twice the room for headers, so that whatever the gateway took fits beside the body.
    tuning = ("nbthread 1", f"maxconn {requests}", f"tune.bufsize {body_bytes + 2 * HEADERS}")
    return _text(site, name, tuning, (frontend, *_backends(models, limits)))


def routers(site: Site, models: Sequence[Model]) -> dict[str, str]:
    """Return the settings of the two routers, by name."""
    limits = site.limits
    return {
        "small": _router(site, "small", limits.connections, SMALL_BODY, models),
        "large": _router(site, "large", limits.large_requests, limits.max_body, models),
    }


def relay(site: Site, bind: str, gateway_address: str, models: Sequence[Model], mark: str = "") -> str:
    entry = (f"bind {bind}", f"tcp-request connection reject unless {{ src {gateway_address} }}")
    named = f"http-request set-var(txn.model) req.fhdr({_MODEL})"
    sections = (_section("frontend relay", *entry, "no log", named, *_by_name(models)), *_backends(models, site.limits))
    connections = 2 * (site.limits.connections + site.limits.large_requests)
    tuning = ("nbthread 1", f"maxconn {connections}", f"tune.bufsize {2 * HEADERS}", _comment(mark))
    return _text(site, "gateway", tuning, sections)
