---
# Before the first change of a run. Later roles look again, since a container may have started meanwhile.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: ansible_facts['spark'].docker.gpu_at_risk | length > 0

- name: Install the tools
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: install_packages
  vars:
    __sparkrig_packages: "{{ __base_os_changes.packages }}"
  when: __base_os_changes.packages | length > 0

- name: Make the service account
  ansible.builtin.include_role:
    name: sparkrig.cluster.sparkrig
    tasks_from: service_account
  when: not ansible_facts['spark'] | sparkrig.cluster.service_account_ready

- name: Start time sync
  ansible.builtin.systemd_service:
    name: "{{ __base_os_changes.time_unit_to_start }}"
    state: started
    enabled: true
    masked: false
  when: __base_os_changes.time_unit_to_start != ''

- name: Say if time sync does not run
  sparkrig.cluster.report:
    findings: "{{ __base_os_changes.findings }}"

- name: Keep shared memory when a user's last login ends
  sparkrig.cluster.managed_file:
    path: /etc/systemd/logind.conf.d/sparkrig.conf
    content: |
      # Written by sparkrig. Otherwise each SSH logout deletes the shared memory of that user's engines.
      [Login]
      RemoveIPC=no
  register: __base_os_logind

# Not a handler: those are lost when a later role fails.
- name: Have logind read its settings # noqa: no-handler
  ansible.builtin.systemd_service:
    name: systemd-logind.service
    state: reloaded
  when: __base_os_logind is changed

- name: Set the boot target and the holds
  ansible.builtin.include_tasks: options.yml
  when: __base_os_changes.boot_target_to_set != '' or __base_os_changes.selections | length > 0 or __base_os_changes.record_outdated

- name: Set the GPU clock cap
  ansible.builtin.include_tasks: gpu_clock.yml
  when: base_os_gpu_clock_cap_mhz | int != 0 or __base_os_clock_unit in ansible_facts['spark'].units
