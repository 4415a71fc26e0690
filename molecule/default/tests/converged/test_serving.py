import json
import subprocess

import pytest
import yaml

from lab.checks import faults_of
from lab.machine import CHECKOUT

STORE = "/var/lib/sparkrig/ollama"
PULLED = "localhost:5443/lab/smol:135m"
SECRET = "s3cret \"quoted\" 'single' $HOME %h \\n `id` {{ 1 + 1 }}\nsecond line"


@pytest.fixture
def chat():
    inventory = yaml.safe_load((CHECKOUT / "molecule/lab/inventory/lab.yml").read_text())
    return inventory["sparks"]["vars"]["sparkrig_deployments"]["chat"]


@pytest.fixture
def registry(lab, nodes, undo):
    host = nodes["spark-a"]
    standin = CHECKOUT / "molecule/lab/standins/ollama_registry.py"
    subprocess.run(["scp", "-q", "-F", lab.ssh_config, standin, "root@spark-a:/tmp/"], check=True)
    certificate = "/usr/local/share/ca-certificates/registry.crt"
    host.check_output(
        f"openssl req -x509 -newkey rsa:2048 -nodes -keyout /tmp/registry.key -out {certificate} -subj /CN=localhost"
        " -addext subjectAltName=DNS:localhost && update-ca-certificates"
        # A store of its own, in which the model differs by one byte, so that the pull has something to download.
        f" && cp -r {STORE} /tmp/library && cd /tmp/library && cp manifests/*/source/smollm2*/* manifest"
        " && old=$(basename $(ls -S blobs/* | head -1)) && printf '\\0' >> blobs/$old"
        " && new=$(sha256sum blobs/$old | cut -c-64) && mv blobs/$old blobs/sha256-$new"
        ' && sed -i "s/${old#sha256-}/$new/" manifest'
    )
    undo(host, "systemctl stop registry; rm -r /tmp/library")
    arguments = f"5443 {certificate} /tmp/registry.key /tmp/library /tmp/library/manifest"
    host.check_output(f"systemd-run --unit=registry --collect /tmp/ollama_registry.py {arguments}")


def pid(host, name):
    return host.check_output(f"systemctl show --value -p MainPID sparkrig-deployment-{name}.service")


def server(host, name):
    return host.check_output(f"pgrep --parent {pid(host, name)} --exact ollama")


def ask(endpoint):
    reply = subprocess.run(endpoint["curl"], shell=True, capture_output=True, text=True, check=True).stdout
    return json.loads(reply)["choices"][0]["message"]["content"]


def test_the_summary_gives_a_curl_line_that_works_for_each_node(cluster):
    endpoints = cluster().up(tags="ollama").endpoints

    assert [endpoint["node"] for endpoint in endpoints] == ["spark-a", "spark-b"]
    assert all("Paris" in ask(endpoint) for endpoint in endpoints)


def test_the_service_is_unprivileged_private_and_bounded(node):
    loaded = json.loads(node.check_output("curl -s 127.0.0.1:11434/api/ps"))["models"]

    assert node.process.get(pid=int(server(node, "chat"))).user == "sparkrig"
    assert [s for s in node.socket.get_listening_sockets() if s.endswith(":11434")] == ["tcp://127.0.0.1:11434"]
    assert [(model["name"], model["context_length"]) for model in loaded] == [("chat:latest", 8192)]
    # The converted weights are 271 MB; the uploaded safetensors would double that.
    assert int(node.check_output(f"du -sm {STORE}").split()[0]) < 300


@pytest.mark.usefixtures("registry")
def test_a_second_deployment_comes_and_goes_beside_the_first(cluster, playbook, nodes, chat, undo, tmp_path):
    a, b = nodes.values()
    undo(a, "systemctl stop owners-server")
    a.check_output("systemd-run --unit=owners-server --collect python3 -m http.server --bind 127.0.0.1 11435")
    first = pid(a, "chat")
    second = {
        "engine": "ollama",
        "model": PULLED,
        "nodes": "spark-a",
        "context": 1024,
        "concurrency": 1,
        "expose": True,
    }
    variables = tmp_path / "variables.yml"
    declared = yaml.safe_dump({"sparkrig_deployments": {"chat": chat, "second": {**second, "env": {"TOKEN": "X"}}}})
    variables.write_text(declared.replace("TOKEN: X", f"TOKEN: !unsafe {json.dumps(SECRET)}"))

    run = playbook("site.yml", "--tags=ollama", f"--extra-vars=@{variables}", "--diff", "-vvv")

    assert run.returncode == 0, run.stdout[-3000:]
    assert "s3cret" not in run.stdout
    assert a.run("journalctl | grep -q 's3cre[t]' || grep -rq 's3cre[t]' /etc/systemd /var/lib/sparkrig/records").failed
    assert f"TOKEN={SECRET}" in a.file(f"/proc/{server(a, 'second')}/environ").content_string.split("\0")
    assert pid(b, "second") == "0"

    def serve(**more):
        return cluster(sparkrig_deployments={"chat": chat, **more}).up(tags=["serving", "ollama"])

    a.check_output("systemctl stop registry owners-server")
    exposed = next(e for e in serve(second=second).endpoints if e["name"] == "second")
    assert exposed["url"] == f"http://{a.interface('eth0').addresses[0]}:11436/v1"
    assert "Paris" in ask(exposed)

    assert serve(second={**second, "state": "stopped"}).ok
    assert pid(a, "second") == "0"
    assert not a.service("sparkrig-deployment-second").is_enabled

    assert [found["measured"] for found in serve().findings if found["name"] == "deployment_removed"] == ["second"]
    assert "second" not in a.check_output("curl -s 127.0.0.1:11434/v1/models")
    assert a.run("ls /etc/systemd/system/*second* || ls /etc/sparkrig/deployments/second.*").failed
    assert a.run(f"ls {STORE}/manifests/*/source/smol-135m-*/*").succeeded
    assert pid(a, "chat") == first


