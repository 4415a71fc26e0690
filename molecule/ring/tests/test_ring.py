from ipaddress import IPv4Interface

from lab.checks import FABRIC, nccl_settings, rail_addresses


def test_a_ring_is_found_addressed_and_measured_on_every_cable(lab, cluster, nodes):
    result = cluster().up(tags=FABRIC)

    assert (result.ok, result.findings, result.link) == (True, [], "Measured a ring of three."), result
    live = {node: rail_addresses(host) for node, host in nodes.items()}
    subnets = [{IPv4Interface(f"{live[n][port][0][0]}/24").network for n, port in wire} for wire in lab.scenario.wires]
    assert (list(map(len, subnets)), len(set().union(*subnets))) == ([1] * 6, 6)
    measured = {(m["sender"], m["rail"], m["receiver"]) for m in result.measurements if m["tool"] == "ib_write_bw"}
    wired = {(*near, far[0]) for wire in lab.scenario.wires for near, far in (wire, wire[::-1])}
    assert {path for path in measured if path[1] != "all rails"} == wired
    for settings in map(nccl_settings, nodes.values()):
        assert (settings["NCCL_SOCKET_IFNAME"], settings["NCCL_IB_SUBNET_AWARE_ROUTING"]) == ("enP7s7", "1")
        assert (settings["NCCL_NET_PLUGIN"], settings["NCCL_IB_HCA"].count("roce")) == ("none", 4)
