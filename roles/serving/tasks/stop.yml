---
# Takes __serving_stops.
- name: Stop the heads that change or are to stay stopped
  ansible.builtin.systemd_service:
    name: "{{ item.unit }}"
    state: stopped
    enabled: "{{ omit if item.enabled else false }}"
  loop: "{{ __serving_stops | rejectattr('is_worker') }}"
  loop_control:
    label: "{{ item.unit }}"

- name: Stop their workers
  ansible.builtin.systemd_service:
    name: "{{ item.unit }}"
    state: stopped
    enabled: "{{ omit if item.enabled else false }}"
  loop: "{{ __serving_stops | selectattr('is_worker') }}"
  loop_control:
    label: "{{ item.unit }}"
