"""Findings on cables, addresses and the link check."""

from .kind import CONSENT, UPDATE, Kind, blocker, warning

SET_RAILS_UP = "Run `sparkrig up` or site.yml, or just the tag `fabric`, on all nodes: without --limit."

KINDS: dict[str, Kind] = {
    "no_cable": blocker(
        "No cabled ConnectX-7 port was found",
        "Plug the QSFP cable in at both ends, then reboot both nodes: without a cable a Spark powers its NIC off. "
        "For nodes that have no such cable, set sparkrig_transport: tcp.",
    ),
    "cabling_unsupported": blocker(
        "The cabling is not one that sparkrig can set up",
        "Cable a pair with one or two cables, three nodes as a ring, or each node once to one switch, and reboot "
        "them. To leave a cabled port out, name the others in sparkrig_rail_interfaces.",
    ),
    "rails_crossed": Kind(
        "A rail joins ports that NCCL does not pair, so it would time out",
        "Swap the node's two cables, so that each cage leads to the same cage, and reboot both nodes. If you set "
        "sparkrig_rail_interfaces, keep one order on all nodes. With NCCL 2.30.7 or later you can waive this instead.",
    ),
    "rail_unusable": blocker(
        "A port cannot be used as a rail", "Free the port, or name other ports in sparkrig_rail_interfaces."
    ),
    "rail_subnet_overlap": blocker(
        "A rail's subnet overlaps another network", "Give sparkrig_rail_subnets one unused subnet for each rail."
    ),
    "network_manager_missing": blocker(
        "netplan with NetworkManager is not available",
        "Run `sudo apt install netplan.io network-manager` and `sudo systemctl enable --now NetworkManager`.",
    ),
    "netplan_file_shared": blocker(
        "A netplan file configures a rail together with another port",
        "Move the rail's lines to a file of their own, or delete them. The file was not changed.",
    ),
    "netplan_file_set_aside": warning(
        "A netplan file of the owner's makes way for sparkrig's, with any settings it has for the empty cage",
        "None is needed. Its copy is under /var/lib/sparkrig/backups/.",
    ),
    "profile_outranked": warning(
        "A NetworkManager profile of the owner's stays, but sparkrig's takes its rail",
        "None is needed. `nmcli connection delete` removes the unused profile.",
    ),
    "rail_change_disturbs": blocker(
        "Setting up a rail would disturb what the owner has on it", f"To go ahead, {CONSENT}."
    ),
    "rail_limited": blocker(
        "--limit would change one end of a working rail and not the other", "Run it on all nodes: without --limit."
    ),
    "rail_carries_ssh": blocker(
        "The rail address that Ansible connects to would change",
        "Set ansible_host to the node's address on the management network.",
    ),
    "rail_apply_failed": blocker(
        "The rails did not take their settings", "The previous ones stay. See `journalctl -u NetworkManager`."
    ),
    "rail_change_unconfirmed": blocker(
        "A node was lost while its rails were changing, so the change is not kept",
        "Wait for the nodes to restore their previous network, which a reboot does too. Check that ansible_host "
        "is not reached through a rail or its subnet, then run again.",
    ),
    "ufw_failed": blocker(
        "ufw refused a rule for the rails", "See `sudo ufw status numbered`, and delete any rule for the same traffic."
    ),
    "hotplug_needs_reboot": warning(
        "The NIC's hotplug setting takes effect at the next boot", "Reboot all nodes together, with the cables in."
    ),
    "lock_file_unusable": blocker(
        "The lock file cannot be read",
        "Restore it from version control, or delete it: it is written again from what the nodes have.",
    ),
    "lock_file_not_written": warning(
        "The lock file could not be written, so a reinstalled node may get other addresses",
        "Name a place that you can write to in sparkrig_lock_file.",
    ),
    "rail_prefixes_mixed": blocker(
        "NCCL cannot tell these rails apart, since it knows one prefix length for all",
        "Give sparkrig_rail_subnets a /24 for each rail.",
    ),
    "nccl_conf_conflict": warning(
        "A line of the owner's in /etc/nccl.conf works against the discovered settings", "Delete that line."
    ),
    "rail_address_missing": blocker("A rail does not have its address", SET_RAILS_UP),
    "rail_address_extra": Kind(
        "A rail has a second IPv4 address, and NCCL takes whichever came first",
        SET_RAILS_UP,
    ),
    "rail_unreachable": blocker(
        "A peer does not answer on a rail",
        "Check that the cable leads to that peer. On a switch, put all the nodes' ports in one bridge or VLAN.",
    ),
    "firewall_blocks": Kind(
        "A firewall keeps a peer out, and engines listen on ports that cannot be foretold",
        "Let the peer in on that interface, on all ports. site.yml does it for ufw, on the rails only.",
    ),
    "mtu_not_carried": Kind(
        "Full-size frames are lost between the nodes",
        "Raise the MTU of the switch's ports above sparkrig_rail_mtu, or set that to 1500.",
    ),
    "mtu_mismatch": Kind("The ends of a rail differ in MTU", SET_RAILS_UP),
    "link_speed_low": Kind(
        "The link negotiated too low a speed", "Use a cable rated for 200G; on a switch, force the port to 200G."
    ),
    "pcie_narrow": Kind("The NIC's PCIe link is too narrow", f"Old firmware is a reported cause. {UPDATE}"),
    "link_busy": warning(
        "Other programs are using the link, so its speed was not judged", "Run `sparkrig verify` when it is idle."
    ),
    "link_slower": warning(
        "The link passes, but is clearly slower than in its last pass",
        "Run `sparkrig verify` on idle nodes. If it stays so, reseat the cable and reboot both nodes.",
    ),
    "link_locked": blocker(
        "Another run is using the link", "Run again when it has ended, or raise fabric_gate_lock_timeout."
    ),
    "gate_step_failed": blocker(
        "A step of the gate ended in an error", "Mend what the error names. `ansible-playbook -vvv` shows all of it."
    ),
    "node_lost": blocker(
        "A node stopped answering during the gate",
        "Check that it is on; `journalctl -b -1` shows why it went down. Then run again.",
    ),
    "rdma_port_missing": blocker(
        "The interface has no RDMA device", "Check the name with `rdma link`; with no cable in, the NIC is powered off."
    ),
    "gid_missing": blocker(
        "A rail has no RoCE v2 GID for its IPv4 address, so NCCL would pick one that leads nowhere",
        "Give the rail its address (site.yml --tags fabric). If it has one, stop what uses RDMA and run "
        "`sudo nmcli device disconnect` and `connect` on the interface, or reboot the node.",
    ),
    "gid_pin_wrong": blocker(
        "The pinned GID index is not the rail's", "Remove the pin (sparkrig_gid_index): NCCL finds the index itself."
    ),
    "rdma_13_gbits": Kind(
        "RDMA is stuck near 13 Gb/s, a known ConnectX-7 fault that often follows plugging the cable in while running",
        "Reboot both nodes with the cable in. If it stays, update and reboot; then shut down and unplug the power "
        "supplies for a few minutes. Run `sparkrig verify` after each step.",
    ),
    "rdma_slow": Kind(
        "RDMA is too slow on a rail", "Stop other traffic on the link, reseat the cable and reboot both nodes."
    ),
    "rdma_total_slow": Kind(
        "The rails are too slow together",
        "Stop other traffic on the link, and check that the cable and any switch port are rated for 200G.",
    ),
    "tcp_slow": Kind(
        "TCP is too slow", "Use wired ports on a 10GbE switch, or lower fabric_gate_tcp_min_gbits to accept this link."
    ),
    "tcp_slow_beside_rdma": warning(
        "TCP is slow on a rail", "Engines use RDMA, so this only slows copies. Look for other load on the nodes."
    ),
    "test_server_failed": Kind(
        "A test server did not start", "If another program holds the port, change fabric_gate_port."
    ),
    "measurement_repeated": warning(
        "A bandwidth test broke off with an RDMA error, and was run again",
        "If it happens again, look for mlx5 errors in `sudo dmesg` on both nodes, and reseat the cable.",
    ),
    "measurement_failed": Kind(
        "A bandwidth test gave no result",
        "Check that the peer is still up, and that no firewall rejects the test's port. If it happens again, "
        "look for mlx5 errors in `sudo dmesg` on both nodes, and reboot them.",
    ),
    "link_unverified": warning(
        "Models are being served without a pass of the gate", "Run `sparkrig verify`, and mend what it finds."
    ),
    "not_checked": warning("A check did not run", "Run again without --check."),
}
