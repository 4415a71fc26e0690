"""sparkrig from Python: `Cluster` runs the playbooks and returns what they found."""

from .cluster import Cluster
from .errors import InputError, SparkrigError
from .results import Progress, Result

__all__ = ["Cluster", "InputError", "Progress", "Result", "SparkrigError"]