def test_a_mistyped_path_stops_the_run_before_the_working_deployment_goes(cluster, nodes, chat):
    result = cluster(sparkrig_deployments={"renamed": {**chat, "model": "/srv/lab/typo", "nodes": "spark-b"}}).up()

    assert faults_of(result) == {("model_path_missing", "spark-b")}
    assert pid(nodes["spark-b"], "chat") != "0"


@pytest.mark.parametrize("command", ["plan", "check", "up"])
def test_a_context_beyond_the_models_stops_the_run_before_the_working_deployment_goes(cluster, nodes, chat, command):
    running = {name: pid(host, "chat") for name, host in nodes.items()}
    renamed = cluster(sparkrig_deployments={"renamed": {**chat, "context": "16k"}})

    result = renamed.plan() if command == "plan" else renamed.up(check=command == "check")

    assert {name for name, _ in faults_of(result)} == {"model_unsuitable"}
    assert not any(result.changed.values())
    assert {name: pid(host, "chat") for name, host in nodes.items()} == running


def test_a_chat_that_loses_its_start_is_counted_and_its_text_is_not_kept(cluster, nodes):
    host = nodes["spark-a"]
    messages = [{"role": "user", "content": "zebrafinch " + "word " * 9000}, {"role": "assistant", "content": "Yes."}]
    body = {"model": "chat", "max_tokens": 1, "messages": [*messages, {"role": "user", "content": "Hello"}]}
    host.check_output("curl -sf 127.0.0.1:11434/v1/chat/completions -d %s", json.dumps(body))

    result = cluster().status()

    assert result.ok, result
    assert [found["node"] for found in result.findings if found["name"] == "input_truncated"] == ["spark-a"]
    assert host.run("journalctl -u sparkrig-deployment-chat | grep -q 'zebrafinch\\|level=DEBUG'").failed


def test_models_that_cannot_be_served_are_all_named(cluster, chat):
    on_b = {**chat, "nodes": ["spark-b"], "concurrency": 1}
    broken = {"junk": {**on_b, "model": "/etc/os-release"}, "long": {**on_b, "context": 100000}}

    result = cluster(sparkrig_deployments={"chat": chat, **broken}).up(tags="ollama")

    assert faults_of(result) == {("model_unavailable", "spark-b"), ("model_unsuitable", "spark-b")}


def test_a_model_is_not_loaded_into_a_full_node_and_a_loaded_one_is_left_alone(cluster, chat):
    declared = {"chat": chat, "more": {**chat, "nodes": "spark-a"}}

    result = cluster(sparkrig_deployments=declared, ollama_memory_reserve_gib=10**4).up(tags="ollama")

    assert faults_of(result) == {("memory_short", "spark-a")}


def test_a_wrong_answer_is_not_ready(cluster, chat):
    impossible = {**chat, "probe": {"prompt": "Say yes.", "expect": "zzyzx"}}

    result = cluster(sparkrig_deployments={"chat": impossible}).up(tags=["serving", "ollama"])

    assert faults_of(result) == {("wrong_answer", "spark-a"), ("wrong_answer", "spark-b")}
    assert result.endpoints == []


def test_a_release_with_a_wrong_checksum_is_not_installed(cluster, nodes):
    for host in nodes.values():
        host.check_output(
            "mkdir -p /tmp/releases/v9.9.9 && cd /tmp/releases/v9.9.9 && cp /srv/lab/ollama/*/* ."
            " && printf x | tee -a *.tar.zst"
        )
    running = pid(nodes["spark-a"], "chat")

    result = cluster(ollama_release_url="file:///tmp/releases", ollama_version="9.9.9").up(tags="ollama")

    assert "checksum" in result.errors[0]
    assert not nodes["spark-a"].file("/opt/sparkrig/ollama/9.9.9").exists
    assert pid(nodes["spark-a"], "chat") == running
