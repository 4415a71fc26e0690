"""What the real playbooks refuse before any change. The nodes' facts are made up, and no node can be reached."""

import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from typer.testing import CliRunner

from builders import RAILS, address, sparks, unit
from lab.machine import CHECKOUT
from sparkrig import Cluster, InputError, cluster
from sparkrig.cli import app

READS_FACTS = """
import json
from pathlib import Path
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        facts = json.loads(Path(task_vars["made_up_facts"]).read_text())
        return {"ansible_facts": {"spark": facts[self._task.delegate_to or task_vars["inventory_hostname"]]}}
"""
TAKES_NO_LOCK = """
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp=None, task_vars=None):
        return {}
"""
SECRET = "planted-secret-of-some-length"
RUNS = {
    "plan": Cluster.plan,
    "check": lambda one: one.up(check=True),
    "up": Cluster.up,
    "tag": lambda one: one.up(tags="cluster_ssh"),
    "start": Cluster.start,
    "restart": Cluster.restart,
    "upgrade": Cluster.upgrade,
}


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    root = tmp_path_factory.mktemp("collections") / "ansible_collections/sparkrig/cluster"
    for name in ("meta", "playbooks", "plugins", "roles"):
        shutil.copytree(CHECKOUT / name, root / name, ignore=shutil.ignore_patterns("group_vars"))
    (root / "plugins/action/spark_facts.py").write_text(READS_FACTS)
    (root / "plugins/action/run_lock.py").write_text(TAKES_NO_LOCK)
    return root


@pytest.fixture
def rig(collection, tmp_path, monkeypatch):
    """Returns a function that writes an inventory with these lines as the group's variables."""
    monkeypatch.setattr(cluster, "COLLECTION", collection)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))

        def make(variables="", facts=None, on_b=None, **options):
            (tmp_path / "facts.json").write_text(json.dumps(facts or sparks()))
            shared = {
                "ansible_host": "127.0.0.1",
                "ansible_port": closed.getsockname()[1],
                "made_up_facts": str(tmp_path / "facts.json"),
                "sparkrig_transport": "tcp",
            }
            (tmp_path / "inventory/group_vars").mkdir(parents=True, exist_ok=True)
            hosts = {"sparks": {"hosts": {"a": None, "b": on_b}, "vars": shared}}
            (tmp_path / "inventory/hosts.yml").write_text(yaml.safe_dump(hosts))
            (tmp_path / "inventory/group_vars/sparks.yml").write_text(variables)
            return Cluster(tmp_path / "inventory", **options)

        yield make


def vaulted(text=SECRET):
    return "!vault " + json.dumps(VaultLib().encrypt(text, VaultSecret(b"right")).decode())


def refusals(result):
    """An error would mean that the run went on, and tried to reach a node."""
    assert result.errors == []
    assert not result.ok
    return sorted((one["name"], one["node"], one["measured"]) for one in result.findings if one["severity"] == "fault")


def went_on(result):
    return any("Check that the node is on" in error for error in result.errors)


def with_a_deployment():
    facts = sparks()
    facts["a"]["units"]["sparkrig-deployment-chat.service"] = unit()
    return facts


@pytest.mark.parametrize("run", RUNS)
def test_every_run_names_all_unusable_variables_before_any_change(rig, run):
    lines = [
        f"gateway_keys: {{me: {vaulted()}}}",
        f"models_hf_token: {vaulted()}",
        "serving_hang_timeout: 10m",
        "gateway_enabled: flase",
        "monitoring_enable: true",
    ]

    result = RUNS[run](rig("\n".join(lines), on_b={"ollama_timeout": "15m"}))

    assert refusals(result) == [
        ("bad_setting", "", "gateway_enabled: 'flase'"),
        ("bad_setting", "", "gateway_keys: a Vault value that cannot be decrypted"),
        ("bad_setting", "", "models_hf_token: a Vault value that cannot be decrypted"),
        ("bad_setting", "", "serving_hang_timeout: '10m'"),
        ("bad_setting", "b", "ollama_timeout: '15m'"),
        ("variable_misspelt", "", "monitoring_enable"),
    ]
    assert result.bad_input


