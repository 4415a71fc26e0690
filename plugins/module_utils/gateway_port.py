"""Tries the gateway's public port from its own node. The requests of `status` enter behind that port."""

import http.client
import re
import ssl
from ipaddress import ip_address
from socket import AF_INET, AF_INET6, socket

from . import files, gateway
from .findings import Finding, finding
from .host import ufw

SECONDS = 5
# OpenSSL's X509_V_ERR_CERT_NOT_YET_VALID and X509_V_ERR_CERT_HAS_EXPIRED.
_OUT_OF_DATE = (9, 10)
_BIND = re.compile(r"bind ipv[46]@(?P<address>\S+):(?P<port>\d+)(?P<options>.*)")


def _connection(address: str, port: int, *, has_tls: bool) -> http.client.HTTPConnection:
    if not has_tls:
        return http.client.HTTPConnection(address, port, timeout=SECONDS)
    # The certificate is its own authority here, so only its dates are judged.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_flags = False, ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(gateway.CERTIFICATE)
    return http.client.HTTPSConnection(address, port, timeout=SECONDS, context=context)


def _knock(node: str, address: str, port: int, *, has_tls: bool) -> list[Finding]:
    try:
        # It fails for an address that the node has lost, which may be another machine's by now.
        with socket(AF_INET6 if ":" in address else AF_INET) as trial:
            trial.bind((address, 0))
        connection = _connection(address, port, has_tls=has_tls)
        connection.request("GET", "/v1/models")
        connection.getresponse()
        connection.close()
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in _OUT_OF_DATE:
            return [finding("certificate_expired", node, error.verify_message, "a valid certificate")]
    except (OSError, http.client.HTTPException) as error:
        return [finding("gateway_port_closed", node, f"port {port} of {address}: {error}", "an answer")]
    return []


def troubles(node: str) -> list[Finding]:
    """A gateway that is not running is named elsewhere."""
    bind = _BIND.search(files.read_text(gateway.SETTINGS / "gateway.cfg"))
    if not bind or not gateway.ask(gateway.SOCKETS, "gateway", "show info"):
        return []
    address, port = ip_address(bind["address"]), int(bind["port"])
    own = "127.0.0.1" if address.is_unspecified else str(address)
    found = _knock(node, own, port, has_tls=" ssl " in bind["options"])
    if not address.is_loopback and ufw.may_block(port):
        cure = f"Run `sudo ufw allow {port}/tcp` there."
        found.append(finding("gateway_behind_ufw", node, f"no rule allows port {port}", "its port is open", cure=cure))
    return found
