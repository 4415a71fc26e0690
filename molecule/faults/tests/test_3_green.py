"""`status` passes only if a client is served, and one deployment's failure leaves the others to their clients."""

import pytest

from lab import harms, serving
from lab.faults import DEPLOYMENTS, MODEL, SPLIT, until
from lab.scenarios import A, B


def test_a_blocked_relay_is_a_fault_for_status_and_doctor(rig, admin):
    with harms.relay_blocked(rig):
        status = admin.run("status")
        doctor = admin.declaring(doctor_measure=False).run("doctor")

    assert ("relay_unreachable", B) in status.named(), status
    assert ("relay_unreachable", B) in doctor.named(), doctor
    assert status.exit_code == doctor.exit_code == 1
    until(lambda: admin.run("status").ok, lambda: admin.run("status"), 30)


def test_a_unit_that_would_not_start_at_boot_is_a_fault_that_up_mends_with_no_restart(rig, admin, undo):
    unit, before = serving.unit_of(SPLIT), rig.containers()
    undo(rig.hosts[B], f"systemctl enable {unit}")
    rig.hosts[B].check_output(f"systemctl disable {unit}")

    status = admin.run("status")
    admin.must("up", "--tags=vllm")

    assert status.named() == {("unit_not_enabled", B)}, status
    assert rig.hosts[B].service(unit).is_enabled
    assert rig.containers() == before


@pytest.mark.usefixtures("restore")
def test_a_new_deployment_is_a_fault_until_the_gateway_has_it_and_gets_there_beside_a_failing_one(rig, admin):
    new = {"engine": "vllm", "model": MODEL, "nodes": [B]}
    failing = {"engine": "vllm", "model": MODEL, "nodes": [A], "env": {"LAB_FAULT": "crash"}}
    with_new = admin.declaring(sparkrig_deployments=DEPLOYMENTS | {"new": new})
    with_new.must("up", "--tags=vllm")
    # Whether an engine's tag tells the gateway is the product's choice, but `status` must agree with the client.
    assert with_new.run("status").ok == (rig.gateway().complaint("new") == "")

    run = admin.declaring(sparkrig_deployments=DEPLOYMENTS | {"newer": new, "failing": failing}).run("up")

    assert ("engine_failed", A) in run.named(), run
    assert run.exit_code == 1
    assert rig.gateway().complaint("newer") == ""
    assert rig.complaints() == {}