@pytest.mark.parametrize("password", [None, "wrong"])
def test_a_deployments_vaulted_env_is_refused_with_the_cure(rig, password):
    declared = f"sparkrig_deployments: {{chat: {{engine: vllm, model: a/b, env: {{TOKEN: {vaulted()}}}}}}}"

    result = rig(declared, vault_password=password).plan()

    assert result.bad_input
    assert "--vault-password-file" in str(result)
    assert not went_on(result)


def test_a_password_file_opens_the_vault_and_no_refusal_quotes_what_was_in_it(rig, tmp_path):
    (tmp_path / "password").write_text("right\n")
    rig(f"gateway_keys: {{me: {vaulted()}}}\ngateway_port: {vaulted()}\nmodels_hf_token: 'ab{{{{ planted }}}}'")
    options = ["-i", str(tmp_path / "inventory"), "--vault-password-file", str(tmp_path / "password"), "--json"]

    run = CliRunner().invoke(app, ["up", *options])

    measured = [one["measured"] for one in json.loads(run.stdout)["findings"]]
    assert measured == ["gateway_port: a value of type str", "models_hf_token: a template that fails"]
    assert "planted" not in run.output


def test_variables_of_other_roles_and_of_the_owner_are_let_through(rig):
    lines = [
        "docker_package: docker-ce",
        "sparkrig_waived_findings: [variable_misspelt]",
        "my_monitoring_enabled: true",
        "gateway_port_a: 4000",
        "gateway_port: '{{ gateway_port_a }}'",
    ]

    result = rig("\n".join(lines)).up()

    assert [(one["severity"], one["measured"]) for one in result.findings] == [("waived", "docker_package")]
    assert went_on(result)


def test_listing_models_needs_no_password_for_the_gateways_keys(rig):
    assert went_on(rig(f"gateway_keys: {{me: {vaulted()}}}").models())


@pytest.mark.parametrize("method", ["status", "stop", "logs"])
def test_day_to_day_commands_go_on_while_the_inventory_is_half_edited(rig, method):
    half_edited = rig("serving_hang_timeout: 10m\nmonitoring_enable: true\nsparkrig_deployments:")

    result = getattr(half_edited, method)()

    assert not result.bad_input
    assert went_on(result)


@pytest.mark.parametrize("run", ["plan", "up", "tag", "start"])
def test_values_that_only_a_late_role_refused_stop_every_run(rig, run):
    lines = [
        "monitoring_enabled: true",
        "monitoring_port: 80",
        "open_webui_enabled: true",
        "open_webui_admin_email: nobody",
        "base_os_gpu_clock_cap_mhz: 22",
        "models_memory_share: 80",
        "gateway_address: everywhere",
        "nccl_extra_variables: {NCCL_IB_GID_INDEX: 3}",
    ]

    found = refusals(RUNS[run](rig("\n".join(lines))))

    assert {measured.partition(":")[0] for _, _, measured in found} == {
        "the role monitoring",
        "open_webui_admin_email",
        "base_os_gpu_clock_cap_mhz",
        "models_memory_share",
        "gateway_address",
        "nccl_extra_variables",
    }


def test_a_fault_on_a_node_stops_plan_and_the_tags_that_it_concerns(rig):
    facts = sparks()
    facts["b"]["docker"]["containers"] = ["owners-app"]
    busy = rig(facts=facts)

    assert [one[:2] for one in refusals(busy.plan())] == [("docker_restart_disturbs", "b")]
    assert [one[:2] for one in refusals(busy.up(tags="base_os,docker"))] == [("docker_restart_disturbs", "b")]
    assert went_on(busy.up(tags="base_os"))


