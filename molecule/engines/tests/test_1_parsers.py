"""The presets' command lines, put to the real parsers of the versions that the roles pin."""

import json

import pytest

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.engines import FROM_STORE, presets
from lab import real_engines
from lab.machine import LIMITS, podman, role_default
from serving_builders import Served

# Each is parsed in a child of one process, which has imported the engine once.
EACH = """
import json, os, sys
import {module}
for command in json.loads(sys.argv[1]):
    if not os.fork():
        sys.argv = ["-c", *command[3:]]
        exec(command[2])
    print("exit", os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""
IMPORTS = {"vllm": "vllm.entrypoints.cli.serve", "sglang": "sglang.srt.server_args"}
LAYOUTS = {"vllm": [{"backend": "ray"}, {"pipeline_parallel": 2}], "sglang": [{"pipeline_parallel": 2}]}


def commands(engine, **declared):
    ranks = Served({"one": {"engine": engine, **declared}}).ranks("one")
    shares = ["--mem-fraction-static=0.5"] * (engine == "sglang")
    return [FROM_STORE[engine].flag_check(rank)["command"] + shares for rank in ranks]


@pytest.mark.parametrize("engine", IMPORTS)
def test_every_presets_command_lines_pass_and_an_unknown_flag_does_not(engine):
    assert role_default(engine, "image").endswith(":v" + real_engines.VERSIONS[f"{engine.upper()}_PINNED"])
    names = [name for name, preset in presets.read_all().items() if preset["engine"] == engine]
    layouts = [{"nodes": ["a"]}, {"layout": "split"}, {"kv_dtype": "fp8", "task": "embedding"}, *LAYOUTS[engine]]
    good = [command for name in names for keys in layouts for command in commands(engine, preset=name, **keys)]
    good += [one for model in ("lab/hybrid", "openai/gpt-oss-120b") for one in commands(engine, model=model)]
    bad = commands(engine, preset=names[0], nodes=["a"], args=["--no-such-flag"])
    bad += commands(engine, preset=names[0], nodes=["a"], args=["--tool-call-parser", "no-such-parser"])
    image, script = real_engines.build(f"{engine}-parser"), EACH.format(module=IMPORTS[engine])

    said = podman(
        "run", "--rm", "--network=none", *LIMITS, "--entrypoint=python3", image, "-c", script, json.dumps(good + bad)
    )

    assert [line for line in said.splitlines() if line.startswith("exit ")] == ["exit 0"] * len(good) + ["exit 2"] * 2
