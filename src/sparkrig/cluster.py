"""Runs the collection's playbooks through ansible-runner."""

import json
import os
import shlex
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ansible_collections.sparkrig.cluster.plugins.plugin_utils import inventory_files, playbook

from .errors import InputError
from .interrupts import Interrupt
from .results import Collector, Progress, Result

# Not resolved: in a checkout, the collection's folders are links to the root.
COLLECTION = Path(playbook.__file__).parents[2]
CALLBACKS = Path(__file__).with_name("callbacks")
PRECEDENCE = (
    "all_plugins_play,groups_plugins_play,all_inventory,groups_inventory,all_plugins_inventory,groups_plugins_inventory"
)
UNTAGGED_ROLES = ("sparkrig", "upgrade", "teardown")

OnProgress = Callable[[Progress], None] | None
Names = str | Sequence[str]


def _environment() -> dict[str, str]:
    defaults = {"ANSIBLE_PIPELINING": "True", "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3", "ANSIBLE_FORKS": "16"}
    other_collections = os.environ.get("ANSIBLE_COLLECTIONS_PATH", "~/.ansible/collections")
    other_callbacks = os.environ.get("ANSIBLE_CALLBACK_PLUGINS")
    return {name: os.environ.get(name, value) for name, value in defaults.items()} | {
        "PATH": os.pathsep.join((str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath))),
        "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join((str(COLLECTION.parents[2]), other_collections)),
        "ANSIBLE_CALLBACK_PLUGINS": os.pathsep.join(filter(None, (str(CALLBACKS), other_callbacks))),
        "ANSIBLE_PRECEDENCE": PRECEDENCE,
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "True",
        # ansible-core 2.19 sets this off in recent releases of cryptography, at every start.
        "PYTHONWARNINGS": "ignore:DSA is deprecated",
        # ansible-runner would switch it off.
        "ANSIBLE_HOST_KEY_CHECKING": "True",
    }


def _listed(names: str | Sequence[str]) -> list[str]:
    return [name.strip() for item in ([names] if isinstance(names, str) else names) for name in item.split(",") if name]


def _limiting(nodes: Names) -> list[str]:
    # An empty name, as from a variable that is not set, must not mean all. Nor must a list that came out empty.
    if nodes == [] or not all(name.replace(",", " ").strip() for name in _names(nodes)):
        raise InputError("A name in --limit is empty. To mean all nodes, leave --limit out.")
    return [f"--limit={','.join(_listed(nodes))}"] if nodes else []


