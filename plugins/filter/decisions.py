"""Doors from the roles into plugin_utils. They are private to this collection."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from ..module_utils import additions, findings, records
from ..module_utils.fabric import gate
from ..plugin_utils import (
    base_os,
    deployments,
    docker,
    gate_records,
    gate_work,
    hotplug,
    monitoring,
    nccl,
    open_webui,
    preflight,
    rail_changes,
    role_options,
    services,
    teardown,
    trust,
    upgrade,
    values,
)
from ..plugin_utils.gateway import work as gateway
from ..plugin_utils.models import choice, request, run, secrets, upkeep
from ..plugin_utils.plain import plain
from ..plugin_utils.supervision import (
    agenda,
    all_reduce,
    artifacts,
    differences,
    flag_checks,
    ollama_specs,
    room,
    specs,
    work,
)

DECISIONS: dict[str, Callable[..., Any]] = {
    "accounts_without_key": trust.accounts_without_key,
    "additions_text": additions.text_with,
    "all_reduce_image": all_reduce.image_of,
    "all_reduce_obstacles": all_reduce.obstacles,
    "all_reduce_spec": all_reduce.spec_of,
    "all_reduce_verdict": all_reduce.judge,
    "apt_update_findings": base_os.apt_update_findings,
    "artifact_copies": artifacts.copies,
    "base_os_changes": base_os.changes,
    "blocked_ports": services.blocked_ports,
    "concerns_engine": work.concerns,
    "docker_changes": docker.changes,
    "findings_of": findings.findings_of,
    "flag_checks": flag_checks.outstanding,
    "gate_caution": gate_work.caution,
    "gate_lost_nodes": gate_records.lost_nodes,
    "gate_open_ports": gate.open_ports,
    "gate_outcome": gate_work.outcome,
    "gate_record": gate_work.record,
    "gate_stopped": gate_records.is_stopped,
    "gate_work": gate_work.decide,
    "gateway_certificate": gateway.read_certificate,
    "has_fault": findings.has_fault,
    "hotplug_change": hotplug.change,
    "leftover_services": services.leftovers,
    "making_room": room.making_room,
    "missing_packages": base_os.missing_packages,
    "model_paths": deployments.model_paths,
    "models_decision": run.decide,
    "models_head_start": run.head_start,
    "models_image_copies": run.image_copies,
    "models_lock_text": run.lock_text,
    "models_narrowed": choice.narrowed,
    "models_objections": upkeep.objections,
    "models_provided": run.provided,
    "models_publication": run.publication,
    "models_questions": choice.questions,
    "models_removals": upkeep.removals,
    "models_request": request.make,
    "models_secret_problems": secrets.problems,
    "models_secrets": secrets.pack,
    "models_sought": request.survey_arguments,
    "models_transfers": run.transfers,
    "models_unpinned": upkeep.lock_text,
    "models_verification": upkeep.verification,
    "monitoring_work": monitoring.decide,
    "nccl_files": nccl.files,
    "ollama_needs_preparing": ollama_specs.needs_preparing,
    "ollama_started_on": ollama_specs.started_on,
    "ollama_survey_is_stale": ollama_specs.is_survey_stale,
    "open_webui_environment": open_webui.environment,
    "open_webui_work": open_webui.decide,
    "preflight_problems": preflight.problems,
    "restart_reasons": differences.of_services,
    "record_path": records.path_of,
    "record_text": records.text_of,
    "removal_notes": services.removal_notes,
    "role_default": role_options.default_of,
    "service_account_ready": base_os.service_account_ready,
    "services_to_ask": agenda.to_ask,
    "spec_text": specs.file_text,
    "splits_limited": work.limited_splits,
    "splits_losing_a_rank": services.losing_a_rank,
    "ssh_trust": trust.decide,
    "supervision_work": work.decide,
    "teardown_obstacles": teardown.obstacles,
    "teardown_overview": teardown.describe,
    "unconfirmed_rails": rail_changes.unconfirmed,
    "upgrade_unfinished": upgrade.unfinished,
    "upgrade_work": upgrade.decide,
    "words": values.words,
}


def _on_plain_values(decision: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(decision)
    def door(*args: Any, **options: Any) -> Any:
        return decision(*plain(args), **plain(options))

    return door


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {name: _on_plain_values(decision) for name, decision in DECISIONS.items()}
