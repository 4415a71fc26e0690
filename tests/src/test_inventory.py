"""What is refused in an inventory before any node is asked."""

import json
import socket

import pytest

from sparkrig import Cluster, InputError


def check_inventory(tmp_path, name, content):
    """Through the plays that come before any node is asked."""
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Cluster(tmp_path / name)._run("require_nodes", [], None)


@pytest.mark.parametrize(
    ("name", "text"), [("hosts", "[sparks]\r\nspark-a\r\n"), ("hosts.yml", "sparks:\r\n  hosts:\r\n    spark-a:\r\n")]
)
def test_an_inventory_from_windows_is_read(tmp_path, name, text):
    assert check_inventory(tmp_path, name, "\ufeff" + text).ok
    with pytest.raises(InputError, match="Save it as UTF-8"):
        check_inventory(tmp_path, name, text.encode("utf-16"))


@pytest.mark.parametrize("line", ["\tspark-b:", "   spark-b:", "    spark-b: {a: b"])
def test_bad_yaml_is_told_once_with_its_place(tmp_path, line):
    result = check_inventory(tmp_path, "hosts.yml", f"sparks:\n  hosts:\n    spark-a:\n{line}\n")

    (error,) = result.errors
    assert (result.bad_input, error.count("YAML parsing failed"), "plugin" in error) == (True, 1, False), error
    assert f"Origin: {tmp_path / 'hosts.yml'}:" in error
    assert "Indent with spaces" in error


def test_hidden_files_are_left_out_as_by_ansible(tmp_path):
    (tmp_path / "hosts.yml").write_text(PLACED)
    (tmp_path / ".old.yml").write_text(PLACED + "gateway_port: 80\n")
    (tmp_path / "._hosts.yml").write_text(PLACED, encoding="utf-16")

    assert Cluster(tmp_path)._run("require_nodes", [], None).ok


def aliased(levels):
    lines = (f"    l{n}: &l{n} [{', '.join([f'*l{n - 1}' if n else 'x'] * 8)}]\n" for n in range(levels + 1))
    return f"  hosts:\n    a:\n  vars:\n{''.join(lines)}    sparkrig_deployments: {{chat: {{args: *l{levels}}}}}\n"


@pytest.mark.parametrize("text", [aliased(30), "  vars: &all {a: *all}\n"])
def test_aliases_that_ansible_would_never_get_through_are_refused(tmp_path, text):
    (tmp_path / "hosts.yml").write_text(f"sparks:\n{text}")

    with pytest.raises(InputError, match="too large"):
        Cluster(tmp_path)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("  hosts:\n    spark[1:200]:\n", "200 nodes"),
        ("  hosts:\n    a;b:\n", "the node 'a;b'"),
        (aliased(4), "too large"),
        ("  hosts:\n    a:\n  vars:\n    spark_rig_deployments: {}\n", "Did you mean sparkrig_deployments?"),
    ],
)
def test_what_is_too_large_unsafe_or_misspelt_is_refused_before_any_node_is_asked(tmp_path, text, said):
    result = check_inventory(tmp_path, "hosts.yml", f"sparks:\n{text}")

    assert (result.bad_input, [said in json.dumps(one) for one in result.findings]) == (True, [True]), result


PLACED = "sparks:\n  hosts:\n    a:\n  vars:\n    sparkrig_deployments: {}\n"


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (PLACED + "sparkrig_deployments:\n  chat:\n    engine: vllm\n", "sparkrig_deployments: ignored at {}:6"),
        (PLACED + "open_webui_enabled: true\n", "open_webui_enabled: ignored at {}:6"),
        (PLACED + "  models_hf_token: !unsafe hunter2\n", "models_hf_token: ignored at {}:6"),
        ("sparks:\n  hosts:\n    a:\n    gateway_keys: {me: x}\n", "gateway_keys: ignored at {}:4"),
        ("all:\n  children:\n    sparks: {hosts: {a: }, gateway_port: 80}\n", "gateway_port: ignored at {}:3"),
    ],
)
def test_a_variable_outside_vars_is_refused_with_its_line(tmp_path, text, place):
    result = check_inventory(tmp_path, "hosts.yml", text)

    measured = [one["measured"] for one in result.findings]
    assert (result.ok, result.bad_input, measured) == (False, True, [place.format(tmp_path / "hosts.yml")])


def test_a_group_may_have_a_variables_name(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", PLACED + "gateway_node:\n  hosts:\n    a:\nmodels_extra:\n")

    assert (result.ok, result.findings) == (True, [])


def test_a_file_of_variables_beside_the_hosts_counts_only_if_it_is_given_as_one(tmp_path):
    (tmp_path / "hosts.yml").write_text(PLACED)
    (own := tmp_path / "own.yml").write_text("gateway_keys: {}\nmodels_hf_token: {}\ngateway_port: 80\n")

    outcomes = [Cluster(tmp_path, variable_files=given)._run("require_nodes", [], None) for given in ([], [own])]

    assert [[one["measured"].split(":")[0] for one in result.findings] for result in outcomes] == [["gateway_port"], []]


def test_a_node_that_refuses_the_connection_gets_the_cure(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        own = f"{{ansible_host: 127.0.0.1, ansible_port: {closed.getsockname()[1]}}}"
        (tmp_path / "hosts.yml").write_text(f"sparks:\n  hosts:\n    a: {own}\n")

        (error,) = Cluster(tmp_path).plan().errors

    assert "Check that the node is on" in error


def test_deployments_under_another_name_are_warned_of(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", "sparks:\n  hosts:\n    a: {deployments: {c: {engine: vllm}}}\n")

    assert (result.ok, [one["cure"] for one in result.findings]) == (True, ["Did you mean sparkrig_deployments?"])


def test_a_key_that_is_there_twice_is_not_dropped_in_silence(tmp_path):
    result = check_inventory(tmp_path, "hosts.yml", "sparks:\n  hosts:\n    a:\n    a:\n")

    assert [(one["name"], "hosts.yml:4" in one["measured"]) for one in result.findings] == [("key_repeated", True)]
