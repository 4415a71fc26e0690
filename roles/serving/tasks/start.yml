---
# For Ollama's role. Takes __serving_engine and __serving_services.
- name: Make way
  ansible.builtin.import_tasks: make_way.yml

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
         ansible_facts['spark'], __serving_environments.results + __serving_units.results, __sparkrig_plan.role_settings.serving_restart) }}
  loop_control:
    label: "{{ item.unit }} {{ item.state }}"
  when: item.exists or not ansible_check_mode