@pytest.mark.parametrize(
    ("line", "run"),
    [("", Cluster.plan), ("sparkrig_deployments:", Cluster.up), ("", lambda one: one.up(tags="gateway"))],
)
def test_deployments_are_not_removed_because_the_variable_is_gone(rig, line, run):
    result = run(rig(line, with_a_deployment()))

    assert refusals(result) == [("deployments_undeclared", "", "the nodes have chat")]
    assert result.bad_input


def test_an_empty_mapping_says_that_the_removal_is_meant(rig):
    result = rig("sparkrig_deployments: {}", with_a_deployment()).up(tags="serving")

    assert [one["name"] for one in result.findings] == ["deployment_removed"]
    assert went_on(result)


def test_a_limit_does_not_renumber_half_a_rail_even_with_consent(rig):
    facts = sparks()
    address(facts["a"], "192.168.100.1/24", "192.168.101.1/24", mtu=9000)
    address(facts["b"], "192.168.100.2/24", "192.168.101.2/24", mtu=9000)
    subnets = ["10.7.0.0/24", "192.168.101.0/24"]
    lines = yaml.safe_dump(
        {"sparkrig_take_over": True, "sparkrig_rail_subnets": subnets, "sparkrig_rail_interfaces": list(RAILS)}
    )

    found = refusals(rig(lines, facts).up(limit="a", tags="base_os,fabric"))

    assert found == [("rail_limited", "a", "192.168.100.1/24 would become 10.7.0.1/24, and the run leaves out b")]


@pytest.mark.parametrize("limit", ["", " ", ",", [], ["a", ""]])
def test_no_method_takes_an_empty_limit_for_all(rig, limit):
    one = rig()
    for method in (one.up, one.upgrade, one.down, one.models):
        with pytest.raises(InputError, match="--limit is empty"):
            method(limit=limit)
    for method in (one.pull_models, one.remove_models):
        with pytest.raises(InputError, match="--limit is empty"):
            method("lab/model", limit=limit)


def test_a_limit_that_names_no_node_is_no_success(rig):
    one = rig()
    (one.inventory / "others.yml").write_text("others:\n  hosts:\n    printer:\n")

    with pytest.raises(InputError, match="names no node"):
        one.up(limit="printer")


@pytest.mark.parametrize("playbook", ["site.yml", "playbooks/stop.yml"])
def test_plain_ansible_refuses_an_empty_limit(rig, playbook):
    command = [Path(sys.executable).with_name("ansible-playbook"), playbook, "-i", rig().inventory, "--limit", ""]

    run = subprocess.run(command, cwd=CHECKOUT, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)

    assert run.returncode == 2
    assert "limit_empty" in run.stdout


def test_a_variable_outside_vars_is_refused_under_a_limit_too(rig):
    one = rig()
    with (one.inventory / "hosts.yml").open("a") as stream:
        stream.write("gateway_port: 80\n")

    ((_, _, measured),) = refusals(one.up(limit="a"))

    assert measured.startswith("gateway_port: ignored at")


def test_runs_of_one_cluster_in_several_threads_keep_their_variables_apart(rig, collection, monkeypatch, tmp_path):
    report = {
        "findings": [],
        "overview": "{{ [gateway_add_key | default(0), gateway_revoke_key | default(0)] | to_json }}",
    }
    play = [{"hosts": "sparks", "gather_facts": False, "tasks": [{"sparkrig.cluster.report": report}]}]
    own = shutil.copytree(collection, tmp_path / "ansible_collections/sparkrig/cluster")
    (own / "playbooks/keys.yml").write_text(yaml.safe_dump(play))
    monkeypatch.setattr(cluster, "COLLECTION", own)
    one = rig()

    with ThreadPoolExecutor() as pool:
        runs = [
            pool.submit(one.add_key, ["k1", "k2"]),
            pool.submit(one.add_key, "k3"),
            pool.submit(one.revoke_key, "k4"),
        ]

    assert [json.loads(run.result().overview) for run in runs] == [[["k1", "k2"], 0], [["k3"], 0], [0, ["k4"]]]
