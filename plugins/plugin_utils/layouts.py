"""A deployment's nodes and layout, as far as they follow from its keys and from what was chosen before."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils.node_facts import NodeFacts
from ..module_utils.serving.states import PLACEMENT_PREFIX
from . import machines
from .engines import ENGINES
from .lock_file import Layout
from .values import BadValueError


@dataclass(frozen=True)
class Placed:
    nodes: list[str]
    # Empty: to be chosen by the model's size.
    layout: str
    # 0: to be chosen by the model's shape.
    tensor_parallel: int = 0
    pipeline_parallel: int = 0


def remembered(
    facts: Mapping[str, NodeFacts], locked: Mapping[str, Layout], known: Mapping[str, machines.Machine]
) -> dict[str, Layout]:
    """Return the layouts with their nodes' present names. The nodes remember them too, for a read-only inventory."""
    held = (entry for node in sorted(facts) for entry in facts[node]["records"].items())
    by_id = {
        name.removeprefix(PLACEMENT_PREFIX): Layout(
            model=record["model"], layout=record["layout"], nodes=list(record.get("machines", record["nodes"]))
        )
        for name, record in held
        if name.startswith(PLACEMENT_PREFIX) and record.keys() >= {"model", "layout", "nodes"}
    } | dict(locked)
    return {
        name: {**layout, "nodes": [machines.name_of(one, known) for one in layout["nodes"]]}
        for name, layout in by_id.items()
    }


def _split(nodes: list[str], tensor: int, pipeline: int) -> Placed:
    count = len(nodes)
    if not (tensor or pipeline):
        return Placed(nodes, "split" if count > 1 else "replicas")
    sizes = (tensor or count // pipeline, pipeline or count // tensor)
    if sizes[0] * sizes[1] != count:
        measured = f"tensor_parallel {tensor or 'unset'} and pipeline_parallel {pipeline or 'unset'}"
        expected = f"a product of {count}, since each of its nodes has one GPU"
        raise BadValueError(measured, expected, "Leave both out, or change nodes.")
    return Placed(nodes, "split" if count > 1 else "replicas", *sizes)


def settle(given: Mapping[str, Any], cluster: Collection[str], kept: Layout | None) -> Placed:
    nodes, layout = given.get("nodes", sorted(cluster)), given.get("layout", "")
    tensor, pipeline = given.get("tensor_parallel", 0), given.get("pipeline_parallel", 0)
    if not ENGINES[given["engine"]].can_split:
        return Placed(nodes, "replicas")
    ranks = (tensor or 1) * (pipeline or 1)
    if given.get("backend") == "ray" and len(nodes) == 1:
        raise BadValueError("backend ray on one node", "two or more nodes", "Remove backend.")
    if ranks > 1 or given.get("backend") == "ray":
        if layout == "replicas":
            cure = "Remove layout, or else tensor_parallel, pipeline_parallel and backend."
            raise BadValueError("replicas, beside keys for a split", "one layout", cure)
        layout = "split"
    if kept and kept["model"] == given["model"]:
        layout = layout or kept["layout"]
        # A node that joins the cluster does not join a split.
        is_still_possible = set(kept["nodes"]) <= set(cluster) and len(kept["nodes"]) % ranks == 0
        if layout == kept["layout"] == "split" and "nodes" not in given and is_still_possible:
            nodes = sorted(kept["nodes"])
    if layout == "split":
        return _split(nodes, tensor, pipeline)
    return Placed(nodes, "replicas" if len(nodes) == 1 or (tensor and pipeline) else layout, tensor, pipeline)
