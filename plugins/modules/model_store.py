#!/usr/bin/python
DOCUMENTATION = r"""
module: model_store
short_description: Read, list, publish or remove the models of a node
description:
  - C(read) sets the fact C(spark_models), and C(looked_up) asks the Hub and registries. Neither changes the store.
  - Private to this collection's roles; its arguments may change.
options:
  state:
    description: The step.
    type: str
    required: true
    choices: [read, looked_up, published, listed, absent]
  places:
    description: The store, Ollama's store and the search paths.
    type: dict
    required: true
  models:
    description: The models that the step is about.
    type: list
    elements: dict
    default: []
  images:
    description: The images that it is about, each with its content or, to look it up, its digest.
    type: dict
    default: {}
  endpoint:
    description: The Hub's address.
    type: str
  secrets:
    description: One JSON text.
    type: str
extends_documentation_fragment:
  - sparkrig.cluster.findings
author: The sparkrig maintainers
"""

from collections.abc import Mapping
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.findings import FindingError, finding
from ..module_utils.models import catalogue, lookup, publishing, removal, secrets, store, survey
from ..module_utils.models.hub import Hub
from ..module_utils.models.places import Places
from ..module_utils.reporting import REPORTING_ARGUMENTS, run_and_report

ARGUMENTS = {
    **REPORTING_ARGUMENTS,
    "state": {"type": "str", "required": True, "choices": ["read", "looked_up", "published", "listed", "absent"]},
    "places": {"type": "dict", "required": True},
    "models": {"type": "list", "elements": "dict", "default": []},
    "images": {"type": "dict", "default": {}},
    "endpoint": {"type": "str"},
    "secrets": {"type": "str", "no_log": True},
}


def _step(node: str, params: Mapping[str, Any], check: bool) -> Mapping[str, Any]:
    places, models, images = Places.of(**params["places"]), params["models"], params["images"]
    store.require_own(places.store)
    if params["state"] == "read":
        return {"ansible_facts": {"spark_models": survey.read(node, places, models, images)}}
    if params["state"] == "looked_up":
        given = secrets.apply(params["secrets"])
        return {"answers": lookup.ask(node, places, Hub(params["endpoint"], given.token), given.logins, models, images)}
    if params["state"] == "published":
        return {"changed": check or publishing.publish(node, places, models, images)}
    if params["state"] == "listed":
        return {"models": catalogue.read(node, places)}
    return removal.remove(node, places, models, check=check)


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)

    def work(node: str) -> Mapping[str, Any]:
        try:
            return {"node": node, **_step(node, module.params, module.check_mode)}
        except FindingError as error:
            raise FindingError({**error.finding, "node": node}) from None
        except OSError as error:
            raise FindingError(finding("store_unusable", node, str(error), "root can read and write there")) from None

    run_and_report(module, work)


if __name__ == "__main__":
    main()
