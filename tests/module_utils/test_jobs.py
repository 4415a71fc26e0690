import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import jobs
from ansible_collections.sparkrig.cluster.plugins.module_utils.findings import FindingError
from ansible_collections.sparkrig.cluster.plugins.module_utils.host import units


@pytest.fixture(autouse=True)
def _under_systemd(monkeypatch, tmp_path):
    monkeypatch.setattr(units, "BOOTED", tmp_path)


@pytest.mark.parametrize(
    ("said", "is_active"),
    [
        ("active", lambda: jobs.is_running("upgrade")),
        ("ActiveState=active", lambda: units.read("one")["one"]["active"]),
    ],
)
def test_a_systemd_that_is_away_for_a_moment_ends_no_unit(program, tmp_path, said, is_active):
    program("systemctl", f"echo >> {tmp_path}/calls; [ $(wc -l < {tmp_path}/calls) -gt 2 ] && echo {said}")

    assert is_active()


def test_a_systemd_that_stays_away_is_named(program, monkeypatch):
    program("systemctl", "exit 1")
    monkeypatch.setattr(units, "REEXECUTION_SECONDS", 0)

    with pytest.raises(FindingError, match="systemd does not answer"):
        jobs.is_running("upgrade")


def test_work_on_images_does_not_queue_behind_a_download():
    names = {job: jobs.name_for(job) for job in ("pull", "check_flags", "gather", "download", "offer", "upgrade_look")}

    assert names["pull"] == names["check_flags"] != names["download"] == names["gather"] == "transfer"
    assert {*names.values()} - {*jobs.SAFE_TO_STOP} == {"upgrade"}
