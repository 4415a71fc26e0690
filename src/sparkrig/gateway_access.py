"""The gateway's address and a key, from what the last run has left beside an inventory."""

import os
from pathlib import Path

from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.keyring import NOTES, Keyring
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.gateway.keys import FIRST
from ansible_collections.sparkrig.cluster.plugins.plugin_utils.values import BadValueError

from .errors import InputError

URL_VARIABLE, KEY_VARIABLE = "SPARKRIG_URL", "SPARKRIG_KEY"


def of_inventory(inventory: Path, key_name: str = "") -> tuple[str, str]:
    rings = Keyring.all_of(inventory.expanduser())
    if len(rings) != 1:
        cure = (
            "Name one's lock file with -i."
            if rings
            else f"Run `sparkrig up`, or set {URL_VARIABLE} and {KEY_VARIABLE}."
        )
        raise InputError(f"{inventory} has {'several gateways' if rings else 'no gateway'}. {cure}")
    try:
        url, keys = rings[0].notes().get("url"), rings[0].keys()
    except BadValueError as error:
        raise InputError(f"{error.measured}. {error.cure}") from None
    if not url:
        raise InputError(f"{rings[0].folder / NOTES} is damaged. `sparkrig up --tags gateway` writes it again.")
    usual = os.environ.get(KEY_VARIABLE) or keys.get(FIRST) or next(iter(keys.values()), "")
    if not (key := keys.get(key_name) if key_name else usual):
        kept = f"It keeps {', '.join(keys) or 'none'}."
        cure = "`sparkrig key add NAME` makes one, under a name that is not yet in use."
        raise InputError(f"This machine lacks the key {key_name or FIRST}. {kept} {cure}")
    return url, key
