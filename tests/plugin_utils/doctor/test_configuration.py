"""The report's versions, models and settings."""

from importlib.metadata import version

from ansible.errors import AnsibleError

from ansible_collections.sparkrig.cluster.plugins.module_utils.doctor import versions
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.doctor import bundle, configuration
from doctor_builders import Pair

SECRET = "correct-horse-battery"


def report(pair, variables=None):
    settings = configuration.settings(variables or {}, lambda value: value)
    return bundle.text_of(pair.case, pair.diagnose(), [], settings)


def test_the_report_has_the_versions_of_the_controller_and_the_nodes():
    text = report(Pair())

    assert f"ansible-core {version('ansible-core')}" in text
    assert "controller: sparkrig 0." in text
    assert "node1:\n  DGX OS 7.6.0\n  docker-ce 5:28.3.3-1~ubuntu.24.04~noble" in text


def test_the_report_has_the_models_and_none_of_their_free_text():
    pair = Pair()
    chat = {"engine": "vllm", "model": "lab/small", "context": "8k", "env": {"LICENCE": SECRET}}
    chat |= {"args": ["--hf-overrides", SECRET, f"--tokenizer={SECRET}"], "probe": {"prompt": SECRET, "expect": ""}}
    pair.change(declared={"chat": chat})
    locations = {"lab/small": {"revision": "c" * 40, "folder": "/store/small"}}
    pair.a.facts["records"]["models"] = {"format": 1, "locations": locations}

    text = report(pair)

    assert "chat:\n  engine: vllm\n  model: lab/small\n" in text
    assert "context: 8192" in text
    assert "names in args: --hf-overrides, --tokenizer\n" in text
    assert "names in env: LICENCE" in text
    assert "stored on node1: lab/small, revision cccccccccccc" in text
    assert SECRET not in text


def test_the_report_has_changed_settings_and_none_of_their_free_text():
    variables = {"sparkrig_rail_mtu": 9000, "serving_hang_timeout": 200, "sparkrig_transport": "tcp"}
    variables |= {"gateway_keys": {"me": SECRET}, "nccl_extra_variables": {"X": SECRET}, "own_variable": SECRET}

    text = report(Pair(), variables)

    assert "nccl_extra_variables: set, and not shown\nserving_hang_timeout: 200\nsparkrig_transport: tcp\n" in text
    assert "sparkrig_rail_mtu" not in text
    assert SECRET not in text


def test_a_setting_that_cannot_be_read_does_not_stop_the_report():
    def template(value):
        raise AnsibleError(f"cannot decrypt {value}")

    assert list(configuration.settings({"models_store": SECRET}, template)) == ["models_store: cannot be read"]


def test_a_node_gives_its_latest_release_and_its_installed_packages(tmp_path, program, monkeypatch):
    monkeypatch.setattr(versions, "DGX_RELEASE", release := tmp_path / "dgx-release")
    release.write_text('DGX_SWBUILD_VERSION="7.2.3"\nDGX_SERIAL_NUMBER="12345678"\nDGX_OTA_VERSION=7.6.0\n')
    program("dpkg-query", "echo installed runc 1.3.0-0ubuntu2; echo config-files haproxy 2.8.5-1; exit 1")

    assert versions.read() == {"DGX OS": "7.6.0", "runc": "1.3.0-0ubuntu2"}
