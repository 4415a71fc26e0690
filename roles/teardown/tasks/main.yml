---
- name: Look for obstacles
  ansible.builtin.import_tasks: obstacles.yml

- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: ansible_facts['spark'].docker.gpu_at_risk | length > 0

- name: Stop the deployments
  ansible.builtin.include_role:
    name: sparkrig.cluster.serving
    tasks_from: halt
  vars:
    __serving_halted: []
    __serving_halt_holds: true

- name: Read the node again
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: read

- name: Look again, now that the deployments have left the link
  ansible.builtin.import_tasks: obstacles.yml

- name: Keep the GPU in containers that have started since
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: ansible_facts['spark'].docker.gpu_at_risk | length > 0

- name: Take sparkrig off the node
  sparkrig.cluster.teardown:
    node: "{{ inventory_hostname }}"
    login_user: "{{ ansible_facts['spark'].accounts.login.name }}"
    service_user: "{{ sparkrig_service_user }}"
    store: "{{ models_store | default('models_store' | sparkrig.cluster.role_default) }}"
    ollama_store: "{{ ollama_store | default('ollama_store' | sparkrig.cluster.role_default) }}"
    log_options: "{{ docker_log_options | default('docker_log_options' | sparkrig.cluster.role_default) }}"
    weights: "{{ teardown_weights }}"
    packages: "{{ teardown_packages }}"
    lock_timeout: "{{ sparkrig_apt_lock_timeout }}"
    fail_on_fault: false
  register: __teardown

- name: Say what was done, and what stays
  sparkrig.cluster.report:
    overview: "{{ dict(ansible_play_batch | zip(__teardown_results)) | sparkrig.cluster.teardown_overview(ansible_check_mode) }}"
    findings: "{{ __teardown_results | map(attribute='findings') | flatten }}"
  vars:
    __teardown_results: "{{ ansible_play_batch | map('extract', hostvars, '__teardown') }}"
  run_once: true
