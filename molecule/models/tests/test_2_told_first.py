"""What stops the run before any weights are downloaded."""

import json

import yaml

from lab.checks import faults_of
from lab.remote_hub import ROOT, STORE, hashes, snapshot
from lab.standins.hub import TOKEN


def test_a_typo_a_gated_model_and_a_bad_token_are_each_named(cluster, hub):
    hub.add("lab/open"), hub.add("lab/gated"), hub.set("lab/gated/gated")

    result = cluster().pull_models(["lab/open", "lab/gated", "lab/opne"])

    assert faults_of(result) == {("model_gated", "spark-a"), ("model_not_found", "spark-a")}
    assert faults_of(cluster(models_hf_token="hf_revoked").pull_models("lab/gated")) == {("token_rejected", "spark-a")}
    assert hub.served_mib() == 0


def test_the_token_opens_a_gated_model_and_is_left_nowhere(playbook, nodes, hub, monkeypatch, tmp_path):
    commit = hub.add("lab/gated")
    hub.set("lab/gated/gated")
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    variables = {"models_pull": "lab/gated", "models_hf_token": "{{ lookup('env', 'HF_TOKEN') }}"}
    (tmp_path / "given.yml").write_text(yaml.safe_dump(variables))

    run = playbook("playbooks/models_pull.yml", f"-e@{tmp_path}/given.yml", "-vvv", "--diff")

    assert (run.returncode, TOKEN in run.stdout) == (0, False), run.stdout[-3000:]
    assert hashes(nodes["spark-b"], snapshot("lab/gated", commit)) == hub.hashes("lab/gated", commit)
    places = "/run/sparkrig /run/systemd /var/lib/sparkrig /home /root"
    hidden = f"{TOKEN[:-1]}[{TOKEN[-1]}]"
    for host in nodes.values():
        assert host.run(f"journalctl | grep '{hidden}' || grep -rls '{hidden}' {places}").stdout == ""


def test_deployments_that_fit_singly_but_not_together_are_refused_for_that_node(cluster, nodes, hub):
    commit = hub.add("lab/wide")
    memory = int(nodes["spark-a"].check_output("awk '/MemTotal/ {print $2}' /proc/meminfo")) * 1024
    # Half of the node's memory, for the cache of four requests.
    config = {"model_type": "llama", "num_hidden_layers": 32, "head_dim": 128, "num_key_value_heads": 8}
    hub.set(f"lab/wide/{commit}/config.json", f"'{json.dumps(config)}'")
    one = {"engine": "ollama", "model": "lab/wide", "context": memory // 2 // (4 * 32 * 8 * 128 * 4)}

    result = cluster(sparkrig_deployments={"one": one, "two": {**one, "nodes": "spark-b"}}).up(tags="models")

    assert (faults_of(result), hub.served_mib()) == ({("memory_exceeded", "spark-b")}, 0)
    assert "a shorter context" in result.findings[-1]["cure"]


def test_a_full_disk_on_the_peer_stops_the_download_and_what_is_there_already_counts(cluster, nodes, hub, undo):
    b = nodes["spark-b"]
    commit = hub.add("lab/heavy", shards=4, mib=32)
    undo(b, f"umount {STORE}")
    b.check_output(f"mkdir -p {STORE} && mount -t tmpfs -o size=1100m tmpfs {STORE}")

    assert (faults_of(cluster().pull_models("lab/heavy")), hub.served_mib()) == ({("disk_too_small", "spark-b")}, 0)

    b.check_output(f"mount -o remount,size=1160m {STORE}")
    assert cluster().pull_models("lab/heavy").ok
    b.check_output(f"rm {snapshot('lab/heavy', commit)}/model-00001-*")
    assert cluster().pull_models("lab/heavy").ok


def test_a_local_folder_with_a_short_shard_is_named_and_not_copied(cluster, nodes, hub):
    commit = hub.add("lab/short")
    nodes["spark-a"].check_output(f"truncate -s 1000 {ROOT}/lab/short/{commit}/model-00002-*")

    result = cluster().pull_models(f"{ROOT}/lab/short/{commit}")

    assert (faults_of(result), nodes["spark-b"].file(STORE).exists) == ({("model_incomplete", "spark-a")}, False)
