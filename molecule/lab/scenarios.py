"""The labs: which nodes each has, and how they are cabled."""

from dataclasses import dataclass

CAGES = (("enp1s0f0np0", "enP2p1s0f0np0"), ("enp1s0f1np1", "enP2p1s0f1np1"))
PAIR = A, B = ("spark-a", "spark-b")
C, D = "spark-c", "spark-d"
# The ports that hear each other, as node and interface.
Wire = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Scenario:
    name: str
    # A stage of the Containerfile. Nodes of the stage vm are virtual machines.
    image: str
    wires: tuple[Wire, ...]
    uncabled: tuple[tuple[str, str], ...] = ()
    # Of each virtual machine.
    memory_mib: int = 1536

    @property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted({node for wire in self.wires for node, _ in wire}))


def cable(one: str, one_cage: int, other: str, other_cage: int) -> tuple[Wire, ...]:
    twins = zip(CAGES[one_cage], CAGES[other_cage], strict=True)
    return tuple(((one, near), (other, far)) for near, far in twins)


def switch(*nodes: str) -> tuple[Wire, ...]:
    """One wire for both twins of every node, as on a real switch."""
    return (tuple((node, port) for node in nodes for port in CAGES[1]),)


DEFAULT = Scenario("default", "node", wires=(((A, "wire0"), (B, "cable7")),))
# From cage 1 to cage 0, so that no interface name is right for both nodes.
SPARK = Scenario("spark", "spark", cable(A, 1, B, 0), uncabled=tuple((n, p) for n in PAIR for p in CAGES[n == B]))
ROCE = Scenario("roce", "vm", cable(A, 1, B, 0))
RING = Scenario("ring", "vm", cable(A, 0, B, 1) + cable(B, 0, C, 1) + cable(C, 0, A, 1))
SWITCH = Scenario("switch", "vm", switch(A, B, C, D))
# Each of its tests plugs the cables in anew.
CABLING = Scenario("cabling", "spark", switch(A, B, C, D))
MODELS = Scenario("models", "spark", SPARK.wires, SPARK.uncabled)
ENGINES = Scenario("engines", "spark", SPARK.wires, SPARK.uncabled)
FAULTS = Scenario("faults", "spark", SPARK.wires, SPARK.uncabled)
REBOOTS = Scenario("reboots", "vm", ROCE.wires, memory_mib=8192)
GATEWAY = Scenario("gateway", "spark", SPARK.wires, SPARK.uncabled)
UPGRADE = Scenario("upgrade", "spark", SPARK.wires, SPARK.uncabled)
SCALES = tuple(
    Scenario(f"scale-{len(ends)}", "spark", switch(*(f"spark-{end}" for end in ends))) for ends in ("ab", "abcdefgh")
)
SCENARIOS = (DEFAULT, SPARK, ROCE, RING, SWITCH, CABLING, MODELS, ENGINES, FAULTS, REBOOTS, GATEWAY, UPGRADE, *SCALES)
SCENARIO_BY_LAB = {"demo": DEFAULT} | {one.name: one for one in SCENARIOS}
