---
# While a change is unfinished or has failed, the gateway must use these ports and not the plan's.
- name: Read the ports on which the deployments serve
  sparkrig.cluster.deployment_control:
    state: listed
  register: __serving_listed

- name: Keep those ports for the gateway
  ansible.builtin.set_fact:
    __serving_ports: "{{ __serving_listed.ports }}"
