"""The lab's commands, which the Makefile calls."""

import argparse
import json
import subprocess
import sys

from . import bench_copy, bench_gate, bench_gateway, bench_recovery, bench_rerun, bench_scale, installs, releases
from .machine import CHECKOUT, LabError, run, say
from .nodes import Lab
from .scenarios import SCENARIO_BY_LAB, UPGRADE


def test(name: str) -> None:
    if name == UPGRADE.name:
        releases.require_commit(releases.OLDEST)
    # The nodes are started here and not by Molecule, where sudo would have no terminal to ask on.
    with Lab(name).fresh():
        run("molecule", "reset", "--scenario-name", name, cwd=CHECKOUT)
        molecule = ["molecule", "test", "--scenario-name", name, "--destroy=never"]
        if subprocess.run(molecule, cwd=CHECKOUT, check=False).returncode:
            raise LabError(f"the scenario {name} failed. docs/lab.md shows how to keep the nodes and look around.")


def demo() -> None:
    lab = Lab("demo")
    lab.up()
    up = ["sparkrig", "up", "--inventory", str(lab.inventory)]
    if subprocess.run(up, check=False).returncode:
        raise LabError("site.yml failed on the demo nodes. `make demo-down` removes them.")
    say("asking through the gateway, with the curl line of that summary")
    request = json.loads(run(*up, "--tags=ollama,gateway", "--json"))["requests"]["chat"]
    print(f"\n{json.loads(run('sh', '-c', request))['choices'][0]['message']['content']}\n", flush=True)
    inventory = lab.inventory.relative_to(CHECKOUT)
    say(f"to go on, run `. .venv/bin/activate`, and add `-i {inventory}` to each command, as in:")
    print(f"  sparkrig chat -i {inventory}\n  sparkrig status -i {inventory}", flush=True)
    say("the nodes keep running; `make demo-down` removes them")


def main() -> None:
    parser = argparse.ArgumentParser(prog="lab")
    commands = parser.add_subparsers(required=True)
    for name, action in (("up", lambda name: Lab(name).up()), ("down", lambda name: Lab(name).down()), ("test", test)):
        command = commands.add_parser(name)
        command.add_argument("name", choices=SCENARIO_BY_LAB)
        command.set_defaults(action=action)
    commands.add_parser("demo").set_defaults(action=demo)
    commands.add_parser("test-install").set_defaults(action=installs.main)
    commands.add_parser("bench-rerun").set_defaults(action=bench_rerun.main)
    commands.add_parser("bench-scale").set_defaults(action=bench_scale.main)
    commands.add_parser("bench-gate").set_defaults(action=bench_gate.main)
    commands.add_parser("bench-gateway").set_defaults(action=bench_gateway.main)
    commands.add_parser("bench-copy").set_defaults(action=bench_copy.main)
    commands.add_parser("bench-recovery").set_defaults(action=bench_recovery.main)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("action")(**arguments)
    except LabError as error:
        sys.exit(f"lab: {error}")


if __name__ == "__main__":
    main()
