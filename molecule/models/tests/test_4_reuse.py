"""What the owner has already, and what was chosen before."""

import shlex

from lab.checks import faults_of
from lab.remote_hub import RECORD, ROOT, STORE, hashes, received_mib, snapshot
from lab.scenarios import CAGES

CACHE = "/home/owner/.cache/huggingface"
STATE = f"find {CACHE} -printf '%p %y %m %u %s %T@\\n' | sort"


def test_a_root_owned_cache_on_the_peer_supplies_a_cluster_with_no_internet(cluster, nodes, hub, undo):
    (a, b), commit = nodes.values(), hub.add("lab/owned", mib=32)
    undo(b, f"rm -r {CACHE}")
    # The first shard lies in the shared blobs of newer clients, the rest where older ones put it.
    b.check_output(
        f"/opt/standins/fake_model.py /tmp/owned 2 {32 * 2**20} && r={CACHE}/hub/models--lab--owned"
        f" && mkdir -p $r/blobs $r/snapshots/{commit} {CACHE}/hub/blobs/aa && cd /tmp/owned/{commit}"
        " && for f in *.json *.safetensors; do"
        " case $f in *.json) h=$(git hash-object $f);; *) h=$(sha256sum $f | cut -c-64);; esac;"
        f" case $f in model-00001*) cp $f {CACHE}/hub/blobs/aa/aa01; ln -s ../../blobs/aa/aa01 $r/blobs/$h;;"
        " *) cp $f $r/blobs/$h;; esac;"
        f" ln -s ../../blobs/$h $r/snapshots/{commit}/$f; done && rm -r /tmp/owned"
    )
    before = b.check_output(STATE)
    hub.stop()

    result = cluster().pull_models("lab/owned")

    assert (result.ok, [found["name"] for found in result.findings]) == (True, ["model_unconfirmed"]), result
    assert all(hashes(host, snapshot("lab/owned", commit)) == hub.hashes("lab/owned", commit) for host in (a, b))
    assert int(b.check_output(f"du -scm {CACHE} {STORE} | tail -1").split()[0]) < 70
    assert {m["place"] for m in cluster().models(limit="spark-b").models if m["whole"]} == {"sparkrig", "Hugging Face"}
    assert cluster().remove_models("lab/owned").ok
    assert faults_of(cluster().remove_models("lab/owned")) == {("model_not_stored", "")}
    assert b.check_output(STATE) == before


def test_a_local_folder_on_one_node_reaches_the_other_and_follows_its_changes(cluster, nodes, hub, undo):
    (a, b), commit = nodes.values(), hub.add("lab/mine")
    path = "/home/owner/my {{ 1 + 1 }} $model's"
    undo(a, f"rm -r {shlex.quote(path)}")
    a.check_output(f"cp -r {ROOT}/lab/mine/{commit} {shlex.quote(path)}")

    def stored():
        result = cluster().pull_models(path)
        assert result.ok, result
        return hashes(b, b.check_output(f"ls -td {STORE}/other/*/* | head -1"))

    assert stored() == hashes(a, path) != {}
    later, start = hub.add("lab/mine", seed="later"), sum(received_mib(b, *CAGES[0]))
    a.check_output(f"cp {ROOT}/lab/mine/{later}/model-00002-* {shlex.quote(path)}")
    assert (stored(), sum(received_mib(b, *CAGES[0])) - start < 12) == (hub.hashes("lab/mine", later), True)


def test_a_shared_mount_is_used_as_it_is_as_a_source_and_as_the_store(cluster, nodes, hub, undo):
    (a, b), commit = nodes.values(), hub.add("lab/shared", mib=16)
    undo(a, "rm -rf /srv/shared/*")
    a.check_output(f"cp -r {ROOT}/lab/shared/{commit} /srv/shared/theirs")
    start = sum(received_mib(b, *CAGES[0]))

    assert cluster(models_search_paths=["/srv/shared"]).pull_models("lab/shared").ok
    assert hashes(b, snapshot("lab/shared", commit)) == hub.hashes("lab/shared", commit)
    assert (hub.served_mib(), b.check_output(f"du -sm {STORE}").split()[0]) == (0, "1")

    shared = cluster(models_store="/srv/shared/store")
    assert shared.pull_models("lab/shared").ok
    assert hashes(b, snapshot("lab/shared", commit, "/srv/shared/store")) == hub.hashes("lab/shared", commit)
    assert (hub.served_mib(), sum(received_mib(b, *CAGES[0])) - start < 2) == (32, True)
    assert shared.pull_models("lab/shared").changed == {"spark-a": 0, "spark-b": 0}


def test_the_revision_outlives_the_nodes_and_moves_only_on_request(cluster, nodes, hub):
    first, b = hub.add("lab/moving", shards=3), nodes["spark-b"]
    declared = cluster(models_extra=["lab/moving"])
    assert declared.up(tags="models").ok
    later = hub.add("lab/moving", shards=3, seed="later")
    for host in nodes.values():
        host.check_output(f"rm -r {STORE} {RECORD}")

    def current():
        return b.check_output(f"cat {STORE}/hub/*/refs/main")

    assert (declared.up(tags="models", limit="spark-a").ok, b.file(STORE).exists) == (True, False)
    assert (declared.up(tags="models", limit="spark-b").ok, current()) == (True, first)
    hub.reset()
    assert (declared.pull_models("lab/moving", update=True).ok, current(), hub.served_mib()) == (True, later, 8)
    assert declared.remove_models(f"lab/moving@{first[:12]}").ok
    assert (b.check_output(f"ls {STORE}/hub/*/snapshots"), declared.up(tags="models").ok) == (later, True)
    assert hub.served_mib() == 8
