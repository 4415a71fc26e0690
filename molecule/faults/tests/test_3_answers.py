"""A planned change cuts no answer, and an answer that a crash cuts ends as an error."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.clients import Stream
from lab.faults import COPIES, DEPLOYMENTS, SPLIT, until
from lab.scenarios import A, B

# Like Ollama, or an older vLLM, these end at SIGTERM without finishing their answers.
ABRUPT = {name: one | {"args": [*one.get("args", []), "--shutdown-timeout", "0"]} for name, one in DEPLOYMENTS.items()}
ANSWER_SECONDS = 8


def assert_none_was_cut(streams, *models):
    assert [stream for stream in streams if stream.is_cut or stream.ended_silently] == []
    assert {stream.model for stream in streams if stream.is_whole} == set(models)


@pytest.mark.usefixtures("restore")
def test_a_change_a_restart_and_a_stop_cut_no_answer_and_replicas_refuse_none_until_the_stop(rig, admin):
    admin.declaring(sparkrig_deployments=ABRUPT).must("up", "--tags=vllm")
    changed = admin.declaring(sparkrig_deployments={name: one | {"context": 2048} for name, one in ABRUPT.items()})

    for words in (["up", "--tags=vllm"], ["restart"], ["stop"]):
        before = rig.containers(), rig.containers(COPIES)
        rig.until_served()
        with rig.gateway().streaming([SPLIT, COPIES, COPIES], ANSWER_SECONDS) as streams:
            changed.must(*words)

        assert_none_was_cut(streams, SPLIT, COPIES)
        for host in rig.hosts.values():
            assert "fence_" not in host.check_output("nft list ruleset")
        for was, now in zip(before, (rig.containers(), rig.containers(COPIES)), strict=True):
            assert set(was.values()).isdisjoint(now.values()), words
        if words != ["stop"]:
            assert [stream for stream in streams if stream.model == COPIES and stream.error] == []


@pytest.mark.usefixtures("restore")
def test_a_stop_waits_for_an_answer_only_as_long_as_is_set_and_then_says_so(rig, admin):
    impatient = admin.declaring(sparkrig_deployments=ABRUPT, serving_drain_timeout=1)
    impatient.must("up", "--tags=vllm")
    rig.until_served()
    stream = Stream(SPLIT)

    with ThreadPoolExecutor() as pool:
        pool.submit(rig.gateway().read, stream, {"stand_in_seconds": 120})
        until(lambda: stream.text, lambda: stream)
        stop = impatient.must("stop", SPLIT)

    assert ("requests_cut", A) in stop.named("warning")
    assert stream.error, stream


@pytest.mark.usefixtures("admin")
@pytest.mark.parametrize("node", [A, B], ids=["head", "worker"])
def test_an_answer_that_a_crash_cuts_is_an_error_in_the_openai_client(rig, node):
    stream, ready_since = Stream(SPLIT), rig.state()["since"]

    with ThreadPoolExecutor() as pool:
        pool.submit(rig.gateway().read, stream, {"stand_in_seconds": 60})
        until(lambda: stream.text, lambda: stream)
        rig.signal_rank(node, "KILL")

    rig.until_ready(ready_since)
    rig.until_served()
    assert stream.error, stream
    assert not stream.finish_reason, stream
