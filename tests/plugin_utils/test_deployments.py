import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import (
    deployments,
    endpoints,
    services,
    settings,
    side_services,
)
from builders import names, plan_for, sparks, unit

CHAT = {"engine": "ollama", "model": "gpt-oss:20b"}
UNIT = "sparkrig-deployment-chat.service"


def ports(plan):
    return {deployment["name"]: deployment["port"] for deployment in plan["deployments"]}


def listen(facts, port, unit=""):
    facts["network"]["listeners"].append({"address": "*", "port": port, "program": "ollama", "unit": unit})


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"engine": "olama"}, "Did you mean ollama?"),
        ({"model": None}, "chat.model: missing"),
        ({"model": "Qwen/Qwen3 8B"}, "owner/name on Hugging Face"),
        ({"model": "~/model.gguf"}, "absolute path"),
        ({"contxt": 1}, "Did you mean context?"),
        ({"context": True}, "whole number"),
        ({"port": 80}, "from 1024"),
        ({"nodes": ["c"]}, "among a, b"),
        ({"nodes": []}, "at least one"),
        ({"layout": "split"}, "cannot split"),
        ({"args": ["--fast"]}, "takes no flags"),
        ({"env": {"OLLAMA_HOST": "0.0.0.0"}}, "port and expose"),
        ({"env": {"A B": "x"}}, "letters, digits"),
    ],
)
def test_a_bad_declaration_is_named_with_its_cure(change, said):
    parsed, found = deployments.parse({"chat": CHAT | change}, ["a", "b"])

    assert (parsed, len(found)) == ([], 1)
    assert said in " ".join(found[0].values())


@pytest.mark.parametrize("name", ["../x", "a b", "a@b", "-a", "a\n", "x" * 64, "%i"])
def test_a_name_that_could_escape_a_path_or_unit_is_refused(name):
    assert names(deployments.parse({name: CHAT}, ["a"])[1]) == [("bad_deployment", "")]


@pytest.mark.parametrize("model", ["qwen3", "me/mine:v1", "hf.co/me/Some-GGUF:Q4_K_M", "/models/a b.gguf"])
def test_values_are_read_as_people_type_them(model):
    typed = {"engine": "Ollama", "model": model, "nodes": "b", "context": "8192", "expose": "yes"}

    (parsed,), found = deployments.parse({"chat": typed}, ["a", "b"])

    assert (parsed["nodes"], parsed["context"], parsed["expose"], found) == (["b"], 8192, True, [])


def test_names_that_ollamas_store_would_confuse_are_refused():
    assert len(deployments.parse({"qwen3": CHAT, "other": CHAT | {"model": "qwen3:latest"}}, ["a"])[1]) == 1
    assert len(deployments.parse({"chat": CHAT, "Chat": CHAT}, ["a"])[1]) == 2


def test_the_owners_ollama_keeps_its_port_and_ours_keep_theirs():
    facts = sparks()
    listen(facts["b"], 11434, "ollama.service")
    assert ports(plan_for(facts, {"chat": CHAT})) == {"chat": 11435}

    facts = sparks()
    facts["a"]["records"]["deployment-chat"] = {"engine": "ollama", "port": 11434}
    listen(facts["a"], 11434, UNIT)
    assert ports(plan_for(facts, {"another": CHAT, "chat": CHAT})) == {"another": 11435, "chat": 11434}


def test_one_port_twice_is_a_fault_only_on_a_shared_node():
    def found(nodes):
        declared = {"x": CHAT | {"port": 9000, "nodes": "a"}, "y": CHAT | {"port": 9000, "nodes": nodes}}
        return names(plan_for(sparks(), declared)["findings"]["serving"])

    assert (found("b"), found("a,b")) == ([], [("port_taken", "a")])


def test_a_command_stays_text_in_a_unit():
    assert side_services.quote_command(["/a b/%n", '$X "y"']) == '"/a b/%%n" "$$X \\"y\\""'


def test_an_engines_role_removes_only_what_is_declared_absent():
    facts = sparks()
    facts["a"]["units"] |= {UNIT: unit(), "sparkrig-deployment-undeclared.service": unit()}
    plan = plan_for(facts, {"chat": CHAT | {"state": "absent"}})

    assert [left["name"] for left in services.leftovers(plan, "a", facts["a"], "ollama")] == ["chat"]
    assert [left["name"] for left in services.leftovers(plan, "a", facts["a"])] == ["chat", "undeclared"]


def test_a_renamed_deployment_does_not_start_on_its_old_selfs_port():
    facts = sparks()
    facts["a"]["units"][UNIT] = unit()
    listen(facts["a"], 11434, UNIT)

    assert names(services.blocked_ports(plan_for(facts, {"new": CHAT}), "a", facts["a"])) == [("port_taken", "a")]
    assert services.blocked_ports(plan_for(facts, {"chat": CHAT}), "a", facts["a"]) == []


def test_the_curl_line_logs_in_as_ansible_does():
    (deployment,) = plan_for(sparks(), {"chat": CHAT})["deployments"]
    connection = {"ansible_host": "a.local", "ansible_user": "me", "ansible_port": 2222}

    curl = endpoints.endpoint(deployment, "a", "chat", "Paris", connection)["curl"]

    assert curl.endswith("| ssh -p 2222 me@a.local curl -sS http://127.0.0.1:11434/v1/chat/completions --json @-")


@pytest.mark.parametrize(
    "raw",
    [
        {"transport": "infiniband"},
        {"rail_subnets": ["10.0.0.0/24", "10.0.0.0/25"]},
        {"rail_subnets": ["10.0.0.1/24"]},
        {"rail_subnets": ["8.8.8.0/24"]},
        {"waived_findings": ["rdma_slwo"]},
        {"waived_findings": ["no_cable"]},
        {"service_user": "root"},
        {"gid_index": -1},
    ],
)
def test_a_bad_setting_is_named(raw):
    (found,) = settings.parse(raw)[1]

    assert found["measured"].startswith(f"sparkrig_{next(iter(raw))}: ")


def test_a_misspelt_or_lopsided_setting_is_not_ignored():
    assert [f["cure"] for f in settings.misspelt(["sparkrig_deployment", "sparkrig_my_own", "sparkrig_gpu"])] == [
        "Did you mean sparkrig_deployments?"
    ]
    assert len(settings.disagreements({"a": {"transport": "tcp"}, "b": {"rail_interfaces": ["x"]}})) == 1
