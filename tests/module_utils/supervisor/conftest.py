import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.module_utils import files
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import spec as specs
from ansible_collections.sparkrig.cluster.plugins.module_utils.serving import states
from ansible_collections.sparkrig.cluster.plugins.module_utils.supervisor import activity
from serving_builders import Served


@pytest.fixture(autouse=True)
def _no_real_engines(monkeypatch):
    """A rank kills what is left in its unit. On a developer's machine or beside a lab, that could be a real `chat`."""
    monkeypatch.setattr(activity.units, "of_process", lambda _: "")


@pytest.fixture
def docker(program, tmp_path):
    """Installs a Docker that answers, and whose images have this entrypoint."""

    def install(entrypoint=None):
        config = json.dumps({"Entrypoint": entrypoint})
        program("docker", f"case $1 in info) echo {tmp_path};; image) echo '{config}';; esac")

    install()
    return install


@pytest.fixture
def declare(model_node, docker, tmp_path, monkeypatch):
    """Writes a rank's spec as the role does, and returns it."""
    monkeypatch.setattr(specs, "FOLDER", tmp_path)
    monkeypatch.setattr(files, "RUNTIME", tmp_path / "run")
    monkeypatch.setattr(states, "UNSAVED", tmp_path / "run/unsaved-states")
    monkeypatch.setattr(specs, "program_version", lambda: 1)

    def write(rank=0, settings=None, **changes):
        deployment = {"engine": "vllm", "model": "lab/model", "layout": "split"} | changes
        spec = Served({"chat": deployment}, **settings or {}).specs("chat")[rank]
        specs.path_of("chat").write_text(json.dumps(spec))
        return specs.read("chat")

    return write
