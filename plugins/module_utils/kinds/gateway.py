"""Findings on the gateway and its keys."""

from .kind import Kind, blocker, warning

KINDS: dict[str, Kind] = {
    "gateway_failed": blocker(
        "The gateway did not take its settings", "If it was running, it still is. See `journalctl -u sparkrig-gateway`."
    ),
    "gateway_down": blocker(
        "The gateway, or this node's relay to it, is down",
        "Run `sparkrig up --tags gateway`; if it hangs, first `sudo systemctl restart` that unit on the node.",
    ),
    "gateway_unreachable": blocker(
        "The gateway's node does not answer, and keys can be listed or changed only there",
        "Run the command again when that node is back.",
    ),
    "gateway_outdated": warning(
        "An earlier release set the gateway up, so no request can be tried through it", "Run `sparkrig up`."
    ),
    "keys_not_in_force": blocker(
        "The gateway does not admit exactly the keys that it should", "Run `sparkrig up --tags gateway`."
    ),
    "keys_not_stored": blocker(
        "A change of keys is in force, but may not outlast a restart of the gateway",
        "Free some space on that node's disk, and run `sparkrig up --tags gateway`.",
    ),
    "gateway_port_closed": blocker(
        "The gateway runs, but its own address and port do not answer",
        "Look for a firewall rule with `sudo nft list ruleset`. If the node's address has changed, "
        "correct gateway_address and run `sparkrig up --tags gateway`.",
    ),
    "certificate_expired": blocker(
        "The gateway's certificate is out of date, so clients refuse it",
        "Renew gateway_tls_certificate, and run `sparkrig up --tags gateway`.",
    ),
    "key_revoked": warning(
        "A key in gateway_keys has been revoked, and stays refused", "Remove it there, or give it a new value."
    ),
    "service_down": warning("The chat page or a part of the monitoring is down", "Run `sparkrig up`."),
    "relay_unreachable": Kind(
        "The gateway cannot reach the deployments of another node",
        "Run `sparkrig verify`. On that node, see `systemctl status sparkrig-gateway` and any firewall.",
    ),
    "gateway_port_moved": warning("The gateway's usual port is taken", "None is needed. To choose, set gateway_port."),
    "gateway_behind_ufw": warning(
        "ufw may keep clients from the gateway, and sparkrig opens nothing to your network", "Open its port."
    ),
    "gateway_has_no_key": warning(
        "The gateway has no key, so it refuses every request", "Run `sparkrig key add NAME`, or set gateway_keys."
    ),
    "keys_not_kept": warning(
        "The gateway's keys cannot be kept beside the inventory",
        "Name a place that you can write to in sparkrig_lock_file, or give keys in gateway_keys.",
    ),
    "gateway_memory_short": warning(
        "With the gateway's buffers full, the node would be over its share of memory",
        "Lower gateway_connections or gateway_large_requests, or name another gateway_node.",
    ),
}
