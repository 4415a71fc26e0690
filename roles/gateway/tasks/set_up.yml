---
- name: Install HAProxy
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ ['haproxy', 'nftables'] | sparkrig.cluster.missing_packages(ansible_facts['spark']) }}"
    __sparkrig_unwanted_units: {haproxy: haproxy.service}
  when: __gateway_work.units | length > 0 and __sparkrig_packages | length > 0

- name: Write the gateway's units
  sparkrig.cluster.managed_file:
    path: /etc/systemd/system/{{ __gateway_work.units[item] }}
    content: "{{ lookup('ansible.builtin.template', 'gateway.service.j2') }}"
  loop: "{{ __gateway_work.units | list }}"
  register: __gateway_units

- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __gateway_units is changed or ansible_facts['spark'].docker.gpu_at_risk | length > 0

- name: Check and run HAProxy's settings, merge the keys, and reach each relay
  sparkrig.cluster.gateway_service:
    node: "{{ inventory_hostname }}"
    settings: "{{ __gateway_work.settings | to_json }}"
    certificate: "{{ __sparkrig_plan.role_settings | sparkrig.cluster.gateway_certificate if __gateway_work.has_certificate else omit }}"
    key_request: "{{ __gateway_work.key_request | to_json }}"
    relays: "{{ __gateway_work.relays }}"
    drain_timeout: "{{ __sparkrig_plan.role_settings.serving_drain_timeout }}"
    rewritten: "{{ __gateway_units is changed }}"

- name: Remove the files that the gateway no longer needs
  sparkrig.cluster.managed_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __gateway_work.stale_files | select('in', ansible_facts['spark_files']) }}"
