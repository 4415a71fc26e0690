---
# Takes __sparkrig_changes.
- name: Keep the GPU in running containers when systemd reloads
  sparkrig.cluster.gpu_containers:
    node: "{{ inventory_hostname }}"
    consent: "{{ __sparkrig_plan.take_over }}"
  when: __sparkrig_changes.to_stop | length > 0 or __sparkrig_changes.to_start | length > 0

- name: Stop the services that are no longer wanted
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
    enabled: false
  loop: "{{ __sparkrig_changes.to_stop }}"

- name: Remove their files
  sparkrig.cluster.managed_file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __sparkrig_changes.to_remove }}"

- name: Write the services' files
  sparkrig.cluster.managed_file:
    path: "{{ item }}"
    content: "{{ __sparkrig_changes.files[item] }}"
  loop: "{{ __sparkrig_changes.files | list }}"

- name: Start those that do not run these settings
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: restarted
    enabled: true
    daemon_reload: true
  loop: "{{ __sparkrig_changes.to_start }}"
  when: not ansible_check_mode
