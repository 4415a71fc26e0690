"""The roles monitoring and open_webui, with the real promtool."""

import json
import os
import re
import subprocess

import pytest
import yaml

from ansible_collections.sparkrig.cluster.plugins.module_utils import metrics
from ansible_collections.sparkrig.cluster.plugins.plugin_utils import day_to_day, monitoring, open_webui
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.keyring import Keyring
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.lock_file import Lock
from builders import names, plan_for, sparks, unit
from lab.machine import unpacked_program

RULES = {rule["alert"]: rule for rule in yaml.safe_load(monitoring.OWN_ALERTS.read_text())["groups"][0]["rules"]}
MONITORING = {"enabled": True, "address": "127.0.0.1", "port": 9190, "exporter_port": 9191, "retention_days": 30}
PAGE = {"enabled": True, "image": "a/b:1", "address": "0.0.0.0", "port": 3000, "admin_email": "a@b.c"}
RANK = {"name": "chat", "engine": "vllm", "role": "", "port": 1, "state": "failed", "stage": "", "restarts": 2}
VITALS = {"available_bytes": 2**33, "total_bytes": 2**37, "gpu": {"megahertz": 721, "percent": 96}, "ranks": [RANK]}
VITALS |= {"is_gateway_up": None, "routes": {}, "troubles": []}
READY = 'sparkrig_deployment_state{deployment="chat",state="ready"}'
# Each series with a value that raises the alert, and one that does not.
SERIES = {
    "NodeSilent": {'up{job="sparkrig"}': (0, 1)},
    "MetricsStale": {'up{job="sparkrig"}': (1, 1), "node_textfile_mtime_seconds": (0, 4000)},
    "MemoryLow": {"node_memory_MemAvailable_bytes": (2**31, 3.5 * 2**30)},
    "GpuHot": {"sparkrig_gpu_temperature_celsius": (94, 80)},
    "GpuClockStuck": {"sparkrig_gpu_clock_hertz": (721e6, 208e6), "sparkrig_gpu_utilization_ratio": (0.96, 0)},
    "LinkFailedGate": {"sparkrig_gate_faults": (1, 0)},
    "DeploymentFailed": {'sparkrig_deployment_state{state="failed"}': (1, 0)},
    "DeploymentWaiting": {'sparkrig_deployment_state{state="waiting"}': (1, 0)},
    "DeploymentInterrupted": {"sparkrig_deployment_incident_timestamp_seconds": (3000, 1)},
    "GatewayDown": {"sparkrig_gateway_up": (0, 1)},
    "ReplicaUnreachable": {'sparkrig_gateway_replica_up{deployment="chat"}': (0, 0), READY: (1, 0)},
    # The alert is expected to carry the first series' labels.
    "DeploymentNotRouted": {'sparkrig_gateway_up{deployment="chat"}': (1, 0), READY: (1, 1)},
    "NodeNeedsCare": {"sparkrig_node_troubles": (1, 0)},
}


def promtool(*words, **options):
    program, environment = unpacked_program("prometheus", "usr/bin/promtool")
    return subprocess.run(
        [program, *words], env=os.environ | environment, capture_output=True, text=True, check=False, **options
    )


@pytest.mark.parametrize("alert", RULES)
def test_an_alert_fires_for_its_trouble_and_not_for_a_healthy_node(alert, tmp_path):
    def case(number):
        series = [{"series": name, "values": f"{values[number]:.2f} " * 70} for name, values in SERIES[alert].items()]
        labels = dict(re.findall(r'(\w+)="(\w+)"', next(iter(SERIES[alert]))))
        firing = [{"exp_labels": labels, "exp_annotations": RULES[alert]["annotations"]}] * (1 - number)
        return {
            "interval": "1m",
            "input_series": series,
            "alert_rule_test": [{"alertname": alert, "eval_time": "65m", "exp_alerts": firing}],
        }

    (tmp_path / "test.yml").write_text(
        json.dumps({"rule_files": [str(monitoring.OWN_ALERTS)], "tests": [case(0), case(1)]})
    )

    run = promtool("test", "rules", tmp_path / "test.yml")

    assert run.returncode == 0, run.stdout + run.stderr


