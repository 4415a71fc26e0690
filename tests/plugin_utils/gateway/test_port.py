"""The gateway's public port, before a real HAProxy."""

import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway, gateway_port, gateway_setup
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import ufw
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving.api import Api
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.haproxy import Model, Server
from builders import names, unit
from lab.local_gateway import KEY, LocalGateway, engine, free_port


def certificate(days_left):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=spark")
    end = datetime.datetime.now(datetime.UTC) + datetime.timedelta(days_left)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, end - datetime.timedelta(90), end)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return builder.sign(key, hashes.SHA256()).public_bytes(pem) + private


@pytest.fixture
def running(tmp_path, monkeypatch):
    with LocalGateway() as started:
        monkeypatch.setattr(gateway, "SOCKETS", started.folder)
        monkeypatch.setattr(gateway, "SETTINGS", tmp_path)
        monkeypatch.setattr(gateway, "CERTIFICATE", tmp_path / "certificate.pem")
        monkeypatch.setattr(ufw, "may_block", lambda _: False)
        yield started


def troubles(bind):
    (gateway.SETTINGS / "gateway.cfg").write_text(f"    bind {bind}\n")
    return names(gateway_port.troubles("a"))


def test_a_closed_port_and_a_lost_address_are_faults(running):
    running.serve([])

    assert troubles(f"ipv4@0.0.0.0:{running.port}") == []
    assert troubles(f"ipv4@0.0.0.0:{free_port()}") == [("gateway_port_closed", "a")]
    # No packet is sent to an address that the node does not have.
    assert troubles(f"ipv4@192.0.2.77:{running.port} transparent") == [("gateway_port_closed", "a")]


@pytest.mark.parametrize(("days_left", "expected"), [(30, []), (-1, [("certificate_expired", "a")])])
def test_an_expired_certificate_is_a_fault(running, days_left, expected):
    gateway.CERTIFICATE.write_bytes(certificate(days_left))
    running.serve([], options=f"ssl crt {gateway.CERTIFICATE}")

    assert troubles(f"ipv4@0.0.0.0:{running.port} ssl crt") == expected


@pytest.mark.parametrize(
    ("rule", "is_open"),
    [
        ("allow 4000/tcp", True),
        ("allow 3000:5000/tcp comment 'mine'", True),
        ("allow from 192.0.2.0/24 to any port 22,4000 proto tcp", True),
        ("allow from 192.0.2.0/24", True),
        ("allow 22/tcp", False),
        ("allow OpenSSH", False),
        ("deny 4000", False),
        ("allow in on rail0 from 192.0.2.1 to 192.0.2.2 comment 'sparkrig'", False),
    ],
)
def test_a_rule_of_ufw_that_opens_the_port_is_recognised(rule, is_open):
    assert ufw.lets_in(f"Added user rules (see 'ufw status' for running firewall):\nufw {rule}\n", 4000) == is_open


def test_a_gateway_that_is_switched_off_finishes_its_answers_first(running, monkeypatch):
    def stop(*_):
        for process in running.processes.values():
            process.terminate()

    monkeypatch.setattr(gateway_setup, "_states", lambda: dict.fromkeys(gateway.UNITS, unit()))
    monkeypatch.setattr(gateway_setup, "_must", stop)
    monkeypatch.setattr(gateway_setup.firewall, "lift_chain", lambda _: None)
    with engine("a", 10) as (port, _):
        running.serve([Model("chat", "vllm", [Server("a", "127.0.0.1", port)])])
        body = {"model": "chat", "stream": True, "max_tokens": 20, "messages": [{"content": "Hello"}]}
        events = Api(running.port, 30, {"x-api-key": KEY}).stream("/v1/chat/completions", body)
        next(events)

        gateway_setup._end_processes("a", [], 60, check=False)

        assert list(events)[-1]["choices"][0]["finish_reason"] == "stop"
