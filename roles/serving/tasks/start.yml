---
# For engine roles. Takes __serving_engine and __serving_services.
- name: Remove this engine's deployments that are absent or have moved
  ansible.builtin.include_tasks: remove.yml
  vars:
    __serving_leftovers: >-
      {{ __sparkrig_plan | sparkrig.cluster.leftover_services(inventory_hostname, ansible_facts['spark'], __serving_engine) }}
  when: __serving_leftovers | length > 0

- name: Stop if an undeclared deployment holds a port
  sparkrig.cluster.report:
    findings: "{{ __sparkrig_plan | sparkrig.cluster.blocked_ports(inventory_hostname, ansible_facts['spark']) }}"
  # Under --check, removals were only foretold.
  when: not ansible_check_mode

- name: Write each deployment's environment
  sparkrig.cluster.managed_file:
    path: "{{ item.environment_path }}"
    content: "{{ item | sparkrig.cluster.environment_file(sparkrig_deployments) }}"
    mode: "0600"
    secret: true
  loop: "{{ __serving_services }}"
  loop_control:
    label: "{{ item.name }}"
  register: __serving_environments

- name: Write each deployment's unit
  sparkrig.cluster.managed_file:
    path: "{{ item.unit_path }}"
    content: "{{ lookup('ansible.builtin.template', 'deployment.service.j2') }}"
  loop: "{{ __serving_services }}"
  loop_control:
    label: "{{ item.name }}"
  register: __serving_units

- name: Remember each deployment's port
  sparkrig.cluster.managed_file:
    path: "{{ item.record_path }}"
    content: "{{ item.record }}"
  loop: "{{ __serving_services }}"
  loop_control:
    label: "{{ item.name }}"

- name: Start, restart or stop the services that need it
  ansible.builtin.systemd_service:
    name: "{{ item.unit }}"
    state: "{{ item.state }}"
    enabled: "{{ item.state != 'stopped' }}"
    daemon_reload: true
  loop: >-
    {{ __serving_services | sparkrig.cluster.unit_actions(
         ansible_facts['spark'], __serving_environments.results + __serving_units.results) }}
  loop_control:
    label: "{{ item.unit }} {{ item.state }}"
  when: item.exists or not ansible_check_mode
