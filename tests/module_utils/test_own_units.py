import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import gateway, own_units
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import units
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import monitoring, open_webui, side_services
from builders import unit

PAGE = "sparkrig-open-webui.service"


@pytest.mark.parametrize(
    ("states", "info", "told"),
    [
        ({}, "", []),
        ({gateway.UNIT: unit(), PAGE: unit()}, "Name: HAProxy", []),
        ({gateway.UNIT: unit(active=False, starting=True)}, "", []),
        ({gateway.UNIT: unit(active=False)}, "", [("fault", f"{gateway.UNIT} is not running")]),
        ({gateway.UNIT: unit()}, "", [("fault", f"{gateway.UNIT} does not answer")]),
        ({gateway.UNIT: unit(enabled=False)}, "Name: HAProxy", [("fault", f"{gateway.UNIT} is not enabled")]),
        ({PAGE: unit(enabled=False)}, "", [("warning", f"{PAGE} is not enabled")]),
        ({PAGE: unit(active=False)}, "", [("warning", f"{PAGE} is not running")]),
    ],
)
def test_a_unit_that_is_installed_and_does_not_work_is_told(monkeypatch, states, info, told):
    monkeypatch.setattr(units, "read_watched", lambda: states)
    monkeypatch.setattr(gateway, "ask", lambda *_: info)
    monkeypatch.setattr(own_units, "RELOAD_SECONDS", 0)

    assert [(one["severity"], one["measured"]) for one in own_units.troubles("a")] == told


def test_every_unit_of_the_optional_roles_is_watched():
    assert set(own_units.ROLE_BY_UNIT) == set(map(side_services.unit_of, (*monitoring.NAMES, open_webui.NAME)))


def test_only_drop_ins_that_aim_at_our_units_are_named(program):
    own, general = f"/etc/systemd/system/{PAGE}.d/own.conf", "/usr/lib/systemd/system/service.d/all.conf"
    program("systemctl", f"printf 'DropInPaths={general} {own}\\n\\nDropInPaths=/etc/docker.service.d/proxy.conf\\n'")

    found = own_units.overridden("a", units.read(PAGE, "docker.service"))

    assert [one["measured"] for one in found] == [own]