def test_prometheus_takes_the_settings_and_what_a_node_writes(tmp_path):
    files = monitoring.decide(plan_for(facts := sparks()), facts, "a", **MONITORING)["changes"]["files"]
    (tmp_path / "p.yml").write_text(files[monitoring.SETTINGS].replace(monitoring.ALERTS, str(monitoring.OWN_ALERTS)))
    figure = {"tool": "iperf3", "sender": "a", "receiver": "b", "rail": 'a"b', "gbits": 2}
    lines = [
        *metrics.of_vitals(VITALS),
        *metrics.of_gate("a", {"findings": [], "measurements": [figure, figure | {"sender": "b"}]}),
        *metrics.of_engine("chat", '# TYPE vllm:a counter\nvllm:a{engine="0"} 3.0\nvllm:a_created 1\npython_info 1\n'),
    ]

    linted = promtool("check", "metrics", input="\n".join(lines) + "\n")

    assert (promtool("check", "config", tmp_path / "p.yml").returncode, "parsing error" in linted.stderr) == (0, False)
    assert "192.168.100.11:9191" in files[monitoring.SETTINGS]
    assert {
        "sparkrig_gpu_clock_hertz{} 721000000.0",
        'sparkrig_deployment_state{deployment="chat",state="failed"} 1.0',
    } < {*lines}
    assert (lines[-1], sum("gate_bits" in line for line in lines)) == ('vllm:a{deployment="chat",engine="0"} 3.0', 1)


def test_watch_shows_a_node_on_one_line():
    assert day_to_day.describe_vitals(VITALS) == "8.0 of 128 GiB | 96%, 721 MHz | chat: failed"


@pytest.mark.parametrize(
    ("seen", "shown", "sample"),
    [
        ({"is_gateway_up": False}, "GATEWAY DOWN", "sparkrig_gateway_up{} 0.0"),
        (
            {"is_gateway_up": True, "routes": {"chat": {"a": True, "b": False}}},
            "gateway: no way to chat on b",
            'sparkrig_gateway_replica_up{deployment="chat",server="b"} 0.0',
        ),
        ({"troubles": ["the record gate is damaged"]}, "the record gate is damaged", "sparkrig_node_troubles{} 1.0"),
    ],
)
def test_watch_and_the_metrics_show_what_keeps_clients_from_a_deployment(seen, shown, sample):
    assert day_to_day.describe_vitals(VITALS | seen).endswith(f"; {shown}")
    assert sample in metrics.of_vitals(VITALS | seen)


def test_a_service_restarts_only_for_its_own_settings_and_goes_when_switched_off():
    facts = sparks()
    plan = plan_for(facts)
    first = monitoring.decide(plan, facts, "a", **MONITORING)["changes"]
    for path, text in first["files"].items():
        if path.endswith(".service"):
            facts["a"]["units"][path.rpartition("/")[2]] = unit(spec=text.split("SPARKRIG_SPEC=")[1][:16])

    def changes(**given):
        return monitoring.decide(plan, facts, "a", **MONITORING | given)["changes"]

    assert (changes()["to_start"], changes(retention_days=1)["to_start"]) == ([], ["sparkrig-prometheus.service"])
    assert (changes(enabled=False)["to_stop"], set(changes(enabled=False)["to_remove"])) == (
        first["to_start"],
        set(first["files"]),
    )


def test_the_page_is_wired_to_the_gateway_and_its_secrets_stay_the_same_and_unshown(tmp_path):
    plan = plan_for(facts := sparks(), lock=Lock(str(tmp_path / "sparks.lock.yml")))
    assert names(open_webui.decide(plan, facts, "a", PAGE, False)["findings"]) == [("bad_setting", "")]
    ring = Keyring.of(plan)
    ring.make("open-webui", ring.book())

    work = open_webui.decide(plan, facts, "a", PAGE, False)

    given = dict(line.split("=", 1) for line in open_webui.environment(plan, facts, PAGE).splitlines())
    assert (given["OPENAI_API_BASE_URL"], given["OPENAI_API_KEY"], given["ENABLE_SIGNUP"]) == (
        "http://127.0.0.1:4001/v1",
        ring.keys()["open-webui"],
        "false",
    )
    assert [name for name in given if name.endswith(("KEY", "PASSWORD")) and given[name] in json.dumps(work)] == []
    assert (
        open_webui.decide(plan, facts, "a", PAGE, False),
        open_webui.decide(plan, facts, "b", PAGE, False)["url"],
    ) == (work, "")
