"""With a real registry that wants a login, and a different Docker image store on each node."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.checks import faults_of
from lab.remote_hub import MIB, hashes, snapshot

REGISTRY = "127.0.0.1:5000"
IMAGE = f"{REGISTRY}/lab/engine:1"
PASSWORD = "pass word 'with\" $igns"
LOGINS = {REGISTRY: {"username": "me", "password": PASSWORD}}
CONFIG = {
    "version": 0.1,
    "storage": {"filesystem": {"rootdirectory": "/var/lib/docker-registry"}},
    "http": {"addr": REGISTRY},
    "auth": {"htpasswd": {"realm": "lab", "path": "/etc/docker/registry/htpasswd"}},
}


@pytest.fixture(scope="module", autouse=True)
def _registry_and_stores(_set_up, nodes):
    a, b = nodes.values()
    a.check_output("apt-get install -y docker-registry apache2-utils")
    a.check_output("htpasswd -Bbc /etc/docker/registry/htpasswd me %s", PASSWORD)
    a.check_output("echo %s > /etc/docker/registry/config.yml && systemctl restart docker-registry", json.dumps(CONFIG))
    settings = json.loads(b.file("/etc/docker/daemon.json").content) | {"features": {"containerd-snapshotter": True}}
    settings.pop("storage-driver", None)
    b.check_output(
        "systemctl stop docker containerd && mount -t tmpfs tmpfs /var/lib/containerd"
        " && echo %s > /etc/docker/daemon.json && systemctl start docker",
        json.dumps(settings),
    )


def build(host, name, text):
    host.check_output(
        f"r=$(mktemp -d) && cp /usr/bin/busybox $r && echo {text} > $r/version"
        f" && tar -C $r -c . | docker import --change 'ENV A=1' - {name} && rm -r $r"
    )


def publish(host, text):
    build(host, pushed := f"{REGISTRY}/lab/engine:pushed", text)
    client = "docker --config /tmp/login"
    host.check_output(f"{client} login -u me -p %s {REGISTRY}", PASSWORD)
    # The node's own tag must stay as it is.
    host.check_output(
        f"was=$(docker images -q {IMAGE}); docker tag {pushed} {IMAGE} && {client} push {IMAGE}"
        f' && docker rmi {IMAGE} {pushed} && rm -r /tmp/login && if [ "$was" ]; then docker tag $was {IMAGE}; fi'
    )


def versions(nodes, name=IMAGE):
    return [
        host.run(f"docker run --rm --pull=never --network=none {name} /busybox cat /version").stdout.strip()
        for host in nodes.values()
    ]


def test_a_missing_or_wrong_login_is_named(cluster, nodes):
    publish(nodes["spark-a"], "one")

    for logins in ({}, {REGISTRY: {"username": "me", "password": "wrong"}}):
        assert faults_of(cluster(models_images=[IMAGE], models_registry_logins=logins).up(tags="models")) == {
            ("image_unavailable", "spark-a")
        }


def test_an_image_is_pulled_once_and_is_the_same_in_both_stores(cluster, nodes):
    declared = cluster(models_images=[IMAGE], models_registry_logins=LOGINS)

    result = declared.up(tags="models")

    assert (result.ok, versions(nodes)) == (True, ["one", "one"]), result
    assert len({host.check_output(f"docker images --no-trunc -q {IMAGE}") for host in nodes.values()}) == 2
    assert declared.up(tags="models").changed == {"spark-a": 0, "spark-b": 0}
    assert nodes["spark-a"].run("ls /root/.docker/config.json /run/sparkrig/jobs/*.order").stdout == ""


def test_the_digest_outlives_the_images_and_moves_only_on_request(cluster, nodes):
    for host in nodes.values():
        host.check_output(f"docker rmi --force $(docker images -q {IMAGE})")
    publish(nodes["spark-a"], "two")
    declared = {"models_images": [IMAGE], "models_registry_logins": LOGINS}

    assert (cluster(**declared).up(tags="models").ok, versions(nodes)) == (True, ["one", "one"])
    assert (cluster(**declared, models_update=[IMAGE]).up(tags="models").ok, versions(nodes)) == (True, ["two", "two"])


def test_one_tag_on_two_images_is_told_and_the_owners_image_stays(cluster, nodes):
    for name, host in nodes.items():
        build(host, "built:here", name)

    result = cluster(models_images=["built:here"]).up(tags="models")

    (found,) = result.findings
    # An image with a digest is preferred, and the newer store gives one to every image.
    assert (result.ok, found["name"], found["node"]) == (True, "image_tag_differs", "spark-a")
    assert (versions(nodes, "built:here"), versions(nodes, found["measured"].split()[-1])) == (
        list(nodes),
        ["spark-b"] * 2,
    )


def test_an_image_also_travels_from_the_newer_store_to_the_older(cluster, nodes):
    build(nodes["spark-b"], "built:there", "b")

    result = cluster(models_images=["built:there"]).up(tags="models")

    assert (result.ok, result.findings, versions(nodes, "built:there")) == (True, [], ["b", "b"])


@pytest.fixture
def held_pull(cluster, nodes, hub, undo):
    """Starts a run that needs a model and a new image. Its pull waits behind another job until that is stopped."""
    a = nodes["spark-a"]

    def start(model):
        publish(a, model)
        for host in nodes.values():
            host.run("docker rmi --force $(docker images -q %s)", IMAGE)
        a.check_output("systemd-run --unit=sparkrig-image --collect sleep 600")
        declared = cluster(models_images=[IMAGE], models_registry_logins=LOGINS, models_extra=[model])
        return declared, pool.submit(declared.up, tags="models")

    undo(a, "systemctl start docker-registry")
    with ThreadPoolExecutor() as pool:
        yield start
        a.run("systemctl stop sparkrig-image")


def test_a_download_does_not_wait_for_a_pull(held_pull, nodes, hub, until):
    (a, b), commit = nodes.values(), hub.add("lab/beside")
    _, running = held_pull("lab/beside")

    until(lambda: hashes(a, snapshot("lab/beside", commit)) == hub.hashes("lab/beside", commit))
    assert versions(nodes) == ["", ""]
    a.check_output("systemctl stop sparkrig-image")

    assert running.result().ok, running.result()
    assert (versions(nodes), hub.served_mib()) == (["lab/beside"] * 2, 16)
    assert hashes(b, snapshot("lab/beside", commit)) == hub.hashes("lab/beside", commit)


def test_a_failed_pull_ends_the_download_and_the_next_run_resumes_it(held_pull, nodes, hub, until):
    (a, b), commit = nodes.values(), hub.add("lab/given-up", shards=1, mib=256)
    hub.set("bytes-per-second", 2 * MIB)
    declared, running = held_pull("lab/given-up")
    until(lambda: hub.served_mib() > 24)

    a.check_output("systemctl stop docker-registry sparkrig-image")

    assert faults_of(running.result()) == {("image_unavailable", "spark-a")}
    assert (a.service("sparkrig-transfer").is_running, hashes(a, snapshot("lab/given-up", commit))) == (False, {})
    a.check_output("systemctl start docker-registry")
    hub.reset()
    assert (declared.up(tags="models").ok, hub.served_mib() < 256) == (True, True)
    assert hashes(b, snapshot("lab/given-up", commit)) == hub.hashes("lab/given-up", commit)
