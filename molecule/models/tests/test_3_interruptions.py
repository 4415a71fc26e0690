import subprocess

import pytest

from lab.checks import faults_of
from lab.remote_hub import MIB, hashes, received_mib, snapshot
from lab.scenarios import CAGES

ALTER = "echo x | dd of=$f bs=1 seek=999 conv=notrunc"


@pytest.fixture
def slow_rails(nodes, undo):
    lift = "; ".join(f"tc qdisc del dev {rail} root" for rail in CAGES[1])
    undo(nodes["spark-a"], lift)
    for rail in CAGES[1]:
        nodes["spark-a"].check_output(f"tc qdisc add dev {rail} root tbf rate 60mbit burst 1mb latency 200ms")
    return lambda: nodes["spark-a"].run(lift)


def test_a_download_shows_progress_and_outlives_the_controller(command, cluster, nodes, hub, until):
    a, commit = nodes["spark-a"], hub.add("lab/long", mib=48)
    hub.set("bytes-per-second", 2 * MIB)
    pull = command("models", "pull", "lab/long")

    assert "spark-a: downloading lab/long" in next((line for line in pull.stdout if " of 96 MiB" in line), "")
    pull.terminate()
    pull.wait()
    a.run("loginctl terminate-user owner")
    assert hub.served_mib() < 96
    until(lambda: hashes(a, snapshot("lab/long", commit)) == hub.hashes("lab/long", commit))

    assert (cluster().pull_models("lab/long").ok, hub.served_mib()) == (True, 96)
    assert hashes(nodes["spark-b"], snapshot("lab/long", commit)) == hub.hashes("lab/long", commit)


def test_a_killed_download_is_named_and_resumes_at_its_revision(command, cluster, nodes, hub, until):
    a, commit = nodes["spark-a"], hub.add("lab/killed", shards=1, mib=96)
    hub.set("bytes-per-second", 16 * MIB)
    pull = command("models", "pull", "lab/killed")
    until(lambda: hub.served_mib() > 45)
    a.check_output("systemctl kill --signal=KILL sparkrig-transfer")

    assert ("FAULT job_failed on spark-a" in pull.stdout.read(), pull.wait()) == (True, 1)
    assert hashes(a, snapshot("lab/killed", commit)) == {}
    hub.add("lab/killed", shards=1, mib=1, seed="later")
    hub.reset()
    assert (cluster().pull_models("lab/killed").ok, hub.served_mib() <= 56) == (True, True)
    assert hashes(nodes["spark-b"], snapshot("lab/killed", commit)) == hub.hashes("lab/killed", commit)


@pytest.mark.parametrize(
    ("node", "unit", "name"), [("spark-b", "transfer", "job_failed"), ("spark-a", "offer", "copy_failed")]
)
def test_a_killed_copy_resumes_and_only_the_peer_reaches_the_offer(
    command, cluster, nodes, hub, slow_rails, until, node, unit, name
):
    (a, b), commit = nodes.values(), hub.add("lab/copied", shards=1, mib=256)
    start = sum(received_mib(b, *CAGES[0]))
    pull = command("models", "pull", "lab/copied")
    until(lambda: sum(received_mib(b, *CAGES[0])) > start + 100)
    rails = [a.interface(rail).addresses[0] for rail in CAGES[1]]
    listening = a.check_output("ss -Hltn 'sport = 18600' | awk '{print $4}'").split()
    answers = [host.run("curl -s -o /dev/null -w '%%{http_code}' %s", f"{rails[0]}:18600").stdout for host in (a, b)]
    nodes[node].check_output(f"systemctl kill --signal=KILL sparkrig-{unit}")

    assert (f"FAULT {name} on spark-b" in pull.stdout.read(), pull.wait()) == (True, 1)
    assert (sorted(listening), answers) == (sorted(f"{rail}:18600" for rail in rails), ["000", "403"])
    assert (a.check_output("ss -Hltn 'sport = 18600'"), hashes(b, snapshot("lab/copied", commit))) == ("", {})
    slow_rails()
    assert cluster().pull_models("lab/copied").ok
    assert hashes(b, snapshot("lab/copied", commit)) == hub.hashes("lab/copied", commit)
    assert (sum(received_mib(b, *CAGES[0])) - start < 256 + 48, hub.served_mib()) == (True, 256)


def test_damaged_shards_are_repaired_from_the_peer_or_else_from_the_hub(cluster, nodes, hub):
    (a, b), commit = nodes.values(), hub.add("lab/worn", shards=4)
    folder, declared = snapshot("lab/worn", commit), cluster(models_extra=["lab/worn"])
    assert declared.up(tags="models").ok
    hub.reset()
    alter = f"f=$(ls %s/model-0000%d-*); touch -r $f /tmp/was; {ALTER}; touch -r /tmp/was $f"
    a.check_output(f"truncate -s 100 {folder}/model-00001-*; {alter % (folder, 3)}")
    b.check_output(f"{alter % (folder, 2)}; rm {folder}/model-00003-*")

    result = declared.up(tags="models")

    assert [(f["name"], f["node"]) for f in result.findings] == [
        ("model_file_damaged", n) for n in ("spark-a", "spark-a", "spark-b")
    ]
    assert (hashes(a, folder), hashes(b, folder), hub.served_mib()) == (*[hub.hashes("lab/worn", commit)] * 2, 8)


def test_verify_finds_damage_that_left_no_trace(lab, cluster, nodes, hub):
    b, commit = nodes["spark-b"], hub.add("lab/rotten")
    sparkrig = ["sparkrig", "models", "verify", "-i", lab.inventory]
    assert cluster().pull_models(f"lab/rotten@{commit}").ok
    hub.add("lab/rotten", seed="later"), hub.reset()
    pins = (lab.inventory / "hosts.lock.yml").read_text()
    # A failing disk changes no times, so the proof is made to match the new ones.
    b.check_output(
        f"f=$(ls {snapshot('lab/rotten', commit)}/model-00001-*); {ALTER}"
        ' && sed -i "s/^[0-9]* [0-9]* /$(stat -c "%.9Y %.9Z " $f | tr -d .)/"'
        " /var/lib/sparkrig/proofs/$(stat -c %i-%s $f)-64"
    )

    assert "not whole" not in subprocess.check_output(["sparkrig", "models", "-i", lab.inventory], text=True)
    assert "model_file_damaged on spark-b" in subprocess.check_output(sparkrig, text=True)
    assert hashes(b, snapshot("lab/rotten", commit)) == hub.hashes("lab/rotten", commit)
    assert faults_of(cluster().verify_models("lab/never")) == {("model_not_stored", "")}
    assert (hub.served_mib(), (lab.inventory / "hosts.lock.yml").read_text()) == (0, pins)


def test_a_copy_waits_for_whoever_has_the_link(cluster, nodes, hub, undo):
    hub.add("lab/patient")
    undo(nodes["spark-a"], "rm /run/sparkrig/link.lease")
    nodes["spark-a"].check_output("""mkdir -p /run/sparkrig && echo '["a gate", 1e12]' > /run/sparkrig/link.lease""")

    assert faults_of(cluster(models_lock_timeout=1).pull_models("lab/patient")) == {("link_locked", "spark-a")}
