---
# Takes __serving_stops.
- name: Stop the services that change or are to stay stopped
  ansible.builtin.systemd_service:
    name: "{{ item.unit }}"
    state: stopped
    enabled: "{{ omit if item.enabled else false }}"
  loop: "{{ __serving_stops }}"
  loop_control:
    label: "{{ item.unit }}"
