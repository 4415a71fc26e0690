---
# Takes __serving_own.
- name: Say which settings differ from what runs
  ansible.builtin.debug:
    msg: "{{ __serving_differences }}"
  vars:
    __serving_differences: "{{ __serving_own.services | sparkrig.cluster.restart_reasons(ansible_facts['spark'], sparkrig_deployments) }}"
  when:
    - ansible_check_mode or ansible_diff_mode
    - __serving_differences != []

- name: Write each rank's spec
  sparkrig.cluster.managed_file:
    path: "{{ item.spec_path }}"
    content: "{{ item.spec | sparkrig.cluster.spec_text(sparkrig_deployments) }}"
    mode: "0600"
    secret: true
  loop: "{{ __serving_own.services }}"
  loop_control:
    label: "{{ item.name }}"

- name: Write each rank's unit
  sparkrig.cluster.managed_file:
    path: "{{ item.unit_path }}"
    content: "{{ lookup('ansible.builtin.template', 'supervised.service.j2') }}"
  loop: "{{ __serving_own.services }}"
  loop_control:
    label: "{{ item.name }}"
  register: __serving_units

- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __serving_units is changed or __serving_own.starts != []

# A start reloads too.
- name: Have systemd read the units that changed without a restart
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __serving_units is changed and __serving_own.starts == []

- name: Remove the environment that Ollama had before version 0.8
  sparkrig.cluster.managed_file:
    path: "{{ item.environment_path }}"
    state: absent
  loop: "{{ __serving_own.services | selectattr('unit', 'in', __serving_own.starts) }}"
  loop_control:
    label: "{{ item.name }}"

- name: Remember each deployment's ports and layout
  sparkrig.cluster.managed_file:
    path: "{{ item.record_path }}"
    content: "{{ item.record }}"
  loop: "{{ __serving_own.services }}"
  loop_control:
    label: "{{ item.name }}"

- name: Allow settings that have failed another try
  sparkrig.cluster.deployment_control:
    state: retried
    names: "{{ __serving_own.retries }}"
  when: __serving_own.retries != []

- name: Name what would start
  ansible.builtin.debug:
    msg: Would start {{ __serving_own.starts | join(', ') }}
  changed_when: true
  when: ansible_check_mode and __serving_own.starts != []

- name: Start the supervisors, which take turns
  sparkrig.cluster.deployment_control:
    state: started
    node: "{{ inventory_hostname }}"
    names: "{{ __serving_own.services | selectattr('unit', 'in', __serving_own.starts) | map(attribute='name') }}"
  when: __serving_own.starts != [] and not ansible_check_mode

- name: Wait for each deployment
  sparkrig.cluster.deployment_start:
    node: "{{ inventory_hostname }}"
    name: "{{ item }}"
    fail_on_fault: false
  loop: "{{ [] if ansible_check_mode else __serving_own.awaited }}"
  register: __serving_starts

- name: Check that each deployment answers
  ansible.builtin.import_tasks: ask.yml
  vars:
    __serving_loaded: "{{ __serving_own | sparkrig.cluster.services_to_ask(__serving_starts.results) }}"
