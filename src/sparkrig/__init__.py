"""sparkrig from Python: `Cluster` runs the playbooks and returns what they found."""

from .cluster import Cluster
from .errors import InputError, SparkrigError
from .fitting import Fit, fit
from .results import Progress, Result

__all__ = ["Cluster", "Fit", "InputError", "Progress", "Result", "SparkrigError", "fit"]
