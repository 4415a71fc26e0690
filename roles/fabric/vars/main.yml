---
__fabric_change: "{{ __sparkrig_plan.nodes[inventory_hostname].rail_change }}"
__fabric_firewall: "{{ __sparkrig_plan.nodes[inventory_hostname].firewall_change }}"
__fabric_hotplug: "{{ ansible_facts['spark'] | sparkrig.cluster.hotplug_change(inventory_hostname, fabric_nic_hotplug | bool) }}"
