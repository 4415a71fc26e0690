"""Every finding that sparkrig can raise. The names are public: users waive them and scripts match them."""

from .kinds import deployments, doctor, engines, fabric, gateway, host, inventory, logs, models, supervisor, upgrade
from .kinds.kind import Kind

SUBJECTS = (inventory, upgrade, host, fabric, models, deployments, engines, supervisor, gateway, doctor, logs)
KINDS: dict[str, Kind] = {name: kind for subject in SUBJECTS for name, kind in subject.KINDS.items()}