def _untemplated(value: Any) -> Any:
    """Ansible takes extra variables for templates."""
    if isinstance(value, dict):
        return {key: _untemplated(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_untemplated(item) for item in value]
    return {"__ansible_unsafe": value} if isinstance(value, str) else value


def _names(models: str | Sequence[str]) -> list[str]:
    return [models] if isinstance(models, str) else list(models)


def _only(names: Names) -> dict[str, Any]:
    # An empty name, as from a variable that is not set, must not mean all.
    if not all(name.strip(", ") for name in _names(names)):
        raise InputError("A deployment's name is empty. To mean all, give no name.")
    return {"serving_only": _listed(names)}


def _key_names(names: Names) -> list[str]:
    if not _names(names) or not all(name.strip() for name in _names(names)):
        raise InputError("The key's name is empty. Name it after who will use it.")
    return _names(names)


class Cluster:
    """The nodes of one inventory. A run that fails returns a Result that says why; it does not raise."""

    def __init__(
        self,
        inventory: str | os.PathLike[str] = "inventory",
        *,
        become_password: str | None = None,
        vault_password: str | None = None,
        vault_password_file: str | os.PathLike[str] | None = None,
        variables: Mapping[str, Any] | None = None,
        variable_files: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        self.inventory = Path(inventory).expanduser().absolute()
        if not self.inventory.exists():
            raise InputError(
                f"There is no inventory at {self.inventory}. "
                "Run `sparkrig init spark-a.local spark-b.local --user YOU` to write one, or name yours with -i."
            )
        sources = inventory_files.sources(self.inventory)
        if objection := next(filter(None, map(inventory_files.objection, sources)), ""):
            raise InputError(objection)
        is_marked = any(map(inventory_files.is_marked_ini, sources))
        self._readers = {"ANSIBLE_INVENTORY_ENABLED": inventory_files.READERS} if is_marked else {}
        self._variable_files = [Path(path).expanduser().absolute() for path in variable_files]
        if missing := [str(path) for path in self._variable_files if not path.is_file()]:
            raise InputError(f"There is no file of variables at {', '.join(missing)}.")
        self._vault_options = []
        if vault_password_file is not None:
            vault_path = Path(vault_password_file).expanduser().absolute()
            if not vault_path.is_file():
                raise InputError(f"There is no file with the Vault password at {vault_path}.")
            self._vault_options = [f"--vault-password-file={vault_path}"]
        self._variables = dict(variables or {})
        self._become_password, self._vault_password = become_password, vault_password

    def up(
        self,
        *,
        tags: str | Sequence[str] = (),
        limit: str | Sequence[str] = (),
        check: bool = False,
        diff: bool = False,
        retry: bool = False,
        on_progress: OnProgress = None,
    ) -> Result:
        """Run site.yml. With `retry`, settings that have failed and been rolled back are tried again."""
        roles = sorted(role.name for role in (COLLECTION / "roles").iterdir() if role.name not in UNTAGGED_ROLES)
        # Ansible would run nothing and report success.
        if unknown := [tag for tag in _listed(tags) if tag not in (*roles, "all")]:
            raise InputError(f"No role is called {', '.join(unknown)}. The tags are {', '.join(roles)}.")
        options = [f"--tags={tag}" for tag in _listed(tags)] + ["--check"] * check + ["--diff"] * diff
        return self._run("site", options + _limiting(limit), on_progress, {"serving_retry": True} if retry else {})

    def verify(self, *, nccl: bool = False, on_progress: OnProgress = None) -> Result:
        """Measure the link now. With `nccl`, also run an all-reduce, which needs all deployments stopped."""
        return self._run("verify_nccl" if nccl else "verify", [], on_progress)

    def upgrade(self, *, limit: Names = (), check: bool = False, on_progress: OnProgress = None) -> Result:
        """Update the OS and the firmware, reboot, verify and serve again. The result's `overview` has the updates."""
        return self._run("upgrade", ["--check"] * check + _limiting(limit), on_progress)

    def down(
        self, *, weights: bool = False, limit: Names = (), check: bool = False, on_progress: OnProgress = None
    ) -> Result:
        """Take sparkrig off the nodes. The result's `overview` says what was done, and what stays."""
        given = {"teardown_weights": True} if weights else {}
        return self._run("teardown", ["--check"] * check + _limiting(limit), on_progress, given)

    def doctor(
        self, *, bundle: str | os.PathLike[str] | None = None, measure: bool = True, on_progress: OnProgress = None
    ) -> Result:
        """Examine the nodes, and change nothing. `bundle` is a file for a report that is fit to post."""
        given: dict[str, Any] = {"doctor_bundle": str(Path(bundle).expanduser().absolute())} if bundle else {}
        result = self._run("doctor", [], on_progress, given | ({} if measure else {"doctor_measure": False}))
        if result.overview:
            # What failed on the way is among the findings.
            result.errors.clear()
        return result

    def plan(self, *, on_progress: OnProgress = None) -> Result:
        """Say what would run where, in the result's `plan` and `overview`. It changes nothing."""
        return self._run("plan", [], on_progress)

    def status(self, names: Names = (), *, on_progress: OnProgress = None) -> Result:
        """Ask these deployments, or all, a real question. The result's `deployments` has an entry for each rank."""
        return self._run("status", [], on_progress, _only(names))

    def watch(self, on_progress: Callable[[Progress], None]) -> Result:
        """Hand a line on each node to `on_progress` every few seconds, until Ctrl-C."""
        return self._run("watch", [], on_progress)

    def logs(
        self, names: Names = (), *, lines: int = 100, follow: bool = False, on_progress: OnProgress = None
    ) -> Result:
        """Each rank's last lines, in the result's `logs`. With `follow` they go to `on_progress`, until Ctrl-C."""
        return self._run("logs", [], on_progress, _only(names) | {"logs_lines": lines, "logs_follow": follow})

    def start(self, names: Names = (), *, on_progress: OnProgress = None) -> Result:
        """Start these deployments, or all, as the inventory declares them."""
        return self._run("start", [], on_progress, _only(names))

    def stop(self, names: Names = (), *, on_progress: OnProgress = None) -> Result:
        """Stop these deployments, or all. They stay stopped until `start`."""
        return self._run("stop", [], on_progress, _only(names))

    def restart(self, names: Names = (), *, on_progress: OnProgress = None) -> Result:
        """Restart these deployments, or all. One that `stop` holds stays stopped."""
        return self._run("restart", [], on_progress, _only(names))

    def keys(self, *, on_progress: OnProgress = None) -> Result:
        """List the gateway's keys, in the result's `gateway`. It changes nothing."""
        return self._keys({}, on_progress, ["--check"])

    def add_key(self, name: Names, *, on_progress: OnProgress = None) -> Result:
        """Make a key with this name, or one for each of several. The result's `gateway` names their files."""
        return self._keys({"gateway_add_key": _key_names(name)}, on_progress)

    def revoke_key(self, name: Names, *, on_progress: OnProgress = None) -> Result:
        """Refuse new requests with this key, or with each of several, for good."""
        return self._keys({"gateway_revoke_key": _key_names(name)}, on_progress)

    def _keys(self, change: dict[str, Any], on_progress: OnProgress, options: Sequence[str] = ()) -> Result:
        result = self._run("keys", options, on_progress, change)
        if result.ok:
            # Other nodes than the gateway's may be away.
            result.errors.clear()
        return result

    def models(self, *, limit: str | Sequence[str] = (), on_progress: OnProgress = None) -> Result:
        """List the models on the nodes, in the result's `models`."""
        return self._run("models_list", _limiting(limit), on_progress)

    def pull_models(
        self,
        models: str | Sequence[str],
        *,
        revision: str | None = None,
        update: bool = False,
        force: bool = False,
        limit: str | Sequence[str] = (),
        on_progress: OnProgress = None,
    ) -> Result:
        """Bring models to the nodes. `update` resolves them anew, and `force` takes one that cannot fit."""
        wanted = [{"model": model, "revision": revision} for model in _names(models)]
        given: dict[str, Any] = {"models_pull": wanted, "models_update": _names(models) if update else []}
        return self._run("models_pull", _limiting(limit), on_progress, given | {"__models_force": force})

    def verify_models(self, models: str | Sequence[str] = (), *, on_progress: OnProgress = None) -> Result:
        """Hash the stored models again, these or all, and replace the files that are damaged."""
        return self._run("models_verify", (), on_progress, {"models_to_verify": _names(models)})

    def remove_models(
        self, models: str | Sequence[str], *, limit: str | Sequence[str] = (), on_progress: OnProgress = None
    ) -> Result:
        """Remove models that nothing uses from sparkrig's own folders. NAME@COMMIT removes one revision."""
        return self._run("models_remove", _limiting(limit), on_progress, {"models_remove": _names(models)})

    def _run(
        self, name: str, options: Sequence[str], on_progress: OnProgress, given: dict[str, Any] | None = None
    ) -> Result:
        import ansible_runner

        # Passwords are typed at Ansible's prompts, so they reach neither a command line nor a file.
        prompts = [
            ("--ask-become-pass", r"BECOME password.*:\s*$", self._become_password),
            ("--ask-vault-pass", r"Vault password.*:\s*$", self._vault_password),
        ]
        asked = [(flag, prompt, password) for flag, prompt, password in prompts if password is not None]
        collector = Collector(on_progress)
        # ansible-runner leaves the whole environment and all output in its folder, so that is private and short-lived.
        with tempfile.TemporaryDirectory(prefix="sparkrig-") as private, Interrupt() as interrupt:
            variables = Path(private, "variables.json")
            variables.write_text(
                json.dumps({**self._variables, **_untemplated(given or {}), playbook.STRUCTURED: True}, default=str)
            )
            sources = [f"--extra-vars=@{path}" for path in (*self._variable_files, variables)] + self._vault_options
            runner = ansible_runner.run(
                private_data_dir=private,
                project_dir=str(Path.cwd()),
                playbook=f"sparkrig.cluster.{name}",
                cmdline=shlex.join([f"--inventory={self.inventory}", *sources, *options, *(a[0] for a in asked)]),
                passwords={prompt: password for _, prompt, password in asked},
                envvars=_environment() | self._readers | {"SPARKRIG_RUN_FOLDER": private},
                settings={"pexpect_timeout": 0.5},
                suppress_env_files=True,
                fact_cache_type="memory",
                event_handler=lambda event: interrupt.watch(collector.handle, event),
                cancel_callback=interrupt.is_overdue,
                quiet=True,
            )
        result = collector.finish(runner.rc)
        # Ansible skips a play whose hosts are all left out, and reports success.
        if result.ok and not result.changed and any(option.startswith("--limit=") for option in options):
            raise InputError("--limit names no node of the cluster. To mean all nodes, leave --limit out.")
        return result
