"""With Hugging Face itself, and the real Ollama."""

import pytest

from lab.checks import faults_of
from lab.downloads import MODEL
from lab.remote_hub import ROOT, STORE, received_mib
from lab.scenarios import CAGES

OLLAMA = "/var/lib/sparkrig/ollama"
ROLES = ["models", "serving", "ollama"]
CHAT = {"engine": "ollama", "model": MODEL, "env": {"OMP_WAIT_POLICY": "PASSIVE"}}
# Ends when the file is first read.
WATCH = """import ctypes, os, sys
libc = ctypes.CDLL(None)
libc.inotify_add_watch(events := libc.inotify_init(), os.fsencode(sys.argv[1]), 1)
os.read(events, 99)"""


@pytest.fixture
def served(cluster):
    return cluster(sparkrig_deployments={"chat": CHAT}, models_hf_endpoint="https://huggingface.co")


def test_check_foretells_the_download_and_makes_none(served, nodes):
    steps = []

    result = served.up(tags=ROLES, check=True, on_progress=steps.append)

    assert result.ok, result
    assert any(step.text.startswith(f"Would bring to spark-a, spark-b: {MODEL}") for step in steps)
    assert not any(host.file(STORE).exists or host.file("/opt/sparkrig").exists for host in nodes.values())


def test_a_model_is_downloaded_once_copied_over_both_rails_and_answers(lab, served, nodes):
    before = received_mib(nodes["spark-b"], "eth0", *CAGES[0])

    result = served.up(tags=ROLES)

    assert (result.ok, len(result.endpoints)) == (True, 2), result
    lan, *rails = (
        now - was for now, was in zip(received_mib(nodes["spark-b"], "eth0", *CAGES[0]), before, strict=True)
    )
    assert (lan < 20, min(rails) > 60, 256 <= sum(rails) < 275) == (True, True, True), (lan, rails)
    commit = nodes["spark-b"].check_output(f"runuser -u nobody -- cat {STORE}/hub/*/refs/main")
    assert f"{MODEL}: {commit}" in (lab.inventory / "hosts.lock.yml").read_text()


def test_a_rerun_changes_nothing_reads_no_weights_and_needs_no_hub(cluster, nodes):
    for host in nodes.values():
        host.check_output(
            f"systemd-run --unit=watch --collect python3 -c '{WATCH}' {STORE}/hub/*/snapshots/*/model.safetensors"
        )

    result = cluster(sparkrig_deployments={"chat": CHAT}, models_hf_endpoint="http://127.0.0.1:9").up(tags=ROLES)

    assert (result.ok, result.changed) == (True, {"spark-a": 0, "spark-b": 0}), result
    for host in nodes.values():
        assert host.run("systemctl is-active watch").succeeded
        host.check_output(f"head -c 1 {STORE}/hub/*/snapshots/*/model.safetensors > /dev/null; sleep 1")
        assert host.run("systemctl is-active watch").failed


def test_a_model_that_is_served_is_listed_so_and_not_removed(served, cluster):
    listed = {(m["place"], m["name"], *m["used_by"]) for m in served.models().models if m["node"] == "spark-b"}

    assert listed == {("sparkrig", MODEL, "chat"), ("sparkrig's Ollama", MODEL, "chat")}
    assert faults_of(served.remove_models(MODEL)) == {("model_in_use", "")}
    assert faults_of(cluster().remove_models(MODEL)) == {("model_in_use", "spark-a"), ("model_in_use", "spark-b")}


def test_a_library_model_is_downloaded_by_one_node_and_ollama_takes_it_from_the_store(cluster, nodes, undo):
    model, certificate = "localhost:5443/lab/smol:135m", "/usr/local/share/ca-certificates/registry.crt"
    for host in nodes.values():
        undo(host, "systemctl stop registry; rm -r /tmp/library")
        host.check_output(
            f"openssl req -x509 -newkey rsa:2048 -nodes -keyout /tmp/key -out {certificate} -subj /CN=localhost"
            f" -addext subjectAltName=DNS:localhost && update-ca-certificates && cp -r {OLLAMA} /tmp/library"
            " && cd /tmp/library && cp manifests/*/source/smollm2*/* manifest"
            " && old=$(basename $(ls -S blobs/* | head -1))"
            " && size=$(stat -c %s blobs/$old) && printf 00 >> blobs/$old && new=$(sha256sum blobs/$old | cut -c-64)"
            ' && mv blobs/$old blobs/sha256-$new && sed -i "s/${old#sha256-}/$new/; s/$size/$((size + 2))/" manifest'
            " && systemd-run --unit=registry --collect python3 /opt/standins/ollama_registry.py"
            f" 5443 {certificate} /tmp/key /tmp/library /tmp/library/manifest"
        )
    # The registry that spark-b sees has no weights to give.
    nodes["spark-b"].check_output("rm $(ls -S /tmp/library/blobs/* | head -1)")
    declared = cluster(sparkrig_deployments={"chat": {**CHAT, "model": model}})

    result = declared.up(tags=ROLES)

    assert (result.ok, len(result.endpoints)) == (True, 2), result
    for host in nodes.values():
        assert host.check_output(f"find {OLLAMA}/blobs -samefile {STORE}/other/*/*/sha256-*")
        host.check_output("systemctl stop registry")
    again = declared.up(tags=ROLES)
    assert again.changed == {"spark-a": 0, "spark-b": 0}
    assert {found["name"] for found in again.findings} == {"model_on_cpu", "link_unverified"}
    assert cluster().up(tags="serving").ok
    assert cluster().remove_models(model).ok


def test_a_gguf_is_one_file_for_the_store_and_ollama_and_goes_from_both(cluster, nodes, hub):
    a, b = nodes.values()
    folder, model = f"{ROOT}/lab/smol-GGUF/{'a' * 40}", "hf://lab/smol-GGUF:F16"
    # One byte more, so that it is not the file that Ollama has already.
    a.check_output(
        f"mkdir -p {folder} && cd {folder} && printf {'a' * 40} > ../main && echo other > smol-Q8_0.gguf"
        f" && cp $(ls -S {OLLAMA}/blobs/* | head -1) smol-F16.gguf && printf '\\0' >> smol-F16.gguf"
    )
    declared = cluster(sparkrig_deployments={"chat": {**CHAT, "model": model, "nodes": "spark-b"}})

    result = declared.up(tags=ROLES)

    assert (result.ok, len(result.endpoints)) == (True, 1), result
    assert b.check_output(f"find {OLLAMA}/blobs -samefile {STORE}/other/*/*/smol-F16.gguf")
    assert declared.up(tags=ROLES).changed == {"spark-a": 0, "spark-b": 0}
    assert cluster().up(tags="serving").ok
    assert cluster().remove_models([model, MODEL]).ok
    assert [host.check_output(f"find {STORE} {OLLAMA} -size +1M") for host in (a, b)] == ["", ""]
